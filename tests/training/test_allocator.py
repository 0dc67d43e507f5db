import platform

import psutil
import pytest

from archspec.training.allocator import keeping_freed_memory

BLOCK, COUNT = 20_000_000, 8
SIZE = BLOCK * COUNT


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_memory_is_kept_and_then_given_back():
    process = psutil.Process()
    with keeping_freed_memory():
        blocks = [b"x" * BLOCK for _ in range(COUNT)]
        filled = process.memory_info().rss
        del blocks
        assert process.memory_info().rss > filled - SIZE / 2
    assert process.memory_info().rss < filled - SIZE / 2
