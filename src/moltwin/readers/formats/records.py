"""Tables with a row for each call or segment, and the lists of names that go with them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from moltwin.cohort.names import first_named
from moltwin.errors import InputError, some
from moltwin.readers.formats.small_tables import separator_of
from moltwin.readers.text import head, open_text, read_columns

# For each field, the spellings of its heading, of which messages quote the first.
Fields = Mapping[str, Sequence[str]]

_HEADINGS = (
    "sample", "samples", "sample_id", "tumor_sample_barcode", "id", "patient", "patient_id",
    "gene", "genes", "hugo_symbol", "symbol", "gene_symbol", "gene_name", "gene1", "gene_a",
    "fusion", "fusions", "fusion_name", "pair",
)  # fmt: skip
_KEYED_LIST = re.compile(r"^(?:case_list_ids|gene_list):(.*)", re.MULTILINE)
_NUMBERS = re.compile(r"(?:[\t,;]-?\d+\.\d+){50}")
_LONGEST_HEADER = 20_000  # characters searched, so that a wide matrix is passed over quickly


@dataclass(frozen=True)
class Header:
    """Where a table's header is, the heading of each field found in it, and its first."""

    skip: int
    separator: str
    headings: dict[str, str]
    first: str = ""


def split(line: str, separator: str = "\t") -> list[str]:
    return [cell.strip('" ') for cell in line.split(separator)]


def find_header(lines: Sequence[str], fields: Fields, needed: Collection[str]) -> Header | None:
    """The first line that names all the `needed` fields, in any case or punctuation."""
    for skip, line in enumerate(lines):
        if _NUMBERS.search(line, 0, _LONGEST_HEADER):
            continue  # a row of a matrix
        separator = separator_of(line)
        cells: dict[str, str] = {}
        for cell in split(line[:_LONGEST_HEADER], separator):
            cells.setdefault(_letters(cell), cell)
        headings = {}
        for field, names in fields.items():
            if found := [cells[key] for key in map(_letters, names) if key in cells]:
                headings[field] = found[0]
        if all(field in headings for field in needed):
            return Header(skip, separator, headings, split(line, separator)[0])
    return None


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def read_records(
    path: Path, fields: Fields, needed: Collection[str], numbers: Collection[str] = ()
) -> pd.DataFrame:
    """The fields that a file has: `numbers` as floats, and the rest as trimmed categories."""
    lines = head(path, 200)
    header = find_header(lines, fields, needed)
    if header is None:
        absent = [field for field in needed if not find_header(lines, fields, [field])] or needed
        names = some((fields[field][0] for field in absent), 8)
        raise InputError(f"{path} has no header with {names}. Add or rename these columns.")
    return read_fields(path, header, numbers)


def read_fields(path: Path, header: Header, numbers: Collection[str] = ()) -> pd.DataFrame:
    headings = header.headings
    if len(set(headings.values())) < len(headings):
        raise InputError(f"{path} repeats a name among {some(headings.values(), 8)}. Rename one.")
    table = read_columns(
        path,
        skip=header.skip,
        separator=header.separator,
        columns=list(headings.values()),
        numbers=[headings[field] for field in headings if field in numbers],
        categories=[headings[field] for field in headings if field not in numbers],
    )
    return pd.DataFrame(
        {
            field: table[name] if field in numbers else renamed(table[name], str.strip)
            for field, name in headings.items()
        },
        copy=False,
    )


def each(column: pd.Series, meaning: Callable[[str], Any], dtype: type = bool) -> NDArray[Any]:
    """The meaning of every cell of a categorical column, worked out once for each category."""
    meanings: NDArray[Any] = np.array([meaning(text) for text in column.cat.categories], dtype)
    return meanings[column.cat.codes.to_numpy()]


def renamed(column: pd.Series, rename: Callable[[str], str]) -> pd.Series:
    """A categorical column with new names for its categories, which may merge."""
    names = np.array([rename(text) for text in column.cat.categories], dtype=object)
    recoding, distinct = pd.factorize(names)
    old = column.cat.codes.to_numpy()
    codes = recoding.astype(old.dtype)[old]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct)), column.index)


def constant(text: str, rows: pd.Index) -> pd.Series:
    return pd.Series(
        pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([text])), rows
    )


def present(column: pd.Series) -> list[str]:
    """The categories in use, sorted."""
    used = np.zeros(len(column.cat.categories), dtype=bool)
    used[column.cat.codes.to_numpy()] = True
    return sorted(column.cat.categories[used])


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables with the same columns, end to end, with their categories kept."""
    filled = [table for table in tables if len(table)] or list(tables[:1])
    if len(filled) == 1:
        return filled[0]
    columns = {}
    for name, dtype in filled[0].dtypes.items():
        join: Any = union_categoricals if dtype == "category" else np.concatenate
        columns[name] = join([table[name] for table in filled])
    return pd.DataFrame(columns)


def tally(
    rows: pd.Series, columns: pd.Series, samples: Sequence[str], values: Any = 1.0
) -> pd.DataFrame:
    """Samples x the categories of `columns`, holding the sum of each pair's values, or zero."""
    index, features = (pd.Index(names, dtype=object) for names in ([*samples], present(columns)))
    at = [
        names.get_indexer(column.cat.categories).astype(np.int32)[column.cat.codes.to_numpy()]
        for names, column in ((index, rows), (features, columns))
    ]
    totals = np.zeros((len(index), len(features)))
    np.add.at(totals.reshape(-1), at[0] * np.int64(len(features)) + at[1], values)
    return pd.DataFrame(totals, index, features, copy=False)


def read_list(path: Path) -> list[list[str]]:
    """The cells of each row of a short list, without its heading or comments."""
    with open_text(path) as stream:
        text = stream.read()
    if keyed := _KEYED_LIST.search(text):  # a cBioPortal case list or gene panel
        rows = [[name] for name in keyed[1].split()]
    else:
        lines = (re.split(r"[\t,;]", line) for line in text.splitlines())
        rows = [[cell.strip().strip('"') for cell in cells] for cells in lines]
        rows = [cells for cells in rows if cells[0] and not cells[0].startswith("#")]
        headings = [at for at, cells in enumerate(rows[:10]) if first_named(cells[:1], _HEADINGS)]
        rows = rows[headings[0] + 1 :] if headings else rows
    if not rows:
        raise InputError(f"{path} lists nothing. Write one name on each line.")
    return rows


def read_names(path: Path) -> list[str]:
    """A list's first column, or the cells of one long row."""
    rows = read_list(path)
    across = len(rows) == 1 and len(rows[0]) > 2
    return distinct(filter(None, rows[0]) if across else (cells[0] for cells in rows))


def distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
