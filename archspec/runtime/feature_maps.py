"""What a network computes on the way to its answer: each layer's output, and Grad-CAM."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from archspec.compiler.graph import Graph, Node
from archspec.runtime.flat import Forward, flat_forward


class Attention(NamedTuple):
    layer: Node
    heat: torch.Tensor  # from 0 to 1, at the layer's own size


def _forward(
    module: nn.Module, graph: Graph, inputs: Sequence[Node], outputs: Sequence[Node]
) -> Forward:
    """An output may be an edited copy of one of the graph's nodes."""
    edited = {node.name: node for node in outputs}
    return flat_forward(module, inputs, [edited.get(n.name, n) for n in graph.nodes], outputs)


def layer_outputs(
    module: nn.Module, graph: Graph, nodes: Sequence[Node], sample: torch.Tensor
) -> list[torch.Tensor]:
    """Each node's output for one sample; neither has a batch axis."""
    with torch.no_grad():
        outputs = _forward(module, graph, graph.inputs, nodes)(sample[None])
    return [output[0] for output in outputs]


def grad_cam(
    module: nn.Module, graph: Graph, score: Node, sample: torch.Tensor, chosen: int
) -> Attention | None:
    """Grad-CAM (Selvaraju and others, 2017) for class `chosen` of the logits `score`.

    It reads the last feature map that a pool did not make; None if there is no such map.
    """
    needed = graph.ancestors(score.inputs)
    maps = [
        node
        for node in graph.nodes
        if node in needed and node.shape and len(node.shape) == 3 and max(node.shape[1:]) > 1
        if node.layer and node.layer.family not in ("pool", "regularizer")
    ]
    if not maps:
        return None
    (features,) = layer_outputs(module, graph, maps[-1:], sample)
    features = features[None].requires_grad_()
    rest = _forward(module, graph, (*graph.inputs, maps[-1]), (score,))
    logits = rest(sample[None], features.clone())[0].flatten()
    # A single output scores the second of two classes.
    logit = logits[chosen] if len(logits) > 1 else logits[0] * (2 * chosen - 1)
    (gradient,) = torch.autograd.grad(logit, features)
    heat = (gradient.mean((2, 3), keepdim=True) * features).sum(1)[0].relu().detach()
    return Attention(maps[-1], heat / heat.max().clamp(min=1e-30))
