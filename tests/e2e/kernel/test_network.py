"""Local communication under policies that grant no outside network."""

import pytest

WAKE_ACROSS_THREADS = """
import asyncio
print(asyncio.run(asyncio.wait_for(asyncio.to_thread(str, "woken"), 100)))
"""
EXEC_SYNC = "process.stdout.write(require('child_process').execSync('echo woken'))"


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-c", WAKE_ACROSS_THREADS],
    ["node", "-e", EXEC_SYNC],
], ids=["asyncio", "node"])
def test_socket_pairs_need_no_network(world, command):
    run = world.run(command)

    assert run.lines == ["woken"]
    assert run.denials == run.receipt["findings"] == []


@pytest.mark.smoke
@pytest.mark.parametrize("host, own", [("127.0.0.1", "127.0.0.1:8123"), ("::1", "[::1]:8123")])
def test_only_the_runs_own_loopback_servers_need_no_rule(world, backend, host, own):
    other = world.server(host)
    command = ["attempt", "listen", own, "connect", own, "connect", other.address]

    run = world.run(command)

    assert run.lines == ["ok", "ok", backend.refused_network]
    assert run.event(verdict="deny")["port"] == other.port
    assert other.arrivals() == 0
    world.run(["attempt", "connect", other.address],
              world.policy(f'network: {{allow: ["{other.address}"]}}'))
    world.control(["attempt", "connect", other.address])
    assert other.arrivals() == 2


def test_a_mapped_address_is_judged_and_recorded_as_ipv4(world, backend):
    servers = allowed, _ = world.server("127.0.0.2"), world.server("127.0.0.3")
    command = ["attempt"]
    for server in servers:
        command += ["connect", f"[::ffff:{server.host}]:{server.port}"]

    run = world.run(command, world.policy(f'network: {{allow: ["{allowed.address}"]}}'))

    assert run.lines == ["ok", backend.refused_network]
    assert [event["address"] for event in run.events(op="connect")] == ["127.0.0.2", "127.0.0.3"]
    assert world.control(command).lines == ["ok", "ok"]


@pytest.mark.needs("names made later")
def test_a_unix_socket_is_judged_by_its_name(world, backend):
    policy = world.policy('network: {allow: ["unix:${TMPDIR}/agent-*/s"]}')
    run = world.start("""
        echo $TMPDIR
        read go
        attempt connect unix:$TMPDIR/agent-1/s connect unix:$TMPDIR/other/s
    """, policy)
    temporary = run.read_line()
    agent, other = (world.server(world.ws / temporary / name) for name in ("agent-1/s", "other/s"))
    world.control(["attempt", "connect", other.address])
    assert other.arrivals() == 1

    run.finish(status=0)

    assert run.lines == ["ok", backend.refused_network]
    assert (agent.arrivals(), other.arrivals()) == (1, 0)
    assert run.denials == [("connect", f"{temporary}/other/s")]
    assert run.event(protocol="unix", verdict="allow")["rule"] == policy.rule("allow:")


CONNECT_TWICE = """
import select, socket, sys
client = socket.socket()
client.setblocking(False)
client.connect_ex(("127.0.0.2", int(sys.argv[1])))
select.select([], [client], [])
print(client.connect_ex(("127.0.0.3", int(sys.argv[1]))))
"""


def test_an_address_that_the_kernel_ignored_is_no_proof_of_a_connection(world):
    server = world.server("127.0.0.2")

    run = world.run(["/usr/bin/python3", "-ISc", CONNECT_TWICE, str(server.port)],
                    world.policy('network: {allow: ["127.0.0.0/24"]}'))

    assert run.lines == ["0"] and server.arrivals() == 1
    assert not run.event(op="connect", address="127.0.0.2", result="ok").get("unverified")
    assert all(event.get("unverified") for event in run.events(op="connect", address="127.0.0.3"))
