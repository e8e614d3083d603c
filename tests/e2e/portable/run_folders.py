"""Makes run folders without a kernel: honest ones with sworn's writer, and forged ones by hand."""

import json
import os
import random
import struct
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import nacl.signing
import zstandard

import second_verifier
from second_verifier import ACTIONS, OPS, VERDICTS, digest

BUILD = Path(__file__).resolve().parents[3] / "build"
START = 1_767_225_600 * 10**9  # 2026-01-01T00:00:00Z
EXITS = {"intact": 0, "altered": 1, "unfinished": 3, "untrusted": 3}
HOSTILE = [b"/w/\x1b[2J\x1b]0;title\x07", b"/w/line\nbreak\r", b'/w/"quoted" \\',
           "/w/\u202egnp.exe".encode(), "/w/\x9b31m".encode(), b"/w/\xed\xa0\x80\xe2\x82",
           b"/w/\xff\xc0\x80", "/w/é☃𝄞".encode()]
RULES = ["", "default", "policy.yaml:7", "policy.yaml:8", "policy.yaml:10000", "base.yaml:7"]

Step = list[Any]


def event(op: str | int, verdict: str = "allow", **fields: str | bytes | int) -> Step:
    made: dict[str, object] = {"op": OPS.index(op) if isinstance(op, str) else op, "time": START,
                               "verdict": VERDICTS.index(verdict)}
    for name, value in fields.items():
        made[name] = value if isinstance(value, int) else os.fsencode(value).hex()
    return ["event", made]


def random_event(rng: random.Random, time: int) -> Step:
    def name() -> bytes:
        usual = f"/w/{rng.choice(['src', 'src/deep', 'include'])}/f{rng.randrange(50)}.c"
        return rng.choice(HOSTILE) if rng.random() < 0.1 else usual.encode()

    extras: dict[str, bytes | int] = {
        "action": rng.randrange(len(ACTIONS) + 2), "flags": rng.getrandbits(14), "to": name(),
        "argv": b"cc\0\0" + name() + rng.choice([b"\0", b""]), "cwd": name(), "typed": b"cc",
        "interpreter": name(), "host": b"api.test", "detail": name(), "denied_by": b"outer-run",
        "sha256": rng.randbytes(32), "exit_code": rng.randrange(256), "signal": rng.randrange(65),
        "target": rng.getrandbits(32), "protocol": rng.randrange(6), "port": rng.getrandbits(16),
        "count": rng.getrandbits(62), "address": rng.choice(
            [bytes(10) + b"\xff\xff\x7f\0\0\2", bytes(15) + b"\1", b"\xfd" + rng.randbytes(15)]),
        "connection": rng.randrange(900), "local_port": rng.getrandbits(16),
        "addresses": rng.choice([b"short", (b"\xfd" + rng.randbytes(15)) * 2]),
        "ttl": rng.getrandbits(31), **{name: rng.getrandbits(40)
                                       for name in ("sent", "received", "duration")},
    }
    pid = rng.randrange(100, 104)
    return event(rng.choice([4, 4, 4, rng.randrange(len(OPS) + 2)]), rng.choice(VERDICTS),
                 time=time, pid=pid, process=pid - 99, parent=1, uid=1000, exe=f"/bin/p{pid % 2}",
                 rule=rng.choice(RULES), path=rng.choice([name(), b""]),
                 result=rng.choice([0, 0, 2, 13, 95, 254, 255, 524, -1]),
                 **dict(rng.sample(sorted(extras.items()), rng.choice([0, 0, 0, 1, 5]))))


def varied_steps(seed: int, blocks: int = 12, size: int = 25) -> Iterator[Step]:
    """A run with every field, late results, notes and files, up to but without its close."""
    rng = random.Random(seed)
    yield ["attach", "policy.json", '{"mode": "enforce"}']
    waiting = []
    for seq in range(1, blocks * size + 1):
        step = random_event(rng, START + seq * 37_000_001)
        yield step
        if step[1]["result"] == -1:
            waiting.append(seq)
        if waiting and rng.random() < 0.08:
            late = waiting.pop(rng.randrange(len(waiting)))
            yield ["result", late, rng.choice([0, 1, 512]), rng.choice(["", "", "other-run"])]
        if seq % size == 0:
            yield ["note", {"run": {"seen": seq}}]
            yield ["seal", seq]
    yield ["attach", "receipt.json", '{"verdict": {"containment": "held"}}']


