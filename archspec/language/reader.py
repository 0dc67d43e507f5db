"""YAML text to a tree with positions.

The tree is built from the parser's events, without recursion, so that the limits on nesting and
on aliases hold before anything large exists.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml

from archspec.language.diagnostics import Place, Problem, Report, Source, shorten
from archspec.language.limits import MAX_NESTING, MAX_VALUES
from archspec.language.syntax import (
    check_flow_scalar,
    check_key_without_value,
    explain_syntax,
    too_deep,
)
from archspec.language.tree import Yaml, read_scalar

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_HARMLESS_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "seq", "map")}


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    start: Any
    place: Place
    values_before: int
    items: list[Yaml] = field(default_factory=list)
    height: int = 1


def read_yaml(source: Source, report: Report) -> Yaml:
    """Raises Problem where the text has no tree; duplicate keys only go to the report."""
    try:
        return _Builder(source, report).build()
    except (yaml.YAMLError, UnicodeError) as error:
        raise explain_syntax(error, source) from None


class _Builder:
    def __init__(self, source: Source, report: Report) -> None:
        self.source, self.report = source, report
        self.anchors: dict[str, tuple[Yaml, int, int]] = {}  # with its size and height
        self.stack: list[_Open] = []
        self.values = 0
        self.root: Yaml | None = None

    def build(self) -> Yaml:
        for event in yaml.parse(self.source.text, Loader=_LOADER):
            if isinstance(event, yaml.NodeEvent):
                self._begin(event)
            elif isinstance(event, yaml.CollectionEndEvent):
                opened = self.stack.pop()
                is_list = isinstance(event, yaml.SequenceEndEvent)
                value = Yaml(opened.items, opened.place) if is_list else self._mapping(opened)
                size = self.values - opened.values_before
                self._finish(value, opened.start.anchor, size, opened.height)
        return self.root or Yaml(None, Place(self.source))

    def _begin(self, event: Any) -> None:
        start, end = event.start_mark, event.end_mark
        length = end.column - start.column if end.line == start.line else 1
        place = Place(self.source, start.line + 1, start.column + 1, length)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"*{shorten(str(event.anchor))} names no finished anchor"
                hint = "define it earlier with &name; an anchor cannot contain itself"
                raise Problem("syntax", message, hint, place)
            value, size, height = self.anchors[event.anchor]
            self._count(size, height, place)
            self._finish(value, None, size, height)
            return
        if event.tag and event.tag not in _HARMLESS_TAGS:
            message = f"the tag {shorten(event.tag)} has no meaning here: a spec is plain data"
            raise Problem("syntax", message, "remove the tag", place)
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, 0, place)
            text = event.value
            if "(" in text and not event.style and self.stack and self.stack[-1].start.flow_style:
                check_flow_scalar(text, place)
            self._finish(Yaml(read_scalar(text), place, text), event.anchor, 1, 0)
        else:
            self._count(1, 1, place)
            self.stack.append(_Open(event, place, self.values - 1))

    def _count(self, size: int, height: int, place: Place) -> None:
        self.values += size
        if self.values > MAX_VALUES:
            message = f"the spec has more than {MAX_VALUES:,} values, counting what aliases repeat"
            raise Problem("limit", message, "use blocks and repeat for what recurs", place)
        if len(self.stack) + height > MAX_NESTING:
            raise too_deep(place)

    def _finish(self, value: Yaml, anchor: str | None, size: int, height: int) -> None:
        if anchor:
            self.anchors[anchor] = (value, size, height)
        if self.stack:
            parent = self.stack[-1]
            parent.items.append(value)
            if height >= parent.height:
                parent.height = height + 1
        elif self.root is None or self.root.data is None:
            self.root = value
        elif value.data is not None:
            message = "a second YAML document starts here, but a file holds one network"
            raise Problem("syntax", message, "remove the --- line, or split the file", value.place)

    def _mapping(self, opened: _Open) -> Yaml:
        data: dict[str, Yaml] = {}
        places: dict[str, Place] = {}
        for key, value in zip(opened.items[::2], opened.items[1::2], strict=True):
            if not key.is_scalar:
                hint = "remove the extra braces or brackets; a var is written $name"
                raise Problem("syntax", "a key must be a single word", hint, key.place)
            if value.data is None and opened.start.flow_style:
                check_key_without_value(key.text, key.place)
            if key.text in data:
                lines = f"on line {places[key.text].line} and again on line {key.place.line}"
                message = f"{shorten(key.text)} is given twice: {lines}"
                is_layers = self.stack and [k.text for k in self.stack[-1].items[-1:]] == ["layers"]
                hint = "start each layer with a dash" if is_layers else "remove one of them"
                self.report.error("duplicate-key", message, hint, key.place)
            else:
                data[key.text], places[key.text] = value, key.place
        mapping = Yaml(data, opened.place, "", places)
        return _with_merges(mapping) if "<<" in data else mapping


def _with_merges(mapping: Yaml) -> Yaml:
    result = mapping.without("<<")
    for merged in mapping.data["<<"].as_items():
        if not merged.is_mapping:
            message, hint = "<< can merge only mappings", "write <<: *anchor"
            raise Problem("syntax", message, hint, mapping.key_places["<<"])
        result = merged.overlaid(result)
    return result
