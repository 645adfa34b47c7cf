"""A finished model: its preparation, its rule and its calibration, with no patient's data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from moltwin.arrays import Floats, Singles
from moltwin.cohort import Cohort
from moltwin.cohort.question import listed
from moltwin.errors import InputError
from moltwin.models.calibration import Calibration
from moltwin.models.rules import DetachedRule, doubt_of
from moltwin.models.survival.curves import Curves
from moltwin.prognosis.details import check_details
from moltwin.prognosis.forecasts import USUAL_MONTHS
from moltwin.prognosis.intake import Intake
from moltwin.prognosis.training_record import TrainingRecord
from moltwin.storage.archive import Saveable
from moltwin.storage.objects import require, storable

_log = logging.getLogger(__name__)


@storable("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model(Intake, Saveable):
    """What `fit` and `search` return, and what an `.mtw` file holds.

    Attributes
    ----------
    name
        The model's name in the registry.
    predicts
        The event whose probability is the risk, or the time whose hazard it is, in words.
    details
        The endpoint, the numbers of training patients and events, the estimated performance, the
        seed and the versions.
    training
        What validation compares another cohort with.
    """

    name: str
    predicts: str
    rule: DetachedRule
    calibration: Calibration | Curves
    details: dict[str, Any]
    training: TrainingRecord | None = None

    def check(self) -> None:
        width = sum(len(analyte.columns) for analyte in self.inputs.values())
        require(np.array_equal(self.rule.columns, np.arange(width)), "number of features")
        super().check()
        check_details(self.details)

    def __repr__(self) -> str:
        return f"Model({self.name} on {'+'.join(self.inputs) or 'no features'}: {self.predicts})"

    def predict(
        self,
        cohort: Cohort,
        *,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
        months: str | Sequence[float] | None = None,
    ) -> pd.DataFrame:
        """Each patient's `risk`, and the `missing_analytes` that it had to do without.

        For time to event, the risk is the log hazard relative to an average training patient's,
        and there is a column of survival for each of `months`: by default 12, 24 and 36.

        A patient's risk depends on that patient alone. Columns that the cohort lacks altogether
        are an error, unless its format lists only what was found, or `impute_absent` fills them
        from the training patients. If `analytes` are named,
        the cohort's others are treated as missing.
        """
        values, present = self.features(cohort, analytes=analytes, impute_absent=impute_absent)
        for name, has in present.items():
            if not has.all():
                _log.warning("%d of %d patients lack %s.", (~has).sum(), len(cohort), name)
        missing = ["+".join(n for n in present if not present[n][i]) for i in range(len(cohort))]
        table = pd.DataFrame(self.risks(values, months), index=cohort.patients)
        return table.assign(missing_analytes=missing)

    def risks(
        self, values: Singles, months: str | Sequence[float] | None = None
    ) -> dict[str, Floats]:
        """The columns of `predict`, from the values of `features`."""
        scores = self.rule.score(values, np.arange(values.shape[1]))
        if not isinstance(self.calibration, Curves):
            if months is not None:
                raise InputError(f"The model has no survival curves: it predicts {self.predicts}.")
            return {"risk": expit(self.calibration.apply(scores))}
        times = _as_months(USUAL_MONTHS if months is None else months)
        if (times > (end := self.calibration.times[-1])).any():
            _log.warning("Survival is left empty beyond the training follow-up, %.3g months.", end)
        survival = self.calibration.survival(scores, times, doubt_of(self.rule, values))
        survival[:, times < (self.details.get("landmark") or 0)] = np.nan
        columns = {f"survival_{t:g}m": column for t, column in zip(times, survival.T, strict=True)}
        return {"risk": self.calibration.apply(scores), **columns}


def _as_months(months: str | Sequence[float]) -> Floats:
    given = listed(months) if isinstance(months, str) else np.ravel(months)
    times = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(dtype=float)
    if not (len(times) and (np.isfinite(times) & (times >= 0)).all()):
        raise InputError(f"--months is {months!r}. Give numbers of zero or more, such as 6,12,60.")
    return times
