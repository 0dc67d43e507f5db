"""Convolutions."""

from math import gcd, prod
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from archspec.layers.activations import ActivationArgument
from archspec.layers.base import (
    Inference,
    Layer,
    LayerError,
    Saved,
    Shape,
    for_each_axis,
    format_value,
    nearest_divisor,
    weight_and_bias,
)
from archspec.layers.code import INPUT_CHANNELS, Arg, Call, TorchCode, compact, pad_argument
from archspec.layers.fields import (
    Positive,
    Sizes,
    ValueProblem,
    integer_schema,
    whole_number,
)
from archspec.layers.init import InitArgument, prepared
from archspec.layers.kernels import FixedWeights, as_filters, nested_shape
from archspec.layers.window import (
    Padding,
    Window,
    Windowed,
    is_lopsided,
    paddings,
    slide,
    window_settings,
)


def _groups(value: Any) -> int | str:
    if not isinstance(value, str):
        return whole_number(value, 1)
    if value.lower() != "depthwise":
        raise ValueProblem("must be a whole number or depthwise")
    return "depthwise"


Groups = Annotated[
    int | Literal["depthwise"],
    PlainValidator(_groups),
    WithJsonSchema({"anyOf": [integer_schema(1), {"enum": ["depthwise"]}]}),
]


class Channels(NamedTuple):
    input: int
    output: int
    groups: int


