"""Timed processes, their inputs, and tables. This process stays small: it never imports torch."""

import gzip
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).parent / "scripts"


class NotInstalledError(Exception):
    """A peer lacks a package."""


@dataclass
class Timed:
    seconds: float
    megabytes: float  # the peak resident memory of the largest process
    result: Any  # what a script printed as JSON, or a run's metrics

    @property
    def epoch(self) -> float:
        """The quickest epoch after the first, in which Keras compiles and CUDA graphs record."""
        return min(epoch["train_seconds"] for epoch in self.result["epochs"][1:])


@dataclass
class Bench:
    data: Path
    scratch: Path
    device: str
    keras_python: str
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def fresh(self, suffix: str = "") -> Path:
        return self.scratch / f"out{next(self._numbers)}{suffix}"

    def run(self, *command: object) -> Timed:
        words = [str(word) for word in command]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            started = time.perf_counter()
            process = subprocess.Popen(words, stdout=out, stderr=err, cwd=self.scratch)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            out.seek(0), err.seek(0)
            printed, complaint = out.read(), err.read()
        if status and (last := complaint.strip().rpartition("\n")[2]).startswith("ModuleNotFound"):
            raise NotInstalledError(last.partition(": ")[2])
        if status:
            sys.exit(f"{' '.join(words)} failed:\n{complaint}")
        return Timed(
            seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6), printed
        )

    def python(self, script: str, *arguments: object, python: str = sys.executable) -> Timed:
        timed = self.run(python, SCRIPTS / script, *arguments)
        timed.result = json.loads(timed.result.splitlines()[-1])
        return timed

    def archspec(self, *arguments: object) -> Timed:
        return self.run(sys.executable, "-m", "archspec", *arguments)

    def train(self, spec: object, data: object, *options: object, out: Path | None = None) -> Timed:
        out = out or self.fresh()
        timed = self.archspec(
            "train", spec, "--data", data, "--out", out, "--device", self.device, *options
        )
        timed.result = json.loads((out / "metrics.json").read_text())
        return timed

    def source(self, spec: object, *options: object) -> Path:
        """The network as a plain PyTorch file, so that peers run the very same layers."""
        self.archspec("export", spec, "--to", "pytorch", "-o", path := self.fresh(".py"), *options)
        return path

    @cached_property
    def mnist(self) -> Path:
        """The unpacked files, laid out as torchvision wants them."""
        (raw := self.scratch / "MNIST" / "raw").mkdir(parents=True)
        for file in (self.data / "mnist").glob("*ubyte*"):
            content = (
                gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            )
            (raw / file.name.removesuffix(".gz")).write_bytes(content)
        return raw

    def photos(self, count: int) -> Path:
        """Class folders with this many JPEGs in all: the ants and bees, repeated."""
        folder = self.scratch / f"photos{count}"
        if not folder.exists():
            files = sorted((self.data / "ants-bees").rglob("*.jpg"), key=lambda file: file.name)
            for number, file in zip(range(count), itertools.cycle(files)):
                (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, folder / file.parent.name / f"{number}.jpg")
        return folder

    def chain(self, layers: int) -> Path:
        """A spec with one line for each layer, where no two convolutions in a row are alike."""
        lines = [
            "  - batchnorm" if index % 2 else f"  - conv: {{out: {8 + index % 499}, padding: 1}}"
            for index in range(layers)
        ]
        path = self.fresh(".yaml")
        path.write_text("\n".join(["input: [3, 32, 32]", "layers:", *lines, ""]))
        return path


def median(measure: Callable[[], Timed], runs: int) -> float:
    return statistics.median(measure().seconds for _ in range(runs))


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n{'|---' * len(head)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def compare(title: str, unit: str, measures: Mapping[str, Callable[[], float | Timed]]) -> None:
    """A table of each measure, and of its ratio to the first, which is archspec's.

    A measure that gives a training process stands for its epoch, and shows its memory too.
    """
    rows: list[list[object]] = []
    ours = None
    for name, measure in measures.items():
        try:
            found = measure()
        except NotInstalledError as error:
            rows.append([name, f"skipped: {error}"])
            continue
        value, *memory = (found.epoch, found.megabytes) if isinstance(found, Timed) else (found,)
        ours = ours or value
        rows.append([name, value, f"{value / ours:.2f}×", *memory])
    table(title, ("", unit, "against archspec", "peak MB")[: len(rows[0])], rows)
