"""The few SVG shapes that a run's plots are made of. A plotting library takes longer to import
than a small network takes to train."""

from collections.abc import Iterable
from html import escape

from archspec.language.diagnostics import printable

INK, FAINT, GRID = "#1f2933", "#616e7c", "#e4e7eb"
BLUE, ORANGE, RED = "#0072b2", "#e08600", "#c0392b"
LETTER_WIDTH = 0.58  # of the font's size, on average


def tag(name: str, content: str = "", **attributes: object) -> str:
    written = "".join(
        f' {key.replace("_", "-")}="{round(v, 2) if isinstance(v, float) else escape(str(v))}"'
        for key, v in attributes.items()
    )
    return f"<{name}{written}>{content}</{name}>"


def text(
    words: str, x: float, y: float, anchor: str = "middle", size: int = 12, **attributes: object
) -> str:
    style = {"fill": INK} | attributes
    return tag("text", _plain(words), x=x, y=y, text_anchor=anchor, font_size=size, **style)


def tooltip(words: str) -> str:
    return tag("title", _plain(words))


def _plain(words: str) -> str:
    return escape(printable(words))


def clipped(words: str, letters: int) -> str:
    return words if len(words) <= letters else f"{words[: letters - 1]}…"


def document(title: str, width: float, height: float, shapes: Iterable[str]) -> str:
    """A white page with the title at the top; shapes start below y = 44."""
    width = round(max(width, len(title) * 16 * LETTER_WIDTH + 40))
    background = tag("rect", width=width, height=height, fill="white")
    heading = text(title, 20, 28, "start", 16, font_weight="bold")
    return tag(
        "svg",
        "\n".join(["", background, heading, *shapes, ""]),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family="Helvetica, Arial, DejaVu Sans, sans-serif",
    )
