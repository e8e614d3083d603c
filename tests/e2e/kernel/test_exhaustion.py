"""A kernel resource that runs out refuses, with its own reason, and a busy host misleads nobody."""

import json

import pytest

from harness.faults import await_pause, bound, no_scratch, step
from harness.run import Command


@pytest.mark.needs("refusing at a limit")
def test_a_run_may_hold_half_of_the_open_files_and_another_carries_on(world, backend):
    half, path = bound("OPEN_FILES_MAX") // 2, world.file("plain")
    roomy = ["prlimit", f"--nofile={2 * half}"]
    greed = ["repeat", "hold", str(half + 3), path, "read", "1", path]
    greedy = world.start([*greed, "wait"], through=roomy)

    assert await_pause(greedy) == [{"ok": half, backend.refused_file: 3}, {"ok": 1}]
    beside = world.run(["repeat", "hold", "100", path])
    greedy.finish(b"\n", status=0)

    assert (beside.lines, beside.denials) == (['{"ok": 100}'], [])
    assert [(event["op"], event["rule"]) for event in greedy.log("--denied")] == [
        ("write", "sworn:map-full")] * 3
    assert json.loads(world.control([*roomy, *greed]).lines[0]) == {"ok": half + 3}


@pytest.mark.slow
@pytest.mark.needs("refusing at a limit")
@pytest.mark.guest_only
@pytest.mark.only_on("6.12")
def test_a_run_may_have_half_of_the_tasks_and_another_carries_on(world):
    half = bound("TASKS_MAX") // 2
    greed = ["repeat", "thread", str(half + 2), "-"]
    greedy = world.start([*greed, "wait"])

    assert await_pause(greedy) == [{"ok": half - 1, "EAGAIN": 3}]
    beside = world.run("repeat thread 10 - fork 10 -")
    greedy.finish(b"\n", status=0)

    assert (beside.lines, beside.denials) == (['{"ok": 10}'] * 2, [])
    assert [event["rule"] for event in greedy.log("--denied")] == ["sworn:map-full"] * 3
    assert json.loads(world.control(greed).stdout) == {"ok": half + 2}


@pytest.mark.preemption
@pytest.mark.needs("refusing at a limit")
def test_without_scratch_everything_is_refused_and_accounted_for(world, backend):
    plain = world.file("plain")
    steps = f"wait read 1 {plain} create 1 made mkdir 1 folder read 1 absent"
    run = world.start(f"exec repeat {steps} {steps} wait")
    await_pause(run)

    with no_scratch(world):
        starved = step(run)
        left = set(world.ws.iterdir())
    fed = step(run)
    run.finish(b"\n", status=0)

    missing = [{"ok": 0, "ENOENT": 1}]
    assert starved == [{"ok": 0, backend.refused_file: 1}] * 3 + missing
    assert left == {plain}
    assert fed == [{"ok": 1}] * 3 + missing
    assert [(event["op"], event["rule"]) for event in run.events(verdict="deny")] == [
        (op, "sworn:no-scratch") for op in ("read", "create", "create")]
    assert run.receipt["evidence"]["lost"] == 1
    assert run.receipt["verdict"]["evidence"] == "incomplete"


def start_storm(world, *names):
    storm = Command(["rename_storm", *names], env=world.env)
    assert storm.read_line() == "storming"
    return storm


@pytest.mark.preemption
def test_a_rename_storm_elsewhere_causes_no_denial(world):
    path = world.file("d/" * 60 + "plain")
    run = world.start(["repeat", "wait", "read", "3000", path, "wait"])
    await_pause(run)

    storm = start_storm(world, world.file(world.out / "here"), world.out / "there")
    reads = step(run)
    storm.finish(status=0)
    run.finish(b"\n", status=0)

    assert reads == [{"ok": 3000}]
    assert len(run.log("--path", path)) == 3000


@pytest.mark.preemption
@pytest.mark.needs("names made later")
def test_a_storm_on_a_paths_own_folders_never_makes_up_an_allowed_name(world, backend):
    """The file is at a/../y, b/../y or b/../x. Only a climb that mixed two would find a/../x."""
    deep = "d/" * 60
    a, b = world.ws / "a", world.ws / "b"
    world.file(a / deep / "y/file")
    policy = world.policy(f"files: {{read: [a/{deep}x]}}")
    run = world.start(f"cd a/{deep}y && exec repeat wait read 3000 file wait read 1 file", policy)
    await_pause(run)

    storm = start_storm(world, a, b, b / deep / "y", b / deep / "x")
    reads = step(run)
    storm.finish(status=0)
    (a / deep / "y").rename(a / deep / "x")
    run.finish(b"\n", status=0)

    assert reads == [{"ok": 0, backend.refused_file: 3000}]
    assert run.lines == ['{"ok": 1}']
    names = {entry["path"] for entry in run.receipt["effects"]["denied"]
             if entry["rule"] != "sworn:name-unstable"}
    assert names <= {f"{a}/{deep}y/file", f"{b}/{deep}y/file", f"{b}/{deep}x/file"}
