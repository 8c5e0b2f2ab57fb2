"""Copies, memsets, allocations and waits."""

import csv
import re
import signal

import pytest
from jit_lab import compile_c
from memory_rows import headers, rows
from time_lab import cells, groups, printed, program

# As in tests/programs/operate.py.
COUNT, WIDTH, HEIGHT, DEPTH = 24, 20, 3, 2
CLASSES = {
    "copy": "copies",
    "memset": "memsets",
    "allocation": "allocations",
    "free": "frees",
    "wait": "waits",
}
# By the first pattern that fits a function's name.
KINDS = {
    "Peer": ("copy", "peer to peer"),
    "Hto[DA]": ("copy", "host to device"),
    "[DA]to[DA]": ("copy", "device to device"),
    "Memcpy": ("copy", "device to host"),
    "Memset": ("memset", "device"),
    "AllocHost|HostAlloc": ("allocation", "pinned host"),
    "Managed": ("allocation", "managed"),
    "Alloc|Create": ("allocation", "device"),
    "FreeHost": ("free", "pinned host"),
    "Free|Release": ("free", "device"),
    "StreamSync": ("wait", "stream"),
    "EventSync": ("wait", "event"),
    "CtxSync": ("wait", "device"),
}


def kind_of(row):
    return next(kind for pattern, kind in KINDS.items() if re.search(pattern, row.name))


