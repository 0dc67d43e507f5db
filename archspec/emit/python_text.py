"""Writing Python expressions, laid out as a formatter would."""

from typing import Any, NamedTuple

from archspec.layers.code import POSITIONAL, Arg, Call, Name

WIDTH = 88
INDENT = "    "


class Brackets(NamedTuple):
    """Items between an opening and a closing text."""

    opening: str
    items: tuple[Any, ...]
    closing: str


class Prefixed(NamedTuple):
    """A value after some text, such as `stride=`."""

    prefix: str
    value: Any


class Clauses(NamedTuple):
    """A value followed by `for ...`, or by `if ...` and `else ...`; these need brackets to wrap."""

    opening: str
    value: Any
    clauses: tuple[str, ...]
    closing: str


def is_default(argument: Arg) -> bool:
    return type(argument.value) is type(argument.default) and argument.value == argument.default


def _structure(value: Any) -> Any:
    if isinstance(value, Call):
        items = tuple(
            argument.value
            if argument.default is POSITIONAL
            else Prefixed(f"{argument.name}=", argument.value)
            for argument in value.args
            if not is_default(argument)
        )
        return Brackets(f"{value.function}(", items, ")")
    if type(value) is tuple:
        return Brackets("(", value, ",)" if len(value) == 1 else ")")
    if type(value) is list:
        return Brackets("[", tuple(value), "]")
    return value


def render(value: Any) -> str:
    """An expression on one line. Only `Name` passes as it is; other values go through `repr`."""
    match _structure(value):
        case Name(text):
            return text
        case Brackets(opening, items, closing):
            return f"{opening}{', '.join(map(render, items))}{closing}"
        case Prefixed(prefix, inner):
            return prefix + render(inner)
        case Clauses(opening, inner, clauses, closing):
            return f"{opening}{' '.join([render(inner), *clauses])}{closing}"
        case str(text) if '"' not in text and "'" not in text:
            return f'"{repr(text)[1:-1]}"'
    return repr(value)


def lay_out(value: Any, indent: str, prefix: str = "", suffix: str = "") -> list[str]:
    """The lines of `prefix + value + suffix`, wrapped where they are too long."""
    line = f"{indent}{prefix}{render(value)}{suffix}"
    if len(line) <= WIDTH:
        return [line]
    deeper = indent + INDENT
    match _structure(value):
        case Prefixed(text, inner):
            return lay_out(inner, indent, prefix + text, suffix)
        case Brackets(opening, items, closing) if items:
            body = [deeper + ", ".join(map(render, items))]
            if len(body[0]) > WIDTH or not opening[:-1]:  # a list never shares one wrapped line
                body = [line for item in items for line in lay_out(item, deeper, suffix=",")]
            closing = closing.lstrip(",")
        case Clauses(opening, inner, clauses, closing):
            body = [deeper + " ".join([render(inner), *clauses])]
            if len(body[0]) > WIDTH:
                body = [*lay_out(inner, deeper), *(deeper + clause for clause in clauses)]
            opening, closing = opening or "(", closing or ")"
        case _:
            return [line]
    return [f"{indent}{prefix}{opening}", *body, f"{indent}{closing}{suffix}"]


def commented(line: str, comment: str) -> str:
    """The line with its comment, if there is room."""
    longer = f"{line}  # {comment}"
    return longer if comment and len(longer) <= WIDTH else line
