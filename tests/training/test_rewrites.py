import copy
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import archspec
from archspec.runtime.rewrites import (
    FastForward,
    Program,
    fold_batch_norm,
    pool_before_relu,
    without_final_activation,
)
from archspec.runtime.thin_conv import ThinConvPool
from archspec.training.devices import place

STEPS = [
    "{conv: {out: 3, kernel: 2, padding: same}}",
    "{conv: {out: 4, padding: 1, bias: false, activation: relu}}",
    "{conv: {out: 2, kernel: 1, activation: relu6}}",
    "{conv: {out: 2, kernel: 1, activation: gelu}}",
    "batchnorm",
    "{batchnorm: {activation: relu, eps: 0.01}}",
    "{batchnorm: {affine: false}}",
    "{batchnorm: {track_running_stats: false}}",
    "relu",
    "{maxpool: {kernel: 2, stride: 1, padding: same}}",
    "{maxpool: {kernel: 3, stride: 2, padding: 1}}",
    "shortcut",
    "shared",
]
BLOCKS = """
blocks:
  shortcut:
    layers:
      - conv: {name: a, out: $in, kernel: 1}
      - batchnorm: {name: b, activation: relu}
      - maxpool: {kernel: 3, stride: 1, padding: 1}
      - add: [prev, a, b]
  shared:
    layers: [{conv: {name: a, out: $in, kernel: 1}}, batchnorm, {reuse: {layer: a}}]
"""


def network(layers, shape="[2, 6, 6]"):
    net = archspec.loads(f"input: {shape}\n{BLOCKS}\nlayers: [{layers}]")
    torch.manual_seed(0)
    module = net.to_torch().double()
    for name, tensor in module.state_dict().items():
        if "bn" in name and tensor.is_floating_point():
            tensor.uniform_(0.5, 2) if "var" in name else tensor.uniform_(-2, 2)
    return net.graph, module


@settings(max_examples=50)
@given(
    st.lists(st.sampled_from(STEPS), min_size=2, max_size=5),
    st.sampled_from(["[2, 6, 6]", "[2, 7]", "[2, 4, 4, 4]"]),
    st.integers(0, 6),
)
def test_rewrites_keep_outputs_gradients_and_statistics(steps, shape, frozen_count):
    graph, plain = network(", ".join([*steps, "{fc: 5}", "batchnorm", "{fc: 2}"]), shape)
    frozen = frozenset(n.key for n in graph.nodes[:-1][:frozen_count] if n.tensors)
    for key in frozen:
        plain.get_submodule(key).eval().requires_grad_(False)
    rewritten = place(copy.deepcopy(plain), torch.device("cpu"))
    inputs = 4 * torch.randn(5, *graph.inputs[0].shape, dtype=torch.float64)

    expected, outputs = plain(inputs), FastForward(rewritten, Program.of(graph), frozen)(inputs)
    torch.testing.assert_close(outputs, expected)
    for result in (expected, outputs):
        result.square().sum().backward()
    for ours, theirs in zip(rewritten.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)

    evaluated = FastForward(rewritten, Program.of(graph))(inputs)
    torch.testing.assert_close(evaluated, plain.eval()(inputs))
    torch.testing.assert_close(rewritten.state_dict(), plain.state_dict())


def kinds(program):
    return [(n.kind, getattr(n.layer.applied_activation, "kind", None)) for n in program.nodes]


def test_the_rewrites_do_apply():
    graph, module = network("{conv: {out: 2, bias: false}}, batchnorm, relu, {maxpool: 2}")
    program = pool_before_relu(fold_batch_norm(module.eval(), Program.of(graph), False))
    assert kinds(program) == [("conv", None), ("maxpool", "relu")]


