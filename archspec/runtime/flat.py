"""Running chosen nodes on a module's own layers: for logits, features and rewritten graphs."""

from collections.abc import Callable, Sequence
from types import FunctionType

import torch
from torch import nn

from archspec.compiler.graph import Node
from archspec.emit.torch_flat import flat_source
from archspec.runtime.module import load_source

Forward = Callable[..., tuple[torch.Tensor, ...]]


def flat_forward(
    module: nn.Module, inputs: Sequence[Node], nodes: Sequence[Node], outputs: Sequence[Node]
) -> Forward:
    """A function from one tensor for each of `inputs` to a tuple with one for each of `outputs`.

    Nodes are matched by name, so they may be edited copies (`dataclasses.replace`) of a graph's.
    Those that no output needs are left out. Each runs as `module.get_submodule(node.key)` where
    its kind has a module, followed by its layer's `activation`.
    """
    wanted = {node.name for node in outputs}
    given = {node.name for node in inputs}
    needed = []
    for node in reversed(nodes):
        if node.name in wanted and node.name not in given:
            needed.append(node)
            wanted.update(source.name for source in node.inputs)
    needed.reverse()
    layers = {
        f"layer{index}": module.get_submodule(node.key)
        for index, node in enumerate(needed)
        if node.layer and node.layer.torch(*node.input_shapes).module
    }
    code = load_source(flat_source(inputs, needed, outputs)).forward.__code__
    # PyTorch's C code imports modules through its caller's builtins.
    names = {"torch": torch, "F": nn.functional, "__name__": __name__, "__builtins__": __builtins__}
    return FunctionType(code, names | layers)
