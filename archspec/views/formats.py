"""The table as CSV, Markdown and LaTeX. In each, the user's text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence

from archspec.compiler.graph import Graph
from archspec.layers.base import format_shape
from archspec.views.rows import HEADINGS, NUMERIC_COLUMNS, Row, cells, total_cells
from archspec.views.table import align

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"},
    **{"[": "{[}", "]": "{]}", "×": r"$\times$", "→": r"$\to$", "…": r"\dots{}"},
    # pdfLaTeX reads no Greek in text, and titles such as β-VAE have some.
    **{
        chr(
            code
        ): f"$\\{unicodedata.name(chr(code)).split()[-1].lower().replace('lamda', 'lambda')}$"
        for code in range(ord("α"), ord("ω") + 1)
        if code not in (0x3BF, 0x3C2)  # omicron and the final sigma have no command
    },
}


def csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def csv_table(graph: Graph, rows: Sequence[Row]) -> str:
    """One line for each layer and no total, so that columns can be summed."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["name", "kind", "settings", "shape", "params", "macs", "receptive_field"])
    for row in rows[len(graph.inputs) :]:
        texts = (row.name, row.kind, row.settings, format_shape(row.shape or ()))
        # Plain ASCII, because Excel guesses the encoding of a file that has no byte order mark.
        plain = (
            csv_text(text.replace("×", "x").replace("→", "->").replace("…", "..."))
            for text in texts
        )
        writer.writerow(
            [*plain, row.params, row.macs, row.receptive_field and max(row.receptive_field)]
        )
    return output.getvalue().removesuffix("\n")


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&#~$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown_table(graph: Graph, rows: Sequence[Row]) -> str:
    rule = ["---:" if index in NUMERIC_COLUMNS else "---" for index in range(len(HEADINGS))]
    body = [
        [markdown_text(cell) for cell in line] for line in (*map(cells, rows), total_cells(graph))
    ]
    lines = align([[*(f"| {cell}" for cell in line), "|"] for line in (HEADINGS, rule, *body)])
    return "\n".join([f"### {markdown_text(graph.name)}", "", *lines])


def latex_table(graph: Graph, rows: Sequence[Row]) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(texts: Sequence[str]) -> str:
        return " & ".join(map(escaped, texts)) + r" \\"

    columns = "".join("r" if index in NUMERIC_COLUMNS else "l" for index in range(len(HEADINGS)))
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{columns}}}",
            rf"\multicolumn{{{len(HEADINGS)}}}{{l}}{{\textbf{{{escaped(graph.name)}}}}} \\",
            *(r"\hline", line(HEADINGS), r"\hline"),
            *(line(cells(row)) for row in rows),
            *(r"\hline", line(total_cells(graph)), r"\hline"),
            r"\end{tabular}",
        ]
    )
