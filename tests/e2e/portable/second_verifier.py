"""A second reader of run folders, which follows docs/evidence-format.md and shares no code with
sworn. It keeps everything in memory.

    second_verifier.py FOLDER PUBLIC_KEY_PEM
"""

import base64
import errno
import hashlib
import ipaddress
import json
import re
import stat
import struct
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nacl.exceptions
import nacl.signing
import zstandard

MIB = 1 << 20
NAME_LIMIT = 16384

OPS = """unknown fork exec exit read write close digest create delete rename link metadata connect
    listen accept dns signal guard policy gap disconnect""".split()
ACTIONS = """none symlink mknod tmpfile truncate receive exchange chmod chown times xattr ioctl map
    bind send read write exec signal ptrace limit bpf perf capability namespace mount socket
    terminal keyring fork adopt reload grant answer hello proxy""".split()
VERDICTS = "none allow deny would_deny".split()
PROTOCOLS = "none tcp udp unix".split()
FLAGS = """unverified path_truncated argv_truncated redacted directory special private truncates
    replaced modified inferred witness""".split()

NUMBERS = dict(enumerate("""op action verdict flags actor rule exit_code signal target_pid protocol
    port count""".split(), 1))
NUMBERS.update(enumerate("connection ttl local_port sent received duration_ns".split(), 24))
BYTES = dict(enumerate("""address to denied_by argv cwd typed interpreter host detail
    sha256 addresses""".split(), 13))
STICKY = ("op", "action", "verdict", "flags", "pid", "process", "parent", "uid", "exe", "rule")
BELOW = {"verdict": 4, "exit_code": 2**32, "signal": 2**32, "target_pid": 2**32, "port": 2**16,
         "ttl": 2**32, "local_port": 2**16}
SIZES = {"address": range(16, 17), "sha256": range(32, 33), "argv": range(MIB + 1),
         "denied_by": range(64)}

# Where one number has two names, sworn prints the C library's choice.
ERRNOS = {**errno.errorcode, 0: "ok", -1: "unknown", 11: "EAGAIN", 35: "EDEADLK", 95: "EOPNOTSUPP",
          133: "EHWPOISON"}

Event = dict[str, Any]


class Altered(Exception):
    pass


class Unreadable(Exception):
    """No run folder, or one of another format."""


