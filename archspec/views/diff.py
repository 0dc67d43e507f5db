"""What differs between two networks, layer by layer."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from archspec.compiler.graph import Graph, Group, Node
from archspec.language.diagnostics import shorten
from archspec.layers.base import Layer, format_shape, format_value
from archspec.layers.init import Init
from archspec.views.rows import kind_of, settings_of
from archspec.views.table import align

Pair = tuple[Node | None, Node | None]
_MOST_TO_MATCH = 2000  # matching many equal layers is quadratic; past this, names must agree too
_MARKS = {"added": "+", "removed": "-", "changed": "~"}


class Change(NamedTuple):
    change: Literal["added", "removed", "changed"]
    name: str
    kind: str
    details: str
    params: int
    macs: int


def _shown(value: Any) -> str:
    if isinstance(value, Layer):
        return " ".join([value.kind, *value.settings()])
    if isinstance(value, Init):
        return ", ".join(str(scheme or "default") for scheme in value)
    return "none" if value is None else format_value(value)


def _arguments(node: Node) -> dict[str, str]:
    if node.layer is None:
        return {"shape": format_shape(node.shape or ())}
    arguments = node.layer.effective_arguments() | {"shared": bool(node.shares)}
    return {key: _shown(value) for key, value in arguments.items()}


def _signature(node: Node) -> Hashable:
    return (node.kind, *_arguments(node).values())


def _aligned(old: Sequence[Node], new: Sequence[Node], by_kind: bool = False) -> Iterator[Pair]:
    """Automatic names shift after an insertion, so layers pair by settings, then by kind."""
    left, right = ([n.kind if by_kind else _signature(n) for n in side] for side in (old, new))
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if left[i] != right[i]), shorter)
    tail = next((i for i in range(shorter - head) if left[~i] != right[~i]), shorter - head)
    yield from zip(old[:head], new[:head], strict=True)
    ends = list(zip(old[len(old) - tail :], new[len(new) - tail :], strict=True))
    old, left = old[head : len(old) - tail], left[head : len(left) - tail]
    new, right = new[head : len(new) - tail], right[head : len(right) - tail]
    if len(old) + len(new) > _MOST_TO_MATCH:
        left, right = [(n.name, n.kind) for n in old], [(n.name, n.kind) for n in new]
    for tag, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from zip(old[a:b], new[c:d], strict=True)
        elif by_kind:
            yield from ((node, None) for node in old[a:b])
            yield from ((None, node) for node in new[c:d])
        else:
            yield from _aligned(old[a:b], new[c:d], by_kind=True)
    yield from ends


def _whole_groups(group: Group, unpaired: set[Node]) -> Iterator[tuple[Node, Node | Group]]:
    """The largest items of which every layer is unpaired, each by its first layer."""
    for child in group.children:
        leaves = list(child.leaves())
        if leaves and unpaired.issuperset(leaves):
            yield leaves[0], child
        elif isinstance(child, Group):
            yield from _whole_groups(child, unpaired)


def compare(old: Graph, new: Graph) -> list[Change]:
    """A layer whose shapes only follow from another's change is no change of its own."""
    pairs = [*_aligned(old.inputs, new.inputs), *_aligned(old.nodes, new.nodes)]
    twins = {before: after for before, after in pairs if before and after}
    unpaired = {node for pair in pairs if None in pair for node in pair if node}
    items: dict[Node, Node | Group] = {node: node for node in unpaired if not node.inputs}
    items.update([*_whole_groups(old.root, unpaired), *_whole_groups(new.root, unpaired)])
    # Wiring is compared as if the added and removed layers were not there.
    origin: dict[Node, Node] = {}
    for node in (*old.inputs, *old.nodes, *new.inputs, *new.nodes):
        origin[node] = (
            origin[node.inputs[0]] if node in unpaired and node.inputs else twins.get(node, node)
        )
    changes = []
    for before, after in pairs:
        if before and after:
            was, now = _arguments(before), _arguments(after)
            if [origin[n] for n in before.inputs] != [origin[n] for n in after.inputs]:
                was["from"] = format_value([n.name for n in before.inputs])
                now["from"] = format_value([n.name for n in after.inputs]) + " "
            details = [
                f"{k} {shorten(was[k])} → {shorten(now[k].strip())}"
                for k in was
                if was[k] != now[k]
            ]
            if details:
                costs = (after.params - before.params, after.macs - before.macs)
                changes.append(
                    Change("changed", after.name, after.kind, ", ".join(details), *costs)
                )
        elif (lone := before or after) and (item := items.get(lone)):
            changes.append(_whole_change(item, added=before is None))
    if [origin[node] for node in old.outputs] != [origin[node] for node in new.outputs]:
        names = (format_value([node.name for node in graph.outputs]) for graph in (old, new))
        changes.append(Change("changed", "outputs", "", " → ".join(names), 0, 0))
    return changes


def _whole_change(item: Node | Group, added: bool) -> Change:
    sign = 1 if added else -1
    params, macs = (sum(getattr(n, cost) for n in item.leaves()) for cost in ("params", "macs"))
    words = " ".join(settings_of(item))
    return Change(
        "added" if added else "removed", item.name, kind_of(item), words, sign * params, sign * macs
    )


def diff_text(old: Graph, new: Graph, changes: Sequence[Change]) -> str:
    lines = [
        (
            f"{_MARKS[c.change]} {c.name}",
            c.kind,
            c.details,
            f"{c.params:+,} params",
            f"{c.macs:+,} MACs",
        )
        for c in changes
    ]
    totals = []
    for label, cost in (("params", "params"), ("MACs", "macs")):
        before, after = getattr(old, cost), getattr(new, cost)
        share = f", {(after - before) / before:+.1%}" if before else ""
        knock_on = after - before - sum(getattr(change, cost) for change in changes)
        note = f"; {knock_on:+,} of that in layers whose input changed" if knock_on else ""
        totals.append(f"{label}: {before:,} → {after:,} ({after - before:+,}{share}){note}")
    return "\n".join([*(align(lines, right=[3, 4]) or ["the layers are the same"]), *totals])
