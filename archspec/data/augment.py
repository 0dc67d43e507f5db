"""Augmentation of whole batches on the device, each sample with its own draw.

Chance is kept apart from arithmetic: `draw` makes an epoch's random numbers on the CPU, and the
other methods are plain tensor functions of those numbers, which a CUDA graph can replay.
Tensors here are channels last.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from archspec.data.fitting import VOID
from archspec.data.values import Array
from archspec.errors import ArchspecError
from archspec.language.augment_section import AugmentSection

_CROP_ASPECT = math.log(4 / 3)
_LEAST_AXES = {"flip": 1, "shift": 1, "crop": 1, "cutout": 1, "rotate": 2, "mixup": 0}


def _pixels(strength: float, size: Array) -> Array:
    lengths = size * strength if strength < 1 else np.full(len(size), strength)
    return np.rint(lengths).clip(min=1).astype(np.int64)


class Augmenter:
    """A row of noise is an affine map, the corner of the hole, and the weight in the blend."""

    def __init__(self, section: AugmentSection, size: tuple[int, ...], device: torch.device):
        self.section = section
        self._size, self._axes = np.array(size), len(size)
        for name in section.active:
            upside_down = name == "flip" and section.flip != "horizontal"
            if self._axes < _LEAST_AXES[name] + upside_down:
                kind = f"{self._axes}-D samples" if size else "plain vectors"
                raise ArchspecError(f"{name} cannot be applied to {kind}", "take it out of augment")
        for name in ("shift", "cutout"):
            if size and getattr(section, name) >= max(size):
                raise ArchspecError(
                    f"a {name} of {getattr(section, name):g} pixels leaves nothing of a sample",
                    f"make it less than {max(size)}, or a part of the side such as 0.125",
                )
        self.moves = bool({"flip", "shift", "crop", "rotate"} & set(section.active))
        self._map_end = self._axes * (self._axes + 1)
        self._hole = _pixels(section.cutout, self._size).tolist()
        # Each axis's positions, shaped to broadcast over samples × positions.
        self._positions = [
            torch.arange(side, device=device).float().view(-1, *[1] * (self._axes - 1 - axis))
            for axis, side in enumerate(size)
        ]
        self._centres = [
            (2 * positions + 1) / side - 1
            for positions, side in zip(self._positions, size, strict=True)
        ]

    def draw(self, random: np.random.Generator, count: int) -> Tensor:
        maps = self._draw_maps(random, count).reshape(count, -1)
        centres = np.floor(random.random((count, self._axes)) * self._size)
        alpha = self.section.mixup
        weight = random.beta(alpha, alpha, (count, 1)) if alpha else np.ones((count, 1))
        corners = centres - np.array(self._hole) // 2
        noise = np.hstack([maps, corners, np.maximum(weight, 1 - weight)], dtype=np.float32)
        return torch.from_numpy(noise)

    def _draw_maps(self, random: np.random.Generator, count: int) -> Array:
        """Maps from a place in the result to its place in the sample, each axis from -1 to 1."""
        section, axes, size = self.section, self._axes, self._size
        zoom, offset = np.ones((count, axes)), np.zeros((count, axes))
        if section.crop:
            zoom *= random.uniform(section.crop, 1, (count, 1)) ** (1 / axes)
            if axes > 1:
                aspect = np.exp(random.uniform(-_CROP_ASPECT, _CROP_ASPECT, (count, 1)) / 2)
                zoom[:, -2:] = np.minimum(zoom[:, -2:] * aspect ** [-1, 1], 1)
            offset += random.uniform(-1, 1, (count, axes)) * (1 - zoom)
        if section.shift:
            reach = np.minimum(_pixels(section.shift, size), size - 1)
            offset += 2 * random.integers(-reach, reach + 1, (count, axes)) / size
        for axis in {"horizontal": [-1], "vertical": [-2], "both": [-1, -2]}.get(section.flip, []):
            zoom[:, axis] *= random.choice([-1, 1], count)
        linear = zoom[:, :, None] * np.eye(axes)
        if section.rotate:
            angle = np.radians(random.uniform(-section.rotate, section.rotate, count))
            cos, sin, wide = np.cos(angle), np.sin(angle), size[-1] / size[-2]
            turn = np.tile(np.eye(axes), (count, 1, 1))
            turn[:, -2:, -2:] = np.array([[cos, sin / wide], [-sin * wide, cos]]).T
            linear = linear @ turn
        # One row for each axis of the result, then the offset; grid_sample wants width first.
        return np.concatenate([linear.transpose(0, 2, 1), offset[:, None]], 1)[..., ::-1]

    def grid(self, noise: Tensor) -> Tensor:
        # Sums, as affine_grid's matrix product would lose whole pixels in mixed precision.
        ones = [1] * self._axes
        rows = noise[:, : self._map_end].reshape(len(noise), self._axes + 1, self._axes, *ones)
        grid = rows[:, -1]
        for axis, centres in enumerate(self._centres):
            grid = torch.addcmul(grid, rows[:, axis], centres)
        return grid.movedim(1, -1)  # only now, as sums over a last axis of 2 are slow

    def move(self, batch: Tensor, grid: Tensor, exact: bool = False) -> Tensor:
        """Resample a float batch; what comes in from outside is zero."""
        section = self.section
        if self._axes == 1:
            batch, grid = batch[:, None], functional.pad(grid, (0, 1))[:, None]
        moved = functional.grid_sample(
            batch.movedim(-1, 1),
            grid,
            "bilinear" if (section.crop or section.rotate) and not exact else "nearest",
            "zeros" if section.shift or section.rotate else "border",
            align_corners=False,
        ).movedim(1, -1)
        return moved[:, 0] if self._axes == 1 else moved

    def move_masks(self, masks: Tensor, grid: Tensor) -> Tensor:
        # Counted down from VOID, so that the zeros from outside are VOID.
        return VOID - self.move(VOID - masks[..., None].float(), grid, exact=True)[..., 0]

    def cut_out(self, batch: Tensor, noise: Tensor) -> Tensor:
        """Set a box to zero, which after standardisation is the mean."""
        corners = noise[:, self._map_end : -1].reshape(len(noise), *[1] * self._axes, self._axes)
        inside = None
        for axis, (positions, side) in enumerate(zip(self._positions, self._hole, strict=True)):
            depth = positions - corners[..., axis]
            within = (depth >= 0) & (depth < side)
            inside = within if inside is None else inside & within
        assert inside is not None
        return batch.masked_fill(inside[..., None], 0)

    def mix(self, batch: Tensor, noise: Tensor) -> Tensor:
        """Blend neighbours in the shuffled order, so that no shard needs another's samples."""
        count = len(batch)
        partners = (torch.arange(count, device=batch.device) ^ 1).clamp(max=count - 1)
        weight = noise[:, -1].reshape(count, *[1] * (batch.ndim - 1))
        return torch.lerp(batch[partners], batch, weight)
