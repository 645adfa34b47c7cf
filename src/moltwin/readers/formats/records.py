"""Tables with a row for each call or segment, whose columns are found by name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from moltwin.errors import InputError, some
from moltwin.readers.formats.categorical import renamed
from moltwin.readers.formats.small_tables import separator_of, split
from moltwin.readers.program_tables import read_columns
from moltwin.readers.text import head

# For each field, the spellings of its heading, of which messages quote the first.
Fields = Mapping[str, Sequence[str]]

_NUMBERS = re.compile(r"(?:[\t,;]-?\d+\.\d+){50}")
_LONGEST_HEADER = 20_000  # characters searched, so that a wide matrix is passed over quickly


@dataclass(frozen=True)
class Header:
    """Where a table's header is, the heading of each field found in it, and its first."""

    skip: int
    separator: str
    headings: dict[str, str]
    first: str = ""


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
