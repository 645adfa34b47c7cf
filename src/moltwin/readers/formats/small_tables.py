"""The headers and rows of programs' tables, which a spreadsheet may have saved again."""

import csv
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from moltwin.errors import InputError
from moltwin.readers.margins import are_totals
from moltwin.readers.program_tables import read_columns, read_matrix

TOP_LINES = 12
_MOST_TOTALS = 5


def separator_of(line: str) -> str:
    """Of a program's header, which a spreadsheet may have saved again."""
    return "\t" if "\t" in line else max("\t,;", key=line.count)


def _n_before_totals(labels: pd.Series) -> int:
    """How many rows are above any totals that somebody typed below a program's table."""
    totals = are_totals([*map(str, labels.iloc[-_MOST_TOTALS:])], of_patients=False)
    return len(labels) - int(totals[::-1].cumprod().sum())


def split(line: str, separator: str = "\t") -> list[str]:
    return [cell.strip('" ') for cell in line.split(separator)]


def cells_of(line: str) -> list[str]:
    """The cells of a tab-separated line, without quotes or the padding that spreadsheets add."""
    return [cell.strip().strip('"') for cell in line.rstrip().split("\t")]


@dataclass(frozen=True)
class Top:
    """A table's header, which a spreadsheet may have given a title or another separator."""

    names: list[str]
    skip: int = 0
    separator: str = "\t"

    def columns(
        self,
        path: Path,
        names: Sequence[str],
        numbers: Collection[str],
        categories: Collection[str] = (),
    ) -> pd.DataFrame:
        table = read_columns(
            path,
            skip=self.skip,
            separator=self.separator,
            columns=names,
            numbers=numbers,
            categories=categories,
        )
        return table.iloc[: _n_before_totals(table.iloc[:, 0])]

    def matrix(self, path: Path, labels: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        names, values = read_matrix(path, skip=self.skip, separator=self.separator, labels=labels)
        end = _n_before_totals(names.iloc[:, 0])
        return names.iloc[:end], values.iloc[:, :end]


def top_of(lines: Sequence[str], *marks: str) -> Top:
    """The first line that has one of the `marks` as a cell. If none has, its only name is ""."""
    for skip, line in enumerate(lines[:TOP_LINES]):
        if any(mark in line for mark in marks):
            separator = separator_of(line)
            names = split(line.rstrip(f" {separator}"), separator)
            if not set(marks).isdisjoint(names):
                return Top(names, skip, separator)
    return Top([""])


def rows_of(lines: Iterable[str], place: object, *, quoted: bool = True) -> Iterator[list[str]]:
    """The cells of each line that has any. The first line shows what separates them."""
    filled = (line for line in lines if line.strip(" \t\r\n,;\0"))
    first = next(filled, "")
    quote = '"' if quoted else None
    try:
        for row in csv.reader(
            chain([first], filled), delimiter=separator_of(first), quotechar=quote
        ):
            if row:
                yield [sys.intern(cell.strip()) for cell in row]
    except csv.Error as error:
        raise InputError(f"{place} is not a table ({error}). Check its quotes.") from error


def text_table(lines: Iterable[str], place: object) -> pd.DataFrame:
    """A table of text under its header, in which names may repeat. Short rows are refused."""
    header, *rows = [*rows_of(lines, place)] or [[]]
    width = max((position + 1 for position, name in enumerate(header) if name), default=0)
    rows = rows[: _n_before_totals(pd.Series([row[0] for row in rows]))]
    if not rows:
        raise InputError(f"{place} has no rows under its header. Download it again.")
    for number, row in enumerate(rows, 1):
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{place}: data row {number} has {len(row)} cells, but the header has {width}. "
                "The file may be cut short; download it again."
            )
    return pd.DataFrame([row[:width] for row in rows], columns=header[:width], dtype=object)


def is_count(text: str) -> bool:
    """Whether it is a whole number, and short enough to be exact as a float."""
    return text.isdecimal() and len(text) <= 15
