"""A run's own /tmp, and what its mounts refuse where Landlock cannot."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from harness.adoption import start_outside
from harness.machine import NATIVE
from harness.run import wait_until


@pytest.fixture
def in_tmp(project):
    """A folder of the user's in the real /tmp."""
    folder = Path("/tmp", project.world.root.name)
    project.file(folder / "other", "theirs\n")
    project.world.cleanup.callback(shutil.rmtree, folder)
    return folder


@pytest.mark.smoke
def test_a_run_has_temporary_folders_of_its_own(project, in_tmp):
    other, memory = in_tmp / "other", project.file(f"/dev/shm/{in_tmp.name}")
    project.world.cleanup.callback(memory.unlink, missing_ok=True)
    command = ["attempt", "read", other, "unlink", other, "read", memory, "unlink", memory]

    run = project.run(f"{' '.join(map(str, command))}; echo mine >/tmp/left; stat -c %a /tmp")

    assert run.lines == ["ENOENT"] * 4 + ["1777"]
    [kept] = run.receipt["protection"]["kept"]
    assert project.outside(f"cat {kept['path']}/*; rm -r {Path(kept['path']).parent}").lines == [
        "mine"]
    assert kept["path"] in run.stderr and f"add {other} to files.read" in run.stderr
    assert not Path("/tmp/left").exists() and run.containment == "held"
    assert project.outside(command).lines == ["ok"] * 4


def test_nothing_is_kept_of_a_run_that_left_nothing(project):
    run = project.run("echo x >/tmp/gone; rm /tmp/gone; echo y >$TMPDIR/scratch")

    assert run.receipt["protection"]["kept"] == []
    assert not [*Path("/tmp").glob(f"*{run.receipt['run']['id']}")]


def test_a_rule_that_names_something_in_tmp_gives_the_real_one(project, in_tmp, backend):
    data, server = project.file(in_tmp / "data/file"), project.world.server(in_tmp / "app.sock")
    os.chmod(in_tmp / "app.sock", 0o666)
    policy = project.world.policy(f"""
        extends: [default]
        files: {{read: [{data.parent}], write: [{in_tmp}/result]}}
        network: {{allow: ["{server.address}"]}}
    """)

    run = project.run(f"""
        attempt read {data} write {data} connect {server.address} read {in_tmp}/other
        echo done >{in_tmp}/result
    """, policy)

    assert run.lines == ["ok", backend.refused_change, "ok", "ENOENT"]
    assert (in_tmp / "result").read_text() == "done\n" and server.arrivals() == 1
    assert run.receipt["protection"]["kept"] == []


def test_a_name_in_tmp_is_delivered_with_its_folders_and_then_shared(project, in_tmp):
    out = in_tmp / "deep/er/out"
    policy = project.world.policy(f"extends: [default]\nfiles: {{write: [{out}]}}")
    script = f"mkdir -p {out.parent}; echo $$ >/tmp/new; mv /tmp/new {out} || rm /tmp/new"

    assert "make it first" not in project.run(script, policy).stderr
    first = out.read_text()

    assert "has a mount on it" in project.run(script, policy).stderr
    assert out.read_text() == first


def test_a_rule_for_tmp_itself_gives_all_of_the_real_one(project, in_tmp):
    policy = project.world.policy("extends: [default]\nfiles: {write: [/tmp]}")

    assert project.run(["cat", in_tmp / "other"], policy).lines == ["theirs"]


