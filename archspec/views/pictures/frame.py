"""What surrounds a picture's body, and fitting the whole to a slide."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from archspec.views.pictures.lettering import HEADING, SMALL, TITLE, clipped, flow, text_width
from archspec.views.pictures.scene import Mark, Scene, Text, moved, rectangle
from archspec.views.pictures.theme import Theme

SLIDE = (1920, 1080)
LEAST_SCALE = 12 / SMALL  # no text is under 12 pixels
_MOST_SCALE = 2.2
_MARGIN = 24


class Key(NamedTuple):
    """An entry of the legend; without a fill, a note."""

    text: str
    fill: str | None = None
    border: str | None = None
    dashed: bool = False


class Frame(NamedTuple):
    theme: Theme
    title: str
    subtitle: str
    keys: Sequence[Key] = ()
    errors: Sequence[str] = ()

    def _width(self, body: float) -> float:
        texts = [text_width(self.title, TITLE, True), *map(text_width, self.errors)]
        return max(body, min(max(texts) + 1, 900), text_width(self.subtitle, HEADING), 420)

    def _head(self, width: float) -> Scene:
        lines = flow([clipped(self.title, 300)], width, size=TITLE, bold=True)
        marks: list[Mark] = [
            Text(0, 14 + 34 * index, line, self.theme.ink, TITLE, True, "start")
            for index, line in enumerate(lines)
        ]
        y = 34 * len(lines) + 8
        marks.append(Text(0, y, self.subtitle, self.theme.muted, HEADING, anchor="start"))
        return Scene(width, y + 30, marks)

    def _foot(self, width: float) -> Scene:
        marks: list[Mark] = []
        x, y = width, 8.0
        for key in self.keys:
            indent = 24 * bool(key.fill)
            if x + indent + text_width(key.text) > width:
                x, y = 0, y + 24
            if key.fill:
                swatch = rectangle((x, y - 8), (17, 16), key.border, key.fill, 3, 3)
                marks.append(swatch._replace(dashed=key.dashed))
            marks.append(Text(x + indent, y, key.text, self.theme.muted, anchor="start"))
            x += indent + text_width(key.text) + 16
        for line in (line for error in self.errors for line in flow([error], width)):
            y += 22
            marks.append(Text(0, y, line, self.theme.error, anchor="start"))
        return Scene(width, y + 8 if marks else 0, marks)

    def _size(self, width: float, height: float) -> tuple[float, float]:
        width = self._width(width)
        height += self._head(width).height + self._foot(width).height
        return width + 2 * _MARGIN, height + 2 * _MARGIN

    def scale(self, width: float, height: float) -> float:
        """How far a body of this size can be enlarged on a slide."""
        width, height = self._size(width, height)
        return min((SLIDE[0] - 1) / width, (SLIDE[1] - 1) / height, _MOST_SCALE)

    def around(self, body: Scene, scale: float | None = None) -> Scene:
        """The finished picture: as large as a slide allows, and larger only to stay legible."""
        scale = scale or max(self.scale(body.width, body.height), LEAST_SCALE)
        width = self._width(body.width)
        head = self._head(width)
        marks = [
            *head.marks,
            *moved(body.marks, (width - body.width) / 2, head.height),
            *moved(self._foot(width).marks, 0, head.height + body.height),
        ]
        width, height = (ceil(size * scale) for size in self._size(body.width, body.height))
        paper = rectangle((0, 0), (width, height), None, self.theme.paper, 0, 0)
        return Scene(width, height, [paper, *moved(marks, _MARGIN * scale, _MARGIN * scale, scale)])
