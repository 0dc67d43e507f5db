"""The table as text for a terminal."""

from collections.abc import Sequence

from archspec.compiler.graph import Graph
from archspec.language.diagnostics import display_width
from archspec.views.rows import HEADINGS, NUMERIC_COLUMNS, Row, cells, total_cells

_DROPPED_WHEN_NARROW = ("kind", "field", "settings", "MACs")


def align(lines: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Rows of cells as lines with straight columns."""
    widths = [max(map(display_width, column)) for column in zip(*lines, strict=True)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - display_width(cell))
        return gap + cell if index in right else cell + gap

    return ["  ".join(padded(*pair) for pair in enumerate(line)).rstrip() for line in lines]


def text_table(graph: Graph, rows: Sequence[Row], width: int | None = None) -> str:
    """Where `width` is too narrow, the least needed columns go, and a note says which."""
    table = [HEADINGS, *map(cells, rows), total_cells(graph)]
    for count in range(len(_DROPPED_WHEN_NARROW) + 1):
        dropped = _DROPPED_WHEN_NARROW[:count]
        kept = [index for index, heading in enumerate(HEADINGS) if heading not in dropped]
        right = [position for position, index in enumerate(kept) if index in NUMERIC_COLUMNS]
        head, *body, total = align([[line[index] for index in kept] for line in table], right)
        if width is None or display_width(head) <= width:
            break
    rule = "─" * display_width(head)
    note = [f"(too narrow for {', '.join(dropped)})"] if dropped else []
    return "\n".join([graph.name, head, rule, *body, rule, total, *note])
