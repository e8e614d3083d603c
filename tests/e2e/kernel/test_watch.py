"""Adopting processes that already run."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness.adoption import CGROUPS, Shell, detach, make_cgroup, start_outside, watch
from harness.faults import kill, recover
from harness.run import matching, wait_until

POLICY = "files: {write: [.]}"


@pytest.mark.needs("files under watch")
def test_an_agent_and_its_child_are_covered_and_a_neighbour_is_not(world):
    secret, log = world.file(world.out / "secret"), world.ws / "agent.log"
    shared = make_cgroup(world, "shared")
    agent, bystander = Shell(world, cgroup=shared), Shell(world, cgroup=shared)
    os.mkfifo(gate := world.ws / "gate")
    child = int(agent.ask(f"exec 5>>{log}; (read x <gate; attempt read {secret}) & echo $!"))
    assert agent.attempt("read", secret) == "ok"

    run = watch(world, "--pid", agent.pid, "-p", world.policy(POLICY))
    gate.write_text("\n")

    assert agent.command.read_line() == "EACCES"
    assert agent.attempt("read", secret) == "EACCES"
    assert bystander.attempt("read", secret) == "ok"
    assert Path(f"/proc/{agent.pid}/cgroup").read_text().strip().endswith("/shared")
    agent.exit(7)
    run.finish(status=0)
    first, second = run.events(action="adopt")
    assert (first["pid"], first["argv"], first["cwd"]) == (agent.pid, ["sh"], str(world.ws))
    assert (second["pid"], second["parent"]) == (child, first["process"])
    assert first["unverified"] and not run.events(pid=bystander.pid)
    assert run.denials == [("read", str(secret))] * 2
    facts = run.receipt["run"]
    assert (facts["adopted"], facts["exit_code"], facts["ended_by"]) == (True, 7, "exit")
    assert facts["workspace"] == str(world.ws) and facts["started"] <= first["time"]
    assert matching(facts["inherited"], pid=agent.pid, fd=5, path=log, access="write")
    assert any("before coverage" in spot for spot in run.receipt["evidence"]["blind_spots"])
    assert run.receipt["verdict"] == {"containment": "held", "evidence": "complete",
                                      "outcome": "none"}


def test_without_a_policy_it_observes_and_detaching_leaves_the_process_running(world):
    secret = world.file(world.out / "secret")
    agent = Shell(world)
    run = watch(world, "--pid", agent.pid)

    assert agent.attempt("read", secret) == "ok"
    assert agent.ask("echo text >made; echo done") == "done"
    detach(run)

    assert agent.ask("echo text >later; echo done") == "done"
    assert run.event(op="read", path=secret)["verdict"] == "none"
    assert run.changes == {world.ws / "made": "created"}
    assert run.receipt["verdict"]["containment"] == "observed"
    assert run.receipt["verdict"]["evidence"] == "complete"
    assert run.receipt["teardown"] == {"survivors": [], "clean": True}


@pytest.mark.needs("files under watch")
@pytest.mark.parametrize("how", ["signal", "stop", "stop after a crash"])
def test_letting_go_lifts_the_policy_and_kills_nothing(world, how):
    secret = world.file(world.out / "secret")
    agent = Shell(world)
    run = watch(world, "--pid", agent.pid, "-p", world.policy(POLICY))
    if how == "stop after a crash":
        kill(run)
    assert agent.attempt("read", secret) == "EACCES"

    if how == "signal":
        run.process.terminate()
    else:
        world.sworn("stop", run.folder)
    run.finish()

    assert agent.attempt("read", secret) == "ok"
    assert run.denials == [("read", str(secret))]
    assert run.receipt["run"]["ended_by"] == "stop"


@pytest.mark.needs("files under watch")
def test_a_watch_is_recovered_with_what_happened_meanwhile(world):
    secret = world.file(world.out / "secret")
    agent = Shell(world)
    run = watch(world, "--pid", agent.pid, "-p", world.policy(POLICY))
    kill(run)
    assert agent.attempt("read", secret) == "EACCES"
    assert world.control(["attempt", "read", secret]).lines == ["ok"]

    collector = recover(run)
    agent.exit()
    collector.finish(status=0)

    assert run.denials == [("read", str(secret))]
    assert len(run.receipt["evidence"]["outages"]) == 1
    assert run.receipt["verdict"]["evidence"] == "complete"


@pytest.mark.preemption
@pytest.mark.needs("files under watch")
def test_no_child_or_thread_is_missed_while_the_tree_forks_hard(world):
    secret, stop = world.file(world.out / "secret"), world.ws / "stop"
    tree = start_outside(world, ["swarm", stop, secret])
    assert tree.read_line() == "swarming"

    run = watch(world, "--pid", tree.process.pid, "-p", world.policy(POLICY))
    stop.touch()
    results = tree.finish(status=0).lines
    run.finish(status=0)

    assert set(results) == {"EACCES"} and len(results) >= 12
    assert len(run.events(op="read", path=secret, verdict="deny")) == len(results)
    assert set(world.control(["swarm", stop, secret]).lines[1:]) == {"ok"}


@pytest.mark.needs("files under watch")
def test_what_was_open_against_the_policy_is_listed_as_not_enforced(world):
    secret, plain = world.file("secret"), world.file("plain")
    server = world.server()
    policy = world.policy("files:\n  write: [.]\n  deny: [secret]")
    holder = start_outside(world, ["bash", "-c", "exec 5<secret 6<plain "
                                   f"7<>/dev/tcp/{server.host}/{server.port}; echo open; read x"])
    assert holder.read_line() == "open"

    run = detach(watch(world, "--pid", holder.process.pid, "-p", policy))

    listed = {entry["path"]: entry["rule"] for entry in run.receipt["policy"]["unenforced"]}
    assert listed == {str(secret): policy.rule("deny:"), f"tcp/{server.address}": "default"}
    assert matching(run.receipt["run"]["inherited"], fd=6, path=plain, access="read")
    assert "was not enforced" in run.stdout


@pytest.mark.needs("files under watch")
def test_a_cgroup_is_covered_with_what_joins_it_or_one_beneath_it(world):
    secret = world.file(world.out / "secret")
    top, beside = make_cgroup(world, "agents"), make_cgroup(world, "others")
    early, outside = Shell(world, cgroup=top), Shell(world, cgroup=beside)
    run = watch(world, "--cgroup", f"/{top.relative_to(CGROUPS)}", "-p", world.policy(POLICY))
    late = Shell(world)
    assert late.attempt("read", secret) == "ok"

    (top / "later").mkdir()
    world.cleanup.callback((top / "later").rmdir)
    (top / "later/cgroup.procs").write_text(str(late.pid))

    assert [shell.attempt("read", secret) for shell in (early, late, outside)] == [
        "EACCES", "EACCES", "ok"]
    (beside / "cgroup.procs").write_text(str(late.pid))
    assert late.attempt("read", secret) == "EACCES"
    early.exit()
    late.exit()
    run.finish(status=0)
    assert len(run.denials) == 3 and not run.events(pid=outside.pid)
    assert run.receipt["run"]["target"] == f"cgroup /{top.relative_to(CGROUPS)}"


@pytest.mark.guest_only
def test_a_cgroup_too_deep_to_be_watched_is_refused(world):
    deepest = make_cgroup(world, "/".join("a" * 30))
    beyond = make_cgroup(world, deepest / "deep.service")
    agent = Shell(world, cgroup=beyond)

    for target in ["--cgroup", beyond], ["--unit", "deep"]:
        assert "32 levels deep, and the limit is 31" in world.sworn(
            "watch", *target, "--ready-file", "/proc/absent/ready", status=2).stderr

    run = watch(world, "--cgroup", deepest)
    assert detach(run).event(action="adopt")["pid"] == agent.pid


@pytest.mark.guest_only
def test_a_cgroup_is_found_however_it_is_named_or_typed(world):
    units = {"memory": "_memory.service", "org.made.up": "org.made.up.service"}
    targets = [(Shell(world, cgroup=make_cgroup(world, cgroup)), ["--unit", unit])
               for unit, cgroup in units.items()]
    threaded = make_cgroup(world, "pool/threads")
    (threaded / "cgroup.type").write_text("threaded")
    (elsewhere := world.out / "mount").mkdir()
    world.control(["mount", "--bind", threaded.parent, elsewhere])
    world.cleanup.callback(world.control, ["umount", elsewhere])
    targets.append((Shell(world, cgroup=threaded), ["--cgroup", elsewhere / "threads"]))

    for agent, target in targets:
        run = watch(world, *target)
        agent.exit()
        assert run.finish(status=0).event(action="adopt")["pid"] == agent.pid

    assert run.receipt["run"]["target"] == f"cgroup /{threaded.relative_to(CGROUPS)}"


def test_an_empty_cgroup_is_watched_until_it_is_removed(world):
    group = make_cgroup(world, "jobs")
    run = watch(world, "--cgroup", group)

    for name in "first", "second":
        start_outside(world, ["touch", name], cgroup=group).finish(status=0)
    assert run.process.poll() is None
    group.rmdir()
    run.finish(status=0)

    assert run.changes == {world.ws / "first": "created", world.ws / "second": "created"}


def test_a_budget_ends_adopted_processes_and_does_not_free_them(world):
    agent = Shell(world, cgroup=make_cgroup(world, "agent"))
    run = watch(world, "--pid", agent.pid, "-p", world.policy("budget: {execs: 1}"))

    agent.send("/bin/true; /bin/true; read never")

    run.finish(status=124)
    assert agent.command.process.wait() == -signal.SIGKILL
    assert run.receipt["run"]["ended_by"] == "budget:execs"
    assert Shell(world).ask("/bin/true; /bin/true; echo done") == "done"


@pytest.mark.guest_only
def test_what_cannot_be_watched_is_refused_with_the_reason(world):
    agent = Shell(world)
    memory = world.policy("budget: {memory: 1GiB}")

    for arguments, reason in [
        (["--pid", "4000000"], "there is no process 4000000"),
        (["--pid", "2"], "process 2"),
        (["--pid", "x"], "--pid is a process's number"),
        (["--cgroup", "/absent"], "there is no cgroup /absent"),
        (["--cgroup", "/"], "that is the whole host"),
        (["--unit", "absent"], "no unit absent.service is running"),
        (["--pid", str(agent.pid), "--unit", "a"], "give one of"),
        (["--pid", str(agent.pid), "-p", memory], f"{memory.rule('memory')}: this budget needs"),
    ]:
        assert reason in world.sworn("watch", *arguments, status=2).stderr
    assert not list(Path(world.env["SWORN_STATE_DIR"]).glob("runs/*"))


@pytest.mark.only_on("6.12")
def test_a_fifth_run_on_a_process_is_refused(world):
    agent = Shell(world)
    runs = [watch(world, "--pid", agent.pid) for _ in range(4)]

    assert "four runs" in world.sworn("watch", "--pid", str(agent.pid), status=2).stderr

    detach(runs[0])
    runs[0] = watch(world, "--pid", agent.pid)
    assert agent.ask("echo >made; echo done") == "done"
    agent.exit()
    assert [list(run.finish(status=0).changes) for run in runs] == [[world.ws / "made"]] * 4


def start_container(world):
    """An overlay root that has only busybox, and a volume."""
    lower, upper, work, root = (world.out / name for name in ("lower", "upper", "work", "rootfs"))
    for folder in lower / "bin", lower / "app", lower / "data", lower / "proc", upper, work, root:
        folder.mkdir(parents=True)
    world.file(lower / "app/code")
    world.file(lower / "secret")
    world.control(["cp", "/bin/busybox", lower / "bin/sh"])
    world.control(["mount", "-t", "overlay", "overlay", "-o",
                   f"lowerdir={lower},upperdir={upper},workdir={work}", root])
    world.outsiders.callback(world.control, ["umount", root])
    (world.out / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2", "root": {"path": "rootfs"},
        "process": {"args": ["/bin/sh"], "cwd": "/app", "env": ["PATH=/bin"],
                    "user": {"uid": 0, "gid": 0}},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                   {"destination": "/data", "type": "bind", "source": str(world.ws),
                    "options": ["bind"]}],
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "mount", "ipc", "network")]},
    }))
    pid_file = world.out / "pid"
    container = start_outside(world, ["crun", "--root", world.out / "crun", "run", "--bundle",
                                      world.out, "--pid-file", pid_file, world.root.name])
    wait_until(lambda: pid_file.exists() or container.process.poll() is not None, "the container")
    assert pid_file.exists(), container.finish().stderr
    return container, pid_file


@pytest.mark.needs("files under watch")
def test_a_container_is_held_to_a_policy_by_its_own_names(world):
    container, pid_file = start_container(world)
    read_secret = b"if (read line </secret) 2>&-; then echo read; else echo refused; fi\n"
    container.process.stdin.write(read_secret)
    assert container.read_line() == "read"
    policy = world.policy("extends: []\nfiles: {write: [., /data]}\nexec: {allow: [/bin]}")

    run = watch(world, "--pid", pid_file.read_text(), "-p", policy)
    container.finish(read_secret + b"echo new >>code; echo result >/data/result\n", status=0)
    run.finish(status=0)

    assert container.lines == ["refused"]
    assert run.denials == [("read", "/secret")]
    assert run.receipt["run"]["workspace"] == "/app"
    assert run.changes == {Path("/app/code"): "modified", Path("/data/result"): "created"}
    assert all(change["sha256"] for change in run.receipt["effects"]["changed"])
    assert run.receipt["verdict"]["containment"] == "held"
