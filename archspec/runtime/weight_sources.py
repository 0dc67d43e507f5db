"""Finding weights, with what is known of their inputs: in a file, a run, torchvision or a hub."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, PositiveFloat
from safetensors.torch import save
from torch import Tensor

from archspec.data.fitting import Interpolation
from archspec.data.wording import some
from archspec.errors import ArchspecError
from archspec.layers.spelling import suggest
from archspec.runtime.hugging_face import HubRepository
from archspec.runtime.weight_files import read_metadata, read_tensors

_RUN_WEIGHTS, _RUN_RECORD = "weights.safetensors", "run.json"
_HUB_WEIGHTS, _HUB_CONFIG = ("model.safetensors", "pytorch_model.bin"), "config.json"
_TORCHVISION_FILE = re.compile(r"-([0-9a-f]{8})\.pth$")  # ends in the start of its SHA-256
_METADATA_KEY = "archspec"
_KINDS = "give a file, a run folder, torchvision:NAME or hf:OWNER/REPO"


class Weights(NamedTuple):
    """Tensors by name, with the settings and class names that their source gives, if any."""

    source: str
    tensors: Mapping[str, Tensor]
    mean: tuple[float, ...] | None = None  # of pixels in [0, 1]
    std: tuple[float, ...] | None = None
    crop_fraction: float = 1.0  # the crop's side over the resized picture's shorter side
    interpolation: Interpolation = "bilinear"
    classes: tuple[str, ...] = ()
    from_run: bool = False  # so its keys are a spec's own
    notes: tuple[str, ...] = ()


def read_weights(source: str | Path) -> Weights:
    """Read a file, a run folder, `torchvision:NAME[.VERSION]` or `hf:OWNER/REPO[/FILE][@REV]`."""
    scheme, colon, name = str(source).partition(":")
    readers = {"torchvision": _from_torchvision, "hf": _from_hub}
    if colon and scheme.lower() in readers:
        weights = readers[scheme.lower()](name.strip())
    else:
        weights = _from_path(Path(source).expanduser())
    return weights._replace(source=str(source))


def _from_file(path: Path, **settings: Any) -> Weights:
    tensors, notes = read_tensors(path)
    return Weights(str(path), tensors, notes=notes, **settings)


def _from_path(path: Path) -> Weights:
    if not path.exists():
        raise ArchspecError(f"there is no weights file {path}", _hint_for_missing(path))
    if path.is_dir():
        usual = (path / name for name in (_RUN_WEIGHTS, *_HUB_WEIGHTS))
        file = next((file for file in usual if file.is_file()), None)
        if file is None:
            raise ArchspecError(f"the folder {path} has no {_RUN_WEIGHTS}", _KINDS)
        path = file
    record, config = path.with_name(_RUN_RECORD), path.with_name(_HUB_CONFIG)
    if path.name == _RUN_WEIGHTS and record.is_file():
        with _settings_in(record) as content:
            return _from_file(path, from_run=True, **_settings(content["preprocessing"]))
    if path.name in _HUB_WEIGHTS and config.is_file():
        return _from_file(path, **_timm_settings(config))
    if _TORCHVISION_FILE.search(path.name) and (published := _torchvision_file(path.name)):
        return _from_file(path, **_torchvision_settings(published))
    weights = _from_file(path)
    if stored := read_metadata(path).get(_METADATA_KEY):
        with _settings_in(path, stored) as content:
            return weights._replace(**_settings(content))
    return weights


def as_safetensors(weights: Weights) -> bytes:
    """A file that `read_weights` reads back with these settings and class names."""
    settings = {name: getattr(weights, name) for name in _Settings.model_fields}
    return save(dict(weights.tensors), {"format": "pt", _METADATA_KEY: json.dumps(settings)})


def _hint_for_missing(path: Path) -> str:
    typed = path.as_posix()
    if found := re.match(r"(?:https?:/+huggingface\.co/|hf[-_]hub:|huggingface:)(.+)", typed):
        return f"did you mean hf:{found[1]}?"
    if found := re.fullmatch(r"timm[:/](.+)", typed):
        return f"did you mean hf:timm/{found[1]}?"
    near = [file.name for file in path.parent.glob("*")]
    meant = suggest(path.stem, {Path(name).stem for name in near})
    files = [name for name in near if Path(name).stem == meant and not name.endswith("ml")]
    return f"did you mean {path.with_name(files[0])}?" if files else _KINDS


class _Settings(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    mean: tuple[float, ...] | None = None
    std: tuple[PositiveFloat, ...] | None = None
    crop_fraction: PositiveFloat | None = None
    interpolation: str | None = None
    classes: tuple[str, ...] = ()


def _settings(values: Any) -> dict[str, Any]:
    settings = _Settings.model_validate(values).model_dump(exclude_none=True)
    # timm knows more ways, such as lanczos; bicubic is the nearest to those.
    is_plain = settings.get("interpolation") in (None, "bilinear", "nearest")
    return settings | {"interpolation": "bilinear" if is_plain else "bicubic"}


@contextmanager
def _settings_in(file: Path, text: str | None = None) -> Iterator[Any]:
    try:
        yield json.loads(text or file.read_bytes())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        message = f"{file} is damaged, or in a newer format, so the weights' settings are unknown"
        raise ArchspecError(message, "restore it, or copy the weights to another folder") from None


def _from_hub(name: str) -> Weights:
    repository = HubRepository.named(name)
    # First, so that whoever has the weights in the cache has their settings too.
    config = repository.fetch(_HUB_CONFIG)
    names = (repository.file,) if repository.file else _HUB_WEIGHTS
    file = next(filter(None, map(repository.fetch, names)), None)
    if file is None:
        message = f"{repository.name} on Hugging Face has no {' and no '.join(names)}"
        raise ArchspecError(message, f"name one of its files, as in hf:{repository.name}/FILE")
    return _from_file(file, **(_timm_settings(config) if config else {}))


def _timm_settings(file: Path) -> dict[str, Any]:
    with _settings_in(file) as config:
        given = config.get("pretrained_cfg", config)  # older files have one level
        classes = config.get("label_names") or ()
        if not classes and config.get("num_classes") == 1000 and "in1k" in given.get("tag", ""):
            classes = _torchvision_versions("resnet18")["DEFAULT"].meta["categories"]
        return _settings({**given, "crop_fraction": given.get("crop_pct"), "classes": classes})


def _torchvision_versions(model: str) -> Mapping[str, Any]:
    from torchvision import models  # slow to import

    if model.lower() not in models.list_models():
        meant = suggest(model, models.list_models())
        hint = f"did you mean torchvision:{meant}?" if meant else "write torchvision:resnet18"
        raise ArchspecError(f"torchvision has no model {model!r}", hint)
    versions: Mapping[str, Any] = models.get_model_weights(model).__members__
    return versions


def _file_name(published: Any) -> str:
    return str(published.url).rpartition("/")[2]


def _torchvision_file(name: str) -> Any:
    """torchvision's record of a file that was downloaded by hand."""
    from torchvision import models

    every = (v for m in models.list_models(models) for v in _torchvision_versions(m).values())
    return next((published for published in every if _file_name(published) == name), None)


