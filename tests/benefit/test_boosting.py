from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

from moltwin.benefit.boosting import Binned, Boosting, boost_folds, fit_trees


def wavy(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 7))
    x[:, 5:] = x[:, 5:] > 0.5
    truth = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 5] * x[:, 3]
    return x, truth + rng.normal(size=n), truth


def test_weighted_trees_equal_scikit_learns_exact_ones():
    x, y, _ = wavy(600, 0)
    x, weights = x.round(1), np.random.default_rng(0).uniform(0.5, 3, len(y))
    ours = fit_trees(x, y, weights, Boosting(rounds=15, rate=0.2, min_leaf=12, l2=0), 0)
    theirs = GradientBoostingRegressor(
        n_estimators=15, learning_rate=0.2, min_weight_fraction_leaf=12 / 600
    ).fit(x, y, weights)
    assert ours.predict(x) == pytest.approx(theirs.predict(x), abs=1e-4)


def test_deep_subsampled_trees_are_as_accurate_as_scikit_learns():
    (x, y, _), (new, _, truth) = wavy(3000, 1), wavy(2000, 2)
    settings = Boosting(depth=6, rate=0.1, rounds=80, row_fraction=0.8, column_fraction=0.9)
    theirs = HistGradientBoostingRegressor(
        max_iter=80, max_depth=6, max_leaf_nodes=None, l2_regularization=1
    ).fit(x, y)
    error = np.std(fit_trees(x, y, None, settings, 0).predict(new) - truth)
    assert error < 1.05 * np.std(theirs.predict(new) - truth)


def test_folds_stop_early_on_what_an_offset_leaves():
    x, y, truth = wavy(800, 3)
    folds = np.arange(800) % 4
    boosted = boost_folds(Binned.of(x), y, None, Boosting(), 0, folds=folds)
    assert boosted.rounds > 50
    assert boosted.held_out[folds == 2] == pytest.approx(boosted.fits[2].predict(x[folds == 2]))
    each = [fit.predict(x) for fit in boosted.fits]
    assert boosted.mean().predict(x) == pytest.approx(np.mean(each, axis=0))
    assert fit_trees(x, y, None, Boosting(), 0, folds=folds, offset=truth).predict(x).std() < 0.1


def test_a_stored_tree_cannot_read_beyond_the_covariates():
    x, y, _ = wavy(100, 4)
    trees = fit_trees(x, y, None, Boosting(rounds=2), 0)
    with pytest.raises(ValueError, match="tree features"):
        replace(trees, feature=trees.feature + 7).check()
