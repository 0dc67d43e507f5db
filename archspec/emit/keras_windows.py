"""Convolutions and pools in Keras, which pads only as `valid` or `same`."""

from collections.abc import Sequence
from typing import Any

from archspec.compiler.graph import Node
from archspec.emit.keras_initializers import initializers
from archspec.emit.keras_steps import (
    MINUS_INFINITY,
    Pairs,
    Step,
    Style,
    Unsuitable,
    Unsupported,
    border,
    function,
    layer,
    padded,
    weighted,
)
from archspec.layers.base import Shape, for_each_axis
from archspec.layers.code import INPUT_CHANNELS, Arg, Call, compact
from archspec.layers.conv import Conv
from archspec.layers.conv_transpose import ConvTranspose
from archspec.layers.kernels import as_filters
from archspec.layers.pools import AvgPool, MaxPool
from archspec.layers.window import paddings, slide


def _padding(style: Style, pairs: Pairs, asked_same: bool, equals_same: bool) -> Arg:
    """Keras's own argument; in the explicit style, the caller pads."""
    if style.padding == "valid" and (asked_same or any(map(any, pairs))):
        raise Unsuitable
    if style.padding == "same" and not equals_same:
        raise Unsuitable
    return Arg("padding", "same" if style.padding == "same" else "valid", "valid")


def _has_stride_and_dilation(strides: Sequence[int], dilations: Sequence[int]) -> bool:
    return max(strides) > 1 and max(dilations) > 1


def conv_steps(conv: Conv, shape: Shape, style: Style) -> list[Step]:
    windows, channels = conv.windows(shape), conv.channels(shape)
    rank, pairs, strides = len(windows), paddings(windows), [w.stride for w in windows]
    # Keras refuses the two together, so the stride becomes a step of its own.
    subsample = _has_stride_and_dilation(strides, [w.dilation for w in windows])
    keeps_size = all(w.stride == 1 and 2 * w.before == w.span - 1 for w in windows)
    asked_same = conv.padding == "same"
    padding = _padding(style, pairs, asked_same, (asked_same or keeps_size) and not subsample)
    window = (
        Arg("kernel_size", compact(conv.kernel_sizes(shape)), origin="kernel"),
        Arg("strides", 1 if subsample else conv.stride, 1, "stride"),
        padding,
        Arg("dilation_rate", conv.dilation, 1, "dilation"),
    )
    depthwise = (
        not style.general
        and 1 < channels.groups == channels.input == channels.output
        and rank < 3
        and len(set(strides)) == 1  # TensorFlow's rule
        and not conv.weights
        and not (conv.init and conv.init.weights and conv.init.weights.name == "orthogonal")
    )
    fixed = None
    if conv.weights:
        fixed = Call("fixed", (Arg("filters", as_filters(conv.weights, shape)),))
    options = (
        Arg("use_bias", conv.has_bias, True, "bias"),
        *initializers(conv.init, conv.has_bias, depthwise, fixed),
        Arg("trainable", conv.is_trainable, True, "trainable"),
    )
    if depthwise:
        steps = [weighted(f"DepthwiseConv{rank}D", *window, *options)]
    else:
        filters = Arg("filters", channels.output, origin="out" if conv.out else INPUT_CHANNELS)
        origin = INPUT_CHANNELS if conv.groups == "depthwise" else "groups"
        groups = Arg("groups", channels.groups, 1, origin)
        steps = [weighted(f"Conv{rank}D", filters, *window, groups, *options)]
    if style.padding == "explicit":
        steps.insert(0, padded(pairs, 0))
    if subsample:
        stride = Arg("strides", conv.stride, None, "stride")
        steps.append(layer(f"MaxPooling{rank}D", Arg("pool_size", 1), stride))
    return steps


def conv_transpose_steps(conv: ConvTranspose, shape: Shape, style: Style) -> list[Step]:
    spreads, channels = conv.spreads(shape), conv.channels(shape)
    if channels.groups > 1:
        raise Unsupported("Keras has no conv_transpose with groups", "use groups: 1")
    dilations = for_each_axis("dilation", conv.dilation, shape)
    if _has_stride_and_dilation([spread.stride for spread in spreads], dilations):
        message = "Keras has no conv_transpose with both a stride and a dilation"
        raise Unsupported(message, "use dilation: 1 and a larger kernel")
    # The full result is lengthened by `output_padding`, or cropped, to PyTorch's.
    cuts = tuple((s.before, max(0, s.after - s.extra)) for s in spreads)
    extra: Any = compact(tuple(max(0, s.extra - s.after) for s in spreads))
    if conv.padding == "same" or (extra == 0 and all(s.span >= s.stride for s in spreads)):
        extra = None
    if any(max(0, s.extra - s.after) >= s.stride for s in spreads):
        message = "Keras needs an output_padding that is smaller than the stride"
        raise Unsupported(message, "use dilation: 1, and pad after this layer")
    padding = _padding(style, cuts, conv.padding == "same", conv.padding == "same")
    step = weighted(
        f"Conv{len(spreads)}DTranspose",
        Arg("filters", channels.output, origin="out" if conv.out else INPUT_CHANNELS),
        Arg("kernel_size", conv.kernel, origin="kernel"),
        Arg("strides", conv.stride, 1, "stride"),
        padding,
        Arg("output_padding", extra, None),
        Arg("dilation_rate", conv.dilation, 1, "dilation"),
        Arg("use_bias", conv.bias, True, "bias"),
    )
    return [step, border("Cropping", cuts, "padding")] if style.padding == "explicit" else [step]


def pool_steps(pool: MaxPool | AvgPool, node: Node, style: Style) -> list[Step]:
    (shape,) = node.input_shapes
    windows = pool.windows(shape)
    # With ceil, the last window may hang over the padding.
    overhangs = [max(0, (w.output - 1) * w.stride - w.travel) for w in windows]
    pairs = tuple((w.before, w.after + more) for w, more in zip(windows, overhangs, strict=True))
    counted = isinstance(pool, AvgPool) and pool.count_padding and pool.padding != "same"
    equals_same = (
        pairs == paddings(slide(shape, pool.kernel, pool.stride or pool.kernel, "same"))
        and not (counted and any(map(any, paddings(windows))))
        and not (isinstance(pool, AvgPool) and pool.is_too_thin(shape))  # for the torch backend
    )
    step = layer(
        f"{'Max' if isinstance(pool, MaxPool) else 'Average'}Pooling{len(windows)}D",
        Arg("pool_size", pool.kernel, origin="kernel"),
        Arg("strides", pool.stride, None, "stride"),
        _padding(style, pairs, pool.padding == "same", equals_same),
    )
    if style.padding != "explicit":
        return [step]
    if isinstance(pool, MaxPool):
        harmless = 0 if _follows_relu(node) and not style.general else MINUS_INFINITY
        return [padded(pairs, harmless), step]
    if counted and not any(overhangs) and not style.general:
        return [padded(pairs, 0), step]
    ignored = padded(tuple((0, more) for more in overhangs) if counted else pairs, 0)
    mean = function("mean_without_padding", Arg("padding", ignored.call), Arg("pool", step.call))
    return [padded(paddings(windows), 0), mean] if counted else [mean]


def _follows_relu(node: Node) -> bool:
    source = node.inputs[0].layer
    return source is not None and (source.applied_activation or source).kind in ("relu", "relu6")
