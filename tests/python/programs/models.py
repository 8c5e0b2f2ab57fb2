"""The cases of test_torch.py, in one process because PyTorch is slow to start.

Each runs in a range of its own name. Standard output maps the cases that failed to the reason.
"""

import copy
import dataclasses
import gc
import json
import pickle
import threading
import traceback
import warnings
import weakref

import kprof
import torch
from standin import launch, raises
from torch import nn
from torch.utils.checkpoint import checkpoint

cases = []


def case(function):
    cases.append(function)


class Launch(torch.autograd.Function):
    """Launches once forward and ten times backward."""

    @staticmethod
    def forward(ctx, x, failure=None):
        launch(1)
        ctx.failure = failure
        ctx.save_for_backward(x)
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        assert ctx.saved_tensors
        launch(10)
        if ctx.failure:
            raise ctx.failure
        return gradient * 2, None


class Op(nn.Module):
    def forward(self, x):
        return Launch.apply(x)


class Net(nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, x):
        return self.function(self, x)


def residual(self, x):
    out = self.relu(self.a(x))
    out = Launch.apply(self.b(x=out))
    out += x
    return self.relu(out)


def network():
    block = Net(residual, a=Op(), b=Op(), relu=nn.ReLU(inplace=True))
    return nn.Sequential(Op(), nn.Sequential(block))


def data():
    return torch.linspace(-1, 1, 4).requires_grad_()


def step(model):
    x = data()
    model(x).sum().backward()
    return x.grad


@case
def nesting():
    model = network()
    with kprof.torch.annotate(model):
        assert step(model).tolist() == [0, 0, 18, 18]


@case
def other_thread():
    model = Net(lambda self, x: self.a(x), a=Op())
    with kprof.torch.annotate(model, "Elsewhere"):
        thread = threading.Thread(target=model(data()).sum().backward)
        thread.start()
        thread.join()


@case
def twice_and_removed():
    model = Net(lambda self, x: self.a(x), a=Op())
    first, second = kprof.torch.annotate(model), kprof.torch.annotate(model)
    step(model)
    first.remove()
    first.remove()
    loss = model(data()).sum()
    second.remove()
    loss.backward()
    step(model)
    assert not nn.modules.module._global_forward_hooks


@case
def removed_while_running():
    model = Net(lambda self, x: annotation.remove() or self.a(x), a=Op())
    annotation = kprof.torch.annotate(model)
    model(data())
    launch(5)


@case
def no_grad():
    model = Net(lambda self, x: self.a(x), a=Op())
    with kprof.torch.annotate(model):
        for mode in torch.no_grad, torch.inference_mode:
            with mode():
                model(data())


@case
def shared():
    op = Op()
    model = nn.Sequential(nn.Sequential(op), op, op)
    with kprof.torch.annotate(model):
        step(model)


@dataclasses.dataclass
class Output:
    value: object


@case
def structured_outputs():
    def forward(self, x):
        self.loss = Launch.apply(x)
        return {"all": [(Output(Launch.apply(x)), None), "text"]}

    def outer(self, x):
        return self.a(x)["all"][0][0].value + self.a.loss

    model = Net(outer, a=Net(forward))
    with kprof.torch.annotate(model):
        step(model)


@case
def earlier_nodes():
    model = Op()
    with kprof.torch.annotate(model):
        model(Launch.apply(data())).sum().backward()


@case
def accumulation():
    model = nn.Sequential(nn.Linear(4, 4))
    model[0].weight.register_post_accumulate_grad_hook(lambda _: launch(3))
    with kprof.torch.annotate(model):
        losses = [model(data()).sum() for _ in range(2)]
        for loss in losses:
            loss.backward()


@case
def exceptions():
    def fail(self, x):
        launch(1)
        raise failure

    model = nn.Sequential(Net(fail))
    with kprof.torch.annotate(model):
        for failure in KeyboardInterrupt, KeyboardInterrupt, KeyError:
            with raises(failure):
                model(data())
        launch(5)


@case
def exception_in_backward():
    model = Net(lambda self, x: Launch.apply(x, KeyError))
    with kprof.torch.annotate(model):
        with raises(KeyError):
            step(model)
        launch(5)


