"""Reading a network's outputs as labels, numbers, masks or images."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from archspec.data import Preprocessing, Split
from archspec.training.evaluation import not_finite
from archspec.training.galleries import reconstruction
from archspec.training.task import Task


@dataclass(frozen=True)
class Prediction:
    """A classifier fills `label`, `probability` and `top`; other tasks, `values` or `image`."""

    file: str
    label: str | None = None
    probability: float | None = None
    top: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    values: list[Any] | None = None
    image: Image.Image | None = None  # a mask at the picture's own size, or a reconstruction


def gives_images(task: Task, data: Preprocessing) -> bool:
    is_flat_mask = task.kind == "segmentation" and len(task.shape) == 3
    return is_flat_mask or (task.kind == "reconstruction" and data.is_image)


def interpret(
    task: Task, data: Preprocessing, split: Split, indices: list[int], outputs: Tensor, top: int
) -> Iterator[Prediction]:
    names = [split.name(index) for index in indices]
    for name, is_finite in zip(names, outputs.isfinite().flatten(1).all(1).tolist(), strict=True):
        if not is_finite:
            raise not_finite(name)
    if task.kind == "classification":
        ranks = task.ranking(outputs, top)
        chances = task.probabilities(outputs).gather(1, ranks).tolist()
        for name, row, row_chances in zip(names, ranks.tolist(), chances, strict=True):
            best = tuple((data.classes[i], p) for i, p in zip(row, row_chances, strict=True))
            yield Prediction(name, *best[0], top=best)
    elif task.kind == "segmentation" and not gives_images(task, data):
        codes = torch.tensor([int(name) for name in data.classes])
        for name, mask in zip(names, task.choices(outputs).cpu(), strict=True):
            yield Prediction(name, values=codes[mask].tolist())
    elif task.kind == "segmentation":
        for name, index, mask in zip(names, indices, task.choices(outputs), strict=True):
            yield Prediction(name, image=data.mask_image(mask, split.original_size(index)))
    elif gives_images(task, data):
        for name, values in zip(names, task.values(outputs), strict=True):
            yield Prediction(name, image=reconstruction(data, values))
    else:
        for name, values in zip(names, task.values(outputs).cpu(), strict=True):
            if task.kind == "reconstruction" and data.values == "numbers":
                columns = values.reshape(data.sample_shape).movedim(0, -1)
                restored = columns * values.new_tensor(data.std) + values.new_tensor(data.mean)
                values = restored.movedim(-1, 0).reshape(values.shape)
            yield Prediction(name, values=values.tolist())
