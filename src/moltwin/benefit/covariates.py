"""From a cohort's tables to the estimators' matrix, as learned from training patients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.comparison import Comparison
from moltwin.cohort import CLINICAL, Binary, Cohort
from moltwin.cohort.names import respelling
from moltwin.errors import InputError, some
from moltwin.prepare.preparation import Preparation, prepare
from moltwin.prepare.recipes import Recipe
from moltwin.prognosis.intake import Intake
from moltwin.prognosis.new_patients import source_tables
from moltwin.prognosis.problem import Problem
from moltwin.storage.objects import storable

MOST_FEATURES = 2000  # of an analyte

_WIDE = 200  # columns, past which a table's share of a test grows no further

# A confounder is worth keeping even if it is often missing, skewed or much like another.
_CLINICAL = Recipe(max_missing=0.9, clip=10.0, max_correlation=0.999)


@storable("benefit_covariates")
@dataclass(frozen=True, eq=False)
class Covariates(Intake):
    """A cohort read as a risk model reads it, with a name for each column."""

    @property
    def columns(self) -> pd.MultiIndex:
        """The analyte and column behind each column of the matrix; a category has several."""
        pairs = [(name, column) for name, own in self.inputs.items() for column in own.columns]
        return pd.MultiIndex.from_tuples(pairs, names=["analyte", "covariate"])

    @property
    def names(self) -> list[str]:
        return [label(name, each) for name, own in self.inputs.items() for each in own.names]

    @property
    def shares(self) -> Floats:
        """Each column's share of a test's level. A wide assay must not drown out the rest."""
        widths = np.array([len(own.columns) for own in self.inputs.values()])
        shares: Floats = np.repeat(np.minimum(_WIDE / widths, 1), widths)
        return shares

    def as_measured(self, column: int, value: float) -> float:
        """A value of the matrix before it was standardised."""
        scalings = [own.scaling for own in self.inputs.values()]
        mean, sd = np.concatenate([[s.mean, s.sd] for s in scalings], axis=1)[:, column]
        return float(mean + sd * value)

    def measured(self, cohort: Cohort) -> dict[str, pd.DataFrame]:
        """Those that the cohort has, as it gives them, with a row for each of its patients."""
        tables = {}
        for name, found in source_tables(cohort, self.needs, []).items():
            if name in self.inputs:
                wanted = list(dict.fromkeys(self.inputs[name].columns))
                table = found.table.rename(columns=respelling(found.table.columns, wanted))
                tables[name] = table.filter(wanted).reindex(cohort.patients)
        return tables

    def gaps(self, cohort: Cohort, present: dict[str, Mask]) -> pd.DataFrame:
        """Patients x covariates: which are filled in, as a clinical value or a whole assay."""
        gaps = {label(name, column): ~present[name] for name, column in self.columns}
        if CLINICAL in self.inputs and present[CLINICAL].any():
            own, table = self.inputs[CLINICAL], self.measured(cohort)[CLINICAL]
            readings = own.read(table, cohort.patients, cohort.source)
            columns = [column for column, _ in readings.features(own.levels)]
            gaps |= zip(columns, np.isnan(readings.expanded(own.levels)), strict=True)
        return pd.DataFrame(gaps, cohort.patients)

    def read(
        self,
        cohort: Cohort,
        *,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
    ) -> tuple[Floats, dict[str, Mask]]:
        """Patients x standardised covariates, and who has each analyte."""
        values, present = self.features(cohort, analytes=analytes, impute_absent=impute_absent)
        return np.ascontiguousarray(values.T, dtype=float), present


def label(analyte: str, column: str) -> str:
    return column if analyte == CLINICAL else f"{analyte}:{column}"


@dataclass(frozen=True, eq=False)
class Encoder:
    """A study's analytes, read once for all folds."""

    problem: Problem

    @classmethod
    def of(cls, comparison: Comparison, seed: int) -> Self:
        study = comparison.study
        # A problem insists on an event to predict, and this outcome may be continuous.
        arm = pd.DataFrame({"event": comparison.arm}, study.outcome.patients, dtype=float)
        standing_in = replace(study, outcome=Binary("arm", "arm", ("arm",), arm))
        problem = Problem.of(standing_in, paper=False, complete_cases=False, seed=seed)
        return cls(replace(problem, outcome=study.outcome))  # type: ignore[arg-type]

    @property
    def learns(self) -> bool:
        """Whether there is more to learn than a change of units: gaps to fill, or an assay."""
        if list(self.problem.kinds) != [CLINICAL]:
            return True
        own = self.problem.readings[CLINICAL]
        return bool(np.isnan(own.numbers).any() or any((t == "").any() for t in own.texts.values()))

    def matrix(self, train: Indices) -> Floats:
        """Of all patients, as filtered, imputed and scaled on those in `train`."""
        return self._matrix(self._prepared(train))

    def locked(self, cohort: Cohort) -> tuple[Covariates, Floats, list[str]]:
        """What a saved model keeps, the matrix that it gives all patients, and notes."""
        prepared = self._prepared(np.arange(len(self.problem)))
        inputs = {name: own.detached(used) for name, (own, used) in prepared.items()}
        trained = Covariates(inputs=inputs).trained_on(cohort, self.problem.options.batch)
        wide = [name for name, (own, used) in prepared.items() if len(used) < len(own.scaling.kept)]
        note = f"Only the {MOST_FEATURES:,} most variable features of {some(wide)} are covariates."
        return trained, self._matrix(prepared), [note] if wide else []

    def _prepared(self, train: Indices) -> dict[str, tuple[Preparation, Indices]]:
        problem, prepared = self.problem, {}
        for name in sorted(problem.kinds, key=lambda name: name != CLINICAL):
            if name == CLINICAL:
                own = prepare(problem.readings[name], train, _CLINICAL)
                used = np.arange(len(own.scaling.kept))
            else:
                own = problem.prepare(name, train, problem.seed)
                used = np.sort(np.argsort(-own.scaling.sd, kind="stable")[:MOST_FEATURES])
            if len(used):
                prepared[name] = own, used
        if not prepared:
            raise InputError(
                "Every covariate is nearly constant or nearly always missing, so nothing could "
                "tell who gains more. Add others, or name them with --covariates."
            )
        return prepared

    def _matrix(self, prepared: dict[str, tuple[Preparation, Indices]]) -> Floats:
        everyone = np.arange(len(self.problem))
        blocks = [own.transform(everyone)[used] for own, used in prepared.values()]
        return np.ascontiguousarray(np.concatenate(blocks).T, dtype=float)
