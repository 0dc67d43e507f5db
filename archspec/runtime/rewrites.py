"""Changes to a graph that make it faster and keep its outputs and gradients."""

from collections import Counter
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import torch
from torch import nn

from archspec.compiler.graph import Graph, Node
from archspec.layers.base import Layer
from archspec.runtime.flat import flat_forward
from archspec.runtime.thin_conv import ThinConvPool, is_thin

Forward = Callable[[torch.Tensor], torch.Tensor]

# These never decrease and are flat wherever two different inputs give one output.
_COMMUTE_WITH_MAX = ("relu", "relu6")
_KEEP_VALUES = ("flatten", "reshape", "identity")


class Program(NamedTuple):
    """The nodes that lead from a network's input to one output, in order."""

    input: Node
    nodes: tuple[Node, ...]
    output: Node

    @classmethod
    def of(cls, graph: Graph, output: Node | None = None) -> "Program":
        output = output or graph.outputs[0]
        needed = graph.ancestors((output,))
        return cls(graph.inputs[0], tuple(n for n in graph.nodes if n in needed), output)

    def readers(self) -> Counter[Node]:
        return Counter([self.output, *(source for node in self.nodes for source in node.inputs)])

    def with_layers(self, changes: Mapping[Node, Layer | None]) -> "Program":
        """Give some nodes another layer; None removes a node and passes its input on."""
        renewed = {self.input: self.input}
        nodes = []
        for node in self.nodes:
            inputs = tuple(renewed[source] for source in node.inputs)
            if (layer := changes.get(node, node.layer)) is None:
                renewed[node] = inputs[0]
            else:
                renewed[node] = replace(node, layer=layer, inputs=inputs)
                nodes.append(renewed[node])
        return Program(self.input, tuple(nodes), renewed[self.output])


def _last_activation(node: Node) -> Layer | None:
    if node.layer is None or node.layer.family == "activation":
        return node.layer
    return node.layer.applied_activation


def _with_activation(node: Node, activation: Layer | None) -> Layer | None:
    """The node's layer with another activation, or None for an activation's own node."""
    if node.layer is None or node.layer.family == "activation":
        return None
    return node.layer.model_copy(update={"activation": activation})


def without_final_activation(program: Program) -> tuple[Program, str | None]:
    """Stop before a final softmax, log_softmax or sigmoid, and say which it was."""
    node = program.output
    while node.kind in _KEEP_VALUES:
        node = node.inputs[0]
    activation = _last_activation(node)
    if activation is None or activation.kind not in ("softmax", "log_softmax", "sigmoid"):
        return program, None
    before, after = node.shape or (), program.output.shape or ()
    same_axis = before == after or before[0] == after[0] == prod(before)
    if activation.kind != "sigmoid" and not same_axis:
        return program, None
    return program.with_layers({node: _with_activation(node, None)}), activation.kind


def pool_before_relu(program: Program) -> Program:
    """Apply a ReLU after the max pool that follows it, where there are fewer values."""
    readers = program.readers()
    changes: dict[Node, Layer | None] = {}
    for pool in program.nodes:
        if pool.kind != "maxpool" or readers[source := pool.inputs[0]] > 1:
            continue
        activation = _last_activation(source)
        if activation is not None and activation.kind in _COMMUTE_WITH_MAX:
            changes[source] = _with_activation(source, None)
            changes[pool] = _with_activation(pool, activation)
    return program.with_layers(changes)


def fold_batch_norm(module: nn.Module, program: Program, frozen_only: bool) -> Program:
    """Fold each batch norm that uses stored statistics into the conv or fc before it.

    The module's conv or fc gets new parameters; the old ones are left as they were.
    """
    readers = program.readers()
    uses = Counter(node.key for node in program.nodes)
    changes: dict[Node, Layer | None] = {}
    for node in program.nodes:
        source = node.inputs[0]
        if node.kind != "batchnorm" or source.kind not in ("conv", "fc"):
            continue
        if readers[source] > 1 or uses[source.key] > 1 or _last_activation(source):
            continue
        linear, norm = module.get_submodule(source.key), module.get_submodule(node.key)
        learns = any(p.requires_grad for p in (*linear.parameters(), *norm.parameters()))
        if norm.training or norm.running_var is None or (frozen_only and learns):
            continue
        _fold(linear, norm)
        assert source.layer is not None
        update = {"activation": _last_activation(node), "bias": True}
        changes[source], changes[node] = source.layer.model_copy(update=update), None
    return program.with_layers(changes)


@torch.no_grad()
def _fold(linear: Any, norm: Any) -> None:
    tensors = {"weight": 1.0, "bias": 0.0} | norm.state_dict()
    scale = tensors["weight"] * torch.rsqrt(tensors["running_var"] + norm.eps)
    weight = linear.weight
    bias = 0.0 if linear.bias is None else linear.bias
    linear.weight = nn.Parameter(weight * scale.view(-1, *[1] * (weight.ndim - 1)), False)
    linear.bias = nn.Parameter((bias - tensors["running_mean"]) * scale + tensors["bias"], False)


def widen_thin_conv(module: nn.Module, program: Program) -> None:
    """Let one layer of the module do the work of a thin first convolution and of its pool.

    Later convolutions would lose: the gradient for a strided one's input is slow.
    """
    readers = program.readers()
    uses = Counter(node.key for node in program.nodes)
    for pool in program.nodes:
        source = pool.inputs[0]
        if source.kind != "conv" or source.inputs[0] is not program.input:
            continue
        conv: Any = module.get_submodule(source.key)
        is_alone = readers[source] == uses[source.key] == uses[pool.key] == 1
        if is_alone and not _last_activation(source) and is_thin(conv, pool):
            module.set_submodule(source.key, ThinConvPool(conv))
            module.set_submodule(pool.key, nn.Identity())


class FastForward(nn.Module):
    """A rewritten program that runs on a module's own tensors and leaves the module as it is.

    With `frozen`, it is for training, and those layers keep their statistics. Without, it is for
    evaluation, and holds until the module's weights next change.
    """

    def __init__(
        self, module: nn.Module, program: Program, frozen: frozenset[str] | None = None
    ) -> None:
        super().__init__()
        self.program, training = program, frozen is not None
        shared = {id(tensor): tensor for tensor in (*module.parameters(), *module.buffers())}
        self.twin = deepcopy(module, shared).train(training)
        for key in frozen or ():
            self.twin.get_submodule(key).eval()
        program = pool_before_relu(fold_batch_norm(self.twin, program, frozen_only=training))
        widen_thin_conv(self.twin, program)
        self.function = flat_forward(self.twin, [program.input], program.nodes, [program.output])

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.function(inputs)[0]
