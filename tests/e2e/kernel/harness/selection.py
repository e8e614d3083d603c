"""Which tests belong to this kernel and backend. The others are left out, not skipped."""

import os

from .machine import NATIVE

# Outside a guest the kernel, the clock and the process table are the developer's own. So a file
# runs there only once it is listed as keeping to its own processes.
NATIVE_FILES = set("""
    budgets calls doctor exhaustion files full_disk loss names network policy real_tools receipt
    record recovery reload several_runs stop terminal tracepoint tracepoint_limits tracepoint_watch
    watch wrapper authoring task coverage surroundings handover hidden_files taking_back mounts
""".split())
# These try the boundary itself, which outside a guest only an ordinary user may.
NATIVE_AS_TESTER = {"guards", "nested", "selftest"}


def is_harmless(item):
    name = item.path.stem.removeprefix("test_")
    if item.get_closest_marker("guest_only"):
        return False
    if name in NATIVE_AS_TESTER:
        return hasattr(item, "callspec") and item.callspec.params.get("user") == "tester"
    return name in NATIVE_FILES


def suits_backend(item, backend):
    def names(marker):
        return [name for mark in item.iter_markers(marker) for name in mark.args]

    return (all(map(backend.has, names("needs"))) and not any(map(backend.has, names("lacking")))
            and set(names("backend")) <= {backend.name})


def belongs(item, backend, asked_for):
    """A long test belongs to one guest's kernel, unless -k asks for it. Natively none is long."""
    if not suits_backend(item, backend):
        return False
    if NATIVE:
        return is_harmless(item)
    mark = item.get_closest_marker("only_on")
    return asked_for or not mark or os.uname().release.startswith(mark.args[0] + ".")
