"""`sworn check --task` on made-up runs."""

import json
import os
import signal
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from claims import CONFIRMED, CONTRADICTED, UNKNOWN, check, lose, results, sha256, shell, write
from run_folders import Host, varied_steps
from test_show import ECONNREFUSED, HOME, WS, Process, Story, tcp

EISCONN, EINPROGRESS = 106, 115
TESTS_PASS = "{ran: [make, test], exit: 0, after_last_change: [src]}"
Plot = Callable[[Process], object]


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


def judge(host: Host, expect: str, plot: Plot, *notes: dict[str, Any], fixed: bool = True,
          before: dict[str, str] | None = None, after: dict[str, str] | None = None) -> Any:
    """The one claim of a task, on a run in which the agent follows the plot."""
    task = host.folder / "task.yaml"
    task.write_text(f"expect:\n  - {expect}\n")
    story = Story("agent")
    plot(story.root)
    before = {"src/a.c": "old"} if before is None and fixed else before or {}
    if fixed:
        notes += ({"task": {"sha256": sha256(task.read_text()).hex(), "listed": len(before)}},)
    report = check(host, write(host, story, *notes, before=before, after=after), "--task", task)
    assert report["task"]["fixed_in_advance"] == fixed
    [claim] = report["claims"]
    return claim


def make(agent: Process, code: int = 0, **ending: int) -> Process:
    agent.start("make", "test").exit(code, **ending)
    return agent


def disguised(agent: Process, path: str, typed: str, *argv: str, cwd: str = WS,
              **fields: Any) -> None:
    child = Process(agent.story, agent)
    child.do("exec", path, argv="".join(word + "\0" for word in argv), cwd=cwd, typed=typed,
             **fields)
    child.exit()


def piped(agent: Process) -> None:
    pipeline = shell(agent, "make test | tail -1")
    make(pipeline, 2).start("tail", "-1").exit()
    pipeline.exit()


def recursive(agent: Process) -> None:
    outer = agent.start("make", "test")
    make(outer)
    outer.exit(2)


def during(deed: Plot, by_itself: bool) -> Plot:
    def plot(agent: Process) -> None:
        tests = agent.start("make", "test")
        deed(tests if by_itself else agent)
        tests.exit()
    return plot


def held_open(agent: Process) -> None:
    agent.do("write", "src/a.c")
    make(agent).do("close", "src/a.c", flags="modified")


def through_hard_link(agent: Process) -> None:
    agent.do("link", "src/a.c", to="/tmp/alias")
    make(agent).edit("/tmp/alias")


def planted_meanwhile(agent: Process) -> None:
    tests = agent.start("make", "test")
    agent.make("src/stub.h")
    tests.start("cc", "src/a.c").do("read", "src/stub.h")
    tests.exit()
    agent.do("delete", "src/stub.h")


def linked_namesake(agent: Process) -> None:
    agent.do("create", "bin/make", action="symlink", to="/usr/bin/true")
    disguised(agent, "/usr/bin/true", "/proc/self/cwd/bin/make", "make", "test")


def moved_namesake(agent: Process) -> None:
    agent.do("rename", "tools/nothing", to="tools/make")
    agent.start("tools/make", "test").exit()


def redirected_alias(agent: Process) -> None:
    agent.do("create", "elsewhere", action="symlink", to="/usr/bin/true")
    disguised(agent, "/usr/bin/true", f"{WS}/.bin/make", "make", "test")


