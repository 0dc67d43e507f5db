"""One stage of the volumes style: a box's output as a solid, with its labels."""

from math import log2, prod
from typing import NamedTuple

from archspec.layers.base import Shape
from archspec.layers.window import Windowed
from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.captions import kernel_of, shape_label
from archspec.views.pictures.lettering import HEADING, LINE, flow, text_width
from archspec.views.pictures.painter import SIGN_RADIUS, Painter, heading_of, own_name
from archspec.views.pictures.scene import (
    Mark,
    Point,
    Text,
    circle,
    moved,
    polygon,
    rectangle,
    tagged,
)
from archspec.views.pictures.theme import mix

_SLANT = (0.42, 0.34)  # how far right and up a unit of depth leads
_NEURON = 15


class Ruler(NamedTuple):
    """Sizes are compressed by a power, or a 7×7 map would vanish beside a 224×224 one."""

    largest_side: int
    most_channels: int
    height: float

    def side(self, cells: int) -> float:
        return max(9, self.height * (cells / self.largest_side) ** 0.62)

    def thickness(self, channels: int) -> float:
        widest = min(0.42 * self.height, 9 * self.most_channels**0.5)
        return max(4, widest * (channels / self.most_channels) ** 0.55)


def layers_in(shape: Shape) -> int:
    """What a map's thickness stands for: its channels, times its depth in 3-D."""
    return prod(shape[:-2]) if len(shape) > 2 else shape[0]


