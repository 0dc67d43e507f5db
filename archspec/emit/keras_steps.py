"""How a layer describes its Keras code: as steps, each applied to the result of the one before."""

from typing import Any, Literal, NamedTuple

from archspec.layers.base import Shape
from archspec.layers.code import Arg, Call, Name

Pairs = tuple[tuple[int, int], ...]  # cells before and after each spatial axis
MINUS_INFINITY = Name('float("-inf")')


class Step(NamedTuple):
    """A layer to create and call, a function that takes the input first, or an expression.

    An expression is its call's `function`, where {0}, {1}... are the inputs.
    """

    call: Call
    form: Literal["layer", "function", "expression"] = "layer"
    has_weights: bool = False


class Style(NamedTuple):
    """One way to write a layer. A block takes the first style that suits all of its calls."""

    general: bool  # avoid the short spellings that suit only some arguments
    padding: Literal["valid", "same", "explicit"]


STYLES = tuple(
    Style(general, padding)
    for general in (False, True)
    for padding in ("valid", "same", "explicit")
)


class Unsuitable(Exception):
    """This style cannot express the layer."""


class Unsupported(Exception):
    """No style can: Keras has nothing like it."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint


def layer(name: str, *arguments: Arg) -> Step:
    return Step(Call(f"layers.{name}", arguments))


def weighted(name: str, *arguments: Arg) -> Step:
    return layer(name, *arguments)._replace(has_weights=True)


def function(name: str, *arguments: Arg) -> Step:
    return Step(Call(name, arguments), "function")


def channels_last(shape: Shape) -> Shape:
    return (*shape[1:], shape[0])


def border(name: str, pairs: Pairs, origin: str) -> Step:
    """ZeroPadding or Cropping, with the shortest spelling of its amounts."""
    amounts: Any = pairs[0] if len(pairs) == 1 else pairs
    if len({amount for pair in pairs for amount in pair}) == 1:
        amounts = pairs[0][0]
    return layer(f"{name}{len(pairs)}D", Arg(name.lower(), amounts, origin=origin))


def padded(pairs: Pairs, value: Any, origin: str = "padding") -> Step:
    if value == 0:
        return border("ZeroPadding", pairs, origin)
    widths = Arg("padding", ((0, 0), *pairs, (0, 0)))
    return function("ops.pad", widths, Arg("constant_values", value, None, "value"))
