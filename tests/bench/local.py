"""
Takes the host out of a measurement. To open one of its files the guest must wait, its clock leaps
meanwhile, and whatever runs on a timer is then charged to a few instructions' worth of work.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Those that hold only links: the dynamic loader's, and Debian's choice of compiler.
LINK_FOLDERS = ["/usr/lib64", "/etc/alternatives"]


def touch(path: str) -> None:
    """Makes the overlay copy it."""
    status = os.lstat(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


def links_to(files: set[str]) -> list[str]:
    """A log has only the paths that links lead to, but the host is asked for a link at each use."""
    folders = {os.path.dirname(file) for file in files}
    folders.update(folder for folder in LINK_FOLDERS if os.path.isdir(folder))
    return [entry.path for folder in folders for entry in os.scandir(folder)
            if entry.is_symlink() and os.path.realpath(entry) in files]


def copy_into_guest(commands: list[list[str]], record: Path) -> None:
    """Finds the system's files that the commands use."""
    script = "; ".join(map(shlex.join, commands))
    subprocess.run(["sworn", "run", "-q", "--observe", "-o", record, "--", "sh", "-c", script],
                   check=True, stdout=subprocess.DEVNULL)
    log = subprocess.check_output(["sworn", "log", record, "--json"])
    events = map(json.loads, log.splitlines())
    used = {event.get("path", "") for event in events if event["result"] == "ok"}
    files = {path for path in used if path.startswith(("/usr/", "/etc/"))}
    for path in *files, *links_to(files):
        touch(path)
    # The kernel frees the programs later, which must not fall into a measurement.
    time.sleep(30)


def answers_from_host() -> int:
    """Each of 9p's comes with an interrupt."""
    lines = Path("/proc/interrupts").read_text().splitlines()
    counts = [int(line.split()[1]) for line in lines if line.endswith("-requests")]
    if not any(counts):
        sys.exit("bench: /proc/interrupts shows none from 9p, so waits for the host go unseen")
    return sum(counts)


@contextmanager
def without_host(name: str) -> Iterator[None]:
    before = answers_from_host()
    yield
    if asked := answers_from_host() - before:
        sys.exit(f"bench: {name} waited {asked} times for the host's files, which would skew it")
