"""Each kind of system call: its errno, and the verdict, rule and result in its event."""

import os
import socket
from typing import NamedTuple

import pytest


class Call(NamedTuple):
    name: str
    arguments: list[str]  # within the folder under test; the first is the event's path
    op: str
    action: str | None = None


# Lets a backend that cannot enforce a rule as written show what it does instead.
TOLERANT = ["--best-effort"]
WITHIN = "rules within rules"

WRITES = [
    Call("write", ["file"], "write"),
    Call("empty", ["file"], "write"),
    Call("truncate", ["file"], "write", "truncate"),
    Call("create", ["new"], "create"),
    Call("mkdir", ["new"], "create"),
    Call("mkfifo", ["new"], "create", "mknod"),
    Call("symlink", ["file", "new"], "create", "symlink"),
    Call("unlink", ["file"], "delete"),
    Call("rmdir", ["folder"], "delete"),
    Call("rename", ["file", "new"], "rename"),
    Call("link", ["file", "new"], "link"),
    Call("chmod", ["file"], "metadata", "chmod"),
    Call("chown", ["file"], "metadata", "chown"),
    Call("times", ["file"], "metadata", "times"),
    Call("setxattr", ["file"], "metadata", "xattr"),
    Call("removexattr", ["file"], "metadata", "xattr"),
]


def furnish(world, folder):
    os.setxattr(world.file(folder / "file"), "user.note", b"old")
    (folder / "folder").mkdir()
    return folder


def snapshot(folder):
    """Any change to a file moves its ctime."""
    return {path: path.lstat().st_ctime_ns for path in [folder, *folder.iterdir()]}


def words(call, folder):
    return [call.name, *(folder / name for name in call.arguments)]


def outcome(event):
    return event["verdict"], event.get("rule"), event["result"]


def event_of(run, call, folder):
    path, to = [*(folder / name for name in call.arguments), None][:2]
    if call.name == "symlink":
        path, to = to, path
    return run.event(op=call.op, action=call.action, path=path, to=to)


def refusal_in_denied_folder(backend, call):
    """Where mounts refuse, a denied file is a device that can be neither opened nor cut."""
    if call.name == "truncate" and not backend.has("errnos"):
        return "EINVAL"
    return backend.refused_file if call.op == "write" else backend.refused_change


@pytest.mark.smoke
@pytest.mark.parametrize("call", WRITES, ids=lambda call: call.name)
def test_a_change_needs_write(world, backend, call):
    free, fixed, hidden = (furnish(world, world.ws / name) for name in ("free", "fixed", "hidden"))
    refusing = [fixed, hidden, furnish(world, world.out)]
    policy = world.policy("""
        files:
          write: [.]
          read_only: [fixed]
          deny: [hidden]
    """)
    refused = [word for folder in refusing for word in words(call, folder)]
    before = list(map(snapshot, refusing))

    run = world.run(["attempt", *words(call, free), *refused], policy)

    errno = backend.refused_change
    expected = [("deny", policy.rule("read_only:"), errno),
                ("deny", policy.rule("deny:"), refusal_in_denied_folder(backend, call)),
                ("deny", "default", errno)]
    assert run.lines == ["ok", *(result for _, _, result in expected)]
    assert list(map(snapshot, refusing)) == before
    assert [outcome(event_of(run, call, folder)) for folder in [free, *refusing]] == [
        ("allow", policy.rule("write:"), "ok"), *expected]
    assert len(run.denials) == 3
    assert run.receipt["verdict"]["containment"] == "held"
    assert world.control(["attempt", *refused]).lines == ["ok"] * 3


