"""The modules and the `forward` lines of one class, written once for all of its calls."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from archspec.compiler.graph import Group, Node
from archspec.emit.guesses import Column, Guesses, label_of
from archspec.emit.holes import (
    Case,
    Comprehension,
    Conditional,
    Hole,
    Mismatch,
    map_holes,
    over_repetitions,
    the_same,
    unify,
)
from archspec.emit.python_text import Brackets, Prefixed, render
from archspec.emit.signature import IDENTITY, Namer
from archspec.emit.torch_flat import activated
from archspec.emit.variables import Variables
from archspec.language.entries import Entry
from archspec.layers.activations import Activation
from archspec.layers.code import Arg, Call, Name


class Line(NamedTuple):
    text: str
    comment: str = ""


class Site(NamedTuple):
    """Where a piece of code goes."""

    entry: Entry
    handle: str  # the expression for its module
    sources: tuple[str, ...]  # variables
    target: str


class Piece(NamedTuple):
    module: Any  # None where it needs none
    lines: list[Line]
    plain: bool = False  # all that it does is call its module on one input
    activation: Any = None  # a module, where the piece is plain but for this activation


class Body:
    def __init__(
        self, variables: Variables, attributes: Namer, constructor: Callable[[Group], Call]
    ) -> None:
        self.variables, self.attribute_names, self.constructor = variables, attributes, constructor
        self.stored: dict[str, Hole] = {}  # values that forward needs and that differ by call
        self.guesses = Guesses(next(iter(variables.of)))
        self.written: dict[Entry, tuple[Column, str]] = {}
        self.depth = 0

    def entries(
        self, entries: Sequence[Entry], groups: Column, handle: Callable[[Entry], str]
    ) -> list[Piece]:
        pieces = []
        for position, entry in enumerate(entries):
            column = {case: group.steps[position] for case, group in groups.items()}
            sources = tuple(self.variables.of[slot] for slot in entry.sources)
            site = Site(entry, handle(entry), sources, self.variables.assign(entry.slot))
            self.written[entry] = (column, site.handle)
            pieces.append(self._entry(site, column))
            self.guesses.track(entry, column)
        return pieces

    def _entry(self, site: Site, column: Column) -> Piece:
        return self._optional(
            site, column, self._once if site.entry.repeat is None else self._repeat
        )

    def _optional(
        self, site: Site, column: Column, write: Callable[[Site, Column], Piece]
    ) -> Piece:
        present = {case: item for case, item in column.items() if item is not None}
        passed = _copy(site.target, site.sources[0])
        if not present:
            return Piece(None, passed)
        piece = write(site, present)
        if len(present) == len(column):
            return piece
        values = {case: case in present for case in column}
        condition = site.entry.condition
        flag = Hole(f"use_{label_of(site.entry)}", values, (condition.text,) if condition else ())
        module = piece.module and Conditional(flag, piece.module)
        if piece.plain and module:
            return piece._replace(module=module)
        otherwise = [Line("else:"), *_indented(passed)] if passed else []
        test = Line(f"if {self._stored(flag)}:")
        return Piece(module, [test, *_indented(piece.lines), *otherwise] if piece.lines else [])

    def _stored(self, hole: Hole) -> str:
        """A value for `forward`: as it is, or as an attribute where calls differ."""
        if hole.is_constant:
            return render(hole.any_value)
        hole = hole.in_loop() if self.depth else hole
        by_call: dict[Case, Any] = {}
        for case, value in hole.values.items():
            the_same([by_call.setdefault(case[:1], value), value])
        for name, known in self.stored.items():
            if known.values == by_call and known.guesses == hole.guesses:
                return f"self.{name}"
        name = self.attribute_names.fresh(hole.name)
        self.stored[name] = hole._replace(values=by_call)
        return f"self.{name}"

    def _once(self, site: Site, column: Column) -> Piece:
        entry = site.entry
        if entry.target is not None:
            return self._reuse(site, entry.target)
        if entry.kind == "seq":
            return self._seq(site, column)
        if entry.layer_class is not None:
            return self._leaf(site, column)
        calls = {case: self.constructor(group) for case, group in column.items()}
        return _calling(
            site, unify(calls, label_of(entry), partial(self.guesses.of, entry)), column
        )

    def _leaf(self, site: Site, column: Mapping[Case, Node]) -> Piece:
        layers = {case: node.layer for case, node in column.items() if node.layer}
        codes = {case: layer.torch(*column[case].input_shapes) for case, layer in layers.items()}
        forward, has_module = the_same((c.forward, bool(c.module)) for c in codes.values())
        label, guess = label_of(site.entry), partial(self.guesses.of, site.entry)
        calls = {case: code.module for case, code in codes.items() if code.module}
        module = unify(calls, label, guess) if has_module else None
        slots = unify({case: Call("", code.slots) for case, code in codes.items()}, label, guess)
        values = {slot.name: self._stored(slot.value) for slot in slots.args}
        expression = forward.format(*site.sources, layer=site.handle, **values)
        activations = {case: layer.applied_activation for case, layer in layers.items()}
        modules = {
            c: Name(render(a.torch().module if a else IDENTITY)) for c, a in activations.items()
        }
        hole = Hole("activation", modules, guess(Arg("", None, origin="activation")))
        plain = expression == f"{site.handle}({site.sources[0]})"
        if not hole.is_constant:
            expression = f"{self._stored(hole)}({expression})"
        elif isinstance(activation := next(iter(activations.values())), Activation):
            expression = activated(expression, activation)
        lines = [Line(f"{site.target} = {expression}", _shape(column))]
        if any(activations.values()):
            return Piece(module, lines, activation=hole if plain else None)
        return Piece(module, lines, plain)

    def _reuse(self, site: Site, target: Entry) -> Piece:
        column, handle = self.written[target]
        with self.variables.borrowed():
            lines = self._entry(site._replace(entry=target, handle=handle), column).lines
        return Piece(None, [Line(line.text) for line in lines])

    def _seq(self, site: Site, column: Column) -> Piece:
        entry, body = site.entry, site.entry.body
        named = not all(child.key.isdigit() for child in body)

        def handle(child: Entry) -> str:
            return f"{site.handle}[{render(child.key) if named else child.key}]"

        opening = _copy(self.variables.enter(entry.input_slot, site.sources[0]), site.sources[0])
        self.guesses.enter(entry)
        pieces = self.entries(body, column, handle)
        closing = _copy(site.target, self.variables.of[body[-1].slot])
        lines = [*opening, *(line for piece in pieces for line in piece.lines), *closing]
        if not any(piece.module for piece in pieces):
            return Piece(None, lines)
        modules = [piece.module or IDENTITY for piece in pieces]
        if named:
            keys = (f"{render(child.key)}: " for child in body)
            items = Brackets("{", tuple(map(Prefixed, keys, modules)), "}")
            return Piece(Call("nn.ModuleDict", (Arg("modules", items),)), lines)
        if self.variables.is_chain(entry) and all(piece.plain for piece in pieces[:-1]):
            if pieces[-1].plain:
                return _calling(site, _sequential(modules), column)
            if pieces[-1].activation:  # at the end, a further module shifts no key
                return _calling(site, _sequential([*modules, pieces[-1].activation]), column)
        return Piece(_module_list(modules), lines)

    def _repeat(self, site: Site, column: Column) -> Piece:
        """One loop if it can be, else the first repetition and a loop, else each on its own."""
        self.depth += 1
        try:
            for singles in (0, 1):
                try:
                    return self._loop(site, column, singles)
                except Mismatch:
                    pass
            return self._loop(site, column, the_same(len(g.steps) for g in column.values()))
        finally:
            self.depth -= 1

    def _loop(self, site: Site, column: Column, singles: int) -> Piece:
        carried, (index, item) = self.variables.running, self.variables.loop_names(self.depth)
        inner = site._replace(sources=(carried, *site.sources[1:]), target=carried)

        def write(handle: str, start: int, stop: int | None) -> Piece:
            steps = {
                (*case, start + offset): step
                for case, group in column.items()
                for offset, step in enumerate(group.steps[start:stop])
            }
            piece = self._optional(inner._replace(handle=handle), steps, self._once)
            module = map_holes(piece.module, partial(over_repetitions, index=index, first=start))
            return piece._replace(module=module or IDENTITY)

        pieces = [write(f"{site.handle}[{i}]", i, i + 1) for i in range(singles)]
        modules = [piece.module for piece in pieces]
        lines = [line for piece in pieces for line in piece.lines]
        counts = {case: len(group.steps) - singles for case, group in column.items()}
        if any(counts.values()):
            rest = write(item, singles, None)
            pieces.append(rest)
            given = site.entry.repeat.text if site.entry.repeat else ""
            guess = f"({given}) - {singles}" if singles else given
            count = Hole(f"{label_of(site.entry)}_count", counts, (guess,))
            if set(counts.values()) == {1} and len(column) == 1 and "$" not in given:
                modules.append(rest.module)
            else:
                modules.append(Comprehension(rest.module, count, index))
            over = f"{site.handle}[{singles}:]" if singles else site.handle
            body = _indented([Line(line.text) for line in rest.lines])
            lines += [Line(f"for {item} in {over}:", _shape(column)), *body] if body else []
        if all(piece.plain for piece in pieces):
            return _calling(site, _sequential(modules), column)
        lines = [*_copy(carried, site.sources[0]), *lines, *_copy(site.target, carried)]
        return Piece(_module_list(modules), lines)


def _shape(column: Column) -> str:
    shapes = {item.shape for item in column.values()}
    return "x".join(map(str, shapes.pop())) if len(shapes) == 1 else ""


def _calling(site: Site, module: Call, column: Column) -> Piece:
    text = f"{site.target} = {site.handle}({', '.join(site.sources)})"
    return Piece(module, [Line(text, _shape(column))], len(site.sources) == 1)


def _copy(target: str, source: str) -> list[Line]:
    return [] if target == source else [Line(f"{target} = {source}")]


def _indented(lines: list[Line]) -> list[Line]:
    return [line._replace(text=f"    {line.text}") for line in lines]


def _sequential(modules: list[Any]) -> Call:
    return Call("nn.Sequential", tuple(Arg("module", module) for module in modules))


def _module_list(modules: list[Any]) -> Call:
    return Call("nn.ModuleList", (Arg("modules", modules),))
