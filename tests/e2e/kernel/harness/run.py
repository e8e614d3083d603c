"""A command in progress or ended, and the record that sworn made of it."""

import base64
import json
import os
import select
import subprocess
import time
from functools import cached_property
from pathlib import Path

import pytest

# Only ever reached by a fault. An emulated guest on a busy host can be very slow.
PATIENCE = 600


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def exact(event, field):
    """A field's true bytes, also where they are not UTF-8."""
    if (encoded := event.get(f"{field}_base64")) is not None:
        value, decode = encoded, base64.b64decode
    else:
        value, decode = event[field], str.encode
    return [decode(item) for item in value] if isinstance(value, list) else decode(value)


def matching(records, **fields):
    wanted = {key: str(value) if isinstance(value, Path) else value
              for key, value in fields.items()}
    return [record for record in records
            if all(record.get(key) == value for key, value in wanted.items())]


class Command:
    """`status`, `stdout` and `stderr` are there after `finish`."""

    def __init__(self, argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE, **popen):
        words = [os.fsencode(str(word) if isinstance(word, int) else word) for word in argv]
        self.process = subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=stderr,
                                        bufsize=0, **popen)

    def await_file(self, path):
        """Waits for it to make a file, and fails with its complaint if it ends instead."""
        wait_until(lambda: path.exists() or self.process.poll() is not None, path)
        assert path.exists(), self.finish().stderr

    def read_line(self):
        """Waits for the next line of output, which `stdout` then lacks."""
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no output came"
        return os.fsdecode(self.process.stdout.readline()).removesuffix("\n")

    def finish(self, input=b"", status=None):
        """Sends `input`, closes standard input, waits, and checks the status if one is given."""
        self.raw_stdout, stderr = self.process.communicate(input, timeout=PATIENCE)
        self.status = self.process.returncode
        self.stdout = os.fsdecode(self.raw_stdout or b"")
        self.stderr = os.fsdecode(stderr or b"")
        print(self.stderr, end="")  # pytest shows this if the test fails
        assert status in (None, self.status), f"exit status {self.status}:\n{self.stdout[-2000:]}"
        return self

    @property
    def lines(self):
        return self.stdout.splitlines()


class Run(Command):
    """One `sworn run`."""

    def __init__(self, world, folder, argv, **popen):
        super().__init__(argv, **popen)
        self.world = world
        self.folder = folder
        self.verify_status = 0  # what `sworn verify` must say after the test
        self.verified = False

    @property
    def started(self):
        return self.folder.exists() and any(self.folder.iterdir())

    @cached_property
    def receipt(self):
        return json.loads((self.folder / "receipt.json").read_bytes())

    @property
    def later_stderr(self):
        """What follows the line in which a backend tells its limits."""
        if self.world.backend.has("a quiet start"):
            return self.stderr
        opening, _, rest = self.stderr.partition("\n")
        assert opening.startswith("sworn: using tracepoints")
        return rest

    @property
    def unenforced(self):
        """The rules, other than the presets', that are not enforced as written."""
        return [entry["rule"] for entry in self.receipt["policy"]["unenforced"]
                if not entry.get("preset")]

    def log(self, *filters):
        """Reads the log afresh, with `sworn log`'s own filters."""
        printed = self.world.sworn("log", self.folder, "--json", *filters, status=None)
        assert printed.status == self.verify_status
        # `log` checks as much as `verify`, and says so if the run is not intact.
        self.verified = (printed.status, printed.stderr) == (0, "")
        return [json.loads(line) for line in printed.raw_stdout.splitlines()]

    @cached_property
    def _all_events(self):
        return self.log()

    def events(self, **fields):
        """The events whose fields have these values. None stands for an absent field."""
        return matching(self._all_events, **fields)

    def event(self, **fields):
        """The only such event."""
        found = self.events(**fields)
        if len(found) != 1:
            nearest = found or [event for event in self.events() if event["op"] != "read"
                                or event.get("path", "").startswith(str(self.world.root))]
            listing = "\n".join(json.dumps(event)[:600] for event in nearest[-15:])
            pytest.fail(f"{len(found)} events have {fields}; among those that might:\n{listing}")
        return found[0]

    @property
    def denials(self):
        """(op, path or address) of every refused attempt, in order."""
        return [(event["op"], event.get("path") or event.get("address"))
                for event in self.events(verdict="deny")]

    @property
    def containment(self):
        return self.receipt["verdict"]["containment"]

    @property
    def quarantined(self):
        """What was taken back: a setting's key, or a path from the workspace on."""
        return {entry.get("setting") or entry["path"].removeprefix(f"{self.world.ws}/")
                for entry in self.receipt["effects"]["quarantined"]}

    @property
    def changes(self):
        """The receipt's net changes, as {path: change}."""
        return {Path(entry["path"]): entry["change"]
                for entry in self.receipt["effects"]["changed"]}
