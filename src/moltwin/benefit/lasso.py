"""The weighted lasso, with its penalty chosen by cross-validation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.benefit.folds import fold_weights
from moltwin.kernels.lasso import COX, LOGISTIC, POISSON, SQUARED, lasso_path
from moltwin.storage.objects import require, storable

Loss = Literal["squared", "logistic", "poisson", "cox"]
FAMILIES: dict[Loss, int] = {
    "squared": SQUARED,
    "logistic": LOGISTIC,
    "poisson": POISSON,
    "cox": COX,
}

_GRID = np.geomspace(1.0, 1e-4, 100)  # shares of the least penalty that keeps every covariate out
_PATIENCE = 12
_ROUGH = 0.02  # of the penalty: how far from optimal a slope may be along the path
_FINE = 1e-7
_EXCLUDING = 1e200


@storable("linear_score")
@dataclass(frozen=True, eq=False)
class Linear:
    """A score on the link's scale, without any offset."""

    intercept: float
    coef: Floats

    def predict(self, x: Floats) -> Floats:
        return self.intercept + x @ self.coef

    def check(self) -> None:
        require(self.coef.ndim == 1, "coefficients")


@dataclass(frozen=True, eq=False)
class Lasso:
    """The fit to everyone, and at its penalty each patient's score from the fit without them."""

    fit: Linear
    penalty: float
    held_out: Floats


def fit_lasso(
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    loss: Loss = "squared",
    *,
    folds: Indices | None = None,
    penalty: float | None = None,
    offset: Floats | None = None,
    multiplier: Floats | None = None,
    time: Floats | None = None,
    standardise: bool = True,
) -> Lasso:
    """Minimise the weighted mean loss of `offset + multiplier * (a + x b)`, plus `penalty * |b|`.

    Give `penalty`, or `folds` to choose it. The squared loss is halved. For the Cox loss, `y`
    marks the events at `time`. `standardise` penalises each coefficient per standard deviation.
    """
    n, p = x.shape
    require((folds is None) != (penalty is None), "lasso settings: give folds or a penalty")
    order = slice(None) if time is None else np.argsort(time, kind="stable")
    w = np.full(n, 1 / n) if weights is None else weights[order] / weights.sum()
    features = np.ones((p + 1, n))
    features[1:] = x[order].T
    centre = features[1:] @ w
    features[1:] -= centre[:, None]
    spread = np.sqrt(np.einsum("ji,ji,i->j", features[1:], features[1:], w))
    spread[spread <= 1e-10 * np.abs(centre)] = np.inf
    features[1:] /= spread[:, None]
    if multiplier is not None:
        features *= multiplier[order]
    factors = np.concatenate([[0.0], np.ones(p) if standardise else 1 / spread])
    outcome = np.ascontiguousarray(y[order], dtype=float)
    times = outcome if time is None else time[order].astype(float)
    start = np.zeros(n) if offset is None else np.array(offset[order], dtype=float)
    floor = 1e-10 * (float(w @ np.abs(outcome - start)) + (loss != "squared"))

    def follow(
        penalties: Floats, tolerances: Floats, held: Indices | None
    ) -> tuple[Floats, Floats]:
        train, checks = fold_weights(w, held)
        train /= train.sum(axis=1, keepdims=True)
        return lasso_path(
            FAMILIES[loss],
            features,
            outcome,
            times,
            start,
            train,
            checks,
            factors,
            penalties,
            tolerances + floor,
            0 if held is None else _PATIENCE,
        )

    slopes = follow(np.array([_EXCLUDING]), np.array([1e4 * floor]), None)[1][0]
    penalised = factors > 0
    penalties = _GRID * np.max(np.abs(slopes[penalised]) / factors[penalised], initial=0.0)
    unit = float(np.min(factors[penalised], initial=1.0))
    by_fold = None
    if folds is not None:
        path = follow(penalties, _ROUGH * unit * penalties, folds[order])[0]
        penalty, by_fold = float(penalties[len(path) - 1]), path[-1]
    assert penalty is not None
    penalties = np.append(penalties[penalties > penalty][::8], penalty)
    tolerances = unit * np.append(_ROUGH * penalties[:-1], _FINE * penalty)
    coef = follow(penalties, tolerances, None)[0][-1, 0]
    fit = Linear(float(coef[0] - centre @ (coef[1:] / spread)), coef[1:] / spread)
    if folds is None or by_fold is None:
        return Lasso(fit, penalty, fit.predict(x))
    own = by_fold[:, 1:] / spread
    scores = (by_fold[:, 0] - own @ centre)[:, None] + own @ x.T
    return Lasso(fit, penalty, scores[np.maximum(folds, 0), np.arange(n)])
