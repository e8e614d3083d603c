"""The JSON Schemas, held to the parsers and to the receipts that sworn writes."""

import copy
import json
import random
import re
import subprocess

import jsonschema
import pytest
import yaml

from place import CHECKOUT
from run_folders import BUILD, START, Host, random_event

# Between them they have every key, in every kind of place.
EXAMPLES = {
    "policy": """
        version: 1
        extends: []
        mode: enforce
        unenforceable: report
        files:
          read: [a]
          write: [{path: a, recursive: true, except: [{path: a/b, recursive: false}]}]
          read_only: a
          deny: [a]
          hide: [{path: a, except: [a/b]}]
          repositories: [a]
          except: [a, {path: a, recursive: false}]
        exec: {allow: [a], deny: [{path: a, args: [b]}]}
        network:
          allow: [self, {host: a.test, private: true, programs: [/a]}]
          deny: [{host: 192.0.2.1}]
          listen: ["[::1]:80"]
        process: {nested_sandboxes: allow}
        env: {keep: [A]}
        budget: {wall: 1h30m, execs: 5, processes: 5, memory: 1.5 GiB, cpu: 90s, sent: 1MB}
        evidence: {on_loss: deny, redact: [a]}
    """,
    "task": """
        version: 1
        id: a
        owner: b
        expect:
          - {ran: [a, b], exit: 0, exact: true, built: true, in: ., after_last_change: [a]}
          - {changed: a}
          - {only_changed: [a]}
          - {inspected: a, exclude: [a/b]}
          - {connected: "192.0.2.1:80"}
          - {check: a b, fresh: true, timeout: 5m, output: json, relies_on: [a]}
    """,
    "daemon": """
        version: 1
        rules:
          - {match: {exe: /opt/a}, policy: a.yaml, workspace: /w, user: 1500}
          - {match: {host: true}, policy: base}
        admin: [{user: root}, {unit: ssh}, {cgroup: /a}]
        retention: {size: 1GiB, age: 30d}
        metrics: /a
        buffer: 32MiB
        control: true
    """,
}
NONSENSE = "zzzzzzzzzz"
# The parser knows these keys in more places than it accepts them, so as to say where they go.
MISPLACED = {"args", "except"}


def validator(kind):
    schema = json.loads((CHECKOUT / f"schemas/{kind}.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def positions(value, path=()):
    yield path, value
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from positions(item, (*path, key))


def replaced(document, path, value):
    holder = top = [copy.deepcopy(document)]
    *above, last = 0, *path
    for key in above:
        holder = holder[key]
    holder[last] = value
    return top[0]


def expected_words(complaint):
    return set(re.split(", | or ", complaint.rpartition("expected ")[2].strip()))


class Format:
    def __init__(self, kind, folder):
        self.kind, self.file = kind, folder / "file.yaml"
        self.example, self.schema = yaml.safe_load(EXAMPLES[kind]), validator(kind)

    def complaint(self, document):
        """The parser's, or nothing."""
        self.file.write_text(json.dumps(document))
        done = subprocess.run([BUILD / "helpers/parse_file", self.kind, self.file], text=True,
                              capture_output=True, check=False)
        assert done.returncode == bool(done.stdout)
        return done.stdout

    def broken(self, document, keyword):
        """The part of the schema whose `keyword` the document offends."""
        [error] = (error for error in self.schema.iter_errors(document)
                   if error.validator == keyword)
        return error.schema


@pytest.fixture(name="form", params=EXAMPLES)
def fixture_form(request, tmp_path):
    return Format(request.param, tmp_path)


def test_each_map_has_the_same_keys_for_both(form):
    assert not form.complaint(form.example)
    form.schema.validate(form.example)
    for path, value in positions(form.example):
        if isinstance(value, dict):
            document = replaced(form.example, path, value | {NONSENSE: 1})
            known = expected_words(form.complaint(document))
            listed = set(form.broken(document, "additionalProperties")["properties"])

            assert listed <= known and known - listed <= MISPLACED, path
            for key in known - listed:
                assert form.complaint(replaced(form.example, path, value | {key: ["a"]})), path


def test_each_choice_has_the_same_words_for_both(form):
    choices = 0
    for path, _ in positions(form.example):
        document = replaced(form.example, path, NONSENSE)
        if f'cannot be "{NONSENSE}"; expected' in (complaint := form.complaint(document)):
            words = set(form.broken(document, "enum")["enum"]) - {None, True, False}
            choices += 1

            assert words == expected_words(complaint), path
    assert choices >= 2


def test_an_editor_objects_to_nothing_that_the_parser_accepts(form):
    refused_by_both = 0
    for path, value in positions(form.example):
        for other in None, "a", "1", "5m", 7, 1.5, True, [], [value], [[value]], {}:
            document = replaced(form.example, path, other)
            if not form.schema.is_valid(document):
                assert form.complaint(document), (path, other)
                refused_by_both += 1
    assert refused_by_both > 50


@pytest.mark.parametrize("kind, pattern", [("policy", "policies/**/*.yaml"),
                                           ("daemon", "tools/systemd/daemon.yaml")])
def test_the_files_that_are_shipped_are_valid(kind, pattern):
    files = list(CHECKOUT.glob(pattern))

    assert files
    for file in files:
        validator(kind).validate(yaml.safe_load(file.read_text()))


def test_the_stored_receipt_is_valid_also_with_keys_from_the_future():
    receipt = json.loads((CHECKOUT / "tests/fixtures/format-1/receipt.json").read_text())
    schema = validator("receipt")

    for path, value in positions(receipt):
        if isinstance(value, dict):
            schema.validate(replaced(receipt, path, value | {NONSENSE: 1}))
    assert set(receipt) | {"protection"} == set(schema.schema["properties"])
    assert not schema.is_valid(replaced(receipt, ("verdict", "containment"), "fine"))


@pytest.mark.parametrize("seed", range(3))
def test_the_receipt_of_any_events_is_valid(tmp_path, seed):
    host, rng = Host(tmp_path), random.Random(seed)
    folder = host.write([*(random_event(rng, START + at) for at in range(900)), ["close"]])

    receipt = json.loads(host.sworn("show", folder, "--json").stdout)

    validator("receipt").validate(receipt)
    assert receipt["effects"]["denied"] and receipt["effects"]["commands"]
