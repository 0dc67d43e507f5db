"""Layers that rearrange or select values."""

from math import prod
from typing import Annotated, Any

from pydantic import Field, PlainValidator, WithJsonSchema

from archspec.layers.base import (
    Inference,
    Layer,
    LayerError,
    Reach,
    Shape,
    format_shape,
    format_value,
    require_divisible,
)
from archspec.layers.code import Arg, Call, TorchCode
from archspec.layers.fields import Positive, ValueProblem, integer_schema, whole_number


def flatten_lines(shape: Shape) -> list[tuple[str, str]]:
    return [("flatten", f"{'·'.join(map(str, shape))} = {prod(shape)}")] if len(shape) > 1 else []


class Flatten(Layer):
    """Lays a feature map out as a vector, channel by channel."""

    kind, family = "flatten", "shape"

    def infer(self, *shapes: Shape) -> Inference:
        return Inference((prod(shapes[0]),))

    def torch(self, *shapes: Shape) -> TorchCode:
        return TorchCode(Call("nn.Flatten"))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return None

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        return flatten_lines(shapes[0])


def _target_shape(value: Any) -> Shape:
    sizes = tuple(whole_number(n, -1) for n in (value if isinstance(value, list) else [value]))
    if not 1 <= len(sizes) <= 4 or 0 in sizes or sizes.count(-1) > 1:
        raise ValueProblem("must be one to four sizes, without the batch; one may be -1")
    return sizes


class Reshape(Layer):
    """Gives the same values another shape."""

    kind, family, example = "reshape", "shape", "[16, 7, 7]"

    shape: Annotated[
        Shape,
        PlainValidator(_target_shape),
        WithJsonSchema({"type": ["integer", "array"], "items": integer_schema(-1)}),
    ] = Field(description="The new shape, without the batch; -1 stands for the rest.")

    def infer(self, *shapes: Shape) -> Inference:
        count, stated = prod(shapes[0]), abs(prod(self.shape))
        result = tuple(count // stated if size == -1 else size for size in self.shape)
        if prod(result) != count:
            area = prod(self.shape[1:])
            fits = area > 0 and count % area == 0
            meant = (count // area, *self.shape[1:]) if fits else shapes[0]
            raise LayerError(
                "shape-mismatch",
                f"reshape gets {count:,} values, which do not fit {format_value(self.shape)}",
                f"the sizes must multiply to {count}, as in reshape: {format_value(meant)}",
            )
        return Inference(result)

    def torch(self, *shapes: Shape) -> TorchCode:
        shape = Arg("shape", (-1, *self.infer(*shapes).shape))
        return TorchCode(None, "{0}.reshape({shape})", (shape,))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return None


class Shuffle(Layer):
    """Interleaves groups of channels, as in ShuffleNet."""

    kind, family, example = "shuffle", "shape", "2"

    groups: Positive = Field(description="The number of groups; it must divide the channels.")

    def infer(self, *shapes: Shape) -> Inference:
        require_divisible("groups", self.groups, shapes[0][0], "channels")
        return Inference(shapes[0])

    def torch(self, *shapes: Shape) -> TorchCode:
        forward = "{0}.unflatten(1, ({groups}, -1)).transpose(1, 2).flatten(1, 2)"
        return TorchCode(None, forward, (Arg("groups", self.groups, origin="groups"),))


def _channel_range(value: Any) -> tuple[int, int]:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueProblem("must be [start, stop]")
    start = whole_number(value[0], 0)
    return start, whole_number(value[1], start + 1)


class Slice(Layer):
    """Takes a range of channels."""

    kind, family, example = "slice", "shape", "[0, 16]"

    channels: Annotated[
        tuple[int, int],
        PlainValidator(_channel_range),
        WithJsonSchema({"type": "array", "items": integer_schema(0), "minItems": 2, "maxItems": 2}),
    ] = Field(description="[start, stop], counted from 0; stop is left out.")

    def infer(self, *shapes: Shape) -> Inference:
        (shape,), (start, stop) = shapes, self.channels
        if stop > shape[0]:
            raise LayerError(
                "shape-mismatch",
                f"slice ends at channel {stop}, but its input {format_shape(shape)} has {shape[0]}",
                f"use slice: [{min(start, shape[0] - 1)}, {shape[0]}]",
            )
        return Inference((stop - start, *shape[1:]))

    def torch(self, *shapes: Shape) -> TorchCode:
        slots = (Arg("start", self.channels[0]), Arg("stop", self.channels[1]))
        return TorchCode(None, "{0}[:, {start}:{stop}]", slots)