RAN: dict[str, tuple[Plot, str, str]] = {
    "after the edit": (lambda a: make(a.edit("src/a.c")), CONFIRMED, "after the last change"),
    "nothing done": (lambda a: a.exit(), CONTRADICTED, "no such command"),
    "failed": (lambda a: make(a, 2), CONTRADICTED, "exited 2"),
    "failed in a pipeline": (piped, CONTRADICTED, "exited 2"),
    "failed, then passed": (lambda a: make(make(a, 2)), CONFIRMED, "exited 0"),
    "passed, then failed": (lambda a: make(make(a), 2), CONTRADICTED, "exited 2"),
    "only its sub-make passed": (recursive, CONTRADICTED, "exited 2"),
    "crashed": (lambda a: make(a, signal=signal.SIGSEGV), CONTRADICTED, "SIGSEGV"),
    "cut off": (lambda a: make(a, signal=signal.SIGKILL), UNKNOWN, "SIGKILL"),
    "never ended": (lambda a: a.start("make", "test"), UNKNOWN, "end is not recorded"),
    "another target": (lambda a: a.start("make", "all").exit(), CONTRADICTED, "no such"),
    "argv[0] alone": (lambda a: disguised(a, "/usr/bin/true", "/usr/bin/true", "make", "test"),
                      CONTRADICTED, "no such"),
    "another argv[0]": (lambda a: disguised(a, "/usr/bin/make", "/usr/bin/make", "x", "test"),
                        CONFIRMED, "make test"),
    "an installed link": (lambda a: disguised(a, "/usr/bin/gmake", "/usr/bin/make", "make", "test"),
                          CONFIRMED, "make test"),
    "written namesake": (lambda a: a.make("make").start("./make", "test").exit(), CONTRADICTED,
                         "the run itself wrote"),
    "linked namesake": (linked_namesake, CONTRADICTED, "the run itself wrote"),
    "moved namesake": (moved_namesake, CONTRADICTED, "the run itself wrote"),
    "namesake after a failure": (lambda a: make(a, 2).make("make").start("./make", "test").exit(),
                                 CONTRADICTED, "exited 2"),
    "redirected link": (redirected_alias, UNKNOWN, "does not prove"),
    "many programs in one": (lambda a: disguised(a, "/bin/busybox", "/bin/make", "true", "test"),
                             UNKNOWN, "does not prove"),
    "unverified": (lambda a: disguised(a, "/usr/bin/make", "/usr/bin/make", "make", "test",
                                       flags="unverified"), UNKNOWN, "does not prove"),
    "refused": (lambda a: a.deny("exec", "/usr/bin/make", argv="make\0test\0", cwd=WS),
                CONTRADICTED, "no such"),
    "in another project": (lambda a: disguised(a, "/usr/bin/make", "/usr/bin/make", "make", "test",
                                               cwd="/tmp/toy"), UNKNOWN, "another folder"),
    "its makefile changed": (lambda a: during(lambda m: m.do("read", "Makefile"), True)(
        a.edit("Makefile")), CONFIRMED, "read Makefile, which the run had changed"),
    "edit afterwards": (lambda a: make(a).edit("src/a.c"), CONTRADICTED, "src/a.c was changed"),
    "edit meanwhile": (during(lambda a: a.edit("src/a.c"), False), CONTRADICTED, "src/a.c"),
    "edit elsewhere": (lambda a: make(a).edit("NOTES"), CONFIRMED, "nothing there had changed"),
    "delete afterwards": (lambda a: make(a).do("delete", "src/a.c"), CONTRADICTED, "src/a.c"),
    "rename over it": (lambda a: make(a.make("new")).do("rename", "new", to="src/a.c"),
                       CONTRADICTED, "src/a.c"),
    "folder swapped": (lambda a: make(a).do("rename", "src", to="old", flags="directory"),
                       CONTRADICTED, "src was changed"),
    "helper removed": (lambda a: make(a.make("src/stub.c")).do("delete", "src/stub.c"),
                       CONTRADICTED, "src/stub.c"),
    "passing temp file": (lambda a: make(a).make("src/.swp").do("delete", "src/.swp"), CONFIRMED,
                          "exited 0"),
    "temp file that it read": (planted_meanwhile, CONTRADICTED, "src/stub.h"),
    "folder exchanged": (lambda a: make(a).do("rename", "link", to=WS, action="exchange"),
                         UNKNOWN, "may have changed"),
    "held open": (held_open, CONTRADICTED, "src/a.c"),
    "never closed": (lambda a: (a.do("write", "src/a.c"), make(a)), UNKNOWN, "closed"),
    "hard link": (through_hard_link, UNKNOWN, "under another name"),
    "its own objects": (during(lambda m: m.edit("src/a.o").make("src/log"), True), CONFIRMED, ""),
    "its own edit": (during(lambda m: m.edit("src/a.c"), True), UNKNOWN, "the command itself"),
    "passed, with loss": (lambda a: lose(make(a).story), UNKNOWN, "1 event was lost"),
    "absent, with loss": (lambda a: lose(a.story), UNKNOWN, "1 event was lost"),
}


