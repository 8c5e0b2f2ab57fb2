"""A report keeps one load for all the processes that made it, and says what the ledger says."""

import json
import shutil

from jit_lab import columns, of_kernels, script


def test_cached_loads_go_to_the_compile_before_them(lab):
    def process(body):
        script(lab, body, KPROF_OUT="run")

    cached = "run(Path('cache').read_bytes(), 'work', {})".format
    compiles = "saved('cache', build(kernel('work')))"
    process(compiles)
    process(cached(1))
    process(cached(20))
    process(compiles)
    process(cached(300))
    process(f"{compiles}; {cached(4000)}")
    report = lab.report("run")
    assert columns(report["compiles"], "launches") == [21, 300, 4000]
    ledger = json.loads(lab.kprof("jit", "--format", "json", "run").stdout)
    assert columns(ledger["compiles"], "launches") == [21, 300, 4000]
    assert (of_kernels(report, "built"), of_kernels(report, "variants")) == (
        {"work": "nvrtc"},
        {"work": 1},
    )
    assert report["totals"]["loads"] == len(ledger["loads"]) == 4


def test_the_leading_variant_is_the_one_that_a_process_launched_most(lab):
    for _ in range(3):
        script(lab, "run(ptx('work'), 'work', 2)", KPROF_OUT="run")
    script(lab, "run(build(kernel('work')), 'work', 5)", KPROF_OUT="run")
    report = lab.report("run", "--by", "built")
    (kernel,) = report["kernels"]
    assert (kernel["built"], kernel["variants"], kernel["launches"]) == ("nvrtc", 2, 11)
    assert {row["key"]: row["launches"] for row in report["groups"]} == {"loaded": 6, "nvrtc": 5}


def test_a_group_counts_each_of_many_kernels_once(lab):
    words = [word for number in range(200) for word in (f"kernel_{number}", 1)]
    for rank in 0, 0, 1:
        lab.run("kernels", *words[rank * 140 :], KPROF_OUT="run", RANK=rank)
    shutil.copy(next((lab.folder / "run").iterdir()), lab.folder / "run/copy.kprof")
    groups = lab.report("run", "--by", "rank")["groups"]
    assert [(row["key"], row["launches"], row["kernels"]) for row in groups] == [
        ("0", 400, 200),
        ("1", 130, 130),
    ]
