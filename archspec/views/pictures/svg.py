"""A scene as SVG. It has no ids and no style sheet, so several can share a page."""

from html import escape
from itertools import groupby

from archspec.language.diagnostics import printable
from archspec.views.pictures.scene import Mark, Point, Scene, Text

_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _points(points: tuple[Point, ...]) -> str:
    return " ".join(_number(value) for point in points for value in point)


def _text(text: str) -> str:
    return escape(printable(text))


def _element(mark: Mark) -> str:
    if isinstance(mark, Text):
        place = f'x="{_number(mark.x)}" y="{_number(mark.y + 0.35 * mark.size)}"'
        style = f'font-size="{_number(mark.size)}" fill="{mark.colour}"'
        style += ' font-weight="bold"' * mark.bold
        style += ' text-anchor="start"' * (mark.anchor == "start")
        return f"<text {place} {style}>{_text(mark.text)}</text>"
    steps = "".join(("L" if len(part) == 1 else "C") + _points(part) for part in mark.segments)
    style = f' fill="{mark.fill}"' if mark.fill else ""
    if mark.stroke:
        style += f' stroke="{mark.stroke}" stroke-width="{_number(mark.width)}"'
        style += ' stroke-dasharray="6 5"' * mark.dashed
    return f'<path d="M{_points((mark.start,))}{steps}{"Z" * bool(mark.fill)}"{style}/>'


def to_svg(scene: Scene, title: str) -> str:
    width, height = _number(scene.width), _number(scene.height)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" text-anchor="middle" '
        'fill="none" stroke-linejoin="round" xml:space="preserve">',
        f"<title>{_text(title)}</title>",
    ]
    for layer, marks in groupby(scene.marks, lambda mark: mark.layer):
        elements = list(map(_element, marks))
        lines += [f'<g data-layer="{_text(layer)}">', *elements, "</g>"] if layer else elements
    return "\n".join([*lines, "</svg>", ""])
