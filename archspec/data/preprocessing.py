"""The record of how samples become a network's input. A run stores it; everything applies it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import torch
from PIL import Image
from pydantic import Field, model_validator
from torch import Tensor

from archspec.data.fitting import Fit, Fitting, Interpolation
from archspec.data.masks import mask_picture
from archspec.data.values import Values
from archspec.layers.fields import Positive, PositiveNumber, Record

Shape = tuple[int, ...]
TargetKind = Literal["classes", "numbers", "masks", "none"]
Normalize = bool | tuple[Sequence[float], Sequence[float]]
_StoredShape = Annotated[tuple[Positive, ...], Field(min_length=1, max_length=4)]


@dataclass(frozen=True)
class DataSettings:
    """What a network and its `train` section ask of the data."""

    input_shape: Shape
    output_shape: Shape
    fit: Fit = "resize"
    normalize: Normalize = True
    crop_fraction: float = 1.0
    interpolation: Interpolation = "bilinear"
    validation: float | None = None
    seed: int = 0
    prefer: Literal["classes", "numbers"] | None = None


class Preprocessing(Record):
    """All that is needed to treat new samples and labels as the training data was treated."""

    input_shape: _StoredShape
    # Differs from the input's shape where pictures are flattened for a network of vectors.
    sample_shape: _StoredShape
    values: Values = "bytes"
    fit: Fit = "resize"
    stretch: bool = False
    crop_fraction: PositiveNumber = 1.0
    interpolation: Interpolation = "bilinear"
    # One for all channels or one for each, of pixels in [0, 1] or of numbers as they come.
    mean: tuple[float, ...] = (0.0,)
    std: tuple[PositiveNumber, ...] = (1.0,)
    columns: tuple[str, ...] = ()
    target: TargetKind = "classes"
    classes: tuple[str, ...] = ()
    target_shape: Shape = ()
    target_names: tuple[str, ...] = ()
    # The mask value that marks pixels of no class.
    void: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if math.prod(self.sample_shape) != math.prod(self.input_shape):
            raise ValueError("sample_shape and input_shape differ in size")
        if not {len(self.mean), len(self.std)} <= {1, self.sample_shape[0]}:
            raise ValueError("mean and std need one value, or one for each channel")
        return self

    @property
    def is_image(self) -> bool:
        return len(self.sample_shape) == 3 and self.sample_shape[0] in (1, 3, 4)

    @property
    def fitting(self) -> Fitting:
        return Fitting(
            self.sample_shape[0],
            self.sample_shape[1:],
            self.fit,
            self.stretch,
            self.crop_fraction,
            self.interpolation,
        )

    def to_pixels(self, inputs: Tensor) -> Tensor:
        """Undo the normalisation: a prepared batch as bytes, channels last, on the CPU."""
        samples = inputs.detach().float().cpu().reshape(-1, *self.sample_shape).movedim(1, -1)
        samples = samples * torch.tensor(self.std) + torch.tensor(self.mean)
        if self.values == "numbers" and len(samples):
            samples = (samples - samples.min()) / (samples.max() - samples.min()).clamp(min=1e-12)
        return (samples * 255).round().clamp(0, 255).to(torch.uint8)

    def mask_image(self, indices: Tensor, size: Shape | None = None) -> Image.Image:
        """A map of class indices in the training masks' own values, on a picture of `size`."""
        placed = self.fitting.restore(indices.cpu().to(torch.uint8), size or self.sample_shape[1:])
        return mask_picture(placed.numpy(), self.classes)
