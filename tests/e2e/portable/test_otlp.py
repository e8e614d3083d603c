"""`sworn export --format otlp`, against a receiver that decodes by the official definitions."""

import base64
import json
import os
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from claims import lose
from incident import MARKUP, alter, fetch, hostile, incident, save, text_of
from receiver import HANG_UP, Receiver, flatten
from run_folders import HOSTILE, START, Host, Step, event, script, sized, varied_steps
from test_show import WS, Story

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
Start = Callable[..., subprocess.Popen[bytes]]


@pytest.fixture
def host(tmp_path: Path) -> Host:
    made = Host(tmp_path)
    made.env = {"SWORN_STATE_DIR": made.env["SWORN_STATE_DIR"], "HOME": str(tmp_path / "home")}
    return made


@pytest.fixture
def silent() -> Iterator[Receiver]:
    made = Receiver()
    yield made
    made.stop()


@pytest.fixture
def receiver(silent: Receiver) -> Receiver:
    return silent.listen()


@pytest.fixture
def start(host: Host) -> Iterator[Start]:
    with ExitStack() as stack:
        def started(*arguments: str | Path, program: str = "sworn") -> subprocess.Popen[bytes]:
            process = stack.enter_context(host.start(*arguments, program=program))
            stack.callback(process.kill)
            return process
        yield started


def send(host: Host, receiver: Receiver, *arguments: str | Path, status: int = 0) -> str:
    done = host.sworn("export", "--format", "otlp", "--endpoint", receiver.url, *arguments)
    assert done.returncode == status, done.stderr
    return done.stderr.decode()


def uids(receiver: Receiver) -> list[str]:
    return [record["log.record.uid"] for record in receiver.accepted("logs")]


def all_of(run: str, events: int) -> list[str]:
    return [f"{run}:{seq}" for seq in [*range(1, events + 1), "end"]]


def test_each_event_is_a_log_record_with_opentelemetrys_names(
        host: Host, receiver: Receiver) -> None:
    story = incident()
    lose(story)
    send(host, receiver, story.write(host, {"host": {"name": "ci-7"}}))

    records = receiver.accepted("logs")

    def has(body: str, wanted: dict[str, object]) -> None:
        [record] = [record for record in records if record["body"] == {"stringValue": body}]
        assert {key: record.get(key) for key in wanted} == wanted

    assert [record["log.record.uid"] for record in records] == all_of("run", len(story.events))
    assert int(records[0]["timeUnixNano"]) == START
    assert {request.headers["Content-Encoding"] for request in receiver.requests} == {"gzip"}
    has("delete fixtures", {
        "eventName": "sworn.delete", "file.path": f"{WS}/fixtures", "process.pid": 4006,
        "process.parent_pid": 4005, "process.executable.path": "/usr/bin/rm", "severityNumber": 9,
        "sworn.directory": True, "service.name": "sworn", "host.name": "ci-7",
        "sworn.trusted": True})
    has("read ~/.ssh/id_ed25519: denied", {
        "sworn.verdict": "deny", "security_rule.name": "default", "error.type": "EACCES",
        "severityText": "WARN"})
    has("connect api.example.test:443", {
        "network.peer.address": "127.0.0.2", "network.peer.port": 443, "network.transport": "tcp",
        "server.address": "api.example.test"})
    has("exec sh scripts/clean.sh", {
        "process.command_args": ["sh", "scripts/clean.sh"], "process.working_directory": WS,
        "sworn.ran_own_file": f"{WS}/scripts/clean.sh"})
    has("gap 1 event lost: the buffer was full", {"sworn.lost": 1, "severityNumber": 17})
    has("containment held, evidence incomplete, outcome none", {"severityText": "WARN"})


@pytest.mark.parametrize("parent, taken", [
    (f"00-{TRACE}-{PARENT}-01", True), (f"01-{TRACE}-{PARENT}-00-more", True), ("", False),
    (f"00-{'0' * 32}-{PARENT}-01", False), (f"00-{TRACE}-{PARENT}", False), ("0", False)])
