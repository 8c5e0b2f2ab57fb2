"""The ledger on real frameworks: what they compile, and whose each kernel is."""

import json
import shutil
from dataclasses import dataclass

import pytest

from gpu import machine, programs

IMAGING = programs.Script("CuPy imaging", "cupy_imaging.py", "cupy")
LINK = programs.Compiled("cuLink", "link.c", (*programs.DRIVER_ONLY, "-lnvrtc"))


@dataclass
class Recorded:
    output: str
    report: dict
    ledger: dict

    def column(self, key: str) -> dict:
        return {kernel["symbol"]: kernel[key] for kernel in self.report["kernels"]}

    def kinds(self) -> set:
        return {(row["origin"], row["built"], row["library"]) for row in self.report["kernels"]}

    def in_order(self, rows: str) -> list:
        return sorted(self.ledger[rows], key=lambda row: row["at_ns"])

    def notes_with(self, text: str) -> list:
        return [note for note in self.report["notes"] if text in note]


@pytest.fixture
def record(tmp_path, results):
    """Runs a workload on the test's own caches. The traces are kept among the results."""

    def run(workload, name, *options):
        folder = results / f"jit-{name}"
        shutil.rmtree(folder, ignore_errors=True)
        command = [machine.built("tools/kprof"), "run", "-o", folder, *options, "--"]
        env = programs.environment(tmp_path)
        output = machine.run(*command, *workload.prepare(tmp_path), env=env, cwd=tmp_path)
        ledger = json.loads(machine.kprof("jit", "--format", "json", folder))
        return Recorded(output, machine.report(folder), ledger)

    return run


def test_cupy_compiles_what_its_cache_gains(record, tmp_path, results):
    cold = record(IMAGING, "cold", "--sources")
    entries = sorted((tmp_path / "cupy-cache").iterdir())
    warm = record(IMAGING, "warm")
    forced = record(IMAGING, "forced", "--cold")
    assert sorted((tmp_path / "cupy-cache").iterdir()) == entries

    # Warm or cold, CuPy compiles an empty source for each set of options, as part of its cache key.
    probes = cold.ledger["waste"]["no_kernels"]["count"]
    machine.kprof("jit", "--dump", tmp_path / "sources", results / "jit-cold")
    sizes = [source.stat().st_size for source in (tmp_path / "sources").glob("*.cu")]
    assert (sizes.count(0), len(sizes)) == (probes, probes + len(entries))
    for run, compiles in [(cold, len(entries)), (warm, 0), (forced, len(entries))]:
        assert sum(bool(row["kernels"]) for row in run.ledger["compiles"]) == compiles
        assert run.report["totals"]["compiles"] == compiles + probes
        assert run.column("launches") == cold.column("launches")
        assert bool(run.notes_with("--cold")) == (run is warm)

    ready_made = {("cublas", "precompiled", "cuBLAS"), ("cufft", "precompiled", "cuFFT")}
    for run, built in [(cold, "nvrtc"), (warm, "loaded"), (forced, "nvrtc")]:
        assert run.kinds() == ready_made | {("cupy", built, "cupy"), ("cupyx", built, "cupy")}


def test_the_drivers_linker(record):
    run = record(LINK, "link")
    assert run.column("built") == {"linked": "nvrtc", "direct": "nvrtc"}
    compiles = [(row["program"], row["launches"]) for row in run.in_order("compiles")]
    assert compiles == [("caller.cu", 3), ("helper.cu", 3), ("direct.cu", 2)]
    linked, failed = run.in_order("links")
    assert (linked["ok"], linked["kernels"], linked["launches"]) == (True, ["linked"], 3)
    assert [part["program"] for part in linked["inputs"]] == ["caller.cu", "helper.cu"]
    assert "helper" in run.output
    assert (failed["ok"], failed["log"]) == (False, run.output)
    assert [row["driver_compile"] for row in run.in_order("loads")] == [False, True]


PYTORCH = ("pytorch", "precompiled", "libtorch")
CUBLAS = ("cublas", "precompiled", "cuBLAS")
TRITON = ("triton", "loaded", "Triton")
XLA = ("xla", "loaded", "XLA")


@pytest.mark.parametrize(
    ("name", "kinds", "unseen"),
    [
        ("torch-compile", {PYTORCH, CUBLAS, TRITON}, ["Triton"]),
        ("triton", {PYTORCH, ("triton_kernels", "loaded", "Triton")}, ["Triton"]),
        ("jax", {CUBLAS, XLA, ("xla", "precompiled", "XLA")}, ["XLA"]),
        ("launches-static", {("program", "precompiled", "program")}, []),
    ],
)
def test_whose_kernels(record, name, kinds, unseen):
    run = record(programs.WORKLOADS[name], name)
    assert run.kinds() == kinds
    assert [note.split("'")[0] for note in run.notes_with("is not observed")] == unseen
    for load in run.ledger["loads"]:
        if load["launches"]:
            assert [load["compile_not_observed"]] == (
                unseen if load["built"] == "loaded" else [None]
            )


def test_training_with_cudnn(record):
    run = record(programs.WORKLOADS["torch-train"], "torch-train")
    # On some GPUs cuDNN generates its attention kernels.
    generated = {("cudnn", "nvrtc", "cuDNN")} if run.ledger["compiles"] else set()
    assert run.kinds() == {PYTORCH, CUBLAS, ("cudnn", "precompiled", "cuDNN")} | generated
    for row in run.ledger["compiles"]:
        assert row["launches"] > 0
        assert not row["repeat"]
        assert all(option.startswith("-") for option in row["options"]), "scrambled options"
    assert not run.notes_with("is not observed")
