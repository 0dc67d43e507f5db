"""Naming the entries of a block and resolving what each one takes as input."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from archspec.language.diagnostics import Place, Problem, Stop, shorten
from archspec.language.entries import Entry, too_many_layers
from archspec.language.entry_parser import Vocabulary
from archspec.language.expressions import check_names
from archspec.language.limits import MAX_LAYERS
from archspec.language.names import RESERVED_FOR_LAYERS, RESERVED_IN_SEQ, checked_name
from archspec.language.tree import Yaml
from archspec.layers.base import format_value
from archspec.layers.spelling import suggest


@dataclass
class _Level:
    """The `layers` of a block, or of a seq inside it."""

    input: str
    previous: str
    pending: dict[str, Place]  # every name given at this level, whether or not it has come yet
    named: dict[str, Entry] = field(default_factory=dict)
    # Names from inside finished seqs; None where two seqs use the same one.
    inner: dict[str, Entry | None] = field(default_factory=dict)
    automatic: dict[str, Entry] = field(default_factory=dict)


class Wiring:
    """Reads the layers of one block, or of the network itself."""

    def __init__(self, vocabulary: Vocabulary, inputs: tuple[str, ...], in_block: bool) -> None:
        self.in_block = in_block
        self.vocabulary, self.report, self.inputs = vocabulary, vocabulary.report, inputs
        self.levels: list[_Level] = []

    def read(
        self, layers: Yaml, variables: Collection[str], seq: Entry | None = None
    ) -> tuple[Entry, ...]:
        """The entries of a `layers` list. Its level stays open, for `outputs` to refer to."""
        if not layers.is_list or not layers.data:
            message = f"layers must be a list of one or more layers, but is {layers.describe()}"
            hint = "start each layer on its own line with a dash and a space, as in - fc: 10"
            raise Problem("bad-value", message, hint, layers.place)
        self.vocabulary.entries_read += len(layers.data)
        if self.vocabulary.entries_read > MAX_LAYERS:
            self.report.add(too_many_layers(layers.place).diagnostic)
            raise Stop
        read = [self.vocabulary.read_entry(item) for item in layers.data]
        start = seq.input_slot if seq else self.inputs[0]
        level = _Level(start, start, {})
        self.levels.append(level)
        names = [self._given_name(typed, level, bool(seq)) for _, typed in read]
        counts: Counter[str] = Counter()
        for position, ((entry, typed), name) in enumerate(zip(read, names, strict=True)):
            entry.key = name or (str(position) if seq else self._number(entry, counts, level))
            entry.slot = f"{seq.slot}.{entry.key}" if seq else entry.key
            entry.sources = (level.previous,)
            if position and names[position - 1] is None:
                entry.unnamed_source = level.previous
            self._connect(entry, typed, variables)
            (level.named if name else level.automatic)[entry.key] = entry
            level.previous = entry.slot
        return tuple(entry for entry, _ in read)

    def _given_name(self, typed: Yaml, level: _Level, in_seq: bool) -> str | None:
        given = typed.get("name")
        if given is None:
            return None
        name = given.text or given.describe()
        try:
            checked_name(name, given.place, RESERVED_IN_SEQ if in_seq else RESERVED_FOR_LAYERS)
        except Problem as problem:
            self.report.add(problem.diagnostic)
        if name in level.pending or name in self.inputs:
            earlier = level.pending.get(name)
            owner = f"the layer on line {earlier.line}" if earlier else "an input"
            message = f"{shorten(name)} is already the name of {owner}"
            if name != "input":  # reported above as reserved
                self.report.error("duplicate-name", message, "choose another name", given.place)
            return None
        level.pending[name] = given.place
        return name

    def _number(self, entry: Entry, counts: Counter[str], level: _Level) -> str:
        prefix = (entry.layer_class.prefix if entry.layer_class else None) or entry.kind
        prefix += "_" * prefix[-1].isdigit()  # relu6_1, not relu61
        while True:
            counts[prefix] += 1
            name = f"{prefix}{counts[prefix]}"
            if not (name in level.pending or name in level.automatic or name in self.inputs):
                return name

    def _connect(self, entry: Entry, typed: Yaml, variables: Collection[str]) -> None:
        if entry.repeat is not None:
            variables = {*variables, "i"}
        if entry.layer_class is None and "in" not in variables:
            variables = {*variables, "in"}  # outside any block: what enters this call
        for step in (self._resolve_sources, self._resolve_arguments, self._check_expressions):
            try:
                step(entry, typed, variables)
            except Problem as problem:
                self.report.add(problem.diagnostic)
                entry.broken = True

    def _resolve_sources(self, entry: Entry, typed: Yaml, _: Collection[str]) -> None:
        given = typed.data.get("from")
        if given is not None:
            entry.sources = tuple(map(self.slot_of, given.as_items())) or entry.sources
        called = entry
        if entry.kind == "reuse" and (name := entry.arguments.get("layer")):
            called = self._find(name)
            entry.target = called = called.target or called
            entry.broken |= called.broken
        if entry.broken:
            return
        count, block = len(entry.sources), self.vocabulary.blocks.get(called.kind)
        wanted = len(block.inputs) if block else 1
        place = given.place if given else entry.place
        if called.layer_class and called.layer_class.merges:
            if count < 2:
                other = given.as_items()[0].text if given and given.data else "prev"
                other = "input" if other == "prev" else other
                message = f"{entry.kind} needs two or more inputs, but has one"
                hint = f"list them all: {entry.kind}: [prev, {other}]"
                raise Problem("wrong-inputs", message, hint, place)
        elif count != wanted:
            message = f"{called.kind} takes {wanted} input{'s' * (wanted > 1)}, but has {count}"
            hint = "join them first with add or concat"
            if block and wanted > 1:
                hint = f"give from a name for each of [{', '.join(block.inputs)}]"
            raise Problem("wrong-inputs", message, hint, place)

    def _resolve_arguments(self, entry: Entry, _: Yaml, variables: Collection[str]) -> None:
        if entry.layer_class and (like := entry.arguments.get("like")):
            entry.like = self.slot_of(like)
        if entry.kind == "seq" and "layers" in entry.arguments.data:
            layers, entry.arguments = entry.arguments.data["layers"], Yaml({}, entry.place)
            entry.body = self.read(layers, variables, entry)
            closed, outer = self.levels.pop(), self.levels[-1].inner
            if entry.repeat is None and entry.condition is None:
                for name, inner in (closed.inner | closed.named).items():
                    outer[name] = None if name in outer else inner

    def _check_expressions(self, entry: Entry, _: Yaml, variables: Collection[str]) -> None:
        for value in (*(entry.first or entry.arguments).children(), entry.condition):
            try:
                if value is not None:
                    check_names(value, variables)
            except Problem as problem:
                self.report.add(problem.diagnostic)
                entry.broken = True
        check_names(entry.arguments, variables)
        if entry.repeat is not None:
            check_names(entry.repeat, variables)

    def slot_of(self, reference: Yaml) -> str:
        level = self.levels[-1]
        if reference.text == "prev":
            return level.previous
        if reference.text == "input":
            return level.input
        return reference.text if reference.text in self.inputs else self._find(reference).slot

    def _find(self, reference: Yaml) -> Entry:
        name = reference.text or reference.describe()
        for level in reversed(self.levels):
            if found := level.named.get(name) or level.inner.get(name):
                return found
        message, hint = self._explain_missing(name)
        raise Problem("unknown-name", message, hint, reference.place)

    def _explain_missing(self, name: str) -> tuple[str, str]:
        for level in reversed(self.levels):
            if name in level.inner:
                return f"two seqs have a layer called {name}", "give them different names"
            if name in level.pending:
                message = f"{shorten(name)} is on line {level.pending[name].line}, not yet computed"
                return message, "refer only to earlier layers; move this layer below it"
            if name in level.automatic and not name.isdigit():
                line = level.automatic[name].place.line
                message = f"{name} is an automatic name, which changes when layers are added"
                return message, f"add name: {name} to the layer on line {line}"
        message = f"no earlier layer in this block is called {shorten(name)}"
        known = [other for level in self.levels for other in (*level.named, *level.inner)]
        if name.lstrip("-").isdigit():
            return message, "layers are wired by name, not number; prev is the one before"
        if len(names := re.split(r"\s*[,+]\s*", name)) > 1:
            return message, f"list several in square brackets: {shorten(format_value(names))}"
        if "." in name:
            return message, "a block gives out only its last layer; split it to reach another"
        if meant := suggest(name, ["prev", "input", *self.inputs, *known]):
            return message, f"did you mean {meant}?"
        hint = "give the layer a name with name:, or use prev or input"
        return message, hint + "; a layer outside a block comes in by its inputs" * self.in_block
