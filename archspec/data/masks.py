"""Segmentation masks: their pixel values, and the classes that those stand for."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from archspec.data.fitting import VOID
from archspec.data.images import UnreadableError, opened, upright
from archspec.data.wording import some

Codes = NDArray[np.int64]
_COLOUR = 1 << 32  # added to 0xRRGGBB, to keep colours apart from grey values


def mask_codes(path: str) -> Codes:
    """One number for each pixel: its grey value, its palette index, or its colour."""
    with opened(path) as file:
        image = upright(file)
        if file.format == "JPEG":
            return _two_tones(np.asarray(image.convert("L")))
        if image.mode in ("1", "LA") or (image.mode == "P" and _has_grey_palette(image)):
            image = image.convert("L")
        if len(image.getbands()) == 1:
            return np.asarray(image).astype(np.int64)
        red, green, blue = np.moveaxis(np.asarray(image.convert("RGB")).astype(np.int64), -1, 0)
    colours: Codes = _COLOUR + (red << 16 | green << 8 | blue)
    return np.where((red == green) & (red == blue), red, colours)


def _has_grey_palette(image: Image.Image) -> bool:
    """Optimisers and GIF writers reorder a grey mask's palette, so its indices mean nothing."""
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    return bool((colours == colours[:, :1]).all())


def _two_tones(grey: NDArray[np.uint8]) -> Codes:
    if ((grey > 48) & (grey < 208)).mean() > 0.02 or 0 < grey.max() <= 48:
        raise UnreadableError("JPEG blurs a mask's values; only black and white can be restored")
    return np.where(grey >= 128, 255, 0)


def code_name(code: int) -> str:
    return f"#{code - _COLOUR:06x}" if code >= _COLOUR else str(code)


def _code(name: str) -> int:
    return _COLOUR + int(name[1:], 16) if name.startswith("#") else int(name)


def void_code(codes: Sequence[int]) -> int | None:
    """By custom, 255 or a negative value beside small class numbers marks unlabelled pixels."""
    if len(codes) > 2 and codes[0] < 0 <= codes[1]:
        return codes[0]
    if len(codes) > 2 and codes[-1] == 255 and codes[-2] < max(32, 2 * len(codes)):
        return 255
    return None


def class_indices(codes: Codes, classes: Sequence[str], void: str | None) -> NDArray[np.uint8]:
    names = [*classes, void] if void else classes
    known = np.array([_code(name) for name in names])
    order = known.argsort()
    found = order[np.searchsorted(known, codes, sorter=order).clip(max=len(known) - 1)]
    if (strange := known[found] != codes).any():
        values = some([code_name(code) for code in np.unique(codes[strange]).tolist()])
        raise UnreadableError(f"its mask has values that no training mask has: {values}")
    return np.where(found < len(classes), found, VOID).astype(np.uint8)


def mask_picture(indices: NDArray[np.uint8], classes: Sequence[str]) -> Image.Image:
    codes = np.array([_code(name) for name in classes])
    if codes.max() < _COLOUR:
        return Image.fromarray(codes.astype(np.uint8 if codes.max() < 256 else np.uint16)[indices])
    colours = np.where(codes < _COLOUR, codes * 0x010101, codes - _COLOUR)
    palette = (colours[:, None] >> np.array([16, 8, 0]) & 255).astype(np.uint8)
    return Image.fromarray(palette[indices])