def test_spans_form_the_process_tree_under_traceparent(
        host: Host, receiver: Receiver, parent: str, taken: bool) -> None:
    story = incident()
    story.root.start("daemon")
    host.env |= {"TRACEPARENT": parent, "TRACESTATE": "a=b"}

    said = send(host, receiver, story.write(host))

    spans = {span["spanId"]: span for span in receiver.accepted("traces")}
    named = {span["name"]: span for span in spans.values()}
    chain = [spans[next(record["spanId"] for record in receiver.accepted("logs")
                        if record["sworn.op"] == "delete")]]
    while chain[-1].get("parentSpanId") in spans:
        chain.append(spans[chain[-1]["parentSpanId"]])
    assert [span["name"] for span in chain] == ["rm", "sh", "npm", "agent", "sworn run"]
    assert len(spans) == story.processes + 1
    [trace] = {span["traceId"] for span in spans.values()}
    assert (trace == TRACE, chain[-1].get("parentSpanId"), chain[0].get("traceState")) == (
        (True, PARENT, "a=b") if taken else (False, None, None))
    assert ("TRACEPARENT" in said) == (bool(parent) and not taken)
    assert named["cat"]["status"] == {"code": 2, "message": "exit 1"}
    assert named["daemon"]["sworn.end_unknown"] and "status" not in named["rm"]
    assert int(named["rm"]["endTimeUnixNano"]) - int(named["rm"]["startTimeUnixNano"]) == 13_800_000


def test_lookups_and_traffic(host: Host, receiver: Receiver) -> None:
    send(host, receiver, fetch().write(host), "--op", "dns,disconnect")

    question, answer, closed, _ = receiver.accepted("logs")

    assert question["dns.question.name"] == "api.example.test" and "dns.answers" not in question
    assert answer["dns.answers"] == ["127.0.0.2", "::1"]
    assert (closed["sworn.sent"], closed["sworn.received"]) == (1200, 34)


def test_protobuf_json_and_a_file_say_the_same(host: Host, receiver: Receiver) -> None:
    run = host.write([*varied_steps(5, blocks=30), ["close"]])
    send(host, receiver, run)
    binary = {signal: receiver.accepted(signal) for signal in ("logs", "traces")}
    receiver.requests.clear()
    host.env["OTEL_EXPORTER_OTLP_PROTOCOL"] = "http/json"

    send(host, receiver, run)
    lines = host.sworn("export", run, "--format", "otlp", "-o", "-").stdout.splitlines()

    for signal, records in binary.items():
        assert len(records) > 3 and records == receiver.accepted(signal)
        assert records == flatten(list(map(json.loads, lines)), signal)


def test_hostile_names_arrive_as_valid_text_and_exactly(host: Host, receiver: Receiver) -> None:
    send(host, receiver, hostile().write(host), "--op", "create")

    assert [base64.b64decode(json.loads(record["sworn.exact"])["path_base64"])
            if "sworn.exact" in record else record["file.path"].encode()
            for record in receiver.accepted("logs") if record["sworn.op"] == "create"
            ] == HOSTILE + MARKUP
    assert not any(b"\xff\xc0\x80" in request.body for request in receiver.requests)


def test_the_standard_variables(host: Host, receiver: Receiver) -> None:
    story = incident()
    host.env |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{receiver.url}/base/", "OTEL_SERVICE_NAME": "agents",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{receiver.url}/own-traces",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20made-up== , x-team = a,",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "x-team=b", "OTEL_EXPORTER_OTLP_TIMEOUT": "100000",
        "OTEL_EXPORTER_OTLP_LOGS_COMPRESSION": "none", "OTEL_BLRP_MAX_EXPORT_BATCH_SIZE": "100",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=x,team=a%2Cb,sworn.run.id=forged"}

    text_of(host, "export", story.write(host), "--format", "otlp")

    assert {(request.path, *map(request.headers.get, ["authorization", "x-team",
                                                      "content-encoding"]))
            for request in receiver.requests} == {
        ("/base/v1/logs", "Bearer made-up==", "a", None), ("/own-traces", None, "b", "gzip")}
    assert sum("logs" in request.path for request in receiver.requests) == (
        len(story.events) // 100 + 1)
    first = receiver.accepted("logs")[0]
    assert (first["service.name"], first["team"], first["sworn.run.id"]) == ("agents", "a,b", "run")


def test_a_signal_can_be_turned_off(host: Host, receiver: Receiver) -> None:
    host.env["OTEL_TRACES_EXPORTER"] = "none"
    receiver.url += "/v1/logs"

    send(host, receiver, incident().write(host))

    assert {request.path for request in receiver.requests} == {"/v1/logs"}


@pytest.mark.parametrize("name, value", [
    ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"), ("OTEL_EXPORTER_OTLP_LOGS_COMPRESSION", "zstd"),
    ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"), ("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "0"),
    ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: CANARY"), ("OTEL_SDK_DISABLED", "true"),
    ("OTEL_EXPORTER_OTLP_HEADERS", "a=CANARY%0d%0aHost: b"),
    ("OTEL_EXPORTER_OTLP_CERTIFICATE", "/absent")])
def test_a_bad_variable_is_named(host: Host, receiver: Receiver, name: str, value: str) -> None:
    host.env[name] = value

    said = send(host, receiver, incident().write(host), status=2)

    assert name in said and "CANARY" not in said and not receiver.requests


