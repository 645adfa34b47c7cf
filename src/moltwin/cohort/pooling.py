"""The tables of several cohorts as one. Their ids are already distinct."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.analyte import Analyte
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.names import plain
from moltwin.cohort.roles import Role
from moltwin.cohort.scales import AMOUNTS, judge_scale
from moltwin.cohort.sharing import MAY_PREDICT, coded_alike
from moltwin.errors import InputError, some

COHORT = "cohort"

_CLEAR_LEVEL = 2.0  # a mean log level that no table of z-scores or ratios has
_NOT_LOGS = {"cnv": ("discrete", "whole-number levels"), "methylation": ("fraction", "fractions")}


def analytes_by_title(cohorts: Mapping[str, Cohort]) -> dict[str, dict[str, Analyte]]:
    """Under each analyte's first spelling, that of every cohort that has it."""
    titles: dict[str, str] = {}
    found: dict[str, dict[str, Analyte]] = {}
    for name, cohort in cohorts.items():
        for key, analyte in cohort.analytes.items():
            if len(analyte.table):
                found.setdefault(titles.setdefault(plain(key), key), {})[name] = analyte
    return found


def shared_columns(tables: Iterable[pd.DataFrame]) -> pd.Index:
    """In the first one's order and spelling."""
    first, *others = (table.columns for table in tables)
    keys = first.map(plain)
    everywhere = np.all([keys.isin(other.map(plain)) for other in others], axis=0)
    columns: pd.Index = first[everywhere & ~keys.duplicated()]
    return columns


def _in_common(
    tables: Mapping[str, pd.DataFrame], what: str, notes: list[str]
) -> list[pd.DataFrame]:
    columns = shared_columns(tables.values())
    if columns.empty:
        raise InputError(f"{some(tables)} share no column of {what}. Name them alike in each")
    if left := max(table.shape[1] for table in tables.values()) - len(columns):
        notes.append(f"Columns of {what} left out as not in every cohort: up to {left} of each.")
    return [
        table.set_axis(table.columns.map(plain), axis=1)
        .loc[:, lambda own: ~own.columns.duplicated()]
        .reindex(columns=columns.map(plain))
        .set_axis(columns, axis=1)
        for table in tables.values()
    ]


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [part.dropna(axis=1, how="all") for part in parts]
    return pd.concat(filled).reindex(columns=parts[0].columns)


def pooled_clinical(
    cohorts: Mapping[str, Cohort], notes: list[str]
) -> tuple[pd.DataFrame, dict[str, Role]]:
    """The columns that all have. One that is coded differently would only tell the cohort."""
    tables = {name: c.clinical.assign(**{COHORT: name}) for name, c in cohorts.items()}
    parts = _in_common(tables, "the clinical table", notes)
    known = [{plain(name): role for name, role in c.roles.items()} for c in cohorts.values()]
    roles, apart = {}, []
    for name in parts[0].columns.drop(COHORT):
        own = [each[plain(name)] for each in known if each[plain(name)] != Role.EMPTY]
        barred = [role for role in own if role not in MAY_PREDICT]
        columns = [part[name] for part in parts if (cells.categories(part[name]) != "").any()]
        if not barred and not all(_can_join(columns[0], other) for other in columns[1:]):
            apart.append(name)
        elif own:
            roles[name] = (barred or [role for role in own if role != Role.PREDICTOR] or own)[0]
    if apart:
        notes.append(f"Coded differently in the cohorts, so not used: {some(apart, 12)}.")
    return _stacked(parts), roles | dict.fromkeys([*apart, COHORT], Role.SITE)


def _can_join(one: pd.Series, other: pd.Series) -> bool:
    both = pd.concat([one, other], ignore_index=True)
    return cells.form_of(both) == "stage" or coded_alike(one, other) or coded_alike(other, one)


def pooled_analyte(title: str, analytes: Mapping[str, Analyte], notes: list[str]) -> Analyte:
    """An error has no full stop, so that the caller can add to its remedy."""
    first = next(iter(analytes.values()))
    tables = {
        name: analyte.table.drop(columns=analyte.totals.added, errors="ignore")
        for name, analyte in analytes.items()
    }
    calls = [name for name, analyte in analytes.items() if analyte.absent_is_zero]
    genes = (
        {plain(gene): gene for table in tables.values() for gene in table.columns} if calls else {}
    )
    for name in calls:
        own = {plain(gene): gene for gene in tables[name].columns}
        tables[name] = tables[name].reindex(columns=[*(genes | own).values()], fill_value=0.0)
    if len(calls) < len(tables):
        tables = _on_one_scale(title, analytes, tables, notes)
    return replace(
        first,
        table=_stacked(_in_common(tables, title, notes)),
        normal=None,
        totals=first.totals.unsummed(),
        source=f"{title} of {some(analytes)}",
        scale=first.scale if len({a.scale for a in analytes.values()}) == 1 else None,
        absent_is_zero=len(calls) == len(tables),
    )


def _on_one_scale(
    title: str, analytes: Mapping[str, Analyte], tables: dict[str, pd.DataFrame], notes: list[str]
) -> dict[str, pd.DataFrame]:
    def mixed(what: str, names: list[str]) -> InputError:
        return InputError(
            f"{title} holds {what} in {some(names)}, and not in the other cohorts. "
            "Give it on one scale"
        )

    kind = next(iter(analytes.values())).kind
    scales = {name: a.scale or judge_scale(a.table, a.kind) for name, a in analytes.items()}
    if "log" not in scales.values():
        return tables
    scale, words = _NOT_LOGS.get(kind, ("", ""))
    if unlike := [name for name in scales if scales[name] == scale]:
        raise mixed(words, unlike)
    if amounts := [name for name in scales if scales[name] in AMOUNTS]:
        if kind != "rna":
            raise mixed("amounts that were not logged", amounts)
        notes.append(f"{title} of {some(amounts)} was taken as log2(x + 1), like the others.")
        tables |= {name: np.log2(tables[name].clip(lower=0) + 1) for name in amounts}  # type: ignore[misc]
    if set(scales.values()) <= {"log", *AMOUNTS}:
        medians = {name: table.median() for name, table in tables.items()}
        flat = [name for name, own in medians.items() if own.abs().mean() < 1]
        if flat and any(own.mean() > _CLEAR_LEVEL for own in medians.values()):
            raise mixed("z-scores or ratios", flat)
    return tables
