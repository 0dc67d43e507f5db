"""Decoding a picture as a viewer shows it: upright, 8 bits a channel, on white."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from archspec.errors import ArchspecError

Size = tuple[int, ...]  # height before width, as in shapes

# HEIC is listed so that such photos are named as unreadable, not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"),
    *(".avif", ".pbm", ".pgm", ".ppm", ".heic", ".heif"),
)
# Pillow knows more, among them formats that start other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# JPEG's own shrinking is coarse, so the last factor of two is left to the real filter.
_DRAFT_MARGIN = 2


class UnreadableError(ArchspecError):
    """One sample cannot be used; the message gives the cause without the sample's name."""


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


@contextmanager
def opened(picture: str | Image.Image) -> Iterator[Image.Image]:
    """The picture, not yet decoded. Whatever goes wrong inside becomes an UnreadableError."""
    limit = Image.MAX_IMAGE_PIXELS
    try:
        if isinstance(picture, Image.Image):
            yield picture
            return
        with Image.open(picture, formats=_FORMATS) as image:
            if limit and image.width * image.height > limit:
                raise Image.DecompressionBombError
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableError(f"it has more than Pillow's limit of {limit:,} pixels") from None
    except UnidentifiedImageError:
        empty = Path(str(picture)).stat().st_size == 0
        cause = "the file is empty" if empty else "not a JPEG, PNG, WebP, BMP, TIFF or GIF image"
        raise UnreadableError(cause) from None
    except (ArchspecError, MemoryError):
        raise
    except Exception as error:  # decoders raise many types for damaged files
        raise UnreadableError(getattr(error, "strerror", None) or str(error)) from None


def _orientation(image: Image.Image) -> Any:
    if image.format == "PNG":
        image.load()  # its EXIF may come last, and a fault in the pixels must not be hidden below
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # viewers show a photo whose EXIF is broken
        return None


def _is_sideways(image: Image.Image) -> bool:
    # Pillow turns a TIFF upright by itself, and gives the turned size from the start.
    return image.format != "TIFF" and _orientation(image) in _SIDEWAYS


def upright_size(image: Image.Image) -> Size:
    return image.size if _is_sideways(image) else image.size[::-1]


def upright(image: Image.Image) -> Image.Image:
    # Not ImageOps.exif_transpose, which also rewrites the metadata and fails where that is odd.
    image.load()
    turn = _TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def decode(
    picture: str | Image.Image, needed: Callable[[Size], Size] | None = None, alpha: bool = False
) -> tuple[NDArray[np.uint8], Size]:
    """Height × width × channels pixels (grey, RGB, or RGBA if asked), and the full upright size.

    `needed` says to what size the caller will scale a picture of a given size. A JPEG that is
    far larger is then decoded at a half, a quarter or an eighth, which is several times faster.
    """
    if getattr(picture, "tile", None) and (path := getattr(picture, "filename", None)):
        first_frame = isinstance(picture, Image.Image) and picture.tell() == 0
        if first_frame and Path(path).is_file():
            picture = str(path)  # still undecoded: treat it exactly as its file
    with opened(picture) as image:
        _scale_transparent_colour(image)  # first: looking for a PNG's EXIF decodes it
        size = upright_size(image)
        if needed and isinstance(picture, str):
            height, width = (side * _DRAFT_MARGIN for side in needed(size))
            image.draft(None, (height, width) if _is_sideways(image) else (width, height))
        pixels = np.array(_flattened(upright(image), alpha))
    return pixels.reshape(*pixels.shape[:2], -1), size


def _scale_transparent_colour(image: Image.Image) -> None:
    """Pillow scales these PNGs' pixels to 8 bits, but not the colour that means transparent."""
    tiles, colour = getattr(image, "tile", None), image.info.get("transparency")
    if image.format != "PNG" or colour is None or not tiles:
        return
    if tiles[0].args == "RGB;16B":
        image.info["transparency"] = tuple(value >> 8 for value in colour)
    elif (white := {"L;2": 3, "L;4": 15}.get(tiles[0].args)) and colour <= white:
        image.info["transparency"] = colour * 255 // white


def _flattened(image: Image.Image, alpha: bool) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _eight_bit_grey(image)
    if alpha:
        return image.convert("RGBA")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Scale deep grey to 8 bits, where Pillow's `convert` would clip it to white."""
    values: NDArray[Any] = np.asarray(image)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise UnreadableError("some of its pixels are NaN or infinite")
    sixteen_bits = image.mode.startswith("I;16") or image.format == "PPM"
    whites = (65535,) if sixteen_bits else (1, 255, 65535) if image.mode == "F" else (255, 65535)
    white = next((white for white in whites if low >= 0 and high <= white), None)
    if white is None:
        raise UnreadableError(
            f"its values run from {low:g} to {high:g}, which are no pixels; put such data in a .npz"
        )
    grey = Image.fromarray(np.rint(values * np.float32(255 / white)).astype(np.uint8))
    if (colour := image.info.get("transparency")) is not None:
        grey.putalpha(Image.fromarray(values != colour))
    return grey
