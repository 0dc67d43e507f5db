"""A run's files. Each is replaced whole, and none can run code when it is read."""

import json
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, uint8

from archspec.compiler.spec import Spec
from archspec.errors import ArchspecError
from archspec.files import replacing, write_file
from archspec.language.diagnostics import SpecError
from archspec.training.records import FORMAT_VERSION, Metrics, RunRecord

SPEC, RECORD, METRICS = "spec.yaml", "run.json", "metrics.json"
WEIGHTS, CHECKPOINT = "weights.safetensors", "checkpoint.safetensors"
CURVES, CONFUSION = "curves.svg", "confusion.svg"
SAMPLE_BATCH, MISTAKES = "batch.svg", "mistakes.svg"
Tensors = Mapping[str, Tensor]


class Checkpoint(NamedTuple):
    """All that the rest of a run depends on. Its other files follow from this one."""

    tensors: Tensors
    metrics: Metrics


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write_description(self, spec: Spec, record: RunRecord) -> None:
        write_file(self.path / SPEC, spec.to_yaml())
        write_file(self.path / RECORD, _as_json(record))

    def write_metrics(self, metrics: Metrics) -> None:
        write_file(self.path / METRICS, _as_json(metrics))

    def write_weights(self, weights: Tensors) -> None:
        self._write_tensors(WEIGHTS, weights, {})

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        notes = {"metrics": json.dumps(checkpoint.metrics.model_dump())}
        self._write_tensors(CHECKPOINT, checkpoint.tensors, notes)

    def _write_tensors(self, name: str, tensors: Tensors, notes: dict[str, str]) -> None:
        plain = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
        with replacing(self.path / name) as scratch:
            try:
                save_file(plain, scratch, notes | {"crc32": _checksum(plain)})
            except SafetensorError as error:
                raise ArchspecError(f"cannot write {self.path / name}: {error}") from None
            shutil.copymode(self.path / SPEC, scratch)  # safetensors leaves it private to its owner

    def drop_checkpoint(self) -> None:
        """Also removes what a killed process left half written."""
        for file in (
            self.path / CHECKPOINT,
            *self.path.glob(".*.partial.*"),
            *self.path.glob(".tmp*"),
        ):
            file.unlink(missing_ok=True)

    def remove(self) -> None:
        """Take back a run that could not take its first step."""
        for name in (RECORD, SPEC, METRICS, WEIGHTS, CHECKPOINT, SAMPLE_BATCH):
            (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()

    def read_record(self) -> RunRecord:
        if not (self.path / RECORD).is_file():
            raise self._no_run()
        with self._reading(RECORD) as file:
            fields = json.loads(file.read_bytes())
            version = fields["format_version"]
            if version > FORMAT_VERSION:
                raise ArchspecError(
                    f"{self.path} was written by a newer archspec, in run format {version}; "
                    f"this one reads up to {FORMAT_VERSION}",
                    "install the newest archspec",
                )
            return RunRecord.model_validate(fields)

    def read_spec(self) -> Spec:
        with self._reading(SPEC) as file:
            file.stat()
            return Spec(file)

    def read_metrics(self) -> Metrics:
        with self._reading(METRICS) as file:
            return Metrics.model_validate(json.loads(file.read_bytes()))

    def read_weights(self) -> Tensors:
        return self._read_tensors(WEIGHTS)[0]

    def read_checkpoint(self) -> Checkpoint:
        tensors, notes = self._read_tensors(CHECKPOINT)
        with self._reading(CHECKPOINT):
            return Checkpoint(tensors, Metrics.model_validate(json.loads(notes["metrics"])))

    def _read_tensors(self, name: str) -> tuple[dict[str, Tensor], dict[str, str]]:
        with self._reading(name) as file, safe_open(file, "pt") as stored:
            # Copies, since Windows cannot replace a file that is still mapped.
            tensors = {key: stored.get_tensor(key).clone() for key in stored.keys()}  # noqa: SIM118
            notes = stored.metadata() or {}
        # Weights that the user saved over these with another tool have no checksum.
        if "crc32" in notes and notes["crc32"] != _checksum(tensors):
            raise self.damaged(name, "does not match its checksum")
        return tensors, notes

    def damaged(self, name: str, cause: str) -> ArchspecError:
        hint = "restore the file from a copy, or train again"
        return ArchspecError(f"the run {self.path} is damaged: {name} {cause}", hint)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
        except SpecError as error:
            found = next(d for d in error.diagnostics if d.severity == "error")
            raise self.damaged(
                name, f"has an error on line {found.line}: {found.message}"
            ) from None
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"])) or "content"
            raise self.damaged(name, f"has no valid {key}") from None
        except (SafetensorError, ValueError, KeyError, TypeError, RecursionError):
            raise self.damaged(name, "is cut short, or not in its format") from None

    def _no_run(self) -> ArchspecError:
        if (self.path / WEIGHTS).exists() and (self.path / SPEC).exists():
            return self.damaged(RECORD, "is missing")
        if self.path.is_file() and self.path.with_name(RECORD).exists():
            return ArchspecError(f"{self.path} is one file of a run", f"give {self.path.parent}")
        places = (self.path, self.path.parent, Path("runs"))
        near = [found.parent for place in places for found in place.glob(f"[!.]*/{RECORD}")]
        hint = "archspec train makes one, under runs/ unless --out says otherwise"
        if near:
            hint = f"the newest run nearby is {max(near, key=lambda run: run.stat().st_mtime)}"
        problem = "is not a run folder" if self.path.exists() else "does not exist"
        return ArchspecError(f"{self.path} {problem}", hint)


def _as_json(model: BaseModel) -> str:
    """Indented, but with each list of plain numbers on one line."""
    text = json.dumps(model.model_dump(mode="json"), indent=2, allow_nan=False)
    numbers = re.compile(r"\[\n[-+\d.e,\s]+\]")
    return numbers.sub(lambda found: json.dumps(json.loads(found[0])), text) + "\n"


def _checksum(tensors: Tensors) -> str:
    value = 0
    for key in sorted(tensors):
        value = zlib.crc32(tensors[key].reshape(-1).view(uint8).numpy().data, value)
    return f"{value:08x}"


def require_in_place(data: str, run: Path) -> None:
    """`data` is a name, or the absolute path that the run recorded."""
    if Path(data).is_absolute() and not Path(data).exists():
        raise ArchspecError(
            f"the data of {run} is no longer at {data}", "give its place with --data"
        )


def is_unused(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def require_unused(path: Path) -> None:
    if not is_unused(path):
        hint = "name a new folder, or leave --out out to get one"
        if (path / CHECKPOINT).exists():
            hint += f"; --resume {path} goes on with that run"
        raise ArchspecError(f"{path} already exists, and a run never overwrites anything", hint)


@contextmanager
def creating(path: Path | None, stem: str) -> Iterator[RunFolder]:
    """Yield a folder to fill. It then appears, whole, at `path` or as the next `runs/STEM-N`."""
    if path and path.exists():
        require_unused(path)
        yield RunFolder(path)  # the user's own empty folder may be a mount point or the current one
        return
    parent = path.parent if path else Path("runs")
    folder = RunFolder(parent / f".{uuid.uuid4().hex}.partial")
    scratch = folder.path
    try:
        try:
            scratch.mkdir(parents=True)
            yield folder
        except OSError as error:
            message = f"cannot create a run folder in {parent.absolute()}: {error.strerror}"
            raise ArchspecError(message, "choose another place with --out") from None
        while scratch.exists():
            folder.path = path or _next_numbered(parent, stem)
            try:
                scratch.rename(folder.path)
            except OSError:  # another run may have taken the name just now
                if path:
                    require_unused(path)
                if path or not folder.path.exists():
                    raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _next_numbered(parent: Path, stem: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", stem.lower()).strip("-")[:60] or "run"
    numbers = (re.fullmatch(rf"{stem}-(\d+)", p.name, re.IGNORECASE) for p in parent.iterdir())
    return parent / f"{stem}-{1 + max((int(found[1]) for found in numbers if found), default=0)}"


def is_part_of_run(file: Path) -> bool:
    return file.resolve().name in (RECORD, METRICS) and file.resolve().with_name(RECORD).exists()
