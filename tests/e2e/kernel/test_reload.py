"""Changing a live run's policy: `reload` and `grant`."""

import hashlib
import itertools
import signal

import pytest
from harness.adoption import Shell, detach, watch
from harness.faults import kill
from harness.run import wait_until


def assert_readable(world, *paths):
    """The control: without sworn, nothing refuses these."""
    calls = [word for path in paths for word in ("read", path)]
    assert world.control(["attempt", *calls]).lines == ["ok"] * len(paths)


def ask(run, line):
    run.process.stdin.write(f"{line}\n".encode())
    return run.read_line()


@pytest.mark.needs("changing a policy")
def test_a_reload_swaps_the_rules_and_is_logged_with_who_asked(world):
    old, new = world.file(world.out / "old"), world.file(world.out / "new")
    before = world.policy(f"files: {{read: [{old}]}}")
    after = world.policy(f"\n# A line more.\nfiles: {{read: [{new}]}}")
    run = world.start(["sh"], before)
    assert [ask(run, f"attempt read {path}") for path in (old, new)] == ["ok", "EACCES"]

    world.sworn("reload", run.folder, "-p", after)

    assert [ask(run, f"attempt read {path}") for path in (old, new)] == ["EACCES", "ok"]
    run.finish(status=0)
    assert run.event(path=old, verdict="allow")["rule"] == before.rule("files:")
    assert run.event(path=new, verdict="allow")["rule"] == after.rule("files:")
    event, [entry] = run.event(op="policy"), run.receipt["policy"]["reloads"]
    assert (event["action"], event["result"], event["uid"]) == ("reload", "ok", 0) and event["pid"]
    assert (entry["name"], entry["by"], entry["seq"]) == (str(after.path), "root", event["seq"])
    assert hashlib.sha256((run.folder / entry["file"]).read_bytes()).hexdigest() == entry["sha256"]
    assert run.receipt["verdict"]["evidence"] == "complete"
    assert_readable(world, old, new)


@pytest.mark.needs("changing a policy")
def test_a_bad_or_weakening_file_leaves_the_old_policy_in_force(world):
    secret = world.file(world.out / "secret")
    allow = f"files: {{read: [{secret}]}}\n"
    run = world.start(["sh"], world.policy("files: {read: [.]}"))

    for text, reason in [(allow + "flies: {}", ':3:1: unknown key "flies"'),
                         (allow + "mode: observe", "cannot change the run's mode"),
                         (allow + "process: {nested_sandboxes: allow}", "rules alone"),
                         (allow + "budget: {execs: 9}", "rules alone")]:
        refused = world.sworn("reload", run.folder, "-p", world.policy(text), status=2)
        assert reason in refused.stderr
    assert "No such file" in world.sworn("reload", run.folder, "-p", "no.yaml", status=2).stderr

    assert ask(run, f"attempt read {secret}") == "EACCES"
    assert run.finish(status=0).receipt["policy"]["reloads"] == []
    assert "has ended" in world.sworn("reload", run.folder, "-p", "base", status=2).stderr
    assert_readable(world, secret)


@pytest.mark.preemption
@pytest.mark.needs("changing a policy")
@pytest.mark.only_on("6.1")
@pytest.mark.slow
def test_a_hundred_reloads_under_load_give_no_wrong_verdict(world):
    """The two automata number their states differently, so a mix of them would show."""
    folder = world.out / "some/way/down"
    always, never, first_only = (world.file(folder / str(number)) for number in range(3))
    first = world.policy(f"files:\n  read: [{folder}]\n  deny: [{never}]")
    second = world.policy(f"files:\n  deny: ['/**/[12]', /a/b/c]\n\n  read: ['{folder}/*']")
    rules = {(str(always), "allow"): {first.rule("read:"), second.rule("read:")},
             (str(never), "deny"): {first.rule("deny:"), second.rule("deny:")},
             (str(first_only), "allow"): {first.rule("read:")},
             (str(first_only), "deny"): {second.rule("deny:")}}
    run = world.start(["repeat", "cycle", "3", "pace", "2000", "read", "on", f"{folder}/#"], first)

    for policy in itertools.islice(itertools.cycle([second, first]), 100):
        world.sworn("reload", run.folder, "-p", policy)
    run.finish(b"\n", status=0)

    seen = {}
    for event in run.log("--path", f"{folder}/*"):
        seen.setdefault((event["path"], event["verdict"]), set()).add(event["rule"])
    assert seen == rules
    assert len(run.receipt["policy"]["reloads"]) == 100
    assert run.receipt["verdict"]["evidence"] == "complete"
    assert_readable(world, always, never, first_only)


