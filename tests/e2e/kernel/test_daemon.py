"""Host-wide policy: selectors, reloads, restarts, and many runs at once."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness.adoption import CGROUPS, Daemon, Shell, cgroup_of, make_cgroup, start_outside
from harness.faults import held_still
from harness.run import wait_until

pytestmark = pytest.mark.needs("the daemon")


def install_agent(world, program="attempt"):
    agent = world.out / "agent"
    shutil.copy(shutil.which(program, path=world.env["PATH"]), agent)
    return agent


def rule(match, policy):
    return f"rules: [{{match: {{{match}}}, policy: {os.fspath(policy)}}}]\n"


def test_a_program_is_held_from_its_first_action_with_no_help_from_userspace(world):
    agent, secret, plain = install_agent(world), world.file(world.out / "secret"), world.file("a")
    command = [agent, "read", secret, "read", plain]
    daemon = Daemon(world, rule(f"exe: {agent}", world.policy("files: {read: [.]}")))

    with held_still(daemon):
        results = [world.control(command).lines, world.control(command, user="tester").lines]
        assert world.control(["attempt", "read", secret]).lines == ["ok"]

    assert results == [["EACCES", "ok"]] * 2
    for run, uid in zip(daemon.closed_runs(2), (0, 2000), strict=True):
        assert run.denials == [("read", str(secret))]
        assert run.event(op="exec", path=agent, result="ok")["uid"] == uid
        assert run.receipt["run"]["selector"] == f"exe: {agent}"
        assert run.receipt["run"]["exit_code"] == 0
        assert [each["argv"][0] for each in run.receipt["effects"]["commands"]] == [str(agent)]
        assert run.receipt["verdict"] == {"containment": "held", "evidence": "complete",
                                          "outcome": "none"}
    assert len(daemon.lift()) == 2
    assert world.control(command).lines == ["ok", "ok"]


def test_an_agent_that_was_running_is_adopted_with_its_children(world):
    agent, secret = install_agent(world, "dash"), world.file(world.out / "secret")
    running = start_outside(world, [agent, "-c", "sh; :"])
    running.process.stdin.write(f"attempt read {secret}\n".encode())
    assert running.read_line() == "ok"

    daemon = Daemon(world, rule(f"exe: {agent}", "base"))

    assert running.finish(f"attempt read {secret}\n".encode(), status=0).lines == ["EACCES"]
    [run] = daemon.lift()
    assert [event["argv"][0] for event in run.events(action="adopt")] == [str(agent), "sh"]


def test_each_cgroup_that_matches_gets_a_run_even_if_it_is_made_later(world):
    secret = world.file(world.out / "secret")
    early, other = Shell(world, cgroup=make_cgroup(world, "agents/early")), make_cgroup(world, "x")
    top = f"/{cgroup_of(world).relative_to(CGROUPS)}/agents"
    daemon = Daemon(world, rule(f"cgroup: {top}/*", "base"))

    with held_still(daemon):
        late = start_outside(world, ["attempt", "read", secret],
                             cgroup=make_cgroup(world, "agents/late/deeper"))
        assert late.finish().lines == ["EACCES"]
    assert early.attempt("read", secret) == "EACCES"
    assert start_outside(world, ["attempt", "read", secret], cgroup=other).finish().lines == ["ok"]

    assert {run.receipt["run"]["target"]: run.denials for run in daemon.lift()} == {
        f"cgroup {top}/{name}": [("read", str(secret))] for name in ("early", "late")}
    assert early.attempt("read", secret) == "ok"


def test_a_match_that_is_too_deep_is_told(world):
    secret = world.file(world.out / "secret")
    deepest = make_cgroup(world, "/".join("a" * 29) + "/deep.service")
    beyond = make_cgroup(world, deepest.parent / "a/deep.service")
    shells = [Shell(world, cgroup=group) for group in (deepest, beyond)]
    daemon = Daemon(world, "rules: []")

    said = daemon.reload(rule("unit: deep", "base"))

    assert f"more than 31 levels deep; one is /{beyond.relative_to(CGROUPS)}" in said
    assert [shell.attempt("read", secret) for shell in shells] == ["EACCES", "ok"]
    make_cgroup(world, deepest.parent / "b/deep.service")
    assert b"too many levels deep" in daemon.process.stderr.readline()
    daemon.lift()
    assert shells[0].attempt("read", secret) == "ok"


def test_a_user_is_covered_on_becoming_it_and_host_and_run_policies_both_apply(world):
    both, host_only, run_only = (world.file(world.out / name) for name in ("both", "host", "run"))
    early = Shell(world, user="tester")
    daemon = Daemon(world, rule("user: tester", world.policy(
        f"files: {{read: [{both}, {host_only}, .]}}")))
    command = ["attempt", "read", both, "read", host_only, "read", run_only]

    run = world.run(command, world.policy(f"files: {{read: [{both}, {run_only}]}}"), user="tester")

    assert run.lines == ["ok", "EACCES", "EACCES"]
    assert early.attempt("read", run_only) == "EACCES"
    assert world.control(command).lines == ["ok"] * 3
    [users] = [each for each in daemon.lift() if each.folder.resolve() != run.folder]
    assert run.event(path=run_only)["denied_by"] == users.id
    assert users.event(path=host_only)["denied_by"] == run.receipt["run"]["id"]
    assert world.control(command, user="tester").lines == ["ok"] * 3


def test_the_whole_host_is_covered_but_for_those_that_the_receipt_lists(world):
    secret, admins = world.file(world.out / "secret"), make_cgroup(world, "admins")
    as_tester = ["setpriv", "--reuid", "2000", "attempt", "read", secret]
    admin = f"cgroup: /{admins.relative_to(CGROUPS)}"
    early = Shell(world, user="tester")
    daemon = Daemon(world, rule("host: true", "base") + f"admin: [{{user: root}}, {{{admin}}}]")

    assert early.attempt("read", secret) == "EACCES"
    assert world.control(as_tester).lines == ["EACCES"]
    assert world.control(["attempt", "read", secret]).lines == ["ok"]
    assert start_outside(world, as_tester, cgroup=admins).finish().lines == ["ok"]
    assert early.ask(f"kill {daemon.process.pid} 2>&-; echo $?") == "1"

    [run] = daemon.lift()
    assert run.receipt["policy"]["exempt"] == [
        "process 1", "kernel threads, and the helpers that they start", "sworn",
        "admin user: root", f"admin {admin}"]
    assert not run.events(pid=1) and not run.events(pid=daemon.process.pid)
    assert world.control(as_tester).lines == ["ok"]


def test_sighup_switches_live_runs_and_a_bad_config_changes_nothing(world):
    agent = install_agent(world, "dash")
    old, new = world.file(world.out / "old"), world.file(world.out / "new")
    policies = [world.policy(f"files: {{read: [{path}]}}") for path in (old, new)]
    daemon = Daemon(world, rule(f"exe: {agent}", policies[0]))
    shell = Shell(world)
    shell.send(f"exec {agent} -c 'echo started; exec sh'")
    assert shell.command.read_line() == "started"

    def verdicts():
        return [shell.attempt("read", path) for path in (old, new)]

    assert verdicts() == ["ok", "EACCES"]
    assert f"{daemon.config}:3:" in daemon.reload("rulez: []")
    assert 'unknown key "flies"' in daemon.reload(rule(f"exe: {agent}", world.policy("flies: 1")))
    assert verdicts() == ["ok", "EACCES"]
    assert "reloaded" in daemon.reload(rule(f"exe: {agent}", policies[1]))
    assert verdicts() == ["EACCES", "ok"]
    assert world.control([agent, "-c", f"attempt read {old} read {new}"]).lines == ["EACCES", "ok"]
    world.sworn("reload", daemon.runs[0].id, "-p", policies[0])
    assert verdicts() == ["ok", "EACCES"]
    daemon.reload()
    assert verdicts() == ["EACCES", "ok"]

    first, second = daemon.lift()
    assert [event["pid"] == os.getpid() for event in first.events(op="policy")] == [
        True, False, True]
    assert {event["rule"] for event in first.events(path=new, verdict="allow")} == {
        policies[1].rule("files:")}
    assert second.receipt["policy"]["name"] == str(policies[1].path)
    assert verdicts() == ["ok", "ok"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_restart_leaves_no_gap_in_enforcement_or_in_the_record(world, ending):
    secret, group = world.file(world.out / "secret"), make_cgroup(world, "agents/first")
    top = f"/{group.parent.relative_to(CGROUPS)}"
    daemon = Daemon(world, rule(f"cgroup: {top}/*", "base"))
    shell = Shell(world, cgroup=group)
    assert shell.attempt("read", secret) == "EACCES"
    wait_until(lambda: daemon.live_runs, "its log")

    daemon.process.send_signal(ending)
    daemon.command.finish()
    assert shell.attempt("read", secret) == "EACCES"
    second = Shell(world, cgroup=make_cgroup(world, "agents/second"))
    assert second.attempt("read", secret) == "EACCES"
    second.exit()
    daemon.start()
    assert shell.attempt("read", secret) == "EACCES"

    runs = daemon.lift()
    assert [len(run.denials) for run in runs] == [3, 1]
    assert [run.receipt["verdict"]["evidence"] for run in runs] == ["complete"] * 2
    assert len(runs[0].receipt["evidence"]["outages"]) == 1
    assert shell.attempt("read", secret) == "ok"


@pytest.mark.only_on("6.1")
def test_stop_lets_go_of_one_run_and_stop_all_lifts_everything(world, keeper):
    secret = world.file(world.out / "secret")
    groups = [make_cgroup(world, f"agents/{name}") for name in "ab"]
    daemon = Daemon(world, rule(f"cgroup: /{groups[0].parent.relative_to(CGROUPS)}/*", "base"))
    shells = [Shell(world, cgroup=group) for group in groups]
    wait_until(lambda: len(daemon.live_runs) == 2, "their logs")
    assert "running already" in world.sworn("daemon", "--config", daemon.config, status=2).stderr

    world.sworn("stop", daemon.runs[0].id)
    assert daemon.runs[0].closed
    assert [shell.attempt("read", secret) for shell in shells] == ["ok", "EACCES"]
    daemon.process.kill()
    daemon.command.finish()
    keeper.stop(last=False)
    world.sworn("stop", "--all")

    assert [shell.attempt("read", secret) for shell in shells] == ["ok", "ok"]
    assert [len(run.denials) for run in daemon.runs] == [0, 1]
    assert not Path("/sys/fs/bpf/sworn").exists() and not list(Path("/run/sworn").glob("*/*"))


def test_metrics_count_and_retention_removes_only_ended_runs(world):
    agent, secret = install_agent(world, "dash"), world.file(world.out / "secret")
    metrics = world.out / "sworn.prom"
    config = rule(f"exe: {agent}", "base") + f"metrics: {metrics}\n"
    daemon = Daemon(world, config)
    lasting = start_outside(world, [agent, "-c", "echo started; read line"])
    assert lasting.read_line() == "started"
    world.control([agent, "-c", f"attempt read {secret} read {secret}"])
    [ended] = daemon.closed_runs(1)

    wanted = {"sworn_denials_total 2", "sworn_runs_live 1", "sworn_events_lost_total 0"}
    wait_until(lambda: wanted <= set(metrics.read_text().splitlines()), "the metrics")
    for run in daemon.runs:
        (run.folder / "ballast").write_bytes(bytes(2 << 20))
    assert "reloaded" in daemon.reload(config + "retention: {size: 1MiB}")
    wait_until(lambda: not ended.folder.exists(), "retention")

    [live] = daemon.live_runs
    (live.folder / "ballast").unlink()
    daemon.reload(config)
    daemon.lift()
    assert world.control([agent, "-c", f"attempt read {secret}"]).lines == ["ok"]


def test_a_rule_that_cannot_hold_is_refused_with_its_line(world):
    config = world.root / "daemon.yaml"
    for match, policy, reason in [
        ("user: tester", "budget: {execs: 5}", "would kill all that this rule covers"),
        ("exe: /opt/agent", "budget: {cpu: 1m}", "limit the unit instead"),
        ("exe: /opt/agent", "files: {write: [.]}", "give this rule a workspace"),
    ]:
        config.write_text("version: 1\n" + rule(match, world.policy(policy)))
        said = world.sworn("daemon", "--config", config, status=2, cwd="/").stderr
        assert f"{config}:2: " in said and reason in said
    assert not Path("/run/sworn/live/daemon").exists()


def peak_memory(pid):
    """Of the process, whose mapping of the ring counts twice, and of the maps that it holds."""
    status = Path(f"/proc/{pid}/status").read_text()
    maps = sum(int(size) for info in Path(f"/proc/{pid}/fdinfo").iterdir()
               for size in re.findall(r"memlock:\s+(\d+)", info.read_text()))
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 + maps


@pytest.mark.slow
@pytest.mark.only_on("6.12")
def test_two_hundred_runs_at_once_are_each_attributed_without_loss(world):
    agent = install_agent(world, "repeat")
    os.mkfifo(gate := world.ws / "gate")
    for number in range(200):
        world.file(world.out / f"secret{number}")
    daemon = Daemon(world, rule(f"exe: {agent}", "base"), buffer="32MiB")
    crowd = start_outside(world, f"""
        for number in $(seq 0 199); do
            {agent} read 20 {world.out}/secret$number wait <gate >/dev/null &
        done
        wait
    """)

    with open(gate, "w"):
        wait_until(lambda: len(daemon.live_runs) == 200, "all to be live")
    crowd.finish(status=0)
    runs = daemon.closed_runs(200)

    print("peak memory:", peak := peak_memory(daemon.process.pid))
    assert peak < 256 << 20
    attributed = set()
    for run in runs:
        [command], [denial] = run.receipt["effects"]["commands"], run.receipt["effects"]["denied"]
        assert (denial["path"], denial["count"]) == (command["argv"][3], 20)
        assert run.receipt["verdict"]["evidence"] == "complete"
        attributed.add(denial["path"])
    assert len(attributed) == len(daemon.lift()) == 200
    for run in runs[::50]:
        assert run.denials == [("read", run.receipt["effects"]["denied"][0]["path"])] * 20
        assert run.verified
    assert world.control(["attempt", "read", world.out / "secret0"]).lines == ["ok"]
