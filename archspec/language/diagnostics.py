"""Errors and warnings: where they are, what they say and how they print."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, NamedTuple

from archspec.errors import ArchspecError
from archspec.language.limits import MAX_ERRORS

_EXCERPT_WIDTH = 120


class Source:
    """The text of a spec, or of one override."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text

    @cached_property
    def lines(self) -> list[str]:
        return re.split("\r\n|[\r\n\x85\u2028\u2029]", self.text)  # YAML's line breaks


class Place(NamedTuple):
    """Lines and columns count from 1."""

    source: Source
    line: int = 1
    column: int = 1
    length: int = 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    @property
    def text(self) -> str:
        lines = self.source.lines
        return lines[self.line - 1] if self.line <= len(lines) else ""


class Caller(NamedTuple):
    """A block call that was being expanded."""

    name: str
    place: Place


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning"]
    code: str
    message: str
    hint: str
    place: Place
    callers: tuple[Caller, ...] = ()  # innermost first

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def column(self) -> int:
        return self.place.column

    def as_json(self) -> dict[str, Any]:
        keys = ("severity", "code", "line", "column", "message", "hint")
        calls = [{"name": caller.name, "line": caller.place.line} for caller in self.callers]
        found = {key: getattr(self, key) for key in keys}
        return found | {"file": self.place.source.name, "calls": calls}

    def render(self, colour: bool = False) -> str:
        def paint(text: str, code: str) -> str:
            return f"\x1b[{code}m{text}\x1b[0m" if colour else text

        tone = "1;31" if self.severity == "error" else "1;33"
        calls = "".join(
            f", in {name} (called at {place.source.name}:{place.line})"
            for name, place in self.callers
        )
        excerpt, marks = _excerpt(self.place)
        gutter = f"   {self.line}"
        return "\n".join(
            [
                f"{paint(f'{self.severity}[{self.code}]', tone)}: {printable(self.message)}",
                f"  {self.place}{calls}",
                f"{gutter} | {excerpt}",
                f"{' ' * len(gutter)} | {paint(marks, tone)}",
                f"  {paint('hint', '1')}: {printable(self.hint)}",
            ]
        )

    def __str__(self) -> str:
        return self.render()


def printable(text: str) -> str:
    """One line of text that cannot steer a terminal."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]", " ", text)


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."


def display_width(text: str) -> int:
    """The terminal columns that text takes; a Chinese letter takes two."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _excerpt(place: Place) -> tuple[str, str]:
    column = place.column - 1
    start = 0 if column < _EXCERPT_WIDTH - 20 else column - 40
    text = printable(place.text[start : start + _EXCERPT_WIDTH])
    before, marked = text[: column - start], text[column - start :][: place.length]
    return text, " " * display_width(before) + "^" * max(1, display_width(marked))


class SpecError(ArchspecError):
    """A spec has errors; `diagnostics` holds them, with any warnings."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__("\n\n".join(map(str, self.diagnostics)))
        self.args = (self.diagnostics,)


class Problem(Exception):
    """One error, on its way to a Report."""

    def __init__(self, code: str, message: str, hint: str, place: Place) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", code, message, hint, place)


class Stop(Exception):
    """So much is wrong, or the spec is so large, that checking ends here."""


class Report:
    """Collects diagnostics. A line in a block speaks once, however often the block is called."""

    def __init__(self, earlier: Iterable[Diagnostic] = ()) -> None:
        self._found = {(found.code, found.place): found for found in earlier}

    def add(self, diagnostic: Diagnostic) -> None:
        if len(self._found) < MAX_ERRORS:
            self._found.setdefault((diagnostic.code, diagnostic.place), diagnostic)
        elif diagnostic.severity == "error":
            if not self.has_errors:
                self._found[diagnostic.code, diagnostic.place] = diagnostic
            raise Stop

    def error(self, code: str, message: str, hint: str, place: Place) -> None:
        self.add(Diagnostic("error", code, message, hint, place))

    def warning(self, code: str, message: str, hint: str, place: Place) -> None:
        self.add(Diagnostic("warning", code, message, hint, place))

    def revise(self, diagnostic: Diagnostic, hint: str) -> None:
        key = (diagnostic.code, diagnostic.place)
        self._found[key] = self._found[key]._replace(hint=hint)

    @property
    def has_errors(self) -> bool:
        return any(found.severity == "error" for found in self._found.values())

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(sorted(self._found.values(), key=lambda found: (found.line, found.column)))
