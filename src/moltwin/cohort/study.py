"""A question applied to a cohort: its outcome, its patients and its predictors."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Mask
from moltwin.cohort import cells
from moltwin.cohort.analyte import Analyte
from moltwin.cohort.cohort import CLINICAL, Cohort
from moltwin.cohort.derived import Derivation
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.names import resolve
from moltwin.cohort.outcomes import Outcome
from moltwin.cohort.predictors import Predictors, choose_predictors
from moltwin.cohort.question import Question, listed
from moltwin.errors import InputError


@dataclass(frozen=True, eq=False)
class Study:
    """Patients are those of `outcome`, sorted by id so that the order of rows does not matter."""

    cohort: Cohort
    outcome: Outcome
    predictors: Predictors
    analytes: Mapping[str, Analyte | Derivation]
    flow: list[tuple[str, int]]  # how many patients remain after each step
    notes: list[str]
    question: Question = field(default_factory=Question)  # with the cohort's own defaults

    def narrowed(self, kept: Mask, step: str) -> Self:
        """Of the `kept` patients alone, with that `step` in the flow."""
        outcome = self.outcome.take(np.flatnonzero(kept))
        flow = [*self.flow, (step, len(outcome.data))]
        return replace(self, cohort=self.cohort.take(outcome.patients), outcome=outcome, flow=flow)

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """Patients x analytes: who has what."""
        patients = self.outcome.patients

        def has(analyte: Analyte | Derivation) -> np.ndarray:
            if isinstance(analyte, Analyte):
                return patients.isin(analyte.table.index)
            return reduce(np.logical_and, (has(self.cohort.analytes[s]) for s in analyte.sources))

        return pd.DataFrame({name: has(a) for name, a in self.analytes.items()}, index=patients)

    @cached_property
    def hashes(self) -> dict[str, str]:
        """A digest of each table that the analysis reads."""
        digests = {CLINICAL: clinical_digest(self.cohort)}
        for name, analyte in self.analytes.items():
            if not isinstance(analyte, Analyte):
                sources = [analyte_digest(self.cohort.analytes[own]) for own in analyte.sources]
                digests[name] = hashlib.sha256(repr((analyte, sources)).encode()).hexdigest()
            elif name != CLINICAL:
                digests[name] = analyte_digest(analyte)
        return digests

    @property
    def identity(self) -> tuple[object, ...]:
        """All that sets it apart from another study, for a run's fingerprint."""
        asked = {key: value for key, value in sorted(self.question.items()) if value is not None}
        return asked, self.hashes, self.predictors, self.outcome


def clinical_digest(cohort: Cohort) -> str:
    """With the columns' roles and the cohort's own question, which decide how it is used."""
    roles = [str(cohort.roles.get(name)) for name in cohort.clinical.columns]
    return table_digest(cohort.clinical, repr((roles, sorted(cohort.question.items()))))


def analyte_digest(own: Analyte) -> str:
    normal = None if own.normal is None else table_digest(own.normal)
    about = own.kind, own.scale, own.absent_is_zero, own.absent_is_missing, normal
    return table_digest(own.table, repr(about))


def table_digest(table: pd.DataFrame, kind: str = "") -> str:
    digest = hashlib.sha256(repr((kind, list(table.index), list(table.columns))).encode())
    if all(dtype == np.float64 for dtype in table.dtypes):
        for column in table.to_numpy().T:
            digest.update(column.tobytes())
    else:
        digest.update(table.to_csv().encode())
    return digest.hexdigest()


def clinical_analyte(cohort: Cohort, columns: list[str]) -> Analyte:
    """These clinical columns, for the patients who have any of them."""
    table = cohort.clinical[columns]
    known = np.zeros(len(table), dtype=bool)
    for name in columns:
        if not known.all():
            known |= (cells.categories(table[name]) != "").to_numpy()
    return Analyte(table[known], CLINICAL, source=cohort.source)


def choose_analytes(
    cohort: Cohort, predictors: Predictors, question: Question
) -> dict[str, Analyte | Derivation]:
    """The analytes asked for, in the cohort's order."""
    available: dict[str, Analyte | Derivation] = {**cohort.analytes, **cohort.derived}
    if predictors.used:
        available = {CLINICAL: clinical_analyte(cohort, predictors.used), **available}
    names = listed(cohort.asked(question).get("analytes"))
    wanted = {resolve("analyte", name, available) for name in names}
    return {name: a for name, a in available.items() if name in wanted or not wanted}


def define_study(cohort: Cohort, question: Question, *, binary: bool = False) -> Study:
    """With `binary`, an endpoint that is not named is a yes-or-no one."""
    question = cohort.asked(question)
    flow = [("in the cohort", len(cohort))]
    if where := question.get("where"):
        cohort = cohort.where(where)
        flow.append((f"meet {where}", len(cohort)))
    outcome, notes = read_outcome(cohort, question, binary=binary)
    landmark = question.get("landmark")
    step = f"are still followed at month {landmark:g}" if landmark else "have the outcome recorded"
    flow.append((step, len(outcome.patients)))
    outcome = outcome.take(np.argsort(outcome.patients.to_numpy()))
    cohort = cohort.take(outcome.patients)
    predictors = choose_predictors(cohort, outcome, question)
    cohort = cohort.without_features(predictors.barred)
    analytes = choose_analytes(cohort, predictors, question)
    if not analytes:
        raise InputError(
            f"{cohort.source}: nothing is left to predict from. Add an analyte table, or name "
            "clinical columns with --include; `moltwin inspect` says why each is left out."
        )
    return Study(cohort, outcome, predictors, analytes, flow, [*cohort.notes, *notes], question)
