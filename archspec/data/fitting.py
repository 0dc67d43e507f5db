"""Bringing samples to the network's size and channels. Tensors here are channels last."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from archspec.data.images import Size, UnreadableError
from archspec.data.wording import counted, dimensions

Fit = Literal["resize", "pad", "crop"]
Interpolation = Literal["bilinear", "bicubic"]

VOID = 255  # a stored mask's pixel that belongs to no class
_LUMA = (19595, 38470, 7471)  # Pillow's weights for grey, in 65536ths
_WIDEST = 8  # a strip is trimmed to this many inputs' lengths before it is enlarged


@dataclass(frozen=True)
class Fitting:
    """Every way of fitting scales a sample, then centres it on the network's input."""

    channels: int
    size: Size
    fit: Fit = "resize"
    stretch: bool = False
    crop_fraction: float = 1.0
    interpolation: Interpolation = "bilinear"

    def scaled(self, size: Size) -> Size:
        """The size to which a sample of `size` is scaled."""
        if self.fit == "crop" or not size:
            return size
        if self.fit == "pad":
            ratio = min(1.0, *(wanted / side for wanted, side in zip(self.size, size, strict=True)))
            return tuple(max(1, round(side * ratio)) for side in size)
        if self.stretch or len(size) != 2:
            return self.size
        # Rounded as timm and torchvision do, whose pretrained weights were measured that way.
        cover = [math.floor(side / self.crop_fraction) for side in self.size]
        tight = max(range(2), key=lambda axis: cover[axis] / size[axis])
        return tuple(max(1, side * cover[tight] // size[tight]) for side in size)

    def samples(self, batch: Tensor, full_size: Size | None = None) -> Tensor:
        """Fit a batch. `full_size` is its size before a decoder shrank it."""
        if batch.shape[-1] == 4 and self.channels != 4 and len(self.size) == 2:
            batch = _on_white(batch)
        scaled = self.scaled(full_size or tuple(batch.shape[1:-1]))
        return self._channels(_centred(self._scale(batch, scaled, self.interpolation), self.size))

    def masks(self, batch: Tensor, sample_size: Size) -> Tensor:
        """Fit the masks of samples of `sample_size`, so that they stay on top of them."""
        scaled = self._scale(batch[..., None], self.scaled(sample_size), "nearest-exact")
        return _centred(scaled, self.size, VOID)[..., 0]

    def restore(self, mask: Tensor, size: Size) -> Tensor:
        """Put one predicted mask back on its sample; what was cut off gets the first class."""
        seen = _resized(mask[None, ..., None], self.size, "nearest-exact")
        scaled = _centred(seen, self.scaled(size))
        return _resized(scaled, size, "nearest-exact")[0, ..., 0]

    def steps(self, channels: int, size: Size) -> list[str]:
        """What `samples` does to such a sample, in words."""
        scaled, steps = self.scaled(size), []
        if scaled != size:
            steps.append(f"resized to {dimensions(scaled)}")
        if any(side > wanted for side, wanted in zip(scaled, self.size, strict=True)):
            kept = map(min, scaled, self.size)
            steps.append(f"cropped to the central {dimensions(kept)}")
        if any(side < wanted for side, wanted in zip(scaled, self.size, strict=True)):
            steps.append(f"padded with zeros to {dimensions(self.size)}")
        return steps + self.channel_steps(channels)

    def channel_steps(self, channels: int) -> list[str]:
        if channels == self.channels:
            return []
        if channels == 1:
            return [f"repeated from grey into {self.channels} channels"]
        return ["turned grey" if self.channels == 1 else "laid on white"]

    def step_for_any_size(self) -> str:
        """What `samples` does to samples of several sizes, in words."""
        size = dimensions(self.size)
        if self.fit == "crop":
            return f"cropped or padded to the central {size}, without scaling"
        if self.fit == "pad":
            return f"shrunk where larger, keeping their proportions, and padded to {size}"
        if self.stretch or len(self.size) != 2:
            return f"stretched to {size}"
        return f"resized, keeping their proportions, and cropped to the central {size}"

    def _scale(self, batch: Tensor, scaled: Size, mode: str) -> Tensor:
        kept = tuple(map(min, scaled, (side * _WIDEST for side in self.size)))
        if kept != scaled:
            sides = zip(batch.shape[1:-1], kept, scaled, strict=True)
            batch = _centred(batch, tuple(math.ceil(side * part / of) for side, part, of in sides))
        return _resized(batch, kept, mode)

    def _channels(self, batch: Tensor) -> Tensor:
        channels = batch.shape[-1]
        if channels == self.channels:
            return batch
        if len(self.size) == 2 and (channels, self.channels) == (1, 3):
            return batch.expand(*batch.shape[:-1], 3)
        if len(self.size) == 2 and (channels, self.channels) == (3, 1):
            luma = (batch * torch.tensor(_LUMA, dtype=torch.int32)).sum(-1, keepdim=True)
            return luma / 65536 if batch.is_floating_point() else ((luma + 32768) >> 16).byte()
        raise UnreadableError(
            f"it has {counted(channels, 'channel')}, but the network takes {self.channels}"
        )


def _on_white(batch: Tensor) -> Tensor:
    white = 1 if batch.is_floating_point() else 255
    opacity = batch[..., 3:] / white
    blended = batch[..., :3] * opacity + white * (1 - opacity)
    return blended if batch.is_floating_point() else blended.round().byte()


def _resized(batch: Tensor, size: Size, mode: str) -> Tensor:
    if tuple(batch.shape[1:-1]) == size:
        return batch
    if len(size) == 1:
        return _resized(batch[:, None], (1, *size), mode)[:, 0]
    planes = batch.contiguous().movedim(-1, 1)
    if mode == "nearest-exact":
        planes = functional.interpolate(planes, size, mode=mode)
    elif len(size) == 2:
        planes = functional.interpolate(planes, size, mode=mode, antialias=True)
    else:
        planes = functional.interpolate(planes.float(), size, mode="trilinear")
        planes = planes if batch.is_floating_point() else planes.round().byte()
    return planes.movedim(1, -1)


def _centred(batch: Tensor, size: Size, fill: int = 0) -> Tensor:
    """Cut or pad each axis evenly to `size`."""
    amounts = [0, 0]
    for side, wanted in zip(reversed(batch.shape[1:-1]), reversed(size), strict=True):
        before = round((wanted - side) / 2)
        amounts += [before, wanted - side - before]
    return functional.pad(batch, amounts, value=fill) if any(amounts) else batch
