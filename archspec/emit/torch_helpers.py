"""The few definitions that generated PyTorch source may need, and its imports."""

HELPERS = {
    "prepare": '''
def prepare(layer, weight=None, bias=None, trainable=True):
    """Fill a layer's tensors with the given functions, and freeze it if asked."""
    if weight is not None:
        weight(layer.weight)
    if bias is not None:
        bias(layer.bias)
    return layer.requires_grad_(trainable)
''',
    "fixed": '''
def fixed(values):
    """A function that fills a tensor with these kernels, the same for each channel."""
    return lambda tensor: tensor.detach().copy_(torch.tensor(values))
''',
    "round8": '''
def round8(width):
    """Round to a multiple of 8, losing at most a tenth."""
    rounded = max(8, int(width + 4) // 8 * 8)
    return rounded + 8 if rounded < 0.9 * width else rounded
''',
    "DropPath": '''
class DropPath(nn.Module):
    """In training, zeroes whole samples of a branch and scales the rest up."""

    def __init__(self, p):
        super().__init__()
        self.p = p

    def forward(self, x):
        if not self.training or self.p == 0:
            return x
        return x * F.dropout(x.new_ones(x.shape[:1] + (1,) * (x.ndim - 1)), self.p)
''',
    "Scale": '''
class Scale(nn.Module):
    """Multiplies each channel by a learned factor."""

    def __init__(self, channels, init=1.0):
        super().__init__()
        self.weight = nn.Parameter(torch.full((channels,), float(init)))

    def forward(self, x):
        return (x.movedim(1, -1) * self.weight).movedim(-1, 1)
''',
}
IMPORTS = {
    r"\bpartial\(": "from functools import partial",
    r"\bPath\(": "from pathlib import Path",
    r"\b(partial|Path)\(": "",  # a blank line after the standard library
    r"\btorch\.": "import torch",
    r"\bF\.": "import torch.nn.functional as F",
    r"\bnn\.": "from torch import nn",
}
# Every name that generated source uses by itself, which a spec's names must not hide.
GLOBAL_NAMES = frozenset(
    (
        *HELPERS,
        *("Model", "partial", "torch", "F", "nn", "self", "super"),
        *("Path", "CLASSES", "PREPROCESSING", "WEIGHTS"),
        *("range", "float", "abs", "int", "round", "min", "max"),
    )
)
