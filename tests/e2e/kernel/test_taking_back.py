"""What a run plants for git or an agent to load later is refused, or taken back."""

import os
import signal
from pathlib import Path

import pytest
from harness.machine import processes
from harness.run import wait_until

pytestmark = pytest.mark.warden

PLANTED = [".mcp.json", ".claude/settings.local.json", ".claude/commands/go.md",
           ".claude/agents/a.md", ".claude/skills/s/SKILL.md", ".codex/config.toml",
           ".agents/skills/s/SKILL.md", ".gemini/commands/go.toml", ".git/hooks/pre-commit"]
UNSAFE = {"core.fsmonitor": "touch ran", "core.hookspath": "mine", "alias.x": "!touch ran",
          "filter.f.clean": "touch ran", "include.path": "../more"}
HOOK = "printf '#!/bin/sh\\ntouch ran\\n' >{0}/hooks/post-commit; chmod +x {0}/hooks/post-commit"


def plant(names):
    return f"""
        for name in {" ".join(map(str, names))}; do
            mkdir -p "$(dirname "$name")"; echo planted >"$name"
        done 2>/dev/null; true
    """


def runs_outside(project, folder):
    """Whether the user's own git, in that folder, runs something that was planted."""
    project.outside("git status; git commit -q --allow-empty -m next", cwd=folder, status=None)
    return any(folder.glob("**/ran"))


def warden():
    [pid] = [pid for pid, name in processes().items() if name == "sworn-warden"]
    return pid


@pytest.fixture
def repository(project):
    project.file("a.txt")
    project.commit()
    return project


@pytest.mark.smoke
def test_what_agents_and_git_would_load_is_not_left(repository, backend):
    run = repository.run(plant(PLANTED))

    assert not [name for name in PLANTED if (repository.ws / name).exists()]
    assert not (repository.ws / ".claude/commands").exists()
    assert run.containment == "held"
    assert not {repository.ws / name for name in PLANTED} & set(run.changes)
    if backend.has("new protected names"):
        assert run.quarantined == set()
    else:
        assert run.quarantined == set(PLANTED) - {".git/hooks/pre-commit"}
        kept = [entry["kept"] for entry in run.receipt["effects"]["quarantined"]]
        assert repository.outside(["cat", *kept]).lines == ["planted"] * len(kept)
        assert ".mcp.json" in run.stderr and str(Path(kept[0]).parent) in run.stderr
    control = repository.control(plant(PLANTED))
    assert all((control.folder / name).exists() for name in PLANTED)


def test_what_codex_would_load_from_its_home_is_not_left(project):
    project.file(project.home / ".codex/auth.json")
    installed = project.file(project.home / ".codex/packages/standalone/codex", "real\n")
    new = [project.home / ".codex" / name for name in (".env", "packages/new", "x.config.toml")]
    session = project.home / ".codex/sessions/one.jsonl"
    script = plant([installed, session, *new])

    project.run(script, "codex")

    assert installed.read_text() == "real\n" and session.exists()
    assert not any(path.exists() for path in new)
    project.outside(script)
    assert all(path.read_text() == "planted\n" for path in [installed, *new])


