"""Ordinary uses of files that path-based sandboxes tend to get wrong."""

import json
import os

import pytest

IDENTITY = "[user]\nname = Test\nemail = test@example.test\n"


def test_committing_in_a_linked_worktree_leaves_the_main_checkout_closed(world, backend):
    world.file(world.home / ".gitconfig", IDENTITY)
    source = world.file(world.out / "a.c")
    world.control(f"""
        git init -q && git add . && git commit -qm first && git worktree add -q {world.ws}
    """, cwd=world.out)
    reach = f"attempt write {source} create {world.out}/.git/hooks/pre-commit"

    run = world.run(f"echo edit >>a.c && git commit -qam second && {reach}")

    assert run.lines == [backend.refused_change] * 2
    assert [op for op, _ in run.denials] == ["write", "create"]
    assert world.control("git log --format=%s").lines == ["second", "first"]
    assert world.control(reach).lines == ["ok"] * 2


@pytest.mark.smoke
@pytest.mark.needs("names made later")
def test_saving_through_a_lock_and_a_temporary_file_is_one_change(world, backend):
    settings = world.file(world.home / ".a.json", "old")
    policy = world.policy('files: {write: ["~/.a.json*"]}')

    run = world.run("""
        set -e
        mkdir ~/.a.json.lock
        printf new >~/.a.json.tmp7
        mv ~/.a.json.tmp7 ~/.a.json
        rmdir ~/.a.json.lock
        attempt create ~/other
    """, policy)

    assert settings.read_text() == "new"
    assert run.changes == {settings: "modified"}
    assert run.lines == [backend.refused_file]
    assert run.denials == [("create", str(world.home / "other"))]
    assert world.control("attempt create ~/other").lines == ["ok"]


@pytest.mark.needs("names made later")
def test_rules_hold_for_files_replaced_during_the_run(world, backend):
    allowed, denied = world.file(world.out / "allowed", "old\n"), world.file("denied")
    policy = world.policy(f"files: {{read: [., {allowed}], deny: [denied]}}")
    command = f"read go; cat {allowed}; attempt read denied"

    run = world.start(command, policy)
    for path in allowed, denied:
        world.file(world.out / "next", "new\n").rename(path)

    assert run.finish(status=0).lines == ["new", backend.refused_file]
    assert world.control(command).lines == ["new", "ok"]


def test_moving_a_folder_records_both_names(world):
    run = world.run("mkdir -p a/x b && mv a/x b/ && rmdir a")

    assert list(world.ws.rglob("*")) == [world.ws / "b", world.ws / "b/x"]
    event = run.event(op="rename", result="ok")
    assert (event["path"], event["to"]) == (f"{world.ws}/a/x", f"{world.ws}/b/x")
    assert run.denials == []


def test_a_rule_on_a_link_covers_its_target(world, backend):
    target = world.file(world.home / "dotfiles/git", IDENTITY)
    link = world.home / ".gitconfig"
    link.symlink_to(target)
    policy = world.policy("""
        files:
          write: ["~"]
          read_only: [~/.gitconfig]
    """)
    writes = f"attempt write {link} write {target} write {world.file(world.home / 'dotfiles/x')}"

    run = world.run(f"cd && git config user.name && {writes}", policy)

    assert run.lines == ["Test", backend.refused_change, backend.refused_change, "ok"]
    effective = world.sworn("policy", "show", policy).stdout
    assert str(link) in effective and str(target) in effective
    assert world.control(writes).lines == ["ok"] * 3


@pytest.mark.needs("rules within rules")
def test_denying_an_absent_file_leaves_no_trace_of_it(world):
    policy = world.policy("files: {write: [.], deny: [.env]}")
    before = world.ws.stat().st_mtime_ns

    run = world.run("touch .env", policy, status=1)

    assert run.denials == [("create", str(world.ws / ".env"))]
    assert world.ws.stat().st_mtime_ns == before, "something appeared in the workspace"
    world.run("touch .envoy", policy)
    assert os.listdir(world.ws) == [".envoy"]
    world.control("touch .env")