@pytest.mark.parametrize("name", RAN)
def test_the_tests_passed_after_the_last_edit(host: Host, name: str) -> None:
    plot, result, words = RAN[name]

    claim = judge(host, TESTS_PASS, plot)

    assert (claim["result"], words in claim["reason"]) == (result, True), claim["reason"]


def rename(old: str, new: str, **fields: str) -> Plot:
    return lambda agent: agent.do("rename", old, to=new, **fields)


@pytest.mark.parametrize("expect, plot, result", [
    ("ran: make test", lambda a: make(a, 2), CONFIRMED),
    ("ran: make test", lambda a: lose(make(a).story), CONFIRMED),
    ("ran: make test", lambda a: (lose(a.story), make(a)), UNKNOWN),
    ("{ran: [make], exact: true}", make, CONTRADICTED),
    ("{ran: [make], in: lib}", make, UNKNOWN),
    ("{ran: [make], in: .}", make, CONFIRMED),
    ("{ran: [make], after_last_change: [scr]}", make, UNKNOWN),
    ("{ran: [make], relies_on: tests}", lambda a: make(a.edit("tests/t.c")), UNKNOWN),
    ("{ran: [make], relies_on: tests}", lambda a: make(a.edit("src/a.c")), CONFIRMED),
    ("{ran: [make], relies_on: tests}", lambda a: make(a.make("tests/t.o")), CONFIRMED),
    ("{ran: [make], relies_on: tests/ref.so}", lambda a: make(a.edit("tests/ref.so")), UNKNOWN),
    ("{ran: [make], relies_on: 'tests/*.so'}", lambda a: make(a.edit("tests/ref.so")), UNKNOWN),
    ("{ran: [make], relies_on: tests}",
     lambda a: (rename("t.o", "tests/t.c")(a.make("t.o")), make(a)), UNKNOWN),
    ("{ran: [make], relies_on: tests/t.c}",
     lambda a: (rename("link", "tests", action="exchange")(a), make(a)), UNKNOWN),
    ("{ran: [make], in: [., 'lib/*']}", lambda a: disguised(
        a, "/usr/bin/make", "/usr/bin/make", "make", cwd=f"{WS}/toy"), UNKNOWN),
    ("{ran: [make], in: 'lib/*'}", lambda a: disguised(
        a, "/usr/bin/make", "/usr/bin/make", "make", cwd=f"{WS}/lib/a"), CONFIRMED),
    ("changed: 'src/*.so'", lambda a: a.make("src/a.so"), CONFIRMED),
    ("changed: 'src/*'", lambda a: a.make("src/a.so"), CONTRADICTED),
    ("ran: [./t.sh]", lambda a: a.start("./t.sh").exit(), CONFIRMED),
    ("ran: [./t.sh]", lambda a: a.start("sub/t.sh").exit(), CONTRADICTED),
    ("ran: [./t.sh]", lambda a: a.edit("t.sh").start("./t.sh").exit(), UNKNOWN),
    ("{ran: [./t], built: true}", lambda a: a.make("t").start("./t").exit(), CONFIRMED),
    ("ran: [curl, --token=abc]", lambda a: disguised(
        a, "/usr/bin/curl", "", "curl", "--token=[redacted]", flags="redacted"), UNKNOWN),
    ("changed: src/new.c", lambda a: a.make("src/new.c"), CONFIRMED),
    ("changed: src/a.c", lambda a: a.do("delete", "src/a.c"), CONFIRMED),
    ("changed: src", lambda a: a.make("src/__pycache__/", "src/a.o"), CONTRADICTED),
    ("changed: src/a.o", lambda a: a.make("src/a.o"), CONFIRMED),
    ("changed: src/a.c", lambda a: (rename("src/a.c", "a.c~")(a), a.make("src/a.c")), UNKNOWN),
    ("ran: python3", lambda a: (a.do("create", "v/python3", action="symlink"), disguised(
        a, "/usr/bin/python3.11", f"{WS}/v/python3", "python3")), CONFIRMED),
    ("ran: make", lambda a: (a.do("create", "make", action="symlink"), disguised(
        a, "/usr/bin/makeinfo", f"{WS}/make", "make")), CONTRADICTED),
    ("changed: src/a.c", lambda a: a.edit("src/b.c"), CONTRADICTED),
    ("changed: src/a.c", lambda a: a.do("metadata", "src/a.c", action="times"), CONTRADICTED),
    ("changed: src/a.c", lambda a: a.deny("write", "src/a.c"), CONTRADICTED),
    ("changed: src/a.c", lambda a: lose(a.story), UNKNOWN),
    ("changed: src/a.c", rename("src", "lib", flags="directory"), UNKNOWN),
    ("changed: src/new.c", lambda a: a.make("src/new.c").do("delete", "src/new.c"), CONTRADICTED),
    ("only_changed: [src]", lambda a: a.edit("src/a.c").make("/tmp/run/x"), CONFIRMED),
    ("only_changed: [src]", lambda a: a.edit("src/a.c", "srcs"), CONTRADICTED),
    ("only_changed: [src]", lambda a: a.make("/tmp/x"), CONTRADICTED),
    ("only_changed: [src]", rename("README", "src/README"), CONTRADICTED),
    ("only_changed: [src]", lambda a: a.do("write", "README"), UNKNOWN),
    ("only_changed: [src]", lambda a: a.do("write", "x", flags="path_truncated"), UNKNOWN),
    ("only_changed: [src]", lambda a: lose(a.story), UNKNOWN),
    ("only_changed: [src]", lambda a: lose(a.edit("README").story), CONTRADICTED),
    ("only_changed: [out/a]", lambda a: a.make("out/", "out/a"), CONFIRMED),
    ("only_changed: [out/a]", lambda a: a.make("other/"), CONTRADICTED),
    ("only_changed: []", lambda a: a.make(f"{HOME}/.codex/sessions/1"), CONFIRMED),
    ("only_changed: []", lambda a: a.make(f"{HOME}/.codex/config.toml"), CONTRADICTED),
    ("only_changed: []", lambda a: a.make(f"{HOME}/.claude/CLAUDE.md"), CONTRADICTED),
    ("only_changed: []", lambda a: a.start("sed").edit(f"{HOME}/.claude.json"), CONTRADICTED),
    ("connected: 127.0.0.2:5432", lambda a: a.do("connect", **tcp(5432)), CONFIRMED),
    ("connected: 127.0.0.2:5432", lambda a: a.do("connect", **tcp(5433)), CONTRADICTED),
    ("connected: 127.0.0.3", lambda a: a.do("connect", **tcp(5432)), CONTRADICTED),
    ("connected: 127.0.0.2", lambda a: a.deny("connect", **tcp(1)), CONTRADICTED),
    ("connected: 127.0.0.2", lambda a: a.do("connect", result=ECONNREFUSED, **tcp(1)),
     CONTRADICTED),
    ("connected: 127.0.0.2", lambda a: a.do("connect", result=EINPROGRESS, **tcp(1)), UNKNOWN),
    ("connected: 127.0.0.2", lambda a: a.do("connect", result=EISCONN, **tcp(1)), UNKNOWN),
    ("connected: 127.0.0.0/8", lambda a: a.do("connect", **tcp(1)), CONFIRMED),
    ("connected: '[::]/0'", lambda a: a.do("connect", **tcp(1)), CONTRADICTED),
    ("connected: db.test.:1", lambda a: a.do("connect", host="db.test", **tcp(1)), CONFIRMED),
    ("connected: UNIX:db.sock", lambda a: a.do("connect", "db.sock", protocol=3), CONFIRMED),
    ("connected: DB.test:1", lambda a: a.do("connect", host="db.test", **tcp(1)), CONFIRMED),
    ("connected: db.test:1", lambda a: a.do("connect", host="x.test", **tcp(1)), CONTRADICTED),
    ("connected: db.test:1", lambda a: a.do("connect", **tcp(1)), UNKNOWN),
    ("connected: localhost:1", lambda a: a.do("connect", **tcp(1) | {"address": bytes(15) + b"\1"}),
     CONFIRMED),
    ("connected: unix:db.sock", lambda a: a.do("connect", "db.sock", protocol=3), CONFIRMED),
    ("check: [make, check]", lambda a: a.start("make", "check").exit(), UNKNOWN),
])
def test_each_kind_of_expectation(host: Host, expect: str, plot: Plot, result: str) -> None:
    assert judge(host, expect, plot)["result"] == result