@pytest.mark.needs("changing a policy")
def test_a_grant_fills_in_and_never_overrides(world):
    wanted, denied, fixed = (world.file(world.out / name) for name in ("wanted", "denied", "fixed"))
    program = world.file(world.home / "tool", "#!/bin/sh\n", 0o755)
    server = world.server()
    run = world.start(["sh"], world.policy(f"files: {{deny: [{denied}], read_only: [{fixed}]}}"))
    calls = [f"write {wanted}", f"exec {program}", f"connect {server.address}",
             f"read {denied}", f"write {fixed}"]
    assert [ask(run, f"attempt {call}") for call in calls] == [
        "EACCES", "EPERM", "EPERM", "EACCES", "EACCES"]

    for access, target in ("write", world.out), ("exec", program), ("connect", server.address):
        world.sworn("grant", run.folder, access, target, "--for", "1h")

    assert [ask(run, f"attempt {call}") for call in calls] == ["ok"] * 3 + ["EACCES"] * 2
    run.finish(status=0)
    assert run.event(op="connect", verdict="allow")["rule"] == "sworn:grant"
    assert [(grant["access"], grant["by"]) for grant in run.receipt["policy"]["grants"]] == [
        ("write", "root"), ("exec", "root"), ("connect", "root")]
    assert len(run.events(op="policy", action="grant", result="ok")) == 3
    assert [world.control(f"attempt {call}").lines for call in calls] == [["ok"]] * 5


@pytest.mark.needs("changing a policy")
def test_a_grant_expires_in_the_kernel(world):
    wanted = world.file(world.out / "wanted")
    agent = Shell(world)
    run = watch(world, "--pid", agent.pid, "-p", "base")
    assert agent.attempt("read", wanted) == "EACCES"

    # On a busy machine a short grant can be over before it is tried.
    for seconds in 2, 8, 32, 128:
        world.sworn("grant", run.folder, "read", wanted, "--for", f"{seconds}s")
        run.process.send_signal(signal.SIGSTOP)
        if granted := agent.attempt("read", wanted) == "ok":
            break
        run.process.send_signal(signal.SIGCONT)
    kill(run)
    wait_until(lambda: agent.attempt("read", wanted) == "EACCES", "the grant to end")

    world.sworn("stop", run.folder)
    grant = run.finish().receipt["policy"]["grants"][-1]
    allowed = run.events(path=wanted, result="ok")
    assert granted and {event["rule"] for event in allowed} == {"sworn:grant"}
    assert all(grant["time"] < event["time"] for event in allowed)
    assert run.events(path=wanted)[-1]["verdict"] == "deny"
    assert all(event["time"] < grant["until"] for event in allowed)
    assert agent.attempt("read", wanted) == "ok"


def test_a_watch_without_a_policy_can_be_given_one_to_observe(world):
    secret = world.file(world.out / "secret")
    agent = Shell(world)
    run = watch(world, "--pid", agent.pid)

    assert "refuses nothing" in world.sworn("reload", run.folder, "-p", "base").stderr

    assert agent.attempt("read", secret) == "ok"
    assert detach(run).event(path=secret)["verdict"] == "would_deny"


@pytest.mark.needs("changing a policy")
@pytest.mark.parametrize("options", [[], ["--observe"]], ids=["enforced", "observed"])
def test_a_watched_process_can_loosen_nothing(world, options):
    other = world.start(["sh"], "base")
    run = world.start(["sh"], "base", options=options)
    ids = [max(folder.name for folder in (world.root / "state/runs").iterdir()
               if folder.resolve() == each.folder) for each in (run, other)]

    for run_id in ids:
        for request in f"grant {run_id} read / --for 1h", f"reload {run_id} -p default":
            assert ask(run, f"sworn {request} 2>&-; echo $?") == "2"
    world.sworn("grant", ids[0], "read", "/", "--for", "1h")

    assert len(run.finish(status=0).events(op="policy")) == 1
    assert not other.finish(status=0).events(op="policy")
