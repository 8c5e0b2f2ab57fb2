"""Defines the `python` fixture, which runs a script with the package on the stand-in driver.

KPROF_BUILD names the build folder. KPROF_PYTHON names the interpreter for scripts (default: this
one), and KPROF_TORCH_PYTHON one that has PyTorch, torchvision and MONAI. KPROF_FRAMEWORKS_SITE
names a folder with Triton and JAX for that one.
"""

import importlib.util
import os
import sys
import textwrap
from pathlib import Path

import pytest

from gpu import torch_callbacks

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parents[1] / "tools/python"

spec = importlib.util.spec_from_file_location("e2e_lab", HERE.parent / "e2e/conftest.py")
e2e = sys.modules["e2e_lab"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(e2e)


class Python:
    def __init__(self, folder, interpreter):
        self.lab = e2e.Lab(folder.resolve())
        self.interpreter = interpreter
        self.path = f"{PACKAGE}:{HERE / 'programs'}"
        self.variables = {}

    def script(self, source):
        path = self.lab.folder / "main.py"
        path.write_text("import kprof\nfrom standin import *\n" + textwrap.dedent(source))
        return path

    def run(self, script, **options):
        """Runs a file, or source text, under the preload. Options are those of `Lab.run`."""
        path = script if isinstance(script, Path) else self.script(script)
        options = {"PYTHONPATH": self.path} | self.variables | options
        return self.lab.run(self.interpreter, path, **options)

    def bare(self, script, **options):
        return self.run(script, preload=[], **options)

    def report(self, run):
        return self.lab.report(run.folder, "--by", "range")

    def launches(self, run):
        """Returns the launches made directly in each range, for the ranges that have any."""
        groups = self.report(run)["groups"]
        return {group["key"]: group["launches"] for group in groups if group["launches"]}

    def instances(self, run):
        groups = self.report(run)["groups"]
        return {group["key"]: group["instances"] for group in groups if group.get("instances")}

    def marks(self, run):
        return {mark["key"]: mark["count"] for mark in self.report(run)["marks"]}


@pytest.fixture
def python(tmp_path):
    return Python(tmp_path, os.environ.get("KPROF_PYTHON", sys.executable))


@pytest.fixture(scope="module")
def torch_python(tmp_path_factory):
    interpreter = os.environ.get("KPROF_TORCH_PYTHON")
    if not interpreter:
        pytest.skip("KPROF_TORCH_PYTHON does not name a Python with PyTorch")
    python = Python(tmp_path_factory.mktemp("torch"), interpreter)
    python.lab.skip_under_asan("PyTorch's C++ exceptions do not pass a preloaded ASan")
    return python


@pytest.fixture(scope="module")
def frameworks(torch_python):
    """Runs scripts under --frameworks. They may import `launching`, Triton and JAX."""
    site = os.environ.get("KPROF_FRAMEWORKS_SITE")
    if not site:
        pytest.skip("KPROF_FRAMEWORKS_SITE does not name a folder with Triton and JAX")
    library = torch_callbacks.build(
        torch_callbacks.LAUNCHING, torch_python.interpreter, torch_python.lab.folder
    )
    includes = ":".join(map(str, torch_callbacks.torch_folders(torch_python.interpreter)[1]))
    torch_python.path += f":{site}"
    torch_python.variables = {
        "KPROF_FRAMEWORKS": 1,
        "LAUNCHING_OPERATORS": library,
        "CPLUS_INCLUDE_PATH": includes,  # Inductor does not find them in a prefix that was moved.
        "TORCHINDUCTOR_CACHE_DIR": torch_python.lab.folder.parent / "inductor",
    }
    return torch_python
