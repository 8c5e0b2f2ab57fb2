"""--stacks native: addresses in the trace; function, file and line in the report."""

import re
import shutil
import subprocess
from functools import partial

import pytest
from conftest import ROOT, build_option, output_of
from sources import SOURCES, line_of

NATIVE = {"KPROF_STACKS": "native"}
line = partial(line_of, "callers.c")


def notes(run):
    return " ".join(run.lab.report(run.folder, "--by", "line")["notes"])


def only_addresses(run, name):
    groups = run.by("line")
    assert all(re.fullmatch(rf"{name}\+0x[0-9a-f]+", key) for key in groups), groups
    return sum(groups.values())


@pytest.fixture
def copy(lab):
    return shutil.copy(lab.programs / "callers", lab.folder / "app")


def test_lines_functions_and_inlined_calls(lab):
    run = lab.kprof("run", "--stacks", "native", "--", "callers", "lines")
    assert run.by("line") == {line("direct"): 3, line("inlined"): 1, line("last"): 1}
    assert run.by("function") == {"outer": 3, "inlined": 1, "lines": 1}
    stacks = {key.split(";", 1)[1]: count for key, count in run.by("stack").items()}
    to_outer = f"lines ({line('calls outer')})"
    assert stacks == {
        f"{to_outer};outer ({line('direct')})": 3,
        f"{to_outer};outer ({line('calls inlined')});inlined ({line('inlined')})": 1,
        f"lines ({line('last')})": 1,
    }
    assert all(key.startswith("main (callers.c:") for key in run.by("stack"))


def test_inlined_calls_with_link_time_optimisation(lab):
    toolkit = output_of(ROOT / "scripts/find-cuda", build_option("toolkit"))
    sources = [SOURCES / "callers.c", SOURCES / "support.c"]
    options = ["-g", "-O2", "-flto", "-D_GNU_SOURCE", f"-I{toolkit}/include", "-o", "app"]
    libraries = [lab.standin / "libcuda.so.1", "-Wl,--allow-shlib-undefined", "-ldl", "-pthread"]
    subprocess.run(["cc", *options, *sources, *libraries], cwd=lab.folder, check=True)
    run = lab.run("./app", "lines", **NATIVE)
    assert run.by("function") == {"outer": 3, "inlined": 1, "lines": 1}


def test_without_stacks_the_report_says_how_to_get_them(lab):
    run = lab.run("callers", "lines")
    assert run.by("line") == {"(no stack)": 5}
    assert "--stacks native" in notes(run)


def test_shared_object_by_a_relative_path(lab):
    shutil.copy(lab.programs / "libcallers_1.so", lab.folder)
    run = lab.run("callers", "libraries", "./libcallers_1.so", **NATIVE)
    report = lab.bare("env", "-C", "/", lab.command, "report", "--by=stack", run.folder).stdout
    assert f"from_library ({line('first edition')})" in report
    assert f"libraries ({line('calls library')})" in report


def test_another_library_at_the_same_address(lab):
    first, second = (lab.programs / f"libcallers_{edition}.so" for edition in (1, 2))
    run = lab.run("callers", "libraries", second, first, first, second, first, **NATIVE)
    assert run.by("line") == {line("first edition"): 3, line("second edition"): 2}
    assert all(line("calls library") in key for key in run.by("stack"))


def test_installed_library_and_own(lab):
    library = lab.folder / "site-packages/ops/libops.so"
    library.parent.mkdir(parents=True)
    shutil.copy(lab.programs / "libcallers_1.so", library)
    run = lab.run("callers", "libraries", library, **NATIVE)
    assert run.by("line") == {line("calls library"): 1}
    (group,) = lab.report("--by=line", "--own=libops")["groups"]
    assert group["key"] == line("first edition")


def test_without_debug_information(lab, copy):
    subprocess.run(["strip", "--strip-debug", copy], check=True)
    run = lab.run(copy, "lines", **NATIVE)
    assert run.by("function") == {"outer": 4, "lines": 1}
    assert only_addresses(run, "app") == 5


