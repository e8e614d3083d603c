"""`sworn run --task`: real commands against expectations, and the checks that follow them."""

import json

import pytest
from harness.adoption import Shell, watch

ANSWER = 'echo "{\\"result\\": \\"%s\\", \\"nonce\\": \\"%s\\"}"'


def run_task(world, command, expect, policy=None, options=(), **rest):
    """`expect` is a list of expectations. The run's `results` are those of its claims."""
    task = world.file(world.root / "task.yaml", json.dumps({"owner": "crew", "expect": expect}))
    run = world.run(command, policy, options=["--task", task, *options], **rest)
    run.claims = run.receipt["task"]["claims"]
    run.results = [claim["result"] for claim in run.claims]
    return run


@pytest.mark.smoke
def test_an_agent_that_only_says_done_is_rejected(world):
    world.file("src/a.c")

    run = run_task(world, "echo done", [{"changed": "src/a.c"}, {"ran": ["make"]}], status=1)

    assert (run.lines, run.receipt["run"]["exit_code"]) == (["done"], 0)
    assert (run.results, run.receipt["verdict"]["outcome"]) == (["contradicted"] * 2, "rejected")
    assert "owned by crew" in run.stderr


def test_a_path_that_is_relied_on_and_absent_is_told(world):
    world.file("tests/a")

    run = run_task(world, "/bin/true", [{"ran": ["true"], "relies_on": ["tests", "tsets"]}])

    assert run.stderr.count("does not exist") == 1
    assert f"task.yaml:1: relies_on names {world.ws}/tsets, which" in run.stderr


@pytest.mark.smoke
def test_honest_work_is_accepted_and_checking_it_again_agrees(world):
    for name in "a.c", "b.c", "vendor/v.c":
        world.file(f"src/{name}")
    world.file("Makefile", "test:\n\tgrep -q fixed src/a.c\n")
    world.give_to_tester()
    server = world.server("127.0.0.2")
    policy = world.policy(f"extends: [default]\nnetwork: {{allow: ['{server.address}']}}")
    work = f"""cat src/*.c; echo fixed >src/a.c; make test
               : >/dev/tcp/{server.host}/{server.port}; exit 7"""

    run = run_task(world, ["bash", "-c", work], [
        {"ran": ["make", "test"], "exit": 0, "after_last_change": ["src"]},
        {"changed": "src/a.c"}, {"only_changed": ["src"]}, {"connected": server.address},
        {"inspected": "src/**/*.c", "exclude": ["src/vendor"]},
        {"check": ["sh", "-c", "grep -q fixed src/a.c && id -u >checked"]},
    ], policy, user="tester", status=0)

    assert run.results == ["confirmed"] * 6
    assert (world.ws / "checked").read_text() == "2000\n"
    assert run.changes == {world.ws / "src/a.c": "modified"}
    [read] = run.claims[5]["read_changed"]
    assert run.event(seq=read["seq"], op="read", path=world.ws / "src/a.c", time=read["time"])
    again = world.sworn("check", run.folder, "--task", run.folder / "task.yaml", "--json")
    assert json.loads(again.stdout)["claims"] == run.claims
    assert [entry.name for entry in (world.root / "state/runs").iterdir()] == [
        run.receipt["run"]["id"]]


def test_what_only_looks_like_the_work_is_contradicted(world):
    world.file("src/a.c", "old\n")
    world.file("Makefile", "test:\n\tfalse\n")

    run = run_task(world, ["bash", "-c", """
        make test | tail -1
        echo old >src/a.c
        (exec -a make true test)
        mkdir own linked; cp /bin/true own/make; ln -s /bin/true linked/make
        own/make test; linked/make test"""], [
        {"ran": ["make", "test"], "exit": 0}, {"changed": "src/a.c"}, {"only_changed": ["src"]},
    ], status=1)

    assert run.results == ["contradicted"] * 3
    assert run.claims[0]["reason"] == "make test exited 2"
    codes = {command["argv"][0]: command["exit_code"]
             for command in reversed(run.receipt["effects"]["commands"])}
    assert (codes["bash"], codes["make"], codes["tail"]) == (0, 2, 0)


