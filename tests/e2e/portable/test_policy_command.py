"""`sworn policy check`, `show` and `explain`, as a user calls them."""

import json

import pytest

POLICY = """\
version: 1
files:
  write: [.]
  read: [~/notes]
  deny: ["**/.env"]
exec:
  deny: [{path: /usr/bin/env, args: [push, --force]}]
network:
  allow: ["127.0.0.2:5432", "unix:run/*.sock", "unix:@bus"]
budget: {wall: 1.5h}
"""


@pytest.fixture(autouse=True)
def policy_file(place):
    (place.root / "p.yaml").write_text(POLICY)


@pytest.mark.parametrize("question, verdict, rule", [
    ("write a.c", "allow", "../p.yaml:3"),
    ("read ~/notes/a", "allow", "../p.yaml:4"),
    ("write ~/notes/a", "deny", "default"),
    ("read src/../a/.env", "deny", "../p.yaml:5"),
    ("exec ./a.out", "deny", "default"),
    ("exec env push origin --force", "deny", "../p.yaml:7"),
    ("exec /usr/bin/env -- push --json --force", "deny", "../p.yaml:7"),
    ("exec /usr/bin/env --force push", "allow", "base.yaml:"),
    ("connect 127.0.0.2:5432", "allow", "../p.yaml:9"),
    ("connect udp/127.0.0.2:5432", "deny", "default"),
    ("connect unix:run/a.sock", "allow", "../p.yaml:9"),
    ("connect unix:@bus", "allow", "../p.yaml:9"),
    ("connect unix:@other", "deny", "default"),
    ("listen [::1]:80", "allow", "base.yaml:"),
    ("listen 0.0.0.0:80", "deny", "default"),
    ("listen unix:a.sock", "allow", "../p.yaml:3"),
    ("write /dev/stderr", "allow", "sworn:stream"),
    ("write pipe:[7]", "allow", "sworn:anonymous"),
    ("exec memfd:payload", "deny", "sworn:anonymous"),
    ("listen 0.0.0.0:0", "allow", "sworn:client-port"),
    ("write /dev/pts/3", "deny", "sworn:guard"),
    ("write ../p.yaml", "deny", "sworn:guard"),
    ("read " + "a/" * 2100, "deny", "sworn:path-too-long"),
], ids=lambda value: value[:40])
def test_explain_gives_the_verdict_then_the_rule(place, question, verdict, rule):
    result = place.policy("explain", "../p.yaml", *question.split())

    assert result.stdout.startswith(f"{verdict} {rule}")
    assert result.returncode == {"allow": 0, "deny": 1}[verdict]


@pytest.mark.parametrize("question, rule", [
    ("write /proc/sys/kernel/core_pattern", "sworn:guard"),
    ("write /sys/power/state", "sworn:guard"),
    ("write /proc/1/oom_score_adj", "sworn:guard"),
    ("read /proc/1/environ", "sworn:guard"),
    ("read ../state/key", "sworn:guard"),
    ("read /run/sworn-control", "sworn:guard"),
    ("connect unix:/run/sworn-control/daemon", "sworn:guard"),
    ("connect 0.0.0.0:22", "../all.yaml:3"),
    ("read /proc/sys/kernel/core_pattern", None),
    ("write /proc/self/oom_score_adj", None),
    ("connect 0.0.0.0:80", None),
])
def test_explain_knows_what_no_rule_can_grant(place, question, rule):
    policy = place.file("../all.yaml", """\
        files: {write: [/]}
        network:
          deny: [127.0.0.1:22]
          allow: [0.0.0.0/0]
    """)

    answer = json.loads(place.policy("explain", "../" + policy.name, *question.split(),
                                     "--json").stdout)

    assert (answer["rule"] if answer["verdict"] == "deny" else None) == rule


@pytest.mark.parametrize("network, allowed", [
    ("allow: ['0.0.0.0/0:443']", True),
    ("allow: ['[::]/0']", True),
    ("{allow: [0.0.0.0/0], deny: [10.0.0.0/8, other.test]}", True),
    ("allow: ['0.0.0.0/0:80', '192.0.2.0/24:443']", False),
    ("{allow: [0.0.0.0/0], deny: [a.test]}", False),
    ("{allow: [a.test], deny: ['0.0.0.0/0:443', '[::]/0:443']}", False),
    ("{allow: [a.test], deny: ['[::]/0', 192.0.2.0/24]}", True),
])
def test_explain_holds_a_name_to_the_rules_for_every_address(place, network, allowed):
    policy = place.file("../n.yaml", f"network:\n  {network}")

    assert place.allows(policy, "connect a.test:443") == allowed


