"""Convolutions that PyTorch's float32 CPU kernels get wrong, and a way around those kernels.

Both faults are in oneDNN with AVX-512, as PyTorch 2.11 to 2.14 ship it. It has no float64
kernels, so a layer computed in float64 takes PyTorch's own, backwards too.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from archspec.compiler.graph import Graph, Node


def around_faulty_kernels(module: nn.Module, graph: Graph) -> nn.Module:
    """The module itself, whose convolutions at risk now compute in float64 on a CPU."""
    for node in graph.nodes:
        if node.kind in ("conv", "conv_transpose"):
            conv: Any = module.get_submodule(node.key)
            if _is_shallow_volume(conv, node) or _is_single_column(conv, node):
                conv.forward = partial(_in_float64, conv)
    return module


def _is_shallow_volume(conv: Any, node: Node) -> bool:
    """Gives wrong weight gradients or a crash, as kernel 7, stride 2, padding 3 on 7 slices."""
    if len(conv.stride) < 3 or conv.stride[0] == 1 or conv.padding[0] <= conv.stride[0]:
        return False
    depth = max(node.input_shapes[0][1], (node.shape or ())[1])
    return bool(depth <= conv.dilation[0] * conv.kernel_size[0] + 2 * conv.stride[0])


def _is_single_column(conv: Any, node: Node) -> bool:
    """Gives wrong outputs, channels last: one channel, a stride only across, and one column."""
    sides = (node.input_shapes[0], node.shape or ())
    whole, strided = sides[::-1] if conv.transposed else sides
    return bool(whole[0] == conv.groups and strided[-1] == 1 and len(set(conv.stride)) > 1)


def _in_float64(conv: Any, x: Tensor) -> Tensor:
    if not x.is_cpu:
        return type(conv).forward(conv, x)  # type: ignore[no-any-return]
    bias = None if conv.bias is None else conv.bias.double()
    window = (conv.stride, conv.padding, conv.dilation, conv.transposed, conv.output_padding)
    return torch.convolution(x.double(), conv.weight.double(), bias, *window, conv.groups).float()
