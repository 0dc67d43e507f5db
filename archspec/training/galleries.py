"""Pictures of samples: a batch as the network saw it, and the worst mistakes."""

import io
from base64 import b64encode
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from PIL import Image
from torch import Tensor

from archspec.data import Preprocessing
from archspec.training import svg
from archspec.training.task import Task

SAMPLES = 24
_TILE, _GAP, _LINE, _TILES_A_ROW = 112, 14, 15, 8
_MASK_COLOURS = bytes.fromhex("202020 e69f00 56b4e9 009e73 f0e442 0072b2 d55e00 cc79a7 999999")
_IGNORED_PIXEL = 255


class _Sample(NamedTuple):
    pictures: list[Image.Image]
    captions: list[str]
    name: str = ""


def sample_batch(
    title: str, task: Task, data: Preprocessing, inputs: Tensor, targets: Tensor
) -> str:
    inputs, targets = inputs[:SAMPLES].cpu(), targets[:SAMPLES].cpu()
    if task.has_classes and targets.is_floating_point():  # mixup: show the larger part
        targets = targets.argmax(1)
    samples = [_Sample([picture], []) for picture in _pictures(data.to_pixels(inputs))]
    for sample, target in zip(samples, targets, strict=True):
        _describe(sample, task, data, target)
    return _gallery(title, samples)


def mistakes(
    title: str,
    task: Task,
    data: Preprocessing,
    names: Sequence[str],
    tensors: tuple[Tensor, Tensor, Tensor],
) -> str:
    """`tensors` are the inputs, targets and outputs of the named samples."""
    inputs, targets, outputs = tensors
    answers = task.choices(outputs) if task.has_classes else task.values(outputs)
    pictures = _pictures(data.to_pixels(inputs))
    samples = [_Sample([picture], [], name) for picture, name in zip(pictures, names, strict=True)]
    for index, sample in enumerate(samples):
        _describe(sample, task, data, targets[index].cpu(), "true: ")
        if task.kind == "reconstruction":
            sample.pictures.append(reconstruction(data, answers[index]))
        _describe(sample, task, data, answers[index].cpu(), "gave: ")
        if task.kind == "classification":
            sample.captions.append(f"{task.probabilities(outputs)[index].max():.0%} sure")
        sample.captions.append(PurePath(sample.name).name)
    columns = {"segmentation": " (image, truth, output)", "reconstruction": " (image, output)"}
    return _gallery(title + columns.get(task.kind, ""), samples)


def reconstruction(data: Preprocessing, values: Tensor) -> Image.Image:
    """The image that an autoencoder gives: pixels in [0, 1], or else standardised numbers."""
    if data.values != "numbers":
        data = data.model_copy(update={"mean": (0.0,), "std": (1.0,)})
    return _pictures(data.to_pixels(values))[0]


def _pictures(pixels: Tensor) -> list[Image.Image]:
    shown = pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0]
    return [Image.fromarray(picture) for picture in shown.contiguous().numpy()]


def _describe(
    sample: _Sample, task: Task, data: Preprocessing, target: Tensor, prefix: str = ""
) -> None:
    if task.kind == "classification":
        sample.captions.append(prefix + data.classes[int(target)])
    elif task.kind == "segmentation":
        colours = len(_MASK_COLOURS) // 3
        indices = (target % colours).masked_fill(target < 0, _IGNORED_PIXEL)
        mask = Image.fromarray(indices.byte().numpy())
        mask.putpalette(_MASK_COLOURS.ljust(3 * 256, b"\xff"))
        sample.pictures.append(mask)
    elif task.kind == "regression" and target.ndim == 1:
        sample.captions.append(prefix + ", ".join(f"{v:.4g}" for v in target[:4].tolist()))


def _gallery(title: str, samples: list[_Sample]) -> str:
    tiles, lines = len(samples[0].pictures), len(samples[0].captions)
    columns = min(len(samples), -(-_TILES_A_ROW // tiles))
    width, height = tiles * (_TILE + 2) + _GAP, _TILE + lines * _LINE + _GAP
    letters = int(tiles * _TILE / (11 * svg.LETTER_WIDTH))
    shapes = []
    for index, sample in enumerate(samples):
        row, column = divmod(index, columns)
        x, y = 20 + column * width, 48 + row * height
        for place, picture in enumerate(sample.pictures):
            box = {"x": x + place * (_TILE + 2), "y": y, "width": _TILE, "height": _TILE}
            tip = svg.tooltip(sample.name) if sample.name else ""
            shapes.append(svg.tag("image", tip, href=_embedded(picture), **box))
        for line, caption in enumerate(sample.captions, 1):
            middle, baseline = x + tiles * _TILE / 2, y + _TILE + line * _LINE - 2
            shapes.append(svg.text(svg.clipped(caption, letters), middle, baseline, size=11))
    rows = -(-len(samples) // columns)
    return svg.document(title, columns * width + 26, rows * height + 52, shapes)


def _embedded(picture: Image.Image) -> str:
    # Viewers blur what they enlarge, so small images are enlarged here.
    if (factor := 2 * _TILE // max(picture.size)) > 1:
        size = (picture.width * factor, picture.height * factor)
        picture = picture.resize(size, Image.Resampling.NEAREST)
    picture.thumbnail((2 * _TILE, 2 * _TILE))
    file = io.BytesIO()
    picture.save(file, "png", compress_level=3)
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
