"""Builds the operator callbacks of the tests and benchmarks against an interpreter's PyTorch."""

import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
LAUNCHING = TESTS / "python/programs/launching_operators.cc"
EMPTY = TESTS / "bench/empty_callback.cc"


def torch_folders(python) -> tuple[Path, list[Path]]:
    """Gives PyTorch's folder of libraries, and those that may have its headers."""
    probe = "import importlib.util as u, sys; print(sys.base_prefix, u.find_spec('torch').origin)"
    prefix, origin = map(Path, subprocess.check_output([python, "-c", probe], text=True).split())
    return origin.parent / "lib", [origin.parent / "include", prefix / "include"]


def build(source: Path, python, folder: Path) -> Path:
    libraries, headers = torch_folders(python)
    library = folder / f"lib{source.stem}.so"
    flags = ["-std=c++2a", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-w"]
    flags += [f"-I{each}" for each in headers]
    subprocess.run(
        ["c++", *flags, source, "-o", library, f"-L{libraries}", "-ltorch_cpu"], check=True
    )
    return library
