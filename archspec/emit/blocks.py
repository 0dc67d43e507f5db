"""Sorting a network's block calls into the classes or functions that serve them."""

import re
from collections.abc import Callable, Iterator, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from archspec.compiler.graph import Graph, Group
from archspec.emit.holes import Mismatch
from archspec.emit.signature import Signature
from archspec.language.document import walk


class Definition(NamedTuple):
    text: str  # without its name, which is given later
    signature: Signature


Write = Callable[[Sequence[Group]], Definition]  # raises Mismatch


def calls_by_block(graph: Graph, reused: bool) -> Iterator[tuple[str, list[Group]]]:
    """Inner blocks first. `reused` includes the calls that have no weights of their own."""
    calls: dict[str, list[Group]] = {}
    for group in _block_calls(graph.root, reused):
        calls.setdefault(group.block or "", []).append(group)
    blocks = graph.document.blocks
    inner = {
        name: [entry.kind for entry in walk(blocks[name].entries) if entry.kind in calls]
        for name in calls
    }
    for name in TopologicalSorter(inner).static_order():
        yield name, calls[name]


def _block_calls(group: Group, reused: bool) -> Iterator[Group]:
    for child in group.children:
        if isinstance(child, Group) and (reused or child.shares is None):
            if child.kind == "block":
                yield child
            yield from _block_calls(child, reused)


def variants(calls: list[Group], write: Write) -> list[tuple[list[Group], Definition]]:
    """One definition for a block, or as few as its calls' differences in structure allow."""
    if written := _attempt(write, calls):
        return [(calls, written)]
    alike: dict[str, list[Group]] = {}
    for call in calls:
        alike.setdefault(re.sub(r"#.*|\d+", "", write([call]).text), []).append(call)
    found: list[tuple[list[Group], Definition]] = []
    for bucket in alike.values():
        for batch in [bucket] if _attempt(write, bucket) else [[call] for call in bucket]:
            for index, (members, _) in enumerate(found):
                if written := _attempt(write, members + batch):
                    found[index] = (members + batch, written)
                    break
            else:
                found.append((batch, write(batch)))
    return found


def _attempt(write: Write, calls: list[Group]) -> Definition | None:
    try:
        return write(calls)
    except Mismatch:
        return None
