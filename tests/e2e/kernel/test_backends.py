"""The two backends tell the same story of the same work."""

import re
import shutil

import pytest

MAKEFILE = """
all: tool
\t./tool >out.tmp && mv out.tmp out.txt
tool: main.o
\t$(CC) -o $@ $^
"""
BUILD = """
    set -e
    sed -i s/old/new/ main.c
    make -s
    rm obsolete; mv notes renamed; chmod 600 kept; ln -s out.txt latest
    mkdir dist; cp tool dist/; rm main.o
    ./failing || true
    attempt connect {tcp} listen 127.0.0.1:8123 connect 127.0.0.1:8123 read ../out/secret
"""


def build_with(world, backend, server):
    for path in world.ws.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    world.file("main.c", 'int puts(const char *);\nint main(void) { return puts("old") < 0; }\n')
    (world.ws / "Makefile").write_text(MAKEFILE)
    world.file("failing", "#!/bin/sh\nexit 3\n", 0o755)
    for name in "obsolete", "notes", "kept":
        world.file(name)
    policy = world.policy(f'extends: [default]\nnetwork: {{allow: ["{server.address}"]}}')
    run = world.run(BUILD.format(tcp=server.address), policy, options=["--backend", backend])
    assert run.receipt["runtime"]["backend"] == backend
    assert run.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "none"}
    return run


def account(run):
    """Less the names that the compiler and sed make up."""
    def plain(value):
        return re.sub(r"/tmp/sworn-[^/]*/cc\w+|/sed\w{6}", "/RANDOM", repr(value))

    def pick(entries, *keys):
        return [plain([entry.get(key) for key in keys]) for entry in entries]

    effects = run.receipt["effects"]
    return {
        "changed": pick(effects["changed"], "path", "change", "from", "type", "sha256", "exe"),
        "commands": pick(effects["commands"], "path", "argv", "cwd", "interpreter", "exit_code"),
        "connections": pick(effects["connections"], "protocol", "address", "port", "results"),
        "listeners": pick(effects["listeners"], "protocol", "address", "port", "results"),
        "denied": pick(effects["denied"], "op", "path", "rule", "results"),
    }


@pytest.mark.backend("lsm")
@pytest.mark.only_on("6.12")
@pytest.mark.slow
def test_a_build_has_the_same_changes_commands_and_connections(world):
    server = world.server()
    world.file(world.out / "secret")

    lsm, tracepoint = (account(build_with(world, name, server)) for name in ("lsm", "tracepoint"))

    for part in lsm:
        assert tracepoint[part] == lsm[part], part
    assert (len(lsm["changed"]), len(lsm["connections"]), len(lsm["denied"])) == (9, 2, 1)
    assert len(lsm["commands"]) > 15
