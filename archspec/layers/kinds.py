"""Every layer kind, by its name in a spec."""

from archspec.layers.activations import ACTIVATIONS
from archspec.layers.base import Layer
from archspec.layers.conv import Conv
from archspec.layers.conv_transpose import ConvTranspose
from archspec.layers.fc import FullyConnected
from archspec.layers.merges import Add, Concat, Mul, Sub
from archspec.layers.norms import BatchNorm, GroupNorm, LayerNorm, LocalResponseNorm
from archspec.layers.pools import AdaptiveAvgPool, AvgPool, GlobalAvgPool, GlobalMaxPool, MaxPool
from archspec.layers.regularizers import Dropout, DropPath, Scale
from archspec.layers.reshaping import Flatten, Reshape, Shuffle, Slice
from archspec.layers.resizing import Crop, Pad, Upsample

_CLASSES: tuple[type[Layer], ...] = (
    *(Conv, ConvTranspose, FullyConnected),
    *(MaxPool, AvgPool, GlobalAvgPool, GlobalMaxPool, AdaptiveAvgPool),
    *(BatchNorm, LayerNorm, GroupNorm, LocalResponseNorm),
    *ACTIVATIONS.values(),
    *(Dropout, DropPath, Scale),
    *(Flatten, Reshape, Shuffle, Slice, Pad, Crop, Upsample),
    *(Add, Sub, Mul, Concat),
)
KINDS: dict[str, type[Layer]] = {layer.kind: layer for layer in _CLASSES}


def main_argument(kind: type[Layer]) -> str | None:
    """The argument that a bare number or list fills."""
    if kind.merges:
        return "from"
    return next(iter(kind.model_fields), None) if kind.has_main else None
