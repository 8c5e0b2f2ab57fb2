"""Where the build and the tools are, and how programs are run."""

import json
import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KPROF_BUILD", CHECKOUT / "build")).resolve()
NSYS = os.environ.get("KPROF_NSYS") or shutil.which("nsys")
NVCC = shutil.which("nvcc") or shutil.which(
    "nvcc", path=Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
)


def built(name: str, build: Path = BUILD) -> Path:
    path = build / name
    assert path.exists(), f"{path} is missing: build with -Dtests=true"
    return path


def toolkit_libraries() -> list[Path]:
    root = Path(NVCC).resolve().parents[1] if NVCC else None
    return [root / "lib64", root / "lib", root / "extras/CUPTI/lib64"] if root else []


def run(*command, env=None, cwd=None, stdin="") -> str:
    """Runs a command that must succeed, and gives its standard output."""
    words = [str(word) for word in command]
    # The caller's own settings, KPROF_DISABLE say, must not reach what is measured.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
    done = subprocess.run(
        words,
        env=inherited | (env or {}),
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
    )
    said = done.stdout[-2000:] + done.stderr[-4000:]
    assert done.returncode == 0, f"{' '.join(words)} ended with {done.returncode}\n{said}"
    return done.stdout


def has_modules(python, *names: str) -> bool:
    probe = "import importlib.util as u, sys; print(all(map(u.find_spec, sys.argv[1:])))"
    return run(python, "-c", probe, *names).strip() == "True"


def preload(run_folder: Path, calls: str = "", build: Path = BUILD) -> dict[str, str]:
    """The variables that put a program under kprof, and the wrappers that `calls` names."""
    names = calls.replace("all", "").split(",") if calls else []
    wrappers = (path for name in names for path in build.glob(f"hooks/kprof/libkprof-{name}*.so"))
    preloads = ":".join(map(str, [built("hooks/libkprof.so", build), *wrappers]))
    return {"LD_PRELOAD": preloads, "KPROF_OUT": str(run_folder)} | (
        {"KPROF_CALLS": calls} if calls else {}
    )


def kprof(*arguments, stdin="") -> str:
    return run(built("tools/kprof"), *arguments, stdin=stdin)


def report(run_folder: Path) -> dict:
    return json.loads(kprof("report", "--format", "json", run_folder))


def nsys_profile(output: Path, variables: dict[str, str], *options) -> list:
    """The words to put before a program to run it under nsys, with variables for it alone."""
    command = [NSYS, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw", "none", "-o", output]
    if variables:
        command += ["-e", ",".join(f"{name}={value}" for name, value in variables.items())]
    return [*command, *options]


def nsys_report(capture: Path, scratch: Path) -> Path:
    """The capture's .nsys-rep, made in `scratch` where nsys left only a .qdstrm."""
    profile = capture / "nsys.nsys-rep"
    if not profile.exists():
        importers = list(Path(NSYS).resolve().parents[1].glob("*/QdstrmImporter"))
        assert importers, f"no QdstrmImporter comes with {NSYS}"
        # The importer opens its input for writing.
        stream, profile = scratch / "nsys.qdstrm", scratch / profile.name
        stream.write_bytes((capture / stream.name).read_bytes())
        run(importers[0], "-i", stream, "-o", profile)
    return profile


def gpu() -> str:
    if not shutil.which("nvidia-smi"):
        return "an unnamed GPU (no nvidia-smi)"
    listing = run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    return listing.splitlines()[0].replace(", ", ", driver ")
