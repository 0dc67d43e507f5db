"""Reading batches ahead in DataLoader workers, for data that is not held in memory."""

import multiprocessing
import os
import signal
import sys
import threading
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from archspec.data.machine import cores, ignore_image_warnings, memory_allowance
from archspec.data.reader import Reader, Rows
from archspec.data.values import Array

Request = tuple[Array, tuple[int, ...]]  # the arguments of Reader.read

_MOST_WORKERS = 8
# Two batches are asked of a worker at a time, and each is copied once on its way through the pipe.
_BATCHES_A_WORKER = 4
# What an idle worker takes: the pages that it touches, or a torch of its own.
_FORKED_BYTES, _SPAWNED_BYTES = 20_000_000, 250_000_000


class _Requests(Dataset[Rows]):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __getitem__(self, request: Request) -> Rows:
        return self._reader.read(*request)


def _unchanged(rows: Any) -> Any:
    """Arrays travel by pipe. Tensors would need shared memory, of which containers have little."""
    return rows


def _start_worker(_: int) -> None:
    # The trainer decides when Ctrl-C, or a signal to its whole group, takes effect.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setpgrp()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    ignore_image_warnings()


def _end_with_parent() -> None:
    """A killed trainer's worker would wait for ever to hand over its last batch."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned worker runs the user's script again, unless there seems to be none."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class Stream:
    """Answers lists of requests in order. Its workers start on first use and serve every epoch."""

    def __init__(self, reader: Reader, batch_size: int) -> None:
        self._reader = reader
        self._batch_bytes = batch_size * reader.sample_bytes
        self._requests: list[Request] = []
        self._loader: DataLoader[Rows] | None = None

    def read(self, requests: list[Request]) -> Iterator[Rows]:
        method = multiprocessing.get_start_method(allow_none=True)
        method = method or multiprocessing.get_all_start_methods()[0]
        if not self._uses_workers(method):
            return (self._reader.read(*request) for request in requests)
        self._requests[:] = requests
        if self._loader is None:
            own = _FORKED_BYTES if method == "fork" else _SPAWNED_BYTES
            affordable = memory_allowance() // 2 // (own + _BATCHES_A_WORKER * self._batch_bytes)
            self._loader = DataLoader(
                _Requests(self._reader),
                batch_size=None,
                sampler=self._requests,
                num_workers=max(1, min(cores(), _MOST_WORKERS, affordable)),
                collate_fn=_unchanged,
                worker_init_fn=_start_worker,
                multiprocessing_context=method,
                generator=torch.Generator(),  # or it would draw from the one that dropout uses
                persistent_workers=True,
            )
        if method == "fork":
            return iter(self._loader)
        with _main_module_hidden():
            return iter(self._loader)

    def _uses_workers(self, method: str) -> bool:
        inputs = self._reader.samples.inputs
        if hasattr(inputs, "shape") or multiprocessing.current_process().daemon:
            return False
        # Only a fork can take along a Dataset whose class lives in a script or a notebook.
        files = isinstance(inputs, list) and all(isinstance(item, str) for item in inputs)
        return files or method == "fork"

    def close(self) -> None:
        self._loader = None
