"""Shortening a list of boxes where the spec's own blocks do not."""

from collections.abc import Sequence
from dataclasses import replace

from archspec.compiler.graph import Graph
from archspec.views.pictures.boxes import Box
from archspec.views.pictures.captions import Caption, plural


def merge_repeats(graph: Graph, boxes: Sequence[Box], longest: int) -> list[Box]:
    """Turns each run of equal stretches, of up to `longest` boxes, into one box with a count."""
    places = {node: index for index, box in enumerate(boxes) for node in box.leaves}
    reach = [[index - places.get(n, -1) for n in box.reads] for index, box in enumerate(boxes)]
    last_reader = list(range(len(boxes)))
    for node, index in places.items():
        readers = [places.get(reader, len(boxes)) for reader in graph.consumers[node]]
        leaves = len(boxes) * (node in graph.outputs)
        last_reader[index] = max(last_reader[index], leaves, *readers)
    looks = [
        (
            box.caption,
            [s.text for s in box.strips],
            box.optional,
            bool(box.shares),
            box.faulty,
            back,
        )
        for box, back in zip(boxes, reach, strict=True)
    ]

    def repetitions(start: int, period: int) -> int:
        """Each must read only the one before it, and only the last may be read from outside."""
        if any(back > step + 1 for step in range(period) for back in reach[start + step]):
            return 1
        count, end = 1, start + period
        while looks[end : end + period] == looks[start : start + period]:
            if max(last_reader[end - period : end]) >= end + period:
                break
            if max(last_reader[end : end + period - 1], default=0) >= end + period:
                break
            count, end = count + 1, end + period
        return count

    merged: list[Box] = []
    patterns: dict[str, Box] = {}
    start = 0
    while start < len(boxes):
        periods = range(1, min(longest, (len(boxes) - start) // 2) + 1)
        runs = [(count * p, -p) for p in periods if (count := repetitions(start, p)) > 1]
        length, negated = max(runs, default=(1, -1))
        run, period = boxes[start : start + length], -negated
        if length == 1:
            merged.append(run[0])
        elif period == 1:
            merged.append(_joined(run[0], run, sum(box.count for box in run)))
        else:
            caption = Caption(f"pattern {len(patterns) + 1}")
            fresh = Box(run[0].name, "block", "block", caption, (), parts=tuple(run[:period]))
            pattern = patterns.setdefault(repr(looks[start : start + period]), fresh)
            merged.append(_joined(pattern, run, length // period))
        start += length
    return merged


def _joined(model: Box, run: Sequence[Box], count: int) -> Box:
    leaves = tuple(node for box in run for node in box.leaves)
    last_name = run[-1].last_name or run[-1].name
    return replace(model, name=run[0].name, leaves=leaves, count=count, last_name=last_name)


def summarise(boxes: Sequence[Box], most: int) -> list[Box]:
    """At most `most` boxes, each for a stretch of layers: the last resort."""
    size = -(-len(boxes) // most)
    summaries = []
    for start in range(0, len(boxes), size):
        run = boxes[start : start + size]
        caption = Caption(plural(sum(len(box.leaves) for box in run), "layer"))
        summaries.append(
            _joined(Box("", "block", "block", caption, ()), run, 1) if run[1:] else run[0]
        )
    return summaries
