"""tools/run_tests.py, in a checkout whose suites hold a test or two."""

import shutil
import subprocess
import sys

import pytest

from place import CHECKOUT

UNIT = """
#include <criterion/criterion.h>
Test(some, good) {}
Test(some, bad) { cr_assert(0); }
"""
PORTABLE = """
import pytest
def test_good(): pass
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.skip
def test_skipped(): pass
"""


@pytest.fixture
def runner(tmp_path):
    for folder in "tools", "build/fuzz", "tests/fuzz", "tests/e2e/portable":
        (tmp_path / folder).mkdir(parents=True)
    for name in "tools/run_tests.py", "setup.cfg", "tests/e2e/conftest.py":
        shutil.copy(CHECKOUT / name, tmp_path / name)
    (tmp_path / "tests/e2e/portable/test_some.py").write_text(PORTABLE)
    (tmp_path / "tests/fuzz/good.c").touch()
    (tmp_path / "build/fuzz/good").symlink_to("/usr/bin/true")
    subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "build/unit-tests", "-lcriterion"],
                   input=UNIT, text=True, check=True)

    def run(*arguments):
        done = subprocess.run([sys.executable, tmp_path / "tools/run_tests.py", *arguments],
                              capture_output=True, text=True)
        return done.returncode, done.stdout.splitlines()[-1]

    return run


@pytest.mark.parametrize("suite, good", [
    ("unit", "some/good"), ("fuzz", "good"), ("portable", "good")])
def test_a_selection_of_nothing_fails(runner, suite, good):
    assert runner(suite, "--select", good) == (0, "1 passed, 0 failed")
    assert runner(suite, "--select", "absent") == (1, "0 passed, 1 failed")


def test_a_selected_unit_test_can_fail(runner):
    assert runner("unit", "--select", "some/*") == (1, "1 passed, 1 failed")


def test_a_slow_test_is_left_out_of_a_tier_and_a_skip_still_fails(runner):
    assert runner("portable", "--tier", "check") == (1, "1 passed, 1 failed")
    assert runner("portable", "--tier", "all") == (1, "2 passed, 1 failed")
