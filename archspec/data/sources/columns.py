"""What a table's columns are: image paths or input numbers, labels, and the split."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np

from archspec.data.images import is_image_name
from archspec.data.sources.samples import (
    Role,
    Samples,
    Source,
    Wanted,
    image_files,
    masked_files,
    role_named,
)
from archspec.data.sources.table import LABEL_NAMES, Table
from archspec.data.values import Array, is_whole, square_picture
from archspec.data.wording import counted, some
from archspec.errors import ArchspecError

_ID_NAMES = ("", "id", "index", "unnamed: 0")
_SPLIT_NAMES = ("split", "set", "subset")
_MISSING = ("na", "nan", "null", "none")
_LABEL_HINT = "give the table a header row that names the label's column `label`"


def read_table(path: Path, wanted: Wanted) -> Source:
    table = Table(path)
    names = [name.lower() for name in table.header]
    used = [c for c in range(table.width) if any(row[c].strip() for row in table.head)]
    split = next((c for c in used if names and names[c] in _SPLIT_NAMES and table.is_text(c)), None)
    paths = [c for c in used if is_image_name(table.head[0][c].strip())]
    ids = [c for c in used if names and names[c] in _ID_NAMES and c not in paths]
    free = [c for c in range(table.width) if c in used or (names and names[c])]
    free = [c for c in free if c != split and c not in ids and c not in paths]
    notes = [f"Left out as row numbers: {some([table.title(c) for c in ids])}."] if ids else []
    inputs: list[int] = []
    if len(paths) > 1:
        images, masks = sorted(paths[:2], key=lambda c: "mask" in table.title(c).lower())
        samples, labels = masked_files(_paths(table, images), _paths(table, masks)), []
    elif paths:
        labels = _labels_of_images(table, free, wanted)
        samples = image_files(_paths(table, paths[0]), _image_labels(table, labels, wanted))
    else:
        inputs, labels = _inputs_and_labels(table, free, wanted)
        samples = _numbers(table, inputs, labels)
    if labels and table.title(labels[0]).lower() != "label":
        notes.append(f"The labels are in {some([table.title(c) for c in labels])}.")
    return Source(
        str(path),
        {"all": samples} if split is None else _splits(table, split, samples),
        notes,
        columns=tuple(table.header[c] for c in inputs if names),
        label_columns=tuple(table.header[c] for c in labels if names),
    )


def _find(table: Table, free: list[int], names: tuple[str, ...]) -> list[int]:
    """The columns with these names in this order, or none if one is missing or twice there."""
    columns = {table.title(column).casefold(): column for column in free}
    if len(columns) < len(free) or not all(name.casefold() in columns for name in names):
        return []
    return [columns[name.casefold()] for name in names]


def _named_labels(table: Table, free: list[int], wanted: Wanted) -> list[int]:
    if stored := _find(table, free, wanted.label_columns):
        return stored
    for name in LABEL_NAMES:
        if found := [column for column in free if table.title(column).lower() == name]:
            if len(found) > 1:
                raise ArchspecError(f"{table.path} has {len(found)} columns named {name}")
            return found
    return []


def _labels_of_images(table: Table, free: list[int], wanted: Wanted) -> list[int]:
    named = _named_labels(table, free, wanted)
    numeric = not any(map(table.is_text, free))
    # Beside x, a column y is half of a point.
    if named and not (table.title(named[0]).lower() == "y" and len(free) == wanted.output_size):
        return named
    if len(free) <= 1 or (numeric and len(free) == wanted.output_size):
        return free
    if not wanted.needs_labels:
        return []
    raise _unclear_label(table, free)


def _unclear_label(table: Table, columns: list[int]) -> ArchspecError:
    return ArchspecError(
        f"cannot tell which column of {table.path} is the label: "
        f"{some([table.title(column) for column in columns])}",
        _LABEL_HINT,
    )


def _inputs_and_labels(
    table: Table, free: list[int], wanted: Wanted
) -> tuple[list[int], list[int]]:
    labels = _named_labels(table, free, wanted)
    if wanted.columns and table.header:
        if inputs := _find(table, free, wanted.columns):
            return inputs, [column for column in labels if column not in inputs]
        titles = {table.title(column).casefold() for column in free}
        if missing := [name for name in wanted.columns if name.casefold() not in titles]:
            raise ArchspecError(f"{table.path} lacks columns that training had: {some(missing)}")
    spare = len(free) - wanted.input_size
    text = [column for column in free if table.is_text(column)]
    # In x,y,z,kind the column y is an input.
    is_y = [table.title(column).lower() for column in labels] == ["y"]
    beside_x = bool(_find(table, free, ("x",))) and labels != free[-1:]
    if is_y and (beside_x or not spare):
        labels = []
    if not labels and text:
        # Text between numbers, as in age,sex,survived, is as likely an input.
        if wanted.needs_labels and (len(text) > 1 or text[0] not in (free[0], free[-1])):
            raise _unclear_label(table, list(dict.fromkeys([*text, free[-1]])))
        labels = text[:1]
    elif not labels and (spare == 1 or (spare and square_picture(len(free) - 1))):
        labels = [_label_at_an_end(table, free, wanted)]
    elif not labels and spare == wanted.output_size:
        labels = free[-spare:]
    inputs = [column for column in free if column not in labels]
    if words := [column for column in text if column in inputs]:
        raise ArchspecError(
            f"{table.path}: {table.title(words[0])} holds text "
            f"({table.head[0][words[0]]!r}), but inputs must be numbers",
            "remove that column, or replace it with one column of 0 and 1 for each value",
        )
    if len(inputs) != wanted.input_size and not _can_be_fitted(len(inputs), wanted):
        beside = f" beside {table.title(labels[0])}" if labels else " and no label column"
        raise ArchspecError(
            f"{table.path} has {counted(len(inputs), 'column')} of numbers{beside}, "
            f"but the network takes {wanted.input_size:,}",
            f"write input: [{len(inputs)}] in the spec" if labels else _LABEL_HINT,
        )
    return inputs, labels


def _can_be_fitted(count: int, wanted: Wanted) -> bool:
    return count > 0 and (wanted.axes == 1 or (wanted.axes == 2 and bool(square_picture(count))))


def _label_at_an_end(table: Table, free: list[int], wanted: Wanted) -> int:
    """The last column, unless only the first one looks like classes, as in MNIST's CSVs."""
    if wanted.output_size == 1 and not wanted.axes:
        return free[-1]
    first, last = map(_looks_like_classes, table.numbers([free[0], free[-1]])[1].T)
    if first and last:
        raise ArchspecError(
            f"the first and the last column of {table.path} could both be the label", _LABEL_HINT
        )
    return free[0] if first else free[-1]


