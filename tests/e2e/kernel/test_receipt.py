"""What the receipt says beyond the events, and that making it lends root's rights to nobody."""

import hashlib
import json
import os
import re

import pytest

GIT = "git -c user.name=Tester -c user.email=tester@example.test"
COMMIT = f"{GIT} commit -q --allow-empty -m"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("arrange, then", [
    ("git init -q . && COMMIT one", "true"),
    ("git init -q . && COMMIT one && git pack-refs --all", "git pack-refs --all"),
    ("git init -q . && COMMIT one && git checkout -q --detach", "true"),
    ("cd ../out && git init -q . && COMMIT one && git worktree add -q ../ws", "true"),
], ids=["loose", "packed", "detached", "worktree"])
@pytest.mark.slow
def test_the_commit_before_and_after_is_given(world, arrange, then):
    before = world.control(f"({arrange.replace('COMMIT', COMMIT)}) && git rev-parse HEAD").lines

    run = world.run(f"{COMMIT} two && {then} && git rev-parse HEAD")

    assert run.lines != before
    assert run.receipt["revision"] == {"before": before[0], "after": run.lines[0]}


def test_a_hostile_repository_gives_no_revision(world):
    world.file(world.out / "private", "a" * 40 + "\n", 0o600)
    (world.ws / ".git").mkdir()
    os.mkfifo(world.ws / ".git/HEAD")
    world.control("chown -R tester: .")
    script = f"rm .git/HEAD && ln -s {world.out}/private .git/HEAD"

    run = world.run(script, user="tester")

    assert run.receipt["revision"] == {"before": None, "after": None}
    assert world.run(["true"]).receipt["revision"]["before"] == "a" * 40


@pytest.mark.smoke
def test_digests_are_of_the_final_content_as_the_user_can_read_it(world):
    world.file("moved", "moved\n")
    world.give_to_tester()
    secret = world.file(world.out / "secret", mode=0o600)

    run = world.run(f"""
        echo first >twice; echo second >twice; : >empty; mv moved arrived
        echo hidden >closed; chmod 0 closed
        echo decoy >link; rm link; ln -s {secret} link
    """, user="tester")

    changed = {os.path.basename(entry["path"]): entry
               for entry in run.receipt["effects"]["changed"]}
    assert {name: entry["sha256"] for name, entry in changed.items()} == {
        "twice": sha256(b"second\n"), "empty": sha256(b""), "arrived": sha256(b"moved\n"),
        "closed": None, "link": None}
    assert changed["closed"]["digest_error"] == "EACCES"
    assert run.event(op="digest", path=world.ws / "twice")["sha256"] == sha256(b"second\n")


def test_captured_output_has_its_digests_and_still_arrives(world):
    data = bytes(range(256)) * 1024

    run = world.launch("cat; echo complaint >/dev/stderr", user="tester",
                       options=["--capture", "-q"]).finish(data, status=0)

    assert (run.raw_stdout, run.later_stderr) == (data, "complaint\n")
    assert run.receipt["output"] == {"stdout": {"sha256": sha256(data), "bytes": len(data)},
                                     "stderr": {"sha256": sha256(b"complaint\n"), "bytes": 10}}


@pytest.mark.parametrize("how, invoked_by, user", [
    ({"user": "tester"}, "root", "tester"),
    ({"env": {"SUDO_UID": "2000"}, "user": "root"}, "tester", "root"),
], ids=["for another", "through sudo"])
def test_the_receipt_says_who_asked_for_whom_and_where(world, how, invoked_by, user):
    run = world.run(["true"], **how)

    facts, host = run.receipt["run"], run.receipt["host"]
    assert (facts["invoked_by"], facts["user"]) == (invoked_by, user)
    assert (facts["command"], facts["workspace"]) == (["true"], str(world.ws))
    assert facts["started"] < run.event(op="exec", result="ok")["time"] < facts["ended"]
    with open("/proc/sys/kernel/random/boot_id") as boot:
        assert (host["boot_id"], host["kernel"]) == (boot.read().strip(), os.uname().release)
    assert run.receipt["policy"]["sha256"] == sha256((run.folder / "policy.json").read_bytes())


def test_a_teardown_that_fails_is_admitted(world):
    run = world.start("echo $TMPDIR; read go")
    tmpdir = os.path.basename(run.read_line())
    holder = "/tmp/sworn." + tmpdir.removeprefix("sworn-")
    stuck = f"{holder}/files/{tmpdir}/stuck"
    os.mkdir(stuck)
    world.control(["mount", "-t", "tmpfs", "stuck", stuck])

    run.finish(b"\n", status=0)
    world.control(f"umount {stuck} && rm -r {holder}")

    assert not run.receipt["teardown"]["clean"] and "cannot remove" in run.stderr
    assert run.receipt["verdict"]["containment"] == "unknown"


