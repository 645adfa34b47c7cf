"""Ridge Cox regression. With few patients it works on Gram matrices."""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, get_blas_funcs, get_lapack_funcs

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.linear import gather, submatrix
from moltwin.kernels.ridge_cox import fit_ridge_cox
from moltwin.models.design import Design
from moltwin.models.rules import DualRule, LinearRule, Rule
from moltwin.models.survival.base import SurvivalModel
from moltwin.models.survival.clinical import CLINICAL_PRECISION, free_terms
from moltwin.models.survival.held_out import WithHeldOut
from moltwin.models.survival.tuning import cross_validate, expected_events
from moltwin.tasks.strips import by_row, spread

_VARIANCES = np.geomspace(0.004, 16, 7)  # that the penalised features add to the log hazard
_FINE, _ROUGH = 1e-5, 3e-2
_LEAST_EXPECTED = 1e-6
_BAND = 512  # patients


def _gram(features: Floats | Singles) -> Floats:
    """The patients' dot products, in bands that cores can share."""
    n = features.shape[1]
    gram = np.empty((n, n))

    def fill(start: int) -> None:
        own = slice(start, start + _BAND)
        band = features[:, own]
        gram[own, own] = band.T @ band
        gram[own, :start] = band.T @ features[:, :start]
        gram[:start, own] = gram[own, :start].T

    spread(fill, range(0, n, _BAND)[::-1])
    return gram


def ridge_with_held_out(
    features: Floats | Singles, time: Floats, event: Floats
) -> tuple[Floats, Floats]:
    """Coefficients under a standard normal prior, and each patient's score had they been left out.

    Leaving out is one Newton step from the full fit (Rad and Maleki, 2020), so it needs no refit.
    """
    (p, n), dual = features.shape, len(features) >= len(time)
    basis = _gram(features) if dual else features.astype(float)
    residuals, scores = fit_ridge_cox(basis, dual, time, event, np.zeros(n), _ROUGH)
    expected = np.maximum(expected_events(scores, time, event), _LEAST_EXPECTED)
    # Single precision is twice as fast, and is enough once one is added to the diagonal.
    basis = basis.astype(features.dtype, copy=False)
    roots = np.sqrt(expected).astype(basis.dtype)
    basis *= roots
    if dual:
        basis *= roots[:, None]
    system = basis if dual else basis @ basis.T
    system[np.diag_indices(min(p, n))] += 1
    # The transpose is in LAPACK's order, and so is not copied.
    lower = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    invert: Any = get_lapack_funcs("trtri", [lower])  # its stub says a list, wrongly
    solved = invert(lower, lower=True, overwrite_c=True)[0]
    if not dual:
        solved = get_blas_funcs("trmm", [lower])(1.0, solved, basis.T, 1, 1, 1, overwrite_b=True).T
    squares = np.einsum("ij,ij->j", solved, solved, dtype=float)
    unshared = squares if dual else 1 - squares
    doubt = (1 / unshared - 1) / expected
    return by_row(lambda rows: rows @ residuals, features), scores - doubt * (event - expected)


class RidgeCox(SurvivalModel):
    """Maximises the log likelihood minus `alpha` |w|^2 / 2, leaving clinical terms unpenalised.

    By default, `alpha` is chosen by five-fold cross-validated likelihood.
    """

    def __init__(self, alpha: float | None = None, random_state: int | None = None) -> None:
        self.alpha = alpha
        self.random_state = random_state

    def _train(self, design: Design) -> Rule:
        free, dual, rows = free_terms(design), design.is_wide, design.rows
        if dual:
            clinical = gather(design.matrix.values, design.columns[free])
            fixed = clinical.T @ clinical
            fixed, scaled = fixed / CLINICAL_PRECISION, design.gram() - fixed

        def priors(alpha: float) -> Floats:
            return 1 / np.where(free, CLINICAL_PRECISION, alpha)

        def solve(alpha: float, kept: Indices, start: Floats, tolerance: float) -> Floats:
            """The coefficients of the patients at `kept`, and zero for the others."""
            if dual:
                basis = submatrix(fixed + scaled / alpha, rows[kept], rows[kept])
            else:
                basis = design.basis().take(kept, axis=1) * np.sqrt(priors(alpha))[:, None]
            follow_up = design.time[kept], design.labels[kept]
            coef = np.zeros(len(rows))
            coef[kept] = fit_ridge_cox(basis, dual, *follow_up, start[kept], tolerance)[0]
            return coef

        def rule(alpha: float, coef: Floats) -> Rule:
            if dual:
                return DualRule(design, fixed + scaled / alpha, coef, 0.0, priors(alpha))
            return LinearRule(design.columns, priors(alpha) * (design.basis() @ coef), 0.0)

        everyone, zeros = np.arange(len(rows)), np.zeros(len(rows))
        if self.alpha is not None or free.all():
            alpha = self.alpha or 1.0
            return rule(alpha, solve(alpha, everyone, zeros, _FINE))
        alphas = (~free).sum() / _VARIANCES

        def path(kept: Indices) -> Floats:
            coef, scores = zeros, []
            for alpha in alphas:
                coef = solve(alpha, kept, 0.5 * coef, _ROUGH)
                scores.append(rule(alpha, coef).score(design.matrix.values, rows))
            return np.array(scores)

        likelihoods, held_out = cross_validate(design, path)
        best = int(likelihoods.argmax())
        chosen = rule(alphas[best], solve(alphas[best], everyone, zeros, _FINE))
        return WithHeldOut(chosen, held_out[best])
