"""The kernel programs remember folders' paths. Nothing may be judged by one that has gone stale."""

import pytest

from harness.faults import await_pause, go_on, step

pytestmark = pytest.mark.needs("rules within rules")

POLICY = "files: {write: [.], deny: [closed*/*]}"


def mount(world, *arguments):
    world.control(["mount", *arguments])


@pytest.fixture
def in_memory(world):
    """A workspace on tmpfs, which frees a removed folder's dentry and inode at once."""
    mount(world, "-t", "tmpfs", "tmpfs", world.ws)
    world.cleanup.callback(world.control, ["umount", "--lazy", "--recursive", world.ws])


@pytest.mark.usefixtures("in_memory")
def test_a_folder_made_where_another_was_freed_has_its_own_name(world, backend):
    """No sequence count moves when the allocator hands a removed folder's addresses to the next."""
    names = [f"{kind}{number}" for number in range(150) for kind in ("open", "closed")]
    command = ["attempt", *(word for name in names for word in (
        "mkdir", name, "mkdir", f"{name}/x", "rmdir", f"{name}/x", "rmdir", name, "settle"))]

    run = world.run(["taskset", "1", *command], world.policy(POLICY))

    assert run.lines[1::5] == ["ok", backend.refused_file] * 150
    assert [event["path"] for event in run.events(op="create")] == [
        f"{world.ws}/{name}{inside}" for name in names for inside in ("", "/x")]
    assert set(world.control(command).lines) == {"ok"}


def rename(_world, source, target):
    source.rename(target)


def move_mount(world, source, target):
    mount(world, "--move", source, target)


@pytest.mark.preemption
@pytest.mark.usefixtures("in_memory")
@pytest.mark.parametrize("move", [rename, move_mount])
def test_a_folder_that_moves_under_a_busy_reader_is_judged_where_it_now_is(world, backend, move):
    """The reader never pauses for the move, so it may be remembering the old path meanwhile."""
    here, there, rounds = world.ws / "open", world.ws / "closed", 8
    if move is move_mount:
        here.mkdir()
        there.mkdir()
        mount(world, "-t", "tmpfs", "tmpfs", here)
    world.file(here / "inner/file")
    steps = "read on file read 9 file wait " * rounds
    run = world.start(f"cd open/inner && exec repeat wait {steps}", world.policy(POLICY))
    await_pause(run)

    afterwards = []
    for _ in range(rounds):
        go_on(run)
        move(world, here, there)
        afterwards.append(step(run)[1])
        here, there = there, here
    run.finish(b"\n", status=0)

    assert afterwards == [{"ok": 0, backend.refused_file: 9}, {"ok": 9}] * (rounds // 2)
