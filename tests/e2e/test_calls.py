"""--calls, on a small library that the build wraps as it would any other."""

import json
import shlex
import signal
from types import SimpleNamespace

import pytest
from calls_lab import (
    SOURCES,
    WRAPPERS,
    calls_of,
    compile_c,
    counts_of,
    library,
    linked_to,
    with_calls,
)

ROUTES = ["versioned", "plain", "dlsym"]
TINY = WRAPPERS / "libkprof-tiny.so"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Libraries, and for each route the command that calls one."""
    folder = tmp_path_factory.mktemp("tiny")
    made = SimpleNamespace(
        versioned=library(folder / "versioned", "libtiny.so.3", "libtiny.so.3"),
        plain=library(folder / "plain"),
        commands={},
    )
    for route in ("versioned", "plain"):
        flags = linked_to(getattr(made, route))
        made.commands[route] = [compile_c(folder / route / "user", SOURCES / "user.c", *flags)]
    loader = compile_c(folder / "loader", "-DBY_DLSYM", SOURCES / "user.c")
    made.commands["dlsym"] = ["env", f"TINY={made.versioned}", loader]
    made.user = made.commands["versioned"][0]
    return made


@pytest.mark.parametrize("route", ROUTES)
def test_arguments_results_and_errno_pass_through(lab, tiny, route):
    run = with_calls(lab, *tiny.commands[route], "values")
    assert run.stdout == lab.bare(*tiny.commands[route], "values").stdout
    assert counts_of(run).keys() >= {
        f"tiny_{name}" for name in ("many", "rotate", "double", "precise", "add_list", "create_v2")
    }
    assert "tiny_add" not in calls_of(run)


@pytest.mark.parametrize("route", ROUTES)
def test_counts_failures_and_kernels(lab, tiny, route):
    run = with_calls(lab, *tiny.commands[route], "work")
    calls = calls_of(run)
    assert counts_of(run) == {"tiny_scale": 7, "tiny_solve": 1, "tiny_fail": 3}
    scale = calls["tiny_scale"]
    assert (scale["failed"], scale["failures"], scale["launches"]) == (1, {"TINY_BAD_SIZE": 1}, 15)
    assert scale["nested"] | {"host_ns": 0} == {
        "count": 2,
        "failed": 1,
        "failures": {"TINY_BAD_SIZE": 1},
        "launches": 2,
        "host_ns": 0,
    }
    assert (calls["tiny_solve"]["launches"], calls["tiny_solve"]["failed"]) == (3, 0)
    assert calls["tiny_fail"]["failures"] == {"status 99": 1, "TINY_FAULT": 2}
    assert run.by("call") == {
        "tiny_scale": 15,
        "tiny_solve": 1,
        "tiny_solve/tiny_scale": 2,
        "tiny_fail": 0,
    }
    assert run.by("range") == {"(no range)": 15, "solving": 3}
    assert run.report["call_libraries"] == ["tiny"]
    assert "tiny:" not in run.stderr
    assert run.report["exact"]


def test_calls_follow_the_phase_and_range_asked_for(lab, tiny):
    folder = with_calls(lab, tiny.user, "work").folder
    for scope, wanted in (
        (["--phase", "late"], {"tiny_scale": 2, "tiny_fail": 3}),
        (["--range", "solving"], {"tiny_solve": 1, "tiny_scale": 0}),
    ):
        assert {
            call["name"]: call["count"] for call in lab.report(folder, *scope)["calls"]
        } == wanted


def test_the_table_and_the_exports(lab, tiny):
    run = with_calls(lab, tiny.user, "work", KPROF_TIMELINE=1, KPROF_STACKS="native")
    table = lab.kprof("report", "--by", "call", COLUMNS=200).stdout
    assert "\n" in table and "   tiny_scale\n" in table
    assert "1 TINY_BAD_SIZE, 1 nested TINY_BAD_SIZE" in table
    folded = lab.kprof("export", "--to", "folded").stdout
    assert ";tiny_solve;tiny_scale;scale 2\n" in folded
    assert "kprof" not in json.dumps(list(run.by("stack")))
    events = json.loads(lab.kprof("export", "--to", "perfetto").stdout)["traceEvents"]
    assert sum(event.get("name") == "tiny_scale" for event in events) == 9


def test_a_function_that_only_cplusplus_sees(lab, tiny):
    source = 'int tiny_halve(); int main(void) { return tiny_halve((char *[]){0, ""}, 2, 1); }'
    app = compile_c(lab.folder / "app", *linked_to(tiny.versioned), source=source)
    assert counts_of(with_calls(lab, app)) == {"tiny_halve": 1}


def test_work_of_no_size_is_a_call_with_no_launches(lab, tiny):
    run = with_calls(lab, tiny.user, "empty")
    assert (counts_of(run), run.totals["launches"]) == ({"tiny_scale": 1}, 0)
    assert run.by("call") == {"tiny_scale": 0}


def test_host_time_holds_the_call(lab, tiny):
    assert calls_of(with_calls(lab, tiny.user, "slow"))["tiny_call_back"]["host_ns"] > 25e6


def test_each_call_gets_a_range_around_its_launches(lab, tiny):
    tool = lab.programs / "libnvtx_tool.so"
    lines = with_calls(lab, tiny.user, "work", NVTX_INJECTION64_PATH=tool).stdout.splitlines()
    paths, stack = [], []
    for line in lines:
        stack = [*stack, line.split("\t")[-1]] if line.startswith("push") else stack[:-1]
        paths.append("/".join(stack))
    assert not stack
    assert {"tiny_scale/scale", "solving/tiny_solve/tiny_scale/scale"} <= set(paths)
    assert "push\tkprof\tregistered\ttiny_solve" in lines
    quiet = with_calls(lab, tiny.user, "work", NVTX_INJECTION64_PATH=tool, KPROF_NVTX=0)
    assert "kprof" not in quiet.stdout


def test_deep_nesting_is_counted_and_unwound(lab, tiny):
    run = with_calls(lab, tiny.user, "deep")
    calls = calls_of(run)
    assert counts_of(run) == {"tiny_call_back": 1, "tiny_scale": 1}
    assert calls["tiny_call_back"]["nested"]["count"] == 299
    assert run.by("call")["tiny_call_back/" * 15 + "tiny_scale"] == 1


def test_a_call_that_longjmp_leaves_holds_no_later_ones(lab, tiny):
    assert with_calls(lab, tiny.user, "jumps").by("call") == {"tiny_scale": 1, "tiny_call_back": 0}


def test_an_exception_or_a_cancellation_ends_the_call(lab, tiny):
    source = """
        #include <pthread.h>
        #include <stdio.h>
        extern "C" { void tiny_call_back(void (*)(int), int); int tiny_scale(int); }
        struct Last { ~Last() { char deep[4096] = ""; tiny_scale(1 + deep[0]); } };
        static void *cancelled(void *)
        {
            Last last;
            tiny_call_back([](int) { pthread_cancel(pthread_self()); pthread_testcancel(); }, 0);
            return nullptr;
        }
        int main()
        {
            try { Last last; tiny_call_back([](int n) { throw n; }, 5); }
            catch (int n) { printf("%d\\n", n); }
            pthread_t thread;
            void *result;
            return pthread_create(&thread, 0, cancelled, 0) || pthread_join(thread, &result) ||
                   result != PTHREAD_CANCELED;
        }
    """
    lab.skip_under_asan("ASan cannot throw in a program that it was only preloaded into")
    app = compile_c(lab.folder / "app", *linked_to(tiny.plain), compiler="c++", source=source)
    run = with_calls(lab, app)
    assert (run.stdout, run.by("call")) == ("5\n", {"tiny_scale": 2, "tiny_call_back": 0})


def test_an_exception_in_a_plugin_of_a_program_in_c(lab, tiny):
    lab.skip_under_asan("ASan cannot throw in a program that it was only preloaded into")
    source = """
        extern "C" { void tiny_call_back(void (*)(int), int); int tiny_scale(int); }
        extern "C" int start()
        {
            try { tiny_call_back([](int n) { throw n; }, 5); }
            catch (int n) { return tiny_scale(1) + n; }
            return 0;
        }
    """
    flags = ["-shared", "-fPIC", *linked_to(tiny.plain)]
    plugin = compile_c(lab.folder / "plugin.so", *flags, compiler="c++", source=source)
    run = with_calls(lab, compile_c(lab.folder / "host", source=PLUGIN_HOST), "keep", plugin)
    assert (run.stdout, run.by("call")["tiny_scale"]) == ("5 30 ", 1)


def test_a_fork_inside_a_call(lab, tiny):
    run = with_calls(lab, tiny.user, "forks", STANDIN_TALLY=None)
    assert counts_of(run) == {"tiny_scale": 3, "tiny_call_back": 1}
    assert run.by("call")["tiny_scale"] == 6
    assert run.report["exact"]


def test_a_call_under_way_survives_a_kill(lab, tiny):
    run = with_calls(lab, tiny.user, "killed", status=-signal.SIGKILL)
    assert counts_of(run) == {"tiny_call_back": 1}


def test_many_threads(lab, tiny):
    scale = calls_of(with_calls(lab, tiny.user, "threads"))["tiny_scale"]
    assert (scale["count"], scale["failed"]) == (300_000, 150_000)


NEWER_LIBRARY = "long tiny_version(a, b, c, d, e, f, g, h) long a, h; { return a + h; }"
NEWER_USER = """
    #include <dlfcn.h>
    #include <stdio.h>
    long tiny_version();
    int main(void)
    {
        long (*found)() = dlsym(RTLD_DEFAULT, "tiny_version");
        printf("%ld ", tiny_version(1L, 0, 0, 0, 0, 0, 0, 40L));
        printf("%ld\\n", found(2L, 0, 0, 0, 0, 0, 0, 50L));
        int cuInit();
        return cuInit(0);
    }
