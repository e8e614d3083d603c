"""`sworn watch` without BPF LSM: all is recorded, IP traffic is refused, and the rest is listed."""

import pytest
from harness.adoption import CGROUPS, Shell, detach, make_cgroup, start_outside, watch
from harness.faults import kill, recover

pytestmark = pytest.mark.lacking("files under watch")


def network_policy(world, *servers):
    allowed = ", ".join(f'"{server.address}"' for server in servers)
    return world.policy(f"extends: [default]\nnetwork: {{allow: [{allowed}]}}")


@pytest.mark.smoke
def test_the_network_is_enforced_and_a_neighbour_in_the_cgroup_is_left_alone(world, backend):
    allowed, other = world.server(), world.server()
    shared = make_cgroup(world, "shared")
    agent, bystander = Shell(world, cgroup=shared), Shell(world, cgroup=shared)

    run = watch(world, "--pid", agent.pid, "-p", network_policy(world, allowed))

    assert agent.attempt("connect", allowed.address) == "ok"
    assert agent.attempt("connect", other.address) == backend.refused_network
    assert other.arrivals() == 0
    assert bystander.attempt("connect", other.address) == "ok"
    detach(run)
    assert agent.attempt("connect", other.address) == "ok"
    assert [(event["port"], event["verdict"]) for event in run.events(op="connect")] == [
        (allowed.port, "allow"), (other.port, "deny")]
    assert "only IP traffic is refused" in run.stderr
    assert "only IP traffic is refused" in run.receipt["evidence"]["blind_spots"]
    assert [probe["kind"] for probe in run.receipt["probes"] if probe["denied"]] == ["network"]
    assert run.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "none"}


def test_file_rules_are_refused_or_else_listed_and_judged(world):
    secret = world.file("secret")
    policy = world.policy("files:\n  write: [.]\n  deny: [secret]")
    rules = [policy.rule("write:"), policy.rule("deny:")]
    agent = Shell(world, cgroup=make_cgroup(world, "agent"))

    refused = world.sworn("watch", "--backend", world.backend.name, "--pid", str(agent.pid),
                          "-p", policy, status=2)
    run = watch(world, "--pid", agent.pid, "-p", policy, "--best-effort")

    assert agent.attempt("read", secret) == "ok"
    detach(run)
    for rule in rules:
        assert f"{rule}: Landlock cannot confine a process that already runs" in refused.stderr
    assert run.unenforced == rules
    event = run.event(op="read", path=secret)
    assert (event["verdict"], event["rule"]) == ("would_deny", policy.rule("deny:"))
    assert run.receipt["verdict"]["containment"] == "breached"


def test_a_cgroup_is_covered_with_what_joins_one_beneath_it(world, backend):
    server, top = world.server(), make_cgroup(world, "agents")
    later = make_cgroup(world, "agents/later")
    early, late = Shell(world, cgroup=top), Shell(world)
    run = watch(world, "--cgroup", top, "-p", network_policy(world))
    assert late.attempt("connect", server.address) == "ok"

    (later / "cgroup.procs").write_text(str(late.pid))

    for shell in early, late:
        assert shell.attempt("connect", server.address) == backend.refused_network
        shell.exit()
    assert len(run.finish(status=0).denials) == 2 and server.arrivals() == 1


def test_a_process_that_leaves_the_cgroup_is_still_recorded(world):
    server, elsewhere = world.server(), make_cgroup(world, "elsewhere")
    agent = Shell(world, cgroup=make_cgroup(world, "agent"))
    run = watch(world, "--pid", agent.pid, "-p", network_policy(world))

    (elsewhere / "cgroup.procs").write_text(str(agent.pid))

    assert agent.attempt("connect", server.address) == "ok"
    assert detach(run).event(op="connect")["verdict"] == "would_deny"
    assert run.receipt["verdict"]["containment"] == "breached"


@pytest.mark.parametrize("then", ["recover", "stop"])
def test_the_network_stays_closed_without_a_collector(world, backend, then):
    server = world.server()
    agent = Shell(world, cgroup=make_cgroup(world, "agent"))
    run = watch(world, "--pid", agent.pid, "-p", network_policy(world))
    kill(run)
    assert agent.attempt("connect", server.address) == backend.refused_network

    if then == "stop":
        world.sworn("stop", run.folder)
    else:
        detach(recover(run))

    assert agent.attempt("connect", server.address) == "ok"
    assert run.denials == [("connect", server.host)]
    assert run.receipt["verdict"]["evidence"] == "complete"


def test_no_child_or_thread_goes_unrecorded_while_the_tree_forks_hard(world):
    secret, stop = world.file(world.out / "secret"), world.ws / "stop"
    tree = start_outside(world, ["swarm", stop, secret])
    assert tree.read_line() == "swarming"

    run = watch(world, "--pid", tree.process.pid)
    stop.touch()
    results = tree.finish(status=0).lines
    run.finish(status=0)

    assert len(run.events(op="read", path=secret, result="ok")) == len(results) >= 12


@pytest.mark.guest_only
def test_in_the_root_cgroup_the_network_cannot_be_enforced_either(world):
    policy = network_policy(world, world.server())
    agent = Shell(world, cgroup=CGROUPS)

    refused = world.sworn("watch", "--backend", world.backend.name, "--pid", str(agent.pid),
                          "-p", policy, status=2)

    assert f"{policy.rule('network:')}: the target has no cgroup of its own" in refused.stderr
