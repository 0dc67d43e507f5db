"""Moving a module's weights into the exported Keras model."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torch import Tensor, nn

from archspec.compiler.graph import Graph, Node
from archspec.emit.keras import shared_keys
from archspec.emit.keras_names import keras_name
from archspec.errors import ArchspecError
from archspec.runtime.comparison import OutputsDiffer, largest_difference
from archspec.runtime.module import load_source


def checked_weights(graph: Graph, module: nn.Module, source: str) -> tuple[bytes, float]:
    """A weights file for the model in `source`, and how far the two models' outputs differ."""
    if not (find_spec("tensorflow") or find_spec("jax")):
        os.environ.setdefault("KERAS_BACKEND", "torch")  # Keras would look for TensorFlow
    import keras

    build_model = load_source(source).build_model
    # A GPU may round more coarsely than the comparison allows.
    with keras.device("cpu"), TemporaryDirectory() as folder:
        file = Path(folder, "model.weights.h5")
        model = build_model(None)
        copy_weights(graph, module, model)
        model.save_weights(file)
        model = build_model(file)
        shapes = [node.shape or () for node in graph.inputs]
        try:
            difference = largest_difference(module, shapes, lambda x: run_keras(model, x))
        except (OutputsDiffer, ValueError) as fault:
            message = f"the model fails its check in Keras {keras.__version__}: {fault}"
            hint = "python -m pip install --upgrade keras; older ones pad some layers otherwise"
            raise ArchspecError(message, hint) from None
        return file.read_bytes(), difference


def copy_weights(graph: Graph, module: nn.Module, model: Any) -> None:
    state, shared = module.state_dict(), shared_keys(graph)
    layers = {layer.name: layer for layer in model.layers}
    # Keras leaves out the layers that no output needs.
    for node in {
        node.key: node for node in graph.ancestors(graph.outputs) if node.tensors
    }.values():
        variables = layers[keras_name(node.key)].weights  # in PyTorch's order
        for variable, tensor in zip(variables, node.tensors, strict=True):
            values = _in_keras_layout(state[f"{node.key}.{tensor.name}"], node, node.key in shared)
            variable.assign(values.reshape(tuple(variable.shape)).contiguous().numpy())


def _in_keras_layout(tensor: Tensor, node: Node, is_shared: bool) -> Tensor:
    if tensor.ndim == 1:
        return tensor
    if node.kind == "fc" and not is_shared:
        # Keras flattens position by position, so the weights take that order too.
        tensor = tensor.reshape(len(tensor), *node.input_shapes[0])
    return tensor.movedim((0, 1), (-1, -2))


def run_keras(model: Any, inputs: Sequence[Tensor]) -> list[Any]:
    """Takes and gives channels first."""
    from keras import ops, tree

    arrays = [x.movedim(1, -1).contiguous().numpy() for x in inputs]
    outputs = model(arrays if len(arrays) > 1 else arrays[0], training=False)
    return [ops.convert_to_numpy(ops.moveaxis(y, -1, 1)) for y in tree.flatten(outputs)]
