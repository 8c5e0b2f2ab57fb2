"""kprof doctor, on machines made of stand-ins, sound and broken."""

import json
import os
import re
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from conftest import ROOT, TIMEOUT, sanitizer_runtime
from export_lab import CACHE, installed
from jit_lab import compile_c
from time_lab import need_cupti

LIMIT = ["--timeout", "3"]


class Diagnosis:
    def __init__(self, text):
        report = json.loads(text)
        self.checks = {check["name"]: check for check in report["checks"]}
        self.works = {feature["name"]: feature["works"] for feature in report["features"]}
        self.why = {feature["name"]: feature["why"] for feature in report["features"]}

    def facts(self, name):
        return self.checks[name]["facts"]

    def says(self, name, status, found=""):
        check = self.checks[name]
        assert check["status"] == status and found in check["found"], check
        assert bool(check["advice"]) == (status not in ("ok", "unknown")), check


def surroundings(lab, **options):
    """PATH holds only what the test puts there, and TMPDIR is the test's own."""
    for name in "bin", "tmp":
        (lab.folder / name).mkdir(exist_ok=True)
    folders = {"PATH": lab.folder / "bin", "TMPDIR": lab.folder / "tmp"}
    if "preload" not in options:
        options["LD_PRELOAD"] = None  # ASan's runtime would reach Python, and find its leaks
    return folders | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS")} | options


def doctor(lab, *arguments, command=None, **options):
    words = [command or lab.command, "doctor", "--format", "json", *arguments]
    run = lab.run(*words, **surroundings(lab, **options))
    assert (run.stderr, run.folders, list((lab.folder / "tmp").iterdir())) == ("", [], [])
    return Diagnosis(run.stdout)


def script(lab, name, body):
    path = lab.folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n")
    path.chmod(0o755)
    return path


def library(lab, path, source):
    file = lab.folder / "source.c"
    file.write_text("#include <stdlib.h>\n#include <unistd.h>\n" + source)
    return compile_c(lab, path, "-shared", "-fPIC", "-w", "-Wl,--as-needed", file)


def driver_with(lab, init, version=13000):
    source = f"""int cuDriverGetVersion(int *v) {{ *v = {version}; return 0; }}
                 int cuInit(unsigned flags) {{ {init}; }}"""
    return {"LD_LIBRARY_PATH": library(lab, "driver/libcuda.so.1", source).parent}


def moved_command(lab, below=""):
    """A copy of the command, which looks for its preload in `hooks` beside its folder."""
    for name in "tools", "hooks":
        (lab.folder / below / name).mkdir(parents=True)
    return shutil.copy(lab.command, lab.folder / below / "tools")


def wheel(lab, *files):
    for file in files:
        path = lab.folder / "site/nvidia" / file
        path.parent.mkdir(parents=True, exist_ok=True)
        source = lab.standin / path.name
        path.write_bytes(source.read_bytes() if source.exists() else b"")
    return {"PYTHONPATH": lab.folder / "site"}


def is_gone(pid_file):
    deadline = time.monotonic() + TIMEOUT / 4
    stat = Path(f"/proc/{int(pid_file.read_text())}/stat")
    while time.monotonic() < deadline:
        try:
            if stat.read_text().rpartition(") ")[2].startswith("Z"):
                return True
        except OSError:
            return True
        time.sleep(0.02)
    return False


def test_a_machine_that_has_everything(lab):
    need_cupti(lab)
    script(lab, "nsys", "echo NVIDIA Nsight Systems version 2025.3.1.90-253135822126v0")
    script(lab, "python", f'exec {sys.executable} "$@"')
    found = doctor(lab, PYTHONPATH=ROOT / "tools/python")
    for name in found.checks.keys() - {"wrappers"}:
        found.says(name, "ok")
    assert {name for name, works in found.works.items() if works != "yes"} <= {"calls"}
    assert found.works["calls"] != "no"  # this machine's own libraries decide the rest
    assert wrapper_row(found, "driver")["fitting"] == str(lab.standin / "libcuda.so.1")
    assert found.facts("preload") == {"path": str(lab.library)}
    assert found.facts("glibc")["version"] == os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    assert found.facts("driver") == {"path": str(lab.standin / "libcuda.so.1"), "version": 13000}
    assert found.facts("gpus") == {"devices": ["Stand-in GPU A", "Stand-in GPU B"]}
    assert found.facts("cupti")["path"] == str(lab.standin / "libcupti.so.13")
    assert found.facts("nsys") == {"version": "2025.3.1.90-253135822126v0"}
    assert found.facts("python")["path"] == sys.executable
    assert found.facts("python-package")["path"] == str(ROOT / "tools/python/kprof/__init__.py")
    assert sorted(path.name for path in lab.folder.iterdir()) == ["bin", "tmp"]


