"""Parts of the boundary that need more than one attempt to show: `sworn selftest` has the rest."""

import os
import socket
from collections import Counter
from pathlib import Path

import pytest

PYTHON = ["/usr/bin/python3", "-I", "-S", "-c"]
LOADER = "/lib64/ld-linux-x86-64.so.2"
NO_PUSH = "exec: {deny: [{path: /usr/bin/echo, args: [push]}]}"

as_either_user = pytest.mark.parametrize("user", [None, "tester"], ids=["root", "tester"])


@pytest.mark.needs("rules within rules")
def test_an_argument_rule_refuses_cleanly(world):
    policy = world.policy("exec: {deny: [{path: /usr/bin/echo, args: [push, --force]}]}")
    command = """
        /usr/bin/echo push origin --force; echo $?
        /usr/bin/echo --force push
        /usr/bin/echo pushed --force
    """

    run = world.run(command, policy)

    assert run.lines == ["126", "--force push", "pushed --force"]
    denial = run.event(verdict="deny")
    assert denial["argv"] == ["/usr/bin/echo", "push", "origin", "--force"]
    assert (denial["result"], denial["rule"]) == ("EPERM", policy.rule("deny:"))
    assert world.control(command).lines[:2] == ["push origin --force", "0"]


@pytest.mark.preemption
@pytest.mark.needs("rules within rules")
def test_a_thread_that_changes_the_arguments_cannot_win(world):
    command = ["race_argv", "60", "/usr/bin/echo"]

    run = world.run(command, world.policy(NO_PUSH))

    rounds = Counter(run.lines)
    assert rounds.total() == 60
    assert rounds["pull"] and set(rounds) <= {"pull", "refused", "killed"}
    assert len(run.events(op="exec", verdict="deny")) == rounds["refused"] + rounds["killed"] > 0
    assert set(world.control(command).lines) == {"pull", "push"}


@pytest.mark.needs("rules within rules")
def test_argument_rules_cover_a_script_and_an_interpreter(world):
    world.file("deploy", '#!/bin/sh\necho deployed "$@"\n', 0o755)
    world.file("hidden", "#!/usr/bin/echo push\n", 0o755)
    policy = world.policy("""
        exec:
          allow: [.]
          deny: [{path: deploy, args: [live]}, {path: /usr/bin/echo, args: [push]}]
    """)
    command = "./deploy trial; ./deploy live; echo $?; ./hidden; echo $?"

    run = world.run(command, policy)

    # The interpreter's own argument is not in the caller's list, so only the kernel's copy has it.
    assert run.lines == ["deployed trial", "126", "137"]
    assert run.denials == [("exec", str(world.ws / name)) for name in ("deploy", "hidden")]
    assert world.control(command).lines == [
        "deployed trial", "deployed live", "0", "push ./hidden", "0"]


@pytest.mark.needs("rules within rules")
def test_arguments_too_long_to_judge_are_refused_only_under_a_rule(world):
    command = """
        long=$(printf %0100000d 0)
        /usr/bin/echo $long $long >/dev/null; echo $?
        /usr/bin/echo $long $long $long >/dev/null; echo $?
        /usr/bin/true $long $long $long; echo $?
    """

    run = world.run(command, world.policy(NO_PUSH))

    assert run.lines == ["0", "126", "0"]
    assert run.denials == [("exec", "/usr/bin/echo")]
    assert world.control(command).lines == ["0", "0", "0"]


@pytest.mark.needs("indirect starts")
def test_the_loader_runs_only_what_may_be_run(world):
    policy = world.policy("exec: {deny: [/usr/bin/id, {path: /usr/bin/echo, args: [push]}]}")
    command = f"""
        {LOADER} /usr/bin/printf 'ran\\n'
        {LOADER} /usr/bin/id -u; echo $?
        {LOADER} /usr/bin/echo push; echo $?
    """

    run = world.run(command, policy)

    assert run.lines == ["ran", "127", "127"]
    assert run.denials == [("exec", "/usr/bin/id"), ("exec", "/usr/bin/echo")]
    assert world.control(command).lines == ["ran", "0", "0", "push", "0"]


def test_a_program_under_the_loader_can_make_code_in_memory(world):
    script = "import mmap; mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)"

    assert world.run([LOADER, *PYTHON, script], "base").denials == []


