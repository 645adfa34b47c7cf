import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from scipy.stats import false_discovery_control

from moltwin.benefit.advice import Following, advice_interaction, effect_curve, policy_values
from moltwin.benefit.contrasts import group_mean
from moltwin.benefit.subgroups import levels_of, subgroup_table
from moltwin.benefit.trial import Trial
from moltwin.stats.kaplan_meier import kaplan_meier


def trial_of(arm, y, kind="binary", **more):
    return Trial(np.empty((len(y), 0)), arm, y * 1.0, kind, kind != "binary", True, **more)


@pytest.mark.filterwarnings("ignore::lifelines.exceptions.StatisticalWarning")
def test_a_weighted_restricted_mean_holds_when_follow_up_goes_with_the_weights():
    rng = np.random.default_rng(0)
    weights = rng.choice([1.0, 5.0], 300)
    death, contact = rng.exponential(20, 300), rng.exponential(12 * weights)
    time, event = np.ceil(np.minimum(death, contact)), death <= contact
    trial = trial_of(np.ones(300, dtype=bool), time, "survival", event=event, horizon=24.0)
    found = group_mean(trial, weights)
    curve = KaplanMeierFitter().fit(time, event, weights=weights)
    assert found.value == pytest.approx(curve.survival_function_at_times(np.arange(24)).sum())
    left_out = [group_mean(trial, weights * (np.arange(300) != k)).value for k in range(300)]
    assert found.error == pytest.approx(np.std(left_out) * 299**0.5, rel=0.02)


def test_the_restricted_mean_and_its_interval_are_kaplan_meiers():
    rng = np.random.default_rng(0)
    death, lost = rng.exponential(10, (2, 500))
    time, event = np.minimum(death, lost), death < lost
    trial = trial_of(np.ones(500, bool), time, "survival", event=event, horizon=12.0)
    found, expected = group_mean(trial, np.ones(500)), kaplan_meier(time, event).restricted_mean(12)
    assert found.value == pytest.approx(expected.estimate)
    assert found.interval.low == pytest.approx(expected.low, abs=0.01)


def test_the_weighted_risk_reduction_follows_its_formula():
    rng = np.random.default_rng(1)
    arm, advised, y = rng.random((3, 400)) < [[0.5], [0.3], [0.4]]
    weights = rng.uniform(1, 3, 400)

    def risk(rows):
        return np.average(y[rows], weights=weights[rows])

    effects = [
        risk((advised == g) & (arm == g)) - risk((advised == g) & (arm != g)) for g in (0, 1)
    ]
    expected = -np.bincount(advised) @ effects / 400
    found = Following.of(trial_of(arm, y), advised, weights, 1.0)
    assert found.reduction.estimate == pytest.approx(expected)


def test_advice_that_differs_only_between_folds_is_no_interaction():
    rng = np.random.default_rng(0)
    folds, marker = np.arange(1000) % 5, rng.random(1000) < 0.5
    effects = rng.normal(size=1000) + np.where(folds < 2, 1.0, -1.0)
    assert np.isnan(advice_interaction(effects, folds >= 2, folds, 1.0))
    mixed = np.where(folds == 0, marker, folds >= 2)
    assert advice_interaction(effects, mixed, folds, 1.0) > 0.05
    assert advice_interaction(effects + marker, mixed, folds, 1.0) < 1e-6


def test_a_policys_gain_is_positive_when_it_lowers_a_risk():
    scores = np.array([[0.5, 0.5], [0.1, 0.7]]).repeat(5, axis=1)
    table = policy_values(trial_of(np.ones(10, bool), np.ones(10)), scores, scores[1] < 0.5)
    assert table["value"].tolist() == pytest.approx([0.3, 0.4, 0.5])
    assert table["gain"].tolist() == pytest.approx([0, 0.1, 0.2])


def test_the_effect_curve_of_a_perfect_ranking_is_as_derived():
    effects, folds = np.linspace(0, 1, 1000), np.arange(1000) % 2
    curve, area = effect_curve(effects, effects + 9 * folds, folds, 1.0)
    assert curve["extra"].tolist() == pytest.approx(list((1 - curve.index) / 2), abs=0.002)
    assert area.value == pytest.approx(0.25, abs=0.002)
    flat, none = effect_curve(effects, np.ones(1000), folds, 1.0)
    assert [none.value, *flat["extra"]] == pytest.approx([0] * 20)


@given(st.lists(st.sampled_from([np.nan, 0, 0, 0, -1, 1, 2, 3.5, 7, 1e6]), min_size=1, max_size=40))
def test_every_patient_with_a_value_is_in_one_level(values):
    counts = sum(levels_of(pd.Series(values, dtype=float)).values(), np.zeros(len(values)))
    assert counts.tolist() == (~np.isnan(values)).tolist()


def test_subgroups_are_corrected_over_the_covariates():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.integers(0, 2, (600, 6))).add_prefix("gene")
    effects = table["gene3"].to_numpy() + rng.normal(size=600)
    trial = trial_of(rng.random(600) < 0.5, effects, "continuous")
    rows = subgroup_table({"snv": table}, trial, effects, None)
    assert rows["benefit"][:2].tolist() == pytest.approx([0, 1], abs=0.2)
    tests = rows.drop_duplicates("covariate")
    assert tests["q_value"].tolist() == pytest.approx(false_discovery_control(tests["p_value"]))
