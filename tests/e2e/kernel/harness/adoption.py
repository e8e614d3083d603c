"""Processes that sworn did not start, and `sworn watch` and `sworn daemon` to cover them."""

import os
import signal
import textwrap
from contextlib import suppress
from pathlib import Path

from .faults import LIVE
from .run import Command, Run, wait_until
from .world import TESTER, argv_of

CGROUPS = Path("/sys/fs/cgroup")


def kill_group(leader):
    """Returns whether the group is gone."""
    leader.poll()
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)
        return False
    return True


def end(command):
    wait_until(lambda: kill_group(command.process), "its processes to end")


def start_outside(world, command, *, user=None, cgroup=None, **popen):
    """Starts a command without sworn. It is killed after the test."""
    argv = argv_of(command)
    if cgroup:
        assert not user, "only root can join a cgroup"
        argv = ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup, *argv]
    popen |= {"start_new_session": True, **(TESTER if user else {})}
    started = Command(argv, **world.popen_options(**popen))
    world.outsiders.callback(end, started)
    return started


class Shell:
    """A shell outside sworn, which runs one line at a time."""

    def __init__(self, world, **options):
        self.command = start_outside(world, ["sh"], **options)
        self.pid = self.command.process.pid
        assert self.ask("echo ready") == "ready"

    def send(self, line):
        self.command.process.stdin.write(f"{line}\n".encode())

    def ask(self, line):
        """Runs a line that prints one line."""
        self.send(line)
        return self.command.read_line()

    def attempt(self, *call):
        return self.ask(" ".join(map(str, ["attempt", *call])))

    def exit(self, status=0):
        self.command.finish(f"exit {status}\n".encode(), status=status)


def make_cgroup(world, name):
    """`name` is within one of the test's own. All are removed after the test."""
    def remove(path):
        if path.exists():
            wait_until(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an end")
            path.rmdir()

    path = cgroup_of(world) / name
    for folder in *reversed(path.parents), path:
        if not folder.exists():
            folder.mkdir()
            world.cleanup.callback(remove, folder)
    return path


def cgroup_of(world):
    return CGROUPS / f"test-{os.getpid()}-{world.root.name}"


def watch(world, *arguments, user=None):
    """Returns once the processes are covered."""
    home = world.out if user else world.root
    folder, ready = world.new_name("run", home), world.new_name("ready", home)
    run = Run(world, folder, ["sworn", "watch", "--backend", world.backend.name, "-o", folder,
                              "--ready-file", ready, *arguments],
              **world.popen_options(**(TESTER if user else {})))
    world.runs.append(run)
    world.cleanup.callback(run.process.terminate)
    run.await_file(ready)
    return run


def detach(run):
    run.process.send_signal(signal.SIGINT)
    return run.finish(status=0)


class StoredRun(Run):
    """One that the daemon keeps."""

    def __init__(self, world, folder):
        self.world, self.folder, self.id = world, folder, folder.name
        self.verify_status = 0

    @property
    def closed(self):
        return (self.folder / "signature").exists()


class Daemon:
    """`lift` must end the test, and is what checks that nothing is left."""

    def __init__(self, world, config, buffer="8MiB"):
        self.world, self.buffer = world, buffer
        self.config = world.root / "daemon.yaml"
        self.store = Path(world.env["SWORN_STATE_DIR"], "runs")
        self.write(config)
        world.cleanup.callback(self.lift_after_failure)
        self.start()

    def write(self, config):
        self.config.write_text(f"version: 1\nbuffer: {self.buffer}\n" + textwrap.dedent(config))

    def start(self):
        ready = self.world.new_name("ready")
        self.command = Command(["sworn", "daemon", "--config", self.config, "--ready-file", ready],
                               **self.world.popen_options())
        self.process = self.command.process
        self.command.await_file(ready)

    def reload(self, config=None):
        """Returns what the daemon says of it."""
        if config:
            self.write(config)
        self.process.send_signal(signal.SIGHUP)
        said = ""
        while "reloaded" not in said and "stay in force" not in said:
            said += (line := self.process.stderr.readline().decode())
            assert line, said
        return said

    @property
    def runs(self):
        return [StoredRun(self.world, folder) for folder in sorted(self.store.glob("*"))]

    @property
    def live_runs(self):
        return [run for run in self.runs if Path("/run/sworn-control", run.id).exists()]

    def closed_runs(self, count):
        """Waits for that many."""
        wait_until(lambda: sum(run.closed for run in self.runs) >= count, f"{count} receipts")
        return [run for run in self.runs if run.closed]

    def lift(self):
        """Lifts only this daemon: `sworn stop --all` would end the keeper too."""
        self.reload("rules: []")
        self.process.terminate()
        self.command.finish(status=0)
        assert not (LIVE / "daemon").exists()
        assert all(run.closed for run in self.runs)
        return self.runs

    def lift_after_failure(self):
        if (LIVE / "daemon").exists():
            self.process.kill()
            self.command.finish()
            self.world.sworn("stop", "--all", "-q", status=None)
