"""The picture of one image's way through a network: filters, feature maps and Grad-CAM."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import torch
from PIL import Image, ImageOps

from archspec.views.pictures.engine import to_bytes
from archspec.views.pictures.frame import SLIDE
from archspec.views.pictures.lettering import clipped, flow, text_width
from archspec.views.pictures.scene import Mark, Scene, Text, rectangle
from archspec.views.pictures.theme import THEMES

_THEME = THEMES["light"]
_MARGIN, _LABELS, _GAP, _TOP = 36, 290, 10, 112
MOST_ROWS = 10
_SCALE = "blue is below zero, white is zero, red is above; each tile has its own scale"


class Band(NamedTuple):
    """One row of the sheet."""

    title: str
    about: str
    tiles: Sequence[Image.Image]  # the first few of `total`
    total: int
    is_vector: bool = False  # then its one tile is a long strip


def image_of(values: torch.Tensor) -> Image.Image:
    """Values from 0 to 1, as height×width or 3×height×width."""
    pixels = (values.nan_to_num().clamp(0, 1) * 255).round().byte()
    return Image.fromarray((pixels if pixels.ndim == 2 else pixels.permute(1, 2, 0)).numpy())


def signed_tile(values: torch.Tensor) -> Image.Image:
    """A 3-D map shows its middle slice, and a 1-D map is a strip."""
    plane = values[len(values) // 2] if values.ndim == 3 else values.reshape(-1, values.shape[-1])
    sizes = plane.abs().flatten()
    # A few extreme cells must not wash out all the others.
    top = sizes.kthvalue(len(sizes) - len(sizes) // 100).values
    top = (top if top > 0 else sizes.max()).clamp(min=1e-30)
    tile = ImageOps.colorize(image_of(plane / top / 2 + 0.5), "#08519c", "#b2182b", "#ffffff")
    return tile.resize((tile.width, min(max(1, tile.width // 4), 64))) if values.ndim == 1 else tile


def map_band(name: str, about: str, output: torch.Tensor) -> Band:
    maps = [output] if output.ndim == 1 else list(output)
    return Band(name, about, [signed_tile(one) for one in maps[:24]], len(maps), output.ndim == 1)


def filter_band(name: str, weight: torch.Tensor) -> Band:
    """Filters over three channels show in colour; others are summed over their channels."""
    if weight.ndim == 4 and weight.shape[1] == 3:
        scaled = (one / one.abs().max().clamp(min=1e-30) / 2 + 0.5 for one in weight[:24])
        return Band(name, "filters, in colour", list(map(image_of, scaled)), len(weight))
    about = "filters" if weight.shape[1] == 1 else "filters, channels summed"
    return Band(name, about, [signed_tile(one.sum(0)) for one in weight[:24]], len(weight))


def overlay(photo: Image.Image, heat: torch.Tensor) -> Image.Image:
    size = ImageOps.contain(photo, (400, 400)).size
    smooth = image_of(heat).resize(size, Image.Resampling.BICUBIC)
    colours = ImageOps.colorize(smooth, "#140b34", "#fcf068", "#d8433b")
    return Image.blend(photo.convert("RGB").resize(size), colours, 0.6)


def feature_sheet(title: str, subtitle: str, bands: Sequence[Band]) -> bytes:
    """A PNG that fits a slide if there are at most MOST_ROWS bands."""
    side = max(64, min(300, (SLIDE[1] - _TOP - 60) // len(bands) - _GAP))
    columns = (SLIDE[0] - 2 * _MARGIN - _LABELS + _GAP) // (side + _GAP)
    heads = [(clipped(title, 56), 30, True), (clipped(subtitle, 88), 20, False)]
    marks: list[Mark] = [
        Text(_MARGIN, 42 + 38 * row, text, _THEME.ink, size, bold, "start")
        for row, (text, size, bold) in enumerate(heads)
    ]
    pasted = []
    y, right = _TOP, _MARGIN + max(text_width(_SCALE, 16), *(text_width(*head) for head in heads))
    for band in bands:
        shown = band.tiles[:columns]
        names = flow([clipped(band.title, 40)], _LABELS - 16, size=19, bold=True)[:2]
        count = [f"first {len(shown)} of {band.total}"] * (len(shown) < band.total)
        lines = [*names, *flow([band.about, *count], _LABELS - 16, ", ", 16)]
        for row, line in enumerate(lines):
            middle, bold = y + side / 2 + 21 * (row - (len(lines) - 1) / 2), row < len(names)
            marks.append(Text(_MARGIN, middle, line, _THEME.ink, 19 if bold else 16, bold, "start"))
        for column, tile in enumerate(shown):
            scale = side / max(tile.size)
            size = (max(1, round(tile.width * scale)), max(1, round(tile.height * scale)))
            if band.is_vector:
                size = (min(columns, 6) * (side + _GAP) - _GAP, side // 2)
            corner = (_MARGIN + _LABELS + column * (side + _GAP), y + (side - size[1]) // 2)
            cells = Image.Resampling.NEAREST if size[0] > tile.width else Image.Resampling.BOX
            pasted.append((tile.resize(size, cells), corner))
            marks.append(rectangle(corner, size, _THEME.faint, None, 0, 0)._replace(width=2))
            right = max(right, corner[0] + size[0])
        y += side + _GAP
    marks.append(Text(_MARGIN, y + 18, _SCALE, _THEME.muted, 16, anchor="start"))
    page = (round(right) + _MARGIN, y + 50)
    scene = Scene(*page, [rectangle((0, 0), page, None, _THEME.paper, 0, 0), *marks])
    sheet = Image.open(io.BytesIO(to_bytes(scene, "png"))).convert("RGB")
    for tile, corner in pasted:
        sheet.paste(tile, corner)
    output = io.BytesIO()
    sheet.save(output, "png")
    return output.getvalue()