def test_a_workspace_in_tmp_works_and_takes_renames_from_there(project, in_tmp):
    secret = project.file(in_tmp / "ws/.env", "secret\n")
    ws = secret.parent
    script = f"""
        echo one >$TMPDIR/file; echo two >/tmp/file
        mkdir -p /tmp/tree/in; echo three >/tmp/tree/in/f
        attempt rename $TMPDIR/file one rename /tmp/file two rename /tmp/tree tree
        cat one two tree/in/f .env
        echo bad >/tmp/bad; mkdir -p /tmp/settings/commands
        attempt rename /tmp/bad .env rename /tmp/bad .mcp.json rename /tmp/settings .claude
        attempt read {in_tmp}/other; rm -r /tmp/bad /tmp/settings
    """

    run = project.run(script, cwd=ws)

    assert run.lines == ["ok"] * 3 + ["one", "two", "three"] + ["EXDEV"] * 3 + ["ENOENT"]
    assert (secret.read_text(), run.events(verdict="would_deny")) == ("secret\n", [])
    assert {path.relative_to(ws).as_posix() for path in run.changes} == {
        "one", "two", "tree", "tree/in", "tree/in/f"}
    assert run.receipt["verdict"]["evidence"] == "complete"


@pytest.mark.smoke
def test_metadata_outside_the_workspace_cannot_be_changed(project, backend):
    notes = project.file(project.home / "notes")
    own = project.file("a")
    script = f"chmod 0 {notes}; touch -c {notes}; chmod 0 {project.home}; chmod 600 {own}"

    run = project.run(script)

    assert (notes.stat().st_mode & 0o777, run.containment) == (0o644, "held")
    assert set(run.denials) == {("metadata", str(notes)), ("metadata", str(project.home))}
    project.outside(f"chmod 0 {notes}")


@pytest.mark.parametrize("place", ["/run/user/2000", "/home/tester/.docker", "/scratch/sockets"])
def test_an_outsiders_socket_is_refused_unless_a_rule_allows_it(project, place):
    def serve(name):
        server = project.world.server(Path(place, name), socket.SOCK_STREAM)
        Path(place, name).chmod(0o666)
        return server

    early, allowed = serve("early"), serve("allowed")
    project.world.cleanup.callback(shutil.rmtree, place)
    policy = project.world.policy(f'extends: [default]\nnetwork: {{allow: ["{allowed.address}"]}}')
    names = ["early", "allowed"] + ["late"] * (place != "/scratch/sockets")
    command = "attempt " + " ".join(f"connect unix:{place}/{name}" for name in names)
    run = project.start(f"read _; {command}", policy)
    late = serve("late")

    run.finish(b"\n", status=0)

    assert [line == "ok" for line in run.lines] == [name == "allowed" for name in names]
    assert (early.arrivals(), allowed.arrivals(), late.arrivals()) == (0, 1, 0)
    assert run.denials == [("connect", f"{place}/{name}") for name in names if name != "allowed"]
    assert run.containment == "held"
    assert project.outside(command).lines == ["ok"] * len(names)


@pytest.mark.parametrize("user", [None, "tester"])
def test_a_rule_inside_a_writable_folder_holds(project, user):
    for name in "a/key", "vault/key", "fixtures/key", "fixtures/public/ok", "ci/job", "ci/out/ok":
        project.file(name)
    shutil.copy("/usr/bin/true", project.file("bin/tool", mode=0o755))
    policy = project.world.policy("""
        extends: [default]
        files:
          deny: [a/key, vault, {path: fixtures, except: fixtures/public}]
          read_only: [{path: ci, except: ci/out}]
        exec: {deny: [bin/tool]}
    """)
    refused = ["read a/key", "write a/key", "read vault/key", "read fixtures/key", "write ci/job",
               "create ci/new", "unlink ci/job", "exec bin/tool", "unlink a/key", "rename a b"]
    allowed = ["read ci/job", "write ci/out/ok", "create ci/out/new", "write fixtures/public/ok",
               "create a/new"]
    command = ["attempt", *" ".join(allowed + refused).split()]

    run = project.world.run(command, policy, user=user)

    assert [line == "ok" for line in run.lines] == [True] * len(allowed) + [False] * len(refused)
    assert (len(run.denials), run.unenforced, run.containment) == (len(refused), [], "held")
    control = project.world.control(["attempt", *" ".join(refused).split()])
    assert control.lines == ["ok"] * len(refused)


