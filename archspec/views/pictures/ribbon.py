"""A panel laid out as one long ribbon, which is then cut into rows or columns.

Positions are (along, across) the flow, so the same code serves both directions.
"""

from itertools import combinations
from typing import NamedTuple

from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.cards import Card
from archspec.views.pictures.lanes import Cell, Ranks
from archspec.views.pictures.lettering import text_width
from archspec.views.pictures.painter import Painter
from archspec.views.pictures.scene import Mark, Point, Text, arrow
from archspec.views.pictures.wrapping import wrap

_TRACK = 9  # between edges that run side by side
_TURN = 22  # the room that edges need to change lanes


class Cut(NamedTuple):
    """Where everything lies for one choice of rows."""

    rows: list[range]
    starts: list[float]  # along, of each rank
    shifts: list[float]  # across, of each rank
    returns: dict[int, tuple[float, float]]  # for a row's last rank: its far side, the next's lead
    length: float
    breadth: float


class Ribbon:
    def __init__(self, panel: Panel, painter: Painter, down: bool) -> None:
        self.panel, self.painter, self.down = panel, painter, down
        self.cards = {box: Card(panel, box, painter, 215 if down else 125) for box in panel.boxes}
        self.ranks = ranks = Ranks(panel)
        if down:
            self._even_widths()
        self.breadths = {box: self._breadth(box) for box in panel.boxes}
        self.lanes = ranks.across(self.breadths)
        boxes = [[cell.box for cell in cells if ranks.is_box(cell)] for cells in ranks.cells]
        self.extents = [max(self._size(box)[0] for box in rank) for rank in boxes]
        self.stems = [max(map(self._stem, rank)) for rank in boxes]
        self.leaving: list[list[tuple[Cell, Cell]]] = [[] for _ in boxes]
        for link in ranks.links:
            self.leaving[link[0].rank].append(link)
        self.turns = [self._turn(links) for links in self.leaving]
        self.lengths = [
            sum(parts) for parts in zip(self.extents, self.stems, self.turns, strict=True)
        ]

    def _even_widths(self) -> None:
        """Boxes that stand in one column look best with one width; branches keep their own."""
        cells, is_box = self.ranks.cells, self.ranks.is_box
        ranks = ([self.cards[cell.box] for cell in rank if is_box(cell)] for rank in cells)
        cards = [rank[0] for rank in ranks if len(rank) <= 2 and not rank[0].is_pill]
        width = max((card.width for card in cards), default=0)
        for card in cards:
            card.width = width

    def _size(self, box: Box) -> Point:
        card = self.cards[box]
        along, across = (card.height, card.width) if self.down else (card.width, card.height)
        return along + card.stack, across

    def _breadth(self, box: Box) -> float:
        label = text_width(self.panel.label_of(box)) + 8 if self.down else 22
        return max(self._size(box)[1] + 12 * (box.count > 1), 2 * label)

    def _stem(self, box: Box) -> float:
        """The straight start of an edge, beside which its label stands."""
        if box.role == "port" and self.panel.sources[box]:
            return 0
        return 30 if self.down else max(30, text_width(self.panel.label_of(box)) + 18)

    def _enters_side(self, source: Cell, target: Cell) -> bool:
        if len(self.panel.sources[target.box]) < 2 or not self.ranks.is_box(target):
            return False
        low, high = sorted((self.lanes[source], self.lanes[target]))
        others = (c for c in self.ranks.cells[target.rank] if c.box not in (source.box, target.box))
        return high - low > self._size(target.box)[1] / 2 + 20 and not any(
            start - 4 < high and low < end + 4 for start, end in map(self._span, others)
        )

    def _span(self, cell: Cell) -> Point:
        half = self.breadths[cell.box] / 2 if self.ranks.is_box(cell) else 2
        return self.lanes[cell] - half, self.lanes[cell] + half

    def _changes(self, links: list[tuple[Cell, Cell]]) -> list[tuple[Cell, Cell]]:
        moves = (link for link in links if abs(self.lanes[link[0]] - self.lanes[link[1]]) > 1)
        return [link for link in moves if not self._enters_side(*link)]

    def _turn(self, links: list[tuple[Cell, Cell]]) -> float:
        """Square turns of different tensors would merge into one line, so those run slanted."""
        changes = self._changes(links)
        for first, second in combinations(changes, 2):
            (a, b), (c, d) = (sorted(self.lanes[cell] for cell in link) for link in (first, second))
            if first[0] != second[0] and first[1] != second[1] and a <= d and c <= b:
                return 2.5 * _TURN
        return _TURN * bool(changes)

    def flowing(self, rank: int) -> list[Cell]:
        """The tensors that leave a rank, the one nearest to the next row first."""
        cells = dict.fromkeys(source for source, _ in self.leaving[rank])
        return sorted(cells, key=lambda cell: -self.lanes[cell])

    def cut(self, limit: float) -> Cut:
        counts = [len(self.flowing(rank)) for rank in range(len(self.lengths))]
        rows = wrap(self.lengths, [count - 1 for count in counts], limit)
        ends = [row[-1] for row in rows[:-1]]
        lead = max((_TRACK * counts[end] + 16 + self.turns[end] for end in ends), default=0)
        starts: list[float] = []
        shifts: list[float] = []
        returns = {}
        length = side = 0.0
        for row in rows:
            spans = [self._span(cell) for rank in row for cell in self.ranks.cells[rank]]
            landing = self.flowing(row[0] - 1) if row[0] else []
            edges = [
                *(edge for span in spans for edge in span),
                *map(self.lanes.__getitem__, landing),
            ]
            along = lead
            for rank in row:
                starts.append(along)
                shifts.append(side - min(edges))
                along += self.lengths[rank]
            side += max(edges) - min(edges)
            if row[-1] in ends:
                returns[row[-1]] = (side + 18, lead)
                side += 36 + _TRACK * (counts[row[-1]] - 1)
                along += _TRACK * counts[row[-1]] - self.turns[row[-1]]
            length = max(length, along)
        return Cut(rows, starts, shifts, returns, length, side)

    def _centre(self, cut: Cut, cell: Cell) -> Point:
        along = cut.starts[cell.rank] + self.extents[cell.rank] / 2
        return along, self.lanes[cell] + cut.shifts[cell.rank]

    def _hop(self, cut: Cut, source: Cell, target: Cell) -> list[Point]:
        """An edge's way from the end of one rank into the next."""
        rank = source.rank
        lane = self._centre(cut, source)[1]
        along = cut.starts[rank] + self.extents[rank] + self.stems[rank]
        points = []
        if rank in cut.returns:
            side, lead = cut.returns[rank]
            track = _TRACK * self.flowing(rank).index(source)
            points = [(along + track, lane), (along + track, side + track), (track, side + track)]
            lane, along = self.lanes[source] + cut.shifts[target.rank], lead - self.turns[rank]
            points.append((track, lane))
        middle, goal = self._centre(cut, target)
        size = self._size(target.box) if self.ranks.is_box(target) else (0, 0)
        if self._enters_side(source, target):
            return [
                *points,
                (middle, lane),
                (middle, goal + size[1] / 2 * (1 if lane > goal else -1)),
            ]
        if abs(lane - goal) <= 1:
            return [*points, (middle - size[0] / 2, lane)]
        turned = along + self.turns[rank] - _TURN
        return [*points, (along, lane), (turned, goal), (middle - size[0] / 2, goal)]

    def _on_page(self, point: Point) -> Point:
        return (point[1], point[0]) if self.down else point

    def draw(self, cut: Cut) -> list[Mark]:
        edges: list[Mark] = []
        marks: list[Mark] = []
        exits: dict[Box, Point] = {}
        for box, rank in self.ranks.of.items():
            along, lane = self._centre(cut, Cell(box, rank))
            shift = self.cards[box].stack / (2 if self.down else -2)  # its stack is up and right
            exits[box] = (along + self._size(box)[0] / 2, lane)
            marks += self.cards[box].draw(self._on_page((along + shift, lane)))
            if label := self.panel.label_of(box):
                x, y = self._on_page(exits[box])
                place = (x + 8, y + 13) if self.down else (x + 8 + text_width(label) / 2, y - 13)
                text = Text(*place, label, self.painter.theme.muted)
                marks.append(text._replace(anchor="start") if self.down else text)
        for box in sorted(self.panel.boxes, key=lambda box: box.faulty):  # red edges lie on top
            for source in self.panel.sources[box]:
                cells = [Cell(source, n) for n in range(self.ranks.of[source], self.ranks.of[box])]
                route = [exits[source]]
                for hop in zip(cells, [*cells[1:], Cell(box, self.ranks.of[box])], strict=True):
                    route += self._hop(cut, *hop)
                edges += arrow(list(map(self._on_page, route)), *self.painter.edge(box))
        return marks + edges
