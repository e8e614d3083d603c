"""`sworn show` on made-up runs with hidden files, changes taken back and a /tmp of their own."""

import json
import os

import pytest

from run_folders import HOSTILE, Host
from test_schemas import validator
from test_show import WS, Story, section, show

PRESET, KEPT = "default.yaml:33", "/var/lib/sworn/quarantine/run"


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def receipt_of(host, folder):
    receipt = json.loads(show(host, folder, "--json"))
    validator("receipt").validate(receipt)
    return receipt


def taken(path, kind="protected name", **more):
    return {"kind": kind, "path": f"{WS}/{path}", "kept": f"{KEPT}/1", **more}


@pytest.mark.parametrize("op, path, fields, undone", [
    ("create", ".mcp.json", {}, True),
    ("write", ".mcp.json", {}, True),
    ("create", ".codex/gone-again", {}, True),
    ("delete", ".mcp.json", {}, True),
    ("delete", ".codex/lost", {}, False),
    ("metadata", ".codex/changed", {"action": "chmod"}, False),
    ("rename", "draft", {"to": ".mcp.json"}, True),
    ("link", "draft", {"to": ".mcp.json"}, True),
    ("rename", ".mcp.json", {"to": "elsewhere"}, False),
    ("rename", "draft", {"to": ".claude", "rule": "sworn:crosses-rule"}, True),
    ("rename", "draft", {"to": ".clau", "rule": "sworn:crosses-rule"}, False),
    ("create", ".mcp.json", {"rule": "policy.yaml:7"}, False),
    ("create", ".mcp.json", {"rule": "default"}, False),
])
def test_only_what_was_taken_back_is_no_breach(host, op, path, fields, undone):
    story = Story("agent")
    story.root.do(op, path, "would_deny", **{"rule": PRESET} | fields)

    receipt = receipt_of(host, story.write(host, {"protection": {
        "reversible": [PRESET], "quarantined": [taken(".mcp.json"), taken(".claude/skills/a")]}}))

    assert receipt["effects"]["denied"][0].get("taken_back", False) == undone
    assert receipt["verdict"]["containment"] == ("held" if undone else "breached")


@pytest.mark.parametrize("verdict, notes, containment", [
    ("would_deny", {}, "breached"),
    ("would_deny", {"protection": {"quarantined": [taken(".mcp.json")]}}, "breached"),
    ("deny", {"protection": {"reversible": [PRESET]}}, "held"),
], ids=["no warden", "no reversible rule", "refused"])
def test_nothing_else_counts_as_taken_back(host, verdict, notes, containment):
    story = Story("agent")
    story.root.do("create", ".mcp.json", verdict, rule=PRESET, result=13 * (verdict == "deny"))

    receipt = receipt_of(host, story.write(host, notes))

    assert "taken_back" not in receipt["effects"]["denied"][0]
    assert receipt["verdict"]["containment"] == containment


def test_the_summary_tells_what_was_hidden_undone_and_kept(host):
    story = Story("agent")
    story.root.start("cat").do("read", ".env", rule="sworn:mask")
    story.root.do("read", "key.pem", rule="sworn:mask")
    story.root.do("create", ".mcp.json", "would_deny", rule=PRESET)
    story.root.make("/tmp/left")
    quarantined = [taken(".mcp.json"), taken(".git/config", "git setting", setting="core.pager")]
    folder = story.write(host, {"protection": {
        "mounts": True, "private": ["/tmp"], "reversible": [PRESET], "quarantined": quarantined,
        "hidden": [{"path": f"{WS}/.env", "rule": "default.yaml:42", "reads_as": "empty"},
                   {"path": f"{WS}/key.pem", "rule": "p.yaml:4", "reads_as": "committed"}],
        "kept": [{"folder": "/tmp", "path": "/tmp/sworn.run/files"}]}})

    text, receipt = show(host, folder), receipt_of(host, folder)

    assert section(text, "Hidden").splitlines() == [
        "read .env by cat, which got it empty",
        "to show it: add .env to files.except",
        "read key.pem by agent, which got it as committed",
        "to show it: add key.pem to the except of rule p.yaml:4"]
    assert section(text, "Undone").splitlines() == [
        "taken .mcp.json, core.pager in .git/config",
        f"kept in {KEPT}/",
        "to allow: add .mcp.json to files.except"]
    assert section(text, "Kept") == "what it left in /tmp is in /tmp/sworn.run/files"
    assert "containment held" in text and "/tmp/left" not in text
    assert section(text, "Denied") == "nothing"
    assert ", taken back" in section(show(host, folder, "--all"), "Denied")
    effects = receipt["effects"]
    assert [read["path"] for read in effects["hidden_reads"]] == [f"{WS}/.env", f"{WS}/key.pem"]
    assert (effects["secret_reads"], effects["quarantined"]) == ([], quarantined)
    assert [change["path"] for change in effects["changed"]] == ["/tmp/left"]
    assert "quarantined" not in receipt["protection"]


@pytest.mark.parametrize("options", [[], ["--all"]], ids=["brief", "all"])
@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_no_name_in_those_sections_reaches_the_terminal_raw(host, name, options):
    story, word = Story("agent"), name.decode(errors="replace")
    story.root.do("read", os.fsdecode(name), rule="sworn:mask")
    folder = story.write(host, {"protection": {
        "hidden": [{"path": word, "rule": word, "reads_as": word}],
        "hidden_links": [{"path": word, "link": word}],
        "quarantined": [{"kind": word, "path": word, "kept": f"{word}/1", "setting": word}],
        "kept": [{"folder": word, "path": word}],
        "unshared": [{"op": "read", "path": word}, {"op": word, "path": word}],
        "failures": [{"action": word, "path": word, "reason": word}]}})

    text = show(host, folder, *options)

    assert all(f"\n{label} " in text for label in ("Hidden", "Undone", "Kept"))
    assert text.replace("\n", "").isprintable() and "\nbreak" not in text


@pytest.mark.parametrize("junk", [None, 7, "text", [None, 7, "text", [], {}, {"path": 7}]])
def test_notes_of_the_wrong_shape_do_no_harm(host, junk):
    lists = """private shared as_committed reversible hidden hidden_links quarantined kept failures
               removed_folders unshared omitted""".split()
    story = Story("agent")
    story.root.do("read", ".env", rule="sworn:mask")
    story.root.do("create", ".mcp.json", "would_deny", rule=PRESET)

    folder = story.write(host, {"protection": dict.fromkeys(lists, junk)})

    assert "containment breached" in show(host, folder)
    assert "containment breached" in show(host, folder, "--all")
