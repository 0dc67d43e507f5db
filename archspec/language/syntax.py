"""Naming the cause when text is not the YAML that its author meant."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from archspec.language.diagnostics import Diagnostic, Place, Problem, Source, shorten
from archspec.language.limits import MAX_NESTING

_LOOKALIKES = {
    **{chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)},
    **dict(zip("、【】。–—−•“”‘’", ",[].----\"\"''", strict=True)),
    **dict.fromkeys("\u00a0\u2002\u2003\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u200b\ufeff", ""),
}
# Comments, quoted text, titles and paths may hold any character.
_FREE_TEXT = r"""(?:^|\s)#.*|"[^"]*"|'[^']*'|^name: .*|\b(?:data|weights): [^,}]*"""
_FORBIDDEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]"


def lookalike_errors(source: Source) -> Iterator[Diagnostic]:
    """Full-width and typographic punctuation where YAML needs the plain kind; one for a line."""
    for number, line in enumerate(source.lines, 1):
        if line.isascii():
            continue
        code = re.sub(_FREE_TEXT, lambda match: " " * len(match[0]), line)
        column = next((i for i, letter in enumerate(code) if letter in _LOOKALIKES), None)
        if column is not None:
            letter, plain = line[column], _LOOKALIKES[line[column]]
            name = unicodedata.name(letter).lower().replace("fullwidth", "full-width")
            advice = {"": "delete it", " ": "type a plain space instead"}
            hint = advice.get(plain, f"type a plain {plain} instead")
            if plain in (":", ","):
                hint += ", followed by a space"
            message = f"{letter!r} is a {name}, which YAML takes for an ordinary letter"
            yield Diagnostic(
                "error", "punctuation", message, hint, Place(source, number, column + 1)
            )


def check_flow_scalar(text: str, place: Place) -> None:
    """Inside braces or brackets, YAML ends a value at the comma of `min(a, b)` or `(3, 3)`."""
    if text.count("(") <= text.count(")"):
        return
    rest = place.text[place.column - 1 :]
    if pair := re.match(r"\(([\d\s,]*)\)", rest):
        hint = f"lists take square brackets: [{pair[1]}]"
    else:
        hint = f'put the whole expression in quotes: "{_expression_at(rest)}"'
    raise Problem("syntax", f"YAML ends this value at the comma: {shorten(text)}", hint, place)


def check_key_without_value(key: str, place: Place) -> None:
    """YAML reads `{k:3}` as one key that has no value."""
    if match := re.fullmatch(r"(\w+)\s*([:=])\s*(.+)", key):
        cause = "has no space after the colon" if match[2] == ":" else "has = in place of a colon"
        message = f"{shorten(key)} {cause}, so YAML reads it as one word"
        raise Problem("syntax", message, f"write {match[1]}: {shorten(match[3])}", place)


def _expression_at(text: str) -> str:
    depth = 0
    for index, letter in enumerate(text[:500]):
        depth += (letter in "([") - (letter in ")]}")
        if depth < 0 or (letter == "," and depth == 0):
            return text[:index].strip()
    return shorten(text.strip())


