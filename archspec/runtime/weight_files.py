"""Reading a safetensors file or a PyTorch state dict, without running any code in it."""

import argparse
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from archspec.data.wording import some
from archspec.errors import ArchspecError

# Where training scripts put the state dict, beside the optimiser's state and the like.
_WRAPPERS = ("state_dict", "model_state_dict", "model", "net")
# torchvision's DenseNet files date from when a module could be called norm.1.
_OLD_DENSENET = re.compile(r"(denselayer\d+\.(?:norm|conv))\.(?=[12]\.)")
_SAVE_HINT = 'save the weights alone: torch.save(model.state_dict(), "weights.pt")'
_OTHER_FILES = {
    b"version https://git-lfs": ("a Git LFS pointer, not the weights", "fetch them: git lfs pull"),
    b"\x89HDF": ("an HDF5 file, as Keras writes", "give safetensors or a PyTorch state dict"),
}


def read_tensors(path: Path) -> tuple[dict[str, Tensor], tuple[str, ...]]:
    """A file's tensors by name, and notes on any choice made. The content decides the format."""
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except OSError as error:
        raise ArchspecError(f"cannot read {path}: {error.strerror}") from None
    for signature, (what, hint) in _OTHER_FILES.items():
        if start.startswith(signature):
            raise ArchspecError(f"{path} is {what}", hint)
    # safetensors starts with the length of its JSON header, in eight bytes.
    is_safetensors = start[4:9] == b"\0\0\0\0{"
    tensors, notes = _state_dict(_safetensors(path) if is_safetensors else _unpickled(path), path)
    return {_modern(key): tensor for key, tensor in tensors.items()}, notes


def read_metadata(path: Path) -> dict[str, str]:
    """The notes in a safetensors file's header; other files have none."""
    try:
        with safe_open(path, "pt") as file:
            return file.metadata() or {}
    except SafetensorError:
        return {}


def _modern(key: str) -> str:
    return _OLD_DENSENET.sub(r"\1", key).replace("_orig_mod.", "")  # torch.compile adds that


def _safetensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError:
        raise _unreadable(path) from None


def _unpickled(path: Path) -> Any:
    try:
        # Many scripts save their command line beside the weights; a Namespace is only data.
        with (
            warnings.catch_warnings(action="ignore"),
            torch.serialization.safe_globals([argparse.Namespace]),
            path.open("rb") as file,  # given a path, PyTorch would go by its suffix
        ):
            return torch.load(file, map_location="cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        needed = re.search(r"GLOBAL ([\w.]+)", str(error))
        if needed and zipfile.is_zipfile(path):  # so the name is not merely cut short
            message = f"{path} holds a Python object ({needed[1]}), and loading it could run code"
            raise ArchspecError(message, _SAVE_HINT) from None
        if "TorchScript" in str(error):
            raise ArchspecError(f"{path} is a TorchScript program", _SAVE_HINT) from None
        raise _unreadable(path) from None


def _unreadable(path: Path) -> ArchspecError:
    return ArchspecError(
        f"{path} is cut short, or is neither safetensors nor a PyTorch state dict",
        "check the name; if it was copied or downloaded, replace it with a whole copy",
    )


def _is_state_dict(value: Any) -> bool:
    if not isinstance(value, Mapping) or not value:
        return False
    return all(isinstance(key, str) and isinstance(item, Tensor) for key, item in value.items())


def _state_dict(content: Any, path: Path) -> tuple[Mapping[str, Tensor], tuple[str, ...]]:
    if _is_state_dict(content):
        return content, ()
    entries = content.items() if isinstance(content, Mapping) else ()
    found = {str(key): value for key, value in entries if _is_state_dict(value)}
    if not found:
        raise ArchspecError(f"{path} holds no mapping of names to tensors", _SAVE_HINT)
    chosen = next((key for key in _WRAPPERS if key in found), None)
    if len(found) == 1:
        return next(iter(found.values())), ()
    if chosen is None:
        raise ArchspecError(f"{path} holds several sets of weights: {some([*found])}", _SAVE_HINT)
    others = [key for key in found if key != chosen]
    return found[chosen], (f"read the file's {chosen}, not its {some(others)}",)
