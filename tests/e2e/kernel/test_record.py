"""What the log holds: every attempt or a count of those lost, exact arguments, and no secrets."""

import hashlib
import json
import os
import shutil
import signal

import pytest

from harness.run import exact

KIB = 1024


@pytest.mark.preemption
def test_recorded_plus_lost_is_what_was_attempted(world, backend):
    opens = 200_000
    plain, secret = world.file("plain"), world.file(world.out / "secret")

    def start_flood(times, *options):
        half = f"flood {times // 2} {plain}"
        run = world.start(f"echo; read go; exec attempt {half} read {secret} {half}",
                          options=options)
        run.read_line()
        return run

    beside, flooded = start_flood(1000), start_flood(opens, "--buffer", "64KiB")
    # A collector that kept up would lose nothing, so this one is held still.
    flooded.process.send_signal(signal.SIGSTOP)
    flooded.process.stdin.write(b"\n")
    beside.finish(b"\n", status=0)
    results = [flooded.read_line() for _ in range(3)]
    flooded.process.send_signal(signal.SIGCONT)
    flooded.finish(status=0)

    assert results == beside.lines == ["ok", backend.refused_file, "ok"]
    evidence, whole = flooded.receipt["evidence"], beside.receipt["evidence"]
    gaps = flooded.log("--op", "gap")
    assert sum(gap["count"] for gap in gaps) == evidence["lost"] > 0
    # The two commands differ only in how often they open the file.
    assert evidence["events"] - len(gaps) + evidence["lost"] == whole["events"] - 1000 + opens
    assert flooded.receipt["verdict"]["evidence"] == "incomplete"
    assert [event["path"] for event in flooded.log("--denied")] == [str(secret)]
    assert (whole["lost"], beside.receipt["verdict"]["evidence"]) == (0, "complete")
    assert len(beside.events(op="read", path=plain)) == 1000


@pytest.mark.slow
@pytest.mark.only_on("6.12")
def test_the_shortest_runs_are_recorded_whole_every_time(world):
    run = ["run", "-q", "--backend", world.backend.name, "--", "/usr/bin/touch"]
    for number in range(1, 201):
        world.sworn(*run, f"f{number}")

    receipts = [json.loads(path.read_bytes())
                for path in sorted(world.root.glob("state/runs/*/receipt.json"))]
    assert len(receipts) == 200
    for number, receipt in enumerate(receipts, 1):
        [command], [change] = receipt["effects"]["commands"], receipt["effects"]["changed"]
        assert (command["argv"], command["exit_code"]) == (["/usr/bin/touch", f"f{number}"], 0)
        assert (change["path"], change["change"]) == (f"{world.ws}/f{number}", "created")
        assert command["seq"] < change["seq"]
        assert receipt["verdict"]["evidence"] == "complete"


@pytest.mark.smoke
def test_a_process_tree_can_be_rebuilt_from_the_events(world):
    run = world.run("/usr/bin/false; /usr/bin/true; kill -KILL $$", status=128 + signal.SIGKILL)

    shell, false, true = run.events(op="exec", result="ok")
    assert false["parent"] == true["parent"] == shell["process"]
    assert len({shell["process"], false["process"], true["process"]}) == 3
    assert run.event(op="fork", process=false["process"])["seq"] < false["seq"]
    assert run.event(op="exit", process=false["process"])["exit_code"] == 1
    assert run.event(op="exit", process=shell["process"])["signal"] == signal.SIGKILL
    assert [event["seq"] for event in run.events()] == list(range(1, len(run.events()) + 1))


def test_a_linked_program_has_its_typed_and_its_real_name(world):
    world.control("/usr/bin/python3 -m venv --without-pip .venv")
    command = [".venv/bin/python", "-S", "-c", "pass"]

    event = world.run(command).event(op="exec")

    assert (event["typed"], event["cwd"]) == (command[0], str(world.ws))
    assert event["path"] == os.path.realpath("/usr/bin/python3")
    policy = world.policy(f"extends: [default]\nexec: {{deny: [{event['path']}]}}")
    assert world.run(command, policy, status=126).denials == [("exec", event["path"])]