def explain_syntax(error: Any, source: Source) -> Problem:
    """Turn the parser's complaint into the mistake that most likely led to it."""
    if getattr(error, "problem_mark", None) is None:
        return _forbidden_character(source)
    last = len(source.lines)
    here, begun = (
        Place(source, min(last, mark.line + 1), mark.column + 1)
        for mark in (error.problem_mark, error.context_mark or error.problem_mark)
    )
    context = error.context or ""
    if "nesting depth" in error.problem:  # the parser looks ahead, and has a limit of its own
        return too_deep(here)
    if here.text.lstrip().startswith("```"):
        return Problem("syntax", "this is a Markdown code fence", "delete both ``` lines", here)
    for place in (here, begun):
        if re.match(r"[ -]*\t", place.text):
            place = place._replace(column=place.text.index("\t") + 1)
            message = "this line is indented with a tab, which YAML does not allow"
            return Problem("syntax", message, "indent with spaces, two for each level", place)
    if "alias" in context:
        return Problem("syntax", "YAML takes * for an alias", "put the text in quotes", begun)
    if "flow" in context:
        return _inside_brackets(here, begun, "}" if "mapping" in context else "]")
    if "quoted" in context:
        return Problem("syntax", "this quote is never closed", "add the closing quote", begun)
    before = _previous_line(here)
    for place in (begun, here, before):
        if match := re.match(r"[ -]*(\w+)(:(?=\S)| *= *)(.*)", place.text):
            message = f"{shorten(match[1])} needs a colon and a space after it"
            hint = f"write {match[1]}: {shorten(match[3])}"
            return Problem("syntax", message, hint, place._replace(column=match.start(2) + 1))
        if match := re.match(r" *-(?=\w)", place.text):
            place = place._replace(column=match.end())
            return Problem("syntax", "the dash has no space after it", "add the space", place)
    if "simple key" in context:
        hint = "write key: value, and start each layer with a dash and a space"
        return Problem("syntax", "this line has no colon", hint, begun)
    if "mapping values" in error.problem:
        return _extra_colon(here, before)
    if here.text[: here.column - 1].strip():
        hint = "check the brackets and commas; put text with special characters in quotes"
        return Problem("syntax", f"this is not valid YAML: {error.problem}", hint, here)
    message = "this line's indentation does not match the lines around it"
    hint = "line up the dashes of a list, and indent a layer's arguments deeper than its kind"
    return Problem("syntax", message, hint, here)


def too_deep(place: Place) -> Problem:
    message = f"the YAML nests more than {MAX_NESTING} deep"
    return Problem("limit", message, "move the inner layers into a block", place)


def _previous_line(place: Place) -> Place:
    earlier = (Place(place.source, line) for line in range(place.line - 1, 0, -1))
    return next((line for line in earlier if line.text.strip()[:1] not in ("", "#")), place)


def _extra_colon(here: Place, before: Place) -> Problem:
    if here.text[: here.column - 1].count(": "):
        hint = "put arguments in braces, as in conv: {out: 6, kernel: 5}, and a title in quotes"
        return Problem("syntax", "this line has a second colon", hint, here)
    if ":" not in before.text:
        place = before._replace(column=len(before.text.rstrip()) + 1)
        return Problem("syntax", "this line has no colon", "add a colon after the key", place)
    message = "this line is indented under one that already has a value"
    hint = "line it up with the key above, or put all of a layer's arguments under its kind"
    return Problem("syntax", message, hint, here)


def _inside_brackets(here: Place, begun: Place, closer: str) -> Problem:
    text, column = here.text, here.column - 1
    if "$" in text[:column] and text[column : column + 1] in ("[", "{"):
        start = max(text.rfind(mark, 0, column) for mark in ":,[") + 1
        hint = f'put the whole expression in quotes: "{_expression_at(text[start:])}"'
        if text[column] == "{":
            hint = "write a var as $name, without braces"
        message = f"inside braces or brackets, YAML takes {text[column]} for its own"
        return Problem("syntax", message, hint, here)
    opener = "{" if closer == "}" else "["
    closed = begun.text.count(closer) >= begun.text.count(opener)
    if not closed and (here.line != begun.line or text[column : column + 1] in "]}"):
        return Problem("syntax", f"this {opener} is never closed", f"add the {closer}", begun)
    hint = "separate arguments with commas, as in {out: 6, kernel: 5}"
    return Problem("syntax", "a comma is missing or misplaced here", hint, here)


def _forbidden_character(source: Source) -> Problem:
    found = (
        (Place(source, number, match.start() + 1), ord(match[0]))
        for number, line in enumerate(source.lines, 1)
        if (match := re.search(_FORBIDDEN, line))
    )
    place, code = next(found, (Place(source), 0))
    message = f"the control character U+{code:04X} cannot be in a spec"
    return Problem("syntax", message, "delete it, and save the file as plain UTF-8 text", place)
