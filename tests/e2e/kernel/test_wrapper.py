"""`sworn run` as a wrapper: the command gets its user, streams, signals and status, and no more."""

import os
import signal
from pathlib import Path

import pytest

from harness.machine import processes
from harness.run import wait_until

WHO = "id -ru; id -u; id -G; echo $HOME"
TESTER = ["2000", "2000", "2000 2001", "/home/tester"]


@pytest.mark.smoke
@pytest.mark.parametrize("how", [{"user": "tester"}, {"user": "2000"},
                                 {"env": {"SUDO_UID": "2000"}}], ids=["name", "uid", "sudo"])
def test_the_command_has_its_users_ids_groups_and_home(world, how):
    world.give_to_tester()

    run = world.run(f"{WHO}; touch made", **how)

    assert run.lines == TESTER
    assert (world.ws / "made").stat().st_uid == run.event(op="create")["uid"] == 2000


def test_the_caller_keeps_its_own_home(world):
    assert world.run(WHO).lines == world.control(WHO).lines


def test_only_the_user_who_started_a_run_can_read_its_folder(world):
    own, roots = world.run(["true"], env={"SUDO_UID": "2000"}), world.run(["true"], user="tester")

    reach = [word for run in (own, roots) for word in ("read", run.folder / "receipt.json")]
    reach += ["write", own.folder / "receipt.json"]
    assert world.control(["attempt", *reach], user="tester").lines == ["ok", "EACCES", "EACCES"]


@pytest.mark.smoke
@pytest.mark.parametrize("command, status", [
    ("exit 0", 0), ("exit 42", 42), ("exit 255", 255), ("kill -SEGV $$", 128 + signal.SIGSEGV),
    (["./plain"], 126), (["./absent"], 127), (["absent-from-the-path"], 127),
], ids=str)
def test_the_status_is_the_one_a_shell_would_give(world, command, status):
    world.file("plain")

    assert world.run(command, status=status).receipt["run"]["exit_code"] == status


@pytest.mark.parametrize("options, complaint", [
    (["--no-such-option"], "--no-such-option"),
    (["-p", "absent.yaml"], "absent.yaml"),
    (["--user", "no-such-user"], "no-such-user"),
    (["--workspace", "/"], "workspace"),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_a_run_that_cannot_start_exits_125_and_says_why(world, options, complaint):
    run = world.run("echo ran", options=options, status=125)

    assert run.stdout == "" and complaint in run.stderr


def test_an_output_folder_in_use_is_left_alone(world):
    kept = world.file(world.out / "kept")

    refused = world.sworn("run", "-o", world.out, "--", "echo", "ran", status=125)

    assert refused.stdout == "" and list(world.out.iterdir()) == [kept]


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT", "USR1"])
def test_a_signal_to_sworn_reaches_the_command(world, name):
    run = world.start(f"trap 'exit 7' {name}; echo waiting; while :; do sleep 0.1; done")
    assert run.read_line() == "waiting"

    run.process.send_signal(signal.Signals[f"SIG{name}"])

    assert run.finish().status == run.receipt["run"]["exit_code"] == 7


def test_no_signal_is_blocked_or_ignored_on_the_way(world):
    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]

    assert world.run(command).lines == world.control(command).lines


def test_only_kept_variables_are_passed(world):
    given = {"KEPT": "a b", "DROPPED": "made up", "TERM": "dumb", "PYTHONSTARTUP": "x"}
    policy = world.policy("env: {keep: [KEPT, UNSET]}")

    passed = dict(line.split("=", 1) for line in world.run(["env"], policy, env=given).lines)

    assert (passed["KEPT"], passed["TERM"], passed["PATH"]) == ("a b", "dumb", world.env["PATH"])
    assert not passed.keys() & {"DROPPED", "UNSET", "PYTHONSTARTUP", "SWORN_STATE_DIR"}
    assert "DROPPED=made up" in world.control(["env"], env=given).lines


def test_the_temporary_folder_is_private_and_goes_with_the_run(world):
    run = world.run("echo $TMPDIR; stat -c '%U %a' $TMPDIR; mkdir $TMPDIR/a; touch $TMPDIR/a/b",
                    "base", user="tester")

    assert run.lines == [f"/tmp/sworn-{run.receipt['run']['id']}", "tester 700"]
    assert not Path(run.lines[0]).exists()


def test_sworns_own_descriptors_do_not_reach_the_command(world):
    command = ["ls", "/proc/self/fd"]

    assert world.run(command).lines == world.control(command).lines == ["0", "1", "2", "3"]


def test_a_descriptor_that_the_caller_left_open_does_not_reach_the_command(world):
    with world.file(world.out / "secret").open() as secret:
        stray = {"pass_fds": [secret.fileno()]}
        command = ["readlink", f"/proc/self/fd/{secret.fileno()}"]

        assert world.run(command, status=1, **stray).lines == []
        assert world.control(command, **stray).lines == [secret.name]


def test_standard_streams_pass_through_untouched(world):
    data = bytes(range(256)) * 1024

    run = world.launch("cat; echo complaint >&2", options=["-q"]).finish(data, status=0)

    assert run.raw_stdout == data
    assert run.later_stderr == "complaint\n"


@pytest.mark.slow
def test_the_summary_stays_short_after_a_busy_run(world):
    for number in range(40):
        world.file(world.out / f"secret{number}")

    run = world.run("""
        for n in $(seq 0 39); do
            mkdir folder$n; echo $n >folder$n/file; echo $n >file$n
            read line <../out/secret$n
        done 2>/dev/null
        true
    """)

    assert len(run.denials) == len(run.receipt["effects"]["denied"]) == 40
    assert run.stdout == ""
    assert 3 < len(run.later_stderr.splitlines()) < 25
    assert "secret" in run.stderr


def test_a_survivor_is_listed_and_ended(world):
    # The shell leaves only once the survivor is in a session of its own.
    script = """
        rm -f born; mkfifo born
        setsid sh -c 'echo $$ >born; exec sleep 999' >/dev/null 2>&1 &
        cat born
    """

    run = world.run(script)

    survivor = int(run.stdout)
    assert survivor not in processes()
    assert [entry["pid"] for entry in run.receipt["teardown"]["survivors"]] == [survivor]
    assert run.event(op="exit", pid=survivor)["signal"] == signal.SIGKILL
    assert world.run(["true"]).receipt["teardown"] == {"survivors": [], "clean": True}
    unwatched = int(world.control(script).stdout)
    assert unwatched in processes()
    os.kill(unwatched, signal.SIGKILL)
    # A signal only starts an end, and the search for leaks comes next.
    wait_until(lambda: unwatched not in processes(), "its end")
