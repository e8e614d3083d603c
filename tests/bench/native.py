"""Measures the `tracepoint` backend on this machine, as root, and prints the figures as JSON.

In a mount namespace of its own it gives sworn an empty BPF filesystem, so that no other run lends
it loaded programs, and no pin can be left behind.
"""

import argparse
import ctypes
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

from memory import memory_of_run
from monitors import Monitor, Sworn
from workloads import PROGRAMS, WORKLOADS, Build, Command, Figures, Open, Workload, enter_workspace

PARTS = "start", "memory", "compile", "log", "collector", "wall", "loss"
ROUNDS = 5
# A real processor needs this many times the guest's repetitions to show a difference.
SCALE = 4
FLOOD_SECONDS = 30
CLONE_NEWNS = 0x20000

Kind = TypeVar("Kind", bound=Workload)


def seconds(monitor: Monitor, command: Command) -> float:
    start = time.perf_counter()
    monitor.run(command)
    return time.perf_counter() - start


def timed_inside(monitor: Monitor, command: Command, file: Path) -> float:
    """Leaves out the start and the close, which vary by more than a workload takes."""
    script = 'start=$EPOCHREALTIME; "$@"; echo "$start $EPOCHREALTIME" >"$0"'
    monitor.run(["bash", "-ec", script, str(file), *command])
    start, end = map(float, file.read_text().split())
    return end - start


def processor_seconds() -> float:
    """Of all children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def scaled(workload: Workload) -> int:
    return workload.times * (1 if isinstance(workload, Build) else SCALE)


class Parts:
    """A method for each of PARTS."""

    def __init__(self, root: Path) -> None:
        self.workspace = enter_workspace(root)
        self.logs = root / "logs"
        self.logs.mkdir()
        self.sworn = Sworn(self.logs, "tracepoint")
        self.workloads: dict[str, Workload] = {}

    def workload(self, kind: type[Kind]) -> Kind:
        if kind.name not in self.workloads:
            self.workloads[kind.name] = kind(self.workspace)
        workload = self.workloads[kind.name]
        assert isinstance(workload, kind)
        workload.reset()
        return workload

    def starts(self, key: str) -> Figures:
        before = processor_seconds()
        median = statistics.median(seconds(self.sworn, ["true"]) for _ in range(ROUNDS))
        used = (processor_seconds() - before) / ROUNDS
        self.sworn.check([])
        return {f"{key}/sworn": 1000 * median, f"{key} processor/sworn": 1000 * used}

    def start(self) -> Figures:
        first = self.starts("start")
        with self.sworn.started():
            return first | self.starts("later start")

    def memory(self) -> Figures:
        return {"native memory/sworn": memory_of_run(self.sworn, self.workload(Open))}

    def compile(self) -> Figures:
        check = ["sworn", "policy", "check", str(self.workload(Open).policy(10_000, 5_000))]
        before = processor_seconds()
        for _ in range(ROUNDS):
            subprocess.run(check, capture_output=True, check=True)
        return {"compile/sworn": (processor_seconds() - before) / ROUNDS}

    def log(self) -> Figures:
        build = self.workload(Build)
        self.sworn.run(build.command(build.times))
        self.sworn.check(build.marks(build.times))
        size, events = self.sworn.log_size()
        return {"native bytes/sworn": size / events}

    def collector(self) -> Figures:
        """The recording is of every workload, in a buffer that holds it whole."""
        workloads = [self.workload(kind) for kind in WORKLOADS.values()]
        script = "\n".join(shlex.join(each.command(scaled(each))) for each in workloads)
        marks = [mark for each in workloads for mark in each.marks(scaled(each))]
        sworn, copies = Sworn(self.logs, "tracepoint", "--buffer", "64MiB"), self.logs / "replay"
        with sworn.held_after(script):
            (run_id,) = (note.stem for note in Path("/run/sworn/live").iterdir())
            copies.mkdir()
            passes = subprocess.check_output([PROGRAMS / "replay", os.environ["SWORN_STATE_DIR"],
                                              run_id, copies, str(ROUNDS)])
        sworn.check(marks)
        sworn.check_marks(marks, copies / "0")
        rates = [1000 * int(events) / int(nanoseconds)
                 for events, nanoseconds in map(bytes.split, passes.splitlines())]
        return {"collector/sworn": statistics.median(rates)}

    def wall(self) -> Figures:
        """Others' work only ever adds time, so the least of some rounds is taken."""
        taken = defaultdict(list)
        monitors = Monitor(self.logs), self.sworn
        for monitor in monitors * ROUNDS:
            with monitor.started():
                for kind in WORKLOADS.values():
                    workload = self.workload(kind)
                    times = scaled(workload)
                    took = timed_inside(monitor, workload.command(times), self.workspace / "took")
                    taken[f"wall {workload.name}/{monitor.name}"].append(took / times)
                    monitor.check(workload.marks(times))
        return {key: min(rounds) for key, rounds in taken.items()}

    def loss(self) -> Figures:
        opens = self.workload(Open)
        flood = shlex.join(opens.loop("flood", FLOOD_SECONDS, opens.folder))
        first, second = self.sworn.output_of(["sh", "-c", f"{flood} & {flood}; wait"]).split()
        (mark,) = opens.marks(int(first) + int(second))
        missing = mark.count - self.sworn.count(mark, self.sworn.folder)
        lost = self.sworn.evidence("lost")
        print(f"bench: {mark.count:,} opens, {missing:,} not in the log", file=sys.stderr)
        if not 0 <= missing <= lost:
            sys.exit(f"bench: the receipt admits to {lost} lost events")
        return {"lost/sworn": lost}


def hide_other_runs() -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS):
        sys.exit(f"bench: cannot make a mount namespace: {os.strerror(ctypes.get_errno())}")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    os.makedirs("/run/sworn", 0o700, exist_ok=True)
    for kind, folder in ("bpf", "/sys/fs/bpf"), ("tmpfs", "/run/sworn"):
        subprocess.run(["mount", "-t", kind, "-o", "mode=700", kind, folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    options = parser.parse_args()

    hide_other_runs()
    figures: Figures = {}
    with tempfile.TemporaryDirectory(prefix="bench.", dir="/var/tmp") as root:
        parts = Parts(Path(root))
        for name in options.parts:
            print(f"bench: {name}, natively", file=sys.stderr, flush=True)
            figures |= getattr(parts, name)()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
