"""seeds.py FOLDER: makes each target's first inputs, from programs on the stand-in driver."""

import itertools
import json
import struct
import sys
import tempfile
from pathlib import Path

from conftest import ROOT, Lab
from core_dump_lab import ASSERT, ASSERT_ENTRY, dump_bytes, relocate
from frameworks_lab import EVERYTHING, hooked
from jit_lab import script
from rich_lab import rich_trace, sampled_trace, troubled_trace, without_folders

IMAGES = """
    source = kernel("one") + kernel("two")
    saved("cubin", build(source))
    saved("relocatable", build(source, ARCH, "-rdc=true"))
    saved("ptx", build(source, output="PTX"))
    saved("lto", build(source, ARCH, "-dlto", output="LTOIR"))
"""


def traces(lab, rich):
    def of(*command, **options):
        return without_folders(lab.run(*command, KPROF_TIMELINE=1, **options).traces[0])

    ranks = [without_folders(rich_trace(lab, RANK=rank, KPROF_STACKS=None)) for rank in (1, 2)]
    native = of("launches", "streams", KPROF_STACKS="native")
    # Small inputs run faster, so they get every key and command.
    for choice in range(15):
        yield ranks[0] + bytes([choice, choice // 3, choice])
        yield b"".join(ranks) + bytes([choice, 0, 14 - choice])
    sampled = without_folders(sampled_trace(lab))
    for choice in range(15):
        yield sampled + bytes([choice, choice // 3, choice])
    operators = without_folders(hooked(lab, EVERYTHING, KPROF_TIMELINE=1).traces[0])
    for choice in range(17):
        yield operators + bytes([choice, choice // 3, choice])
    troubled = [without_folders(troubled_trace(lab, rank)) for rank in (0, 1)]
    for choice in range(15):
        yield b"".join(troubled) + bytes([choice, 0, choice])
    for content in rich.read_bytes(), of("launches", "refused"), native:
        for key, command in (5, 7), (6, 2):
            yield content + bytes([key, 0, command])


def names():
    symbols = (ROOT / "tests/unit/names/kernel-names.txt").read_bytes().split()
    for pair in itertools.pairwise(symbols):
        yield b"\n".join(pair)
    yield b"__nv_static_5__abcd__Z1fIJiEEvDpT_\nlibcublas.so.13\n/lib/python3.12/site-packages/a.py"


def images(lab):
    script(lab, IMAGES)
    found = [(lab.folder / name).read_bytes() for name in ("cubin", "relocatable", "ptx", "lto")]
    fat_binary = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(found[0])) + found[0]
    return [*found, fat_binary, images.__code__.co_linetable]


def reports(lab, rich):
    for number, by in enumerate([None, None, "origin", "range", "range", "call", "library", None]):
        report = lab.report(rich, *(["--by", by] if by else []))
        for command in range(4):
            text = json.dumps(report, separators=(",", ":"))
            yield text.encode("utf-16" if number == 1 else "utf-8") + bytes([8 * command + number])


def dumps(lab):
    for known, driver in itertools.product(["thread", "warp", "sm"], [525, 580]):
        yield dump_bytes(known=known, driver=driver, line=("a.cu", 9))
    source = """__device__ __forceinline__ void put(int *p) { atomicAdd(p + 1, *p); }
    extern "C" __global__ void one(int *p) { put(p); }"""
    script(lab, f"""saved("lines", build({source!r}, ARCH, "-lineinfo"))""")
    cubin, functions = relocate((lab.folder / "lines").read_bytes())
    entry = functions["one"]
    yield dump_bytes(exception=ASSERT, cubin=cubin, entry=entry, stack=[ASSERT_ENTRY, entry + 16])
    for address in range(entry, entry + 0x80, 0x20):
        yield dump_bytes(cubin=cubin, entry=entry, stack=[address])


def main():
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(Path(scratch))
        rich = folder / "run.kprof"
        # Reading debug information for each input would take most of the time.
        rich.write_bytes(without_folders(rich_trace(lab)))
        for target, seeds in {
            "trace": traces(lab, rich),
            "names": names(),
            "image": images(lab),
            "saved": reports(lab, rich),
            "dump": dumps(lab),
        }.items():
            (folder / target).mkdir()
            for number, seed in enumerate(seeds):
                (folder / target / str(number)).write_bytes(seed)


main()