"""


@pytest.mark.parametrize("versioned", [False, True])
def test_another_major_version_is_never_wrapped(lab, versioned):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libtiny.so.30"] + ["-Wl,--default-symver"] * versioned
    newer = compile_c(lab.folder / "libtiny.so.30", *flags, source=NEWER_LIBRARY)
    driver = lab.standin / "libcuda.so.1"
    run = with_calls(
        lab, compile_c(lab.folder / "app", *linked_to(newer), driver, source=NEWER_USER)
    )
    assert (run.stdout, run.report["calls"]) == ("41 52\n", [])
    said = "tiny: libtiny.so.30 has a different major version"
    assert run.stderr.count(f"kprof: {said}") == 1
    assert any(note.startswith(said) for note in run.report["notes"])


PLUGIN = "int tiny_version(); int start(void) { return 100 + tiny_version(); }"
PLUGIN_HOST = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char **argv)
    {
        for (int i = 2; i < argc; i++) {
            void *plugin = dlopen(argv[i], RTLD_NOW);
            int (*start)(void) = dlsym(plugin, "start");
            int (*version)(void) = dlsym(plugin, "tiny_version");
            printf("%d %d ", start(), version());
            if (*argv[1] == 'c')
                dlclose(plugin);
        }
    }
"""


@pytest.mark.parametrize(("closing", "counted"), [("keep", 4), ("close", 6)])
def test_each_caller_reaches_its_own_copy(lab, tiny, closing, counted):
    bundled = library(lab.folder / "wheel", "libtiny-1a2b3c.so.3", "libtiny.so.3", "-DTINY_COPY=1")
    first, second = (
        compile_c(lab.folder / f"{number}.so", "-shared", "-fPIC", *linked_to(copy), source=PLUGIN)
        for number, copy in enumerate([tiny.versioned, bundled])
    )
    host = compile_c(lab.folder / "host", source=PLUGIN_HOST)
    run = with_calls(lab, host, closing, first, second, first)
    assert run.stdout == "130 30 131 31 130 30 "
    assert counts_of(run) == {"tiny_version": counted}
    assert any("second copy" in note for note in run.report["notes"]) == (closing == "keep")


