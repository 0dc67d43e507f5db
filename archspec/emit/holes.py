"""Merging the code of many calls into one piece with holes where their values go.

A *case* is one run of a piece of code: a block call's number, followed by the index of each
repetition that the code is inside.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from archspec.layers.code import Arg, Call

Case = tuple[int, ...]


class Mismatch(Exception):
    """These cases differ in more than values, so one piece of code cannot serve them."""


class Hole(NamedTuple):
    name: str  # for a constructor argument, should it need one
    values: Mapping[Case, Any]
    guesses: tuple[str, ...] = ()  # expressions of the spec that probably give the values

    @property
    def is_constant(self) -> bool:
        return len(set(map(repr, self.values.values()))) == 1

    @property
    def any_value(self) -> Any:
        return next(iter(self.values.values()))

    def in_loop(self) -> "Hole":
        """There, $i is the loop's own, so the block's arguments cannot explain it."""
        return self._replace(guesses=tuple(g for g in self.guesses if not re.search(r"\$i\b", g)))


class Progression(NamedTuple):
    """start + step * variable, inside a comprehension."""

    start: Any
    step: Any
    variable: str


class Conditional(NamedTuple):
    """A module where the condition holds, and nn.Identity elsewhere."""

    condition: Any
    module: Any


class Comprehension(NamedTuple):
    module: Any
    repeats: Any
    variable: str


def the_same(values: Any) -> Any:
    first, *others = values
    if any(other != first for other in others):
        raise Mismatch
    return first


def unify(calls: Mapping[Case, Call], name: str, guess: Callable[[Arg], tuple[str, ...]]) -> Call:
    """One call for all cases, with a hole for each argument."""
    function, _ = the_same((c.function, [a.name for a in c.args]) for c in calls.values())
    arguments = []
    for position, argument in enumerate(next(iter(calls.values())).args):
        values = {case: call.args[position].value for case, call in calls.items()}
        nested = the_same(isinstance(value, Call) for value in values.values())
        hole = Hole(f"{name}_{argument.name}", values, guess(argument))
        arguments.append(argument._replace(value=unify(values, name, guess) if nested else hole))
    return Call(function, tuple(arguments))


def map_holes(code: Any, change: Callable[[Hole], Any]) -> Any:
    if isinstance(code, Hole):
        return change(code)
    if isinstance(code, Arg):
        return code._replace(value=map_holes(code.value, change))
    if isinstance(code, list):
        return [map_holes(item, change) for item in code]
    if isinstance(code, tuple):
        items = [map_holes(item, change) for item in code]
        return tuple(items) if type(code) is tuple else type(code)(*items)
    return code


def over_repetitions(hole: Hole, index: str, first: int) -> Hole | Progression:
    """Drop the last index of each case, for a loop whose `index` is 0 at repetition `first`."""
    hole = hole.in_loop()
    series: dict[Case, dict[int, Any]] = {}
    for case, value in hole.values.items():
        series.setdefault(case[:-1], {})[case[-1] - first] = value
    if all(len(set(map(repr, values.values()))) == 1 for values in series.values()):
        return hole._replace(values={case: the_same(v.values()) for case, v in series.items()})
    if max(map(len, series.values())) < 3:
        raise Mismatch  # any two values lie on a line, but nobody would write them so
    starts, steps = {}, {}
    for case, values in series.items():
        if any(type(value) is not int for value in values.values()):
            raise Mismatch
        low, high = min(values), max(values)
        steps[case] = (values[high] - values[low]) // max(1, high - low)
        starts[case] = the_same(value - steps[case] * i for i, value in values.items())
    return Progression(hole._replace(values=starts), Hole(f"{hole.name}_step", steps), index)