def test_stripped(lab, copy):
    subprocess.run(["strip", copy], check=True)
    run = lab.run(copy, "lines", **NATIVE)
    assert only_addresses(run, "app") == 5
    assert run.by("function") == run.by("line")


def test_rebuilt(lab, copy):
    run = lab.run(copy, "lines", **NATIVE)
    shutil.copy(lab.programs / "captures", copy)
    assert only_addresses(run, "app") == 5
    assert f"{copy} has changed since the run" in notes(run)


def test_deleted(lab, copy):
    run = lab.run(copy, "lines", **NATIVE)
    copy.unlink()
    assert only_addresses(run, "app") == 5
    assert f"{copy} cannot be read here" in notes(run)


def test_deep_recursion(lab):
    assert lab.run("callers", "deep", **NATIVE).by("line") == {line("recursive"): 500}


def test_threads(lab):
    run = lab.run("callers", "threads", **NATIVE)
    assert run.by("line") == {line("direct"): 12000, line("inlined"): 4000}


def test_host_that_reuses_all_descriptors(lab):
    assert lab.run("callers", "reused_descriptors", **NATIVE).by("line")[line("recursive")] == 401


def test_without_libunwind(lab):
    (lab.folder / "libunwind.so.8").write_text("not a library")
    path = f"{lab.folder}:{lab.environment()['LD_LIBRARY_PATH']}"
    run = lab.run("callers", "lines", LD_LIBRARY_PATH=path, **NATIVE)
    assert run.by("function") == {"outer": 3, "inlined": 1, "lines": 1}
    assert "libunwind.so.8 was not found" in notes(run)


def test_exceptions_in_the_host(lab):
    library = lab.folder / "site-packages/liblauncher.so"
    library.parent.mkdir()
    shutil.copy(lab.programs / library.name, library)
    options = ["-g", f"-Wl,-rpath={library.parent},--allow-shlib-undefined", "-o", "app"]
    source = SOURCES / "throwing.cc"
    subprocess.run(["c++", *options, source, library, "-ldl"], cwd=lab.folder, check=True)

    run = lab.run("./app", **NATIVE)
    *caught, unwinder = run.stdout.splitlines()
    assert caught == ["thrown"] * 3
    assert "libunwind" not in unwinder
    places = ("before", "unwinding", "caught")
    assert run.by("line") == {line_of("throwing.cc", place): 3 for place in places}
    assert run.by("function") == {
        "void shop::fail<std::runtime_error>()": 3,
        "shop::Guard::~Guard()": 3,
        "main": 3,
    }


def test_long_templates_are_labelled_as_kernels_are(lab):
    source = lab.folder / "sorting.cc"
    source.write_text("""
        #include <dlfcn.h>
        template <class... Arguments> void call(const char *name, Arguments... arguments) {
            static void *driver = dlopen("libcuda.so.1", RTLD_NOW);
            ((int (*)(Arguments...))dlsym(driver, name))(arguments...);
        }
        void *context, *module, *kernel, *none;
        namespace thrust { inline namespace THRUST_300001_SM_900_NS {
            template <class T> struct device_ptr {};
            template <class T> void sort(device_ptr<T>, device_ptr<T>) {
                call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, none, none, none);
            }
        }}
        int main() {
            call("cuInit", 0);
            call("cuDevicePrimaryCtxRetain", &context, 0);
            call("cuCtxSetCurrent", context);
            call("cuModuleLoadData", &module, ".version 7.0 .visible .entry k() { ret; }");
            call("cuModuleGetFunction", &kernel, module, "k");
            thrust::sort<float>({}, {});
        }
    """)
    subprocess.run(["c++", "-g", "-o", "app", source, "-ldl"], cwd=lab.folder, check=True)
    run = lab.run("./app", **NATIVE)
    stacks = str(lab.report(run.folder, "--by", "stack")["groups"])
    assert "sort<float> (sorting.cc:" in stacks
    assert "THRUST_" not in stacks
