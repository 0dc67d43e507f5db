"""Reading text and writing files, the same way everywhere."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def decode_text(data: bytes) -> str:
    """Decode UTF-8 or UTF-16, with or without a byte order mark; raises UnicodeDecodeError."""
    return data.decode(json.detect_encoding(data))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is whole, so a failure loses nothing."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        yield path  # a device or a pipe must be written to, not replaced
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.stem}.{os.getpid()}.partial{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    """Write a whole file atomically; text is UTF-8."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
