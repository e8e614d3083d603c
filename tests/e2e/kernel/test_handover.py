"""What began under one collector and ended under another is recorded as if there had been one."""

import json
import os
import signal

import pytest

from harness.adoption import CGROUPS, Daemon, Shell, make_cgroup
from harness.faults import LIVE, await_event, await_pause, go_on, kill, recover, step
from harness.run import wait_until


def handovers(run):
    name = json.loads(run.world.sworn("verify", "--json", run.folder, status=None).stdout)["run"]
    return list(LIVE.glob(f".{name}.handover*"))


def take_over(run, collector):
    kill(collector)
    return recover(run)


@pytest.mark.needs("calls under way")
def test_a_call_under_way_gets_its_result(world):
    os.mkfifo(fifo := world.ws / "fifo")
    run = world.start(["attempt", "read", fifo])
    await_event(run, path=fifo, result="unknown")
    kill(run)
    os.close(os.open(fifo, os.O_WRONLY))
    assert run.finish().lines == ["ok"]

    world.sworn("recover", run.folder)

    assert run.event(path=fifo)["result"] == "ok"
    assert run.receipt["evidence"]["unknown_results"] == 0


def test_an_open_file_and_a_connection_keep_their_names_through_several_collectors(world):
    server, notes, mark = world.server(), world.ws / "notes", world.file("mark")
    policy = world.policy(f"extends: [default]\nnetwork: {{allow: ['{server.address}']}}")
    run = world.start(["bash", "-c", f"""
        exec 3>notes 4<>/dev/tcp/{server.host}/{server.port}
        echo waiting; read; : <mark
        echo waiting; read; echo more >&3; exec 3>&- 4>&-; read
    """], policy)
    await_pause(run)
    await_event(run, op="connect", port=server.port)

    # The second collector has nothing to record, the third something else, and the fourth the ends.
    collector = take_over(run, take_over(run, run))
    step(run)
    await_event(run, path=mark)
    collector = take_over(run, collector)
    assert server.arrivals() == 1
    go_on(run)
    await_event(run, op="disconnect")
    run.finish(b"\n")
    collector.finish(status=0)

    connect, end = run.event(op="connect", port=server.port), run.event(op="disconnect")
    assert (end.get("connection"), end.get("exe")) == (connect["seq"], "/usr/bin/bash")
    close = run.event(op="close", path=notes)
    assert (close["exe"], close["modified"]) == ("/usr/bin/bash", True)
    assert not handovers(run)


def test_arguments_that_came_ahead_of_their_exec_are_kept(world):
    # More than a quarter of the buffer, so that some of it is given back before the exec is known.
    words = [f"{number:099}" for number in range(800)]
    listing = world.file("words", " ".join(words) + "\n")
    run = world.start(f"read words <{listing}; read go; exec /usr/bin/true $words",
                      options=["--buffer", "256KiB"])
    await_event(run, path=listing, result="ok")
    # After a stray byte in its log the collector stores no more, and leaves the run unfinished.
    with (run.folder / "log.000001").open("ab") as log:
        log.write(b"\0")
    assert "something else has written" in run.finish(b"\n").stderr

    world.sworn("recover", run.folder)

    assert run.event(op="exec", path="/usr/bin/true")["argv"] == ["/usr/bin/true", *words]


def unwritten_successor(path):
    """What a collector leaves that dies before the block: a position which the log never had."""
    path.with_name(f"{path.name}-next").write_bytes(bytes([1, *[0xff] * 5, 1, 0]))


MISHAPS = {
    "still staged": (lambda path: path.rename(f"{path}-next"), True),
    "another staged": (unwritten_successor, True),
    "cut short": (lambda path: os.truncate(path, path.stat().st_size - 1), False),
    "another layout": (lambda path: path.write_bytes(b"\2" + path.read_bytes()[1:]), False),
    "gone": (os.unlink, False),
}


@pytest.mark.only_on("6.12")
@pytest.mark.parametrize("mishap, is_known", MISHAPS.values(), ids=MISHAPS)
@pytest.mark.slow
def test_a_handover_is_used_only_if_it_is_whole_and_the_logs(world, mishap, is_known):
    notes = world.ws / "notes"
    run = world.start("exec 3>notes; read go")
    await_event(run, op="write", path=notes, result="ok")
    wait_until(lambda: [path.suffix for path in handovers(run)] == [".handover"], "its commit")
    kill(run)
    [handover] = handovers(run)
    assert handover.stat().st_mode & 0o077 == 0
    mishap(handover)
    run.finish(b"\n")

    world.sworn("recover", run.folder)

    closes = [(event.get("path"), event.get("path_truncated")) for event in run.events(op="close")]
    assert closes == [(str(notes), None) if is_known else (None, True)]
    assert not handovers(run)


@pytest.mark.needs("the daemon")
def test_a_file_stays_known_through_a_restart_of_the_daemon(world):
    notes, group = world.ws / "notes", make_cgroup(world, "agent")
    match = f"cgroup: /{group.relative_to(CGROUPS)}"
    policy = world.policy(f"files: {{write: [{world.ws}]}}")
    daemon = Daemon(world, f"rules: [{{match: {{{match}}}, policy: {policy.path}}}]\n")
    shell = Shell(world, cgroup=group)
    assert shell.ask("exec 3>notes; echo open") == "open"
    wait_until(lambda: daemon.live_runs, "its log")
    await_event(daemon.live_runs[0], op="write", path=notes)

    daemon.process.send_signal(signal.SIGTERM)
    daemon.command.finish()
    assert shell.ask("echo more >&3; exec 3>&-; echo closed") == "closed"
    daemon.start()

    [run] = daemon.lift()
    assert run.event(op="close", path=notes)["modified"]
