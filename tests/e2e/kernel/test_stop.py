"""`sworn stop` ends a run in whatever state it is, and takes all of it away."""

import random
import signal
from pathlib import Path

import pytest

from harness import machine
from harness.faults import LIVE, await_pause, kill

HARM = {
    "alive": lambda run: None,
    "stopped": lambda run: run.process.send_signal(signal.SIGSTOP),
    "dead": kill,
}


def start_with_child(world):
    run = world.start("sleep 999 & echo $$ $!; read go")
    return run, [int(pid) for pid in run.read_line().split()]


def assert_stopped(run, pids):
    assert not machine.processes().keys() & pids
    assert (run.receipt["run"]["ended_by"], run.receipt["run"]["exit_code"]) == ("stop", 137)
    assert [survivor["pid"] for survivor in run.receipt["teardown"]["survivors"]] == pids[1:]
    assert run.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "none"}


@pytest.mark.smoke
@pytest.mark.parametrize("collector", HARM)
def test_stopping_kills_the_run_and_closes_its_log(world, collector):
    run, pids = start_with_child(world)
    HARM[collector](run)

    world.sworn("stop", run.folder)

    assert_stopped(run, pids)
    run.finish(status=-signal.SIGKILL if collector == "dead" else 137)


@pytest.mark.parametrize("collector", ["alive", "dead"])
def test_a_process_moved_to_another_cgroup_is_never_freed(world, backend, collector):
    secret, elsewhere = world.file(world.out / "secret"), Path("/sys/fs/cgroup/elsewhere")
    elsewhere.mkdir()
    world.cleanup.callback(elsewhere.rmdir)
    run = world.start(f"""
        (while ! read line <{secret}; do sleep 0.01; done 2>/dev/null; echo $line >stolen) &
        echo $$ $!; read go; attempt read {secret}; read go
    """)
    pids = [int(pid) for pid in run.read_line().split()]
    for pid in pids:
        (elsewhere / "cgroup.procs").write_text(str(pid))
    HARM[collector](run)
    run.process.stdin.write(b"\n")
    assert run.read_line() == backend.refused_file

    world.sworn("stop", run.folder)

    assert not machine.processes().keys() & pids
    run.finish()
    assert not (world.ws / "stolen").exists()
    assert run.receipt["teardown"]["clean"]
    assert world.control(["attempt", "read", secret]).lines == ["ok"]


def test_a_run_whose_folder_is_gone_can_still_be_stopped(world):
    run, pids = start_with_child(world)
    kill(run)
    [stored] = (world.root / "state/runs").iterdir()
    run.folder.rename(world.out / "moved")

    assert "is stopped" in world.sworn("stop", stored.name, status=2).stderr

    assert not machine.processes().keys() & pids
    assert not (LIVE / stored.name).exists()
    run.finish()


@pytest.mark.guest_only
def test_only_root_can_stop_a_run(world):
    run = world.start(["repeat", "wait"], user="tester")
    await_pause(run)

    for arguments in ["stop", run.folder], ["stop", "--all"], ["recover", run.folder]:
        assert "root" in world.sworn(*arguments, user="tester", status=2).stderr

    run.finish(b"\n", status=0)


def leftovers():
    """Those that the harness does not look for after every test."""
    return {*LIVE.iterdir(), *LIVE.parent.glob("probe-*"), *machine.PINS.glob("*")}


def kill_run_at(world, kind, count):
    run = world.launch("echo ran >>ran; exit 5", options=["-q"],
                       through=["kill_at", kind, str(count)])
    return run, run.finish(status=0).lines[-1]


@pytest.mark.only_on("6.12")
@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_nothing_that_stop_does_not_remove(world):
    before, others = leftovers(), set(LIVE.iterdir())
    calls = int(kill_run_at(world, "any", -1)[1])
    stride, rng, closed = calls // 16, random.Random(1), 0

    for first in range(1, calls, stride):
        (world.ws / "ran").unlink(missing_ok=True)
        run, _ = kill_run_at(world, "any", first + rng.randrange(stride))
        # What `stop --all` does, but for sparing the run that keeps the programs loaded.
        for live in set(LIVE.iterdir()) - others:
            world.sworn("stop", "-q", live.name)

        assert leftovers() == before
        if (world.ws / "ran").exists():
            assert run.receipt["run"]["exit_code"] == 5
            assert run.changes == {world.ws / "ran": "created"}
            closed += 1
        elif not (run.folder / "receipt.json").exists():
            run.verify_status = 3
    assert 1 < closed < 16


@pytest.mark.slow
@pytest.mark.guest_only
@pytest.mark.only_on("6.12")
def test_stopping_all_ends_every_run_and_unloads_even_half_a_set_of_programs(world, keeper):
    runs = [start_with_child(world) for _ in HARM]
    for (run, _), harm in zip(runs, HARM.values()):
        harm(run)

    world.sworn("stop", "--all")

    keeper.run.finish(status=137)
    keeper.run = None
    for run, pids in runs:
        assert_stopped(run, pids)
        run.finish()
    assert not leftovers() and not machine.PINS.exists()

    # The first run is killed with all the programs pinned and not yet offered to others, and the
    # last one while it is taking them away.
    for kind, count in ("rename", 1), ("unlinkat", 20):
        assert kill_run_at(world, kind, count)[1] == "killed"
        assert any(machine.PINS.glob("*/*"))
        world.sworn("stop", "--all")
        assert not leftovers() and not machine.PINS.exists()
