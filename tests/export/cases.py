"""Layers with every option, and modules whose comparison can fail."""

import random

import torch
from torch import nn

import archspec
from tests.calibration import calibrate, sample_inputs
from tests.random_specs import ACTIVATIONS, SINGLE_INPUT_KINDS, as_text, random_input, random_layer

INPUTS = {
    0: "[4]",
    1: "{channels: 4, length: 12}",
    2: "{channels: 4, height: 8, width: 7}",
    3: "{channels: 4, depth: 4, height: 7, width: 6}",
}
FOR_ANY_RANK = [
    *ACTIVATIONS,
    *("leaky_relu: 0.2", "leaky_relu: -0.5", "elu: 0.5", "gelu: tanh"),
    *("fc: 5", "fc: {out: 5, bias: false, activation: softmax}", "flatten"),
    "fc: {out: 3, activation: {leaky_relu: 0.3}, trainable: false, init: orthogonal}",
    *("batchnorm", "batchnorm: {eps: 0.1, momentum: 0.3, affine: false, activation: hardswish}"),
    *("layernorm", "layernorm: {eps: 0.1, bias: false}", "layernorm: {elementwise_affine: false}"),
    *("groupnorm: 1", "groupnorm: {num_groups: 2, eps: 0.1, affine: false}"),
    *("mish", "dropout: {channels: true}"),
    *("dropout", "drop_path", "scale: 0.5", "shuffle: 2", "slice: [1, 3]"),
    *("reshape: [-1]", "reshape: [2, -1]", "reshape: [-1, 1, 2]", "reshape: [1, 2, -1, 2]"),
    "seq: [tanh, {sub: [input, prev]}]",
    "seq: [{tanh: {name: t}}, sigmoid, {sub: {from: [t, input, prev], activation: relu}}]",
    "seq: [{tanh: {name: t}}, sigmoid, {add: [t, input, prev]}]",
    "seq: [{slice: [0, 1]}, {mul: [prev, input]}]",
    "seq: [{flatten: {name: a}}, {fc: {out: 3, from: input}}, {concat: [a, prev]}, {fc: 2}]",
]
FOR_MAPS = [
    *("conv: 3", "conv: {out: 3, padding: 1, activation: log_softmax}"),
    *("conv: {out: 3, stride: 2, padding: 1}", "conv: {out: 3, stride: 2, padding: same}"),
    *("conv: {out: 3, kernel: 4, padding: same}", "conv: {out: 3, kernel: 1, padding: 2}"),
    "conv: {out: 3, dilation: 2, padding: 2, bias: false}",
    "conv: {out: 3, kernel: 2, dilation: 2, stride: 2, padding: same, activation: relu}",
    *("conv: {out: 6, groups: 2}", "conv: {out: 8, groups: depthwise}"),
    *("conv: {groups: depthwise, stride: 2, padding: 1}", "conv: {out: 2, trainable: false}"),
    "conv_transpose: {out: 3, kernel: 2, stride: 2}",
    "conv_transpose: {out: 3, stride: 2, padding: 1, output_padding: 1, activation: tanh}",
    "conv_transpose: {out: 3, kernel: 4, stride: 2, padding: 1, bias: false}",
    "conv_transpose: {out: 3, stride: 3, output_padding: 2}",
    "conv_transpose: {out: 3, kernel: 1, stride: 3}",
    "conv_transpose: {out: 3, dilation: 2, padding: 1}",
    "conv_transpose: {out: 3, kernel: 2, dilation: 3, padding: same}",
    *(f"conv_transpose: {{out: 2, kernel: {k}, stride: 2, padding: same}}" for k in (1, 3, 4)),
    *(
        f"{pool}: {options}"
        for pool in ("maxpool", "avgpool")
        for options in (
            "2",
            "{kernel: 3, stride: 2, padding: 1}",
            "{kernel: 3, stride: 1, padding: same}",
            "{kernel: 2, stride: 1, padding: same}",
            "{kernel: 5, stride: 2, padding: same}",
            "{kernel: 3, stride: 2, ceil: true}",
            "{kernel: 3, stride: 3, padding: 1, ceil: true}",
            "{kernel: 4, stride: 3, padding: 2, ceil: true}",
            "{kernel: 1, stride: 2, ceil: true}",
        )
    ),
    "avgpool: {kernel: 3, stride: 2, padding: 1, count_padding: false}",
    "avgpool: {kernel: 3, stride: 2, padding: 1, count_padding: false, ceil: true}",
    "seq: [relu, {maxpool: {kernel: 3, stride: 2, padding: 1}}]",
    *("global_avgpool", "global_maxpool", "seq: [global_avgpool, {mul: [input, prev]}]"),
    *("adaptive_avgpool: 1", "adaptive_avgpool: 3", "adaptive_avgpool: 9"),
    *("lrn: {size: 3, alpha: 0.5}", "lrn: {size: 2, alpha: 2, beta: 0.6, k: 2}"),
    *("pad: 1", "pad: {amount: 2, value: -1.5}", "crop: 1"),
    *(f"pad: {{amount: 2, mode: {mode}}}" for mode in ("reflect", "replicate", "circular")),
    *("upsample: 2", "upsample: {scale: 3, mode: linear}"),
    "upsample: {mode: linear, align_corners: true}",
    *(
        f"seq: [{{crop: 1}}, {{{layer}}}, {{concat: [input, prev]}}]"
        for layer in (
            "upsample: {like: input}",
            "upsample: {like: input, mode: linear}",
            "pad: {like: input}",
        )
    ),
]
FOR_IMAGES = [
    "conv: {out: 3, kernel: [1, 3], stride: [2, 1], padding: [0, 1]}",
    "conv: {groups: depthwise, stride: [2, 1]}",
    "conv: {weights: [sobel_x, prewitt_y]}",
    "conv: {weights: [[1, 2], [3, 4], [5, 6]], groups: depthwise}",
    "conv_transpose: {out: 2, kernel: [2, 3], stride: [3, 2], padding: [0, 1]}",
    *("pad: [[0, 1], [2, 0]]", "crop: [[0, 1], [2, 0]]", "maxpool: [2, 3]"),
    *("upsample: {scale: [2, 3], mode: bicubic}", "upsample: {mode: bicubic, align_corners: true}"),
]
LAYERS = {
    0: FOR_ANY_RANK,
    1: FOR_ANY_RANK + FOR_MAPS,
    2: FOR_ANY_RANK + FOR_MAPS + FOR_IMAGES,
    3: FOR_ANY_RANK + FOR_MAPS,
}
SHARING = """
inputs: {left: {channels: 2, height: 6, width: 4}, right: {channels: 2, height: 4, width: 6}}
blocks:
  tower:
    params: {width}
    layers: [{conv: {out: $width, padding: 1}}, batchnorm, {fc: {out: 4, activation: tanh}}]
layers:
  - tower: {name: first, from: left, width: 3}
  - reuse: {name: second, layer: first, from: right}
  - fc: {name: step, out: 4, activation: tanh}
  - reuse: {layer: step, repeat: 3}
  - sub: {name: gap, from: [first, prev]}
outputs: [gap, second]
"""
AWKWARD_NAMES = r"""
name: '<a> & "b": {c} / \ \"\"\" 网络'
inputs: {entrée: [2, 5, 5]}
blocks:
  range:
    params: {name_, layers: 2, x: 1}
    layers: [{conv: {name: keras, out: $layers, kernel: $x, repeat: $name_}}, {add: [input, prev]}]
layers:
  - conv: {name: activation, out: 2, kernel: 1}
  - relu
  - range: {name: 卷积, name_: 3}
  - range: {name: a, name_: 2}
  - conv: {name: a_keras_0, out: 2, kernel: 1}
  - conv: {name: inputs, out: 2, kernel: 1}
  - conv: {name: model, out: 2, kernel: 1}
  - add: [activation, inputs, model, entrée]
"""


