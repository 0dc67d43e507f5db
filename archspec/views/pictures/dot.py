"""A diagram as DOT source, for those who want to edit it and run Graphviz themselves."""

from typing import Any

import graphviz

from archspec.language.diagnostics import printable
from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.folding import Diagram
from archspec.views.pictures.painter import Painter, heading_of, own_name


def _label(*lines: str) -> str:
    escaped = (graphviz.escape(printable(line)).replace("&", "&amp;") for line in lines if line)
    label: str = graphviz.nohtml(r"\n".join(escaped))
    return label


def _attributes(panel: Panel, box: Box, painter: Painter) -> dict[str, str]:
    colours = {"fillcolor": painter.fill(box), "color": painter.border(box)}
    strips = ", ".join(strip.text for strip in box.strips)
    if box.symbol:
        sign = {"shape": "plain", "fontsize": "28", "fontcolor": painter.border(box)}
        return colours | sign | {"label": box.symbol, "xlabel": _label(strips)}
    details = " · ".join([*own_name(panel, box), *painter.details(box)])
    style = "rounded,filled" + ",dashed" * box.optional + ",bold" * bool(box.shares or box.faulty)
    return colours | {"label": _label(heading_of(box), details, strips), "style": style}


def _add_panel(dot: Any, panel: Panel, number: int, painter: Painter) -> None:
    names = {box: f"p{number}_{index}" for index, box in enumerate(panel.boxes)}
    for box, name in names.items():
        dot.node(name, **_attributes(panel, box, painter))
        for source in panel.sources[box]:
            colour, width = painter.edge(box)
            label = _label(f" {panel.labels[source]}")
            dot.edge(names[source], name, label, color=colour, penwidth=str(width))


def to_dot(diagram: Diagram, painter: Painter, title: str, direction: str) -> str:
    theme = painter.theme
    font = {"fontname": "Helvetica", "fontcolor": theme.ink}
    whole = {"label": _label(title), "labelloc": "t", "fontsize": "24", "bgcolor": theme.paper}
    whole |= {"rankdir": "LR" if direction == "right" else "TB", "ranksep": "0.25"}
    dot = graphviz.Digraph(
        graph_attr=font | whole, node_attr=font | {"shape": "box"}, edge_attr=font
    )
    _add_panel(dot, diagram.backbone, 0, painter)
    for number, panel in enumerate(diagram.blocks, 1):
        with dot.subgraph(name=f"cluster_{number}") as cluster:
            label = _label(panel.title, panel.subtitle)
            cluster.attr(label=label, fontsize="16", style="rounded", color=theme.faint)
            _add_panel(cluster, panel, number, painter)
    source: str = dot.source
    return source
