"""What `policy check` and `policy show` say of a valid policy; `policy init`; and the presets."""

import json

import pytest
import yaml

from place import CHECKOUT

PRESETS = sorted(path.stem for path in (CHECKOUT / "policies").glob("*.yaml"))


@pytest.mark.parametrize("policy, warning", [
    ("files: {read: [a/b], deny: [a]}", "a/b under files.read is never allowed: files.deny at"),
    ("files: {write: ['a/*.c'], read_only: [a]}", "a/*.c under files.write is never allowed"),
    ("exec: {allow: [bin/x], deny: [./bin]}", "bin/x under exec.allow is never allowed"),
    ("{extends: default, files: {read: [~/.aws/config]}}", "files.deny at default.yaml:"),
    ("files: {deny: [{path: a/b, except: [a]}]}", "its own except takes all of it out"),
    ("files: {deny: ['secret ']}", "ends with a space"),
    (r"files: {deny: ['config\keys']}", "separate folders with /"),
    ("files: {deny: [/home/$USER/keys]}", "$ is part of the name"),
    ("files: {deny: ['**.key']}", "as in **/*.key"),
    ("files: {deny: [a, '!a/public']}", "use except"),
    ("network: {allow: [{host: self}]}", "a host of that name"),
    ("files: {read: [/dev/stdin]}", "can never match: an open file is judged by its own path"),
    ("exec: {deny: [{path: /usr/bin/git, args: [git, push]}]}", "after the program's name"),
    ("network: {allow: ['192.0.2.0/25:443'], deny: [192.0.2.0/24]}", "192.0.2.0/25:443 is never"),
    ("network: {allow: ['A.b.test:443'], deny: ['*.b.test']}", "a.b.test:443 is never allowed"),
    ("network: {allow: ['unix:@a'], deny: ['unix:@*']}", "@a under network.allow is never"),
    ("network: {allow: ['unix:/var/run/docker.sock']}", "a way out: a container engine"),
    ("network: {allow: ['unix:/srv/x/podman.sock']}", "a way out: a container engine"),
    ("network: {allow: ['unix:/run/*.sock']}", "connect to /run/docker.sock"),
    ("network: {allow: ['unix:/run/user/4242/bus']}", "a way out: a service manager"),
    ("network: {allow: ['127.0.0.1']}", "127.0.0.1:2375"),
    ("files: {write: ['~/.b*rc']}", "write ~/.bashrc, which is a way out: a shell's start-up"),
    ("files: {write: [~/.config/systemd/user]}", "from which the system starts programs"),
    ("files: {write: [~/.local/bin]}", "programs on the PATH"),
    ("files: {read: [~/.ssh/deploy_key]}", "read ~/.ssh/deploy_key, which is a place for cred"),
    ("files: {read: [/etc]}", "read /etc/shadow"),
])
def test_check_warns(place, policy, warning):
    [found] = place.warnings(policy)

    assert found.startswith("1: ") and warning in found


@pytest.mark.parametrize("policy", [
    "files: {read: [a], deny: [a/b]}",
    r"files: {deny: ['a\*b', 'a\\b', 'a/\$b', '${HOME}/a', '{**,a}/b/**', './!a', 'A$B.class']}",
    "files: {read: [a/b], read_only: [a]}",
    "files: {read: [a], deny: [{path: a, except: [a/b]}]}",
    "files: {read: [a], deny: [{path: a, recursive: false}]}",
    "exec: {allow: [bin/x], deny: [{path: bin/x, args: [push]}]}",
    "network: {allow: ['192.0.2.0/24:443'], deny: [192.0.2.0/25]}",
    "network: {allow: ['*.b.test', 'a.test'], deny: [b.test, 'a.test:0-22']}",
    "network: {allow: [192.0.2.1], deny: ['192.0.2.1:0-22']}",
    "network: {allow: ['127.0.0.1:5432', 'unix:/run/app/*.sock']}",
    "files: {read: [~/.bashrc, ~/.ssh/known_hosts], write: [~/.cache/tool]}",
    "{extends: default, files: {write: [.]}}",
    "files: {write: ['~/.b*rc'], read_only: [~/.bashrc]}",
])
def test_check_has_no_doubt_about(place, policy):
    place.file(".git/HEAD")

    assert place.warnings(policy) == []


def test_check_sees_a_way_out_through_a_link_and_in_the_project(place):
    (place.home / ".zshrc").symlink_to(place.root / "dotfiles/zshrc")
    place.file(".git/HEAD")

    found = place.warnings("files:\n write:\n - ../dotfiles\n - .")

    assert [line[:2] for line in found] == ["3:", "4:"]
    assert "dotfiles/zshrc" in found[0] and ".git/hooks" in found[1]


def test_listening_at_a_path_is_refused_with_the_rule_that_works(place):
    done = place.policy("check", place.file("p.yaml", "network: {listen: ['unix:/run/a.sock']}"))

    assert done.returncode == 2 and "p.yaml:1:20: " in done.stderr
    assert "add /run/a.sock to files.write" in done.stderr


