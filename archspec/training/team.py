"""The processes that train one run together. A single process is a team of one."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

from archspec.errors import ArchspecError
from archspec.training.devices import choose_device
from archspec.training.launch import MEETING_FILE

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader prints and writes."""
        return self.rank == 0

    def sum(self, tensor: torch.Tensor) -> torch.Tensor:
        """The sum over all members, on the CPU."""
        if self.size > 1:
            tensor = tensor.to(self.device, copy=True)
            distributed.all_reduce(tensor)
        return tensor.cpu()

    def gather(self, value: T) -> list[T]:
        """Every member's value, the leader's first."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def copy_from_leader(self, tensors: Iterator[torch.Tensor]) -> None:
        if self.size > 1:
            for tensor in tensors:
                distributed.broadcast(tensor, 0)

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """Let the leader go first, so that a download happens once and a fault is told once."""
        if not self.leads:
            if not self.gather(True)[0]:
                raise SystemExit(1)
            yield
            return
        succeeded = False
        try:
            yield
            succeeded = True
        finally:
            self.gather(succeeded)


@contextmanager
def join_team(device_name: str | None) -> Iterator[Team]:
    """Join the processes that torchrun or `--devices` started, if there are any."""
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1 or "RANK" not in os.environ:
        yield Team(choose_device(device_name))
        return
    rank = int(os.environ["RANK"])
    device = choose_device(device_name, int(os.environ.get("LOCAL_RANK", 0)))
    is_ours = not distributed.is_initialized()
    if is_ours:
        _meet(device, rank, size)
    try:
        yield Team(device, rank, size)
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        hint = "its own message, if it left one, says why; --resume goes on from the checkpoint"
        raise ArchspecError(f"process {rank} lost contact with another process", hint) from None
    finally:
        if is_ours:
            distributed.destroy_process_group()


def _meet(device: torch.device, rank: int, size: int) -> None:
    # gloo's threads last as long as the group, and can abort a finished run while Python exits.
    # This module's default arguments would hold a group that existed already, as do dead cycles.
    import_module("torch.distributed.nn")
    atexit.register(gc.collect)
    meeting = os.environ.get(MEETING_FILE)
    store = distributed.FileStore(meeting, size) if meeting else None  # type: ignore[attr-defined]
    backend = "nccl" if device.type == "cuda" else "gloo"
    try:
        distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
    except (RuntimeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        hint = "start the processes with torchrun or --devices, or unset RANK and WORLD_SIZE"
        raise ArchspecError(
            f"process {rank} of {size} cannot join the others: {reason}", hint
        ) from None
