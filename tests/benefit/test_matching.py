import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks.treatment_paper import matchit_cases
from moltwin.benefit.matching import match_by_nomination, match_nearest
from moltwin.benefit.propensity import fit_propensity, inverse_weights, standardised_differences


def test_logits_pairs_and_balance_equal_matchits(data):
    expected = json.loads((data / "reference" / "matchit.json").read_text())["logit"]
    cases = list(matchit_cases())
    assert len(cases) == 6
    for case, pairs, patients, logit in cases:
        assert logit == pytest.approx(expected, abs=1e-6)
        found = patients.index.to_numpy()[pairs]
        assert set(map(tuple, found)) == set(zip(case["treated"], case["control"], strict=True))
        x, arm = np.column_stack([logit, patients.iloc[:, 1:]]), patients.treatment.to_numpy(bool)
        matched = np.isin(np.arange(len(x)), pairs)
        assert standardised_differences(x, arm) == pytest.approx(case["smd_before"], abs=1e-6)
        after = standardised_differences(x, arm, matched)
        assert after == pytest.approx(case["smd_after"], abs=1e-6)


def test_the_papers_ridge_equals_scikit_learns_and_its_weights_balance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 3)) * [1, 10, 100]
    arm = rng.random(3000) < expit(x[:, 0] - 0.5)
    logit, scaled = fit_propensity(x, arm).predict(x), (x - x.mean(axis=0)) / x.std(axis=0)
    theirs = LogisticRegression(tol=1e-10).fit(scaled, arm)
    assert logit == pytest.approx(theirs.decision_function(scaled), abs=1e-5)
    assert standardised_differences(x, arm)[0] > 0.7
    assert abs(standardised_differences(x, arm, inverse_weights(expit(logit), arm))[0]) < 0.1


def test_many_idle_covariates_do_not_tell_the_arms_apart():
    x, arm = np.random.default_rng(0).normal(size=(120, 150)), np.arange(120) % 2 == 0
    assert fit_propensity(x, arm).predict(x).std() < 0.3


def test_a_confounder_among_many_idle_covariates_is_balanced():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1000))
    arm = rng.random(500) < expit(x[:, 700])
    weights = inverse_weights(expit(fit_propensity(x, arm).predict(x)), arm)
    assert standardised_differences(x, arm)[700] > 0.7
    assert abs(standardised_differences(x, arm, weights)[700]) < 0.25


def test_a_contested_control_goes_to_the_closest_nominator():
    logit, arm = np.array([0.0, 0.05, 0.06, 0.11, 3, 4]), np.array([1, 1, 0, 0, 1, 0], bool)
    assert match_by_nomination(logit, arm).tolist() == [[0, 3], [1, 2]]


def test_equal_logits_are_all_paired():
    assert len(match_by_nomination(np.zeros(1000), np.arange(1000) < 400)) == 400


@given(st.lists(st.tuples(st.integers(-20, 20), st.booleans()), min_size=2, max_size=60))
def test_pairs_are_close_and_use_nobody_twice(patients):
    logit, arm = np.array([p[0] / 20 for p in patients]), np.array([p[1] for p in patients])
    for pairs, width in [
        (match_nearest(logit, arm), 0.2 * logit.std(ddof=1)),
        (match_by_nomination(logit, arm), 0.12),
    ]:
        assert (arm[pairs] == [True, False]).all()
        assert len(np.unique(pairs)) == pairs.size
        assert (np.abs(np.diff(logit[pairs])) <= width).all()
