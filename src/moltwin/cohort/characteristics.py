"""The table of baseline characteristics, overall and for any grouping of the patients."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.cohort import cells
from moltwin.errors import InputError
from moltwin.stats.groups import GroupTest, compare_categories, compare_numbers
from moltwin.stats.inference import q_values

MOST_LEVELS_SHOWN = 12

_FEW_VALUES = 6  # whole numbers with no more are counted one by one, as a performance status is

_Rows = list[list[str]]


@dataclass(frozen=True, eq=False)
class Characteristics:
    """
    Parameters
    ----------
    table
        `variable`, `level`, then a column of text for all patients and for each group, headed as
        in `Died (n=47)`. A variable's first row has its `test`, `p_value` and `q_value`.
    unreadable
        The columns that were left out, each with its fault.
    """

    table: pd.DataFrame
    unreadable: dict[str, str]


def characteristics(
    columns: pd.DataFrame,
    groups: pd.Series | None = None,
    *,
    place: str = "the clinical table",
    seed: int = 0,
) -> Characteristics:
    """Describe clinical columns, and test each against `groups`, which is indexed by patient.

    Patients without a group count under `All` only. Groups are sorted; a categorical keeps its
    order. Percentages are of the patients with a value.
    """
    grouping = pd.Series(np.nan, columns.index) if groups is None else groups.reindex(columns.index)
    codes, names = pd.factorize(grouping, sort=True)
    members = [np.ones(len(codes), dtype=bool), *(codes == k for k in range(len(names)))]
    heads = [f"{name} (n={m.sum()})" for name, m in zip(["All", *names], members, strict=True)]
    records, unreadable = [], {}
    for name in columns:
        try:
            rows, test = _describe(columns[name], members, codes, place, seed)
        except InputError as error:
            unreadable[str(name)] = str(error)
            continue
        for row in rows:
            records.append([name, *row, test.name, test.p_value])
            test = GroupTest()
    table = pd.DataFrame(records, columns=["variable", "level", *heads, "test", "p_value"])
    p_values = table["p_value"].to_numpy(dtype=float)
    return Characteristics(table.assign(p_value=p_values, q_value=q_values(p_values)), unreadable)


def _describe(
    column: pd.Series, members: list[Mask], groups: Indices, place: str, seed: int
) -> tuple[_Rows, GroupTest]:
    form = cells.form_of(column)
    if form == "text":
        texts = cells.categories(column)
        commonest_first = texts[texts != ""].value_counts().sort_index()
        commonest_first = commonest_first.sort_values(ascending=False, kind="stable")
        ranks = {text: float(rank) for rank, text in enumerate(commonest_first.index)}
        values = texts.map(ranks).to_numpy(dtype=float)
    else:
        values = cells.as_numbers(column, form, place)
    known = ~np.isnan(values)
    levels = np.unique(values[known])
    if form == "number" and (len(levels) > _FEW_VALUES or (levels % 1).any()):
        rows = [["median (IQR)", *(_quartiles(values[m & known]) for m in members)]]
    else:
        rows = _counts(column, values, levels, [m & known for m in members])
    if not known.all():
        rows.append(["(missing)", *(str((m & ~known).sum()) for m in members)])
    tested = known & (groups >= 0)
    if form == "text" or len(levels) == 2:
        codes = np.searchsorted(levels, values[tested])
        return rows, compare_categories(codes, groups[tested], seed=seed)
    return rows, compare_numbers(values[tested], groups[tested])


def _quartiles(values: Floats) -> str:
    if not len(values):
        return ""
    quartiles = np.percentile(values, [50, 25, 75])
    middle, low, high = (f"{q:.0f}" if abs(q) >= 100 else f"{q:.3g}" for q in quartiles)
    return f"{middle} ({low} to {high})"


def _counts(column: pd.Series, values: Floats, levels: Floats, members: list[Mask]) -> _Rows:
    shown = levels if len(levels) <= MOST_LEVELS_SHOWN else levels[: MOST_LEVELS_SHOWN - 1]
    rows = [
        (cells.as_written(column[values == level].astype(str).mode()[0]), values == level)
        for level in shown
    ]
    if len(shown) < len(levels):
        rows.append((f"({len(levels) - len(shown)} others)", values > shown[-1]))
    return [[label, *(_count(has[m]) for m in members)] for label, has in rows]


def _count(has: Mask) -> str:
    return f"{has.sum()} ({has.mean():.0%})" if len(has) else ""