def script(steps: Iterable[Step]) -> bytes:
    return "".join(json.dumps(step) + "\n" for step in steps).encode()


def block_spans(data: bytes, first: bool = True) -> list[slice]:
    spans, at = [], 172 if first else 0
    while at < len(data):
        spans.append(slice(at, at + 76 + struct.unpack_from("<I", data, at + 4)[0]))
        at = spans[-1].stop
    return spans


class Host:
    """A state folder, and sworn and the writer working in it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.env = {**os.environ, "SWORN_STATE_DIR": str(folder / "state")}
        self.pem = self.sworn("key").stdout.decode()
        self.key = second_verifier.key_from_pem(self.pem)

    def sworn(self, *args: str | Path, **options: Any) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([BUILD / "sworn", *args], env=self.env, capture_output=True,
                              check=False, timeout=600, **options)

    def start(self, *args: str | Path, program: str = "sworn") -> subprocess.Popen[bytes]:
        return subprocess.Popen([BUILD / program, *args], env=self.env, stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)

    def write(self, steps: Iterable[Step], name: str = "run", segment: int = 0,
              stored: bool = False, reader: int = os.getuid(), rules: int = 0) -> Path:
        folder = self.folder / ("state/runs" if stored else "") / name
        subprocess.run([BUILD / "helpers/write_run", "-" if stored else folder, name, str(segment),
                        str(reader), str(rules)], input=script(steps), env=self.env, check=True,
                       stdout=subprocess.DEVNULL)
        return folder

    def verify(self, folder: Path, key: bytes | None = None) -> dict[str, Any]:
        """sworn's report, once its exit status and the second verifier are seen to agree."""
        (self.folder / "trusted").write_text((key or self.key).hex())
        done = self.sworn("verify", folder, "--json", "--key", self.folder / "trusted")
        report: dict[str, Any] = json.loads(done.stdout)
        second = second_verifier.verify(folder, key or self.key)
        assert (done.returncode, second.result) == (EXITS[report["result"]], report["result"])
        if second.result != "altered":
            assert (report["events"], report["blocks"], report.get("head", "")) == (
                len(second.events), second.blocks, second.head.hex())
        return report

    def log(self, run: Path | str, *options: str) -> list[dict[str, Any]]:
        done = self.sworn("log", run, "--json", *options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.decode().split("\n")[:-1]]


def varints(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def sized(data: bytes) -> bytes:
    return varints(len(data)) + data


def events_body(parts: dict[int, bytes], first: int = 1, last_time: int = START) -> bytes:
    body = varints(first, len(parts.get(4, b"")), last_time, 0)
    for number, content in parts.items():
        stored = min(content, zstandard.ZstdCompressor().compress(content), key=len)
        body += varints(number, len(content)) + sized(stored)
    return body


class Forger:
    """Signs whatever it is given, with a key of its own."""

    def __init__(self, folder: Path, version: int = 1, run: bytes = b"forged") -> None:
        self.folder = folder
        self.secret = nacl.signing.SigningKey.generate()
        self.key = bytes(self.secret.verify_key)
        header = struct.pack("<8sI32s64s", b"swornlog", version, self.key, run)
        self.head = digest(header)
        self.blocks = 0
        folder.mkdir()
        (folder / "log.000001").write_bytes(header + self.sign("sworn log header", self.head))

    def sign(self, purpose: str, head: bytes) -> bytes:
        return self.secret.sign(purpose.encode() + b"\0" + head).signature

    def add(self, kind: int, body: bytes, purpose: str = "sworn log block") -> None:
        block = struct.pack("<3I", kind, len(body), ~(kind ^ len(body)) % 2**32) + body
        self.head = digest(self.head + struct.pack("<I", 1) + block)
        self.blocks += 1
        with open(self.folder / "log.000001", "ab") as log:
            log.write(block + self.sign(purpose, self.head))

    def close(self, events: int) -> None:
        body = struct.pack("<8sQQ32s", b"swornend", self.blocks, events, self.head)
        (self.folder / "signature").write_bytes(body + self.sign("sworn log close", digest(body)))
