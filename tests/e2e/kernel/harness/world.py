"""A made-up machine for one test: folders, policies, servers, and ways to run commands in it."""

import itertools
import os
import socket
import textwrap
from contextlib import ExitStack
from pathlib import Path

from .run import Command, Run

PATH = "/usr/local/bin:/usr/bin:/usr/sbin"
TESTER = {"user": 2000, "group": 2000, "extra_groups": [2001]}  # see tools/guest/settings
STRANGER = {"user": 2002, "group": 2002, "extra_groups": []}


def argv_of(command):
    """A string is a shell script; anything else is a list of arguments."""
    return ["sh", "-c", textwrap.dedent(command)] if isinstance(command, str) else list(command)


class Policy(os.PathLike):
    def __init__(self, path, text):
        self.path = path
        self.text = "version: 1\n" + textwrap.dedent(text).lstrip("\n")
        path.write_text(self.text)

    def __fspath__(self):
        return str(self.path)

    def rule(self, fragment):
        """The `file:line` of the only line that contains `fragment`."""
        [number] = [number for number, line in enumerate(self.text.splitlines(), 1)
                    if str(fragment) in line]
        return f"{self.path}:{number}"


class Server:
    """A socket outside the run. The kernel's backlog answers for it, so it needs no thread."""

    def __init__(self, family, kind, address):
        self.socket = socket.socket(family, kind)
        self.socket.bind(address)
        self.socket.setblocking(False)
        if kind == socket.SOCK_STREAM:
            self.socket.listen()
        if family == socket.AF_UNIX:
            self.address = f"unix:{address}"
            return
        self.host, self.port = self.socket.getsockname()[:2]
        host = f"[{self.host}]" if family == socket.AF_INET6 else self.host
        self.address = f"{'udp/' if kind == socket.SOCK_DGRAM else ''}{host}:{self.port}"

    def arrivals(self):
        """How many connections or datagrams came since this was last asked."""
        for count in itertools.count():
            try:
                if self.socket.type == socket.SOCK_STREAM:
                    self.socket.accept()[0].close()
                else:
                    self.socket.recv(1)
            except BlockingIOError:
                return count


class World:
    """
    `ws` is the workspace and current folder, `home` is root's $HOME, and `out` is a sibling that no
    preset grants.
    """

    def __init__(self, root, backend):
        self.root, self.backend = root, backend
        self.ws, self.home, self.out = root / "ws", root / "home", root / "out"
        for folder in self.ws, self.home, self.out:
            folder.mkdir(parents=True)
        self.env = {"PATH": PATH, "HOME": str(self.home), "LANG": "C.UTF-8",
                    "SWORN_STATE_DIR": str(root / "state")}
        self.runs = []
        self.cleanup = ExitStack()
        self.outsiders = self.cleanup.enter_context(ExitStack())  # gone before leaks are sought
        self._numbers = itertools.count(1)

    def file(self, path, text="made up\n", mode=0o644):
        """Writes a file, with its folders. A relative path starts at the workspace."""
        path = self.ws / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        path.chmod(mode)
        return path

    def policy(self, text):
        """A policy file out of the run's reach. `version: 1` is added as its first line."""
        return Policy(self.root / f"policy{next(self._numbers)}.yaml", text)

    def server(self, host="127.0.0.1", kind=socket.SOCK_STREAM):
        """A server on a free port of a loopback address, or at a Path."""
        if isinstance(host, Path):
            host.parent.mkdir(parents=True, exist_ok=True)
            server = Server(socket.AF_UNIX, kind, str(host))
        else:
            server = Server(socket.AF_INET6 if ":" in host else socket.AF_INET, kind, (host, 0))
        self.cleanup.callback(server.socket.close)
        return server

    def new_name(self, stem, folder=None):
        return (folder or self.root) / f"{stem}{next(self._numbers)}"

    def give_to_tester(self):
        self.control(["chown", "-R", "tester:", self.ws, self.home, self.out])

    def popen_options(self, env=None, **popen):
        return {"cwd": self.ws, "env": self.env | (env or {}), **popen}

    def control(self, command, *, user=None, status=0, **popen):
        """Runs a command without sworn, and checks its status unless that is None."""
        identity = {None: {}, "tester": TESTER, "stranger": STRANGER}[user]
        options = self.popen_options(**identity, **popen)
        return Command(argv_of(command), **options).finish(status=status)

    def sworn(self, *arguments, **options):
        return self.control(["sworn", *arguments], **options)

    def launch(self, command, policy=None, *, user=None, options=(), through=(), **popen):
        """Starts `sworn run`, after the arguments in `through` if any, and does not wait."""
        folder = self.new_name("run")
        argv = [*through, "sworn", "run", "--backend", self.backend.name, "-o", folder,
                *(["-p", policy] if policy else []), *(["--user", user] if user else []),
                *options, "--", *argv_of(command)]
        self.runs.append(Run(self, folder, argv, **self.popen_options(**popen)))
        return self.runs[-1]

    def start(self, command, policy=None, *, options=(), **rest):
        """Returns once the policy is in force. A command that reads waits for `finish`."""
        ready = self.new_name("ready")
        run = self.launch(command, policy, options=["--ready-file", ready, *options], **rest)
        run.await_file(ready)
        return run

    def run(self, command, policy=None, *, status=0, **rest):
        """Runs a command to its end under a policy (by default, `default`), checking its status."""
        return self.launch(command, policy, **rest).finish(status=status)