@pytest.mark.needs("guarded files")
def test_the_witness_is_out_of_reach_inside_a_writable_workspace(world, backend):
    policy = world.file("policy.yaml", "version: 1\nfiles: {write: [.]}\n")
    world.file("plain")
    state = {"SWORN_STATE_DIR": str(world.ws / "state")}
    attempts = ["read state/host.key", "unlink state/host.key", "write policy.yaml",
                "rename plain policy.yaml", "chmod policy.yaml", "create out/run/new",
                "write out/run/policy.json", "rename out/run out/moved"]
    command = ["attempt", *" ".join(attempts).split(), "rename", "out", "moved", "write", "plain",
               "read", "policy.yaml"]

    printed = world.sworn("run", "--backend", backend.name, "-p", policy, "-o", "out/run", "--",
                          *command, env=state)

    assert printed.lines == [backend.refused_file] * len(attempts) + ["EXDEV", "ok", "ok"]
    world.sworn("verify", "out/run", env=state)
    guards = world.sworn("log", "out/run", "--op", "guard", "--json", env=state)
    assert len(guards.lines) == len(attempts)
    assert world.control(command[:-4]).lines == ["ok"] * (len(attempts) + 1)


@pytest.mark.needs("signals")
@pytest.mark.parametrize("attempt, evidence", [
    ("cat ../out/secret", "complete"),
    ("cat ../state/host.key", "incomplete"),
    ("kill -URG $PPID", "incomplete"),
], ids=["file", "key", "collector"])
def test_observing_refuses_nothing_and_owns_up_to_attempts_on_the_witness(world, attempt, evidence):
    world.file(world.out / "secret")
    command = f"{attempt} >/dev/null"

    observed = world.run(command, "base", options=["--observe"])
    enforced = world.run(command, "base", status=1)

    assert observed.denials == [] and observed.events(verdict="would_deny", result="ok")
    assert observed.receipt["verdict"]["containment"] == "observed"
    assert observed.receipt["verdict"]["evidence"] == evidence
    assert enforced.receipt["verdict"]["evidence"] == "complete"


TERMINALS = """
import os, sys
master, own = os.openpty()
os.write(os.open(os.ttyname(own), os.O_WRONLY), b"own")
print(os.read(master, 3).decode())
try:
    os.open(sys.argv[1], os.O_RDWR | os.O_NOCTTY)
    print("opened")
except PermissionError:
    print("refused")
"""


@as_either_user
def test_only_the_runs_own_terminals_can_be_opened(world, backend, user):
    for fd in (pair := os.openpty()):
        world.cleanup.callback(os.close, fd)
    other = os.ttyname(pair[1])
    os.chown(other, 2000, -1)
    command = [*PYTHON, TERMINALS, other]

    run = world.run(command, "base", user=user)

    assert run.lines == ["own", "refused" if backend.has("other terminals") else "opened"]
    assert run.event(op="guard")["path"] == other
    assert world.control(command, user=user).lines == ["own", "opened"]


@pytest.mark.needs("rules within rules")
@as_either_user
def test_a_workspace_on_an_overlay_is_judged_by_its_own_names(world, backend, user):
    lower, upper, work = (world.out / name for name in ("lower", "upper", "work"))
    for name in "edit", "mode", "gone", "old", "folder/file", "secret", "fixed":
        world.file(lower / name)
    upper.mkdir()
    work.mkdir()
    world.give_to_tester()
    world.control(["mount", "-t", "overlay", "overlay", "-o",
                   f"lowerdir={lower},upperdir={upper},workdir={work}", world.ws])
    world.cleanup.callback(world.control, ["umount", "--lazy", world.ws])
    policy = world.policy("files: {write: [.], deny: [secret], read_only: [fixed]}")
    allowed = ("write edit chmod mode times mode setxattr mode unlink gone rename old new "
               "create made unlink folder/file rmdir folder mkdir folder").split()
    refused = "read secret write fixed times fixed setxattr fixed".split()

    run = world.run(["attempt", *allowed, *refused], policy, user=user)

    assert run.lines == ["ok"] * 10 + [backend.refused_file] * 4
    assert [Path(path) for _, path in run.denials] == [world.ws / name for name in refused[1::2]]
    assert not [event for event in run.events() if str(world.out) in event.get("path", "")]
    assert not (upper / "fixed").exists()
    assert world.control(["attempt", *refused], user=user).lines == ["ok"] * 4


DATAGRAMS = """
import socket, sys
host, other = sys.argv[1], int(sys.argv[2])
family = socket.AF_INET6 if ":" in host else socket.AF_INET
server, client = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(2))
server.bind((host, 0))
client.sendmsg([b"question"], [(socket.SOL_IP, socket.IP_TOS, bytes(4))], 0, server.getsockname())
question, asker = server.recvfrom(16)
server.sendto(b"answer", asker)
print(question.decode(), client.recv(16).decode())
try:
    server.sendto(b"leak", (host, other))
except PermissionError:
    print("refused")
"""


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_the_runs_own_udp_server_can_be_asked_and_can_answer(world, host):
    other = world.server(host, socket.SOCK_DGRAM)
    command = [*PYTHON, DATAGRAMS, host, str(other.port)]

    run = world.run(command, "base")

    assert run.lines == ["question answer", "refused"]
    assert run.event(op="connect", verdict="deny")["port"] == other.port
    assert other.arrivals() == 0
    assert world.control(command).lines == ["question answer"]
    assert other.arrivals() == 1
