"""How much memory and how many cores the data may use, and work spread over those cores."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NoReturn, TypeVar

import psutil
from pydantic import ByteSize, TypeAdapter, ValidationError
from tqdm import tqdm

from archspec.errors import ArchspecError

MEMORY_VARIABLE = "ARCHSPEC_DATA_MEMORY"
_MOST_CORES = 16

Job = TypeVar("Job")
Result = TypeVar("Result")


def cgroup_limit(root: Path = Path("/")) -> int | None:
    """The tightest memory limit on this process's control groups (v1 or v2), if there is one."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
            path = PurePosixPath(group.lstrip("/"))
            for level in (path, *path.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    limits.append(int((root / "sys/fs/cgroup" / mount / level / name).read_text()))
    return min(limits, default=None)


def _processes() -> int:
    """How many training processes share this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def available_memory() -> int:
    """The bytes that can still be allocated, within a container's limit too."""
    free: int = psutil.virtual_memory().available
    if (limit := cgroup_limit()) is not None:
        free = min(free, limit - _processes() * psutil.Process().memory_info().rss)
    return max(free, 0)


def memory_allowance() -> int:
    """The bytes that this process may fill with decoded data."""
    text = os.environ.get(MEMORY_VARIABLE)
    if not text:
        return available_memory() // 2 // _processes()
    try:
        return TypeAdapter(ByteSize).validate_python(text) // _processes()
    except ValidationError:
        raise ArchspecError(
            f"{MEMORY_VARIABLE} is {text!r}, which is no size", "write it like 500MB or 4GB"
        ) from None


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # absent on macOS and Windows
    count = len(allowed(0)) if allowed else os.cpu_count() or 1
    return max(1, min(count // _processes(), _MOST_CORES))


def progress_bar(title: str, total: int | None, show: bool, unit: str = "") -> "tqdm[NoReturn]":
    """A bar that appears only on a terminal, and only for work that takes a while."""
    hidden = None if show else True
    return tqdm(
        desc=title, total=total, unit=unit, unit_scale=True, leave=False, delay=1, disable=hidden
    )


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], parallel: bool = True
) -> Iterator[Result]:
    """The results in order. Threads suffice, since Pillow and torch release the GIL."""
    with warnings.catch_warnings():
        ignore_image_warnings()
        if not parallel or len(jobs) < 2:
            yield from map(work, jobs)
            return
        pool = ThreadPoolExecutor(cores())
        try:
            yield from pool.map(work, jobs)
        finally:
            pool.shutdown(cancel_futures=True)


def ignore_image_warnings() -> None:
    """Pillow warns of odd metadata that changes no pixel, and of sizes that are refused anyway."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
