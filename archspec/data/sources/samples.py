"""Data as a source holds it, before it is decoded or fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from archspec.data.values import Array

Role = Literal["train", "validation", "test", "all"]

_ROLE_WORDS: dict[str, Role] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


def role_named(word: str) -> Role | None:
    return _ROLE_WORDS.get(word.strip().lower())


@dataclass(frozen=True)
class Samples:
    """Inputs with their labels.

    `inputs` is one array, or a sequence of image paths, PIL images and arrays. `names` has a name
    for each input, or is the stem of numbered names. A subset shares both and picks `rows`.
    """

    inputs: Array | Sequence[Any]
    labels: Array | None
    names: Sequence[str] | str
    rows: Array | None = None
    labels_are_mask_files: bool = False
    # A Dataset with random transforms gives other inputs at each reading.
    is_random: bool = False

    def __len__(self) -> int:
        return len(self.inputs if self.rows is None else self.rows)

    def rows_at(self, positions: Any) -> Any:
        return positions if self.rows is None else self.rows[positions]

    def item(self, position: int) -> Any:
        return self.inputs[int(self.rows_at(position))]

    def name(self, position: int) -> str:
        row = int(self.rows_at(position))
        return f"{self.names}[{row}]" if isinstance(self.names, str) else self.names[row]

    def subset(self, positions: Array) -> Self:
        labels = None if self.labels is None else self.labels[positions]
        return replace(self, labels=labels, rows=self.rows_at(positions))


def image_files(paths: list[str], labels: Sequence[Any] | Array | None = None) -> Samples:
    return Samples(paths, None if labels is None else np.asarray(labels), paths)


def masked_files(paths: list[str], masks: list[str]) -> Samples:
    return Samples(paths, np.array(masks, dtype=object), paths, labels_are_mask_files=True)


@dataclass(frozen=True)
class Source:
    """A data set's splits. One with no splits of its own has only the role "all"."""

    name: str
    splits: dict[Role, Samples]
    notes: list[str] = field(default_factory=list)
    # The name of each whole-number label, where the source has names.
    class_names: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wanted:
    """What a table's reader must know to tell inputs from labels."""

    input_size: int
    output_size: int
    # How many axes of the input can be resized: none for a vector.
    axes: int
    # Labels are optional for an autoencoder, and for prediction.
    needs_labels: bool = True
    # The names that the training table had.
    columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
