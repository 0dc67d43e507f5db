"""Whether training fits in memory, judged from the graph before anything is allocated."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod

import psutil
import torch

from archspec.compiler.memory import BYTES_PER_VALUE, OPTIMIZER_STATES, training_memory
from archspec.compiler.spec import Spec
from archspec.data.machine import cgroup_limit
from archspec.errors import ArchspecError

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")


def _capacity(device: torch.device) -> int:
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    # Not what is free just now: a default batch size must be the same from run to run.
    total: int = psutil.virtual_memory().total
    return min(total, cgroup_limit() or total)


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def largest_batch(spec: Spec, device: torch.device) -> int:
    """An upper bound on the samples of one step. Raises where not even one fits."""
    graph, capacity = spec.graph, _capacity(device)
    memory = training_memory(graph, 1, OPTIMIZER_STATES[spec.train.optimizer.name])
    widest = max((*graph.inputs, *graph.nodes), key=lambda node: prod(node.shape or ()))
    fixed, sample = memory.weights, prod(widest.shape or ()) * BYTES_PER_VALUE
    if not spec.train.freeze:  # frozen layers keep no gradients and few activations
        fixed, sample = memory.total - memory.activations, sample + memory.activations
    if fixed + sample <= capacity:
        return (capacity - fixed) // sample
    heaviest = max(graph.nodes, key=lambda node: node.params)
    culprit, hint = widest, "make the input or this layer's output smaller"
    if fixed > sample:
        culprit, hint = heaviest, f"make {heaviest.name} smaller: it has {heaviest.params:,}"
    message = (
        f"training {graph.params:,} parameters needs at least {gigabytes(fixed + sample)}, "
        f"but {device} has {gigabytes(capacity)}"
    )
    raise spec.error(culprit, "too-large", message, hint)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        words in str(error).lower() for words in _OUT_OF_MEMORY
    )


@contextmanager
def explaining_memory(device: torch.device, batch_size: int | None = None) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        message, hint = f"{device} ran out of memory", "close other programs, or use another device"
        if batch_size and batch_size > 1:
            message += f" at a batch size of {batch_size:,}"
            hint = f"try --batch-size {batch_size // 2}"
        raise ArchspecError(message, hint) from None
