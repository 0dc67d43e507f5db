"""Building the module that `torchvision:NAME`, `timm:NAME` or `file.py:Class` names."""

import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from difflib import get_close_matches
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from torch import nn

from archspec.data.wording import some
from archspec.errors import ArchspecError
from archspec.extras import require_extra
from archspec.layers.base import Shape
from archspec.runtime.weights import Weights

_FORMS = "write torchvision:resnet18, timm:convnext_tiny or model.py:Net"


class Original(NamedTuple):
    module: nn.Module
    title: str
    shape: Shape | None = None  # the usual input, where the source knows it


@contextmanager
def open_source(source: str, arguments: Mapping[str, Any]) -> Iterator[Original]:
    """The module, with fresh weights. While it is open, what it prints goes to standard error."""
    library, _, name = source.partition(":")
    with redirect_stdout(sys.stderr):
        if library.lower() in ("torchvision", "timm"):
            build = _from_timm if library.lower() == "timm" else _from_torchvision
            yield build(name.strip(), arguments)
            return
        file, _, name = source.rpartition(":")  # a Windows path has a colon of its own
        if not (file and name.isidentifier()):
            file, name = source, ""
        path = Path(file).expanduser()
        with _as_script(path):
            yield _from_file(path, name, arguments)


def _require_known(library: str, name: str, known: list[str]) -> None:
    if name not in known:
        near = get_close_matches(name.lower(), known, 1)
        hint = f"did you mean {library}:{near[0]}?" if near else _FORMS
        raise ArchspecError(f"{library} has no model {name!r}", hint)


def _from_torchvision(name: str, arguments: Mapping[str, Any]) -> Original:
    from torchvision import models  # slow to import

    name = name.lower()
    _require_known("torchvision", name, models.list_models())
    builder = models.get_model_builder(name)
    fresh: dict[str, Any] = {"init_weights": False} if name in ("googlenet", "inception_v3") else {}
    if "weights_backbone" in inspect.signature(builder).parameters:
        fresh["weights_backbone"] = None  # its default is a download
    shape = (3, 299, 299) if name == "inception_v3" else (3, 224, 224)
    return Original(_call(builder, name, fresh | dict(arguments)), name, shape)


def _from_timm(name: str, arguments: Mapping[str, Any]) -> Original:
    require_extra("timm", "importing from timm")
    import timm

    _require_known("timm", name.partition(".")[0], timm.list_models())
    module: Any = _call(timm.create_model, name, {"model_name": name, **arguments})
    channels, *sizes = module.pretrained_cfg.get("input_size", (3, 224, 224))
    return Original(module, name, (arguments.get("in_chans", channels), *sizes))


@contextmanager
def _as_script(path: Path) -> Iterator[None]:
    """The file finds its neighbours, and its own argparse does not see our options."""
    before = sys.argv, sys.path, sys.dont_write_bytecode
    sys.argv, sys.path = [str(path)], [str(path.resolve().parent), str(Path.cwd()), *sys.path]
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.argv, sys.path, sys.dont_write_bytecode = before


def _from_file(path: Path, name: str, arguments: Mapping[str, Any]) -> Original:
    if path.suffix.lower() in (".pt", ".pth", ".safetensors", ".bin", ".ckpt"):
        hint = f"name the model's class too: model.py:Net --weights {path}"
        raise ArchspecError(f"{path} holds weights, not a model's code", hint)
    if path.suffix.lower() != ".py":
        raise ArchspecError(f"{path} is no library's model and no Python file", _FORMS)
    if not path.is_file():
        raise ArchspecError(f"there is no file {path}", _FORMS)
    script = sys.modules["archspec_imported"] = ModuleType("archspec_imported")
    script.__file__ = str(path)
    with _users_code(f"running {path}", "put all but the model under if __name__ == '__main__':"):
        SourceFileLoader(script.__name__, str(path)).exec_module(script)
    classes = [
        key
        for key, value in vars(script).items()
        if isinstance(value, type) and issubclass(value, nn.Module)
        if value.__module__ == script.__name__
    ]
    name = name or (classes[0] if len(classes) == 1 else "")
    if name not in vars(script):
        message = f"{path} defines no {name}" if name else f"name the model in {path}"
        hint = f"its classes are {some(classes)}: write {path}:{classes[-1]}" if classes else _FORMS
        raise ArchspecError(message, hint)
    found = vars(script)[name]
    if not isinstance(found, nn.Module):
        return Original(_call(found, name, arguments), name)
    if arguments:
        raise ArchspecError(f"{name} is already built, so it takes no --arg")
    return Original(found, path.stem)


def _call(builder: Any, name: str, arguments: Mapping[str, Any]) -> nn.Module:
    with _users_code(f"building {name}", "give its arguments as in --arg num_classes=10"):
        module = builder(**arguments)
    if not isinstance(module, nn.Module):
        raise ArchspecError(f"{name} gives a {type(module).__name__}, not a torch.nn.Module")
    return module


@contextmanager
def _users_code(doing: str, hint: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [n for frame, n in frames if frame.f_globals.get("__name__") == "archspec_imported"]
        where = f" on line {lines[-1]}" if lines else ""
        message = f"{doing} failed{where}: {type(error).__name__}: {error}"
        raise ArchspecError(message, None if isinstance(error, SyntaxError) else hint) from None


def load_original(module: nn.Module, weights: Weights) -> None:
    """Load a checkpoint that has the module's own keys."""
    state = module.state_dict()
    tensors = weights.tensors
    if not tensors.keys() & state.keys():  # saved from DataParallel
        tensors = {key.removeprefix("module."): tensor for key, tensor in tensors.items()}
    needed = [key for key in state if not key.endswith("num_batches_tracked")]
    faults = {
        "it lacks": [key for key in needed if key not in tensors],
        "the model has no": [key for key in tensors if key not in state],
        "the shapes differ for": [
            key
            for key in needed
            if key in tensors and not nn.parameter.is_lazy(state[key])
            if tensors[key].shape != state[key].shape
        ],
    }
    if found := [f"{fault} {some(keys)}" for fault, keys in faults.items() if keys]:
        raise ArchspecError(
            f"{weights.source} does not fit the model: {'; '.join(found)}",
            "build the model as it was trained, as in --arg num_classes=10",
        )
    module.load_state_dict(tensors, strict=False)
