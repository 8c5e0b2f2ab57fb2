"""The program that record_release.py profiles: `workload.py SCENARIO`, on the stand-in driver."""

import ctypes
import os
import shutil
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

import jit
import moments
import timed
from jit import ARCH, build, driver, kernel, ok, phase, run
from moments import go, mark, pop, push
from timed import work

FILL = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEESt5arrayIPcLm1EEEEviT0_T1_"  # noqa: E501
SCALE = "_ZN5cudnn19engines_precompiled24scalePackedTensor_kernelIffEEvlPT_T0_"
# The hash of an anonymous namespace changes between builds, and `diff` must ignore it.
HIDDEN = "_ZN36_GLOBAL__N__{}_4_a_cu_9f978f637softmaxIfEEvPT_"


def installed_package():
    """Returns a function that launches from a file of an installed package, for --own."""
    source = "def forward(): launch(axpy, 4, 2, 1, 32, 8, 1, 6000, None, None, None)"
    names = {"__name__": "layers.dense", "launch": driver.cuLaunchKernel}
    names["axpy"] = timed.function("_Z4axpyIfEvPT_")
    exec(compile(source, "/env/site-packages/layers/dense.py", "exec"), names)
    return names["forward"]


def compile_kernels():
    image = build(kernel("compiled"), headers={"h.h": "#define H"}, expressions=["compiled"])
    run(image, "compiled", 2)
    build("broken", output="ProgramLog")
    build("")
    build(kernel("never_launched"), ARCH, "-DUNUSED")
    for variant in range(3):
        run(build(kernel("kernel", variant), name="variants.cu"), "kernel")
    parts = [("lto", build(kernel("linked"), ARCH, "-dlto", output="LTOIR"))]
    run(jit.link(parts, "-lto"), "linked")
    run(jit.saved("cached.ptx", jit.ptx("from_file")), "from_file")


def move_memory():
    memory = timed.allocate()
    ok(driver.cuMemsetD8_v2(memory, 0, c_size_t(256)))
    ok(driver.cuMemcpyDtoH_v2(timed.host, memory, c_size_t(4)))
    ok(driver.cuStreamSynchronize(None))
    ok(driver.cuMemFree_v2(memory))


def fail():
    handle = moments.function("a")
    assert driver.cuLaunchKernel(handle, 0, 1, 1, 32, 1, 1, 0, None, None, None)
    assert driver.cuLaunchKernel(None, 1, 1, 1, 32, 1, 1, 0, None, None, None)
    assert driver.cuModuleLoadData(byref(c_void_p()), b"not an image")


def train(changed=False):
    """Uses every feature. `changed` gives a second version of the program, for `diff`."""
    library, forward = ctypes.CDLL(os.environ["TINY"]), installed_package()
    stream = timed.new_stream()
    phase("warm-up")
    compile_kernels()
    push("capture")
    replay = moments.graph_of("a", "_Z4axpyIdEvPT_", "a")
    pop()
    phase("steady")
    for step in range(3):
        if step == 1 and "SNAPSHOT" in os.environ:
            shutil.copytree(os.environ["KPROF_OUT"], os.environ["SNAPSHOT"])
        push("step")
        work(FILL, 5 if changed else 2, ns=3000 + 500 * step, grid=8 << step)
        work(HIDDEN.format("0badf00d" if changed else "b6de9c8c"), ns=12_000)
        work("triton_poi_fused_add_0" if changed else SCALE, 2, ns=40_000, stream=stream)
        push("forward")
        forward()
        replay()
        mark("half")
        library.tiny_solve()
        pop()
        moments.operate()
        move_memory()
        pop()
    moments.end(moments.start("checkpoint"))
    library.tiny_fail(7)
    moments.on_threads(lambda: go("threaded", 1 if changed else 3))
    late = "added" if changed else "never_launched"
    run(build(kernel(late), ARCH, "-DUNUSED"), late)
    fail()
    ok(driver.cuModuleUnload(jit.load(jit.ptx("unused"))))


def small_kernels():
    """Causes the findings about launches and syncs, and more launch configurations than fit."""
    for grid in range(1, 41):
        work("many_grids", grid=grid)
    for _ in range(100):
        push("step")
        work("tiny", 11, ns=1000, grid=1)
        work("narrow", grid=8, ns=40_000)
        ok(driver.cuStreamSynchronize(None))
        pop()


def rank():
    work("_Z4axpyIfEvPT_", 10)
    work("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 4, grid=2)
    moments.operate()
    if os.environ["RANK"] == "2":
        work("retry", 3)


def odd():
    """Uses names that each format must escape, and leaves a trace that is not exact."""
    for name in 'say "hi", twice', "=1+1", "a;b 7", "größe", b"\xff\x01", "back\\slash\n":
        push(name)
        go("mylib_scan")
        pop()
    go(b"odd\xfe")
    pop()
    ok(driver.cuGetProcAddress_v2(b"cuLaunchKernel", byref(c_void_p()), 99000, c_uint64(0), None))
    push("never closed")
    go("a")
    os.kill(os.getpid(), 9)


if __name__ == "__main__":
    # The stand-in must be loaded before NVRTC, or kprof finds the real CUPTI beside NVRTC.
    timed.cupti()
    scenario = {"train": train, "small_kernels": small_kernels, "rank": rank, "odd": odd}
    scenario[sys.argv[1]](*sys.argv[2:])
