"""A split that is ready for batching, and the one pass over its samples that makes it so."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from archspec.data.images import Size
from archspec.data.machine import in_threads, memory_allowance, progress_bar
from archspec.data.preprocessing import Preprocessing
from archspec.data.reader import Reader, unreadable
from archspec.data.sources.samples import Role, Source
from archspec.data.statistics import Moments
from archspec.data.targets import encode_labels
from archspec.data.values import Array

_BLOCK_BYTES = 1 << 21
_BLOCK_FILES = 16
# An array that fitting enlarges is fitted a batch at a time, unless the result is this small.
_SMALL_BYTES = 200_000_000


@dataclass(frozen=True)
class Split:
    """`inputs` and `masks` hold the fitted samples, channels last, unless those are streamed."""

    role: Role
    reader: Reader
    targets: Tensor | None
    inputs: Tensor | None = None
    masks: Tensor | None = None
    class_counts: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.reader.samples)

    @property
    def streamed(self) -> bool:
        return self.inputs is None

    def name(self, position: int) -> str:
        return self.reader.samples.name(position)

    def original_size(self, position: int) -> Size:
        return self.reader.original_size(position)


@dataclass
class Survey:
    """What the pass over the samples found."""

    forms: set[tuple[int, Size]] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    moments: Moments | None = None
    streamed_bytes: int = 0


def build_splits(
    source: Source, preprocessing: Preprocessing, progress: bool, measure: bool = False
) -> tuple[dict[Role, Split], Survey]:
    """Read every sample once, keep those that fit in memory, and name all that are unreadable.

    With `measure`, the survey has the moments of the training split.
    """
    splits = {
        role: Split(role, Reader(part, preprocessing), encode_labels(source, part, preprocessing))
        for role, part in sorted(source.splits.items(), key=lambda entry: entry[0] != "train")
    }
    survey, room = Survey(), memory_allowance()
    if sum(len(split) * split.reader.sample_bytes for split in splits.values()) > room:
        room //= 2  # the other half is for the workers that stream the rest
    for role, split in splits.items():
        size, samples = len(split) * split.reader.sample_bytes, split.reader.samples
        is_array = isinstance(samples.inputs, np.ndarray)
        grows = is_array and size > max(_SMALL_BYTES, 2 * len(split) * samples.item(0).nbytes)
        keep = size <= room and not grows and not samples.is_random
        if keep:
            room -= size
        elif not is_array and not samples.is_random:
            survey.streamed_bytes += size
        classes = len(preprocessing.classes)
        splits[role] = _scan(split, keep, classes, measure and role == "train", survey, progress)
    if survey.faults:
        raise unreadable(survey.faults)
    return splits, survey


def _scan(
    split: Split, keep: bool, classes: int, measure: bool, survey: Survey, progress: bool
) -> Split:
    reader, samples = split.reader, split.reader.samples
    inputs, masks = reader.already_fitted() if keep else None, None
    fill = keep and inputs is None
    if fill:
        inputs, masks = reader.allocate(len(split))

    def read(positions: Array) -> tuple[Survey, Array]:
        rows, place = reader.read(positions), slice(positions[0], positions[-1] + 1)
        if fill and inputs is not None:
            inputs[place] = rows.inputs
        if masks is not None:
            masks[place] = rows.masks
        pixels = np.zeros(0, np.uint8) if rows.masks is None else rows.masks.ravel()
        found = Survey(rows.forms, rows.faults, Moments.of(rows.inputs) if measure else None)
        return found, np.bincount(pixels, minlength=classes)[:classes]

    is_array = isinstance(samples.inputs, np.ndarray)
    if is_array:
        step = max(1, _BLOCK_BYTES // max(reader.sample_bytes, samples.item(0).nbytes))
    else:
        step = max(1, min(_BLOCK_FILES, _BLOCK_BYTES // reader.sample_bytes))
    blocks = np.split(np.arange(len(split)), range(step, len(split), step))
    counts = np.zeros(classes, np.int64)
    # A user's Dataset need not be safe for threads.
    parallel = is_array or isinstance(samples.inputs, list)
    with progress_bar("Reading the data", len(split), progress) as bar:
        for (found, pixels), block in zip(in_threads(read, blocks, parallel), blocks, strict=True):
            survey.forms |= found.forms
            survey.faults += found.faults
            if found.moments:
                survey.moments = survey.moments + found.moments if survey.moments else found.moments
            counts += pixels
            bar.update(len(block))
    if classes and split.targets is not None:
        counts = np.bincount(split.targets.numpy(), minlength=classes)
    return replace(
        split,
        inputs=None if inputs is None else torch.from_numpy(inputs),
        masks=None if masks is None else torch.from_numpy(masks),
        class_counts=tuple(counts.tolist()),
    )
