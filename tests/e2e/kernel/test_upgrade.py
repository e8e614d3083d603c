"""A build of sworn takes over what another build, with programs of its own, left in the kernel."""

import hashlib
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.adoption import Daemon, Shell, detach, watch
from harness.machine import PINS

OBJECT = Path(__file__).parents[3] / "build/sworn.bpf.o"

pytestmark = pytest.mark.only_on("6.12")


@contextmanager
def other_build(world):
    """Builds are told apart by the digest of their programs."""
    own = Path(shutil.which("sworn", path=world.env["PATH"])).read_bytes()
    digest = hashlib.sha256(OBJECT.read_bytes()).hexdigest().encode()
    assert digest in own
    binary = world.root / "other/sworn"
    binary.parent.mkdir()
    binary.write_bytes(own.replace(digest, digest[::-1]))
    binary.chmod(0o755)
    path = world.env["PATH"]
    world.env["PATH"] = f"{binary.parent}:{path}"
    yield
    world.env["PATH"] = path


def program_sets():
    return len(list(PINS.iterdir()))


@pytest.mark.needs("the daemon")
def test_a_daemon_goes_on_with_the_runs_of_the_build_before(world):
    secret = world.file(world.out / "secret")
    agent = Shell(world, user="tester")
    assert agent.attempt("read", secret) == "ok"
    with other_build(world):
        daemon = Daemon(world, "rules: [{match: {user: tester}, policy: base}]")
    assert program_sets() == 2 and agent.attempt("read", secret) == "EACCES"

    daemon.process.terminate()
    daemon.command.finish(status=0)
    assert agent.attempt("read", secret) == "EACCES"
    daemon.start()
    assert agent.attempt("read", secret) == "EACCES"
    beside = watch(world, "--pid", agent.pid)
    assert agent.attempt("read", secret) == "EACCES"
    detach(beside)

    [run] = [run for run in daemon.lift() if "selector" in run.receipt["run"]]
    assert run.denials == [("read", str(secret))] * 4
    assert run.receipt["verdict"]["evidence"] == "complete" and program_sets() == 1
