"""CUDA up to 13.5, on stand-ins built with its headers, and versions that kprof does not know."""

import shutil
import subprocess
import sys

import pytest
from calls_lab import linked_to, with_calls
from conftest import ROOT
from export_lab import CACHE
from jit_lab import columns, ledger, script, table
from test_doctor import doctor, driver_with
from time_lab import program, timed


@pytest.fixture
def latest():
    if not (CACHE / "latest").exists():
        pytest.skip("no CUDA 13.5: scripts/setup fetches it")
    return CACHE / "latest"


def has_note(run, words):
    return any(words in note for note in run.report["notes"])


RECAPTURE = """
    first, graph = new_stream(), c_void_p()
    a, b = function("a"), function("b")
    go = lambda f, s: ok(driver.cuLaunchKernel(f, 1, 1, 1, 32, 1, 1, 0, s, None, None))
    go(b, first)
    ok(driver.cuStreamBeginCapture_v2(first, 0))
    for _ in range(10): go(a, first)
    ok(driver.cuStreamEndCapture(first, byref(graph)))
    stream = {stream}
    ok({begin})
    for _ in range(10): go(b, stream)
    ok(driver.cuStreamEndCapture(stream, byref(graph)))
    ready = made_by(driver.cuGraphInstantiateWithFlags, graph, c_size_t(0))
    ok(driver.cuGraphLaunch(ready, stream))
"""


@pytest.mark.parametrize("stream", ["first", "new_stream()"])
@pytest.mark.parametrize("route", ["dlsym", "asked"])
@pytest.mark.parametrize("suffix", ["", "_ptsz"])
def test_a_recapture_runs_nothing(lab, latest, stream, route, suffix):
    found = f"__import__('operate').find('{route}', 'cuStreamBeginRecaptureToGraph{suffix}', 13030)"
    body = RECAPTURE.format(stream=stream, begin=f"{found}(stream, 0, graph, None, None)")
    run = program(lab, body, driver="latest")
    assert run.launches == run.executed == {"b": 11}
    assert run.report["exact"] and not has_note(run, "newer")


@pytest.mark.parametrize("stream", ["first", "new_stream()"])
def test_a_capture_that_begins_unseen_works_and_is_told_of(lab, stream):
    body = RECAPTURE.format(stream=stream, begin="driver.cuStreamBeginInvented(stream)")
    run = program(lab, body, driver="newer")
    assert run.executed == {"b": 11}
    assert not run.report["exact"] and has_note(run, "capture began through a function")


COPIES = """
#include <cuda.h>
#include <stdlib.h>
#define OK(call) if (call) exit(__LINE__)
static char host[4096];
static void copy(CUstream stream, CUdeviceptr device) {
    CUDA_ARRAY3D_DESCRIPTOR form = {.Format = CU_AD_FORMAT_HALF, .NumChannels = 4};
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUmemcpy3DOperand near = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = (CUdeviceptr)host},
        far = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device},
        array = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array.array = (CUarray)&form};
    CUDA_MEMCPY3D_BATCH_OP boxes[] = {{far, near, {5, 3, 2}, 1}, {far, array, {7, 1, 1}, 1}};
    CUDA_FABRIC_COPY_BATCH_OP remote[] = {
        {{1, .op.ptr.ptr = device}, {CU_FABRIC_COPY_OPERAND_TYPE_LOGICAL_ENDPOINT}, 900},
        {{1, .op.ptr.ptr = (CUdeviceptr)host}, {1, .op.ptr.ptr = device}, 11}};
    CUresult (*first_batch)(size_t, void *, size_t *, unsigned long long, CUstream);
    OK(cuGetProcAddress("cuMemcpy3DBatchAsync", (void **)&first_batch, 12080, 0, NULL));
    OK(cuMemcpyWithAttributesAsync(device, (CUdeviceptr)host, 100, &attributes, stream));
    OK(cuMemcpy3DWithAttributesAsync(boxes, 0, stream));
    OK(cuMemcpy3DBatchAsync(2, boxes, 0, stream));
    OK(first_batch(2, boxes, &(size_t){0}, 0, stream));
    OK(cuFabricCpyBatchAsync(2, remote, 0, stream));
    OK(!cuMemcpy3DWithAttributesAsync(NULL, 0, stream));
}
int main(void) {
    CUcontext context; CUstream stream; CUdeviceptr device; CUgraph graph;
    OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    OK(cuStreamCreate(&stream, 1) || cuMemAlloc(&device, 4096));
    copy(stream, device);
    OK(cuStreamBeginCapture(stream, 0));
    copy(stream, device);
    OK(cuStreamEndCapture(stream, &graph));
}
"""


