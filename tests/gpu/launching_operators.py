"""Builds the hook that makes PyTorch for the CPU launch kernels on the stand-in driver."""

import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "python/programs/launching_operators.cc"


def torch_folders(python) -> tuple[Path, list[Path]]:
    """Gives PyTorch's folder of libraries, and those that may have its headers."""
    probe = "import importlib.util as u, sys; print(sys.base_prefix, u.find_spec('torch').origin)"
    prefix, origin = map(Path, subprocess.check_output([python, "-c", probe], text=True).split())
    return origin.parent / "lib", [origin.parent / "include", prefix / "include"]


def build(python, folder: Path) -> Path:
    libraries, headers = torch_folders(python)
    library = folder / "liblaunching_operators.so"
    flags = ["-std=c++2a", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-w"]
    flags += [f"-I{each}" for each in headers]
    subprocess.run(
        ["c++", *flags, SOURCE, "-o", library, f"-L{libraries}", "-ltorch_cpu"], check=True
    )
    return library
