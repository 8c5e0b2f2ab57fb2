"""The reader of GPU core dumps, on synthetic dumps and on cubins from nvcc."""

import gzip
import os
import random
import shutil
import struct
import subprocess

import pytest
from core_dump_lab import (
    ASSERT,
    ASSERT_ENTRY,
    ENTRY,
    HEADER,
    MISALIGNED,
    SECTION,
    THREADS,
    dump_bytes,
    made_up_cubin,
    relocate,
)

WHOLE = {
    "path": "dump",
    "symbol": "guilty",
    "exception": "illegal address",
    "error": "700",
    "grid": "4 2 1",
    "block": "128 1 1",
    "block_index": "3 1 0",
    "thread_index": "37 0 0",
}

SOURCE = """#include <assert.h>
__device__ __noinline__ void put(int *p, int i) {
    p[i] = i;
}
extern "C" __global__ void first(int *p, int n) {
    assert(n < 3);
    put(p, n);
}
extern "C" __global__ void second(int *p) {
    p[3] = __ldg(p + 9);
}
"""

INLINING = """#include <cuda_fp16.h>
__device__ __forceinline__ void inner(int *p) { p[1] = 1; }
__device__ __forceinline__ void middle(int *p) { inner(p); }
extern "C" __global__ void first(int *p) {
    middle(p);
}
extern "C" __global__ void second(__half *p) {
    atomicAdd(p, __ldg(p + 9));
}
extern "C" __global__ void third(int *p) {
    p[2] = 2;
    inner(p);
}
"""


@pytest.fixture
def read(lab):
    def fields(content=None, **options):
        if options or content is not None:
            (lab.folder / "dump").write_bytes(dump_bytes(**options) if options else content)
        lines = lab.bare("read_dump", "dump").stdout.splitlines()
        return dict(line.split(": ", 1) for line in lines)

    return fields


def without(*keys):
    return {key: value for key, value in WHOLE.items() if key not in keys}


@pytest.mark.parametrize(
    "options", [{"driver": 525}, {"driver": 580}, {"driver": 999}, {"device": 1}, {"filler": 70000}]
)
def test_every_field(read, options):
    assert read(line=("/src/a.cu", 1553), **options) == WHOLE | {"line": "a.cu:1553"}


def test_an_assert_is_placed_in_the_code_that_called_it(read):
    expected = {"exception": "device-side assert", "error": "710", "line": "a.cu:9"}
    assert read(exception=ASSERT, line=("a.cu", 9)) == WHOLE | expected
    assert "line" not in read(exception=ASSERT)


def test_less_is_said_when_the_dump_knows_less(read):
    assert read(known="warp") == without("thread_index")
    assert read(known="sm") == without("thread_index", "block_index")
    assert read(is_precise=False, line=("a.cu", 9)) == WHOLE | {"late_line": "a.cu:9"}
    assert read(known=None) == {"problem": "it records no exception"}


def test_a_kernel_that_merely_runs_is_not_blamed(read):
    found = read(known="sm", is_precise=False)
    assert found["problem"] == "it does not say which kernel faulted"
    assert set(found) == {"problem", "path", "exception", "error"}


def test_kinds_of_exception(read):
    assert read(exception=MISALIGNED)["error"] == "716"
    assert read(exception=4000) == WHOLE | {"exception": "GPU exception 4000", "error": "0"}


def test_texts_are_valid(read):
    found = read(cubin=made_up_cubin(b"a\xff", ENTRY, ("\x1b.cu", 2)))
    assert found["symbol"] == "a\\xff"
    assert "\x1b" not in found["line"]


def compiled(lab, source, *flags):
    if not shutil.which("nvcc"):
        pytest.skip("no nvcc")
    (lab.folder / "k.cu").write_text(source)
    subprocess.run(["nvcc", "-arch=sm_90", "-cubin", *flags, "k.cu"], cwd=lab.folder, check=True)
    return relocate((lab.folder / "k.cubin").read_bytes())