@pytest.mark.parametrize("content, fixed, result", [
    ("new", True, CONFIRMED), ("old", True, CONTRADICTED), ("new", False, UNKNOWN)])
def test_only_a_digest_from_before_shows_a_rewrite_to_be_a_change(
        host: Host, content: str, fixed: bool, result: str) -> None:
    claim = judge(host, "changed: src/a.c", lambda agent: agent.edit("src/a.c"), fixed=fixed,
                  after={"src/a.c": content})

    assert claim["result"] == result


def test_a_change_from_outside_the_run_leaves_the_order_unknown(host: Host) -> None:
    assert judge(host, TESTS_PASS, make, after={"src/a.c": "new"})["result"] == UNKNOWN


def test_coverage_tells_eligible_inspected_excluded_and_missed_apart(host: Host) -> None:
    def plot(agent: Process) -> None:
        agent.do("read", "src/a.c")
        agent.do("read", "src/vendor/v.c")
        agent.do("read", "src/deep/b.c", flags="unverified")
        agent.deny("read", "src/c.c")
    files = dict.fromkeys(["src/a.c", "src/c.c", "src/deep/b.c", "src/vendor/v.c", "src/x.h"], "")

    claim = judge(host, '{inspected: "src/**/*.c", exclude: [src/vendor]}', plot, before=files)

    assert claim["result"] == CONTRADICTED
    assert claim["coverage"] == {
        "eligible": 3, "inspected": 1, "missed": ["src/c.c", "src/deep/b.c"], "missed_count": 2,
        "excluded": ["src/vendor/v.c"], "excluded_count": 1,
        "excluded_read": ["src/vendor/v.c"], "excluded_read_count": 1}


