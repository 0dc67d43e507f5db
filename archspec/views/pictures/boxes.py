"""The boxes of a diagram and the edges between them, before they have a place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from archspec.compiler.graph import Graph, Group, Node
from archspec.views.pictures.captions import (
    SYMBOLS,
    Caption,
    block_caption,
    layer_caption,
    shape_label,
    strip_caption,
)
from archspec.views.pictures.lettering import clipped

Item = Node | Group
_FOLLOWERS = ("norm", "activation", "regularizer")
_MOST_FOLLOWERS = 3


class Strip(NamedTuple):
    """A norm, an activation or a dropout, drawn under the layer that it follows."""

    name: str
    text: str
    family: str


@dataclass(frozen=True, eq=False)
class Box:
    name: str
    role: Literal["port", "layer", "merge", "block"]
    family: str
    caption: Caption
    leaves: tuple[Node, ...] = field(repr=False)
    strips: tuple[Strip, ...] = ()
    count: int = 1
    last_name: str = ""  # where it stands for a run of layers
    call: Group | None = field(default=None, repr=False)  # the block that a panel can open
    parts: tuple["Box", ...] = field(default=(), repr=False)  # or the boxes of one repetition
    optional: bool = False

    @cached_property
    def reads(self) -> tuple[Node, ...]:
        own = set(self.leaves)
        outside = (read for node in self.leaves for read in node.inputs if read not in own)
        return tuple(dict.fromkeys(outside))

    @cached_property
    def faulty(self) -> bool:
        return any(node.faulty for node in self.leaves)

    @property
    def symbol(self) -> str | None:
        return SYMBOLS.get(self.caption.heading) if self.role == "merge" else None

    @property
    def shares(self) -> str | None:
        """The name of what has this box's weights first."""
        if self.call and self.call.shares and any(node.tensors for node in self.leaves):
            return self.call.shares
        return None if self.call else next((n.shares for n in self.leaves if n.tensors), None)

    def cost(self, measure: str) -> int:
        return sum(getattr(node, measure) for node in self.leaves)


class Panel(NamedTuple):
    """The network, or one block opened."""

    title: str
    subtitle: str
    prefix: str  # of every name in it
    boxes: tuple[Box, ...]  # in execution order, with the ports
    sources: Mapping[Box, tuple[Box, ...]]
    labels: Mapping[Box, str]  # the shape of what leaves each box

    def name_of(self, box: Box) -> str:
        names = (name.removeprefix(self.prefix) for name in (box.name, box.last_name) if name)
        return " … ".join(clipped(name, 36) for name in names)

    def label_of(self, box: Box) -> str:
        """For the edge that leaves it. A merge has no strips, so they are named here."""
        applied = [strip.text for strip in box.strips if box.role == "merge"]
        return " · ".join([*applied, self.labels[box]])


def follows(graph: Graph, node: Node, before: Node) -> bool:
    """Whether `node` can be a strip under `before`."""
    return (
        node.layer is not None
        and node.layer.family in _FOLLOWERS
        and len(node.inputs) == 1
        and graph.consumers[before] == [node]
        and before not in graph.outputs
        and not (node.faulty or before.faulty)
    )


def is_one_box(graph: Graph, item: Item) -> bool:
    leaves = list(islice(item.leaves(), _MOST_FOLLOWERS + 2))
    fuses = all(follows(graph, node, before) for before, node in pairwise(leaves))
    return fuses and len(leaves) <= _MOST_FOLLOWERS + 1


def _activation(node: Node) -> tuple[Strip, ...]:
    applied = node.layer and node.layer.applied_activation
    return (Strip(node.name, applied.kind, "activation"),) if applied else ()


def _layer_box(node: Node) -> Box:
    family = node.layer.family if node.layer else "unknown"
    role: Literal["merge", "layer"] = "merge" if family == "merge" else "layer"
    strips = _activation(node)
    if role == "merge" and len(set(node.inputs)) == 1:  # only one edge leads to it
        strips = (Strip(node.name, "with itself", family), *strips)
    return Box(node.name, role, family, layer_caption(node), (node,), strips)


def _block_box(group: Group) -> Box:
    steps = group.children if group.kind == "repeat" else (group,)
    calls = [step for step in steps if isinstance(step, Group)]
    leaves = tuple(group.leaves())
    if not calls:
        return replace(_layer_box(leaves[0]), name=group.name, leaves=leaves, count=len(steps))
    caption = block_caption(calls)
    return Box(group.name, "block", "block", caption, leaves, count=len(steps), call=calls[0])


def boxes_of(graph: Graph, items: Iterable[Item], optional: tuple[str, ...] = ()) -> list[Box]:
    """A box for each item, but followers join the box before. `optional` holds name prefixes."""
    boxes: list[Box] = []
    for item in items:
        is_optional = f"{item.name}.".startswith(optional)
        last = boxes[-1] if boxes else None
        if (
            isinstance(item, Node)
            and item.layer
            and last
            and (last.role, last.count, last.optional) == ("layer", 1, is_optional)
            and len(last.leaves) <= _MOST_FOLLOWERS
            and follows(graph, item, last.leaves[-1])
        ):
            strips = (Strip(item.name, strip_caption(item), item.layer.family), *_activation(item))
            boxes[-1] = replace(last, leaves=(*last.leaves, item), strips=last.strips + strips)
        elif isinstance(item, Node) or any(item.leaves()):
            box = _layer_box(item) if isinstance(item, Node) else _block_box(item)
            boxes.append(replace(box, optional=True) if is_optional else box)
    return boxes


def connect(
    boxes: Sequence[Box],
    inputs: Mapping[Node, str],
    outputs: Sequence[Node],
    heading: tuple[str, str] = ("", ""),
    prefix: str = "",
) -> Panel:
    """Adds the ports and the edges. `inputs` names the ports that are not named by their node."""
    owners = {node: box for box in boxes for node in box.leaves}
    wanted = (*inputs, *(node for box in boxes for node in box.reads), *outputs)
    entering = [node for node in dict.fromkeys(wanted) if node not in owners]
    first = [_port(inputs.get(node, node.name), node.name * (not heading[0])) for node in entering]
    owners |= zip(entering, first, strict=True)
    last = [_port(node.name if outputs[1:] else "output", "") for node in outputs]
    reads = {box: box.reads for box in (*first, *boxes)}
    reads |= {port: (node,) for port, node in zip(last, outputs, strict=True)}
    leaving: dict[Box, set[str]] = {box: set() for box in reads}
    for nodes in reads.values():
        for node in nodes:
            leaving[owners[node]].add(shape_label(node.shape))
    sources = {box: tuple(dict.fromkeys(map(owners.__getitem__, reads[box]))) for box in reads}
    labels = {box: shapes.pop() if len(shapes) == 1 else "" for box, shapes in leaving.items()}
    return Panel(*heading, prefix, tuple(reads), sources, labels)


def _port(word: str, name: str) -> Box:
    return Box(name, "port", "port", Caption(clipped(word, 36)), ())
