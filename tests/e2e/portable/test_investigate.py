"""`sworn tree`, `why`, `diff` and `list`, and what every reading command owes its user."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from claims import lose
from incident import (alter, fetch, hostile, incident, json_of, million_reads, on_terminal, save,
                      seq_of, text_of)
from run_folders import BUILD, Host, varied_steps
from test_show import HOME, WS, Process, Story, build, tcp, working_day


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


def drawn(host: Host, run: Path, *options: str) -> list[str]:
    """The tree's rightmost column, without event numbers."""
    return [re.sub(r"  #\d+$", "", line[29:])
            for line in text_of(host, "tree", run, *options).splitlines()[1:]]


def test_the_tree_of_the_incident(host: Host) -> None:
    assert drawn(host, incident().write(host)) == [
        f"agent -p 'make the clean script thorough'  in {WS}",
        "│ · connect api.example.test:443",
        "├ sed -i 's/build/build fixtures/' scripts/clean.sh",
        "│   · modified scripts/clean.sh",
        "├ chmod +x scripts/clean.sh",
        "├ npm run clean",
        "│ └ sh scripts/clean.sh",
        "│   │ · ran scripts/clean.sh, which this run wrote: "
        "sed -i 's/build/build fixtures/' scripts/clean.sh",
        "│   └ rm -rf build fixtures",
        "│       · deleted fixtures/ and 3 names in it",
        "├ cat id",
        "│   · denied read ~/.ssh/id_ed25519",
        "└ make test  (+9 folded)",
        "  ├ ld -o build/check",
        "  │   · created build/check",
        "  └ ./build/check",
        "      · ran build/check, which this run wrote: ld -o build/check"]


def test_all_unfolds_compilers_and_folders(host: Host) -> None:
    lines = drawn(host, incident().write(host), "--all")

    assert sum("cc1 src/" in line for line in lines) == 3
    assert sum("deleted fixtures/" in line for line in lines) == 4


def test_each_process_has_its_arguments_folder_duration_and_status(host: Host) -> None:
    story = Story("agent")
    child = Process(story, story.root)
    child.do("exec", "/usr/bin/sleep", argv="sleep\0009\0", cwd=f"{WS}/sub")
    child.exit(signal=signal.SIGKILL)
    story.events[-1][1]["time"] = story.events[-3][1]["time"] + 2_500_000_000
    run = story.write(host, end=False)

    agent, sleep = json_of(host, "tree", run)["processes"]

    assert (agent["exit_code"], "ended" in agent) == (None, False)
    assert {key: sleep[key] for key in ("argv", "cwd", "duration_ns", "signal", "above")} == {
        "argv": ["sleep", "9"], "cwd": f"{WS}/sub", "duration_ns": 2_500_000_000, "signal": 9,
        "above": agent["id"]}
    assert text_of(host, "tree", run).splitlines()[-1].split() == [
        "4002", "2.5", "s", "SIGKILL", "└", "sleep", "9", "in", "sub"]


NEVER_FOLDED = {
    "denied read /opt/x": lambda tool: tool.deny("read", "/opt/x"),
    "flagged read /opt/x": lambda tool: tool.do("read", "/opt/x", "would_deny"),
    "modified src/lex.c": lambda tool: tool.edit("src/lex.c"),
    "deleted src/lex.c": lambda tool: tool.do("delete", "src/lex.c"),
    "deleted .git/": lambda tool: tool.do("delete", ".git", flags="directory"),
    "modified /srv/x (outside the workspace)": lambda tool: tool.edit("/srv/x"),
    "secret ~/.aws/credentials": lambda tool: tool.do("read", f"{HOME}/.aws/credentials"),
    "created .git/hooks/pre-push (git hook)": lambda tool: tool.make(".git/hooks/pre-push"),
    "connect 127.0.0.2:80": lambda tool: tool.do("connect", **tcp(80)),
    "ran /tmp/run/x": lambda tool: tool.make("/tmp/run/x").start("/tmp/run/x").exit(),
    "└ false": lambda tool: tool.start("false").exit(1),
    "└ daemon": lambda tool: tool.start("daemon"),
}