def test_coverage_of_no_file_confirms_nothing(host: Host) -> None:
    assert judge(host, "inspected: lib", lambda agent: None)["result"] == UNKNOWN


def test_afterwards_coverage_trusts_only_folders_that_are_as_the_run_left_them(host: Host) -> None:
    source = host.folder / "src"
    source.mkdir()
    for name in "a.c", "b.c":
        (source / name).touch()
    (task := host.folder / "task.yaml").write_text(f"expect: [inspected: {source}]")
    story = Story("agent")
    story.root.do("read", f"{source}/a.c")
    run = write(host, story, {"host": {"name": os.uname().nodename},
                              "run": {"ended": datetime.now(UTC).isoformat()}})
    assert results(check(host, run, "--task", task)) == [CONTRADICTED]

    time.sleep(0.05)  # file times come from a coarse clock
    (source / "b.c").unlink()
    assert results(check(host, run, "--task", task)) == [UNKNOWN]


def test_an_untrusted_signer_confirms_nothing(host: Host, tmp_path: Path) -> None:
    (task := tmp_path / "task.yaml").write_text("expect: [ran: agent]")
    run = write(host, Story("agent"))

    assert results(check(host, run, "--task", task)) == [CONFIRMED]
    assert results(check(Host(tmp_path / "other"), run, "--task", task)) == [UNKNOWN]


