"""The L1-penalised SVM, and the two models that train on the features it selects."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from moltwin.arrays import Floats
from moltwin.kernels.lasso_hinge import fit_lasso_hinge
from moltwin.models.base import Classifier
from moltwin.models.design import Design
from moltwin.models.forest import RandomForest
from moltwin.models.network import PAPER_LAYERS, Network
from moltwin.models.rules import LinearRule, Rule, base_rate

_MAX_HALVINGS = 4


def _exact(design: Design, weights: Floats, alpha: float) -> LinearRule:
    coef, intercept, solved = fit_lasso_hinge(
        design.matrix.values,
        design.columns,
        design.rows,
        design.signs,
        weights / len(weights),
        alpha,
    )
    if not solved:
        message = "The L1 SVM stopped short of its optimum; standardise X or raise alpha."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    used = np.flatnonzero(coef)
    return LinearRule(design.columns[used], coef[used], intercept)


def _never_empty(design: Design, alpha: float) -> LinearRule:
    rule = _exact(design, design.weights, alpha)
    if len(rule.columns):
        return rule
    # With unequal classes, the hinge loss is often least for calling everyone the commoner one,
    # even where a feature ranks patients well. Equal class weights remove that optimum.
    prior = base_rate(design.labels, design.weights)
    share = design.weights @ design.labels / len(design.rows)
    balanced = design.weights * np.where(design.labels == 1, 0.5 / share, 0.5 / (1 - share))
    for halvings in range(_MAX_HALVINGS + 1):
        rule = _exact(design, balanced, alpha / 2**halvings)
        if len(rule.columns):
            return replace(rule, intercept=rule.intercept + prior.intercept)
    return prior


def _solve(design: Design, alpha: float) -> LinearRule:
    """Solved once per design, however many models ask."""
    return design.memo.recall(("lasso", alpha), lambda: _never_empty(design, alpha))


def _train_on_selection(
    model: Classifier, settings: Hashable, design: Design, alpha: float
) -> Rule:
    selected = design.with_columns(_solve(design, alpha).columns)
    # An analyte that adds no feature to the selection leaves this fit exactly as it was.
    key = settings, design.seed, design.rows.tobytes(), selected.columns.tobytes()
    return design.matrix.reuse_fit(key, lambda: model.train(selected))


class L1SVM(Classifier):
    """Minimises the mean hinge loss plus `alpha` |w|_1, exactly.

    If that optimum uses no feature, it is solved again with the classes weighted equally, halving
    `alpha` up to four times until a feature enters.
    """

    def __init__(self, alpha: float = 0.05) -> None:
        self.alpha = alpha

    def _train(self, design: Design) -> Rule:
        return _solve(design, self.alpha)


class L1Forest(Classifier):
    """A `RandomForest` on the features that `L1SVM` selects."""

    def __init__(
        self, alpha: float = 0.05, n_estimators: int = 100, random_state: int | None = None
    ) -> None:
        self.alpha = alpha
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _train(self, design: Design) -> Rule:
        forest = RandomForest(self.n_estimators)
        return _train_on_selection(forest, ("forest", self.n_estimators), design, self.alpha)


class L1Network(Classifier):
    """A `Network` on the features that `L1SVM` selects."""

    def __init__(
        self,
        alpha: float = 0.05,
        hidden_layer_sizes: Sequence[int] = PAPER_LAYERS,
        max_epochs: int = 1000,
        random_state: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_epochs = max_epochs
        self.random_state = random_state

    def _train(self, design: Design) -> Rule:
        settings = tuple(self.hidden_layer_sizes), self.max_epochs
        return _train_on_selection(Network(*settings), settings, design, self.alpha)
