"""A model as a flat list of our layers, each with the module calls that it ran in."""

from dataclasses import dataclass, field
from typing import Any

from archspec.errors import ArchspecError
from archspec.layers.base import Shape

NO_ACTIVATION = "none"


@dataclass(frozen=True, eq=False)
class ModuleCall:
    path: str  # as in named_modules
    class_name: str
    is_container: bool  # a plain nn.Sequential, whose name says nothing of its contents


Scope = tuple[ModuleCall, ...]  # outermost first; the model itself comes first


@dataclass(eq=False)
class Step:
    """One layer, or an input."""

    kind: str
    arguments: dict[str, Any]
    sources: tuple["Step", ...] = field(repr=False)
    shape: Shape
    scope: Scope
    tensors: dict[str, str] = field(default_factory=dict)  # our name: the original's key
    shares: "Step | None" = None  # the earlier step whose weights this one uses again


@dataclass
class Program:
    inputs: dict[str, Step]
    steps: list[Step]
    outputs: list[Step]

    def prune(self) -> None:
        """Drop the steps that no output needs."""
        needed = set(self.outputs)
        for step in reversed(self.steps):
            if step in needed:
                needed.update(step.sources)
        self.steps = [step for step in self.steps if step in needed]


def describe_scope(scope: Scope) -> str:
    call = scope[-1]
    return f"{call.path} ({call.class_name})" if call.path else f"{call.class_name}.forward"


def refusal(operation: str, scope: Scope, reason: str, hint: str | None = None) -> ArchspecError:
    return ArchspecError(
        f"cannot import {operation} in {describe_scope(scope)}: {reason}",
        hint or "replace it in the model, or import the part without it",
    )
