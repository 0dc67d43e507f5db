"""The shape of an input, and the usual ways of getting it wrong."""

import re
from typing import Any

from archspec.language.diagnostics import Place, Problem, Report
from archspec.language.tree import Yaml, describe
from archspec.language.validation import unknown_key
from archspec.layers.base import Shape, axis_names, format_value
from archspec.layers.fields import ValueProblem, whole_number

AXES = ("channels", "depth", "height", "width", "length")
_FORMS = [("channels",), *(("channels", *axis_names(rank)) for rank in (1, 2, 3))]
_USAGE = "write [channels, height, width] without the batch, as in [3, 32, 32]"


def read_shape(value: Any, typed: Yaml, report: Report) -> Shape:
    """The shape that `value`, the evaluated form of `typed`, stands for; raises Problem."""
    if isinstance(value, dict):
        return _explicit(value, typed)
    if isinstance(value, str):
        message = f"the input must be a list of sizes, but is {describe(value)}"
        raise Problem("bad-input", message, _meant(value), typed.place)
    shape = _sizes(value if isinstance(value, list) else [value], typed.place)
    if not 1 <= len(shape) <= 4:
        message = f"the input must have one to four sizes, but has {len(shape)}"
        raise Problem("bad-input", message, _USAGE, typed.place)
    keep = f"if it is right as it stands, write {format_value(_spelled_out(shape))}"
    shown = format_value(shape)
    if _is_channels_last(shape):
        meant = (shape[-1], *shape[:-1])
        message = f"{shown} looks channels last, but shapes here are channels first"
        report.error("channels-last", message, f"write {format_value(meant)}; {keep}", typed.place)
        return meant
    if likely := _likelier_shape(shape):
        channels = f"{shape[0]} channel{'s' * (shape[0] > 1)}"
        message = f"{shown} is {channels} of a {len(shape) - 1}-D signal, but {likely[1]}"
        hint = f"write {format_value(likely[0])}; {keep}"
        report.warning("odd-input", message, hint, typed.place)
    return shape


def _is_channels_last(shape: Shape) -> bool:
    return len(shape) > 2 and shape[-1] in (1, 3, 4) and min(shape[:-1]) > 4


def _meant(text: str) -> str:
    """A hint for sizes in another notation, such as 28x28x1 or (None, 28, 28, 1)."""
    shape = tuple(int(size) for size in re.findall(r"(?<![-.\d])[1-9]\d{0,8}(?![.\d])", text))
    if len(shape) < 2 or not re.fullmatch(r"[\[(]?(None,|null,|-1,|\?,)?[\d ,x×*]+[])]?", text):
        return _USAGE
    if _is_channels_last(shape):
        shape = (shape[-1], *shape[:-1])
    likely = _likelier_shape(shape)
    return (
        f"write {format_value(likely[0] if likely else shape)}: channels first, without the batch"
    )


def _likelier_shape(shape: Shape) -> tuple[Shape, str] | None:
    if len(shape) == 2 and shape[0] == shape[1] >= 16:
        return (1, *shape), "looks like a grey image"
    if len(shape) == 2 and shape[0] >= 16 and shape[1] in (1, 3):
        return shape[::-1], "looks channels last"
    if len(shape) == 4 and shape[1] in (1, 3) and min(shape[2:]) >= 16:
        return shape[1:], "looks like a batch of images"
    if len(shape) == 4 and _is_channels_last(shape[1:]):
        return (shape[3], *shape[1:3]), "looks like a batch of channels-last images"
    return None


def _spelled_out(shape: Shape) -> dict[str, int]:
    return dict(zip(_FORMS[len(shape) - 1], shape, strict=True))


def _sizes(values: list[Any], place: Place) -> Shape:
    try:
        return tuple(whole_number(size, 1) for size in values)
    except ValueProblem as problem:
        message = f"each size of the input {problem}, but it is {describe(values)}"
        raise Problem("bad-input", message, _meant(describe(values)), place) from None


def _explicit(value: dict[str, Any], typed: Yaml) -> Shape:
    for key in value:
        if key not in AXES:
            found = unknown_key(key, "input", AXES, typed.key_places.get(key, typed.place))
            raise Problem(found.code, found.message, found.hint, found.place)
    for form in _FORMS:
        if set(form) == value.keys():
            return _sizes([value[key] for key in form], typed.place)
    hint = "give channels with length, with height and width, or with depth, height and width"
    raise Problem("bad-input", f"{describe(value)} is not a whole shape", hint, typed.place)