def test_a_library_with_symbol_versions_of_its_own_is_pointed_out(lab):
    own = library(lab.folder / "own", "libtiny.so.3", "TINY_3.0")
    run = with_calls(
        lab, compile_c(lab.folder / "app", SOURCES / "user.c", *linked_to(own)), "work"
    )
    assert "tiny: libtiny.so.3 has symbol versions of its own" in run.stderr
    assert (run.report["calls"], run.launches) == ([], {"scale": 17, "pivot": 1})


def test_a_function_that_the_library_lacks(lab, tiny):
    source = """
        #include "tiny.h"
        #include <dlfcn.h>
        int main(void)
        {
            return tiny_scale(1) || dlsym(RTLD_DEFAULT, "tiny_newer") ? 1 : tiny_newer();
        }
    """
    flags = [*linked_to(tiny.plain), "-Wl,--unresolved-symbols=ignore-all", "-Wl,-z,lazy"]
    app = compile_c(lab.folder / "app.so", "-shared", "-fPIC", *flags, source=source)
    app = compile_c(lab.folder / "app", *linked_to(app))
    assert "undefined symbol: tiny_newer" in lab.bare(app, status=127).stderr
    run = with_calls(lab, app, status=8)  # TINY_NOT_SUPPORTED
    said = "tiny: tiny_newer was called, but the installed library has no such function"
    assert f"kprof: {said}\n" in run.stderr
    assert f"{said}." in run.report["notes"]


