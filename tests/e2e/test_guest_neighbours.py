"""Beside other preloads, and in programs that have nothing to do with CUDA."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, output_of
from guest_lab import CROWDS, HARDSHIPS, HOSTS, steps, unchanged

on_both_sides = pytest.mark.parametrize("side", ["before", "after"])
ROUTED = {"plain": 1, "ex": 2, "cooperative": 3, "replayed": 4}


@pytest.fixture
def plain_lab(lab):
    lab.skip_under_asan("the build's own ASan comes before every other preload")
    return lab


def system_library(name):
    path = Path(output_of("gcc", f"-print-file-name={name}"))
    return path if path.is_absolute() else pytest.skip(f"no {name}: scripts/setup installs it")


@on_both_sides
@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libasan.so"])
@pytest.mark.parametrize("route", ["linked", "dlsym", "proc-v2"])
def test_beside_another_allocator(plain_lab, library, side, route):
    run = unchanged(plain_lab, "routes", route, "default", **{side: [system_library(library)]})
    assert run.launches == run.executed == ROUTED


@on_both_sides
def test_forks_and_threads_beside_jemalloc(plain_lab, side):
    options = {side: [system_library("libjemalloc.so.2")], "STANDIN_SURVIVE_FORK": 1}
    run = unchanged(plain_lab, CROWDS, "forks", "kernels", "child", 2, **options)
    assert run.launches == run.executed


@on_both_sides
def test_asans_leak_check_finds_nothing_of_ours(plain_lab, side):
    options = {side: [system_library("libasan.so")], "ASAN_OPTIONS": None}
    assert unchanged(plain_lab, HARDSHIPS, "steps", **options).launches == steps(3) | {"once": 3}


def test_a_program_built_with_asan_still_finds_its_own_fault(plain_lab):
    source = b"int main(int argc, char **argv) { volatile char few[1]; return few[argc]; }"
    command = ["gcc", "-fsanitize=address", "-xc", "-", "-o", plain_lab.folder / "app"]
    subprocess.run(command, input=source, check=True)
    run = plain_lab.run("./app", status=1, ASAN_OPTIONS="symbolize=0")
    assert "stack-buffer-overflow" in run.stderr


@on_both_sides
@pytest.mark.parametrize("chains", [None, 1], ids=["straight", "chained"])
@pytest.mark.parametrize("route", ["linked", "dlsym", "dlsym-default", "proc-v2"])
def test_beside_another_dlsym_hook(plain_lab, side, chains, route):
    options = {side: [HOSTS / "libdlsym_hook.so"], "HOOK_CHAINS": chains}
    run = unchanged(plain_lab, "routes", route, "default", **options)
    assert run.stdout == ("hooked\n" if "dlsym" in route else "")
    assert run.executed == ROUTED
    # An earlier hook that goes straight to glibc hides its look-ups (docs/reference/limits.md).
    is_hidden = side == "before" and not chains and route != "linked"
    assert run.launches == ({} if is_hidden else ROUTED)


SESSION = r"""
set -e
rm -rf project; mkdir project; cd project
cat >hello.c <<'END'
#include <errno.h>
#include <stdio.h>
int main(void) { printf("errno %d\n", errno); return 3; }
END
gcc -O2 hello.c -o hello; cksum hello; ./hello || echo "status $?"
echo 'int broken(' | gcc -xc -c - || echo "status $?"

export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.org,DATE='2020-01-01 00:00 +0000'}
git init -q -b main; git add hello.c; git commit -m first; echo >>hello.c; git stash; git gc -q
git log --all --format='%H %s' | sort; git status --short; git show nothing || echo "status $?"

"$PYTHON" - <<'END' || echo "status $?"
import ctypes, hashlib, multiprocessing, os, signal, sqlite3, subprocess, sys, threading
print(hashlib.sha256(b"").hexdigest(), sqlite3.connect(":memory:").execute("select 1").fetchall())
print(hasattr(ctypes.CDLL(None), "cuInit"), ctypes.CDLL("libm.so.6").ilogb(ctypes.c_double(8)))
print(sorted(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")), flush=True)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
print(subprocess.run(["sh", "-c", "kill -TERM $$"]).returncode, flush=True)
os._exit(5)
END

yes | head -1; echo "${PIPESTATUS[@]}"
grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status; umask; ls -A . ..
env | cut -d= -f1 | grep -vxE 'LD_PRELOAD|KPROF_RUN|NVTX_INJECTION64_PATH' | sort
exit 9
"""


def test_a_whole_shell_with_gcc_git_and_python(plain_lab):
    run = unchanged(plain_lab, "bash", "-c", SESSION, status=9, PYTHON=sys.executable)
    assert [line for line in run.stdout.splitlines() if line.startswith("status")] == [
        f"status {status}" for status in (3, 1, 128, 5)
    ]
    assert "kprof" not in run.stderr
    assert run.folders == []


def test_native_stacks_in_a_program_built_with_tsan(plain_lab):
    sources = [ROOT / "tests/programs" / name for name in ("launches.c", "support.c")]
    options = ["-fsanitize=thread", "-D_GNU_SOURCE", f"-I{plain_lab.nvrtc().parents[1]}/include"]
    driver = plain_lab.standin / "libcuda.so.1"
    subprocess.run(["gcc", *options, *sources, driver, "-o", plain_lab.folder / "app"], check=True)
    run = plain_lab.run("./app", "threads", 1, 1, 3, KPROF_STACKS="native")
    assert run.by("function") == {"try_launch": 3}
