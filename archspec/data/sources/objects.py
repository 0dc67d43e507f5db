"""Data given as Python objects: arrays, lists of pictures, Datasets, and splits of those."""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, IterableDataset

from archspec.data.machine import memory_allowance
from archspec.data.sources.arrays import array_samples, as_array, keyed_splits, label_array
from archspec.data.sources.samples import Role, Samples, Source, role_named
from archspec.errors import ArchspecError

_INPUT_KEYS = ("image", "img", "pixel_values", "input", "x")
_LABEL_KEYS = ("label", "labels", "target", "mask", "y")
_PROBES = 16


@contextmanager
def random_state_kept() -> Iterator[None]:
    """Let a Dataset draw from the global generators and leave no trace in them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def seed_globally(*key: int) -> None:
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


def as_item(value: Any) -> Any:
    """A path as text, a PIL image, or an array."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, Image.Image):
        return value
    array = as_array(value, "the parts of a sample")
    if array.dtype.kind not in "biuf" or not array.size:
        raise ArchspecError(
            f"cannot use a {type(value).__name__} as a sample",
            "give an image file's path, a PIL image, an array or a tensor",
        )
    return array


def _input_and_label(entry: Any) -> tuple[Any, Any]:
    if isinstance(entry, Mapping):
        inputs = [entry[key] for key in _INPUT_KEYS if key in entry]
        if not inputs:
            raise ArchspecError(f"the Dataset's items have none of {', '.join(_INPUT_KEYS)}")
        entry = (inputs[0], next((entry[key] for key in _LABEL_KEYS if key in entry), None))
    if not isinstance(entry, tuple | list):
        entry = (entry,)
    if len(entry) > 2:
        raise ArchspecError(f"the Dataset's items have {len(entry)} parts", "give (input, label)")
    label = entry[1] if len(entry) == 2 else None
    return as_item(entry[0]), None if label is None else as_array(label, "the parts of a label")