def require(condition: object, rule: str) -> None:
    if not condition:
        raise Altered(rule)


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def more(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        require(self.at <= len(self.data), "reads past the end")
        return self.data[self.at - size:self.at]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.take(1)[0]
            value |= (byte & 127) << shift
            if byte < 128:
                require(value < 2**64, "varint too large")
                return value
        raise Altered("varint too long")

    def sized(self) -> bytes:
        return self.take(self.varint())

    def all_sized(self) -> Iterator[bytes]:
        while self.more():
            yield self.sized()


def unpack(size: int, stored: bytes) -> bytes:
    if len(stored) == size:
        return stored
    try:
        stated = zstandard.frame_content_size(stored)
        require(stored[:4] == zstandard.FRAME_HEADER and stated in (-1, size), "bad frame")
        content = zstandard.ZstdDecompressor().decompress(stored, size, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise Altered("bad frame") from error
    require(len(content) == size, "wrong size of part")
    return content


def read_parts(body: Cursor, known: range) -> dict[int, bytes]:
    parts = {number: b"" for number in known}
    previous = total = 0
    while body.more():
        number, size, stored = body.varint(), body.varint(), body.sized()
        total += size
        require(number > previous and len(stored) <= size and total <= 8 * MIB, "bad part")
        previous = number
        if number in parts:
            parts[number] = unpack(size, stored)
    return parts


def read_fields(fields: Cursor, strings: list[bytes], event: Event) -> None:
    while key := fields.varint():
        if key % 2:
            text = fields.sized()
            if name := BYTES.get(key // 2):
                require(len(text) in SIZES.get(name, range(NAME_LIMIT + 1)), f"size of {name}")
                event[name] = text
            continue
        value, name = fields.varint(), NUMBERS.get(key // 2)
        if name == "rule":
            require(value < len(strings) and len(strings[value]) <= NAME_LIMIT, "bad rule")
            event["rule"] = strings[value]
        elif name == "actor":
            require(value < len(strings) and 16 <= len(strings[value]) <= 16 + NAME_LIMIT, "actor")
            event.update(zip(STICKY[4:8], struct.unpack_from("<4I", strings[value])))
            event["exe"] = strings[value][16:]
        elif name:
            require(value < BELOW.get(name, 2**64), f"range of {name}")
            event[name] = value


@dataclass
class Log:
    result: str = "altered"
    format: int = 0
    run: str = ""
    signer: bytes = b""
    head: bytes = b""
    blocks: int = 0
    last_time: int = 0
    notes_size: int = 0
    events: list[Event] = field(default_factory=list)
    notes: list[object] = field(default_factory=list)
    bound: dict[str, tuple[int, bytes]] = field(default_factory=dict)

    def signed(self, purpose: str, head: bytes, signature: bytes) -> bool:
        try:
            nacl.signing.VerifyKey(self.signer).verify(purpose.encode() + b"\0" + head, signature)
        except nacl.exceptions.BadSignatureError:
            return False
        return True

    def take_header(self, header: bytes) -> None:
        magic, self.format, self.signer, run = struct.unpack_from("<8sI32s64s", header)
        self.head = digest(header[:108])
        require(magic == b"swornlog" and run[-1] == 0, "header")
        require(self.signed("sworn log header", self.head, header[108:172]), "header's signature")
        if self.format not in (1, 2):
            raise Unreadable(f"format {self.format}")
        self.run = as_text(run.partition(b"\0")[0])

    def take_events(self, parts: dict[int, bytes], last_time: int) -> None:
        fields, times, paths = (Cursor(parts[number]) for number in (1, 2, 3))
        strings = [b"", *Cursor(parts[5]).all_sized()]
        require(len(strings) - 1 <= 65536, "too many strings")
        event: Event = {}
        now, path = 0, b""
        for result in parts[4]:
            event = {name: event[name] for name in STICKY if name in event}
            read_fields(fields, strings, event)
            now += times.varint()
            require(self.last_time <= now <= last_time, "time")
            if code := paths.varint():
                require(code - 1 <= len(path), "shared part of path")
                event["path"] = path = path[:code - 1] + paths.sized()
                require(len(path) <= NAME_LIMIT, "size of path")
            event.update(seq=len(self.events) + 1, time=now, result=-1 if result == 255 else result)
            self.events.append(event)
        require(not parts[4] or not (fields.more() or times.more() or paths.more()), "left over")

    def take_rule_lines(self, steps: Cursor, first: int) -> None:
        line = 0
        for event in self.events[first - 1:]:
            step = steps.varint()
            line += -(step + 1) // 2 if step % 2 else step // 2
            require(0 <= line < 10**9, "rule's line")
            if line:
                event["rule"] = event.get("rule", b"") + b":%d" % line
                require(len(event["rule"]) <= NAME_LIMIT, "size of rule")
        require(first > len(self.events) or not steps.more(), "lines left over")

    def take_late_results(self, late: Cursor) -> None:
        while late.more():
            seq, code, denied_by = late.varint(), late.varint(), late.sized()
            require(1 <= seq <= len(self.events) and code <= 4096 and len(denied_by) < 64, "late")
            self.events[seq - 1].update(result=code - 1, late_denied_by=denied_by)

    def take_notes(self, part: bytes) -> None:
        self.notes_size += len(part)
        require(self.notes_size <= 4 * MIB, "size of notes")
        for text in Cursor(part).all_sized():
            try:
                self.notes.append(json.loads(text.decode()))
            except ValueError as error:
                raise Altered("note") from error
            require(isinstance(self.notes[-1], dict), "note")

    def take_body(self, kind: int, body: Cursor) -> None:
        if kind == 1:
            first, count, last_time, _ = (body.varint() for _ in range(4))
            parts = read_parts(body, range(1, 8 if self.format == 1 else 9))
            require(first == len(self.events) + 1 and count == len(parts[4]), "numbering")
            require(last_time >= self.last_time, "last time")
            self.take_events(parts, last_time)
            if self.format == 2:
                self.take_rule_lines(Cursor(parts[8]), first)
            self.take_late_results(Cursor(parts[6]))
            self.take_notes(parts[7])
            self.last_time = last_time
        elif kind == 2:
            name = body.sized()
            require(re.fullmatch(rb"(?!\.|log\.|signature\Z)[A-Za-z0-9._-]{1,63}", name), "name")
            self.bound[name.decode()] = (body.varint(), body.take(32))
            require(len(self.bound) <= 64, "too many files")

    def take_segment(self, number: int, data: bytes) -> bool:
        """Returns whether it ends in a torn block."""
        at = 172 if number == 1 else 0
        while at < len(data) or at == 0:
            if at + 12 > len(data):
                return True
            kind, size, check = struct.unpack_from("<3I", data, at)
            end = at + 12
            good = check == ~(kind ^ size) % 2**32
            if good:
                require(size <= 8 * MIB, "size of block")
                end += size + 64
                if end > len(data):
                    return True
                head = digest(self.head + struct.pack("<I", number) + data[at:end - 64])
                good = self.signed("sworn log block", head, data[end - 64:end])
            if not good:
                require(not any(data[max(at, (end - 1) // 512 * 512):]), "bad block")
                return True
            self.take_body(kind, Cursor(data[at + 12:end - 64]))
            self.head, self.blocks, at = head, self.blocks + 1, end
        return False

    def take_close(self, close: bytes) -> None:
        body = struct.pack("<8sQQ32s", b"swornend", self.blocks, len(self.events), self.head)
        require(len(close) == 120 and close[:56] == body, "close")
        require(self.signed("sworn log close", digest(body), close[56:]), "close's signature")

    def take_folder(self, folder: Path) -> str:
        names = {path.name for path in folder.iterdir()}
        segments = sorted(name for name in names if re.fullmatch(r"log\.(?!0{6})[0-9]{6}", name))
        closed = "signature" in names
        if not segments and not closed:
            raise Unreadable("no run folder")
        require(segments and segments[-1] == f"log.{len(segments):06}", "missing segment")
        for number, name in enumerate(segments, 1):
            data = regular_file(folder / name)
            if data is None or len(data) > 64 * MIB:
                raise Altered(name)
            may_be_torn = number == len(segments) and not closed
            if number == 1 and (len(data) < 172 or not any(data)):
                require(may_be_torn, "header cut short")
                return "unfinished"
            if number == 1:
                self.take_header(data)
            require(not self.take_segment(number, data) or may_be_torn, "torn")
        for name, binding in self.bound.items():
            found = map(regular_file, [folder / name] + [folder / ".pending"] * (not closed))
            require(binding in [(len(it), digest(it)) for it in found if it is not None], name)
        if not closed:
            return "unfinished"
        self.take_close(regular_file(folder / "signature") or b"")
        require(names == {*segments, *self.bound, "signature"}, "extra file")
        return "intact"


def regular_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if stat.S_ISREG(path.lstat().st_mode) else None
    except FileNotFoundError:
        return None


def verify(folder: Path, trusted: bytes) -> Log:
    log = Log()
    try:
        log.result = log.take_folder(folder)
    except Altered:
        return log
    if log.signer and log.signer != trusted:
        log.result = "untrusted"
    return log


def key_from_pem(pem: str) -> bytes:
    return base64.b64decode(pem.split("-----")[2])[-32:]


def as_text(data: bytes) -> str:
    return re.sub("[\udc80-\udcff]", "\ufffd", data.decode(errors="surrogateescape"))


def as_address(data: bytes) -> str:
    address = ipaddress.IPv6Address(data)
    return str(address.ipv4_mapped or address)


def name_of(names: list[str], number: int) -> str:
    return names[number] if number < len(names) else "unknown"


def texts_as_json(event: Event) -> Iterator[tuple[str, object]]:
    event = {**event, "denied_by": event.get("late_denied_by") or event.get("denied_by")}
    for name in "rule exe path to denied_by argv cwd typed interpreter host detail".split():
        if not (data := event.get(name)):
            continue
        items = data.removesuffix(b"\0").split(b"\0") if name == "argv" else [data]
        shown = [as_text(item) for item in items]
        exact = [base64.b64encode(item).decode() for item in items]
        yield name, shown if name == "argv" else shown[0]
        if as_text(data).encode() != data:
            yield f"{name}_base64", exact if name == "argv" else exact[0]


def as_json(event: Event) -> dict[str, object]:
    """What `sworn log --json` prints for it."""
    number = {name: event.get(name, 0) for name in (*NUMBERS.values(), *STICKY)}
    seconds, fraction = divmod(event["time"], 10**9)
    out: dict[str, object] = {
        "seq": event["seq"],
        "time": time.strftime(f"%Y-%m-%dT%H:%M:%S.{fraction:09}Z", time.gmtime(seconds)),
        "op": name_of(OPS, number["op"]),
        "verdict": VERDICTS[number["verdict"]],
        "result": ERRNOS.get(event["result"], f"E{event['result']}"),
        **{name: number[name] for name in ("pid", "process", "parent", "uid")},
        **{name: number[name] for name in (
            "signal", "target_pid", "count", "connection", "local_port") if number[name]},
        **{flag: True for bit, flag in enumerate(FLAGS) if number["flags"] >> bit & 1},
        **dict(texts_as_json(event)),
    }
    for name, names in ("action", ACTIONS), ("protocol", PROTOCOLS):
        if number[name]:
            out[name] = name_of(names, number[name])
    if out["op"] == "exit" and not number["signal"]:
        out["exit_code"] = number["exit_code"]
    if out["op"] == "gap":
        out["count"] = number["count"]
    if any(address := event.get("address", bytes(16))) or out.get("protocol") in ("tcp", "udp"):
        out.update(address=as_address(address), port=number["port"])
    if out["op"] == "disconnect":
        out.update({name: number[name] for name in ("sent", "received", "duration_ns")})
    if len(listed := event.get("addresses", b"")) >= 16:
        out.update(ttl=number["ttl"], addresses=[
            as_address(listed[at:at + 16]) for at in range(0, len(listed) - 15, 16)])
    if "sha256" in event:
        out["sha256"] = event["sha256"].hex()
    return out


if __name__ == "__main__":
    outcome = verify(Path(sys.argv[1]), key_from_pem(Path(sys.argv[2]).read_text())).result
    print(outcome)
    sys.exit({"intact": 0, "altered": 1}.get(outcome, 3))
