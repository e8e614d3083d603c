"""A budget that runs out ends the run and is named; one that does not is never noticed."""

import time
from pathlib import Path

import pytest

from harness.faults import await_pause, kill, step
from harness.run import wait_until

THREE_MORE = "/usr/bin/true; /usr/bin/true; /usr/bin/true"
THREE_AT_ONCE = "sleep 999 & a=$!; sleep 999 & b=$!; /usr/bin/true && kill $a $b; wait"
TAKE_32_MIB = "dd if=/dev/zero of=/dev/null bs=32M count=1"


@pytest.fixture
def quiet_console():
    """The kernel prints a stack for each kill for memory, which tools/vm would take for a fault."""
    setting = Path("/proc/sys/kernel/printk")
    levels = setting.read_text()
    setting.write_text("4")  # errors and worse still show
    yield
    setting.write_text(levels)


def with_budget(world, budget):
    return world.policy(f"extends: [default]\nbudget: {{{budget}}}")


@pytest.mark.parametrize("name, tight, greedy, enough, modest", [
    ("wall", "1s", "sleep 999", "1h", "sleep 0.2"),
    ("cpu", "500ms", "while :; do :; done & wait", "1h", THREE_MORE),
    ("execs", "3", THREE_MORE, "4", THREE_MORE),
    ("processes", "3", THREE_AT_ONCE, "4", f"{THREE_MORE}; {THREE_AT_ONCE}"),
    pytest.param("memory", "16MiB", TAKE_32_MIB, "128MiB", TAKE_32_MIB,
                 marks=pytest.mark.guest_only),
], ids=["wall", "cpu", "execs", "processes", "memory"])
def test_a_spent_budget_ends_the_run(world, request, name, tight, greedy, enough, modest):
    if name == "memory":
        request.getfixturevalue("quiet_console")

    over = world.run(greedy, with_budget(world, f"{name}: {tight}"), status=124)
    within = world.run(modest, with_budget(world, f"{name}: {enough}"))

    assert over.receipt["run"]["ended_by"] == f"budget:{name}"
    assert f"budget.{name}" in over.stderr
    assert over.receipt["teardown"]["clean"]
    assert (within.receipt["run"]["ended_by"], within.denials) == ("exit", [])


@pytest.mark.smoke
def test_the_program_past_the_budget_never_runs(world):
    script = "/usr/bin/touch first; /usr/bin/touch second"

    run = world.run(script, with_budget(world, "execs: 2"), status=124)

    assert [path.name for path in world.ws.iterdir()] == ["first"]
    assert run.event(verdict="deny")["rule"] == "sworn:budget-execs"
    assert world.control(f"{script}; ls").lines == ["first", "second"]


@pytest.mark.needs("refusing at a limit")
@pytest.mark.parametrize("command_ends", [False, True], ids=["still running", "gave up"])
@pytest.mark.slow
def test_the_kernel_keeps_the_deadline_without_a_collector(world, backend, command_ends):
    plain = world.file("plain")
    # The collector must be dead before the deadline, however slow the machine.
    started = time.monotonic()
    world.run("true")
    wall = 2 + round(6 * (time.monotonic() - started))
    run = world.start(f"""
        while echo waiting; read go; do
            if true <{plain}; then echo true; else echo false; fi
        done
    """, with_budget(world, f"wall: {wall}s"))
    await_pause(run)
    kill(run)

    wait_until(lambda: step(run) == [False], "the deadline")
    if command_ends:
        run.finish()
    world.sworn("recover", run.folder)
    if not command_ends:
        run.finish()

    [refused] = run.log("--denied", "--path", plain)
    assert (refused["rule"], refused["result"]) == ("sworn:budget-wall", backend.refused_file)
    assert run.receipt["run"]["ended_by"] == "budget:wall"
    assert world.control(["attempt", "read", plain]).lines == ["ok"]


def test_a_memory_budget_without_its_controller_needs_best_effort(world):
    policy, listing = with_budget(world, "memory: 16MiB"), "/sys/fs/cgroup/cgroup.controllers"
    world.control(["mount", "--bind", world.file(world.out / "few", "cpu pids\n"), listing])
    world.cleanup.callback(world.control, ["umount", listing])

    refused = world.run("echo ran", policy, status=125)
    tolerated = world.run(TAKE_32_MIB, policy, options=["--best-effort"])

    rule = policy.rule("budget:")
    assert refused.stdout == "" and rule in refused.stderr and "--best-effort" in refused.stderr
    assert f"{rule} is not enforced" in tolerated.stderr
    assert tolerated.unenforced == [rule]
