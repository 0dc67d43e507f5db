"""Regression on targets of any size, such as prices.

The network learns standardised targets, and the scale is folded into its last layer when the
weights are saved. The saved network gives the targets' own units, wherever it is exported.
"""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from archspec.training.matching import head_of
from archspec.training.records import RunRecord
from archspec.training.task import Task


def can_scale(task: Task, frozen: frozenset[str]) -> bool:
    """Whether the output is just that of a last layer with a bias, one channel for each target."""
    program, head = task.program, head_of(task.program)
    after = program.nodes[program.nodes.index(head) + 1 :]
    linear = ("flatten", "identity", "global_avgpool")
    return (
        task.kind == "regression"
        and task.final is None
        and head.kind in ("conv", "fc")
        and [tensor.role for tensor in head.tensors] == ["trainable", "trainable"]
        and head.key not in frozen
        and sum(node.key == head.key for node in program.nodes) == 1
        and (head.shape or ())[:1] == task.shape
        and all(node.kind in linear for node in after)
        and not (head.layer and head.layer.applied_activation)
    )


def statistics_of(targets: Tensor) -> tuple[list[float], list[float]]:
    std, mean = torch.std_mean(targets.double(), 0, correction=0)
    return mean.tolist(), std.where(std > 0, 1.0).tolist()


def with_scale(task: Task, record: RunRecord, device: torch.device, folded: bool) -> Task:
    if record.target_mean is None or record.target_std is None:
        return task
    centre = None if folded else torch.tensor(record.target_mean, device=device)
    return replace(task, spread=torch.tensor(record.target_std, device=device), centre=centre)


def rescaled(weights: Mapping[str, Tensor], task: Task, to_own_units: bool) -> dict[str, Tensor]:
    """Weights that give the targets' own units from ones that give standardised values, or back."""
    if task.centre is None or task.spread is None:
        return dict(weights)
    key = head_of(task.program).key
    weight, bias = weights[f"{key}.weight"], weights[f"{key}.bias"]
    factor, shift = task.spread.to(bias.device), task.centre.to(bias.device)
    if not to_own_units:
        factor, shift = 1 / factor, -shift / factor
    weight = weight * factor.view(-1, *[1] * (weight.ndim - 1))
    return {**weights, f"{key}.weight": weight, f"{key}.bias": bias * factor + shift}
