"""What the labels are (classes, numbers, masks or none), and their encoding as tensors."""

import math
import re
import unicodedata
from typing import Any

import numpy as np
import torch
from torch import Tensor

from archspec.data.fitting import VOID
from archspec.data.images import UnreadableError
from archspec.data.machine import in_threads
from archspec.data.masks import code_name, mask_codes, void_code
from archspec.data.preprocessing import DataSettings, Preprocessing, Shape, TargetKind
from archspec.data.sources.samples import Samples, Source
from archspec.data.values import Array, channels_last, is_whole
from archspec.data.wording import counted, dimensions, some
from archspec.errors import ArchspecError

_LARGEST = np.finfo(np.float32).max
_FEW_CLASSES = 20


def is_map(output_shape: Shape) -> bool:
    return math.prod(output_shape[1:]) > 1


def may_reconstruct(settings: DataSettings) -> bool:
    """Whether the output is shaped like the input, or like the input flattened."""
    output, size = tuple(settings.output_shape), math.prod(settings.input_shape)
    if is_map(output):
        return output == tuple(settings.input_shape)
    return output[0] == size > 1 and settings.prefer != "classes"


def _is_one_hot(labels: Array) -> bool:
    rows = labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind != "U"
    return rows and bool(((labels == 0) | (labels == 1)).all() and (labels.sum(1) == 1).all())


def class_labels(labels: Array) -> Array:
    """One label a sample, from a column or from one-hot rows."""
    if _is_one_hot(labels):
        return np.asarray(labels.argmax(1))
    return labels.reshape(-1) if labels.size == len(labels) else labels


def _check_finite(samples: Samples) -> None:
    labels = samples.labels
    if labels is not None and labels.dtype.kind == "f":
        bad = np.flatnonzero(~(np.abs(labels) <= _LARGEST).reshape(len(labels), -1).all(1))
        if len(bad):
            names = some([samples.name(position) for position in bad.tolist()])
            raise ArchspecError(f"the label is NaN or infinite for {names}")


def target_kind(source: Source, samples: Samples, settings: DataSettings) -> TargetKind:
    output, labels = settings.output_shape, samples.labels
    _check_finite(samples)
    if labels is None:
        if may_reconstruct(settings):
            return "none"
        raise ArchspecError(
            f"{source.name} has no labels, and the network's output ({dimensions(output)}) "
            f"is not shaped like its input ({dimensions(settings.input_shape)})",
            f"if {source.columns[-1]} is the label, write input: [{len(source.columns) - 1}]"
            if source.columns and len(settings.input_shape) == 1
            else "put images in one folder for each class, or in images/ beside masks/; "
            "a table needs a `label` column, and arrays need y",
        )
    if is_map(output):
        return _kind_for_map(source, samples, labels, settings)
    if samples.labels_are_mask_files or math.prod(labels.shape[2:]) > 1:
        raise ArchspecError(
            f"{source.name} has a map for each sample, but the network's output is "
            f"{dimensions(output)}",
            "segmentation needs a network that ends in a map, such as a U-Net",
        )
    plain, size = class_labels(labels), output[0]
    if plain.ndim > 1:
        return "numbers"
    named = plain.dtype.kind == "U" or bool(source.class_names)
    if may_reconstruct(settings) and len(np.unique(plain)) != size:
        return "none"
    if named or _is_one_hot(labels):
        return "classes"
    if not is_whole(plain) or (settings.prefer == "numbers" and size == 1):
        return "numbers"
    if size == 1 and settings.prefer != "classes" and len(np.unique(plain)) > 2:
        return "numbers"
    return "classes"


def _kind_for_map(
    source: Source, samples: Samples, labels: Array, settings: DataSettings
) -> TargetKind:
    if samples.labels_are_mask_files:
        return "masks"
    if class_labels(labels).ndim == 1:
        if may_reconstruct(settings):
            return "none"
        raise ArchspecError(
            f"{source.name} has one label for each sample, but the network's output is a map "
            f"of {dimensions(settings.output_shape)}",
            "end the network with fc or global_avgpool; "
            "an autoencoder's output must have the shape of its input",
        )
    if settings.prefer == "numbers" or not is_whole(labels):
        return "numbers"
    # Clean pictures as the targets of noisy ones have far more values than masks do.
    is_picture = may_reconstruct(settings) and len(np.unique(labels[:64])) > 64
    return "numbers" if is_picture and settings.prefer != "classes" else "masks"


def _label_names(source: Source, samples: Samples) -> tuple[list[str], Array]:
    """The names of the distinct labels, and for each sample the position of its own."""
    assert samples.labels is not None
    _check_finite(samples)
    labels = class_labels(samples.labels)
    if labels.ndim > 1 or not is_whole(labels):
        raise ArchspecError(f"the labels of {source.name} are not classes, as {samples.name(0)}'s")
    distinct, positions = np.unique(labels, return_inverse=True)
    if labels.dtype.kind == "U":
        return [unicodedata.normalize("NFC", name) for name in distinct.tolist()], positions
    known = dict(enumerate(source.class_names))
    return [known.get(int(label), str(int(label))) for label in distinct], positions


def _class_order(names: list[str]) -> list[str]:
    """Sorted as torchvision's ImageFolder sorts, except that 2 comes before 10."""
    numbered = all(re.fullmatch(r"-?\d{1,18}", name) for name in names)
    return sorted(set(names), key=lambda name: (int(name) if numbered else 0, name))


