"""Keeping class scores alive where a ReLU follows the last layer, as in SqueezeNet."""

from typing import Any

from torch import nn

from archspec.training.matching import head_of
from archspec.training.task import Task

# Cross-entropy ignores what all scores share, and pushes none of them this far below the rest.
_RAISED_BIAS = 10.0


def raise_scores_above_relu(module: nn.Module, task: Task) -> str | None:
    """Give a fresh head a high bias, or its scores soon stick at 0. Returns a note on it."""
    head, nodes = head_of(task.program), task.program.nodes
    ending = nodes[nodes.index(head) :]
    layers = [part for n in ending if n.layer for part in (n.layer, n.layer.applied_activation)]
    has_relu = any(layer and layer.kind == "relu" for layer in layers)
    if task.loss != "cross_entropy" or not has_relu or any(n.tensors for n in ending[1:]):
        return None
    linear: Any = module.get_submodule(head.key)
    if linear.bias is None or not linear.bias.requires_grad:
        return None
    linear.bias.detach().add_(_RAISED_BIAS)
    return f"{head.name}'s bias starts {_RAISED_BIAS:g} higher, so that its ReLU silences no class"
