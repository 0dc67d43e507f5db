"""Batch norm's running statistics early in a run.

They start at 0 and 1 and follow the weights with a lag, so after few steps a network that has
learned its data can still score at chance. Until the lag has passed, they are measured afresh.
"""

from math import prod

import torch
from torch import nn

from archspec.compiler.graph import Node
from archspec.data import Batches
from archspec.training.devices import in_layout

_LAGS = 10  # of 1 / momentum steps each
_SAMPLES = 256


def is_norm_of_one_cell(node: Node) -> bool:
    """PyTorch refuses a batch of one sample where such a layer would see a single value."""
    return node.kind == "batchnorm" and prod((node.shape or ())[1:]) == 1


@torch.no_grad()
def refresh_statistics(
    network: nn.Module, batches: Batches, samples: int, batch_size: int, steps: int
) -> None:
    momenta = {
        layer: layer.momentum
        for layer in network.modules()
        if isinstance(layer, nn.modules.batchnorm._BatchNorm) and layer.training and layer.momentum
    }
    if not momenta or steps * min(momenta.values()) >= _LAGS:
        return
    chosen = torch.randperm(samples, generator=torch.Generator().manual_seed(0))[:_SAMPLES]
    parts = chosen.tensor_split(max(1, len(chosen) // max(2, batch_size)))
    for count, part in enumerate(parts, 1):
        for layer in momenta:
            layer.momentum = 1 / count  # makes a plain mean over the parts
        network(in_layout(batches.take(part)[0]))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
