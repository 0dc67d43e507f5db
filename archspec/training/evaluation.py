"""Running a network over a split, and scoring what it gives."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from math import isfinite, prod, sqrt
from pathlib import PurePath

import torch
from torch import Tensor

from archspec.data import Batches, Preprocessing, Split
from archspec.errors import ArchspecError
from archspec.runtime.rewrites import FastForward
from archspec.training.batch_statistics import is_norm_of_one_cell
from archspec.training.devices import in_layout
from archspec.training.records import ClassScore, Mistake, Scores
from archspec.training.report import progress_bar
from archspec.training.task import Task
from archspec.training.team import Team

_WORST = 24
# Values in a batch's largest feature map. A CPU is fastest while that stays in its cache.
_CPU_VALUES, _GPU_VALUES = 2**21, 2**25


def run_over(
    network: FastForward,
    split: Split,
    preprocessing: Preprocessing,
    team: Team,
    progress: bool = False,
) -> Iterator[tuple[Tensor, Tensor, Tensor | None]]:
    """The indices, outputs and targets of each batch: the one path of `eval` and `predict`."""
    nodes = (network.program.input, *network.program.nodes)
    largest = max(prod(node.shape or ()) for node in nodes)
    values = _CPU_VALUES if team.device.type == "cpu" else _GPU_VALUES
    size = min(1024, max(2, values // largest)) * team.size
    needs_two = any(is_norm_of_one_cell(node) for node in nodes)
    batches = Batches(
        split, preprocessing, size, device=team.device, rank=team.rank, world_size=team.size
    )
    try:
        with progress_bar(split.role, len(batches), progress and team.leads) as advance:
            for batch in batches.epoch():
                if len(batch.inputs):
                    inputs, targets = batches.prepare(batch)
                    with torch.no_grad():
                        if len(inputs) == 1 and needs_two:
                            outputs = network(in_layout(torch.cat([inputs, inputs])))[:1]
                        else:
                            outputs = network(in_layout(inputs))
                    yield batch.indices, outputs, targets
                advance()
    finally:
        batches.close()


def evaluate(
    network: FastForward,
    task: Task,
    split: Split,
    preprocessing: Preprocessing,
    team: Team,
    progress: bool = False,
) -> Scores:
    """Score every sample of a split exactly once, however many processes share it."""
    count, classes = len(split), len(preprocessing.classes)
    losses = torch.zeros(count, device=team.device)
    chosen = torch.zeros(count, dtype=torch.long, device=team.device)
    pairs: Counter[int] = Counter()
    errors = _Errors()
    batches = run_over(network, split, preprocessing, team, progress)
    for indices, outputs, targets in batches:
        assert targets is not None
        losses[indices] = task.losses(outputs, targets).reshape(len(indices), -1).mean(1)
        if task.kind == "classification":
            chosen[indices] = task.choices(outputs)
        elif task.kind == "segmentation":
            pairs += _count_pairs(targets, task.choices(outputs), classes)
        else:
            errors.add(task.values(outputs), targets)
    losses, chosen = team.sum(losses), team.sum(chosen)
    scores = Scores(split=split.role, samples=count, loss=losses.double().mean().item())
    ranking = losses
    if task.kind == "classification":
        assert split.targets is not None
        pairs = _count_pairs(split.targets, chosen, classes)
        ranking = losses.masked_fill(chosen == split.targets, -1)
    elif task.kind == "segmentation":
        pairs = sum(team.gather(pairs), Counter())
    else:
        _score_errors(scores, team.gather(errors))
    if task.has_classes:
        _score_classes(scores, pairs, preprocessing.classes, task.kind == "segmentation")
    worst = ranking.topk(min(_WORST, count))
    scores.worst = [
        Mistake(index=index, name=split.name(index), loss=loss)
        for loss, index in zip(worst.values.tolist(), worst.indices.tolist(), strict=True)
        if loss != -1
    ]
    return scores


def digest_of(split: Split) -> str:
    """Tells which samples a split has, wherever their folder lies."""
    names = [PurePath(split.name(index)).name for index in range(len(split))]
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]


def require_finite(scores: Scores) -> Scores:
    if not isfinite(scores.loss):
        raise not_finite(scores.worst[0].name)
    return scores


def not_finite(sample: str) -> ArchspecError:
    hint = "its values may be far outside those of the training data"
    return ArchspecError(f"the network's output for {sample} is NaN or infinite", hint)


def _count_pairs(truths: Tensor, choices: Tensor, classes: int) -> Counter[int]:
    codes, counts = (truths * classes + choices)[truths >= 0].unique(return_counts=True)  # type: ignore[no-untyped-call]
    return Counter(dict(zip(codes.tolist(), counts.tolist(), strict=True)))


def _score_classes(
    scores: Scores, pairs: Counter[int], names: tuple[str, ...], with_overlap: bool
) -> None:
    scores.confusion = [(*divmod(code, len(names)), pairs[code]) for code in sorted(pairs)]
    actual, said = Counter[int](), Counter[int]()
    for truth, choice, count in scores.confusion:
        actual[truth] += count
        said[choice] += count
    right = [pairs[index * len(names) + index] for index in range(len(names))]
    scores.accuracy = _ratio(sum(right), actual.total())
    scores.largest_class_share = _ratio(max(actual.values(), default=0), actual.total())
    scores.per_class = [
        ClassScore(
            name=name,
            support=actual[index],
            precision=_ratio(hits, said[index]),
            recall=_ratio(hits, actual[index]),
            iou=_ratio(hits, actual[index] + said[index] - hits) if with_overlap else None,
        )
        for index, (name, hits) in enumerate(zip(names, right, strict=True))
    ]
    overlaps = [row.iou for row in scores.per_class if row.iou is not None]
    scores.mean_iou = _ratio(sum(overlaps), len(overlaps))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class _Errors:
    """Sums over samples, for each output value."""

    def __init__(self) -> None:
        self.sums = torch.zeros((4, 1), dtype=torch.float64)

    def add(self, values: Tensor, targets: Tensor) -> None:
        targets = targets.flatten(1).cpu().double()
        errors = values.flatten(1).cpu() - targets
        terms = (errors.square(), errors.abs(), targets, targets.square())
        self.sums = self.sums + torch.stack([term.sum(0) for term in terms])


def _score_errors(scores: Scores, parts: list[_Errors]) -> None:
    total = sum((part.sums for part in parts[1:]), parts[0].sums)
    squared, absolute, mean, mean_square = total / scores.samples
    scores.mse, scores.mae = squared.mean().item(), absolute.mean().item()
    scores.rmse = sqrt(scores.mse)
    variance = (mean_square - mean.square()).mean().item()
    scores.r2 = 1 - scores.mse / variance if variance > 0 else None
