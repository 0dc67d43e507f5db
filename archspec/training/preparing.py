"""From a spec and data to a run that is ready for its first step, or for its next."""

import platform
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from archspec.compiler.spec import Spec
from archspec.data import Data, DataSettings, load_data, resolve_source
from archspec.data.wording import counted
from archspec.errors import ArchspecError
from archspec.language.sources import is_bundled
from archspec.language.train_section import Normalization
from archspec.runtime.module import build_module
from archspec.training import matching, recipe, target_scale
from archspec.training.devices import describe_device, place
from archspec.training.evaluation import digest_of
from archspec.training.freezing import frozen_layers
from archspec.training.kernel_faults import around_faulty_kernels
from archspec.training.learner import Setup
from archspec.training.live_head import raise_scores_above_relu
from archspec.training.memory import largest_batch
from archspec.training.records import RunRecord
from archspec.training.report import Reporter
from archspec.training.run_folder import RECORD, WEIGHTS, RunFolder, require_in_place
from archspec.training.team import Team

if TYPE_CHECKING:
    from archspec.runtime.weights import Weights


def prepare_new(spec: Spec, source: Any, team: Team, say: Reporter, tensorboard: bool) -> Setup:
    """`source` is data from Python, or None for that which the spec names."""
    matching.require_trainable(spec)
    largest_batch(spec, team.device)
    spec = recipe.with_one_length(spec)
    _announce(spec, team, say)
    weights = _read_weights(spec)
    settings = _data_settings(spec, weights)
    data = _load(data_source(spec) if source is None else source, settings, say)
    given, spec = spec, matching.following_classes(spec, data.preprocessing)
    if spec is not given:
        say(f"$classes follows the data: {spec.vars['classes']}, not {given.vars['classes']}")
        largest_batch(spec, team.device)
    task = matching.infer_task(spec, data.preprocessing)
    matching.refuse_classes_as_numbers(spec, task, data.train.targets)
    matching.refuse_classifier_as_autoencoder(spec, task, data)
    if spec.train.patience and data.validation is None:
        message = "patience needs validation data, and test data never stops a run"
        raise spec.error("train.patience", "bad-value", message, "add validation: 0.1")
    torch.default_generator.manual_seed(spec.train.seed)
    module = _working_module(spec)
    new_layers = _load_weights(module, spec, weights, say) if weights else []
    has_fresh_head = not weights or matching.head_of(task.program).key in new_layers
    if has_fresh_head and (note := raise_scores_above_relu(module, task)):
        say(note)
    frozen = frozen_layers(spec, task.program, new_layers)
    if frozen:
        kept = "as loaded" if weights else "at random, since no weights are loaded"
        say(f"frozen: {counted(len(frozen), 'layer')}, {kept}")
    record = RunRecord(
        versions=_versions(),
        device=describe_device(team.device),
        processes=team.size,
        preprocessing=data.preprocessing,
        data_settings=settings,
        data_fingerprint=data.fingerprint,
        validation_digest=digest_of(data.validation) if data.validation else None,
        new_layers=new_layers,
        tensorboard=tensorboard,
    )
    if spec.train.normalize and target_scale.can_scale(task, frozen):
        assert data.train.targets is not None
        record.target_mean, record.target_std = target_scale.statistics_of(data.train.targets)
        task = target_scale.with_scale(task, record, team.device, folded=False)
        if not has_fresh_head:
            module.load_state_dict(target_scale.rescaled(module.state_dict(), task, False))
    located = {"train.data": data.source} | (
        {"train.weights": _weights_source(spec)} if weights else {}
    )
    spec = recipe.with_defaults(spec, task, len(data.train), bool(new_layers), team)
    return Setup(
        spec.with_overrides(located), record, data, task, place(module, team.device), team, say
    )


def prepare_resumed(
    folder: RunFolder, asked: Spec | None, source: Any, team: Team, say: Reporter
) -> Setup:
    """`asked` is the spec that the user gave again, which must agree with the run's."""
    record, spec = folder.read_record(), folder.read_spec()
    if asked is not None:
        _require_same_run(asked, spec, record, folder)
        if source is None and "train.data" in asked.overrides:
            source = data_source(asked)
    if source is None and spec.train.data is None:
        hint = "give the same data again: archspec.train(resume=..., data=...)"
        raise ArchspecError(f"{folder.path} was trained on data from Python", hint)
    if source is None:
        require_in_place(source := data_source(spec), folder.path)
    largest_batch(spec, team.device)
    _announce(spec, team, say)
    data = _load(source, record.data_settings, say)
    if data.fingerprint != record.data_fingerprint:
        hint = f"to go on with this data, start a new run with --weights {folder.path}"
        raise ArchspecError(f"the data is not that which {folder.path} was trained on", hint)
    if data.source != spec.train.data and team.leads:
        folder.write_description(spec.with_overrides({"train.data": data.source}), record)
    task = matching.infer_task(spec, data.preprocessing)
    task = target_scale.with_scale(task, record, team.device, folded=False)
    return Setup(spec, record, data, task, place(_working_module(spec), team.device), team, say)


