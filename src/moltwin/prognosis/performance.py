"""How well held-out predictions did, beside the baselines."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.prognosis.estimates import Estimates
from moltwin.stats.curves import calibration_groups, mean_roc
from moltwin.stats.intervals import Interval, metric_interval, paired_difference
from moltwin.stats.metrics import METRICS


@dataclass(frozen=True)
class Baseline:
    """Its metrics on the same patients, and the search's metrics minus these."""

    metrics: dict[str, Interval]
    difference: dict[str, Interval]

    def is_beaten(self, metric: str) -> bool:
        gain = self.difference[metric]
        return gain.high < 0 if metric == "brier" else gain.low > 0


@dataclass(frozen=True, eq=False)
class Performance:
    """`baselines` has `majority`, and `clinical` where there are clinical columns."""

    patients: int
    metrics: dict[str, Interval]
    baselines: dict[str, Baseline]
    roc: pd.DataFrame
    clinical_roc: pd.DataFrame | None
    calibration: pd.DataFrame

    @classmethod
    def of(cls, estimates: Estimates) -> Self:
        held_out, chosen = estimates.assessment.held_out, estimates.chosen
        unscored = np.isnan(chosen)
        metrics = {metric: metric_interval(metric, chosen, held_out) for metric in METRICS}

        def against(scores: Floats) -> Baseline:
            return Baseline(
                {metric: metric_interval(metric, scores, held_out) for metric in METRICS},
                {metric: paired_difference(metric, chosen, scores, held_out) for metric in METRICS},
            )

        baselines = {"majority": against(np.where(unscored, np.nan, estimates.majority))}
        # A rule that ranks no one has an AUC of one half; pooled over folds it would seem not to.
        auc = metrics["auc"]
        baselines["majority"].metrics["auc"] = Interval(0.5, 0.5, 0.5)
        baselines["majority"].difference["auc"] = Interval(
            auc.estimate - 0.5, auc.low - 0.5, auc.high - 0.5
        )
        clinical_roc = None
        if estimates.clinical is not None:
            clinical = np.where(unscored, np.nan, estimates.clinical)
            baselines["clinical"], clinical_roc = against(clinical), mean_roc(clinical, held_out)
        return cls(
            len(np.unique(held_out.patients[~unscored & (held_out.weights > 0)])),
            metrics,
            baselines,
            mean_roc(chosen, held_out),
            clinical_roc,
            calibration_groups(chosen, held_out),
        )
