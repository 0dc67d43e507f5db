import os

# Set KERAS_BACKEND=tensorflow or jax to run the same comparisons there.
os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves
