"""Runs the test suites, which make has built, and adds up their results.

Every suite leaves a JUnit report. A skipped test, a missing report and an unexplained exit status
each count as a failure, and so does a suite that selects nothing.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

CHECKOUT = Path(__file__).resolve().parent.parent
REPORTS = CHECKOUT / "build/reports"
CORES = len(os.sched_getaffinity(0))

# Limits for ending a hang. Load alone must never reach them.
GUEST_SECONDS = 7200
CASE_SECONDS = 900

CAUSE_LENGTH = 400

# Some races between BPF programs show only where the kernel may preempt them.
KERNEL_ARGS = {"6.1": "preempt=full", "6.12": ""}
NO_LSM = "lsm=landlock,lockdown,yama"

# What the guest without BPF LSM runs: each test_NAME.py whose outcome depends on Landlock's
# version, or on how the kernel lays out its names.
NO_LSM_FILES = """
    calls doctor hidden_files mounts names selftest taking_back tracepoint tracepoint_limits
    tracepoint_watch
""".split()

# The longest suite takes several boots, so that it uses every core, and so that little is repeated
# when the emulator has to start a guest again.
LONGEST, PARTS = "6.12", 4

# Looking for plug-ins and compiling modules would each cost an emulated guest many seconds.
PYTHON_SETTINGS = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONPYCACHEPREFIX": str(CHECKOUT / "build/pycache"),
    "PYTHONDONTWRITEBYTECODE": "",
}
PYTEST = ["env", *map("=".join, PYTHON_SETTINGS.items()), "/usr/bin/python3", "-m", "pytest"]


@dataclass(frozen=True)
class Tier:
    """How much is run. A suite's name leads to the pytest -m expression that it is given."""
    markers: dict[str, str]
    fuzz_runs: int = 0  # libFuzzer tries every seed even when this is zero.


# Within a tier the longest suites come first, so that the last to start end soonest.
TIERS = {
    "check": Tier({
        "native": "smoke or selftest",
        "portable": "not slow",
        "unit": "",
        "fuzz": "",
    }),
    "test": Tier({
        "6.12": "not slow",
        # What the warden does is the same on every Landlock, and is all tried natively.
        "no-lsm": "not slow and (smoke or not warden)",
        # The other guest leaves out what is marked only_on("6.1"), so this one must run it.
        "6.1": "(selftest or preemption or only_on) and not slow",
        # Without emulation even the slow tests take seconds.
        "native": "",
        "portable": "not slow",
        "unit": "",
        "fuzz": "",
    }),
    "all": Tier(dict.fromkeys("6.1 6.12 boots no-lsm native portable unit fuzz".split(), ""),
                fuzz_runs=20_000),
}


@dataclass(frozen=True)
class Choice:
    tier: Tier
    select: str
    part: int = 0  # From 1 to PARTS, or 0 for the whole suite.


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)


