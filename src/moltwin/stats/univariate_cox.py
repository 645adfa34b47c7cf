"""One Cox model for each of many features.

The p-values are from likelihood ratios. Wald's and the score test call a rare mutation significant
whenever a carrier or two die early.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels import cox_regression as kernels
from moltwin.stats.cox_inputs import added_p_values, as_table, as_values, hazard_ratios
from moltwin.stats.follow_up import as_follow_up
from moltwin.stats.inference import q_values
from moltwin.tasks import Runner, Task

_CELLS_PER_TASK = 500_000


@dataclass(frozen=True, eq=False)
class _Background:
    """What every feature's model shares, with the patients in the kernels' order."""

    order: Indices
    adjust: Floats
    start: Floats
    time: Floats
    event: Mask


def _background(time: Floats, event: Mask, adjust: Floats) -> _Background:
    stratum = np.zeros(len(time), np.intp)
    order = kernels.risk_order(time, event, stratum)
    time, event, adjust = time[order], event[order], adjust.take(order, axis=1)
    start = np.zeros(len(adjust))
    for row in adjust:
        kernels.centre(row)
    sets = kernels.risk_sets(time, event, stratum, np.ones(len(time)), True)
    kernels.maximise(sets, adjust, start)
    return _Background(order, adjust, start, time, event)


def _fit(shared: _Background, values: Floats | Singles) -> Floats:
    ordered = np.ascontiguousarray(values[:, shared.order], dtype=float)
    return kernels.fit_each(ordered, shared.adjust, shared.start, shared.time, shared.event)


def univariate_p_values(
    values: Floats | Singles, time: Floats, event: Mask, adjust: Floats | None = None
) -> Floats:
    """A p-value for each row of features x patients, beside the rows of `adjust`; 1 if no test."""
    adjust = np.empty((0, len(time))) if adjust is None else adjust
    shared = _background(time.astype(float), event.astype(bool), adjust)
    return chdtrc(1, np.nan_to_num(_fit(shared, values)[:, kernels.LIKELIHOOD_RATIO]))


def univariate_cox(
    values: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    *,
    adjust: ArrayLike | None = None,
    runner: Runner | None = None,
) -> pd.DataFrame:
    """A row for each column of `values`, fitted with Efron's ties on the patients who have it.

    `adjust` holds patients x covariates, whose coefficients are fitted afresh with each feature;
    the p-values then allow for their number, as `added_p_values` explains.
    A feature that separates the deaths has a p-value but no hazard ratio. A constant one, or one
    that the covariates explain, has neither, and does not count towards the q-values.
    """
    follow_up = as_follow_up(time, event)
    table = as_table(values, time)
    covariates = table.iloc[:, :0] if adjust is None else as_table(adjust, time)
    shared = _background(*follow_up, as_values(covariates))
    features, size = as_values(table, gaps=True), 1 + _CELLS_PER_TASK // len(table)
    tasks = [Task(str(at), features[at : at + size]) for at in range(0, len(features) or 1, size)]
    runner = (runner or Runner()).within(shared, features)
    found = np.concatenate(runner.map_resumable(_fit, shared, tasks, "Fitting Cox models")).T
    coef, se, events = found[kernels.COEF], found[kernels.SE], found[kernels.EVENTS]
    p_value = added_p_values(found[kernels.LIKELIHOOD_RATIO], 1, len(shared.adjust), events)
    columns = {
        "coef": coef,
        "se": se,
        **hazard_ratios(coef, se),
        "p_value": p_value,
        "q_value": q_values(p_value),
        "patients": found[kernels.PATIENTS].astype(int),
        "events": events.astype(int),
        "estimable": ~np.isnan(coef),
    }
    return pd.DataFrame(columns, index=table.columns.rename("feature"))
