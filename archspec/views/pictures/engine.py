"""The Graphviz inside pygraphviz: layouts, and scenes as PNG and PDF."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from archspec.language.diagnostics import printable
from archspec.views.pictures.scene import Outline, Point, Scene, Text


@contextmanager
def _quiet() -> Iterator[None]:
    """The bundled fontconfig complains on standard error of newer systems' settings."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def run_graphviz(source: str, program: str, form: str) -> bytes:
    import pygraphviz  # a chain drawn as SVG starts faster without it

    with _quiet():
        result: bytes = pygraphviz.AGraph(string=source).draw(format=form, prog=program)
    return result


def dot_string(text: str) -> str:
    """Text for a quoted DOT label, in which backslashes and entities would have a meaning."""
    return printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _operations(shape: Outline, height: float) -> str:
    """Graphviz's drawing language, xdot, which counts upwards and knows only curves."""

    def word(text: str) -> str:
        return f"{len(text)} -{text}"

    points: list[Point] = [shape.start]
    for segment in (*shape.segments, *[(shape.start,)] * bool(shape.fill)):
        points += segment if len(segment) == 3 else (points[-1], *segment, *segment)
    styles = ("dashed" if shape.dashed else "solid", f"setlinewidth({shape.width:.2f})")
    return " ".join(
        [
            *(f"S {word(style)}" for style in styles),
            f"c {word(shape.stroke or '#ffffff00')}",
            f"C {word(shape.fill)} b" if shape.fill else "B",
            str(len(points)),
            *(f"{x:.2f} {height - y:.2f}" for x, y in points),
        ]
    )


def _label(text: Text, height: float) -> str:
    """Text as a node: xdot's own text miscounts backslashes."""
    width = 2 * text.width + 10
    x, ending = (text.x + width / 2, r"\l") if text.anchor == "start" else (text.x, r"\n")
    return (
        f'[label="{dot_string(text.text)}{ending}" pos="{x:.2f},{height - text.y:.2f}" '
        f"width={width / 72:.4f} height={text.size / 36:.4f} fontsize={text.size:.2f} "
        f'fontcolor="{text.colour}" fontname="Arial{" Bold" * text.bold}"]'
    )


def to_bytes(scene: Scene, form: str) -> bytes:
    """A PNG with a pixel for each unit, or a PDF with a point for each."""
    width, height = scene.width, scene.height
    shapes = [_operations(mark, height) for mark in scene.marks if isinstance(mark, Outline)]
    texts = [_label(mark, height) for mark in scene.marks if isinstance(mark, Text)]
    lines = [
        "graph {",
        f'graph [pad=0 margin=0 dpi=72 notranslate=true bb="0,0,{width},{height}"',
        f'viewport="{width},{height},1,{width / 2},{height / 2}"',
        "_background=" + " + ".join(f'"{shape} "' for shape in shapes) + "]",
        "node [shape=plaintext fixedsize=true margin=0]",
        *(f"n{index} {text}" for index, text in enumerate(texts)),
        "}",
    ]
    return run_graphviz("\n".join(lines), "nop2", form)
