import numpy as np
import pytest
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import PredefinedSplit

from moltwin.benefit.lasso import fit_lasso


def sparse(n, p):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return (x - x.mean(axis=0)) / x.std(axis=0), x[:, 0] - x[:, 1] + rng.normal(size=n)


@pytest.mark.parametrize("shape", [(200, 10), (60, 150)])
def test_folds_choose_the_penalty_that_scikit_learn_does(shape):
    x, y = sparse(*shape)
    folds = np.arange(len(y)) % 5
    ours = fit_lasso(x, y, folds=folds)
    theirs = LassoCV(eps=1e-2, cv=PredefinedSplit(folds), max_iter=20_000).fit(x, y)
    assert np.mean((ours.held_out - y) ** 2) == pytest.approx(
        theirs.mse_path_.mean(axis=1).min(), rel=0.02
    )
    exact = Lasso(ours.penalty, tol=1e-12, max_iter=100_000).fit(x, y)
    assert ours.fit.predict(x) == pytest.approx(exact.predict(x), abs=1e-5)


def test_units_offsets_and_constant_covariates_change_nothing():
    x, y = sparse(100, 4)
    other = np.column_stack([x * [1e6, 1e-6, 1, 1] + 3, np.full(100, 0.1)])
    offset = np.linspace(0, 50, 100)
    moved = fit_lasso(other, y + offset, penalty=0.05, offset=offset).fit
    assert moved.coef[-1] == 0
    assert moved.predict(other) == pytest.approx(fit_lasso(x, y, penalty=0.05).held_out, abs=1e-6)