def run(suite: str, command: Sequence[str | Path]) -> int:
    """Suites run side by side, so each line of output is marked with the one that wrote it."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace") as process:
        for line in process.stdout or ():
            print(f"[{suite}] {line.rstrip()}\n", end="", flush=True)
    return process.returncode


def report_of(suite: str) -> Path:
    return REPORTS / f"{suite}.xml"


def cause_of(fault: ElementTree.Element) -> str:
    """For the summary, since the end of a long log is often all that a CI service keeps."""
    places = re.findall(r"^(\S+\.py:\d+):", fault.text or "", re.MULTILINE)
    words = " ".join(fault.get("message", fault.tag).split())
    return " ".join([*places[:1], words[:CAUSE_LENGTH]])


def run_and_count(suite: str, command: Sequence[str | Path], filtered: bool = False) -> Tally:
    """`filtered` is for Criterion, which reports what its filter leaves out as skipped."""
    report_of(suite).unlink(missing_ok=True)
    status = run(suite, command)
    tally = Tally()
    try:
        cases = ElementTree.parse(report_of(suite)).findall(".//testcase")
    except (OSError, ElementTree.ParseError):
        return Tally(failed=[f"left no report, and exited with {status}"])
    for case in cases:
        if filtered and case.find("skipped") is not None:
            continue
        if faults := [child for child in case if child.tag in ("failure", "error", "skipped")]:
            tally.failed.append(f"{case.attrib['name']}: {cause_of(faults[0])}")
        else:
            tally.passed += 1
    if status and not tally.failed:
        tally.failed.append(f"exited with {status} after {tally.passed} tests")
    return tally


def unit(choice: Choice) -> Tally:
    command = ["build/unit-tests", f"--timeout={CASE_SECONDS}", f"--xml={report_of('unit')}"]
    if choice.select:
        command += ["--verbose", f"--filter={choice.select}"]
    return run_and_count("unit", command, filtered=bool(choice.select))


def fuzz_one(name: str, runs: int) -> bool:
    # libFuzzer adds what it finds to the first folder, and only reads the others.
    found = CHECKOUT / "build/fuzz/found" / name
    shutil.rmtree(found, ignore_errors=True)
    found.mkdir(parents=True)
    done = subprocess.run(
        [f"build/fuzz/{name}", "-seed=1", f"-runs={runs}", "-max_total_time=20",
         f"-timeout={CASE_SECONDS}", "-verbosity=0", f"-artifact_prefix={found}-", found,
         f"tests/fuzz/corpus/{name}"],
        stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        print(f"[fuzz] {name} failed:\n{done.stderr}", flush=True)
    return not done.returncode


def fuzz(choice: Choice) -> Tally:
    names = sorted(path.stem for path in Path("tests/fuzz").glob(f"*{choice.select or '?'}*.c"))
    failed = [name for name in names if not fuzz_one(name, choice.tier.fuzz_runs)]
    return Tally(len(names) - len(failed), failed)


def pytest_command(suite: str, choice: Choice, *paths: str, report: str = "") -> list[str]:
    return [*PYTEST, *(f"tests/e2e/{path}" for path in paths),
            f"--junitxml={report_of(report or suite)}", "--no-header",
            "-m", choice.tier.markers[suite],
            *(["-v", "-k", choice.select] if choice.select else ["-q", "--durations=5"])]


def portable(choice: Choice) -> Tally:
    command = pytest_command("portable", choice, "portable")
    return run_and_count("portable", [*command, "-p", "xdist.plugin", f"--numprocesses={CORES}"])


def boots(choice: Choice) -> Tally:
    return run_and_count("boots", pytest_command("boots", choice, "boots"))


def in_guest(suite: str, series: str, kernel_args: str, command: list[str]) -> Tally:
    # Collecting here first leaves compiled modules for the guest to find.
    subprocess.run([*command, "--collect-only"], capture_output=True, check=False)
    return run_and_count(suite, ["tools/vm", "-k", series, "-a", kernel_args,
                                 "-t", str(GUEST_SECONDS), "-s", REPORTS, shlex.join(command)])


def with_lsm(series: str, choice: Choice) -> Tally:
    name, paths = series, ["kernel"]
    if choice.part:
        files = sorted(Path("tests/e2e/kernel").glob("test_*.py"))[choice.part - 1::PARTS]
        name, paths = f"{series}-{choice.part}", [f"kernel/{file.name}" for file in files]
    command = pytest_command(series, choice, *paths, report=name)
    return in_guest(name, series, KERNEL_ARGS[series], command)


def without_lsm(choice: Choice) -> Tally:
    """On the oldest Landlock. A selection is made from all tests."""
    paths = ["kernel"] if choice.select else [f"kernel/test_{name}.py" for name in NO_LSM_FILES]
    command = [*pytest_command("no-lsm", choice, *paths), "--backend=tracepoint"]
    return in_guest("no-lsm", "6.1", f"{NO_LSM} {KERNEL_ARGS['6.1']}", command)


def native_obstacle() -> str | None:
    """Why this machine cannot try the tracepoint backend. Sworn's own fault is no excuse."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 1):
        return "its kernel is older than 6.1"
    done = subprocess.run(["tools/native", "build/sworn doctor"], capture_output=True, text=True)
    crashed = done.returncode > 128
    if crashed or re.search("^ok +tracepoint |did not accept", done.stdout, re.MULTILINE):
        return None
    lines = re.findall("^(?:failed .*|note +tracepoint .*)", done.stdout, re.MULTILINE)
    return "; ".join(lines) or done.stderr.strip()


def native(choice: Choice) -> Tally:
    command = [*pytest_command("native", choice, "kernel"), "--backend=tracepoint"]
    if (obstacle := native_obstacle()) is None:
        return run_and_count("native", ["tools/native", "-s", REPORTS, shlex.join(command)])
    print(f"[native] running in a guest instead, as this machine cannot: {obstacle}", flush=True)
    return in_guest("native", "6.12", NO_LSM, command)


SUITES: dict[str, Callable[[Choice], Tally]] = {
    **{series: partial(with_lsm, series) for series in KERNEL_ARGS},
    "boots": boots,
    "no-lsm": without_lsm,
    "native": native,
    "portable": portable,
    "unit": unit,
    "fuzz": fuzz,
}


def timed(suite: str, choice: Choice) -> tuple[Tally, float]:
    start = time.monotonic()
    tally = SUITES[suite](choice)
    if not tally.passed and not tally.failed:
        tally.failed.append("no test was selected")
    return tally, time.monotonic() - start


def jobs_of(suite: str, choice: Choice) -> dict[str, tuple[str, Choice]]:
    if suite != LONGEST or choice.select:
        return {suite: (suite, choice)}
    return {f"{suite}-{part}": (suite, replace(choice, part=part)) for part in range(1, PARTS + 1)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--select", default="", help="run only the tests that match")
    parser.add_argument("--tier", choices=TIERS, default="all", help="how much of each to run")
    options = parser.parse_args()
    choice = Choice(TIERS[options.tier], options.select)
    suites = options.suites or list(choice.tier.markers)
    if unknown := set(suites) - set(choice.tier.markers):
        parser.error(f"the tier {options.tier} has no suite {unknown.pop()}")

    os.chdir(CHECKOUT)
    REPORTS.mkdir(parents=True, exist_ok=True)
    jobs = {name: job for suite in suites for name, job in jobs_of(suite, choice).items()}
    with ThreadPoolExecutor(CORES) as pool:
        results = dict(zip(jobs, pool.map(lambda job: timed(*job), jobs.values())))

    for suite, (tally, seconds) in results.items():
        total = tally.passed + len(tally.failed)
        print(f"{suite:9} {tally.passed} of {total} in {seconds:.0f} s")
        for name in tally.failed:
            print(f"  FAILED {name}")
    used = os.times()
    print(f"processor time: {used.children_user + used.children_system:.0f} s")
    failed = sum(len(tally.failed) for tally, _ in results.values())
    print(f"{sum(tally.passed for tally, _ in results.values())} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
