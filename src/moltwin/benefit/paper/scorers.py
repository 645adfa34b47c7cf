"""The weighting scorers (Chen et al., Biometrics, 2017), which need no model of prognosis.

A score f minimises the weighted loss of `sign * f` against the outcome, so it is negative where
arm 1 is better.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.boosting import Binned, Boosting, Trees, fit_trees
from moltwin.benefit.lasso import Linear, Loss, fit_lasso
from moltwin.benefit.paper.additive import Additive, Term, fit_additive
from moltwin.benefit.paper.sample import Adjustment, Sample, sample_of
from moltwin.benefit.trial import Trial
from moltwin.errors import InputError, unknown_name
from moltwin.kernels.lasso import COX, evaluate
from moltwin.storage.objects import require, storable
from moltwin.tasks import derive_seed

LOSSES: dict[str, Loss] = {
    "poisson_lasso": "poisson",
    "squared_additive": "squared",
    "poisson_additive": "poisson",
    "logistic_additive": "logistic",
    "boosted_trees": "squared",
    "squared_lasso": "squared",
    "logistic_lasso": "logistic",
    "cox_lasso": "cox",
}
SCORERS = tuple(LOSSES)[:5]  # the paper's models A to E

_TREES = Boosting(depth=3, rate=0.05, row_fraction=0.623, column_fraction=0.8, min_leaf=1.0)
_LASSO_FOLDS = 10
_TREE_FOLDS = 5
_MOST_BASES = 400
_TIMES = 100


@storable("weighting_scorer")
@dataclass(frozen=True, eq=False)
class Scorer:
    """A `score` of some `columns`. For the Cox loss, `hazard` is the baseline up to the horizon."""

    name: str
    columns: Indices
    score: Linear | Additive | Trees
    unit: float
    widest: float
    hazard: Floats | None = None

    def benefit(self, x: Floats) -> Floats:
        """How much better arm 1 is, in outcome units."""
        f = np.clip(self.score.predict(x[:, self.columns]), -20, 20)
        if self.hazard is not None:
            lost = [1 - np.exp(-np.outer(np.exp(s * f), self.hazard)).mean(axis=1) for s in (1, -1)]
            harm = lost[0] - lost[1]
        elif LOSSES[self.name] == "logistic":
            harm = np.tanh(f / 2)
        else:
            harm = 2 * (np.sinh(f) if LOSSES[self.name] == "poisson" else f)
        benefit: Floats = np.clip(-self.unit * harm, -self.widest, self.widest)
        return benefit

    def recommends(self, x: Floats) -> Mask:
        return self.benefit(x) > 0

    def check(self) -> None:
        require(self.name in LOSSES, "name of scorer")
        require(self.columns.ndim == 1 and (self.columns >= 0).all(), "scorer's covariates")
        self.score.predict(np.zeros((1, len(self.columns))))


class Fitter:
    """Fits scorers to one sample, sharing the folds, bins and splines among sets of covariates."""

    def __init__(self, sample: Sample, seed: int) -> None:
        self._sample, self._seed = sample, seed
        self._terms: dict[int, Term] = {}
        self._lasso_folds = sample.folds(_LASSO_FOLDS, derive_seed(seed, "lasso"))
        self._tree_folds = sample.folds(_TREE_FOLDS, derive_seed(seed, "trees"))

    @cached_property
    def _binned(self) -> Binned:
        return Binned.of(self._sample.x)

    def term(self, column: int) -> Term:
        if column not in self._terms:
            self._terms[column] = Term.of(self._sample.x[:, column])
        return self._terms[column]

    def fit(self, name: str, columns: Indices) -> tuple[Scorer, Floats]:
        """The scorer, and its score for the sample's patients. With no columns it is constant."""
        sample, loss = self._sample, LOSSES[name]
        x, y, weights = sample.x[:, columns], sample.response(loss), sample.weights
        score: Linear | Additive | Trees
        if name.endswith("additive"):
            score, fitted = fit_additive([self.term(j) for j in columns], sample, loss)
            return Scorer(name, columns, score, sample.unit, sample.widest), fitted
        if name == "boosted_trees" and len(columns):
            binned, folds = self._binned.only(columns), self._tree_folds
            score = fit_trees(binned, sample.sign * y, weights, _TREES, self._seed, folds=folds)
        else:
            folds, sign = self._lasso_folds, sample.sign
            score = fit_lasso(
                x, y, weights, loss, folds=folds, multiplier=sign, time=sample.time
            ).fit
        fitted = score.predict(x)
        return Scorer(
            name, columns, score, sample.unit, sample.widest, _baseline(sample, fitted)
        ), fitted


def _baseline(sample: Sample, scores: Floats) -> Floats | None:
    """Breslow's cumulative hazard at even times up to the horizon."""
    if sample.time is None:
        return None
    order = np.argsort(sample.time)
    time, link, expected = sample.time[order], (sample.sign * scores)[order], np.empty(len(order))
    evaluate(COX, link, sample.y[order], time, sample.weights[order], expected)
    times = (np.arange(_TIMES) + 0.5) * abs(sample.unit) / _TIMES
    return np.append(0.0, expected / np.exp(link))[np.searchsorted(time, times, side="right")]


def learn_scorer(
    name: str, trial: Trial, seed: int = 0, *, adjustment: Adjustment = "weighting"
) -> Scorer:
    """One of `LOSSES` alone, without forward selection, as R's `personalized` would fit it.

    An additive scorer takes the strongest covariates whose splines the patients can support.
    """
    if name not in LOSSES:
        raise unknown_name("scorer", name, LOSSES)
    if name == "cox_lasso" and trial.kind != "survival":
        raise InputError("cox_lasso needs times to an event. Choose another scorer.")
    sample = sample_of(trial, adjustment, cox=name == "cox_lasso")
    fitter, columns = Fitter(sample, seed), sample.strongest()
    if name.endswith("additive"):
        room, kept = min(_MOST_BASES, len(sample) // 2), 0
        while kept < len(columns) and room > 0:
            room, kept = room - len(fitter.term(columns[kept]).basis), kept + 1
        columns = columns[:kept]
    return fitter.fit(name, np.sort(columns))[0]
