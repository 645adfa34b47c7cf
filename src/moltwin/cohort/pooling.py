"""Several cohorts as one, to train on them together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from moltwin.cohort.analyte import Analyte
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.follow_up import NoOutcome, find_follow_up
from moltwin.cohort.names import plain
from moltwin.cohort.question import Question
from moltwin.cohort.roles import Role
from moltwin.cohort.scales import AMOUNTS, judge_scale
from moltwin.errors import InputError, some

COHORT = "cohort"

_CLEAR_LEVEL = 2.0  # a mean log level that no table of z-scores or ratios has
_OF_THE_OUTCOME = ("time", "event", "time_unit", "start", "date_order", "positive")


def pool(cohorts: Mapping[str, Cohort]) -> Cohort:
    """All their patients, with the columns that all share and a column `cohort` of these names.

    A cohort may lack a whole analyte. Each one's follow-up is read by its own rules. A patient who
    is in two cohorts, with the same id and follow-up, is kept in the first.
    """
    if len(cohorts) == 1:
        return next(iter(cohorts.values()))
    if not cohorts:
        raise InputError("There are no cohorts to pool. Give two or more.")
    chosen = {name: c.where(c.question.get("where")) for name, c in cohorts.items()}
    clinical, question = _clinical_tables(chosen)
    notes = [f"In {name}: {note}" for name, cohort in chosen.items() for note in cohort.notes]
    ids = _pooled_ids(clinical, question, notes)

    def stacked(tables: Mapping[str, pd.DataFrame], what: str) -> pd.DataFrame:
        columns = _shared(table.columns for table in tables.values())
        if columns.empty:
            raise InputError(
                f"{some(tables)} share no column of {what}. Name the columns alike in each."
            )
        if left := max(table.shape[1] for table in tables.values()) - len(columns):
            notes.append(f"Up to {left} columns of {what} are not in every cohort, and left out.")
        parts = [
            table.set_axis(table.columns.map(plain), axis=1)
            .loc[table.index.isin(ids[name].index), lambda own: ~own.columns.duplicated()]
            .reindex(columns=columns.map(plain))
            .set_axis(columns, axis=1)
            .rename(index=ids[name].to_dict())
            for name, table in tables.items()
        ]
        return pd.concat([part.dropna(axis=1, how="all") for part in parts]).reindex(
            columns=columns
        )

    analytes = {}
    for title in _titles(chosen.values()):
        own = {
            name: analyte
            for name, cohort in chosen.items()
            for key, analyte in cohort.analytes.items()
            if plain(key) == plain(title)
        }
        tables = _on_one_scale(title, own, notes)
        first = next(iter(own.values()))
        scales = {analyte.scale for analyte in own.values()}
        analytes[title] = replace(
            first,
            table=stacked(tables, title),
            normal=None,
            totals=first.totals.unsummed(),
            source=f"{title} of {some(own)}",
            scale=first.scale if len(scales) == 1 else None,
        )
    table = stacked(clinical, "the clinical table")
    first_roles = next(iter(chosen.values())).roles
    return Cohort(
        table,
        analytes,
        roles={n: r for n, r in first_roles.items() if n in table and r != Role.EMPTY}
        | {COHORT: Role.SITE},
        question=question,
        notes=notes,
        source=" + ".join(cohorts),
        simulated=any(cohort.simulated for cohort in chosen.values()),
    )


def _titles(cohorts: Iterable[Cohort]) -> list[str]:
    spelt = [name for cohort in cohorts for name in cohort.analytes]
    return list({plain(name): name for name in reversed(spelt)}.values())


def _shared(columns: Iterable[pd.Index]) -> pd.Index:
    """In the first one's order and spelling."""
    first, *others = columns
    keys = first.map(plain)
    everywhere = np.all([keys.isin(other.map(plain)) for other in others], axis=0)
    return pd.Index(first[everywhere & ~keys.duplicated()])