@pytest.mark.parametrize("flags", [[], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]])
def test_newer_memcpys_are_counted(lab, build, latest, flags):
    driver = [lab.standin / "latest/libcuda.so.1", "-Wl,--allow-shlib-undefined"]
    run = lab.run(build("app", COPIES, f"-I{latest}/include", *flags, *driver), driver="latest")
    rows = [row for row in run.report["operations"] if row["kind"] == "copy"]
    assert {row["detail"]: (row["count"], row["bytes"]) for row in rows} == {
        "host to device": (2, 100 + 11),
        "device to host": (3, 3 * 5 * 3 * 2),
        "device to device": (2, 2 * 7 * 8),
        "peer to peer": (1, 900),
    }


def test_tile_ir_is_followed_from_its_compile(lab, latest):
    lab.skip_under_asan("its dlopen hides the RUNPATH by which NVRTC finds its builtins")
    body = """
        def tiles(name, mode):
            source = f'extern "C" __tile_global__ void {name}(int *p) {{}}'
            return build(source, "-arch=sm_90", "-std=c++20", mode, output="TileIR")
        run(tiles("alone", "-tile-only"), "alone", 3)
        run(saved("code", tiles("filed", "-enable-tile")), "filed", 2)
        tiles("unused", "-tile-only")
    """
    run = script(lab, body, JIT_NVRTC=latest / "lib/libnvrtc.so.13", driver="latest")
    found = ledger(run)
    assert columns(found["compiles"], "kernels", "launches", "never_launched") == [
        (["alone"], 3, False),
        (["filed"], 2, False),
        ([], 0, True),
    ]
    assert columns(found["compiles"], "outputs")[0] == ["tileir"]
    assert {kernel["built"] for kernel in run.kernels.values()} == {"nvrtc"}
    assert "no kernel" not in table(run)


def test_a_newer_driver_is_told_of(lab):
    run = program(lab, "work('a')", driver="newer")
    assert run.report["exact"] and has_note(run, "driver is newer")
    doctor(lab, **driver_with(lab, "return 0", 13060)).says("driver", "warning", "13.5")
    doctor(lab, **driver_with(lab, "return 0", 13050)).says("driver", "ok")


@pytest.mark.parametrize(("name", "exact"), [("cuLaunchInvented", False), ("cuGraphAddNode", True)])
def test_a_launch_function_with_a_new_name_is_told_of(lab, name, exact):
    body = f"work('a'); __import__('operate').find('asked', '{name}', 99000)"
    run = program(lab, body, driver="newer")
    assert (run.report["exact"], has_note(run, name)) == (exact, not exact)


@pytest.mark.parametrize(("kind", "exact"), [(14, True), (16, False), (18, True), (19, False)])
def test_an_unknown_type_of_node_is_told_of(lab, kind, exact):
    body = f"""
        stream, graph = new_stream(), made_by(driver.cuGraphCreate, 0)
        made_by(driver.cuGraphAddNode, graph, None, c_size_t(0), (ctypes.c_int * 64)({kind}))
        ready = made_by(driver.cuGraphInstantiateWithFlags, graph, c_size_t(0))
        ok(driver.cuGraphLaunch(ready, stream))
    """
    run = program(lab, body)
    assert (run.report["exact"], has_note(run, "type of node")) == (exact, not exact)


def test_a_cupti_client_that_offers_to_share_gets_cupti(lab, latest):
    body = """
        work("a", 3)
        callback = ctypes.CFUNCTYPE(None)(lambda: None)
        params = (c_size_t * 5)(40, 0, 0, 0, 1)
        handle = made_by(cupti().cuptiSubscribe_v2, callback, None, params)
        assert params[4] == 1
        assert cupti().cuptiSubscribe_v2(byref(c_void_p()), callback, None, params)

        buffer, word = ctypes.create_string_buffer(1 << 16), ctypes.POINTER(c_size_t)
        @ctypes.CFUNCTYPE(None, word, word, word, word)
        def wanted(start, size, most, info):
            start[0], size[0], most[0] = ctypes.addressof(buffer), len(buffer), 0
        @ctypes.CFUNCTYPE(None, c_void_p, c_size_t, c_size_t, word)
        def full(start, size, used, info):
            print(start == ctypes.addressof(buffer), 0 < used < size)
        ok(cupti().cuptiActivityRegisterCallbacks_v2(handle, wanted, full))
        ok(cupti().cuptiActivityEnable_v2(handle, 10, None))
        work("b", 2)
        ok(cupti().cuptiActivityFlushAll(1))
    """
    run = timed(lab, body, driver="latest")
    assert run.stdout == "True True\n"
    assert run.kernels["a"]["gpu_ns"] == 30_000 and has_note(run, "another tool")


def check_entry_points(include):
    command = [sys.executable, ROOT / "scripts/check_entry_points.py", include]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_function_of_the_latest_headers_is_hooked_or_listed(latest):
    done = check_entry_points(latest / "include")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("header", "line", "named"),
    [
        ("cuda.h", "CUresult CUDAAPI cuStreamBeginCaptureAgain(void);", "CaptureAgain"),
        ("cuda.h", "CUresult CUDAAPI cuMemcpy_v7(void);", "cuMemcpy_v7"),
        ("cudaTypedefs.h", "typedef CUresult (CUDAAPI *PFN_cuGraphLaunch_v13070)(void);", "13070"),
        ("cuda_runtime_api.h", "cudaError_t CUDARTAPI cudaLaunchTiles(void);", "cudaLaunchTiles"),
    ],
)
def test_a_new_function_fails_the_check(tmp_path, latest, header, line, named):
    for name in ("cuda.h", "cudaTypedefs.h", "cuda_runtime_api.h"):
        shutil.copy(latest / "include" / name, tmp_path)
    with (tmp_path / header).open("a") as file:
        file.write(line)
    done = check_entry_points(tmp_path)
    assert done.returncode == 1 and named in done.stderr