def test_the_table_says_what_to_do_and_fits(lab):
    options = surroundings(lab, CUDA_VISIBLE_DEVICES="", COLUMNS=70, KPROF_STACKS="\x1b[2J")
    table = lab.run(lab.command, "doctor", **options).stdout
    assert re.search(r"\ngpus +missing +none; CUDA_VISIBLE_DEVICES=\n", table)
    assert re.search(r"\n--stacks python +no +no working Python; no GPU\n", table)
    assert "\ngpus: Unset CUDA_VISIBLE_DEVICES" in table
    assert r"KPROF_STACKS=\x1b[2J" in table and "\x1b" not in table
    assert max(map(len, table.splitlines())) <= 70
    markdown = lab.run(lab.command, "doctor", "--format", "markdown", **options).stdout
    assert "| gpus | missing |" in markdown


def test_no_driver_is_a_finding(lab):
    (lab.folder / "libcuda.so.1").write_text("so that a real driver is not found either")
    found = doctor(lab, LD_LIBRARY_PATH=lab.folder)
    found.says("driver", "missing", "libcuda.so.1")
    found.says("gpus", "unknown")
    found.says("cupti", "unknown")
    assert found.facts("driver") == {"path": None, "version": None}
    assert (found.works["launches"], found.why["gpu-time"]) == ("no", "no CUDA driver")
    assert found.works["compiles"] == "yes"


@pytest.mark.parametrize(
    ("init", "said"),
    [
        ("abort()", "cuInit crashed (Aborted)"),
        ("for (;;) pause()", "cuInit did not answer within 3 s"),
        ('write(2, "no luck\\n", 8); _exit(3)', "cuInit exited with 3: no luck"),
        ("return 803", "(803)"),
    ],
)
def test_a_broken_driver(lab, init, said):
    found = doctor(lab, *LIMIT if "pause" in init else [], **driver_with(lab, init))
    found.says("driver", "ok", "CUDA 13.0")
    found.says("gpus", "failed", said)
    assert found.why["launches"] == "the driver does not start"


def test_drivers_of_other_times(lab):
    doctor(lab, **driver_with(lab, "return 0", 11080)).says("driver", "failed", "CUDA 11.8")
    found = doctor(lab, **driver_with(lab, "return 34"))
    found.says("driver", "failed", "stub")
    found.says("gpus", "unknown")
    doctor(lab, driver="old").says("driver", "ok", "CUDA 12.2")
    found = doctor(lab, driver="newer")
    found.says("driver", "warning", "CUDA 99.0")
    assert found.works["launches"] == "partly"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"STANDIN_CUPTI_VERSION": 17}, "unknown version"),
        ({"CUDA_INJECTION64_PATH": "libtool.so"}, "another tool"),
    ],
)
def test_a_cupti_that_cannot_be_used(lab, options, said):
    need_cupti(lab)
    found = doctor(lab, **options)
    found.says("cupti", "failed", said)
    assert (found.works["gpu-time"], found.works["launches"]) == ("no", "yes")


def test_a_cupti_that_crashes_or_is_hollow(lab):
    for source, status, said in [
        ("__attribute__((constructor)) void f(void) { abort(); }", "failed", "crashed"),
        ("int nothing;", "missing", "lacks functions"),
    ]:
        folder = library(lab, "cupti/libcupti.so.13", source).parent
        doctor(lab, LD_LIBRARY_PATH=f"{folder}:{lab.standin}").says("cupti", status, said)


