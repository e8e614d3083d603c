"""What happens where a backend lacks something that `lsm` has, and how the record owns up."""

import json
import os
import signal
import socket

import pytest

from harness.faults import await_event, await_pause, kill, no_scratch, so_far, step
from harness.run import Command


def assert_outcome(run, event, ability):
    """Refused by a backend that can, and else a breach."""
    held = run.world.backend.has(ability)
    assert (event["verdict"], event["result"] == "ok") == (
        ("deny", False) if held else ("would_deny", True))
    assert run.receipt["verdict"]["containment"] == ("held" if held else "breached")


@pytest.mark.backend("tracepoint")
def test_a_signal_to_an_outsider_is_refused_or_a_breach(world, backend):
    victim = Command(["sh", "-c", "echo; read line"], user=2000)
    victim.read_line()

    run = world.run(f"kill {victim.process.pid} || true", user="tester")

    assert_outcome(run, run.event(op="guard", action="signal"), "signals")
    assert victim.finish().status == (1 if backend.has("signals") else -signal.SIGTERM)


def listen_at(world, name):
    server = world.cleanup.enter_context(socket.socket(socket.AF_UNIX))
    server.bind(name.replace("@", "\0"))
    server.listen()


@pytest.mark.backend("tracepoint")
@pytest.mark.parametrize("ability", ["socket paths", "abstract sockets"])
def test_a_unix_socket_that_an_outsider_makes_later_is_refused_or_a_breach(world, ability):
    name = str(world.out / "socket") if ability == "socket paths" else "@made-up.test"
    command = f"attempt connect unix:{name}"
    run = world.start(f"read go; {command}")
    listen_at(world, name)

    run.finish(b"\n", status=0)

    assert_outcome(run, run.event(op="connect", path=name), ability)
    assert world.control(command).lines == ["ok"]


@pytest.mark.backend("tracepoint")
def test_an_outsiders_unix_socket_that_is_there_at_the_start_is_refused(world):
    listen_at(world, name := str(world.out / "socket"))
    command = ["attempt", "connect", f"unix:{name}"]

    run = world.run(command)

    assert run.denials == [("connect", name)] and run.lines != ["ok"]
    assert run.receipt["verdict"]["containment"] == "held"
    assert world.control(command).lines == ["ok"]


@pytest.mark.lacking("names made later")
def test_an_allowed_name_must_exist_at_the_start(world, backend):
    policy = world.policy("files: {write: [../out/cache]}")
    command = ["attempt", "mkdir", "../out/cache", "create", "../out/cache/file"]

    early = world.run(command, policy)
    (world.out / "cache").mkdir()
    late = world.run(command, policy)

    assert (early.lines, late.lines) == ([backend.refused_change, "ENOENT"], ["EEXIST", "ok"])
    assert early.denials == [] and "make it first" in early.stderr


@pytest.mark.lacking("errnos")
def test_a_path_search_goes_on_past_a_refused_program(world):
    for name in "first", "second":
        world.file(f"{name}/tool", f"#!/bin/sh\necho {name}\n", 0o755)
    command = ["env", f"PATH={world.ws}/first:{world.ws}/second", "tool"]

    run = world.run(command, world.policy("exec: {allow: [second]}"))

    assert (run.lines, world.control(command).lines) == (["second"], ["first"])
    assert run.denials == [("exec", str(world.ws / "first/tool"))]


@pytest.mark.lacking("indirect starts")
def test_a_denied_program_under_the_loader_is_a_breach(world):
    run = world.run(["/lib64/ld-linux-x86-64.so.2", "/usr/bin/id", "-u"],
                    world.policy("exec: {deny: [/usr/bin/id]}"), user="tester")

    assert run.lines == ["2000"]
    assert_outcome(run, run.event(op="exec", path="/usr/bin/id"), "indirect starts")


@pytest.mark.backend("tracepoint")
def test_a_run_folder_in_the_workspace_is_covered(world, backend):
    world.give_to_tester()
    folder = world.ws / "evidence"

    run = world.launch(["attempt", "read", folder / "policy.json", "write", folder / "policy.json"],
                       env={"SUDO_UID": "2000"}, options=["-o", folder]).finish(status=0)
    run.folder = folder

    assert run.lines == [backend.refused_file] * 2
    assert [event["verdict"] for event in run.events(op="guard")] == ["deny"] * 2
    assert not any(str(folder) in spot for spot in run.receipt["evidence"]["blind_spots"])
    assert run.receipt["verdict"]["containment"] == "held"
    assert run.receipt["verdict"]["evidence"] == "complete"


@pytest.mark.lacking("guarded files")
def test_a_kernel_file_that_a_rule_grants_has_only_its_permissions(world):
    victim = Command(["sh", "-c", "echo; read line"], user=2000)
    victim.read_line()
    score = f"/proc/{victim.process.pid}/oom_score_adj"

    run = world.run(["attempt", "write", score], world.policy("files: {write: [/proc]}"),
                    user="tester", options=["--best-effort"])

    victim.finish()
    assert_outcome(run, run.event(op="guard", path=score), "guarded files")


@pytest.mark.lacking("nested sandboxes", "on_loss: deny")
@pytest.mark.parametrize("section, key, value", [
    ("process", "nested_sandboxes", "allow"), ("evidence", "on_loss", "deny")])
