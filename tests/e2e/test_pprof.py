"""`export --to pprof`, as Go's pprof reads it."""

import gzip
import os
import pty
import re
from collections import Counter

from export_lab import Trace, export, gpu_trace, pprof, samples_of
from page_lab import RichTrace, job
from time_lab import timed


def test_stacks_have_ranges_frames_calls_and_the_kernel(lab):
    trace = RichTrace()
    main = trace.frame(trace.nested(["step", "layer"]), "train.py", "train", "<module>", 3)
    for line, count in (9, 2), (11, 1):
        frame = trace.frame(main, "/x/site-packages/torch/nn.py", "torch.nn", "call", line)
        trace.launches("_Z4fillIfEvv", count, frame, count * [4000])
    trace.launches("gemm", 30, trace.calls("cublasSgemm", 4, 5000, "BAD_VALUE"), 30 * [10])
    file = export(lab, trace.save(lab.folder / "a.kprof"), "pprof")
    assert gzip.decompress(file.read_bytes())
    raw = pprof(file, "-raw")
    assert "launches/count gpu_time/nanoseconds[dflt]\n" in raw
    assert "Time: 2023-11-14 22:13:20" in raw
    assert "Duration" not in raw
    assert "_Z4fillIfEvv" in raw
    outer = "step", "layer", "train.<module> train.py:3"
    assert samples_of(file) == {
        (*outer, "torch.nn.call torch/nn.py:9", "fill<float>"): [2, 8000],
        (*outer, "torch.nn.call torch/nn.py:11", "fill<float>"): [1, 4000],
        ("cublasSgemm", "gemm"): [30, 300],
    }
    top = pprof(file, "-top", "-unit=ns")
    assert re.search(r"^ *0 .* 12000ns +97.56% +torch.nn.call$", top, re.M), top


def test_launches_are_the_default_with_no_time_and_ranks_are_labels(lab):
    file = export(lab, job(lab.folder / "job", 4, odd=2), "pprof")
    assert "\nlaunches/count[dflt]\n" in pprof(file, "-raw")
    assert samples_of(file) == {("a",): [40], ("b",): [19], ("c",): [3]}
    assert samples_of(file, "-tagfocus=rank=^2$") == {("a",): [10], ("b",): [4], ("c",): [3]}


def test_phases_and_devices_are_labels(lab):
    run = timed(lab, "work('a', 2, ns=2000); kprof.phase('serve'); work('a', 3, ns=2000)").folder
    file = export(lab, run, "pprof")
    assert samples_of(file, "-tagfocus=phase=serve")["a",][:2] == [3, 6000]
    assert samples_of(file, "-tagfocus=device=^0$")["a",][:2] == [5, 10_000]
    raw = pprof(file, "-raw")
    assert "Duration: " in raw
    assert "rank:" not in raw


def test_filter(lab):
    file = export(lab, gpu_trace(lab.folder / "a.kprof"), "pprof", "--filter", "a")
    assert samples_of(file) == {("step", "a"): [2, 700]}


def test_many_kernels_strange_names_and_none(lab):
    trace = Trace()
    counts = Counter({f"kernel_{i}": 1 + i**4 for i in range(3000)})
    for name, count in counts.items():
        trace.cell(trace.kernel(name)[0], count)
    trace.cell(trace.kernel("k")[0], 1, trace.range(b"new\nline\xff"))
    expected = {(name,): [count] for name, count in counts.items()}
    expected[r"new\x0aline\xff", "k"] = [1]
    assert samples_of(export(lab, trace.save(lab.folder / "a.kprof"), "pprof")) == expected
    assert samples_of(export(lab, Trace().save(lab.folder / "b.kprof"), "pprof")) == {}


def test_a_terminal_is_refused(lab):
    ours, theirs = pty.openpty()
    trace = gpu_trace(lab.folder / "a.kprof")
    done = lab.kprof("export", trace, "--to", "pprof", status=2, popen={"stdout": theirs})
    os.close(ours)
    os.close(theirs)
    assert "use -o FILE" in done.stderr