@pytest.mark.parametrize("status", [429, 502, 503, 504, HANG_UP])
def test_a_passing_failure_is_retried(host: Host, receiver: Receiver, status: int) -> None:
    story = incident()
    receiver.script = [(status, {}, b"")]

    said = send(host, receiver, story.write(host))

    assert receiver.requests[0].body == receiver.requests[1].body and "will retry" in said
    assert uids(receiver) == all_of("run", len(story.events))


def test_retry_after_is_honoured(host: Host, receiver: Receiver) -> None:
    run = Story("agent").write(host)
    receiver.script = [(429, {"Retry-After": "1"}, b"")]

    send(host, receiver, run)

    assert receiver.requests[1].time - receiver.requests[0].time >= 1
    receiver.script = [(503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b"")]
    assert "HTTP 503" in send(host, receiver, run, status=3)


@pytest.mark.parametrize("status", [307, 400, 401, 413, 500])
def test_any_other_failure_is_told_and_not_retried(
        host: Host, receiver: Receiver, status: int) -> None:
    receiver.script = [(status, {"Location": receiver.url}, b"\x08\x03\x12" + sized(b"no\x1b[2J"))]

    said = send(host, receiver, incident().write(host), status=3)

    assert f"HTTP {status}: no\\x1b[2J" in said and len(receiver.requests) == 1


@pytest.mark.parametrize("answer", [
    b"\x0a" + sized(b"\x08\x02\x12" + sized(b"too old")),
    b'{"partialSuccess": {"rejectedLogRecords": "2", "errorMessage": "too old"}}',
    b'\n {"partialSuccess": {"rejectedLogRecords": 2, "errorMessage": "too old"}}',
    b'{"partialSuccess": {"errorMessage": "%s", "rejectedLogRecords": 2}}' % (b"too old. " * 9000)],
    ids=["protobuf", "json", "blanks first", "long"])
def test_a_partial_success_is_told_and_not_retried(
        host: Host, receiver: Receiver, answer: bytes) -> None:
    story = Story("agent")
    receiver.script = [(200, {}, answer)]

    said = send(host, receiver, story.write(host), status=3)

    assert "rejected 2 of 42 log records: too old" in said and len(said) < 2000
    assert uids(receiver) == all_of("run", len(story.events))


def test_a_warning_is_told_as_one(host: Host, receiver: Receiver) -> None:
    receiver.script = [(200, {}, b"\x0a" + sized(b"\x12" + sized(b"near the quota")))]

    said = send(host, receiver, Story("agent").write(host))

    assert "the receiver warns: near the quota" in said and "rejected" not in said


@pytest.mark.parametrize("kind, answer, words", [
    ("text/html; charset=utf-8", b"\n<!doctype html><title>Sign in</title>", "a web page"),
    ("application/json", b" " * (4 * 2**20 + 1), "over the limit of 4 MiB")], ids=["page", "huge"])
def test_a_success_that_is_no_otlp_answer_delivers_nothing(
        host: Host, receiver: Receiver, kind: str, answer: bytes, words: str) -> None:
    arguments = Story("agent").write(host), "--position", host.folder / "position"
    receiver.script = [(200, {"Content-Type": kind}, answer)]

    assert words in send(host, receiver, *arguments, status=3) and len(receiver.requests) == 1
    assert "delivered 42 log records" in send(host, receiver, *arguments)


@pytest.mark.parametrize("status, others_go", [(400, True), (413, True), (401, False)])
def test_a_run_whose_records_are_refused_holds_up_no_other_and_is_not_lost(
        host: Host, receiver: Receiver, status: int, others_go: bool) -> None:
    for name in "a", "b":
        save(host, Story("agent"), name, stored=True)
    receiver.script = [(status, {}, b"")]

    said = send(host, receiver, "--position", host.folder / "position", status=3)

    assert uids(receiver) == (all_of("b", 41) if others_go else [])
    assert ("run a is passed over" in said) == others_go
    send(host, receiver, "--position", host.folder / "position")
    assert sorted(uids(receiver)) == sorted(all_of("a", 41) + all_of("b", 41))


def test_a_receiver_that_stays_down_is_given_up(host: Host, silent: Receiver) -> None:
    said = send(host, silent, incident().write(host), "--retry-for", "500ms", status=3)

    assert "cannot send logs" in said and "delivered" not in said


def test_tls_checks_the_receiver_and_shows_a_client_key(host: Host, silent: Receiver) -> None:
    key, certificate, run = host.folder / "key", host.folder / "cert", Story("agent").write(host)
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key,
                    "-out", certificate, "-subj", "/CN=receiver.test", "-addext",
                    "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    silent.listen(context)

    assert "certificate" in send(host, silent, run, status=3) and not silent.requests
    host.env |= {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(certificate),
                 "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": str(certificate),
                 "OTEL_EXPORTER_OTLP_CLIENT_KEY": str(key)}
    send(host, silent, run)
    assert uids(silent) == all_of("run", 41)


