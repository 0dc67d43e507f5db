"""Wiring, blocks, expressions and overrides."""

import pickle

import pytest
import torch
from torchvision.models._utils import _make_divisible

import archspec
from archspec.language.expressions import round8


def value_of(expression, **variables):
    text = "vars: {a: 6, b: 4, xs: [2, 5], word: relu}\ninput: [1]\nlayers: [relu]"
    return archspec.loads(text.replace("}", f", result: '{expression}'}}"), **variables).vars[
        "result"
    ]


def codes(text, **overrides):
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads(text, **overrides)
    return [found.code for found in caught.value.diagnostics]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("$a + $b * 2", 14),
        ("($a - $b) ** 3 % 5", 3),
        ("$a / $b", 1.5),
        ("-$a // $b", -2),
        ("1 < $b < $a and not $a == $b", True),
        ("silu if $word == relu else tanh", "silu"),
        ("$xs[-1] + len($xs) + sum($xs)", 14),
        ("min($a, $b) + max($xs) + abs(-1)", 10),
        ("ceil($a / $b) + floor($a / $b) + round(2.6) + int(1.9) * $b", 10),
        ("[$a, 1e-1 * 10]", [6, 1.0]),
        ("round8($a * 3)", 24),
    ],
)
def test_expressions(expression, value):
    assert value_of(expression) == value


@pytest.mark.parametrize(
    "expression",
    [
        '__import__("os").getpid() + $a',
        "$a.real",
        "(lambda: $a)()",
        "[n for n in $xs]",
        "$word * 9",
        "$xs * 9",
        "$xs[2]",
        "$a / 0",
        "$a ^ 2",
        "${a}",
        "2$a",
        "$a + b",
        "$a == typo",
        "(-$a) ** 0.5",
    ],
)
def test_what_expressions_refuse(expression):
    with pytest.raises(archspec.SpecError) as caught:
        value_of(expression)
    assert [found.code for found in caught.value.diagnostics] == ["bad-expression"]


def test_round8_is_torchvisions():
    assert all(round8(n / 4) == _make_divisible(n / 4, 8) for n in range(1, 2000))


def test_automatic_names_step_around_given_ones():
    layers = """
      [batchnorm, batchnorm: {name: bn2}, batchnorm,
       seq: [relu, relu: {name: b}], relu: {repeat: 2}]"""
    names = [layer.name for layer in archspec.loads(f"input: [2]\nlayers: {layers}").layers]
    assert names == ["bn1", "bn2", "bn3", "seq1.0", "seq1.b", "relu1.0", "relu1.1"]


def test_several_inputs_and_outputs():
    network = archspec.loads("""
        inputs: {left: [3], right: [3]}
        layers:
          - fc: {out: 2, name: embed, from: left}
          - reuse: {layer: embed, from: right, name: other}
          - sub: {from: [embed, other], name: gap}
        outputs: [gap, embed]
    """)
    module, left, right = network.to_torch(), torch.randn(4, 3), torch.randn(4, 3)
    gap, embed = module(left, right)
    torch.testing.assert_close(gap, (left - right) @ module.embed.weight.T)
    torch.testing.assert_close(embed, module.embed(left))
    assert set(network.to_networkx().edges) == {
        *(("left", "embed"), ("right", "other"), ("embed", "gap"), ("other", "gap"))
    }


def test_a_name_inside_a_seq_is_seen_outside_and_like_takes_its_size():
    network = archspec.loads("""
        input: [1, 9, 9]
        layers:
          - seq: [relu: {name: skip}, maxpool: 2]
          - upsample: 2
          - pad: {like: skip, name: padded}
          - concat: [prev, skip]
          - upsample: 3
          - crop: {like: skip}
          - maxpool: 4
          - upsample: {like: input, mode: bilinear}
        outputs: [prev, padded]
    """)
    last, padded = network.to_torch()(torch.ones(1, 1, 9, 9))
    assert last.shape == (1, 2, 9, 9)
    assert padded[0, 0, 0].tolist() == [1] * 8 + [0]


def test_overrides():
    base = archspec.load("resnet18")
    small = base.with_vars(classes=10, input=(3, 64, 64))
    assert (small.layers[0].shape, small.layers[-1].shape) == ((64, 32, 32), (10,))
    assert base.layers[-1].shape == (1000,)
    assert archspec.load("lenet5", **{"train.lr": 1e-4}).train.lr == 0.0001
    assert archspec.load("lenet5", **{"layers.0.conv.out": 8}).layers[0].shape == (8, 28, 28)
    with pytest.raises(archspec.SpecError, match="did you mean classes"):
        archspec.load("lenet5", clases=3)
    with pytest.raises(archspec.SpecError, match=r"did you mean train\.lr"):
        archspec.load("lenet5", lr=3)


@pytest.mark.parametrize("name", ["resnet18", "mnist_wide", "edges", "siamese", "efficientnet_b0"])
def test_a_spec_written_back_is_the_same_network(name):
    network = archspec.load(name, name='<a> & "b": {c} $5 # 网络')
    again = archspec.loads(network.to_yaml())
    assert (str(again), again.train) == (str(network), network.train)
    assert again.name == '<a> & "b": {c} $5 # 网络'


def test_layers_that_never_run_are_checked_too():
    text = """
        input: [2]
        blocks: {b: {layers: [fc: {out: 0}, relu: {from: z}]}}
        layers: [fc: {uot: 1, if: false}]
    """
    assert codes(text) == ["bad-value", "unknown-name", "unknown-key"]


def test_networks_and_errors_cross_process_boundaries():
    network = archspec.load("resnet18", classes=3)
    assert str(pickle.loads(pickle.dumps(network))) == str(network)
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads("input: [2]\nlayers: [fcc]")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
