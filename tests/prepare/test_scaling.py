import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from moltwin.prepare.recipes import Recipe, recipe_for
from moltwin.prepare.scaling import uncorrelated
from moltwin.prepare.transformer import Preparer


@given(st.integers(0, 999), st.integers(8, 60))
def test_without_clipping_it_is_median_imputation_and_scaling(seed, n):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(n + 5, 9))
    X[:, 1:][rng.random((n + 5, 8)) < 0.1] = np.nan
    ours = Preparer(Recipe(max_missing=1, clip=None, max_correlation=None)).fit(X[:n])
    peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[:n])
    np.testing.assert_allclose(ours.transform(X[n:]), peer.transform(X[n:]), atol=1e-4)


@given(st.integers(0, 999), st.integers(10, 120), st.sampled_from([0.8, 0.95]))
def test_pruning_equals_the_exhaustive_greedy_rule(seed, n, limit):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(30, n))[rng.integers(30, size=200)] * rng.choice([-1, 1], (200, 1))
    values = (shared + rng.uniform(0, 0.5, (200, 1)) * rng.normal(size=(200, n))).round(1)
    correlation = np.abs(spearmanr(values.T).statistic)
    kept = []
    for j in range(200):
        if not (correlation[j, kept] > limit).any():
            kept.append(j)
    found = uncorrelated(values.astype(np.float32), np.arange(200), np.zeros(200), limit)
    assert list(np.flatnonzero(found)) == kept


def test_an_extreme_tail_does_not_flatten_everyone_else():
    X = np.random.default_rng(0).normal(size=(100, 1))
    X[0] = 36_890
    scaled = Preparer().fit_transform(X)[:, 0]
    assert scaled[1:].std() > 0.8
    assert scaled[0] == scaled.max() < 6


def test_default_filters_keep_rare_mutations_and_drop_what_is_useless():
    X = np.zeros((100, 5))
    X[:3, 0] = 1
    X[50, 1] = 1
    X[:, 3] = np.r_[np.arange(40), np.full(60, np.nan)]
    X[:, 4] = 1e-6 * np.arange(100)
    preparer = Preparer().fit(X)
    assert list(preparer.get_feature_names_out()) == ["x0", "x4"]
    assert preparer.transform(X)[0, 0] == pytest.approx(np.sqrt(97 / 3), rel=1e-5)


def test_the_papers_thresholds():
    mutations = np.zeros((100, 2))
    mutations[:5, 0] = mutations[10:16, 1] = 1
    assert list(Preparer(recipe_for("snv", paper=True)).fit(mutations).scaling_.kept) == [1]
    proteins = np.c_[[2, 4, 6, 8, np.nan], [1, 5, 9, np.nan, np.nan], [1, 1.1, 1.2, 1.3, 1.4]]
    proteins = np.c_[proteins, np.zeros(5)]
    scaling = Preparer(recipe_for("protein", paper=True)).fit(proteins).scaling_
    assert (list(scaling.kept), list(scaling.fill)) == ([0], [2.5])


def test_a_patient_without_the_assay_is_average_and_teaches_nothing():
    X = np.random.default_rng(1).lognormal(size=(20, 4))
    padded = np.vstack([X, np.full((30, 4), np.nan)])
    scaled = Preparer().fit_transform(padded)
    np.testing.assert_array_equal(scaled[:20], Preparer().fit_transform(X))
    assert not scaled[20:].any()