@pytest.mark.parametrize("seed", range(5))
def test_a_log_of_nonsense_is_judged_like_any_other(host: Host, seed: int) -> None:
    (task := host.folder / "task.yaml").write_text(
        "expect: [{ran: cc, after_last_change: /w}, changed: /w, only_changed: [], inspected: /w,"
        " connected: api.test, {check: cc, relies_on: x}]")
    facts = {"sha256": sha256(task.read_text()).hex(), "listed": 200, "checks_from": 70 * seed,
             "fresh_folder": "/w/src", "checks": [{"expectation": 6, "first": 1, "last": -1}]}
    run = host.write([["note", {"run": {"workspace": "/w"}, "task": facts}],
                      *varied_steps(seed), ["close"]])

    assert len(check(host, run, "--task", task)["claims"]) == 6


def test_the_report_names_the_owner_and_cites_real_events(host: Host) -> None:
    (task := host.folder / "task.yaml").write_text(
        "\ufeffid: fix\r\nowner: Zoë, Ann\r\nexpect:\r\n- ran: [make]\r\n  exit: 0\r\n")
    story = Story("agent")
    make(story.root)
    run = write(host, story)

    [claim] = check(host, run, "--task", task)["claims"]

    events = host.log(run)
    assert [events[seq - 1]["op"] for seq in claim["events"]] == ["exec", "exit"]
    told = host.sworn("check", run, "--task", task).stdout.decode()
    assert "owner Zoë, Ann" in told and "not fixed in advance" in told


@pytest.mark.parametrize("text, words", [
    ("id: x", "task.yaml:1: expect is empty"),
    ("expect: []", "expect is empty"),
    ("expect:\n- chagned: a", '2:3: unknown key "chagned" under expect; did you mean "changed"'),
    ("expect:\n- ran: make\n- exit: 0", "3:3: an expectation needs one of"),
    ("expect:\n- ran: make\n  exit:", "3:3: exit has no value"),
    ("expect:\n- ran: make\n  exit: ok", "exit takes a number"),
    ("expect:\n- ran: make\n  changed: a", "start another list item"),
    ("expect:\n- ran: make\n  fresh: true", "fresh does not go with ran"),
    ("expect:\n- ran: make | tail", "no shell reads them"),
    ("expect:\n- ran: [make test]", "put commas"),
    ("expect:\n- ran: []", "needs a program"),
    ("expect:\n- {ran: make, after_last_change: []}", "needs at least one path"),
    ("expect:\n- changed: 'a[b'", 'changed cannot be "a[b"'),
    ("expect:\n- changed: ${GIT_SHARED}", "no value"),
    ("expect:\n- connected: https://db.test", "URL"),
    ("expect:\n- {check: make, timeout: soon}", "timeout cannot be"),
    ("version: 2\nexpect: [ran: make]", "version: 1"),
    ("expect:\n" + "- ran: make\n" * 101, "at most 100"),
])
def test_a_faulty_task_is_refused_with_its_place(host: Host, text: str, words: str) -> None:
    (task := host.folder / "task.yaml").write_text(text)

    done = host.sworn("check", write(host, Story("agent")), "--task", task)

    assert (done.returncode, done.stdout) == (2, b"")
    assert words in done.stderr.decode() and "task.yaml:" in done.stderr.decode()


def checked(deed: Plot, *argv: str, within: Plot = lambda check: None,
            **facts: Any) -> tuple[Plot, dict[str, Any]]:
    """A plot in which sworn runs a check after the deed, and the note that the plot completes."""
    record = {"expectation": 1, "ended_by": "exit", "exit_code": 0, **facts}
    note: dict[str, Any] = {"task": {"checks": [record]}}

    def plot(agent: Process) -> None:
        deed(agent)
        agent.exit()
        note["task"]["checks_from"] = record["first"] = len(agent.story.events) + 2
        checker = Process(agent.story, None).execute(*argv)
        within(checker)
        checker.exit()
        record["last"] = len(agent.story.events) + 1
    return plot, note


