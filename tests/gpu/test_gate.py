"""kprof diff as the gate of a real training script."""

import json
import subprocess

from gpu import machine, programs
from gpu.test_contexts import line, record

TRAIN = programs.Script("PyTorch training, fused or not", "gated_train.py", "torch")
STEADY = ["--phase=steady", "--by=line"]
GATE = "--fail-on=new-kernels,launches=0%,late-compiles"
GELUS = 2 * 20  # in the steady phase


def run_of(folder, *arguments):
    folder.mkdir()
    record(TRAIN, folder, "python", *arguments)
    return folder / "run"


def diff(*arguments):
    command = [machine.built("tools/kprof"), "diff", GATE, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_two_runs_pass_and_an_operation_taken_apart_fails(tmp_path, results):
    first, second = run_of(tmp_path / "first"), run_of(tmp_path / "second")
    apart = run_of(tmp_path / "apart", "apart")
    baseline = tmp_path / "baseline.json"
    baseline.write_text(machine.kprof("report", "--format=json", *STEADY, first))

    for arguments in [first, second], [baseline, second, *STEADY]:
        same = json.loads(machine.kprof("diff", GATE, "--format=json", *arguments))
        assert same["old"]["launches"] == same["new"]["launches"] > 10 * GELUS
        assert (same["kernels"], same.get("groups", [])) == ([], [])

    (results / "gate.md").write_text(diff(baseline, apart, *STEADY, "--format=markdown").stdout)
    failed = diff(baseline, apart, *STEADY, "--format=json")
    assert failed.returncode == 1, failed.stderr
    changed = json.loads(failed.stdout)
    assert [rule["verdict"] for rule in changed["gate"]["rules"]] == ["failed", "failed", "passed"]

    written_out = line(TRAIN, "torch.erf")
    (erf,) = (row for row in changed["kernels"] if "erf_kernel" in row["name"])
    assert (erf["status"], erf["new"], erf["line"]) == ("new", GELUS, written_out)
    assert f"{erf['label']} (+{GELUS} at {written_out})" in failed.stderr
    gelus = [(row["status"], row["old"]) for row in changed["kernels"] if "Gelu" in row["name"]]
    assert gelus == [("gone", GELUS)] * 2  # forward and backward
    assert {row["key"]: row["status"] for row in changed["groups"]} == {
        written_out: "new",
        line(TRAIN, "functional.gelu"): "gone",
        line(TRAIN, "loss.backward()"): "more",
    }
