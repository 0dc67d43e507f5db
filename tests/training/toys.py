"""Tiny networks and data sets that train in a fraction of a second."""

import json
import signal

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file

from archspec.training.learner import Learner

CLASSIFIER = """\
input: [1, 8, 8]
vars: {classes: 10}
layers:
  - conv: {out: 4, kernel: 3}
  - batchnorm: {activation: relu}
  - maxpool: 2
  - dropout: 0.1
  - fc: $classes
"""


def stripes(count=60, classes=3, seed=0):
    """Noisy 8×8 images, each with a bright row whose place is its class."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    images = random.integers(0, 90, (count, 8, 8), dtype=np.uint8)
    images[np.arange(count), 1 + 2 * labels] += 150
    return images, labels


def write_stripes(path, count=60, classes=3):
    (x, y), (x_test, y_test) = stripes(count, classes), stripes(30, classes, seed=1)
    np.savez(path, x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    return path


def write_class_folders(root, images, labels, names="abc"):
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / names[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / names[label] / f"{index}.png")
    return root


def weights_of(run):
    return load_file(run / "weights.safetensors")


def metrics_of(run):
    return json.loads((run / "metrics.json").read_text())


def same_weights(first, second):
    first, second = weights_of(first), weights_of(second)
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def interrupt_at(monkeypatch, stop, number=signal.SIGINT):
    learn = Learner.learn

    def interrupted(self, batch, step):
        if step == stop:
            signal.raise_signal(number)
        return learn(self, batch, step)

    monkeypatch.setattr(Learner, "learn", interrupted)
