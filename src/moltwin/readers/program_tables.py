"""Tables that programs write, whose layout is known."""

import csv
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.cohort.cells import category
from moltwin.errors import InputError, unknown_name
from moltwin.kernels.scanning import CELLS, FILLED, LINE
from moltwin.readers.grid import Grid, misaligned
from moltwin.readers.grid import too_large as too_large
from moltwin.readers.scanner import read_grid
from moltwin.readers.text import open_text


def read_columns(
    path: Path,
    *,
    skip: int = 0,
    separator: str = "\t",
    columns: Sequence[str] | None = None,
    numbers: Collection[str] = (),
    categories: Collection[str] = (),
) -> pd.DataFrame:
    """A table whose header follows `skip` lines, or only the `columns` named.

    Cells are text as written, and `""` if empty, but for two kinds of column. `numbers` are
    floats, with NaN for `NA` and the like. `categories` are categorical text, which is much
    quicker to group and filter in a long table.
    """
    header = _header(path, skip, separator)
    names = list(dict.fromkeys(header if columns is None else columns))
    if absent := [name for name in names if name not in header]:
        raise unknown_name("column", absent[0], header, str(path))
    positions = sorted(map(header.index, names))
    wanted = np.isin(np.arange(len(header)), positions)
    is_text = np.array([name not in numbers for name in header])
    with open_text(path) as stream:
        grid = read_grid(
            stream,
            path,
            skip=skip + 1,
            separator=separator,
            verbatim=is_text,
            wanted=wanted,
            coded=True,
        )
    # Programs often leave off a row's empty cells at the end, though not in the last row alone.
    _refuse_ragged(grid, path, len(header), only_last=True)
    found = [header[position] for position in positions]
    values = _floats(grid, ~is_text[wanted], found, path)
    table: dict[str, Any] = {}
    for slot, name in enumerate(found):
        if name in numbers:
            table[name] = values[:, slot].copy()
            continue
        codes, words = grid.coded_column(slot)
        kinds = pd.Index(words, dtype=object)
        table[name] = (
            pd.Categorical.from_codes(codes, kinds) if name in categories else words[codes]
        )
    return pd.DataFrame({name: table[name] for name in names}, copy=False)


def read_matrix(
    path: Path, *, skip: int = 0, separator: str = "\t", labels: int = 1, rows: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Features in rows, after `labels` columns of text; all of them, or the first `rows`.

    Returns the labels, and the values as samples x features, named by the header and by the
    first label.
    """
    header = _header(path, skip, separator)
    while len(header) > labels and not header[-1]:
        header.pop()
    if len(header) < labels:
        raise misaligned(path, f"line {skip + 1} has {len(header)} cells, not {labels} or more")
    is_label = np.arange(len(header)) < labels
    with open_text(path) as stream:
        grid = read_grid(
            stream, path, skip=skip + 1, separator=separator, verbatim=is_label, limit=rows
        )
    _refuse_ragged(grid, path, len(header), only_last=False)
    values = _floats(grid, ~is_label, header, path)[:, labels:].T
    names = pd.DataFrame({k: grid.column(k) for k in range(labels)}, dtype=object)
    features = pd.Index(names[0].to_numpy(), dtype=object)
    table = pd.DataFrame(values, pd.Index(header[labels:], dtype=object), features, copy=False)
    return names.set_axis(header[:labels], axis="columns"), table


def _header(path: Path, skip: int, separator: str) -> list[str]:
    with open_text(path) as stream:
        line = next(islice(stream, skip, None), "")
    if not line.strip():
        raise InputError(f"{path} has no header in line {skip + 1}. Check that it is whole.")
    try:
        return [name.strip() for name in next(csv.reader([line], delimiter=separator))]
    except csv.Error as error:
        raise misaligned(path, f"line {skip + 1}: {error}") from error


def _refuse_ragged(grid: Grid, path: Path, width: int, *, only_last: bool) -> None:
    facts = grid.facts
    short = facts[:, CELLS] < width
    if only_last and (short[:-1].any() or len(short) == 1):
        short[:] = False
    if len(wrong := facts[short | (facts[:, FILLED] > width)]):
        raise misaligned(path, f"line {wrong[0, LINE]} has {wrong[0, CELLS]} cells, not {width}")


def _floats(grid: Grid, is_number: Mask, names: Sequence[str], path: Path) -> Floats:
    """The grid's numbers, with those that the scan left as text filled in."""
    cells = np.flatnonzero(is_number[grid.columns])
    meanings = np.full(len(grid.words), np.nan)
    for code in pd.unique(grid.codes[cells]):
        word = grid.words[code]
        try:
            meanings[code] = float(word)
        except ValueError:
            if category(word) not in ("", "-"):
                cell = cells[np.argmax(grid.codes[cells] == code)]
                raise InputError(
                    f"{path}: line {grid.facts[grid.rows[cell], LINE]} has {word[:60]!r} in column "
                    f"{names[grid.columns[cell]]!r}. Write a number, or leave the cell empty."
                ) from None
    grid.numbers[grid.rows[cells], grid.columns[cells]] = meanings[grid.codes[cells]]
    return grid.numbers