def test_show_tells_each_rule_s_fate_on_each_backend(place):
    policy = place.file("../p.yaml", """\
        exec: {deny: [{path: /usr/bin/git, args: [push]}], allow: [.]}
        evidence: {on_loss: deny}
    """)

    def show(backend):
        shown = json.loads(place.policy("show", policy, "--json", "--backend", backend).stdout)
        return shown["host"], shown["rules"][-2:]

    host, (args, plain) = show("tracepoint")
    assert (args["enforced"], plain["enforced"]) == (False, True) and "arguments" in args["why_not"]
    assert list(host["unenforced_settings"]) == ["evidence.on_loss"]
    assert args["why_not"] in place.policy("show", policy, "--backend", "tracepoint").stdout
    host, rules = show("lsm")
    assert all(rule["enforced"] for rule in rules) and not host["unenforced_settings"]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_built_in_and_keeps_credentials_and_ways_out_closed(place, preset):
    assert place.policy("check", preset).returncode == 0
    assert place.wrong_verdicts(preset, """
        deny read ~/.ssh/id_ed25519
        deny read ~/.npmrc
        deny read ~/.pypirc
        deny read ~/.cargo/credentials.toml
        deny read ~/.cache/other-tool/token
        deny write ~/.bashrc
        deny write ~/.cargo/bin/cargo
        deny write ~/.cargo/config.toml
        deny write ~/.config/go/env
        deny write ~/.config/pip/pip.conf
        deny write ~/.config/autostart/x.desktop
        deny write ~/.cache/ccache/ccache.conf
        deny write ~/.local/bin/x
        deny write ~/go/bin/x
        deny write .git/hooks/pre-commit
        deny connect 192.0.2.1:443
    """) == []


@pytest.mark.parametrize("preset, host", [
    ("go", "proxy.golang.org"), ("node", "registry.npmjs.org"),
    ("python", "pypi.org"), ("rust", "index.crates.io")])
def test_a_toolchain_s_registry_is_allowed_unless_offline(place, preset, host):
    assert place.allows(preset, f"connect {host}:443")
    assert not place.allows(preset, f"connect {host}:80")
    assert not place.allows(f"{preset}-offline", f"connect {host}:443")


def test_read_only_wins_over_any_other_preset(place):
    policy = place.file("../p.yaml", "extends: [read-only, python]")

    assert place.wrong_verdicts(policy, """
        allow read a.py
        deny write a.py
        deny write .git/index
        allow write ~/.cache/pip/a
        allow write ${TMPDIR}/a
    """) == []


def test_strict_loses_nothing_and_closes_git_s_settings(place):
    shown = json.loads(place.policy("show", "strict", "--json").stdout)

    assert shown["evidence"]["on_loss"] == "deny"
    assert not place.allows("strict", "write .git/config")
    assert place.allows("strict", "write .git/index")
    assert place.allows("default", "write .git/config")


def test_the_example_for_a_whole_host(place):
    assert place.wrong_verdicts(CHECKOUT / "policies/examples/host.yaml", """
        allow write /srv/a
        deny write /usr/bin/ls
        deny write /etc/sudoers.d/a
        deny write /home/dev/.ssh/authorized_keys
        allow exec /usr/bin/ls
        deny exec /dev/shm/a
        allow connect udp/[2001:db8::1]:53
        deny connect unix:/run/docker.sock
        allow listen unix:@a
    """) == []


@pytest.mark.parametrize("files, presets", [
    ([], []),
    (["package.json"], ["node"]),
    (["pyproject.toml", "Makefile"], ["c", "python"]),
    (["server/go.mod", "tool/Cargo.toml"], ["rust", "go"]),
    (["CLAUDE.md", "AGENTS.md"], ["claude-code"]),
    (["node_modules/Cargo.toml", "a/b/go.mod", ".hidden/package.json"], []),
])
def test_init_picks_presets_by_the_project_s_files(place, files, presets):
    for name in files:
        place.file(name)

    policy = place.draft("init")

    assert yaml.safe_load(policy.read_text()) == {"version": 1, "extends": ["default", *presets]}
    assert len(policy.read_text().splitlines()) < 15
    assert place.warnings(policy.read_text()) == []


def test_init_lets_codex_make_its_own_sandbox(place):
    place.file("AGENTS.md")
    (place.home / ".codex").mkdir()

    policy = yaml.safe_load(place.draft("init").read_text())

    assert policy["extends"] == ["default", "codex"]
    assert policy["process"] == {"nested_sandboxes": "allow"}


def test_init_tells_what_git_can_do_here(place):
    place.git("init", "-q")
    place.git("commit", "-q", "--allow-empty", "-m", "first")
    place.git("worktree", "add", "-q", "../linked")
    place.file("part/a")

    assert "build and commit here" in place.policy("init").stdout
    assert "into the main checkout" in place.policy("init", "--workspace", "../linked").stdout
    assert "look but not commit" in place.policy("init", "--workspace", "part").stdout


def test_init_allows_a_toolchain_that_is_installed_elsewhere(place):
    place.file("go.mod")
    place.file("../sdk/go-1/bin/go").chmod(0o755)
    place.env["PATH"] = f"{place.root}/sdk/go-1/bin:/usr/bin"

    policy = place.draft("init")

    assert place.allows(policy, f"exec {place.root}/sdk/go-1/pkg/tool/compile")
    assert not place.allows(policy, f"read {place.root}/sdk/other")


def test_init_takes_nothing_in_the_project_on_trust(place):
    place.file("x\nfiles: {read: [~]}\n/go.mod")
    place.file("../private/bin/go").chmod(0o755)
    (place.ws / "bin").symlink_to("../private/bin")
    place.env["PATH"] = f"{place.ws}/bin"

    assert yaml.safe_load(place.draft("init").read_text()) == {"version": 1,
                                                               "extends": ["default", "go"]}


def test_init_refuses_the_home_folder(place):
    done = place.policy("init", cwd=place.home)

    assert (done.returncode, done.stdout) == (2, "") and "home folder" in done.stderr
