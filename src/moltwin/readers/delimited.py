"""CSV and TSV files with patients in rows."""

import csv
import gzip
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from moltwin.cohort.cells import MISSING
from moltwin.cohort.names import id_column
from moltwin.errors import InputError

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
_OTHER_TABLE_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet")
_SEPARATORS = ",\t;|"
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 2_000_000
_MISSING_SPELLINGS = sorted(
    {case(text) for text in MISSING for case in (str, str.upper, str.title)} | {"NaN"}
)
_FOOTER = r"(?i:(grand )?totals?|sum|mean|average|median):?|\W{3,}"  # in place of an id
_COMMA_NUMBER = re.compile(r" *[-+]?\d+,\d+([eE][-+]?\d+)? *")
_THOUSANDS = re.compile(r" *[-+]?[1-9]\d{0,2},\d{3} *")
_POINT_NUMBER = re.compile(r" *[-+]?\d*\.\d+([eE][-+]?\d+)? *")


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    lines_before_data: int


def table_name(path: Path) -> str | None:
    """`rna` for `rna.csv.gz`, and None for a file that is no table."""
    inner = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return inner.stem if inner.suffix.lower() in _TEXT_SUFFIXES + _OTHER_TABLE_SUFFIXES else None


def read_table(path: Path) -> pd.DataFrame:
    """The table, indexed by its id column or else by its first. Ids stay text."""
    if path.suffix.lower() in _OTHER_TABLE_SUFFIXES:
        raise InputError(f"{path}: this format cannot be read. Save the table as CSV or TSV.")
    try:
        return _read(path)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is truncated or not gzip ({error}). Copy it again.") from error
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"{path}: the rows do not line up ({cause}). Give every row the same number of "
            "cells, and put quotes around text that holds the separator."
        ) from error


def _open(path: Path) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig")


def _read(path: Path) -> pd.DataFrame:
    with _open(path) as stream:
        sample = stream.readlines(_SAMPLE_CHARACTERS)
        layout = _layout([*sample, *islice(stream, 2)][:_SAMPLE_LINES], path)
    header = layout.header
    id_name = id_column(header)
    id_position = header.index(id_name) if id_name else 0
    with _open(path) as stream:
        try:
            table = pd.read_csv(
                stream,
                sep=layout.separator,
                skiprows=layout.lines_before_data,
                header=None,
                converters={id_position: str},
                keep_default_na=False,
                na_values=_MISSING_SPELLINGS,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.EmptyDataError:
            table = pd.DataFrame(columns=range(len(header)))
    if table.shape[1] < len(header):
        table = table.reindex(columns=range(len(header)))
    names = header + [""] * (table.shape[1] - len(header))
    ids = table.iloc[:, id_position].fillna("").astype(str).str.strip()
    del table[id_position], names[id_position]
    filled = table.notna().to_numpy()
    for position, name in enumerate(names):
        if not name and filled[:, position].any() and not (id_position and position == 0):
            number = position + 1 + (position >= id_position)
            raise InputError(
                f"{path}: column {number} has values but no name. "
                "Name it in the header, or delete it."
            )
    table = table.set_axis(names, axis="columns").set_axis(pd.Index(ids, name="patient_id"))
    rows = filled.any(axis=1) | (ids != "").to_numpy()
    rows &= ~ids.str.fullmatch(_FOOTER).to_numpy(dtype=bool)
    if not (rows.all() and all(names)):
        table = table.loc[rows, [bool(name) for name in names]]
    return _with_decimal_commas(table, layout.separator, path)


def _layout(lines: list[str], path: Path) -> _Layout:
    def records(separator: str) -> list[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        return [(end, row) for end, row in rows if any(row)]

    def fit(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
        """How many rows share the commonest width above one, and that width."""
        widths = Counter(len(row) for _, row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    present = [s for s in _SEPARATORS if any(s in line for line in lines)] or [","]
    parsed = {separator: records(separator) for separator in present}
    separator = max(present, key=lambda s: fit(parsed[s]))
    rows = parsed[separator]
    if not rows:
        raise InputError(f"{path} is empty. Add a header and a row per patient, or remove it.")
    width = fit(rows)[1]

    def n_filled(row: list[str]) -> int:
        return sum(map(bool, row))

    # The header is the first complete row, or a nearly complete one above it; a title is sparser.
    fullest = max(n_filled(row) for _, row in rows)
    complete = next(i for i, (_, row) in enumerate(rows) if n_filled(row) + (not row[0]) >= fullest)
    leading = [(end, row) for end, row in rows[: complete + 1] if n_filled(row) >= fullest / 2]
    named = [(end, row) for end, row in leading if id_column(row[:50]) and n_filled(row) > 1]
    nearly = [(end, row) for end, row in leading if n_filled(row) >= max(2, fullest - 1)]
    end, header = next(iter([*named[::-1], *nearly]), rows[complete])
    last_has_values = any(len(row) == width and row[-1] for _, row in rows)
    if len(header) == width - 1 and last_has_values and not id_column(header):
        header = ["", *header]  # R writes no name for its row names
    return _Layout(separator, header, end)


def _with_decimal_commas(table: pd.DataFrame, separator: str, path: Path) -> pd.DataFrame:
    """Convert the text columns that hold numbers such as `3,14`."""
    columns = {}
    certain = separator == ";"
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            values = [str(value) for value in table.iloc[:, position].dropna().unique()]
            commas = [value for value in values if _COMMA_NUMBER.fullmatch(value)]
            if commas and not any(map(_POINT_NUMBER.fullmatch, values)):
                columns[position] = commas[0]
                certain = certain or not all(map(_THOUSANDS.fullmatch, commas))
    if not columns:
        return table
    position, value = next(iter(columns.items()))
    place = f"{path}: in column {table.columns[position]!r}"
    remedy = "Write numbers with a decimal point and no thousands separator."
    if (table.select_dtypes("float") % 1 > 0).to_numpy().any():
        if separator == ",":
            return table  # its decimal mark is the point, so these cells are text
        raise InputError(
            f"{place}, {value!r} has a comma, but other numbers have a point. {remedy}"
        )
    if not certain:
        raise InputError(
            f"{place}, the comma of {value!r} could mark decimals or thousands. {remedy}"
        )
    converted = dict(enumerate(column for _, column in table.items()))
    for position in columns:
        text = converted[position]
        numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        clean = numbers.notna().equals(text.notna())
        converted[position] = numbers if clean else text.where(numbers.isna(), numbers)
    return pd.DataFrame(
        {k: c.to_numpy() for k, c in converted.items()}, index=table.index
    ).set_axis(table.columns, axis="columns")
