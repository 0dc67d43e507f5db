"""Breaking a long line of things into even rows."""

from collections.abc import Sequence
from itertools import pairwise


def wrap(lengths: Sequence[float], crossings: Sequence[int], limit: float) -> list[range]:
    """Rows of at most `limit`. `crossings[i]` counts the extra edges that a break after i cuts."""
    best = [(0.0, 0)]  # for each end, the least cost and where its last row starts
    for end in range(1, len(lengths) + 1):
        options: list[tuple[float, int]] = []
        total = 0.0
        for start in range(end - 1, -1, -1):
            total += lengths[start]
            if total > limit and options:
                break
            cut = 0.4 * min(crossings[start - 1], 3) if start else 0
            options.append((best[start][0] + 1 + (1 - total / limit) ** 2 + cut, start))
        best.append(min(options))
    ends = [len(lengths)]
    while ends[-1]:
        ends.append(best[ends[-1]][1])
    return [range(start, end) for start, end in pairwise(reversed(ends))]


def limits(longest: float) -> list[float]:
    """Row lengths worth trying, from the whole line down."""
    tried = [longest + 1]
    while tried[-1] > 300:
        tried.append(tried[-1] * 0.92)
    return tried