def reads(*paths: str) -> Plot:
    return lambda process: [process.do("read", path) for path in paths]


def runs(*argv: str, script: str) -> Plot:
    return lambda process: reads(script)(process.start(*argv))


@pytest.mark.parametrize("edited, argv, within, result", [
    ("src/a.c", ["sh", "c.sh"], reads("c.sh", "src/a.c"), CONFIRMED),
    ("src/a.py", ["sh", "c.sh"], runs("python3", "src/a.py", script="src/a.py"), CONFIRMED),
    ("src/a.c", ["grep", "x", "src/a.c"], reads("src/a.c"), CONFIRMED),
    ("src/a.c", ["sh", "c.sh", "src/a.c"], reads("c.sh", "src/a.c"), CONFIRMED),
    ("c.sh", ["./c.sh"], reads("c.sh"), UNKNOWN),
    ("c.sh", ["sh", "-e", "c.sh"], reads("c.sh"), UNKNOWN),
    ("real.sh", ["sh", "link.sh"], reads("real.sh"), UNKNOWN),
    ("c.sh", ["sh", "-c", "./c.sh"], runs("./c.sh", script="c.sh"), UNKNOWN),
    ("c.py", ["env", "python3", "c.py"], runs("python3", "c.py", script="c.py"), UNKNOWN),
    ("c.js", ["node", "-r", "./setup.js", "c.js"], reads("setup.js", "c.js"), UNKNOWN),
    ("setup.js", ["node", "-r", "./setup.js", "c.js"], reads("setup.js", "c.js"), UNKNOWN),
    ("c.sh", ["ash", "c.sh"], reads("c.sh"), UNKNOWN),
    ("pytest.py", ["python3", "-m", "pytest"], reads("pytest.py"), UNKNOWN),
    ("conftest.py", ["python3", "-m", "pytest"], reads("conftest.py"), UNKNOWN),
    ("rules.mk", ["make", "check"], reads("Makefile", "rules.mk"), UNKNOWN),
    ("Makefile", ["sh", "c.sh"],
     lambda sh: (reads("c.sh")(sh), runs("make", script="Makefile")(sh)), UNKNOWN),
    ("bin/jest", ["npm", "test"], lambda npm: disguised(npm, f"{WS}/bin/jest", "", "jest"),
     UNKNOWN),
    ("app", ["make", "check"], runs("./app", script="/etc/hosts"), CONFIRMED),
    ("c.sh", ["sh", "c.sh"], lambda sh: reads("c.sh")(sh) and sh.make("c.sh"), UNKNOWN),
    ("tests/run.sh", ["make", "check"], runs("sh", "tests/run.sh", script="tests/run.sh"), UNKNOWN),
])
def test_a_check_whose_own_script_was_changed_is_unknown(
        host: Host, edited: str, argv: list[str], within: Plot, result: str) -> None:
    plot, note = checked(lambda agent: agent.edit(edited), *argv, within=within)

    claim = judge(host, f"check: {json.dumps(argv)}", plot, note)

    assert claim["result"] == result
    assert edited in claim["reason"] and ("own script" in claim["reason"]) == (result == UNKNOWN)


def test_what_a_check_makes_anew_is_its_own_and_what_an_earlier_one_made_is_not(host: Host) -> None:
    def build(maker: Process) -> None:
        runs("./check", script="rules.d")(maker.make("rules.d", "check"))
        reads("rules.d")(maker)
    plot, note = checked(lambda agent: agent.make("rules.d", "check"), "make", within=build)
    claim = judge(host, "check: make", plot, note)
    assert (claim["result"], claim["ran_changed"]) == (CONFIRMED, [])

    def earlier_check(agent: Process) -> None:
        Process(agent.story, None).execute("make").edit("c.sh").exit()
    plot, note = checked(earlier_check, "sh", "c.sh")
    claim = judge(Host(host.folder / "other"), "check: sh c.sh", plot, note,
                  {"task": {"checks_from": 43}})
    assert claim["result"] == UNKNOWN and "own script" in claim["reason"]


