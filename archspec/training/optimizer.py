"""Weight updates and learning-rate schedules.

These call the kernels behind `torch.optim` directly. Its classes import the compiler stack, which
takes over a second, and spend longer in Python than a small network spends in its update.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from archspec.language.train_section import (
    Adam,
    AdamW,
    Cosine,
    OneCycle,
    RmsProp,
    Schedule,
    Sgd,
    Step,
    TrainSection,
)


def rate_factor(schedule: Schedule, step: int, steps: int, steps_per_epoch: int) -> float:
    """The share of the highest learning rate that step `step` of `steps` uses."""
    options = schedule.options
    if isinstance(options, Step):
        interval = options.every * steps_per_epoch if options.every else math.ceil(steps / 3)
        return options.factor ** (step // interval)
    if not isinstance(options, OneCycle | Cosine):
        return 1.0
    progress = (step + 0.5) / steps
    if progress < options.warmup:
        return progress / options.warmup
    fallen = (progress - options.warmup) / (1 - options.warmup)
    return 1 - fallen if isinstance(options, OneCycle) else (1 + math.cos(math.pi * fallen)) / 2


@dataclass
class _Group:
    parameters: list[Tensor]
    peak: float
    decay: float
    rate: float | Tensor
    first: list[Tensor]  # momentum, or Adam's average gradient
    second: list[Tensor]  # the average squared gradient


class Optimizer:
    """SGD, Adam, AdamW or RMSprop over groups of (parameters, highest rate).

    All state exists from the start and changes in place, so a CUDA graph can replay `step`.
    """

    def __init__(
        self, groups: Sequence[tuple[Sequence[Tensor], float]], recipe: TrainSection
    ) -> None:
        self.options = recipe.optimizer.options
        self.clip = recipe.clip
        self.parameters = [parameter for parameters, _ in groups for parameter in parameters]
        device = self.parameters[0].device
        self.count = torch.zeros((), device=device)
        # A graph would freeze a Python number, so on CUDA the rates are views of one tensor.
        self.rates = torch.zeros(2 * len(groups), device=device) if device.type == "cuda" else None
        self.groups: list[_Group] = []
        for parameters, peak in groups:
            for decays in (True, False):  # biases and normalisation scales do not decay
                if members := [p for p in parameters if (p.ndim > 1) == decays]:
                    self._add(members, peak, (recipe.weight_decay or 0.0) * decays)
        peaks = [group.peak for group in self.groups]
        self.peaks = torch.tensor(peaks, device=device)

    def _add(self, parameters: list[Tensor], peak: float, decay: float) -> None:
        def zeros(needed: object) -> list[Tensor]:
            return [torch.zeros_like(parameter) for parameter in parameters] if needed else []

        rate = peak if self.rates is None else self.rates[len(self.groups)]
        first = zeros(getattr(self.options, "momentum", True))
        second = zeros(not isinstance(self.options, Sgd))
        self.groups.append(_Group(parameters, peak, decay, rate, first, second))

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must save and fill again."""
        tensors = [t for group in self.groups for t in (*group.first, *group.second)]
        return {"count": self.count} | {str(index): t for index, t in enumerate(tensors)}

    def set_rate(self, factor: float) -> None:
        if self.rates is None:
            for group in self.groups:
                group.rate = group.peak * factor
        else:
            torch.mul(self.peaks, factor, out=self.rates[: len(self.groups)])

    def clear_gradients(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        if self.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.clip)
        self.count += 1
        for group in self.groups:
            gradients = [p.grad for p in group.parameters if p.grad is not None]
            if isinstance(self.options, Adam):
                self._adam(group, gradients, self.options)
            elif isinstance(self.options, Sgd):
                _sgd(group, gradients, self.options)
            elif isinstance(self.options, RmsProp):
                _rmsprop(group, gradients, self.options)

    def _adam(self, group: _Group, gradients: list[Tensor], options: Adam) -> None:
        update = torch._fused_adamw_ if isinstance(options, AdamW) else torch._fused_adam_
        update(
            group.parameters,
            gradients,
            group.first,
            group.second,
            [],
            [self.count] * len(gradients),
            lr=group.rate,
            beta1=options.betas[0],
            beta2=options.betas[1],
            weight_decay=group.decay,
            eps=options.eps,
            amsgrad=False,
            maximize=False,
        )


def _sgd(group: _Group, gradients: list[Tensor], options: Sgd) -> None:
    torch._fused_sgd_(
        group.parameters,
        gradients,
        group.first,
        lr=group.rate,
        momentum=options.momentum,
        nesterov=options.nesterov,
        weight_decay=group.decay,
        dampening=0.0,
        maximize=False,
        is_first_step=False,  # without dampening, a zero buffer gives the same first step
    )


def _rmsprop(group: _Group, gradients: list[Tensor], options: RmsProp) -> None:
    if group.decay:
        torch._foreach_add_(gradients, group.parameters, alpha=group.decay)
    torch._foreach_mul_(group.second, options.alpha)
    torch._foreach_addcmul_(group.second, gradients, gradients, value=1 - options.alpha)
    sizes = torch._foreach_sqrt(group.second)
    torch._foreach_add_(sizes, options.eps)
    updates: Sequence[Tensor] = torch._foreach_div(gradients, sizes)
    if options.momentum:
        torch._foreach_mul_(group.first, options.momentum)
        torch._foreach_add_(group.first, list(updates))
        updates = group.first
    torch._foreach_sub_(group.parameters, torch._foreach_mul(list(updates), group.rate))
