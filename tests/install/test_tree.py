"""However it was installed, kprof is whole and does its job."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import elf
import pytest
from installs import ROOT, call
from terminal import type_into

GLIBC = {"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}
# Besides the rows of hooks/table.h.
EXPORTS = {
    "dlsym",
    "dlclose",
    "_exit",
    "_Exit",
    "setenv",
    "putenv",
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "execvpe",
    "fexecve",
    "posix_spawn",
    "posix_spawnp",
    "system",
    "popen",
    "__asan_default_options",
    "InitializeInjectionNvtx2",
    "InitializeInjectionNvtxExtension",
    "kprof_api_count",
    "kprof_api_each_kernel",
    "kprof_api_launch_count",
    "kprof_api_pause",
    "kprof_api_phase",
    "kprof_api_read",
    "kprof_frameworks_compiled",
    "kprof_frameworks_fused",
    "kprof_frameworks_layer",
    "kprof_frameworks_layer_code",
    "kprof_frameworks_layers_annotated",
    "kprof_frameworks_note",
    "kprof_frameworks_operator_begin",
    "kprof_frameworks_operator_end",
    "kprof_frameworks_range_pop",
    "kprof_frameworks_range_push",
    "kprof_frameworks_start",
    "kprof_frameworks_xla_compiling",
    "kprof_call_enter",
    "kprof_call_gate",
    "kprof_call_leave",
}
PROGRAMS = ROOT / "tests/python/programs"
OVER_BUDGET = """
import pytest
from standin import launch
@pytest.mark.kprof(launches=2)
def test_step():
    launch(3)
"""
OTHER_SCREEN = b"\x1b[?1049h"
SCRIPT = """
import kprof
from standin import launch
with kprof.range("step"), kprof.census() as census:
    launch(3)