def _looks_like_classes(column: Array) -> bool:
    counts = np.unique(column, return_counts=True)[1]
    few = len(counts) <= max(10, len(column) // 10)
    return is_whole(column) and few and counts.max() < 0.9 * len(column)


def _labels(table: Table, columns: list[int]) -> Array | None:
    if len(columns) == 1 and table.is_text(columns[0]):
        cells = table.text(columns[0])
        names = {cell for _, cell in cells}
        # Cells such as $1500 or 12 kg are numbers to be corrected, not one class a row.
        if 2 * len(names) <= len(cells) or not all(re.match(r"\W*\d", name) for name in names):
            return _class_names(table, cells)
    return table.numbers(columns)[1] if columns else None


def _class_names(table: Table, cells: list[tuple[int, str]]) -> Array:
    """Refuses slips of typing, which would be classes of their own. Single letters keep case."""
    seen: dict[str, tuple[int, str]] = {}
    for line, cell in cells:
        plain = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
        first_line, first = seen.setdefault(plain, (line, cell))
        if len(plain) > 1 and len({unicodedata.normalize("NFC", c) for c in (cell, first)}) > 1:
            raise ArchspecError(
                f"{table.path} has the label {first!r} on line {first_line} "
                f"and {cell!r} on line {line}",
                "spell each class one way",
            )
    return np.array([cell for _, cell in cells])


def _image_labels(table: Table, columns: list[int], wanted: Wanted) -> Array | None:
    """Classes such as 0 to 9 and then A to Z are text, although the first rows are numbers."""
    if len(columns) == 1 and wanted.output_size > 1:
        cells = table.text(columns[0])
        if any(cell.isalpha() and cell.lower() not in _MISSING for _, cell in cells):
            return _class_names(table, cells)
    return _labels(table, columns)


def _numbers(table: Table, inputs: list[int], labels: list[int]) -> Samples:
    numeric = [column for column in labels if not table.is_text(column)]
    lines, numbers = table.numbers(inputs + numeric)
    return Samples(
        numbers[:, : len(inputs)],
        numbers[:, len(inputs) :].copy() if numeric else _labels(table, labels),
        [f"{table.path}:{line}" for line in lines],
    )


def _paths(table: Table, column: int) -> list[str]:
    """Paths count from the table's folder, or from the folder in it that has the first image."""
    cells = [cell.replace("\\", "/") for _, cell in table.text(column)]
    beside = table.path.parent
    inner = ["masks"] if "mask" in table.title(column).lower() else [table.path.stem, "images"]
    bases = [beside, *(beside / name for name in inner)]
    base = next((base for base in bases if (base / cells[0]).is_file()), beside)
    return [str(base / cell) for cell in cells]


def _splits(table: Table, column: int, samples: Samples) -> dict[Role, Samples]:
    positions: dict[Role, list[int]] = {}
    for position, (line, cell) in enumerate(table.text(column)):
        if not (role := role_named(cell)):
            raise ArchspecError(
                f"{table.path}:{line}: the split is {cell!r}", "write train, val or test"
            )
        positions.setdefault(role, []).append(position)
    return {role: samples.subset(np.array(rows)) for role, rows in positions.items()}


def read_split_tables(folder: Path, files: dict[Role, Path], wanted: Wanted) -> Source:
    """One table for each split; the first one's column names hold for the others."""
    first, *others = sorted(files, key=lambda role: role != "train")
    source = read_table(files[first], wanted)
    if "all" not in source.splits:
        return source
    splits = {first: source.splits["all"]}
    wanted = replace(wanted, columns=source.columns, label_columns=source.label_columns)
    for role in others:
        parts = read_table(files[role], wanted).splits
        if "all" not in parts and role not in parts:
            raise ArchspecError(f"the split column of {files[role]} never says {role}")
        splits[role] = parts["all"] if "all" in parts else parts[role]
    return replace(source, name=str(folder), splits=splits)
