"""Reads text tables as people save them: any usual separator, decimal commas, empty rows, a title on top."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import require_file

LARGEST_TABLE_BYTES = 256 << 20
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "*"})
_PLAIN_SIGNS = str.maketrans(",−", ".-")
_SAMPLED_LINES = 20


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]

    def under(self, is_header: Callable[[list[str]], bool], wanted: str) -> tuple[list[str], "Table"]:
        """The first header that passes the test, as `plain` names, and the rows below it but for its repeats."""
        for index, row in enumerate(self.rows):
            if is_header(names := [plain(cell) for cell in row.cells]):
                return names, Table(self.path, [below for below in self.rows[index:] if below.cells != row.cells])
        raise RtinvError(f"{self.path} has no header with {wanted}")

    def from_numbers(self) -> "Table":
        """The rows from the first that is no title or header: half its cells are numbers, and it is not too short."""
        for index, (row, following) in enumerate(zip(self.rows, self.rows[1:] + self.rows[-1:], strict=True)):
            filled = [cell for cell in row.cells if cell]
            if len(row.cells) > len(following.cells) // 2 and 2 * sum(map(is_number, filled)) >= len(filled):
                return Table(self.path, self.rows[index:])
        raise RtinvError(f"{self.path} has no rows of numbers")

    def numbers(self, columns: Sequence[int] | None = None) -> np.ndarray:
        """(rows, columns), with NaN for an empty cell. By default all columns; every row must have as many."""
        if not self.rows:
            raise RtinvError(f"{self.path} has no rows of numbers")
        width = len(self.rows[0].cells)
        columns = range(width) if columns is None else columns
        needed = max(width, max(columns) + 1)
        if odd := next((row for row in self.rows if len(row.cells) != needed), None):
            raise RtinvError(f"{self.path}, line {odd.line}, has {len(odd.cells)} cells instead of {needed}")
        self._check_decimal_marks(columns)
        return np.fromiter(starmap(self._number, self._cells(columns)), float).reshape(len(self.rows), len(columns))

    def _cells(self, columns: Sequence[int]) -> Iterator[tuple[int, str]]:
        return ((row.line, row.cells[column]) for row in self.rows for column in columns)

    def _check_decimal_marks(self, columns: Sequence[int]) -> None:
        comma = next(((line, cell) for line, cell in self._cells(columns) if "," in cell), None)
        if comma and any("." in cell for _, cell in self._cells(columns)):
            raise RtinvError(f"{self.path}, line {comma[0]}, has {comma[1]!r} among decimal points; use one mark only")

    def _number(self, line: int, cell: str) -> float:
        if is_number(cell):
            return float(cell.translate(_PLAIN_SIGNS))
        if cell.lower() in _MISSING:
            return math.nan
        raise RtinvError(f"{self.path}, line {line}, has {cell[:40]!r} where a number is needed")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def folded(name: str) -> str:
    """A name as it is compared: in any letter case, and with accents as macOS or anyone else stores them."""
    return normalize("NFC", name).casefold()


def plain(name: str) -> str:
    """A name in lower case with underscores, so that `Upper lip X` is `upper_lip_x`."""
    return re.sub(r"[\W_]+", "_", folded(name)).strip("_")


def read_table(path: Path) -> Table:
    """The rows that are not empty, with their cells stripped."""
    require_file(path, LARGEST_TABLE_BYTES)
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise RtinvError(f"{path} is not UTF-8 text; if it is UTF-16, save it again as UTF-8")
    lines = text.split("\n")
    try:
        rows = _split(lines, _separator([line for line in lines if line.strip(" \t,;|")][-_SAMPLED_LINES:]))
    except csv.Error as error:
        raise RtinvError(f"{path} is not a table: {error}") from error
    return Table(path, [Row(line, cells) for line, cells in enumerate(rows, 1) if any(cells)])


def read_records(path: Path, *columns: str) -> list[dict[str, str]]:
    """Each row of a table whose header has these columns, by `plain` name."""
    names, table = read_table(path).under(set(columns).issubset, f"the columns {', '.join(columns)}")
    return [dict.fromkeys(names, "") | dict(zip(names, row.cells, strict=False)) for row in table.rows]


def _split(lines: Iterable[str], separator: str | None) -> list[list[str]]:
    if separator is None:
        return [line.split() for line in lines]
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in cells] for cells in rows]


def _separator(lines: list[str]) -> str | None:
    """The one that sets the most numbers apart, or None for any white space."""

    def numbers(separator: str | None) -> int:
        return sum(is_number(cell) for cells in _split(lines, separator) for cell in cells)

    used = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in lines) >= len(lines)]
    best = max(used, key=numbers, default=None)
    margin = 1 if best == "," else 2  # a comma may be a decimal mark, but the others are seldom there by chance
    return None if numbers(None) > margin * numbers(best) else best