def _classes(source: Source, samples: Samples, output_size: int) -> tuple[str, ...]:
    if source.class_names:
        return source.class_names
    assert samples.labels is not None
    if _is_one_hot(samples.labels):
        return tuple(source.label_columns or map(str, range(samples.labels.shape[1])))
    names = _class_order(_label_names(source, samples)[0])
    if len(names) < 2:
        raise ArchspecError(
            f"every training sample in {source.name} is of one class, {names[0]}",
            "give the folder that holds one folder for each class, or labels of two or more",
        )
    if samples.labels.dtype.kind == "U" or len(names) == output_size:
        return tuple(names)
    if len(names) > max(_FEW_CLASSES, len(samples) / 2):
        raise ArchspecError(
            f"the labels of {source.name} look like amounts, not classes: "
            f"{len(samples):,} samples have {len(names):,} different numbers",
            f"to predict an amount, end the network with fc: 1; for classes, fc: {len(names)}",
        )
    # Numbers that end at the network's last output are its outputs, also if a few never occur.
    outputs = [str(number) for number in range(output_size)]
    numbered = names[-1] == outputs[-1] and 2 * len(names) > output_size
    return tuple(outputs if numbered and set(names) <= set(outputs) else names)


def mask_array(labels: Array, axes: int) -> Array:
    """Masks without a channel axis, from masks with one of size 1 or from one-hot masks."""
    if labels.ndim == axes + 1:
        return labels
    for axis in (-1, 1) if labels.ndim == axes + 2 else ():
        if labels.shape[axis] == 1:
            return labels.squeeze(axis)
    for axis in (-1, 1) if labels.ndim == axes + 2 else ():
        if labels.min() >= 0 and (labels.sum(axis) == 1).all():
            return np.asarray(labels.argmax(axis))
    raise ArchspecError(f"a mask is {dimensions(labels.shape[1:])}, not one class a position")


def _mask_values(path: str) -> Array:
    try:
        return np.unique(mask_codes(path))[: VOID + 2]
    except UnreadableError:
        return np.empty(0, np.int64)  # named later, with every other unreadable file


def _mask_classes(source: Source, samples: Samples, axes: int) -> dict[str, Any]:
    assert samples.labels is not None
    if samples.labels_are_mask_files:
        found = np.concatenate(list(in_threads(_mask_values, samples.labels.tolist())))
    else:
        found = mask_array(samples.labels, axes)
    codes = [int(code) for code in np.unique(found)]
    void = void_code(codes)
    names = tuple(code_name(code) for code in codes if code != void)
    if len(names) > VOID or len(names) == 1:
        raise ArchspecError(
            f"the masks of {source.name} have {counted(len(names), 'value')}: {some(names)}",
            f"masks need 2 to {VOID} values, one for each class: save them as PNG, unsmoothed",
        )
    return {"classes": names or ("0", "255"), "void": None if void is None else str(void)}


def describe_targets(
    source: Source, samples: Samples, kind: TargetKind, settings: DataSettings
) -> dict[str, Any]:
    """The fields of the preprocessing record that say what the labels are."""
    fields: dict[str, Any] = {"target": kind, "target_names": source.label_columns}
    output = tuple(settings.output_shape)
    if kind == "classes":
        fields["classes"] = _classes(source, samples, output[0])
    elif kind == "masks":
        fields |= _mask_classes(source, samples, len(settings.input_shape) - 1)
    elif kind == "numbers" and samples.labels is not None:
        fields["target_shape"] = output if is_map(output) else (samples.labels[0].size,)
    # Nothing may be cut off a picture whose target tells of every part of it.
    return fields | {"stretch": kind in ("masks", "numbers")}


def encode_labels(source: Source, samples: Samples, preprocessing: Preprocessing) -> Tensor | None:
    """Class indices or numbers. Masks are read with their samples instead."""
    if samples.labels is None or preprocessing.target in ("masks", "none"):
        return None
    if samples.labels_are_mask_files:
        raise ArchspecError(f"{source.name} has masks, but the run learned {preprocessing.target}")
    if preprocessing.target == "numbers":
        return _encode_numbers(source, samples, samples.labels, preprocessing.target_shape)
    names, positions = _label_names(source, samples)
    index = {name: position for position, name in enumerate(preprocessing.classes)}
    has_names = samples.labels.dtype.kind == "U" or source.class_names
    if not has_names and not any(name.lstrip("-").isdecimal() for name in index):
        index = {str(position): position for position in index.values()}
    if unknown := [name for name in names if name not in index]:
        example = samples.name(int(np.argmax(positions == names.index(unknown[0]))))
        raise ArchspecError(
            f"{example} is of the class {unknown[0]}, which the training data lacks"
            + (f" (like {some(unknown[1:])})" if unknown[1:] else ""),
            f"the classes are {some(preprocessing.classes, 10)}",
        )
    return torch.from_numpy(np.array([index[name] for name in names], np.int64)[positions])


def _encode_numbers(source: Source, samples: Samples, labels: Array, shape: Shape) -> Tensor:
    _check_finite(samples)
    if labels.dtype.kind == "U" or labels[0].size != math.prod(shape):
        found = "text" if labels.dtype.kind == "U" else dimensions(labels.shape[1:])
        raise ArchspecError(
            f"a label of {source.name} is {found}, but the network gives {dimensions(shape)}"
        )
    numbers = np.moveaxis(channels_last(labels, shape), -1, 1).astype(np.float32)
    is_picture = is_map(shape) and labels.dtype == np.uint8 and labels.max() > 1
    return torch.from_numpy(numbers / 255 if is_picture else numbers)
