"""Choosing a device, and the memory layout that suits it."""

from collections.abc import Callable

import torch
from torch import nn

from archspec.errors import ArchspecError

_LAYOUTS = {4: torch.channels_last, 5: torch.channels_last_3d}


def choose_device(name: str | None, local_rank: int | None = None) -> torch.device:
    """The named device, or the best one present. `local_rank` picks one of several GPUs."""
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": lambda: local_rank is None and torch.backends.mps.is_available(),
        "cpu": lambda: True,
    }
    wanted = (name or "auto").lower()
    if wanted == "auto":
        wanted = next(kind for kind, is_present in present.items() if is_present())
    kind, colon, number = wanted.partition(":")
    if kind not in present or (colon and not number.isdecimal()):
        raise ArchspecError(f"there is no device {name!r}", "use cpu, cuda, cuda:1 or mps")
    if not present[kind]():
        raise ArchspecError(f"PyTorch finds no {kind} device here", "use --device cpu")
    if kind != "cuda":
        return torch.device(kind)
    index = int(number or 0) + (local_rank or 0)
    if index >= (count := torch.cuda.device_count()):
        raise ArchspecError(
            f"there is no device cuda:{index}", f"this machine has cuda:0 to cuda:{count - 1}"
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    threads = torch.get_num_threads()
    return f"cpu ({threads} thread{'s' * (threads > 1)})" if device.type == "cpu" else str(device)


def place(module: nn.Module, device: torch.device) -> nn.Module:
    """Move a module to a device, with kernels channels last where that is the faster layout."""
    module.to(device)
    if device.type != "mps":
        for parameter in module.parameters():
            if layout := _LAYOUTS.get(parameter.ndim):
                parameter.data = parameter.data.to(memory_format=layout)
    return module


def in_layout(inputs: torch.Tensor) -> torch.Tensor:
    """Batches come channels last, which several of MPS's backward kernels do not support."""
    return inputs.contiguous() if inputs.is_mps else inputs
