"""What a picture is made of, whatever its file format. The origin is at the top left."""

from collections.abc import Iterable, Sequence
from math import dist
from typing import Literal, NamedTuple

from archspec.views.pictures.lettering import SMALL, text_width

Point = tuple[float, float]
Segment = tuple[Point, ...]  # a line's end, or a cubic curve's two controls and end
_ROUND = 0.5523  # how far along its tangents a cubic's controls lie, for a quarter circle
ARROW = 8


class Outline(NamedTuple):
    """A shape where it has a `fill`, else a line."""

    start: Point
    segments: tuple[Segment, ...]
    stroke: str | None
    fill: str | None = None
    width: float = 1.3
    dashed: bool = False
    layer: str = ""  # the layer or block that it stands for

    @property
    def points(self) -> list[Point]:
        return [self.start, *(point for segment in self.segments for point in segment)]


class Text(NamedTuple):
    x: float
    y: float  # of the line's middle
    text: str
    colour: str
    size: float = SMALL
    bold: bool = False
    anchor: Literal["start", "middle"] = "middle"
    layer: str = ""

    @property
    def width(self) -> float:
        return text_width(self.text, self.size, self.bold)


Mark = Outline | Text


class Scene(NamedTuple):
    width: float
    height: float
    marks: Sequence[Mark]


def moved(marks: Iterable[Mark], right: float, down: float, scale: float = 1) -> list[Mark]:
    def at(point: Point) -> Point:
        return point[0] * scale + right, point[1] * scale + down

    def one(mark: Mark) -> Mark:
        if isinstance(mark, Text):
            x, y = at((mark.x, mark.y))
            return mark._replace(x=x, y=y, size=mark.size * scale)
        segments = tuple(tuple(map(at, segment)) for segment in mark.segments)
        return mark._replace(start=at(mark.start), segments=segments, width=mark.width * scale)

    return [one(mark) for mark in marks]


def tagged(marks: Iterable[Mark], layer: str) -> list[Mark]:
    return [mark._replace(layer=layer) for mark in marks]


def polygon(points: Sequence[Point], stroke: str | None, fill: str | None = None) -> Outline:
    return Outline(points[0], tuple((point,) for point in points[1:]), stroke, fill)


def between(start: Point, end: Point, share: float) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _corner(before: Point, corner: Point, after: Point, radius: float) -> list[Segment]:
    if not radius:
        return [(corner,)]
    entry = between(corner, before, radius / dist(corner, before))
    leave = between(corner, after, radius / dist(corner, after))
    return [(entry,), (between(entry, corner, _ROUND), between(leave, corner, _ROUND), leave)]


def rectangle(
    corner: Point,
    size: Point,
    stroke: str | None,
    fill: str | None,
    top: float = 6,
    bottom: float = 6,
) -> Outline:
    """`top` and `bottom` are the radii of the corners."""
    (x, y), (width, height) = corner, size
    points = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    segments = [
        segment
        for index, radius in enumerate((top, top, bottom, bottom))
        for segment in _corner(points[index - 1], points[index], points[(index + 1) % 4], radius)
    ]
    return Outline(segments[0][0], (*segments[1:], segments[0]), stroke, fill)


def circle(centre: Point, radius: float, stroke: str | None, fill: str) -> Outline:
    corner = (centre[0] - radius, centre[1] - radius)
    return rectangle(corner, (2 * radius, 2 * radius), stroke, fill, radius, radius)


def arrow_head(tail: Point, tip: Point, colour: str) -> Outline:
    x, y = between(tip, tail, ARROW / dist(tip, tail))
    across = ((y - tip[1]) * 0.45, (tip[0] - x) * 0.45)
    wings = [(x + side * across[0], y + side * across[1]) for side in (1, -1)]
    return polygon([tip, *wings], None, colour)


def arrow(route: Sequence[Point], colour: str, width: float = 1.5) -> list[Mark]:
    """A line through the points, with round corners and a head at the last."""
    points = [route[0]]
    for point in route[1:]:
        if dist(point, points[-1]) < 0.01:
            continue
        if len(points) > 1:
            before, last = points[-2:]
            if dist(before, last) + dist(last, point) - dist(before, point) < 1e-6:
                points.pop()
        points.append(point)
    segments: list[Segment] = []
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        radius = min(10, dist(before, corner) / 2, dist(corner, after) / 2)
        segments += _corner(before, corner, after, radius)
    tail, tip = points[-2:]
    segments.append((between(tip, tail, min(0.5, ARROW / 2 / dist(tip, tail))),))
    return [Outline(points[0], tuple(segments), colour, None, width), arrow_head(tail, tip, colour)]
