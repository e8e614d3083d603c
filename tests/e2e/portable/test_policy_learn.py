"""`sworn policy learn` and `sworn policy test`, on made-up runs."""

import ipaddress
import json
import os
import random

import pytest
import yaml

from run_folders import HOSTILE, START, Host, event, random_event
from second_verifier import ACTIONS, FLAGS, PROTOCOLS

TMPDIR = "/tmp/sworn-made-up"


class Record:
    """The events of one run in a place. Paths may start at the workspace or at ~."""

    def __init__(self, place):
        self.place, self.host, self.events = place, Host(place.root), []
        self.backend, self.facts, self.policy = "lsm", {}, {}

    def path(self, path):
        return os.path.join(self.place.ws, os.fsdecode(path).replace("~", str(self.place.home)))

    def do(self, op, *paths, verdict="would_deny", rule="default", flags="", action="none",
           exe="/usr/bin/tool", **fields):
        if "to" in fields:
            fields["to"] = self.path(fields["to"])
        for path in paths or [None]:
            unnamed = os.fsdecode(path or "").startswith(("@", "pipe:", "memfd:"))
            named = {"path": path if unnamed else self.path(path)} if path else {}
            self.events.append(event(
                op, verdict, rule=rule, exe=exe, action=ACTIONS.index(action), pid=7,
                flags=sum(1 << FLAGS.index(flag) for flag in flags.split()), **named,
                **{"time": START, "process": 1} | fields))

    def run(self, *argv, **fields):
        self.do("exec", argv[0], argv="".join(word + "\0" for word in argv), **fields)

    def net(self, op, address, port, protocol="tcp", **fields):
        packed = ipaddress.ip_address(address if ":" in address else f"::ffff:{address}").packed
        self.do(op, protocol=PROTOCOLS.index(protocol), address=packed, port=port, **fields)

    def write(self, end="close"):
        note = {"run": {"command": ["tool"], "workspace": str(self.place.ws), "tmpdir": TMPDIR,
                        "home": str(self.place.home), "uid": 1000},
                "runtime": {"backend": self.backend}}
        steps = [["attach", "policy.json", json.dumps(self.policy)], ["note", note],
                 ["note", self.facts]]
        for at in range(0, len(self.events), 1000):
            steps += [*self.events[at:at + 1000], ["seal", at]]
        self.folder = self.host.write(steps + [["close"]] * (end == "close"))
        return self.folder

    def learn(self):
        """The policy as data. Its file is `draft`, and its closing comments are `notes`."""
        self.draft = self.place.draft("learn", self.write())
        self.notes = self.draft.read_text().partition("\n\n")[2]
        return yaml.safe_load(self.draft.read_text())

    def test(self, policy):
        """The exit status and the report."""
        if isinstance(policy, str):
            policy = self.place.file("../p.yaml", policy)
        done = self.place.policy("test", policy, getattr(self, "folder", None) or self.write(),
                                 "--json", cwd="/")
        assert done.returncode != 2, done.stderr
        return done.returncode, json.loads(done.stdout)

    def refused(self, policy):
        """The rule that refuses each attempt, without its file."""
        code, report = self.test(policy)
        assert code == (1 if report["refused"] else 0)
        return [entry["rule"].rpartition("/")[2] for entry in report["refused"]]


@pytest.fixture
def record(place):
    return Record(place)


def test_a_replay_judges_by_the_new_policy_alone(record):
    record.do("read", "~/notes", "~/notes", verdict="allow", rule="old.yaml:1")
    record.do("write", "a.c", verdict="deny", rule="old.yaml:2")
    record.do("read", "~/missing", verdict="none", result=2)

    code, report = record.test("extends: default")

    [entry] = report["refused"]
    assert (code, report["result"], report["attempts"]) == (1, "refused", 3)
    assert (entry["path"], entry["count"], entry["rule"]) == (record.path("~/notes"), 2, "default")
    assert entry["fix"] == "add ~/notes to files.read"
    assert record.refused("{extends: default, files: {read: ~/notes}}") == []


