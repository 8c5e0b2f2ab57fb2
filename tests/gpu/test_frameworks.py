"""--frameworks with the real driver, beside what PyTorch and JAX say themselves."""

import json
import re
import shlex
import sqlite3
from collections import Counter

import pytest

from gpu import machine, programs
from gpu.programs import line
from gpu.test_why import ask

LORA = programs.Script("A LoRA fine-tune", "lora_trainer.py", "peft")
GENERATE = programs.Script("A compiled generate", "compiled_generate.py", "transformers")
FLAX = programs.Script("A Flax step", "flax_step.py", "flax")


def record(command, folder):
    env = programs.environment(folder) | machine.preload(folder / "run") | {"KPROF_FRAMEWORKS": "1"}
    return machine.run(*command, env=env, cwd=folder)


def launches(folder, *options):
    rows = ask("report", folder, *options)["groups"]
    return {row["key"]: row["launches"] for row in rows if row["launches"]}


def test_a_fine_tune_has_the_profilers_operators(tmp_path):
    record([*LORA.prepare(tmp_path), "profiled.json"], tmp_path)
    theirs = Counter()
    for operator, kernel, count in json.loads((tmp_path / "profiled.json").read_text()):
        # It lists some launches again under CUPTI's own events, such as "Lazy Function Loading".
        if "::" in operator and not kernel.startswith(("Memcpy", "Memset")):
            theirs[operator, kernel.replace(" ", "")] += count
    machine.kprof("export", "--to=sqlite", "-o", tmp_path / "db", tmp_path / "run")
    query = "SELECT op, name, counts.launches FROM counts JOIN kernels ON kernel = id"
    ours = Counter()
    for operator, kernel, count in sqlite3.connect(tmp_path / "db").execute(query):
        ours[(operator or "").partition("/")[0], kernel.replace(" ", "")] += count
    assert theirs
    assert ours == theirs

    slow = "--filter=indexing_backward"
    assert launches(tmp_path, "--by=line", slow) == {
        f"{line(LORA, 'the slow indexing')} (backward)": 8
    }
    assert launches(tmp_path, "--by=range", slow) == {
        "backward/PeftModelForCausalLM/base_model/model/model/norm": 8
    }


def test_generate_names_its_recompile(tmp_path):
    record(GENERATE.prepare(tmp_path), tmp_path)
    rows = ask("jit", tmp_path)["framework_compiles"]
    (again,) = (row for row in rows if row["reason"])
    assert (again["name"], again["line"]) == ("forward", line(GENERATE, "the recompile"))
    assert "expected 1, actual 2" in again["reason"]
    assert any(key.startswith("fused(aten::") for key in launches(tmp_path, "--by=op"))
    compiled = [
        row for row in machine.report(tmp_path / "run")["kernels"] if "_fused_" in row["symbol"]
    ]
    assert all(row["fused_operators"] for row in compiled)


def test_a_flax_step(tmp_path):
    log = record(["sh", "-c", f"{shlex.join(map(str, FLAX.prepare(tmp_path)))} 2>&1"], tmp_path)
    (seconds,) = re.findall(r"XLA compilation of jit\(step\) in ([\d.]+) sec", log)
    (row,) = (row for row in ask("jit", tmp_path)["framework_compiles"] if row["name"] == "step")
    assert row["ns"] / 1e9 == pytest.approx(float(seconds), rel=0.1)
    assert ask("report", tmp_path)["totals"]["autotuning_launches"] > 0
    steady = launches(tmp_path, "--by=op", "--range=train", "--no-autotuning")
    assert any(key.startswith("jit_step") for key in steady)
    assert "(no operator)" not in steady
