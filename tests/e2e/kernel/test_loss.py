"""What a full buffer costs: reads go first, gaps say where, and `on_loss: deny` refuses instead."""

import os
import time

import pytest

from harness.faults import (account_for, await_event, await_pause, held_still, kill, recover,
                            so_far, step)
from harness.run import wait_until

SMALL = ["--buffer", "64KiB"]
DENY_ON_LOSS = "extends: [default]\nevidence: {on_loss: deny}"


def test_room_is_kept_for_denials_programs_and_changes(world):
    secret, old = world.file(world.out / "secret"), world.file("old")
    run = world.start(f"""
        echo waiting; read go
        repeat read 2000 {old} read 2000 absent read 1 {secret}
        echo new >made; /usr/bin/mv old new; /usr/bin/true one two
        echo waiting; read go
    """, options=SMALL)
    await_pause(run)

    with held_still(run):
        step(run)
    run.finish(b"\n", status=0)

    assert run.events(op="gap")[0]["seq"] < run.event(path=secret, verdict="deny")["seq"]
    assert run.event(op="exec", path="/usr/bin/true")["argv"] == ["/usr/bin/true", "one", "two"]
    assert run.changes == {world.ws / "made": "created", world.ws / "new": "renamed"}
    assert run.receipt["evidence"]["unknown_results"] == 0


@pytest.mark.smoke
def test_each_gap_lies_where_its_events_were_lost(world):
    floods = [world.ws / name for name in ("first", "second")]
    run = world.start(["repeat", *(word for flood in floods for word in (
        "wait", "read", "2000", flood / "#", "mkdir", "1", flood)), "wait"], options=SMALL)
    await_pause(run)

    for flood in floods:
        with held_still(run):
            step(run)
        await_event(run, op="create", path=flood)
    run.finish(b"\n", status=0)

    events, start = run.events(), 0
    for flood in floods:
        end = run.event(op="create", path=flood)["seq"]
        recorded, lost = account_for(events[start:end], flood)
        assert events[end - 2]["count"] == lost == 2000 - recorded
        start = end
    assert run.receipt["evidence"]["gaps"] == 2


@pytest.mark.needs("on_loss: deny")
@pytest.mark.parametrize("collector", ["stopped", "dead"])
def test_what_cannot_be_recorded_does_not_happen(world, backend, collector):
    plain, policy = world.file("plain"), world.policy(DENY_ON_LOSS)
    steps = f"wait mkdir 1000 {world.ws}/d# read 1 {plain} fork 1 - wait mkdir 1 after wait"
    run = world.start(["repeat", *steps.split()], policy, options=SMALL)
    await_pause(run)

    if collector == "dead":
        kill(run)
        made, reads, forks = step(run)
        ending = recover(run)
    else:
        with held_still(run):
            made, reads, forks = step(run)
        ending = run
    await_event(run, op="gap")
    assert step(run) == [{"ok": 1}]
    run.finish(b"\n")
    assert ending.process.wait() == 0

    assert made[backend.refused_file] == 1000 - made["ok"] > 0
    assert (reads, forks) == ({"ok": 0, backend.refused_file: 1}, {"ok": 0, "EAGAIN": 1})
    assert run.changes == dict.fromkeys(set(world.ws.iterdir()) - {plain}, "created")
    assert len(run.changes) == made["ok"] + 1
    assert world.control(["repeat", "mkdir", "1000", world.out / "#"]).lines == ['{"ok": 1000}']


@pytest.mark.needs("on_loss: deny")
def test_a_refusal_for_want_of_room_says_so(world, backend):
    plain = world.file("plain")
    run = world.start(f"exec repeat wait read 1000 {plain} wait", world.policy(DENY_ON_LOSS),
                      options=SMALL)
    await_pause(run)

    with held_still(run):
        [reads] = step(run)
    run.finish(b"\n", status=0)

    refused = run.events(path=plain, verdict="deny")
    assert {(event["rule"], event["result"]) for event in refused} == {
        ("sworn:no-room", backend.refused_file)}
    assert len(run.events(path=plain, result="ok")) == reads["ok"] > 0
    assert len(refused) + run.receipt["evidence"]["lost"] == reads[backend.refused_file]
    assert world.control(f"repeat read 1000 {plain}").lines == ['{"ok": 1000}']


@pytest.mark.needs("on_loss: deny")
@pytest.mark.parametrize("padding", range(0, 72, 24))
def test_a_file_made_as_the_room_runs_out_is_in_the_receipt(world, backend, padding):
    """An open that creates is two events. The padding moves the end of the room between them."""
    run = world.start(f"exec repeat wait create 200 {'f' * padding}f# wait",
                      world.policy(DENY_ON_LOSS), options=["--buffer", "16KiB"])
    await_pause(run)
    await_event(run, op="exec")

    with held_still(run):
        [made] = step(run)
    run.finish(b"\n", status=0)

    assert made["ok"] and made[backend.refused_file]
    assert run.changes.keys() == set(world.ws.iterdir())


@pytest.mark.needs("calls under way")
def test_a_result_that_found_no_room_reads_unknown(world):
    os.mkfifo(fifo := world.ws / "fifo")
    run = world.start("""
        for reader in 1 2 3 4 5; do true <fifo & done
        repeat wait fork 150 - wait; wait; echo waiting; read go
    """, options=["--buffer", "16KiB"])
    await_pause(run)
    wait_until(lambda: len(so_far(run, path=fifo)) == 5, "the readers to block")

    with held_still(run):
        # Forks and exits may take the buffer's last bytes.
        step(run)
        with open(fifo, "r+b", 0):
            step(run)
    run.finish(b"\n", status=0)

    results = [event["result"] for event in run.events(path=fifo)]
    assert "unknown" in results and set(results) <= {"ok", "unknown"}
    assert run.receipt["evidence"]["unknown_results"] == results.count("unknown")


@pytest.mark.preemption
@pytest.mark.needs("calls under way")
def test_a_call_that_blocks_for_seconds_gets_its_result(world):
    os.mkfifo(fifo := world.ws / "fifo")
    run = world.start(["attempt", "read", fifo])
    await_event(run, path=fifo, verdict="allow", result="unknown")

    time.sleep(2)
    os.close(os.open(fifo, os.O_WRONLY))

    assert run.finish(status=0).lines == ["ok"]
    assert run.event(path=fifo)["result"] == "ok"
    assert run.receipt["evidence"]["unknown_results"] == 0