def _clinical_tables(cohorts: Mapping[str, Cohort]) -> tuple[dict[str, pd.DataFrame], Question]:
    """Each table with its cohort's name, and its follow-up under names that all share."""
    tables = {
        name: cohort.clinical.drop(columns=[c for c in cohort.roles if plain(c) == COHORT])
        for name, cohort in cohorts.items()
    }
    tables = {name: table.assign(**{COHORT: name}) for name, table in tables.items()}
    first = next(iter(cohorts.values())).question
    question: Question = {  # type: ignore[assignment]
        key: value
        for key, value in first.items()
        if all(cohort.question.get(key) == value for cohort in cohorts.values()) and key != "where"
    }
    try:
        found = [find_follow_up(cohort, cohort.question) for cohort in cohorts.values()]
    except NoOutcome:
        return tables, question
    if "outcome" in question or not all(follow_up.times for follow_up in found):
        return tables, question
    if len({follow_up.is_of_death for follow_up in found}) > 1:
        raise InputError(f"{some(cohorts)} have different endpoints. Declare the same in each.")
    time, event = ("os_months", "os_event") if found[0].is_of_death else ("time_months", "event")
    for name, cohort in cohorts.items():
        whole = cohort.take(cohort.patients)
        whole.question = {k: v for k, v in cohort.question.items() if k in _OF_THE_OUTCOME}  # type: ignore[assignment]
        data = read_outcome(whole, {"endpoint": "survival"})[0].data
        kept = tables[name].loc[:, ~tables[name].columns.map(plain).isin([time, event])]
        tables[name] = kept.assign(**{time: data["time"], event: data["event"]})
    others: Question = {k: v for k, v in question.items() if k not in _OF_THE_OUTCOME}  # type: ignore[assignment]
    return tables, {**others, "time": time, "event": event}


def _pooled_ids(
    clinical: Mapping[str, pd.DataFrame], question: Question, notes: list[str]
) -> dict[str, pd.Series]:
    """For each cohort, the id in the pool of each patient who is kept."""
    ids, seen = {}, pd.Series(dtype=float)
    for name, table in clinical.items():
        months = table.get(str(question.get("time")), pd.Series(np.nan, table.index))
        months = pd.to_numeric(months, errors="coerce").set_axis(table.index.str.casefold())
        taken = months.index.isin(seen.index)
        alike = ((months - seen.reindex(months.index)).abs() < 0.1).to_numpy()
        # Two hospitals may both number from 1, and then few of the times agree.
        repeated = taken if 2 * alike.sum() > taken.sum() else np.zeros(len(table), dtype=bool)
        if repeated.any():
            notes.append(f"{repeated.sum()} patients of {name} are in an earlier cohort too.")
        own = table.index.where(~taken, f"{name}:" + table.index)
        ids[name] = pd.Series(own, table.index)[~repeated]
        seen = months if seen.empty else pd.concat([seen, months[~taken]])
    return ids


def _on_one_scale(
    title: str, analytes: Mapping[str, Analyte], notes: list[str]
) -> dict[str, pd.DataFrame]:
    tables = {
        name: analyte.table.drop(columns=analyte.totals.added, errors="ignore")
        for name, analyte in analytes.items()
    }
    if all(analyte.absent_is_zero for analyte in analytes.values()):
        genes = list(dict.fromkeys(gene for table in tables.values() for gene in table))
        return {name: t.reindex(columns=genes, fill_value=0.0) for name, t in tables.items()}
    scales = {name: a.scale or judge_scale(a.table, a.kind) for name, a in analytes.items()}
    amounts = [name for name, scale in scales.items() if scale in AMOUNTS]
    if "log" in scales.values() and amounts:
        if analytes[amounts[0]].kind != "rna":
            raise InputError(
                f"{title} is not logged in {some(amounts)}, and is in the other cohorts. "
                "Give it on one scale."
            )
        notes.append(f"{title} of {some(amounts)} was taken as log2(x + 1), like the others.")
        tables |= {name: np.log2(tables[name].clip(lower=0) + 1) for name in amounts}  # type: ignore[misc]
    if set(scales.values()) <= {"log", *AMOUNTS} and "log" in scales.values():
        flat = [name for name, table in tables.items() if table.median().abs().mean() < 1]
        levels = [name for name, table in tables.items() if table.median().mean() > _CLEAR_LEVEL]
        if flat and levels:
            raise InputError(
                f"{title} holds z-scores or ratios in {some(flat)}, and levels in the other "
                "cohorts. Give it on one scale."
            )
    return tables
