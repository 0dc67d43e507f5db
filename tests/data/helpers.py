"""Small data sets on disk, and whole splits as tensors."""

import gzip
import struct

import numpy as np
import torch
from PIL import Image

from archspec.data import Batches, DataSettings, load_data
from archspec.language.augment_section import AugmentSection


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(path, **options)
    return path


def class_folders(root, classes="ab", count=5, suffix="png"):
    for number, name in enumerate(classes):
        for index in range(count):
            pixels = noise(12 + index, 16, 3, seed=100 * number + index)
            save(root / name / f"{index}.{suffix}", pixels)
    return root


def idx_content(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def mnist_files():
    """The four gzipped files of a tiny MNIST, by name."""
    files = {}
    for stem, count in (("train", 20), ("t10k", 10)):
        labels = np.arange(count, dtype=np.uint8) % 10
        files[f"{stem}-images-idx3-ubyte.gz"] = idx_content(noise(count, 28, 28))
        files[f"{stem}-labels-idx1-ubyte.gz"] = idx_content(labels)
    return {name: gzip.compress(content, mtime=0) for name, content in files.items()}


def load(source, input_shape=(3, 8, 8), output_shape=(2,), **settings):
    """With nothing held out and nothing standardised, unless the test asks."""
    settings = {"validation": 0, "normalize": False} | settings
    return load_data(source, DataSettings(input_shape, output_shape, **settings))


def batches(data, size=4, augment=None, **options):
    section = augment and AugmentSection.model_validate(augment)
    return Batches(data.train, data.preprocessing, size, augment=section, **options)


def epoch(feed, number=0, start=0):
    """An epoch's inputs and targets, each as one tensor."""
    inputs, targets = zip(*map(feed.prepare, feed.epoch(number, start)), strict=True)
    return torch.cat(inputs), None if targets[0] is None else torch.cat(targets)


def whole(split, preprocessing):
    return epoch(Batches(split, preprocessing, 64))


def training(data):
    return whole(data.train, data.preprocessing)


def as_bytes(inputs):
    """Unstandardised inputs as channels-last pixels."""
    return (inputs * 255).round().byte().movedim(1, -1).numpy()