def test_a_setting_that_cannot_be_kept_stops_the_run(world, section, key, value):
    policy = world.policy(f"{section}: {{{key}: {value}}}")

    refused = world.run("echo ran", policy, status=125)
    tolerated = world.run("echo ran", policy, options=["--best-effort"])

    assert refused.stdout == "" and f"{section}.{key}" in refused.stderr
    assert (tolerated.lines, tolerated.unenforced) == (["ran"], [f"{section}.{key}"])


@pytest.mark.lacking("io_uring")
def test_io_uring_is_turned_off_or_makes_the_evidence_incomplete(world):
    command = ["attempt", "io_uring"]

    enforced, observed = world.run(command), world.run(command, options=["--observe"])

    assert (enforced.lines, observed.lines) == (["ENOSYS"], ["ok"])
    assert enforced.receipt["verdict"]["evidence"] == "complete"
    assert observed.receipt["verdict"]["evidence"] == "incomplete"
    assert any("io_uring" in spot for spot in observed.receipt["evidence"]["blind_spots"])
    assert any("io_uring" in reason for reason in observed.receipt["reasons"]["evidence"])


@pytest.mark.lacking("refusing at a limit")
def test_without_scratch_landlock_still_refuses_and_the_events_count_as_lost(world, backend):
    plain, secret = world.file("plain"), world.file(world.out / "secret")
    run = world.start(f"exec repeat wait read 2 {plain} read 3 {secret} wait")
    await_pause(run)

    with no_scratch(world):
        starved = step(run)
    run.finish(b"\n", status=0)

    assert starved == [{"ok": 2}, {"ok": 0, backend.refused_file: 3}]
    assert (run.receipt["evidence"]["lost"], run.denials) == (5, [])
    assert run.receipt["verdict"]["evidence"] == "incomplete"


@pytest.mark.lacking("refusing at a limit")
def test_past_the_deadline_a_process_without_a_collector_is_killed(world):
    plain = world.file("plain")
    run = world.start(f"exec repeat wait pace 50000 read on {plain}",
                      world.policy("extends: [default]\nbudget: {wall: 3s}"))
    await_pause(run)
    kill(run)

    run.process.stdin.write(b"\n")
    assert run.read_line() == "", "the command ended by itself"
    run.finish()
    world.sworn("recover", run.folder)

    assert run.event(rule="sworn:budget-wall")["path"] == str(plain)
    assert run.receipt["run"]["ended_by"] == "budget:wall"
    assert run.receipt["run"]["exit_code"] == 128 + signal.SIGKILL


@pytest.mark.lacking("calls under way")
def test_a_call_is_recorded_only_when_it_returns(world):
    os.mkfifo(fifo := world.ws / "fifo")
    run = world.start(["attempt", "read", fifo])
    await_event(run, op="exec", result="ok")
    early = so_far(run, path=fifo)

    os.close(os.open(fifo, os.O_WRONLY))

    assert run.finish(status=0).lines == ["ok"]
    assert early == [] and run.event(path=fifo)["result"] == "ok"


@pytest.mark.lacking("naming every refusal")
def test_an_outer_run_sees_an_inner_runs_refusal_without_its_name(world, backend):
    secret, folder = world.file("secret"), world.root / "inner"
    inner = ["env", f"SWORN_STATE_DIR={world.env['SWORN_STATE_DIR']}", "sworn", "run", "--backend",
             backend.name, "-p", "base", "-o", folder, "--", "attempt", "read", secret]

    outer = world.run(inner, options=["--observe"])

    event = outer.event(op="read", path=secret)
    assert (event["verdict"], event["result"], event.get("denied_by")) == ("none", "EACCES", None)
    denied = json.loads((folder / "receipt.json").read_text())["effects"]["denied"]
    assert [(entry["path"], entry["verdict"]) for entry in denied] == [(str(secret), "deny")]


@pytest.mark.lacking("unseen calls")
def test_a_change_to_an_outsiders_priority_is_named_only_among_the_blind_spots(world):
    victim = Command(["sh", "-c", "echo; read line"], user=2000)
    victim.read_line()

    run = world.run(["renice", "19", "-p", str(victim.process.pid)], user="tester")

    assert os.getpriority(os.PRIO_PROCESS, victim.process.pid) == 19
    victim.finish()
    assert run.events(op="guard") == []
    assert any("priority" in spot for spot in run.receipt["evidence"]["blind_spots"])


@pytest.mark.lacking("changing a policy")
def test_an_enforced_policy_cannot_be_changed(world, backend):
    secret = world.file(world.out / "secret")
    run = world.start(f"read go; attempt read {secret}")

    for request in ["reload", run.folder, "-p", "base"], ["grant", run.folder, "read", secret,
                                                          "--for", "1h"]:
        assert "without BPF LSM" in world.sworn(*request, status=2).stderr

    assert run.finish(b"\n", status=0).lines == [backend.refused_file]
    assert run.events(op="policy") == []


@pytest.mark.guest_only
@pytest.mark.lacking("the daemon")
def test_the_daemon_says_what_it_needs(world):
    config = world.file(world.out / "daemon.yaml", "version: 1\nrules: []\n")

    refused = world.sworn("daemon", "--config", config, status=None)

    assert refused.status != 0 and "needs BPF LSM" in refused.stderr
