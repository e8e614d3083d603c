"""docs/evidence-format.md against sworn: what it decodes, skips and refuses."""

import struct
from collections.abc import Iterable
from pathlib import Path

import pytest
import zstandard

import second_verifier
from run_folders import START, Forger, Host, event, events_body, sized, varied_steps, varints
from second_verifier import MIB

FEW_RULES, MANY_RULES = 1000, 1001
ONE_READ = {1: varints(2, 4, 0), 2: varints(START), 3: varints(1) + sized(b"/a"), 4: b"\0"}


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


@pytest.fixture
def forger(tmp_path: Path) -> Forger:
    return Forger(tmp_path / "forged")


@pytest.mark.parametrize("rules", [FEW_RULES, MANY_RULES])
@pytest.mark.parametrize("seed", range(5))
def test_both_readers_decode_the_same_events(host: Host, seed: int, rules: int) -> None:
    folder = host.write([*varied_steps(seed, size=300), ["close"]], segment=30_000, rules=rules)
    second = second_verifier.verify(folder, host.key)
    assert (second.result, len(second.events)) == ("intact", 3600)
    assert second.notes == [{"run": {"seen": seq}} for seq in range(300, 3601, 300)]
    assert host.log(folder) == list(map(second_verifier.as_json, second.events))


def test_only_a_long_policy_needs_format_2_and_it_reads_the_same(host: Host) -> None:
    steps = [*varied_steps(1), ["close"]]
    few = host.write(steps, "few", rules=FEW_RULES)
    many = host.write(steps, "many", rules=MANY_RULES)
    assert [second_verifier.verify(folder, host.key).format for folder in (few, many)] == [1, 2]
    assert host.log(few) == host.log(many)


@pytest.mark.parametrize("then, now, kept", [(FEW_RULES, MANY_RULES, 1),
                                             (MANY_RULES, FEW_RULES, 2)])
def test_a_log_that_is_resumed_keeps_its_format(host: Host, then: int, now: int, kept: int) -> None:
    host.write([event("read", rule="p.yaml:3"), ["seal", 1]], rules=then)
    folder = host.write([event("read", rule="p.yaml:4"), ["close"]], rules=now)
    assert second_verifier.verify(folder, host.key).format == kept
    assert [event["rule"] for event in host.log(folder)] == ["p.yaml:3", "p.yaml:4"]


def test_any_name_of_a_rule_comes_back_as_it_was(host: Host) -> None:
    names = ["p:1", "p", "p:1", "p:999999999", "p:1000000000", f"p:{2**64 + 1}", "p:0", "p:07",
             "p:", ":5", "5", "", "p:1:2", "p:1", "p:-1", "p:1x", "q:1", "x" * 16382 + ":1"]
    steps = [event("read", rule=name) for name in (*names, "x" * 16382 + ":12")]
    folder = host.write([*steps, ["close"]], rules=MANY_RULES)
    assert host.verify(folder)["result"] == "intact"
    assert [(event.get("rule", ""), "path_truncated" in event) for event in host.log(folder)] == [
        *((name, False) for name in names), (names[-1], True)]


def test_a_rule_for_each_event_adds_next_to_nothing_to_the_log(host: Host) -> None:
    def size(name: str, lines: Iterable[int]) -> int:
        steps = [*(event("read", rule=f"p.yaml:{line}") for line in lines), ["close"]]
        return (host.write(steps, name, rules=MANY_RULES) / "log.000001").stat().st_size

    assert size("each", range(1, 5001)) - size("one", [1] * 5000) < 50


def test_what_a_later_version_adds_is_skipped(host: Host, forger: Forger) -> None:
    fields = varints(2, 99, 4, 99, 8, 1 << 40 | 1, 20, 9, 200, 7, 201) + sized(b"new") + b"\0"
    forger.add(77, b"a new kind of block")
    forger.add(1, events_body({**ONE_READ, 1: fields, 7: sized(b'{"new": 1}'), 8: b"\2",
                               40: b"new" * 99}))
    (forger.folder / "new").write_bytes(b"")
    forger.add(2, sized(b"new") + varints(0) + second_verifier.digest(b"") + b"more")
    forger.close(1)
    assert host.verify(forger.folder, forger.key)["result"] == "intact"
    assert host.log(forger.folder) == [{
        "seq": 1, "time": "2026-01-01T00:00:00.000000000Z", "op": "unknown", "action": "unknown",
        "verdict": "none", "result": "ok", "pid": 0, "process": 0, "parent": 0, "uid": 0,
        "path": "/a", "protocol": "unknown", "unverified": True}]


@pytest.mark.parametrize("version", [0, 3])
def test_another_format_is_refused_and_not_called_altered(host: Host, version: int) -> None:
    done = host.sworn("verify", Forger(host.folder / "new", version).folder)
    assert done.returncode == 2 and b"has format %d" % version in done.stderr


def test_a_signature_serves_one_purpose(host: Host, forger: Forger) -> None:
    forger.add(1, events_body(ONE_READ), purpose="sworn log close")
    assert "signature fails" in host.verify(forger.folder, forger.key)["problem"]


def with_part(number: int, content: bytes) -> bytes:
    return events_body(dict(sorted({**ONE_READ, number: content}.items())))


def stating(size: int, content: bytes) -> bytes:
    return events_body(ONE_READ) + varints(5, size) + sized(zstandard.compress(content))


