"""The volumes style: the textbook figure, in rows, with skips as arcs."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal, NamedTuple

from archspec.compiler.graph import Graph
from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.frame import LEAST_SCALE, Frame
from archspec.views.pictures.lettering import flow, text_width
from archspec.views.pictures.painter import Painter, heading_of
from archspec.views.pictures.scene import (
    Mark,
    Outline,
    Point,
    Scene,
    Text,
    arrow,
    arrow_head,
    moved,
    polygon,
)
from archspec.views.pictures.solids import Ruler, Solid, layers_in
from archspec.views.pictures.wrapping import limits, wrap

_LEAD = 34  # before a row, for the line that returns to it
_ROW_GAP = 26


class Skip(NamedTuple):
    source: int
    target: int
    label: str = ""


def _shortcuts(panel: Panel) -> list[Box]:
    """Single layers on a skip, such as a projection, which become the label of its arc."""
    readers: dict[Box, list[Box]] = {box: [] for box in panel.boxes}
    for box in panel.boxes:
        for source in panel.sources[box]:
            readers[source].append(box)
    return [
        box
        for before, box in zip(panel.boxes, panel.boxes[1:], strict=False)
        if box.role == "layer" and not box.faulty and len(panel.sources[box]) == 1
        if before not in panel.sources[box] and len(readers[panel.sources[box][0]]) > 1
        if [(reader.role, len(panel.sources[reader])) for reader in readers[box]] == [("merge", 2)]
        if readers[before] == readers[box] and before.role != "port"
    ]


def _skips_from(box: Box) -> Literal["before", "within"] | None:
    """Where a folded block's skips start: at its input, or only after its first repetition."""
    if box.role != "block" or not box.reads:
        return None
    entered = [node for node in box.leaves if box.reads[0] in node.inputs]
    adds = any(node.kind == "add" for node in box.leaves)
    if len(entered) > 1 and (adds or any(node.kind == "concat" for node in entered)):
        return "before"
    return "within" if adds and box.count > 1 else None


