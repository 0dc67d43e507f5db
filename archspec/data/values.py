"""What an array's axes and values mean: which axis holds channels, and which value is white."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from archspec.data.images import UnreadableError
from archspec.data.wording import dimensions

Array = NDArray[Any]
# Pixels kept as bytes; pixels that came as fractions of 255 or of 1; anything else.
Values = Literal["bytes", "0..255", "0..1", "numbers"]

_PICTURE_CHANNELS = (1, 3, 4)
_LEAST_SIDE = 8  # four measurements are no picture of 2×2
_BLOCK = 1 << 22


def square_picture(count: int) -> tuple[int, int, int] | None:
    """The square grey or RGB picture that has `count` values."""
    for channels in (1, 3) if count > 0 else ():
        side = math.isqrt(count // channels)
        if channels * side * side == count and side >= _LEAST_SIDE:
            return channels, side, side
    return None


def channels_last(batch: Array, wanted: tuple[int, ...]) -> Array:
    """A view of a batch, in whichever layout it came, as samples × positions × channels."""
    shape, (channels, *size) = batch.shape[1:], wanted
    if not size:
        if math.prod(shape) == channels:
            return batch.reshape(len(batch), channels)
    elif len(shape) == 1 and shape[0] == math.prod(wanted):
        return np.moveaxis(batch.reshape(len(batch), *wanted), 1, -1)
    elif len(shape) == 1 and len(size) == 2:
        if picture := square_picture(shape[0]):
            return np.moveaxis(batch.reshape(len(batch), *picture), 1, -1)
    elif len(shape) == len(size):
        if channels == 1 or (len(size) == 2 and channels == 3):
            return batch[..., None]
    elif len(shape) == len(wanted):
        if shape == wanted:
            return np.moveaxis(batch, 1, -1)
        convertible = _PICTURE_CHANNELS if len(size) == 2 and channels in (1, 3) else ()
        for possible in ((channels,), convertible):
            if shape[-1] in possible:
                return batch
            if shape[0] in possible:
                return np.moveaxis(batch, 1, -1)
    raise UnreadableError(
        f"a sample is {dimensions(shape)}, but the network takes {dimensions(wanted)}"
    )


def is_whole(array: Array) -> bool:
    if array.dtype.kind != "f":
        return True
    rows = max(1, _BLOCK // max(1, array[:1].size))  # in blocks, to need no second copy
    blocks = (array[start : start + rows] for start in range(0, len(array), rows))
    return all((block == np.rint(block)).all() for block in blocks)


def kind_of_values(array: Array, is_picture: bool) -> Values:
    if array.dtype == np.uint8:
        return "bytes"
    if not is_picture or not array.min() >= 0:
        return "numbers"
    high = array.max()
    if high <= 1:
        return "0..1"
    if 128 <= high <= 255:
        return "bytes" if is_whole(array) else "0..255"
    return "numbers"


def white_of(array: Array, values: Values) -> int:
    """The value of white in a channels-last batch, for a network trained on `values`."""
    if values == "numbers":
        return 1
    if array.dtype == np.uint8:
        return 255
    low, high = float(array.min()), float(array.max())
    if low < -0.25 or high > 255.5:
        raise UnreadableError(
            f"the values run from {low:g} to {high:g}, but the network takes pixels, "
            "from 0 to 255 or from 0 to 1, and normalises them itself"
        )
    # Resampling and noise overshoot a little, so the training data's own scale gets the benefit.
    if values == "0..1":
        return 1 if high <= 32 else 255
    is_fractional_picture = array.ndim == 4 and array.dtype.kind in "fb"
    return 1 if is_fractional_picture and high <= 1.25 else 255


def stored(array: Array, white: int, values: Values) -> Array:
    """The array as it is kept: bytes, or float32 with pixels in [0, 1]."""
    if values == "bytes" and array.dtype == np.uint8:
        return array
    with np.errstate(over="ignore"):
        numbers = array.astype(np.float32, copy=False)
    if not np.isfinite(numbers).all():
        raise UnreadableError("some of its values are NaN or infinite")
    if values == "bytes":
        return np.rint(numbers * (255 // white)).clip(0, 255).astype(np.uint8)
    return numbers if white == 1 else numbers / np.float32(white)