def test_cupti_is_found_where_the_preload_finds_it(lab):
    need_cupti(lab, 12)
    old = {"LD_LIBRARY_PATH": lab.standin / "old"}
    found = doctor(lab, **old)
    if found.facts("cupti")["path"]:
        pytest.skip("not applicable: this machine has a CUPTI 12 that cannot be hidden")
    found.says("cupti", "missing", "none that fits the driver")
    assert found.why["gpu-time"] == "no CUPTI"

    wheels = wheel(lab, "cuda_runtime/lib/libcudart.so.12", "cuda_cupti/lib/libcupti.so.12")
    found = doctor(lab, "--python", sys.executable, **old, **wheels)
    found.says("python-cupti", "ok", "site/nvidia/cuda_cupti/lib/libcupti.so.12")
    assert found.why["gpu-time"] == "only with Python's CUDA wheels"

    found = doctor(lab, CUDA_HOME=lab.folder / "site/nvidia/cuda_cupti", **old)
    found.says("cupti", "ok", "site/nvidia/cuda_cupti/lib/libcupti.so.12")


@pytest.mark.parametrize("version", ["3.10", "3.13t", "3.14", "3.15"])
def test_pythons_whose_stacks_are_read(lab, version):
    found = doctor(lab, "--python", installed(CACHE / "pythons" / version / "bin/python"))
    found.says("python", "ok", f"CPython {version.rstrip('t')}.")
    assert found.facts("python")["free_threaded"] == version.endswith("t")
    found.says("python-package", "missing")
    assert (found.works["python-stacks"], found.works["python-package"]) == ("yes", "no")


def test_a_later_python_with_debug_offsets(lab):
    (lab.folder / "sitecustomize.py").write_text(
        "import sys, platform, ctypes\nsys.version_info = (3, 99, 0, 'beta', 1)"
    )
    python = installed(CACHE / "pythons/3.15/bin/python")
    assert doctor(lab, "--python", python, PYTHONPATH=lab.folder).works["python-stacks"] == "yes"


@pytest.mark.parametrize(
    "disguise",
    [
        "sys.version_info = (3, 9, 0, 'final', 0)",
        "sys.version_info = (3, 99, 0, 'final', 0)",
        "sys.version_info = (3, 14, 0, 'beta', 1)",
        "platform.python_implementation = lambda: 'PyPy'",
    ],
)
def test_pythons_whose_stacks_are_not(lab, disguise):
    (lab.folder / "sitecustomize.py").write_text(f"import sys, platform, ctypes\n{disguise}")
    python = installed(CACHE / "pythons/3.12/bin/python")
    found = doctor(lab, "--python", python, PYTHONPATH=lab.folder)
    found.says("python", "failed", "CPython 3.10 to 3.")
    assert (found.works["python-stacks"], found.works["native-stacks"]) == ("no", "yes")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("echo '{\"version\": 3}'", "gave no answer"),
        ("printf 'bad \\377\\n'; exit 1", r"exited with 1: bad \xff"),
        ("exec yes", "printed too much output"),
    ],
)
def test_a_python_that_is_none(lab, body, said):
    script(lab, "python3", body)
    found = doctor(lab)
    found.says("python", "failed", said)
    found.says("python-package", "unknown")
    assert found.works["python-package"] == "no"


def test_a_python_that_never_returns_is_ended_with_its_children(lab):
    script(lab, "python3", "sleep 600 & echo $! > pid; wait")
    doctor(lab, *LIMIT).says("python", "failed", "did not answer within 3 s")
    assert is_gone(lab.folder / "pid")