def test_a_loaders_variable_of_a_functions_name_stays_its_own(lab, tiny):
    source = """
        #include <dlfcn.h>
        int (*tiny_version)(void);
        int main(int argc, char **argv)
        {
            void *found = dlsym(dlopen(argv[1], RTLD_NOW), "tiny_version");
            __asm__ volatile("" ::: "memory");
            tiny_version = found;
            return tiny_version();
        }
    """
    loader = compile_c(lab.folder / "loader.so", "-shared", "-fPIC", source=source)
    app = compile_c(lab.folder / "app", *linked_to(loader))
    assert counts_of(with_calls(lab, app, tiny.plain, status=30)) == {"tiny_version": 1}


@pytest.mark.parametrize("scope", ["RTLD_DEFAULT", "RTLD_NEXT"])
def test_a_probe_for_an_absent_library_still_fails(lab, scope):
    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) { printf("%p ", dlsym(SCOPE, "tiny_scale")); puts(dlerror()); }
    """
    app = compile_c(lab.folder / "app", f"-DSCOPE={scope}", source=source)
    run = with_calls(lab, app, calls="all")
    assert (run.stdout, run.folders) == (lab.bare(app).stdout, [])


def test_rtld_next_reaches_the_library_through_its_wrapper(lab, tiny):
    source = """
        #include <dlfcn.h>
        int main(void) { return ((int (*)(int))dlsym(RTLD_NEXT, "tiny_scale"))(1); }
    """
    libraries = ["-Wl,--no-as-needed", *linked_to(tiny.plain)]
    run = with_calls(lab, compile_c(lab.folder / "app", *libraries, source=source))
    assert counts_of(run) == {"tiny_scale": 1}


@pytest.mark.parametrize("asked", [None, "driver"])
def test_wrappers_that_were_not_asked_for_change_no_look_up(lab, tiny, asked):
    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        int main(int argc, char **argv)
        {
            Dl_info info;
            int (*scale)(int) = dlsym(dlopen(argv[1], RTLD_NOW), "tiny_scale");
            dladdr(scale, &info);
            return puts(info.dli_fname) < 0 || scale(1);
        }
    """
    options = {"preload": [lab.library, TINY], "KPROF_CALLS": asked}
    run = lab.run(compile_c(lab.folder / "app", source=source), tiny.plain, **options)
    assert (run.stdout, run.report["calls"]) == (f"{tiny.plain}\n", [])
    assert lab.run(tiny.user, "work", **options).report["calls"] == []


def test_nothing_is_loaded_unless_asked_for(lab, tiny):
    assert "libkprof-" not in lab.kprof("run", "--", "cat", "/proc/self/maps").stdout
    report = lab.report(lab.run(tiny.user, "work").folder, "--by", "call")
    assert (report["calls"], report["call_libraries"]) == ([], [])
    assert any("--calls" in note for note in report["notes"])


