import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import t
from statsmodels.stats.meta_analysis import combine_effects

from moltwin.stats.intervals import UNDEFINED, Z_95, Interval
from moltwin.stats.logistic import logistic
from moltwin.stats.meta_analysis import pool_intervals, random_effects

ESTIMATES = np.array([0.1, 0.9, 0.45, -0.2, 0.6, 0.3])
ERRORS = np.array([0.15, 0.2, 0.1, 0.3, 0.25, 0.12])


def test_with_equal_errors_every_estimator_agrees_with_statsmodels():
    errors = np.full(6, 0.2)
    own, peer = random_effects(ESTIMATES, errors), combine_effects(ESTIMATES, errors**2, use_t=True)
    assert own.tau_squared == pytest.approx(peer.tau2, rel=1e-5)
    assert [own.mean.low, own.mean.high] == pytest.approx(peer.conf_int()[3], rel=1e-5)
    reach = t.ppf(0.975, 4) * np.sqrt(peer.tau2 + peer.var_hksj_re)
    assert own.prediction.high - own.mean.estimate == pytest.approx(reach, rel=1e-5)


def test_unequal_errors_solve_the_reml_equation_and_match_weighted_least_squares():
    own = random_effects(ESTIMATES, ERRORS)
    w = 1 / (ERRORS**2 + own.tau_squared)
    peer = sm.WLS(ESTIMATES, np.ones(6), w).fit()
    assert [own.mean.low, own.mean.high] == pytest.approx(peer.conf_int()[0])
    solved = w**2 @ (peer.resid**2 - ERRORS**2) / (w @ w) + 1 / w.sum()
    assert own.tau_squared == pytest.approx(solved, rel=1e-5)
    assert own.i_squared == pytest.approx(combine_effects(ESTIMATES, ERRORS**2).i2)


def test_cohorts_that_agree_exactly_do_not_give_a_narrow_interval():
    pooled = random_effects(np.full(4, 0.7), np.full(4, 0.2))
    assert (pooled.tau_squared, pooled.i_squared) == (0, 0)
    assert pooled.mean.high == pytest.approx(0.7 + Z_95 * 0.1)


def test_intervals_are_pooled_on_the_logit_scale():
    limits = expit(ESTIMATES[:, None] + np.outer(ERRORS, [0, -Z_95, Z_95]))
    pooled = pool_intervals([UNDEFINED, *(Interval(*row) for row in limits)], "logit")
    assert pooled.mean.low == pytest.approx(expit(random_effects(ESTIMATES, ERRORS).mean.low))
    assert pooled.weights[0] == 0
    perfect, fair = Interval(1.0, 0.6, 1.0), Interval(0.7, 0.6, 0.8)
    assert 0.7 < pool_intervals([perfect, fair], "logit").mean.estimate < 1
    assert pool_intervals([perfect], "logit").mean == perfect


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(0.01, 2)), min_size=3, max_size=9))
def test_the_mean_lies_among_the_estimates_and_prediction_is_wider(rows):
    estimates, errors = np.transpose(rows)
    pooled = random_effects(estimates, errors)
    assert estimates.min() - 1e-9 <= pooled.mean.estimate <= estimates.max() + 1e-9
    assert pooled.prediction.low < pooled.mean.low < pooled.mean.high < pooled.prediction.high


def test_logistic_regression_matches_statsmodels_and_marks_separation():
    rng = np.random.default_rng(0)
    terms = np.column_stack([rng.normal(size=80), np.ones(80)])
    labels = (rng.random(80) < expit(terms[:, 0])).astype(float)
    peer = sm.Logit(labels, terms).fit(disp=False)
    np.testing.assert_allclose(logistic(terms, labels, np.ones(80)), [peer.params, peer.bse], 1e-6)
    separating = np.column_stack([labels * (np.arange(80) < 20), terms])
    assert np.isnan(logistic(separating, labels, np.ones(80))[0]).tolist() == [True, False, False]