def _from_torchvision(name: str) -> Weights:
    model, _, version = name.partition(".")
    versions = _torchvision_versions(model)
    published = versions.get(version.upper() or "DEFAULT")
    if published is None:
        hint = f"it has {some([*versions])}" if versions else None
        raise ArchspecError(f"torchvision has no weights {name}", hint)
    file = Path(torch.hub.get_dir(), "checkpoints", _file_name(published))
    if not file.exists():
        _download(published.url, file)
    return _from_file(file, **_torchvision_settings(published))


def _download(url: str, file: Path) -> None:
    checksum = _TORCHVISION_FILE.search(file.name)
    print(f"downloading {url}", file=sys.stderr)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(
            url, str(file), checksum[1] if checksum else None, progress=sys.stderr.isatty()
        )
    except (OSError, HTTPException, RuntimeError) as error:  # the last is a wrong checksum
        hint = f"fetch it another way, and put it in {file.parent} (TORCH_HOME moves that cache)"
        raise ArchspecError(f"could not download {url}: {error}", hint) from None


def _torchvision_settings(published: Any) -> dict[str, Any]:
    preset = vars(published.transforms())
    values = {"mean": preset.get("mean"), "std": preset.get("std")}
    values["classes"] = published.meta.get("categories") or ()
    if "crop_size" in preset:
        values["crop_fraction"] = preset["crop_size"][0] / preset["resize_size"][0]
        values["interpolation"] = preset["interpolation"].value
    if type(published).__name__ in ("GoogLeNet_Weights", "Inception_V3_Weights"):
        # torchvision's module turns ImageNet's statistics into these before its first layer.
        values["mean"] = values["std"] = (0.5, 0.5, 0.5)
    return _settings(values)
