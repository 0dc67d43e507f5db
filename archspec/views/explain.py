"""Each layer's arithmetic, worked out as a textbook would."""

from collections.abc import Sequence

from archspec.compiler.graph import Node
from archspec.layers.base import format_shape
from archspec.views.rows import Row


def explain_node(node: Node) -> list[tuple[str, str]]:
    """Labelled lines; none where an error hides the layer's shapes."""
    if node.layer is None or not node.is_known:
        return []
    lines = node.layer.arithmetic(*node.input_shapes)
    if node.tensors:
        stored = (f"{tensor.name} {format_shape(tensor.shape)}" for tensor in node.tensors)
        lines.append(("tensors", ", ".join(stored)))
    if node.shares and node.tensors:
        lines.append(("note", f"these are the weights of {node.shares}, so they count only there"))
    return lines


def explain_text(rows: Sequence[Row]) -> str:
    """`rows` are unfolded, and their shapes are shown in the order that they have."""
    shown = {row.item: format_shape(row.shape or ()) for row in rows}
    paragraphs = []
    for row in rows:
        node = row.item
        if isinstance(node, Node) and node.inputs and node.is_known:
            shapes = f"{', '.join(shown[source] for source in node.inputs)} → "
            heading = f"{row.name}: {row.kind} {row.settings}".rstrip()
            lines = [("shape", shapes + shown[node]), *explain_node(node)]
            paragraphs.append("\n".join([heading, *(f"  {a:<9}{b}" for a, b in lines)]))
    return "\n\n".join(paragraphs)
