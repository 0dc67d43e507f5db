"""What the translation of one PyTorch call works with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import fx

from archspec.layers.base import Shape
from archspec.layers.code import compact
from archspec.runtime.importer.recording import Facts, facts
from archspec.runtime.importer.steps import Step

RESHAPES = (
    "view",
    "view_as",
    "reshape",
    "reshape_as",
    "flatten",
    "unflatten",
    "squeeze",
    "unsqueeze",
)

Translation = Callable[..., Any]
TRANSLATIONS: dict[str, Translation] = {}


def translates(*operations: str) -> Callable[[Translation], Translation]:
    """Register a function that takes a Builder and then PyTorch's own arguments.

    A `?` in a name stands for 1, 2 and 3.
    """

    def register(function: Translation) -> Translation:
        for name in operations:
            TRANSLATIONS.update({name.replace("?", rank): function for rank in "123"})
        return function

    return register


class Inexpressible(Exception):
    """No layer does what this call does; the message says why."""

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.hint = hint


@dataclass(frozen=True)
class Value:
    """A tensor in the model: a step's output, reshaped to `shape`, with its axes then reordered.

    Both wait until a layer needs them, since most never do: fc flattens by itself, and a Linear
    between two permutes is a convolution.
    """

    step: Step
    shape: Shape
    order: tuple[int, ...]  # for each axis of the tensor, ours; 0 is the batch and 1 the channels

    @classmethod
    def of(cls, step: Step, shape: Shape | None = None) -> "Value":
        shape = shape or step.shape
        return cls(step, shape, tuple(range(len(shape) + 1)))

    @property
    def is_permuted(self) -> bool:
        """Moving an axis of size 1 moves no values."""
        axes = [axis for axis in self.order if axis == 0 or self.shape[axis - 1] > 1]
        return axes != sorted(axes)

    @property
    def seen_shape(self) -> Shape:
        """The shape as the model sees it, without the batch."""
        return tuple(self.shape[axis - 1] for axis in self.order if axis)

    def axes(self, dims: int | Sequence[int]) -> list[int]:
        return sorted(self.order[dim] for dim in ([dims] if isinstance(dims, int) else dims))


class Builder:
    def __init__(self, model: torch.nn.Module, frozen: set[str]) -> None:
        self.parameters, self.frozen = dict(model.named_parameters()), frozen
        self.momentums = {
            f"{path}.running_mean".lstrip("."): module.momentum
            for path, module in model.named_modules()
            if isinstance(module, torch.nn.modules.batchnorm._BatchNorm)
        }
        self.steps: list[Step] = []
        self.call: Facts  # the one being translated
        self.input_shape: Shape  # of its first tensor, with the batch

    @property
    def result_shape(self) -> Shape:
        return self.call.shapes[0][1:]

    def add(
        self,
        kind: str,
        sources: Sequence[Step],
        shape: Shape | None = None,
        tensors: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> Value:
        keys = {name: self.key(node) for name, node in (tensors or {}).items() if node is not None}
        shape = shape or self.result_shape
        self.steps.append(Step(kind, arguments, tuple(sources), shape, self.call.scope, keys))
        return Value.of(self.steps[-1])

    def in_place_of(
        self, x: Value, kind: str, tensors: Mapping[str, Any] | None = None, **arguments: Any
    ) -> Value:
        """A layer that keeps the shape, on a tensor whose axes may be in any order."""
        added = self.add(kind, [self.shaped(x)], x.shape, tensors, **arguments)
        return replace(x, step=added.step)

    def elementwise(self, x: Value, kind: str, **arguments: Any) -> Value:
        return replace(x, step=self.add(kind, [x.step], x.step.shape, **arguments).step)

    def shaped(self, x: Value) -> Step:
        """A step that has the value's shape."""
        if not isinstance(x, Value):
            raise Inexpressible("one of its operands does not come from the model's input")
        if x.shape == x.step.shape:
            return x.step
        if len(x.shape) == 1:
            return self.add("flatten", [x.step], x.shape).step
        step = self.add("reshape", [x.step], x.shape).step
        step.arguments["shape"] = x.shape
        return step

    def plain(self, x: Value) -> Step:
        """A step whose output is the very tensor that the model has."""
        if isinstance(x, Value):
            require_channels_first(x)
            x = Value.of(x.step, x.seen_shape)
        return self.shaped(x)

    def key(self, node: Any) -> str:
        """The name of the parameter or buffer that `node` is, in whatever shape."""
        if not isinstance(node, fx.Node):
            raise Inexpressible("its weights depend on the input")
        found = facts(node)
        if found.operation in RESHAPES or (found.operation == "getitem" and _adds_axes(node)):
            return self.key(node.args[0])
        if found.key is not None:
            return found.key
        if found.is_random:
            raise Inexpressible("it uses random numbers in a way that no layer does")
        if found.operation in ("tensor", "ones", "zeros", "full"):
            raise Inexpressible("it uses a constant tensor, which a spec cannot hold")
        raise Inexpressible(f"it uses a tensor that is computed by {found.operation}, not stored")

    def learned_key(self, node: Any) -> str:
        key = self.key(node)
        if key not in self.parameters:
            raise Inexpressible(f"it uses the constant {key}, which a spec cannot hold")
        return key


def _adds_axes(node: fx.Node) -> bool:
    index = node.args[1] if isinstance(node.args[1], tuple) else (node.args[1],)
    return all(item in (None, ..., slice(None)) for item in index)


def require_channels_first(x: Value) -> None:
    if x.is_permuted:
        raise Inexpressible(
            "its input has been permuted, and the layers of a spec are all channels first"
        )


def sizes(value: Any) -> int | tuple[int, ...]:
    """A window argument as it is typed in a spec."""
    return compact(tuple(map(int, value))) if isinstance(value, Sequence) else int(value)
