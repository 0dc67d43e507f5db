"""The colours and the extra words that a diagram's boxes get from the user's options."""

from string import digits

from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.folding import Diagram
from archspec.views.pictures.lettering import clipped, format_count
from archspec.views.pictures.options import Options
from archspec.views.pictures.scene import Mark, Point, circle, polygon

MEASURES = {"params": "params", "macs": "MACs"}
SIGN_RADIUS = 13
_WEIGHTLESS = ("pool", "shape", "activation", "regularizer")


class Painter:
    def __init__(self, diagram: Diagram, options: Options) -> None:
        self.theme = options.colours
        self.measure = options.shade if options.shade in MEASURES else None
        costs = [box.cost(options.shade) for box in diagram.boxes] if self.measure else []
        self.most = max(costs, default=0)

    def fill(self, box: Box, family: str | None = None) -> str:
        """Of the box, or of its strip of the given family."""
        if self.measure and box.role in ("layer", "block"):
            return self.theme.heat(box.cost(self.measure) / (self.most or 1))
        return self.theme.fill(family or box.family)

    def border(self, box: Box) -> str:
        if box.faulty:
            return self.theme.error
        return self.theme.line if self.measure else self.theme.border(box.family)

    def edge(self, target: Box) -> tuple[str, float]:
        """The colour and the width of an edge into `target`."""
        return (self.theme.error, 3) if target.faulty else (self.theme.line, 1.5)

    def details(self, box: Box) -> list[str]:
        words = list(box.caption.details)
        if box.shares:
            words.append(f"shares {clipped(box.shares, 30)}")
        if self.measure and (cost := box.cost(self.measure)):
            words.append(f"{format_count(cost)} {MEASURES[self.measure]}")
        return words

    def sign(self, box: Box, centre: Point) -> list[Mark]:
        """⊕, ⊖ or ⊗ as strokes, since few fonts have them."""
        (x, y), long, short = centre, SIGN_RADIUS * 0.6, SIGN_RADIUS * 0.42
        minus, times = [(long, 0.0)], [(short, short), (short, -short)]
        strokes = {"⊕": [*minus, (0.0, long)], "⊖": minus, "⊗": times}[box.symbol or ""]
        colour = self.theme.error if box.faulty else self.theme.ink
        lines = [polygon([(x - a, y - b), (x + a, y + b)], colour) for a, b in strokes]
        ring = circle(centre, SIGN_RADIUS, colour, self.theme.paper)._replace(dashed=box.optional)
        return [mark._replace(width=1.8) for mark in (ring, *lines)]


def heading_of(box: Box) -> str:
    times = f" ×{box.count}" if box.role == "block" else f" (×{box.count})"  # not 3×3×2
    return box.caption.heading + times * (box.count > 1)


def own_name(panel: Panel, box: Box) -> list[str]:
    """The box's name, unless its heading or its shape says as much."""
    name, kind = panel.name_of(box), box.role == "layer" and box.leaves[0].kind
    is_needless = (
        box.role in ("port", "merge") or name in (kind, box.caption.heading) or name.isdecimal()
    )
    is_needless |= box.family in _WEIGHTLESS and name.rstrip(digits) == kind
    return [] if is_needless else [name]
