"""Defines the `lab` fixture, which runs programs on the stand-in driver in a temporary folder.

    def test_something(lab):
        run = lab.run("graphs", "captured", KPROF_NVTX="0")
        assert run.launches == run.executed == {"a": 21, "b": 10}

KPROF_BUILD names the build folder (default: build).
"""

import itertools
import json
import os
import signal
import struct
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KPROF_BUILD", ROOT / "build")).resolve()
TIMEOUT = 120

PRELUDE = """
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
"""

# A background job or nohup starts with these ignored, and our programs would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


@cache
def meson_info(topic):
    return json.loads((BUILD / "meson-info" / f"intro-{topic}.json").read_text())


def build_option(name):
    return next(option["value"] for option in meson_info("buildoptions") if option["name"] == name)


@cache
def sanitizer_runtime():
    """Returns what must come first in LD_PRELOAD: ASan's library, or nothing."""
    if "address" not in build_option("b_sanitize"):
        return []
    target = next(target for target in meson_info("targets") if target["type"] == "executable")
    compiler = target["target_sources"][0]["compiler"]
    return [output_of(*compiler, "-print-file-name=libasan.so")]


@cache
def find_nvrtc(major=None):
    """Returns the NVRTC of the build's toolkit, or of a toolkit with that major version."""
    wanted = ["--major", str(major)] if major else [build_option("toolkit")]
    toolkit = output_of(ROOT / "scripts/find-cuda", *wanted)
    pattern = f"libnvrtc.so.{major or '[0-9][0-9]'}"
    folders = [
        Path(toolkit, name) for name in ("lib64", "lib", f"lib/{os.uname().machine}-linux-gnu")
    ]
    return next((path for folder in folders if toolkit for path in folder.glob(pattern)), None)


def until(probe):
    """Its first true result."""
    deadline = time.monotonic() + TIMEOUT / 4
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def read_tally(path):
    """Returns the stand-in driver's counts by name. tests/standin/driver/tally.c has the format."""
    counts = Counter()
    if path.exists():
        with path.open("rb") as file:
            (end,) = struct.unpack("Q", file.read(8))
            while file.tell() < 8 + end:
                count, size = struct.unpack("QQ", file.read(16))
                counts[file.read(size).rstrip(b"\0").decode(errors="replace")] += count
        path.unlink()
    return +counts


@dataclass
class Run:
    """A finished program: what it printed, what the driver saw and what kprof reports."""

    lab: "Lab"
    stdout: str
    stderr: str
    tally: Counter
    folders: list[Path]

    @property
    def executed(self):
        """Executions of each kernel, as the driver counted them."""
        return {name: count for name, count in self.tally.items() if not name.endswith("()")}

    @property
    def folder(self):
        assert len(self.folders) == 1, self.stderr
        return self.folders[0]

    @property
    def traces(self):
        return sorted(self.folder.glob("*.kprof"))

    @property
    def size(self):
        return sum(trace.stat().st_size for trace in self.traces)

    @cached_property
    def report(self):
        return self.lab.report(self.folder)

    @property
    def totals(self):
        return self.report["totals"]

    @property
    def kernels(self):
        return {kernel["symbol"]: kernel for kernel in self.report["kernels"]}

    @property
    def launches(self):
        """Executions of each kernel, as kprof counted them."""
        return {symbol: kernel["launches"] for symbol, kernel in self.kernels.items()}

    @property
    def refused(self):
        counts = Counter()
        for row in self.report["refused"]:
            counts[row["symbol"], row["error"]] += row["count"]
        return counts

    @property
    def endings(self):
        return [process["ended"] for process in self.report["processes"]]

    def by(self, key):
        groups = self.lab.report(self.folder, "--by", key)["groups"]
        return {group["key"]: group["launches"] for group in groups}


