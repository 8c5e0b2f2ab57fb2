"""Checks that this build could be recorded as the next release, for tests/compat."""

import json
import lzma
import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def commands_in(release):
    return json.loads(lzma.decompress((release / "outputs.json.xz").read_bytes())).keys()


def test_a_new_release_stores_every_command_of_the_first(tmp_path):
    command = [sys.executable, "-B", TESTS / "compat/record_release.py", tmp_path / "release"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": TESTS / "e2e"}, check=True)
    assert commands_in(tmp_path / "release") >= commands_in(TESTS / "compat/0.1.0")
