"""`check` and `draw` beside torchinfo and torchview."""

import shutil
from collections.abc import Callable

from benchmarks.bench import Bench, NotInstalledError, Timed, compare, median, table


def _seconds(measure: Callable[..., Timed], *words: object, runs: int = 3) -> Callable[[], float]:
    return lambda: median(lambda: measure(*words), runs)


def check(bench: Bench) -> None:
    compare(
        "Checking ResNet-50, whole process",
        "seconds",
        {
            "`archspec check`": _seconds(bench.archspec, "check", "resnet50", runs=15),
            "PyYAML and one pydantic model": _seconds(bench.python, "floor.py", "yaml", runs=15),
            "a torchinfo script": _seconds(bench.python, "summarise.py", "once"),
        },
    )
    compare(
        "Checking ResNet-50 again with another number of classes",
        "ms a network",
        {
            "`with_vars`": lambda: bench.python("summarise.py", "with_vars").result,
            "torchinfo": lambda: bench.python("summarise.py", "cpu").result,
            "torchinfo on the meta device": lambda: bench.python("summarise.py", "meta").result,
        },
    )

    def row(layers: int) -> tuple[object, ...]:
        seconds = _seconds(bench.archspec, "check", bench.chain(layers))()
        return layers, seconds

    table("Checking a file with one line a layer", ("layers", "seconds"), map(row, _LENGTHS))


_LENGTHS = (10, 1000, 5000, 10_000)


def draw(bench: Bench) -> None:
    def torchview() -> float:
        if not shutil.which("dot"):
            raise NotInstalledError("torchview needs Graphviz's `dot`")
        return _seconds(bench.python, "view.py")()

    compare(
        "Drawing ResNet-50 as SVG, whole process",
        "seconds",
        {
            "`archspec draw`": _seconds(bench.archspec, "draw", "resnet50", "-o", "a.svg", runs=7),
            "a torchview script": torchview,
        },
    )
