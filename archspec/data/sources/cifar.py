"""CIFAR's "python version", as the archive or unpacked."""

import io
import pickle
import tarfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from archspec.data.sources.arrays import array_samples
from archspec.data.sources.samples import Role, Samples
from archspec.errors import ArchspecError
from archspec.files import write_file

_ARRAY_PARTS = {
    "ndarray": np.ndarray,
    # The files have 0 and 1 for these flags, of which NumPy warns from 2.4.
    "dtype": lambda kind, align, copy: np.dtype(kind, bool(align), bool(copy)),
    "_reconstruct": np.empty(0).__reduce__()[0],
}


class _ArrayUnpickler(pickle.Unpickler):
    """Builds arrays and nothing else, so that a file put here by hand cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] != "numpy" or name not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(name)
        return _ARRAY_PARTS[name]


@dataclass(frozen=True)
class Cifar:
    archive: str
    unpacked: str
    train_files: tuple[str, ...]
    test_file: str
    names_file: str
    key_prefix: str = ""

    @property
    def _files(self) -> tuple[str, ...]:
        return *self.train_files, self.test_file, self.names_file

    def is_in(self, folder: Path) -> bool:
        return self._is_unpacked(folder) or (folder / self.archive).is_file()

    def _is_unpacked(self, folder: Path) -> bool:
        return all((folder / self.unpacked / name).is_file() for name in self._files)

    def read(self, folder: Path) -> tuple[dict[Role, Samples], tuple[str, ...]]:
        """The splits, and the names of the classes."""
        try:
            contents = {} if self._is_unpacked(folder) else self._unpack(folder)

            def load(name: str) -> Any:
                content = contents.pop(name, None) or (folder / self.unpacked / name).read_bytes()
                return _ArrayUnpickler(io.BytesIO(content), encoding="latin1").load()

            def split(role: Role, files: tuple[str, ...]) -> Samples:
                pixels, labels = [], []
                for batch in map(load, files):
                    planes = batch["data"].reshape(-1, 3, 32, 32)
                    pixels.append(np.ascontiguousarray(planes.transpose(0, 2, 3, 1)))
                    labels += batch[f"{self.key_prefix}labels"]
                return array_samples(role, np.concatenate(pixels), labels, str(folder))

            return (
                {
                    "train": split("train", self.train_files),
                    "test": split("test", (self.test_file,)),
                },
                tuple(load(self.names_file)[f"{self.key_prefix}label_names"]),
            )
        except (tarfile.TarError, pickle.PickleError, zlib.error, EOFError, KeyError, ValueError):
            raise ArchspecError(
                f"the CIFAR files in {folder} are cut short, damaged or not the python version",
                "delete them and get them again",
            ) from None

    def _unpack(self, folder: Path) -> dict[str, bytes]:
        contents = {}
        with tarfile.open(folder / self.archive) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in self._files and member.isfile():
                    contents[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
        with suppress(OSError):  # a read-only folder only makes the next start slower
            for name in self._files:
                write_file(folder / self.unpacked / name, contents[name])
        return contents


CIFAR10 = Cifar(
    "cifar-10-python.tar.gz",
    "cifar-10-batches-py",
    tuple(f"data_batch_{number}" for number in range(1, 6)),
    "test_batch",
    "batches.meta",
)
CIFAR100 = Cifar("cifar-100-python.tar.gz", "cifar-100-python", ("train",), "test", "meta", "fine_")
