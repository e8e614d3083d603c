"""`sworn export`: its files and options, OCSF, and in-toto."""

import base64
import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

import pytest

from claims import digests, lose
from incident import alter, ask_oracle, hostile, incident, text_of
from run_folders import BUILD, Host, varied_steps
from test_show import WS, Story, tcp

# By class: what OCSF 1.8.0 requires beyond the base event's fields, and its activities.
CLASSES = {
    0: ([], []), 1001: (["file"], range(1, 15)), 1007: (["process"], range(1, 6)),
    4001: (["connection_info"], range(1, 8)), 4003: (["query", "src_endpoint"], [1, 2, 6])}


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


@pytest.mark.parametrize("name", ["html", "sqlite", "otlp", "ocsf", "in-toto"])
def test_a_file_is_replaced_whole_or_not_at_all(host: Host, name: str) -> None:
    run, out = incident().write(host), host.folder / "out"
    out.mkdir()
    (out / "file").write_text("old")
    (out / "file").chmod(0o600)

    text_of(host, "export", run, "--format", name, "-o", out / "file")
    written = (out / "file").read_bytes()
    alter(run)
    text_of(host, "export", run, "--format", name, "-o", out / "file", status=1)

    assert len(written) > 1000 and (out / "file").read_bytes() == written
    assert [(file.name, file.stat().st_mode & 0o777) for file in out.iterdir()] == [("file", 0o600)]


@pytest.mark.parametrize("options, words", [
    ("-o out", "give --format"), ("--format pdf -o out", "give --format"),
    ("--format html", "give -o FILE"), ("--format html -o out -f", "are for otlp"),
    ("--format html -o run/report.html", "in a run folder"),
    ("--format html -o absent/out", "cannot write absent/out"),
    ("--format ocsf -o /dev/full", "No space left"), ("--format sqlite -o -", "regular file"),
    ("--format ocsf -o out --op wirte", "not an op"), ("--format otlp", "nowhere to send"),
    ("--format otlp --endpoint collector.test:4318", "must start with http")])
def test_bad_usage_is_refused(host: Host, options: str, words: str) -> None:
    host.env = {key: value for key, value in host.env.items() if not key.startswith("OTEL_")}
    run = incident().write(host)

    done = host.sworn("export", run, *options.split(), cwd=host.folder)

    assert done.returncode == 2 and words in done.stderr.decode()
    assert host.verify(run)["result"] == "intact" and not (host.folder / "out").exists()


def test_sworn_links_neither_libcurl_nor_sqlite() -> None:
    libraries = subprocess.check_output(["ldd", BUILD / "sworn"], text=True)

    assert "libbpf" in libraries and "curl" not in libraries and "sqlite" not in libraries


def ocsf(host: Host, run: Path, *options: str) -> list[dict[str, Any]]:
    done = host.sworn("export", run, "--format", "ocsf", "-o", "-", *options)
    assert done.returncode == 0
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_event_becomes_one_ocsf_event_of_a_known_class(host: Host) -> None:
    run = host.write([*varied_steps(3, blocks=40), ["close"]])

    exported = ocsf(host, run)

    assert [event["unmapped"] for event in exported] == host.log(run)
    assert {event["class_uid"] for event in exported} == set(CLASSES)
    for event in exported:
        required, activities = CLASSES[event["class_uid"]]
        assert event.keys() >= {"time", "severity_id", "metadata", "actor", "device", *required}
        assert event["activity_id"] in [*activities, 99]
        assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
        assert event["category_uid"] == event["class_uid"] // 1000


def test_ocsf_tells_the_incident(host: Host) -> None:
    story = incident()
    story.root.do("connect", verdict="would_deny", result=111, **tcp(22))
    by_message = {event["message"]: event for event in ocsf(host, story.write(host))}

    delete, launch = by_message["delete fixtures"], by_message["exec npm run clean"]
    denial = by_message["read ~/.ssh/id_ed25519: denied"]
    flagged = by_message["connect 127.0.0.2:22: against the policy"]
    assert (delete["type_uid"], delete["file"]["path"]) == (100104, f"{WS}/fixtures")
    assert delete["actor"]["process"]["cmd_line"] == "rm -rf build fixtures"
    assert delete["actor"]["process"]["parent_process"]["cmd_line"] == "sh scripts/clean.sh"
    assert (launch["type_uid"], launch["process"]["name"]) == (100701, "npm")
    assert launch["actor"]["process"]["name"] == "agent"
    assert [denial[key] for key in ("action_id", "disposition_id", "status_id")] == [2, 2, 2]
    assert [flagged[key] for key in ("type_uid", "action_id", "disposition_id")] == [400105, 3, 15]
    assert by_message["connect api.example.test:443"]["dst_endpoint"] == {
        "ip": "127.0.0.2", "port": 443, "hostname": "api.example.test"}


