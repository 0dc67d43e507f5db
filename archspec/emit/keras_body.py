"""The statements of one Keras function, written once for all of its calls."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from archspec.compiler.graph import Group, Node
from archspec.emit.guesses import Column, Guesses, label_of
from archspec.emit.holes import Hole, Mismatch, map_holes, over_repetitions, the_same, unify
from archspec.emit.keras_layers import keras_steps
from archspec.emit.keras_names import SEPARATOR, name_part
from archspec.emit.keras_steps import STYLES, Step, Style, Unsuitable, channels_last
from archspec.emit.variables import LOOP_INDICES, Variables
from archspec.language.entries import Entry
from archspec.layers.code import Arg, Call, Name


class Apply(NamedTuple):
    """target = step(sources), or a plain copy where there is no step."""

    target: str
    sources: tuple[str, ...]
    step: Step | None = None
    comment: str = ""


class If(NamedTuple):
    condition: Any
    body: list[Any]
    otherwise: list[Any]


class For(NamedTuple):
    variable: str
    start: int
    stop: Any
    body: list[Any]


class Site(NamedTuple):
    """Where a piece of code goes."""

    entry: Entry
    name: str  # of its layer or call, as the inside of an f-string
    sources: tuple[str, ...]  # variables
    target: str


class Body:
    def __init__(
        self, variables: Variables, call_of: Callable[[Group], Call], shared: Collection[str]
    ) -> None:
        self.variables, self.call_of, self.shared = variables, call_of, shared
        self.guesses = Guesses(next(iter(variables.of)))
        self.names: dict[Entry, str] = {}
        self.depth = 0

    def entries(self, entries: Sequence[Entry], groups: Column, prefix: str) -> list[Any]:
        statements = []
        for position, entry in enumerate(entries):
            column = {case: group.steps[position] for case, group in groups.items()}
            sources = tuple(self.variables.of[slot] for slot in entry.sources)
            self.names[entry] = name = prefix + name_part(entry.key)
            site = Site(entry, name, sources, self.variables.assign(entry.slot))
            statements += self._entry(site, column)
            self.guesses.track(entry, column)
        return statements

    def _entry(self, site: Site, column: Column) -> list[Any]:
        write = self._once if site.entry.repeat is None else self._repeat
        return self._optional(site, column, write)

    def _optional(
        self, site: Site, column: Column, write: Callable[[Site, Column], list[Any]]
    ) -> list[Any]:
        present = {case: item for case, item in column.items() if item is not None}
        passed = _copy(site.target, site.sources[0])
        if not present:
            return passed
        statements = write(site, present)
        if len(present) == len(column) or not statements:
            return statements
        entry = site.entry
        guesses = [entry.condition.text] if entry.condition else []
        guesses += [f"({entry.repeat.text}) > 0"] if entry.repeat else []
        values = {case: case in present for case in column}
        return [If(Hole(f"use_{label_of(entry)}", values, tuple(guesses)), statements, passed)]

    def _once(self, site: Site, column: Column) -> list[Any]:
        entry = site.entry
        if entry.target is not None:
            names = dict(self.names)
            with self.variables.borrowed():
                again = site._replace(entry=entry.target, name=names[entry.target])
                statements = self._entry(again, column)
            self.names = names
            return statements
        if entry.kind == "seq":
            inner = self.variables.enter(entry.input_slot, site.sources[0])
            self.guesses.enter(entry)
            body = self.entries(entry.body, column, site.name + SEPARATOR)
            last = self.variables.of[entry.body[-1].slot]
            return [*_copy(inner, site.sources[0]), *body, *_copy(site.target, last)]
        if entry.layer_class is not None:
            return self._leaf(site, column)
        calls = {case: self.call_of(group) for case, group in column.items()}
        call = _named(self._unified(entry, calls), site.name)
        return [Apply(site.target, site.sources, Step(call, "function"), _shape(column))]

    def _unified(self, entry: Entry, calls: Column) -> Call:
        return unify(calls, label_of(entry), partial(self.guesses.of, entry))

    def _leaf(self, site: Site, column: Column) -> list[Any]:
        for style in STYLES:
            with suppress(Unsuitable, Mismatch):
                return self._styled(site, column, style)
        raise Mismatch

    def _styled(self, site: Site, column: Column, style: Style) -> list[Any]:
        steps = {case: self._steps(node, style) for case, node in column.items()}
        the_same(len(each) for each in steps.values())
        statements, sources = [], site.sources
        for position, step in enumerate(next(iter(steps.values()))):
            call = self._unified(site.entry, {c: each[position].call for c, each in steps.items()})
            if step.has_weights:
                call = _named(call, site.name)
                if any(node.key in self.shared for node in column.values()):
                    call = Call("shared", (Arg("layer", call),))
            statements.append(Apply(site.target, sources, step._replace(call=call)))
            sources = (site.target,)
        return [*statements[:-1], statements[-1]._replace(comment=_shape(column))]

    def _steps(self, node: Node, style: Style) -> list[Step]:
        if node.key not in self.shared:
            return keras_steps(node, style, False)
        # All uses of a layer must agree on what is inside it, whichever functions they are in.
        return first_steps(node, True)

    def _repeat(self, site: Site, column: Column) -> list[Any]:
        """One loop if it can be, else the first repetition and a loop, else each on its own."""
        counts = {len(group.steps) for group in column.values()}
        self.depth += 1
        try:
            for singles in (0, 1):
                if max(counts) > singles + 1:
                    with suppress(Mismatch):
                        return self._loop(site, column, singles)
            return self._loop(site, column, the_same(counts))
        finally:
            self.depth -= 1

    def _loop(self, site: Site, column: Column, singles: int) -> list[Any]:
        carried, index = self.variables.running, LOOP_INDICES[self.depth - 1]
        inner = site._replace(sources=(carried, *site.sources[1:]), target=carried)

        def write(number: str, start: int, stop: int | None) -> list[Any]:
            steps = {
                (*case, start + offset): step
                for case, group in column.items()
                for offset, step in enumerate(group.steps[start:stop])
            }
            named = inner._replace(name=site.name + SEPARATOR + number)
            statements = self._optional(named, steps, self._once)
            return list(map_holes(statements, partial(over_repetitions, index=index, first=0)))

        statements = [line for i in range(singles) for line in write(str(i), i, i + 1)]
        counts = {case: len(group.steps) for case, group in column.items()}
        if max(counts.values()) > singles and (body := write(f"{{{index}}}", singles, None)):
            given = site.entry.repeat.text if site.entry.repeat else ""
            count = Hole(f"{label_of(site.entry)}_count", counts, (given,))
            statements.append(For(index, singles, count, body))
        return [*_copy(carried, site.sources[0]), *statements, *_copy(site.target, carried)]


def first_steps(node: Node, is_shared: bool) -> list[Step]:
    """The steps in the plainest style that suits this node; raises Unsupported."""
    for style in STYLES[:-1]:
        with suppress(Unsuitable):
            return keras_steps(node, style, is_shared)
    return keras_steps(node, STYLES[-1], is_shared)


def _named(call: Call, name: str) -> Call:
    text = Name(f'{"f" * ("{" in name)}"{name}"')
    return call._replace(args=(*call.args, Arg("name", text, None)))


def _shape(column: Column) -> str:
    shapes = {item.shape for item in column.values()}
    return "x".join(map(str, channels_last(shapes.pop()))) if len(shapes) == 1 else ""


def _copy(target: str, source: str) -> list[Any]:
    return [] if target == source else [Apply(target, (source,))]
