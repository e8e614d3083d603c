"""`sworn run` in cgroups and sandboxes that are not the usual ones."""

from pathlib import Path

import pytest
from harness.adoption import CGROUPS, make_cgroup

# Each ruleset handles only the making of block devices.
FILL_LANDLOCK = """
import ctypes, os, sys
call = ctypes.CDLL(None).syscall
ruleset = call(444, ctypes.byref(ctypes.c_uint64(1 << 11)), ctypes.c_size_t(8), 0)
while call(446, ruleset, 0) == 0:
    pass
os.execvp(sys.argv[1], sys.argv[1:])
"""


def from_cgroup(cgroup):
    return ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup]


@pytest.mark.guest_only
def test_a_run_stays_beneath_its_caller_whatever_that_cgroup_is_called(world):
    own = make_cgroup(world, "..dots")

    run = world.run("grep ^0:: /proc/self/cgroup", through=from_cgroup(own))

    assert run.stdout.startswith(f"0::/{own.relative_to(CGROUPS)}/sworn-")


@pytest.mark.guest_only
def test_a_cgroup_that_can_have_no_child_is_named_as_the_cause(world):
    threaded, flat = make_cgroup(world, "pool/threads"), make_cgroup(world, "flat")
    (threaded / "cgroup.type").write_text("threaded")
    (flat / "cgroup.max.depth").write_text("0")

    for cgroup, cause in (threaded, "is threaded"), (flat, "cgroup.max.depth"):
        assert cause in world.run("touch ran", through=from_cgroup(cgroup), status=125).stderr
        assert not list(cgroup.glob("sworn-*")) and not (world.ws / "ran").exists()


@pytest.mark.guest_only
def test_a_memory_budget_is_unenforceable_where_a_containers_root_has_processes(world):
    container = make_cgroup(world, "container")
    for above in CGROUPS, container.parent:
        (above / "cgroup.subtree_control").write_text("+memory")
    inside = [*from_cgroup(container), "unshare", "--cgroup", "--mount", "sh", "-c",
              f'umount {CGROUPS} && mount -t cgroup2 none {CGROUPS} && exec "$@"', "sh"]
    policy = world.policy("budget: {memory: 1GiB}")

    run = world.run("echo ran", policy, options=["--best-effort"], through=inside)

    assert (run.lines, run.unenforced) == (["ran"], [policy.rule("budget:")])


@pytest.mark.guest_only
@pytest.mark.only_on("6.12")
def test_a_kill_for_the_hosts_lack_of_memory_is_not_put_down_to_the_budget(world):
    console = Path("/proc/sys/kernel/printk")
    world.cleanup.callback(console.write_text, console.read_text())
    console.write_text("4")  # the kernel prints a stack, which tools/vm would take for a fault
    run = world.start("echo $$; read go", world.policy("budget: {memory: 1GiB}"))
    Path(f"/proc/{run.read_line()}/oom_score_adj").write_text("1000")

    Path("/proc/sysrq-trigger").write_text("f")

    run.process.wait()
    assert run.finish(status=137).receipt["run"]["ended_by"] == "signal"


@pytest.mark.backend("tracepoint")
def test_being_started_under_landlock_is_named_as_the_cause(world):
    run = world.run("touch ran", through=["python3", "-Sc", FILL_LANDLOCK], status=125)

    assert "started under Landlock" in run.stderr and not (world.ws / "ran").exists()
