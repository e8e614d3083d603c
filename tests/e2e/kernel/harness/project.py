"""An ordinary user's project, and commands in it with and without sworn."""

import os
import shutil
from pathlib import Path

HOME = Path("/home/tester")
GITCONFIG = """
    [user]
        name = Tester
        email = tester@example.test
    [init]
        defaultBranch = main
    [protocol "file"]
        allow = always
"""


class Project:
    """The workspace is `world.ws`. The home folder is the account's, and is emptied afterwards."""

    def __init__(self, world):
        self.world, self.ws, self.home = world, world.ws, HOME
        world.cleanup.callback(self.empty_home)
        world.env["HOME"] = str(HOME)
        os.chown(self.ws, 2000, 2000)
        self.file(HOME / ".gitconfig", GITCONFIG)

    def empty_home(self):
        for path in self.home.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def file(self, path, text="made up\n", mode=0o644):
        """Writes a file of the user's. The folders that it needs are the user's too."""
        path = self.ws / path
        new = [folder for folder in path.parents if not folder.exists()]
        self.world.file(path, text, mode)
        for made in path, *new:
            os.chown(made, 2000, 2000)
        return path

    def outside(self, command, **options):
        return self.world.control(command, user="tester", **options)

    def run(self, command, policy=None, **options):
        return self.world.run(command, policy, user="tester", **options)

    def start(self, command, policy=None, **options):
        return self.world.start(command, policy, user="tester", **options)

    def commit(self, *steps):
        """Makes it a repository with all its files committed, and then takes further steps."""
        self.outside(" && ".join(["git init -q", "git add -Af", "git commit -qm one", *steps]))

    def control(self, command, **options):
        """Runs a command without sworn, in a copy. Returns it, with that copy as its `folder`."""
        folder = self.world.new_name("copy")
        self.world.control(["cp", "-a", self.ws, folder])
        done = self.outside(command, cwd=folder, **options)
        done.folder = folder
        return done
