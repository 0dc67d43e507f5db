"""Ranks along a panel and positions across it. Graphviz's dot orders and spaces the branches."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from archspec.errors import ArchspecError
from archspec.views.pictures.boxes import Box, Panel
from archspec.views.pictures.engine import run_graphviz

_MOST_CELLS = 3000


class TooTangled(ArchspecError):
    def __init__(self) -> None:
        message = "so many edges run side by side that the picture could not be read"
        super().__init__(message, "give a smaller depth, or none to fold the network")


class Cell(NamedTuple):
    """A box in its own rank, or its output passing through a later one."""

    box: Box
    rank: int


class Ranks:
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.of: dict[Box, int] = {}
        readers: dict[Box, list[int]] = {box: [] for box in panel.boxes}
        for box in panel.boxes:
            self.of[box] = max((self.of[source] + 1 for source in panel.sources[box]), default=0)
            for source in panel.sources[box]:
                readers[source].append(self.of[box])
        self.cells: list[list[Cell]] = [[] for _ in range(max(self.of.values()) + 1)]
        self.links: list[tuple[Cell, Cell]] = []
        for box in panel.boxes:
            if not panel.sources[box]:  # an input starts just before it is needed
                self.of[box] = min(readers[box], default=1) - 1
            start = self.of[box]
            cells = [Cell(box, rank) for rank in range(start, max(readers[box], default=start + 1))]
            for cell in cells:
                self.cells[cell.rank].append(cell)
            self.links += [(Cell(source, start - 1), cells[0]) for source in panel.sources[box]]
            self.links += pairwise(cells)
            if len(self.links) > _MOST_CELLS:
                raise TooTangled

    def is_box(self, cell: Cell) -> bool:
        return self.of[cell.box] == cell.rank

    def _spine(self) -> set[Box]:
        """The longest path, which is kept straight."""
        path = [max(self.panel.boxes, key=self.of.__getitem__)]
        while sources := self.panel.sources[path[-1]]:
            path.append(max(sources, key=self.of.__getitem__))
        return set(path)

    def across(self, breadths: Mapping[Box, float]) -> dict[Cell, float]:
        """The middle of each cell, given how much room each box takes across the flow."""
        cells = [cell for rank in self.cells for cell in rank]
        if len(cells) == len(self.cells):
            return dict.fromkeys(cells, 0.0)
        numbers = {cell: number for number, cell in enumerate(cells)}
        lines = ['digraph { nodesep=0.22; node [shape=box fixedsize=true label="" height=0.1]']
        for cell, number in numbers.items():
            breadth = breadths[cell.box] if self.is_box(cell) else 4
            lines.append(f"{number} [width={2 * round(breadth / 2) / 72:.5f}]")
        starts = [cell for cell in cells if self.is_box(cell) and not self.panel.sources[cell.box]]
        for cell in starts if starts[1:] else ():  # parts that never meet must share their ranks
            lines.append(f"root -> {numbers[cell]} [weight=0 minlen={cell.rank + 1}]")
        spine, forks = self._spine(), Counter(source for source, _ in self.links)
        for link in self.links:
            boxes = sum(map(self.is_box, link))
            if boxes == 2 and all(cell.box in spine for cell in link):
                weight = 30
            elif len(self.panel.sources[link[1].box]) > 1 and self.is_box(link[1]):
                weight = 1
            else:  # a branch runs straight, and bends only where it forks
                weight = 20 if boxes == 2 and forks[link[0]] == 1 else (12, 2, 4)[boxes]
            lines.append(f"{numbers[link[0]]} -> {numbers[link[1]]} [weight={weight}]")
        plain = run_graphviz("\n".join([*lines, "}"]), "dot", "plain").decode()
        rows = (line.split() for line in plain.splitlines() if line.startswith("node"))
        return {cells[int(row[1])]: round(float(row[2]) * 72) for row in rows if row[1] != "root"}
