"""The bytes that PyTorch holds for a network, in float32."""

from math import prod
from typing import NamedTuple

from archspec.compiler.graph import Graph, Node

BYTES_PER_VALUE = 4
# Values that an optimiser keeps for each parameter, with its usual options.
OPTIMIZER_STATES = {"sgd": 1, "adam": 2, "adamw": 2, "rmsprop": 1}
_VIEWS = ("flatten", "reshape", "slice", "identity")  # these share their input's memory


class TrainingMemory(NamedTuple):
    weights: int
    gradients: int
    optimizer: int
    activations: int

    @property
    def total(self) -> int:
        return sum(self)


def weight_bytes(graph: Graph) -> int:
    return (graph.params + graph.statistics) * BYTES_PER_VALUE


def saved_values(graph: Graph) -> int:
    """Values that one sample leaves behind for the backward pass."""
    storage = {node: node for node in graph.inputs}
    tracked: set[Node] = set()  # outputs that need a gradient
    kept: set[Node] = set()
    extra = 0
    for node in graph.nodes:
        assert node.layer is not None and node.shape is not None
        storage[node] = storage[node.inputs[0]] if node.kind in _VIEWS else node
        learns = any(tensor.role == "trainable" for tensor in node.tensors)
        if not learns and tracked.isdisjoint(node.inputs):
            continue
        tracked.add(node)
        saved, activation = node.layer.saved, node.layer.applied_activation
        if saved.inputs:
            kept.update(storage[source] for source in node.inputs)
        if saved.output or (activation and activation.saved.output):
            kept.add(node)
        before_activation = bool(activation and activation.saved.inputs)
        extra += (saved.extra + before_activation) * prod(node.shape)
    return extra + sum(prod(node.shape or ()) for node in kept)


def training_memory(graph: Graph, batch_size: int, optimizer_states: int) -> TrainingMemory:
    gradients = graph.trainable_params * BYTES_PER_VALUE
    activations = saved_values(graph) * batch_size * BYTES_PER_VALUE
    return TrainingMemory(weight_bytes(graph), gradients, gradients * optimizer_states, activations)