@pytest.mark.parametrize("prefix", ["driver.cu", "ctypes.CDLL('libcudart.so.13').cuda"])
def test_the_profiler_phase_is_where_the_program_set_none(lab, prefix):
    body = f"""
        start, stop = lambda: ok({prefix}ProfilerStart()), lambda: ok({prefix}ProfilerStop())
        work("a", 1); start(); start(); work("a", 30)
        phase("own"); work("a", 200); phase(None); work("a", 10)
        stop(); work("a", 2)
        phase("own"); start(); work("a", 300); stop(); work("a", 500)
    """
    phases = program(lab, body).by("phase")
    assert (phases.pop("profiler"), phases.pop("own"), *phases.values()) == (40, 1000, 3)


NVTX_TOOL = """
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
static int push(const char *name) { return printf("tool: %s\\n", name), 7; }
static int start(NvtxGetExportTableFunc_t tables) {
    NvtxFunctionTable table; unsigned size;
    const NvtxExportTableCallbacks *callbacks = tables(NVTX_ETID_CALLBACKS);
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    return 1;
}
"""
NVTX_USER = """
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
int work(void) {
    CUcontext context; CUmodule module; CUfunction function;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuModuleLoadData(&module, ".version 7.0\\n.target sm_75\\n.visible .entry a() { ret; }") ||
        cuModuleGetFunction(&function, module, "a") || nvtxRangePushA("step") != 7 ||
        cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}
"""
MAIN = "int work(void); int main(void) { return work(); }"


@pytest.mark.parametrize("place", ["program", "library"])
def test_a_statically_linked_nvtx_tool_gets_its_calls(lab, build, libcuda, latest, place):
    include = f"-I{latest}/include"
    source = NVTX_TOOL + "void *InitializeInjectionNvtx2_fnptr = start;"
    tool = build("tool.o", source, include, "-c", "-fPIC")
    linked = [include, tool, libcuda, "-Wl,--allow-shlib-undefined"]
    if place == "library":
        library = build("libuser.so", NVTX_USER, *linked)
        app = build("app", MAIN, library, "-Wl,--allow-shlib-undefined")
    else:
        app = build("app", NVTX_USER + MAIN, *linked)
    run = lab.run(app)
    assert run.stdout == lab.bare(app).stdout == "tool: step\n"
    assert run.by("range") == {"step": 1}


def test_the_drivers_nvtx_tool_gets_its_calls(lab, build, libcuda, latest):
    """The program pretends that the tool's file exists, and wraps the stand-in driver."""
    include = f"-I{latest}/include"
    export = "int cuNvtxGetInjectionInitializer(int k, void **f) { *f = start; return k != 1; }"
    pretence = """
        #include <fcntl.h>
        #include <string.h>
        int access(const char *path, int mode) {
            return strcmp(path, "/run/nvidia/nvtx/nvtx-cuda.yaml")
                ? faccessat(AT_FDCWD, path, mode, 0) : 0;
        }
    """
    inner = lab.folder / "driver/libinnr.so.1"
    inner.parent.mkdir()
    inner.write_bytes(libcuda.read_bytes().replace(b"libcuda.so.1\0", b"libinnr.so.1\0"))
    kept = ["-Wl,--no-as-needed,--allow-shlib-undefined", inner]
    driver = build("driver/libcuda.so.1", NVTX_TOOL + export, include, *kept)
    app = build("app", NVTX_USER + MAIN + "\n" + pretence, include, "-rdynamic", *kept)
    run = lab.run(app, driver=driver.parent)
    assert run.stdout == lab.bare(app, driver=driver.parent).stdout == "tool: step\n"
    assert run.by("range") == {"step": 1}


@pytest.mark.parametrize("call", ["tiny_added()", 'dlsym(RTLD_DEFAULT, "tiny_added") == 0', "0"])
def test_a_function_of_a_newer_library_is_told_of(lab, build, libcuda, call):
    source = "int tiny_added(void) { return 0; } int tiny_scale(void) { return 0; }"
    library = build("libtiny.so.3", source, "-Wl,-soname,libtiny.so.3")
    source = f"""
        int cuInit(), tiny_added(), tiny_scale();
        int main() {{ return cuInit(0) || tiny_scale() || {call}; }}
    """
    run = with_calls(lab, build("app", source, libcuda, *linked_to(library)))
    assert has_note(run, "tiny_added and perhaps other functions") == (call != "0")
