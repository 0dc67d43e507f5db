"""Setting part of the training data aside for validation."""

import numpy as np

from archspec.data.sources.samples import Samples
from archspec.data.values import Array
from archspec.data.wording import counted
from archspec.errors import ArchspecError

USUAL_FRACTION = 0.2


def generator(seed: int, *stream: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, *stream])


def hold_out(
    samples: Samples, strata: Array | None, amount: float, seed: int
) -> tuple[Samples, Samples | None]:
    """Split off a fraction, or from 1 up a count, with each stratum in proportion.

    Every stratum keeps a sample for training, so with very little data nothing may be held out.
    """
    total = len(samples)
    count = int(amount) if amount >= 1 else min(max(1, round(total * amount)), total - 1)
    if count >= total:
        raise ArchspecError(
            f"cannot hold out {count:,} of {counted(total, 'sample')} for validation",
            "make train.validation smaller, or a fraction such as 0.1",
        )
    groups = np.zeros(total, int) if strata is None else np.unique(strata, return_inverse=True)[1]
    sizes = np.bincount(groups)
    # Dealing out places along each shuffled stratum keeps every prefix in proportion.
    shuffled = generator(seed).permutation(total)
    by_group = shuffled[np.argsort(groups[shuffled], kind="stable")]
    place = np.empty(total)
    place[by_group] = np.arange(total) - np.repeat(sizes.cumsum() - sizes, sizes)
    spare = shuffled[(place < sizes[groups] - 1)[shuffled]]
    share = (place[spare] + 0.5) / sizes[groups[spare]]
    held = np.sort(spare[np.argsort(share, kind="stable")[:count]])
    if not len(held):
        return samples, None
    return samples.subset(np.delete(np.arange(total), held)), samples.subset(held)