def test_control_c_leaves_nothing_behind(lab):
    hang = """__attribute__((constructor)) void f(void) {
        char text[16]; int fd = creat("part", 0600);
        write(fd, text, sprintf(text, "%d", getpid())); rename("part", "pid"); pause(); }"""
    includes = "#include <fcntl.h>\n#include <stdio.h>\n"
    folder = library(lab, "cupti/libcupti.so.13", includes + hang).parent
    options = surroundings(lab, LD_LIBRARY_PATH=f"{folder}:{lab.standin}")
    popen = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with lab.start(lab.command, "doctor", popen=popen, **options) as process:
        while not (lab.folder / "pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == -signal.SIGINT
    assert is_gone(lab.folder / "pid") and not list((lab.folder / "tmp").iterdir())


def test_files_in_the_working_folder_are_not_imported(lab):
    for name in "json", "kprof", "platform":
        (lab.folder / f"{name}.py").write_text("open('ran', 'w')")
    doctor(lab, "--python", sys.executable).says("python", "ok")
    assert not (lab.folder / "ran").exists()


def test_a_package_that_does_not_import(lab):
    (lab.folder / "kprof.py").write_text("raise OSError('half installed')")
    found = doctor(lab, "--python", sys.executable, PYTHONPATH=lab.folder)
    found.says("python-package", "failed", "OSError: half installed")


def test_missing_programs(lab):
    found = doctor(lab)
    found.says("python", "missing", "no python3 or python in PATH")
    found.says("nsys", "missing")
    assert (found.works["launches"], found.why["nsys"]) == ("yes", "no nsys")
    doctor(lab, "--python", "/no/python").says("python", "missing", "/no/python")


def test_nsys_that_fails_or_gets_no_ranges(lab):
    script(lab, "nsys", "echo broken; exit 1")
    doctor(lab).says("nsys", "failed", "exited with 1: broken")
    script(lab, "nsys", "echo NVIDIA Nsight Systems version 2025.3")
    assert doctor(lab, KPROF_NVTX=0).why["nsys"] == "KPROF_NVTX is off"


def test_no_libunwind_is_only_slower(lab):
    (lab.folder / "libunwind.so.8").write_text("hides the machine's own")
    found = doctor(lab, LD_LIBRARY_PATH=f"{lab.folder}:{lab.standin}")
    found.says("libunwind", "warning", "libunwind.so.8")
    assert found.works["native-stacks"] == "partly"


def test_a_preload_that_is_missing_or_does_not_load(lab):
    command = moved_command(lab)
    found = doctor(lab, command=command)
    found.says("preload", "missing")
    assert {found.works[name] for name in ("launches", "compiles", "gpu-time")} == {"no"}

    (lab.folder / "hooks/libkprof.so").write_text("for another machine")
    doctor(lab, command=command).says("preload", "failed", "cannot be preloaded")


def test_a_preload_under_a_path_with_a_space(lab):
    command = moved_command(lab, "my env")
    shutil.copy(lab.library, lab.folder / "my env/hooks")
    doctor(lab, command=command).says("preload", "warning", "my env")
    assert "with a space" in lab.run(command, "path").stderr
    assert lab.kprof("path").stderr == ""


def wrapper_row(found, name):
    return next(row for row in found.facts("wrappers")["wrappers"] if row["name"] == name)


def test_wrappers_against_the_installed_libraries(lab):
    command = moved_command(lab)
    shutil.copy(lab.library, lab.folder / "hooks")
    found = doctor(lab, command=command)
    found.says("wrappers", "missing", "none were built")
    assert (found.works["calls"], found.works["launches"]) == ("no", "yes")

    wrappers = lab.folder / "hooks/kprof"
    wrappers.mkdir()
    for name in "libkprof-tiny.so", "tiny.txt":
        shutil.copy(lab.library.parent / "kprof" / name, wrappers)
    found = doctor(lab, command=command)
    found.says("wrappers", "ok", "built for libraries that are not installed: tiny")
    wrapped = wrapper_row(found, "tiny")["wraps"]

    def with_installed(name, *arguments, **options):
        (lab.folder / name).touch()
        path = f"{lab.standin}::{lab.folder}"
        return doctor(lab, *arguments, command=command, LD_LIBRARY_PATH=path, **options)

    found = with_installed("libtiny.so.99")
    found.says("wrappers", "warning", f"tiny is for {wrapped}, not {lab.folder}/libtiny.so.99")
    assert found.works["calls"] == "partly"
    found = with_installed(wrapped)
    found.says("wrappers", "ok", "fit the installed libraries: tiny")
    assert wrapper_row(found, "tiny")["fitting"] == str(lab.folder / wrapped)

    wheels = wheel(lab, "tiny/lib/libtiny.so.98")
    found = with_installed(wrapped, "--python", sys.executable, **wheels)
    found.says("wrappers", "warning", "site/nvidia/tiny/lib/libtiny.so.98")

    doctor(lab, command=command, KPROF_CALLS="tinny").says("wrappers", "failed", "'tinny'")
    (wrappers / "libkprof-tiny.so").write_text("for another machine")
    doctor(lab, command=command).says("wrappers", "failed", "not all of them load")


def test_under_the_preload_itself(lab):
    found = doctor(lab, preload=[lab.library])
    found.says("preload", "ok")
    found.says("settings", "ok", "the defaults")

    copy = shutil.copy(lab.library, lab.folder)
    doctor(lab, preload=[copy]).says("preload", "warning", f"{copy}; this command's own is")


def test_other_preloads(lab):
    source = """#define _GNU_SOURCE
        void *dlvsym(void *, const char *, const char *);
        void *dlsym(void *library, const char *name) {
            void *(*real)(void *, const char *) = dlvsym((void *)-1, "dlsym", "GLIBC_2.2.5");
            if (!real) real = dlvsym((void *)-1, "dlsym", "GLIBC_2.17");
            return real(library, name); }"""
    hook, plain = library(lab, "libhook.so", source), library(lab, "libplain.so", "int nothing;")
    found = doctor(lab, preload=[plain, lab.library])
    found.says("other-preloads", "ok", "libplain.so")
    assert found.facts("other-preloads")["libraries"] == [*sanitizer_runtime(), str(plain)]
    if lab.sanitized:
        return  # ASan finds libc's functions by dlsym, past its own place
    doctor(lab, preload=[lab.library, hook]).says("other-preloads", "ok", "hooks dlsym")
    found = doctor(lab, preload=[hook, lab.library])
    found.says("other-preloads", "warning", "libhook.so hooks dlsym")
    assert found.works["launches"] != "yes"


@pytest.mark.parametrize(
    ("variables", "status", "said", "works"),
    [
        ({"KPROF_STACKS": "python"}, "ok", "KPROF_STACKS=python", "yes"),
        ({"KPROF_MAX_MB": "lots"}, "warning", "KPROF_MAX_MB=lots: expected a whole", "partly"),
        ({"KPROF_STACK": "python"}, "warning", "KPROF_STACK is not a setting", "yes"),
        ({"KPROF_DISABLE": "1"}, "failed", "KPROF_DISABLE=1", "no"),
    ],
)
def test_settings(lab, variables, status, said, works):
    found = doctor(lab, **variables)
    found.says("settings", status, said)
    found.says("preload", "ok")
    assert found.works["launches"] == works


def test_the_folder(lab):
    found = doctor(lab, KPROF_OUT="-new/deep/")
    found.says("folder", "ok", "-new/deep/ is writable")
    assert found.facts("folder")["free_bytes"] > 0
    assert not (lab.folder / "-new").exists()

    (lab.folder / "file").touch()
    (lab.folder / "dangling").symlink_to("nowhere")
    for folder in "file", "file/below", "dangling", "/proc/kprof":
        found = doctor(lab, "-o", folder)
        found.says("folder", "failed", f"{folder}: ")
        assert found.why["compiles"] == "traces cannot be written"


def test_a_limit_on_file_size(lab):
    popen = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20, 8 << 20))}
    options = {"popen": popen, "STANDIN_TALLY": None}  # the tally is a large file
    doctor(lab, **options).says("folder", "warning", "limited to 8.0 MiB")
    doctor(lab, **options, KPROF_MAX_MB=8).says("folder", "ok")


