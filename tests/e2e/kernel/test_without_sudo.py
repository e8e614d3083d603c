"""Ordinary users, for whom the daemon collects."""

import signal
from pathlib import Path

import pytest
from harness.adoption import Daemon, Shell, detach, make_cgroup, start_outside, watch
from harness.run import Run
from harness.world import TESTER

pytestmark = pytest.mark.needs("the daemon")


@pytest.fixture
def daemon(world):
    world.give_to_tester()
    daemon = Daemon(world, "rules: []")
    yield daemon
    daemon.lift()


def start_as_tester(world, command, *options):
    folder, ready = world.new_name("run", world.out), world.new_name("ready", world.out)
    run = Run(world, folder, ["sworn", "run", "-o", folder, "--ready-file", ready, *options, "--",
                              *command], **world.popen_options(env={"SECRET": "x"}, **TESTER))
    world.runs.append(run)
    run.await_file(ready)
    return run


def test_a_user_runs_a_command_and_cannot_alter_its_record(world, daemon):
    secret = world.file(world.home / "secret")
    script = f'attempt read {secret}; id -G; echo "$SECRET" >made; echo "$TMPDIR"; exit 5'

    run = start_as_tester(world, ["sh", "-c", script]).finish(status=5)

    assert run.lines[:2] == ["EACCES", "2000 2001"] and not Path(run.lines[2]).exists()
    assert (world.ws / "made").read_text() == "\n"
    assert run.denials == [("read", str(secret))] and "secret" in run.stderr
    facts = run.receipt["run"]
    assert [facts[key] for key in ("user", "invoked_by", "exit_code", "ended_by")] == [
        "tester", "tester", 5, "exit"]
    assert run.receipt["verdict"] == {"containment": "held", "evidence": "complete",
                                      "outcome": "none"}
    world.sworn("verify", run.folder, user="tester")
    assert world.control(["attempt", "write", run.folder / "receipt.json", "read", secret],
                         user="tester").lines == ["EACCES", "ok"]


def test_a_users_task_is_judged_unless_it_has_a_check(world, daemon):
    task = world.file(world.out / "task.yaml", "expect: [changed: made]")

    start_as_tester(world, ["true"], "--task", task).finish(status=1)

    task.write_text("expect: [check: 'true']")
    refused = world.sworn("run", "--task", task, "--", "true", user="tester", status=125)
    assert "a check needs sudo" in refused.stderr


def test_signals_pass_through_and_the_run_outlasts_the_daemon(world, daemon):
    run = start_as_tester(world, ["sleep", "infinity"])
    daemon.process.kill()
    daemon.process.wait()
    daemon.start()

    run.process.terminate()

    assert run.finish(status=128 + signal.SIGTERM).receipt["run"]["ended_by"] == "signal"


def test_the_users_paths_are_opened_with_the_users_rights(world, daemon):
    private = world.file(world.root / "private.yaml", "version: 1\nCANARY: 1\n", 0o600)
    extending = world.policy(f"extends: [{private}]")
    (roots := world.root / "roots").mkdir()

    for options, reason in [(["-p", private], "Permission denied"),
                            (["-p", extending], "Permission denied"),
                            (["-o", roots], "an empty one of your own"),
                            (["-o", roots / "new"], "Permission denied"),
                            (["--ready-file", roots / "ready"], "Permission denied"),
                            (["--user", "root"], "needs sudo"),
                            (["--buffer", "1GiB"], "needs sudo")]:
        said = world.sworn("run", *options, "--", "touch", "ran", user="tester", status=125).stderr
        assert reason in said and "CANARY" not in said

    assert not (world.ws / "ran").exists() and not list(roots.iterdir())
    assert roots.stat().st_mode & 0o777 == 0o755
    daemon.closed_runs(1)


