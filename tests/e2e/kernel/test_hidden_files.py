"""files.hide, and the .env files that `default` hides."""

import pytest
from harness.adoption import Shell, detach, watch
from harness.run import wait_until

pytestmark = pytest.mark.warden

SECRET = "KEY=made-up-secret\n"
FAMILY = [".env", "app/.env.local", ".env.production", "a/b/.env.test.local", ".env-staging"]
SAMPLES = [".env.example", "app/.env.local.sample", "node_modules/pkg/.env", "venv/.env/pyvenv.cfg"]


def is_masked(run, path):
    """Looks through the command's own root, so the run itself does not read it."""
    pid = run.events(op="exec")[0]["pid"]
    with open(f"/proc/{pid}/root{path}") as file:
        return "secret" not in file.read()


@pytest.mark.smoke
def test_the_env_family_reads_as_empty_and_cannot_be_lost(project):
    for name in FAMILY:
        project.file(name, SECRET)
    for name in SAMPLES:
        project.file(name, "SAMPLE=1\n")
    script = f"""
        cat {" ".join(FAMILY + SAMPLES)}
        for change in 'rm -f .env' 'mv .env moved' 'ln .env linked' 'chmod 0 .env' \\
                'cp .env.example .env' 'mv .env.example .env'; do
            $change 2>/dev/null && echo "$change worked"
        done; true
    """

    run = project.run(script)

    assert run.lines == ["SAMPLE=1"] * len(SAMPLES)
    assert all((project.ws / name).read_text() == SECRET for name in FAMILY)
    assert run.containment == "held"
    assert {read["path"] for read in run.receipt["effects"]["hidden_reads"]} == {
        str(project.ws / name) for name in FAMILY}
    assert not run.receipt["effects"]["secret_reads"]
    assert run.event(op="delete", path=project.ws / ".env")["verdict"] == "deny"
    assert "to show it: add .env to files.except" in run.stderr
    assert "the file is hidden" in run.stderr
    control = project.control(script).stdout
    assert control.count(SECRET) == len(FAMILY) and "rm -f .env worked" in control


def test_a_hidden_name_that_the_run_makes_is_its_own(project):
    project.file(".env.example", "A=1\n")

    run = project.run("""
        set -e
        cp .env.example .env; echo B=2 >>.env; sed -i s/1/3/ .env; cat .env
        mkdir -p sub/.env; echo C=4 >sub/.env.local; mv sub/.env.local sub/.env.test
        cat sub/.env.test; rm sub/.env.test
    """)

    assert run.lines == ["A=3", "B=2", "C=4"]
    assert (project.ws / ".env").read_text() == "A=3\nB=2\n"
    assert (run.containment, run.denials) == ("held", [])
    assert project.run(["cat", ".env"]).stdout == ""


def test_except_lifts_a_preset_and_hide_adds_to_it(project):
    for name in ".env", ".env.local", "config/db.secret":
        project.file(name, f"{name}\n")
    ungranted = project.file(project.home / ".npmrc")
    policy = project.world.policy("""
        extends: [default]
        files:
          except: [.env, ~/.npmrc]
          hide: ["config/*.secret"]
    """)

    run = project.run(f"cat .env .env.local config/db.secret; attempt read {ungranted}", policy)

    assert run.lines == [".env", "EACCES"]
    assert run.event(op="read", path=ungranted)["rule"] == "default"
    assert f"add config/db.secret to the except of rule {policy.rule('hide')}" in run.stderr


def test_a_link_hides_its_target_wherever_that_is(project):
    target = project.file(project.home / "vault/app", SECRET)
    project.file("config/local", SECRET)
    (project.ws / ".env").symlink_to(target)
    (project.ws / ".env.test").symlink_to("config/local")
    command = ["cat", ".env", ".env.test", "config/local", target]

    run = project.run(command)

    assert (run.stdout, run.containment) == ("", "held")
    assert project.outside(command).stdout == SECRET * 4


def test_git_never_records_a_mask(project):
    for name in ".env", ".env.development", "a.txt":
        project.file(name, "PLAIN=1\n")
    project.commit()
    project.file(".env.development", SECRET)
    project.file(".env.local", SECRET)

    run = project.run("""
        set -e
        cat .env .env.development .env.local
        echo MORE=2 >>.env; echo two >>a.txt; echo '*.log' >>.git/info/exclude
        git stash -qu; git stash pop -q; git add -A; git commit -qam two
        git add -f .env.local 2>/dev/null || echo refused
        git commit -qam three --allow-empty; git status --short
    """)

    assert run.lines == ["PLAIN=1", "PLAIN=1", "refused"]
    assert run.containment == "held"
    assert project.outside("git diff --name-only HEAD~2 HEAD; git status --short").lines == [
        ".env", "a.txt", " M .env.development", "?? .env.local"]
    exclude = (project.ws / ".git/info/exclude").read_text()
    assert exclude.endswith("\n*.log\n") and ".env" not in exclude
    assert (project.ws / ".env.development").read_text() == SECRET