def test_inlined_code_leads_to_the_kernels_own_line(lab, read):
    cubin, functions = compiled(lab, INLINING, "-lineinfo")

    def lines(kernel):
        start = functions[kernel]
        found = [read(cubin=cubin, entry=start, stack=[start + at]) for at in range(0, 0x180, 16)]
        return {(each["line"], each.get("inlined_from")) for each in found if "line" in each}

    assert {pair for pair in lines("first") if pair[1]} == {("k.cu:2", "k.cu:5")}
    assert {pair for pair in lines("third") if pair[1]} == {("k.cu:2", "k.cu:12")}
    own_lines = {(f"k.cu:{number}", None) for number in (7, 8, 9)}
    assert {("k.cu:8", None)} <= lines("second") <= own_lines


def test_a_users_header_is_not_taken_for_the_toolkits(lab, read):
    (lab.folder / "cuda_utils.hpp").write_text(
        "inline __device__ void add(float *sum) { atomicAdd(sum, rsqrtf(sum[1])); }\n"
    )
    source = '#include "cuda_utils.hpp"\nextern "C" __global__ void k(float *p) { add(p); }\n'
    cubin, functions = compiled(lab, source, "-lineinfo")
    start = functions["k"]
    found = [read(cubin=cubin, entry=start, stack=[start + at]) for at in range(0, 0x100, 16)]
    assert {(each["line"], each.get("inlined_from")) for each in found if "line" in each} == {
        ("k.cu:2", None),
        ("cuda_utils.hpp:1", "k.cu:2"),
    }


@pytest.mark.parametrize("flags", [["-lineinfo"], ["-lineinfo", "-rdc=true"], ["-G"]])
def test_lines_of_a_real_cubin(lab, read, flags):
    cubin, functions = compiled(lab, SOURCE, *flags)
    put = next(name for name in functions if "put" in name)

    def lines(kernel, start, *inner, **options):
        found = [
            read(cubin=cubin, entry=functions[kernel], stack=[*inner, start + offset], **options)
            for offset in range(16, 0x180, 16)
        ]
        assert {fields["symbol"] for fields in found} == {kernel}
        return {(fields.get("function"), fields.get("line")) for fields in found}

    assert (put, "k.cu:3") in lines("first", functions[put])
    assert (None, "k.cu:6") in lines("first", functions["first"], ASSERT_ENTRY, exception=ASSERT)
    if "-G" not in flags:
        expected = {(None, line) for line in ("k.cu:9", "k.cu:10", "k.cu:11", None)}
        assert {(None, "k.cu:10")} <= lines("second", functions["second"]) <= expected


@pytest.mark.parametrize("size", [0, 10, 64, 1000, -1])
def test_a_cut_off_dump(read, size):
    assert read(dump_bytes()[:size]) == {"problem": "it is cut off, or is still being written"}


def test_other_files(lab, read):
    assert read(b"x" * 100) == {"problem": "it is not a GPU core dump"}
    assert read(made_up_cubin("a", ENTRY)) == {"problem": "it is not a GPU core dump"}
    assert "compressed" in read(gzip.compress(dump_bytes()))["problem"]
    for make in os.mkfifo, os.mkdir:
        (lab.folder / "dump").unlink()
        make(lab.folder / "dump")
        assert read() == {"problem": "it is not a regular file"}


def test_a_huge_count_of_sections(read):
    content = bytearray(dump_bytes(filler=70000))
    struct.pack_into("<Q", content, HEADER.unpack_from(content)[6] + 32, 1 << 60)
    assert "cut off" in read(content)["problem"]


def test_overlapping_tables_are_not_read_without_end(read):
    zeros, count = 1 << 22, 60000
    header = list(HEADER.unpack_from(dump_bytes()))
    header[6], header[12] = HEADER.size + zeros, count
    table = SECTION.pack(0, THREADS, 0, 0, HEADER.size, zeros, 0, 0, 8, 8)
    found = read(HEADER.pack(*header) + bytes(zeros) + table * count)
    assert found == {"problem": "it has more in it than kprof reads"}


def test_random_damage(lab):
    whole, chance = dump_bytes(exception=ASSERT, line=("a.cu", 9)), random.Random(1)
    for number in range(500):
        content = bytearray(whole)
        for _ in range(30):
            content[chance.randrange(len(content))] = chance.choice([0, 1, 0x80, 0xFF])
        (lab.folder / str(number)).write_bytes(content)
    assert "it is damaged" in lab.bare("read_dump", *range(500)).stdout
