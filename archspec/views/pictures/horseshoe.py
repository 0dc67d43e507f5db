"""A chain with nested skips, drawn as a U: down the left, up the right, and the skips across."""

from itertools import pairwise

from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.cards import Card
from archspec.views.pictures.lettering import text_width
from archspec.views.pictures.painter import Painter
from archspec.views.pictures.scene import Mark, Point, Text, arrow

_STEM = 28  # between boxes, for an edge and its label
_BRIDGE = 90  # between the two sides


def nested_skips(panel: Panel) -> list[tuple[int, int]]:
    """The positions of each skip's ends, outermost first; none unless the panel is such a chain."""
    boxes = panel.boxes
    if any(before not in panel.sources[box] for before, box in pairwise(boxes)):
        return []
    places = {box: index for index, box in enumerate(boxes)}
    edges = ((places[source], places[box]) for box in boxes for source in panel.sources[box])
    skips = sorted((start, end) for start, end in edges if end > start + 1)
    is_nested = all(a < c and d < b for (a, b), (c, d) in pairwise(skips))
    return skips if is_nested and len(skips) > 1 else []


class Horseshoe:
    def __init__(self, panel: Panel, painter: Painter, skips: list[tuple[int, int]]) -> None:
        self.panel, self.painter, self.skips = panel, painter, skips
        self.cards = [Card(panel, box, painter, 215) for box in panel.boxes]
        self.turn = (sum(skips[-1]) + 2) // 2  # the first box on the right
        width = max(card.width for card in self.cards)
        for card in self.cards:
            card.width = card.width if card.is_pill else width
        labels = max(text_width(panel.label_of(box)) for box in panel.boxes)
        reach = max(width / 2 + 6, labels + 8)  # of a side, to the right of its middle
        sides = (width / 2, width + reach + max(_BRIDGE, labels + 24))
        halves = [card.height / 2 + card.stack for card in self.cards]
        middles = self._middles(halves)
        top = min(y - halves[index] for index, y in middles.items())
        bottom = max(y + halves[index] for index, y in middles.items())
        self.centres = [(sides[n >= self.turn], middles[n] - top) for n in range(len(halves))]
        self.size = (sides[1] + reach, bottom - top)

    def _middles(self, halves: list[float]) -> dict[int, float]:
        """How far down each box is: the ends of a skip are level, and so is the foot of the U."""
        middles = dict.fromkeys(self.skips[0], 0.0)

        def stack(indices: range, sign: int) -> None:
            for before, index in pairwise(indices):
                middles[index] = middles[before] + sign * (halves[before] + _STEM + halves[index])

        stack(range(self.skips[0][0], -1, -1), -1)
        stack(range(self.skips[0][1], len(halves)), -1)
        for (start, end), (left, right) in pairwise([*self.skips, (self.turn - 1, self.turn)]):
            stack(range(start, left + 1), 1)
            stack(range(end, right - 1, -1), 1)
            if right == end:  # the only box in the foot is on the left, and leads up to this one
                middles[left] = max(middles[left], middles[end] + halves[end] + _STEM)
            else:
                middles[left] = middles[right] = max(middles[left], middles[right])
        return middles

    def _edge(self, index: int, side: str) -> Point:
        (x, y), card = self.centres[index], self.cards[index]
        across, down = card.width / 2, card.height / 2
        return {
            "top": (x, y - down - card.stack),
            "bottom": (x, y + down),
            "left": (x - across, y),
            "right": (x + across + card.stack, y),
        }[side]

    def _route(self, index: int) -> tuple[list[Point], Point]:
        """From a box to the next, and where the label starts."""
        if index + 1 != self.turn:
            ends = ("bottom", "top") if index < self.turn else ("top", "bottom")
            start, end = self._edge(index, ends[0]), self._edge(index + 1, ends[1])
            return [start, end], (start[0] + 8, start[1] + (14 if index < self.turn else -14))
        start, goal = self._edge(index, "right"), self.centres[index + 1]
        rest = [(goal[0], start[1]), self._edge(index + 1, "bottom")]
        rest = [self._edge(index + 1, "left")] if goal[1] == start[1] else rest
        return [start, *rest], (start[0] + 8, start[1] - 13)

    def _arrow(self, route: list[Point], target: Box) -> list[Mark]:
        return arrow(route, *self.painter.edge(target))

    def draw(self) -> list[Mark]:
        boxes = self.panel.boxes
        marks = [
            m for card, at in zip(self.cards, self.centres, strict=True) for m in card.draw(at)
        ]
        for index, (box, following) in enumerate(pairwise(boxes)):
            route, place = self._route(index)
            label = Text(*place, self.panel.label_of(box), self.painter.theme.muted, anchor="start")
            marks += [label, *self._arrow(route, following)]
        for start, end in self.skips:
            marks += self._arrow([self._edge(start, "right"), self._edge(end, "left")], boxes[end])
        return marks
