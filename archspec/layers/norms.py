"""Normalisation layers, with PyTorch's arguments and defaults."""

from math import prod

from pydantic import Field

from archspec.layers.activations import ActivationArgument
from archspec.layers.base import (
    Inference,
    Layer,
    LayerError,
    Reach,
    Saved,
    Shape,
    Tensor,
    format_shape,
    require_divisible,
    spatial_sizes,
    weight_and_bias,
)
from archspec.layers.code import INPUT_CHANNELS, Arg, Call, TorchCode
from archspec.layers.fields import Fraction, NonNegativeNumber, Positive, PositiveNumber

_EPS = "Added to the variance."
_AFFINE = "Whether it learns a scale and a shift for each channel."


class Norm(Layer):
    family = "norm"
    saved = Saved(inputs=True)

    def constructor(self, module: str, *leading: Arg) -> Call:
        """The optional fields have PyTorch's names and defaults, and pass as they are."""
        passed = {"activation", *(argument.name for argument in leading)}
        keywords = (
            Arg(key, getattr(self, key), field.default, key)
            for key, field in type(self).model_fields.items()
            if key not in passed
        )
        return Call(f"nn.{module}", (*leading, *keywords))

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        channels = shapes[0][0]
        count = sum(tensor.role != "statistic" for tensor in self.infer(*shapes).tensors)
        return [("params", f"{count}·{channels} = {count * channels:,}")] if count else []


def _channels(shape: Shape) -> Arg:
    return Arg("channels", shape[0], origin=INPUT_CHANNELS)


def _scale_and_shift(shape: Shape, affine: bool, shift: bool = True) -> tuple[Tensor, ...]:
    return weight_and_bias(shape[:1], shape[0] * shift) if affine else ()


class BatchNorm(Norm):
    """Normalises each channel over the batch. Its running statistics are not parameters."""

    kind, prefix = "batchnorm", "bn"
    has_main = False  # `batchnorm: 64` means channels to a PyTorch user, and must not set eps

    eps: PositiveNumber = Field(1e-5, description=_EPS)
    momentum: Fraction | None = Field(
        0.1, description="A new batch's share in the running statistics: 1 minus Keras's."
    )
    affine: bool = Field(True, description=_AFFINE)
    track_running_stats: bool = Field(True, description="Whether it keeps running statistics.")
    activation: ActivationArgument = None

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        names = ("running_mean", "running_var") if self.track_running_stats else ()
        statistics = tuple(Tensor(name, shape[:1], "statistic") for name in names)
        return Inference(shape, _scale_and_shift(shape, self.affine) + statistics)

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        return TorchCode(self.constructor(f"BatchNorm{max(1, len(shape) - 1)}d", _channels(shape)))


class LayerNorm(Norm):
    """Normalises the channels at each position."""

    kind, has_main = "layernorm", False

    eps: PositiveNumber = Field(1e-5, description=_EPS)
    elementwise_affine: bool = Field(True, description=_AFFINE)
    bias: bool = Field(True, description="Whether it learns the shift.")
    activation: ActivationArgument = None

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        return Inference(shape, _scale_and_shift(shape, self.elementwise_affine, self.bias))

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        module = self.constructor("LayerNorm", _channels(shape))
        if len(shape) == 1:
            return TorchCode(module)
        return TorchCode(module, "{layer}({0}.movedim(1, -1)).movedim(-1, 1)")


class GroupNorm(Norm):
    """Normalises groups of channels over all positions, in each sample on its own."""

    kind, example = "groupnorm", "8"

    num_groups: Positive = Field(description="The number of groups; it must divide the channels.")
    eps: PositiveNumber = Field(1e-5, description=_EPS)
    affine: bool = Field(True, description=_AFFINE)
    activation: ActivationArgument = None

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        require_divisible("num_groups", self.num_groups, shape[0], "channels")
        if prod(shape) == self.num_groups:  # PyTorch refuses this for a single sample
            message = f"each group of {format_shape(shape)} has one value, which normalises to 0"
            hint = "use num_groups: 1" if self.num_groups > 1 else "remove the groupnorm"
            raise LayerError("bad-groups", message, hint, "num_groups")
        return Inference(shape, _scale_and_shift(shape, self.affine))

    def torch(self, *shapes: Shape) -> TorchCode:
        groups = Arg("num_groups", self.num_groups, origin="num_groups")
        return TorchCode(self.constructor("GroupNorm", groups, _channels(shapes[0])))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return None


class LocalResponseNorm(Norm):
    """AlexNet's local response normalisation: x / (k + alpha·mean(x²)) ** beta."""

    kind = "lrn"
    saved = Saved(inputs=True, extra=3)

    size: Positive = Field(5, description="The neighbouring channels in the mean.")
    alpha: NonNegativeNumber = Field(1e-4, description="The factor of the mean.")
    beta: NonNegativeNumber = Field(0.75, description="The exponent.")
    k: PositiveNumber = Field(1.0, description="The offset.")
    activation: ActivationArgument = None

    def infer(self, *shapes: Shape) -> Inference:
        spatial_sizes(self.kind, shapes[0])
        return Inference(shapes[0])

    def torch(self, *shapes: Shape) -> TorchCode:
        size = Arg("size", self.size, origin="size")
        return TorchCode(self.constructor("LocalResponseNorm", size))
