"""The rows of a network's table, whatever its format."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from archspec.compiler.graph import Graph, Group, Node
from archspec.compiler.receptive_field import receptive_fields
from archspec.language.diagnostics import printable, shorten
from archspec.layers.base import Shape, format_shape, format_value
from archspec.layers.fc import FullyConnected


class Row(NamedTuple):
    name: str
    kind: str
    settings: str
    shape: Shape | None
    params: int | None  # None where an error hides it
    macs: int | None
    receptive_field: Shape | None
    item: Node | Group


def folded(group: Group, depth: int | None) -> Iterator[Node | Group]:
    """The items at most `depth` names deep: 1 gives the entries of the spec's own `layers`."""
    for child in group.children:
        if isinstance(child, Group) and depth != 1:
            yield from folded(child, depth and depth - 1)
        else:
            yield child


def kind_of(item: Node | Group) -> str:
    if isinstance(item, Node):
        return item.kind
    return kind_of(item.children[0]) if item.kind == "repeat" else item.block or item.kind


def settings_of(item: Node | Group) -> list[str]:
    """A layer's or a call's arguments, in a few words each."""
    if isinstance(item, Node):
        words = item.layer.settings() if item.layer else []
        if isinstance(item.layer, FullyConnected) and item.is_known:
            words[0] = f"{item.tensors[0].shape[1]} → {words[0]}"
    elif item.kind == "repeat":
        calls = [step for step in item.children if isinstance(step, Group)]
        words = call_settings(calls) or [_run([" ".join(settings_of(s)) for s in item.children])]
        words = [f"×{len(item.children)}", *filter(None, words)]
    else:
        words = call_settings([item])
    return words


def call_settings(calls: Sequence[Group]) -> list[str]:
    """The arguments that the spec gives to one call, or to the repetitions of one."""
    keys: dict[str, None] = {}
    for call in calls[:2]:
        if entry := call.entry:
            given = (call.arguments.get("i") == 0 and entry.first) or entry.arguments
            keys |= dict.fromkeys(key for key in call.arguments if key in given.data)
    return [f"{key} {_run([_brief(call.arguments.get(key)) for call in calls])}" for key in keys]


def _run(values: Sequence[str]) -> str:
    """What repetitions have: one value, another after the first, or a range."""
    if len(set(values)) == 1:
        return values[0]
    return f"{values[0]} {'then' if len(set(values[1:])) == 1 else '…'} {values[-1]}"


def _brief(value: object) -> str:
    if type(value) is object:  # hidden by an error
        return "?"
    return f"{value:.4g}" if isinstance(value, float) else printable(shorten(format_value(value)))


def table_rows(graph: Graph, depth: int | None = None, channels_last: bool = False) -> list[Row]:
    """The inputs, then the layers. A row says what it reads unless that is the row above."""
    fields = receptive_fields(graph)
    rows: list[Row] = []
    names: dict[Node, str] = {}
    for item in (*graph.inputs, *folded(graph.root, depth)):
        words = settings_of(item)
        if item.inputs and item.inputs != (rows[-1].item.output,):
            words.append(
                f"from {', '.join(_relative(names.get(n, n.name), item) for n in item.inputs)}"
            )
        if item.shares:
            words.append(f"shares {item.shares}")
        names[item.output] = item.name
        leaves = list(item.leaves())
        known = all(node.is_known for node in leaves)
        shape = item.shape
        rows.append(
            Row(
                item.name,
                kind_of(item),
                " ".join(words),
                (*shape[1:], shape[0]) if shape and channels_last else shape,
                sum(node.params for node in leaves) if known else None,
                sum(node.macs for node in leaves) if known else None,
                fields.get(item.output),
                item,
            )
        )
    return rows


def _relative(name: str, item: Node | Group) -> str:
    return name.removeprefix(item.name.rpartition(".")[0] + ".")


HEADINGS = ("layer", "kind", "settings", "output", "params", "MACs", "field")
NUMERIC_COLUMNS = (4, 5, 6)


def cells(row: Row) -> tuple[str, ...]:
    """A row as people read it, under HEADINGS."""
    counts = ["?" if count is None else f"{count:,}" for count in (row.params, row.macs)]
    field = row.receptive_field or ()
    extent = format_shape(field[:1] if len(set(field)) == 1 else field)
    costs = ("", "", "") if row.kind == "input" and not row.item.inputs else (*counts, extent)
    return (row.name, row.kind, row.settings, format_shape(row.shape) if row.shape else "?", *costs)


def total_cells(graph: Graph) -> tuple[str, ...]:
    known = all(node.is_known for node in graph.nodes)
    counts = (f"{count:,}" if known else "?" for count in (graph.params, graph.macs))
    return ("total", "", "", "", *counts, "")
