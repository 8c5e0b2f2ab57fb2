"""Each kernel's `built`, `library` and `origin`."""

import pytest
from jit_lab import SOURCES, columns, compile_c, ledger, of_kernels, script, table

EXTENSION = ".cpython-312-x86_64-linux-gnu.so"


def through(lab, file, body):
    """Runs a script in which `holder` is a library of that file name."""
    sources = [SOURCES / "holder.c", SOURCES / "support.c", "-D_GNU_SOURCE"]
    headers = f"-I{lab.nvrtc().parents[1]}/include"
    path = compile_c(lab, file, "-shared", "-fPIC", headers, *sources)
    return script(lab, f"enter_context(); holder = ctypes.CDLL('{path}')\n{body}")


def facts(run):
    return {name: (k["built"], k["library"], k["origin"]) for name, k in run.kernels.items()}


@pytest.mark.parametrize(
    ("file", "library", "origin", "from_heap"),
    [
        ("libcublasLt.so.13", "cuBLAS", "cublas", "precompiled"),
        ("libcudnn_ops.so.9", "cuDNN", "cudnn", "precompiled"),
        ("libcufft.so.12", "cuFFT", "cufft", "precompiled"),
        ("libtorch_cuda.so", "libtorch", "pytorch", "loaded"),
        ("libmine.so", "libmine.so", "unknown", "loaded"),
        ("dist-packages/mine/_C.abi3.so", "mine", "mine", "loaded"),
        (f"build/fast{EXTENSION}", "fast", "fast", "loaded"),
        ("site-packages/mine.libs/libops.so", "libops.so", "mine", "loaded"),
    ],
)
def test_libraries(lab, file, library, origin, from_heap):
    body = """
holder.launch_held()
holder.launch_given(ptx("unpacked"), b"unpacked")
holder.launch_given(build(kernel("generated")), b"generated")
"""
    run = through(lab, file, body)
    assert facts(run) == {
        "held": ("precompiled", library, origin),
        "unpacked": (from_heap, library, origin),
        "generated": ("nvrtc", library, origin),
    }
    assert (run.by("library"), run.by("origin")) == ({library: 3}, {origin: 3})


@pytest.mark.parametrize("folder", ["site-packages", "target"])
def test_a_framework_wrote_only_the_kernels_that_it_holds(lab, folder):
    body = """
holder.launch_held()
holder.launch_given(ptx("cached"), b"cached")
"""
    run = through(lab, f"{folder}/cupy/random/_generator_api{EXTENSION}", body)
    assert of_kernels(run.report, "origin") == {"held": "cupy", "cached": "program"}


def test_a_large_image_from_nvrtc_is_followed_through_a_cuda_library(lab):
    body = """
image = build("__device__ int table[100000] = {1};" + kernel("large", "table[*x]"))
assert len(image) > 400_000
holder.launch_given(image, b"large")
for filler in b" ", b"\\t":
    holder.launch_given(ptx("larger") + filler * 2 * len(image), b"larger")
"""
    report = through(lab, "libcudnn.so.9", body).report
    assert of_kernels(report, "built") == {"large": "nvrtc", "larger": "precompiled"}
    assert of_kernels(report, "variants") == {"large": 1, "larger": 2}


def test_the_program_itself(lab):
    assert facts(lab.run("modules", "every_form"))["fatbin"] == (
        "precompiled",
        "modules",
        "program",
    )


@pytest.mark.parametrize(
    ("file", "name", "compiler", "origin"),
    [
        (f"cuda_utils{EXTENSION}", "softmax", "Triton", "program"),
        ("libtorch_python.so", "triton_poi_fused_add_0", "Triton", "triton"),
        ("xla_cuda_plugin.so", "loop_add_fusion", "XLA", "xla"),
    ],
)
def test_compiles_that_are_not_observed(lab, file, name, compiler, origin):
    run = through(lab, file, f"holder.launch_given(ptx('{name}'), b'{name}')")
    assert facts(run) == {name: ("loaded", compiler, origin)}
    assert columns(ledger(run)["loads"], "compile_not_observed") == [compiler]
    assert f"{compiler} compile not observed" in table(run)
    assert f"{compiler}'s own compile time is not observed" in run.report["notes"][0]
    assert not any("--cold" in note for note in run.report["notes"])


def test_functions_that_come_by_a_private_route(lab):
    body = """
        get_function = past_kprof(driver, "cuModuleGetFunction")
        for name, image in [("made", build(kernel("made"))), ("found", ptx("found"))]:
            module = load(image)
            launch(made_by(get_function, module, raw(name)))
            ok(driver.cuModuleUnload(module))
    """
    loads = ledger(script(lab, body))["loads"]
    assert columns(loads, "kernels", "built") == [(["made"], "nvrtc"), (["found"], "loaded")]


def launch_each(lab, names):
    return lab.run("kernels", *(word for name in names for word in (name, 1)))


def test_origins_by_name(lab):
    expected = {
        "cucim_skimage_erode": "cucim_skimage",
        "cupyx_scipy_ndimage_correlate": "cupyx",
        "cupy_add__float32": "cupy",
        "_ZN2at6native4fillEv": "pytorch",
        "triton_poi_fused_0": "triton",
        "loop_add_fusion": "xla",
        "_ZN6thrust4sortEv": "thrust",
        "_ZN3cub4scanEv": "cub",
        "_ZN7cutlass6KernelEv": "cutlass",
        "ncclDevKernel_AllReduce": "nccl",
        "ampere_sgemm_128x64_nn": "cublas",
        "nvkernel_relax_F1L88_3": "openmp",
        "_ZN5mylib3ops4blurB3v12B4cw51E5ArrayIfE": "mylib",
        "_ZN8__main__4blurB2v1B4cw51E5ArrayIfE": "program",
    }
    assert of_kernels(launch_each(lab, expected).report, "origin") == expected


def test_a_shared_namespace_is_an_origin_and_a_shared_word_is_not(lab):
    four = [form.format(word) for form in ("_ZN5mylib1{}Ev", "correlate_{}") for word in "abcd"]
    run = launch_each(lab, [*four, "_ZN4rare1aEv"])
    assert run.by("origin") == {"mylib": 4, "program": 5}


def test_rules_come_first_and_in_order(lab):
    run = launch_each(lab, ["mylib_a", "mylib_b", "cupy_mine", "cupy_add", "_ZN2ns3putIiEEvv"])
    rules = ["mylib_a=first", "mylib_*=mylib", "cupy_mine=mylib", "ns::*=spaced"]
    report = lab.report(run.folder, "--by", "origin", *(f"--origin={rule}" for rule in rules))
    groups = {group["key"]: (group["kernels"], group["launches"]) for group in report["groups"]}
    assert groups == {"first": (1, 1), "mylib": (2, 2), "cupy": (1, 1), "spaced": (1, 1)}
    assert "expected PATTERN=NAME" in lab.kprof("report", "--origin", "mylib", status=2).stderr
