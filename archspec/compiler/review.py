"""Looking over a graph whose shapes all fit, for stranded branches and design slips."""

from collections.abc import Iterator

from archspec.compiler.expander import Expander
from archspec.compiler.graph import Graph, Node
from archspec.language.diagnostics import Diagnostic
from archspec.language.document import Document, walk
from archspec.layers.activations import Softmax
from archspec.layers.base import Shape, format_value
from archspec.layers.conv import Conv
from archspec.layers.fc import FullyConnected
from archspec.layers.norms import BatchNorm, LayerNorm
from archspec.layers.regularizers import Dropout
from archspec.layers.reshaping import Reshape

_TRANSPARENT = ("flatten", "dropout", "reshape")  # nothing that bends a line


def review(graph: Graph, expander: Expander) -> Iterator[Diagnostic]:
    def about(node: Node, code: str, message: str, hint: str) -> Diagnostic:
        return Diagnostic(
            "warning", code, message, hint, node.place, expander.callers.get(node, ())
        )

    used, stranded = graph.ancestors(graph.outputs), set()
    for entry, inputs, callers in expander.skips:
        for node in inputs[1:]:
            if node not in used and inputs[0] in used:
                stranded.add(node)
                message = f"skipping {entry.kind} passes on only its first input, so nothing uses "
                hint = "list the main path first in from, and give a side branch the same if"
                place = entry.place
                yield Diagnostic(
                    "error", "stranded-branch", message + node.name, hint, place, callers
                )
    for node, readers in graph.consumers.items():
        if not readers and node not in used and node not in stranded:
            hint = "remove it, or name it in a later layer's from or in outputs"
            yield about(node, "unused-layer", f"nothing uses the output of {node.name}", hint)
        if _ends_in_softmax(node) and any(r.kind not in ("mul", "identity") for r in readers):
            message = f"{node.name} ends in a softmax, but more layers follow it"
            hint = "keep softmax for the last layer, and use relu between layers"
            yield about(node, "softmax-in-middle", message, hint)
        if _is_dense_linear(node) and (following := _next_linear(node, graph)):
            message = (
                f"{node.name} and {following.name} have no activation between them, so together "
                "they are one linear map"
            )
            hint = f"give {node.name} activation: relu, or activation: none if this is intended"
            yield about(node, "missing-activation", message, hint)
        if slip := _odd_value(node):
            message, hint = slip
            yield about(node, "odd-value", message, hint)
    yield from _unused_blocks(graph.document)


def _odd_value(node: Node) -> tuple[str, str] | None:
    """A message and a hint for what runs, but is almost surely a habit from another framework."""
    layer, shape = node.layer, node.shape or ()
    if _ends_in_softmax(node) and shape[0] == 1:
        return "a softmax over one value is constant", "use sigmoid, or one output for each class"
    if isinstance(layer, LayerNorm) and shape[0] == 1:
        return "layernorm over one channel is constant", "groupnorm: 1 normalises a whole map"
    if isinstance(layer, Dropout) and layer.p == 1:
        return "dropout 1 drops every value", "p is the share to drop, not to keep: dropout: 0"
    if isinstance(layer, BatchNorm) and layer.momentum and 0.9 <= layer.momentum < 1:
        message = f"momentum {layer.momentum} keeps almost only the last batch's statistics"
        return message, f"if that is Keras's figure, write momentum: {1 - layer.momentum:.6g}"
    if isinstance(layer, Reshape) and len(shape) == 4 and (layer.shape[0], shape[0]) == (-1, 1):
        message = f"{format_value(layer.shape)} makes a 3-D map, but looks as if it had a batch"
        return message, _reshape_hint(shape[1:], shape)
    if isinstance(layer, Reshape) and len(shape) == 3 and layer.shape[0] == shape[1] != shape[2]:
        message = f"{format_value(shape)} looks channels last, but shapes here are channels first"
        hint = _reshape_hint((shape[2], *shape[:2]), (-1, *shape[1:]))
        return (message, hint) if shape[0] > 1 else None
    return None


def _reshape_hint(meant: Shape, kept: Shape) -> str:
    return f"write {format_value(meant)}; if it is right as it stands, write {format_value(kept)}"


def _ends_in_softmax(node: Node) -> bool:
    return isinstance(node.layer and (node.layer.applied_activation or node.layer), Softmax)


def _is_dense_linear(node: Node) -> bool:
    """Fixed, grouped and one-axis kernels are left out: those are factored on purpose."""
    layer = node.layer
    if isinstance(layer, Conv):
        return layer.groups == 1 and not layer.weights and isinstance(layer.kernel, int)
    return isinstance(layer, FullyConnected)


def _next_linear(node: Node, graph: Graph) -> Node | None:
    if node.layer is None or "activation" in node.layer.model_fields_set:
        return None
    while len(graph.consumers[node]) == 1 and node not in graph.outputs:
        (node,) = graph.consumers[node]
        if node.kind not in _TRANSPARENT:
            return node if _is_dense_linear(node) else None
    return None


def _unused_blocks(document: Document) -> Iterator[Diagnostic]:
    bodies = (document.entries, *(block.entries for block in document.blocks.values()))
    called = {entry.kind for entries in bodies for entry in walk(entries)}
    for name, block in document.blocks.items():
        if name not in called:
            message = f"the block {name} is never called, so its shapes are not checked"
            hint = f"call it in layers with - {name}, or remove it"
            yield Diagnostic("warning", "unused-block", message, hint, block.place)
