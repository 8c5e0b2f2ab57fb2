"""Copy the libraries that the command needs from a conda prefix into an unpacked wheel.

Usage: carry_libraries.py PREFIX WHEEL-FOLDER

auditwheel would do this too, but it puts a Python script in place of the command.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

# This is relative to the prefix of an installed wheel. It is not the preload's folder, because
# that may be on the profiled program's library path.
CARRIED = "libexec/kprof/carried"


def patchelf(*arguments: str | Path) -> list[str]:
    return subprocess.check_output(["patchelf", *arguments], text=True).split()


def needed(file: Path, prefix: Path) -> set[str]:
    """Returns the prefix's libraries that `file` loads, directly or not."""
    names = {name for name in patchelf("--print-needed", file) if (prefix / "lib" / name).exists()}
    return names.union(*(needed(prefix / "lib" / name, prefix) for name in names))


def package_of(name: str, prefix: Path) -> str:
    records = prefix.glob("conda-meta/*.json")
    return next(r.stem for r in records if f"lib/{name}" in json.loads(r.read_bytes())["files"])


def carry(prefix: Path, wheel: Path) -> None:
    (data,), (info,) = wheel.glob("*.data"), wheel.glob("*.dist-info")
    command, folder = data / "scripts/kprof", data / "data" / CARRIED
    folder.mkdir()
    shutil.copytree(prefix / "licenses/static", info / "licenses")
    for name in needed(command, prefix):
        shutil.copy(prefix / "lib" / name, folder / name)
        subprocess.run(["strip", "--strip-unneeded", folder / name], check=True)
        package = package_of(name, prefix)
        if not package.startswith("libsqlite"):  # SQLite is in the public domain.
            licenses = Path("licenses", package)
            shutil.copytree(prefix / licenses, info / licenses, dirs_exist_ok=True)
    # An RPATH, unlike a RUNPATH, comes before the LD_LIBRARY_PATH that a cluster's modules set.
    patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/../{CARRIED}", command)


if __name__ == "__main__":
    carry(Path(sys.argv[1]), Path(sys.argv[2]))
