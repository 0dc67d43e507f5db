"""The table as HTML, and the page that joins it to the diagram."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from archspec.compiler.graph import Graph, Group, Node
from archspec.language.diagnostics import Diagnostic
from archspec.views.explain import explain_node
from archspec.views.pictures.boxes import Box
from archspec.views.pictures.captions import shape_label
from archspec.views.pictures.theme import Theme
from archspec.views.rows import HEADINGS, NUMERIC_COLUMNS, Row, cells, table_rows, total_cells

_STYLE = """
body { margin: 0; background: var(--paper); color: var(--ink); font: 15px/1.45 sans-serif;
  display: grid; grid-template-columns: minmax(0, 1fr) 26rem; }
main { padding: 1rem; overflow-x: auto; }
svg { max-width: 100%; height: auto; max-height: 96vh; }
aside { position: sticky; top: 0; height: 100vh; overflow: auto; box-sizing: border-box;
  padding: 1rem; border-left: 1px solid var(--faint); overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; margin: 0 0 .4rem; }
section + section { margin-top: 1rem; }
dl { display: grid; grid-template-columns: auto 1fr; gap: .3rem .8rem; margin: 0; }
dt { color: var(--muted); white-space: nowrap; }
dd { margin: 0; }
pre { color: var(--error); white-space: pre-wrap; }
table { border-collapse: collapse; margin-top: 1rem; font-variant-numeric: tabular-nums; }
td, th { padding: .2rem .7rem; border-bottom: 1px solid var(--faint); }
[data-layer] { cursor: default; outline: none; }
tr.chosen { background: var(--chosen); }
g.chosen { filter: drop-shadow(0 0 4px #e69f00); }
@media (max-width: 60rem) {
  body { display: block; }
  aside { top: auto; bottom: 0; height: 35vh; background: var(--paper);
    border: 0; border-top: 1px solid var(--faint); }
}
"""
_SCRIPT = """
const parts = [...document.querySelectorAll("[data-layer]")];
const notes = [...document.querySelectorAll("aside > *")];
function choose(event) {
  const name = event.target.closest("[data-layer]")?.dataset.layer;
  if (!name) return;
  for (const part of parts) part.classList.toggle("chosen", part.dataset.layer === name);
  for (const note of notes) note.hidden = note.dataset.about !== name;
}
for (const part of parts) part.tabIndex = 0;
for (const kind of ["pointerover", "focusin"]) document.addEventListener(kind, choose);
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def html_table(graph: Graph, rows: Sequence[Row]) -> str:
    def line(tag: str, texts: Sequence[str], layer: str = "") -> str:
        sides = ("right" if n in NUMERIC_COLUMNS else "left" for n in range(len(texts)))
        inner = "".join(
            f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return (f'<tr data-layer="{escape(layer)}">' if layer else "<tr>") + f"{inner}</tr>"

    return "\n".join(
        [
            f"<table><thead>{line('th', HEADINGS)}</thead><tbody>",
            *(line("td", cells(row), row.name) for row in rows),
            f"</tbody><tfoot>{line('th', total_cells(graph))}</tfoot></table>",
        ]
    )


def _section(name: str, heading: str, lines: Iterable[tuple[str, str]]) -> str:
    terms = "".join(f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in lines)
    about = f'data-about="{escape(name)}" hidden'
    return f"<section {about}><h2>{escape(heading)}</h2><dl>{terms}</dl></section>"


def _shapes(reads: Sequence[Node], output: Node) -> tuple[str, str]:
    before = ", ".join(shape_label(node.shape) for node in reads)
    return "shape", f"{before} → " * bool(before) + shape_label(output.shape)


def _totals(name: str, heading: str, reads: Sequence[Node], leaves: Sequence[Node]) -> str:
    lines = [_shapes(reads, leaves[-1]), ("layers", f"{len(leaves):,}")]
    for label, key in (("params", "params"), ("MACs", "macs")):
        terms = [count for node in leaves if (count := getattr(node, key))]
        working = " + ".join(f"{term:,}" for term in terms) + " = " if 1 < len(terms) < 25 else ""
        known = all(node.is_known for node in leaves)
        lines.append((label, f"{working}{sum(terms):,}" if known else "?"))
    return _section(name, heading, lines)


def _notes(graph: Graph, rows: Sequence[Row], boxes: Sequence[Box]) -> Iterator[str]:
    """The arithmetic of everything that can be pointed at."""
    folded = {box.name: box for box in boxes if box.role == "block" or box.count > 1}
    for name, box in folded.items():
        heading = " … ".join(filter(None, (name, box.last_name)))
        yield _totals(name, f"{heading}: {box.caption.heading}", box.reads, box.leaves)
    for row in rows:
        if isinstance(row.item, Group) and row.name not in folded and any(row.item.leaves()):
            yield _totals(row.name, row.name, row.item.inputs, list(row.item.leaves()))
    for row in table_rows(graph):
        node = row.item.output
        heading = f"{row.name}: {row.kind} {row.settings}" if node.inputs else row.name
        yield _section(row.name, heading, [_shapes(node.inputs, node), *explain_node(node)])


def to_page(
    graph: Graph,
    svg: str,
    boxes: Sequence[Box],
    rows: Sequence[Row],
    errors: Sequence[Diagnostic],
    theme: Theme,
) -> str:
    colours = {key: getattr(theme, key) for key in ("paper", "ink", "muted", "faint", "error")}
    colours["chosen"] = theme.fill("pool")
    variables = " ".join(f"--{key}: {colour};" for key, colour in colours.items())
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(graph.name)}</title>",
            f"<style>:root {{ {variables} }}{_STYLE}</style></head><body><main>",
            svg,
            *(f"<pre>{escape(error.render(False))}</pre>" for error in errors),
            html_table(graph, rows),
            '</main><aside aria-live="polite"><p>Point at a layer to see its arithmetic.</p>',
            *_notes(graph, rows, boxes),
            f"</aside><script>{_SCRIPT}</script></body></html>\n",
        ]
    )
