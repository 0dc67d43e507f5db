"""Reading a CSV file as spreadsheets save it, into a header, numbers and text."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from archspec.data.images import is_image_name
from archspec.data.values import Array
from archspec.errors import ArchspecError
from archspec.files import decode_text

Row = tuple[int, list[str]]  # the line number and the cells

LABEL_NAMES = ("label", "labels", "target", "class", "category", "y")
_HEAD = 50
_DELIMITERS = "\t;|,"  # on a tie the comma loses, as it is then a decimal comma
_NUMBER = re.compile(r"[-+−]?(\d[\d.,' \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPS = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"
_COMMA_GROUPS = re.compile(_GROUPS % "," + r"(\.\d+)?")
_POINT_GROUPS = re.compile(_GROUPS % r"\." + r"(,\d+)?")
_SPACE_GROUPS = re.compile(_GROUPS % "[' ]" + r"([.,]\d+)?")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


class Table:
    """A CSV file's columns. Rows are parsed anew for each use, to hold no object for each cell."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = decode_text(path.read_bytes())
        except UnicodeDecodeError:
            raise ArchspecError(f"{path} is not UTF-8 text", 'save it as "CSV UTF-8"') from None
        self._delimiter = max(_DELIMITERS, key=self._regularity)
        head = list(islice(self._records(self._delimiter), _HEAD))
        start = _first_data_row([cells for _, cells in head])
        if start is None:
            raise ArchspecError(f"{path} has no rows of numbers or of image paths")
        self._start = start
        self.head = [cells for _, cells in head[start:]]
        self.width = Counter(map(_extent, self.head)).most_common(1)[0][0]
        self.header = self._header(head[:start])
        self.width = len(self.header) or self.width
        self.head = [cells for _, cells in islice(self.rows(), _HEAD)]
        self._marks: dict[str, tuple[int, str]] = {}  # where each decimal mark was first seen
        self._doubtful: tuple[int, str] | None = None

    def _records(self, delimiter: str) -> Iterator[Row]:
        lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", self._text))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if _extent(cells):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise ArchspecError(f"{self.path}:{reader.line_num} is not CSV: {error}") from None

    def _regularity(self, delimiter: str) -> int:
        """How many of the first rows this delimiter cuts into the same number of cells."""
        if delimiter not in self._text[:100_000]:
            return -1
        widths = Counter(len(cells) for _, cells in islice(self._records(delimiter), _HEAD))
        width, rows = widths.most_common(1)[0] if widths else (1, 0)
        return rows if width > 1 else 0

    def _header(self, above: list[Row]) -> list[str]:
        """The fullest row above the data. Shorter ones are titles."""
        wide = [row for row in above if _extent(row[1]) >= self.width]
        full = [row for row in wide if _filled(row[1]) >= max(self.width - 1, min(self.width, 2))]
        if len(full) > 1 and self.width > 2:
            raise ArchspecError(
                f"{self.path}:{full[-1][0]} is neither the header nor a row of data",
                "keep one header row, and fill each row below it",
            )
        cells = (full or wide or [(0, [])])[-1][1]
        return [cell.strip() for cell in cells[: _extent(cells)]]

    def rows(self) -> Iterator[Row]:
        for line, cells in islice(self._records(self._delimiter), self._start, None):
            if len(cells) != self.width:
                if len(cells) < self.width or _extent(cells) > self.width:
                    raise ArchspecError(
                        f"{self.path}:{line} has {_extent(cells)} cells, not {self.width}",
                        "remove notes and totals, and quote cells that hold the separator",
                    )
                cells = cells[: self.width]
            yield line, cells

    def title(self, column: int) -> str:
        return (self.header and self.header[column]) or f"column {column + 1}"

    def is_text(self, column: int) -> bool:
        cells = [row[column] for row in self.head if row[column].strip()]
        return 2 * sum(map(is_number, cells)) < len(cells)

    def text(self, column: int) -> list[tuple[int, str]]:
        """A column's cells with their lines; none may be empty."""
        cells = [(line, row[column].strip()) for line, row in self.rows()]
        for line, cell in cells:
            if not cell:
                raise self._fault(line, column, "is empty")
        return cells

    def numbers(self, columns: Sequence[int]) -> tuple[list[int], Array]:
        """The line of each row, and its cells in `columns` as float64."""
        lines, content = [], io.BytesIO()
        for line, row in self.rows():
            cells = [row[column] for column in columns]
            try:
                values = np.array(cells, dtype=np.float64)
                joined = "".join(cells)
                if "_" in joined or not np.isfinite(values).all():
                    raise ValueError
                if "." in joined and "." not in self._marks:
                    self._marks["."] = line, next(cell for cell in cells if "." in cell)
            except ValueError:
                values = np.array([self._number(line, column, row) for column in columns])
            lines.append(line)
            content.write(values.tobytes())
        self._check_marks()
        return lines, np.frombuffer(content.getbuffer()).reshape(len(lines), len(columns))

    def _number(self, line: int, column: int, row: list[str]) -> float:
        cell = text = unicodedata.normalize("NFKC", row[column]).strip().replace("−", "-")
        if _SPACE_GROUPS.fullmatch(cell):
            text = re.sub(r"[^-+\d.,]", "", cell)
        elif _COMMA_GROUPS.fullmatch(cell) and ("." in cell or cell.count(",") > 1):
            text = cell.replace(",", "")
        elif _POINT_GROUPS.fullmatch(cell) and ("," in cell or cell.count(".") > 1):
            text = cell.replace(".", "")
        if "," in text and self._delimiter != ";" and _COMMA_GROUPS.fullmatch(text):
            self._doubtful = self._doubtful or (line, cell)
        elif mark := next((mark for mark in ".," if mark in text), None):
            self._marks.setdefault(mark, (line, cell))
        try:
            if is_number(text) and math.isfinite(value := float(text.replace(",", "."))):
                return value
        except ValueError:
            pass
        raise self._fault(line, column, f"is {cell!r}, not a number" if cell else "is empty")

    def _check_marks(self) -> None:
        hint = "save the numbers with one decimal mark and no thousands separator"
        if len(self._marks) == 2:
            (line, cell), (other_line, other) = sorted(self._marks.values())
            raise ArchspecError(
                f"{self.path} mixes points and commas: {cell} on line {line} "
                f"and {other} on line {other_line}",
                hint,
            )
        if self._doubtful and "," not in self._marks:
            line, cell = self._doubtful
            raise ArchspecError(
                f"{self.path}:{line}: the comma in {cell} may mark thousands or decimals", hint
            )

    def _fault(self, line: int, column: int, cause: str) -> ArchspecError:
        return ArchspecError(
            f"{self.path}:{line}: {self.title(column)} {cause}",
            "correct the cell, or remove its row or column",
        )


def _first_data_row(rows: list[list[str]]) -> int | None:
    """Data has an image path, or numbers in about the columns where later rows have them."""
    if not rows:
        return None
    counts = [sum(is_number(c) or is_image_name(c.strip()) for c in cells) for cells in rows]
    usual = sorted(counts)[len(counts) // 2] or max(counts)
    for index, cells in enumerate(rows):
        is_header = index + 1 < len(rows) and _is_numbered_header(cells, rows[index + 1])
        if counts[index] and 2 * counts[index] >= usual and not is_header:
            return index
    return None


def _is_numbered_header(cells: list[str], below: list[str]) -> bool:
    """Headers such as pandas's `0,1,2,label`, or wavelengths beside `label`."""
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    if len(numbers) > 3 and numbers == [str(count) for count in range(len(numbers))]:
        return True
    pairs = zip(cells, below, strict=False)
    return any(cell.strip().lower() in LABEL_NAMES and cell != under for cell, under in pairs)
