"""Runs share the kernel programs and nothing else, even where two of them cover one process."""

import signal

import pytest

from harness.faults import await_pause, go_on, kill
from harness.run import Run


@pytest.mark.preemption
def test_runs_side_by_side_keep_their_own_policies_and_logs(world, backend):
    files = [world.file(name) for name in "abc"]
    reads = [word for path in files for word in ("read", "200", path)]
    runs = [world.start(["repeat", "wait", *reads, "wait", *reads],
                        world.policy(f"files: {{read: [{path.name}]}}")) for path in files]

    def expected(own):
        return [{"ok": 200} if path == own else {"ok": 0, backend.refused_file: 200}
                for path in files]

    for run in runs:
        await_pause(run)
    for run in runs:
        go_on(run)
    assert [await_pause(run) for run in runs] == list(map(expected, files))
    kill(runs[0])
    world.sworn("stop", runs[0].folder)
    # It takes the slot that the stopped run had, with a policy that allows all three.
    assert world.run(["repeat", *reads]).lines == ['{"ok": 200}'] * 3
    for run in runs:
        run.finish(b"\n")

    for run, own, rounds in zip(runs, files, [1, 2, 2]):
        assert len({event["pid"] for event in run.events()}) == 1
        assert len(run.events(path=own, result="ok")) == 200 * rounds
        assert len(run.denials) == 400 * rounds
        assert run.receipt["verdict"]["evidence"] == "complete"


def start_nested(world, command, inner_policy):
    """The outer run only observes, since one that enforces would not let sworn start."""
    folder = world.root / "inner"
    outer = world.start(["env", f"SWORN_STATE_DIR={world.env['SWORN_STATE_DIR']}", "sworn", "run",
                         "-q", "-p", inner_policy, "-o", folder, "--", "sh", "-c", command],
                        options=["--observe", "-q"])
    # Only its folder is of use: the process is the outer run's command.
    inner = Run(world, folder, ["true"]).finish()
    world.runs.append(inner)
    return outer, inner


@pytest.mark.needs("naming every refusal")
def test_two_runs_on_one_process_each_give_their_own_verdict(world, backend):
    secret, plain, far = world.file("secret"), world.file("plain"), world.file(world.out / "far")
    policy = world.policy(f"""
        files: {{read: [., {far}], deny: [secret]}}
        exec: {{deny: [/usr/bin/false]}}
    """)
    command = f"attempt read {secret} read {plain} read {far} exec /usr/bin/false"

    outer, inner = start_nested(world, command, policy)
    outer.finish(status=0)

    assert outer.lines == [backend.refused_file, "ok", "ok", backend.refused_exec]
    assert world.control(command).lines == ["ok"] * 4

    def views(**fields):
        return [(event["verdict"], event["result"], event.get("denied_by"))
                for event in (inner.event(**fields), outer.event(**fields))]

    name = inner.receipt["run"]["id"]
    assert views(op="read", path=secret) == [
        ("deny", backend.refused_file, None), ("allow", backend.refused_file, name)]
    assert views(op="exec", path="/usr/bin/false") == [
        ("deny", backend.refused_exec, None), ("allow", backend.refused_exec, name)]
    assert views(op="read", path=plain) == [("allow", "ok", None)] * 2
    assert views(op="read", path=far) == [("allow", "ok", None), ("would_deny", "ok", None)]
    assert not inner.events(exe="/usr/bin/env")
    assert inner.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "none"}
    # Starting a run takes bpf(), with which the outer run could have been blinded.
    assert outer.receipt["verdict"]["evidence"] == "incomplete"


def test_stopping_the_outer_run_leaves_the_inner_one_to_be_closed(world):
    outer, inner = start_nested(world, "echo waiting; read go", "base")
    await_pause(outer)

    world.sworn("stop", outer.folder)
    world.sworn("recover", inner.folder)

    outer.finish(status=128 + signal.SIGKILL)
    assert outer.receipt["teardown"]["clean"] and inner.receipt["teardown"]["clean"]
    assert inner.receipt["run"]["exit_code"] == 128 + signal.SIGKILL


@pytest.mark.backend("tracepoint")  # on either backend the pins are alike, and these load sooner
def test_a_run_that_ends_in_another_mount_namespace_leaves_this_ones_programs_alone(world):
    apart = ["unshare", "--mount", "sh", "-c", 'umount -l /sys/fs/bpf && exec "$@"', "sh"]
    server = world.server()
    lasting = world.start(["sh"], through=apart)

    world.run(["true"], through=apart)

    lasting.finish(f"attempt connect {server.address}\n".encode(), status=0)
    assert lasting.lines == [world.backend.refused_network]
    assert lasting.denials == [("connect", server.host)]
    assert world.control(["attempt", "connect", server.address]).lines == ["ok"]
