"""Each channel's mean and standard deviation, gathered a block at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from archspec.data.values import Array

_LEVELS = np.arange(256) / 255


@dataclass(frozen=True)
class Moments:
    count: int
    mean: Array
    squares: Array  # the sum of squared distances from the mean

    @classmethod
    def of(cls, batch: Array) -> Self:
        """Of a channels-last batch; bytes count as pixels in [0, 1]."""
        values = batch.reshape(-1, batch.shape[-1])
        if values.dtype != np.uint8:
            mean = values.mean(0, dtype=np.float64)
            return cls(len(values), mean, np.square(values - mean).sum(0))
        channels = torch.from_numpy(values).unbind(1)
        counts = np.stack([torch.bincount(c, minlength=256).numpy() for c in channels])
        mean = (counts * _LEVELS).sum(1) / len(values)
        return cls(len(values), mean, (counts * np.square(_LEVELS - mean[:, None])).sum(1))

    def __add__(self, other: Self) -> Self:
        count, gap = self.count + other.count, other.mean - self.mean
        between = np.square(gap) * self.count * other.count / count
        mean = self.mean + gap * other.count / count
        return type(self)(count, mean, self.squares + other.squares + between)

    @property
    def std(self) -> Array:
        """1 for a channel that never changes, which is then only centred."""
        std = np.sqrt(self.squares / self.count)
        return np.where(std > np.maximum(1e-7 * np.abs(self.mean), 1e-30), std, 1.0)
