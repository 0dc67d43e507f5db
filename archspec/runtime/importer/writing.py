"""The text of a spec, as a person would type it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from math import prod
from typing import Any

from archspec.language.diagnostics import Place, Report, Source
from archspec.language.inputs import read_shape
from archspec.language.tree import Yaml
from archspec.layers.base import Shape, axis_names, format_value
from archspec.layers.kinds import KINDS, main_argument
from archspec.runtime.importer.folding import fold
from archspec.runtime.importer.naming import kind_name, line_names
from archspec.runtime.importer.outline import Block, Item, Line, lines_of, positions_of
from archspec.runtime.importer.repeats import fold_repeats
from archspec.runtime.importer.steps import NO_ACTIVATION, Program

_WIDTH = 100
_WORTH_A_DEFAULT = ("bias", "eps", "momentum", "activation", "padding", "ceil", "trainable")
_MISSING = object()


def write_spec(program: Program, title: str) -> str:
    blocks, items = fold(program)
    items = fold_repeats(items, program.outputs)
    variables = _class_count(items, program)
    inputs = list(program.inputs.values())
    lines = lines_of(items, inputs, inputs[0].scope)
    outputs = [positions_of(items, inputs)[step] for step in program.outputs]
    writer = _Writer([*lines, *(line for block in blocks for line in block.lines)])

    shapes = {name: _input(step.shape) for name, step in program.inputs.items()}
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*", title, re.ASCII) and title.lower() != "null"
    text = [f"name: {title if is_plain else json.dumps(title, ensure_ascii=False)}"]
    one = shapes.get("input") if len(shapes) == 1 else None
    text.append(f"input: {format_value(one)}" if one else f"inputs: {format_value(shapes)}")
    if variables:
        text.append(f"vars: {format_value(variables)}")
    if writer.defaults:
        text.append("defaults:")
        text += (f"  {kind}: {_flow(given)}" for kind, given in writer.defaults.items())
    if blocks:
        text += ["blocks:", *(f"  {row}" for block in blocks for row in writer.block(block))]
    text += writer.layers(lines, list(shapes), [] if outputs == [len(lines) - 1] else outputs)
    return "".join(_wrapped(row) + "\n" for row in text)


def _class_count(items: list[Item], program: Program) -> dict[str, int]:
    """Make the last layer's width a var, where it looks like a number of classes."""
    output, *others = program.outputs
    count = prod(output.shape)
    sizes = [prod(step.shape) for step in program.inputs.values()]
    if others or count != output.shape[0] or count in (1, *sizes):
        return {}
    for item in reversed(items):
        if item.kind in ("fc", "conv") and item.repeat == 1 and not item.shares:
            if item.arguments["out"] == count and item.arguments.get("groups", 1) == 1:
                item.arguments["out"] = "$classes"
                return {"classes": count}
            break
        if isinstance(item.kind, Block) or len(item.sources) > 1 or item.kind == "reshape":
            break
    return {}


def _input(shape: Shape) -> Any:
    """The explicit form where the plain one would look like a mistake."""
    report = Report()
    read_shape(list(shape), Yaml(None, Place(Source("input", ""))), report)
    if not report.diagnostics:
        return shape
    return dict(zip(("channels", *axis_names(len(shape) - 1)), shape, strict=True))


def _built_in(kind: str, key: str) -> Any:
    if key == "activation":
        return NO_ACTIVATION
    field = KINDS[kind].model_fields.get(key)
    return _MISSING if field is None or field.is_required() else field.default


def _choose_defaults(lines: list[Line]) -> dict[str, dict[str, Any]]:
    """A value that three layers of a kind have, and at most a quarter do not."""
    defaults: dict[str, dict[str, Any]] = {}
    for kind in dict.fromkeys(line.kind for line in lines):
        if not isinstance(kind, str) or kind not in KINDS:
            continue
        given = [line.arguments for line in lines if line.kind == kind]
        for key in (
            key
            for key in _WORTH_A_DEFAULT
            if key in given[0] and (key != "padding" or kind == "conv")
        ):
            ((value, times),) = Counter(arguments[key] for arguments in given).most_common(1)
            is_shared = times >= 3 and times >= 0.75 * len(given) and "$" not in str(value)
            if is_shared and value != _built_in(kind, key):
                defaults.setdefault(kind, {})[key] = value
    return defaults


