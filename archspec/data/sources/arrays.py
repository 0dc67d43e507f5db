"""Arrays, from Python or from .npz and .npy files."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from archspec.data.machine import available_memory
from archspec.data.sources.samples import Role, Samples, role_named
from archspec.data.values import Array
from archspec.data.wording import dimensions, megabytes, some
from archspec.errors import ArchspecError

_CONTENTS = {
    **dict.fromkeys(("x", "images", "image", "data", "inputs", "features"), "x"),
    **dict.fromkeys(("y", "labels", "label", "targets", "target", "masks", "mask"), "y"),
}
_KEYS_HINT = "name the arrays x_train, y_train, x_test and y_test, or just x and y"


def as_array(value: Any, what: str) -> Array:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    try:
        return np.asarray(value)
    except ValueError:
        raise ArchspecError(f"{what} are not all of one shape") from None


def label_array(labels: Any, count: int, where: str) -> Array:
    array = as_array(labels, f"the labels of {where}")
    if array.dtype.kind == "O":  # as pandas holds text
        array = as_array(array.tolist(), f"the labels of {where}")
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if array.dtype.kind not in "biufU":
        raise ArchspecError(f"the labels of {where} are not all numbers or all text")
    if array.shape[:1] != (count,):
        found = len(array) if array.ndim else 1
        raise ArchspecError(f"{where} has {count:,} samples but {found:,} labels")
    if array.dtype.kind == "U" and array.size != count:
        raise ArchspecError(f"{where} has several text labels for each sample, not one")
    return array


def array_samples(stem: str, inputs: Any, labels: Any, where: str) -> Samples:
    array = as_array(inputs, f"the samples of {where}")
    if array.dtype.kind not in "biuf":
        raise ArchspecError(f"the samples of {where} must be real numbers, not {array.dtype}")
    if not array.ndim or not array.size:
        raise ArchspecError(f"{where} has no samples: its shape is {dimensions(array.shape)}")
    return Samples(array, None if labels is None else label_array(labels, len(array), where), stem)


def keyed_splits(keys: Iterable[str], where: str) -> dict[Role, dict[str, str]]:
    """Sort keys such as x_train or test_labels: for each split, the key of its "x" and its "y"."""
    keys = list(keys)
    splits: dict[Role, dict[str, str]] = {}
    for key in keys:
        words = re.split(r"[\W_]+", key.lower())
        roles = [role for word in words if (role := role_named(word))]
        contents = [_CONTENTS[word] for word in words if word in _CONTENTS]
        if len(contents) == 1 and len(words) == 1 + len(roles[:1]):
            split = splits.setdefault(roles[0] if roles else "all", {})
            if (first := split.setdefault(contents[0], key)) != key:
                raise ArchspecError(f"{where} has both {first} and {key}", _KEYS_HINT)
    if not splits and len(keys) == 1:
        return {"all": {"x": keys[0]}}
    mixed = "all" in splits and "train" in splits
    if not splits or mixed or any("x" not in split for split in splits.values()):
        raise ArchspecError(
            f"cannot tell the samples from the labels in {where}: "
            f"it has {some(keys, 8) or 'nothing'}",
            _KEYS_HINT,
        )
    return splits


def _samples_by_key(arrays: Mapping[str, Any], where: str) -> dict[Role, Samples]:
    splits = {}
    for role, keys in keyed_splits(arrays, where).items():
        labels = arrays[keys["y"]] if "y" in keys else None
        name = keys["x"]
        splits[role] = array_samples(name, arrays[name], labels, f"{name} in {where}")
    return splits


def read_array_file(path: Path) -> dict[Role, Samples]:
    try:
        if path.suffix.lower() == ".npy":
            return {"all": array_samples(path.name, np.load(path, mmap_mode="r"), None, str(path))}
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > (free := available_memory()):
            raise ArchspecError(
                f"{path} unpacks to {megabytes(size)}, but {megabytes(free)} of memory is free",
                "save the samples as image files, or pass np.memmap arrays from Python",
            )
        with np.load(path) as arrays:
            return _samples_by_key(arrays, str(path))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "Object arrays" in str(error) or "Python objects" in str(error):
            raise ArchspecError(
                f"{path} holds Python objects, and loading those could run code",
                "save plain arrays of numbers or text",
            ) from None
        raise ArchspecError(f"{path} is cut short, damaged or no NumPy file") from None
