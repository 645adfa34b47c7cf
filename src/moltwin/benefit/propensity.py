"""Each patient's chance of arm 1, the weights that follow from it, and the balance they give."""

import numpy as np
from scipy.special import expit, ndtr

from moltwin.arrays import Floats, Mask
from moltwin.benefit.lasso import Linear
from moltwin.stats.inference import q_values

_MOST_STEPS = 50
_LEAST_RIDGE = 1e-8  # keeps repeated and separating covariates finite
_PATIENTS_PER_COVARIATE = 5
_FALSE_DISCOVERIES = 0.1
_RIDGES = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)


def imbalance_p(x: Floats, arm: Mask) -> Floats:
    """For each covariate, the p value that the arms have one mean."""
    spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf) * arm.std()
    return np.asarray(2 * ndtr(-np.abs((arm - arm.mean()) @ x / spread / np.sqrt(len(arm)))))


def fit_propensity(x: Floats, arm: Mask, ridge: float | None = None) -> Linear:
    """Logistic regression of the arm on the covariates; its `predict` gives the logit.

    `ridge` is 1 / C on standardised covariates: 0 is MatchIt's model. By default it is the paper's
    1, unless the smaller arm has under five patients for each covariate. A weak penalty would then
    tell the arms apart by chance alone, so the marginal likelihood chooses it. With under
    one patient for each, only the covariates that differ between the arms enter: a ridge that is
    heavy enough for so many would leave the few real confounders unbalanced.
    """
    used, coef = np.arange(x.shape[1]), np.zeros(x.shape[1])
    if ridge is None and min(arm.sum(), (~arm).sum()) < x.shape[1]:
        used = np.flatnonzero(q_values(imbalance_p(x, arm)) < _FALSE_DISCOVERIES)
    fit = _fit_ridge(x[:, used], arm, ridge)
    coef[used] = fit.coef
    return Linear(fit.intercept, coef)


def _fit_ridge(x: Floats, arm: Mask, ridge: float | None) -> Linear:
    centre, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    terms = np.column_stack([np.ones(len(x)), (x - centre) / spread])
    crowded = min(arm.sum(), (~arm).sum()) < _PATIENTS_PER_COVARIATE * x.shape[1]
    ridges = (ridge,) if ridge is not None else _RIDGES if crowded else _RIDGES[:1]
    _, coef = max((_newton(terms, arm, each) for each in ridges), key=lambda fit: fit[0])
    return Linear(float(coef[0] - centre @ (coef[1:] / spread)), coef[1:] / spread)


def _newton(terms: Floats, arm: Mask, ridge: float) -> tuple[float, Floats]:
    """The log marginal likelihood by Laplace's method, and the coefficients."""
    coef, sign = np.zeros(terms.shape[1]), 2.0 * arm - 1
    precision = np.append(0.0, np.full(len(coef) - 1, ridge)) + _LEAST_RIDGE

    def loss(at: Floats) -> float:
        return float(np.logaddexp(0, -sign * (terms @ at)).sum() + precision @ at**2 / 2)

    for _ in range(_MOST_STEPS):
        chance, before = expit(terms @ coef), loss(coef)
        rooted = terms * np.sqrt(chance * (1 - chance))[:, None]
        information = rooted.T @ rooted + np.diag(precision)
        step = np.linalg.solve(information, (arm - chance) @ terms - precision * coef)
        while loss(coef + step) > before + 1e-9:
            step /= 2
        coef += step
        if before - loss(coef) < 1e-10:
            break
    spent = np.linalg.slogdet(information)[1] - np.log(precision).sum()
    return -loss(coef) - float(spent) / 2, coef


def inverse_weights(propensity: Floats, arm: Mask, least: float = 0.01) -> Floats:
    """One over the chance of the arm received, which counts as no less than `least`."""
    return 1 / np.maximum(np.where(arm, propensity, 1 - propensity), least)


def standardised_differences(x: Floats, arm: Mask, weights: Floats | None = None) -> Floats:
    """Arm 1's weighted mean less arm 0's, in unweighted standard deviations of arm 1, as MatchIt.

    A covariate that hardly varies in arm 1, such as a rare mutation, takes everyone's deviation.
    For matched patients, give weights of 1 and 0. The result is NaN if an arm has no weight.
    """
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, dtype=float)
    if not (weights[arm].any() and weights[~arm].any()):
        return np.full(x.shape[1], np.nan)
    treated, control = (np.average(x[own], axis=0, weights=weights[own]) for own in (arm, ~arm))
    binary = ((x == 0) | (x == 1)).all(axis=0)
    spread = x[arm].std(axis=0) * np.where(binary, 1, np.sqrt(arm.sum() / max(arm.sum() - 1, 1)))
    spread = np.where(spread > x.std(axis=0) / 2, spread, x.std(axis=0))
    differences: Floats = (treated - control) / np.where(np.ptp(x, axis=0) > 0, spread, np.inf)
    return differences