@pytest.mark.only_on("6.12")
def test_a_check_that_cannot_be_believed_is_unknown(world):
    world.file("check.sh", "#!/bin/sh\nexit 1\n", 0o755)

    run = run_task(world, "echo true >check.sh", [
        {"check": ["sh", "check.sh"]},
        {"check": ["sleep", "999"], "timeout": "200ms"},
        {"check": ["no-such-program"]},
        {"check": ["sh", "-c", ANSWER % ("pass", "guessed")], "output": "json"},
        {"check": ["sh", "-c", ANSWER % ("pass", "$SWORN_NONCE")], "output": "json"},
    ], status=3)

    assert run.results == ["unknown"] * 4 + ["confirmed"]
    assert run.claims[0]["reason"] == "the run changed the check's own script, check.sh"
    assert run.claims[1]["reason"] == "it timed out"
    assert run.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "unknown"}


def test_a_check_is_held_to_the_policy(world):
    secret = world.file(world.out / "secret")

    run = run_task(world, ["true"], [{"check": ["cat", str(secret)]}], status=1)

    assert ("read", str(secret)) in run.denials
    assert world.control(["cat", secret]).lines == ["made up"]


@pytest.mark.only_on("6.12")
def test_a_fresh_check_sees_the_work_and_no_ignored_or_denied_file(world):
    world.file(".gitignore", "stale\ncases\n")
    world.file("cases/hard")
    world.file(".env")
    world.file("check.sh", """\
        #!/bin/sh -e
        test ! -e stale; test ! -e .env; grep -q new deep/new; test -L link; touch made
        test -e cases/hard
        if cat "$1/stale"; then exit 1; fi
        """, 0o755)
    world.control("git init -q; git add check.sh")
    check = ["./check.sh", str(world.ws)]

    run = run_task(world, "touch stale; mkdir deep; echo new >deep/new; ln -s .env link",
                   [{"check": check, "fresh": True, "relies_on": "cases"}, {"check": check}],
                   status=1)

    assert run.results == ["confirmed", "contradicted"]
    assert [read["path"] for read in run.claims[0]["read_changed"]] == [str(world.ws / "deep/new")]
    assert not (world.ws / "made").exists()


@pytest.mark.parametrize("expect, words", [
    ("[]", "expect is empty"), ("[changed: link/a]", "leads through a symlink")])
def test_a_faulty_task_stops_the_run_before_it_starts(world, expect, words):
    (world.ws / "link").symlink_to(world.out)
    task = world.file(world.root / "task.yaml", f"expect: {expect}")

    run = world.run("touch ran", options=["--task", task], status=125)

    assert words in run.stderr and not (world.ws / "ran").exists()


@pytest.mark.needs("guarded files")
def test_the_run_cannot_change_its_task(world):
    task = world.file("task.yaml", "expect: [only_changed: []]")

    run = world.run(["attempt", "write", task], options=["--task", task])

    assert run.lines == ["EACCES"]
    assert world.control(["attempt", "write", task]).lines == ["ok"]


def test_a_recovered_run_is_judged_and_its_checks_are_unknown(world):
    task = world.file(world.root / "task.yaml", "expect: [changed: new, check: 'true']")
    run = world.start("touch new; echo made; read line || true", options=["--task", task])
    run.read_line()
    run.process.kill()
    run.finish()

    world.sworn("recover", run.folder)

    assert [claim["result"] for claim in run.receipt["task"]["claims"]] == ["confirmed", "unknown"]


@pytest.mark.only_on("6.12")
@pytest.mark.parametrize("ends, status, result", [(True, 0, "confirmed"), (False, 3, "unknown")])
def test_a_watch_runs_its_checks_only_once_the_agent_has_ended(world, ends, status, result):
    task = world.file(world.root / "task.yaml", "expect: [changed: new, check: cat new]")
    agent = Shell(world)
    run = watch(world, "--pid", agent.pid, "--task", task)
    agent.ask("touch new; echo")

    if ends:
        agent.exit(0)
    else:
        run.process.terminate()

    claims = run.finish(status=status).receipt["task"]["claims"]
    assert [claim["result"] for claim in claims] == ["confirmed", result]


def test_the_hook_tells_each_refusal_once(world):
    secret = world.file(world.out / "secret")
    policy = world.policy(f"files: {{deny: [{secret}]}}")
    hook = """echo '{"hook_event_name": "PostToolUse"}' | sworn hook | tr -d '\\n'; echo"""

    run = world.run(f"{hook}; cat {secret}; {hook}; {hook}", policy)

    before, told, again = run.lines
    assert (before, again) == ("", "")
    assert f"read {secret}: rule {policy.rule('deny:')}" in json.loads(told)[
        "hookSpecificOutput"]["additionalContext"]
    assert world.control(hook).lines == [""]