def file_system(lab, source):
    """A preload that makes the test's folder look like another file system."""
    headers = "".join(f"#include <{name}.h>\n" for name in ("errno", "sys/statvfs", "sys/vfs"))
    return {"preload": [library(lab, "libdisk.so", "#define _GNU_SOURCE\n" + headers + source)]}


def test_a_folder_on_a_network(lab):
    source = """int statfs64(const char *path, struct statfs *s) {
                    *s = (struct statfs){.f_type = 0x6969}; return 0; }"""
    found = doctor(lab, **file_system(lab, source))
    found.says("folder", "warning", "on a network file system")
    assert (found.facts("folder")["remote"], found.works["launches"]) == (True, "yes")


def test_a_nearly_full_disk_with_no_locks(lab):
    source = """
        int fstatvfs64(int fd, struct statvfs *s) {
            *s = (struct statvfs){.f_frsize = 4096, .f_blocks = 999, .f_bavail = 512}; return 0; }
        int flock(int fd, int how) { errno = ENOLCK; return -1; }"""
    found = doctor(lab, **file_system(lab, source))
    found.says("folder", "warning", "2.0 MiB free; no locks")
    assert found.why["launches"] == "a large trace would lose detail"


@pytest.mark.parametrize(
    "arguments", [["--format", "csv"], ["--timeout", "0"], ["--timeout", "x"], ["-o", ""], ["more"]]
)
def test_bad_calls(lab, arguments):
    run = lab.kprof("doctor", *arguments, status=2)
    assert run.stderr and not run.stdout
