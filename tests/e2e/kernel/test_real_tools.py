"""Everyday tools finish under `default`, as an ordinary user, with nothing refused."""

import json

import pytest

COMMIT = "git -c user.name=Test -c user.email=test@example.test commit -qm first"


def run_as_tester(world, command):
    world.give_to_tester()
    run = world.run(command, user="tester")
    assert run.denials == []
    assert run.receipt["verdict"]["evidence"] == "complete"
    return run


def test_git_makes_a_repository_whose_hooks_stay_closed(world, backend):
    world.file("a.c")

    run = run_as_tester(world, f"git init -q && git add . && {COMMIT} && git rev-parse HEAD")

    assert run.lines == world.control("git rev-parse HEAD", user="tester").lines
    assert (world.ws / ".git/hooks/pre-commit.sample").exists()
    assert len(run.stderr.splitlines()) < 25
    hook = "attempt create .git/hooks/pre-commit"
    planting = world.run(hook, user="tester")
    assert planting.lines == [backend.refused_change]
    assert planting.event(op="create")["verdict"] == "deny"
    assert world.control(hook, user="tester").lines == ["ok"]


def test_git_clones_a_local_repository(world):
    origin = world.file("origin/a.c", "int a;\n").parent
    world.control(f"git init -q && git add . && {COMMIT}", cwd=origin)

    run_as_tester(world, ["git", "clone", "-q", "origin", "copy"])

    assert (world.ws / "copy/a.c").read_text() == "int a;\n"


def test_make_and_gcc_build_a_program_that_runs(world):
    world.file("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }\n')

    run = run_as_tester(world, "make -s hello && ./hello")

    assert run.lines == ["hello"]
    assert run.changes == {world.ws / "hello": "created"}


@pytest.mark.slow
@pytest.mark.only_on("6.1")
def test_python_makes_a_virtual_environment(world):
    run = run_as_tester(world, ["/usr/bin/python3", "-m", "venv", ".venv"])

    assert (world.ws / ".venv/bin/pip").exists()
    assert len(run.stderr.splitlines()) < 25


@pytest.mark.slow
def test_npm_installs_a_packed_module_offline(world, backend):
    if not backend.has("names made later"):
        world.control("mkdir -p /home/tester/.npm", user="tester")
    manifest = {"name": "greeter", "version": "1.0.0", "bin": {"greet": "greet.js"}}
    world.file(world.out / "package/package.json", json.dumps(manifest))
    world.file(world.out / "package/greet.js", "#!/usr/bin/env node\nconsole.log('hello')\n")
    world.control(["tar", "-C", world.out, "-czf", "greeter.tgz", "package"])
    world.file("package.json", "{}")

    # Even offline, npm would look for a newer npm, which the policy rightly refuses.
    run = run_as_tester(world, """
        npm install --offline --no-update-notifier --no-audit --no-fund --silent ./greeter.tgz &&
        node_modules/.bin/greet
    """)

    assert run.lines == ["hello"]
