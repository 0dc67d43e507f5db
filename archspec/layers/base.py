"""What every layer kind provides."""

from math import prod
from typing import Any, ClassVar, Literal, NamedTuple

from archspec.layers.code import TorchCode
from archspec.layers.fields import Record

Shape = tuple[int, ...]  # channels first, without the batch
Family = Literal["conv", "pool", "fc", "norm", "activation", "regularizer", "shape", "merge"]


class Tensor(NamedTuple):
    """A tensor that a layer stores, under PyTorch's name and in PyTorch's layout."""

    name: str
    shape: Shape
    role: Literal["trainable", "frozen", "statistic"] = "trainable"

    @property
    def size(self) -> int:
        return prod(self.shape)


class Inference(NamedTuple):
    shape: Shape
    tensors: tuple[Tensor, ...] = ()
    macs: int = 0


class Reach(NamedTuple):
    """Along one axis, output o reads inputs (o·step + first) // per to (o·step + last) // per."""

    step: int
    first: int
    last: int
    per: int = 1


class Saved(NamedTuple):
    """What PyTorch keeps of a layer for the backward pass."""

    inputs: bool = False
    output: bool = False
    extra: int = 0  # further values, as a multiple of the output's size


class LayerError(Exception):
    """A layer cannot take these input shapes. `key` is the argument to point at."""

    def __init__(self, code: str, message: str, hint: str, key: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.hint, self.key = code, message, hint, key


class SizeError(LayerError):
    """A fault that another input size could mend."""


class Layer(Record):
    """A layer kind. Its fields are its arguments; the first is the main one."""

    kind: ClassVar[str]
    family: ClassVar[Family]
    example: ClassVar[str] = ""  # arguments as they would be typed
    prefix: ClassVar[str | None] = None  # of automatic names, where it is not the kind
    has_main: ClassVar[bool] = True  # a bare value fills its first argument
    merges: ClassVar[bool] = False  # takes several inputs
    saved: ClassVar[Saved] = Saved()

    def infer(self, *shapes: Shape) -> Inference:
        """The output shape, the stored tensors and the MACs; raises LayerError."""
        return Inference(shapes[0])

    def torch(self, *shapes: Shape) -> TorchCode:
        """The PyTorch code for inputs that `infer` accepts, without the `activation`."""
        raise NotImplementedError

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        """Which input cells an output cell reads: () for its own position, None for all."""
        return ()

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        """Labelled lines that work out the layer's sizes as a textbook would."""
        return []

    def effective_arguments(self) -> dict[str, Any]:
        """Every argument in one spelling, so that equal layers compare equal."""
        return {key: getattr(self, key) for key in type(self).model_fields}

    def own_settings(self) -> list[str]:
        return [
            f"{key} {format_value(value)}"
            for key, field in type(self).model_fields.items()
            if key != "activation" and (value := getattr(self, key)) != field.default
        ]

    def settings(self) -> list[str]:
        """The arguments in a few words each, for tables and diagrams."""
        applied = self.applied_activation
        after = [" ".join([applied.kind, *applied.own_settings()])] if applied else []
        return self.own_settings() + after

    @property
    def applied_activation(self) -> "Layer | None":
        """The layer that the `activation` argument applies to the output."""
        activation: Layer | None = self.__dict__.get("activation")
        return activation


def format_shape(shape: Shape) -> str:
    return "×".join(map(str, shape))


def format_value(value: Any) -> str:
    """A value as it is typed in a spec."""
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {format_value(item)}' for key, item in value.items())}}}"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def spatial_sizes(kind: str, shape: Shape) -> Shape:
    """The sizes after the channels, for a layer that needs a feature map."""
    if len(shape) == 1:
        raise LayerError(
            "needs-feature-map",
            f"{kind} needs a feature map, but its input is a plain vector of {shape[0]}",
            f"move {kind} before the flatten or fc, or put reshape: [1, {shape[0]}] before it",
        )
    return shape[1:]


def for_each_axis(key: str, value: Any, shape: Shape) -> tuple[Any, ...]:
    """Spread an argument over the spatial axes of `shape`."""
    rank = len(shape) - 1
    if not isinstance(value, tuple):
        return (value,) * rank
    if len(value) != rank:
        # TensorFlow writes windows as [batch, height, width, channels].
        meant = value[1:-1] if len(value) == rank + 2 and value[0] == value[-1] else value[0]
        if key == "amount" and len(value) == 2 * rank:  # PyTorch's pairs, from the last axis
            meant = tuple(zip(value[::2], value[1::2], strict=True))[::-1]
        raise LayerError(
            "wrong-rank",
            f"{key} is a list of {len(value)}, but the input {format_shape(shape)} is {rank}-D",
            f"give one number, or one for each axis: {key}: {format_value(meant)}",
            key,
        )
    return value


def axis_names(rank: int) -> tuple[str, ...]:
    return ("length",) if rank == 1 else ("depth", "height", "width")[-rank:]


def nearest_divisor(total: int, wanted: int) -> int:
    """A divisor of `total` close to `wanted`."""
    candidates = (n for gap in range(4096) for n in (wanted - gap, wanted + gap))
    return next((n for n in candidates if n > 0 and total % n == 0), 1)


def require_divisible(key: str, groups: int, channels: int, what: str) -> None:
    if channels % groups:
        raise LayerError(
            "bad-groups",
            f"{groups} groups do not divide the {channels} {what}",
            f"use a divisor of {channels}, such as {key}: {nearest_divisor(channels, groups)}",
            key,
        )


def weight_and_bias(weight: Shape, biases: int, trainable: bool = True) -> tuple[Tensor, ...]:
    """A layer's tensors; 0 biases means that it has none."""
    role: Literal["trainable", "frozen"] = "trainable" if trainable else "frozen"
    tensors = (Tensor("weight", weight, role), Tensor("bias", (biases,), role))
    return tensors if biases else tensors[:1]