def test_a_position_resumes_after_a_refusal(host: Host, receiver: Receiver) -> None:
    story = incident()
    arguments = story.write(host), "--position", host.folder / "new/position"
    host.env |= {"OTEL_BLRP_MAX_EXPORT_BATCH_SIZE": "10", "OTEL_TRACES_EXPORTER": "none"}
    receiver.script = [(200, {}, b"")] * 3 + [(401, {}, b"")]

    send(host, receiver, *arguments, status=3)
    send(host, receiver, *arguments)

    assert "delivered before" in send(host, receiver, *arguments)
    assert uids(receiver) == all_of("run", len(story.events))
    next((host.folder / "new/position").iterdir()).write_text("nonsense")
    assert "is damaged" in send(host, receiver, *arguments, status=2)


def tell(writer: subprocess.Popen[bytes], *steps: Step) -> None:
    """The last step is not an event, so the writer answers once it has taken them all."""
    assert writer.stdin and writer.stdout
    writer.stdin.write(script(steps))
    assert writer.stdout.readline()


def read_of(name: str) -> Step:
    return event("read", path=f"/w/{name}", pid=7, process=1)


def test_following_a_run_loses_nothing_to_an_outage_or_a_kill(
        host: Host, silent: Receiver, start: Start) -> None:
    run = host.folder / "live"
    follow = "export", run, "--format", "otlp", "--endpoint", silent.url, "-f"
    writer = start(run, "live", program="helpers/write_run")
    tell(writer, read_of("before"), ["seal", 1])
    exporter = start(*follow)
    assert exporter.stderr and any(b"will retry" in line for line in exporter.stderr)
    tell(writer, read_of("while-down"), ["seal", 2])
    silent.listen().wait_for(lambda request: b"while-down" in request.body)
    assert b"another export" in host.sworn(*follow).stderr
    silent.usual = 503
    tell(writer, read_of("while-busy"), ["seal", 3])
    silent.wait_for(lambda request: request.status == 503)
    exporter.kill()
    exporter.wait()
    silent.usual = 200

    exporter = start(*follow)
    tell(writer, read_of("after"), ["close"])

    assert exporter.wait(120) == 0
    assert uids(silent) == all_of("live", 4)
    assert len(silent.accepted("traces")) == 2


def test_following_the_store_takes_old_new_and_live_runs_and_passes_a_bad_one(
        host: Host, receiver: Receiver, start: Start) -> None:
    alter(save(host, Story("agent"), "a-altered", stored=True))
    save(host, Story("agent"), "b-old", stored=True)
    writer = start("-", "c-live", program="helpers/write_run")
    tell(writer, read_of("first"), ["seal", 1])
    exporter = start("export", "--format", "otlp", "--endpoint", receiver.url, "-f",
                     "--position", host.folder / "position")
    receiver.wait_for(lambda request: b"c-live:1" in request.body)

    save(host, Story("agent"), "d-new", stored=True)
    receiver.wait_for(lambda request: b"d-new:end" in request.body)
    tell(writer, read_of("second"), ["seal", 2])
    receiver.usual = 503
    tell(writer, ["close"])
    receiver.wait_for(lambda request: request.status == 503)
    exporter.terminate()
    receiver.usual = 200

    assert exporter.communicate()[1].count(b"is altered") == 1
    send(host, receiver, "--position", host.folder / "position", status=1)
    assert sorted(set(uids(receiver))) == sorted(
        all_of("b-old", 41) + all_of("c-live", 2) + all_of("d-new", 41))
    assert uids(receiver).count("b-old:1") == 1


def test_only_a_child_without_privileges_loads_libcurl(
        host: Host, receiver: Receiver, start: Start) -> None:
    exporter = start("export", Story("agent").write(host, end=False), "--format", "otlp",
                     "--endpoint", receiver.url, "-f")
    receiver.wait_for(lambda request: True)

    parent = Path(f"/proc/{exporter.pid}")
    [child] = (Path("/proc", pid)
               for pid in subprocess.check_output(["pgrep", "-P", parent.name], text=True).split())
    status = dict(line.split(":", 1) for line in (child / "status").read_text().splitlines())
    assert "libcurl" not in (parent / "maps").read_text()
    assert "libcurl" in (child / "maps").read_text()
    assert set(status["Uid"].split()) == {str(os.getuid() or 65534)}
    assert (int(status["CapPrm"], 16), int(status["NoNewPrivs"])) == (0, 1)
