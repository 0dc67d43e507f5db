"""Finding out what kind of data a name, a path or an object is, and reading it."""

import difflib
import os
import re
from pathlib import Path
from typing import Any

from archspec.data.images import is_image_name
from archspec.data.sources.arrays import read_array_file
from archspec.data.sources.cifar import CIFAR10, CIFAR100
from archspec.data.sources.columns import read_split_tables, read_table
from archspec.data.sources.folders import listing, read_image_folder, split_folders
from archspec.data.sources.idx import idx_files, read_idx_folder
from archspec.data.sources.named import NAMED_SETS, cache_folder, read_named
from archspec.data.sources.objects import read_objects
from archspec.data.sources.samples import Role, Source, Wanted, role_named
from archspec.data.wording import some
from archspec.errors import ArchspecError

NAMED_PREFIX = "named:"
TABLE_SUFFIXES = (".csv", ".tsv")
ARRAY_SUFFIXES = (".npz", ".npy")


def set_name(source: Any) -> str | None:
    """The data set that `source` names, if it is text and names one."""
    name = source.lower().removeprefix(NAMED_PREFIX) if isinstance(source, str) else None
    return name if name in NAMED_SETS else None


def resolve_source(text: str, base: Path) -> str:
    """A data set's name as it is; a path made absolute, counted from `base`."""
    if not (name := set_name(text)):
        return os.path.abspath(base / Path(text).expanduser())  # noqa: PTH100 (keeps links)
    namesake = base / text
    if namesake.is_dir() and namesake.resolve() != cache_folder(name).resolve():
        raise ArchspecError(
            f"{text} is the name of a public data set, and also the folder {namesake.absolute()}",
            f"write ./{text} for the folder, or {NAMED_PREFIX}{name} for the public set",
        )
    return text


def stored_name(source: Any) -> str | None:
    """What finds the same data again from any folder; None for Python objects."""
    if isinstance(source, os.PathLike):
        return resolve_source(str(Path(source).expanduser().absolute()), Path())
    return resolve_source(source, Path()) if isinstance(source, str) else None


def read_source(source: Any, wanted: Wanted, progress: bool) -> Source:
    try:
        if name := set_name(source):
            return read_named(name, progress)
        if not isinstance(source, str | os.PathLike):
            return read_objects(source)
        if not str(source).strip():
            raise ArchspecError("the data's name is empty", f"give a path or {some(NAMED_SETS)}")
        return _read_path(Path(source).expanduser(), wanted)
    except OSError as error:
        place = error.filename or "the data"
        raise ArchspecError(f"cannot read {place}: {error.strerror or error}") from None


def _read_path(path: Path, wanted: Wanted) -> Source:
    if path.is_dir():
        return _read_folder(path, wanted)
    if not path.exists():
        close = difflib.get_close_matches(path.name.lower(), NAMED_SETS, 1)
        raise ArchspecError(
            f"there is no data set, file or folder named {path}",
            f"did you mean {close[0]}?" if close else f"give a path, or one of {some(NAMED_SETS)}",
        )
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return Source(str(path), read_array_file(path))
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, wanted)
    raise ArchspecError(
        f"cannot read {path} as a data set",
        "give a folder, a .csv or a .npz: unpack an archive, or save a workbook as CSV",
    )


def _read_folder(folder: Path, wanted: Wanted) -> Source:
    for place in (folder, folder / "raw"):  # torchvision keeps its idx files in raw/
        if idx_files(place):
            return Source(str(folder), read_idx_folder(place))
    for cifar in (CIFAR10, CIFAR100):
        if folder.name == cifar.unpacked and cifar.is_in(folder.parent):
            splits, names = cifar.read(folder.parent)
            return Source(str(folder), splits, class_names=names)
    folders, files = listing(folder)
    if len(folders) == 1 and not split_folders(folder) and _is_whole_set(folders[0]):
        return _read_folder(folders[0], wanted)  # the level that a zip or torchvision adds
    tables = [Path(file) for file in files if file.lower().endswith(TABLE_SUFFIXES)]
    parts = split_folders(folder)
    has_classes = listing(parts["train"])[0] if "train" in parts else len(folders) > 1
    if tables and not has_classes:
        if by_role := _tables_by_role(tables):
            return read_split_tables(folder, by_role, wanted)
        if len(tables) == 1 and wanted.needs_labels:
            return read_table(tables[0], wanted)
    holders = [file for file in files if file.lower().endswith(TABLE_SUFFIXES + ARRAY_SUFFIXES)]
    if holders and not folders and not any(map(is_image_name, files)):
        raise ArchspecError(f"{folder} holds no images", f"name the file to read: {some(holders)}")
    return read_image_folder(folder)


def _is_whole_set(folder: Path) -> bool:
    is_cifar = folder.name in (CIFAR10.unpacked, CIFAR100.unpacked)
    return is_cifar or bool(idx_files(folder / "raw")) or "train" in split_folders(folder)


def _tables_by_role(tables: list[Path]) -> dict[Role, Path]:
    """Tables such as train.csv and mnist_test.csv, if there is one for training and no doubt."""
    named = [
        (role, table)
        for table in tables
        for word in re.split(r"[\W_]+", table.stem)
        if (role := role_named(word))
    ]
    by_role = dict(named)
    return by_role if "train" in by_role and len(by_role) == len(named) else {}
