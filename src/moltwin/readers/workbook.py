"""Excel and OpenDocument workbooks. A sheet is written out as CSV, and then read as one."""

import csv
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from moltwin.arrays import Mask
from moltwin.cohort.names import plain, resolve
from moltwin.errors import InputError, some
from moltwin.readers.grid import Grid
from moltwin.readers.layout import find_layout
from moltwin.readers.raw_table import TOP_LINES, RawTable, cell_text
from moltwin.readers.scanner import read_grid
from moltwin.readers.workbook_xml import check_workbook, padded_cells

_PROSE = re.compile(
    r"read_?me|notes?|about|info|cover|contents|instructions|legend|key|code_?book"
    r"|(data_)?dictionary|change_?log|licen[cs]e"
)
_DAMAGE = (
    CalamineError, BadZipFile, ParseError, ExpatError, zlib.error, EOFError, OSError, RuntimeError,
    LookupError, ValueError,
)  # fmt: skip


def table_sheets(path: Path) -> list[str]:
    """The visible sheets that hold a table, leaving out notes and code books."""
    with _opened(path) as book:
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        names = [name for name in shown if not _PROSE.fullmatch(plain(name))] or shown
        if len(names) == 1:
            return names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        return [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1]


def open_sheet(path: Path, *, sheet: str | None, header_row: int | None, mark: str) -> RawTable:
    if sheet is None:
        names = table_sheets(path)
        if not names:
            raise InputError(f"{path} holds no table. Add one, or remove the file.")
        if len(names) > 1:
            raise InputError(
                f"{path} has several tables: {some(names)}. Name one with `sheet` in study.toml."
            )
        sheet = names[0]
    sheet, rows = sheet_cells(path, sheet)
    place, text = f"{path}, sheet {sheet!r}", io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:  # one line each, so that messages count rows as the sheet does
        writer.writerow(
            [" ".join(c.splitlines()) if type(c) is str else cell_text(c, mark) for c in row]
        )
    has_fractions = any(type(c) is float and not c.is_integer() for row in rows for c in row)
    text.seek(0)
    layout = find_layout(list(islice(text, TOP_LINES + (header_row or 0))), place, ",", header_row)

    def load(verbatim: Mask, mark: str) -> Grid:
        text.seek(0)
        skip = layout.lines_before_data
        grid = read_grid(text, place, skip=skip, separator=",", verbatim=verbatim, mark=mark)
        if mark == "," or not has_fractions:
            return grid
        # A sheet's own 1.234 is no thousand; as 1.2340 it settles the mark.
        return replace(grid, sure=grid.sure or [(k, f"{w}0") for k, w in grid.doubtful])

    return RawTable(place, layout, load, mark)


def sheet_cells(path: Path, sheet: str) -> tuple[str, list[list[Any]]]:
    """The sheet's name as the workbook spells it, and its rows from A1."""
    with _opened(path) as book:
        name = resolve("sheet", sheet, book.sheet_names, str(path))
        try:
            found = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = found.merged_cell_ranges or []
        except MergedCellsNotSupported:  # OpenDocument
            found, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        rows: list[list[Any]] = found.to_python(skip_empty_area=False)
        width = len(rows[0]) if rows else 0
        for row, column, digits in padded_cells(path, name):
            value = rows[row][column] if row < len(rows) and column < width else None
            if isinstance(value, float) and value.is_integer():
                rows[row][column] = f"{int(value):0{digits}d}"
        for (top, left), (bottom, right) in merged:
            if left == right < width:  # a cell merged downwards holds for each of its rows
                for cells in rows[top + 1 : bottom + 1]:
                    cells[left] = rows[top][left]
        return name, rows


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        check_workbook(path)
        with path.open("rb") as file:  # judged by its content, since `.xls` often names an `.xlsx`
            book = CalamineWorkbook.from_filelike(file)
        yield book
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Open it in a spreadsheet and save it "
            "as .xlsx, with no password."
        ) from error
