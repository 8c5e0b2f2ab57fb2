"""kprof.torch.annotate, and pipeline steps in real pipelines. programs/models.py has the cases."""

import json
from pathlib import Path

import pytest

CHECKPOINTED = {
    "Net/block/block.0": 1,
    "Net/block/block.1": 1,
    "backward/Net/block/block.0": 11,
    "backward/Net/block/block.1": 11,
}

# Own launches of each range inside the case's; "" is the case's own.
LAUNCHES = {
    "nesting": {
        "Sequential/0": 1,
        "Sequential/1/1.0": 1,
        "Sequential/1/1.0/1.0.a": 1,
        "Sequential/1/1.0/1.0.b": 1,
        "backward/Sequential/0": 10,
        "backward/Sequential/1/1.0": 10,
        "backward/Sequential/1/1.0/1.0.a": 10,
        "backward/Sequential/1/1.0/1.0.b": 10,
    },
    "other_thread": {"Elsewhere/a": 1},
    "twice_and_removed": {"Net/a": 2, "backward/Net/a": 10, "": 21},
    "removed_while_running": {"Net": 1, "": 5},
    "no_grad": {"Net/a": 2},
    "shared": {
        "Sequential/0/0.0": 1,
        "Sequential/0.0": 2,
        "backward/Sequential/0/0.0": 10,
        "backward/Sequential/0.0": 20,
    },
    "structured_outputs": {"Net/a": 2, "backward/Net/a": 20},
    "earlier_nodes": {"Op": 1, "backward/Op": 10, "": 11},
    "accumulation": {"backward/Sequential/0": 6},
    "exceptions": {"Sequential/0": 3, "": 5},
    "exception_in_backward": {"Net": 1, "backward/Net": 10, "": 5},
    "checkpoint_reentrant": CHECKPOINTED,
    "checkpoint_plain": CHECKPOINTED,
    "copies": {"": 1, "Sequential/0": 1},
    "nothing_kept_alive": {},
    "compiled": {"": 2},
    "transforms_of_functions": {"": 1},
}

INSTANCES = {
    "fused_transformer_stays_fused": {"": 1, "TransformerEncoderLayer": 1},
    "torchvision_compose": {
        "": 1,
        "all": 2,
        "all/RandomHorizontalFlip": 2,
        "RandomHorizontalFlip": 1,
    },
    "monai_compose": {"": 1, "all": 1, "all/RandGaussianNoised": 1, "all/Flipd": 1},
}


@pytest.fixture(scope="module")
def run(torch_python):
    return torch_python.run(Path(__file__).parent / "programs/models.py", OMP_NUM_THREADS=1)


def within(run, case, counts):
    failures = json.loads(run.stdout)
    assert case not in failures, failures[case]
    parts = {key: key.partition("/") for key in counts}
    return {rest: counts[key] for key, (first, _, rest) in parts.items() if first == case}


@pytest.mark.parametrize("case", LAUNCHES)
def test_launches(torch_python, run, case):
    assert within(run, case, torch_python.launches(run)) == LAUNCHES[case]


@pytest.mark.parametrize("case", INSTANCES)
def test_instances(torch_python, run, case):
    assert within(run, case, torch_python.instances(run)) == INSTANCES[case]


def test_backward_on_another_thread_starts_at_the_top(torch_python, run):
    assert within(run, "backward", torch_python.launches(run)) == {"Elsewhere/a": 10}


def test_resnet(torch_python, run):
    instances = within(run, "resnet", torch_python.instances(run))
    block = "ResNet/layer3/layer3.0"
    assert instances[f"{block}/layer3.0.conv1"] == 1
    # One for each node: the convolution's and its weight's, and one for each call of the ReLU.
    assert instances[f"backward/{block}/layer3.0.conv1"] == 2
    assert instances[f"backward/{block}/layer3.0.relu"] == 2


def test_every_pop_had_a_push(run):
    assert run.totals["unbalanced_pops"] == 0


def test_no_hooks_with_no_tool(torch_python):
    torch_python.bare("""
        import torch

        with kprof.torch.annotate(torch.nn.ReLU()):
            assert not torch.nn.modules.module._global_forward_hooks
        with raises(TypeError, "needs a torch.nn.Module"):
            kprof.torch.annotate(len)
    """)
