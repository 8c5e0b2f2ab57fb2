"""Calls any copy, memset, allocation or wait, with arguments made from its parameters' names."""

import ctypes
import struct
from ctypes import addressof, c_size_t, c_void_p

from jit import driver, made_by, ok, phase, raw
from timed import allocate, captured, host, new_stream

COUNT, WIDTH, HEIGHT, DEPTH = 24, 20, 3, 2
HOST, DEVICE, ARRAY, UNIFIED = 1, 2, 3, 4
kept = []


def pointer_to(*words):
    kept.append(ctypes.create_string_buffer(struct.pack(f"{len(words)}Q", *words)))
    return addressof(kept[-1])


def box(dimensions, source, target):
    """A CUDA_MEMCPY2D or CUDA_MEMCPY3D. Each end is a memory type and an address."""
    lead, rest = (2, 1) if dimensions == 2 else (4, 3)
    words = []
    for kind, address in source, target:
        words += [0] * lead + [kind, address if kind == HOST else 0, address, address] + [64] * rest
    return pointer_to(*words, WIDTH, HEIGHT, DEPTH)


def values(name, stream):
    """By the names in cuda.h. A copy that could go either way goes to the host."""
    device, near = allocate().value, addressof(host)
    pinned = made_by(driver.cuMemAllocHost_v2, c_size_t(8)).value
    context = made_by(driver.cuCtxGetCurrent).value
    groups = {
        "dst dstHost srcHost": near,
        "src dstDevice srcDevice dstArray srcArray handle dptr": device,
        "dstContext srcContext ctx": context,
        "ByteCount N bytesize size": COUNT,
        "Width WidthInBytes": WIDTH,
        "Height": HEIGHT,
        "dstOffset srcOffset ElementSizeBytes": 8,
        "dstPitch": 128,
        "uc us ui": 7,
        "p": pinned,
        "flags Flags": int("Managed" in name),
        "count": 2,
        "numAttrs": 1,
        "dsts": pointer_to(near, near + 100),
        "srcs": pointer_to(device, device + 100),
        "sizes": pointer_to(COUNT, 5),
        "pp pPitch prop pool attrs attrsIdxs failIdx": pointer_to(0, 0, 0, 0),
        "pCopy": box(2 if "2D" in name else 3, (DEVICE, device), (HOST, near)),
        "hStream": stream.value,
        "hEvent": made_by(driver.cuEventCreate, 0).value,
    }
    if "Alloc" in name or "Create" in name:
        groups["dptr handle"] = pointer_to(0)
    return {word: value for words, value in groups.items() for word in words.split()}


def find(route, symbol, since):
    if route == "dlsym":
        return driver[symbol]
    if route == "linked":
        return ctypes.CDLL("./linked.so")[f"linked_{symbol}"]
    found, flags = c_void_p(), 2 if "_pt" in symbol else 1
    name = raw(symbol.split("_")[0])
    ok(driver.cuGetProcAddress_v2(name, ctypes.byref(found), since, c_size_t(flags), None))
    return ctypes.CFUNCTYPE(ctypes.c_int)(found.value)


def call(function, names, known):
    return function(*(c_size_t(known[name]) for name in names))


def each(route, rows, pause):
    """Calls each twice, in a phase of its own: the second call finds its counter cached."""
    for symbol, since, names in rows:
        pause(1)
        both = [values(symbol, new_stream()) for _ in range(2)]
        pause(0)
        phase(symbol)
        for known in both:
            ok(call(find(route, symbol, since), names, known))


def each_failing(rows, pause):
    pause(1)
    known = values("", new_stream()) | {"hEvent": 0, "ctx": 0, "hStream": 0}
    pause(0)
    ok(driver.cuCtxSetCurrent(None))
    for symbol, _, names in rows:
        assert call(driver[symbol], names, known | {"dstContext": 0}), symbol


def each_captured(rows, pause):
    """In a created stream, or for a per-thread variant in the null stream, which means its own."""
    for symbol, _, names in rows:
        pause(1)
        known = values(symbol, c_void_p(0))
        pause(0)

        def body(stream, symbol=symbol, names=names, known=known):
            ok(call(driver[symbol], names, known | {"hStream": stream.value or 0}))

        captured(body)
        if symbol.endswith("_ptsz"):
            ok(driver.cuStreamBeginCapture_v2_ptsz(None, 0))
            body(c_void_p(0))
            ok(driver.cuStreamEndCapture_ptsz(None, ctypes.byref(c_void_p())))
