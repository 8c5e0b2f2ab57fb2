"""Installs kprof from a copy of the checkout, in each way that a user would."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MESON_PREFIX = "opt/kprof"


def call(*command, cwd=None, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@dataclass
class Tree:
    prefix: Path
    packages: Path | None = None  # for PYTHONPATH, where the prefix is no Python environment

    @property
    def command(self):
        return self.prefix / "bin/kprof"

    @property
    def python(self):
        return sys.executable if self.packages else self.prefix / "bin/python"

    @property
    def package(self):
        (marker,) = self.prefix.rglob("kprof/py.typed")
        return marker.parent

    @property
    def preload(self):
        return Path(call(self.command, "path").rstrip("\n"))


def copy_checkout(source):
    for name in call("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    # As in a checkout whose tests have run.
    call(sys.executable, "-m", "compileall", "-q", source / "tools/python")


def new_environment(folder):
    call(sys.executable, "-m", "venv", folder / "venv")
    return Tree(folder / "venv")


def by_pip(source, folder):
    tree = new_environment(folder)
    call(tree.python, "-m", "pip", "install", ".", cwd=source)
    return tree


def by_wheel(source, folder):
    """Into a folder that is no environment, and then moved."""
    call(sys.executable, "-m", "pip", "wheel", "--wheel-dir", folder, ".", cwd=source)
    (wheel,) = folder.glob("kprof-*-py3-none-linux_*.whl")
    call(sys.executable, "-m", "pip", "install", "--no-index", "--target", folder / "first", wheel)
    moved = (folder / "first").rename(folder / "target")
    return Tree(moved, moved)


def by_git(source, folder):
    """On a machine with no CUDA toolkit."""
    call("git", "init", cwd=source)
    call("git", "add", ".", cwd=source)
    call("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test", cwd=source)
    tree = new_environment(folder)
    no_toolkit = {"KPROF_CUDA_SEARCH": "cache", "XDG_CACHE_HOME": folder / "cache"}
    call(tree.python, "-m", "pip", "install", f"git+file://{source}", **no_toolkit)
    return tree


def by_meson(source, folder):
    """Staged in DESTDIR, and then moved to a path with a space."""
    call("meson", "setup", "build", "--prefix", f"/{MESON_PREFIX}", cwd=source)
    call("meson", "install", "-C", "build", cwd=source, DESTDIR=folder / "stage")
    moved = (folder / "stage" / MESON_PREFIX).rename(folder / "my tools")
    assert not [path for path in (folder / "stage").rglob("*") if path.is_file()]
    (packages,) = moved.glob("lib/python3.*/site-packages")
    return Tree(moved, packages)


WAYS = {"pip": by_pip, "wheel": by_wheel, "git": by_git, "meson": by_meson}


def install(way, folder):
    source = folder / "source"
    copy_checkout(source)
    tree = WAYS[way](source, folder)
    shutil.rmtree(source)
    return tree
