"""A kernel's origin is the package that wrote its source, on a cold cache and on a warm one."""

import sys

import pytest
from jit_lab import SOURCES, of_kernels

# Like CuPy's, this compiler has a disk cache. It makes the calls itself, and not through jit.py.
COMPILER = (
    (SOURCES / "jit.py").read_text()
    + """
def compile_and_run(name):
    entry = Path(name + ".cubin")
    if not entry.exists():
        saved(entry, build(kernel(name)))
    run(entry.read_bytes(), name)
"""
)
CUPY = "from cupy.cuda.compiler import compile_and_run as go\n"
INDUCTOR_FILE = "c" + "a2" * 25 + "z"
PACKAGES = {
    "cupy/cuda/compiler.py": COMPILER,
    "cupy/_sorting/sort.py": CUPY + "go('partition_kernel')",
    "cupyx/scipy/ndimage.py": CUPY + "go('cupyx_scipy_ndimage_label')",
    "cupyx/jit/_interface.py": CUPY + "def rawkernel(name): go(name)",
    "triton/compiler/compiler.py": COMPILER,
    "triton/runtime/jit.py": "from triton.compiler.compiler import compile_and_run as go",
    "cucim/skimage/filters.py": CUPY
    + """
for name in "abcd":
    go(f"correlate_{name}")
go("pad_2d"), go("cucim_skimage_erode"), go("cupyx_scipy_ndimage_copied")
go("cupy_add__float32"), go("_tensordot_core_int_kernel")
go("cupyx_scipy_special_erf__float32")
import cupy._sorting.sort, cupyx.scipy.ndimage
""",
    "mylib/ops.py": """
from triton.runtime.jit import go
go("softmax"), go("triton_add"), go("triton_poi_fused_add_0")
""",
    "direct/driver.py": COMPILER + "compile_and_run('by_ctypes')",
    f"{INDUCTOR_FILE}.py": "from triton.runtime.jit import go\ngo('traced_0')",
}
TRAIN = f"""
import cucim.skimage.filters, mylib.ops, direct.driver, cupyx.jit._interface, {INDUCTOR_FILE}
{CUPY}
go("saxpy"), go("wrapped_sum"), go("curand_setup")
cupyx.jit._interface.rawkernel("jitted")
"""
EXPECTED = {
    "cucim": "correlate_a correlate_b correlate_c correlate_d pad_2d cucim_skimage_erode "
    "cupyx_scipy_ndimage_copied",
    "cupy": "cupy_add__float32 partition_kernel _tensordot_core_int_kernel",
    "cupyx": "cupyx_scipy_special_erf__float32 cupyx_scipy_ndimage_label",
    "mylib": "softmax triton_add",
    "triton": "triton_poi_fused_add_0",
    "direct": "by_ctypes",
    "train": "saxpy wrapped_sum curand_setup jitted traced_0",
}


@pytest.mark.parametrize("place", ["site-packages", "checkout"])
def test_cold_and_warm(lab, place):
    root = lab.folder / place
    for name, source in PACKAGES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        for folder in (root / name).relative_to(root).parents[:-1]:
            (root / folder / "__init__.py").touch()
        (root / name).write_text(source)
    (lab.folder / "train.py").write_text(TRAIN)
    expected = {name: origin for origin, names in EXPECTED.items() for name in names.split()}
    for built in "nvrtc", "loaded":
        run = lab.run(sys.executable, "-S", "train.py", PYTHONPATH=root, JIT_NVRTC=lab.nvrtc())
        assert set(run.by("built")) == {built}
        assert of_kernels(run.report, "origin") == expected
