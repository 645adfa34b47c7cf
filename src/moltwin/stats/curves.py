"""The ROC, calibration and decision curves of held-out predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_curve

from moltwin.arrays import Floats, Indices
from moltwin.stats.censoring import horizon_weights
from moltwin.stats.intervals import UNDEFINED, Interval, metric_interval
from moltwin.stats.metrics import HeldOut

_PATIENTS_PER_GROUP = 15
THRESHOLDS = np.arange(1, 100) / 100


def mean_roc(scores: Floats, held_out: HeldOut) -> pd.DataFrame:
    """The folds' curves averaged by their number of pairs, so that the area is the reported AUC."""
    grid = np.linspace(0, 1, 201)
    curves, pairs = [], []
    for fold in np.unique(held_out.folds):
        inside = (held_out.folds == fold) & ~np.isnan(scores + held_out.labels)
        labels, weights = held_out.labels[inside], held_out.weights[inside]
        if len(np.unique(labels)) == 2:
            ranks = np.unique(scores[inside], return_inverse=True)[1]  # log-odds may be infinite
            false, true, _ = roc_curve(labels, ranks, sample_weight=weights)
            curves.append(np.interp(grid, false, true))
            pairs.append((weights @ labels) * (weights @ (1 - labels)))
    mean = np.average(curves, axis=0, weights=pairs) if curves else np.full(len(grid), np.nan)
    return pd.DataFrame({"false_positive_rate": [0, *grid], "sensitivity": [0, *mean]})


def _usable(scores: Floats, held_out: HeldOut) -> Indices:
    """With follow-up times, even those censored before the horizon say something."""
    known = held_out.time is not None or ~np.isnan(held_out.labels)
    return np.flatnonzero(~np.isnan(scores) & known)


def _shares(entries: Indices, held_out: HeldOut) -> Floats:
    """How many patients each of these usable entries stands for."""
    return held_out.weights[entries] if held_out.time is None else np.ones(len(entries))


def _observed(entries: Indices, held_out: HeldOut) -> Interval:
    """The risk among these entries: at a horizon, Kaplan-Meier's, if they are followed so far."""
    group = held_out.take(entries).pooled()
    if group.time is not None:
        (horizon,), (time, event) = group.horizons, group.follow_up
        if time.max() < horizon and not event[time == time.max()].all():
            return UNDEFINED
        # Weights from the group itself give Kaplan-Meier's estimate, however it is censored.
        group = replace(group, weights=horizon_weights(time, event, horizon))
    return metric_interval("ppv", np.ones(len(entries)), group)  # of calling everyone positive


def calibration_groups(scores: Floats, held_out: HeldOut) -> pd.DataFrame:
    """Predicted and observed risk in up to ten groups of rising log-odds `scores`."""
    scored = _usable(scores, held_out)
    labelled = held_out.patients[scored][~np.isnan(held_out.labels[scored])]
    n_groups = np.clip(len(np.unique(labelled)) // _PATIENTS_PER_GROUP, 2, 10)
    rising = np.sort(scores[scored])
    # Equal scores share a group, or else the order of the rows would decide the result.
    tops = np.unique([part[-1] for part in np.array_split(rising, n_groups) if len(part)])
    places, rows = np.searchsorted(tops, scores[scored]), []
    for group in (scored[places == place] for place in range(len(tops))):
        predicted = np.average(expit(scores[group]), weights=_shares(group, held_out))
        observed = _observed(group, held_out)
        rows.append((predicted, observed.estimate, observed.low, observed.high))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])


def decision_curve(
    risks: Floats, held_out: HeldOut, thresholds: Floats = THRESHOLDS
) -> pd.DataFrame:
    """The net benefit of treating those whose risk reaches each threshold, and of treating all.

    Treating no one has none. See Vickers et al. (BMC Med Inform Decis Mak, 2008).
    """
    scored = _usable(risks, held_out)

    def net_benefit(treated: Indices, threshold: Floats) -> Floats:
        if len(treated) == 0:
            return np.zeros_like(threshold)
        share = _shares(treated, held_out).sum() / _shares(scored, held_out).sum()
        risk = _observed(treated, held_out).estimate
        benefit: Floats = share * (risk - (1 - risk) * threshold / (1 - threshold))
        return benefit

    model = [float(net_benefit(scored[risks[scored] >= each], each)) for each in thresholds]
    return pd.DataFrame(
        {"threshold": thresholds, "model": model, "treat_all": net_benefit(scored, thresholds)}
    )