def _working_module(spec: Spec) -> nn.Module:
    return around_faulty_kernels(build_module(spec.graph), spec.graph)


def _require_same_run(asked: Spec, stored: Spec, record: RunRecord, folder: RunFolder) -> None:
    def layers(spec: Spec) -> list[Any]:
        return [(n.name, n.shape, n.layer and n.layer.settings()) for n in spec.graph.nodes]

    asked = matching.following_classes(recipe.with_one_length(asked), record.preprocessing)
    wanted = asked.train.model_dump(include=asked.train.model_fields_set - {"data", "weights"})
    settled = stored.train.model_dump()
    changed = [key for key, value in wanted.items() if value not in (None, "auto", settled[key])]
    if layers(asked) != layers(stored):
        changed.insert(0, "the layers")
    if changed:
        raise ArchspecError(
            f"--resume goes on with a run as it began, so it cannot change {', '.join(changed)}",
            f"give only --resume {folder.path}, or start a new run with --weights {folder.path}",
        )


def data_source(spec: Spec) -> str:
    if spec.train.data is None:
        hint = (
            "add --data with a path or a name such as mnist-5k, or train: {data: ...} to the spec"
        )
        raise ArchspecError("there is no data to train on", hint)
    return resolve_source(spec.train.data, _base(spec, "train.data"))


def _base(spec: Spec, key: str) -> Path:
    """A path in a file starts at that file's folder; one from outside, at the current folder."""
    if spec.path is None or is_bundled(spec.path) or {key, "train"} & spec.overrides.keys():
        return Path.cwd()
    return spec.path.resolve().parent


def _announce(spec: Spec, team: Team, say: Reporter) -> None:
    processes = f", {team.size} processes" if team.size > 1 else ""
    say(f"training {spec.graph.name} on {describe_device(team.device)}{processes}")


def _load(source: Any, settings: DataSettings, say: Reporter) -> Data:
    data = load_data(source, settings, progress=say.speaks)
    for line in (data.summary, *(f"  {note}" for note in data.notes)):
        say(line)
    return data


def _data_settings(spec: Spec, weights: "Weights | None") -> DataSettings:
    given = spec.train
    options = given.model_dump(include={"normalize", "fit", "validation", "seed"})
    if weights:
        options |= _earlier_hold_out(spec)
        options |= {"crop_fraction": weights.crop_fraction, "interpolation": weights.interpolation}
    if isinstance(given.normalize, Normalization):
        options["normalize"] = (given.normalize.mean, given.normalize.std)
    elif given.normalize and weights and weights.mean and weights.std:
        options["normalize"] = (weights.mean, weights.std)
    return DataSettings(
        input_shape=spec.graph.inputs[0].shape or (),
        output_shape=matching.output_shape(spec),
        prefer=matching.preferred_labels(spec),
        **options,
    )


def _earlier_hold_out(spec: Spec) -> dict[str, Any]:
    """Weights from a run were trained on all but its validation part, so that part must stay."""
    path = Path(_weights_source(spec))
    folder = RunFolder(path.parent if path.name == WEIGHTS else path)
    if not (folder.path / RECORD).is_file():
        return {}
    earlier = folder.read_record().data_settings
    same_data = folder.read_spec().train.data == (spec.train.data and data_source(spec))
    amount = (
        {"validation": earlier.validation} if same_data and spec.train.validation is None else {}
    )
    return {"seed": earlier.seed, **amount}


def _weights_source(spec: Spec) -> str:
    assert spec.train.weights is not None
    path = _base(spec, "train.weights") / Path(spec.train.weights).expanduser()
    return str(path) if path.exists() else spec.train.weights


def _read_weights(spec: Spec) -> "Weights | None":
    if spec.train.weights is None:
        return None
    from archspec.runtime.weights import read_weights

    return read_weights(_weights_source(spec))


def _load_weights(module: nn.Module, spec: Spec, weights: "Weights", say: Reporter) -> list[str]:
    from archspec.runtime.weights import load_weights

    loaded = load_weights(module, spec, weights, new_head=True)
    for line in (f"starting from {spec.train.weights}", *(f"  {note}" for note in loaded.notes)):
        say(line)
    if spec.train.normalize is True and weights.mean is None:
        say("  These weights do not say how to normalise, so the data's own statistics are used;")
        say("  normalize: {mean: ..., std: ...} under train gives the ones they were made with.")
    return list(loaded.replaced)


def _versions() -> dict[str, str]:
    found = {
        name: str(sys.modules[name].__version__) for name in ("archspec", "torch", "numpy", "PIL")
    }
    return found | {"python": platform.python_version()}