class Solid:
    """Its origin is its middle, on the line along which the data flow."""

    def __init__(
        self, panel: Panel, box: Box, shape: Shape | None, painter: Painter, ruler: Ruler
    ) -> None:
        self.box, self.shape, self.painter = box, shape, painter
        self.is_sign = bool(box.symbol)
        self.is_map = len(shape or ()) > 1 and not self.is_sign
        self.neurons = 0
        self.slant: Point = (0, 0)
        self.slabs = min(box.count, 3)
        if self.is_sign or shape is None:
            self.thickness = self.face = 2.0 * SIGN_RADIUS if self.is_sign else 44
        elif self.is_map:
            self.thickness = ruler.thickness(layers_in(shape))
            self.face = ruler.side(shape[1:][-2:][0])
            depth = ruler.side(shape[-1]) if len(shape) > 2 else 0
            self.slant = (depth * _SLANT[0], depth * _SLANT[1])
        else:
            room = min(ruler.height * 1.1 / _NEURON, 1.25 * log2(shape[0]) + 1)
            self.neurons = min(shape[0], max(4, round(room)))
            self.thickness, self.face = _NEURON + 5, self.neurons * _NEURON + 5
        self.slabs = self.slabs if self.is_map else 1
        self.half_width = (self.slabs * (self.thickness + 4) - 4 + self.slant[0]) / 2
        self.half_height = (self.face + self.slant[1]) / 2
        self.size_label = "" if self.is_sign else shape_label(shape)
        self.heading = "" if self.is_sign else heading_of(box)
        room = max(105, text_width(self.heading, HEADING, True), 2 * self.half_width)
        # The filters show in the shape, and a block's arguments in the graph style.
        details = [
            word for word in painter.details(box) if not word.endswith(("filter", "filters"))
        ]
        if box.role == "block" or box.caption.heading == "reshape":
            details = own_name(panel, box) + details[len(box.caption.details) :]
        elif len(outputs := [port for port in panel.boxes if not port.name]) > 1:
            ends = (port for port in outputs if box in panel.sources[port])
            details = [port.caption.heading for port in ends] + details
        self.lines = flow([*details, *(strip.text for strip in box.strips)], room, ", ")
        texts = [text_width(self.heading, HEADING, True), *map(text_width, self.lines)]
        self.width = max(2 * self.half_width + 16, text_width(self.size_label), *texts) + 14
        self.above = self.half_height + 24 * bool(self.size_label)

    @property
    def label_height(self) -> float:
        return 22 * bool(self.heading) + LINE * len(self.lines)

    @property
    def exit(self) -> float:
        """Where an edge leaves it: the middle of its right face."""
        return self.half_width - self.slant[0] / 2

    def neuron_heights(self) -> list[float]:
        """A column that stands for more values than it shows has a gap in the middle."""
        skipped = self.neurons // 2 if self.shape and self.shape[0] > self.neurons else None
        rows = (row for row in range(self.neurons) if row != skipped)
        return [(row - (self.neurons - 1) / 2) * _NEURON for row in rows]

    def draw(self, x: float, baseline: float) -> list[Mark]:
        """`baseline` is where the labels of its row start."""
        theme = self.painter.theme
        marks = self._body()
        if self.size_label:
            marks.append(Text(0, -self.half_height - 13, self.size_label, theme.ink))
        if self.heading:
            colour = theme.error if self.box.faulty else theme.ink
            marks.append(Text(0, baseline + 10, self.heading, colour, HEADING, True))
        top = baseline + 31 if self.heading else SIGN_RADIUS + 13
        marks += [Text(0, top + LINE * n, line, theme.muted) for n, line in enumerate(self.lines)]
        return tagged(moved(marks, x, 0), self.box.name)

    def _body(self) -> list[Mark]:
        painter, theme = self.painter, self.painter.theme
        fill, border = painter.fill(self.box), painter.border(self.box)
        if self.is_sign:
            return painter.sign(self.box, (0, 0))
        if self.is_map:
            fill = theme.fill("shape") if fill == theme.paper else fill
            lefts = (slab * (self.thickness + 4) - self.half_width for slab in range(self.slabs))
            return [face for left in lefts for face in self._slab(left, fill, border)]
        corner, size = (-self.half_width, -self.half_height), (self.thickness, self.face)
        column = rectangle(corner, size, border, fill if self.shape else theme.paper, 10, 10)
        marks: list[Mark] = [column._replace(dashed=self.shape is None)]
        heights = self.neuron_heights()
        marks += [circle((0, y), 5.5, border, theme.paper) for y in heights]
        if len(heights) < self.neurons:
            gap = (self.neurons // 2 - (self.neurons - 1) / 2) * _NEURON
            marks += [circle((0, gap + step), 1.2, None, theme.ink) for step in (-4.5, 0, 4.5)]
        return marks

    def _slab(self, left: float, fill: str, border: str) -> list[Mark]:
        (run, rise), right = self.slant, left + self.thickness
        top, bottom = self.half_height - self.face, self.half_height
        front = [(left, top), (right, top), (right, bottom), (left, bottom)]
        lid = [(left, top), (left + run, top - rise), (right + run, top - rise), (right, top)]
        side = [
            (right, top),
            (right + run, top - rise),
            (right + run, bottom - rise),
            (right, bottom),
        ]
        faces = [(front, mix(fill, border, 0.22)), (lid, mix(fill, "#ffffff", 0.3)), (side, fill)]
        return [polygon(points, border, colour) for points, colour in faces[: 3 if run else 1]]

    def window(self, reader: Box) -> list[Point]:
        """The corners of the reader's kernel on this solid's right face; none without a kernel."""
        slides = reader.role == "layer" and isinstance(reader.leaves[0].layer, Windowed)
        kernel = kernel_of(reader.leaves[0]) if slides else ()
        if not (kernel and self.is_map and self.shape and len(kernel) == len(self.shape) - 1):
            return []
        shares = [min(0.9, k / cells) for k, cells in zip(kernel, self.shape[1:], strict=True)]
        least = 5 / self.face  # a true 3 in 224 could not be seen
        high, deep = (max(share, least) / 2 for share in (shares[-2:][0], shares[-1]))
        if not self.slant[0]:
            left, right, half = self.exit - self.thickness, self.exit, high * self.face
            return [(left, -half), (right, -half), (right, half), (left, half)]
        corners = ((-deep, -high), (deep, -high), (deep, high), (-deep, high))
        return [
            (self.exit + d * self.slant[0], h * self.face - d * self.slant[1]) for d, h in corners
        ]
