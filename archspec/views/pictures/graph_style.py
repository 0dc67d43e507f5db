"""The graph style: the panels' ribbons, arranged to make the most of a slide."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from archspec.views.pictures.boxes import Panel
from archspec.views.pictures.folding import Diagram
from archspec.views.pictures.frame import LEAST_SCALE, Frame
from archspec.views.pictures.horseshoe import Horseshoe, nested_skips
from archspec.views.pictures.lettering import HEADING, text_width
from archspec.views.pictures.painter import Painter
from archspec.views.pictures.ribbon import Ribbon
from archspec.views.pictures.scene import Mark, Point, Scene, Text, moved, rectangle
from archspec.views.pictures.theme import Theme, mix
from archspec.views.pictures.wrapping import limits

_PADDING, _HEADER, _GAP = 14, 44, 24


class Tile(NamedTuple):
    """A panel as it would be drawn."""

    panel: Panel
    inner: Point  # its size without the frame
    marks: Callable[[], list[Mark]]
    breaks: int = 0  # how much harder wrapping makes it to follow

    @property
    def size(self) -> Point:
        panel, (width, height) = self.panel, self.inner
        if not panel.title:
            return width, height
        width = max(width, text_width(panel.title, HEADING, True), text_width(panel.subtitle))
        return width + 2 * _PADDING, height + 2 * _PADDING + _HEADER

    def draw(self, theme: Theme) -> list[Mark]:
        marks, panel = self.marks(), self.panel
        if not panel.title:
            return marks
        fill = mix(theme.paper, theme.fill("block"), 0.3)
        return [
            rectangle((0, 0), self.size, theme.faint, fill, 10, 10),
            Text(_PADDING, 20, panel.title, theme.ink, HEADING, True, "start"),
            Text(_PADDING, 39, panel.subtitle, theme.muted, anchor="start"),
            *moved(marks, (self.size[0] - self.inner[0]) / 2, _PADDING + _HEADER),
        ]


def _wrapped(ribbon: Ribbon, limit: float) -> Tile:
    cut, is_block = ribbon.cut(limit), bool(ribbon.panel.title)
    breaks = sum(1 + 2 * is_block + 10 * (len(ribbon.flowing(rank)) - 1) for rank in cut.returns)
    lengths = [sum(ribbon.lengths[rank] for rank in row) for row in cut.rows]
    is_lopsided = min(lengths) < 0.4 * max(lengths)
    size = (cut.breadth, cut.length) if ribbon.down else (cut.length, cut.breadth)
    return Tile(ribbon.panel, size, partial(ribbon.draw, cut), breaks + 8 * is_lopsided)


class Arrangement(NamedTuple):
    width: float
    height: float
    tiles: list[tuple[Tile, Point]]


def _pack(tiles: Sequence[Tile], limit: float, down: bool) -> Arrangement:
    """Tiles follow one another in a column (or row) while it has room, then start the next."""
    placed = []
    along = across = length = breadth = 0.0
    for tile in tiles:
        tile_length, tile_breadth = tile.size[::-1] if down else tile.size
        if along and along + tile_length > limit:
            along, across = 0, breadth + _GAP
        placed.append((tile, (across, along) if down else (along, across)))
        length, breadth = max(length, along + tile_length), max(breadth, across + tile_breadth)
        along += tile_length + _GAP
        if not tile.panel.title:  # the backbone stands apart
            along, across = 0, breadth + 1.5 * _GAP
    return Arrangement(*((breadth, length) if down else (length, breadth)), placed)


def _arrangements(
    panels: Sequence[Panel], painter: Painter, down: bool, backbone: Sequence[Tile] = ()
) -> Iterator[Arrangement]:
    """`backbone` holds its tile where that is no ribbon."""
    ribbons = [Ribbon(panel, painter, down) for panel in panels]
    frame = 2 * _PADDING + _HEADER * down
    for limit in limits(sum(sum(ribbon.lengths) + frame + _GAP for ribbon in ribbons)):
        tiles = [_wrapped(r, limit - frame * bool(r.panel.title)) for r in ribbons]
        yield from (_pack([*backbone, *tiles], share * limit, down) for share in (1, 0.6))


def draw_graph(diagram: Diagram, painter: Painter, frame: Frame, direction: str) -> Scene:
    def merit(arrangement: Arrangement) -> float:
        """Large text is good, but each break in a panel makes it harder to follow."""
        breaks = sum(tile.breaks for tile, _ in arrangement.tiles)
        scale = frame.scale(arrangement.width, arrangement.height)
        scale_and_width: float = scale * min(arrangement.width / arrangement.height, 1.6) ** 0.1
        return scale_and_width * 0.975 ** min(breaks, 36) - (scale < LEAST_SCALE) * 0.5

    downs = {"auto": (False, True), "down": (True,), "right": (False,)}[direction]
    found = [one for down in downs for one in _arrangements(diagram.panels, painter, down)]
    if direction == "auto" and (skips := nested_skips(diagram.backbone)):
        shoe = Horseshoe(diagram.backbone, painter, skips)
        tile = Tile(diagram.backbone, shoe.size, shoe.draw, -8)  # the clearest, if it fits
        found += _arrangements(diagram.blocks, painter, True, [tile])
    best = max(found, key=merit)
    marks = [
        mark for tile, corner in best.tiles for mark in moved(tile.draw(painter.theme), *corner)
    ]
    return Scene(best.width, best.height, marks)
