"""Random pictures of CIFAR-10's shape; their content does not change a step's time."""

import sys

import numpy as np

path, count = sys.argv[1], int(sys.argv[2])
pictures = np.random.default_rng(0).integers(0, 256, (count, 32, 32, 3), np.uint8)
labels = np.arange(count) % 10
np.savez(path, x_train=pictures, y_train=labels, x_test=pictures[:10], y_test=labels[:10])
print("null")