print(census.launches, kprof.__file__)
"""


def kprof(lab, tree, *arguments, **options):
    return lab.bare(tree.command, *arguments, **options)


def report(lab, tree, *arguments):
    return json.loads(kprof(lab, tree, "report", "--format=json", *arguments).stdout)


def test_run_and_report(lab, tree):
    run = kprof(lab, tree, "run", "--", "kernels", "_Z4workIfEvv", 3)
    assert re.search(r"3 +100.0% +work<float>", run.stderr)
    assert report(lab, tree)["totals"]["launches"] == 3


def test_the_preload_by_itself(lab, tree):
    assert tree.preload.is_relative_to(tree.prefix)
    # By its name alone, since LD_PRELOAD cannot hold a space.
    libraries = f"{tree.preload.parent}:{lab.standin}"
    lab.run("kernels", "work", 5, preload=[tree.preload.name], LD_LIBRARY_PATH=libraries)
    assert report(lab, tree)["totals"]["launches"] == 5


def test_the_wrappers(lab, tree, way):
    def names(preload):
        return {file.name for file in preload.parent.glob("kprof/*.so")} - {"libkprof-tiny.so"}

    no_toolkit = {"libkprof-driver.so", "libkprof-runtime.so"}
    assert names(tree.preload) >= no_toolkit
    if way != "git":
        toolkit = Path(call(ROOT / "scripts/find-cuda").strip())
        has_cublas = (toolkit / "include/cublas_v2.h").exists()
        assert not has_cublas or "libkprof-cublas.so" in names(tree.preload)
        assert names(tree.preload) >= names(lab.library)
    for name in names(tree.preload):
        wrapper = tree.preload.parent / "kprof" / name
        assert set(elf.dynamic(wrapper, "NEEDED")) - GLIBC <= {"libkprof.so"}
        assert elf.dynamic(wrapper, "R(?:UN)?PATH") == ["$ORIGIN/.."]
    kprof(lab, tree, "run", "--calls=all", "--", "kernels", "work", 3)
    calls = {call["name"]: call["count"] for call in report(lab, tree)["calls"]}
    assert calls["cuDevicePrimaryCtxRetain"] == 1


def test_the_python_package(lab, tree):
    path = ":".join(map(str, filter(None, [tree.packages, PROGRAMS])))
    run = kprof(lab, tree, "run", "--", tree.python, "-c", SCRIPT, PYTHONPATH=path)
    launches, module = run.stdout.rstrip("\n").split(" ", 1)
    assert launches == "3"
    assert Path(module).is_relative_to(tree.prefix)
    groups = report(lab, tree, "--by=range")["groups"]
    assert {group["key"]: group["launches"] for group in groups} == {"step": 3}


def test_pytest_finds_the_plugin(lab, tree, way):
    plugin = ["-p", "kprof.pytest_plugin"] if way == "meson" else []
    (lab.folder / "test_budget.py").write_text(OVER_BUDGET)
    command = ["run", "--", sys.executable, "-m", "pytest", *plugin]
    run = kprof(lab, tree, *command, PYTHONPATH=f"{tree.package.parent}:{PROGRAMS}", status=1)
    assert "1 failed" in run.stdout
    assert "3 launches" in run.stdout


def test_every_file_of_the_package_and_no_stale_bytecode(tree):
    def files(package):
        return {path.relative_to(package) for path in package.rglob("*") if path.is_file()}

    source = {name for name in files(ROOT / "tools/python/kprof") if name.suffix != ".pyc"}
    assert {name for name in files(tree.package) if name.suffix != ".pyc"} == source
    # pip writes bytecode of its own, which its list of files gives no hash.
    for record in tree.prefix.rglob("kprof-*.dist-info/RECORD"):
        assert ".pyc,sha256" not in record.read_text()


def test_status_and_signals_pass_through(lab, tree):
    assert tree.command.read_bytes()[:4] == b"\x7fELF"
    kprof(lab, tree, "run", "--", "sh", "-c", "exit 7", status=7)
    waiting = "trap 'exit 9' TERM; echo ready; read -r line"
    with lab.start(tree.command, "run", "--", "sh", "-c", waiting, preload=[]) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) == 9
    kprof(lab, tree, "run", "--", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


def test_top_finds_the_machines_terminals(lab, tree):
    kprof(lab, tree, "run", "--", "kernels", "work", 3)
    assert OTHER_SCREEN in type_into([tree.command, "top"], lab.folder, "q")


def test_the_other_files(lab, tree):
    reports = Path(kprof(lab, tree, "path", "--nsys-reports").stdout.rstrip("\n"))
    assert reports == tree.prefix / "share/kprof/nsys"
    for name in [
        "include/kprof.h",
        "share/kprof/nsys/kprof_kern_sum.py",
        "share/man/man1/kprof.1",
        "share/bash-completion/completions/kprof",
        "share/zsh/site-functions/_kprof",
        "share/fish/vendor_completions.d/kprof.fish",
    ]:
        assert (tree.prefix / name).is_file(), name


def test_one_version(tree, way):
    version = call(tree.command, "--version").split()[1]
    if way == "meson":
        folder = tree.prefix / "lib/pkgconfig"
        assert (
            call("pkg-config", "--modversion", "kprof", PKG_CONFIG_PATH=folder).strip() == version
        )
    else:
        assert list(tree.prefix.rglob(f"kprof-{version}.dist-info"))


def test_the_preload_needs_only_glibc(tree):
    assert {"libc.so.6"} <= set(elf.dynamic(tree.preload, "NEEDED")) <= GLIBC
    assert elf.dynamic(tree.preload, "R(?:UN)?PATH") == []


@pytest.fixture(scope="module")
def hooked():
    source = '#include "table.h"\n#define X(name, ...) #name\nALL_HOOKS(X)'
    expanded = subprocess.check_output(["cpp", "-P", f"-I{ROOT}/hooks"], input=source, text=True)
    return set(re.findall(r'"(\w+)"', expanded))


def test_the_preload_exports_only_what_is_meant(tree, hooked):
    assert elf.exports(tree.preload) == hooked | EXPORTS