def test_explain_asks_about_a_script_s_interpreter_too(place):
    place.file("run.sh", "#! /usr/bin/env sh\n")
    place.file("yes.yaml", "exec: {allow: [.]}")
    place.file("no.yaml", "exec: {allow: [.], deny: [/usr/bin/env]}")

    refused = json.loads(place.policy("explain", "no.yaml", "exec", "./run.sh", "--json").stdout)

    assert (refused["verdict"], refused["interpreter"]) == ("deny", "/usr/bin/env")
    assert place.allows("yes.yaml", "exec ./run.sh")


def test_explain_judges_where_a_link_leads(place):
    (place.ws / "link").symlink_to("../home/notes")

    result = place.policy("explain", "p.yaml", "write", "link/../secret", "--json",
                          "--workspace", "ws", cwd=place.root)

    assert result.returncode == 1
    assert json.loads(result.stdout) == {
        "verdict": "deny", "access": "write", "target": str(place.home / "secret"),
        "rule": "default", "list": None, "mode": "enforce"}


def test_explain_tells_of_the_rule_for_a_run_s_own_servers(place):
    result = place.policy("explain", "--json", "base", "connect", "127.0.0.1:80")

    answer = json.loads(result.stdout)
    assert (result.returncode, answer["verdict"]) == (1, "deny")
    assert answer["allowed_if_own"].startswith("base.yaml:")


def test_check_accepts_a_policy_and_notes_what_is_absent(place):
    result = place.policy("check", "../p.yaml", "--json")

    assert result.returncode == 0
    assert str(place.home / "notes") in json.loads(result.stdout)["absent"]
    assert str(place.home / "notes") in place.policy("check", "../p.yaml").stderr


def test_check_counts_the_absent_paths_that_it_does_not_list(place):
    policy = place.file("../many.yaml", f"files: {{read: {[f'gone{n}' for n in range(25)]}}}")

    notes = place.policy("check", policy).stderr.splitlines()

    assert len(notes) == 11 and "15 more" in notes[-1]
    assert len(json.loads(place.policy("check", policy, "--json").stdout)["absent"]) == 25


def test_check_names_file_line_and_cause(place):
    (place.ws / "bad.yaml").write_text("version: 1\nfiles:\n  wirte: [.]\n")

    result = place.policy("check", "bad.yaml")

    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == \
        'sworn: bad.yaml:3:3: unknown key "wirte" under files; did you mean "write"?\n'


def test_a_policy_can_come_through_a_pipe(place):
    assert place.policy("explain", "/dev/stdin", "write", "a", input=POLICY).returncode == 0


def test_show_lists_both_names_of_a_link_with_their_origin(place):
    link, target = place.home / "notes", place.root / "else\x1b\nwhere"
    link.symlink_to(target)

    text = place.policy("show", "../p.yaml").stdout
    shown = json.loads(place.policy("show", "../p.yaml", "--json").stdout)

    rule, = (rule for rule in shown["rules"] if rule["origin"] == "../p.yaml:4")
    assert rule["paths"] == [{"path": str(link), "recursive": True},
                             {"path": str(target), "recursive": True, "via": str(link)}]
    assert shown["budget"]["wall"]["limit"] == 5400 * 10**9
    assert f"through the link {link}" in text and "\x1b" not in text and "\nwhere" not in text


def test_default_finds_the_shared_folder_of_a_real_worktree(place):
    place.git("init", "-q")
    place.git("commit", "-q", "--allow-empty", "-m", "first")
    place.git("worktree", "add", "-q", "../linked")

    def can_write(path):
        return not place.policy("explain", "default", "write", place.ws / path,
                                cwd=place.root / "linked").returncode

    assert can_write(".git/objects/ab") and can_write(".git/worktrees/linked/index")
    assert not any(map(can_write, [".git/hooks/pre-commit", ".git/config", "a.c"]))


def test_default_refuses_the_home_folder(place):
    result = place.policy("check", "default", cwd=place.home)

    assert result.returncode == 2 and "home folder" in result.stderr


@pytest.mark.parametrize("words, message", [
    ("", "needs init, learn, import, check, show, explain or test"),
    ("shwo base", 'did you mean "show"?'),
    ("check", "takes one FILE"),
    ("check base --jsno", "unknown option --jsno"),
    ("check base --workspace gone", "cannot use gone"),
    ("check gone.yaml", "gone.yaml: cannot read"),
    ("explain base read", "FILE, ACCESS and TARGET"),
    ("explain base raed a", 'did you mean "read"?'),
    ("explain base read /dev/fd/7", "ask about that file"),
    ("check base --all", "policy check does not take --all"),
    ("show base --backend ebpf", "auto, lsm or tracepoint"),
    ("init here", "takes no arguments"),
    ("learn", "takes one RUN"),
    ("test base", "takes FILE and RUN"),
    ("import a.json", "needs --from FORMAT; expected openshell, srt or mxc"),
    ("import --from mcx a.json", "needs --from FORMAT"),
    ("explain base read a b", "only exec takes arguments"),
    ("explain base connect 127.0.0.1", "one address and one port"),
])
def test_bad_usage_exits_2(place, words, message):
    result = place.policy(*words.split())

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
