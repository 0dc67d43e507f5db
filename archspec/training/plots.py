"""Which pictures a run folder gets."""

import torch

from archspec.data import Batches, Preprocessing, Split
from archspec.files import write_file
from archspec.runtime.rewrites import FastForward
from archspec.training import charts, galleries, svg
from archspec.training.devices import in_layout
from archspec.training.records import Metrics, Scores
from archspec.training.run_folder import CONFUSION, CURVES, MISTAKES, SAMPLE_BATCH, RunFolder
from archspec.training.task import Task


def draw_curves(folder: RunFolder, name: str, metrics: Metrics) -> None:
    if metrics.epochs:
        write_file(folder.path / CURVES, charts.curves(name, metrics))


def draw_sample_batch(
    folder: RunFolder, name: str, task: Task, data: Preprocessing, batches: Batches
) -> None:
    if data.is_image:
        inputs, targets = batches.prepare(next(iter(batches.epoch())))
        assert targets is not None
        title = f"{name}: the first batch, as the network saw it"
        write_file(
            folder.path / SAMPLE_BATCH, galleries.sample_batch(title, task, data, inputs, targets)
        )


def draw_confusion(folder: RunFolder, name: str, scores: Scores) -> None:
    if scores.confusion:
        title = f"{name}: confusion on {scores.split} data"
        write_file(folder.path / CONFUSION, charts.confusion_matrix(title, scores))


def draw_mistakes(
    folder: RunFolder,
    name: str,
    network: FastForward,
    task: Task,
    data: Preprocessing,
    split: Split,
    scores: Scores,
) -> None:
    if not data.is_image:
        return
    title = f"{name}: the worst mistakes on {split.role} data"
    picture = svg.document(f"{name}: no mistakes on {split.role} data", 0, 44, [])
    if scores.worst:
        batches = Batches(split, data, len(scores.worst), device=next(network.parameters()).device)
        inputs, targets = batches.take([mistake.index for mistake in scores.worst])
        assert targets is not None
        with torch.no_grad():
            outputs = torch.cat(
                [network(in_layout(part)) for part in inputs.tensor_split(max(1, len(inputs) // 2))]
            )
        names = [mistake.name for mistake in scores.worst]
        picture = galleries.mistakes(title, task, data, names, (inputs, targets, outputs))
    write_file(folder.path / MISTAKES, picture)