def test_choosing_ops_keeps_denials_and_gaps(host: Host) -> None:
    story = incident()
    lose(story)

    assert [event["unmapped"]["op"] for event in ocsf(host, story.write(host), "--op", "rename")
            ] == ["rename", "read", "gap"]


def attest(host: Host, run: Path, *options: str | Path) -> tuple[Any, Any]:
    envelope = json.loads(text_of(host, "export", run, "--format", "in-toto", "-o", "-", *options))
    assert envelope["payloadType"] == "application/vnd.in-toto+json"
    return envelope, json.loads(base64.b64decode(envelope["payload"]))


def test_an_attestation_verifies_with_sigstores_code_until_it_is_changed(host: Host) -> None:
    envelope, statement = attest(host, hostile().write(host))
    statement["predicate"]["monitorLog"]["process"].pop()
    forged = envelope | {"payload": base64.b64encode(json.dumps(statement).encode()).decode()}

    assert ask_oracle("dsse", {"envelope": envelope, "key": host.pem}) is True
    assert ask_oracle("dsse", {"envelope": forged, "key": host.pem}) is False
    assert "file:///w/%FF%C0%80.moved" in [
        file["uri"] for file in statement["predicate"]["monitorLog"]["fileAccess"]]


def test_the_statement_is_a_runtime_trace_that_admits_its_holes(host: Host) -> None:
    story = incident()
    lose(story)
    story.events += digests({"build/check": "program", "build/lex.o": "object"},
                            story.events[-1][1]["time"])
    story.events.append(["attach", "receipt.json", "{}"])
    run = story.write(host, {"host": {"name": "ci 7"}})

    _, statement = attest(host, run)

    trace = statement["predicate"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["predicateType"] == "https://in-toto.io/attestation/runtime-trace/v0.1"
    assert {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]} == {
        "sworn:log": host.verify(run)["head"],
        "sworn:receipt.json": hashlib.sha256(b"{}").hexdigest(),
        "build/check": hashlib.sha256(b"program").hexdigest()}
    assert trace["monitoredProcess"] == {
        "hostID": "urn:sworn:host:ci%207", "type": "urn:sworn:run:v1", "event": "run"}
    assert ["npm", "run", "clean"] in [entry["argv"] for entry in trace["monitorLog"]["process"]]
    assert [entry["host"] for entry in trace["monitorLog"]["network"]] == ["api.example.test"]
    assert {(f"{WS}/fixtures", "deleted"), (f"{WS}/package.json", "read")} <= {
        (file["name"], file["annotations"]["access"]) for file in trace["monitorLog"]["fileAccess"]}
    assert trace["urn:sworn:evidence:v1"]["verdict"]["evidence"] == "incomplete"


def test_a_file_cannot_pose_as_the_log_or_the_receipt_among_the_subjects(host: Host) -> None:
    story, files = Story("agent"), {"sworn:log": "a", "sworn:receipt.json": "b"}
    for name in files:
        story.root.make(name)
    story.events += digests(files, story.events[-1][1]["time"])

    _, statement = attest(host, story.write(host))

    assert [subject["name"] for subject in statement["subject"]] == [
        "sworn:log", "./sworn:log", "./sworn:receipt.json"]


def test_a_reviewer_signs_with_a_key_of_their_own(host: Host, tmp_path: Path) -> None:
    run, reviewer, key = incident().write(host), Host(tmp_path / "reviewer"), tmp_path / "own.pem"
    (reviewer.folder / "state/host.key").unlink()
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", key], check=True)
    public = subprocess.check_output(["openssl", "pkey", "-in", key, "-pubout"], text=True)
    trust = ["--key", tmp_path / "state/host.pub"]

    envelope, _ = attest(reviewer, run, *trust, "--sign-with", key)

    assert ask_oracle("dsse", {"envelope": envelope, "key": public}) is True
    assert ask_oracle("dsse", {"envelope": envelope, "key": host.pem}) is False
    done = reviewer.sworn("export", run, "--format", "in-toto", "-o", "-", *trust)
    assert done.returncode == 2 and b"--sign-with" in done.stderr


def test_a_strangers_run_or_an_unfinished_one_is_not_attested(host: Host, tmp_path: Path) -> None:
    for run in incident().write(Host(tmp_path / "stranger")), incident().write(host, end=False):
        assert text_of(host, "export", run, "--format", "in-toto", "-o", "-", status=3) == ""
