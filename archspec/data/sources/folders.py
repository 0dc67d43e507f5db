"""Folders of pictures: one folder a class, images beside masks, or no labels at all."""

import os
import re
import unicodedata
from pathlib import Path

from archspec.data.images import is_image_name
from archspec.data.sources.samples import (
    Role,
    Samples,
    Source,
    image_files,
    masked_files,
    role_named,
)
from archspec.data.wording import counted, itemised, some
from archspec.errors import ArchspecError

_SYSTEM_NAMES = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir")
_IMAGE_FOLDERS = ("images", "image", "imgs", "img")
_MASK_FOLDERS = ("masks", "mask", "labels", "annotations")
_MASK_ENDING = re.compile(r"[-_. ](mask|label|seg|segmentation|gt)$", re.I)


def listing(folder: Path) -> tuple[list[Path], list[str]]:
    """The folders and the files in a folder, sorted, without hidden ones."""
    with os.scandir(folder) as found:
        entries = [
            entry
            for entry in sorted(found, key=lambda entry: entry.name)
            if not entry.name.startswith(".") and entry.name.lower() not in _SYSTEM_NAMES
        ]
    return (
        [Path(entry) for entry in entries if entry.is_dir()],
        [entry.path for entry in entries if not entry.is_dir()],
    )


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> list[str]:
    """Every visible file at any depth. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return []
    folders, files = listing(folder)
    return files + [file for inner in folders for file in files_under(inner, above | {real})]


def split_folders(folder: Path) -> dict[Role, Path]:
    """The train, val and test folders. Beside bus/ and car/, a flat train/ is a class."""
    folders, _ = listing(folder)
    splits = _worded_splits(folders)
    for inner in folders:
        if (role := role_named(inner.name)) and splits.setdefault(role, inner) != inner:
            raise ArchspecError(
                f"{folder} has both {splits[role].name} and {inner.name}", "keep one of them"
            )
    if len(splits) in (len(folders), 2, 3) or ("train" in splits and listing(splits["train"])[0]):
        return splits
    return {}


def _worded_splits(folders: list[Path]) -> dict[Role, Path]:
    """Folders of folders whose names differ only in the split, as training_set and test_set."""
    families: dict[tuple[str, ...], dict[Role, Path]] = {}
    for folder in folders:
        words = re.split(r"[\W_]+", folder.name.lower())
        roles = [role for word in words if (role := role_named(word))]
        if len(roles) == 1 < len(words) and listing(folder)[0]:
            rest = tuple(word for word in words if not role_named(word))
            families.setdefault(rest, {})[roles[0]] = folder
    return next((found for found in families.values() if "train" in found and len(found) > 1), {})


def _images_and_masks(folder: Path) -> tuple[Path, Path] | None:
    named = {inner.name.lower(): inner for inner in listing(folder)[0]}
    images = [named[name] for name in _IMAGE_FOLDERS if name in named]
    masks = [named[name] for name in _MASK_FOLDERS if name in named]
    return (images[0], masks[0]) if images and masks else None


def _class_name(folder: Path) -> str:
    """The same text under every locale, and however macOS or Windows spells an accent."""
    name = folder.name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", name)


class _Reader:
    """Reads the splits of one data set, and remembers what it passed over."""

    def __init__(self) -> None:
        self.skipped: list[str] = []

    def images(self, folder: Path) -> list[str]:
        files = files_under(folder)
        self.skipped += [file for file in files if not is_image_name(file)]
        return [file for file in files if is_image_name(file)]

    def split(self, folder: Path) -> Samples:
        if pair := _images_and_masks(folder):
            return self.pairs(*pair)
        folders, files = listing(folder)
        if [inner.name for inner in folders] == [folder.name] and listing(folders[0])[0]:
            return self.split(folders[0])  # the level that unpacking a zip doubles
        classes = {inner: self.images(inner) for inner in folders}
        self.skipped += [f"{inner}{os.sep}" for inner, images in classes.items() if not images]
        paths = [path for images in classes.values() for path in images]
        loose = [file for file in files if is_image_name(file)]
        self.skipped += [file for file in files if not is_image_name(file)]
        if len(loose) > len(paths):
            return image_files(loose + paths)
        self.skipped += loose
        names = {inner: _class_name(inner) for inner in folders}
        return image_files(paths, [names[inner] for inner in folders for _ in classes[inner]])

    def pairs(self, image_folder: Path, mask_folder: Path) -> Samples:
        def key(file: str, folder: Path) -> str:
            return str(Path(file).relative_to(folder).with_suffix("")).casefold()

        images = [(key(file, image_folder), file) for file in self.images(image_folder)]
        wanted = {name for name, _ in images}
        masks: dict[str, str] = {}
        for file in self.images(mask_folder):
            name = key(file, mask_folder)
            name = name if name in wanted else _MASK_ENDING.sub("", name)
            if name not in wanted:
                self.skipped.append(file)
            elif masks.setdefault(name, file) != file:
                raise ArchspecError(f"{masks[name]} and {file} are masks of the same image")
        if alone := [file for name, file in images if name not in masks]:
            raise ArchspecError(
                f"{mask_folder} has no mask for {counted(len(alone), 'image')}:{itemised(alone)}",
                "a mask has its image's name, such as cat.png or cat_mask.png for cat.jpg",
            )
        return masked_files([file for _, file in images], [masks[name] for name, _ in images])


def read_image_folder(folder: Path) -> Source:
    reader = _Reader()
    splits: dict[Role, Samples]
    pair = _images_and_masks(folder)
    if pair and (parts := split_folders(pair[0])):
        masks = split_folders(pair[1])
        splits = {
            role: reader.pairs(part, masks[role])
            if role in masks
            else image_files(reader.images(part))
            for role, part in parts.items()
        }
    elif parts := split_folders(folder):
        splits = {role: reader.split(part) for role, part in parts.items()}
        others = [inner for inner in listing(folder)[0] if inner not in parts.values()]
        reader.skipped += [f"{inner}{os.sep}" for inner in others]
    else:
        splits = {"all": reader.split(folder)}
    found = {role: samples for role, samples in splits.items() if len(samples)}
    if not found or ("train" in splits and "train" not in found):
        raise ArchspecError(
            f"there are no images in {parts.get('train', folder)}",
            "put JPEG, PNG, WebP, BMP, TIFF or GIF files in one folder for each class",
        )
    skipped = reader.skipped + [f"{parts[role]}{os.sep}" for role in splits if role not in found]
    notes = [f"Skipped, as no images of any class: {some(skipped, 3)}."] if skipped else []
    return Source(str(folder), found, notes)