def test_a_bare_preload_prints_the_line_that_it_needs(lab, tiny):
    run = lab.run(tiny.user, "work", KPROF_CALLS="Tiny, driver")
    (line,) = (line for line in run.stderr.splitlines() if "LD_PRELOAD=" in line)
    (needed,) = shlex.split(line.split("LD_PRELOAD=")[1])
    assert run.report["calls"] == []
    assert (
        "tiny: libkprof-tiny.so is not in LD_PRELOAD, so no calls were recorded."
        in run.report["notes"]
    )
    run = lab.run(tiny.user, "work", KPROF_CALLS="Tiny, driver", LD_PRELOAD=needed)
    assert "LD_PRELOAD" not in run.stderr
    assert calls_of(run)["tiny_solve"]["count"] == 1


def test_wrappers_may_stand_before_the_preload(lab, tiny):
    run = lab.run(tiny.user, "work", preload=[TINY, lab.library], KPROF_CALLS="tiny")
    assert run.by("call")["tiny_solve/tiny_scale"] == 2


def test_an_unknown_library_is_named(lab, tiny):
    refused = with_calls(lab, "true", calls="tiny,cublass", status=2).stderr
    assert "no wrappers for 'cublass'" in refused and ", driver, " in refused
    assert "expected names of libraries" in with_calls(lab, "true", calls=",", status=2).stderr
    run = lab.run(tiny.user, "work", preload=[lab.library, TINY], KPROF_CALLS="cublass,tiny")
    assert "no wrappers for 'cublass'" in run.stderr
    assert calls_of(run)["tiny_solve"]["count"] == 1


@pytest.mark.parametrize("route", ["linked", "dlsym", "proc"])
def test_driver_functions_outside_the_hook_table(lab, route):
    source = """
        #include <cuda.h>
        #include <dlfcn.h>
        int main(int argc, char **argv)
        {
            CUresult (*get)(CUdevice *, int) = cuDeviceGet;
            if (*argv[1] == 'd')
                get = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGet");
            if (*argv[1] == 'p')
                cuGetProcAddress("cuDeviceGet", (void **)&get, 12000, 0, NULL);
            CUdevice device;
            return cuInit(0) || get(&device, 0) || get(&device, 99) != CUDA_ERROR_INVALID_DEVICE;
        }
    """
    app = compile_c(lab.folder / "app", lab.standin / "libcuda.so.1", source=source)
    run = with_calls(lab, app, route, calls="driver")
    assert counts_of(run) == {"cuDeviceGet": 2}
    assert calls_of(run)["cuDeviceGet"]["failures"] == {"CUDA_ERROR_INVALID_DEVICE": 1}


def test_a_graphs_kernels_stay_under_the_call_that_captured_them(lab, tiny):
    source = """
        #include "../programs/support.h"
        #include "tiny.h"
        static CUstream stream;
        static CUfunction kernel;
        static void enqueue(int times) { launch_on(stream, kernel, times); }
        int main(void)
        {
            CUgraph graph;
            CUgraphExec exec;
            use_device(0);
            stream = new_stream();
            kernel = load_function("k");
            OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
            tiny_call_back(enqueue, 2);
            enqueue(1);
            OK(cuStreamEndCapture(stream, &graph));
            OK(cuGraphInstantiateWithFlags(&exec, graph, 0));
            for (int i = 0; i < 5; i++)
                OK(cuGraphLaunch(exec, stream));
        }
    """
    support = [SOURCES / "../programs/support.c", lab.standin / "libcuda.so.1"]
    app = compile_c(lab.folder / "app", *support, *linked_to(tiny.plain), source=source)
    assert with_calls(lab, app).by("call") == {"tiny_call_back": 10, "(no call)": 5}


@pytest.mark.parametrize("program", [["graphs", "captured"], ["runtime_13", "every_form"]])
def test_all_wrappers_leave_the_counts_exact(lab, program):
    run = with_calls(lab, *program, calls="all")
    assert run.launches == run.executed != {}
    assert run.report["calls"]
