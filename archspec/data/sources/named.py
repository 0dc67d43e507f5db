"""The data sets known by name: built in, or downloaded once into the cache."""

import os
from pathlib import Path

import platformdirs

from archspec.data.sources.arrays import read_array_file
from archspec.data.sources.cifar import CIFAR10, CIFAR100
from archspec.data.sources.download import DownloadError, download
from archspec.data.sources.idx import idx_files, read_idx_folder
from archspec.data.sources.samples import Source
from archspec.data.wording import itemised
from archspec.errors import ArchspecError

CACHE_VARIABLE = "ARCHSPEC_CACHE"
BUILT_IN = "mnist-5k"
_TORCHVISION_CLASSES = {
    "mnist": "MNIST",
    "fashion-mnist": "FashionMNIST",
    "cifar10": "CIFAR10",
    "cifar100": "CIFAR100",
}
NAMED_SETS = (BUILT_IN, *_TORCHVISION_CLASSES)
_CIFAR = {"cifar10": CIFAR10, "cifar100": CIFAR100}
_CLOTHES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)


def cache_folder(name: str) -> Path:
    root = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("archspec", False)
    return Path(root).expanduser() / name


def read_named(name: str, progress: bool) -> Source:
    if name == BUILT_IN:
        splits = read_array_file(Path(__file__).with_name("mnist-5k.npz"))
        return Source(name, splits, class_names=tuple("0123456789"))
    folder = cache_folder(name)
    if cifar := _CIFAR.get(name):
        place = next(filter(cifar.is_in, (folder, folder.parent)), None)
        if place is None:
            _download_set(name, folder, progress)
        splits, class_names = cifar.read(place or folder)
        return Source(name, splits, class_names=class_names)
    # torchvision's own layout, copied into the cache or into the set's folder, does as well.
    raw = Path(_TORCHVISION_CLASSES[name], "raw")
    places = (folder, folder / "raw", folder / raw, folder.parent / raw)
    place = next((place for place in places if len(idx_files(place)) >= 4), None)
    if place is None:
        _download_set(name, folder, progress)
    class_names = _CLOTHES if name == "fashion-mnist" else tuple("0123456789")
    return Source(name, read_idx_folder(place or folder), class_names=class_names)


def _published_files(name: str) -> list[tuple[str, list[str], str]]:
    """Each file's name, addresses and checksum, as torchvision keeps them."""
    from torchvision import datasets  # takes seconds, so only when there is something to fetch

    dataset = getattr(datasets, _TORCHVISION_CLASSES[name])
    if name in _CIFAR:
        return [(dataset.filename, [dataset.url], dataset.tgz_md5)]
    return [
        (file, [mirror + file for mirror in dataset.mirrors], md5)
        for file, md5 in dataset.resources
    ]


def _download_set(name: str, folder: Path, progress: bool) -> None:
    files = _published_files(name)
    try:
        for file, urls, md5 in files:
            if not (folder / file).exists():
                download(urls, md5, folder / file, progress)
    except DownloadError as error:
        missing = [urls[0] for file, urls, _ in files if not (folder / file).exists()]
        raise ArchspecError(
            f"could not download {name}: {error}",
            f"to train now on 5,000 built-in digits, run the command with --data {BUILT_IN}\n"
            f"  or put these files in {folder} ({CACHE_VARIABLE} moves that cache):"
            + itemised(f"  {url}" for url in missing),
        ) from None
