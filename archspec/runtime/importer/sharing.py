"""Modules that run several times with the same weights, as the towers of a Siamese network do."""

from collections import Counter, defaultdict
from typing import Any

from archspec.runtime.importer.steps import ModuleCall, Program, Step


def repeated_calls(program: Program) -> dict[ModuleCall, Step]:
    """The calls that one `reuse` can stand for, each with the output of its module's first call."""
    calls: dict[str, dict[ModuleCall, list[Step]]] = defaultdict(lambda: defaultdict(list))
    for step in program.steps:
        for call in step.scope[1:]:
            calls[call.path][call].append(step)
    uses = Counter(step.shares or step for step in program.steps)
    readers = Counter([*program.outputs, *(s for step in program.steps for s in step.sources)])
    found: dict[ModuleCall, Step] = {}
    for runs in calls.values():  # outer modules come first
        first, *others = runs.values()
        weighted = [step for step in first if step.tensors]
        if not others or not weighted or any(call in found for call in first[0].scope):
            continue
        is_private = all(uses[step] == len(runs) for step in weighted)
        outlines = [_outline(steps, readers) for steps in runs.values()]
        if is_private and outlines[0] and all(outline == outlines[0] for outline in outlines):
            found |= dict.fromkeys(runs, first[-1])
    return found


def _outline(steps: list[Step], readers: Counter[Step]) -> list[Any]:
    """All that the steps do; empty unless they have one input and one output."""
    inside = Counter(source for step in steps for source in step.sources)
    if len({*inside} - {*steps}) != 1 or any(readers[s] != inside[s] for s in steps[:-1]):
        return []
    at = {step: index for index, step in enumerate(steps)}
    return [
        (step.kind, step.arguments, step.tensors, [(at.get(s), s.shape) for s in step.sources])
        for step in steps
    ]
