"""Decoding and fitting samples. Training, evaluation and prediction all read through here."""

import math
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from archspec.data.images import Size, UnreadableError, decode, opened, upright_size
from archspec.data.masks import class_indices, mask_codes
from archspec.data.preprocessing import Preprocessing
from archspec.data.sources.objects import random_state_kept, seed_globally
from archspec.data.sources.samples import Samples
from archspec.data.targets import mask_array
from archspec.data.values import Array, channels_last, stored, white_of
from archspec.data.wording import counted, dimensions, itemised
from archspec.errors import ArchspecError


class Rows(NamedTuple):
    """Fitted samples, channels last. The places of those named in `faults` hold zeros."""

    inputs: Array
    masks: Array | None
    # The channels and the size that the samples had.
    forms: set[tuple[int, Size]]
    faults: list[str]


def unreadable(faults: list[str]) -> ArchspecError:
    return ArchspecError(
        f"cannot read {counted(len(faults), 'sample')}:{itemised(faults)}",
        "repair, replace or remove " + ("it" if len(faults) == 1 else "them"),
    )


def _tensor(array: Array) -> torch.Tensor:
    return torch.from_numpy(np.require(array, requirements=("C", "W")))


class Reader:
    """Reads any samples of one split. It can be pickled, to run in a worker process."""

    def __init__(self, samples: Samples, preprocessing: Preprocessing) -> None:
        self.samples = samples
        self._values = preprocessing.values
        self._shape = preprocessing.sample_shape
        self._fitting = preprocessing.fitting
        self._mask_values = preprocessing.classes, preprocessing.void
        self._masks = samples.labels if preprocessing.target == "masks" else None
        if self._masks is not None and not samples.labels_are_mask_files:
            self._masks = mask_array(self._masks, len(self._fitting.size))
        self._array: Array | None = None
        if isinstance(samples.inputs, np.ndarray):
            try:
                self._array = channels_last(samples.inputs, self._shape)
                self._white = white_of(self._array, self._values)
            except UnreadableError as error:
                raise ArchspecError(
                    f"cannot use {samples.name(0)} and the rest: {error}",
                    "the spec's `input` is one sample's shape, with channels first",
                ) from None

    def allocate(self, count: int) -> tuple[Array, Array | None]:
        size = self._fitting.size
        kind = np.uint8 if self._values == "bytes" else np.float32
        masks = None if self._masks is None else np.zeros((count, *size), np.uint8)
        return np.zeros((count, *size, self._shape[0]), kind), masks

    @property
    def sample_bytes(self) -> int:
        parts = [part for part in self.allocate(0) if part is not None]
        return sum(part.itemsize * math.prod(part.shape[1:]) for part in parts)

    def already_fitted(self) -> Array | None:
        """The source's own array, where that needs no change and so no copy."""
        array, model = self._array, self.allocate(0)[0]
        if array is None or self.samples.rows is not None or self._masks is not None:
            return None
        same = array.dtype == model.dtype and array.shape[1:] == model.shape[1:]
        unscaled = self._fitting.scaled(self._fitting.size) == self._fitting.size
        ready = array.flags.c_contiguous and array.flags.writeable
        as_stored = array.dtype == np.uint8 or self._white == 1
        return array if same and unscaled and ready and as_stored else None

    def original_size(self, position: int) -> Size:
        item = self.samples.item(position)
        if isinstance(item, str | Image.Image):
            with opened(item) as image:
                return upright_size(image)
        return channels_last(np.asarray(item)[None], self._shape).shape[1:-1]

    def read(self, positions: Array, draw: tuple[int, ...] = ()) -> Rows:
        """`draw` seeds a Dataset's own random transforms."""
        if self._array is not None:
            try:
                return self._read_together(self._array, positions)
            except UnreadableError:
                pass  # read one by one below, to name those at fault
        rows = Rows(*self.allocate(len(positions)), set(), [])
        with random_state_kept() if self.samples.is_random else nullcontext():
            for place, position in enumerate(positions.tolist()):
                if self.samples.is_random:
                    seed_globally(*draw, position)
                try:
                    batch, size = self._decode(self.samples.item(position))
                    rows.forms.add((batch.shape[-1], size))
                    rows.inputs[place] = self._fitting.samples(_tensor(batch), size).numpy()[0]
                    if rows.masks is not None:
                        rows.masks[place] = self._read_masks(positions[place : place + 1], size)[0]
                except UnreadableError as error:
                    rows.faults.append(f"{self.samples.name(position)}: {error}")
        return rows

    def _read_together(self, array: Array, positions: Array) -> Rows:
        batch = stored(array[self.samples.rows_at(positions)], self._white, self._values)
        size = batch.shape[1:-1]
        inputs = self._fitting.samples(_tensor(batch)).contiguous().numpy()
        masks = None if self._masks is None else self._read_masks(positions, size)
        return Rows(inputs, masks, {(batch.shape[-1], size)}, [])

    def _decode(self, item: Any) -> tuple[Array, Size]:
        """One sample as a batch of one, and its full size."""
        if not isinstance(item, str | Image.Image):
            batch = channels_last(np.asarray(item)[None], self._shape)
            white = self._white if self._array is not None else white_of(batch, self._values)
            return stored(batch, white, self._values), batch.shape[1:-1]
        if len(self._shape) != 3 or self._values == "numbers":
            raise UnreadableError(
                f"it is a picture, but the network takes {dimensions(self._shape)} plain numbers"
            )
        pixels, size = decode(item, self._fitting.scaled, alpha=self._shape[0] == 4)
        return stored(pixels[None], 255, self._values), size

    def _read_masks(self, positions: Array, size: Size) -> Array:
        assert self._masks is not None
        masks = self._masks[positions]
        if self.samples.labels_are_mask_files:
            try:
                masks = mask_codes(masks[0])[None]
            except UnreadableError as error:
                raise UnreadableError(f"its mask {masks[0]}: {error}") from None
        ratios = np.divide(masks.shape[1:], size)
        if ratios.max() > 1.05 * ratios.min():
            raise UnreadableError(
                f"it is {dimensions(size)}, but its mask is {dimensions(masks.shape[1:])}"
            )
        indices = class_indices(masks.astype(np.int64), *self._mask_values)
        return self._fitting.masks(_tensor(indices), size).contiguous().numpy()