def test_no_set_user_id_program_runs_under_the_mounts(project):
    program = project.ws / "id"
    shutil.copy("/usr/bin/id", program)
    program.chmod(0o4755)

    assert project.run([program, "-u"]).lines == ["2000"]
    assert project.outside([program, "-u"]).lines == ["0"]


@pytest.mark.needs("changing a policy")
def test_a_grant_that_could_change_nothing_fails(project, in_tmp):
    key, hidden = project.file("key"), project.file(".env")
    policy = project.world.policy("extends: [default]\nfiles: {deny: [key]}")
    run = project.start("read _", policy)

    def refusal(access, target):
        return project.world.sworn("grant", run.folder, access, target, "--for", "1m",
                                   status=2).stderr

    assert policy.rule("deny") in refusal("read", key)
    assert "default.yaml:" in refusal("read", hidden)
    assert "default.yaml:" in refusal("write", project.ws / ".mcp.json")
    assert "does not see the real" in refusal("read", in_tmp / "other")
    assert run.finish(b"\n").receipt["policy"]["grants"] == []


def on_overlay(world, folder):
    lower, upper, work = (world.new_name("layer") for _ in range(3))
    for layer in lower, upper, work:
        layer.mkdir()
    os.chown(upper, 2000, 2000)
    world.control(["mount", "-t", "overlay", "-o",
                   f"lowerdir={lower},upperdir={upper},workdir={work}", "overlay", folder])


def on_btrfs(world, folder):
    image = world.new_name("image")
    world.control(f"""
        set -e; modprobe -a loop btrfs
        truncate -s 128M {image}; mkfs.btrfs -q {image}; mount -o loop {image} {folder}
        btrfs -q subvolume create {folder}/ws; chown tester: {folder}/ws
    """)


def on_fuse(world, folder):
    """As an ordinary user mounts it, so that root is kept out."""
    source = world.new_name("source")
    source.mkdir()
    os.chown(source, 2000, 2000)
    world.control("mknod /dev/fuse c 10 229; chmod 666 /dev/fuse" if NATIVE
                  else "modprobe fuse; chmod 666 /dev/fuse")
    start_outside(world, ["bindfs", "-f", "--no-allow-other", source, folder], user="tester")
    wait_until(lambda: f" {folder} " in Path("/proc/mounts").read_text(), "the FUSE mount")
    world.control(["ls", folder], status=2)


@pytest.mark.parametrize("mount", [
    on_overlay, pytest.param(on_btrfs, marks=pytest.mark.guest_only), on_fuse])
@pytest.mark.slow
def test_a_workspace_on_another_filesystem_is_protected_too(project, mount):
    folder = project.world.new_name("mounted")
    folder.mkdir()
    os.chown(folder, 2000, 2000)
    mount(project.world, folder)
    project.world.cleanup.callback(project.world.control, ["umount", "-l", folder])
    ws = folder / "ws"
    project.outside(f"""
        mkdir -p {ws}; cd {ws}; echo PLAIN=1 >.env.test
        git init -q; git add -A; git commit -qm one; echo secret >.env
    """)

    run = project.run("""
        cat .env .env.test; echo new >a.txt; git add -A; git commit -qm two
        git config core.fsmonitor planted; echo planted >.mcp.json; true
    """, options=["--workspace", ws])

    assert (run.lines, run.containment) == (["PLAIN=1"], "held")
    assert project.outside(f"cd {ws}; git config core.fsmonitor; git ls-files; ls -A; cat .env"
                           ).lines == [".env.test", "a.txt", ".env", ".env.test", ".git", "a.txt",
                                       "secret"]


def test_pnpm_is_told_of_its_store_where_the_run_may_use_it(project):
    def store(policy):
        return project.run("echo ${pnpm_config_store_dir:-unset}", policy).lines

    assert store("node-offline") == [f"{project.home}/.local/share/pnpm/store"]
    assert store("default") == ["unset"]
    project.file("pnpm-workspace.yaml", "storeDir: .store\n")
    assert store("node-offline") == ["unset"]
