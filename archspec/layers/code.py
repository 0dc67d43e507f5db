"""How a layer describes its PyTorch code: as data, so that calls can be compared and merged."""

from typing import Any, NamedTuple

POSITIONAL: Any = object()
INPUT_CHANNELS = "in"


class Name(NamedTuple):
    """Source text that archspec wrote itself, such as `nn.init.zeros_`."""

    text: str


class Arg(NamedTuple):
    """An argument. One with a default is passed by keyword, and only where it differs."""

    name: str
    value: Any
    default: Any = POSITIONAL
    origin: str | None = None  # the spec key that it comes from, or INPUT_CHANNELS


class Call(NamedTuple):
    function: str
    args: tuple[Arg, ...] = ()


class TorchCode(NamedTuple):
    """A module to create, and the expression that applies it.

    In `forward`, {0}, {1}... are the inputs, {layer} is the module, and the rest are `slots`.
    """

    module: Call | None
    forward: str = "{layer}({0})"
    slots: tuple[Arg, ...] = ()


def compact(values: tuple[int, ...]) -> int | tuple[int, ...]:
    """One number where all axes agree, as people write it."""
    return values[0] if len(set(values)) == 1 else values


def pad_argument(pairs: tuple[tuple[int, int], ...]) -> Arg:
    """Cells before and after each axis, in the order of `F.pad`: last axis first."""
    return Arg("pad", tuple(amount for pair in reversed(pairs) for amount in pair))
