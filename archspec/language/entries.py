"""The parsed form of a `layers` list and of a block, before anything is expanded.

Within a block, every value has a *slot*: an input's name, or an entry's path such as `conv1` or
`stem.0`. Wiring is resolved to slots once, whatever the arguments of a call turn out to be.
"""

from dataclasses import dataclass
from typing import NamedTuple

from archspec.language.diagnostics import Place, Problem
from archspec.language.limits import MAX_LAYERS
from archspec.language.tree import Yaml
from archspec.layers.base import Layer


@dataclass(slots=True, eq=False)
class Entry:
    """One item of a `layers` list."""

    kind: str  # a layer kind, "seq", "reuse" or a block's name
    place: Place
    arguments: Yaml  # a mapping, with defaults applied and without the common keys
    key: str = ""  # its name, or its position in a seq
    slot: str = ""
    sources: tuple[str, ...] = ()
    unnamed_source: str | None = None  # the slot before it, if that has no given name
    like: str | None = None  # the slot whose size it takes
    repeat: Yaml | None = None
    first: Yaml | None = None  # the arguments of the first repetition
    condition: Yaml | None = None
    layer_class: type[Layer] | None = None
    layer: Layer | None = None  # already validated, where the arguments hold no expression
    body: tuple["Entry", ...] = ()  # of a seq
    target: "Entry | None" = None  # of a reuse
    broken: bool = False  # an error was reported, so nothing is known of its output

    @property
    def input_slot(self) -> str:
        """What `input` means inside a seq."""
        return f"{self.slot}.input"


class Block(NamedTuple):
    name: str
    place: Place
    params: dict[str, Yaml | None]  # None where there is no default
    inputs: tuple[str, ...]
    entries: tuple[Entry, ...] = ()
    broken: bool = False


def too_many_layers(place: Place) -> Problem:
    message = f"the network expands to more than {MAX_LAYERS:,} layers"
    return Problem("limit", message, "check the repeat counts here and in the blocks around", place)
