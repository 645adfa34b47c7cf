"""A saved model of who gains from which treatment."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.benefit.arms import Arms
from moltwin.benefit.covariates import Covariates, label
from moltwin.benefit.evidence import Evidence
from moltwin.benefit.explanation import BenefitExplanation, BenefitRule, explained
from moltwin.benefit.measure import Measure
from moltwin.benefit.overlap import Overlap
from moltwin.cohort import Cohort
from moltwin.explanations.analysis import patient_ids
from moltwin.prognosis.training_record import TrainingRecord
from moltwin.stats.intervals import Z_95
from moltwin.storage.archive import Saveable
from moltwin.storage.objects import conforms, require, storable
from moltwin.tasks import Runner

_log = logging.getLogger(__name__)

OWN = "this patient's benefit"
OWN_UNSURE = "this patient's benefit, whose interval includes zero"
AVERAGE = "the better arm overall"
NEITHER = "no evidence for either arm"
OUTSIDE = "outside the overlap"
NO_DATA = "no covariate is known"

_SD_PER_MEAN_ABSOLUTE = (np.pi / 2) ** 0.5


@storable("benefit_model")
@dataclass(frozen=True, eq=False, repr=False)
class BenefitModel(Saveable):
    """What `treatment` saves. It holds no patient's id or outcome.

    Attributes
    ----------
    importance
        Each covariate's mean absolute SHAP value in training.
    training
        How the outcome was read, and digests by which `validate` leaves out the training patients.
    details
        The number of training patients, the seed and the versions.
    """

    method: str
    arms: Arms
    measure: Measure
    randomised: bool
    covariates: Covariates
    rule: BenefitRule
    overlap: Overlap
    evidence: Evidence
    importance: dict[str, float]
    training: TrainingRecord
    details: dict[str, Any]

    def check(self) -> None:
        width = len(self.covariates.columns)
        require(self.overlap.width == width, "covariates")
        labels = {label(*pair) for pair in self.covariates.columns}
        require(labels <= self.importance.keys(), "importance")
        require(
            conforms([self.details["patients"], self.details["simulated"]], list[int]), "details"
        )
        require(np.isfinite(self.rule.benefit(np.zeros((1, width)))).all(), "rule")
        self.rule.interval(np.zeros((1, width)))  # which reads the parts that have no weight too

    def __repr__(self) -> str:
        return f"BenefitModel({self.method}: {self.predicts})"

    @property
    def predicts(self) -> str:
        zero, one = self.arms.names
        return f"the benefit of {one} over {zero}, in {self.measure.quantity}"

    @property
    def needs(self) -> dict[str, list[str]]:
        """Every column that it reads, by table."""
        return self.covariates.needs

    def predict(
        self,
        cohort: Cohort,
        *,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
    ) -> pd.DataFrame:
        """Each patient's `benefit` of arm 1, its 95% limits, and a `recommendation` if any.

        The recommendation is a value of the arm's column, and `basis` says why it is given or
        withheld. It depends on that patient alone, and needs neither arms nor outcomes. The
        options are those of `Model.predict`.
        """
        x, present = self.covariates.read(cohort, analytes=analytes, impute_absent=impute_absent)
        for name, has in present.items():
            if not has.all():
                _log.warning("%d of %d patients lack %s.", (~has).sum(), len(cohort), name)
        missing = ["+".join(n for n in present if not present[n][i]) for i in range(len(cohort))]
        return self.advise(cohort, x, present).assign(missing_analytes=missing)

    def advise(self, cohort: Cohort, x: Floats, present: dict[str, Mask]) -> pd.DataFrame:
        """The columns of `predict`, from what `covariates.read` gives for the cohort."""
        benefit, inside = self.rule.benefit(x), self.overlap.holds(x)
        known = np.any(list(present.values()), axis=0)
        # A filled covariate could have moved the benefit as far as it moved other patients'.
        gaps = self.covariates.gaps(cohort, present)
        spreads = _SD_PER_MEAN_ABSOLUTE * np.array([self.importance[name] for name in gaps.columns])
        unknown = Z_95 * np.sqrt(gaps.to_numpy() @ spreads**2)
        low, high = self.rule.interval(x)
        low = benefit - np.hypot(benefit - low, unknown)
        high = benefit + np.hypot(high - benefit, unknown)
        if self.measure.is_chance:
            low, high = np.maximum(low, -1), np.minimum(high, 1)
        if self.evidence.varies:
            arm = self.rule.recommends(x).astype(int)
            basis = np.where(np.where(arm, low > 0, high < 0), OWN, OWN_UNSURE)
        else:
            better = self.evidence.better_arm
            arm = np.full(len(x), -1 if better is None else better)
            basis = np.full(len(x), NEITHER if better is None else AVERAGE)
        labels = np.array([*self.arms.labels, None], dtype=object)
        return pd.DataFrame(
            {
                "benefit": benefit,
                "benefit_low": low,
                "benefit_high": high,
                "recommendation": labels[np.where(inside & known, arm, -1)],
                "basis": np.select([~known, ~inside], [NO_DATA, OUTSIDE], basis),
            },
            cohort.patients,
        )

    def explain(
        self,
        cohort: Cohort,
        *,
        patients: str | Sequence[str] | None = None,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
        runner: Runner | None = None,
    ) -> BenefitExplanation:
        """Split each patient's benefit among the covariates. This describes the model alone."""
        if patients is not None:
            cohort = cohort.take(patient_ids(cohort, patients))
        x, _ = self.covariates.read(cohort, analytes=analytes, impute_absent=impute_absent)
        return explained(self.rule, self.covariates, x, cohort, runner or Runner())
