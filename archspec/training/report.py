"""What training says on the way, and how results read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from archspec.data.wording import counted
from archspec.language.diagnostics import printable
from archspec.training.records import Epoch, Metrics, Scores
from archspec.views.table import align


class Reporter:
    """Writes progress to standard error, or nothing."""

    def __init__(self, speaks: bool) -> None:
        self.speaks = speaks

    def __call__(self, line: str) -> None:
        if self.speaks:
            print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(
    title: str, total: int, wanted: bool, done: int = 0
) -> Iterator[Callable[[], object]]:
    """Yields a function to call after each step; the bar shows only on a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=title, total=total, initial=done, unit="batch", leave=False, dynamic_ncols=True
    ) as bar:
        yield bar.update


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.2%}"


def epoch_line(epoch: Epoch, epochs: int) -> str:
    parts = [f"epoch {epoch.epoch:>{len(str(epochs))}}/{epochs}", f"loss {epoch.train_loss:#.4g}"]
    if epoch.train_accuracy is not None:
        parts.append(f"accuracy {epoch.train_accuracy:6.2%}")
    if epoch.validation_loss is not None:
        parts.append(f"validation: loss {epoch.validation_loss:#.4g}")
    if epoch.validation_mean_iou is not None:
        parts.append(f"mean IoU {epoch.validation_mean_iou:.2%}")
    elif epoch.validation_accuracy is not None:
        parts.append(f"accuracy {epoch.validation_accuracy:6.2%}")
    return "  ".join([*parts, f"{epoch.train_seconds:.1f} s"])


def headline(scores: Scores) -> str:
    if scores.mean_iou is not None:
        figures = f"mean IoU {percent(scores.mean_iou)}, pixel accuracy {percent(scores.accuracy)}"
    elif scores.mse is None:
        figures = f"accuracy {percent(scores.accuracy)}"
    else:
        figures = f"MSE {scores.mse:.4g}, RMSE {scores.rmse:.4g}, MAE {scores.mae:.4g}"
        figures += "" if scores.r2 is None else f", R2 {scores.r2:.3f}"
    split = "" if scores.split == "all" else f"{scores.split} "
    return f"{split}{figures} ({counted(scores.samples, 'sample')})"


def verdicts(scores: Scores) -> list[str]:
    """A warning where the network does no better than a guess that ignores its input."""
    if scores.r2 is not None and scores.r2 <= 0:
        return ["warning: this is no better than always guessing the mean"]
    present = sum(row.support > 0 for row in scores.per_class)
    share = scores.largest_class_share
    if present > 1 and share and (scores.accuracy or 0) <= share:
        return [f"warning: this is no better than always guessing the largest class ({share:.2%})"]
    return []


def summary(metrics: Metrics) -> list[str]:
    if metrics.status != "finished":
        return [f"{metrics.status} after {counted(len(metrics.epochs), 'epoch')}"]
    results = list(metrics.results.values())
    lines = [*map(headline, results), *(line for last in results[-1:] for line in verdicts(last))]
    if metrics.epochs and metrics.kept_epoch != (last := metrics.epochs[-1]).epoch:
        figure = last.validation_mean_iou or last.validation_accuracy
        ended = f"loss {last.validation_loss or 0:.4g}" if figure is None else percent(figure)
        lines.append(
            f"kept epoch {metrics.kept_epoch} of {last.epoch}, the best on validation data "
            f"(the last gave {ended})"
        )
    return lines


def class_table(scores: Scores) -> list[str]:
    """Precision and recall for each class, in aligned columns."""
    is_masks = scores.mean_iou is not None
    rows = [
        ("class", "precision", "recall", *["IoU"] * is_masks, "pixels" if is_masks else "samples")
    ]
    for row in scores.per_class:
        ratios = (row.precision, row.recall, *[row.iou] * is_masks)
        rows.append((printable(row.name), *map(percent, ratios), f"{row.support:,}"))
    return align(rows, range(1, len(rows[0])))