MALFORMED = {
    "empty body": (b"", "malformed"),
    "wrong first seq": (events_body(ONE_READ, first=2), "do not follow"),
    "time past the last": (events_body(ONE_READ, last_time=START - 1), "event 1"),
    "parts out of order": (events_body(dict(reversed(ONE_READ.items()))), "malformed"),
    "fields cut": (with_part(1, varints(2, 4)), "event 1"),
    "fields left over": (with_part(1, b"\0\0"), "event 1"),
    "varint past 64 bits": (with_part(1, varints(24, 2**64, 0)), "event 1"),
    "no such verdict": (with_part(1, varints(6, 4, 0)), "event 1"),
    "no such string": (with_part(1, varints(12, 1, 0)), "event 1"),
    "short actor": (with_part(1, varints(10, 0, 0)), "event 1"),
    "large port": (with_part(1, varints(22, 65536, 0)), "event 1"),
    "short address": (with_part(1, varints(27) + sized(b"1234") + b"\0"), "event 1"),
    "short digest": (with_part(1, varints(45) + sized(b"1234") + b"\0"), "event 1"),
    "prefix of no path": (with_part(3, varints(5) + sized(b"x")), "event 1"),
    "result for a later event": (with_part(6, varints(2, 1, 0)), "late results"),
    "result for event 0": (with_part(6, varints(0, 1, 0)), "late results"),
    "note not JSON": (with_part(7, sized(b"{")), "note"),
    "note not an object": (with_part(7, sized(b"[]")), "note"),
    "larger than it says": (stating(5000, bytes(64 * MIB)), "size that it states"),
    "smaller than it says": (stating(5000, bytes(4999)), "size that it states"),
    "bomb": (stating(1 << 40, bytes(MIB)), "limit of 8 MiB"),
    "bomb in parts": (events_body({1: bytes(5 * MIB), 2: bytes(5 * MIB)}), "limit of 8 MiB"),
    "large body": (bytes(8 * MIB + 1), "limit of 8 MiB"),
    "many strings": (with_part(5, bytes(65537)), "limit of 65536 strings"),
    "long path": (with_part(3, varints(1) + sized(bytes(16385))), "limit of 16384 bytes"),
    "long arguments": (with_part(1, varints(33) + sized(bytes(MIB + 1)) + b"\0"), "1 MiB"),
    "many notes": (with_part(7, sized(b"{}") * (2 * MIB)), "limit of 4 MiB"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_signed_but_malformed_block_is_refused(host: Host, forger: Forger, name: str) -> None:
    body, cause = MALFORMED[name]
    forger.add(1, body)
    forger.close(1)
    report = host.verify(forger.folder, forger.key)
    assert report["result"] == "altered" and cause in report["problem"]
    listing = host.sworn("log", forger.folder)
    assert (listing.returncode, listing.stdout) == (1, b"")


MALFORMED_LINES = {
    "none": {},
    "left over": {8: varints(2, 2)},
    "cut": {8: b"\x80"},
    "before the first": {8: varints(1)},
    "far before the first": {8: varints(2**64 - 1)},
    "past the last": {8: varints(2 * 10**9)},
    "past 32 bits": {8: varints(2 * (2**32 + 1))},
    "name too long with it": {1: varints(12, 1, 0), 5: sized(bytes(16383)), 8: varints(2)},
}


@pytest.mark.parametrize("name", MALFORMED_LINES)
def test_malformed_lines_of_rules_are_refused(host: Host, name: str) -> None:
    good, bad = (Forger(host.folder / folder, version=2) for folder in ("good", "bad"))
    for forger, parts in (good, {8: varints(2)}), (bad, MALFORMED_LINES[name]):
        forger.add(1, events_body({**ONE_READ, **parts}))
        forger.close(1)
    assert host.verify(good.folder, good.key)["result"] == "intact"
    assert "event 1 is malformed" in host.verify(bad.folder, bad.key)["problem"]


@pytest.mark.parametrize("name", [b"../outside", b"/outside", b"", b".pending", b"log.000001",
                                  b"signature", b"a\0b", b"x" * 64])
def test_a_binding_cannot_name_what_it_likes(host: Host, forger: Forger, name: bytes) -> None:
    (forger.folder.parent / "outside").touch()
    forger.add(2, sized(name) + varints(0) + second_verifier.digest(b""))
    assert "binding of a file is malformed" in host.verify(forger.folder, forger.key)["problem"]


def test_too_many_files_are_refused(host: Host, forger: Forger) -> None:
    for number in range(65):
        (forger.folder / f"f{number}").touch()
        forger.add(2, sized(b"f%d" % number) + varints(0) + second_verifier.digest(b""))
    assert "limit of 64 files" in host.verify(forger.folder, forger.key)["problem"]


@pytest.mark.parametrize("name, cause", [("log.000001", b"limit of 64 MiB"),
                                         ("signature", b"not 120 bytes"), ("a", b"not the file")])
def test_a_huge_file_is_refused_unread(host: Host, name: str, cause: bytes) -> None:
    folder = host.write([["attach", "a", "text"], ["close"]])
    with open(folder / name, "ab") as file:
        file.truncate(1 << 40)
    done = host.sworn("verify", folder)
    (folder / name).unlink()
    assert done.returncode == 1 and cause in done.stdout


def test_a_damaged_size_is_not_taken_for_a_torn_end(host: Host) -> None:
    log = host.write(varied_steps(1)) / "log.000001"
    data = bytearray(log.read_bytes())
    struct.pack_into("<I", data, 172 + 4, MIB)
    log.write_bytes(data)
    assert "head is damaged" in host.verify(log.parent)["problem"]
