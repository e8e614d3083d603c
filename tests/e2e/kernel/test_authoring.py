"""From observing to enforcing, `policy test` against the kernel, and the toolchains' presets."""

import json
import shutil
import zipfile

import pytest

HELLO_C = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'
NPM = "npm install --offline --no-update-notifier --no-audit --no-fund --silent ./greeter.tgz"


def pack_greeter(world):
    manifest = {"name": "greeter", "version": "1.0.0", "bin": {"greet": "greet.js"}}
    world.file(world.out / "package/package.json", json.dumps(manifest))
    world.file(world.out / "package/greet.js", "#!/usr/bin/env node\nconsole.log('hello')\n")
    world.control(["tar", "-C", world.out, "-czf", "greeter.tgz", "package"])
    world.file("package.json", "{}")


@pytest.mark.slow
@pytest.mark.smoke
@pytest.mark.only_on("6.12")
def test_a_build_goes_from_observed_to_enforced_with_no_editing(world):
    world.file("hello.c", HELLO_C)
    world.file(world.out / "sdk/include/sdk.h", "")
    pack_greeter(world)
    build = f"""
        set -e
        git init -q && git add hello.c && git -c user.name=T -c user.email=t@a.test commit -qm a
        make -s hello CPPFLAGS='-include {world.out}/sdk/include/sdk.h'
        python3 -m venv --without-pip .venv && .venv/bin/python -c 'print("hello")'
        {NPM}
        mkdir {world.out}/dist && cp hello "$(mktemp -p {world.out}/dist)"
        cp hello $TMPDIR && $TMPDIR/hello
    """

    observed = world.run(build, options=["--observe"])
    policy = world.root / "learnt.yaml"
    policy.write_text(world.sworn("policy", "learn", observed.folder).stdout)
    world.control(f"rm -r .git .venv hello node_modules package-lock.json {world.out}/dist")
    enforced = world.run(build, policy)

    assert enforced.denials == [] and enforced.lines == observed.lines == ["hello", "hello"]
    assert len(policy.read_text().splitlines()) < 30
    world.sworn("policy", "test", "default", observed.folder, status=1)
    world.sworn("policy", "test", policy, enforced.folder)
    other = world.file(world.home / "notes")
    assert world.run(["attempt", "read", other], policy).denials == [("read", str(other))]


@pytest.mark.guest_only
@pytest.mark.backend("lsm")
def test_a_replay_and_explain_agree_with_the_kernel(world):
    for name in "plain", "secret", "vault/key", "frozen/a", world.out / "a":
        world.file(name)
    world.file("script", "#!/usr/bin/tac\n", 0o755)
    policy = world.policy("""
        files:
          write: [., /proc/sys]
          read_only: [frozen]
          deny: [secret, vault/key]
        exec:
          allow: [.]
          deny: [/usr/bin/tac, {path: /usr/bin/basename, args: [push]}]
    """)
    questions = [("read", "plain"), ("read", "secret"), ("write", "frozen/a"),
                 ("read", world.out / "a"), ("write", "/proc/sys/kernel/domainname"),
                 ("write", "/dev/stderr"), ("connect", world.server().address)]
    command = f"""
        attempt {" ".join(f"{verb} {target}" for verb, target in questions)}
        attempt rename plain frozen/b rename vault moved rename frozen/a b >/dev/null
        ./script; basename push; basename pull >/dev/null
    """

    def refusals(entries):
        return {(entry["op"], entry.get("path"), entry.get("port"), entry["rule"])
                for entry in entries}

    enforced = world.run(command, policy, options=["--best-effort"])
    replayed = world.sworn("policy", "test", policy, enforced.folder, "--json", status=1)

    by_kernel = refusals(enforced.events(verdict="deny") + enforced.events(verdict="would_deny"))
    assert refusals(json.loads(replayed.stdout)["refused"]) == by_kernel and len(by_kernel) >= 10
    explained = [world.sworn("policy", "explain", policy, *question, status=None).status == 0
                 for question in questions]
    assert explained == [line == "ok" for line in enforced.lines]
    assert world.control(command).lines[:6] == ["ok"] * 6


def with_preset(world, preset, command, cache):
    """The tool works under its preset, and keeps a cache that `default` would refuse it."""
    if not world.backend.has("names made later"):
        world.control(command)

    run = world.run(command, preset)

    assert run.denials == [] and run.lines[-1] == "hello"
    assert any(event["path"].startswith(f"{world.home / cache}/")
               for event in run.events(op="write", result="ok"))
    shutil.rmtree(world.home / cache)
    assert world.run(["attempt", "mkdir", world.home / cache]).denials != []


@pytest.mark.slow
@pytest.mark.only_on("6.1")
def test_the_preset_for_c(world):
    world.file("hello.c", HELLO_C)

    with_preset(world, "c", "ccache cc -c hello.c && make -s hello && ./hello", ".cache/ccache")


@pytest.mark.slow
@pytest.mark.only_on("6.1")
def test_the_preset_for_go(world):
    world.file("go.mod", "module hello\n")
    world.file("main.go", 'package main\nfunc main() { println("hello") }\n')

    with_preset(world, "go", "go run . 2>&1", ".cache/go-build")


@pytest.mark.slow
@pytest.mark.only_on("6.1")
def test_the_preset_for_rust(world):
    world.file("Cargo.toml", '[package]\nname = "hello"\nversion = "0.1.0"\n')
    world.file("src/main.rs", 'fn main() { println!("hello"); }\n')

    with_preset(world, "rust", "cargo run -q --offline", ".cargo")


@pytest.mark.slow
@pytest.mark.only_on("6.12")
def test_the_preset_for_python(world):
    with zipfile.ZipFile(world.ws / "greeter-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeter.py", "print('hello')")
        wheel.writestr("greeter-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeter\n"
                                                       "Version: 1\n")
        wheel.writestr("greeter-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeter-1.dist-info/RECORD", "")
    settings = world.file(world.home / ".config/pip/pip.conf", "[global]\nno-index = true\n")
    (world.home / ".cache").mkdir()

    # As root, pip opens the nearest folder above its cache, and Python would compile into /usr.
    run = world.run("/usr/bin/python3 -m pip install -q --target . greeter-*.whl && "
                    "/usr/bin/python3 -m greeter", "python", env={"PYTHONDONTWRITEBYTECODE": "1"})

    assert run.denials == [] and run.lines == ["hello"]
    assert run.events(op="read", path=settings, verdict="allow")
    assert world.run(["attempt", "read", settings]).denials != []


@pytest.mark.slow
@pytest.mark.only_on("6.1")
def test_the_preset_for_node(world):
    """npm needs no more than `default`, which test_real_tools.py runs it under."""
    node = world.file(world.home / ".nvm/versions/node/v1/bin/node",
                      '#!/bin/sh\nexec /usr/bin/node "$@"\n', 0o755)

    run = world.run([node, "-p", "'hello'"], "node")

    assert run.denials == [] and run.lines == ["hello"]
    assert run.events(op="exec", path=node, verdict="allow")
    assert world.run([node, "--version"], status=126).denials != []
