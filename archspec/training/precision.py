"""Where training may compute in bfloat16, and where that is faster."""

from math import prod

import torch

from archspec.compiler.graph import Graph, Node
from archspec.layers.base import for_each_axis
from archspec.layers.conv import Convolution

# Below these, converting to bfloat16 costs a CPU more than the faster arithmetic saves.
_CPU_MACS, _CPU_MACS_A_VALUE = 10_000_000, 50


def unsafe_in_bfloat16(device: torch.device, graph: Graph) -> Node | None:
    """A layer whose result PyTorch's CPU kernels can get wrong in bfloat16, without an error.

    In PyTorch 2.14 that is a convolution in 3-D, or on a map hardly larger than its window.
    """
    for node in graph.nodes if device.type == "cpu" else ():
        if isinstance(layer := node.layer, Convolution):
            (shape,) = node.input_shapes
            strides = for_each_axis("stride", layer.stride, shape)
            dilations = for_each_axis("dilation", layer.dilation, shape)
            axes = zip(shape[1:], layer.kernel_sizes(shape), strides, dilations, strict=True)
            if len(shape) > 3 or any(n < max(d * (k - 1) + 1, 2 * s) for n, k, s, d in axes):
                return node
    return None


def bfloat16_pays(device: torch.device, graph: Graph) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu" or not torch.cpu._is_avx512_bf16_supported():
        return False
    values = sum(prod(node.shape or ()) for node in graph.nodes)
    is_large = graph.macs >= max(_CPU_MACS, _CPU_MACS_A_VALUE * values)
    return is_large and unsafe_in_bfloat16(device, graph) is None
