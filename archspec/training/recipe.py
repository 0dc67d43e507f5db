"""The defaults of the `train` section that depend on the network and the data."""

import math
from typing import Any

from archspec.compiler.spec import Spec
from archspec.runtime.rewrites import Program
from archspec.training.batch_statistics import is_norm_of_one_cell
from archspec.training.memory import largest_batch
from archspec.training.precision import bfloat16_pays
from archspec.training.task import Task
from archspec.training.team import Team

_BATCH, _SMALLEST_BATCH, _FEWEST_STEPS_AN_EPOCH = 128, 16, 50
# Epochs, and the fewest steps that more epochs make up for on small data.
_FROM_SCRATCH, _FINE_TUNING, _MOST_EPOCHS = (10, 600), (5, 75), 100
_HIGHEST_RATE, _REACH = 0.01, 4  # Adam's rate, and its product with a layer's inputs
_LINEAR, _SHALLOW = ("conv", "conv_transpose", "fc"), 6
_WEIGHT_DECAY = {"adamw": 0.1, "sgd": 5e-4}
_MEMORY_MARGIN = 3  # the estimate leaves out workspaces, the data and other programs


def with_one_length(spec: Spec) -> Spec:
    """`epochs` or `steps`: one given from outside replaces the other in the file."""
    if spec.train.epochs is None or spec.train.steps is None:
        return spec
    from_file = {"train.epochs", "train.steps"} - spec.overrides.keys()
    if len(from_file) != 1:
        raise spec.error("train.steps", "bad-value", "train has both epochs and steps", "keep one")
    return spec.with_overrides({from_file.pop(): None})


def with_defaults(spec: Spec, task: Task, samples: int, has_new_head: bool, team: Team) -> Spec:
    """The spec with every such default written in, so that it describes the run in full."""
    given, optimizer = spec.train, spec.train.optimizer.name
    batch = _batch_size(spec, task.program, samples, team)
    from_scratch = _rate(task.program, optimizer, batch, given.schedule.name)
    mixes = task.has_classes and bfloat16_pays(team.device, spec.graph)
    values: dict[str, Any] = {
        "batch_size": batch,
        "optimizer": {optimizer: given.optimizer.options.model_dump()},
        "lr": given.lr or (_rounded(from_scratch / 10) if given.weights else from_scratch),
        "schedule": {given.schedule.name: given.schedule.options.model_dump()},
        "weight_decay": given.weight_decay,
        "loss": task.loss,
        "label_smoothing": task.smoothing,
        "seed": given.seed,
        "precision": given.precision,
    }
    if given.weight_decay is None:
        values["weight_decay"] = _WEIGHT_DECAY.get(optimizer, 0)
    if given.precision == "auto":
        values["precision"] = "bfloat16" if mixes else "float32"
    if has_new_head:
        values["head_lr"] = given.head_lr or given.lr or from_scratch
    if not given.epochs and not given.steps:
        epochs, steps = _FINE_TUNING if given.weights else _FROM_SCRATCH
        values["epochs"] = min(_MOST_EPOCHS, max(epochs, math.ceil(steps * batch / samples)))
    return spec.with_overrides({f"train.{key}": value for key, value in values.items()})


def _batch_size(spec: Spec, program: Program, samples: int, team: Team) -> int:
    fits = largest_batch(spec, team.device) * team.size
    advised = 2 ** int(math.log2(max(2, fits // _MEMORY_MARGIN)))
    if (size := spec.train.batch_size) is None:
        size = _BATCH
        while size > _SMALLEST_BATCH and samples < size * _FEWEST_STEPS_AN_EPOCH:
            size //= 2
        size = min(size, advised)
    elif min(size, samples) > fits:
        message = f"a batch of {size:,} needs more memory than {team.device} has"
        raise spec.error("train.batch_size", "too-large", message, f"try --batch-size {advised}")
    size = min(size, samples)
    for node in program.nodes if size == 1 else ():
        if is_norm_of_one_cell(node):
            message = f"{node.name} needs at least 2 samples in a batch to take their statistics"
            raise spec.error(node, "cannot-train", message, "use a batch size of 2 or more")
    return size


def _rate(program: Program, optimizer: str, batch: int, schedule: str) -> float:
    """A rate for fresh weights.

    Adam moves every weight by about the rate, so a unit's sum moves in proportion to its inputs'
    number, unless a normalisation follows. The widest such layer bounds the rate, and so does
    a long run of them.
    """
    normalised = {
        node.inputs[0]
        for node in program.nodes
        if node.kind in ("batchnorm", "layernorm", "groupnorm")
    }
    widths = {
        node: math.prod(node.tensors[0].shape[1:])
        for node in program.nodes
        if node.trainable_params
    }
    widest = max(widths.values(), default=1)
    widest_plain = max((n for node, n in widths.items() if node not in normalised), default=1)
    noise = math.sqrt(min(batch, _BATCH) / _BATCH)  # a small batch needs smaller steps
    adam = noise * min(_HIGHEST_RATE, _REACH / widest_plain)
    adam = max(adam, min(_HIGHEST_RATE, noise * _REACH / widest))  # unless all layers are narrow
    plain = sum(node.kind in _LINEAR and node not in normalised for node in widths)
    if plain > _SHALLOW:  # every such layer's step moves the output too
        adam = min(adam, noise * _HIGHEST_RATE * (_SHALLOW / plain) ** 1.5)
    rate = {"sgd": min(0.1, 10 * adam), "rmsprop": adam / 4}.get(optimizer, adam)
    # The highest rate suits a schedule that eases into it and out again.
    return _rounded(rate if schedule == "one_cycle" else rate / 3)


def _rounded(rate: float) -> float:
    return float(f"{rate:.2g}")


def describe_recipe(spec: Spec, per_epoch: int) -> str:
    given = spec.train
    length = f"{given.steps:,} steps" if given.steps else f"{given.epochs:,} × {per_epoch:,} steps"
    parts = [
        f"{length} of {given.batch_size:,} samples",
        f"{given.optimizer.name} at lr {given.lr:g}",
        f"new head at {given.head_lr:g}" if given.head_lr else "",
        f"{given.schedule.name} schedule",
        f"{given.loss} loss",
        f"label smoothing {given.label_smoothing:g}" if given.label_smoothing else "",
        "bfloat16" if given.precision == "bfloat16" else "",
    ]
    return ", ".join(filter(None, parts))
