"""The `weight_names` section: what a checkpoint calls each of a network's tensors.

A key is renamed in one pass from left to right. The longest rule that fits its start goes first,
then the longest `*.` rule at each later part. What a rule wrote is never renamed again.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from archspec.compiler.graph import Graph
from archspec.language.diagnostics import Diagnostic, shorten
from archspec.layers.spelling import suggest

_ANYWHERE = "*."
_PART = r"[^\s.*$]+"
_NUMBER = re.compile(r"\$i(?:\s*\*\s*(\d{1,6}))?(?:\s*([-+])\s*(\d{1,6}))?(?!\w)")
_OURS = re.compile(rf"(?:\*\.)?(?:{_PART}|\$i)(?:\.(?:{_PART}|\$i))*")
_THEIRS = re.compile(rf"(?:\*\.)?{_PART}(?:\.{_PART})*")


class _Match(NamedTuple):
    rule: str
    parts: int  # how many parts of the key it covers
    number: int  # what $i stands for


class _Rules:
    def __init__(self, rules: Mapping[str, str | None]) -> None:
        self.rules = rules
        self.longest = max((rule.count(".") + 1 for rule in rules), default=0)

    def match(self, parts: list[str], start: int) -> _Match | None:
        lead = _ANYWHERE if start else ""
        for count in range(min(self.longest, len(parts) - start), 0, -1):
            span = parts[start : start + count]
            if (rule := lead + ".".join(span)) in self.rules:
                return _Match(rule, count, 0)
            for index, part in enumerate(span):
                if part.isdecimal() and len(part) < 10:
                    rule = lead + ".".join([*span[:index], "$i", *span[index + 1 :]])
                    if rule in self.rules:
                        return _Match(rule, count, int(part))
        return None


class WeightNames:
    """Rules without errors, ready to apply."""

    def __init__(self, rules: Mapping[str, str | None]) -> None:
        self._renames = _Rules({ours: new for ours, new in rules.items() if new is not None})
        self._optional = _Rules({name: None for name, new in rules.items() if new is None})

    def steps(self, key: str) -> Iterator[tuple[str, str | None]]:
        """The pieces of a checkpoint's key, each with the rule that wrote it, if any."""
        parts, start = key.split("."), 0
        while start < len(parts):
            found = self._renames.match(parts, start)
            if found:
                theirs = str(self._renames.rules[found.rule]).removeprefix(_ANYWHERE)
                yield _numbered(theirs, found.number), found.rule
            else:
                yield parts[start], None
            start += found.parts if found else 1

    def rename(self, key: str) -> str:
        return ".".join(piece for piece, _ in self.steps(key))

    def is_optional(self, key: str) -> bool:
        """Whether a null rule lets `key`, ours or a checkpoint's, go without a partner."""
        parts = key.split(".")
        return any(self._optional.match(parts, start) for start in range(len(parts)))


def _numbered(theirs: str, number: int) -> str:
    def value(found: re.Match[str]) -> str:
        factor, sign, offset = found.groups()
        return str(number * int(factor or 1) + int(f"{sign or ''}{offset or 0}"))

    return _NUMBER.sub(value, theirs)


def review_weight_names(graph: Graph) -> Iterator[Diagnostic]:
    """Errors for malformed rules. Rules that miss the network only warn: it trains without them."""
    rules = graph.document.weight_names
    if not rules:
        return
    places = graph.document.tree.data["weight_names"].key_places

    def about(
        severity: Literal["error", "warning"], rule: str, code: str, message: str, hint: str
    ) -> Diagnostic:
        return Diagnostic(severity, code, message, hint, places[rule])

    faults = {ours: fault for ours, theirs in rules.items() if (fault := _fault(ours, theirs))}
    for rule, fault in faults.items():
        yield about("error", rule, "bad-value", *fault)
    if faults:
        return
    names, used = WeightNames(rules), set()
    owners: dict[str, tuple[str, list[str]]] = {}
    clashed = False
    for key in (f"{n.key}.{t.name}" for n in graph.nodes if not n.shares for t in n.tensors):
        pieces, applied = zip(*names.steps(key), strict=True)
        theirs, own_rules = ".".join(pieces), [rule for rule in applied if rule]
        used.update(own_rules)
        other, other_rules = owners.setdefault(theirs, (key, own_rules))
        if other != key and not clashed:
            clashed = True  # the rest of them most likely have the same cause
            message = f"weight_names gives {other} and {key} the same tensor, {theirs}"
            hint = "give each its own name in the checkpoint, or remove weight_names"
            yield about("warning", (other_rules + own_rules)[0], "weight-names", message, hint)
    for rule in rules:
        if rule not in used and rules[rule] is not None:
            message = f"weight_names has {shorten(rule)}, which names no weights of this network"
            yield about("warning", rule, "weight-names", message, _hint_for_unused(rule, graph))


def _fault(ours: str, theirs: str | None) -> tuple[str, str] | None:
    if not _OURS.fullmatch(ours) or ours.count("$i") > 1:
        hint = 'write a prefix (layer1.0), with one $i for a number (layer1.$i), or "*.part"'
        return f"{shorten(ours)!r} is no prefix of a tensor's name", hint
    if theirs is None:
        return None
    if not _THEIRS.fullmatch(_numbered(theirs, 0)):
        hint = "write features.0, or count with $i, as in features.$i+1 and features.$i*2+5"
        return f"{shorten(theirs)!r} is no prefix of a checkpoint's names", hint
    if "$i" in theirs and "$i" not in ours:
        hint = f"mark the number on the left too, as in {shorten(ours)}.$i"
        return f"{shorten(theirs)} uses $i, but {shorten(ours)} has none", hint
    if ours.startswith(_ANYWHERE) != theirs.startswith(_ANYWHERE):
        message = "*. stands for the start of the name, so both sides need it, or neither"
        return message, 'write it as in "*.expand": "*.conv.0"'
    return None


def _hint_for_unused(rule: str, graph: Graph) -> str:
    parts = [node.key.split(".") for node in graph.nodes if node.tensors]
    if inner := next((own for own in parts if rule in own[1:]), None):
        return f'for a layer inside blocks, as in {".".join(inner)}, write "*.{rule}" on the left'
    first, dot, rest = rule.partition(".")
    starts = dict.fromkeys(own[0] for own in parts)
    if first not in starts and first != "*" and (meant := suggest(first, starts)):
        return f"did you mean {meant}{dot}{shorten(rest)}?"
    return "put this network's name on the left, as archspec check shows it, or remove the rule"
