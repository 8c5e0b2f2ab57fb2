"""Runs scripts that call the preload as the hooks of --frameworks do, with no real framework."""

import textwrap

from time_lab import program

# This is one line, so a script's own first line is line 3.
PRELUDE = "from fake_frameworks import *\n"

EVERYTHING = """
    class Net(Module):
        def forward(self):
            with operator("aten::mm", [2, 3], [3, 4], nodes=1): work("gemm", 2)
    net = Net(); name_layer(net, None, "Net")
    net()
    with node("MmBackward0", 0), operator("aten::mm", [4, 3]): work("gemm")
    def capture(stream):
        with operator("aten::add"): work("add", stream=stream)
    work("add"); replay(captured(capture), 3)
    preload.fused("triton_poi_fused_add_0", "aten::add, aten::mul"); work("triton_poi_fused_add_0")
    preload.xla_compiling(1); work("gemm"); preload.xla_compiling(-1)
    kprof.phase("steady")
    for _ in range(20):
        preload.compiled(preload.XLA, "step", 1000, cache_hit=False, reason="x: <b> -> =1+1",
                         definition="/a/b.py:3", tracing_ns=5)
    library.kprof_frameworks_note(b"A note.")
"""


def hooked(lab, body, **options):
    body = PRELUDE + textwrap.dedent(body).lstrip("\n")
    return program(lab, body, **{"KPROF_FRAMEWORKS": 1} | options)
