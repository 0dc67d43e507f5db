"""A run's curves and its confusion matrix."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from archspec.training import svg
from archspec.training.records import Metrics, Scores

_PANEL_WIDTH, _PANEL_HEIGHT, _PANEL_STEP, _TOP = 380, 260, 470, 76
_MOST_MARKERS = 30
_MOST_NAMED_CLASSES, _MOST_COUNTED_CLASSES = 100, 25


class _Line(NamedTuple):
    name: str
    colour: str
    points: list[tuple[float, float]]


def curves(title: str, metrics: Metrics) -> str:
    """The loss, within epochs too, beside the accuracy or the mean IoU."""
    end = metrics.loss_curve[-1][0]

    def each_epoch(key: str, factor: float = 1) -> list[tuple[float, float]]:
        values = ((min(row.epoch, end), getattr(row, key)) for row in metrics.epochs)
        return [(x, value * factor) for x, value in values if value is not None]

    panels = {
        "loss": (metrics.loss_curve, each_epoch("validation_loss")),
        "accuracy (%)": (each_epoch("train_accuracy", 100), each_epoch("validation_accuracy", 100)),
    }
    if metrics.task == "segmentation":
        panels = {
            "loss": panels["loss"],
            "mean IoU (%)": ([], each_epoch("validation_mean_iou", 100)),
        }
    shapes: list[str] = []
    left = 80
    for name, (train, validation) in panels.items():
        lines = [_Line("train", svg.BLUE, train), _Line("validation", svg.ORANGE, validation)]
        if lines := [line for line in lines if line.points]:
            shapes += _panel(name, lines, end, left)
            left += _PANEL_STEP
    return svg.document(title, left - 60, _TOP + _PANEL_HEIGHT + 56, shapes)


def _panel(name: str, lines: list[_Line], end: float, left: float) -> Iterator[str]:
    values = [y for line in lines for _, y in line.points]
    low, high = min(values), max(values)
    is_log = low > 0 and high / low > 30
    warp = math.log10 if is_log else float
    if is_log:
        powers = range(math.floor(warp(low)), math.ceil(warp(high)) + 1)
        stride = math.ceil(len(powers) / 8)
        ticks = [10.0**power for power in range(powers[0], powers[-1] + stride, stride)]
    else:
        ticks = _ticks(low, high)
    bottom, right = _TOP + _PANEL_HEIGHT, left + _PANEL_WIDTH

    def place(x: float, y: float) -> tuple[float, float]:
        rise = (warp(y) - warp(ticks[0])) / (warp(ticks[-1]) - warp(ticks[0]))
        return left + _PANEL_WIDTH * x / end, bottom - _PANEL_HEIGHT * rise

    for tick in ticks:
        _, y = place(0, tick)
        yield svg.tag("line", x1=left, x2=right, y1=y, y2=y, stroke=svg.GRID)
        yield svg.text(f"{tick:.6g}", left - 8, y + 4, "end", fill=svg.FAINT)
    for tick in _ticks(0, end):
        if tick <= end and (tick.is_integer() or end < 2):
            yield svg.text(f"{tick:g}", place(tick, low)[0], bottom + 18, fill=svg.FAINT)
    yield svg.text("epoch", left + _PANEL_WIDTH / 2, bottom + 40)
    yield svg.text(name + ", log scale" * is_log, left, _TOP - 14, "start", 14)
    for index, line in enumerate(reversed(lines)):
        yield svg.text(f"● {line.name}", right - 90 * index, _TOP - 14, "end", fill=line.colour)
    for line in lines:
        places = [place(*point) for point in line.points]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        yield svg.tag("polyline", points=path, fill="none", stroke=line.colour, stroke_width=1.6)
        for x, y in places if len(places) <= _MOST_MARKERS else ():
            yield svg.tag("circle", cx=x, cy=y, r=3, fill=line.colour)


def _ticks(low: float, high: float) -> list[float]:
    """About five round values that enclose the range."""
    if high - low <= abs(high) * 1e-5:
        low, high = (low * 0.9, high) if high else (0, 1)
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(n * power for n in (1, 2, 5, 10, 20) if (high - low) / (n * power) <= 6)
    return [round(n * step, 12) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def confusion_matrix(title: str, scores: Scores) -> str:
    """Rows are true classes. A cell's shade is its share of its row."""
    names = [svg.clipped(row.name, 24) for row in scores.per_class]
    is_named, is_counted = len(names) <= _MOST_NAMED_CLASSES, len(names) <= _MOST_COUNTED_CLASSES
    longest = max(map(len, names)) * 12 * svg.LETTER_WIDTH if is_named else 0
    digits = max((len(f"{count:,}") for _, _, count in scores.confusion), default=1)
    cell = 14 if is_named else 1400 / len(names)
    if is_counted:
        cell = max(38, 8 * digits + 6, 240 / len(names))
    side, left, top = cell * len(names), longest + 56, 52
    is_slanted = longest > cell - 4
    below = top + side + (longest * 0.75 if is_slanted else 0) + 40
    shapes = [
        svg.tag("rect", x=left, y=top, width=side, height=side, fill="none", stroke=svg.FAINT)
    ]
    for truth, choice, count in scores.confusion:
        x, y = left + choice * cell, top + truth * cell
        shade = 0.08 + 0.92 * math.sqrt(count / scores.per_class[truth].support)
        colour = svg.BLUE if truth == choice else svg.RED
        tip = svg.tooltip(f"{names[truth]} taken for {names[choice]}: {count:,}")
        shapes.append(
            svg.tag("rect", tip, x=x, y=y, width=cell, height=cell, fill=colour, fill_opacity=shade)
        )
        if is_counted:
            ink = "white" if shade > 0.6 else svg.INK
            shapes.append(svg.text(f"{count:,}", x + cell / 2, y + cell / 2 + 4, fill=ink))
    for index, name in enumerate(names if is_named else ()):
        middle = (index + 0.5) * cell
        x, y = left + middle, top + side + 16
        slant = f"rotate({-45 * is_slanted} {x:.1f} {y:.1f})"
        shapes.append(svg.text(name, left - 8, top + middle + 4, "end"))
        shapes.append(svg.text(name, x, y, "end" if is_slanted else "middle", transform=slant))
    upright = f"rotate(-90 28 {top + side / 2:.1f})"
    shapes.append(svg.text("true", 28, top + side / 2, size=14, transform=upright))
    shapes.append(svg.text("predicted", left + side / 2, below, size=14))
    return svg.document(title, left + side + 24, round(below + 18), shapes)
