"""Choosing what to show: every layer, or a backbone with its blocks opened beside it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from archspec.compiler.graph import Graph, Group, Node
from archspec.errors import ArchspecError
from archspec.views.pictures.boxes import Box, Item, Panel, boxes_of, connect, is_one_box
from archspec.views.pictures.captions import block_title, plural
from archspec.views.pictures.lettering import clipped
from archspec.views.pictures.runs import merge_repeats, summarise
from archspec.views.rows import folded

MOST_BOXES = 1000  # for a given depth
_MOST_ON_A_SLIDE = 150
_LONGEST_PATTERN = 16
_LONGEST_SKIP = 12  # boxes; a longer one would have to cross rows


class Diagram(NamedTuple):
    backbone: Panel
    blocks: tuple[Panel, ...] = ()
    note: str = ""  # what has been left out

    @property
    def panels(self) -> tuple[Panel, ...]:
        return (self.backbone, *self.blocks)

    @property
    def boxes(self) -> list[Box]:
        return [box for panel in self.panels for box in panel.boxes]


def diagrams(graph: Graph, depth: int | None, small: int) -> Iterator[Diagram]:
    """Ever more folded diagrams. A network of up to `small` boxes is first shown whole."""
    inputs = {node: node.name for node in graph.inputs}

    def backbone(boxes: Sequence[Box]) -> Panel:
        return connect(boxes, inputs, graph.outputs)

    if depth is not None:
        boxes = boxes_of(graph, folded(graph.root, depth))
        if len(boxes) > MOST_BOXES:
            message = (
                f"depth {depth} needs {len(boxes):,} boxes, and a picture holds {MOST_BOXES:,}"
            )
            raise ArchspecError(message, "give a smaller depth, or none to fold the network")
        yield Diagram(backbone(boxes))
        return
    # Two towers with the same weights are clearer as one block, called twice.
    reuses = any(call.shares and call.block for call in _calls(graph.root))
    is_small = len(graph.nodes) <= 4 * small and not reuses
    if is_small and len(boxes := boxes_of(graph, graph.nodes)) <= small:
        places = {node: index for index, box in enumerate(boxes) for node in box.leaves}
        skips = (n - places.get(read, n) for n, box in enumerate(boxes) for read in box.reads)
        if max(skips, default=0) <= _LONGEST_SKIP:
            yield Diagram(backbone(boxes))
    unmerged = boxes_of(graph, _opened(graph, graph.root))
    for longest in (1, _LONGEST_PATTERN):
        boxes = merge_repeats(graph, unmerged, longest)
        if len(boxes) > _MOST_ON_A_SLIDE:
            continue
        main, blocks = backbone(boxes), tuple(_block_panels(graph, boxes, longest))
        fewer = [count for count in (8, 4, 2, 1, 0) if count < len(blocks) and longest > 1]
        for count in (len(blocks), *fewer):
            left_out = plural(len(blocks) - count, "block")
            note = f"{left_out} not opened, for lack of room" if blocks[count:] else ""
            diagram = Diagram(main, blocks[:count], note)
            if len(diagram.boxes) <= _MOST_ON_A_SLIDE:
                yield diagram
    for most in (32, 16, 8, 4, 1):
        if most < len(boxes) or most == 1:
            yield Diagram(backbone(summarise(boxes, most) if boxes else []))


def _opened(graph: Graph, group: Group) -> Iterator[Item]:
    """The group's items, where a group that a panel would add nothing to is opened in place."""
    for child in group.children:
        if isinstance(child, Node):
            yield child
        elif child.kind == "repeat":
            is_plain = all(is_one_box(graph, step) for step in child.children)
            yield from child.leaves() if is_plain else [child]
        elif child.kind == "seq" or len(child.children) == 1 or is_one_box(graph, child):
            yield from _opened(graph, child)
        else:
            yield child


def _identity(call: Group) -> Hashable:
    return call.block or call.entry


def _calls(group: Group) -> Iterator[Group]:
    for child in group.children:
        if isinstance(child, Group):
            yield from [child] * (child.kind != "repeat")
            yield from _calls(child)


def _steps_run(call: Group) -> Iterator[str]:
    for child in call.children:
        yield child.name.rpartition(".")[2]
        if isinstance(child, Group) and child.kind == "seq":
            yield from (f"{child.name.rpartition('.')[2]}.{step}" for step in _steps_run(child))


def _variants(calls: Sequence[Group]) -> list[tuple[Group, set[str]]]:
    """The calls to draw, each with the steps that other calls drawn by it skip."""
    forms: dict[frozenset[str], Group] = {}
    faulty = [call for call in calls if any(node.faulty for node in call.leaves())]
    for call in (*faulty, *calls):
        forms.setdefault(frozenset(_steps_run(call)), call)
    if len(forms) <= 2:
        return [(call, set()) for call in forms.values()]
    return [
        (call, {step for other in forms if other < steps for step in steps - other})
        for steps, call in forms.items()
        if call in faulty[:1] or not any(steps < other for other in forms)
    ]


def _block_panels(graph: Graph, backbone: Sequence[Box], longest: int) -> Iterator[Panel]:
    calls = defaultdict(list)
    for call in _calls(graph.root):
        calls[_identity(call)].append(call)
    waiting = list(backbone)
    seen: set[Hashable] = set()
    for box in waiting:  # grows as blocks within blocks are met
        identity = _identity(box.call) if box.call else box.parts
        if not identity or identity in seen:
            continue
        seen.add(identity)
        if box.parts:
            waiting += box.parts
            inputs = dict.fromkeys(box.parts[0].reads, "input")
            heading = (box.caption.heading, "its first repetition")
            yield connect(box.parts, inputs, box.parts[-1].leaves[-1:], heading)
            continue
        for call, skipped in _variants(calls[identity]):
            prefix = f"{call.name}."
            optional = tuple(f"{prefix}{step}." for step in skipped)
            boxes = merge_repeats(graph, boxes_of(graph, _opened(graph, call), optional), longest)
            waiting += boxes
            names = graph.document.blocks[call.block].inputs if call.block else ["input"]
            inputs = dict(zip(call.inputs, names, strict=False))
            heading = (clipped(block_title(call), 32), f"as in {clipped(call.name, 36)}")
            yield connect(boxes, inputs, [call.output], heading, prefix)
