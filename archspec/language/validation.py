"""Validating a mapping with pydantic, and saying what is wrong in a spec's own terms."""

from collections.abc import Collection, Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from archspec.language.diagnostics import Diagnostic, Place, shorten
from archspec.language.numbers import number_hint
from archspec.language.tree import Yaml, describe
from archspec.layers.activations import ACTIVATIONS
from archspec.layers.kinds import KINDS
from archspec.layers.spelling import bare, suggest

Model = TypeVar("Model", bound=BaseModel)

_RULES = {
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a number",
    "bool": "must be true or false",
    "string": "must be text",
    "list": "must be a list",
    "tuple": "must be a list",
    "dict": "must be a mapping",
    "model": "must be a mapping",
}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}
_NEVER_WRITTEN = {
    "input sizes are worked out for you": "in inchannels infeatures inputdim inputshape inputsize "
    "numfeatures numchannels normalizedshape",
    "it always works along the channels": "dim axis startdim",
    "memory is managed for you": "inplace",
}


class Invalid(Exception):
    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__()
        self.diagnostics = diagnostics


def unknown_key(key: str, owner: str, known: Collection[str], place: Place) -> Diagnostic:
    reasons = [why for why, words in _NEVER_WRITTEN.items() if bare(key) in words.split()]
    meant = suggest(key, known)
    if reasons and not (owner == "a spec" and meant):
        hint = f"remove {key}: {reasons[0]}"
    elif (owner, key) == ("upsample", "size"):  # a factor in Keras, but cells in PyTorch
        hint = "give the factor as scale, or take an earlier layer's size with like: NAME"
    elif meant:
        hint = f"did you mean {meant}?"
    elif key.isdigit():
        hint = "write numbers without commas, and lists in square brackets"
    elif key == "activation":
        hint = "give the activation a line of its own, such as - relu"
    elif "activation" in known and (key in ACTIVATIONS or key in ("slope", "alpha")):
        hint = f"write activation: {key if key in ACTIVATIONS else '{leaky_relu: 0.2}'}"
    elif owner in KINDS and (kind := suggest(key, ("batchnorm", "dropout", "maxpool"))):
        hint = f"{kind} is a layer: give it a line of its own, as in - {kind}"
        hint += f": {KINDS[kind].example}" * bool(KINDS[kind].example)
    else:
        hint = f"{owner} takes {', '.join(known)}"
    return Diagnostic("error", "unknown-key", f"{owner} has no key {shorten(key)}", hint, place)


def validate(
    model: type[Model],
    values: dict[str, Any],
    typed: Yaml,
    owner: str,
    place: Place,
    names: Collection[str] = (),
) -> Model:
    """Build `model` from the evaluated `values` of the mapping `typed`; raises Invalid.

    `names` are the vars and parameters, for a hint where one lacks its $.
    """
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise Invalid(list(_explain(error, model, typed, owner, place, names))) from None


def _explain(
    error: ValidationError,
    model: type[BaseModel],
    typed: Yaml,
    owner: str,
    place: Place,
    names: Collection[str],
) -> Iterator[Diagnostic]:
    details = error.errors(include_url=False)
    misspelt = any(detail["type"] == "extra_forbidden" for detail in details)
    for detail in details:
        *outer, key = [str(part) for part in detail["loc"]] or [""]
        parent, home = typed, model
        for part in outer:
            parent, home = parent.get(part) or parent, _inner_model(home, part)
        field = home.model_fields.get(key)
        example = getattr(model, "example", "")
        shows_key = f"{key}:" in example or key in ("", next(iter(model.model_fields), ""))
        usage = f"{owner}: {example}" if example and shows_key else ""
        about = (field and field.description) or ""
        about = about and f"{key}: {about[0].lower()}{about[1:]}"
        hint = " ".join(filter(None, [about, usage and f"For example, {usage}"]))
        if detail["type"] == "extra_forbidden":
            where = parent.key_places.get(key, parent.place)
            yield unknown_key(key, ".".join([owner, *outer]), home.model_fields, where)
        elif detail["type"] == "missing":
            if not misspelt:
                message = f"{owner} needs {key}"
                yield Diagnostic("error", "missing-key", message, hint or f"add {key}", place)
        else:
            rule, advice = _rule(detail)
            hint = advice or hint or f"correct {key or owner}"
            if not key:
                code = "missing-key" if rule.startswith("needs") else "bad-value"
                yield Diagnostic("error", code, f"{owner} {rule}", hint, place)
                continue
            value = parent.get(key)
            where = value.place if value else parent.key_places.get(key, parent.place)
            subject = key if field or not outer else outer[0]
            message = f"{subject} of {owner} {rule}, but is {describe(detail['input'])}"
            if value and value.dynamic and value.is_scalar:
                message += f" (from {shorten(value.text)})"
                if "whole" in rule and isinstance(detail["input"], float):
                    hint = "divide with //, or use round()"
            elif isinstance(detail["input"], str | list):
                given = describe(detail["input"])
                meant = given in names or ("number" in rule and not advice)
                hint = (meant and number_hint(given, names)) or hint
            yield Diagnostic("error", "bad-value", message, hint, where)


def _inner_model(model: type[BaseModel], key: str) -> type[BaseModel]:
    field = model.model_fields.get(key)
    pending = [field.annotation] if field else []
    while pending:
        annotation = pending.pop()
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        pending += get_args(annotation)
    return model


def _rule(detail: Any) -> tuple[str, str | None]:
    """What a value must be, and a hint if there is a particular one."""
    context = detail.get("ctx", {})
    if detail["type"] == "value_error":
        return str(context["error"]), getattr(context["error"], "hint", None)
    if detail["type"] == "literal_error":
        choices = context["expected"].replace("'", "")
        meant = suggest(str(detail["input"]), choices.replace(" or ", ", ").split(", "))
        return f"must be {choices}", f"did you mean {meant}?" if meant else None
    for key, words in _BOUNDS.items():
        if key in context:
            is_percent = key in ("le", "lt") and context[key] == 1 and 1 < detail["input"] < 100
            hint = f"write a fraction: {detail['input'] / 100:g}" if is_percent else None
            return f"must be {words} {context[key]:,.10g}", hint
    fallback = detail["msg"].replace("Input should", "must")
    return _RULES.get(detail["type"].partition("_")[0], fallback), None
