"""Whether one call of a module is another with some lines skipped."""

from collections.abc import Iterator
from itertools import islice

from archspec.runtime.importer.outline import COMMUTATIVE, Line, Wiring

Placement = tuple[int, ...]  # for each of the call's lines, its position in the pattern

# The search is exponential, and a block with more `if`s than this would not be worth reading.
_MOST_SKIPS, _LONGEST_PATTERN, _MOST_CANDIDATES = 6, 24, 200


def place(lines: list[Line], pattern: list[Line], may_skip: bool) -> Placement | None:
    """Where `lines` lie in the pattern, wired the same; of several ways, the most alike."""
    skips = len(pattern) - len(lines)
    if skips and (not may_skip or skips > _MOST_SKIPS or len(pattern) > _LONGEST_PATTERN):
        return None
    if _input_count(lines) != _input_count(pattern):
        return None

    def differences(placement: Placement) -> int:
        return sum(
            value != pattern[at].arguments.get(key)
            for line, at in zip(lines, placement, strict=True)
            for key, value in line.arguments.items()
        )

    found = islice(_placements(lines, pattern, (), ()), _MOST_CANDIDATES)
    return min(found, key=differences, default=None)


def _input_count(lines: list[Line]) -> int:
    return -min(source for line in lines for source in line.sources)


def _placements(
    lines: list[Line], pattern: list[Line], placed: Placement, gives: Wiring
) -> Iterator[Placement]:
    """`gives` holds, for each pattern line so far, the call's line whose output it has."""
    at, index = len(gives), len(placed)
    if at == len(pattern):
        if gives[-1] == len(lines) - 1:
            yield placed
        return
    wanted = pattern[at]
    reads = tuple(source if source < 0 else gives[source] for source in wanted.sources)
    if index < len(lines) and lines[index].kind == wanted.kind:
        order = sorted if wanted.kind in COMMUTATIVE and len(reads) == 2 else list
        same_keys = isinstance(wanted.kind, str) and {*lines[index].arguments} == {
            *wanted.arguments
        }
        if order(reads) == order(lines[index].sources) and (
            same_keys or not isinstance(wanted.kind, str)
        ):
            yield from _placements(lines, pattern, (*placed, at), (*gives, index))
    if len(pattern) - at > len(lines) - index:
        passed = reads[wanted.sources.index(main_source(wanted))]
        yield from _placements(lines, pattern, placed, (*gives, passed))


def main_source(line: Line) -> int:
    """What the line passes on when it is skipped."""
    return max(line.sources) if line.kind in COMMUTATIVE else line.sources[0]