class Lab:
    command = BUILD / "tools/kprof"
    library = BUILD / "hooks/libkprof.so"
    programs = BUILD / "tests/programs"
    standin = BUILD / "tests/standin"

    def __init__(self, folder):
        self.folder = folder / "work"
        self.folder.mkdir()
        self.tallies = (folder / f"tally-{number}" for number in itertools.count())
        self.sanitized = bool(sanitizer_runtime())

    def skip_under_asan(self, reason):
        if self.sanitized:
            pytest.skip(f"not applicable: {reason}")

    def nvrtc(self, major=None):
        return find_nvrtc(major) or pytest.skip(f"no NVRTC {major}: scripts/setup fetches one")

    def environment(self, preload=(library,), driver="", **variables):
        """Returns a clean environment. `driver` names a stand-in, and None unsets a variable."""
        nvrtcs = filter(None, [find_nvrtc(), find_nvrtc(12), find_nvrtc(13)])
        libraries = [self.standin / driver, self.standin, *(path.parent for path in nvrtcs)]
        environment = {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "HOME": self.folder.parent,
            "LC_ALL": "C.UTF-8",
            "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
            "LD_PRELOAD": ":".join(map(str, [*sanitizer_runtime(), *preload])) or None,
            "CUDA_CACHE_DISABLE": "1",
            # The test programs leak, and crash on purpose.
            "ASAN_OPTIONS": "detect_leaks=0:handle_segv=0:detect_odr_violation=0",
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
            # A program that goes on after a race may hang on what the race has damaged.
            "TSAN_OPTIONS": "halt_on_error=1",
        } | variables
        return {name: str(value) for name, value in environment.items() if value is not None}

    def start(self, *command, popen=None, **environment):
        """Starts a command under the preload, with pipes unless `popen` says otherwise."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in command],
            cwd=self.folder,
            env=self.environment(**environment),
            encoding="utf-8",
            errors="backslashreplace",
            **pipes | (popen or {}),
        )

    def run(self, *command, status=0, stdin="", **options):
        """Runs a command under the preload. Options are those of `start` and `environment`."""
        tally = next(self.tallies)
        before = set(self.folder.rglob("*.kprof"))
        with self.start(*command, **{"STANDIN_TALLY": tally} | options) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=TIMEOUT)
            except subprocess.TimeoutExpired as timeout:
                pytest.fail(f"{timeout}\n{(timeout.stderr or b'').decode(errors='replace')}")
            finally:
                process.kill()
        assert process.returncode == status, stderr
        folders = {trace.parent for trace in set(self.folder.rglob("*.kprof")) - before}
        return Run(self, stdout, stderr, read_tally(tally), sorted(folders))

    def bare(self, *command, **options):
        """Runs a command without the preload."""
        return self.run(*command, preload=[], **options)

    def kprof(self, *arguments, **options):
        """Runs the kprof command. ASan checks it for leaks, unless it starts a test program."""
        if "run" not in arguments[:1]:
            options = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS")} | options
        return self.bare(self.command, *arguments, **options)

    def report(self, *arguments):
        return json.loads(self.kprof("report", "--format", "json", *arguments).stdout)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path.resolve())


@pytest.fixture
def build(lab):
    """Compiles C source to a program, or to a library if the name says so."""

    def compile_to(name, source, *flags):
        output = lab.folder / name
        output.parent.mkdir(exist_ok=True)
        shared = ["-shared", "-fPIC"] if ".so" in name else []
        command = ["cc", "-std=gnu11", "-w", *shared, "-xc", "-", "-xnone", "-o", output, *flags]
        if "thread" in build_option("b_sanitize"):
            command.append("-fsanitize=thread")
        subprocess.run(
            [*command, "-ldl", "-pthread"], input=PRELUDE + source, text=True, check=True
        )
        return output

    return compile_to


@pytest.fixture
def libcuda(lab):
    return lab.standin / "libcuda.so.1"


# The preload reads the clock through libc, so a test can move time on.
CLOCK = """
#include <sys/syscall.h>
#include <time.h>
static long skipped;
void skip_to(long seconds) { skipped = seconds; }
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME)
        *now = (struct timespec){1700006400 + skipped, 999999000};
    return result;
}
"""


@pytest.fixture
def clock(lab, build):
    """The options of a run whose wall clock stands still until it calls skip_to."""
    return {"preload": [lab.library, build("libclock.so", CLOCK)]}
