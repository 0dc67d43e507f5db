"""Choosing the preprocessing for a network from a look at its training data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from archspec.data.fitting import Fit, Interpolation
from archspec.data.images import UnreadableError, opened, upright_size
from archspec.data.preprocessing import DataSettings, Normalize, Preprocessing, Shape
from archspec.data.sources.objects import random_state_kept, seed_globally
from archspec.data.sources.samples import Samples, Source
from archspec.data.values import Array, Values, kind_of_values, square_picture
from archspec.data.wording import counted, dimensions
from archspec.errors import ArchspecError

_PEEK = 64
_LEAST_PICTURE = 256  # shorter vectors are measurements, even where their length is a square


def _peek(samples: Samples) -> Array | str | Image.Image:
    """The array of samples, the values of a few separate arrays, or the first picture."""
    if isinstance(samples.inputs, np.ndarray):
        return samples.inputs
    with random_state_kept():
        seed_globally(0)
        items = [samples.item(p) for p in range(0, len(samples), len(samples) // _PEEK + 1)]
    if pictures := [item for item in items if not isinstance(item, np.ndarray)]:
        first: str | Image.Image = pictures[0]
        return first
    return np.stack([item for item in items if item.shape == items[0].shape])


def _picture_for_vector(length: int, example: Array | str | Image.Image) -> Shape | None:
    """The shape of the pictures that a network of vectors takes flattened, if these are any."""
    if not isinstance(example, np.ndarray):
        try:
            with opened(example) as image:
                size = upright_size(image)
        except UnreadableError:
            size = (0, 0)
        own = [(channels, *size) for channels in (1, 3) if channels * math.prod(size) == length]
        return own[0] if own else square_picture(length)
    shape = example.shape[1:]
    if math.prod(shape) != length:
        return None
    if len(shape) == 1:
        is_pixels = length >= _LEAST_PICTURE and kind_of_values(example, True) in ("bytes", "0..1")
        return square_picture(length) if is_pixels else None
    if len(shape) == 3 and shape[-1] in (1, 3):
        return shape[-1], *shape[:-1]
    return (1, *shape) if len(shape) == 2 else shape if len(shape) == 3 else None


def describe_inputs(source: Source, samples: Samples, settings: DataSettings) -> dict[str, Any]:
    """The fields of the preprocessing record that say what the samples are."""
    shape, example = tuple(settings.input_shape), _peek(samples)
    if len(shape) == 1:
        shape = _picture_for_vector(shape[0], example) or shape
    is_picture = len(shape) == 3 and shape[0] in (1, 3, 4)
    values: Values = "bytes"
    if isinstance(example, np.ndarray):
        values = kind_of_values(example, is_picture) if len(shape) > 1 else "numbers"
    elif not is_picture:
        raise ArchspecError(
            f"{source.name} holds pictures, but the network takes {dimensions(shape)}",
            "write input: [3, HEIGHT, WIDTH] for colour, or [1, HEIGHT, WIDTH] for grey",
        )
    return {
        "input_shape": settings.input_shape,
        "sample_shape": shape,
        "values": values,
        "fit": settings.fit,
        "crop_fraction": settings.crop_fraction,
        "interpolation": settings.interpolation,
        "columns": source.columns,
    }


def given_moments(normalize: Normalize, channels: int) -> dict[str, tuple[float, ...]]:
    """The record's `mean` and `std`, where they are not to be measured."""
    if isinstance(normalize, bool):
        return {}
    moments = {}
    for name, values in zip(("mean", "std"), normalize, strict=True):
        if (len(values), channels) == (3, 1):  # colour weights, given grey pictures
            values = [sum(values) / 3]
        if len(values) not in (1, channels):
            raise ArchspecError(
                f"normalize has {len(values)} values for {name}, "
                f"but the input has {counted(channels, 'channel')}"
            )
        moments[name] = tuple(map(float, values))
    if min(moments["std"]) <= 0:
        raise ArchspecError("the std of normalize must be greater than 0")
    return moments


def plain_preprocessing(
    input_shape: Shape,
    fit: Fit = "resize",
    normalize: Normalize = False,
    crop_fraction: float = 1.0,
    interpolation: Interpolation = "bilinear",
    classes: Sequence[str] = (),
) -> Preprocessing:
    """A record for a network that has no training data: a bare spec, or pretrained weights."""
    return Preprocessing.model_validate(
        {
            "input_shape": input_shape,
            "sample_shape": input_shape,
            "values": "bytes" if len(input_shape) == 3 else "numbers",
            "fit": fit,
            "crop_fraction": crop_fraction,
            "interpolation": interpolation,
            "classes": classes,
            **given_moments(normalize, input_shape[0]),
        }
    )