def amounts_of(row):
    """The count and the bytes of one call."""
    if kind_of(row)[0] in ("free", "wait"):
        return 1, None
    if "Batch" in row.name:
        return 2, COUNT + 5
    bits = re.search(r"Memset.*?(8|16|32)", row.name)
    extent = WIDTH * HEIGHT if re.search("2D|3D|Pitch", row.name) else COUNT
    return 1, extent * (DEPTH if "3D" in row.name else 1) * (int(bits[1]) // 8 if bits else 1)


def listed(chosen):
    return [(row.symbol, row.since, [name for _, name in row.parameters]) for row in chosen]


def operations(run):
    return {
        (row["kind"], row["detail"]): (row["count"], row["bytes"])
        for row in run.report["operations"]
    }


def test_rows_are_the_variants_of_cuda_typedefs():
    text = (headers() / "cudaTypedefs.h").read_text()
    names = {row.name for row in rows()}
    theirs = {
        (name, int(version), suffix)
        for name, version, suffix in re.findall(r"\*PFN_(cu\w+?)_v(\d+)(_pt..)?\)", text)
        if name in names
    }
    ours = {(row.name, row.since, row.suffix) for row in rows()}
    assert len(ours) == len(rows())
    assert ours <= theirs
    # What is left are the 32-bit functions from before CUDA 3.2.
    assert max(version for _, version, _ in theirs - ours) < 3020

    copies = set(re.findall(r"\*PFN_(cuMem(?:cpy|set|Alloc|Free)[A-Za-z0-9]*)_v", text))
    assert copies - names <= {  # test_newer_cuda.py has these.
        "cuMemcpy3DBatchAsync",
        "cuMemcpyWithAttributesAsync",
        "cuMemcpy3DWithAttributesAsync",
    }


def test_rows_name_the_arguments_of_cuda_h():
    for row in rows():
        parameters = row.parameters
        typed = {"memcpy_batch_v1": 9, "memcpy_batch": 8, "create_memory": 4, "release_memory": 1}
        if row.handler in typed:
            assert len(parameters) == typed[row.handler]
            continue
        assert len(parameters) <= 6, row
        assert not any(re.search("float|double", kind) for kind, _ in parameters), row

        def position(*wanted, parameters=parameters):
            return next((str(i) for i, each in enumerate(parameters, 1) if each in wanted), None)

        sizes = "ByteCount", "N", "bytesize", "size", "Width", "WidthInBytes"
        form = {key: value.strip() for key, value in row.form.items()}
        assert form.get("size") == position(*(("size_t", name) for name in sizes)), row
        assert form.get("rows") == position(("size_t", "Height")), row
        if kind_of(row)[0] != "wait":
            assert form.get("stream") == position(("CUstream", "hStream")), row
        box = re.search(r"CUDA_MEMCPY(\d)D", parameters[0][0]) if parameters else None
        assert form.get("dimensions") == (box and box[1]), row


@pytest.mark.parametrize(
    "route, driver", [("linked", ""), ("dlsym", ""), ("proc-address", ""), ("dlsym", "wsl")]
)
def test_every_row_counts_exactly(lab, route, driver):
    if route == "linked":
        words = "abcdefghi"
        passed = ", ".join(words)
        declared = ", ".join(f"long {word}" for word in words)
        (lab.folder / "linked.c").write_text(
            "".join(
                f"int {row.symbol}({declared});\n"
                f"int linked_{row.symbol}({declared}) {{ return {row.symbol}({passed}); }}\n"
                for row in rows()
            )
        )
        compile_c(lab, "linked.so", "-shared", "-fPIC", lab.folder / "linked.c")

    for kind in KINDS.values():
        chosen = [row for row in rows() if kind_of(row) == kind]
        body = f"import operate; operate.each({route!r}, {listed(chosen)}, pause)"
        run = program(lab, body, driver=driver)
        assert list(operations(run)) == [kind]
        found = {name: row[CLASSES[kind[0]]] for name, row in groups(run, "phase").items()}
        assert {name: (each["count"], each["bytes"]) for name, each in found.items()} == {
            row.symbol: tuple(amount and 2 * amount for amount in amounts_of(row)) for row in chosen
        }
        assert run.report["exact"]


def test_failed_calls_are_not_counted(lab):
    run = program(lab, f"import operate; operate.each_failing({listed(rows())}, pause)")
    assert operations(run) == {}


def test_captured_calls_are_not_counted(lab):
    chosen = [row for row in rows() if "Async" in row.name]
    run = program(lab, f"import operate; operate.each_captured({listed(chosen)}, pause)")
    assert operations(run) == {}


def test_another_stream_counts_during_a_capture(lab):
    body = """
        device, other = allocate(), new_stream()
        def both(stream):
            for each in other, stream, other, stream:
                ok(driver.cuMemsetD8Async(device, 0, c_size_t(10), each))
        replay(captured(both), 3)
    """
    assert operations(program(lab, body))["memset", "device"] == (2, 20)


def test_the_direction_of_a_unified_copy_is_asked(lab):
    body = """
        from operate import *
        device, plain = allocate().value + 100, ctypes.addressof(host)
        pinned = made_by(driver.cuMemAllocHost_v2, c_size_t(64)).value
        pairs = [(plain, device), (device, pinned), (device, device), (pinned, plain)]
        for size, (source, target) in enumerate(pairs, 1):
            ok(driver.cuMemcpy(*map(c_size_t, (target, source, size))))
            ok(driver.cuMemcpy2D_v2(c_void_p(box(2, (UNIFIED, source), (UNIFIED, target)))))
        ok(driver.cuMemcpy3D_v2(c_void_p(box(3, (HOST, plain), (ARRAY, device)))))
    """
    found = {key[1]: each for key, each in operations(program(lab, body)).items() if "copy" in key}
    assert found == {
        "host to device": (3, 1 + 60 + 120),
        "device to host": (2, 2 + 60),
        "device to device": (2, 3 + 60),
        "host to host": (2, 4 + 60),
    }


def test_sizes_past_32_bits(lab):
    body = """
        from operate import *
        copy = box(3, (DEVICE, 1), (DEVICE, 1))
        ctypes.c_size_t.from_address(copy + 22 * 8).value = 1 << 33
        enter_context()
        ok(driver.cuMemcpy3D_v2(c_void_p(copy)))
    """
    assert operations(program(lab, body)) == {("copy", "device to device"): (1, 6 << 33)}


def test_threads_lose_no_count(lab):
    body = """
        import threading
        device = allocate()
        def worker():
            enter_context.__wrapped__()
            for _ in range(50):
                ok(driver.cuMemsetD16_v2(device, 0, c_size_t(3)))
        threads = [threading.Thread(target=worker) for _ in range(200)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """
    assert operations(program(lab, body))["memset", "device"] == (10_000, 60_000)


@pytest.mark.parametrize("end, status", [("pass", 0), ("os.kill(os.getpid(), 9)", -signal.SIGKILL)])
def test_host_time_holds_a_wait_of_known_length(lab, end, status):
    body = f"""
        import time
        device, event = allocate(), made_by(driver.cuEventCreate, 0)
        start = time.monotonic_ns()
        ok(driver.cuStreamSynchronize(None)), ok(driver.cuCtxSynchronize())
        ok(driver.cuEventSynchronize(event)), ok(driver.cuMemcpyDtoH_v2(host, device, c_size_t(4)))
        print(time.monotonic_ns() - start, flush=True)
        {end}
    """
    run = program(lab, body, STANDIN_WAIT_US=20_000, status=status)
    blocked = [row["host_ns"] for row in run.report["operations"] if row["kind"] != "allocation"]
    # The rate of the processor's counter is itself measured, to far better than 1%.
    assert len(blocked) == 4 and min(blocked) >= 19_800_000
    # The program's own clock stood around the calls, so a busy machine stretches both.
    assert sum(blocked) <= int(run.stdout) * 1.01


def test_a_forked_child_repeats_nothing(lab):
    body = """
        enter_context(); ok(driver.cuCtxSynchronize())
        child = os.fork()
        for _ in range(2 if child else 5): ok(driver.cuCtxSynchronize())
        child and os.wait()
    """
    run = program(lab, body, STANDIN_SURVIVE_FORK=1)
    assert sorted(row["waits"]["count"] for row in groups(run, "process").values()) == [3, 5]


LOOP = """
    a, copy = function("a"), driver.cuMemcpyDtoHAsync_v2
    driver.cuMemAlloc_v2(byref(device := c_void_p()), c_size_t(2048))
    with kprof.range("loop"):
        for _ in range(4):
            driver.cuLaunchKernel(a, 1, 1, 1, 32, 1, 1, 0, None, None, None)
            with kprof.range("item"):
                copy(host, device, c_size_t(4), None); driver.cuStreamSynchronize(None)
"""


def without_times(text):
    return [re.sub(r"[\d.]+ (ns|us|ms|s)\b", "T", line) for line in cells(text)]


def test_by_line_finds_the_wait(lab):
    run = program(lab, LOOP, KPROF_STACKS="python", STANDIN_WAIT_US=50_000)
    by_line = groups(run, "line", "--sort", "wait")
    line = by_line["main.py:8"]
    assert next(iter(by_line)) == "main.py:8"
    assert (line["launches"], line["waits"]["count"], line["waits"]["bytes"]) == (0, 4, None)
    assert (line["copies"]["count"], line["copies"]["bytes"]) == (4, 16)
    assert line["waits"]["host_ns"] >= 198_000_000

    assert without_times(printed(run, "--by", "line"))[3:12] == [
        "LAUNCHES SHARE KERNELS MEMCPYS SYNCS HOST TIME LINE",
        "4 100.0% 1 main.py:6",
        "0 0.0% 0 T main.py:3 (1 allocation)",
        "0 0.0% 0 4 4 T main.py:8",
        "",
        "CALLS BYTES HOST TIME OPERATION",
        "4 16 B T memcpy (device to host)",
        "1 2.0 KiB T allocation (device)",
        "4 T sync (stream)",
    ]
    assert without_times(printed(run, "--by", "range"))[3:6] == [
        "TOTAL OWN SHARE INSTANCES EACH MEMCPYS SYNCS HOST TIME RANGE",
        "4 4 100.0% 1 4 4 4 T loop",
        "0 0 0.0% 4 0 4 4 T item",
    ]


@pytest.mark.parametrize("options", [["stream"], ["shape"], ["origin"], ["range", "--filter", "a"]])
def test_operations_that_a_key_cannot_place_are_not_zero(lab, options):
    run = program(lab, LOOP)
    for row in groups(run, *options).values():
        assert [row[name] for name in CLASSES.values()] == [None] * 5
    (row,) = csv.DictReader(printed(run, "--format", "csv", "--by", *options).splitlines())
    assert [row[name] for name in [*CLASSES.values(), "copied_bytes", "host_ns"]] == [""] * 7
