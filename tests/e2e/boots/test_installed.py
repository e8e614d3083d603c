"""sworn from its Debian package and from a clone, used in a guest that has no checkout."""

import filecmp
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    made = subprocess.run([CHECKOUT / "tools/package/deb", tmp_path_factory.mktemp("package")],
                          stdout=subprocess.PIPE, text=True, check=True)
    return Path(made.stdout.strip())


def test_lintian_finds_no_error(package):
    subprocess.run(["lintian", "--allow-root", "--fail-on", "error", package], check=True)


def test_the_package_depends_once_on_each_library_that_is_linked_or_loaded_later(package):
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    program = (CHECKOUT / "build/sworn").read_bytes()
    libraries = sorted({name.decode() for name in re.findall(rb"\0(lib[\w-]+\.so\.\d+)", program)})
    owners = subprocess.check_output(["dpkg-query", "--search", *(
        f"*-linux-gnu/{name}" for name in libraries)], text=True)

    assert sorted(entry.split()[0] for entry in depends.split(",")) == sorted(
        {line.partition(":")[0] for line in owners.splitlines()})


def clone_into(folder):
    """Clones what is committed. Sources that came without their history are committed first."""
    def git(*words):
        subprocess.run(["git", *words], cwd=folder, check=True, env={
            "PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": str(folder / "config")})

    (folder / "config").write_text("[user]\nname = Test\nemail = test@example.test\n"
                                   "[safe]\ndirectory = *\n")
    origin = CHECKOUT
    if not (CHECKOUT / ".git").exists():
        git("init", "--quiet", "--bare", origin := folder / "origin")
        for words in ["add", CHECKOUT], ["commit", "--quiet", "--message", "All"]:
            git("--git-dir", origin, "--work-tree", CHECKOUT, *words)
    git("clone", "--quiet", "--depth", "1", origin.as_uri(), "clone")
    return folder / "clone"


def reuse_objects(clone):
    """
    Spares the clone a compilation only where it has every file that the compiler read, byte for
    byte. The compiler does not list the files that a source embeds, so those objects are made anew.
    """
    for listing in CHECKOUT.glob("build/**/*.d"):
        product, *read = listing.read_text().replace("\\\n", "").partition("\n")[0].split()
        product = Path(product.removesuffix(":"))
        if product.parts[1] not in ("release", "bpf") or not (CHECKOUT / product).exists():
            continue
        own = ["Makefile", *(name for name in read if not name.startswith(("/usr/", "../")))]
        if ("userspace/base/embed.h" not in own
                and filecmp.cmpfiles(CHECKOUT, clone, own, shallow=False)[0] == own):
            (clone / product).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(CHECKOUT / product, clone / product)


@pytest.fixture
def from_clone(package, tmp_path):
    """The tree that `make install` leaves, once the clone is gone."""
    clone, root = clone_into(tmp_path), package.parent / "from-clone"
    reuse_objects(clone)
    subprocess.run(["make", "--silent", "install", f"DESTDIR={root}"], cwd=clone, check=True,
                   env=os.environ | {"MAKEFLAGS": ""})
    shutil.rmtree(clone)
    return root


def write_lesson(folder):
    """The page's policy, and a script of its commands in which each is followed by its status."""
    page = (CHECKOUT / "docs/getting-started.md").read_text()
    commands = re.findall(r"^    ((?:sudo )?sworn .*)", page.partition("## Run a")[2], re.MULTILINE)
    (folder / "policy.yaml").write_text(page.split("```yaml\n")[1].partition("```")[0])
    (folder / "Makefile").write_text("test:\n\t@id -un >>testers; echo >fixtures\n")
    (folder / "lesson").write_text("".join(f"{{ {line}\n}} >&2; echo $?\n" for line in commands))
    return commands


# The main job, from a folder that no install knows of. The first `cat` is the control.
MAIN_JOB = """
    mkdir -p ~/elsewhere && cd ~/elsewhere && echo made up >../secret
    sudo sh -c 'command -v sworn'
    cat ../secret
    sudo sworn run -q -- cat ../secret
    echo "status $?"
    sworn log last --denied --json | grep -o /home/tester/secret
    sworn verify last | grep -o ^intact
"""
MISTAKES = """
    cd ~/elsewhere && mkdir bin && cp /usr/bin/true bin/own && PATH=$PWD/bin:$PATH
    sudo sworn run -q -- own 2>&1 | grep -o 'sudo --preserve-env=PATH'
    sudo --preserve-env=PATH sworn run -q -- own && echo found
    sudo sworn run -q -- 'ls -l' 2>&1 | grep -o 'sh -c'
"""


def test_either_install_serves_a_newcomer_and_the_package_goes_once_no_run_is_live(boot, package,
                                                                                   from_clone):
    share = package.parent
    commands = write_lesson(share)
    (share / "job").write_text(MAIN_JOB)
    (share / "mistakes").write_text(MISTAKES)
    shutil.copy("/var/lib/dpkg/status", share)

    guest = boot(f"""
        rm /usr/local/bin/sworn
        umount --lazy "$OLDPWD"
        mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates project
        cp {share}/status /var/lib/dpkg
        cp {share}/{{policy.yaml,Makefile,lesson,job,mistakes}} project
        chown -R tester: project && cd project
        rm -f /etc/sudoers /etc/shadow
        printf '%s\\n' "Defaults secure_path=$PATH" 'tester ALL=NOPASSWD: ALL' >/etc/sudoers
        echo 'tester:*:1::::::' >/etc/shadow
        as_tester() {{
            HOME=/home/tester setpriv --reuid 2000 --regid 2000 --init-groups sh "$1"
            echo ==
        }}

        dpkg --no-triggers --install {package} 2>&1 | grep -v 'files list file' >&2
        # This run also spares the others from loading the programs.
        sworn run -q --ready-file /tmp/ready -- sleep infinity &
        until [ -e /tmp/ready ]; do kill -0 $! || exit; sleep 0.2; done
        as_tester lesson
        as_tester job
        as_tester mistakes
        cp -r {from_clone}/usr/local /usr
        as_tester job
        rm /usr/local/bin/sworn

        sort -u testers
        dpkg --no-triggers --remove sworn 2>&1 | grep -c 'runs are still live'
        sworn stop -q --all
        dpkg --no-triggers --purge sworn &>/dev/null
        ls -d /usr/bin/sworn /usr/share/sworn /etc/sworn /var/lib/sworn/host.key
    """, "-s", share)

    statuses, packaged, mistakes, cloned, ending = map(str.splitlines, guest.stdout.split("==\n"))
    assert len(commands) >= 10
    assert list(zip(commands, statuses, strict=True)) == [
        (line, "1" if "explain" in line else "0") for line in commands]
    job = ["made up", "status 1", "/home/tester/secret", "intact"]
    assert (packaged, cloned) == (["/usr/bin/sworn", *job], ["/usr/local/bin/sworn", *job])
    assert mistakes == ["sudo --preserve-env=PATH", "found", "sh -c"]
    assert ending == ["tester", "1", "/var/lib/sworn/host.key"]
