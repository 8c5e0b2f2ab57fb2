"""kprof diff as the gate of a real training script."""

import json
import os
import subprocess

import pytest

from gpu import machine, programs, test_sampling
from gpu.test_contexts import line, record

TRAIN = programs.Script("PyTorch training, fused or not", "gated_train.py", "torch")
STENCIL = programs.Compiled("A stencil of any length", "stencil.cu", programs.SHARED)
SERVER = programs.Script("A GPT-2 server", "gpt2_server.py", "transformers")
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


def test_more_gpu_time_fails_and_ten_reruns_pass_alone(tmp_path):
    test_sampling.needs_the_gpu_alone()
    program = STENCIL.prepare(tmp_path)

    def sampled(name, sweeps):
        (tmp_path / name).mkdir()
        test_sampling.record([*program, str(sweeps)], tmp_path / name)
        return tmp_path / name / "run"

    def gate(new):
        command = [machine.built("tools/kprof"), "diff", "--fail-on=gpu-time=5%,launches=0%"]
        done = subprocess.run([*command, old, new], capture_output=True, text=True, check=False)
        print(done.stdout)
        return done

    old = sampled("old", 1000)
    assert [gate(sampled(f"rerun-{n}", 1000)).returncode for n in range(10)] == 10 * [0]
    failed = gate(sampled("slower", 1400))
    assert failed.returncode == 1
    assert "Failed gpu-time=5%" in failed.stderr
    assert "smooth" in failed.stderr
    assert "Passed launches=0%" in failed.stdout


def test_diff_last_explains_longer_requests_alone(tmp_path):
    test_sampling.needs_the_gpu_alone()
    run = tmp_path / "run"
    env = os.environ | machine.preload(run) | {"KPROF_SAMPLE": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(SERVER.prepare(tmp_path), env=env, **pipes) as server:
        assert server.stdout.readline() == "now\n"
        changed = json.loads(machine.kprof("diff", "--last=3s", run, "--format=json"))
        print(machine.kprof("diff", "--last=3s", run))
        print(machine.kprof("top", "--count=1", "--top=8", run))
        server.communicate()
    old, new = changed["old"], changed["new"]
    assert new["launches"] == pytest.approx(old["launches"] * changed["scale"], rel=0.25)
    assert changed["gpu_change_ns"] > old["gpu_ns"]
    assert new["busy_ns"] / new["wall_ns"] > 2 * old["busy_ns"] / old["wall_ns"]
    assert changed["kernels"][0]["gpu_change_ns"] > 0
    on_both = [row for row in changed["kernels"] if row["old"] and row["new"]]
    assert on_both[0]["new_gpu_mean_ns"] > 2 * on_both[0]["old_gpu_mean_ns"]
    assert any(row["old_shape"] != row["new_shape"] for row in on_both)
