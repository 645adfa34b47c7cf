"""Finding a delimited file's separator, header and id column from its first lines."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from moltwin.cohort.names import id_column
from moltwin.errors import InputError

_SEPARATORS = ",\t;|"


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    id_position: int
    lines_before_data: int


def find_layout(lines: list[str], path: Path) -> Layout:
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
    return Layout(separator, header, _id_position(header, [r for e, r in rows if e > end]), end)


def _id_position(header: list[str], rows: list[list[str]]) -> int:
    """The first column, unless another is named as the id."""
    numbered = not header[0] and all(row[0].isdigit() for row in rows)
    # Row numbers from R or pandas would match ids 1, 2, 3 in another table, and pair strangers.
    skipped = numbered and len({tuple(row[1:2]) for row in rows}) == len(rows)
    name = id_column(header[skipped:])
    return header.index(name) if name else 0
