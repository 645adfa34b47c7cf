"""The test that the effect varies between patients.

It joins a scan of single covariates, which finds one strong modifier, with a test of the rule's
out-of-fold ranking, which finds many weak ones or their interplay. Both are score tests on
out-of-fold residuals. A constant odds or hazard ratio makes the absolute benefit vary with the
prognosis, so the p value is the larger of those against a constant difference and a constant ratio.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from moltwin.arrays import Floats, Indices
from moltwin.benefit.default.censoring import hazard_ratio_shape
from moltwin.benefit.default.nuisance import Nuisance
from moltwin.benefit.default.parts import screen
from moltwin.benefit.default.terms import make_terms
from moltwin.benefit.trial import Trial

_SCAN_SHARE = 0.7  # of the chance of a false claim; the ranking has the rest
_LINE_SHARE = 0.6  # of a covariate's, when it also has curves
_SHAPE_ERROR = 0.1  # of the variation that a constant ratio implies, as prognosis is estimated
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Heterogeneity:
    """`p_value` is the verdict. `by_covariate` is not corrected for the number of covariates."""

    p_value: float
    p_difference: float  # against a constant difference
    p_ratio: float  # against a constant odds or hazard ratio; NaN for a continuous outcome
    by_covariate: Floats


@dataclass(frozen=True, eq=False)
class _Null:
    """A benefit that is some multiple of `shape`, and what that leaves of the residuals."""

    shape: Floats
    weights: Floats
    scores: Floats
    variances: Floats  # of the scores, over the arms that each patient might have had
    slack: float  # how far the fitted shape may be from the true one, in outcome units

    def z(self, terms: Floats, rows: Indices | slice = slice(None)) -> Floats:
        """For terms x patients, the evidence that the benefit grows with each."""
        shape, weights, scores = self.shape[rows], self.weights[rows], self.scores[rows]
        # A term is centred, as its mean has no bearing, then set clear of the null's own shape.
        terms = terms - (terms @ weights / weights.sum())[:, None]
        terms -= np.outer(terms @ (weights * shape) / max(weights @ shape**2, 1e-300), shape)
        # The observed variance alone is too small for a rare marker whose carriers share an arm.
        sums = terms**2 @ np.column_stack([scores**2, self.variances[rows], weights])
        variance = sums[:, :2].max(axis=1) + self.slack**2 * weights.sum() * sums[:, 2]
        z: Floats = terms @ scores / np.sqrt(np.maximum(variance, 1e-300))
        return z


def _null(nuisance: Nuisance, shape: Floats) -> _Null:
    surprise, chance = nuisance.surprise, nuisance.propensity
    # Also take out any trend with the nuisances, which shrinkage leaves in the residuals.
    known = np.column_stack(
        [surprise * shape, np.ones(len(shape)), chance, nuisance.outcomes.mean(axis=0)]
    )
    known[:, 2:] -= known[:, 2:].mean(axis=0)
    coef = np.linalg.lstsq(known, nuisance.residual)[0]
    left, slack = nuisance.residual - known @ coef, _SHAPE_ERROR * float(np.std(coef[0] * shape))
    if np.abs(left).max() <= 1e-5 * np.abs(nuisance.y).max():
        left[:] = 0  # mere rounding
    return _Null(shape, surprise**2, surprise * left, chance * (1 - chance) * left**2, slack)


def _simes(p_values: Floats, shares: Floats) -> float:
    """The p value that all of some positively dependent hypotheses hold."""
    order = np.argsort(p_values)
    return float(np.min(p_values[order] * shares.sum() / shares[order].cumsum(), initial=1.0))


def _scan(x: Floats, nulls: list[_Null]) -> Floats:
    """Nulls x covariates: p values over each one's line, steps and bends. NaN if it is constant."""
    p_values = np.full((len(nulls), x.shape[1]), np.nan)
    width = max(_CELLS_AT_ONCE // len(x), 1)
    for start in range(0, x.shape[1], width):
        terms = make_terms(x[:, start : start + width])
        values = terms.values(x[:, start : start + width]).astype(float)
        owners = np.r_[terms.columns, terms.columns[terms.pairs[0]]]
        curves = np.bincount(owners, terms.curved)[owners]
        shares = np.where(terms.curved, (1 - _LINE_SHARE) / np.maximum(curves, 1), _LINE_SHARE)
        order = np.argsort(owners, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else []
        for row, null in zip(p_values, nulls, strict=True):
            each = 2 * ndtr(-np.abs(null.z(values)))
            for own in groups:
                row[start + owners[own[0]]] = _simes(each[own], shares[own])
    return p_values


def best_modifier(x: Floats, nuisance: Nuisance) -> float:
    """The p value of the strongest single modifier, corrected for the number of covariates."""
    null = _null(nuisance, np.ones(len(x)))
    each = _scan(x[:, screen(x, np.arange(len(x)), null.scores)], [null])
    return float(np.nanmin(each * x.shape[1], initial=1.0))


def _ranking(departures: Floats, folds: Indices, null: _Null) -> float:
    z = [
        null.z(departures[None, folds == fold], np.flatnonzero(folds == fold))[0]
        for fold in np.unique(folds)
    ]
    # Each pair of folds meets twice, once either way round, which can double the variance.
    return float(ndtr(-np.sum(z) / np.sqrt(2 * len(z))))


def varying_effect(
    trial: Trial, nuisance: Nuisance, departures: Floats, shares: Floats | None = None
) -> Heterogeneity:
    """`departures` are the patients' benefits less the average, from rules without their folds.

    The scan's level is divided among the covariates by `shares`, or else equally.
    """
    shares = np.ones(trial.x.shape[1]) if shares is None else shares
    shapes = [np.ones(len(trial))]
    if trial.kind == "binary":
        control, treated = np.clip(nuisance.outcomes, 0.001, 0.999)
        shapes.append(control * (1 - treated) + treated * (1 - control))
    elif trial.kind == "survival":
        shapes.append(hazard_ratio_shape(trial, nuisance.outcomes.mean(axis=0)))
    nulls = [_null(nuisance, shape) for shape in shapes]
    by_covariate, p_values = _scan(trial.x, nulls), []
    for each, null in zip(by_covariate, nulls, strict=True):
        tested = ~np.isnan(each)
        both = _simes(each[tested], shares[tested]), _ranking(departures, nuisance.folds, null)
        p_values.append(min(both[0] / _SCAN_SHARE, both[1] / (1 - _SCAN_SHARE), 1.0))
    ratio = p_values[1] if len(p_values) > 1 else np.nan
    return Heterogeneity(max(p_values), p_values[0], ratio, by_covariate.max(axis=0))
