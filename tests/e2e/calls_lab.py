"""Builds the library of tests/calls/tiny.h in several editions, and programs that use it."""

import subprocess
from functools import cache

from conftest import BUILD, ROOT, build_option, output_of

SOURCES = ROOT / "tests/calls"
WRAPPERS = BUILD / "hooks/kprof"


@cache
def toolkit():
    return output_of(ROOT / "scripts/find-cuda", build_option("toolkit"))


def compile_c(output, *arguments, compiler="cc", source=None):
    output.parent.mkdir(parents=True, exist_ok=True)
    folders = [f"-I{folder}" for folder in (ROOT / "include", SOURCES, f"{toolkit()}/include")]
    text = ["-x", "c++" if compiler == "c++" else "c", "-", "-xnone"] if source else []
    command = [
        compiler,
        "-D_GNU_SOURCE",
        "-w",
        "-Wno-psabi",
        *folders,
        "-o",
        output,
        *text,
        *arguments,
    ]
    subprocess.run([*map(str, command), "-ldl", "-pthread"], input=source, text=True, check=True)
    return output


def library(folder, soname="libtiny.so.3", version=None, *flags):
    """With `version`, its symbols have one, as those of NVIDIA's libraries do."""
    folder.mkdir(parents=True, exist_ok=True)
    if version:
        (folder / "map").write_text(f"{version} {{ global: tiny_*; local: *; }};")
        flags = (*flags, f"-Wl,--version-script={folder / 'map'}")
    sources = [SOURCES / "tiny.c", ROOT / "tests/programs/support.c"]
    driver = BUILD / "tests/standin/libcuda.so.1"
    shared = ["-shared", "-fPIC", "-fexceptions", f"-Wl,-soname,{soname}"]
    return compile_c(folder / soname, *shared, *sources, driver, *flags)


def linked_to(path):
    return [path, f"-Wl,-rpath,{path.parent}", "-Wl,--allow-shlib-undefined"]


def with_calls(lab, *command, calls="tiny", **options):
    return lab.kprof(
        "run", "--calls", calls, "--format", "json", "--top", "1", "--", *command, **options
    )


def calls_of(run):
    return {call["name"]: call for call in run.report["calls"]}


def counts_of(run):
    return {name: call["count"] for name, call in calls_of(run).items() if call["count"]}
