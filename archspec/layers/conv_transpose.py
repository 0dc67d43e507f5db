"""The transposed convolution."""

from math import prod
from typing import NamedTuple

from pydantic import Field

from archspec.layers.base import (
    Inference,
    LayerError,
    Reach,
    Shape,
    SizeError,
    for_each_axis,
    format_shape,
    spatial_sizes,
    weight_and_bias,
)
from archspec.layers.code import Arg, TorchCode, compact, pad_argument
from archspec.layers.conv import Convolution
from archspec.layers.fields import (
    Offsets,
)
from archspec.layers.window import (
    by_axis,
    span,
    split_padding,
)


class Spread(NamedTuple):
    """One axis of a transposed convolution: the full result, less `before` and `after`."""

    size: int
    span: int
    stride: int
    before: int
    after: int
    extra: int

    @property
    def output(self) -> int:
        return (self.size - 1) * self.stride - self.before - self.after + self.span + self.extra

    def formula(self) -> str:
        cut = f"2·{self.before}" if self.before == self.after else f"{self.before} - {self.after}"
        terms = f"({self.size} - 1)·{self.stride} - {cut} + {self.span} + {self.extra}"
        return f"{terms} = {self.output}"


class ConvTranspose(Convolution):
    """A transposed convolution, which enlarges a feature map; with same, by exactly the stride."""

    kind, example = "conv_transpose", "{out: 32, kernel: 2, stride: 2}"

    output_padding: Offsets = Field(0, description="Cells added at the end of the output.")

    def spreads(self, shape: Shape) -> tuple[Spread, ...]:
        keys = ("kernel", "stride", "dilation", "padding", "output_padding")
        axes = (for_each_axis(key, getattr(self, key), shape) for key in keys)
        spreads = []
        for size, k, s, d, p, extra in zip(spatial_sizes(self.kind, shape), *axes, strict=True):
            limit = 1 if p == "same" else max(s, d)
            if extra >= limit:
                rule = "0 with same" if p == "same" else "smaller than the stride or the dilation"
                hint = f"use output_padding: {limit - 1}"
                raise LayerError("bad-value", f"output_padding must be {rule}", hint, keys[-1])
            f = span(k, d)
            cut = (*split_padding(max(0, f - s)), max(0, s - f)) if p == "same" else (p, p, extra)
            spreads.append(Spread(size, f, s, *cut))
        return tuple(spreads)

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        spreads, channels = self.spreads(shape), self.channels(shape)
        for spread in spreads:
            if spread.output < 1:
                message = f"padding cuts away all of {format_shape(shape)}: {spread.formula()}"
                raise SizeError("input-too-small", message, "use padding: 0", "padding")
        weight = (channels.input, channels.output // channels.groups, *self.kernel_sizes(shape))
        return Inference(
            (channels.output, *(spread.output for spread in spreads)),
            weight_and_bias(weight, channels.output * self.bias, trainable=True),
            prod(weight) * prod(shape[1:]),
        )

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        spreads = self.spreads(shape)
        extra = Arg("output_padding", compact(tuple(s.extra for s in spreads)), 0, "output_padding")
        module = self.constructor("ConvTranspose", shape, tuple(s.before for s in spreads), extra)
        if any(spread.before != spread.after for spread in spreads):
            trim = pad_argument(tuple((0, spread.before - spread.after) for spread in spreads))
            return TorchCode(module, "F.pad({layer}({0}), {pad})", (trim,))
        return TorchCode(module)

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        spreads = self.spreads(shape)
        return tuple(Reach(1, s.before - s.span + s.stride, s.before, s.stride) for s in spreads)

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        (shape,) = shapes
        sizes = by_axis([[spread.formula()] for spread in self.spreads(shape)])
        return sizes + self.cost_lines(shape, shape[1:])