@pytest.mark.parametrize(
    ("layers", "final"),
    [
        ("{fc: {out: 3, activation: softmax}}", "softmax"),
        ("{fc: 3}, log_softmax, identity", "log_softmax"),
        ("{conv: {out: 3, kernel: 6}}, softmax, flatten", "softmax"),
        ("{fc: {out: 4, activation: sigmoid}}, {reshape: [1, 2, 2]}", "sigmoid"),
        ("{conv: 3}, softmax, flatten", None),
        ("{fc: {out: 3, activation: tanh}}", None),
    ],
)
def test_the_final_activation_is_split_off(layers, final):
    graph, module = network(layers)
    program, found = without_final_activation(Program.of(graph))
    assert found == final
    inputs = torch.randn(3, 2, 6, 6, dtype=torch.float64)
    outputs = FastForward(module, program)(inputs)
    if final:
        outputs = outputs.sigmoid() if final == "sigmoid" else getattr(outputs, final)(1)
    torch.testing.assert_close(outputs, module(inputs))


def is_widened(fast):
    return any(isinstance(layer, ThinConvPool) for layer in fast.modules())


@settings(max_examples=40)
@given(
    st.tuples(st.integers(1, 4), st.integers(18, 23), st.sampled_from([20, 21, 24])),
    st.integers(1, 7),
    st.tuples(st.integers(1, 5), st.integers(1, 5)),
    st.sampled_from(["same", "valid"]),
    st.booleans(),
    st.sampled_from([torch.float32, torch.bfloat16]),
    st.sampled_from([0, 0, 0, 10**9]),
)
def test_a_widened_convolution_keeps_outputs_gradients_and_ties(
    shape, out, kernel, padding, bias, precision, fewest_cells
):
    channels, height, width = shape
    width += (kernel[1] - 1) * (padding == "valid")
    conv = f"out: {out}, kernel: {list(kernel)}, padding: {padding}, bias: {bias}"
    graph, plain = network(f"conv: {{{conv}}}, relu, maxpool: 2", [channels, height, width])
    for parameter in plain.parameters():
        parameter.data = torch.randint_like(parameter, -1, 2)  # exact sums, and many ties
    rewritten = place(copy.deepcopy(plain).float(), torch.device("cpu"))
    fast = FastForward(rewritten, Program.of(graph), frozenset())
    assert is_widened(fast)
    inputs = torch.randint(-1, 2, (2, height, width, channels)).movedim(-1, 1)

    expected = plain(inputs.double())
    with (
        mock.patch("archspec.runtime.thin_conv._FEWEST_CELLS", fewest_cells),
        torch.autocast("cpu", torch.bfloat16, enabled=precision is torch.bfloat16),
    ):
        outputs = fast(inputs.float())
    assert torch.equal(outputs.double(), expected)
    weights = torch.randint_like(expected, -1, 2)
    expected.backward(weights)
    outputs.backward(weights.to(precision))
    for ours, theirs in zip(rewritten.parameters(), plain.parameters(), strict=True):
        assert torch.equal(ours.grad.double(), theirs.grad)


@pytest.mark.parametrize(
    "layers",
    [
        "conv: {out: 2, kernel: 1, activation: softmax}, maxpool: 2",
        "conv: {out: 2, kernel: 1, stride: 2}, maxpool: 2",
        "conv: {out: 2, kernel: 3, dilation: 2}, maxpool: 2",
        "conv: {out: 2, kernel: 1, groups: 2}, maxpool: 2",
        "conv: {out: 2, kernel: 3}, maxpool: 2",
        "conv: {out: 2, kernel: 4}, maxpool: {kernel: 2, ceil: true}",
        "conv: {out: 2, kernel: 4}, maxpool: {kernel: 2, padding: same}",
        "conv: {out: 2, kernel: 1}, maxpool: {kernel: 2, stride: 1}",
        "conv: {name: a, out: 2, kernel: 1}, maxpool: 2, reuse: {layer: a}",
        "conv: {name: a, out: 2, kernel: 1}, maxpool: 2, upsample: 2, add: [prev, a]",
    ],
)
def test_other_convolutions_are_left_as_they_are(layers):
    graph, module = network(layers, "[2, 24, 24]")
    assert not is_widened(FastForward(module, Program.of(graph)))
