import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import rankdata

from moltwin.kernels.fusion import complete_sums, fit_weights
from moltwin.kernels.quantiles import rank_by_knots
from moltwin.models import LateFusion
from moltwin.models.survival.tuning import log_likelihood
from moltwin.stats.absolute_risk import hazard_calibration
from moltwin.stats.kaplan_meier import kaplan_meier
from tests.models.survival.planted import planted

ANALYTES = np.repeat(["clinical", "rna", "protein", "lipid"], [2, 300, 40, 100])


def cohort(n, log_hazard, seed=0):
    """`log_hazard(X, factor)`; the factor drives the first 30 genes and 10 proteins."""
    rng = np.random.default_rng(seed)
    X, factor = rng.normal(size=(n, len(ANALYTES))), rng.normal(size=n)
    for columns in (slice(2, 32), slice(302, 312)):
        X[:, columns] = 0.7 * (X[:, columns] + factor[:, None])
    death = 30 * rng.exponential(size=n) * np.exp(-log_hazard(X, factor))
    contact = rng.uniform(10, 90, n)
    return X, np.column_stack([np.minimum(death, contact), death <= contact])


def gain_over_clinical(log_hazard, seed):
    X, y = cohort(1700, log_hazard, seed)
    fused = LateFusion(0).fit(X[:200], y[:200], ANALYTES).score(X[200:], y[200:])
    clinical = LateFusion(0).fit(X[:200, :2], y[:200], ANALYTES[:2])
    return fused - clinical.score(X[200:, :2], y[200:])


@pytest.mark.parametrize(
    ("log_hazard", "least"),
    [
        pytest.param(lambda X, factor: 0.6 * X[:, 0] + 0.8 * factor, 0.07, id="shared signal"),
        pytest.param(lambda X, factor: 0.6 * X[:, 0] + 0.8 * X[:, 200], 0.06, id="one gene"),
        pytest.param(lambda X, factor: 0.8 * X[:, 0], -0.015, id="useless analytes"),
    ],
)
def test_it_gains_what_there_is_to_gain_and_loses_little(log_hazard, least):
    assert np.mean([gain_over_clinical(log_hazard, seed) for seed in range(4)]) > least


@pytest.mark.parametrize("kept", [["clinical"], ["protein"], ["rna", "lipid"]])
def test_curves_stay_calibrated_from_any_analytes(kept):
    X, y = cohort(5000, lambda X, factor: 0.7 * X[:, 0] + 1.2 * factor)
    model = LateFusion(0).fit(X[:600], y[:600], ANALYTES)
    new, (time, event) = X[600:] * np.isin(ANALYTES, kept), y[600:].T
    survival = model.predict_survival_function(new, [5, 20, 60])
    observed = kaplan_meier(time, event).at([5, 20, 60])["survival"]
    np.testing.assert_allclose(survival.mean(axis=0), observed, atol=0.04)
    slope = hazard_calibration(np.log(-np.log(survival[:, 1])), time, event)
    assert 0.75 < slope.estimate < 1.3


def test_one_strong_marker_is_found_in_a_wide_clinical_table():
    X, y = cohort(1700, lambda X, factor: X[:, 100])
    wide, fit = (
        LateFusion(0).fit(x[:200], y[:200], ["clinical"] * x.shape[1])
        for x in (X[:, :150], X[:, 100:101])
    )
    assert wide.score(X[200:, :150], y[200:]) > fit.score(X[200:, 100:101], y[200:]) - 0.02


def test_extreme_skew_hardly_matters():
    X, y, _ = planted(400)
    plain, skewed = (
        LateFusion(0).fit(x[:200], y[:200]).predict(x[200:]) for x in (X, np.exp(2 * X))
    )
    assert np.corrcoef(plain, skewed)[0, 1] > 0.9


def test_weights_and_evidence_are_those_of_summing_over_the_grid():
    X, y, truth = planted(150)
    order, grid = np.argsort(y[:, 0]), np.linspace(0, 2, 41)
    scores, (time, event) = (
        np.stack([truth, -X[:, 9], X[:, 10]])[:, order].copy(),
        y[order].T.copy(),
    )
    prior = np.exp(-2 * grid) / np.exp(-2 * grid).sum()
    weights, evidence = fit_weights(scores[:2], time, event, grid, np.stack([prior, prior]))
    joint = np.log(np.outer(prior, prior)) + [
        [log_likelihood(a * scores[0] + b * scores[1], time, event) for b in grid] for a in grid
    ]
    posterior = np.exp(joint - logsumexp(joint))
    np.testing.assert_allclose(
        weights, [posterior.sum(1) @ grid, posterior.sum(0) @ grid], atol=0.01
    )
    assert evidence == pytest.approx(logsumexp(joint), abs=0.1)


@given(st.integers(0, 999), st.lists(st.booleans(), min_size=1, max_size=6))
def test_absent_parts_follow_the_conditional_normal(seed, has):
    rng, has = np.random.default_rng(seed), np.array(has)
    covariance = np.atleast_2d(np.cov(rng.normal(size=(len(has), 12))))
    parts = rng.normal(size=len(has)) * has
    total, doubt = complete_sums(
        parts[:, None].copy(), has[:, None].copy(), np.arange(1), covariance
    )
    pull = covariance[~has][:, has] @ np.linalg.inv(covariance[has][:, has])
    left = covariance[~has][:, ~has] - pull @ covariance[has][:, ~has]
    assert doubt[0] == pytest.approx(left.sum())
    assert total[0] == pytest.approx(parts.sum() + (pull @ parts[has]).sum())


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=20))
def test_with_every_value_a_knot_the_ranks_are_exact(numbers):
    values = np.array([numbers], dtype=np.float32)
    ranks = rank_by_knots(values, np.arange(1), np.sort(values))
    np.testing.assert_allclose(ranks[0], rankdata(numbers) - 1, atol=1e-5)
