"""Layers that change a feature map's size without weights: pad, crop and upsample."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from archspec.layers.base import (
    Inference,
    Layer,
    LayerError,
    Reach,
    Shape,
    SizeError,
    for_each_axis,
    format_shape,
    spatial_sizes,
)
from archspec.layers.code import Arg, Call, TorchCode, compact, pad_argument
from archspec.layers.fields import (
    AnyCase,
    Float32,
    Sizes,
    ValueProblem,
    per_axis,
    whole_number,
)
from archspec.layers.window import split_padding

_LIKE = "The name of an earlier layer whose size to take."


class Resizing(Layer):
    """A layer that takes an amount, or the size of another layer."""

    family = "shape"

    @model_validator(mode="after")
    def _require_one_way(self) -> Self:
        main = next(iter(type(self).model_fields))
        if "like" in self.model_fields_set and main in self.model_fields_set:
            raise ValueProblem(f"has both {main} and like", "remove one of them")
        if self.__dict__[main] is None and self.__dict__["like"] is None:
            raise ValueProblem(f"needs {main} or like", f"write {self.kind}: {self.example}")
        return self

    def sized_like(self, shape: Shape, other: Shape) -> Self:
        """This layer with `like` worked out, given the shape of the layer that it names."""
        if len(spatial_sizes(self.kind, shape)) != len(other) - 1:
            message = f"{format_shape(shape)} cannot take the size of {format_shape(other)}"
            raise LayerError("wrong-rank", message, "name a layer with as many axes", "like")
        return self.with_sizes(shape[1:], other[1:])

    def with_sizes(self, sizes: Shape, wanted: Shape) -> Self:
        raise NotImplementedError


def _amount(value: Any) -> int | tuple[int | tuple[int, ...], ...]:
    if not isinstance(value, list):
        return whole_number(value, 0)
    axes = tuple(per_axis(axis, 0) for axis in value)
    if not axes or any(isinstance(axis, tuple) and len(axis) != 2 for axis in axes):
        raise ValueProblem("must give each axis a number or a pair [before, after]")
    return axes


Amount = Annotated[
    int | tuple[int | tuple[int, ...], ...],
    PlainValidator(_amount),
    WithJsonSchema({"type": ["integer", "array"]}),
]


class Border(Resizing):
    example = "1"
    sign: ClassVar[int]

    amount: Amount | None = Field(
        None, description="Cells on each side: one number, or a number or [before, after] per axis."
    )
    like: str | None = Field(None, description=_LIKE)

    def changes(self, shape: Shape) -> tuple[tuple[int, int], ...]:
        """Cells added before and after each axis; negative for a crop."""
        amounts = for_each_axis("amount", self.amount, shape)
        pairs = (amount if isinstance(amount, tuple) else (amount, amount) for amount in amounts)
        return tuple((self.sign * before, self.sign * after) for before, after in pairs)

    def with_sizes(self, sizes: Shape, wanted: Shape) -> Self:
        gaps = [self.sign * (goal - size) for size, goal in zip(sizes, wanted, strict=True)]
        if min(gaps) < 0:
            raise SizeError(
                "shape-mismatch",
                f"{self.kind} cannot turn {format_shape(sizes)} into {format_shape(wanted)}",
                f"use {'crop' if self.sign > 0 else 'pad'}: {{like: {self.like}}}",
                "like",
            )
        return self.model_copy(update={"amount": tuple(map(split_padding, gaps))})

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        axes = zip(spatial_sizes(self.kind, shape), self.changes(shape), strict=True)
        sizes = tuple(size + before + after for size, (before, after) in axes)
        if min(sizes) < 1:
            message = f"crop leaves nothing of its {format_shape(shape[1:])} input"
            raise SizeError("input-too-small", message, "crop less")
        return Inference((shape[0], *sizes))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return tuple(Reach(1, -before, -before) for before, _ in self.changes(shape))

    def own_settings(self) -> list[str]:
        words = super().own_settings()
        return words[1:] if self.like and self.amount else words


class Pad(Border):
    """Adds cells around a feature map."""

    kind, sign = "pad", 1

    value: Float32 = Field(0.0, description="The value of the new cells.")
    mode: Annotated[Literal["constant", "reflect", "replicate", "circular"], AnyCase] = Field(
        "constant", description="Fill with value, or with cells of the map as PyTorch does."
    )

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        result = super().infer(shape)
        if self.mode != "constant" and self.value:
            message = f"value has no meaning for {self.mode}"
            raise LayerError("bad-value", message, "remove value or mode", "value")
        spare = {"reflect": 1, "circular": 0}.get(self.mode)
        axes = zip(shape[1:], self.changes(shape), strict=True)
        if spare is not None and any(max(pair) > size - spare for size, pair in axes):
            message = f"{format_shape(shape[1:])} has too few cells for this {self.mode} padding"
            raise SizeError("input-too-small", message, "pad less, or use mode: replicate")
        return result

    def torch(self, *shapes: Shape) -> TorchCode:
        amounts = pad_argument(self.changes(shapes[0]))
        value = (Arg("value", self.value, None, "value"),) if self.mode == "constant" else ()
        module = {"reflect": "Reflection", "replicate": "Replication"}.get(
            self.mode, self.mode.title()
        )
        return TorchCode(Call(f"nn.{module}Pad{len(shapes[0]) - 1}d", (amounts, *value)))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return None if self.mode == "circular" else super().reach(shape)


class Crop(Border):
    """Cuts cells from the borders of a feature map."""

    kind, sign = "crop", -1

    def torch(self, *shapes: Shape) -> TorchCode:
        cut = pad_argument(self.changes(shapes[0]))
        return TorchCode(Call(f"nn.ZeroPad{len(shapes[0]) - 1}d", (cut,)))


_LINEAR_MODES = ("linear", "bilinear", "trilinear")


class Upsample(Resizing):
    """Enlarges a feature map by interpolation."""

    kind, example = "upsample", "2"

    scale: Sizes = Field(2, description="The factor for each axis.")
    mode: Annotated[Literal["nearest", "linear", "bilinear", "trilinear", "bicubic"], AnyCase] = (
        Field("nearest", description="How to interpolate; linear suits any rank.")
    )
    align_corners: bool = Field(False, description="Whether the corner cells keep their values.")
    like: str | None = Field(None, description=_LIKE)

    _sizes: Shape | None = None

    def with_sizes(self, sizes: Shape, wanted: Shape) -> Self:
        sized = self.model_copy()
        sized._sizes = wanted
        return sized

    def torch_mode(self, shape: Shape) -> str:
        return _LINEAR_MODES[len(shape) - 2] if self.mode == "linear" else self.mode

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        sizes = spatial_sizes(self.kind, shape)
        rank = {"bilinear": 2, "bicubic": 2, "trilinear": 3}.get(self.mode, len(sizes))
        if rank != len(sizes):
            message = f"{self.mode} is {rank}-D, but the input {format_shape(shape)} is not"
            raise LayerError("wrong-rank", message, "use mode: linear", "mode")
        if self.align_corners and self.mode == "nearest":
            message = "align_corners has no meaning for nearest"
            raise LayerError("bad-value", message, "use mode: linear", "align_corners")
        scales = for_each_axis("scale", self.scale, shape)
        scaled = (size * scale for size, scale in zip(sizes, scales, strict=True))
        return Inference((shape[0], *(self._sizes or scaled)))

    def torch(self, *shapes: Shape) -> TorchCode:
        size = Arg("scale_factor", self.scale, None, "scale")
        if self._sizes:
            size = Arg("size", compact(self._sizes), None)
        mode = Arg("mode", self.torch_mode(shapes[0]), "nearest")
        corners = Arg("align_corners", self.align_corners, False)
        return TorchCode(Call("nn.Upsample", (size, mode, corners)))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        sizes = zip(shape[1:], self.infer(shape).shape[1:], strict=True)
        if self.mode == "nearest":
            return tuple(Reach(n, 0, 0, m) for n, m in sizes)
        # Output o sits at input (o + 1/2)·n/m - 1/2; bicubic reads one more cell on each side.
        more = 2 * (self.mode == "bicubic")
        return tuple(Reach(2 * n, n - m - more * m, n + m - 1 + more * m, 2 * m) for n, m in sizes)

    def own_settings(self) -> list[str]:
        scale = format_shape(self.scale) if isinstance(self.scale, tuple) else f"×{self.scale}"
        return [f"like {self.like}" if self.like else scale, self.mode]
