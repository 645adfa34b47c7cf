import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from moltwin.stats.censoring import horizon_labels, horizon_weights
from moltwin.stats.curves import calibration_groups, mean_roc
from moltwin.stats.intervals import metric_interval, paired_difference
from moltwin.stats.metrics import HeldOut, tally


def held_out(labels, weights=None, folds=None, patients=None):
    n = len(labels)
    return HeldOut(
        np.arange(n) if patients is None else patients,
        np.zeros(n, dtype=int) if folds is None else folds,
        np.asarray(labels, dtype=float),
        np.ones(n) if weights is None else weights,
        0.25,
    )


@given(st.integers(0, 999))
def test_weighted_metrics_match_scikit_learn_with_ties_and_gaps(seed):
    rng = np.random.default_rng(seed)
    y, weights = np.arange(40) % 2, rng.uniform(1, 3, 40)
    scores = (y + rng.normal(size=40) - 0.5).round(1)
    scores[:5] = np.nan
    known, s, kw = y[5:], scores[5:], {"sample_weight": weights[5:]}
    expected = {
        "auc": metrics.roc_auc_score(known, s, **kw),
        "accuracy": metrics.accuracy_score(known, s > 0, **kw),
        "ppv": metrics.precision_score(known, s > 0, **kw),
        "sensitivity": metrics.recall_score(known, s > 0, **kw),
        "specificity": metrics.recall_score(known, s > 0, pos_label=0, **kw),
        "brier": metrics.brier_score_loss(known, expit(s), **kw),
    }
    for name, value in expected.items():
        interval = metric_interval(name, scores, held_out(y, weights))
        assert interval.estimate == pytest.approx(value)
        assert 0 <= interval.low <= interval.estimate <= interval.high <= 1


def test_auc_ignores_shifts_between_folds():
    y, folds = np.arange(40) % 2, np.arange(40) // 10
    assert tally("auc", (y + 100.0 * folds)[None], held_out(y, folds=folds)).estimate == 1


@pytest.mark.parametrize("right", [0, 13, 30, 40])
def test_pooled_accuracy_has_wilsons_interval(right):
    interval = metric_interval(
        "accuracy", np.where(np.arange(40) < right, 1.0, -1), held_out(np.ones(40))
    )
    wilson = stats.binomtest(right, 40).proportion_ci(method="wilson")
    assert (interval.low, interval.high) == pytest.approx(tuple(wilson))


def test_a_perfect_auc_on_few_patients_is_still_uncertain():
    y = np.arange(20) % 2
    assert metric_interval("auc", y * 1.0, held_out(y, folds=np.arange(20) // 4)).low < 0.8


def test_pooled_auc_difference_has_delongs_variance():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    a, b = y + rng.normal(size=(2, 400))
    wins = (a[y == 1, None] > a[y == 0]) * 1.0 - (b[y == 1, None] > b[y == 0])
    error = np.sqrt(wins.mean(0).var(ddof=1) / 200 + wins.mean(1).var(ddof=1) / 200)
    difference = paired_difference("auc", a, b, held_out(y))
    assert difference.estimate == pytest.approx(wins.mean())
    assert difference.high - difference.estimate == pytest.approx(1.96 * error, rel=0.01)


def test_repeated_folds_get_nadeau_and_bengios_width():
    rng = np.random.default_rng(1)
    y, folds = np.arange(300) % 2, np.arange(300) // 20
    a, b = y + rng.normal(size=(2, 300))
    gaps = [
        metrics.roc_auc_score(y[folds == f], a[folds == f])
        - metrics.roc_auc_score(y[folds == f], b[folds == f])
        for f in range(15)
    ]
    reach = stats.t.ppf(0.975, 14) * np.sqrt((1 / 15 + 1 / 4) * np.var(gaps, ddof=1))
    entries = held_out(y, folds=folds, patients=np.arange(300) % 100)
    assert paired_difference("auc", a, b, entries).low == pytest.approx(np.mean(gaps) - reach)


def test_curves_of_a_calibrated_model():
    rng = np.random.default_rng(2)
    scores = rng.normal(size=5000) * 2
    entries = held_out(rng.random(5000) < expit(scores), folds=np.arange(5000) % 5)
    x, y = mean_roc(scores, entries).to_numpy().T
    assert np.trapezoid(y, x) == pytest.approx(
        metric_interval("auc", scores, entries).estimate, abs=0.003
    )
    groups = calibration_groups(scores, entries)
    np.testing.assert_allclose(groups["observed"], groups["predicted"], atol=0.06)


@given(st.integers(0, 999))
def test_weighted_event_rate_is_kaplan_meiers_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(0, 12, 80).astype(float), rng.random(80) < 0.6
    labels, weights = horizon_labels(time, event, 6), horizon_weights(time, event, 6)
    assert weights.sum() == pytest.approx(80)
    expected = 1 - KaplanMeierFitter().fit(time, event).predict(6)
    assert np.nansum(labels * weights) / 80 == pytest.approx(expected)


def test_the_horizon_auc_matches_timeroc(data):
    for case in json.loads((data / "reference/time_auc.json").read_text())["cases"]:
        table = pd.read_csv(data / "reference" / case["data"])
        follow_up = table["time"].to_numpy(float), table["event"].to_numpy(bool)
        for horizon, expected in zip(case["times"], case["timeroc_auc"], strict=True):
            entries = held_out(
                horizon_labels(*follow_up, horizon), horizon_weights(*follow_up, horizon)
            )
            auc = metric_interval("auc", table[case["marker"]].to_numpy(float), entries)
            assert auc.estimate == pytest.approx(expected, abs=1e-6)
