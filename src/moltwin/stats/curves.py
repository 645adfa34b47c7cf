"""The ROC and calibration curves of held-out predictions."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_curve

from moltwin.arrays import Floats
from moltwin.stats.intervals import metric_interval
from moltwin.stats.metrics import HeldOut

_PATIENTS_PER_GROUP = 15


def mean_roc(scores: Floats, held_out: HeldOut) -> pd.DataFrame:
    """The folds' curves averaged by their number of pairs, so that the area is the reported AUC."""
    grid = np.linspace(0, 1, 201)
    curves, pairs = [], []
    for fold in np.unique(held_out.folds):
        inside = (held_out.folds == fold) & ~np.isnan(scores + held_out.labels)
        labels, weights = held_out.labels[inside], held_out.weights[inside]
        if len(np.unique(labels)) == 2:
            false, true, _ = roc_curve(labels, scores[inside], sample_weight=weights)
            curves.append(np.interp(grid, false, true))
            pairs.append((weights @ labels) * (weights @ (1 - labels)))
    mean = np.average(curves, axis=0, weights=pairs) if curves else np.full(len(grid), np.nan)
    return pd.DataFrame({"false_positive_rate": [0, *grid], "sensitivity": [0, *mean]})


def calibration_groups(scores: Floats, held_out: HeldOut) -> pd.DataFrame:
    """Predicted and observed risk in up to ten groups of rising predicted risk."""
    scored = np.flatnonzero(~np.isnan(scores + held_out.labels))
    n_groups = np.clip(len(np.unique(held_out.patients[scored])) // _PATIENTS_PER_GROUP, 2, 10)
    rows = []
    for group in np.array_split(scored[np.argsort(scores[scored], kind="stable")], n_groups):
        if len(group):
            calls = np.full(len(scores), np.nan)
            calls[group] = 1.0  # the observed risk is the PPV of calling everyone in the group
            observed = metric_interval("ppv", calls, held_out.pooled())
            predicted = np.average(expit(scores[group]), weights=held_out.weights[group])
            rows.append((predicted, observed.estimate, observed.low, observed.high))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])
