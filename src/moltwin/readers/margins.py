"""Telling a table's own rows and columns from the totals, notes and blanks around them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from moltwin.arrays import Mask
from moltwin.cohort.roles import is_outcome_name
from moltwin.errors import InputError
from moltwin.kernels.scanning import CELLS, FILLED, LINE
from moltwin.readers.grid import Grid, misaligned

# What stands in place of an id in a row that is no patient's.
_TOTAL = re.compile(
    r"(?i:(grand )?totals?|sum|(mean|average|median)( ?[(±].*)?|n ?= ?\d+):?|\W{3,}"
)
_SHORT_TOTAL = re.compile(r"(?i:n|count|sd|std|stdev|sem?|min|max|range):?")
_REMARKS = re.compile(r"(?i:(.*[ _])?(remarks?|comments?|notes?))")
_NOTE = re.compile(r"[*#].*|.*: .*|\S+( \S+){3,}", re.DOTALL)


def are_totals(names: Sequence[str], *, of_patients: bool) -> Mask:
    """`SD` and `MAX` may be somebody's initials or a gene, and so count only among coded ids."""
    totals = np.array([bool(_TOTAL.fullmatch(name)) for name in names], dtype=bool)
    if of_patients and sum(bool(re.search(r"\d", name)) for name in names) > len(names) / 2:
        totals |= [bool(_SHORT_TOTAL.fullmatch(name)) for name in names]
    return totals


def are_remarks(grid: Grid, ids: Sequence[str], id_name: str, totals: Mask) -> Mask:
    """Blank rows, repeats of the header, and notes below the table."""
    width = grid.numbers.shape[1]
    has_text = np.array([bool(word.strip()) for word in grid.words], dtype=bool)
    n_texts = np.bincount(grid.rows[has_text[grid.codes]], minlength=len(ids))
    remarks, below = np.zeros(len(ids), dtype=bool), True
    for row in reversed(range(len(ids))):
        id_ = ids[row]
        may_be = id_ in ("", id_name) or id_[0] == "#" or (below and _NOTE.fullmatch(id_))
        if may_be and _is_bare(grid, row):
            # An unquoted comma splits a note into a few cells.
            is_split = bool(id_) and len(grid.facts) > 0 and grid.facts[row, CELLS] < width
            remarks[row] = n_texts[row] <= bool(id_) or is_split or (bool(id_) and id_ == id_name)
        below = below and (
            remarks[row] or totals[row] or (n_texts[row] == 1 and _is_bare(grid, row))
        )
    return remarks


def _is_bare(grid: Grid, row: int) -> bool:
    return bool(np.isnan(grid.numbers[row]).all())


def remark_columns(table: pd.DataFrame) -> list[str]:
    """Such as `Comments`, if that is the only text in a table of measurements."""
    texts = table.columns[(table.dtypes == "object").to_numpy()]
    if not 0 < len(texts) < table.shape[1] or not all(map(_REMARKS.fullmatch, texts)):
        return []
    return [] if any(map(is_outcome_name, table.columns[:500])) else list(texts)


def refuse_ragged(grid: Grid, rows: Mask, header: list[str], place: str) -> None:
    """A lost cell shifts the rest of its row, unless the file always omits trailing empty cells."""
    if not len(grid.facts):
        return
    facts = grid.facts[rows & (grid.facts[:, FILLED] > 1)]
    width = max(position for position, name in enumerate(header) if name) + 1
    short = facts[:, CELLS] < width
    if short.sum() > 1 and (facts[:, FILLED] == facts[:, CELLS]).all():
        short[:] = False
    if len(wrong := facts[short | (facts[:, FILLED] > len(header))]):
        raise misaligned(place, f"line {wrong[0, LINE]} has {wrong[0, CELLS]} cells, not {width}")


def refuse_unnamed(grid: Grid, rows: Mask, unnamed: Mask, place: str) -> None:
    for column in np.flatnonzero(unnamed):
        has_text = rows[grid.rows[grid.columns == column]].any()
        if has_text or not np.isnan(grid.numbers[rows, column]).all():
            raise InputError(
                f"{place}: column {column + 1} has values but no name. Name it in the header, or "
                "delete it. If the wrong row was taken for the header, set `header_row` in "
                "study.toml."
            )
