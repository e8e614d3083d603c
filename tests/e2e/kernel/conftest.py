"""Fixtures for tests that run as root in a guest. docs/contributing.md shows their use."""

import itertools
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import machine  # noqa: E402
from harness.backend import BACKENDS  # noqa: E402
from harness.project import Project  # noqa: E402
from harness.selection import belongs  # noqa: E402
from harness.world import World  # noqa: E402

SCRATCH = Path("/scratch")
world_numbers = itertools.count(1)


def pytest_addoption(parser):
    parser.addoption("--backend", choices=BACKENDS, default="lsm")


def pytest_collection_modifyitems(config, items):
    backend, asked_for = BACKENDS[config.getoption("backend")], bool(config.option.keyword)
    others = [item for item in items if not belongs(item, backend, asked_for)]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


@pytest.fixture(scope="session")
def backend(pytestconfig):
    return BACKENDS[pytestconfig.getoption("backend")]


@pytest.fixture(scope="session")
def keeper(backend):
    machine.install_programs()
    keeper = machine.Keeper(World(SCRATCH / "keeper", backend))
    keeper.ensure()  # if sworn cannot start at all, pytest then does not try again for each test
    yield keeper
    keeper.stop()


@pytest.fixture
def world(backend, keeper):
    """Afterwards every run must have ended, must verify, and must have left nothing behind."""
    keeper.ensure()
    before = machine.traces()
    world = World(SCRATCH / f"world{next(world_numbers)}", backend)
    with world.cleanup:
        yield world
        world.outsiders.close()
        leaked = machine.traces() - before
        machine.end_leaked_processes(leaked)
        assert not leaked
        for run in world.runs:
            if run.started and (run.verify_status or not run.verified):
                world.sworn("verify", run.folder, status=run.verify_status)
    shutil.rmtree(world.root)


@pytest.fixture
def project(world):
    return Project(world)
