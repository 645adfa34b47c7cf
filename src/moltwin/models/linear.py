"""Linear models with a ridge penalty. With few patients they work on Gram matrices."""

from collections.abc import Sequence

import numpy as np

from moltwin.arrays import Floats
from moltwin.kernels.ridge import fit_ridge
from moltwin.models.base import Classifier
from moltwin.models.design import Design
from moltwin.models.rules import DualRule, LinearRule, Rule

_EXACT_EIGEN_LIMIT = 200
_EXTRA_DIRECTIONS = 20
_POWER_STEPS = 10


def _ridge_rule(design: Design, cost: float, *, hinge: bool) -> Rule:
    dual = design.is_wide
    coef, intercept = fit_ridge(design.basis(), dual, design.signs, cost * design.weights, hinge)
    if dual:
        return DualRule(design, design.gram(), coef, intercept)
    return LinearRule(design.columns, coef, intercept)


class LinearSVM(Classifier):
    """Minimises the mean hinge loss plus `alpha` |w|^2 / 2, to within 1e-4 in every margin."""

    def __init__(self, alpha: float = 1e-4) -> None:
        self.alpha = alpha

    def _train(self, design: Design) -> Rule:
        return _ridge_rule(design, 1 / (self.alpha * len(design.rows)), hinge=True)


class RidgeLogistic(Classifier):
    """Minimises `C` times the summed log loss plus |w|^2 / 2."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _train(self, design: Design) -> Rule:
        return _ridge_rule(design, self.C, hinge=False)


class BlockRidge(Classifier):
    """Ridge logistic regression in which each analyte has the same say, however wide it is.

    The prior gives the log odds a total `variance`, shared equally among analytes and then among
    each one's features. Five clinical columns are thus not drowned by 5,000 genes.

    Parameters
    ----------
    block_widths
        The number of consecutive columns in each analyte, for `fit`; one block by default.
    """

    def __init__(self, variance: float = 2.0, block_widths: Sequence[int] | None = None) -> None:
        self.variance = variance
        self.block_widths = block_widths

    def _block_widths(self, n_features: int) -> list[int]:
        widths = [n_features] if self.block_widths is None else list(self.block_widths)
        if sum(widths) != n_features or min(widths) < 1:
            raise ValueError(f"block_widths must be positive and add up to {n_features}.")
        return widths

    def _train(self, design: Design) -> Rule:
        matrix = design.matrix
        if design.blocks is None:
            return _ridge_rule(design, self.variance / len(design.columns), hinge=False)
        widths = {b: len(matrix.blocks[b]) for b in design.blocks if len(matrix.blocks[b])}
        priors = {b: self.variance / (len(widths) * width) for b, width in widths.items()}
        scale = np.repeat(list(priors.values()), list(widths.values()))
        if not design.is_wide:
            root = np.sqrt(scale)
            features = design.basis() * root[:, None]
            coef, intercept = fit_ridge(features, False, design.signs, design.weights, False)
            return LinearRule(design.columns, coef * root, intercept)
        gram = np.zeros((matrix.values.shape[1],) * 2)
        for block, prior in priors.items():
            gram += prior * matrix.block_gram(block)
        basis = design.among_rows(gram)
        coef, intercept = fit_ridge(basis, True, design.signs, design.weights, False)
        return DualRule(design, gram, coef, intercept, scale)


class PCALogistic(Classifier):
    """Ridge logistic regression on the leading principal components."""

    def __init__(self, n_components: int = 20, C: float = 1.0) -> None:
        self.n_components = n_components
        self.C = C

    def _train(self, design: Design) -> Rule:
        basis, cost = design.basis(), self.C * design.weights
        means = basis.mean(axis=1)
        centred = basis - means[:, None]
        if design.is_wide:
            centred -= means - means.mean()
            variances, vectors = _leading_eigenpairs(centred, self.n_components)
            lengths = np.sqrt(variances)[:, None]
            components, axes = vectors * lengths, vectors / lengths
            axes -= axes.mean(axis=1, keepdims=True)
        else:
            _, axes = _leading_eigenpairs(centred @ centred.T, self.n_components)
            components = axes @ centred
        on_components, intercept = fit_ridge(components, False, design.signs, cost, False)
        coef = on_components @ axes
        intercept -= float(coef @ means)
        if design.is_wide:
            return DualRule(design, design.gram(), coef, intercept)
        return LinearRule(design.columns, coef, intercept)


def _leading_eigenpairs(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` eigenvalues that are clearly above zero, with their vectors in rows."""
    n = len(symmetric)
    if n <= max(_EXACT_EIGEN_LIMIT, 4 * count):
        values, vectors = np.linalg.eigh(symmetric)
    else:  # subspace iteration, as scikit-learn's PCA uses at this size, with more steps
        space = np.random.default_rng(0).normal(size=(n, count + _EXTRA_DIRECTIONS))
        for _ in range(_POWER_STEPS // 2):
            space = np.linalg.qr(symmetric @ (symmetric @ space))[0]
        values, rotation = np.linalg.eigh(space.T @ symmetric @ space)
        vectors = space @ rotation
    first = max(len(values) - count, int(np.searchsorted(values, 1e-10 * max(values[-1], 1.0))))
    return values[first:], np.ascontiguousarray(vectors[:, first:].T)
