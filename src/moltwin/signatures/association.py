"""Many scores at once against one outcome: hazard ratios, or odds ratios for a yes-or-no one."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit

from moltwin.arrays import Floats
from moltwin.cohort import Horizon, Survival
from moltwin.cohort.outcomes import EventOutcome
from moltwin.kernels.ridge import fit_ridge
from moltwin.stats.cox_inputs import added_p_values, hazard_ratios
from moltwin.stats.logistic import logistic
from moltwin.stats.univariate_cox import univariate_cox
from moltwin.tasks import Runner

_RATIO = {"hazard_ratio": "ratio"}
_PRIOR_VARIANCE = 1e4  # so wide that it matters only to a covariate that separates the outcomes


def associations(
    scores: Floats, outcome: EventOutcome, covariates: Floats | None = None, *, ratios: bool = True
) -> pd.DataFrame:
    """For each row of scores x patients: `ratio`, `low`, `high` and `p_value`.

    `covariates` are patients x terms. Without `ratios`, only the p-values are sure to be there.
    """
    if isinstance(outcome, Survival):
        table = univariate_cox(
            scores.T, outcome.time, outcome.event, adjust=covariates, runner=Runner(1)
        ).reset_index(drop=True)
        return table[["hazard_ratio", "low", "high", "p_value"]].rename(columns=_RATIO)
    known = outcome.weights > 0
    labels, weights, scores = outcome.labels[known], outcome.weights[known], scores[:, known]
    terms = np.ones((len(labels), 1))
    terms = terms if covariates is None else np.hstack([terms, covariates[known]])
    weighted = isinstance(outcome, Horizon)
    p_values = _score_tests(scores, terms, labels, weights, weighted)
    if not ratios:
        return pd.DataFrame({"p_value": p_values})
    fits = [np.array(logistic(np.column_stack([terms, s]), labels, weights))[:, -1] for s in scores]
    table = pd.DataFrame(hazard_ratios(*np.reshape(fits, (-1, 2)).T)).rename(columns=_RATIO)
    return table.assign(p_value=p_values)


def _score_tests(
    scores: Floats, terms: Floats, labels: Floats, weights: Floats, weighted: bool
) -> Floats:
    """Rao's test needs one fit for all scores. Weights for censoring need a sandwich variance."""
    risk = np.full(len(labels), weights @ labels / weights.sum())
    if terms.shape[1] > 1:
        covariates, cost = np.ascontiguousarray(terms.T[1:]), _PRIOR_VARIANCE * weights
        coef, intercept = fit_ridge(covariates, False, 2 * labels - 1, cost, False)
        risk = expit(coef @ covariates + intercept)
    information, residuals = weights * risk * (1 - risk), weights * (labels - risk)
    inverse = np.linalg.pinv((terms.T * information) @ terms, hermitian=True)
    own = scores - (scores * information) @ terms @ inverse @ terms.T
    variance = own**2 @ (residuals**2 if weighted else information)
    statistic = (own @ residuals) ** 2 / np.where(variance > 1e-8, variance, np.nan)
    if terms.shape[1] == 1:
        return np.asarray(chdtrc(1, statistic))
    return added_p_values(statistic, 1, terms.shape[1] - 1, len(labels))
