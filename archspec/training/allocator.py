"""Keeping a step's freed memory for the next step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's parameters
# glibc's own choice in a process that frees large blocks. Keeping larger ones fragments the heap.
_LARGEST_KEPT = 2**25
_NEVER = -1


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc hands freed tensors back to the kernel, which then zeroes each page at every step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, _LARGEST_KEPT)
    libc.mallopt(_TRIM_THRESHOLD, _NEVER)
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, 2 * _LARGEST_KEPT)  # glibc's own choice again
        libc.malloc_trim(0)
