"""Receptive fields against real gradients, and memory against what PyTorch really holds."""

import random

import pytest
import torch

import archspec
from archspec.compiler.memory import training_memory
from archspec.compiler.receptive_field import receptive_fields
from tests.random_specs import as_text


def field_of(network):
    return receptive_fields(network.graph)[network.graph.outputs[0]]


def gradient_extent(network):
    """The widest stretch of input that any one output depends on, for a 1-D network."""
    module = network.to_torch().double()
    for parameter in module.parameters():
        torch.nn.init.ones_(parameter)
    x = torch.ones(1, *network.graph.inputs[0].shape, dtype=torch.float64)
    jacobian = torch.autograd.functional.jacobian(lambda x: module(x).sum(1)[0], x, vectorize=True)
    reads = [row.nonzero() for row in jacobian.abs().sum((1, 2))]
    return max(int(cells.max() - cells.min()) + 1 for cells in reads if len(cells))


@pytest.mark.parametrize(
    ("layers", "field"),
    [
        ("[conv: {out: 1, kernel: 5, dilation: 2}]", (9, 9)),
        ("[conv: {out: 1, kernel: 5}, conv: 1]", (7, 7)),
        ("[conv: {out: 1, kernel: [1, 7]}]", (1, 7)),
        ("[conv: 1, global_avgpool]", (32, 32)),
    ],
)
def test_reference_fields(layers, field):
    assert field_of(archspec.loads(f"input: [1, 32, 32]\nlayers: {layers}")) == field


@pytest.mark.parametrize("seed", range(30))
def test_fields_agree_with_gradients(seed):
    rng = random.Random(seed)

    def conv(**more):
        window = {"kernel": rng.randint(1, 4), "dilation": rng.randint(1, 2), "padding": "same"}
        return {"conv": {"out": 1, **window, **more}}

    down = rng.choice([{"avgpool": 2}, conv(stride=2)])
    transposed = {"out": 1, "kernel": rng.randint(2, 4), "stride": 2, "padding": "same"}
    up = rng.choice(
        [
            {"upsample": {"mode": "nearest"}},
            {"upsample": {"mode": "linear"}},
            {"conv_transpose": transposed},
        ]
    )
    layers = [
        conv(name="fork", stride=rng.randint(1, 2)),
        *(down, conv(), up, conv(name="deep")),
        conv(**{"from": "fork"}),
        {rng.choice(["add", "concat"]): ["prev", "deep"]},
        rng.choice([{"pad": [[1, 2]]}, {"crop": 1}, {"adaptive_avgpool": 16}]),
        conv(),
    ]
    network = archspec.loads(as_text({"input": [1, 128], "layers": layers}))
    assert field_of(network) == (gradient_extent(network),)


@pytest.mark.parametrize(
    ("name", "batch"), [("lenet5", 128), ("vgg16", 32), ("resnet50", 32), ("mobilenet_v2", 32)]
)
def test_training_memory_is_what_pytorch_holds(name, batch):
    network = archspec.load(name)
    saved = []
    with torch.device("meta"):  # the same autograd graph, with sizes but no arithmetic
        module = network.to_torch()
        x = torch.empty(batch, *network.graph.inputs[0].shape)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        loss = module(x).sum()
    loss.backward()
    gradients = [parameter.grad for parameter in module.parameters()]
    storages = (t.untyped_storage() for t in (*saved, *module.state_dict().values(), *gradients))
    held = sum({storage._cdata: storage.nbytes() for storage in storages}.values())
    adam = 2 * sum(parameter.nbytes for parameter in module.parameters())
    assert training_memory(network.graph, batch, 2).total == pytest.approx(held + adam, rel=0.05)
