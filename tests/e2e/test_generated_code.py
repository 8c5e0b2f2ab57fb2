"""Code in "<string>" is passed over for the line that called it, unless the user typed it."""

import sys

import pytest
from trouble_lab import PRELUDE, line, record, variables

LAUNCH = "launch(function('k'), *shape())"


def lines(lab):
    return [row["key"] for row in lab.report("run", "--by=line")["groups"] if row["launches"]]


def install(lab, path, source):
    file = lab.folder / "site-packages" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(PRELUDE + source)


def run_typed(lab, source):
    options = variables(KPROF_STACKS="python")
    options["PYTHONPATH"] += f":{lab.folder / 'site-packages'}"
    lab.run(sys.executable, "-SBc", PRELUDE + source, **options)


@pytest.mark.parametrize(
    "call",
    [
        f'exec("{LAUNCH}")',
        "Batch()",
    ],
)
def test_generated_code_goes_to_its_caller(lab, call):
    body = f"""
        import dataclasses
        @dataclasses.dataclass
        class Batch:
            made: int = dataclasses.field(default_factory=partial(launch, function("k"), *shape()))
        {call}  # calls
    """
    record(lab, body, KPROF_STACKS="python")
    assert lines(lab) == [line(lab, "calls")]


def test_a_program_of_python_c_is_the_users(lab):
    install(lab, "torch/module.py", "def call(forward): forward()")
    run_typed(lab, f"import torch.module\ndef forward(): {LAUNCH}\ntorch.module.call(forward)")
    assert lines(lab) == ["<string>:3"]


def test_a_launcher_of_inductor_under_python_c(lab):
    install(lab, "torch/_inductor/runtime.py", f'def run(): exec(9 * "\\n" + "{LAUNCH}")')
    run_typed(lab, "import torch._inductor.runtime as runtime\nruntime.run()")
    assert lines(lab) == ["<string>:3"]


def test_a_spawned_worker_is_no_program_of_python_c(lab):
    install(lab, "server.py", f"def serve(): {LAUNCH}")
    start = "multiprocessing.get_context('spawn').Process(target=server.serve).start()"
    run_typed(lab, f"import multiprocessing, server; {start}")
    assert lines(lab) == ["server.py:2"]