def single_layer(rank, layer):
    return archspec.loads(f"input: {INPUTS[rank]}\nlayers:\n  - {layer}")


def side_by_side(shape, layers):
    """One network in which each layer reads the input and is an output."""
    lines = [f"  - seq: {{name: o{i}, from: input, layers: [{x}]}}" for i, x in enumerate(layers)]
    names = ", ".join(f"o{i}" for i in range(len(layers)))
    return archspec.loads(f"input: {shape}\nlayers:\n" + "\n".join(lines) + f"\noutputs: [{names}]")


def valid(specs):
    for spec in specs:
        try:
            yield archspec.loads(as_text(spec))
        except archspec.SpecError:
            continue


def random_layers(seed):
    rng = random.Random(seed)
    rank = rng.randint(1, 3)
    shape = random_input(rng, rank)
    kinds = [kind for kind in SINGLE_INPUT_KINDS if kind not in ACTIVATIONS]
    kinds += ["conv", "conv_transpose", "maxpool", "avgpool"] * 4
    return valid({"input": shape, "layers": [random_layer(rng, kind, rank)]} for kind in kinds)


def random_inputs(net, batch, seed=1):
    nodes = enumerate(net.graph.inputs)
    return [sample_inputs(node.shape, batch, 10 * seed + index) for index, node in nodes]


def telling_module(net):
    """Its outputs depend on its inputs and on every tensor, so that a wrong export shows."""
    torch.manual_seed(0)
    module = net.to_torch()
    for name, tensor in module.named_parameters():
        if tensor.ndim > 1 and tensor.requires_grad:
            nn.init.kaiming_normal_(tensor, nonlinearity="relu" if tensor.ndim > 2 else "linear")
        elif tensor.ndim == 1 and name.endswith("weight"):
            nn.init.uniform_(tensor, 0.5, 1)
    calibrate(_Unpacking(module), random_inputs(net, 4))
    return module


class _Unpacking(nn.Module):
    def __init__(self, module):
        super().__init__()
        self.module = module

    def forward(self, inputs):
        return self.module(*inputs)


def assert_same_outputs(net, module, exported, batch=3):
    inputs = random_inputs(net, batch, seed=2)
    with torch.no_grad():
        expected = module(*inputs)
    expected = expected if isinstance(expected, tuple) else (expected,)
    for node, given, wanted in zip(net.graph.outputs, exported(inputs), expected, strict=True):
        tolerance = 1e-4 * max(1, wanted.abs().max().item())
        assert given.shape == wanted.shape, node.place.text
        assert (torch.as_tensor(given) - wanted).abs().max() <= tolerance, node.place.text
    return expected
