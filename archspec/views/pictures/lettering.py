"""Measuring and wrapping text without a font, so that a layout is the same on every machine."""

import unicodedata
from collections.abc import Iterable
from functools import cache

SMALL, HEADING, TITLE = 14, 16, 26
LINE = 18  # from one line of small text to the next
# In ems, for DejaVu Sans: the widest font that a viewer is likely to fall back on.
_WIDTHS = {
    **dict.fromkeys("iljI.,:;|' ·", 0.31),
    **dict.fromkeys('ftr()[]/\\-!"', 0.41),
    **dict.fromkeys("sczkvxy_", 0.56),
    **dict.fromkeys("w×→+=<>&#~^", 0.84),
    **dict.fromkeys("mMW%@…—", 1.0),
}


@cache
def _letter_width(letter: str) -> float:
    if letter in _WIDTHS:
        return _WIDTHS[letter]
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.0 if letter.isalpha() else 1.25
    if not letter.isascii():
        return 0.85 if letter.isupper() or ord(letter) > 0x52F else 0.7
    return 0.74 if letter.isupper() else 0.635


def text_width(text: str, size: float = SMALL, bold: bool = False) -> float:
    return sum(map(_letter_width, text)) * size * (1.12 if bold else 1)


def flow(
    phrases: Iterable[str], width: float, joint: str = " ", size: float = SMALL, bold: bool = False
) -> list[str]:
    """Lines of at most `width`. A phrase is broken only if it is too long for a line."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and text_width(lines[-1] + joint + phrase, size, bold) <= width:
            lines[-1] += joint + phrase
        elif len(phrase) < 2 or text_width(phrase, size, bold) <= width:
            lines.append(phrase)
        elif " " in phrase:
            lines += flow(phrase.split(" "), width, " ", size, bold)
        else:
            lines += flow(phrase, width, "", size, bold)
    return lines


def clipped(text: str, length: int) -> str:
    """Both ends of a text that is too long."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-(length // 2 - 1) :]}"


def format_count(count: float) -> str:
    """Three digits, such as 456, 61.7k or 1.81G."""
    for unit in ("", "k", "M", "G", "T"):
        if count < 999.5 or unit == "T":
            break
        count /= 1000
    return f"{count:.3g}{unit}"
