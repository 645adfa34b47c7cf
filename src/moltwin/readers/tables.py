"""Tables that people saved: delimited text, workbooks and Parquet."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from moltwin.arrays import Mask
from moltwin.cohort.names import resolve
from moltwin.cohort.tables import PATIENT_ID
from moltwin.errors import InputError, some, unknown_name
from moltwin.readers import margins
from moltwin.readers.decimals import Notation, settle
from moltwin.readers.delimited import open_delimited
from moltwin.readers.grid import MAX_ROWS, Grid
from moltwin.readers.raw_table import RawTable
from moltwin.readers.values import Values
from moltwin.readers.workbook import open_sheet, table_sheets
from moltwin.storage.tables import unguarded

Side = Literal["rows", "columns"]

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|barcode|mrn)|(patient|sample|case|subject|specimen)[\W_]?(id|name|no)?)"
)


def table_name(path: Path) -> str | None:
    """`rna` for `rna.csv.gz`, and None for a file that is no table."""
    inner = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    suffixes = _TEXT_SUFFIXES + _WORKBOOK_SUFFIXES + _PARQUET_SUFFIXES
    return inner.stem if inner.suffix.lower() in suffixes else None


@dataclass(frozen=True)
class SavedTable:
    """A table of which only the top has been read.

    `header` is the names along its top, and `first_ids` the first few hundred down its id column.
    Whichever matches the clinical ids tells where the patients are.
    """

    raw: RawTable
    id_column: str | None
    decimal: str | None

    @cached_property
    def _id_position(self) -> int:
        layout = self.raw.layout
        if self.id_column is None:
            return layout.id_position()
        return layout.header.index(resolve("column", self.id_column, layout.header, self.place))

    @property
    def place(self) -> str:
        """The file, and the sheet of a workbook."""
        return self.raw.place

    @property
    def id_name(self) -> str:
        """The name above the id column, which may be empty."""
        return self.raw.layout.header[self._id_position]

    @property
    def header(self) -> list[str]:
        return [n for k, n in enumerate(self.raw.layout.header) if n and k != self._id_position]

    @property
    def first_ids(self) -> list[str]:
        return [unguarded(id_) for id_ in self.raw.layout.cells(self._id_position) if id_]

    @property
    def has_text(self) -> bool:
        """Whether any column but the ids starts with words."""
        return bool(np.delete(self.raw.layout.mostly_text(), self._id_position).any())

    def read(self, patients_in: Side = "rows") -> pd.DataFrame:
        """As `read_table`."""
        if patients_in not in ("rows", "columns"):
            raise unknown_name("patients_in", patients_in, ("rows", "columns"), self.place)
        return self._read(patients_in == "rows", self.decimal or self.raw.mark)

    def _read(self, in_rows: bool, mark: str, notation: Notation | None = None) -> pd.DataFrame:
        layout, header = self.raw.layout, self.raw.layout.header
        labels = [self._id_position] if in_rows or self.id_column else []
        labels += [] if in_rows else layout.annotations()
        is_label = np.isin(np.arange(len(header)), labels)
        verbatim = is_label | (layout.mostly_text() | _are_ids(header) if in_rows else False)
        whole = self.raw.load(verbatim, mark)
        grid, patients, names, notes = self._trimmed(whole, labels, in_rows)
        values = Values(grid, names, _are_ids(names))
        if notation is None:
            scanned = [(header[column], word) for column, word in whole.sure + whole.doubtful]
            examples = [*scanned, *values.examples()]
            notation = (
                Notation(self.decimal)
                if self.decimal
                else settle(examples, layout.separator, self.place)
            )
            if scanned and notation.mark != mark:  # the top of the table misled
                return self._read(in_rows, notation.mark, notation)
        table = values.frame(notation)
        table.index = pd.Index(patients, dtype=object, name=PATIENT_ID)
        table.columns = pd.Index(names, dtype=object)
        if remarks := margins.remark_columns(table):
            table = table.drop(columns=remarks)
            notes.append(f"the remarks in {some(remarks)} are left out.")
        if notes:
            table.attrs["notes"] = [f"{self.place}: {note}" for note in notes]
        return table

    def _trimmed(
        self, grid: Grid, labels: list[int], in_rows: bool
    ) -> tuple[Grid, list[str], list[str], list[str]]:
        """Patients x columns with nothing else, their names, and notes on what was left out."""
        layout, header = self.raw.layout, np.array(self.raw.layout.header, dtype=object)
        ids = grid.column(labels[0])
        for label in labels[1:]:  # a gene without a symbol goes by its id
            ids = np.where(ids == "", grid.column(label), ids)
        ids = np.array([unguarded(id_.strip()) for id_ in ids], dtype=object)
        totals = margins.are_totals(ids.tolist(), of_patients=in_rows)
        rows = ~(totals | margins.are_remarks(grid, ids.tolist(), header[labels[0]], totals))
        notes = [f"the rows {some(ids[totals])} are totals, and left out."] if totals.any() else []
        if in_rows and (n_units := layout.n_unit_rows(labels[0])):
            rows[:n_units] = False
            units = (cell for row in layout.top[:n_units] for cell in row if cell)
            notes.append(f"{some(units)} below the header are units or names, and left out.")
        margins.refuse_ragged(grid, rows, layout.header, self.place)

        columns, unnamed = header != "", header == ""
        columns[labels] = unnamed[labels] = False
        unnamed[: min(labels)] = False  # row numbers
        margins.refuse_unnamed(grid, rows, unnamed, self.place)
        if in_rows:
            return grid.part(rows, columns), [*ids[rows]], [*header[columns]], notes
        columns &= ~margins.are_totals(layout.header, of_patients=True)
        if left_out := [n for k, n in enumerate(header) if n and not columns[k] and k != labels[0]]:
            notes.append(f"the columns {some(left_out)} are not patients, and left out.")
        if nameless := int((rows & (ids == "")).sum()):
            notes.append(f"{nameless} rows have no name, and are left out.")
            rows &= ids != ""
        return grid.part(rows, columns).transposed(), [*header[columns]], [*ids[rows]], notes


def _are_ids(names: list[str]) -> Mask:
    """Columns such as `sample_id`, in which 1.10 is not 1.1."""
    return np.array([bool(_ID_NAME.fullmatch(name)) for name in names], dtype=bool)


def open_table(
    path: Path,
    *,
    sheet: str | None = None,
    id_column: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
) -> SavedTable:
    """Find a table's layout cheaply. The settings are those of study.toml.

    `id_column` names the rows: it holds the patients' ids or, if they are in columns, the
    features' names. `header_row` counts from 1.
    """
    if decimal not in (None, ".", ","):
        raise unknown_name("decimal mark", str(decimal), ".,", str(path))
    if header_row is not None and not 1 <= header_row <= MAX_ROWS:
        raise InputError(f"{path}: header_row counts from 1, to {MAX_ROWS:,}. Correct it.")
    suffix = path.suffix.lower()
    if suffix in _WORKBOOK_SUFFIXES:
        raw = open_sheet(path, sheet=sheet, header_row=header_row, mark=decimal or ".")
    elif sheet is not None:
        raise InputError(f"{path} is no workbook, and has no sheets. Remove the `sheet` setting.")
    elif suffix in _PARQUET_SUFFIXES:
        from moltwin.readers.parquet import open_parquet  # slow to import

        raw = open_parquet(path)
    else:
        raw = open_delimited(path, separator=separator, header_row=header_row, encoding=encoding)
    return SavedTable(raw, id_column, decimal)


def read_table(path: Path, *, patients_in: Side = "rows", **settings: Any) -> pd.DataFrame:
    """Patients x columns, indexed by text ids, with the settings of `open_table`.

    Repeated ids and names are kept. Dates are ISO text, and other id columns such as `sample_id`
    stay text. `attrs["notes"]`, if there, lists sentences on choices made in reading.
    """
    return open_table(path, **settings).read(patients_in)


def sheet_names(path: Path) -> list[str]:
    """A workbook's visible sheets that hold a table; none for any other file."""
    return table_sheets(path) if path.suffix.lower() in _WORKBOOK_SUFFIXES else []
