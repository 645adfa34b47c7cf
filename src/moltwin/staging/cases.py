"""Each patient's 8th-edition T and N from a cohort's columns, and who is outside TNMor."""

import re
from functools import cache

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.names import plain
from moltwin.errors import InputError, some
from moltwin.staging import ajcc
from moltwin.staging.columns import Columns
from moltwin.staging.findings import MAX_SIZE_MM
from moltwin.staging.spellings import IN_SITU, NOT_DUCTAL
from moltwin.staging.stage import stage

NO_CATEGORY = "T or N of the 8th edition is not known"
MILLIMETRES = {"mm": 1, "cm": 10}
EARLIER = "earlier edition"

_ENOUGH_TO_TELL = 10
_ENOUGH_WITHOUT_N2 = 15  # about two in five patients with positive nodes have more than three
_MOST_DISAGREEING = 0.25
_EIGHTH = re.compile(r"(?<!\d)8(?!\d)")


def read_cases(columns: Columns, edition: int | None, judged: dict[str, str]) -> pd.DataFrame:
    """`t`, `n`, `ajcc8`, and the reason that a patient is `left_out` of TNMor, if any.

    `judged` has what columns of these names were found to be before: `mm`, `cm` or `EARLIER`. It
    settles a file that is too short to show that, and gains what this one shows.
    """
    size = columns.first_known([_millimetres(columns, c, judged) for c in columns.of("size")])
    nodes = columns.first_known([_counts(columns, c) for c in columns.of("nodes_positive")])
    nodes = nodes.mask((nodes == 0) & (columns.values("nodes_examined") == 0))
    own = {letter: columns.of(letter) for letter in "tn"}
    derived = {
        "n": nodes.dropna().map(lambda count: int(ajcc.n_from_nodes(count)[1])),
        "t": size.dropna().map(lambda mm: int(ajcc.t_from_size(mm)[1])),
    }
    reported = _reported(columns, own, derived, edition, judged)
    treated = columns.highest("pretreated") == 1
    for column in (*own["t"], *own["n"]):
        treated |= cells.categories(column).str.startswith("y")
    spread = [columns.highest(name) == 1 for name in ("m", "metastasis", "stage")]
    facts = {
        "t": reported["t"].where(~reported["t"].between(1, 3) | size.isna()).fillna(derived["t"]),
        "n": derived["n"].reindex(size.index).fillna(reported["n"]),
        "arterial": columns.values("arterial") == 1,
        "metastatic": spread[0] | spread[1] | spread[2],
        "histology": columns.highest("histology"),
        "residual": columns.highest("margin") == 1,
        "treated": treated,
        "elsewhere": columns.highest("organ") == 1,
        "marked": columns.highest("outside_tnmor") == 1,
    }
    rows = [_case(*row) for row in pd.DataFrame(facts).fillna(-1).itertuples(index=False)]
    return pd.DataFrame(rows, size.index, ["t", "n", "ajcc8", "left_out"], dtype=object)


@cache
def _case(
    t: float, n: float, arterial: bool, metastatic: bool, histology: float, residual: bool,
    treated: bool, elsewhere: bool, marked: bool,
) -> tuple[str | None, ...]:  # fmt: skip
    """A number is negative where it is not known."""
    if elsewhere:
        return None, None, None, "not a pancreatic tumour"
    found = stage(
        None if t < 0 else "Tis" if t == IN_SITU else f"T{t:g}",
        None if n < 0 else f"N{n:g}",
        "M1" if metastatic else None,
        arterial=arterial,
        histology=list(NOT_DUCTAL)[int(histology) - 1] if histology > 0 else None,
        margin="R2" if residual else None,
        pretreated=treated,
    )
    reasons = [*found.outside_tnmor, *["outside TNMor by the pathology report"] * marked]
    reasons += [NO_CATEGORY] * (not (found.t and found.n))
    return found.t, found.n, found.ajcc8, next(iter(reasons), None)


def _millimetres(columns: Columns, column: pd.Series, judged: dict[str, str]) -> pd.Series:
    name, values = str(column.name), columns.read(column, "size")
    unit = cells.categories(column).str.extract("([cm]m)$", expand=False)
    bare = values[unit.isna()].dropna()
    named = re.search(r"(?<![a-z])[cm]m\b|[cm]m$", plain(name).replace("_", " "))
    if len(bare) and not named:
        judged[name] = _unit(columns, bare, name, judged.get(name))
    own = named[0] if named else judged[name] if len(bare) else "mm"
    factor = unit.map(MILLIMETRES).astype(float).fillna(MILLIMETRES[own])
    sizes: pd.Series = (values * factor).round(6)
    if (wrong := sizes > MAX_SIZE_MM).any():
        raise InputError(
            f"{columns.cohort.source}: {name!r} is over {MAX_SIZE_MM} mm for "
            f"{some(sizes.index[wrong])}. Check the unit, or leave those cells empty."
        )
    return sizes


def _unit(columns: Columns, sizes: pd.Series, name: str, before: str | None) -> str:
    """Tumours that are resected have a median near 3 cm."""
    unit = "cm" if sizes.median() <= 8 else "mm" if sizes.median() >= 15 else before
    if unit not in MILLIMETRES or (len(sizes) < _ENOUGH_TO_TELL and unit != before):
        raise InputError(
            f"{columns.cohort.source}: {name!r} does not say whether sizes are in mm or cm. "
            "End its name with _mm or _cm."
        )
    columns.notes.append(f"{name} names no unit, and is taken to be in {unit}.")
    return unit


def _counts(columns: Columns, column: pd.Series) -> pd.Series:
    counts = columns.read(column, "nodes_positive")
    if counts.max() == 1 and counts.sum() >= _ENOUGH_WITHOUT_N2:
        columns.notes.append(f"{column.name} is 0 or 1, so it does not tell N1 from N2.")
        return counts.where(counts == 0)
    return counts


def _reported(
    columns: Columns,
    own: dict[str, list[pd.Series]],
    derived: dict[str, pd.Series],
    edition: int | None,
    judged: dict[str, str],
) -> dict[str, pd.Series]:
    """The reported T and N, without those whose meaning has changed since their edition."""
    found, earlier_n = {}, False
    for letter in "nt":
        stated = [column for column in own[letter] if _EIGHTH.search(str(column.name))]
        settled = []
        for column in stated or own[letter]:
            name, values = str(column.name), columns.read(column, letter)
            differs = (values - derived[letter])[values.between(1, 3)].dropna() != 0
            if stated or edition:
                earlier = not stated and edition != 8
            elif letter == "n":
                earlier = values.max() == 1 and values.sum() >= _ENOUGH_WITHOUT_N2
                earlier |= bool(values.max() != 2 and judged.get(name) == EARLIER)
                earlier_n |= earlier
            elif len(differs) >= _ENOUGH_TO_TELL:
                earlier = differs.mean() > _MOST_DISAGREEING
            else:
                earlier = earlier_n or judged.get(name) == EARLIER
            changed = [each for each in ajcc.EARLIER_MEANING if each[0] == letter.upper()]
            if earlier:
                values = values.mask(np.isin(values, [int(each[1]) for each in changed]))
                judged[name] = EARLIER
                sign = "is" if edition else "looks to be"
                columns.notes.append(
                    f"{name} {sign} of the 7th edition or earlier, so its "
                    f"{' and '.join(changed)} cannot be used."
                    + " If it is of the 8th, add _ajcc8 to its name."
                    * (not edition)
                )
            settled.append(values)
        found[letter] = columns.first_known(settled)
    return found