def test_a_users_command_is_never_put_outside_that_users_cgroup(world, daemon):
    own = make_cgroup(world, "hidden/own")
    script = f"""
        mount -t tmpfs cover {own.parent}
        setpriv --reuid 2000 --regid 2000 --clear-groups sworn run -- touch ran
        status=$?; umount {own.parent}; exit $status
    """

    refused = start_outside(world, script, cgroup=own).finish(status=125)

    assert "cannot find the cgroup" in refused.stderr and not (world.ws / "ran").exists()


def test_a_user_watches_only_their_own_processes(world, daemon):
    secret = world.file(world.home / "secret")
    own, roots = Shell(world, user="tester"), Shell(world)

    run = watch(world, "--pid", own.pid, "-p", "base", user="tester")

    assert own.attempt("read", secret) == "EACCES"
    world.sworn("grant", run.folder, "read", secret, "--for", "1h", user="tester")
    assert own.attempt("read", secret) == "ok"
    again = world.sworn("watch", "--pid", str(own.pid), user="tester", status=2)
    assert "in a run of yours already" in again.stderr
    assert detach(run).receipt["policy"]["grants"][0]["by"] == "tester"
    for arguments, reason in [(["--pid", str(roots.pid)], "not yours"),
                              (["--cgroup", "/"], "needs sudo")]:
        assert reason in world.sworn("watch", *arguments, user="tester", status=2).stderr


def test_a_user_gets_masks_and_a_tmp_of_the_runs_own(world, daemon):
    secret, other = world.file(".env"), world.file(f"/tmp/{world.root.name}")
    world.cleanup.callback(other.unlink)
    script = f"cat .env; attempt read {other}; grep ^Cap[PE] /proc/self/status"

    run = start_as_tester(world, ["sh", "-c", script]).finish(status=0)

    assert run.lines == ["ENOENT", f"CapPrm:\t{0:016}", f"CapEff:\t{0:016}"]
    assert run.event(op="read", path=secret)["rule"] == "sworn:mask"
    assert world.control(script, user="tester").lines[:2] == ["made up", "ok"]


def test_a_user_cannot_confine_a_program_that_gains_privileges(world, daemon):
    program = world.ws / "id"
    world.control(["install", "-m", "4755", "/usr/bin/id", program])

    no_mounts = world.policy("exec: {allow: [.]}")

    run = start_as_tester(world, ["attempt", "exec", program], "-p", no_mounts).finish(status=0)

    assert run.lines == ["EPERM"]
    assert start_as_tester(world, [program, "-u"]).finish(status=0).lines == ["2000"]
    assert world.control([program, "-u"], user="tester").lines == ["0"]


def test_nobody_touches_anothers_run_or_the_hosts(world, daemon):
    secret = world.file(world.home / "secret")
    daemon.reload("rules: [{match: {user: tester}, policy: %s}]" % world.policy(f"""
        files: {{write: [., {world.out}, /tmp], read: [{world.root}/state]}}
        network: {{allow: ["unix:/run/sworn-control/*"]}}
    """).path)
    [hosts] = daemon.live_runs
    run = start_as_tester(world, ["sh"], "--observe")
    [own] = [each for each in daemon.live_runs if each.id != hosts.id]

    for target, user in (own, "stranger"), (hosts, "stranger"), (hosts, "tester"):
        for request in ["stop", target.id], ["grant", target.id, "read", "/", "--for", "1h"]:
            assert "not yours" in world.sworn(*request, status=2, user=user).stderr
    run.process.stdin.write(f"sworn stop {own.id} 2>&1; attempt read {secret}\n".encode())

    assert "a watched process may not" in run.read_line()
    assert run.read_line() == "EACCES"
    world.sworn("stop", own.id, user="tester")
    assert run.finish(status=128 + signal.SIGKILL).receipt["run"]["ended_by"] == "stop"


def test_without_a_daemon_the_user_is_told_what_to_do(world):
    assert "Use sudo" in world.sworn("run", "--", "true", user="tester", status=125).stderr
