"""What every command has, and what `make install` puts beside the program."""

import os
import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
SWORN = CHECKOUT / "build/sworn"


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def make(target, root):
    run("make", "-C", CHECKOUT, target, f"DESTDIR={root}", "PREFIX=/opt/a b",
        env=os.environ | {"MAKEFLAGS": ""})
    return root / "opt/a b"


@pytest.fixture(scope="module")
def commands():
    names = re.findall(r"^  ([a-z]+) ", run(SWORN, "--help").stdout, re.MULTILINE)
    assert {"run", "verify", "policy"} <= set(names)
    return names


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return make("install", tmp_path_factory.mktemp("root"))


def test_every_command_has_help_with_an_example(commands):
    for command in commands:
        usage, _, example = run(SWORN, command, "--help").stdout.partition("\nExample")

        assert usage.startswith("Usage: ") and f"sworn {command}" in example, command
        assert run(SWORN, "help", command).stdout.startswith(usage)
        for form in re.findall(rf"^(?:Usage:)? +(sworn {command} [a-z]+)", usage, re.MULTILINE):
            assert form in run(SWORN, *form.split()[1:], "--help").stdout.partition("\nExample")[2]


@pytest.mark.parametrize("typed, hint", [
    ("verfiy", 'did you mean "verify"?'),
    ("Run", 'did you mean "run"?'),
    ("lern last", 'did you mean "policy learn"?'),
    ("observe make", 'did you mean "run --observe"?'),
    ("--verison", 'did you mean "--version"?'),
    ("-p default run", "the command comes before options"),
    ("frobnicate", "'sworn --help' lists them"),
    pytest.param("\x1b[2J" * 50, "'sworn --help' lists them", id="hostile"),
    ("log last --deneid", "--deneid; did you mean --denied?"),
    ("export last --fromat=html", "did you mean --format?"),
    ("show last --frobnicate", "unknown option --frobnicate\n"),
    ("show last --json=yes", "--json takes no value"),
    ("show last --json -xy", "unknown option -x\n"),
    ("check policy.yaml", "'sworn policy check'"),
])
def test_a_mistyped_command_or_option_gets_a_suggestion(typed, hint):
    complaint = run(SWORN, *typed.split(), status=2).stderr

    assert hint in complaint and "\x1b" not in complaint


@pytest.mark.parametrize("option", ["-observe", "-output", "-policy"])
def test_a_long_option_with_one_dash_is_not_read_as_a_short_one_and_its_value(option):
    assert f"did you mean -{option}?" in run(SWORN, "run", "-q", option, status=125).stderr


def test_the_program_is_hardened():
    elf = run("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", SWORN).stdout

    for sign in (r"Flags: NOW PIE", r"GNU_RELRO", r"GNU_STACK .* RW ", r"__stack_chk_fail",
                 r"__\w*printf_chk"):
        assert re.search(sign, elf), sign
    assert not re.search("TEXTREL|RPATH|RUNPATH| RWE ", elf)
    # Debian 12's C start-up files lack the mark of control-flow protection, and so the linker
    # leaves it off every program. It shows in each of sworn's own objects.
    objects = [CHECKOUT / "build/release" / source.relative_to(CHECKOUT).with_suffix(".o")
               for source in CHECKOUT.glob("userspace/*/*.c")]
    assert run("readelf", "--notes", *objects).stdout.count("IBT, SHSTK") == len(objects)
    assert "endbr64" in run("objdump", "--disassemble=main", SWORN).stdout


@pytest.mark.slow
def test_uninstalling_removes_what_was_installed_and_nothing_else(tmp_path):
    prefix = make("install", tmp_path)
    (own := prefix / "share/sworn/policies/mine.yaml").touch()

    assert run(prefix / "bin/sworn", "policy", "explain", "default", "write", "x",
               cwd=tmp_path).stdout.startswith("allow")

    make("uninstall", tmp_path)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [own]


@pytest.mark.slow
def test_every_command_has_a_man_page_with_all_its_options(prefix, commands):
    for words in [], *([command] for command in commands):
        page = prefix / "share/man/man1" / ("-".join(["sworn", *words]) + ".1")

        shown = run("man", "--warnings", "--nh", "-E", "ascii", "-l", page,
                    env=os.environ | {"MANWIDTH": "160"})

        assert shown.stderr == ""
        assert re.findall(r"^[A-Z ]+$", shown.stdout, re.MULTILINE)[:3] == [
            "NAME", "SYNOPSIS", "DESCRIPTION"]
        for option in re.findall(r"--[a-z-]+", run(SWORN, *words, "--help").stdout):
            assert option in shown.stdout


# Each prints what its shell would offer for the last of the words.
COMPLETERS = {
    "bash": """
        source "$0/share/bash-completion/completions/sworn"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _sworn "$1" "${!#}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "zsh": """
        fpath=("$0/share/zsh/site-functions") words=("$@") CURRENT=$# PREFIX=$@[-1]
        compadd() { print -rl -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
        _describe _files _normal() { (($# != 2)) || compadd "$@" }
        autoload _sworn && _sworn
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", COMPLETERS)
@pytest.mark.parametrize("line, offered", [
    ("ver", ["verify"]),
    ("run --obs", ["--observe"]),
    ("policy ex", ["explain"]),
    ("show la", ["last"]),
    ("show 20", ["20260101-run"]),
    ("run -- make --obs", []),
])
def test_completion(prefix, tmp_path, shell, line, offered):
    (tmp_path / "runs/20260101-run").mkdir(parents=True)

    done = run(shell, "-c", COMPLETERS[shell], prefix, prefix / "bin/sworn", *line.split(),
               env=os.environ | {"SWORN_STATE_DIR": str(tmp_path)})

    assert (done.stdout.split(), done.stderr) == (offered, "")
