"""A small matrix read as it is, and tensors printed as a textbook prints them."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import torch

from archspec.errors import ArchspecError
from archspec.files import decode_text
from archspec.views.table import align

MOST_VALUES = 20_000


def read_matrix(path: Path) -> torch.Tensor:
    too_large = ArchspecError(
        f"{path} is too large to print", f"give at most {MOST_VALUES:,} numbers, or an image"
    )
    if path.stat().st_size > 50 * MOST_VALUES:
        raise too_large
    try:
        is_text = path.suffix.lower() == ".csv"
        array = np.array(_read_rows(path)) if is_text else np.load(path, mmap_mode="r")
        values = torch.from_numpy(np.asarray(array).astype(np.float64, casting="same_kind"))
    except (ValueError, TypeError, EOFError):
        hint = "save a CSV file as UTF-8, or an array of numbers with numpy.save"
        raise ArchspecError(f"{path} does not hold a matrix of numbers", hint) from None
    if values.numel() > MOST_VALUES:
        raise too_large
    if not values.numel() or not values.ndim or not values.isfinite().all():
        raise ArchspecError(f"{path} is empty, or has a value that is not a finite number")
    return values


def _read_rows(path: Path) -> list[list[float]]:
    rows: list[list[float]] = []
    hint = "write only numbers, with the same count on each line, as in 3,0,1"
    for number, line in enumerate(decode_text(path.read_bytes()).splitlines(), 1):
        line = line.strip().rstrip(",; ").replace("−", "-")
        if not line:
            continue
        # Spreadsheets that write decimal commas separate the cells with semicolons or tabs.
        apart = r"\s*[;\t]\s*" if re.search("[;\t]", line) else r"\s*,\s*|\s+"
        try:
            rows.append([float(c.strip('"').replace(",", ".")) for c in re.split(apart, line)])
        except ValueError:
            raise ArchspecError(f"{path}:{number}: a cell is not a number", hint) from None
        if len(rows[-1]) != len(rows[0]):
            counts = f"{len(rows[-1])} numbers, but the first line has {len(rows[0])}"
            raise ArchspecError(f"{path}:{number}: {counts}", hint)
    return rows


def tensor_text(values: torch.Tensor) -> str:
    """One grid for each channel, and in 3-D for each slice of it."""
    lines = []
    for index in product(*map(range, values.shape[:-2])):
        if values.shape[:-2].numel() > 1:
            places = zip(("channel", "depth"), index, strict=False)
            lines.append("  " + ", ".join(f"{axis} {position}" for axis, position in places))
        rows = values[index].reshape(-1, values.shape[-1]).tolist()
        # Adding zero turns -0 into 0.
        grid = [[f"{x + 0:.6g}" for x in row] for row in rows]
        lines += [f"    {line}" for line in align(grid, range(len(grid[0])))]
    return "\n".join(lines)
