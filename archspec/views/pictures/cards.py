"""One box of the graph style: its size and its drawing."""

from archspec.views.pictures.boxes import Box, Panel, Strip
from archspec.views.pictures.lettering import HEADING, LINE, SMALL, flow, text_width
from archspec.views.pictures.painter import SIGN_RADIUS, Painter, heading_of, own_name
from archspec.views.pictures.scene import Mark, Point, Text, moved, rectangle, tagged

_STRIP, _PILL, _MARGIN = 20, 26, 14


class Card:
    def __init__(self, panel: Panel, box: Box, painter: Painter, room: float) -> None:
        """`room` is the width at which its words wrap."""
        self.box, self.painter = box, painter
        self.heading = heading_of(box)
        self.is_pill = box.role in ("port", "merge")
        self.stack = 0 if self.is_pill else 3 * min(box.count - 1, 2)  # of the cards behind it
        self.rows: list[list[Strip]] = []
        self.lines: list[str] = []
        if self.is_pill:
            self.height: float = _PILL
            self.width = 2 * SIGN_RADIUS if box.symbol else text_width(self.heading) + 24
            return
        names = own_name(panel, box)
        heading = text_width(self.heading, HEADING, True)
        room = max(room, heading, *(min(text_width(name), 1.4 * room) for name in names))
        self.lines = flow([*names, *painter.details(box)], room, " · ")
        for strip in box.strips:
            if self.rows and sum(map(_strip_width, [*self.rows[-1], strip])) <= room + _MARGIN:
                self.rows[-1].append(strip)
            else:
                self.rows.append([strip])
        texts = max([heading, *map(text_width, self.lines)]) + _MARGIN
        self.width = max([texts, 84, *(sum(map(_strip_width, row)) for row in self.rows)])
        self.height = 30 + LINE * len(self.lines) + _STRIP * len(self.rows)

    def draw(self, centre: Point) -> list[Mark]:
        box, painter, ink = self.box, self.painter, self.painter.theme.ink
        if box.symbol:
            return tagged(painter.sign(box, centre), box.name)
        size, middle = (self.width, self.height), self.width / 2
        radius = _PILL / 2 if self.is_pill else 6
        body = rectangle((0, 0), size, None, painter.fill(box), radius, radius)
        border = body._replace(fill=None, stroke=painter.border(box), dashed=box.optional)
        border = border._replace(width=3 if box.faulty else 2.6 if box.shares else 1.3)
        marks: list[Mark] = []
        for offset in range(self.stack, 0, -3):
            marks += moved([body._replace(stroke=painter.border(box))], offset, -offset)
        marks.append(body)
        if self.is_pill:
            marks.append(Text(middle, _PILL / 2, self.heading, ink))
        else:
            marks.append(Text(middle, 15, self.heading, ink, HEADING, bold=True))
        marks += [Text(middle, 34 + LINE * n, line, ink) for n, line in enumerate(self.lines)]
        marks = tagged(marks, box.name)
        for index, row in enumerate(self.rows):
            marks += self._strips(row, self.height - _STRIP * (len(self.rows) - index))
        return moved([*marks, border], centre[0] - middle, centre[1] - self.height / 2)

    def _strips(self, row: list[Strip], top: float) -> list[Mark]:
        marks: list[Mark] = []
        left, stretch = 0.0, self.width / sum(map(_strip_width, row))
        radius = 6 * (top + _STRIP >= self.height)
        for strip in row:
            width = _strip_width(strip) * stretch
            fill = self.painter.fill(self.box, strip.family)
            # Each reaches the right edge and is covered by the next, which hides inner corners.
            shapes: list[Mark] = [
                rectangle((left, top), (self.width - left, _STRIP), None, fill, 0, radius),
                *[rectangle((left, top), (8, _STRIP), None, fill, 0, 0)] * bool(left),
                Text(left + width / 2, top + _STRIP / 2, strip.text, self.painter.theme.ink),
            ]
            marks += tagged(shapes, strip.name)
            left += width
        return marks


def _strip_width(strip: Strip) -> float:
    return text_width(strip.text, SMALL) + 10
