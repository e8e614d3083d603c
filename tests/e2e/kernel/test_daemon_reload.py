"""SIGHUP switches no run unless its log says so, and says "reloaded" only if all have switched."""

import errno
import json
import shutil
from pathlib import Path

import pytest
from harness.adoption import CGROUPS, Daemon, Shell, make_cgroup
from harness.faults import LIVE
from harness.run import wait_until

pytestmark = pytest.mark.needs("the daemon")


class Host:
    """A rule for a cgroup and one for a user. Edition N of their policy allows file N alone."""

    def __init__(self, world):
        self.world = world
        self.files = [world.file(world.out / name) for name in "abc"]
        self.policies = [world.policy(f"files: {{read: [{path}]}}") for path in self.files]
        self.group = make_cgroup(world, "agents")
        self.user = Shell(world, user="tester")
        self.daemon = Daemon(world, self.config(0))

    def config(self, edition):
        policy = self.policies[edition].path
        return f"""
            rules:
              - {{match: {{cgroup: /{self.group.relative_to(CGROUPS)}}}, policy: {policy}}}
              - {{match: {{user: tester}}, policy: {policy}}}
        """

    def reload(self, edition):
        return self.daemon.reload(self.config(edition))

    def start_agent(self):
        return Shell(self.world, cgroup=self.group)

    def readable(self, shell):
        """Once this returns, the shell makes no more events."""
        calls = " ".join(f"read {path}" for path in self.files)
        results = shell.ask(f"echo $(attempt {calls})").split()
        assert len(results) == 3 and set(results) <= {"ok", "EACCES"}
        return [number for number, result in enumerate(results) if result == "ok"]

    def editions_logged(self, run):
        names = [str(policy.path) for policy in self.policies]
        reloads = run.receipt["policy"]["reloads"]
        assert [entry["seq"] for entry in reloads] == [
            event["seq"] for event in run.events(op="policy", result="ok")]
        return [names.index(entry["name"]) for entry in reloads]

    def stop_daemon(self):
        self.daemon.process.terminate()
        self.daemon.command.finish(status=0)


@pytest.fixture
def filler(world):
    """The runs are on a small disk, and this file is to fill it."""
    (runs := world.root / "state/runs").mkdir(parents=True)
    world.control(["mount", "-t", "tmpfs", "-o", "size=2M,mode=755", "small", runs])
    world.cleanup.callback(world.control, ["umount", "--lazy", runs])
    return runs / "filler"


def fill(filler):
    with pytest.raises(OSError) as raised, open(filler, "wb", 0) as file:
        while True:
            file.write(bytes(65536))
    assert raised.value.errno == errno.ENOSPC


def test_on_a_full_disk_runs_keep_their_policy_and_the_daemon_says_so(world, filler):
    host = Host(world)
    shells = [host.user, host.start_agent()]
    assert [host.readable(shell) for shell in shells] == [[0], [0]]
    assert "reloaded" in host.reload(0)  # which leaves nothing to be written
    runs = host.daemon.runs
    fill(filler)

    # The second would put its table where the first left the cgroup's run.
    for edition in 1, 2:
        said = host.reload(edition)
        assert "only in part" in said and "reloaded" not in said and "No space left" in said
        assert all(f"run {run.id} keeps its old policy" in said for run in runs)
    assert [host.readable(shell) for shell in shells] == [[0], [0]]

    filler.unlink()
    assert "reloaded" in host.reload(2)
    assert [host.readable(shell) for shell in shells] == [[2], [2]]
    assert sorted(host.editions_logged(run) for run in host.daemon.lift()) == [[1, 2], [2]]
    assert [host.readable(shell) for shell in shells] == [[0, 1, 2]] * 2


def test_a_run_that_has_no_log_keeps_its_policy_and_ends_with_its_rule(world, filler):
    host = Host(world)
    fill(filler)
    agent = host.start_agent()

    said = host.reload(1)

    assert "it has no log yet" in said and "reloaded" not in said
    assert host.readable(agent) == [0]
    assert "never had a log" in host.daemon.reload("rules: []")
    assert host.readable(agent) == [0, 1, 2]
    filler.unlink()
    wait_until(lambda: all(run.closed for run in host.daemon.runs), "the user's receipt")
    host.daemon.lift()


@pytest.mark.only_on("6.12")
def test_a_run_past_its_limit_of_changes_keeps_its_policy(world):
    host = Host(world)
    shells = [host.user, host.start_agent()]
    assert "reloaded" in host.reload(0)
    host.stop_daemon()
    for run in host.daemon.runs:
        (LIVE / f".{run.id}.amended").write_text(json.dumps({"changes": 4000}))
    host.daemon.start()

    said = host.reload(1)

    assert said.count("4000 reloads and grants") == 2 and "reloaded" not in said
    assert [host.readable(shell) for shell in shells] == [[0], [0]]
    for run in host.daemon.lift():
        assert not host.editions_logged(run) and not list(run.folder.glob("policy-*"))
    assert [host.readable(shell) for shell in shells] == [[0, 1, 2]] * 2


@pytest.mark.only_on("6.1")
def test_a_reloaded_run_whose_folder_was_removed_gets_a_new_log(world):
    host = Host(world)
    assert "reloaded" in host.reload(1)
    host.stop_daemon()
    [lost] = host.daemon.runs
    shutil.rmtree(lost.folder)

    host.daemon.start()

    assert host.readable(host.user) == [1]
    [run] = host.daemon.lift()
    assert (run.receipt["policy"]["name"], host.editions_logged(run)) == ("unknown", [1])
    assert run.receipt["verdict"]["evidence"] == "incomplete"
    world.sworn("show", run.folder)
    assert "is stopped" in world.sworn("stop", lost.id, status=2).stderr
    assert host.readable(host.user) == [0, 1, 2]


def test_only_a_rule_that_changed_is_probed_again(world):
    def last_probe():
        """Each makes and removes a script, in one of these."""
        return [folder.stat().st_mtime_ns for folder in (Path("/run/sworn"), world.root / "state")]

    host = Host(world)
    first = last_probe()

    assert "reloaded" in host.reload(1)
    second = last_probe()
    assert "reloaded" in host.reload(1)

    assert first != second == last_probe()
    host.daemon.lift()