class _DatasetInputs:
    """The inputs of a Dataset that is read anew for each batch."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, row: int) -> Any:
        return _input_and_label(self._dataset[row])[0]


def _is_random(dataset: Any, role: Role) -> bool:
    """Whether reading an item twice gives two inputs; keeping one would freeze the transforms."""
    differs = False
    for probe in range(_PROBES if len(dataset) else 0):
        row = probe * len(dataset) // _PROBES
        (first, label), (second, label_again) = (_input_and_label(dataset[row]) for _ in range(2))
        if not np.array_equal(label, label_again):
            raise ArchspecError(
                f"the label of {role}[{row}] changes each time that it is read",
                "drop the Dataset's random transforms and use train.augment, which moves masks too",
            )
        differs = differs or not np.array_equal(first, second)
    return differs


def _size(item: Any) -> int:
    if isinstance(item, Image.Image):
        return 4 * item.width * item.height
    return int(item.nbytes) if isinstance(item, np.ndarray) else 0


def _dataset_samples(dataset: Any, role: Role) -> Samples:
    indexed = not isinstance(dataset, IterableDataset)
    if indexed and not hasattr(dataset, "__len__"):
        raise ArchspecError("the Dataset has no length", "give its class a __len__ method")
    room = memory_allowance() // 2  # the items and their stack exist side by side
    inputs, labels = [], []
    with random_state_kept():
        seed_globally(0)
        is_random = indexed and _is_random(dataset, role)
        for entry in (dataset[row] for row in range(len(dataset))) if indexed else dataset:
            item, label = _input_and_label(entry)
            labels.append(label)
            room -= _size(item)
            if room >= 0 and not is_random:
                inputs.append(item.copy() if isinstance(item, Image.Image) else item)
            elif not indexed:
                raise ArchspecError(
                    "the IterableDataset does not fit in memory",
                    "give a Dataset with __len__ and __getitem__, which can be streamed",
                )
    given = None if not labels or labels[0] is None else labels
    if len(inputs) == len(labels):
        return _samples(inputs, given, role)
    lazy = cast(Sequence[Any], _DatasetInputs(dataset))
    known = None if given is None else label_array(given, len(labels), role)
    return Samples(lazy, known, role, is_random=is_random)


def _samples(inputs: Any, labels: Any, role: Role) -> Samples:
    where = "the data" if role == "all" else f"the {role} data"
    stem = "data" if role == "all" else role
    if isinstance(inputs, list | tuple):
        items = [as_item(value) for value in inputs]
        shapes = {getattr(item, "shape", None) for item in items}
        if None in shapes or len(shapes) > 1:
            names = [x if isinstance(x, str) else f"{stem}[{row}]" for row, x in enumerate(items)]
            known = None if labels is None else label_array(labels, len(items), where)
            return Samples(items, known, names)
        inputs = items
    return array_samples(stem, inputs, labels, where)


def is_dataset(value: Any) -> bool:
    plain = isinstance(value, str | bytes | list | tuple | Mapping) or hasattr(value, "__array__")
    indexed = hasattr(value, "__getitem__") and hasattr(value, "__len__")
    return isinstance(value, Dataset | DataLoader) or (indexed and not plain)


def split_samples(value: Any, role: Role) -> Samples:
    """One split: a Dataset, `x`, `(x, y)`, or a list of (input, label) pairs."""
    if isinstance(value, DataLoader):
        if len(cast(Any, value.sampler)) != len(cast(Any, value.dataset)):
            raise ArchspecError("the DataLoader samples part of its Dataset", "give a Subset")
        value = value.dataset
    if is_dataset(value) or (isinstance(value, list) and value and isinstance(value[0], tuple)):
        return _dataset_samples(value, role)
    if isinstance(value, tuple) and len(value) == 2:
        return _samples(*value, role)
    if isinstance(value, list) or hasattr(value, "__array__"):
        return _samples(value, None, role)
    raise ArchspecError(
        f"cannot use a {type(value).__name__} as data",
        "give a name, a path, (x, y), a Dataset, or a dict with train, val and test",
    )


def _is_inputs_and_labels(parts: list[Any]) -> bool:
    """Two samples have one rank, but `[x, y]` has a label for each row."""
    shapes = [getattr(part, "shape", ()) for part in parts[:3]]
    return len(shapes) == 2 and len(shapes[0]) > 1 and shapes[1] == shapes[0][:1]


def _by_role(value: Any) -> dict[Role, Any]:
    if isinstance(value, Mapping):
        roles = {role_named(str(key)): part for key, part in value.items()}
        if roles and None not in roles:
            return {role: part for role, part in roles.items() if role and part is not None}
        keyed = keyed_splits(map(str, value), "the data")
        return {
            role: (value[keys["x"]], value[keys["y"]] if "y" in keys else None)
            for role, keys in keyed.items()
        }
    is_list = isinstance(value, list) and bool(value)
    if is_list and (_is_inputs_and_labels(value) or all(map(is_dataset, value))):
        value = tuple(value)  # random_split gives a list
    is_split = isinstance(value, tuple) and all(
        is_dataset(part) or (isinstance(part, tuple) and len(part) == 2) for part in value
    )
    if is_split and len(value) == 2:
        return {"train": value[0], "test": value[1]}
    if is_split and len(value) == 3:
        return {"train": value[0], "validation": value[1], "test": value[2]}
    return {"all": value}


def read_objects(value: Any) -> Source:
    parts = _by_role(value)
    splits = {role: split_samples(part, role) for role, part in parts.items()}
    if not splits:
        raise ArchspecError("the data has no samples")
    main: Role = "train" if "train" in splits else next(iter(splits))
    names = tuple(map(str, getattr(parts[main], "classes", ())))
    labels = splits[main].labels
    # A target_transform can merge or renumber classes, after which the names no longer apply.
    fits = labels is not None and np.array_equal(np.unique(labels), np.arange(len(names)))
    return Source("the data", splits, class_names=names if fits else ())
