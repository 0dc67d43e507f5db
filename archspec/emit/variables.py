"""The variables of a generated `forward` or Keras function.

A value that only the next layer reads lives in one running variable, as people write it. A value
that is needed later gets a variable of its own, named after its layer.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from archspec.emit.signature import Namer
from archspec.language.entries import Entry
from archspec.language.limits import MAX_NESTING

LOOP_INDICES = ["i" * depth for depth in range(1, MAX_NESTING + 2)]


class Variables:
    def __init__(
        self, entries: Sequence[Entry], inputs: Sequence[str], outputs: Sequence[str], names: Namer
    ) -> None:
        self.names = names
        self.kept = set(outputs if list(outputs) != [entries[-1].slot] else ())
        self._find_kept(entries, inputs[0])
        self.of: dict[str, str] = {}  # by slot
        self._own: dict[str, str] = {}
        self._loops: dict[int, tuple[str, str]] = {}
        second = "y" if "out" in names.taken else "out"
        if len(inputs) > 1:
            self.of = {slot: names.fresh("x" if slot == "input" else slot) for slot in inputs}
            self.running = names.fresh(second if "x" in names.taken else "x")
        else:
            self.of[inputs[0]] = names.fresh("x")
            self.running = names.fresh(second) if inputs[0] in self.kept else self.of[inputs[0]]

    def _find_kept(self, entries: Sequence[Entry], previous: str) -> None:
        for entry in entries:
            self.kept.update(slot for slot in entry.sources if slot != previous)
            if entry.repeat is not None or entry.target is not None:
                self.kept.update(entry.sources[1:])  # a loop overwrites the running variable
            self._find_kept(entry.body, entry.input_slot)
            previous = entry.slot

    def assign(self, slot: str) -> str:
        if slot in self.kept and slot not in self._own:
            name = slot.rpartition(".")[2]
            self._own[slot] = self.names.fresh(slot.replace(".", "_") if name == "input" else name)
        self.of[slot] = self._own.get(slot, self.running)
        return self.of[slot]

    def enter(self, slot: str, source: str) -> str:
        """The variable for a seq's input."""
        if slot in self.kept:
            return self.assign(slot)
        self.of[slot] = source
        return source

    def is_chain(self, seq: Entry) -> bool:
        """Each layer of the seq takes the one before, and nothing else looks inside."""
        slots = [seq.input_slot, *(entry.slot for entry in seq.body)]
        in_order = all(e.sources == (slot,) for e, slot in zip(seq.body, slots, strict=False))
        return in_order and self.kept.isdisjoint(slots)

    def loop_names(self, depth: int) -> tuple[str, str]:
        """An index and an item for a loop inside `depth - 1` others."""
        if depth not in self._loops:
            self._loops[depth] = ("i" * depth, self.names.fresh("layer"))
        return self._loops[depth]

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Code that is written a second time must not overwrite the first one's values."""
        of, own = self.of, self._own
        self.of, self._own = dict(of), {}
        try:
            yield
        finally:
            self.of, self._own = of, own
