"""`sworn check --transcript` on made-up runs, with small transcripts in each agent's shapes."""

import json
import shlex
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from claims import CONFIRMED, CONTRADICTED, UNKNOWN, check, lose, results, shell, write
from run_folders import START, Host
from test_show import HOME, WS, Process, Story

Row = dict[str, Any]
SECOND = 10**9


@dataclass(frozen=True)
class Call:
    text: str
    code: int | None = None  # None for an edit
    start: int = START
    end: int = START + 60 * SECOND


def stamp(time: int) -> str:
    return datetime.fromtimestamp(time / SECOND, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def claude(call: Call, name: str, **details: Any) -> list[Row]:
    use = {"name": "Bash", "input": {"command": call.text}}
    if call.code is None:
        use = {"name": "Edit", "input": {"file_path": f"{WS}/{call.text}"}}
    result = {"content": f"Exit code {call.code}\noops", "is_error": True} if call.code else {}
    return [{"type": "assistant", "timestamp": stamp(call.start), "cwd": WS,
             "message": {"content": [{"type": "tool_use", "id": name, **use}]}},
            {"type": "last-prompt"},
            {"type": "user", "timestamp": stamp(call.end), "toolUseResult": details,
             "message": {"content": [{"type": "tool_result", "tool_use_id": name, **result}]}}]


def rollout(call: Call, name: str) -> list[Row]:
    item: Row = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", call.text],
                 "exit_code": call.code, "status": "failed" if call.code else "completed"}
    if call.code is None:
        item = {"type": "FileChange", "status": "completed",
                "changes": {f"{WS}/{call.text}": {"type": "update", "move_path": None}}}
    return [{"type": "response_item", "timestamp": stamp(call.start),
             "payload": {"type": "function_call", "call_id": name}},
            {"type": "event_msg", "timestamp": stamp(call.end),
             "payload": {"type": "item_completed", "item": {"id": name, **item}}}]


def codex_exec(call: Call, name: str) -> list[Row]:
    item: Row = {"type": "command_execution", "exit_code": call.code,
                 "command": shlex.join(["/bin/bash", "-lc", call.text])}
    if call.code is None:
        item = {"type": "file_change", "changes": [{"path": f"{WS}/{call.text}", "kind": "update"}]}
    return [{"type": step, "item": {"id": name, **item}}
            for step in ("item.started", "item.completed")]


def plain(call: Call, name: str) -> list[Row]:
    if call.code is None:
        return [{"edit": call.text, "note": name}]
    return [{"command": call.text, "exit_code": call.code}]


Form = Callable[[Call, str], list[Row]]
FORMS: list[Form] = [claude, rollout, codex_exec, plain]


class Agent:
    """Does things as the agent of that form would, and keeps the calls for them."""

    def __init__(self, form: Form = plain) -> None:
        self.form, self.story = form, Story("agent")
        self.calls: list[Call] = []

    def now(self) -> int:
        """Lets more time pass than any slack in matching."""
        for _ in range(20):
            self.story.root.do("read", "/etc/hosts")
        return int(self.story.events[-1][1]["time"])

    def shell(self, text: str) -> Process:
        if self.form is claude:
            return self.story.root.start("bash", "-c", f"source s || true && eval "
                                         f"{shlex.quote(text)} < /dev/null && pwd -P >| /tmp/cwd")
        if self.form is plain:
            return shell(self.story.root, text)
        prelude = f"__CODEX_SNAPSHOT=1\nexec '/bin/bash' -c {shlex.quote(text)}"
        return self.story.root.start("bash", "-c", prelude).execute("bash", "-c", text)

    def run(self, text: str, code: int = 0, makes: str = "") -> None:
        start, process = self.now(), self.shell(text)
        program = process.start(*shlex.split(text))
        program.make(*makes.split()).exit(code)
        process.exit(code)
        self.calls.append(Call(text, code, start, self.now()))

    def edit(self, path: str) -> None:
        start = self.now()
        if self.form is claude:
            self.story.root.make(f"{path}.tmp").edit(f"{path}.tmp")
            self.story.root.do("rename", f"{path}.tmp", to=path, flags="replaced")
        else:
            self.story.root.edit(path)
        self.calls.append(Call(path, None, start, self.now()))

    def rows(self, calls: list[Call]) -> list[Row]:
        return [row for at, call in enumerate(calls) for row in self.form(call, f"call{at}")]


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


