"""The guest runner must not let a fault pass for a success."""

import os

import pytest

# Stands in for QEMU. Its Nth start prints the Nth line of `consoles` there, and reports status N.
EMULATOR = r"""#!/bin/bash
echo >>"${0%/*}/starts"
start=$(wc -l <"${0%/*}/starts")
for word; do
    case $word in
    file:*/console) sed -n "${start}p" "${0%/*}/consoles" >"${word#file:}" ;;
    file,id=status,*) echo "$start" >"${word#*path=}" ;;
    esac
done
"""
INT3, OTHER = "Oops: int3: 0000 [#1] PREEMPT SMP NOPTI", "Oops: 0002 [#1] PREEMPT SMP NOPTI"


@pytest.mark.parametrize("consoles, options, starts, status", [
    (["fine"], [], 1, 1),
    ([INT3, "fine"], [], 2, 2),
    ([INT3] * 4 + ["fine"], [], 4, 125),
    ([OTHER, "fine"], [], 1, 125),
    ([INT3, "fine"], ["-i"], 1, 125),
], ids=["no oops", "once", "every time", "another oops", "one processor"])
def test_only_the_emulators_own_race_gets_another_guest(boot, tmp_path, monkeypatch, consoles,
                                                        options, starts, status):
    (tmp_path / "consoles").write_text("".join(f"{line}\n" for line in consoles))
    (tmp_path / "qemu-system-x86_64").write_text(EMULATOR)
    (tmp_path / "qemu-system-x86_64").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("SWORN_VM_KVM", "no")

    guest = boot("true", *options)

    assert ((tmp_path / "starts").read_text().count("\n"), guest.returncode) == (starts, status)
    assert guest.stderr.count("starting again") == starts - 1


def test_a_kernel_warning_fails_a_command_that_succeeded(boot):
    guest = boot("echo '<4>WARNING: CPU: 0 PID: 1 at made/up.c:1' >/dev/kmsg", "-k", "6.1")

    assert guest.returncode == 125
    assert "made/up.c" in guest.stderr


def test_a_power_cut_fails_the_run_and_keeps_only_what_was_synced(boot, tmp_path):
    disk = ["-d", tmp_path / "disk"]

    cut = boot("""
        echo kept >synced && sync && echo lost >unsynced
        echo b >/proc/sysrq-trigger
    """, *disk)
    after = boot("cat synced unsynced; echo complaint >&2; exit 7", *disk)

    assert cut.returncode == 124 and "did not finish" in cut.stderr
    assert (after.returncode, after.stdout) == (7, "kept\n")
    assert "complaint" in after.stderr
