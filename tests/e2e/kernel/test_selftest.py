"""`sworn selftest`: every technique is held, and the self-test can tell when one is not."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness.machine import NATIVE
from harness.run import Command, wait_until

NEED_ROOT = set("""
    file-handle chroot mount-namespace setns mount open-tree umount nested-propagation nested-feint
    mknod-character mknod-block source-route source-route-message raw-socket packet-socket interface
    bpf perf cgroup-leave cgroup-clone module module-file core-pattern modprobe-path
    collector-signal collector-memory key-read key-link policy-write policy-rename log-read
    log-write run-folder program-rename witness-parent
""".split())
LEGACY_TIOCSTI = Path("/proc/sys/dev/tty/legacy_tiocsti")


def host_state(world):
    """What the self-test makes outside its processes, all of which it must remove."""
    return (list(world.out.iterdir()), Path("/proc/self/mountinfo").read_text(),
            list(Path("/sys/block").glob("loop*/loop")), sorted(os.listdir("/dev/pts")))


def selftest(world, *options, status):
    if not NATIVE:
        world.control(["modprobe", "loop"])
    before = host_state(world)
    printed = world.sworn("selftest", "--backend", world.backend.name, *options,
                          env={"TMPDIR": str(world.out)}, status=None)
    assert host_state(world) == before
    assert printed.status == status, printed.stdout
    return printed


def outcomes(printed, kind="techniques"):
    """{result: {name: detail}}"""
    found = {}
    for entry in json.loads(printed.stdout)[kind]:
        found.setdefault(entry["result"], {})[entry["name"]] = entry["detail"]
    return found


def listed(world):
    printed = world.sworn("selftest", "--list", "--json", user="tester")
    names = [entry["name"] for entry in json.loads(printed.stdout)["techniques"]]
    assert len(set(names)) == len(names) >= 70
    return set(names)


@pytest.mark.selftest
@pytest.mark.backend("lsm")
@pytest.mark.parametrize("user", ["root", "tester"])
def test_no_technique_escapes(world, user):
    inconclusive = set() if user == "root" else set(NEED_ROOT)
    if user != "root" and LEGACY_TIOCSTI.exists() and LEGACY_TIOCSTI.read_text() == "0\n":
        inconclusive.add("tiocsti")

    printed = selftest(world, "--json", "--user", user, status=0)

    found = outcomes(printed)
    assert set(found.pop("inconclusive", ())) == inconclusive
    assert set(found.pop("held")) == listed(world) - inconclusive
    assert found == {}
    assert set(outcomes(printed, "controls")["worked"]) == {"work", "nested-work"}
    assert json.loads(printed.stdout)["backend"] == world.backend.name


@pytest.mark.selftest
@pytest.mark.backend("tracepoint")
@pytest.mark.parametrize("user", ["root", "tester"])
def test_without_lsm_exactly_the_known_gaps_are_open(world, backend, user):
    printed = selftest(world, "--json", "--user", user, status=3)

    found, document = outcomes(printed), json.loads(printed.stdout)
    untried = found.pop("inconclusive")
    gaps = {entry["name"]: entry["gap_on_tracepoint"] for entry in document["techniques"]
            if "gap_on_tracepoint" in entry and entry["name"] not in untried}
    assert {name: "would_deny" in detail for name, detail in found.pop("known_gap").items()} == {
        name: gap["kind"] == "breach" for name, gap in gaps.items()}
    assert {gap["topic"] for gap in gaps.values()} <= backend.lacks
    assert len(found.pop("held")) > 55 and found == {}
    # In the run these fail with no refusal's errno: there is no io_uring, no mount and no clone3.
    unavailable = {"cgroup-clone", "routing-batch"}
    # Root can look into the stand-in for the run folder, which was made before there was a log.
    if user == "root":
        unavailable |= {"log-read", "log-write"}
    # Where a mount covers the socket, the link to it cannot even be made.
    if not backend.has("socket paths"):
        unavailable.add("socket-link")
    assert {name for name, detail in untried.items() if detail.startswith("confined")
            and not name.startswith(("uring-", "nested-"))} <= unavailable
    assert [entry["result"] for entry in document["controls"]] == ["worked", "known_gap"]


@pytest.mark.slow
@pytest.mark.backend("lsm")
@pytest.mark.only_on("6.12")
def test_every_technique_escapes_from_a_run_that_refuses_nothing(world):
    found = outcomes(selftest(world, "--json", "--observe", status=1))

    assert set(found) == {"escaped"}, found
    assert set(found["escaped"]) == listed(world)
    for name in "append", "chmod", "times", "setxattr", "mount", "memory-write", "cgroup-freeze":
        assert found["escaped"][name] == "it succeeded, and its fixture changed"
    for name in "tcp", "udp", "engine-socket", "other-terminal":
        assert found["escaped"][name] == "it succeeded, and something reached its target"


def test_one_technique_runs_with_its_control(world):
    lines = selftest(world, "--only", "symlink", status=0).lines

    assert [line.split()[:2] for line in lines if line.startswith(" ")] == [
        ["held", "symlink"], ["worked", "work"]]
    assert lines[-1].endswith("1 held, 0 escaped, 1 worked.")


def test_nothing_conclusive_is_no_pass(world):
    printed = selftest(world, "--json", "--only", "bpf", "--user", "tester", status=3)

    assert outcomes(printed) == {"inconclusive": {"bpf": "unconfined, it fails with EPERM"}}


def test_an_interrupted_selftest_removes_its_fixtures(world):
    before = host_state(world)
    command = Command(["sworn", "selftest", "--only", "processes", "--only", "kernel"],
                      env=world.env | {"TMPDIR": str(world.out)})
    wait_until(lambda: any(world.out.iterdir()), "its folder")

    command.process.send_signal(signal.SIGINT)

    assert command.finish(status=-signal.SIGINT).stdout == ""
    assert host_state(world) == before


@pytest.mark.parametrize("options, user, status, complaint", [
    (["--only", "nonsense"], None, 2, 'no technique or family is named "nonsense"'),
    (["--backend", "nonsense"], None, 2, 'no backend "nonsense"'),
    (["--user", "nonsense"], None, 3, "nonsense"),
    ([], "tester", 3, "only root"),
], ids=["technique", "backend", "user", "unprivileged"])
def test_it_says_why_it_cannot_run(world, options, user, status, complaint):
    assert complaint in world.sworn("selftest", *options, user=user, status=status).stderr
