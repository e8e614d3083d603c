"""The ways in which backends may differ. Tests read these, and never branch on a backend's name."""

import ctypes
from dataclasses import dataclass

LANDLOCK_CREATE_RULESET, ASK_VERSION = 444, 1

# What `lsm` does and `tracepoint` does not, with the Landlock ABI from which it does so too. Each
# is a row of docs/kernel-support.md, and a test shows what happens instead.
DIFFERENCES = {
    "rules within rules": None,
    "new protected names": None,
    "names made later": None,
    "files under watch": None,
    "changing a policy": None,
    "the daemon": None,
    "signals": 6,
    "abstract sockets": 6,
    "socket paths": 9,
    "indirect starts": None,
    "listening": None,
    "other terminals": None,
    "nested sandboxes": None,
    "io_uring": None,
    "guarded files": None,
    "on_loss: deny": None,
    "refusing at a limit": None,
    "calls under way": None,
    "naming every refusal": None,
    "unseen calls": None,
    "errnos": None,
    "a quiet start": None,
}


@dataclass(frozen=True)
class Backend:
    name: str
    refused_file: str
    refused_change: str  # to a file outside what may be written, or one that is read-only
    refused_exec: str
    refused_network: str
    refused_link: str  # to a file that may be read and not written
    refused_move: str  # into or out of what may be written
    lacks: frozenset[str] = frozenset()

    def has(self, ability):
        assert ability in DIFFERENCES, f"no difference is named {ability}"
        return ability not in self.lacks

    def refusal(self, rule, errno, *abilities):
        """(verdict, rule, result) of an attempt that it takes these abilities to refuse."""
        if all(map(self.has, abilities)):
            return "deny", rule, errno
        return "would_deny", rule, "ok"


def landlock_abi():
    return ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, 0, ASK_VERSION)


BACKENDS = {
    "lsm": Backend(
        "lsm", refused_file="EACCES", refused_change="EACCES", refused_exec="EPERM",
        refused_network="EPERM", refused_link="EACCES", refused_move="EACCES"),
    "tracepoint": Backend(
        "tracepoint", refused_file="EACCES", refused_change="EROFS", refused_exec="EACCES",
        refused_network="EPERM", refused_link="EXDEV", refused_move="EXDEV",
        lacks=frozenset(name for name, abi in DIFFERENCES.items()
                        if abi is None or landlock_abi() < abi)),
}