class Volumes:
    def __init__(self, graph: Graph, panel: Panel, painter: Painter, height: float) -> None:
        self.panel, self.painter = panel, painter
        shortcuts = _shortcuts(panel)
        boxes = [box for box in panel.boxes if box.name and box not in shortcuts]
        # An input is needed only by its first reader, so each tower starts with its own.
        order = [b for box in boxes if box.leaves for b in (*panel.sources[box], box) if b in boxes]
        boxes = list(dict.fromkeys([*order, *boxes]))
        shapes = [(box.leaves or (graph.by_name[box.name],))[-1].shape for box in boxes]
        maps = [shape for shape in shapes if shape and len(shape) > 1] or [(1, 1)]
        ruler = Ruler(max(max(s[1:][-2:]) for s in maps), max(map(layers_in, maps)), height)
        self.solids = [
            Solid(panel, *pair, painter, ruler) for pair in zip(boxes, shapes, strict=True)
        ]
        self.fed: set[int] = set()  # by the stage just before
        self.skips: list[Skip] = []
        for index, box in enumerate(boxes):
            for source in panel.sources[box]:
                if source in shortcuts:
                    start = boxes.index(panel.sources[source][0])
                    self.skips.append(Skip(start, index, heading_of(source)))
                elif boxes.index(source) == index - 1:
                    self.fed.add(index)
                else:
                    self.skips.append(Skip(boxes.index(source), index))
            if index in self.fed and len(panel.sources[box]) == 1 and (own := _skips_from(box)):
                self.skips.append(Skip(index - (own == "before"), index))
        self.skips.sort(key=lambda skip: skip.target - skip.source)

    def rows(self, limit: float) -> tuple[range, ...]:
        gaps = range(len(self.solids))
        crossings = [sum(skip.source < gap < skip.target for skip in self.skips) for gap in gaps]
        return tuple(wrap([solid.width for solid in self.solids], crossings, limit))

    def draw(self, rows: Sequence[range]) -> Scene:
        lead = _LEAD * (len(rows) > 1)
        width = max(sum(self.solids[index].width for index in row) for row in rows)
        marks: list[Mark] = []
        far = [skip for skip in self.skips if not any(self._spans(skip, row) for row in rows)]
        tags: dict[int, str] = {}
        y = 0.0
        leaving: Point = (0, 0)
        for row in rows:
            used = sum(self.solids[index].width for index in row)
            spare = min((width - used) / max(1, len(row) - 1), 40)
            xs, x = {}, float(lead)
            for index in row:
                xs[index] = x + self.solids[index].width / 2
                x += self.solids[index].width + spare
            baseline = max(self.solids[index].half_height for index in row) + 8
            arcs, above = self._arcs(row, xs, far, tags)
            drawn = [mark for index in row for mark in self.solids[index].draw(xs[index], baseline)]
            drawn += [mark for index in row[1:] for mark in self._link(index, xs)]
            axis, first = y + above, self.solids[row[0]]
            marks += moved([*drawn, *arcs], 0, axis)
            if row[0] in self.fed:
                right, between = width + lead + 6, y - _ROW_GAP / 2
                route = [leaving, (right, leaving[1]), (right, between), (0, between), (0, axis)]
                route.append((xs[row[0]] - first.half_width, axis))
                marks += arrow(route, *self.painter.edge(first.box))
            leaving = (xs[row[-1]] + self.solids[row[-1]].exit, axis)
            y = axis + baseline + max(self.solids[index].label_height for index in row) + _ROW_GAP
        return Scene(width + lead + 8 * bool(lead), y - _ROW_GAP, marks)

    def _spans(self, skip: Skip, row: range) -> bool:
        """Whether one arc over the row can show it; it may start on the line that returns."""
        return skip.target in row and skip.source >= row[0] - (row[0] in self.fed)

    def _link(self, index: int, xs: dict[int, float]) -> list[Mark]:
        """From the stage before: a kernel's window, the wires of an fc, or an arrow."""
        if index not in self.fed:
            return []
        before, solid, theme = self.solids[index - 1], self.solids[index], self.painter.theme
        start, end = xs[index - 1], xs[index] - solid.half_width
        if not solid.box.faulty and solid.shape:
            if window := [(start + x, y) for x, y in before.window(solid.box)]:
                tip = (end + min(solid.thickness / 2, 8), solid.slant[1] / 2)
                rays = [polygon([corner, tip], theme.line)._replace(width=0.9) for corner in window]
                return [*rays, polygon(window, theme.ink, theme.fill("activation"))]
            if solid.box.family == "fc" and not before.is_sign:
                ends = [(start + before.half_width, y) for y in before.neuron_heights()] or [
                    (start + before.half_width, y)
                    for y in (-before.half_height, before.half_height - before.slant[1])
                ]
                wires = [[a, (end, y)] for a in ends for y in solid.neuron_heights()]
                return [polygon(wire, theme.faint)._replace(width=0.6) for wire in wires]
        return arrow([(start + before.exit, 0), (end, 0)], *self.painter.edge(solid.box))

    def _arcs(
        self, row: range, xs: dict[int, float], far: list[Skip], tags: dict[int, str]
    ) -> tuple[list[Mark], float]:
        """The skips over a row, and how high the row reaches with them."""
        tops = {index: self.solids[index].above for index in row}
        obstacles = [
            (xs[index] + side * (self.solids[index].width / 2 - 7), tops[index])
            for index in row
            for side in (-1, 0, 1)
        ]
        marks: list[Mark] = []
        heights = list(tops.values())
        for index in row:
            words = [f"to {_tag(tags, index)}" for skip in far if skip.source == index][:1]
            words += [
                " ".join([f"from {tags[skip.source]}", skip.label]).strip()
                for skip in far
                if skip.target == index
            ]
            solid = self.solids[index]
            for line in flow(words, solid.width, ", "):
                marks.append(
                    Text(xs[index], -tops[index] - 10, line, self.painter.edge(solid.box)[0])
                )
                tops[index] += 18
                obstacles += [(xs[index] + side * solid.width / 2, tops[index]) for side in (-1, 1)]
        for skip in self.skips:
            if not self._spans(skip, row):
                continue
            start = (xs[skip.source], tops[skip.source]) if skip.source in row else (14, 0)
            end = (xs[skip.target], tops[skip.target])
            if skip.source == skip.target:  # from its first slab to its last
                spread = max(20, 0.7 * self.solids[skip.target].half_width)
                start, end = (end[0] - spread, end[1]), (end[0] + spread, end[1])
            inner = [i for i in (skip.source, skip.target) if i in row]
            between = [
                point
                for point in obstacles
                if all(abs(point[0] - xs[i]) > self.solids[i].width / 2 for i in inner)
            ]
            lift, points = _arch(start, end, between)
            colour, width = self.painter.edge(self.solids[skip.target].box)
            controls = ((start[0], -lift), (end[0], -lift), (end[0], -end[1] - 6))
            marks.append(Outline((start[0], -start[1]), (controls,), colour, None, width))
            marks.append(arrow_head((end[0], -lift), (end[0], -end[1]), colour))
            x, top = max(points, key=lambda point: point[1])
            if skip.label:
                marks.append(Text(x, -top - 11, skip.label, self.painter.theme.muted))
                points += [(x + side * text_width(skip.label) / 2, top + 20) for side in (-1, 0, 1)]
            obstacles += points
            heights += [height for _, height in points]
        return marks, max(*heights, *tops.values()) + 2


