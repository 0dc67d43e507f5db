"""Finding input sizes that work, by compiling again, for the hints of size errors."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial

from archspec.compiler.expander import Expander
from archspec.compiler.graph import Graph
from archspec.language.diagnostics import Report, Stop
from archspec.layers.base import Shape, format_value
from archspec.layers.fields import MAX_INTEGER

_STEP_BUDGET = 40_000  # about half a second
_TOO_SMALL = "input-too-small"


class _OutOfBudget(Exception):
    pass


class _Search:
    def __init__(self, failed: Expander, graph: Graph, shape: Shape) -> None:
        self.failed, self.graph, self.shape = failed, graph, shape
        self.budget = _STEP_BUDGET
        sized = {(found.code, found.place) for found, _ in failed.size_errors}
        self.unrelated = {(found.code, found.place) for found in failed.report.diagnostics} - sized

    def errors(self, sizes: Shape) -> set[str]:
        """The codes of the size errors when the inputs of the failing size have `sizes`."""
        self.budget -= self.failed.steps
        if self.budget < 0:
            raise _OutOfBudget
        shapes = {
            node.name: (shape[0], *sizes) if shape and shape[1:] == self.shape[1:] else shape
            for node in self.graph.inputs
            for shape in [node.shape]
        }
        trial = Expander(self.failed.document, self.failed.variables, Report())
        try:
            trial.run("", shapes)
        except Stop:
            raise _OutOfBudget from None
        fresh = {(found.code, found.place) for found in trial.report.diagnostics} - self.unrelated
        return {code for code, _ in fresh} & {_TOO_SMALL, "shape-mismatch"}

    def first_working(self, candidates: Iterable[Shape]) -> Shape | None:
        return next((sizes for sizes in candidates if not self.errors(sizes)), None)

    def smallest(self) -> Shape | None:
        """Each axis grows only as far as it must, then all grow until merges fit too."""
        sizes = self.shape[1:]

        def fits(candidate: Shape) -> bool:
            return _TOO_SMALL not in self.errors(candidate)

        ample = max(sizes)
        while not fits((ample,) * len(sizes)):
            ample *= 2
            if ample > MAX_INTEGER:
                return None
        least = [ample] * len(sizes)

        def fits_along(axis: int, size: int) -> bool:
            return fits((*least[:axis], size, *least[axis + 1 :]))

        for axis, size in enumerate(sizes):
            least[axis] = size + bisect_left(
                range(size, ample), True, key=partial(fits_along, axis)
            )
        return self.nearest(tuple(least), 1)

    def nearest(self, sizes: Shape, direction: int) -> Shape | None:
        """The closest sizes that work, going up or down to at most double or half."""
        square: dict[int, int] = {}
        for size in set(sizes):
            end = size * 2 if direction > 0 else size // 2
            squares = ((n,) * len(sizes) for n in range(size, end, direction))
            found = self.first_working(squares)
            if found is None:
                return self.first_working([sizes])
            square[size] = found[0]
        return self.first_working([tuple(square[size] for size in sizes)])


def suggest_inputs(failed: Expander, graph: Graph) -> None:
    """Put working input sizes into the hint of the first size error."""
    found, node = failed.size_errors[0]
    feeding = graph.ancestors((node,))
    source = next((n for n in graph.inputs if n in feeding and n.shape and len(n.shape) > 1), None)
    if source is None or source.shape is None:
        return
    search, options = _Search(failed, graph, source.shape), []
    try:
        if found.code == _TOO_SMALL:
            options.append(search.smallest())
        else:
            for direction in (-1, 1):
                options.append(search.nearest(source.shape[1:], direction))
    except _OutOfBudget:
        pass
    shapes = [format_value((source.shape[0], *sizes)) for sizes in options if sizes]
    if shapes:
        best = "smallest" if found.code == _TOO_SMALL else "nearest"
        lead = "inputs that work are" if len(shapes) > 1 else "input that works is"
        failed.report.revise(found, f"the {best} {lead} {' and '.join(shapes)}; or {found.hint}")
