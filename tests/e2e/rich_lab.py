"""Records a small trace with every kind of record, and splits traces into their records."""

import re
import struct

from calls_lab import WRAPPERS, library
from collective_lab import fake_nccl
from export_lab import timed
from jit_lab import ROOT
from time_lab import need_cupti
from trouble_lab import record

HEADER_SIZE = 128
USED_AT = 16
KINDS = {
    name.lower(): int(number)
    for name, number in re.findall(
        r"X\(TRACE_(\w+), (\d+), ", (ROOT / "src/trace/format.h").read_text()
    )
}

SCRIPT = """
    tiny = ctypes.CDLL(os.environ["TINY"])
    enter_context()
    image = build(kernel("compiled"), headers={"h.h": "#define H"}, expressions=["compiled"])
    build("broken", output="ProgramLog")
    run(image, "compiled", 2)
    parts = [("lto", build(kernel("linked"), ARCH, "-dlto", output="LTOIR"))]
    run(link(parts, "-lto"), "linked")
    push("capture")
    replay = graph_of("a", "_Z4axpyIfEvPT_", "a")
    pop()
    phase("steady")
    for _ in range(3):
        push("step")
        go("a", 2)
        push("inner")
        replay()
        mark("half")
        tiny.tiny_solve()
        pop()
        operate()
        pop()
    on_threads(lambda: go("threaded"))
    assert driver.cuLaunchKernel(function("a"), 0, 1, 1, 32, 1, 1, 0, None, None, None)
    ok(driver.cuModuleUnload(load(ptx("unused"))))
    ok(driver.cuGetProcAddress_v2(b"cuLaunchKernel", byref(c_void_p()), 99000, c_uint64(0), None))
"""


def rich_trace(lab, **options):
    need_cupti(lab)
    everything = {
        "KPROF_GPU_TIME": 1,
        "KPROF_SOURCES": 1,
        "KPROF_STACKS": "python,native",
        "KPROF_CALLS": "tiny",
        "TINY": library(lab.folder / "tiny"),
        "preload": [lab.library, WRAPPERS / "libkprof-tiny.so"],
        "driver": "newer",
    }
    (trace,) = timed(lab, SCRIPT, **everything | options).traces
    return trace


SAMPLED_SCRIPT = """
    replay = graph_of("a", "b")
    for second in range(3):
        time.sleep(0.6)
        for _ in range(10):
            push("step"); go("a", 3); replay(); operate(); pop()
            ok(driver.cuModuleUnload(load(ptx("again"))))
    go("b", EVENTS)
"""


def sampled_trace(lab, overflows=False):
    """Returns a trace with the kinds of records that rich_trace lacks."""
    options = {"KPROF_SAMPLE": 1, "STANDIN_QUEUE": 1, "RANK": 1, "KPROF_TIMELINE": None}
    if overflows:
        options |= {"KPROF_TIMELINE": 1, "KPROF_TIMELINE_KEEP": "newest", "KPROF_MAX_MB": 1}
    script = SAMPLED_SCRIPT.replace("EVENTS", "100_000" if overflows else "1")
    # Only a process that inherits its run records the command that began it.
    again = "\n    if not os.environ.get('AGAIN'):"
    again += " import sys; os.environ['AGAIN'] = '1'; os.execv(sys.executable, sys.orig_argv)"
    (trace,) = timed(lab, again + script, **options).traces
    return trace


TROUBLED_SCRIPT = """
    from fake_nccl import all_reduce, communicator
    world = communicator(7, int(os.environ["RANK"]), 2); stream = new_stream()
    with kprof.range("step"):
        work("a"); malloc(mib(1)); all_reduce(world, 64); malloc(mib(10**6))
        replay(captured(lambda inside: work("a", stream=inside)))
        driver.cuStreamWaitEvent(stream, event_in(None), 0)
        launch(function("bad"), *shape(z=FAULTS_LATE, stream=stream))
    if os.environ["RANK"] == "0":
        all_reduce(world, 8); sync()
    os._exit(1)
"""


def troubled_trace(lab, rank=0):
    """Returns a trace with collectives and a failed allocation, and for rank 0 a fault."""
    options = {"KPROF_OUT": f"troubled-{rank}", "KPROF_CORE": 1, "RANK": rank} | fake_nccl(lab)
    (trace,) = record(lab, TROUBLED_SCRIPT, status=1, **options).traces
    return trace


def used_of(content):
    return struct.unpack_from("<Q", content, USED_AT)[0]


def used_part(trace):
    content = trace.read_bytes()
    return content[: used_of(content)]


def records(content):
    """Yields the offset, size and kind of each record."""
    offset = HEADER_SIZE
    while offset < used_of(content):
        size, kind = struct.unpack_from("<II", content, offset)
        yield offset, size, kind
        offset += size


def without_folders(trace):
    """Returns the used part of a trace, with the folders of this machine removed from its paths."""
    content = bytearray(used_part(trace))
    for offset, size, kind in records(content):
        if kind == KINDS["string"]:
            text = content[offset + 12 : offset + size].rstrip(b"\0")
            text = re.sub(rb"(?<!\S)/\S+/", b"/0/", text)
            struct.pack_into(f"<I{size - 12}s", content, offset + 8, len(text), text)
    return bytes(content)
