"""YAML values that remember where they were typed."""

import re
from typing import Any

from archspec.language.diagnostics import Place, shorten
from archspec.layers.base import format_value

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,30}(?<!_)")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def read_scalar(text: str) -> Any:
    """What a person means by a word: 1e-4 is a number, 010 is ten, and `no` is just a word."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    if len(text) < 100 and _FLOAT.fullmatch(text) and abs(float(text)) != float("inf"):
        return float(text)
    return text


class Yaml:
    """A scalar, a list of Yaml or a dict of Yaml. Never changed once it is built."""

    __slots__ = ("data", "dynamic", "key_places", "place", "text")

    def __init__(
        self, data: Any, place: Place, text: str = "", key_places: dict[str, Place] | None = None
    ) -> None:
        self.data, self.place = data, place
        self.text = text  # a scalar as typed, for titles and paths
        self.key_places = key_places or {}
        self.dynamic: bool = (  # holds an expression
            "$" in text
            if not isinstance(data, list | dict)
            else any(child.dynamic for child in self.children())
        )

    @classmethod
    def of(cls, value: Any, place: Place) -> "Yaml":
        """Wrap a Python value."""
        if isinstance(value, Yaml):
            return value
        if isinstance(value, dict):
            items = {str(key): cls.of(item, place) for key, item in value.items()}
            return cls(items, place, key_places=dict.fromkeys(items, place))
        if isinstance(value, list | tuple):
            return cls([cls.of(item, place) for item in value], place)
        text = format_value(value)
        return cls(read_scalar(text), place, text)

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.data, list | dict)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.data, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.data, list)

    def children(self) -> list["Yaml"]:
        if isinstance(self.data, dict):
            return list(self.data.values())
        return self.data if isinstance(self.data, list) else []

    def get(self, key: str) -> "Yaml | None":
        """The value under a key, unless it is missing or empty."""
        found: Yaml | None = self.data.get(key) if isinstance(self.data, dict) else None
        return found if found and found.data is not None else None

    def as_items(self) -> list["Yaml"]:
        """A list's items; anything else stands for a list of one."""
        return self.data if isinstance(self.data, list) else [self]

    def overlaid(self, other: "Yaml") -> "Yaml":
        """This mapping with the keys of another on top."""
        return Yaml(self.data | other.data, other.place, "", self.key_places | other.key_places)

    def without(self, *keys: str) -> "Yaml":
        kept = {key: value for key, value in self.data.items() if key not in keys}
        return Yaml(kept, self.place, "", self.key_places)

    def plain(self) -> Any:
        if isinstance(self.data, dict):
            return {key: value.plain() for key, value in self.data.items()}
        return [item.plain() for item in self.data] if isinstance(self.data, list) else self.data

    def describe(self) -> str:
        return describe(self.plain())


def describe(value: Any) -> str:
    """A value for a message."""
    return "empty" if value is None else shorten(format_value(value))
