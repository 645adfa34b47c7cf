"""Recursive feature elimination, with the number of features chosen by cross-validation."""

from collections.abc import Iterator

import numpy as np

from moltwin.cohort.resampling import stratified_folds
from moltwin.models.base import Classifier
from moltwin.models.design import Design
from moltwin.models.forest import RandomForest
from moltwin.models.linear import RidgeLogistic
from moltwin.models.rules import Rule


def eliminate(model: Classifier, design: Design, sizes: list[int]) -> Iterator[Rule]:
    """Yield the model trained at each of the falling `sizes`, the first being all features."""
    rng = np.random.default_rng(design.seed)
    rule = model.train(design)
    yield rule
    for size in sizes[1:]:
        importance = rule.detached().importance
        if len(importance) == 0:  # one class only, so nothing was learned
            importance = np.zeros(len(design.columns))
        # A forest leaves most features at zero. Dropping those in column order would always
        # sacrifice the same analyte, so ties are broken at random.
        jittered = importance + 1e-15 * rng.random(len(importance))
        kept = jittered >= np.partition(jittered, -size)[-size]
        design = design.keeping(kept)
        design.seed = int(rng.integers(2**31))
        rule = model.train(design)
        yield rule


def _train_at_best_size(model: Classifier, design: Design, step: float, cv: int) -> Rule:
    p = len(design.columns)
    sizes = [*range(p, 1, -max(1, int(step * p) if step < 1 else int(step))), 1]
    n_events = int(design.labels.sum())
    n_folds = min(cv, n_events, len(design.rows) - n_events)
    if n_folds < 2 or p == 1:
        return model.train(design)
    rng = np.random.default_rng(design.seed)
    folds = stratified_folds(design.labels, n_folds, rng)
    accuracy = np.zeros(len(sizes))
    for fold in range(n_folds):
        test = folds == fold
        inner = design.take_patients(np.flatnonzero(~test), int(rng.integers(2**31)))
        rows, event, weights = design.rows[test], design.labels[test] == 1, design.weights[test]
        scores = [rule.score(design.matrix.values, rows) for rule in eliminate(model, inner, sizes)]
        accuracy += ((np.array(scores) > 0) == event) @ weights / weights.sum()
    fewest_among_best = np.flatnonzero(accuracy >= accuracy.max() - 1e-9)[-1]
    *_, rule = eliminate(model, design, sizes[: fewest_among_best + 1])
    return rule


class RFELogistic(Classifier):
    """`RidgeLogistic` after recursive elimination by absolute coefficient.

    Each round drops `step` of the original features. The size with the best accuracy over `cv`
    stratified folds is kept, the smallest on a tie.
    """

    def __init__(
        self, C: float = 1.0, step: float = 0.2, cv: int = 5, random_state: int | None = None
    ) -> None:
        self.C = C
        self.step = step
        self.cv = cv
        self.random_state = random_state

    def _train(self, design: Design) -> Rule:
        return _train_at_best_size(RidgeLogistic(self.C), design, self.step, self.cv)


class RFEForest(Classifier):
    """`RandomForest` after recursive elimination by Gini importance, as in `RFELogistic`."""

    def __init__(
        self,
        n_estimators: int = 100,
        step: float = 0.2,
        cv: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.step = step
        self.cv = cv
        self.random_state = random_state

    def _train(self, design: Design) -> Rule:
        return _train_at_best_size(RandomForest(self.n_estimators), design, self.step, self.cv)
