"""A first convolution with too few filters to fill a CPU's vectors, and its 2×2 max pool.

Shifted copies of the filters make one wide, strided convolution, whose channels are the cells of
neighbouring pool windows. The pool then compares whole runs of channels.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from archspec.compiler.graph import Node
from archspec.layers.pools import MaxPool

_FILTERS_A_VECTOR, _MOST_INPUT_CHANNELS = 8, 4
_FEWEST_CELLS = 2**15  # in a batch; for fewer, arranging the filters costs more than it saves
_ABREAST = 2  # pool windows at each position of the wide convolution
# In the order in which a pool meets the cells, so that ties go the same way.
_SHIFTS = [(y, x + 2 * window) for y in (0, 1) for x in (0, 1) for window in range(_ABREAST)]


def is_thin(conv: nn.Module, pool: Node) -> bool:
    """Whether ThinConvPool can stand for `conv` and the node that reads it, and is faster."""
    if not isinstance(pool.layer, MaxPool) or not isinstance(conv, nn.Conv2d):
        return False
    (shape,), (mapped,) = pool.inputs[0].input_shapes, pool.input_shapes
    windows = pool.layer.windows(mapped)
    return (
        conv.weight.is_cpu
        and conv.out_channels < _FILTERS_A_VECTOR
        and conv.in_channels <= _MOST_INPUT_CHANNELS
        and (conv.stride, conv.dilation, conv.groups) == ((1, 1), (1, 1), 1)
        and all(window[1:] == (2, 2, 1, 0, 0, False) for window in windows)
        and mapped[2] // 2 % _ABREAST == 0
        # PyTorch's CPU kernels have faults on maps hardly larger than a strided window.
        and min(shape[1:]) >= 2 * (max(conv.kernel_size) + 2 * _ABREAST)
    )


class ThinConvPool(nn.Module):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        places = torch.arange(1, conv.weight.numel() + 1).view(conv.weight.shape)
        copies = [F.pad(places, (x, 2 * _ABREAST - 1 - x, y, 1 - y)) for y, x in _SHIFTS]
        self.places = torch.cat(copies).movedim(1, -1).contiguous()  # 0 stands for a zero weight

    def forward(self, inputs: Tensor) -> Tensor:
        conv = self.conv
        if inputs.numel() < _FEWEST_CELLS * conv.in_channels:
            return F.max_pool2d(conv(inputs), 2)
        weights = F.pad(conv.weight.flatten(), (1, 0)).index_select(0, self.places.flatten())
        filters = weights.view(self.places.shape).movedim(-1, 1)
        bias = None if conv.bias is None else conv.bias.expand(len(_SHIFTS), -1).flatten()
        cells = F.conv2d(inputs, filters, bias, (2, 2 * _ABREAST), conv.padding).movedim(1, -1)
        count, height, width, channels = cells.shape
        windows = cells.reshape(count, height * width, 4, channels // 4).movedim(-1, 1)
        pooled = F.max_pool2d(windows, (1, 4)).movedim(1, -1)
        return pooled.reshape(count, height, width * _ABREAST, conv.out_channels).movedim(-1, 1)
