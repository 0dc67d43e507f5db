"""The definitions that generated Keras source may need, and its imports."""

from archspec.emit import torch_helpers

HELPERS = {
    "shared": '''
SHARED = {}


def shared(layer):
    """The first layer that was given this name, so that its weights are used again."""
    return SHARED.setdefault(layer.name, layer)
''',
    "fixed": '''
def fixed(filters):
    """An initializer for kernels that are written as filters x channels x window."""
    return initializers.Constant(np.moveaxis(filters, (0, 1), (-1, -2)).tolist())
''',
    "round8": torch_helpers.HELPERS["round8"],
    "shuffle_channels": '''
def shuffle_channels(x, groups):
    """Interleave groups of channels."""
    grouped = layers.Reshape((*x.shape[1:-1], groups, -1))(x)
    return layers.Reshape(x.shape[1:])(ops.swapaxes(grouped, -1, -2))
''',
    "mean_without_padding": '''
def mean_without_padding(x, padding, pool):
    """Pad and pool, but leave the padded cells out of each mean."""
    return pool(padding(x)) / pool(padding(ops.ones_like(x)))
''',
    "Scale": '''
@keras.saving.register_keras_serializable()
class Scale(layers.Layer):
    """Multiplies each channel by a learned factor."""

    def __init__(self, init=1.0, **kwargs):
        super().__init__(**kwargs)
        self.init = init

    def build(self, shape):
        start = initializers.Constant(self.init)
        self.gamma = self.add_weight(shape=shape[-1:], initializer=start, name="gamma")

    def call(self, x):
        return x * self.gamma
''',
    "LocalResponseNorm": '''
@keras.saving.register_keras_serializable()
class LocalResponseNorm(layers.Layer):
    """x / (k + alpha * mean(x ** 2)) ** beta, over `size` neighbouring channels."""

    def __init__(self, size, alpha=1e-4, beta=0.75, k=1.0, **kwargs):
        super().__init__(**kwargs)
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k

    def call(self, x):
        ends = (self.size // 2, (self.size - 1) // 2)
        squares = ops.pad(x * x, [(0, 0)] * (len(x.shape) - 1) + [ends])
        total = sum(squares[..., i : i + x.shape[-1]] for i in range(self.size))
        return x / (self.k + self.alpha * total / self.size) ** self.beta
''',
    "AdaptiveAveragePooling": '''
@keras.saving.register_keras_serializable()
class AdaptiveAveragePooling(layers.Layer):
    """Means over the windows that PyTorch chooses for an output of this size."""

    def __init__(self, size, **kwargs):
        super().__init__(**kwargs)
        self.size = size

    def call(self, x):
        for axis, new in enumerate(self.size, 1):
            old = x.shape[axis]
            shares = np.zeros((old, new))
            for i in range(new):
                start, stop = i * old // new, -(-(i + 1) * old // new)
                shares[start:stop, i] = 1 / (stop - start)
            shares = ops.convert_to_tensor(shares, self.compute_dtype)
            x = ops.moveaxis(ops.matmul(ops.moveaxis(x, axis, -1), shares), -1, axis)
        return x
''',
    "CopyPadding": '''
@keras.saving.register_keras_serializable()
class CopyPadding(layers.Layer):
    """Pads with cells of the map, in one of numpy's modes: reflect, edge or wrap."""

    def __init__(self, padding, mode, **kwargs):
        super().__init__(**kwargs)
        self.padding, self.mode = padding, mode

    def call(self, x):
        for axis, ends in enumerate(self.padding, 1):
            cells = np.pad(np.arange(x.shape[axis], dtype="int32"), ends, self.mode)
            x = ops.take(x, cells, axis)
        return x
''',
    "Resize": '''
@keras.saving.register_keras_serializable()
class Resize(layers.Layer):
    """Nearest, linear or cubic interpolation as in PyTorch, on every backend."""

    def __init__(self, size, mode, align_corners=False, **kwargs):
        super().__init__(**kwargs)
        self.size, self.mode, self.align_corners = size, mode, align_corners

    def taps(self, old, new):
        """Pairs of the old cell that each new cell reads, and its share."""
        cells = np.arange(new, dtype="float32")
        if self.mode == "nearest":
            return [(np.floor(cells * np.float32(old / new)), np.ones(new))]
        at = (cells + 0.5) * (old / new) - 0.5
        if self.align_corners:
            at = cells * ((old - 1) / max(new - 1, 1))
        left, t = np.divmod(at, 1)
        if self.mode == "linear":
            return [(left, 1 - t), (left + 1, t)]
        near, far = np.poly1d([1.25, -2.25, 0, 1]), np.poly1d([-0.75, 3.75, -6, 3])
        shares = [far(1 + t), near(t), near(1 - t), far(2 - t)]
        return [(left + step, share) for step, share in enumerate(shares, -1)]

    def call(self, x):
        for axis, new in enumerate(self.size, 1):
            old, terms = x.shape[axis], []
            for cells, share in self.taps(old, new):
                values = ops.take(x, cells.clip(0, old - 1).astype("int32"), axis)
                share = share.reshape(-1, *[1] * (len(x.shape) - axis - 1))
                terms.append(values * ops.convert_to_tensor(share, self.compute_dtype))
            x = sum(terms)
        return x
''',
}
IMPORTS = {
    r"Path\(": "from pathlib import Path\n",
    r"keras\.": "import keras",
    r"np\.": "import numpy as np",
    r"initializers\.": "from keras import initializers",
    r"layers\.": "from keras import layers",
    r"ops\.": "from keras import ops",
}
# Every name that generated functions use by themselves, which a spec's names must not hide.
GLOBAL_NAMES = frozenset(
    (
        *HELPERS,
        *("build_model", "Path", "keras", "np", "initializers", "layers", "ops", "name"),
        *("model", "weights", "SHARED", "WEIGHTS", "CLASSES", "PREPROCESSING"),
        *("range", "float", "abs", "int", "round", "min", "max"),
        *("super", "sum", "len", "enumerate"),
    )
)
