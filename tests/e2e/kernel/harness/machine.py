"""What outlives a test in the guest: the installed programs, the keeper, and anything leaked."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from .run import wait_until

BUILD = Path(__file__).parents[4] / "build"
PINS = Path("/sys/fs/bpf/sworn")
NATIVE = Path("/run/job/native").exists()  # under tools/native, and not in a guest
KERNEL_THREAD = 0x00200000  # PF_KTHREAD


def install_programs():
    """Puts sworn and the helpers where presets let them run. The guest's /usr is a copy."""
    assert Path("/run/job").exists(), "these tests need a guest: use `make e2e`"
    for program in BUILD / "sworn", *(BUILD / "helpers").iterdir():
        shutil.copyfile(program, target := Path("/usr/local/bin", program.name))
        target.chmod(0o755)


def is_ours(pid):
    """tools/native shows the host's processes too. Their cgroups lie outside its namespace."""
    return not NATIVE or "\n0::/.." not in "\n" + Path(f"/proc/{pid}/cgroup").read_text()


def processes():
    """Every live user process, as {pid: name}."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{pid}/stat") as stat:
            name, _, rest = stat.read().partition("(")[2].rpartition(")")
            state, *_, flags = rest.split()[:7]
            if state not in "ZX" and not int(flags) & KERNEL_THREAD and is_ours(pid):
                found[int(pid)] = name
    return found


def traces():
    """All that a run could leave behind."""
    return {*processes().items(), *Path("/sys/fs/cgroup").glob("sworn-*"),
            *Path("/tmp").glob("sworn-*"), *PINS.glob("*/link-*")}


def end_leaked_processes(leaked):
    """So that one test's fault does not fail the next."""
    for trace in leaked:
        if isinstance(trace, tuple):
            with suppress(ProcessLookupError):
                os.kill(trace[0], signal.SIGKILL)


class Keeper:
    """
    An idle run. Loading the programs takes an emulated guest many seconds, and the last run out
    unloads them, so this one stays.
    """

    def __init__(self, world):
        self.world = world
        self.run = None

    def ensure(self):
        if self.run is None or self.run.process.poll() is not None:
            before = set(processes().items())
            self.run = self.world.start(["sleep", "infinity"], "base")
            wait_until(lambda: "sleep" in dict(processes().items() - before).values(), "the keeper")

    def stop(self, last=True):
        """Ends it. If it is the last run, the programs must go. The next test starts another."""
        if self.run is not None:
            run, self.run = self.run, None
            run.process.terminate()
            run.finish(status=128 + signal.SIGTERM)
            assert PINS.exists() != last, "the last run left its programs pinned"
