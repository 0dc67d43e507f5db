"""Shapes, parameters, MACs and outputs equal real PyTorch's, and so does what is accepted."""

import random

import pytest
import torch

import archspec
from archspec.layers.kinds import KINDS
from archspec.runtime.flat import flat_forward
from tests.oracle import Oracle
from tests.random_specs import (
    SINGLE_INPUT_KINDS,
    as_text,
    random_chain,
    random_graph,
    random_input,
    random_layer,
)

MERGES = ["add", "sub", "mul", "concat"]


def agrees_with_pytorch(spec):
    """Asserts agreement, and returns whether the spec is valid."""
    text = as_text(spec)
    torch.manual_seed(0)
    x = torch.randn(2, *spec["input"].values(), dtype=torch.float64)
    try:
        oracle = Oracle(spec, x)
    except (RuntimeError, ValueError, IndexError, NotImplementedError):
        with pytest.raises(archspec.SpecError):
            archspec.loads(text)
        return False
    try:
        net = archspec.loads(text)
    except archspec.SpecError as error:
        # PyTorch runs these; the language refuses them by rule.
        assert {found.code for found in error.diagnostics} == {"stranded-branch"}, f"{text}{error}"
        return False
    assert [layer.shape for layer in net.layers] == oracle.shapes, text
    assert (net.params, net.macs) == (oracle.params, oracle.macs), text
    module = net.to_torch().double().eval()
    module.load_state_dict(oracle.state_dict())
    stated = {f"{n.key}.{t.name}": t.shape for n in net.layers for t in n.tensors}
    real = {k: tuple(v.shape) for k, v in module.state_dict().items() if "num_batches" not in k}
    assert stated == real, text
    graph = net.graph
    with torch.no_grad():
        (flat,) = flat_forward(module, graph.inputs, graph.nodes, graph.outputs)(x)
        for output in (module(x), flat):
            torch.testing.assert_close(output, oracle.output, msg=text, equal_nan=True)
    return True


def test_every_kind_is_in_the_table():
    assert {*SINGLE_INPUT_KINDS, *MERGES} == set(KINDS)


@pytest.mark.parametrize("kind", SINGLE_INPUT_KINDS)
def test_each_kind_at_each_rank(kind):
    rng = random.Random(kind)
    tries = 15 if kind in ("conv", "conv_transpose", "maxpool", "avgpool", "pad", "upsample") else 3
    valid = [
        agrees_with_pytorch(
            {"input": random_input(rng, rank), "layers": [random_layer(rng, kind, rank)]}
        )
        for rank in range(4)
        for _ in range(tries)
    ]
    assert any(valid)


@pytest.mark.parametrize("rank", range(4))
@pytest.mark.parametrize("kind", MERGES)
def test_each_merge_at_each_rank(kind, rank):
    layers = [{"tanh": {}}, {kind: {"from": ["input", "prev", "prev"], "activation": "elu"}}]
    assert agrees_with_pytorch({"input": random_input(random.Random(0), rank), "layers": layers})


def test_random_chains():
    valid = [agrees_with_pytorch(random_chain(seed)) for seed in range(200)]
    assert 40 < sum(valid) < 180


def test_random_graphs():
    valid = [agrees_with_pytorch(random_graph(seed)) for seed in range(40)]
    assert sum(valid) > 30