class _Writer:
    def __init__(self, lines: list[Line]) -> None:
        self.defaults = _choose_defaults(lines)

    def block(self, block: Block) -> Iterator[str]:
        yield f"{block.name}:"
        inputs = ["input", "skip", *(f"skip{n}" for n in range(2, block.input_count))]
        if block.input_count > 1:
            yield f"  inputs: {format_value(inputs)}"
        if block.defaults:
            params = block.defaults.items()
            typed = (name if v is None else f"{name}: {_value(v)}" for name, v in params)
            yield f"  params: {{{', '.join(typed)}}}"
        for row in self.layers(_with_seqs(block.lines), inputs[: block.input_count], []):
            yield f"  {row}"

    def layers(self, lines: list[Line], inputs: list[str], outputs: list[int]) -> Iterator[str]:
        referred = {*outputs, *(line.reuses for line in lines if line.reuses is not None)}
        for at, line in enumerate(lines):
            referred.update(source for source in line.sources if source != at - 1)
        names = line_names(lines, referred, inputs)
        known = names | {-1 - index: name for index, name in enumerate(inputs)}
        yield "layers:"
        for at, line in enumerate(lines):
            sources = [known[s] if s != at - 1 or s < 0 else "prev" for s in line.sources]
            keys: dict[str, Any] = {"name": names[at]} if at in names else {}
            arguments = self._arguments(line)
            if line.kind == "upsample" and len(sources) > 1:
                arguments = {"like": sources.pop()} | arguments
            if line.reuses is not None:
                arguments["layer"] = names[line.reuses]
            if len(sources) > 1 or line.sources[0] != at - 1:
                keys["from"] = sources if len(sources) > 1 else sources[0]
            if line.repeat > 1:
                keys["repeat"] = line.repeat
            keys |= arguments | ({"first": line.first} if line.first else {})
            keys |= {"if": line.condition} if line.condition else {}
            yield from (f"  {row}" for row in self._entry(line, keys))
        if outputs:
            yield f"outputs: {format_value([known[at] for at in outputs])}"

    def _entry(self, line: Line, keys: dict[str, Any]) -> Iterator[str]:
        kind = kind_name(line)
        main = main_argument(KINDS[kind]) if kind in KINDS else "layer" * (kind == "reuse")
        if line.body:
            yield "- seq:"
            yield from (f"    {key}: {_value(value)}" for key, value in keys.items())
            yield from (f"    {row}" for row in self.layers(line.body, ["input"], []))
        elif not keys:
            yield f"- {kind}"
        else:
            yield f"- {kind}: {_value(*keys.values()) if [*keys] == [main] else _flow(keys)}"

    def _arguments(self, line: Line) -> dict[str, Any]:
        """Those that the line must state."""
        given, kind = dict(line.arguments), line.kind
        if isinstance(kind, Block):
            return {
                key: given[key]
                for key, default in kind.defaults.items()
                if key in given and (default is None or given[key] != default)
            }
        if kind == "slice":
            return {"channels": [given["start"], given["stop"]]}
        if kind in ("maxpool", "avgpool") and given["stride"] == given["kernel"]:
            del given["stride"]
        if given.get("groups") == "depthwise":
            given.pop("out", None)
        if kind in ("pad", "crop") and isinstance(given["amount"], tuple):
            axes = [start if start == end else (start, end) for start, end in given["amount"]]
            given["amount"] = axes[0] if len({*axes}) == 1 and type(axes[0]) is int else axes
        defaults = self.defaults.get(kind, {})
        # These say what the layer does, so people write them even where they need not.
        stated = ("p", "scale", "size")
        return {
            key: value
            for key, value in given.items()
            if key in stated or value != defaults.get(key, _built_in(kind, key))
        }


def _with_seqs(lines: list[Line]) -> list[Line]:
    """A chain of lines with one condition becomes a seq, which states it once."""
    readers = Counter(source for line in lines for source in line.sources)
    runs: list[list[Line]] = []
    moved = {}
    for at, line in enumerate(lines):
        is_chained = line.sources == (at - 1,) and readers[at - 1] == 1 and at > 0
        before = lines[at - 1]
        if not (is_chained and len(before.sources) == 1 and line.condition) or (
            line.condition != before.condition
        ):
            runs.append([])
        runs[-1].append(line)
        moved[at] = len(runs) - 1
    result = []
    for run in runs:
        line = replace(run[0], sources=tuple(moved.get(s, s) for s in run[0].sources))
        if len(run) > 1:
            levels = zip(*(member.path for member in run), strict=False)
            path = tuple(names[0] for names in takewhile(lambda names: len({*names}) == 1, levels))
            body = [
                replace(member, sources=(at - 1,), condition=None, path=member.path[len(path) :])
                for at, member in enumerate(run)
            ]
            line = Line("seq", {}, line.sources, path, line.condition, body=body)
        result.append(line)
    return result


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return _flow(value)
    return f"{value:.7g}" if isinstance(value, float) else format_value(value)


def _flow(mapping: dict[str, Any]) -> str:
    return f"{{{', '.join(f'{key}: {_value(value)}' for key, value in mapping.items())}}}"


def _wrapped(row: str) -> str:
    """A long mapping goes on under its first key."""
    if len(row) <= _WIDTH or row.startswith("name:") or "{" not in row:
        return row
    indent = " " * min(row.index("{") + 1, _WIDTH // 2)
    head, *parts = re.split(r"(?<=,) (?=\w+:)(?![^{]*\}[,}])", row)
    rows = [head]
    for part in parts:
        if len(rows[-1]) + len(part) < _WIDTH:
            rows[-1] += f" {part}"
        else:
            rows.append(indent + part)
    return "\n".join(rows)
