"""What a network is trained to do: how its outputs are read, and the loss on them."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from archspec.language.train_section import LossName
from archspec.layers.base import Shape
from archspec.runtime.rewrites import Program

TaskKind = Literal["classification", "regression", "segmentation", "reconstruction"]

_ELEMENTWISE = {
    "binary_cross_entropy": F.binary_cross_entropy_with_logits,
    "mse": F.mse_loss,
    "l1": F.l1_loss,
}


@dataclass(frozen=True)
class Task:
    kind: TaskKind
    program: Program  # the network up to, and without, its `final` activation
    final: str | None
    shape: Shape  # of one output, as the targets have it
    loss: LossName
    smoothing: float
    spread: Tensor | None = None  # of regression targets, whose errors count in this unit
    centre: Tensor | None = None  # set while the network still gives standardised values

    @property
    def has_classes(self) -> bool:
        return self.kind in ("classification", "segmentation")

    def values(self, outputs: Tensor) -> Tensor:
        """What the whole network gives, in the targets' shape and units."""
        outputs = self._shaped(outputs)
        if self.centre is not None and self.spread is not None:
            return outputs * self.spread + self.centre
        if self.final == "sigmoid" or self.loss == "binary_cross_entropy":
            return outputs.sigmoid()
        if self.final == "log_softmax" and not self.has_classes:
            return outputs.log_softmax(1)
        return outputs.softmax(1) if self.final else outputs

    def probabilities(self, outputs: Tensor) -> Tensor:
        """One for each class along axis 1, also where one output stands for two classes."""
        if self.loss == "cross_entropy":
            return self._shaped(outputs).softmax(1)
        values = self.values(outputs).clamp(0, 1)
        return torch.cat([1 - values, values], 1) if self.shape[0] == 1 else values

    def choices(self, outputs: Tensor) -> Tensor:
        if self.shape[0] == 1:
            return (self.values(outputs)[:, 0] > 0.5).long()
        return self._shaped(outputs).argmax(1)

    def ranking(self, outputs: Tensor, count: int) -> Tensor:
        """A classifier's likeliest classes, the first of them its choice even in a tie."""
        scores = self.probabilities(outputs) if self.shape[0] == 1 else self._shaped(outputs)
        return scores.argsort(dim=1, descending=True, stable=True)[:, : max(1, count)]

    def accuracy(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The share of a classifier's batch that is right; 0 for other tasks."""
        if self.kind != "classification":
            return outputs.new_zeros(())
        labels = targets.argmax(1) if targets.is_floating_point() else targets
        return (self.choices(outputs) == labels).mean(dtype=torch.float32)

    def mean_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.kind == "classification" and self.loss == "cross_entropy":
            return F.cross_entropy(self._shaped(outputs), targets, label_smoothing=self.smoothing)
        return self.losses(outputs, targets).mean()

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The loss of each sample, pixel or value; 0 where a mask says to ignore a pixel."""
        if self.loss == "cross_entropy":
            logits = self._shaped(outputs)
            return F.cross_entropy(
                logits, targets, reduction="none", label_smoothing=self.smoothing
            )
        takes_logits = self.loss == "binary_cross_entropy"
        given = self._shaped(outputs) if takes_logits else self.values(outputs)
        measure = _ELEMENTWISE[self.loss]
        if self.has_classes:
            wanted, counted = self._as_probabilities(targets)
            return measure(given, wanted, reduction="none") * counted  # type: ignore[operator,no-any-return]
        if self.spread is not None:
            given, targets = given / self.spread, targets / self.spread
        return measure(given, targets, reduction="none")  # type: ignore[operator,no-any-return]

    def _as_probabilities(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        classes = max(2, self.shape[0])
        if not targets.is_floating_point():  # mixup gives probabilities already
            indices = torch.arange(classes, device=targets.device)
            targets = (targets[:, None] == indices.view(-1, *[1] * (targets.ndim - 1))).float()
        counted = targets.sum(1, keepdim=True)
        smoothed = targets * (1 - self.smoothing) + self.smoothing / classes
        return smoothed[:, -self.shape[0] :], counted

    def _shaped(self, outputs: Tensor) -> Tensor:
        return outputs if outputs.shape[1:] == self.shape else outputs.reshape(-1, *self.shape)
