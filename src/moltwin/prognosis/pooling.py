"""`pool`: several cohorts as one, to train on them together."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np

from moltwin.cohort import CLINICAL, Cohort, Question
from moltwin.cohort.common_outcome import READING, with_common_outcome
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.pooling import (
    COHORT,
    analytes_by_title,
    pooled_analyte,
    pooled_clinical,
    shared_columns,
)
from moltwin.cohort.question import listed
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, some
from moltwin.prognosis.seen import Seen


def pool(cohorts: Mapping[str, Cohort], **question: Unpack[Question]) -> Cohort:
    """All their patients, with the columns that all share and a column `cohort` of these names.

    A cohort may lack a whole analyte, and a patient who is in two is kept in the first. Each one's
    outcome is read by its own rules, so give options such as `time_unit` here and not afterwards.
    They become the pool's defaults.
    """
    if not cohorts:
        raise InputError("There are no cohorts to pool. Give two or more.")
    if len(cohorts) == 1:
        only = copy(next(iter(cohorts.values())))
        only.question = only.asked(question)
        return only
    notes = [f"In {name}: {note}" for name, cohort in cohorts.items() for note in cohort.notes]
    own = {name: _chosen(cohort, question) for name, cohort in cohorts.items()}
    options = _agreed([cohort.question for cohort in own.values()], notes)
    own, reading = with_common_outcome(own, notes)
    own = _with_distinct_ids(_without_repeats(own, notes))

    clinical, roles = pooled_clinical(own, notes)
    wanted, analytes = {plain(name) for name in listed(options.get("analytes"))}, {}
    for title, each in analytes_by_title(own).items():
        try:
            analytes[title] = pooled_analyte(title, each, notes)
        except InputError as error:
            if not wanted or plain(title) in wanted:
                raise InputError(f"{error}, or leave it out with --analytes.") from None
            notes.append(f"{error}; it is left out.")
    excluded = [
        name for name in options.pop("exclude") if first_named(clinical.columns, [plain(name)])
    ]
    options |= {"exclude": excluded or None, "where": question.get("where")}
    pooled = Cohort(
        clinical,
        analytes,
        roles=roles,
        question=cast(Question, reading | options),
        notes=notes,
        source=" + ".join(cohorts),
        simulated=any(cohort.simulated for cohort in cohorts.values()),
    )
    derived = {name: how for cohort in cohorts.values() for name, how in cohort.derived.items()}
    pooled.derived = {n: how for n, how in derived.items() if analytes.keys() >= set(how.sources)}
    return pooled


def _chosen(cohort: Cohort, question: Question) -> Cohort:
    """Its own subgroup, with the options given over its own, and no column called `cohort`."""
    chosen = copy(cohort.where(cohort.question.get("where")))
    chosen.question = cohort.asked(question)
    chosen.roles = {name: role for name, role in cohort.roles.items() if plain(name) != COHORT}
    chosen.clinical = chosen.clinical[list(chosen.roles)]
    return chosen


def _agreed(questions: list[Question], notes: list[str]) -> dict[str, Any]:
    """The options that all have alike, and every column that any excludes."""
    keys = sorted({key for own in questions for key in own} - {*READING, "where", "exclude"})
    first = questions[0]
    apart = [key for key in keys if any(own.get(key) != first.get(key) for own in questions)]
    if decisive := [key for key in apart if key in ("endpoint", "landmark")]:
        raise InputError(
            f"The cohorts' study.toml files differ in {decisive[0]}. Declare the same in each, or "
            f"pass --{decisive[0]}."
        )
    if apart:
        notes.append(f"The cohorts' study.toml files differ in {some(apart)}, so none applies.")
    excluded = listed([name for own in questions for name in listed(own.get("exclude"))])
    return {key: first.get(key) for key in keys if key not in apart} | {"exclude": excluded}


def _without_repeats(cohorts: Mapping[str, Cohort], notes: list[str]) -> dict[str, Cohort]:
    """Patients are recognised as they are in validation."""
    tables = {t: [a.table for a in own.values()] for t, own in analytes_by_title(cohorts).items()}
    tables[CLINICAL] = [cohort.clinical for cohort in cohorts.values()]
    common = {plain(title): set(shared_columns(own).map(plain)) for title, own in tables.items()}
    kept, earlier = {}, list[Seen]()
    for name, cohort in cohorts.items():
        repeated = np.zeros(len(cohort), dtype=bool)
        for record in earlier:
            repeated |= record.find(cohort, None)[0]
        if repeated.any():
            notes.append(f"{repeated.sum()} patients of {name} are in an earlier cohort too.")
        if repeated.all():
            continue
        kept[name] = cohort.take(cohort.patients[~repeated])
        columns = {title: list(a.table.columns) for title, a in cohort.analytes.items()}
        columns[CLINICAL] = [n for n, role in cohort.roles.items() if role == Role.PREDICTOR]
        needs = {
            title: [n for n in own if plain(n) in common.get(plain(title), ())]
            for title, own in columns.items()
        }
        earlier.append(Seen.of(kept[name], None, needs))
    return kept


def _with_distinct_ids(cohorts: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """An id that an earlier cohort has used becomes `cohort:id`."""
    renamed, taken = {}, set[str]()
    for name, cohort in cohorts.items():
        keys = cohort.patients.str.casefold()
        new = {id_: f"{name}:{id_}" for id_ in cohort.patients[keys.isin(taken)]}
        renamed[name] = own = copy(cohort)
        own.clinical = cohort.clinical.rename(index=new)
        own.analytes = {
            title: replace(analyte, table=analyte.table.rename(index=new))
            for title, analyte in cohort.analytes.items()
        }
        taken.update(keys)
    return renamed
