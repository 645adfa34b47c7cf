"""Narrowing a cohort to what other cohorts measured too. Their outcomes are never read."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.analyte import Analyte
from moltwin.cohort.cohort import CLINICAL, Cohort
from moltwin.cohort.lipid_totals import with_lipid_totals
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.question import Question, listed
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, some

MAY_PREDICT = (Role.PREDICTOR, Role.MOLECULAR, Role.TREATMENT)

_ENOUGH_FOR_A_RANGE = 10


def shared(
    cohort: Cohort, question: Question, others: Cohort | Sequence[Cohort]
) -> tuple[Cohort, Question]:
    """The cohort without the features that any of `others` lacks, and the question to match."""
    others = [others] if isinstance(others, Cohort) else others
    if not others:
        return cohort, question
    question, narrower = cohort.asked(question), copy(cohort)
    narrower.analytes = {}
    for name, analyte in cohort.analytes.items():
        columns = analyte.table.columns
        for other in others:
            columns = columns[_found(columns, name, other)]
        if len(columns):
            narrower.analytes[name] = _narrowed(analyte, columns)
        narrower.notes += (f"{name}: {len(columns)} of {analyte.table.shape[1]} are shared.",)
    narrower.derived = {
        name: derivation
        for name, derivation in cohort.derived.items()
        if narrower.analytes.keys() >= set(derivation.sources)
    }
    named = {plain(n) for key in ("include", "baseline") for n in listed(question.get(key))}  # type: ignore[arg-type]
    candidates = [n for n, role in cohort.roles.items() if role in MAY_PREDICT or plain(n) in named]
    apart = [n for n in candidates if not all(_alike(cohort.clinical[n], o) for o in others)]
    left = {*narrower.analytes, *narrower.derived, *[CLINICAL] * (len(apart) < len(candidates))}
    gone = {
        plain(name) for name in [CLINICAL, *cohort.analytes, *cohort.derived] if name not in left
    }
    lost = [name for name in listed(question.get("analytes")) if plain(name) in gone]
    if lost or not left:
        raise InputError(
            f"No feature of {some(lost) if lost else 'any analyte'} is in every cohort of "
            "--shared-with. Name tables and columns alike in each, or choose other --analytes."
        )
    if apart:
        narrower.notes += (f"Clinical columns not shared, or coded otherwise: {some(apart, 12)}.",)
    return narrower, {**question, "exclude": [*listed(question.get("exclude")), *apart]}


def _found(columns: pd.Index, name: str, other: Cohort) -> pd.Index:
    """Whether the other cohort's analyte of this name has values in each of these columns."""
    key = first_named(other.analytes, [plain(name)])
    theirs = other.analytes[key] if key else None
    if theirs and theirs.absent_is_zero:
        return pd.Index([True] * len(columns))
    known = theirs.table.columns[theirs.table.notna().any()] if theirs else pd.Index([])
    return pd.Index(columns.map(plain).isin(known.map(plain)))


def _narrowed(analyte: Analyte, columns: pd.Index) -> Analyte:
    normal = None if analyte.normal is None else analyte.normal.filter(columns)
    table = analyte.table[columns].drop(columns=analyte.totals.added, errors="ignore")
    narrowed = replace(analyte, table=table, normal=normal, totals=analyte.totals.unsummed())
    return with_lipid_totals(narrowed)[0] if analyte.totals.species else narrowed


def _alike(column: pd.Series, other: Cohort) -> bool:
    """Whether the other cohort has this clinical column, in a form that a model could read."""
    name = first_named(other.clinical.columns, [plain(str(column.name))])
    return name is not None and coded_alike(column, other.clinical[name])


def coded_alike(ours: pd.Series, theirs: pd.Series) -> bool:
    """False for 0 and 1 against words or against 1 and 2, and for days against years."""
    texts = [own[own != ""] for own in map(cells.categories, (ours, theirs))]
    if texts[1].empty:
        return False
    if (form := cells.form_of(ours)) == "text":
        return bool(texts[1].isin(texts[0]).mean() > 0.5)
    if (form, cells.form_of(theirs)) != ("number", "number"):
        return form == cells.form_of(theirs)
    numbers = [own.replace({"yes": "1", "no": "0"}).map(cells.number).dropna() for own in texts]
    if min(map(len, numbers)) < _ENOUGH_FOR_A_RANGE:
        return True
    one, other = map(set, numbers)
    if sorted([sorted(one), sorted(other)]) == [[0, 1], [1, 2]]:
        return False
    return min(len(one), len(other)) == 1 or (min(one) <= max(other) and min(other) <= max(one))
