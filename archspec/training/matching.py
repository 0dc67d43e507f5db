"""Matching a spec with its data: the task they make, or an error on the line that disagrees."""

from math import prod
from typing import Literal

import numpy as np
from torch import Tensor

from archspec.compiler.graph import Node
from archspec.compiler.spec import Spec
from archspec.data import Data, Preprocessing
from archspec.data.wording import counted
from archspec.language.diagnostics import shorten
from archspec.language.train_section import LossName
from archspec.layers.base import Shape, format_shape, format_value
from archspec.runtime.rewrites import Program, without_final_activation
from archspec.training.task import Task, TaskKind

_KINDS: dict[str, TaskKind] = {
    "classes": "classification",
    "numbers": "regression",
    "masks": "segmentation",
    "none": "reconstruction",
}
_DEFAULT_SMOOTHING = 0.1
_IF_AMOUNTS = "; if the labels are amounts to predict, write loss: mse under train"


def require_trainable(spec: Spec) -> None:
    graph = spec.graph
    for what, nodes in (("inputs", graph.inputs), ("outputs", graph.outputs)):
        if len(nodes) > 1:
            raise spec.error(
                nodes[1],
                "cannot-train",
                f"train takes one input and one output, but the network has {len(nodes)} {what}",
                "archspec.load(...).to_torch() gives a plain PyTorch module for a loop of your own",
            )
    if not any(node.trainable_params for node in Program.of(graph).nodes):
        raise spec.error(
            graph.outputs[0],
            "cannot-train",
            "the network has no weights to learn",
            "add a layer such as fc: 10, or give a fixed one trainable: true",
        )


def head_of(program: Program) -> Node:
    """The last conv or fc, whose `out` is what the network gives."""
    sized = (
        node for node in program.nodes[::-1] if node.layer and node.layer.family in ("conv", "fc")
    )
    return next(sized, program.output)


def output_shape(spec: Spec) -> Shape:
    return spec.graph.outputs[0].shape or ()


def _follows_data(spec: Spec) -> bool:
    return "classes" in spec.vars and not {"classes", "vars.classes"} & spec.overrides.keys()


def preferred_labels(spec: Spec) -> Literal["classes", "numbers"] | None:
    """How the spec reads labels that could be either."""
    _, final = without_final_activation(Program.of(spec.graph))
    if final in ("softmax", "log_softmax"):
        return "classes"
    if spec.train.loss in ("mse", "l1"):
        return "numbers" if prod(output_shape(spec)) == 1 else None
    return "classes" if spec.train.loss or _follows_data(spec) else None


def following_classes(spec: Spec, preprocessing: Preprocessing) -> Spec:
    """The spec with `$classes` set to the data's count, unless the user set it."""
    count = len(preprocessing.classes)
    if not count or not _follows_data(spec) or spec.vars["classes"] == count:
        return spec
    if count == 2 and output_shape(spec)[0] == 1:
        return spec
    followed = spec.with_overrides({"classes": count})
    # A last layer with a number of its own is the line to correct, not the var.
    return spec if output_shape(followed) == output_shape(spec) != (count,) else followed


def infer_task(spec: Spec, preprocessing: Preprocessing) -> Task:
    program, final = without_final_activation(Program.of(spec.graph))
    kind, shape = _KINDS[preprocessing.target], output_shape(spec)
    if kind == "classification":
        shape = (prod(shape),)
    if final in ("softmax", "log_softmax") and shape[0] == 1:
        message = f"{final} over a single output gives the same value for every input"
        hint = "use sigmoid for two classes on one output, and no activation for a number"
        raise spec.error(spec.graph.outputs[0], "data-mismatch", message, hint)
    if kind in ("classification", "segmentation"):
        _check_classes(spec, program, shape, preprocessing)
    else:
        shape = _check_numbers(spec, program, preprocessing)
    loss = _choose_loss(spec, kind, final, shape, preprocessing)
    smoothing = spec.train.label_smoothing
    if smoothing is None:
        smoothing = _DEFAULT_SMOOTHING * (kind == "classification" and loss == "cross_entropy")
    return Task(kind, program, final, shape, loss, smoothing)