def _tag(tags: dict[int, str], index: int) -> str:
    """The letter by which a skip is followed from one row to another."""
    laps, letter = divmod(len(tags), len(ascii_uppercase))
    return tags.setdefault(index, ascii_uppercase[letter] * (laps + 1))


def _arch(start: Point, end: Point, obstacles: Sequence[Point]) -> tuple[float, list[Point]]:
    """The height of the controls of a curve that clears the obstacles, and points along it."""
    steps = [step / 48 for step in range(4, 45)]
    xs = [start[0] + (end[0] - start[0]) * t * t * (3 - 2 * t) for t in steps]
    ends = [(1 - t) ** 3 * start[1] + t**3 * end[1] for t in steps]
    lift = max(start[1], end[1]) + 26
    for x, height in obstacles:
        if start[0] < x < end[0]:
            n = min(range(len(xs)), key=lambda n: abs(xs[n] - x))
            lift = max(lift, (height + 11 - ends[n]) / (3 * steps[n] * (1 - steps[n])))
    return lift, [(xs[n], ends[n] + 3 * t * (1 - t) * lift) for n, t in enumerate(steps)]


def draw_volumes(graph: Graph, panel: Panel, painter: Painter, frame: Frame) -> Scene:
    """Tries several heights and numbers of rows, for large solids and large text."""
    candidates = []
    for height in (250, 190, 140, 100, 70):
        volumes = Volumes(graph, panel, painter, height)
        length = sum(solid.width for solid in volumes.solids)
        wanted = [limit for limit in limits(length) if min(length, 800) <= limit <= 2300]
        for rows in dict.fromkeys(map(volumes.rows, wanted)):
            scene = volumes.draw(rows)
            scale = frame.scale(scene.width, scene.height)
            cut = sum(any(s.source < row[-1] < s.target for row in rows) for s in volumes.skips)
            merit = scale * height**0.45 * 0.88 ** min(len(rows), 5) * 0.8 ** min(cut, 4)
            candidates.append(((scale >= LEAST_SCALE, merit), scene))
    return max(candidates, key=lambda candidate: candidate[0])[1]
