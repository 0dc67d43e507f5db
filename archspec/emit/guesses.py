"""Which expressions of the spec probably give an argument's values. A Signature checks them."""

from collections.abc import Mapping
from typing import Any

from archspec.emit.holes import Case
from archspec.language.entries import Entry
from archspec.layers.code import INPUT_CHANNELS, Arg

Column = Mapping[Case, Any]  # what one entry became in each case: a Node, a Group or None


def label_of(entry: Entry) -> str:
    return entry.slot.replace(".", "_")


class Guesses:
    def __init__(self, input_slot: str) -> None:
        self.channels = {input_slot: "$in"}  # by slot, as an expression of the spec

    def of(self, entry: Entry, argument: Arg) -> tuple[str, ...]:
        if argument.origin == INPUT_CHANNELS:
            return tuple(filter(None, [self.channels.get(entry.sources[0])]))
        given = (
            options.get(argument.origin or "")
            for options in (entry.first, entry.arguments)
            if options
        )
        return tuple(value.text for value in given if value and value.dynamic and value.is_scalar)

    def track(self, entry: Entry, column: Column) -> None:
        incoming = [self.channels.get(slot, "") for slot in entry.sources]
        items = [item for item in column.values() if item is not None]
        if out := entry.arguments.get("out"):
            self.channels[entry.slot] = out.text
        elif entry.kind == "concat" and all(incoming):
            self.channels[entry.slot] = " + ".join(f"({text})" for text in incoming)[:1000]
        elif entry.body and items:
            self.channels[entry.slot] = self.channels.get(entry.body[-1].slot, "")
        elif all(item.shape[0] == item.inputs[0].shape[0] for item in items):
            self.channels[entry.slot] = incoming[0]

    def enter(self, seq: Entry) -> None:
        self.channels[seq.input_slot] = self.channels.get(seq.sources[0], "")
