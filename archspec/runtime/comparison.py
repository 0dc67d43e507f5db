"""Comparing an exported model with the module that it came from."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from archspec.layers.base import Shape

TOLERANCE = 1e-4  # times the largest output, where that is over 1
# From channels-first inputs to channels-first outputs, as arrays or tensors.
Runner = Callable[[Sequence[Tensor]], Sequence[Any]]


class OutputsDiffer(Exception):
    """Its text says how."""


def sample_inputs(shapes: Sequence[Shape], batch: int) -> tuple[Tensor, ...]:
    generator = torch.Generator().manual_seed(batch)
    return tuple(torch.randn(batch, *shape, generator=generator) for shape in shapes)


def outputs_of(module: nn.Module, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    with torch.no_grad():
        outputs = module(*inputs)
    return outputs if isinstance(outputs, tuple) else (outputs,)


def largest_difference(module: nn.Module, shapes: Sequence[Shape], exported: Runner) -> float:
    """Over batches of 1 and 3, as a share of the largest output where that is above 1.

    Raises OutputsDiffer past the tolerance.
    """
    largest = 0.0
    for batch in (1, 3):
        inputs = sample_inputs(shapes, batch)
        expected = outputs_of(module, inputs)
        difference = _difference([torch.as_tensor(y) for y in exported(inputs)], expected)
        if not difference <= TOLERANCE:
            # Some networks magnify rounding, so that PyTorch itself is no closer to the truth.
            precise = outputs_of(deepcopy(module).double(), [x.double() for x in inputs])
            if not difference <= TOLERANCE + 10 * _difference(precise, expected):
                raise OutputsDiffer(f"its outputs differ from PyTorch's by {difference:.2g}")
        largest = max(largest, difference)
    return largest


def _difference(outputs: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    gaps = []
    for given, wanted in zip(outputs, expected, strict=True):
        if given.shape != wanted.shape:
            shapes = f"{list(given.shape)} where PyTorch gives {list(wanted.shape)}"
            raise OutputsDiffer(f"it gives the shape {shapes}")
        gaps.append((given - wanted).abs().max() / wanted.abs().max().clamp(min=1))
    return float(torch.stack(gaps).max())
