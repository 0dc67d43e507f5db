import platform

import psutil
import pytest

from archspec.training.allocator import keeping_freed_memory

SIZE = 80_000_000  # glibc always returns a block this large at once


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_memory_is_kept_and_then_given_back():
    process = psutil.Process()
    with keeping_freed_memory():
        block = b"x" * SIZE
        filled = process.memory_info().rss
        del block
        assert process.memory_info().rss > filled - SIZE / 2
    assert process.memory_info().rss < filled - SIZE / 2
