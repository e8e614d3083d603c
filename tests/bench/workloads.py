"""What the benchmark runs, the files that it needs, and the events that it must leave in a log."""

import itertools
import os
import random
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = CHECKOUT / "build/bench"
FILES_IN_FOLDER = 100

Command = list[str]
Figures = dict[str, float]


@dataclass(frozen=True)
class Mark:
    """`count` events of one op, whose paths end in the extended regex `name`; if empty, on TCP."""

    op: str
    name: str
    count: int


def enter_workspace(root: Path) -> Path:
    """Gives this process a fixed environment, and a project folder as its current one."""
    workspace = root / "home/user/project"
    (workspace / "bin").mkdir(parents=True)
    for program in PROGRAMS / "workload", Path("/usr/bin/true"):
        shutil.copy(program, workspace / "bin")
    (root / "bin").mkdir()
    shutil.copy(CHECKOUT / "build/sworn", root / "bin")
    os.environ.clear()
    os.environ.update(PATH=f"{root}/bin:/usr/sbin:/usr/bin", HOME=str(workspace.parent), LC_ALL="C")
    os.chdir(workspace)
    return workspace


def make_files(top: Path, count: int) -> None:
    for first in range(0, count, FILES_IN_FOLDER):
        folder = top / f"box{first // FILES_IN_FOLDER:02}"
        folder.mkdir(parents=True)
        for number in range(first, first + FILES_IN_FOLDER):
            os.mknod(f"{folder}/item{number:04}")


class Workload:
    name: str
    times: int
    # Whether each repetition costs the same, so that a slow peer can be given fewer.
    uniform = True

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.folder = workspace / "sources" / self.name
        self.folder.mkdir(parents=True)
        self.prepare()

    def prepare(self) -> None:
        """Runs once."""

    def reset(self) -> None:
        """Runs before each measurement."""

    def loop(self, kind: str, times: int, *arguments: str | Path) -> Command:
        return [str(self.workspace / "bin/workload"), kind, str(times), *map(str, arguments)]

    def command(self, times: int) -> Command:
        return self.loop(self.name, times, self.folder)

    def marks(self, times: int) -> list[Mark]:
        raise NotImplementedError


class Open(Workload):
    name, times = "open", 20_000

    def prepare(self) -> None:
        make_files(self.folder, 5_000)

    def marks(self, times: int) -> list[Mark]:
        return [Mark("read", "open/box[0-9]+/item[0-9]+", times)]

    def policy(self, rules: int, own: int, shuffled: bool = False) -> Path:
        """A rule for the folder, one each for `own` of the files, and the rest for absent ones.

        The name of each file that is opened starts an absent one's, so all of it must be matched.
        """
        chance = random.Random(1)
        present = sorted(map(str, self.folder.glob("*/*")))
        absent = (f"{name}.{chance.getrandbits(48):x}" for name in itertools.cycle(present))
        files = [*present[:own], *itertools.islice(absent, rules - own - 1)]
        # The folder's rule stays first, since of two that match, the later one decides.
        paths = [self.folder, *(chance.sample(files, len(files)) if shuffled else files)]
        file = self.workspace.parent / f"{rules}-{own}-rules.yaml"
        file.write_text("version: 1\nexec:\n  allow: [bin]\nfiles:\n  read:\n"
                        + "".join(f"    - {path}\n" for path in paths))
        return file


class Churn(Workload):
    name, times = "churn", 2_000

    def marks(self, times: int) -> list[Mark]:
        return [Mark("write", "churn/draft", times), Mark("close", "churn/(draft|final)", times),
                Mark("rename", "churn/draft", times), Mark("delete", "churn/final", times)]


class Spawn(Workload):
    name, times = "spawn", 1_000

    def command(self, times: int) -> Command:
        return self.loop("spawn", times, self.workspace / "bin/true")

    def marks(self, times: int) -> list[Mark]:
        return [Mark("exec", "bin/true", times)]


class Connect(Workload):
    name, times = "connect", 2_000

    def marks(self, times: int) -> list[Mark]:
        return [Mark("connect", "", times), Mark("accept", "", times)]


class Build(Workload):
    """The first files of sworn's own source, by its own Makefile."""

    name, times, uniform = "build", 4, False

    def prepare(self) -> None:
        for folder in "include", "userspace/base", "userspace/evidence", "tools/package":
            shutil.copytree(CHECKOUT / folder, self.folder / folder)
        shutil.copy(CHECKOUT / "Makefile", self.folder)

    def reset(self) -> None:
        shutil.rmtree(self.folder / "build", ignore_errors=True)

    def command(self, times: int) -> Command:
        sources = sorted(path.relative_to(self.folder) for path in self.folder.glob("*/*/*.c"))
        objects = [f"build/release/{source.with_suffix('.o')}" for source in sources[:times]]
        return ["make", "--silent", "-C", str(self.folder), *objects] if times else ["true"]

    def marks(self, times: int) -> list[Mark]:
        """How often gcc opens a source depends on its warnings; the assembler's input is sure."""
        return [Mark("exec", "/cc1", times), Mark("read", r"/cc[A-Za-z0-9]+\.s", times),
                Mark("write", r"userspace/[a-z]+/[a-z_]+\.o", times)]


class Status(Workload):
    name, times, uniform = "status", 2, False
    FILES = 20_000

    def git(self, *arguments: str) -> Command:
        return ["/usr/bin/git", "-C", str(self.folder), *arguments]

    def prepare(self) -> None:
        make_files(self.folder / "tracked", self.FILES)
        time.sleep(2)  # git reads the content of files that are as new as its index
        author = "-c", "user.name=bench", "-c", "user.email=bench@example.test"
        for step in ("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Add files"):
            subprocess.run(self.git(*step), check=True)

    def command(self, times: int) -> Command:
        return self.loop("spawn", times, *self.git("status", "--porcelain"))

    def marks(self, times: int) -> list[Mark]:
        return [Mark("read", "tracked/box[0-9]+/?", times * self.FILES // FILES_IN_FOLDER)]


WORKLOADS: dict[str, type[Workload]] = {
    kind.name: kind for kind in (Open, Churn, Spawn, Connect, Build, Status)
}