def test_a_kept_secret_is_stored_nowhere(world):
    secret = "made-up-canary"
    policy = world.policy("extends: [default]\nenv: {keep: [SERVICE_TOKEN]}")
    script = """
        /usr/bin/true x${SERVICE_TOKEN}x marker
        mkdir $SERVICE_TOKEN && cd $SERVICE_TOKEN && cp /usr/bin/dash /usr/bin/sleep .
        printf '#!%s/dash\\n: >../by-script\\n' $PWD >../script; chmod +x ../script; ../script
        : >file; mv file moved; ln -s $SERVICE_TOKEN ../link; cat absent ../../out/$SERVICE_TOKEN
        ./sleep 999 &
        until [ /proc/$!/exe -ef sleep ]; do sleep 0.01; done
    """
    world.file(world.out / secret)

    with open(world.file(f"{secret}.input")) as named:
        run = world.launch(["sh", "-c", script, secret], policy, env={"SERVICE_TOKEN": secret},
                           stdin=named).finish(None, status=0)

    assert (world.ws / secret / "moved").exists() and (world.ws / "by-script").exists()
    stored = [*map(json.dumps, run.events()), *world.sworn("show", run.folder, "--all").lines,
              *(line for path in run.folder.glob("*.json") for line in path.open())]
    assert [line for line in stored if secret in line] == []
    assert run.receipt["run"]["command"][-1] == "[redacted]"
    assert run.event(op="exec", path="/usr/bin/true")["argv"][1:] == ["x[redacted]x", "marker"]
    assert run.event(op="rename")["to"] == f"{world.ws}/[redacted]/moved"
    assert run.receipt["teardown"]["survivors"][0]["exe"] == f"{world.ws}/[redacted]/sleep"


def test_a_run_folder_is_closed_to_other_users_and_to_the_run_itself(world, backend):
    world.give_to_tester()
    folder = world.ws / "evidence"
    reach = ["attempt", "read", folder, "read", folder / "policy.json"]

    run = world.run(reach, env={"SUDO_UID": "2000"}, options=["-o", folder])

    assert run.lines == [backend.refused_file] * 2
    assert world.control(reach, user="tester").lines == ["ok"] * 2
    stranger = ["setpriv", "--reuid=65534", "--regid=2000", "--groups=2001"]
    assert world.control([*stranger, *reach]).lines == ["EACCES"] * 2
    world.sworn("verify", folder, user="tester")
    tamper = ["attempt", "create", folder / "new", "unlink", folder / "receipt.json"]
    assert world.control(tamper, user="tester").lines == ["EACCES"] * 2


@pytest.mark.parametrize("option, path", [
    ("-o", "link"), ("-o", "link/run"), ("-o", "{ws}/link/a/run"), ("-o", "../way-in/link/run"),
    ("-o", "../way-through/run"), ("--ready-file", "link/ready"),
])
def test_root_writes_through_no_link_in_the_workspace(world, option, path):
    (world.ws / "link").symlink_to(world.out)
    (world.root / "way-in").symlink_to(world.ws)
    (world.root / "way-through").symlink_to(world.ws / "link")

    refused = world.sworn("run", option, path.format(ws=world.ws), "--", "echo", "ran", status=125)

    assert refused.stdout == "" and "link" in refused.stderr
    assert not any(world.out.iterdir())


def test_a_link_outside_the_workspace_is_followed(world):
    (world.root / "link").symlink_to(world.out)

    world.sworn("run", "-o", "../link/run", "--", "true")

    world.sworn("verify", world.out / "run")


def test_hostile_names_stay_text_on_the_terminal(world):
    name = "a\x1b]0;title\x07\x1b[2J\nVerdict forged\r\x9b31m\u202e\udcff"
    world.file(world.out / name)
    script = 'exec 2>/dev/null; : >"$0"; cat "../out/$0"; cp /usr/bin/false "x$0"; "./x$0"; true'

    run = world.run(["sh", "-c", script, name])
    missing = world.run([name], status=127)
    unusable = world.run(["true"], options=["--workspace", name], status=125)

    views = [world.sworn(*view, run.folder).stdout for view in (["show", "--all"], ["log"])]
    for shown in run.stderr, missing.stderr, unusable.stderr, *views:
        assert "title" in shown
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]", shown)
    # The other two quote the caller's own arguments, in messages that may have several lines.
    for shown in run.stderr, *views:
        assert "\nVerdict forged" not in shown


def test_the_telemetry_destination_is_named_without_its_password(world):
    declared = {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://me:CANARY@otel.test:4318"}

    destination = world.run(["true"], env=declared).receipt["evidence"]["telemetry"]

    assert destination.startswith("https://me:") and destination.endswith("@otel.test:4318")
    assert "CANARY" not in destination
