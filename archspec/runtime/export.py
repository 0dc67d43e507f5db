"""Writing a spec or a run as PyTorch, Keras or ONNX files. Source alone needs no framework."""

import io
import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from archspec.compiler.spec import Spec
from archspec.emit.keras import keras_source
from archspec.emit.pytorch import pytorch_source
from archspec.emit.trained import PYTORCH_LOADER, run_constants
from archspec.errors import ArchspecError
from archspec.extras import require_extra
from archspec.files import replacing

if TYPE_CHECKING:
    from torch import nn

    from archspec.data import Preprocessing

SUFFIXES = {"pytorch": ".py", "keras": ".py", "onnx": ".onnx"}
_WEIGHT_SUFFIXES = {"pytorch": ".weights.pt", "keras": ".weights.h5"}
_IMPORTED = ("torch", "keras", "numpy", "tensorflow", "jax")


class Trained(Protocol):
    """What an export needs of a run."""

    @property
    def module(self) -> "nn.Module": ...

    @property
    def preprocessing(self) -> "Preprocessing": ...


class Exported(NamedTuple):
    files: list[Path]
    difference: float | None  # the largest from the module's outputs, where they were compared


def source_of(spec: Spec, framework: str) -> str:
    if framework not in _WEIGHT_SUFFIXES:
        raise ArchspecError(f"there is no source for {framework}", "choose pytorch or keras")
    return (pytorch_source if framework == "pytorch" else keras_source)(spec.graph)


def export_files(
    spec: Spec, run: Trained | None, path: Path, to: str | None, force: bool
) -> Exported:
    """Nothing is written unless all is whole, and has been checked where it can be."""
    to = _checked_format(path, to)
    files = [path]
    if run and to != "onnx":
        files.append(path.with_suffix(_WEIGHT_SUFFIXES[to]))
    for file in files:
        if file.is_dir():
            raise ArchspecError(f"{file} is a folder", "choose another name")
        if file.exists() and not force:
            raise ArchspecError(f"{file} already exists", "choose another name, or add --force")
    contents, difference = _contents(spec, run, to, files[-1].name)
    with ExitStack() as stack:
        for file, content in zip(files, contents, strict=True):
            stack.enter_context(replacing(file)).write_bytes(content)
    return Exported(files, difference)


def _checked_format(path: Path, to: str | None) -> str:
    suffix = path.suffix.lower()
    to = to or ("onnx" if suffix == ".onnx" else None)
    if to not in SUFFIXES:
        problem = f"cannot export to {to}" if to else f"the name {path} does not tell the format"
        raise ArchspecError(problem, "choose pytorch, keras or onnx")
    if suffix != SUFFIXES[to]:
        hint = f"name it {path.stem or 'model'}{SUFFIXES[to]}"
        if to == "keras" and suffix == ".keras":
            hint += f"; its build_model().save({path.name!r}) then makes that file"
        raise ArchspecError(f"an export to {to} is a {SUFFIXES[to]} file, but {path} is not", hint)
    if suffix == ".py" and path.stem in _IMPORTED:
        message = f"a file named {path.name} would hide the package {path.stem} from Python"
        raise ArchspecError(message, f"name it {path.stem}_model.py")
    return to


def _contents(
    spec: Spec, run: Trained | None, to: str, weights_name: str
) -> tuple[list[bytes], float | None]:
    if to == "onnx":
        require_extra("onnx", "export to ONNX")
        from archspec.runtime.onnx_file import checked_onnx

        notes = {}
        if run:
            classes, record = _description(run)
            notes = {"classes": json.dumps(classes), "preprocessing": json.dumps(record)}
        content, difference = checked_onnx(spec, run.module if run else None, notes)
        return [content], difference
    if run is None:
        return [source_of(spec, to).encode()], None
    constants = run_constants(weights_name, *_description(run))
    if to == "pytorch":
        import torch

        torch.save(run.module.state_dict(), weights := io.BytesIO())
        source = pytorch_source(spec.graph, [constants, PYTORCH_LOADER])
        return [source.encode(), weights.getvalue()], None
    source = keras_source(spec.graph, [constants], loads_weights=True)
    require_extra("keras", "converting a run's weights to Keras")
    from archspec.runtime.keras_weights import checked_weights

    content, difference = checked_weights(spec.graph, run.module, source)
    return [source.encode(), content], difference


def _description(run: Trained) -> tuple[Sequence[str], dict[str, Any]]:
    record = run.preprocessing.model_dump(mode="json")
    return record.pop("classes"), record
