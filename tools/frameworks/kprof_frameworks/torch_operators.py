"""Compiles operator_hook.cc for the program's own PyTorch, and starts it.

PyTorch's hook for operators is C++, and its types change from one version to the next. Its Python
hooks run Python for every operator, and change how a program runs.
"""

import ctypes
import fcntl
import hashlib
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from . import preload

_SOURCE = Path(__file__).with_name("operator_hook.cc")
_LONGEST_COMPILE_SECONDS = 300
_SECONDS_BETWEEN_TRIES = 600


def _flags(torch: Any) -> list[str]:
    root = Path(torch.__file__).resolve().parent
    # Conda and Debian keep the headers in the include folder of their prefix.
    folders = [folder / "include" for folder in (root, *root.parents)]
    headers = next((each for each in folders if (each / "ATen/record_function.h").exists()), None)
    if headers is None:
        raise preload.UnavailableError("They need PyTorch's C++ headers, which are not installed.")
    return [
        *("-std=c++2a", "-O2", "-w", "-shared", "-fPIC", "-fvisibility=hidden"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        "-UNDEBUG" if torch.version.debug else "-DNDEBUG",
        f"-I{headers}",
        f"-L{root / 'lib'}",
        *("-ltorch_cpu", "-lc10"),
    ]


def _compile(flags: list[str], library: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    # Without this, each rank and each worker would wait for its own compile to fail.
    failure = library.with_suffix(
        f".{hashlib.sha256(repr(compiler).encode()).hexdigest()[:8]}.failed"
    )
    if failure.exists() and time.time() - failure.stat().st_mtime < _SECONDS_BETWEEN_TRIES:
        raise preload.UnavailableError(failure.read_text(errors="replace"))
    unfinished = library.with_suffix(f".{os.urandom(4).hex()}.tmp")
    try:
        result = subprocess.run(
            [*compiler, _SOURCE, "-o", unfinished, *flags],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LONGEST_COMPILE_SECONDS,
        )
        if result.returncode:
            errors = [line for line in result.stderr.splitlines() if "error" in line]
            cause = errors[0] if errors else f"status {result.returncode}"
            message = f"{compiler[0]} could not compile kprof's hook: {cause}"
            failure.write_text(message, errors="replace")
            raise preload.UnavailableError(message)
        unfinished.replace(library)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise preload.UnavailableError(
            f"They need a C++ compiler, once: install g++, or name one in CXX ({error})."
        ) from error
    finally:
        unfinished.unlink(missing_ok=True)


def _load(torch: Any, folder: Path) -> ctypes.CDLL:
    flags = _flags(torch)
    sources = _SOURCE.read_text(), _SOURCE.with_name("operator_call.h").read_text()
    identity = repr(
        (torch.__version__, torch.version.git_version, os.uname().machine, flags, sources)
    )
    library = folder / f"torch-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        with library.with_suffix(".lock").open("w") as lock:
            # The ranks of a job wait for one of them to compile.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not library.exists():
                _compile(flags, library)
    return ctypes.CDLL(str(library))


def install(torch: Any) -> None:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kprof/hooks"
        folder.mkdir(parents=True, exist_ok=True)
        hook = _load(torch, folder)
    except (OSError, RuntimeError):
        # The cache may be read-only, or have no locks, or hold a library of another system.
        try:
            with tempfile.TemporaryDirectory(prefix="kprof-") as temporary:
                hook = _load(torch, Path(temporary))
        except OSError as error:
            raise preload.UnavailableError(f"kprof's hook cannot be loaded: {error}.") from error
    if not hook.kprof_hook_operators(*preload.operator_functions()):
        raise preload.UnavailableError("PyTorch refused kprof's hook.")
