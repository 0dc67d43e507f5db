"""The words on a layer or a block."""

from collections.abc import Sequence
from typing import NamedTuple

from archspec.compiler.graph import Group, Node
from archspec.layers.base import Shape, for_each_axis, format_shape
from archspec.layers.conv import Conv, Convolution
from archspec.layers.fc import FullyConnected
from archspec.layers.pools import Pool
from archspec.views.pictures.lettering import clipped
from archspec.views.rows import call_settings

SYMBOLS = {"add": "⊕", "sub": "⊖", "mul": "⊗"}


class Caption(NamedTuple):
    heading: str
    details: tuple[str, ...] = ()


def shape_label(shape: Shape | None) -> str:
    return format_shape(shape) if shape else "?"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def kernel_of(node: Node) -> Shape:
    """The window's size on each axis; empty for a layer without one."""
    layer = node.layer
    if not isinstance(layer, Convolution | Pool):
        return ()
    if isinstance(layer, Conv) and layer.weights:
        return node.tensors[0].shape[2:] if node.tensors else ()
    if isinstance(layer.kernel, tuple):
        return layer.kernel
    return for_each_axis("kernel", layer.kernel, (node.input_shapes or [(1, 1)])[0])


def _sizes(value: int | tuple[int, ...]) -> str:
    return format_shape(value) if isinstance(value, tuple) else str(value)


def layer_caption(node: Node) -> Caption:
    layer = node.layer
    if layer is None:
        return Caption(clipped(node.kind, 24))
    if isinstance(layer, FullyConnected):
        out, *others = layer.own_settings()
        return Caption(f"fc {out}", tuple(others))
    if not isinstance(layer, Convolution | Pool):
        return Caption(node.kind, tuple(clipped(word, 32) for word in layer.own_settings()))
    kernel = kernel_of(node)
    # In 1-D, "conv 3" would read as the third convolution, or as three filters.
    heading = f"{node.kind} {'k' * (len(kernel) == 1)}{format_shape(kernel)}".rstrip()
    if isinstance(layer, Pool):
        return Caption(heading, (f"stride {_sizes(layer.stride or layer.kernel)}",))
    filters = node.shape[0] if node.shape else layer.out
    details = [plural(filters, "filter")] if filters else []
    if layer.stride != 1:
        details.append(f"stride {_sizes(layer.stride)}")
    if layer.dilation != 1:
        details.append(f"dilation {_sizes(layer.dilation)}")
    if layer.groups == "depthwise" or 1 != layer.groups == filters:
        details.append("depthwise")
    elif layer.groups != 1:
        details.append(f"{layer.groups} groups")
    details += [word for word in layer.own_settings() if word in ("fixed kernels", "frozen")][:1]
    return Caption(heading, tuple(details))


def strip_caption(node: Node) -> str:
    """For a layer that is drawn as a strip under the one before it."""
    chance = getattr(node.layer, "p", None)
    return node.kind if chance is None else f"{node.kind} {chance:.2g}"


def block_title(call: Group) -> str:
    assert call.entry is not None
    return call.block or ("seq" if call.entry.key.isdecimal() else call.entry.key)


def block_caption(calls: Sequence[Group]) -> Caption:
    details = [clipped(word.removesuffix(" true"), 56) for word in call_settings(calls)]
    return Caption(
        clipped(block_title(calls[0]), 32), tuple(details[:8] + ["…"] * bool(details[8:]))
    )
