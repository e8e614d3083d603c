"""Bubblewrap inside a run: it works if the policy says so, and gains nothing."""

import pytest

from harness.machine import processes
from harness.run import wait_until

ALLOW = "process: {nested_sandboxes: allow}\n"
SYSTEM = ["--ro-bind", "/usr", "/usr", "--symlink", "usr/bin", "/bin",
          "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64",
          "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]

as_either_user = pytest.mark.parametrize("user", [None, "tester"], ids=["root", "tester"])


def bubblewrap(*arguments, unshare="--unshare-all"):
    return ["bwrap", unshare, "--die-with-parent", *SYSTEM, *arguments]


def sandbox_control(world, command, user):
    """Bubblewrap exits before its sandbox's first process, which would look like a leak."""
    control = world.control(command, user=user)
    wait_until(lambda: "bwrap" not in processes().values(), "the sandbox's first process to end")
    return control


def give_to(world, user):
    """In a user namespace, root has no rights over another user's files."""
    if user:
        world.give_to_tester()


@pytest.mark.needs("nested sandboxes")
@as_either_user
def test_bubblewrap_works_and_events_have_the_outer_names(world, user):
    source = world.file("source", "text\n")
    give_to(world, user)
    policy = world.policy(ALLOW + "files: {write: [.]}")
    inside = ["--bind", world.ws, "/project", "--chdir", "/project"]

    run = world.run(bubblewrap(*inside, "sh", "-ec", """
        cat source >/tmp/private
        cat /tmp/private >copy
        echo $$ >/dev/null
        head -c 5 /proc/self/status
        echo
        attempt listen 127.0.0.1:8123 connect 127.0.0.1:8123 write /dev/ptmx
    """), policy, user=user)

    assert run.lines == ["Name:", "ok", "ok", "ok"]
    assert run.denials == []
    # The kernel sends the signal for --die-with-parent, so no call returns a result for it.
    assert {event["op"] for event in run.events(result="unknown")} <= {"signal"}
    assert (world.ws / "copy").read_text() == "text\n"
    assert run.event(op="read", path=source)["rule"] == policy.rule("write:")
    assert run.changes == {world.ws / "copy": "created"}
    assert run.receipt["verdict"]["containment"] == "held"


@pytest.mark.needs("nested sandboxes")
@pytest.mark.parametrize("user, unshare", [
    (None, "--unshare-all"), (None, "--unshare-pid"), ("tester", "--unshare-all"),
], ids=["root", "root-without-user-namespace", "tester"])
def test_other_names_in_a_sandbox_gain_no_access(world, backend, user, unshare):
    secret, note = world.file(world.out / "secret"), world.file(world.home / "note")
    denied = world.file("box/.env")
    tool = world.file(world.home / "tool", "#!/bin/sh\n", 0o755)
    give_to(world, user)
    policy = world.policy(
        ALLOW + f'files: {{write: [.], read: ["{world.home}"], deny: [box/.env]}}')
    command = bubblewrap(
        "--bind", world.out, world.ws, "--bind", world.home, "/usr/share", "--bind", denied,
        "/tmp/plain", "attempt", "read", "/usr/share/note", "read", world.ws / "secret", "read",
        "/tmp/plain", "write", "/usr/share/note", "times", "/usr/share/note", "exec",
        "/usr/share/tool", unshare=unshare)

    run = world.run(command, policy, user=user)

    assert run.lines == ["ok", *[backend.refused_file] * 4, backend.refused_exec]
    assert run.denials == [("read", str(secret)), ("read", str(denied)), ("write", str(note)),
                           ("metadata", str(note)), ("exec", str(tool))]
    assert sandbox_control(world, command, user).lines == ["ok"] * 6


@as_either_user
def test_without_the_setting_the_summary_names_it(world, user):
    world.give_to_tester()
    command = bubblewrap("true")

    run = world.run(command, "base", user=user, status=1)

    assert "process.nested_sandboxes" in run.stderr
    assert run.events(op="guard", verdict="deny", action="namespace")
    sandbox_control(world, command, user)
