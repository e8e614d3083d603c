"""With the collector dead the policy holds, and `recover` takes the log up where it stopped."""

import json
import random
import time

import pytest

from harness.faults import (UNFINISHED, account_for, await_event, await_pause, go_on, kill,
                            log_size, recover, so_far, start_recovery, step)


def numbered_files(world, count):
    folder = world.ws / "numbered"
    folder.mkdir()
    for number in range(count):
        (folder / str(number)).touch()
    return folder


@pytest.mark.smoke
def test_the_policy_holds_through_an_outage_and_the_log_misses_nothing(world, backend):
    secret, folder = world.file(world.out / "secret"), numbered_files(world, 100)
    steps = f"read 50 {secret} wait read 50 {secret} read 100 {folder}/# wait read 50 {secret}"
    run = world.start(f"repeat {steps}; exit 7")
    refused = {"ok": 0, backend.refused_file: 50}
    assert await_pause(run) == [refused]
    await_event(run, path=secret)

    kill(run)
    assert step(run) == [refused, {"ok": 100}]
    before = so_far(run)
    collector = recover(run)
    assert json.loads(run.finish(b"\n").stdout) == refused
    collector.finish(status=0)

    assert run.events()[:len(before)] == before
    assert account_for(run.events(), folder) == (100, 0)
    assert len(run.events(path=secret, verdict="deny", exe="/usr/local/bin/repeat")) == 150
    [outage] = run.receipt["evidence"]["outages"]
    assert outage["from"] <= run.event(path=folder / "0")["time"] <= outage["to"]
    assert run.receipt["run"]["exit_code"] == 7
    assert run.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "none"}
    assert world.control(["attempt", "read", secret]).lines == ["ok"]


def test_a_command_that_ended_unwatched_still_gets_its_receipt(world):
    run = world.start("echo waiting; read go; echo new >made; exit 9")
    await_pause(run)
    kill(run)
    run.finish(b"\n")

    printed = world.sworn("recover", "--json", "last")

    assert json.loads(printed.stdout) == run.receipt
    assert (run.receipt["run"]["exit_code"], run.receipt["run"]["ended_by"]) == (9, "recover")
    assert run.changes == {world.ws / "made": "created"}
    assert "has ended" in world.sworn("recover", run.folder).stderr


def test_a_run_is_not_taken_from_a_living_collector(world):
    run = world.start(["repeat", "wait"])

    assert str(run.process.pid) in world.sworn("recover", run.folder, status=2).stderr

    assert not run.finish(b"\n", status=0).receipt["evidence"].get("outages")


def test_a_secret_is_still_redacted_after_recovery(world):
    policy = world.policy("env: {keep: [SERVICE_TOKEN]}")
    run = world.start("echo waiting; read go; /usr/bin/true $SERVICE_TOKEN", policy,
                      env={"SERVICE_TOKEN": "made-up-canary"})
    await_pause(run)
    kill(run)
    run.finish(b"\n")

    world.sworn("recover", run.folder)

    assert run.event(op="exec", path="/usr/bin/true")["argv"] == ["/usr/bin/true", "[redacted]"]


def timed_recovery(run):
    started = time.monotonic()
    return recover(run), time.monotonic() - started


@pytest.mark.slow
@pytest.mark.only_on("6.1")
def test_two_hundred_kills_lose_nothing_that_was_checkpointed(world):
    rng, cycle, folder = random.Random(1), 251, numbered_files(world, 251)
    run = world.start(f"exec repeat cycle {cycle} wait read {cycle * 4} {folder}/# wait "
                      f"pace 40000 read on {folder}/# wait", options=["--buffer", "16KiB"])
    await_pause(run)
    kill(run)
    # More than the buffer holds, so that every later collector has losses to account for.
    [burst] = step(run)
    go_on(run)

    # Timed here, so that on any machine kills fall all through the taking over. Every fifth
    # collector gets past that first, and is killed while it collects.
    collector, span = timed_recovery(run)
    snapshots = []
    for number in range(200):
        time.sleep(rng.uniform(0, span))
        kill(collector)
        collector.finish()
        if number % 50 == 0:
            snapshots.append(so_far(run))
        if number % 5 == 4:
            # The quickest counts, or one stall of the machine would be waited out 200 times.
            collector, taken = timed_recovery(run)
            span = min(span, taken)
        else:
            collector = start_recovery(run)
    [paced] = step(run)
    run.finish(b"\n")
    collector.finish(status=0)

    events, evidence = run.events(), run.receipt["evidence"]
    for snapshot in snapshots:
        assert [(event["time"], event.get("path")) for event in snapshot] == [
            (event["time"], event.get("path")) for event in events[:len(snapshot)]]
    recorded, lost = account_for(events, folder, cycle)
    assert recorded + lost == burst["ok"] + paced["ok"]
    assert lost == evidence["lost"] > 0
    assert evidence["recorded"] + lost == evidence["attempted"]
    # What a dead collector had taken and not stored would show as a gap of another kind.
    assert {gap["detail"] for gap in run.events(op="gap")} == {"the buffer was full"}
    assert len(evidence["outages"]) > 40
    assert run.receipt["run"]["exit_code"] == 0


def test_an_event_is_stored_with_no_later_one_to_push_it(world):
    path = world.file("plain")
    run = world.start(["repeat", "wait", "read", "1", path, "wait"])
    await_pause(run)
    await_event(run, op="exec")
    before = log_size(run)

    assert step(run) == [{"ok": 1}]

    await_event(run, path=path, result="ok")
    assert log_size(run) > before
    world.sworn("verify", run.folder, status=UNFINISHED)
    run.finish(b"\n", status=0)


def step_clock(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


@pytest.mark.guest_only
def test_steps_of_the_wall_clock_disorder_nothing_and_spend_no_budget(world):
    day, paths = 86400, [world.file(name) for name in "abc"]
    policy = world.policy("extends: [default]\nbudget: {wall: 1h}")
    run = world.start(["repeat", *(word for path in paths for word in ("wait", "read", "1", path)),
                       "wait"], policy)
    await_pause(run)

    def read_after(seconds, path):
        step_clock(seconds)
        world.cleanup.callback(step_clock, -seconds)
        step(run)
        return path

    await_event(run, path=read_after(day, paths[0]))
    await_event(run, path=read_after(-2 * day, paths[1]))
    kill(run)
    read_after(-day, paths[2])
    collector = recover(run)
    run.finish(b"\n")
    collector.finish(status=0)

    facts, [outage] = run.receipt["run"], run.receipt["evidence"]["outages"]
    times = [facts["started"], *(run.event(path=path)["time"] for path in paths), outage["to"],
             facts["ended"]]
    assert times == sorted(set(times))
    assert (facts["exit_code"], facts["ended_by"]) == (0, "recover")
