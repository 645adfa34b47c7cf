"""The texts by which one patient can be told from another. `seen` stores digests of them."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Cohort, Outcome, cells
from moltwin.cohort.endpoints import MONTHS_PER, read_outcome
from moltwin.cohort.names import plain
from moltwin.cohort.pooling import COHORT
from moltwin.errors import InputError

_REGISTERED = re.compile(r"(tcga|target|icgc|gsm|c3[ln]|sam[nde]a?|[sed]r[rsx]|egan)\w*\d")
_SCRAMBLED = re.compile(r"\d[a-z]+(\d+[a-z]+){2}\d")
_NUMBERED = re.compile(r"(.*?)(\d{5,18})")
_NEIGHBOURS = 50  # numbers closer than this were probably counted out

_CANDIDATES, _MOST_COLUMNS, _SETS = 400, 130, 3
_WANTED_BITS, _LEAST_BITS = 64, 36
_MOST_TWINNED = 0.1


def ids(cohort: Cohort) -> list[str]:
    """Without case, punctuation, or the cohort's name by which `pool` keeps namesakes apart."""
    origins = cohort.clinical.get(COHORT, [""] * len(cohort))
    pairs = zip(cohort.patients, origins, strict=True)
    own = (name.removeprefix(f"{origin}:").casefold() for name, origin in pairs)
    return [re.sub(r"[\W_]+", "", name) or name for name in own]


def distinctive(names: list[str]) -> Mask:
    """The ids that two hospitals would not both think of, unlike 17 or P001."""
    found = np.array([bool(_REGISTERED.match(n) or _SCRAMBLED.search(n)) for n in names], bool)
    numbered = sorted(
        (match[1], int(match[2]), row)
        for row, name in enumerate(names)
        if (match := _NUMBERED.fullmatch(name)) and int(match[2]) >= 10_000
    )
    for place, (stem, number, row) in enumerate(numbered):
        beside = numbered[max(place - 1, 0) : place + 2]
        near = sum(s == stem and abs(n - number) < _NEIGHBOURS for s, n, _ in beside)
        found[row] |= near == 1
    return found


def follow_up(cohort: Cohort, outcome: Outcome | None) -> list[str]:
    """Days and status: of overall survival if it can be read, whatever the endpoint."""
    with suppress(InputError):
        outcome = read_outcome(cohort, {"endpoint": "survival"})[0]
    if outcome is None or "time" not in outcome.data:
        return [""] * len(cohort)
    data = outcome.data.reindex(cohort.patients)
    days = (data["time"] / MONTHS_PER["days"]).round()
    return [f"{d:.0f},{e:.0f}" if d >= 0 else "" for d, e in zip(days, data["event"], strict=True)]


def _holders(cohort: Cohort, columns: list[str]) -> list[pd.DataFrame]:
    """These columns, however they are spelt, from each table that has them all."""
    tables = [cohort.clinical, *(analyte.table for analyte in cohort.analytes.values())]
    if exact := [t[columns] for t in tables if all(name in t.columns for name in columns)]:
        return exact
    keys = [plain(name) for name in columns]
    spellings = [{plain(name): name for name in table.columns} for table in tables]
    return [
        table[[spelt[key] for key in keys]]
        for table, spelt in zip(tables, spellings, strict=True)
        if all(key in spelt for key in keys)
    ]


def _rounded(table: pd.DataFrame) -> Floats:
    """To three digits, so that saving a table again seldom changes it. A gap is infinite."""
    with np.errstate(all="ignore"):
        values = table.to_numpy(dtype=np.float32, na_value=np.nan).astype(float)
        power = np.floor(np.log10(np.abs(values)))
        coded = np.round(values / 10 ** (power - 2)) + np.sign(values) * 900 * (power + 50)
    return np.where(values == 0, 0.0, np.where(np.isfinite(coded), coded, np.inf))


def measurements(cohort: Cohort, columns: list[str]) -> list[pd.Series]:
    """Each patient's numbers in these columns as one text, from each table that has them."""
    tables = [t for t in _holders(cohort, columns) if all(d.kind in "fiu" for d in t.dtypes)]
    return [pd.Series([row.tobytes().hex() for row in _rounded(t)], t.index) for t in tables]


def values(cohort: Cohort, columns: list[str]) -> list[str]:
    """Each patient's numbers or categories in these columns, which may be in several tables."""
    parts = []
    for name in columns:
        if not (tables := _holders(cohort, [name])):
            return [""] * len(cohort)
        table = tables[0].reindex(cohort.patients)
        column = table.iloc[:, 0]
        texts = _rounded(table)[:, 0] if cells.is_numeric(column) else cells.categories(column)
        parts.append(list(map(str, texts)))
    return [",".join(row) for row in zip(*parts, strict=True)] or [""] * len(cohort)


def telling_columns(
    cohort: Cohort, needs: Mapping[str, list[str]]
) -> list[tuple[list[str], pd.Index]]:
    """Sets of columns, each with the patients whose numbers there nobody else could share.

    A table gives several sets, so that one absent gene does not hide a patient.
    """
    found = []
    for source, needed in needs.items():
        table = cohort.analytes[source].table if source in cohort.analytes else cohort.clinical
        spread = needed[:: max(1, len(needed) // _CANDIDATES)]
        table = table[[name for name in spread if name in table.columns]].select_dtypes("number")
        if table.empty:
            continue
        coded = _rounded(table)
        bits = _surprise(coded)
        order = np.argsort(-bits.mean(axis=0), kind="stable")
        for _ in range(_SETS):
            enough = int((bits.mean(axis=0)[order].cumsum() < _WANTED_BITS).sum()) + 1
            chosen, order = np.split(order, [min(enough, _MOST_COLUMNS)])
            telling = bits[:, chosen].sum(axis=1) >= _LEAST_BITS
            if len(chosen) < 2 or not telling.any():
                break
            # Columns that repeat each other tell less than their sum, which shows in each half.
            # If that is common, those who differ here may yet match a stranger.
            halves = (pd.Index([r.tobytes() for r in coded[:, chosen[k::2]]]) for k in (0, 1))
            twinned = np.any([half.duplicated(keep=False) for half in halves], axis=0)
            if twinned[telling].mean() <= _MOST_TWINNED:
                found.append((list(table.columns[chosen]), table.index[telling & ~twinned]))
    return found


def _surprise(coded: Floats) -> Floats:
    """In bits, how rare each value is in its column. A gap tells nothing."""
    rows = []
    for column in coded.T:
        _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
        rows.append(np.log2(len(column) / counts)[place])
    return np.where(np.isinf(coded), 0.0, np.transpose(rows))
