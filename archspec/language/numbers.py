"""Saying what to write where text stands in place of a number."""

import re
from collections.abc import Collection

from archspec.language.diagnostics import shorten


def number_hint(text: str, names: Collection[str]) -> str | None:
    """`names` are the vars and parameters that the text may have meant."""
    text = shorten(text)
    marked = re.sub(r"\w+", lambda word: "$" * (word[0] in names) + word[0], text)
    if marked != text:
        return f"a var or parameter needs its $: write {marked}"
    if re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3})+", text):
        return f"write {re.sub('[, ]', '', text)}"
    if re.fullmatch(r"0,\d+", text):
        return f"write a decimal point: {text.replace(',', '.')}"
    if re.fullmatch(r"-?\d+(, ?-?\d+){2,}", text):
        return f"a list takes square brackets: [{text}]"
    if percent := re.fullmatch(r"(\d+\.?\d*) ?%", text):
        return f"write a fraction: {float(percent[1]) / 100:g}"
    if re.fullmatch(r"[\d.]+\s*(#.*|//\s*[^\W\d].*)", text):
        return "a comment starts with a space and #"
    if re.fullmatch(r"[\d.() ]+([-+*/]+[\d.() ]+)+", text):
        return "write the result: only text with a $ in it is computed"
    return None
