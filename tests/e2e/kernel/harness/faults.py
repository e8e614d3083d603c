"""Ways to hurt a live run, and to steer the `repeat` helper in it."""

import json
import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

from .machine import BUILD, PINS
from .run import Command, matching, wait_until

LIVE = Path("/run/sworn/live")
UNFINISHED = 3


def bound(name):
    """A limit of the kernel programs."""
    header = (BUILD.parent / "include/bounds.h").read_text()
    return int(re.search(rf"#define {name} (\d+)", header)[1])


def kill(collector):
    collector.process.kill()
    assert collector.process.wait() == -signal.SIGKILL, "it had ended by itself"


@contextmanager
def held_still(collector):
    """A collector that kept up would lose nothing."""
    collector.process.send_signal(signal.SIGSTOP)
    os.waitpid(collector.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        collector.process.send_signal(signal.SIGCONT)


@contextmanager
def no_scratch(world):
    """Marks all the kernel programs' working memory as taken."""
    [scratches] = PINS.glob("*/scratches")
    world.control(["occupy", scratches, "busy", "1"])
    try:
        yield
    finally:
        world.control(["occupy", scratches, "busy", "0"])


def log_size(run):
    return sum(path.stat().st_size for path in run.folder.glob("log*"))


def start_recovery(run):
    return Command(["sworn", "recover", "-q", run.folder], env=run.world.env)


def recover(run):
    """Returns once a new collector has written to the log."""
    before = log_size(run)
    collector = start_recovery(run)
    wait_until(lambda: log_size(run) > before or collector.process.poll() is not None, "recovery")
    return collector


def so_far(run, *filters, **fields):
    """The events of a log that has no end yet."""
    printed = run.world.sworn("log", run.folder, "--json", *filters)
    return matching(map(json.loads, printed.raw_stdout.splitlines()), **fields)


def await_event(run, **fields):
    wait_until(lambda: so_far(run, **fields), f"an event with {fields}")


def go_on(run):
    run.process.stdin.write(b"\n")


def await_pause(run):
    """Returns the counts that `repeat` prints before its next `wait`."""
    lines = []
    while (line := run.read_line()) != "waiting":
        assert line, "the command has ended"
        lines.append(json.loads(line))
    return lines


def step(run):
    go_on(run)
    return await_pause(run)


def account_for(events, folder, cycle=None):
    """
    Follows a command that went through the numbered names in `folder` and did nothing else
    meanwhile. Each must be in its place, or in a gap at that place. Returns (recorded, lost).
    """
    recorded = lost = 0
    for event in events:
        if event["op"] == "gap":
            lost += event["count"]
        elif event.get("path", "").startswith(f"{folder}/") and event["op"] != "digest":
            due = recorded + lost
            assert event["path"] == f"{folder}/{due % cycle if cycle else due}", event
            recorded += 1
    return recorded, lost
