"""Gathering the files, folders, pictures and arrays that a trained network is asked about."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from archspec.data.images import UnreadableError, is_image_name
from archspec.data.loading import wanted_by
from archspec.data.preprocessing import Preprocessing
from archspec.data.sources import ARRAY_SUFFIXES, TABLE_SUFFIXES, read_source
from archspec.data.sources.folders import files_under
from archspec.data.sources.objects import as_item, is_dataset, split_samples
from archspec.data.sources.samples import Samples, Source, image_files
from archspec.data.split import Split, build_splits
from archspec.data.values import Array, channels_last
from archspec.errors import ArchspecError


def load_inputs(items: Any, preprocessing: Preprocessing, progress: bool = True) -> Split:
    """Samples without labels, in the order given, fitted exactly as the training data was."""
    if isinstance(items, Iterator):  # such as Path.glob's
        items = list(items)
    is_list = isinstance(items, list | tuple)
    if not is_list or (items and all(isinstance(item, int | float) for item in items)):
        items = [items]
    parts = [_samples(item, preprocessing, progress) for item in items]
    if not parts:
        raise ArchspecError("there is nothing to predict", "give files, folders, images or arrays")
    samples = replace(parts[0], labels=None) if len(parts) == 1 else _joined(parts)
    if preprocessing.values == "numbers" and preprocessing.is_image:
        _refuse_pictures(samples)
    return build_splits(Source("the input", {"all": samples}), preprocessing, progress)[0]["all"]


def _refuse_pictures(samples: Samples) -> None:
    if isinstance(samples.inputs, list) and not isinstance(samples.item(0), np.ndarray):
        raise ArchspecError(
            f"{samples.name(0)} is a picture, but the run was trained on values that are not "
            "pixels, such as those of a Normalize transform",
            "give arrays that went through the same transform, or train without it",
        )


def _joined(parts: list[Samples]) -> Samples:
    inputs: list[Any] = []
    names: list[str] = []
    for part in parts:
        for position in range(len(part)):
            numbered = part.names == "input"
            names.append(f"input[{len(inputs)}]" if numbered else part.name(position))
            inputs.append(part.item(position))
    return Samples(inputs, None, names)


def _samples(item: Any, preprocessing: Preprocessing, progress: bool) -> Samples:
    if isinstance(item, str | os.PathLike):
        return _from_path(Path(item).expanduser(), preprocessing, progress)
    if is_dataset(item):
        return split_samples(item, "all")
    item = as_item(item)
    if isinstance(item, np.ndarray):
        return Samples(_as_batch(item, preprocessing), None, "input")
    return Samples([item], None, "input")


def _as_batch(array: Array, preprocessing: Preprocessing) -> Array:
    """The array itself if it is a batch, or a batch of one. An exact size settles any doubt."""
    shape = preprocessing.sample_shape
    sizes = {}
    for is_batch, batch in ((False, array[None]), (True, np.atleast_1d(array))):
        try:
            sizes[is_batch] = channels_last(batch, shape).shape[1:-1]
        except UnreadableError:
            continue
    flat_rows = array.shape[1:] == preprocessing.input_shape
    exact = [is_batch for is_batch, size in sizes.items() if size == shape[1:]]
    is_batch = flat_rows or (exact or list(sizes) or [array.ndim > len(shape)])[0]
    return array if is_batch and array.ndim else array[None]


def _from_path(path: Path, preprocessing: Preprocessing, progress: bool) -> Samples:
    if path.is_dir():
        try:
            files = [file for file in files_under(path) if is_image_name(file)]
        except OSError as error:
            raise ArchspecError(f"cannot read {error.filename}: {error.strerror}") from None
        if not files:
            raise ArchspecError(f"there are no images in {path}")
        return image_files(files)
    if path.suffix.lower() not in TABLE_SUFFIXES + ARRAY_SUFFIXES:
        return image_files([str(path)])
    splits = read_source(path, wanted_by(preprocessing, False), progress).splits
    parts = list(splits.values())
    if path.suffix.lower() in TABLE_SUFFIXES:  # every row in the file's order, whatever its split
        return Samples(parts[0].inputs, None, parts[0].names)
    if len(parts) == 1:
        inputs = _as_batch(np.asarray(parts[0].inputs), preprocessing)
        return Samples(inputs, None, str(path))
    return _joined([replace(part, names=f"{path}:{part.names}") for part in parts])