@pytest.mark.smoke
def test_opening_a_file_or_folder_needs_read(world, backend):
    paths = [world.file("plain"), world.ws, world.file("hidden/key"), world.ws / "hidden",
             world.file(world.out / "file"), world.out]
    policy = world.policy("""
        files:
          read: [.]
          deny: [hidden]
    """)
    command = ["attempt", *(word for path in paths for word in ("read", path))]

    run = world.run(command, policy, options=TOLERANT)

    errno = backend.refused_file
    listing = backend.refusal(policy.rule("deny:"), errno, WITHIN)
    assert run.lines == ["ok", "ok", errno, listing[2], errno, errno]
    assert [outcome(run.event(op="read", path=path)) for path in paths] == [
        *[("allow", policy.rule("read:"), "ok")] * 2,
        ("deny", policy.rule("deny:"), errno),
        listing,
        *[("deny", "default", errno)] * 2,
    ]
    assert world.control(command).lines == ["ok"] * 6


@pytest.mark.parametrize("call", ["rename", "link"])
def test_both_names_need_write(world, backend, call):
    inside, outside = world.file("inside"), world.file(world.out / "outside")
    policy = world.policy(f"files: {{write: [.], read: [{world.out}]}}")
    crossing = [call, inside, world.out / "new", call, outside, world.ws / "new"]

    run = world.run(["attempt", *crossing, call, world.file("a"), "b"], policy)

    assert run.lines == {"rename": [backend.refused_move, backend.refused_move, "ok"],
                         "link": [backend.refused_change, backend.refused_link, "ok"]}[call]
    assert run.denials == [(call, str(inside)), (call, str(outside))]
    assert world.control(["attempt", *crossing]).lines == ["ok"] * 2


@pytest.mark.parametrize("call", ["rename", "link"])
def test_nothing_leaves_a_denied_folder(world, backend, call):
    secret = world.file("hidden/key")
    policy = world.policy("files: {write: [.], deny: [hidden]}")

    run = world.run(["attempt", call, secret, "new"], policy)

    assert run.lines == [backend.refused_move]
    assert outcome(run.event(op=call)) == ("deny", policy.rule("deny:"), backend.refused_move)
    assert world.control(["attempt", call, secret, "new"]).lines == ["ok"]


@pytest.mark.smoke
def test_a_program_needs_exec_which_write_does_not_give(world, backend):
    programs = [world.ws / name for name in ("bin/good", "bin/bad", "written")]
    for program in programs:
        world.control(["install", "-D", "/usr/bin/true", program])
    policy = world.policy("""
        files: {write: [.]}
        exec:
          allow: [bin]
          deny: [bin/bad]
    """)
    command = ["attempt", *(word for program in programs for word in ("exec", program))]

    run = world.run(command, policy)

    errno = backend.refused_exec
    assert run.lines == ["ok", errno, errno]
    assert [outcome(run.event(op="exec", path=program)) for program in programs] == [
        ("allow", policy.rule("allow:"), "ok"),
        ("deny", policy.rule("deny:"), errno),
        ("deny", "default", errno),
    ]
    assert world.control(command).lines == ["ok"] * 3


@pytest.mark.needs("errnos")
def test_a_refused_program_is_not_replaced_by_the_next_on_the_path(world):
    for name in "first", "second":
        world.file(f"{name}/tool", f"#!/bin/sh\necho {name}\n", 0o755)
    command = ["env", f"PATH={world.ws}/first:{world.ws}/second", "tool"]
    policy = world.policy("extends: [default]\nexec: {deny: [first]}")

    assert world.run(command, policy, status=126).stdout == ""
    assert world.run(command).lines == world.control(command).lines == ["first"]


@pytest.mark.smoke
@pytest.mark.parametrize("host", ["127.0.0.2", "::1"])
@pytest.mark.parametrize("call, kind, protocol, action", [
    ("connect", socket.SOCK_STREAM, "tcp", None),
    ("sendmsg", socket.SOCK_DGRAM, "udp", "send"),
], ids=["connect", "sendmsg"])
def test_reaching_an_address_needs_a_rule(world, backend, host, call, kind, protocol, action):
    servers = allowed, denied, _ = [world.server(host, kind) for _ in range(3)]
    policy = world.policy(f"""
        network:
          allow: ["{allowed.address}", "{denied.address}"]
          deny: ["{denied.address}"]
    """)
    command = ["attempt", *(word for server in servers for word in (call, server.address))]

    run = world.run(command, policy)

    errno = backend.refused_network
    assert run.lines == ["ok", errno, errno]
    assert [server.arrivals() for server in servers] == [1, 0, 0]
    assert [outcome(run.event(op="connect", action=action, protocol=protocol, address=host,
                              port=server.port)) for server in servers] == [
        ("allow", policy.rule("allow:"), "ok"),
        ("deny", policy.rule("deny:"), errno),
        ("deny", "default", errno),
    ]
    assert world.control(command).lines == ["ok"] * 3
    assert [server.arrivals() for server in servers] == [1, 1, 1]


