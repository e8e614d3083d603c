"""Counts instructions, in a guest started with `tools/vm -i`, and prints them as JSON.

There a nanosecond is an instruction. The cost of an operation is (busy(N) - busy(0)) / N, where
busy is the run time of all tasks from before the command starts until its log is complete. So a
collector's work is counted, however late it is done, and start-up is not.
"""

import argparse
import json
import os
import shlex
import sys
import time
from pathlib import Path

import peers
from local import copy_into_guest, without_host
from memory import memory_of_run
from monitors import Monitor, Sworn
from workloads import WORKLOADS, Command, Figures, Open, Workload, enter_workspace

# The instruction clock leaps during disk waits, so logs go to tmpfs.
LOGS = Path("/run/bench")
SLOW_SHARE = 10
# For what the kernel frees late. An idle guest's clock leaps, so waiting is free.
SETTLE_SECONDS = 1
NEVER = str(2**31 - 1)
# For each policy: its rules, and how many of the opened files have one of their own.
RULE_COUNTS = [("10", 10, 9), ("10000", 10_000, 9), ("own", 10_000, 5_000),
               ("shuffled", 10_000, 5_000)]


def busy() -> int:
    os.sched_yield()  # a task's time is added when it leaves the CPU
    lines = Path("/proc/schedstat").read_text().splitlines()
    return sum(int(line.split()[7]) for line in lines if line.startswith("cpu"))


def busy_with(monitor: Monitor, command: Command) -> int:
    before = busy()
    monitor.run(command)
    time.sleep(SETTLE_SECONDS)
    return busy() - before


def cost(monitor: Monitor, workload: Workload, times: int) -> int:
    workload.reset()
    return busy_with(monitor, workload.command(times))


def cost_each(monitor: Monitor, workload: Workload) -> float:
    times = workload.times // (SLOW_SHARE if monitor.slow and workload.uniform else 1)
    idle = cost(monitor, workload, 0)
    full = cost(monitor, workload, times)
    monitor.check(workload.marks(times))
    each = (full - idle) / times
    print(f"bench: {workload.name} under {monitor.name}: {idle:,} + {times:,} × {each:,.0f}",
          file=sys.stderr)
    return each


def measure(monitor: Monitor, workloads: dict[str, Workload], parts: list[str]) -> Figures:
    """Whole costs, of which report.py takes away those under nothing."""
    figures: Figures = {}
    with monitor.started():
        for _ in range(2):  # the first fills the monitor's caches
            figures["empty"] = busy_with(monitor, ["true"])
        for name, workload in workloads.items():
            figures[name] = cost_each(monitor, workload)
            sized = name == "open" or (name == "build" and isinstance(monitor, Sworn))
            if sized and (size := monitor.log_size()):
                figures[f"{name} bytes"] = size[0] / size[1]
            if name in ("open", "spawn") and monitor.host_wide:
                figures[f"{name} unwatched"] = cost_each(Monitor(LOGS), workload)
        if isinstance(monitor, Sworn) and "rules" in parts:
            figures |= measure_rules(workloads["open"])
    if isinstance(monitor, Sworn) and "memory" in parts:
        figures["memory"] = memory_of_run(monitor, workloads["open"])
    time.sleep(SETTLE_SECONDS)
    return {f"{key}/{monitor.name}": value for key, value in figures.items()}


def cost_once_started(sworn: Sworn, command: Command) -> int:
    with sworn.held_after("", then=shlex.join(command)):
        time.sleep(SETTLE_SECONDS)
        before = busy()
    time.sleep(SETTLE_SECONDS)
    return busy() - before


def measure_rules(opens: Workload) -> Figures:
    """Counts from after the start, since compiling 10,000 rules varies by more than opens cost."""
    assert isinstance(opens, Open)
    figures = {}
    for name, rules, own in RULE_COUNTS:
        sworn = Sworn(LOGS, "lsm", "-p", str(opens.policy(rules, own, name == "shuffled")))
        idle, full = (cost_once_started(sworn, opens.command(times)) for times in (0, opens.times))
        sworn.check(opens.marks(opens.times))
        figures[f"open {name} rules"] = (full - idle) / opens.times
    return figures


def prepare(parts: list[str]) -> dict[str, Workload]:
    workspace = enter_workspace(Path("/scratch"))
    LOGS.mkdir()
    wanted = {"open" if part in ("rules", "memory") else part for part in parts}
    workloads = {name: kind(workspace) for name, kind in WORKLOADS.items() if name in wanted}
    copy_into_guest([each.command(1 if each.uniform else each.times)
                     for each in workloads.values()], LOGS.with_name("rehearsal"))
    for workload in workloads.values():
        times = 1 if workload.uniform else workload.times
        # The first run fills the caches, so the second must need nothing more.
        cost(Monitor(LOGS), workload, times)
        with without_host(workload.name):
            cost(Monitor(LOGS), workload, times)
    # Or the writing back of these files would be charged to whatever ran at the time.
    os.sync()
    Path("/proc/sys/vm/dirty_writeback_centisecs").write_text("0")
    # The same for the merging of pages, 15 million instructions at a time.
    Path("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs").write_text(NEVER)
    return workloads


def chosen_monitors(options: argparse.Namespace) -> list[Monitor]:
    chosen = [Monitor(LOGS), Sworn(LOGS, "lsm")]
    if options.tetragon:
        chosen.append(peers.Tetragon(LOGS, *options.tetragon))
    if options.unpacked:
        peers.install(options.unpacked)
    return chosen + [kind(LOGS) for name, kind in peers.PEERS.items() if name in options.peers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", required=True)
    parser.add_argument("--peers", nargs="*", default=[])
    parser.add_argument("--unpacked", type=Path, help="the folder that unpack-peers prints")
    parser.add_argument("--tetragon", nargs=2, type=Path, metavar=("BINARY", "OBJECTS"))
    options = parser.parse_args()

    workloads = prepare(options.parts)
    figures: Figures = {}
    for monitor in chosen_monitors(options):
        figures |= measure(monitor, workloads, options.parts)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