def test_devices_pipes_and_terminals_are_neither_denied_nor_changes(world):
    run = world.run(["bash", "-ec", """
        echo x >/dev/null
        head -c8 /dev/urandom | wc -c
        diff <(echo a) <(echo a)
        echo named >/dev/stdout
        script -qec tty /dev/null
    """])

    assert run.lines[:2] == ["8", "named"] and run.lines[2].startswith("/dev/pts/")
    assert run.denials == []
    assert run.changes == {}


def test_allowing_an_absent_folder_is_noted_and_spoils_nothing(world, backend):
    absent = world.out / "not-there"
    policy = world.policy(f"files: {{write: [{absent}], read: [.]}}")
    command = ["attempt", "read", world.file("a"), "write", "a"]

    run = world.run(command, policy)

    assert run.lines == ["ok", backend.refused_change]
    assert str(absent) in json.dumps(run.receipt["policy"])
    assert world.control(command).lines == ["ok", "ok"]


def path_of_length(folder, length):
    while (room := length - len(str(folder)) - 1) > 255:
        folder /= "d" * 200
    return folder / ("f" * room)


@pytest.mark.parametrize("shape", [
    lambda folder: path_of_length(folder, 300),
    lambda folder: path_of_length(folder, 4000),
    lambda folder: path_of_length(folder, 4095),
    lambda folder: folder.joinpath(*"d" * 100, "f"),
], ids=["300 bytes", "4000 bytes", "4095 bytes", "100 levels"])
def test_long_paths_are_judged_and_recorded_whole(world, backend, shape):
    inside, outside = (world.file(shape(folder)) for folder in (world.ws, world.out))
    command = ["attempt", "read", inside, "read", outside, "unlink", inside, "unlink", outside]

    run = world.run(command)

    assert run.lines == ["ok", backend.refused_file, "ok", backend.refused_change]
    assert run.denials == [("read", str(outside)), ("delete", str(outside))]
    assert [event["op"] for event in run.events(path=inside, verdict="allow")] == ["read", "delete"]
    world.file(inside)
    assert world.control(command).lines == ["ok"] * 4


@pytest.mark.needs("refusing at a limit")
def test_a_path_past_the_limit_is_denied_for_that_reason(world, backend):
    folder = path_of_length(world.ws, 4000)
    folder.mkdir(parents=True)
    command = ["attempt", "chdir", folder, "create", "x" * 95]

    run = world.run([*command, "create", "x" * 94])

    assert run.lines == ["ok", backend.refused_file, "ok"]
    assert run.event(verdict="deny")["rule"] == "sworn:path-too-long"
    assert world.control(command).lines == ["ok", "ok"]


def test_a_file_that_the_kernel_has_not_cached_is_not_taken_for_a_new_one(world, backend):
    edited, removed = world.file("edited"), world.file("removed")
    (world.ws / "link").symlink_to("target")
    # Remounting forgets this filesystem's names, and spares the others'.
    world.control("mount -o remount /scratch")

    run = world.run("echo >>edited; echo >>removed; rm removed; echo >link")

    early = backend.has("calls under way")
    assert [event["result"] for event in run.events(op="create", path=edited)] == ["EEXIST"] * early
    assert run.changes == {edited: "modified", removed: "deleted", world.ws / "target": "created"}


def test_copy_up_in_an_overlay_is_invisible(world):
    lower, upper, work = (world.out / name for name in ("lower", "upper", "work"))
    for name in "src/edited", "src/deleted", "src/kept":
        world.file(lower / name, "old\n")
    upper.mkdir()
    work.mkdir()
    layers = f"lowerdir={lower},upperdir={upper},workdir={work}"
    world.control(["mount", "-t", "overlay", "-o", layers, "overlay", world.ws])
    world.cleanup.callback(world.control, ["umount", world.ws], cwd="/")

    run = world.run("echo new >>src/edited && rm src/deleted && cat src/edited src/kept")

    assert run.lines == ["old", "new", "old"]
    assert run.denials == []
    assert run.changes == {world.ws / "src/edited": "modified", world.ws / "src/deleted": "deleted"}
    assert run.event(op="read", path=world.ws / "src/kept")["verdict"] == "allow"
    assert not [event for event in run.events() if str(world.out) in event.get("path", "")]
