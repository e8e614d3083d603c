"""files.hide, files.repositories, files.except and ${WORKSPACE_SLUG}, through `sworn policy`."""

import json
import re

import pytest

POLICY = """\
    extends: [default]
    files:
      hide:
        - config/secrets.json
        - {path: "**/*.pem", except: "**/public.pem"}
      repositories: [vendor]
      except: [.env.test]
"""


def explain(place, policy, question):
    answer = json.loads(place.policy("explain", policy, *question.split(), "--json").stdout)
    return answer["verdict"], answer.get("list"), answer["rule"].rpartition("/")[2]


def rules_of(place, policy, **options):
    done = place.policy("show", policy, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rules"]


def test_show_lists_each_rule_and_what_was_lifted_from_a_preset(place):
    policy = place.file("../p.yaml", POLICY)

    rules, text = rules_of(place, "../p.yaml"), place.policy("show", policy).stdout

    assert [(rule["list"], rule["origin"], rule["paths"][0]["path"]) for rule in rules
            if rule["origin"].startswith("../p.yaml")] == [
        ("files.hide", "../p.yaml:4", f"{place.ws}/config/secrets.json"),
        ("files.hide", "../p.yaml:5", f"{place.ws}/**/*.pem"),
        ("files.repositories", "../p.yaml:6", f"{place.ws}/vendor")]
    lifted = {"path": f"{place.ws}/.env.test", "recursive": True}
    assert [lifted in rule.get("except", []) for rule in rules if rule["list"] == "files.hide"] == [
        True, False, False]
    assert "\nfiles.hide\n" in text and "\nfiles.repositories\n" in text


def test_explain_calls_a_hidden_file_denied_and_names_the_list(place):
    policy = place.file("../p.yaml", POLICY)

    for access in "read", "write", "exec":
        assert explain(place, policy, f"{access} config/secrets.json") == (
            "deny", "files.hide", "p.yaml:4")
    assert explain(place, policy, "read a/key.pem") == ("deny", "files.hide", "p.yaml:5")
    assert place.allows(policy, "write a/public.pem")


def test_a_deny_outranks_a_hide(place):
    policy = place.file("../p.yaml", "files:\n write: [.]\n hide: [a]\n deny: [a]")

    assert explain(place, policy, "read a") == ("deny", "files.deny", "p.yaml:4")


def test_the_new_lists_grant_nothing(place):
    policy = place.file("../p.yaml", "files: {repositories: [a], except: [b], hide: [c]}")

    assert not place.wrong_verdicts(policy, """
        deny read a/x
        deny listen unix:a/x
        deny read b
        deny read c
    """)
    assert json.loads(place.policy("show", policy, "--json").stdout)["absent"] == []


@pytest.mark.parametrize("entry, column, complaint", [
    ("hide: [{path: a, args: [b]}]", 26, "args works only under exec.deny"),
    ("hide: ['']", 10, "the path is empty"),
    ("hidden: [a]", 3, 'did you mean "hide"?'),
    ("repositories: ['${NOPE}']", 18, "unknown variable ${NOPE}"),
    ("except: [{path: a, except: b}]", 12, "files.except takes only path and recursive"),
    ("except: [{path: a, args: b}]", 12, "files.except takes only path and recursive"),
    ("except: [{recursive: false}]", 12, "files.except needs a path"),
    ("except: ['a/{b']", 12, "its braces do not pair up"),
])
def test_a_mistake_is_named_with_its_file_and_line(place, entry, column, complaint):
    place.file("bad.yaml", f"version: 1\nfiles:\n  {entry}\n")

    done = place.policy("check", "bad.yaml")

    assert done.returncode == 2
    assert done.stderr.startswith(f"sworn: bad.yaml:3:{column}: ") and complaint in done.stderr


def test_default_hides_the_env_family_and_spares_samples(place):
    hidden = """.env .env.local .env.production .env.development.local .env-prod .env_old .env~
                app/.env a/b/.env.test .env.example.local""".split()
    spared = """.env.example .env.sample .env.template .env.dist .env.local.example .env.defaults
                .env.schema .env.d.ts .env-example .env_sample app/.env.example .envrc .environment
                a.env env .env/lib/os.py node_modules/a/.env a/node_modules/b/.env.local""".split()

    assert {name: explain(place, "default", f"read {name}")[:2] for name in hidden} == (
        dict.fromkeys(hidden, ("deny", "files.hide")))
    assert [name for name in spared if not place.allows("default", f"write {name}")] == []


def test_except_lifts_each_kind_of_a_presets_rule_and_no_more(place):
    policy = place.file("../p.yaml", """\
        extends: [default]
        files:
          read: ["~"]
          except: [.env.test, .mcp.json, ~/.aws/config, {path: .claude/skills, recursive: false}]
    """)

    assert not place.wrong_verdicts(policy, """
        allow write .env.test
        deny read app/.env.test
        deny read .env
        allow write .mcp.json
        deny write .claude/settings.json
        allow write .claude/skills
        deny write .claude/skills/a
        allow read ~/.aws/config
        deny write ~/.aws/config
        deny read ~/.aws/credentials
    """)


@pytest.mark.parametrize("kind", ["deny", "hide", "read_only"])
@pytest.mark.parametrize("where", ["own", "inherited"])
def test_except_leaves_a_users_rule(place, kind, where):
    rule = f"{kind}: [.env]"
    place.file("../team.yaml", f"extends: [default]\nfiles: {{{rule * (where == 'inherited')}}}")
    policy = place.file("../p.yaml", "extends: [team.yaml]\nfiles:\n except: [.env]\n "
                                     + rule * (where == "own"))

    assert explain(place, policy, "write .env") == (
        "deny", f"files.{kind}", {"own": "p.yaml:4", "inherited": "team.yaml:2"}[where])


def test_except_leaves_the_guards(place):
    policy = place.file("../p.yaml", "extends: [default]\nfiles: {write: [/], except: [/]}")

    for question in "write ../p.yaml", "read ../state/key", "write /proc/sys/kernel/core_pattern":
        assert explain(place, policy, question)[::2] == ("deny", "sworn:guard")
    assert place.allows(policy, "read .env")


def test_lifting_a_link_lifts_the_target_that_the_preset_took_from_it(place):
    (place.ws / ".mcp.json").symlink_to(place.file("config/mcp.json"))
    policy = place.file("../p.yaml", "extends: [default]\nfiles: {except: [.mcp.json]}")

    assert not place.allows("default", "write config/mcp.json")
    assert place.allows(policy, "write config/mcp.json")


def test_a_lifted_link_opens_nothing_that_it_is_pointed_at(place):
    (place.ws / ".env.test").symlink_to(place.file(place.home / ".aws/credentials"))
    (place.ws / ".env.local").symlink_to(place.file(".env"))
    (place.ws / ".mcp.json").symlink_to(place.file("mine"))
    policy = place.file("../p.yaml", """\
        extends: [default]
        files:
          read: ["~"]
          read_only: [.mcp.json]
          except: [.env.test, .env.local, .mcp.json]
    """)

    assert not place.wrong_verdicts(policy, """
        deny read ~/.aws/credentials
        deny read .env.test
        deny read .env
        deny read .env.local
        deny write mine
    """)


def slug_rule(place, workspace):
    workspace.mkdir(parents=True)
    policy = place.file("../p.yaml", "extends: []\nfiles: {read: ['/p/${WORKSPACE_SLUG}']}")
    [rule] = (rule for rule in rules_of(place, policy, cwd=workspace)
              if rule["list"] == "files.read")
    return rule["paths"][0]["path"].removeprefix("/p/")


def dashed(path):
    return re.sub("[^A-Za-z0-9]", "-", str(path))


@pytest.mark.parametrize("name, slug", [
    ("My_app.v2", "My-app-v2"), ("a *{b,c}", "a---b-c-"), ("café", "caf-"), ("日本", "--"),
    ("a𝄞b", "a--b"),
], ids=["plain", "glob", "two bytes", "three bytes", "two UTF-16 units"])
def test_the_slug_has_a_dash_for_each_utf16_unit_that_is_no_letter_or_digit(place, name, slug):
    assert slug_rule(place, place.ws / name) == f"{dashed(place.ws)}-{slug}"


@pytest.mark.parametrize("length, ending", [(200, ""), (201, "-*")])
def test_a_long_slug_is_cut_and_matches_any_hash(place, length, ending):
    workspace = place.ws / ("é" * 20 + "a" * (length - len(str(place.ws)) - 21))

    assert slug_rule(place, workspace) == dashed(workspace)[:200] + ending
