"""Defines the `tree` fixture: an installed kprof whose source and build have been deleted.

The test programs and the stand-in driver come from KPROF_BUILD, through the `lab` of tests/e2e.
"""

import runpy
from pathlib import Path

import installs
import pytest

lab = runpy.run_path(str(installs.ROOT / "tests/e2e/conftest.py"))["lab"]


def pytest_addoption(parser):
    parser.addoption("--release", type=Path, help="test this environment's release wheel instead")


def pytest_generate_tests(metafunc):
    if "way" in metafunc.fixturenames:
        ways = ["release"] if metafunc.config.getoption("release") else installs.WAYS
        metafunc.parametrize("way", ways)


@pytest.fixture(scope="session")
def installed(tmp_path_factory, pytestconfig):
    """Returns a function that installs kprof in a given way, once for each way."""
    trees = {"release": installs.Tree(pytestconfig.getoption("release"))}

    def tree_of(way):
        if way not in trees:
            trees[way] = None
            trees[way] = installs.install(way, tmp_path_factory.mktemp(way).resolve())
        return trees[way] or pytest.fail(f"the install by {way} failed in an earlier test")

    return tree_of


@pytest.fixture
def tree(installed, way):
    return installed(way)
