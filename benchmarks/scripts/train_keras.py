"""LeNet-5 on MNIST with `model.fit`, on resident arrays."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

os.environ["KERAS_BACKEND"], folder = sys.argv[1], Path(sys.argv[2])
if sys.argv[3] == "cpu":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
import keras  # noqa: E402

x = np.fromfile(folder / "train-images-idx3-ubyte", np.uint8, offset=16).reshape(-1, 28, 28, 1)
x = np.pad(x, [(0, 0), (2, 2), (2, 2), (0, 0)]) / np.float32(255)
y = np.fromfile(folder / "train-labels-idx1-ubyte", np.uint8, offset=8)
layers, epochs, marks = keras.layers, 3, [time.perf_counter()]
model = keras.Sequential(
    [
        keras.Input((32, 32, 1)),
        *(layers.Conv2D(6, 5, activation="relu"), layers.MaxPool2D()),
        *(layers.Conv2D(16, 5, activation="relu"), layers.MaxPool2D(), layers.Flatten()),
        *(layers.Dense(120, activation="relu"), layers.Dense(84, activation="relu")),
        layers.Dense(10),
    ]
)
model.compile(
    keras.optimizers.AdamW(0.001, weight_decay=0.1, beta_2=0.99),
    keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1),
)
clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: marks.append(time.perf_counter()))
model.fit(x, keras.utils.to_categorical(y), 128, epochs, verbose=0, callbacks=[clock])
print(json.dumps({"epochs": [{"train_seconds": seconds} for seconds in np.diff(marks)]}))
