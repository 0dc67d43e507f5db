"""A spec before it is text: lines that refer to each other by position, and blocks of them."""

from dataclasses import dataclass, field
from typing import Any

from archspec.runtime.importer.steps import Scope, Step

COMMUTATIVE = ("add", "mul")
Wiring = tuple[int, ...]  # positions of earlier lines; -1, -2... are the inputs


@dataclass(eq=False)
class Block:
    name: str
    lines: list["Line"]
    input_count: int
    defaults: dict[str, Any] = field(default_factory=dict)  # for each parameter; None: required
    roles: dict[str, str] = field(default_factory=dict)  # the layer argument behind each one

    @property
    def joins_branches(self) -> bool:
        return any(line.kind in ("add", "concat") for line in self.lines)


@dataclass(eq=False)
class Item:
    """A layer or a block call in the model, with the steps whose outputs it reads and gives."""

    kind: str | Block
    arguments: dict[str, Any]
    sources: tuple[Step, ...]
    output: Step
    scope: Scope
    shares: Step | None = None  # where weights are shared, the output of the item that owns them
    repeat: int = 1
    first: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Line:
    """One entry of a `layers` list. Arguments are values, or text that is written as it is."""

    kind: str | Block
    arguments: dict[str, Any]
    sources: Wiring
    path: tuple[str, ...]  # of the module that it comes from, below the block's own
    condition: str | None = None
    repeat: int = 1
    first: dict[str, Any] = field(default_factory=dict)
    reuses: int | None = None
    body: list["Line"] = field(default_factory=list)  # of a seq


def inputs_of(items: list[Item]) -> list[Step]:
    made = {item.output for item in items}
    return [*dict.fromkeys(step for item in items for step in item.sources if step not in made)]


def positions_of(items: list[Item], inputs: list[Step]) -> dict[Step, int]:
    outside = {step: -1 - index for index, step in enumerate(inputs)}
    return outside | {item.output: index for index, item in enumerate(items)}


def lines_of(items: list[Item], inputs: list[Step], scope: Scope) -> list[Line]:
    positions, home = positions_of(items, inputs), scope[-1].path
    lines = []
    for index, item in enumerate(items):
        path = item.scope[-1].path
        path = "" if path == home else path.removeprefix(f"{home}.")
        sources = tuple(positions[step] for step in item.sources)
        line = Line(item.kind, dict(item.arguments), sources, tuple(filter(None, path.split("."))))
        line.repeat, line.first = item.repeat, item.first
        if item.shares and positions[item.shares] != index:
            line.kind, line.arguments, line.reuses = "reuse", {}, positions[item.shares]
        lines.append(line)
    return lines
