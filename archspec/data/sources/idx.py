"""Folders of idx files, MNIST's format, gzipped or not."""

import gzip
import re
import zlib
from pathlib import Path

import numpy as np

from archspec.data.sources.arrays import array_samples
from archspec.data.sources.samples import Role, Samples, role_named
from archspec.data.values import Array
from archspec.errors import ArchspecError

_NAME = re.compile(r"(?!\.)(.*?)(train|t10k|test|val|valid)[-_](images|labels)[-_.]idx\d.*", re.I)
_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_BLOCK = 1 << 20


def idx_files(folder: Path) -> dict[tuple[Role, str], Path]:
    """The folder's idx files by split and content. Of two copies, the unpacked one is taken."""
    files: dict[tuple[Role, str], Path] = {}
    prefixes = set()
    for path in sorted(folder.glob("*[iI][dD][xX]*")):
        if (match := _NAME.fullmatch(path.name)) and path.is_file():
            prefixes.add(match[1])
            files.setdefault((role_named(match[2]) or "test", match[3].lower()), path)
    if len(prefixes) > 1:
        raise ArchspecError(
            f"{folder} holds the idx files of {len(prefixes)} data sets",
            "give each set a folder of its own",
        )
    return files


def read_idx_folder(folder: Path) -> dict[Role, Samples]:
    files = idx_files(folder)
    splits = {}
    for (role, content), path in files.items():
        other = "labels" if content == "images" else "images"
        if (role, other) not in files:
            raise ArchspecError(f"{path} has no file of {other} beside it")
        if content == "images":
            splits[role] = array_samples(role, _read(path), _read(files[role, other]), str(path))
    return splits


def _read(path: Path) -> Array:
    try:
        with path.open("rb") as plain:
            # Browsers unpack downloads and keep the .gz, so the content decides.
            file = gzip.GzipFile(fileobj=plain) if plain.peek(2)[:2] == b"\x1f\x8b" else plain
            zero, also_zero, type_code, rank = file.read(4)
            if zero or also_zero or not rank:
                raise ValueError
            shape = np.frombuffer(file.read(4 * rank), ">u4").tolist()
            content = bytearray()
            while block := file.read(_BLOCK):
                content += block
        return np.frombuffer(content, _TYPES[type_code]).reshape(shape)
    except (ValueError, KeyError, EOFError, zlib.error, gzip.BadGzipFile):
        raise ArchspecError(
            f"{path} is cut short, damaged or no idx file", "delete it and get it again"
        ) from None