def test_a_script_has_its_interpreter(world, backend):
    script = world.file("tool.js", "#!/usr/bin/env node\nconsole.log('ran')\n", 0o755)
    node = os.path.realpath(shutil.which("node"))

    run = world.run(["./tool.js", "one"])

    assert run.lines == ["ran"]
    first, second = run.events(op="exec", result="ok")
    assert (first["typed"], first["path"]) == ("./tool.js", str(script))
    assert (first["argv"], first["interpreter"]) == (["./tool.js", "one"], "/usr/bin/env")
    assert (second["path"], second["argv"]) == (node, ["node", "./tool.js", "one"])
    for event in [first] * backend.has("rules within rules") + [second]:
        policy = world.policy(f"extends: [default]\nexec: {{deny: [{event['path']}]}}")
        assert world.run(["./tool.js"], policy, status=126).denials == [("exec", event["path"])]


def long_arguments(total):
    """Lines that differ, so that a page repeated or out of order would show."""
    text = "".join(f"{number:7} " for number in range(total // 8)).encode()
    return [text[start:start + 50 * KIB] for start in range(0, total, 50 * KIB)]


@pytest.mark.parametrize("arguments", [
    [b"", b"two words", b"", b"line\nbreak", b"\x1b[2J", b""],
    [b"\xff\xfe", "naïve".encode(), b"cut \xe2\x82"],
    long_arguments(200 * KIB),
], ids=["empty and odd", "not UTF-8", "200 KiB"])
def test_arguments_are_recorded_exactly(world, arguments):
    event = world.run(["/usr/bin/true", *arguments]).event(op="exec")

    assert exact(event, "argv") == [b"/usr/bin/true", *arguments]
    assert not event.get("argv_truncated") and not event.get("unverified")


def test_arguments_past_the_limit_are_cut_and_marked(world):
    argv = [b"/usr/bin/true", *long_arguments(400 * KIB)]

    event = world.run(argv).event(op="exec")

    kept = b"\0".join(exact(event, "argv"))
    assert event["argv_truncated"]
    assert 255 * KIB < len(kept) <= 256 * KIB
    assert b"\0".join(argv).startswith(kept)


def test_a_refused_program_has_its_arguments(world):
    policy = world.policy("exec: {deny: [/usr/bin/true]}")

    run = world.run("/usr/bin/true push '' --force", policy, status=126)

    assert run.event(op="exec", verdict="deny")["argv"] == ["/usr/bin/true", "push", "", "--force"]


def everything_stored(run):
    """The log is compressed, so it is searched as it reads as well as where it lies."""
    world = run.world
    files = [path for folder in (run.folder, world.root / "state") for path in folder.rglob("*")]
    views = [world.sworn(command, run.folder, *form).raw_stdout
             for command in ("log", "show") for form in ([], ["--json"])]
    return b"\n".join([*(path.read_bytes() for path in files if path.is_file()), *views,
                       run.stderr.encode()])


def test_the_environment_is_never_recorded(world):
    policy = world.policy("env: {keep: [COLOUR]}")

    run = world.run("printenv COLOUR; /usr/bin/true marker", policy, env={"COLOUR": "heliotrope"})

    assert run.lines == ["heliotrope"]
    stored = everything_stored(run)
    assert b"marker" in stored
    assert b"heliotrope" not in stored and b"LANG=" not in stored


@pytest.mark.smoke
def test_a_token_is_redacted_before_it_is_stored(world):
    run = world.run(["/usr/bin/echo", "--token=CANARY-made-up", "harmless"])

    assert run.lines == ["--token=CANARY-made-up harmless"]
    assert b"CANARY" not in everything_stored(run)
    event = run.event(op="exec")
    assert event["redacted"]
    assert event["argv"][1].startswith("--token=") and event["argv"][2] == "harmless"


@pytest.mark.smoke
def test_the_receipt_gives_the_net_changes_with_digests(world):
    for name in "edited", "removed", "untouched":
        world.file(name)

    run = world.run("""
        sed -i s/made/thought/ edited && rm removed && echo new >added && cat untouched
        echo brief >passing && rm passing
    """)

    assert {path.name: change for path, change in run.changes.items()} == {
        "edited": "modified", "removed": "deleted", "added": "created"}
    for entry in run.receipt["effects"]["changed"]:
        if entry["change"] != "deleted":
            content = (world.ws / entry["path"]).read_bytes()
            assert entry["sha256"] == hashlib.sha256(content).hexdigest()


def test_every_run_starts_by_provoking_denials(world, backend):
    run = world.run(["/usr/bin/true"])

    probes = {probe["kind"]: (probe["denied"], probe["control"]) for probe in run.receipt["probes"]}
    assert probes == {kind: (True, True) for kind in ("file", "exec", "network")}
    assert run.denials == []
    assert run.receipt["runtime"]["backend"] == backend.name
    assert run.receipt["verdict"] == {
        "containment": "held", "evidence": "complete", "outcome": "none"}