def checkpointed(reentrant):
    def forward(self, x):
        return checkpoint(self.block, x, use_reentrant=reentrant)

    model = Net(forward, block=nn.Sequential(Op(), Op()))
    with kprof.torch.annotate(model):
        assert step(model).tolist() == [4] * 4


@case
def checkpoint_reentrant():
    checkpointed(True)


@case
def checkpoint_plain():
    checkpointed(False)


@case
def copies():
    model = nn.Sequential(Op())
    before = pickle.dumps(model)
    with kprof.torch.annotate(model):
        assert pickle.dumps(model) == before
        copy.deepcopy(model)(data())
        model._replicate_for_data_parallel()(data())


@case
def nothing_kept_alive():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    with kprof.torch.annotate(model):
        gc.disable()
        x = data()
        model(x).sum().backward(retain_graph=True)
        watched = [weakref.ref(x), weakref.ref(model)]
        del x, model
        gc.enable()
        assert [watch() for watch in watched] == [None, None]


@case
def compiled():
    def broken(self, x):
        x = self.a(x)
        torch._dynamo.graph_break()
        return self.b(x)

    whole = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    for model in whole, Net(broken, a=nn.Linear(4, 4), b=nn.Tanh()):
        expected = step(model)
        with kprof.torch.annotate(model), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fast = torch.compile(model, backend="aot_eager", fullgraph=model is whole)
            assert torch.equal(step(fast), expected) and torch.equal(step(fast), expected)
            launch(1)


@case
def transforms_of_functions():
    model = nn.Sequential(nn.Linear(4, 1), nn.Tanh())

    def results():
        x = data()
        (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        each = torch.func.vmap(torch.func.grad(lambda x: model(x).sum()))(torch.ones(2, 4))
        return torch.autograd.grad(slope.sum(), x)[0].tolist(), each.tolist()

    expected = results()
    with kprof.torch.annotate(model):
        assert results() == expected
        launch(1)


@case
def fused_transformer_stays_fused():
    model = nn.TransformerEncoderLayer(8, 2, batch_first=True).eval()
    with kprof.torch.annotate(model), torch.no_grad():
        model(torch.ones(1, 3, 8))


@case
def resnet():
    from torchvision.models import resnet18

    model, images = resnet18(), torch.randn(2, 3, 32, 32)
    plain = copy.deepcopy(model)
    with kprof.torch.annotate(model):
        for each in model, plain:
            each(images).sum().backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        assert torch.equal(ours.grad, theirs.grad)


@case
def torchvision_compose():
    from torchvision import tv_tensors
    from torchvision.transforms import v2

    flip = kprof.Range()(v2.RandomHorizontalFlip(1))
    pipeline = v2.Compose([kprof.RangePush("all"), flip, kprof.RangePop()])
    pipeline = pickle.loads(pickle.dumps(pipeline))
    image = torch.arange(2.0).reshape(1, 1, 2)
    assert pipeline(image).tolist() == [[[1, 0]]]
    pair = pipeline(image, tv_tensors.Mask(image))
    assert [each.tolist() for each in pair] == [[[[1, 0]]]] * 2
    assert nn.Sequential(flip).eval()(image).tolist() == [[[1, 0]]]


@case
def monai_compose():
    from monai import transforms

    def pipeline(wrap, *first):
        noise, flip = transforms.RandGaussianNoised("x", 1), transforms.Flipd("x", 0)
        steps = [*first, wrap(noise), wrap(flip), *[kprof.RangePop() for _ in first]]
        return pickle.loads(pickle.dumps(transforms.Compose(steps))).set_random_state(1)

    plain, ranged = pipeline(lambda step: step), pipeline(kprof.Range(), kprof.RangePush("all"))
    expected, got = (each({"x": torch.arange(4.0).reshape(1, 4)}) for each in (plain, ranged))
    assert torch.equal(got["x"], expected["x"])
    assert torch.equal(ranged.inverse(got)["x"], expected["x"].flip(1))


failures = {}
for function in cases:
    try:
        with kprof.range(function.__name__):
            function()
    except Exception:
        failures[function.__name__] = traceback.format_exc()
print(json.dumps(failures))
