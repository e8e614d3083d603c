"""Adoption loads programs of its own, and a process that it cannot cover is not passed over."""

import pytest

from harness.adoption import Shell, detach, make_cgroup, start_outside, watch
from harness.machine import NATIVE, PINS
from harness.run import Run

# A detach meets a decision that is under way about one time in ten.
DETACHES = 30 if NATIVE else 2


def adoption_is_loaded():
    return bool(list(PINS.glob("*/adopt")))


def test_a_process_that_joins_with_no_room_for_the_run_is_in_the_receipt(world):
    secret = world.file(world.out / "secret")
    group = make_cgroup(world, "agents")
    run = watch(world, "--cgroup", group, "-p", world.policy("files: {read: [.]}"),
                "--best-effort")
    free, taken = Shell(world), Shell(world)
    others = [watch(world, "--pid", taken.pid) for _ in range(4)]

    for shell in free, taken:
        (group / "cgroup.procs").write_text(str(shell.pid))
        shell.attempt("read", secret)
    detach(run)

    assert len(run.events(path=secret)) == 1 and not run.events(pid=taken.pid)
    assert run.receipt["evidence"]["missed_process"]
    assert run.receipt["verdict"]["evidence"] == "incomplete"
    assert run.receipt["verdict"]["containment"] != "held"
    assert detach(others[0]).receipt["verdict"]["evidence"] == "complete"
    for other in others[1:]:
        detach(other)


@pytest.mark.guest_only
def test_a_watch_that_is_too_deep_behind_a_namespace_says_what_it_missed(world, backend):
    top = make_cgroup(world, "/".join("a" * 30))
    agent = Shell(world, cgroup=make_cgroup(world, top / "beyond"))
    folder, ready = world.root / "deep", world.root / "deep-ready"
    inside = ("umount -l /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec sworn watch"
              f" --backend {backend.name} --cgroup /beyond -o {folder} --ready-file {ready}")
    run = Run(world, folder, ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', top,
                              "unshare", "--cgroup", "--mount", "sh", "-c", inside],
              **world.popen_options())
    world.runs.append(run)
    run.await_file(ready)

    assert not detach(run).events(pid=agent.pid)
    assert run.receipt["evidence"]["missed_process"]


@pytest.mark.slow
@pytest.mark.only_on("6.12")
def test_a_watch_adds_its_programs_to_those_of_a_live_run(world, keeper):
    plain = world.file("plain")
    keeper.stop()
    first = world.start(f"read go; attempt read {plain}")
    assert not adoption_is_loaded()

    agent = Shell(world)
    second = watch(world, "--pid", agent.pid)
    assert adoption_is_loaded() and agent.attempt("read", plain) == "ok"

    for run in detach(second), first.finish(b"\n", status=0):
        assert run.event(op="read", path=plain)["result"] == "ok"
        assert run.receipt["reasons"]["evidence"] == []


@pytest.mark.slow
def test_detaching_from_a_busy_process_loses_nothing(world):
    plain = world.file("plain")
    agent = start_outside(world, ["repeat", "read", "on", plain])

    for _ in range(DETACHES):
        run = detach(watch(world, "--pid", agent.process.pid, "--buffer", "64MiB"))
        assert run.receipt["evidence"]["recorded"] and run.receipt["reasons"]["evidence"] == []
