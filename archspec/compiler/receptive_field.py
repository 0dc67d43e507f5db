"""How many input cells one output cell can see, through branches and upsampling."""

from functools import lru_cache
from math import gcd, lcm
from typing import NamedTuple

from archspec.compiler.graph import Graph, Node
from archspec.layers.base import Reach, Shape

_MAX_PERIOD = 256


class _Axis(NamedTuple):
    """The first and last input cell that each position sees.

    After upsampling, neighbours see differently, in a pattern that repeats: position
    `p + len(first)` sees what `p` sees, moved by `shift`.
    """

    first: tuple[int, ...]
    last: tuple[int, ...]
    shift: int

    def start(self, position: int) -> int:
        turns, phase = divmod(position, len(self.first))
        return self.first[phase] + turns * self.shift

    def end(self, position: int) -> int:
        turns, phase = divmod(position, len(self.last))
        return self.last[phase] + turns * self.shift


class _Field(NamedTuple):
    input_sizes: Shape
    axes: tuple[_Axis, ...] | None  # None where it sees the whole input

    def extent(self) -> Shape:
        if self.axes is None:
            return self.input_sizes
        widths = (max(b - a for a, b in zip(x.first, x.last, strict=True)) + 1 for x in self.axes)
        return tuple(map(min, widths, self.input_sizes))


@lru_cache(maxsize=1024)
def _through(axis: _Axis, reach: Reach) -> _Axis:
    cycle = reach.per * len(axis.first)
    period = min(cycle // gcd(reach.step, cycle), _MAX_PERIOD)
    starts = [position * reach.step for position in range(period)]
    return _Axis(
        tuple(axis.start((start + reach.first) // reach.per) for start in starts),
        tuple(axis.end((start + reach.last) // reach.per) for start in starts),
        axis.shift * period * reach.step // cycle,
    )


def _union(*axes: _Axis) -> _Axis:
    period = min(lcm(*(len(axis.first) for axis in axes)), _MAX_PERIOD)
    return _Axis(
        tuple(min(axis.start(position) for axis in axes) for position in range(period)),
        tuple(max(axis.end(position) for axis in axes) for position in range(period)),
        axes[0].shift * period // len(axes[0].first),
    )


def _field_of(node: Node, incoming: list[_Field]) -> _Field:
    assert node.layer is not None
    sizes = max(field.input_sizes for field in incoming)
    reaches = node.layer.reach(node.input_shapes[0])
    local = [field.axes for field in incoming if field.axes is not None]
    if reaches is None or len(local) < len(incoming):
        return _Field(sizes, None)
    axes = local[0] if len(local) == 1 else tuple(map(_union, *local))
    return _Field(sizes, tuple(map(_through, axes, reaches)) if reaches else axes)


def receptive_fields(graph: Graph) -> dict[Node, Shape]:
    """The extent along each input axis, at most the input's size, for each node that has one."""
    own_cell = _Axis((0,), (0,), 1)
    fields = {
        node: _Field(node.shape[1:], (own_cell,) * (len(node.shape) - 1) or None)
        for node in graph.inputs
        if node.shape
    }
    for node in graph.nodes:
        if node.is_known and all(source in fields for source in node.inputs):
            fields[node] = _field_of(node, [fields[source] for source in node.inputs])
    return {node: field.extent() for node, field in fields.items() if field.input_sizes}
