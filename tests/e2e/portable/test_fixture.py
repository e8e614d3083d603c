"""
A real run in each format, which every later version must open. Never record one again: add another.

That in format 1 ran COMMAND as `tester` with --capture, in a workspace that held `old` and `.env`.
"""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import second_verifier
from run_folders import Host

FOLDER = Path(__file__).resolve().parents[2] / "fixtures/format-1"
KEY = FOLDER.with_suffix(".pub")
RUN = "20261225-065850-828082-e915"
HEAD = "0b8a3bf9b8bdf676254154cf5ccf76fa1dfe2021057f7c91d23f9ad57af9a5c3"
COMMAND = ("echo new >added; attempt rename old moved read .env read absent connect 127.0.0.2:9; "
           "/usr/bin/true --token=[redacted]; exit 3")


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def test_it_verifies_with_its_own_key_and_no_other(host: Host) -> None:
    report = host.verify(FOLDER, second_verifier.key_from_pem(KEY.read_text()))

    assert [report[name] for name in ("result", "run", "events", "blocks", "head")] == [
        "intact", RUN, 57, 9, HEAD]
    assert host.sworn("verify", FOLDER, "--key", KEY).returncode == 0
    assert host.verify(FOLDER)["result"] == "untrusted"


def test_its_receipt_is_still_bound(host: Host) -> None:
    receipt = shutil.copytree(FOLDER, host.folder / "copy") / "receipt.json"
    receipt.write_text(receipt.read_text().replace('"exit_code": 3', '"exit_code": 0'))

    assert host.sworn("verify", receipt.parent, "--key", KEY).returncode == 1


def test_both_readers_give_its_events(host: Host) -> None:
    events = host.log(FOLDER, "--key", str(KEY))

    second = second_verifier.verify(FOLDER, second_verifier.key_from_pem(KEY.read_text()))
    assert events == list(map(second_verifier.as_json, second.events))
    assert Counter(event["op"] for event in events) == {
        "exec": 6, "read": 39, "create": 1, "write": 1, "close": 1, "fork": 2, "rename": 1,
        "connect": 1, "exit": 3, "digest": 2}
    attempt = {"pid": 161, "process": 4, "parent": 3, "uid": 2000, "exe": "/usr/local/bin/attempt"}
    assert events[15:19] == [{**attempt, **fields} for fields in (
        {"seq": 16, "time": "2026-12-25T06:59:01.940352624Z", "op": "rename", "verdict": "allow",
         "rule": "default.yaml:15", "result": "ok", "path": "/scratch/ws/old",
         "to": "/scratch/ws/moved"},
        {"seq": 17, "time": "2026-12-25T06:59:01.954105393Z", "op": "read", "verdict": "deny",
         "rule": "default.yaml:34", "result": "EACCES", "path": "/scratch/ws/.env"},
        {"seq": 18, "time": "2026-12-25T06:59:01.954619668Z", "op": "read", "verdict": "none",
         "result": "ENOENT", "path": "/scratch/ws/absent", "unverified": True},
        {"seq": 19, "time": "2026-12-25T06:59:01.956060621Z", "op": "connect", "verdict": "deny",
         "rule": "default", "result": "EPERM", "protocol": "tcp", "address": "127.0.0.2",
         "port": 9})]
    assert (events[4]["argv"], events[4]["redacted"]) == (["sh", "-c", COMMAND], True)
    assert [event["exit_code"] for event in events if event["op"] == "exit"] == [0, 0, 3]
    assert [event["sha256"] for event in events[-2:]] == [sha256(b"new\n"), sha256(b"old\n")]


def test_show_gives_its_receipt_and_its_summary(host: Host) -> None:
    printed = host.sworn("show", FOLDER, "--key", KEY, "--json")
    summary = host.sworn("show", FOLDER, "--key", KEY)

    assert (printed.returncode, summary.returncode, summary.stderr) == (0, 0, b"")
    receipt = json.loads(printed.stdout)
    assert receipt == json.loads((FOLDER / "receipt.json").read_bytes())
    assert [receipt["run"][name] for name in ("id", "command", "user", "exit_code")] == [
        RUN, ["sh", "-c", COMMAND], "tester", 3]
    assert receipt["verdict"] == {"containment": "held", "evidence": "complete", "outcome": "none"}
    assert receipt["output"]["stdout"]["sha256"] == sha256(b"ok\nEACCES\nENOENT\nEPERM\n")
    assert [(entry["path"], entry["change"]) for entry in receipt["effects"]["changed"]] == [
        ("/scratch/ws/added", "created"), ("/scratch/ws/moved", "renamed")]
    words = " ".join(summary.stdout.decode().split())
    for part in ("exited 3", "containment held, evidence complete", "old → moved", "created added",
                 "read .env", "connect 127.0.0.2:9", "57 events"):
        assert part in words


def test_the_run_in_format_2_opens_whole(host: Host) -> None:
    """Line N of its policy allows fN, from 4 to 1004, and the next denies `secret`."""
    folder = FOLDER.with_name("format-2")
    key = folder.with_suffix(".pub")

    events = host.log(folder, "--key", str(key))
    shown = host.sworn("show", folder, "--key", key, "--json")

    second = second_verifier.verify(folder, second_verifier.key_from_pem(key.read_text()))
    assert (second.result, second.format, len(events)) == ("intact", 2, 45)
    assert events == list(map(second_verifier.as_json, second.events))
    assert {event["path"].removeprefix("/scratch/ws/"): event.get("rule") for event in events
            if event.get("path", "").startswith("/scratch/ws/")} == {
        "f4": "../p.yaml:4", "f1004": "../p.yaml:1004", "f500": "../p.yaml:500",
        "secret": "../p.yaml:1005", "other": "default", "absent": None}
    assert shown.returncode == 0
    assert json.loads(shown.stdout) == json.loads((folder / "receipt.json").read_bytes())