CASES = {
    "a pipe": (lambda r: r.do("write", "pipe:[7]", rule="sworn:anonymous"), "{}", None),
    "a memory file run": (lambda r: r.run("memfd:x", rule="sworn:anonymous"),
                          "exec: {allow: /}", "sworn:anonymous"),
    "a guard": (lambda r: r.do("guard", "/dev/sda", action="read", rule="sworn:guard"),
                "files: {read: /}", "sworn:guard"),
    "the policy's own file": (lambda r: r.do("write", r.place.root / "p.yaml"),
                              "files: {write: /}", "sworn:guard"),
    "a mount": (lambda r: r.do("guard", action="mount", rule="sworn:nested-sandbox"), "{}",
                "sworn:nested-sandbox"),
    "a mount allowed": (lambda r: r.do("guard", action="mount", rule="sworn:nested-sandbox"),
                        "process: {nested_sandboxes: allow}", None),
    "a private file": (lambda r: r.do("write", "/a", rule="sworn:private", flags="private"),
                       "process: {nested_sandboxes: allow}", None),
    "a stream": (lambda r: r.do("write", "/srv/log", rule="sworn:stream"), "{}", None),
    "a denied stream": (lambda r: r.do("write", "/srv/log", rule="sworn:stream"),
                        "files: {deny: /srv}", "p.yaml:1"),
    "a client's port": (lambda r: r.net("listen", "0.0.0.0", 0, action="bind"), "{}", None),
    "the wildcard address": (lambda r: r.net("connect", "0.0.0.0", 22),
                             "network: {allow: 0.0.0.0}", "default"),
    "an interpreter": (lambda r: r.run("a.py", interpreter="/opt/python"), "exec: {allow: .}",
                       "default"),
    "arguments": (lambda r: r.run("/usr/bin/git", "-v", "push"),
                  "exec: {deny: {path: /usr/bin/git, args: push}}", "p.yaml:1"),
    "other arguments": (lambda r: r.run("/usr/bin/git", "pull"),
                        "exec: {deny: {path: /usr/bin/git, args: push}}", None),
    "cut arguments": (lambda r: r.run("/usr/bin/git", "a", flags="argv_truncated"),
                      "exec: {deny: {path: /usr/bin/git, args: push}}", "sworn:args-too-long"),
    "a move out": (lambda r: r.do("rename", "a", to="~/a"), "files: {write: .}", "default"),
    "a move over a rule": (lambda r: r.do("rename", "a", to="b", flags="directory"),
                           "files: {write: ., deny: a/key}", "sworn:crosses-rule"),
    "a link over a rule": (lambda r: r.do("create", "a", to="/b", action="symlink"),
                           "files: {write: ., deny: a/key}", "sworn:crosses-rule"),
    "listening at a path": (lambda r: r.do("listen", "s", protocol=3), "files: {write: .}", None),
    "an abstract socket": (lambda r: r.do("connect", "@bus", protocol=3), "{}", "default"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_replay_follows_what_is_built_in(record, case):
    act, policy, rule = CASES[case]
    act(record)

    assert record.refused(policy) == ([rule] if rule else [])


def test_a_stream_is_known_even_if_a_rule_allowed_it_then(record):
    record.facts = {"run": {"inherited": [{"fd": 2, "path": "/srv/log", "access": "write"}]}}
    record.do("write", "/srv/log", verdict="allow", rule="old.yaml:1")
    record.do("read", "/srv/log", verdict="allow", rule="old.yaml:1")

    assert [entry["op"] for entry in record.test("{}")[1]["refused"]] == ["read"]


def test_self_covers_only_servers_that_the_run_started(record):
    record.net("listen", "127.0.0.1", 8000, verdict="allow", rule="old.yaml:1")
    for address, port in ("127.0.0.1", 8000), ("127.0.0.1", 8001), ("127.0.0.2", 8000):
        record.net("connect", address, port, verdict="allow", rule="old.yaml:1")

    refused = record.test("{}")[1]["refused"]

    assert [(entry["address"], entry["port"]) for entry in refused] == [
        ("127.0.0.1", 8001), ("127.0.0.2", 8000)]


def test_the_kernel_s_word_on_own_servers_beats_the_log_s(record):
    record.policy = {"rules": [{"list": "network.allow", "origin": "base.yaml:9", "self": True}]}
    record.net("connect", "127.0.0.1", 5000, "udp", verdict="allow", rule="base.yaml:9")
    record.net("listen", "127.0.0.1", 8000, verdict="allow", rule="base.yaml:10")
    record.net("connect", "127.0.0.1", 8000)

    assert [entry["port"] for entry in record.test("{}")[1]["refused"]] == [8000]


@pytest.mark.parametrize("preset, folders", [
    ("c", ".cache"), ("python", ".cache"), ("rust", ".cargo"),
    ("go", ".cache .config .config/go go go/pkg"),
    ("node", ".cache .local .local/share .local/share/pnpm .local/state .yarn"),
])
def test_a_folder_that_a_preset_lets_a_run_make_cannot_be_a_link(record, preset, folders):
    paths = [f"~/{folder}" for folder in folders.split()]
    record.do("create", *paths, flags="directory")
    record.do("create", *paths, action="symlink", to="planted")

    assert record.refused(f"extends: {preset}") == ["sworn:crosses-rule"] * len(paths)


def test_a_rule_for_a_program_covers_what_it_starts_while_it_lives(record):
    def connect(exe, process, parent):
        record.net("connect", "192.0.2.7", 22, host="a.test", exe=exe, process=process,
                   parent=parent)

    record.run("/usr/bin/git", process=2, parent=1)
    connect("/usr/bin/git", 2, 1)
    connect("/usr/bin/ssh", 3, 2)
    connect("/usr/bin/curl", 4, 1)
    record.do("exit", verdict="none", process=2, parent=1)
    connect("/usr/bin/ssh", 3, 2)

    for host in "a.test", "192.0.2.7":
        code, report = record.test(
            f"network: {{allow: {{host: {host}, private: true, programs: /usr/bin/git}}}}")
        assert (code, report["unknown"]) == (1, [])
        assert [(entry["exe"], entry["count"]) for entry in report["refused"]] == [
            ("/usr/bin/curl", 2)]


def test_a_udp_socket_needs_a_rule_only_if_it_sent(record):
    record.net("connect", "100.200.0.1", 443, host="a.test")
    record.net("connect", "100.200.0.1", 443, "udp", host="a.test")
    record.net("connect", "100.200.0.1", 123, "udp", host="a.test")
    record.net("disconnect", "100.200.0.1", 123, "udp", host="a.test", verdict="none", sent=48)

    assert record.learn()["network"] == {"allow": ["a.test:443", "udp/a.test:123"]}
    assert record.refused(record.draft) == []
    assert [entry["port"] for entry in record.test("network: {allow: a.test}")[1]["refused"]] == [
        123]


def test_budgets_of_time_and_execs_are_replayed(record):
    record.run("/usr/bin/a")
    record.run("/usr/bin/a", time=START + 2 * 10**9)

    assert record.test("budget: {wall: 3s, execs: 2}")[0] == 0
    code, report = record.test("budget: {wall: 1s, execs: 1}")
    assert (code, report["over_budget"]) == (1, ["wall", "execs"])


def test_the_time_of_a_run_goes_on_after_its_last_attempt(record):
    record.run("/usr/bin/sleep")
    record.do("exit", verdict="none", time=START + 5 * 10**9)

    assert record.test("budget: {wall: 4s}")[1]["over_budget"] == ["wall"]
    assert record.test("budget: {wall: 6s}")[0] == 0


def test_a_task_s_checks_do_not_use_up_the_budgets_of_the_run(record):
    record.run("/usr/bin/a")
    record.run("/usr/bin/check", time=START + 5 * 10**9)
    record.facts = {"task": {"checks_from": 2}}

    assert record.test("budget: {wall: 1s, execs: 1}")[0] == 0


@pytest.mark.parametrize("flaw", ["gap", "unfinished", "redacted", "nested"])
def test_a_record_that_cannot_tell_is_not_a_pass(record, flaw):
    record.run("/usr/bin/git", "x", flags="redacted" * (flaw == "redacted"))
    if flaw == "gap":
        record.do("gap", verdict="none", count=3)
    record.facts = {"policy": {"nested_sandboxes": "allow" if flaw == "nested" else "deny"}}
    record.write(end="open" if flaw == "unfinished" else "close")

    code, report = record.test("exec: {deny: {path: /usr/bin/git, args: push}}")

    assert (code, report["result"], len(report["unknown"])) == (3, "unknown", 1)
    assert record.test("exec: {deny: /usr/bin/git}")[0] == 1


def test_the_report_is_short_and_stays_text(record, place):
    record.do("read", *HOSTILE, *(f"/srv/{number}" for number in range(50)))

    short = place.policy("test", "base", record.write()).stdout
    whole = place.policy("test", "base", record.folder, "--all").stdout

    assert len(short.splitlines()) == 42 and "and 38 more" in short
    assert len(whole.splitlines()) == 2 * 58 + 1 and "\x1b" not in whole
    assert whole.endswith("base would refuse 58 of the 58 attempts in the record\n")


@pytest.mark.parametrize("op, preset",
                         [(None, "base"), ("read", "read-only"), ("write", "default")])
def test_learn_starts_from_the_least_preset(record, op, preset):
    record.run("/usr/bin/true")
    if op:
        record.do(op, "a.c")

    assert record.learn() == {"version": 1, "extends": [preset]}


def test_learn_takes_a_toolchain_s_preset_only_if_it_ran_and_needed_it(record):
    record.do("write", "a", "~/.cache/go-build/00/a", "~/.cargo/registry/a")
    record.run("/usr/lib/go-1.19/bin/go")
    record.run("/usr/bin/python3.11")

    policy = record.learn()

    assert policy["extends"] == ["default", "go-offline"]
    assert policy["files"] == {"write": ["~/.cargo/registry/a"]}


@pytest.mark.parametrize("name, rule", [
    ("tmp.gjKpibIxNZ", "tmp*"), ("tmpab_cdefg", "tmp*"), ("report-48213.json", "report-*"),
    ("sedcNKrpi", "sed*"), (".tool.json.4f9a0c1d", ".tool.json.*"), ("x86_64.Makefile", None),
    ("results.json", None), ("job-0b8c2f6e-41d2-4b7e-9a55-3c1f0e7d2a90", "job-*"),
])
def test_learn_generalises_the_random_names_that_the_run_made(record, name, rule):
    record.do("create", f"/srv/{name}")
    record.do("write", f"/opt/{name}")

    assert record.learn()["files"]["write"] == [f"/srv/{rule or name}", f"/opt/{name}"]


def test_learn_names_folders_but_never_a_shared_one(record):
    record.do("create", "~/.cache", "~/.cache/tool", "~/.cache/tool/a", flags="directory")
    record.do("read", *(f"{folder}/{name}" for name in "abcd" for folder in ["/opt/sdk/lib", "~"]))
    record.do("read", "/proc/812/stat")
    record.run(f"{TMPDIR}/build123/main")

    policy = record.learn()

    assert policy["files"]["write"] == [{"path": "~/.cache", "recursive": False}, "~/.cache/tool"]
    assert set(policy["files"]["read"]) == {"/opt/sdk/lib", "~/a", "~/b", "~/c", "~/d",
                                            "/proc/*/stat"}
    assert policy["files"]["read_only"] == ["~/.cache/.sworn"]
    assert policy["exec"] == {"allow": ["${TMPDIR}"]}
    assert record.refused(record.draft) == []


def test_a_program_that_was_adopted_is_learnt_but_was_never_refused(record):
    record.run("/opt/agent/bin/agent", action="adopt", verdict="none", rule="")

    assert record.learn()["exec"] == {"allow": ["/opt/agent/bin/agent"]}
    assert record.refused("{}") == []


def test_learn_fits_a_run_without_lsm_to_what_landlock_can_grant(record):
    record.backend = "tracepoint"
    record.do("create", "/srv/out/result.json", "/dev/shm/lockA1b2C3")
    record.do("read", "/opt/sdk", flags="directory")

    assert record.learn() == {"version": 1, "extends": ["base"],
                              "files": {"read": ["/opt/sdk"], "write": ["/srv/out", "/dev/shm"]}}


def test_learn_proposes_no_credentials_and_no_way_out(record, place):
    left_out = ["~/.ssh/id_work", "~/.aws/credentials", "/srv/app/.env", "/etc/shadow",
                ".env.production"]
    record.do("read", *left_out, "~/.ssh/known_hosts", ".netrc",
              *(f"/srv/{folder}/{name}" for name in "abcde" for folder in ["app", "data"]))
    record.do("write", "~/.bashrc", "a.c")
    record.do("connect", "/run/docker.sock", protocol=3)
    record.do("read", "/srv/data/forbidden", rule="old.yaml:3")

    record.learn()

    for path in [*left_out, "/srv/data/forbidden"]:
        assert not place.allows(record.draft, f"read {path}") and f"read {path}: " in record.notes
    for words in "write ~/.bashrc", "connect unix:/run/docker.sock":
        assert not place.allows(record.draft, words) and words in record.notes
    assert "a preset allows:\n#   read .netrc" in record.notes
    assert len(record.refused(record.draft)) == 8


def test_a_replay_knows_a_mask_and_a_file_that_the_run_made_from_the_secret(record, place):
    record.facts = {"protection": {"as_committed": [str(place.ws / ".env.test")]}}
    record.do("read", ".env", verdict="allow", rule="sworn:mask")
    for op in "create", "write", "read":
        record.do(op, "app/.env", verdict="allow", rule="sworn:own-file")
    record.do("read", ".env.test", verdict="allow", rule="old.yaml:1")
    record.do("read", "py/.env", verdict="allow", rule="old.yaml:1", flags="directory")
    record.do("read", ".env.local", verdict="allow", rule="old.yaml:1")
    record.do("write", ".env", verdict="deny", rule="sworn:mask")
    policy = "files:\n write: [.]\n %s: ['**/.env*']"

    status, report = record.test(policy % "hide")

    assert (status, sorted((entry["op"], entry["path"]) for entry in report["refused"])) == (
        1, [("read", str(place.ws / ".env.local")), ("write", str(place.ws / ".env"))])
    assert record.refused(policy % "deny") == ["p.yaml:3"] * 8


def test_a_run_cannot_win_a_credential_by_its_choice_of_names(record, place):
    record.do("create", "~/.netA1b2C3", "~/.bas123456", b"~/\xff", "~/*", "~/{.aws,b}")
    record.do("read", "/srv/x\nfiles: {read: [/]}\n", place.root / "link")
    (place.root / "link").symlink_to(place.home / ".ssh")

    record.learn()

    assert place.wrong_verdicts(record.draft, """
        deny read ~/.netrc
        deny write ~/.bashrc
        deny read ~/.aws/credentials
        deny read ~/.ssh/id_ed25519
        deny read ~/notes
        allow write ~/*
    """) == []


def test_learn_prefers_names_and_takes_a_registry_s_preset(record):
    record.do("write", "a", "~/.cache/pip/a")
    record.run("/usr/bin/python3")
    record.net("connect", "100.200.0.1", 443, host="pypi.org")
    record.net("connect", "100.200.0.2", 443, host="api.test")
    record.net("connect", "100.200.0.3", 443, host="api.test")
    record.net("connect", "10.0.0.1", 443, host="files.pythonhosted.org")

    policy = record.learn()

    assert policy["extends"] == ["default", "python"]
    assert policy["network"]["allow"] == [
        "api.test:443", {"host": "files.pythonhosted.org:443", "private": True}]
    assert record.refused(record.draft) == []


def test_learn_writes_network_rules_and_keeps_the_run_s_variables(record):
    record.policy = {"env": {"keep": ["PATH", "LC_ALL", "MY_KEY"]}}
    record.net("connect", "192.0.2.7", 443)
    record.net("connect", "2001:db8::1", 123, "udp")
    record.net("listen", "0.0.0.0", 41234)
    record.net("listen", "127.0.0.1", 8000)
    record.net("connect", "127.0.0.1", 8000, verdict="allow", rule="old.yaml:1")
    record.do("connect", "/run/app/db.sock", "@session-48213", protocol=3)

    policy = record.learn()

    assert policy["network"] == {
        "allow": ["unix:/run/app/db.sock", "192.0.2.7:443", "udp/[2001:db8::1]:123",
                  "unix:@session-*"],
        "listen": ["0.0.0.0:32768-65535"]}
    assert policy["env"] == {"keep": ["MY_KEY"]}


@pytest.mark.parametrize("seed", range(6))
def test_whatever_a_run_did_the_learnt_policy_allows_it_and_is_short(record, seed):
    rng = random.Random(seed)
    record.backend = ["lsm", "tracepoint"][seed % 2]
    names = ["a", "b c", "é", "[x]", "{y,z}", "$HOME", "#1", "a\\b", "-", "null", "'\"",
             "tmpX1y2Z3", "k: v", "\t", "\u2028", "\uffff"]
    for _ in range(400):
        op = rng.choice(["read", "write", "create", "delete", "metadata", "exec"])
        top = rng.choice(["/opt/sdk", "~/.cache/tool", "/srv/data", ".", TMPDIR])
        record.do(op, os.path.normpath("/".join([top, *rng.choices(names, k=rng.randint(1, 4))])),
                  flags=rng.choice(["", "directory"]))

    record.learn()

    assert record.refused(record.draft) == []
    assert len(record.draft.read_text().splitlines()) < 30


@pytest.mark.parametrize("seed", range(6))
def test_any_events_give_a_policy_that_loads(record, place, seed):
    rng = random.Random(seed)
    record.events = [random_event(rng, START + at) for at in range(1500)]

    record.learn()

    assert record.test(record.draft)[0] == 1
    assert "\x1b" not in record.draft.read_text()