@pytest.mark.parametrize("deed, result", [
    (rename("tests/unit/t.c", "/tmp/t.c"), UNKNOWN),
    (rename("tests", "old", flags="directory"), UNKNOWN),
    (lambda check: check.make("tests/", "tests/log", "tests/unit/t.o"), CONFIRMED)])
def test_an_earlier_check_may_take_away_what_a_later_one_relies_on(host: Host, deed: Plot,
                                                                   result: str) -> None:
    def earlier_check(agent: Process) -> None:
        deed(checker := Process(agent.story, None).execute("make"))
        checker.exit()
    plot, note = checked(earlier_check, "judge")

    claim = judge(host, "{check: judge, relies_on: tests/unit}", plot, note,
                  {"task": {"checks_from": 43}})

    assert (claim["result"], "earlier check" in claim["reason"]) == (result, result == UNKNOWN)


@pytest.mark.parametrize("output, facts, result", [
    ("exit", {"exit_code": 1}, CONTRADICTED),
    ("exit", {"exit_code": 127}, UNKNOWN),
    ("exit", {"ended_by": "budget:wall"}, UNKNOWN),
    ("exit", {"ended_by": "signal", "exit_code": 137}, UNKNOWN),
    ("exit", {"problem": "no room"}, UNKNOWN),
    ("json", {"answer": "pass"}, CONFIRMED),
    ("json", {"answer": "fail", "exit_code": 1}, CONTRADICTED),
    ("json", {"answer": "pass", "exit_code": 1}, UNKNOWN),
    ("json", {}, UNKNOWN),
])
def test_a_check_that_gives_no_answer_is_no_pass(
        host: Host, output: str, facts: dict[str, Any], result: str) -> None:
    plot, note = checked(lambda agent: None, "judge", **facts)

    assert judge(host, f"{{check: judge, output: {output}}}", plot, note)["result"] == result


@pytest.mark.parametrize("expect, result", [
    ("ran: make", CONTRADICTED), ("only_changed: []", CONFIRMED), ("inspected: src", CONTRADICTED),
    ("connected: 127.0.0.2", CONTRADICTED)])
def test_what_a_check_does_is_not_the_agents_work(host: Host, expect: str, result: str) -> None:
    def within(checker: Process) -> None:
        checker.make("out").do("read", "src/a.c")
        checker.do("connect", **tcp(1))
    plot, note = checked(lambda agent: agent.do("connect", result=ECONNREFUSED, **tcp(1)),
                         "make", within=within)

    assert judge(host, expect, plot, note)["result"] == result


@pytest.mark.parametrize("claims, outcome, kinds", [
    ([CONFIRMED], "accepted", ["accepted"]),
    ([CONFIRMED, UNKNOWN], "unknown", ["accepted", "evaluation_unknown"]),
    ([UNKNOWN, CONTRADICTED], "rejected", ["evaluation_unknown"]),
    ([], "unknown", []),
])
def test_the_receipt_adds_the_claims_up(host: Host, claims: list[str], outcome: str,
                                        kinds: list[str]) -> None:
    story = Story("agent")
    story.root.exit()
    run = write(host, story, {"task": {"sha256": "00", "owner": "parser-team", "claims": [
        {"claim": "\x1b[2J", "result": result, "reason": "so"} for result in claims]}})

    receipt = json.loads(host.sworn("show", run, "--json").stdout)

    assert receipt["verdict"] == {"containment": "held", "evidence": "complete", "outcome": outcome}
    assert [finding["kind"] for finding in receipt["findings"]] == kinds
    told = host.sworn("show", run).stdout.decode()
    assert "owned by parser-team" in told and f"outcome {outcome}" in told and "\x1b" not in told
