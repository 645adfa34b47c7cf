"""SHAP values of a benefit: what each covariate adds to that of the average patient."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, cast

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.benefit.covariates import Covariates, label
from moltwin.cohort import Cohort
from moltwin.explanations.shapley import shapley_values
from moltwin.explanations.walks import Walk
from moltwin.models.rules import DetachedRule
from moltwin.tasks import Runner, Task, stop_if_cancelled

_SAMPLE = 100
_PATIENTS_PER_TASK = 25
_MILLISECONDS_EACH = 10.0


class BenefitRule(Protocol):
    """What an estimator learns. `x` is patients x covariates."""

    @property
    def columns(self) -> Indices:
        """Those on which the benefit can depend."""

    def benefit(self, x: Floats) -> Floats: ...

    def interval(self, x: Floats) -> tuple[Floats, Floats]: ...

    def recommends(self, x: Floats) -> Mask: ...


@dataclass(frozen=True, eq=False, repr=False)
class BenefitExplanation:
    """`contributions` is patients x covariates; with `base`, each row adds up to the benefit.

    `values` holds the covariates as they were given, and `standardised` those that are numbers,
    in SDs from the training mean.
    """

    base: float
    contributions: pd.DataFrame
    values: pd.DataFrame
    standardised: pd.DataFrame

    def __repr__(self) -> str:
        return "BenefitExplanation({} patients, {} covariates)".format(*self.contributions.shape)

    @property
    def benefit(self) -> pd.Series:
        return self.base + self.contributions.sum(axis=1).rename("benefit")

    @property
    def importance(self) -> pd.Series:
        """Each covariate's mean absolute contribution, from the largest."""
        sizes = self.contributions.abs().mean().rename_axis("covariate").rename("mean_absolute")
        return sizes.sort_values(ascending=False, kind="stable")

    def of(self, patient: str) -> pd.Series:
        """One patient's contributions, from the largest."""
        own = self.contributions.T[patient].rename_axis("covariate").rename("contribution")
        return own.sort_values(ascending=False, key=np.abs, kind="stable")


@dataclass(frozen=True, eq=False)
class _Scorer:
    """A benefit rule as a walk expects to find one."""

    rule: BenefitRule

    @cached_property
    def columns(self) -> Indices:
        return self.rule.columns

    def score(self, values: Singles, _rows: Indices) -> Floats:
        return self.rule.benefit(np.ascontiguousarray(values.T, dtype=float))


class _Walk(Walk):
    steps = 512

    def matters(self, patient: Singles) -> Mask:
        return np.isin(np.arange(len(patient)), self.rule.columns)


def explained(
    rule: BenefitRule, covariates: Covariates, x: Floats, cohort: Cohort, runner: Runner
) -> BenefitExplanation:
    """The levels of a category count as one covariate. `x` has a row for each of the cohort."""
    patients, tables = cohort.patients, covariates.measured(cohort)
    given = {label(name, column): t[column] for name, t in tables.items() for column in t.columns}
    owners, names = pd.factorize(pd.Index([label(*pair) for pair in covariates.columns]))
    starts = range(0, len(x), _PATIENTS_PER_TASK)
    parts = [x[start : start + _PATIENTS_PER_TASK] for start in starts]
    tasks = [Task(str(k), part, _MILLISECONDS_EACH * len(part)) for k, part in enumerate(parts)]
    runner = runner.within(rule, owners, x)
    shares = np.concatenate(
        runner.map_resumable(_some_patients, (rule, owners), tasks, "Explaining")
    )
    numbers = [not level for own in covariates.inputs.values() for level in own.feature_levels]
    scaled = pd.DataFrame(x[:, numbers], patients, names[owners[numbers]]).reindex(columns=names)
    base = float(rule.benefit(np.zeros((1, x.shape[1])))[0])
    values = pd.DataFrame(given, patients)
    return BenefitExplanation(base, pd.DataFrame(shares, patients, names), values, scaled)


def explained_in_part(
    rule: BenefitRule, covariates: Covariates, x: Floats, cohort: Cohort, runner: Runner
) -> BenefitExplanation:
    """Of some patients, evenly spread from the least benefit to the most."""
    places = np.linspace(0, len(x) - 1, _SAMPLE).round().astype(int)
    rows = np.unique(np.argsort(rule.benefit(x), kind="stable")[places])
    return explained(rule, covariates, x[rows], cohort.take(cohort.patients[rows]), runner)


def _some_patients(shared: tuple[BenefitRule, Indices], x: Floats) -> Floats:
    walk, found = _Walk(cast(DetachedRule, _Scorer(shared[0]))), []
    for patient in x.astype(np.float32):
        stop_if_cancelled()
        found.append(shapley_values(walk, patient, shared[1]))
    return np.array(found)
