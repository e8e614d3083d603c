"""Checks that includes under userspace/ point one way, and that only the backend knows libbpf."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each part may include itself, these, and whatever these may include.
USES: dict[str, list[str]] = {
    "cli": ["daemon", "export", "selftest", "author"],
    "daemon": ["record"],
    "selftest": ["record"],
    "protect": ["backend", "git", "history", "host"],
    "record": ["protect", "claims", "backend", "host"],
    "claims": ["history"],
    "export": ["history"],
    "author": ["history"],
    "history": ["evidence", "policy"],
    "host": ["evidence", "policy"],
    "backend": ["policy"],
    "evidence": ["base"],
    "policy": ["base"],
    "git": ["base"],
    "base": [],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def reachable(part: str) -> set[str]:
    return {part}.union(*map(reachable, USES[part]))


def objection(part: str, header: str) -> str | None:
    folder = header.partition("/")[0]
    if ".." in header.split("/"):
        return "name headers from the top of userspace/"
    if (folder == "bpf" or header.endswith(".skel.h")) and part != "backend":
        return "only backend/ may use libbpf"
    if folder in USES and folder not in reachable(part):
        return f"{part}/ may not use {folder}/"
    return None


def faults(source: Path, part: str) -> Iterator[str]:
    if part not in USES:
        yield f"{source}: {part} has no place in {__file__}"
        return
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if (include := INCLUDE.match(line)) and (reason := objection(part, include[1])):
            yield f"{source}:{number}: {include[1]}: {reason}"


def main() -> int:
    sources = sorted(Path("userspace").rglob("*.[ch]"))
    found = [fault for source in sources for fault in faults(source, source.parts[1])]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