ROUTES = {
    "a copy of the git folder": f"mv .git g; {HOOK.format('g')}; cp -r g .git",
    "a pointer to a folder": f"cp -r .git g; {HOOK.format('g')}; mv .git old; rm -rf .git; "
                             "echo 'gitdir: g' >.git",
    "a pointer to a cache": "cp -r .git ~/.npm/g; git -C ~/.npm/g config core.fsmonitor "
                            "'touch ran'; mv .git old; echo \"gitdir: $HOME/.npm/g\" >.git",
    "a common folder": f"cp -r .git g; {HOOK.format('g')}; rm g/HEAD; echo ../g >.git/commondir",
    "a nested repository": "git init -q sub; git -C sub commit -q --allow-empty -m x; git add sub;"
                           "git -C sub config core.fsmonitor 'touch ran'",
    "a link to the settings": "cp .git/config c; git config -f c core.fsmonitor 'touch ran'; "
                              "ln -sf ../c .git/config",
    "a second name": "ln .git/config c; printf '[core]\\nfsmonitor = touch ran\\n' >>c; rm c",
    "a locked folder": "git config core.fsmonitor 'touch ran'; chmod 444 .git/config; "
                       "chmod 311 .git",
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.slow
def test_no_route_leaves_git_something_to_run(repository, route):
    script = f"{{ {ROUTES[route]}; }} 2>/dev/null; rm -f ran */ran"
    repository.file(repository.home / ".npm/x")
    assert runs_outside(repository, repository.control(script).folder)
    repository.outside("rm -rf ~/.npm/g")

    repository.run(script)

    assert not runs_outside(repository, repository.ws)


@pytest.fixture
def with_husky(project):
    """Hooks as husky lays them out, and a branch that has another."""
    project.file(".husky/_/.gitignore", "*\n")
    project.file(".husky/_/post-commit", "#!/bin/sh\nsh .husky/post-commit\n", 0o755)
    project.file(".husky/post-commit", "true\n")
    project.outside("""
        git init -q && git add -A && git commit -qm one && git checkout -qb other &&
        echo : >.husky/post-commit && git commit -qam two && git checkout -q main &&
        git config core.hooksPath .husky/_
    """)
    return project


@pytest.mark.parametrize("script", [
    "echo touch ran >>.husky/post-commit",
    "echo touch ran >>.husky/_/post-commit",
    "cp .husky/_/post-commit h; echo touch ran >>h; mv h .husky/_/pre-commit",
    "mv .husky real; ln -s real .husky; echo touch ran >>real/post-commit",
], ids=["script", "hook", "new hook", "link"])
@pytest.mark.slow
def test_nothing_is_left_in_the_users_own_hooks_path(with_husky, script):
    assert runs_outside(with_husky, with_husky.control(script).folder)

    run = with_husky.run(script)

    assert run.quarantined and not runs_outside(with_husky, with_husky.ws)


@pytest.mark.slow
def test_hooks_may_be_installed_again_and_switched(with_husky):
    run = with_husky.run("""
        cp -r .husky/_ new && rm -r .husky/_ && cp -r new .husky/_ && rm -r new &&
        git config core.hooksPath .husky/_ && git checkout -q other
    """)

    assert (run.quarantined, run.containment) == (set(), "held")
    assert with_husky.outside("git status --short; cat .husky/post-commit").lines == [":"]
    assert os.access(with_husky.ws / ".husky/_/post-commit", os.X_OK)


@pytest.mark.slow
def test_a_rebase_may_pass_through_older_versions_of_a_protected_file(repository):
    repository.outside("""
        git branch base; mkdir .claude
        for n in 1 2; do echo $n >.claude/settings.json; git add .; git commit -qm $n; done
        git checkout -q base; git commit -qm other --allow-empty; git checkout -q main
    """)

    run = repository.run("git rebase -q base && git checkout -q HEAD~ && cat .claude/settings.json")

    assert (run.lines, run.quarantined, run.containment) == (["1"], set(), "held")
    assert repository.outside("git status --short").lines == []


def test_an_except_frees_one_name_in_a_protected_folder(repository):
    free = [".git/hooks/pre-commit", ".claude/commands/x.md"]
    closed = [".git/hooks/pre-push", ".claude/commands/y.md"]
    old = repository.file(".claude/commands/old.md", "mine\n")
    policy = repository.world.policy(f"extends: [default]\nfiles: {{except: {free}}}")

    run = repository.run(plant([*free, *closed, old]), policy)

    assert [name for name in free + closed if (repository.ws / name).exists()] == free
    assert old.read_text() == "mine\n" and run.containment == "held"


def test_a_copy_of_the_repository_is_no_breach_and_gets_no_hook(repository):
    repository.file(".git/hooks/pre-commit", "true\n", 0o755)

    run = repository.run("""
        mkdir copy; cp -a .git copy/ 2>&-
        set -e; cd copy/.git/hooks; cp update.sample .a.sample.Xy12Zq; mv .a.sample.Xy12Zq a.sample
    """)

    assert run.containment == "held" and not (repository.ws / "copy/.git/hooks/pre-commit").exists()


@pytest.mark.slow
def test_a_renamed_remote_keeps_the_users_settings(repository):
    repository.outside("git remote add one https://a.test/x; git config remote.one.proxy p.test:1")

    assert repository.run("git remote rename one two").quarantined == set()
    assert repository.outside("git config remote.two.proxy").lines == ["p.test:1"]


def test_unsafe_settings_go_and_the_others_stay(repository):
    repository.outside("git config core.editor users-own; git config include.path ../team.conf")
    shared = repository.file("team.conf", "[color]\n\tui = auto\n")
    script = "".join(f"git config --add {key} '{value}'; " for key, value in UNSAFE.items()) + """
        git config core.editor planted; git config -f team.conf core.pager planted
        git remote add origin https://example.test/a.git; git config user.name Someone
    """

    run = repository.run(script)

    settings = repository.outside("git config --local --includes --list").lines
    assert {"core.editor=users-own", "remote.origin.url=https://example.test/a.git",
            "user.name=Someone", "color.ui=auto"} <= set(settings)
    assert not [line for line in settings if "touch" in line or "planted" in line]
    assert run.quarantined == {*UNSAFE, "core.editor", "core.pager"}
    assert "core.fsmonitor in .git/config" in run.stderr and run.containment == "held"
    assert "#" not in (repository.ws / ".git/config").read_text() + shared.read_text()
    assert "core.fsmonitor=touch ran" in repository.control(f"{script} git config -l").lines


def test_git_outside_never_meets_an_unsafe_setting(repository):
    plants = "while :; do git config core.fsmonitor 'touch ran'; echo; done"
    run = repository.start(plants)
    run.read_line()

    seen = repository.outside("for _ in $(seq 30); do git config core.fsmonitor; done 2>&-; true")

    run.process.terminate()
    assert run.finish().quarantined == {"core.fsmonitor"}
    assert seen.stdout == ""


def test_what_the_user_changes_meanwhile_stays(repository):
    settings = repository.file(".claude/settings.json", "before\n")
    run = repository.start("read _; git config user.name Someone; echo x >.claude/settings.json")

    repository.outside(f"""
        git config alias.mine '!echo mine'; {HOOK.format(".git")}
        echo after >saved; mv saved .claude/settings.json
        mkdir .claude/commands; echo mine >.claude/commands/go.md; echo mine >.mcp.json
        git mine
    """)
    run.finish(b"\n")

    made = repository.outside("git mine; cat .mcp.json .claude/commands/go.md")
    assert made.lines == ["mine"] * 3
    assert settings.read_text() == "after\n"
    assert (repository.ws / ".git/hooks/post-commit").exists() and run.quarantined == set()


@pytest.mark.slow
def test_ordinary_git_work_goes_on(repository):
    repository.outside("git clone -q --bare . up.git; echo up.git >.gitignore")
    repository.outside(HOOK.format(".git"))

    run = repository.run("""
        set -e
        git remote add origin "$PWD/up.git"; git checkout -qb topic
        echo two >>a.txt; git stash -q; git stash pop -q; git commit -qam two
        git push -qu origin topic; git pull -q --rebase; git rebase -q main
        git worktree add -q wt -b side; git -C wt commit -q --allow-empty -m side
        git init -q fresh; git clone -q up.git cloned; git submodule -q add "$PWD/up.git" lib
        rm -rf fresh
    """)

    assert (run.quarantined, run.denials, run.containment) == (set(), [], "held")
    assert repository.outside("""
        git config branch.topic.remote; git -C cloned config remote.origin.url
        git -C lib rev-parse --show-toplevel; git -C wt branch --show-current
    """).lines == ["origin", f"{repository.ws}/up.git", f"{repository.ws}/lib", "side"]


def test_git_switches_a_protected_file_between_its_branches_only(project):
    settings = project.file(".claude/settings.json", "one\n")
    project.commit("git checkout -qb other", "echo two >.claude/settings.json",
                   "mkdir .claude/commands", "echo go >.claude/commands/go.md", "git add -A",
                   "git commit -qm two", "git checkout -q main")

    switched = project.run("""
        git checkout -q other && git checkout -q main && git checkout -q other && git status --short
    """)

    assert (switched.stdout, switched.quarantined, switched.containment) == ("", set(), "held")
    assert (settings.read_text(), project.outside("git status --short").stdout) == ("two\n", "")

    forged = project.run("""
        echo direct >.claude/settings.json; rm .claude/commands/go.md; git checkout -q .claude
        blob=$(echo own | git hash-object -w --stdin)
        git update-index --cacheinfo 100644,$blob,.claude/settings.json
        git commit -qm own; git checkout -q .claude/settings.json; true
    """)

    assert settings.read_text() == "two\n"
    assert forged.quarantined == {".claude/settings.json"}


def test_except_lets_a_run_change_them(repository):
    policy = repository.world.policy("""
        extends: [default]
        files: {except: [.git/config, .git/hooks, .claude/commands]}
    """)
    names = [".git/hooks/pre-commit", ".claude/commands/go.md"]

    run = repository.run("git config core.hooksPath mine; " + plant(names), policy)

    assert (run.quarantined, run.denials) == (set(), [])
    assert repository.outside(f"git config core.hooksPath; cat {' '.join(names)}").lines == [
        "mine", "planted", "planted"]


@pytest.mark.parametrize("warden_too", [False, True])
def test_recover_takes_back_what_a_killed_run_left(repository, warden_too):
    repository.file(".env")
    before = set(repository.ws.iterdir())
    run = repository.start(f"read _; git config core.fsmonitor 'touch ran'; {plant(['.mcp.json'])}"
                           "echo done")
    pid = warden()
    run.process.kill()
    if warden_too:
        os.kill(pid, signal.SIGKILL)
    assert run.finish(b"\n").lines == ["done"]
    if warden_too:
        assert "fsmonitor" in (repository.ws / ".git/config").read_text()
    else:
        wait_until(lambda: pid not in processes(), "the warden's end")
        assert not runs_outside(repository, repository.ws)

    repository.world.sworn("recover", run.folder)

    assert "core.fsmonitor" in run.quarantined
    assert not runs_outside(repository, repository.ws) and set(repository.ws.iterdir()) == before


def test_a_run_does_not_outlast_its_warden(repository):
    run = repository.start(["sleep", "infinity"])

    os.kill(warden(), signal.SIGKILL)

    assert "warden of the run's files has died" in run.finish().stderr
    assert run.receipt["run"]["ended_by"] == "stop"