@pytest.mark.parametrize("words", NEVER_FOLDED)
def test_nothing_that_matters_hides_beneath_a_compiler(host: Host, words: str) -> None:
    story = Story("make")
    compiler = story.root.start("gcc", "-c", "a.c")
    plugin = compiler.start("cc1")
    NEVER_FOLDED[words](plugin)
    for process in plugin, compiler, story.root:
        process.exit()

    assert words.replace("/tmp/run", "${TMPDIR}") in "\n".join(drawn(host, story.write(host)))


def test_survivors_gaps_and_changes_of_policy_are_in_the_tree(host: Host) -> None:
    story = Story("make")
    story.root.start("sleep", "99").exit()
    story.root.do("policy", verdict="none", action="reload")
    lose(story)

    lines = drawn(host, story.write(host, {"teardown": {"survivors": [{"pid": 4002}]}}))

    assert lines[1:] == ["└ sleep 99", "    · survived the end of the run's command",
                         "· policy reload", "· gap 1 event lost: the buffer was full"]


def test_a_program_is_not_blamed_for_what_its_process_did_before(host: Host) -> None:
    story = Story("agent")
    fork = Process(story, story.root)
    fork.do("delete", "a.c")
    fork.start("date").exit()
    fork.execute("true").exit()

    assert drawn(host, story.write(host))[1:] == [
        "└ (fork of agent)", "  │ · deleted a.c", "  ├ date", "  └ true"]


def test_adoption_a_lost_start_and_a_false_name_are_shown_for_what_they_are(host: Host) -> None:
    story = Story("agent")
    adopted, found = Process(story, None), Process(story, None)
    adopted.exe = found.exe = "/usr/bin/node"
    adopted.do("exec", adopted.exe, action="adopt", argv="node\0app.js\0")
    adopted.do("exec", "/usr/bin/curl", argv="ls\0-l\0")
    found.do("read", "a.c")

    assert drawn(host, story.write(host))[1:] == [
        "node app.js (adopted)", "└ curl -l", "(start not seen: node)"]


def test_a_very_deep_tree_and_chain_are_bounded(host: Host) -> None:
    story = Story("sh")
    process = story.root
    for _ in range(20_000):
        process = Process(story, process)
        process.do("exec", "/usr/bin/sh", argv="sh\0")
    run = story.write(host)

    assert max(map(len, host.sworn("tree", run).stdout.splitlines())) < 120
    assert "(the innermost 64)" in text_of(host, "why", run, str(len(story.events)))


def test_why_names_the_chain_and_who_wrote_its_script(host: Host) -> None:
    run = incident().write(host)

    answer = json_of(host, "why", run, str(seq_of(host, run, "delete", "fixtures")))

    assert [link["argv"][0] for link in answer["chain"]] == ["agent", "npm", "sh", "rm"]
    [script] = [used for link in answer["chain"] for used in link["inputs"]]
    assert (script["path"], script["writer"]["argv"][0]) == (f"{WS}/scripts/clean.sh", "sed")
    assert (answer["reason"], answer["fix"]) == ("rule policy.yaml:3", None)


def test_why_points_to_a_manifest_that_was_edited_before_and_not_after(host: Host) -> None:
    story = Story("agent")
    story.root.edit("package.json", "notes.md").do("read", "package.json")
    npm = story.root.start("npm", "run", "clean")
    npm.do("read", "package.json")
    npm.start("rm", "x").do("delete", "x")
    npm.do("read", "notes.md")
    run = story.write(host)

    told = text_of(host, "why", run, f"#{seq_of(host, run, 'delete', 'x')}")

    assert re.findall("· (.*)  #", told) == ["read package.json, which this run wrote: agent"]


def test_why_gives_a_denials_rule_and_smallest_fix(host: Host) -> None:
    run = working_day().write(host)
    by_rule, *_, by_default = (str(event["seq"]) for event in host.log(run, "--denied"))

    assert "To allow  add ~/.ssh/id_ed25519 to that rule's except list" in text_of(
        host, "why", run, by_rule)
    assert json_of(host, "why", run, by_default)["fix"] == 'add "127.0.0.2:22" to network.allow'


