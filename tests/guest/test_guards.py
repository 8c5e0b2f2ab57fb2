"""Takes each guard out of a scratch copy of the preload; its test must then fail.

The copy is built with -O0, so the tests also run once on that. All else comes from KPROF_BUILD.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from guards import GUARDS, RACES
from markers import ROOT, edited

BUILD = Path(os.environ.get("KPROF_BUILD", ROOT / "build")).resolve()
OPTIONS = {
    option["name"]: option["value"]
    for option in json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
}
FINDS_RACES = "thread" in OPTIONS["b_sanitize"]
TABLE = RACES if FINDS_RACES else GUARDS
PRELOAD = "hooks/libkprof.so"


def call(*command, **options):
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def must(*command, **options):
    done = call(*command, **options)
    assert done.returncode == 0, done.stdout


class Scratch:
    def __init__(self, folder):
        self.source, self.build, self.view = folder / "source", folder / "build", folder / "view"
        shutil.copytree(ROOT, self.source, ignore=shutil.ignore_patterns(".*", "build*", "tests"))
        options = ["--buildtype=plain", f"-Dtoolkit={OPTIONS['toolkit']}"]
        options += ["-Db_sanitize=thread", "-Db_lundef=false"] if FINDS_RACES else []
        must(
            "meson", "setup", *options, self.build, self.source, env=os.environ | {"CFLAGS": "-O0"}
        )
        # The given build, but for the preload.
        self.view.mkdir()
        for part in BUILD.iterdir():
            origin = self.build if part.name == "hooks" else BUILD
            (self.view / part.name).symlink_to(origin / part.name)

    def run(self, *tests):
        must("ninja", "-C", self.build, PRELOAD)
        command = [sys.executable, "-m", "pytest", "-qx", "-rs", "--tb=short", "-pno:cacheprovider"]
        environment = os.environ | {"KPROF_BUILD": str(self.view)}
        return call(*command, *tests, cwd=ROOT / "tests/e2e", env=environment)

    @contextmanager
    def lacking(self, guard):
        path, text = edited(guard.marker, guard.edit)
        (self.source / path).write_text(text)
        try:
            yield
        finally:
            shutil.copyfile(ROOT / path, self.source / path)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("guards"))
    whole = scratch.run(*sorted({guard.test for guard in TABLE}))
    assert whole.returncode == 0, f"with every guard in place:\n{whole.stdout}"
    return scratch


@pytest.mark.parametrize("guard", TABLE, ids=lambda guard: guard.claim)
def test_removal_is_noticed(scratch, guard):
    with scratch.lacking(guard):
        done = scratch.run(guard.test)
    print(done.stdout)  # -rP shows how each was noticed
    if done.returncode == 0 and " passed" not in done.stdout:
        pytest.skip(f"not applicable: its test was skipped\n{done.stdout}")
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, f"{guard.test} survived"
    assert not FINDS_RACES or "ThreadSanitizer: data race" in done.stdout