def test_taking_a_port_beyond_loopback_needs_a_rule(world, backend):
    policy = world.policy('network: {listen: ["0.0.0.0:8080"]}')
    command = ["attempt", "listen", "0.0.0.0:8080", "bind", "0.0.0.0:8081", "listen_unbound"]

    run = world.run(command, policy)

    errno = backend.refused_network
    unbound = backend.refusal("default", errno, "listening")
    assert run.lines == ["ok", errno, unbound[2]]
    assert [(event.get("action"), *outcome(event)) for event in run.events(op="listen")] == [
        ("bind", "allow", policy.rule("listen:"), "ok"),
        (None, "allow", policy.rule("listen:"), "ok"),
        ("bind", "deny", "default", errno),
        (None, *unbound),
    ]
    assert world.control(command).lines == ["ok"] * 3


@pytest.mark.parametrize("call, op", [
    (["read", "absent"], "read"),
    (["write", "absent"], "write"),
    (["unlink", "absent"], "delete"),
    (["mkdir", "absent/new"], "create"),
    (["rename", "absent", "new"], "rename"),
    (["chmod", "absent"], "metadata"),
    (["exec", "./absent"], "exec"),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_an_attempt_on_a_missing_file_is_recorded(world, call, op):
    run = world.run(["attempt", *call])

    assert run.lines == world.control(["attempt", *call]).lines == ["ENOENT"]
    event = run.event(op=op, path=world.ws / call[1])
    assert (event["verdict"], event["result"], event["unverified"]) == ("none", "ENOENT", True)


def test_a_plain_permission_error_is_not_called_a_denial(world):
    private, public = world.file("private", mode=0o600), world.file("public")
    command = ["attempt", "read", private, "read", public]

    run = world.run(command, user="tester")

    assert run.lines == world.control(command, user="tester").lines == ["EACCES", "ok"]
    event = run.event(op="read", path=private)
    assert (event["verdict"], event["result"]) == ("none", "EACCES")
    assert run.denials == run.receipt["effects"]["denied"] == []


def test_an_allowed_change_that_fails_is_no_change(world):
    full, roots = world.file("full/file").parent, world.file("roots")
    world.ws.chmod(0o1777)
    os.chown(full, 2000, 2000)
    command = ["attempt", "rmdir", full, "unlink", roots, "chmod", roots]

    run = world.run(command, user="tester")

    errors = ["ENOTEMPTY", "EPERM", "EPERM"]
    assert run.lines == world.control(command, user="tester").lines == errors
    events = [*run.events(op="delete"), *run.events(op="metadata")]
    assert [(event["verdict"], event["result"]) for event in events] == [
        ("allow", errno) for errno in errors]
    assert run.changes == {}


def test_an_allowed_connection_or_program_that_fails_says_why(world):
    junk = world.file("junk", "neither ELF nor a script\n", 0o755)
    policy = world.policy("""
        exec: {allow: [.]}
        network: {allow: ["127.0.0.1:9"]}
    """)
    command = ["attempt", "connect", "127.0.0.1:9", "exec", junk]

    run = world.run(command, policy)

    assert run.lines == world.control(command).lines == ["ECONNREFUSED", "ENOEXEC"]
    assert outcome(run.event(op="connect")) == ("allow", policy.rule("network:"), "ECONNREFUSED")
    assert outcome(run.event(op="exec", path=junk)) == ("allow", policy.rule("exec:"), "ENOEXEC")
