"""Folding rows of like layers and calls into `repeat` and `first`."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from math import isclose
from typing import Any

from archspec.runtime.importer.outline import Block, Item
from archspec.runtime.importer.steps import Step

_TOLERANCE = 1e-5  # timm computes its drop rates in float32


def fold_repeats(items: list[Item], outputs: list[Step]) -> list[Item]:
    readers = Counter([*(source for item in items for source in item.sources), *outputs])

    def follows(before: Item, item: Item) -> bool:
        is_chained = item.sources == (before.output,) and readers[before.output] == 1
        is_alike = item.kind == before.kind and item.output.shape[1:] == before.output.shape[1:]
        is_free = len(before.sources) == 1 and not (item.shares or before.shares)
        return is_chained and is_alike and is_free and _is_numbered(item)

    # From the end, because it is the first of a row that may differ.
    folded, stop = [], len(items)
    while stop:
        start = stop - 1
        while start and follows(*items[start - 1 : start + 1]) and _common(items[start - 1 : stop]):
            start -= 1
        row = items[start:stop]
        if start and isinstance(row[0].kind, Block) and follows(head := items[start - 1], row[0]):
            ends_row = start > 1 and follows(items[start - 2], head)
            ends_row = ends_row and items[start - 2].arguments == head.arguments
            start -= not ends_row and head.output.shape == row[0].output.shape
        folded.append(_repeated(items[start:stop], row, items))
        stop = start
    return folded[::-1]


def _is_numbered(item: Item) -> bool:
    """Layers that their author named one by one stay apart; block1, block2 are a row."""
    name = item.scope[-1].path.rpartition(".")[2]
    is_whole = isinstance(item.kind, Block) and item.kind.joins_branches
    return (name[-1:] if is_whole else name).isdigit()


def _repeated(whole: list[Item], row: list[Item], items: list[Item]) -> Item:
    """`row` is the end of `whole` in which the arguments are alike."""
    if len(whole) == 1:
        return whole[0]
    head, offset = whole[0], len(whole) - len(row)
    (arguments,) = _common(row, offset)
    first = {}
    if offset:
        first = {key: value for key, value in head.arguments.items() if value != arguments.get(key)}
        for key in [*first]:
            if key in arguments and (text := _series([item.arguments[key] for item in whole], 0)):
                arguments[key] = text
                del first[key]
    # The row takes the name of its container, if it is all that the container holds.
    depth = min(len(item.scope) for item in whole) - 1
    members = [item for item in items if head.scope[depth - 1] in item.scope]
    scope = head.scope[: depth if members == whole else 1]
    rest = {"arguments": arguments, "first": first, "scope": scope, "output": whole[-1].output}
    return replace(head, repeat=len(whole), **rest)  # type: ignore[arg-type]


def _common(row: list[Item], offset: int = 0) -> list[dict[str, Any]]:
    """The arguments that give the whole row, if there are any; its first has `$i == offset`."""
    arguments = dict(row[0].arguments)
    if any(item.arguments.keys() != arguments.keys() for item in row):
        return []
    for key in arguments:
        values = [item.arguments[key] for item in row]
        if len(set(values)) > 1:
            arguments[key] = _series(values, offset)
            if arguments[key] is None:
                return []
    return [arguments]


def _series(values: list[Any], offset: int) -> str | None:
    """An expression in `$i` for rates that rise evenly, as those of stochastic depth do."""
    if not all(type(value) is float or value == 0 for value in values) or values[-1] <= values[0]:
        return None
    step = Fraction((values[-1] - values[0]) / (len(values) - 1)).limit_denominator(5000)
    start = round(values[0] / step) - offset if step else 0
    expected = (float(step * (start + offset + index)) for index in range(len(values)))
    if not all(map(lambda a, b: isclose(a, b, rel_tol=_TOLERANCE), values, expected)):
        return None
    count = f"($i {'+' if start > 0 else '-'} {abs(start)})" if start else "$i"
    return f"{count}{f' * {step.numerator}' * (step.numerator > 1)} / {step.denominator}"
