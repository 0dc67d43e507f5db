"""Saying how to mend a merge whose inputs do not fit."""

from archspec.compiler.graph import Node
from archspec.language.entries import Entry
from archspec.layers.base import LayerError, Shape, SizeError, format_shape, format_value
from archspec.layers.code import compact
from archspec.layers.merges import Mismatch

CODE = "shape-mismatch"


def explain_mismatch(entry: Entry, mismatch: Mismatch, inputs: tuple[Node, ...]) -> LayerError:
    pair = (mismatch.left, mismatch.right)
    names = [_typed_name(entry.sources[index]) for index in pair]
    nodes = [inputs[index] for index in pair]
    shapes = [node.shape or () for node in nodes]
    found = " and ".join(f"{n} is {format_shape(s)}" for n, s in zip(names, shapes, strict=True))
    message = f"{entry.kind} needs {mismatch.rule}, but {found}"
    if len(shapes[0]) != len(shapes[1]):
        return LayerError(CODE, message, _rank_hint(entry.kind, names, shapes))
    # The shortcut is the larger map or, at equal sizes, the one that the other is computed from.
    sizes = [shape[1:] for shape in shapes]
    long = int(sizes[1] > sizes[0] if sizes[0] != sizes[1] else not _feeds(nodes[0], nodes[1]))
    (name, shape), (other, goal) = ((names[i], shapes[i]) for i in (long, 1 - long))
    stride = _stride_between(shape[1:], goal[1:])
    if len(shape) == 1:
        return LayerError(CODE, message, f"project the shortcut with fc: {goal[0]}")
    if entry.kind == "concat":
        if stride and all(n == s * m for n, s, m in zip(shape[1:], stride, goal[1:], strict=True)):
            hint = f"enlarge {other} with upsample: {format_value(compact(stride))}"
            return LayerError(CODE, message, hint)
    elif stride:
        steps = f", stride: {format_value(compact(stride))}" if max(stride) > 1 else ""
        hint = f"project the shortcut with conv: {{out: {goal[0]}, kernel: 1{steps}}}"
        return LayerError(CODE, message, hint)
    hint = f"give the layers that lead to {other} padding: same"
    covers = all(n >= m for n, m in zip(shape[1:], goal[1:], strict=True))
    if covers and (entry.kind == "concat" or shape[0] == goal[0]):
        naming = ""
        if entry.sources[pair[1 - long]] == entry.unnamed_source:
            other, naming = "main", "add name: main to the layer before this one and "
        hint = f"{naming}cut {name} to size with crop: {{like: {other}}}, or {hint}"
    return SizeError(CODE, message, hint)


def _typed_name(slot: str) -> str:
    name = slot.rpartition(".")[2]
    return "prev" if name.isdigit() else name


def _rank_hint(kind: str, names: list[str], shapes: list[Shape]) -> str:
    low = int(len(shapes[1]) < len(shapes[0]))
    if kind == "mul" and shapes[low] == shapes[1 - low][:1]:
        gate = (*shapes[low], *(1 for _ in shapes[1 - low][1:]))
        return f"make {names[low]} a gate with reshape: {format_value(gate)}"
    return f"give both as many axes, with flatten after {names[1 - low]} or with reshape"


def _stride_between(sizes: Shape, goals: Shape) -> Shape | None:
    """The stride with which a 1×1 convolution turns `sizes` into `goals`."""
    strides = tuple(-(-size // goal) for size, goal in zip(sizes, goals, strict=True))
    outputs = tuple(-(-size // stride) for size, stride in zip(sizes, strides, strict=True))
    return strides if outputs == goals else None


def _feeds(source: Node, node: Node) -> bool:
    seen, pending = {node}, [node]
    while pending and source not in seen:
        fresh = set(pending.pop().inputs) - seen
        seen |= fresh
        pending += fresh
    return source in seen
