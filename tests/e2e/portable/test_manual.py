"""All that the manual and --help show is held against the program.

Lines that need root are only parsed here. Those of "Getting started" also run in a guest, in
boots/test_installed.py; the SQL gives its answers in test_query.py.
"""

import configparser
import json
import re
import shlex
import subprocess
from functools import cache

import pytest
import yaml

from incident import incident, save
from place import CHECKOUT
from run_folders import BUILD, Host
from test_schemas import validator

PAGES = {path.name: path for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#]*)#?([^)]*)\)")
INVOCATION = re.compile(r"(?:^|\$ |&& |time |ExecStart=)(?:sudo (?:--\S+ )*)?[\w/]*\bsworn (.+)")


@cache
def help_of(*command):
    return subprocess.run([BUILD / "sworn", *command, "--help"], stdout=subprocess.PIPE, text=True,
                          check=True).stdout


COMMANDS = re.findall(r"^  ([a-z]+) ", help_of(), re.MULTILINE)


def blocks(language):
    return [(name, text) for name, path in PAGES.items()
            for kind, text in FENCED.findall(path.read_text()) if kind == language]


def invocations(lines):
    """What follows `sworn`, in each line that calls it."""
    return [found[1] for line in lines if (found := INVOCATION.search(line.strip()))]


def displayed(source):
    """The whole lines of a page or of a command's help, as a reader would type them."""
    if source in COMMANDS:
        return invocations(re.split("\nExamples?:", help_of(source))[1].splitlines())
    text = PAGES[source].read_text()
    return invocations([*re.findall(r"^(?:\$ |ExecStart=).*", text, re.MULTILINE),
                        *re.findall(r"^    .*", FENCED.sub("", text), re.MULTILINE)])


def mentioned(source):
    prose = FENCED.sub("", PAGES[source].read_text()) if source in PAGES else ""
    return invocations(span.replace("\n", " ") for span in re.findall("`([^`]+)`", prose))


def objection_to_option(command, option, value):
    """The parser stops at --help, and gets no word that it could take for a command to run."""
    usage = help_of(command)
    if not re.search(rf"(?<![\w-]){option}(?![\w-])", usage):
        return f"the help has no {option}"
    if re.search(rf"{option}(, --\S+)? [A-Z]", usage):
        option += "=" * option.startswith("--") + value
    done = subprocess.run([BUILD / "sworn", command, option, "--help", "--help"],
                          capture_output=True, text=True, timeout=60)
    is_about_placeholder = value.isupper() and value in done.stderr
    return None if done.stdout == usage or is_about_placeholder else done.stderr


def objection(line):
    command, *words = shlex.split(re.sub(r"[][]| -- .*", "", line), comments=True)
    if command not in COMMANDS:
        return None if command in ("--help", "--version", "help", "COMMAND") else "no such command"
    if command == "policy" and words and f"sworn policy {words[0]}" not in help_of(command):
        return "no such subcommand"
    objections = (objection_to_option(command, word, following)
                  for word, following in zip(words, [*words[1:], "VALUE"])
                  if re.match(r"--?[a-z]", word) and word != "--help")
    return next(filter(None, objections), None)


@pytest.mark.parametrize("source", [*PAGES, *COMMANDS])
def test_the_parser_knows_every_command_and_option_that_is_shown(source):
    lines = {*displayed(source), *mentioned(source)}

    assert {line: why for line in lines if (why := objection(line))} == {}
    assert lines or source in PAGES


@pytest.mark.parametrize("line", ["rnu", "policy lern last", "log last --deny", "show last -f",
                                  "run --obs -- make", "run --backend ebpf -- make"])
def test_a_wrong_line_would_be_noticed(line):
    assert objection(line)


def kind_of(example):
    """By a key that only that kind of file has. The Collector's config is not sworn's to read."""
    kinds = {"expect": "task", "rules": "daemon", "receivers": "collector"}
    return next((kinds[key] for key in yaml.safe_load(example) if key in kinds), "policy")


@pytest.fixture
def desk(place):
    """A host with a stored run, whose workspace has every file that the examples name."""
    host = Host(place.root)
    host.env |= {"HOME": str(place.home), "PATH": f"{BUILD}:/usr/bin"}
    story = incident()
    story.root.start("rm", "tests/fixtures").do("delete", "tests/fixtures")
    run = save(host, story, "20260101-000000-000000-0000", stored=True)
    (place.ws / "runs").mkdir()
    for name in "run", "runs/monday":
        (place.ws / name).symlink_to(run)
    place.file("host.pub", host.pem)
    place.file("big.yaml", "extends: [default]")
    place.file("srt-settings.json", json.dumps({
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    (place.home / ".codex").mkdir()
    [(_, transcript)] = blocks("json")
    place.file(place.home / ".claude/projects/parser/SESSION.jsonl", transcript)
    place.file(place.home / ".codex/sessions/2026/01/02/rollout-1.jsonl", transcript)
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", "reviewer.pem"],
                   cwd=place.ws, check=True)
    return host


def runnable(source):
    """Not what needs root, and nothing that would be sent to an address."""
    return [line for line in displayed(source) if "otlp" not in line
            and line.split()[0] in COMMANDS
            and "sudo" not in help_of(line.split()[0]).partition("\n")[0]]


@pytest.mark.parametrize("source", filter(runnable, [*PAGES, *COMMANDS]))
def test_every_line_that_needs_no_root_runs(desk, place, source):
    policies = [text for page, text in blocks("yaml")
                if page == source and kind_of(text) == "policy"]
    place.file("policy.yaml", policies[0] if policies else "extends: [default]")

    for line in runnable(source):
        done = subprocess.run(["bash", "-c", f"sworn {line}"], cwd=place.ws, env=desk.env,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)

        # These answer with their status, and the answer may be no.
        asks = line.startswith(("check", "policy explain", "policy test"))
        assert done.returncode in ((0, 1, 3) if asks else (0,)), (line, done.stderr)
        assert done.stdout or not asks, (line, done.stderr)


@pytest.mark.parametrize("example", [pytest.param(text, id=page) for page, text in blocks("yaml")
                                     if kind_of(text) != "collector"])
def test_every_policy_task_and_config_loads_and_fits_its_schema(place, example):
    kind, file = kind_of(example), place.file("../example.yaml", example)
    command = ([BUILD / "sworn", "policy", "check"] if kind == "policy"
               else [BUILD / "helpers/parse_file", kind])

    subprocess.run([*command, file], cwd=place.ws, env=place.env, check=True)
    validator(kind).validate(yaml.safe_load(example))


def test_every_other_example_parses():
    parsers = {
        "json": lambda text: list(map(json.loads, text.splitlines())),
        "ini": configparser.ConfigParser(interpolation=None, strict=False).read_string,
        "python": lambda text: compile(text, "the manual", "exec"),
    }
    languages = {kind for path in PAGES.values() for kind, _ in FENCED.findall(path.read_text())}

    assert languages <= {*parsers, "yaml", "sql", ""}
    assert {page for page, _ in blocks("sql")} == {"investigating.md"}
    assert {kind_of(text) for _, text in blocks("yaml")} >= {"policy", "task", "daemon"}
    for language, parse in parsers.items():
        for _, text in blocks(language):
            parse(text)


def test_every_make_target_exists():
    makefiles = [CHECKOUT / "Makefile", *CHECKOUT.glob("t*/**/*.mk")]
    targets = {target for file in makefiles
               for line in re.findall(r"^([a-z0-9 -]+):(?!=)", file.read_text(), re.MULTILINE)
               for target in line.split()}
    # Elsewhere `make` also stands for a watched project's own.
    text = "".join(PAGES[name].read_text() for name in (
        "README.md", "getting-started.md", "contributing.md", "performance.md"))
    shown = set(re.findall(r"(?:`|^    )(?:sudo )?make ([a-z][a-z0-9-]*)", text, re.MULTILINE))

    assert {"demo", "install", "bench"} <= shown <= targets


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page_and_no_link_is_broken():
    links = {(page.name, (page.parent / path).resolve() if path else page, anchor)
             for page in PAGES.values() for path, anchor in LINK.findall(page.read_text())}

    listed = {target.name for page, target, _ in links if page == "README.md"}
    assert set(PAGES) - listed <= {"README.md"}
    assert [(page, target, anchor) for page, target, anchor in links
            if not target.exists() or anchor and anchor not in anchors(target)] == []