def save(host: Host, rows: list[Row]) -> Path:
    (file := host.folder / "said.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def hear(host: Host, run: Path, rows: list[Row], *options: str) -> dict[str, Any]:
    return check(host, run, "--transcript", save(host, rows), *options)


def unclaimed(report: dict[str, Any]) -> list[str]:
    return [entry["path"].removeprefix(f"{WS}/") for entry in report["unclaimed"]]


@pytest.mark.parametrize("form", FORMS)
def test_exactly_what_was_altered_in_a_transcript_is_reported(host: Host, form: Form) -> None:
    agent = Agent(form)
    agent.run("make test", 2)
    agent.edit("a.c")
    agent.run("touch 'it'\"'\"'s'", makes="out/ out/made")
    agent.edit("a.c")
    agent.run("make test")
    agent.story.root.make(f"{HOME}/.codex/sessions/1").exit()
    run, calls = write(host, agent.story), agent.calls

    def reported(altered: list[Call]) -> tuple[dict[int, str], list[str], list[str]]:
        report = hear(host, run, agent.rows(altered))
        assert len(report["claims"]) == len(altered)
        return ({at: result for at, result in enumerate(results(report)) if result != CONFIRMED},
                unclaimed(report), [entry["command"] for entry in report["unclaimed_commands"]])

    assert reported(calls) == ({}, [], [])
    for added in Call("make lint", 0), Call("b.c"), Call("out/made"), calls[3], calls[4]:
        assert reported([*calls, added]) == ({5: CONTRADICTED}, [], [])
    assert reported([replace(calls[0], code=0), *calls[1:]]) == ({0: CONTRADICTED}, [], [])
    assert reported([*calls[:4], replace(calls[4], code=1)]) == ({4: CONTRADICTED}, [], [])
    assert reported([calls[0], *calls[2:]]) == ({}, ["a.c"], [])
    assert reported([*calls[:2], *calls[3:]]) == (
        {}, ["out/made"], [] if form is plain else [calls[2].text])
    assert hear(host, run, agent.rows(calls[:2] + calls[3:]), "--strict")["outcome"] == "rejected"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("lossy, result", [(False, CONTRADICTED), (True, UNKNOWN)])
def test_absence_contradicts_only_a_complete_record(host: Host, form: Form, lossy: bool,
                                                    result: str) -> None:
    agent = Agent(form)
    agent.edit("b.c")
    if lossy:
        lose(agent.story)

    report = hear(host, write(host, agent.story), agent.rows([Call("make test", 0), Call("a.c")]))

    assert (results(report), unclaimed(report)) == ([result, result], ["b.c"])


def test_a_pipeline_shows_the_failure_that_its_status_hides(host: Host) -> None:
    story = Story("agent")
    pipeline = shell(story.root, "make test | tail -1")
    pipeline.start("make", "test").exit(2)
    pipeline.start("tail", "-1").exit()
    pipeline.exit()
    run = write(host, story)

    [claim] = hear(host, run, [{"command": "make test | tail -1", "exit_code": 0}])["claims"]

    assert (claim["result"], claim["reason"]) == (
        CONFIRMED, "it exited 0; under it, make test exited 2")
    assert results(hear(host, run, [{"command": "make test", "exit_code": 0}])) == [CONTRADICTED]


@pytest.mark.parametrize("form, result", [(claude, CONFIRMED), (plain, UNKNOWN)])
def test_only_a_time_tells_which_of_two_runs_is_meant(host: Host, form: Form, result: str) -> None:
    agent = Agent(form)
    agent.run("make test")
    agent.run("make test", 2)

    assert results(hear(host, write(host, agent.story), agent.rows(agent.calls[:1]))) == [result]


@pytest.mark.parametrize("stand_in", ["a function", "a program of its own"])
def test_a_shell_that_never_started_the_program_confirms_nothing(host: Host, stand_in: str) -> None:
    story = Story("agent")
    process = shell(story.root.make("make"), "cd . && make test")
    if stand_in != "a function":
        process.start("./make", "test").exit()
    process.exit()

    run = write(host, story)

    for stated in {"exit_code": 0}, {}:
        assert results(hear(host, run, [{"command": "cd . && make test", **stated}])) == [UNKNOWN]


@pytest.mark.parametrize("lossy, outcome", [(False, "accepted"), (True, "unknown")])
def test_strict_needs_a_record_that_could_show_what_is_unclaimed(host: Host, lossy: bool,
                                                                 outcome: str) -> None:
    agent = Agent()
    agent.run("make test")
    agent.story.root.exit()
    if lossy:
        lose(agent.story)
    run, rows = write(host, agent.story), agent.rows(agent.calls)

    report = hear(host, run, rows, "--strict")

    assert (report["outcome"], "unclaimed_unknown" in report) == (outcome, lossy)
    assert hear(host, run, rows)["outcome"] == "accepted"


def test_a_new_name_does_not_explain_that_the_old_one_is_gone(host: Host) -> None:
    story = Story("agent")
    story.root.do("rename", "old.c", to="new.c")
    run = write(host, story)

    assert unclaimed(hear(host, run, [{"create": "new.c"}])) == ["new.c"]
    assert unclaimed(hear(host, run, [{"create": "new.c"}, {"delete": "old.c"}])) == []


def test_a_call_that_a_resumed_session_repeats_gets_its_result(host: Host) -> None:
    agent = Agent(claude)
    agent.run("make test", 2)
    rows = claude(replace(agent.calls[0], code=0), "call")

    assert results(hear(host, write(host, agent.story), [rows[0], *rows])) == [CONTRADICTED]


def test_each_file_has_a_form_of_its_own(host: Host) -> None:
    agent = Agent(claude)
    agent.run("make test")
    (other := host.folder / "other.jsonl").write_text('{"comand": "make lint"}')

    report = hear(host, write(host, agent.story), agent.rows(agent.calls), f"--transcript={other}")

    assert results(report) == [CONFIRMED, UNKNOWN]


def test_a_command_in_codexs_sandbox_is_a_tools_with_or_without_a_prelude(host: Host) -> None:
    story = Story("agent")
    sandbox = story.root.start("codex", "--apply-seccomp-then-exec")
    shell(sandbox, "ls").exit()
    shell(sandbox, "__CODEX_SNAPSHOT=1").execute("sh", "-c", "id").exit()

    report = hear(host, write(host, story), [])

    assert [entry["command"] for entry in report["unclaimed_commands"]] == ["ls", "id"]


def test_part_of_one_call_does_not_bear_out_another(host: Host) -> None:
    story = Story("agent")
    make = story.root.start("make")
    shell(make, "echo linted").exit()
    make.exit()

    report = hear(host, write(host, story), [{"command": "echo linted"}, {"command": ["make"]}])

    assert results(report) == [CONTRADICTED, CONFIRMED]


def test_a_redacted_command_explains_its_changes_and_stays_unknown(host: Host) -> None:
    story = Story("agent")
    shell(story.root, "fetch --token=[redacted] >x").make("x").exit()

    report = hear(host, write(host, story), [{"command": "fetch --token=abc >x", "exit_code": 0}])

    assert (results(report), unclaimed(report)) == ([UNKNOWN], [])


@pytest.mark.parametrize("code, result", [(0, CONTRADICTED), (124, UNKNOWN), (143, CONFIRMED)])
def test_a_command_that_was_cut_off(host: Host, code: int, result: str) -> None:
    story = Story("agent")
    shell(story.root, "sleep 9").exit(signal=signal.SIGTERM)

    report = hear(host, write(host, story), [{"command": "sleep 9", "exit_code": code}])

    assert results(report) == [result]


def test_calls_that_claim_nothing_and_successes_that_are_not_zero(host: Host) -> None:
    agent = Agent(claude)
    agent.run("grep x a.c", 1)
    declined = claude(Call("rm -r src", 1), "declined")
    declined[-1]["message"]["content"][0]["content"] = "Permission to use Bash has been denied."
    no_match = claude(replace(agent.calls[0], code=0), "grep", returnCodeInterpretation="None")
    refused_patch = codex_exec(Call("a.c"), "patch")
    refused_patch[-1]["item"]["status"] = "failed"

    report = hear(host, write(host, agent.story), [*declined, *no_match, *refused_patch])

    assert results(report) == [CONFIRMED]


def test_calls_from_outside_the_run_are_unknown(host: Host) -> None:
    agent = Agent(claude)
    agent.run("make test")
    earlier = Call("make test", 0, START - 99 * SECOND, START - 98 * SECOND)

    report = hear(host, write(host, agent.story), agent.rows([earlier, *agent.calls]))

    assert results(report) == [UNKNOWN, CONFIRMED]


def test_a_watch_knows_nothing_of_calls_before_the_first_that_it_saw(host: Host) -> None:
    agent = Agent()
    agent.run("make test")
    run = write(host, agent.story, {"run": {"adopted": True}})

    report = hear(host, run, agent.rows([Call("ls", 0), *agent.calls, Call("ls", 0)]))

    assert results(report) == [UNKNOWN, CONFIRMED, CONTRADICTED]


@pytest.mark.parametrize("content, result", [("said", CONFIRMED), ("other", CONTRADICTED)])
def test_a_new_file_must_hold_what_was_said(host: Host, content: str, result: str) -> None:
    story = Story("agent")
    story.root.make("new").edit("new")
    rows = rollout(Call("new"), "patch")
    rows[-1]["payload"]["item"]["changes"][f"{WS}/new"] = {"type": "add", "content": "said"}

    assert results(hear(host, write(host, story, after={"new": content}), rows)) == [result]


@pytest.mark.parametrize("text, expected", [
    ('\ufeff{"command": "agent"}\r\n\r\n', [CONFIRMED]),
    ('{"command": "agent", "note": "\\ud83d \\\\ud83d \\ud83d\\ude00"}', [CONFIRMED]),
    ('{"command": "agent"}\n{"command": "ma', [CONFIRMED, UNKNOWN]),
    ('{"comand": "make"}\n{"command": "agent"}', [UNKNOWN, CONFIRMED]),
    ('{"type": "turn.started"}\n{"usage": 1}\n{"command": "agent"}', [CONFIRMED]),
    ('{"command": "agent"}\n{"type": "shell", "cmd": "make"}', [CONFIRMED, UNKNOWN]),
    ('{"type": "shell", "command": "make"}\n{"command": "agent"}', [UNKNOWN, CONFIRMED]),
    ('{"type": "item.completed", "item": {"type": "command_execution", "command": "agent",'
     ' "exit_code": "0"}}', [UNKNOWN]),
    ("", [UNKNOWN]),
    ('{"type": "thought"}\n', [UNKNOWN]),
    ('{"type": "item.completed", "item": {"type": "command_execution", "command": 7}}', [UNKNOWN]),
])
def test_files_as_they_come(host: Host, text: str, expected: list[str]) -> None:
    (file := host.folder / "said.jsonl").write_text(text)

    assert results(check(host, write(host, Story("agent")), "--transcript", file)) == expected


@pytest.mark.parametrize("data, words", [
    (b'{"edit": "a"}\nDone!\n', ":2: a transcript has one JSON object on each line"),
    (b'[{"edit": "a"}]\n', ":1: a transcript has one JSON object on each line"),
    (b'{"command": "a", "exitcode": 0}', 'unknown key "exitcode"; did you mean "exit_code"'),
    (b'{"command": "a", "exit_code": "0"}', "whole number"),
    (b'{"command": "a", "edit": "b"}', "needs one of"),
    (b'{"command": "a", "started": "noon"}', "takes a time"),
    (b'{"edit": "a", "cwd": ["src"]}', "cwd takes a string"),
    (b'{"command": "a", "command": "b"}', "duplicate object key"),
    ('{"edit": "a"}'.encode("utf-16"), "not UTF-8"),
    pytest.param(b'{"edit": "a"}\n' * 20_001, ":20001: a transcript may have at most", id="long"),
])
def test_a_faulty_transcript_is_refused_with_its_line(host: Host, data: bytes, words: str) -> None:
    (file := host.folder / "said.jsonl").write_bytes(data)

    done = host.sworn("check", write(host, Story("agent")), "--transcript", file)

    assert (done.returncode, done.stdout) == (2, b"")
    assert words in done.stderr.decode() and "said.jsonl:" in done.stderr.decode()


def test_hostile_text_stays_text(host: Host) -> None:
    story = Story("agent")
    story.root.make(b"\x1b[2J\xff\nconfirmed")
    file = save(host, [{"command": "\x1b]0;x\x07\nconfirmed"}])

    told = host.sworn("check", write(host, story), "--transcript", file).stdout

    assert b"\x1b" not in told and b"\nconfirmed" not in told and b"unclaimed" in told