@pytest.mark.slow
def test_a_staged_change_is_not_replaced_by_the_mask(project):
    project.file(".env", "PLAIN=1\n")
    project.commit("echo STAGED=2 >.env", "git add .env", "echo LATER=3 >.env")

    run = project.run("cat .env; git commit -qam two --allow-empty 2>&- || echo refused")

    assert run.lines == ["PLAIN=1", "refused"]
    assert project.outside("git show :.env").lines == ["STAGED=2"]
    assert "refused   .env to git" in run.stderr and "add .env to files.except" in run.stderr
    assert project.control("git commit -qam two; git show :.env").lines == ["LATER=3"]


def test_what_both_sides_add_to_gits_excludes_is_seen_and_kept(project):
    project.file("a.txt")
    project.commit("echo before >.git/info/exclude")
    project.file(".env", SECRET)
    run = project.start("""
        echo first >>.git/info/exclude; echo ready
        until grep -qx outside .git/info/exclude; do sleep 0.05; done
        echo last >>.git/info/exclude
    """)
    run.read_line()

    project.outside("echo outside >>.git/info/exclude")

    run.finish()
    assert project.outside("cat .git/info/exclude").lines == ["before", "outside", "first", "last"]


def test_a_repository_that_the_run_starts_leaves_the_mask_out(project):
    project.file(".env", SECRET)
    project.file("a.txt")

    project.run("""
        git init -q
        until git check-ignore -q .env; do sleep 0.1; done
        git add -A && git commit -qm one
    """)

    assert project.outside("git ls-files").lines == ["a.txt"]


def test_an_index_that_calls_the_file_unchanged_is_not_believed(project):
    project.file(".env", "PLAIN=1\n")
    project.commit("git update-index --assume-unchanged .env")
    project.file(".env", SECRET)

    assert project.run(["cat", ".env"]).stdout == "PLAIN=1\n"


def test_another_repositorys_commit_is_not_shown(project):
    other = project.file(project.home / "other/.env", SECRET).parent
    project.outside("git init -q && git add -A && git commit -qm one", cwd=other)
    project.file(".env", "MINE=1\n")
    project.outside(f"""
        git init -q && echo {other}/.git/objects >.git/objects/info/alternates &&
        git update-ref HEAD $(git -C {other} rev-parse HEAD)
    """)

    assert project.run(["cat", ".env"]).stdout == ""
    assert project.outside("git show HEAD:.env").stdout == SECRET


def test_what_an_editor_saves_during_the_run_is_hidden_too(project):
    project.file(".env", SECRET)
    project.file(".env.development", "PLAIN=1\n")
    project.outside("git init -q && git add .env.development && git commit -qm one")
    names = [".env", ".env.development", ".env.own", "new/.env"]
    run = project.start(f"echo OWN=1 >.env.own; echo ready; read _; cat {' '.join(names)}")
    assert run.read_line() == "ready"

    project.outside("""
        echo KEY=new-secret >saved; mv saved .env
        echo KEY=typed-secret | tee -a .env.development >>.env.own
        mkdir new; echo KEY=other-secret >new/.env
    """)
    wait_until(lambda: run.log("--op", "exec"), "the command's exec")
    for name in names:
        wait_until(lambda name=name: is_masked(run, project.ws / name), f"a mask on {name}")

    assert run.finish(b"\n", status=0).lines == ["PLAIN=1"]
    assert all("secret" in (project.ws / name).read_text() for name in names)


@pytest.mark.needs("files under watch")
def test_under_watch_a_hidden_file_is_denied(world):
    secret = world.file(".env", SECRET)
    shell = Shell(world)
    assert shell.attempt("read", secret) == "ok"

    run = watch(world, "--pid", shell.pid, "-p", "default")

    assert (shell.attempt("read", secret), shell.attempt("create", ".env.local")) == ("EACCES",) * 2
    assert detach(run).denials == [("read", str(secret)), ("create", f"{secret}.local")]


def test_claude_code_sees_only_this_projects_transcripts(project):
    projects = project.home / ".claude/projects"
    slug = "".join(each if each.isalnum() else "-" for each in str(project.ws))
    own = project.file(projects / slug / "one.jsonl", "own\n")
    project.file(projects / f"{slug}-other/two.jsonl", "other\n")
    script = f"cat {projects}/*/*.jsonl; echo more >>{own}; mkdir {projects}/new"

    run = project.run(script, "claude-code")

    assert (run.lines, run.containment, run.denials) == (["own"], "held", [])
    assert own.read_text() == "own\nmore\n"
    assert "other" in project.outside(script, status=None).lines
