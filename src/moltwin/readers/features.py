"""An analyte's feature names put in order: dates repaired, genes translated, repeats merged."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from moltwin.cohort.dates import MONTHS, SHEET_EPOCH
from moltwin.cohort.tables import all_numbers
from moltwin.errors import some
from moltwin.readers.contents import Merge
from moltwin.readers.subsets import subset

# The approved symbols, until 2020, that spreadsheets read as a month and a day.
_DATE_LIKE = {
    **{(3, day): [f"MARCH{day}"] + [f"MARC{day}"] * (day <= 2) for day in range(1, 12)},
    **{(9, day): [f"SEPT{day}"] for day in range(1, 15)},
    (9, 15): ["SEP15"],
    (12, 1): ["DEC1"],
}
_MONTH = rf"({'|'.join(MONTHS)})"
_DATE = re.compile(
    rf"(\d\d?)[-. ]+{_MONTH}(?:[-. ]\d{{2,4}})?|{_MONTH}[-. ](\d\d?)"
    r"|(\d{4})-(\d\d)-(\d\d)(?:[ T]00:00:00)?|(\d\d?)[/.](\d\d?)[/.]\d{4}|([34]\d{4})",
    re.IGNORECASE,
)
_MERGED_AS = {
    "sum": "the sum", "highest": "the highest", "mean": "the mean",
    "extreme": "the one farthest from zero",
}  # fmt: skip


def repair_dates(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names with genes such as `2-Sep` restored where only one gene fits; and notes."""
    dated = {n: _genes_behind(m) for n in names if (m := _DATE.fullmatch(n))}
    # A bare number may be a spreadsheet's day, but as well an Entrez id.
    serials = sum(name.isdigit() for name in names) < len(names) / 10
    dated = {n: genes for n, genes in dated.items() if not n.isdigit() or (serials and genes)}
    if not dated or len(dated) == len(set(names)):
        return list(names), []
    repaired = {n: genes[0] for n, genes in dated.items() if len(genes) == 1 and not n.isdigit()}
    seen: Counter[str] = Counter()

    def restored(name: str) -> str:
        if name not in dated or name in repaired:
            return repaired.get(name, name)
        seen[name] += 1  # 1-Mar twice is two genes, which must not be merged
        return name if seen[name] == 1 else f"{name} ({seen[name]})"

    result, notes = [*map(restored, names)], []
    if repaired:
        changes = some((f"{name} to {gene}" for name, gene in repaired.items()), 30)
        notes.append(f"genes that a spreadsheet turned into dates were restored: {changes}.")
    if seen:
        notes.append(f"{some(seen, 30)} may be genes turned into dates; which ones is unclear.")
    return result, notes


def _genes_behind(match: re.Match[str]) -> list[str]:
    day, month, month_first, day_last, year, *numbers, serial = match.groups()
    if month or month_first:
        days = {(MONTHS.index((month or month_first).lower()) + 1, int(day or day_last))}
    elif year:
        days = {(int(numbers[0]), int(numbers[1]))}
        if numbers[1] == "01":  # in some countries SEPT2 becomes September 2002
            days.add((int(numbers[0]), int(year) - 2000))
    elif serial:
        when = date.fromordinal(SHEET_EPOCH + int(serial))
        days = {(when.month, when.day)}
    else:
        days = {(int(numbers[2]), int(numbers[3])), (int(numbers[3]), int(numbers[2]))}
    return [gene for key in sorted(days) for gene in _DATE_LIKE.get(key, [])]


def merge_repeats(table: pd.DataFrame, how: Merge, place: str) -> tuple[pd.DataFrame, list[str]]:
    """One column for each name. A sample's value comes from that sample alone.

    A large `table` is spoilt, as its memory is reused.
    """
    if table.columns.is_unique:
        return table, []
    shared = table.columns.duplicated(keep=False)
    groups = all_numbers(subset(table, np.flatnonzero(shared), 1, consume=False), place).T.groupby(
        level=0, sort=False
    )
    if how == "extreme":
        low, high = groups.min(), groups.max()
        merged = high.where(high >= -low, low)
    elif how == "sum":
        merged = groups.sum(min_count=1)
    else:
        merged = groups.max() if how == "highest" else groups.mean()
    single = subset(table, np.flatnonzero(~table.columns.duplicated()), 1, consume=True)
    if (single.dtypes == np.float64).all():
        single.iloc[:, single.columns.get_indexer(merged.index)] = merged.to_numpy().T
    else:
        single[merged.index] = merged.to_numpy().T
    return single, [
        f"{shared.sum()} features share {len(merged)} names ({some(merged.index, 3)}); each "
        f"sample's value is {_MERGED_AS[how]} of its values."
    ]


def thresholded(table: pd.DataFrame, thresholds: Sequence[float], place: str) -> pd.DataFrame:
    """-1 or -2 at or below the lower thresholds, 1 or 2 at or above the upper ones, else 0."""
    values, half = all_numbers(table, place).to_numpy(), len(thresholds) // 2
    events = np.where(np.isnan(values), np.nan, 0.0)
    for loss, gain in zip(thresholds[:half], thresholds[half:], strict=True):
        events -= values <= loss
        events += values >= gain
    return pd.DataFrame(events, table.index, table.columns, copy=False)