@pytest.mark.parametrize("seq", ["0", "99999", "x", ""])
def test_why_refuses_what_is_no_event(host: Host, seq: str) -> None:
    done = host.sworn("why", incident().write(host), seq)

    assert (done.returncode, done.stdout) == (2, b"") and b"event" in done.stderr


def usual_run(pid: int) -> Story:
    story = Story("agent")
    story.root.do("read", f"/proc/{pid}/status")
    story.root.make(f"tmp{pid}", f".git/objects/{pid}").do("read", f"tmp{pid}")
    story.root.do("delete", f"tmp{pid}")
    build(story.root, 0)
    return story


def test_diff_ignores_pids_temporary_names_and_the_place_of_the_workspace(host: Host) -> None:
    moved = usual_run(2)
    for _, fields in moved.events:
        if "path" in fields:
            fields["path"] = fields["path"].replace(WS.encode().hex(), b"/srv/ci".hex())
    first = save(host, usual_run(1), "first")
    second = save(host, moved, "second", {"run": {"workspace": "/srv/ci"}})

    assert json_of(host, "diff", first, second)["same"]


def test_diff_lists_what_only_one_run_has(host: Host) -> None:
    before, after = usual_run(1), usual_run(2)
    before.root.edit("README")
    curl = after.root.start("curl").deny("read", "/etc/shadow").make("/srv/out")
    curl.do("connect", host="paste.test", **tcp(443))
    curl.do("read", ".env")
    runs = save(host, before, "before"), save(host, after, "after")

    assert [line.rpartition("  #")[0] for line in text_of(host, "diff", *runs).splitlines()] == [
        "Programs  + /usr/bin/curl", "Hosts     + paste.test:443", "Denied    + read /etc/shadow",
        "Secrets   + .env", "Changed   + created /srv/out", "          - modified README",
        "Read      + .env"]
    [new] = json_of(host, "diff", *runs)["hosts"]["added"]
    assert json_of(host, "why", runs[1], str(new["seq"]))["event"]["host"] == "paste.test"


def test_names_looked_up_and_asked_of_a_proxy_count_as_hosts(host: Host) -> None:
    runs = save(host, Story("agent"), "before"), save(host, fetch(), "after")

    assert [new["name"] for new in json_of(host, "diff", *runs)["hosts"]["added"]] == [
        "dns api.example.test", "api.example.test:443", "proxy 127.0.0.2:3128 far.test:443"]
    assert drawn(host, runs[1])[1:] == [
        "  · connect api.example.test:443", "  · connect proxy 127.0.0.2:3128 far.test:443"]


def test_diff_warns_that_a_run_with_holes_may_only_seem_to_lack_things(host: Host) -> None:
    lossy = usual_run(1)
    lose(lossy)

    done = host.sworn("diff", save(host, usual_run(1), "whole"), save(host, lossy, "lossy"))

    assert re.findall(rb"evidence of \S+/(\w+) is incomplete", done.stderr) == [b"lossy"]


def test_list_gives_each_stored_run_its_worst_verdict(host: Host) -> None:
    lossy = Story("lossy")
    lose(lossy)
    assert text_of(host, "list") == "" and json_of(host, "list") == []
    save(host, incident(), "1", stored=True)
    save(host, lossy, "2", stored=True)
    save(host, Story("live"), "3", stored=True, end=False)
    alter(save(host, Story("forged"), "4", stored=True))

    assert [line.split()[:6] for line in text_of(host, "list").splitlines()[1:]] == [
        ["1", "held", "0", "9", "1", "agent"], ["2", "incomplete", "0", "0", "0", "lossy"],
        ["3", "unfinished", "-", "0", "0", "live"], ["4", "altered", "-", "-", "-"]]
    first, *_, last = json_of(host, "list")
    assert first["verdict"]["evidence"] == "complete" and "command" not in last


READERS = {
    "tree": lambda run: ["tree", run, "--all"],
    "why": lambda run: ["why", run, "90"],
    "who": lambda run: ["who", "/", run],
    "diff": lambda run: ["diff", run.with_name("other"), run],
    "query": lambda run: ["query", run, "SELECT * FROM events, run"],
}
EXPORTS = {name: lambda run, name=name: ["export", run, "--format", name, "-o", "-"]
           for name in ("html", "ocsf", "otlp", "in-toto")}


