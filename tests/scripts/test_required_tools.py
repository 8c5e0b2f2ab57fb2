"""Tests that tests/conftest.py fails every kind of skip where KPROF_REQUIRE_TOOLS is set."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest

@pytest.fixture
def tool():
    pytest.skip("no tool")

def test_in_a_fixture(tool): pass

def test_in_the_body():
    pytest.skip("no tool")

@pytest.mark.skipif(True, reason="no tool")
def test_by_a_mark(): pass

def test_not_applicable():
    pytest.skip("not applicable: ASan")

@pytest.mark.skipif(True, reason="not applicable: not root")
def test_not_applicable_by_a_mark(): pass

@pytest.mark.xfail
def test_expected_failure():
    assert False
"""


@pytest.mark.parametrize(
    "required, status, summary",
    [("", 0, "6 skipped, 1 xfailed in"), ("1", 1, "1 failed, 2 skipped, 1 xfailed, 3 errors in")],
)
def test_skips(tmp_path, required, status, summary):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_functions.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_module')")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"KPROF_REQUIRE_TOOLS": required, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
