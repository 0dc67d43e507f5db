import os

# Set KERAS_BACKEND=tensorflow or jax to run the same comparisons there.
os.environ.setdefault("KERAS_BACKEND", "torch")