def refuse_classes_as_numbers(spec: Spec, task: Task, targets: Tensor | None) -> None:
    """Labels 0, 1, 2... on one output more often mean a wrong last layer than amounts."""
    if task.kind != "regression" or task.shape != (1,) or spec.train.loss or targets is None:
        return
    values = sorted(set(targets.flatten().tolist()))
    if values == list(range(len(values))) and 2 < len(values) <= len(targets) / 2:
        head = head_of(task.program)
        message = f"the labels look like {len(values):,} classes, but the network gives 1 value"
        hint = f"give {head.name} out: {len(values)}{_IF_AMOUNTS}"
        raise spec.error(head, "data-mismatch", message, hint)


def refuse_classifier_as_autoencoder(spec: Spec, task: Task, data: Data) -> None:
    """With labelled vectors, as many outputs as inputs is a slip unless the network narrows."""
    labels = data.train.reader.samples.labels
    if task.kind != "reconstruction" or labels is None or spec.train.loss:
        return
    size, *positions = data.preprocessing.sample_shape
    if positions or any(prod(node.shape or ()) < size for node in task.program.nodes):
        return
    head, count = head_of(task.program), len(np.unique(labels, axis=0))
    message = f"the labels have {counted(count, 'value')}, but the network gives {size:,}"
    hint = (
        f"give {head.name} out: {count} for classes, or out: 1 for an amount; "
        "to rebuild the input instead, write loss: mse under train"
    )
    raise spec.error(head, "data-mismatch", message, hint)


def _check_classes(spec: Spec, program: Program, shape: Shape, data: Preprocessing) -> None:
    head, count, sizes = head_of(program), len(data.classes), tuple(data.input_shape[1:])
    listed = f"{count:,} classes ({shorten(', '.join(data.classes))})"
    if data.target == "masks" and shape[1:] != sizes:
        message = f"the masks are {format_shape(sizes)}, but the output is {format_shape(shape)}"
        hint = (
            f"end with conv: {{out: {count}, kernel: 1}} on a map of the input's size; "
            "padding: same keeps a size, and upsample: {like: input} restores it"
        )
        raise spec.error(program.output, "data-mismatch", message, hint)
    if shape[0] == count or (shape[0], count) == (1, 2):
        return
    given = output_shape(spec)
    message = f"the data has {listed}, but the network gives {format_shape(given)}"
    hint = f"give {head.name} out: {count}"
    if "classes" in spec.vars and not _follows_data(spec):
        hint = f"set classes to {count}, or leave it unset so that it follows the data"
    elif shape[0] == 1 and data.target == "classes":
        hint += _IF_AMOUNTS
    raise spec.error(head, "data-mismatch", message, hint)


def _check_numbers(spec: Spec, program: Program, data: Preprocessing) -> Shape:
    rebuilds = data.target == "none"
    wanted, given = tuple(data.input_shape if rebuilds else data.target_shape), output_shape(spec)
    if given == wanted or (prod(given) == prod(wanted) and min(len(given), len(wanted)) == 1):
        return wanted
    head, ending = head_of(program), f"an output of {format_value(wanted)}"
    if rebuilds:
        message = f"the data has no labels, and the output {format_shape(given)} is not its input"
        hint = f"give the data labels, or the network {ending} to rebuild its input"
    else:
        message = (
            f"the labels are numbers, {format_shape(wanted)} a sample, "
            f"but the network gives {format_shape(given)}"
        )
        hint = f"give {head.name} {f'out: {wanted[0]}' if len(wanted) == 1 else ending}"
    raise spec.error(head, "data-mismatch", message, hint)


def _choose_loss(
    spec: Spec, kind: TaskKind, final: str | None, shape: Shape, data: Preprocessing
) -> LossName:
    allowed: list[LossName] = ["mse", "l1"]
    if data.classes:
        if final not in ("softmax", "log_softmax"):
            allowed.insert(0, "binary_cross_entropy")
        if final != "sigmoid" and shape[0] > 1:
            allowed.insert(0, "cross_entropy")
    elif final == "sigmoid":
        is_pixels = kind == "reconstruction" and data.is_image
        allowed.insert(0 if is_pixels else 2, "binary_cross_entropy")
    if spec.train.loss is None or spec.train.loss in allowed:
        return spec.train.loss or allowed[0]
    ending = f" that ends in {final}" if final else f" with an output of {format_shape(shape)}"
    message = f"{spec.train.loss} does not suit a {kind} network{ending}"
    raise spec.error("train.loss", "bad-value", message, f"use loss: {allowed[0]}")
