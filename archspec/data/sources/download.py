"""Fetching one file, giving up within seconds on a server that does not answer."""

import hashlib
import http.client
import threading
import urllib.request
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from archspec.data.machine import progress_bar
from archspec.files import replacing

PATIENCE_SECONDS = 4.0
_BLOCK = 1 << 16


class DownloadError(Exception):
    """No mirror gave the file."""


def download(urls: Sequence[str], md5: str, path: Path, progress: bool) -> None:
    """Save the first of `urls` that has the checksum; `path` appears only when it is whole."""
    causes = []
    for url in urls:
        try:
            _fetch(url, md5, path, progress)
            return
        except (OSError, http.client.HTTPException, DownloadError) as error:
            if isinstance(error, OSError) and error.errno and error.filename:
                raise DownloadError(f"cannot write {path}: {error.strerror}") from None
            causes.append(f"{url}: {getattr(error, 'reason', None) or str(error) or 'timed out'}")
    raise DownloadError("; ".join(causes))


def _fetch(url: str, md5: str, path: Path, progress: bool) -> None:
    digest = hashlib.md5(usedforsecurity=False)
    with (
        _connect(url) as response,
        replacing(path) as scratch,
        scratch.open("wb") as file,
        progress_bar(f"Downloading {path.name}", response.length, progress, "B") as bar,
    ):
        while block := _receive(response):
            digest.update(block)
            bar.update(file.write(block))
        if digest.hexdigest() != md5:
            raise DownloadError("the file is cut short or has the wrong checksum")


def _receive(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read(_BLOCK)
    except OSError as error:  # must not pass for a fault of the disk
        raise DownloadError(str(error)) from None


def _connect(url: str) -> http.client.HTTPResponse:
    """A socket's timeout covers neither the name look-up nor the sum over a host's addresses."""
    answer: Future[http.client.HTTPResponse] = Future()

    def ask() -> None:
        try:
            answer.set_result(urllib.request.urlopen(url, timeout=PATIENCE_SECONDS))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(timeout=PATIENCE_SECONDS * 1.5)