class Convolution(Layer):
    """What a convolution and its transpose have in common."""

    family = "conv"
    saved = Saved(inputs=True)

    out: Positive | None = Field(None, description="The number of filters: output channels.")
    kernel: Sizes = Field(3, description="The window's size.")
    stride: Sizes = Field(1, description="The window's step.")
    padding: Padding = Field(0, description="Cells added on each side, valid or same.")
    dilation: Sizes = Field(1, description="The gap between the window's cells.")
    groups: Groups = Field(1, description="Separate groups of channels, or depthwise.")
    bias: bool = Field(True, description="Whether each filter has a bias.")
    activation: ActivationArgument = None

    @model_validator(mode="after")
    def _require_out(self) -> "Convolution":
        if self.out is None and self.groups != "depthwise" and not self.__dict__.get("weights"):
            usage = f"write {self.kind}: {self.example}"
            raise ValueProblem("needs out, the number of filters", usage)
        return self

    def filter_count(self, shape: Shape) -> int:
        return self.out or shape[0]

    def kernel_sizes(self, shape: Shape) -> Shape:
        return for_each_axis("kernel", self.kernel, shape)

    def channels(self, shape: Shape) -> Channels:
        groups = shape[0] if self.groups == "depthwise" else self.groups
        channels = Channels(shape[0], self.filter_count(shape), groups)
        if channels.input % groups or channels.output % groups:
            shared = nearest_divisor(gcd(channels.input, channels.output), groups)
            multiple = max(1, round(channels.output / groups)) * groups
            raise LayerError(
                "bad-groups",
                f"{groups} groups must divide both the {channels.input} input channels and the "
                f"{channels.output} filters",
                f"use groups: {shared}" if channels.input % groups else f"use out: {multiple}",
                "groups",
            )
        return channels

    @property
    def has_bias(self) -> bool:
        return self.bias

    def constructor(self, module: str, shape: Shape, padding: Shape, *more: Arg) -> Call:
        channels = self.channels(shape)
        depthwise = self.groups == "depthwise"
        return Call(
            f"nn.{module}{len(shape) - 1}d",
            (
                Arg("in_channels", channels.input, origin=INPUT_CHANNELS),
                Arg("out", channels.output, origin="out" if self.out else INPUT_CHANNELS),
                Arg("kernel_size", compact(self.kernel_sizes(shape)), None, "kernel"),
                Arg("stride", self.stride, 1, "stride"),
                Arg("padding", compact(padding), 0, "padding"),
                *more,
                Arg("dilation", self.dilation, 1, "dilation"),
                Arg("groups", channels.groups, 1, INPUT_CHANNELS if depthwise else "groups"),
                Arg("bias", self.has_bias, True, "bias"),
            ),
        )

    def cost_lines(self, shape: Shape, positions: Shape) -> list[tuple[str, str]]:
        channels, result = self.channels(shape), self.infer(shape)
        window = "·".join(map(str, (*self.kernel_sizes(shape), channels.input // channels.groups)))
        each = f"({window} + 1)" if self.has_bias else window
        params = sum(tensor.size for tensor in result.tensors)
        places = "·".join(map(str, positions))
        return [
            ("params", f"{each}·{channels.output} = {params:,}"),
            ("MACs", f"({window})·({places}·{channels.output}) = {result.macs:,}"),
        ]

    def own_settings(self) -> list[str]:
        words = [str(self.out)] if self.out else []
        words += window_settings(self.kernel, self.stride, self.padding, self.dilation)
        if self.groups != 1:
            words.append("depthwise" if self.groups == "depthwise" else f"g{self.groups}")
        return words


class Conv(Convolution, Windowed):
    """A convolution (as everywhere, a cross-correlation) in 1, 2 or 3 dimensions."""

    kind, example = "conv", "{out: 32, kernel: 3}"

    init: InitArgument = None
    weights: FixedWeights = None
    trainable: bool = Field(True, description="Whether training changes it; false with weights.")

    @model_validator(mode="after")
    def _refuse_two_starts(self) -> "Conv":
        if self.weights and self.init and self.init.weights:
            raise ValueProblem("has both weights and init", "remove one, or write init: null")
        return self

    @property
    def has_bias(self) -> bool:
        return self.bias and (not self.weights or "bias" in self.model_fields_set)

    @property
    def is_trainable(self) -> bool:
        return self.trainable and (not self.weights or "trainable" in self.model_fields_set)

    def effective_arguments(self) -> dict[str, Any]:
        implied = {"bias": self.has_bias, "trainable": self.is_trainable}
        return super().effective_arguments() | implied

    def filter_count(self, shape: Shape) -> int:
        if not self.weights:
            return super().filter_count(shape)
        count = len(as_filters(self.weights, shape))
        return shape[0] if count == 1 and self.groups == "depthwise" else count

    def kernel_sizes(self, shape: Shape) -> Shape:
        if not self.weights:
            return super().kernel_sizes(shape)
        return nested_shape(as_filters(self.weights, shape))[2:]

    def windows(self, shape: Shape) -> tuple[Window, ...]:
        return slide(shape, self.kernel_sizes(shape), self.stride, self.padding, self.dilation)

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        sizes, channels = self.output_sizes(shape), self.channels(shape)
        weight = (channels.output, channels.input // channels.groups, *self.kernel_sizes(shape))
        if self.weights:
            self._check_fixed_weights(nested_shape(as_filters(self.weights, shape)), weight, shape)
        tensors = weight_and_bias(weight, channels.output * self.has_bias, self.is_trainable)
        return Inference((channels.output, *sizes), tensors, prod(weight) * prod(sizes))

    def _check_fixed_weights(self, given: Shape, weight: Shape, shape: Shape) -> None:
        if given[1] not in (1, weight[1]):
            message = f"each filter has {given[1]} kernels, but reads {weight[1]} channels"
            hint = f"give each filter one matrix, or {weight[1]}"
            raise LayerError("bad-value", message, hint, "weights")
        stated = {"out": self.out, "kernel": compact(super().kernel_sizes(shape))}
        for key, value in (("out", weight[0]), ("kernel", compact(weight[2:]))):
            if key in self.model_fields_set and stated[key] != value:
                message = f"weights set {key} to {format_value(value)}, not {stated[key]}"
                raise LayerError("bad-value", message, f"use {key}: {format_value(value)}", key)

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        windows = self.windows(shape)
        lopsided = is_lopsided(windows)
        padding = (0,) if lopsided else tuple(window.before for window in windows)
        fixed = None
        if self.weights:
            fixed = Call("fixed", (Arg("values", as_filters(self.weights, shape)),))
        module = self.constructor("Conv", shape, padding)
        module = prepared(module, self.init, self.has_bias, self.is_trainable, fixed)
        if lopsided:
            return TorchCode(
                module, "{layer}(F.pad({0}, {pad}))", (pad_argument(paddings(windows)),)
            )
        return TorchCode(module)

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        (shape,) = shapes
        return super().arithmetic(shape) + self.cost_lines(shape, self.output_sizes(shape))

    def own_settings(self) -> list[str]:
        words = super().own_settings()
        if self.weights:
            words = ["fixed kernels", *(word for word in words if not word.startswith("k"))]
        return words if self.trainable else [*words, "frozen"]