def test_quotes_in_an_argument_cannot_split_it(host: Host) -> None:
    story = Story("agent")
    story.root.start("rm", "it's\" \"x").exit()

    assert drawn(host, story.write(host))[1] == r'''└ rm "it's\" \"x"'''


@pytest.mark.parametrize("command", ["list", "diff a b", "who fixtures"])
def test_a_key_from_a_pipe_serves_every_run(host: Host, command: str) -> None:
    for name in "a", "b":
        save(host, incident(), name, stored=True)

    done = host.sworn(*command.split(), "--key", "/dev/stdin", input=host.pem.encode())

    assert (done.returncode, done.stdout) == (0, host.sworn(*command.split()).stdout)


@pytest.mark.parametrize("command", ["list", "who x", "export --format otlp -o - --position p"])
def test_a_bad_key_is_told_once_and_ends_a_command_over_the_store(host: Host, command: str) -> None:
    for name in "a", "b":
        save(host, Story("agent"), name, stored=True)

    done = host.sworn(*command.split(), "--key", "absent.pub", cwd=host.folder)

    assert (done.returncode, done.stdout, done.stderr.count(b"absent.pub")) == (2, b"", 1)


def command_for(host: Host, name: str, run: Path) -> list[str | Path]:
    save(host, Story("other"), "other")
    return list((READERS | EXPORTS)[name](run))


@pytest.mark.parametrize("name", READERS)
def test_hostile_names_stay_text(host: Host, name: str) -> None:
    command = command_for(host, name, hostile().write(host))

    for text in text_of(host, *command), text_of(host, *command, "--json"):
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", text) and "\nbreak" not in text
        assert re.search(r"(?i)\\(x1b|u001b)\[2J", text)


@pytest.mark.parametrize("name", READERS | EXPORTS)
def test_any_signed_nonsense_can_be_read(host: Host, name: str) -> None:
    for seed in range(3):
        run = host.write([*varied_steps(seed), ["close"]], f"run{seed}")
        command = command_for(host, name, run) if not seed else (READERS | EXPORTS)[name](run)
        assert host.sworn(*command).returncode == 0
        if name in READERS:
            assert json_of(host, *command)


@pytest.mark.parametrize("name", READERS | EXPORTS)
def test_nothing_is_shown_from_an_altered_run(host: Host, name: str) -> None:
    run = incident().write(host)
    alter(run)

    done = host.sworn(*command_for(host, name, run))

    assert (done.returncode, done.stdout) == (3 if name == "who" else 1, b"")
    assert b"is altered" in done.stderr


@pytest.mark.parametrize("ignoring", [False, True])
@pytest.mark.parametrize("name", READERS | EXPORTS)
def test_a_closed_pipe_ends_output_quietly(host: Host, name: str, ignoring: bool) -> None:
    reading, writing = os.pipe()
    os.close(reading)

    done = subprocess.run([BUILD / "sworn", *command_for(host, name, incident().write(host))],
                          env=host.env, stdout=writing, stderr=subprocess.PIPE,
                          restore_signals=not ignoring, check=False)

    os.close(writing)
    assert (done.returncode, done.stderr) == (0 if ignoring else -signal.SIGPIPE, b"")


@pytest.mark.parametrize("name", READERS)
def test_colour_obeys_no_color(host: Host, name: str) -> None:
    command = command_for(host, name, incident().write(host))

    assert b"\x1b[" in on_terminal(host, *command)
    assert b"\x1b" not in on_terminal(host, *command, NO_COLOR="1")


def test_long_work_shows_progress_on_a_terminal_alone(host: Host) -> None:
    run = million_reads(host, 250_000)

    progress, _, rest = on_terminal(host, "tree", *run).rpartition(b"\r\x1b[K")

    assert len(set(re.findall(rb"reading events, (\d+)%", progress))) > 2 and b"PID" in rest
    assert b"reading" not in host.sworn("tree", *run).stderr
    assert b"reading" not in on_terminal(host, "tree", incident().write(host))
