"""Making one leaf node: validating its arguments and inferring its shape."""

from math import prod
from typing import Any

from archspec.compiler.graph import Node
from archspec.compiler.merge_errors import explain_mismatch
from archspec.language.entries import Entry
from archspec.language.expressions import Scope, evaluate
from archspec.language.limits import MAX_TENSOR_VALUES
from archspec.language.tree import Yaml
from archspec.language.validation import validate
from archspec.layers.base import Inference, Layer, LayerError, Shape
from archspec.layers.fc import FullyConnected
from archspec.layers.merges import Mismatch
from archspec.layers.resizing import Resizing


class Leaves:
    """Remembers its results, because blocks repeat the same layers on the same shapes."""

    def __init__(self) -> None:
        self._layers: dict[tuple[Yaml, str], Layer] = {}
        self._results: dict[tuple[Any, ...], tuple[Layer, Inference]] = {}

    def layer(self, entry: Entry, arguments: Yaml, scope: Scope) -> Layer:
        """Raises Problem, Invalid or Unknown."""
        if entry.layer is not None and arguments is entry.arguments:
            return entry.layer
        computed = {k: evaluate(v, scope) for k, v in arguments.data.items() if v.dynamic}
        key = (arguments, repr(computed))
        if key not in self._layers:
            assert entry.layer_class is not None
            values = arguments.plain() | computed
            self._layers[key] = validate(
                entry.layer_class, values, arguments, entry.kind, entry.place, scope
            )
        return self._layers[key]

    def infer(
        self, entry: Entry, layer: Layer, inputs: tuple[Node, ...], like: Node | None
    ) -> tuple[Layer, Inference | None]:
        """The layer with `like` worked out, and its result if known; raises LayerError."""
        shapes = tuple([node.shape for node in inputs if node.shape is not None])
        if len(shapes) < len(inputs) or (like and like.shape is None):
            # An fc's output does not depend on its input, so checking can go on after it.
            return layer, Inference((layer.out,)) if isinstance(layer, FullyConnected) else None
        key = (id(layer), shapes, like and like.shape)
        if key not in self._results:
            if like and like.shape and isinstance(layer, Resizing):
                layer = layer.sized_like(shapes[0], like.shape)
            self._results[key] = (layer, _checked(entry, layer, inputs, shapes))
        return self._results[key]


def _checked(
    entry: Entry, layer: Layer, inputs: tuple[Node, ...], shapes: tuple[Shape, ...]
) -> Inference:
    try:
        result = layer.infer(*shapes)
    except Mismatch as mismatch:
        raise explain_mismatch(entry, mismatch, inputs) from None
    if max([prod(result.shape), *(tensor.size for tensor in result.tensors)]) > MAX_TENSOR_VALUES:
        message = f"{entry.kind} needs a tensor with more values than PyTorch can count"
        raise LayerError("limit", message, "check the sizes of this layer and of its input")
    return result
