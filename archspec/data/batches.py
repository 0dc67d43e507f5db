"""Batches of a split: their order, their shards, and their way to a network's input."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from archspec.data.augment import Augmenter
from archspec.data.fitting import VOID
from archspec.data.holdout import generator
from archspec.data.preprocessing import Preprocessing
from archspec.data.reader import Rows, unreadable
from archspec.data.split import Split
from archspec.data.streaming import Stream
from archspec.errors import ArchspecError
from archspec.language.augment_section import AugmentSection

IGNORE = -100  # the target of a pixel of no class; cross_entropy's default ignore_index
_DEVICE_SHARE = 0.4  # of a GPU's free memory, which resident data may take


class Batch(NamedTuple):
    """One rank's part of a step, as stored. `total` counts the samples of all ranks."""

    inputs: Tensor
    targets: Tensor | None
    noise: Tensor | None
    indices: Tensor
    total: int


class Batches:
    """Order and augmentation depend on the seed and the epoch alone; no seed means in order."""

    def __init__(
        self,
        split: Split,
        preprocessing: Preprocessing,
        batch_size: int,
        *,
        device: torch.device | str = "cpu",
        seed: int | None = None,
        augment: AugmentSection | None = None,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self._split, self._preprocessing, self._seed = split, preprocessing, seed
        self._device = torch.device(device)
        self._augmenter = None
        if augment is not None and augment.active:
            self._augmenter = Augmenter(augment, preprocessing.sample_shape[1:], self._device)
            _check_maps_can_move(self._augmenter, preprocessing)
        pairs = augment is not None and bool(augment.mixup)
        self._steps = _steps(len(split), batch_size, seed is not None, pairs, rank, world_size)
        self._stream = Stream(split.reader, min(batch_size, len(split)) // world_size + 1)
        self._inputs = self._placed(split.inputs)
        self._targets = self._placed(split.targets if split.masks is None else split.masks)
        self._white = 255 if preprocessing.values == "bytes" else 1
        # Spread along the last axis of positions, because broadcasting over 3 channels is slow.
        channels, *size = preprocessing.sample_shape
        mean, std = (
            torch.tensor(values, dtype=torch.float64).expand(*size[-1:], channels).contiguous()
            for values in (preprocessing.mean, preprocessing.std)
        )
        self._mean = (mean * self._white).float().to(self._device)
        self._scale = (1 / (std * self._white)).float().to(self._device)

    def __len__(self) -> int:
        return len(self._steps)

    def _placed(self, tensor: Tensor | None) -> Tensor | None:
        """On the device, if there is room to spare."""
        if tensor is None:
            return None
        is_cuda = self._device.type == "cuda"
        if is_cuda and tensor.nbytes > _DEVICE_SHARE * torch.cuda.mem_get_info(self._device)[0]:
            return tensor
        return tensor.to(self._device)

    def epoch(self, epoch: int = 0, start: int = 0) -> Iterator[Batch]:
        """The batches of an epoch, from the step `start` on."""
        count, steps = len(self._split), self._steps[start:]
        random = generator(self._seed or 0, 1, epoch)
        order = np.arange(count) if self._seed is None else random.permutation(count)
        noise = self._augmenter.draw(random, count).to(self._device) if self._augmenter else None
        on_host = torch.from_numpy(order)
        on_device = on_host.to(self._device)
        rows: Iterator[Rows | None] = itertools.repeat(None)
        if self._split.streamed:
            draw = () if self._seed is None else (self._seed % 2**64, epoch)
            rows = self._stream.read([(order[part], draw) for part, _ in steps])
        for (part, total), read in zip(steps, rows, strict=False):
            indices = on_device[part]
            host_indices = indices if on_device is on_host else on_host[part]
            inputs, targets = self._gather(indices, host_indices, read)
            yield Batch(inputs, targets, None if noise is None else noise[part], indices, total)

    def _gather(
        self, indices: Tensor, host_indices: Tensor, rows: Rows | None
    ) -> tuple[Tensor, Tensor | None]:
        def pick(stored: Tensor) -> Tensor:
            if stored.device == indices.device:
                return stored.index_select(0, indices)
            return stored.index_select(0, host_indices).to(self._device)

        targets = None if self._targets is None else pick(self._targets)
        if rows is None:
            assert self._inputs is not None
            return pick(self._inputs), targets
        if rows.faults:  # a file changed after the first pass
            raise unreadable(rows.faults)
        if rows.masks is not None:
            targets = torch.from_numpy(rows.masks).to(self._device)
        return torch.from_numpy(rows.inputs).to(self._device), targets

    def take(self, indices: Sequence[int] | Tensor) -> tuple[Tensor, Tensor | None]:
        """Chosen samples, prepared but not augmented."""
        chosen = torch.as_tensor(indices, dtype=torch.int64).cpu()
        rows = self._split.reader.read(chosen.numpy()) if self._split.streamed else None
        inputs, targets = self._gather(chosen.to(self._device), chosen, rows)
        return self.prepare(Batch(inputs, targets, None, chosen, len(chosen)))

    def prepare(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The network's input and the loss's target, with no draw and no wait for the device."""
        kind, targets, noise = self._preprocessing.target, batch.targets, batch.noise
        augmenter = self._augmenter if noise is not None else None
        are_pixels = self._preprocessing.values != "numbers"
        # Pixels are standardised last, so that black comes in at the edges; numbers get their mean.
        samples = batch.inputs.to(torch.float32, copy=True)
        if not are_pixels:
            samples = self._standardise(samples)
        if augmenter and noise is not None and augmenter.moves:
            grid = augmenter.grid(noise)
            # The view gives a single channel the strides that mark it as channels last.
            samples = augmenter.move(samples, grid).flatten().view(samples.shape)
            if targets is not None and kind == "masks":
                targets = augmenter.move_masks(targets, grid)
            elif targets is not None and targets.ndim > 2:
                targets = augmenter.move(targets.movedim(1, -1), grid).movedim(-1, 1)
        if kind == "none":
            targets = self._as_input(samples / self._white)
        elif kind == "masks" and targets is not None:
            targets = targets.long().masked_fill_(targets == VOID, IGNORE)
        if are_pixels:
            samples = self._standardise(samples)
        if augmenter and noise is not None and augmenter.section.cutout:
            samples = augmenter.cut_out(samples, noise)
        if augmenter and noise is not None and augmenter.section.mixup and targets is not None:
            samples = augmenter.mix(samples, noise)
            targets = augmenter.mix(self._blendable(targets), noise)
        return self._as_input(samples), targets

    def _standardise(self, samples: Tensor) -> Tensor:
        return samples.sub_(self._mean).mul_(self._scale)

    def _as_input(self, samples: Tensor) -> Tensor:
        shape = self._preprocessing.input_shape
        inputs = samples.movedim(-1, 1)
        return inputs if len(shape) > 2 else inputs.reshape(len(inputs), *shape).contiguous()

    def _blendable(self, targets: Tensor) -> Tensor:
        if targets.is_floating_point():
            return targets
        classes = torch.arange(len(self._preprocessing.classes), device=targets.device)
        return (targets[..., None] == classes).movedim(-1, 1).float()

    def close(self) -> None:
        """Stop the workers of a streamed split."""
        self._stream.close()


def _steps(
    count: int, batch_size: int, training: bool, pairs: bool, rank: int, world_size: int
) -> list[tuple[slice, int]]:
    """For each step, this rank's places in the epoch's order, and the size of the whole batch."""
    edges = [*range(0, count, batch_size), count]
    if training and batch_size > 1 and len(edges) > 2 and count - edges[-2] == 1:
        del edges[-2]  # batch norm cannot train on one sample
    unit, steps = 2 if pairs else 1, []
    for start, stop in itertools.pairwise(edges):
        units = -(-(stop - start) // unit)
        first, last = (start + unit * -(-units * r // world_size) for r in (rank, rank + 1))
        steps.append((slice(min(first, stop), min(last, stop)), stop - start))
    return steps


def _check_maps_can_move(augmenter: Augmenter, preprocessing: Preprocessing) -> None:
    size = preprocessing.target_shape[1:]
    if augmenter.moves and size and size != preprocessing.sample_shape[1:]:
        raise ArchspecError(
            "flip, shift, crop and rotate need target maps of the input's size",
            "keep only cutout and mixup in augment",
        )
