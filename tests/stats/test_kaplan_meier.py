import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines.statistics import pairwise_logrank_test

from moltwin import InputError
from moltwin.plots.kaplan_meier import survival_curves
from moltwin.stats.intervals import Z_95
from moltwin.stats.kaplan_meier import kaplan_meier
from moltwin.stats.log_rank import log_rank, pairwise_log_rank
from tests.stats.reference import cases, close


def test_curves_match_r(data):
    for case, table in cases(data, "survfit.json"):
        labels = table[case["by"]].astype(str) if case["by"] else np.full(len(table), "all")
        for group in case["groups"]:
            rows = table[labels == str(group["group"])]
            curve = kaplan_meier(rows["time"], rows["event"], interval=case["conf_type"])
            assert (curve.n_patients, curve.n_events) == (group["n"], group["events"])
            median = curve.median
            theirs = [group[name] for name in ("median", "median_lower", "median_upper")]
            close([median.estimate, median.low, median.high], theirs)
            mean = curve.restricted_mean(group["rmst_horizon"], extend=True)
            close(
                [mean.estimate, (mean.high - mean.estimate) / Z_95],
                [group["rmst"], group["rmst_se"]],
            )
            names = ("at_risk", "survival", "se", "lower", "upper", "nelson_aalen")
            expected = np.array([group[name] for name in names], dtype=float)
            expected[3:5, expected[1] == 1] = 1  # R's log-log limits can be empty before any event
            close(curve.at(group["times"], extend=True).T, expected)


def test_log_rank_matches_r(data):
    for case, table in cases(data, "survdiff.json"):
        strata = table[case["strata"]] if case["strata"] else None
        test = log_rank(
            table[case["time"]], table["event"], table[case["by"]], strata=strata, rho=case["rho"]
        )
        close(test.observed.rename(str)[case["groups"]], case["observed"])
        close(test.expected.rename(str)[case["groups"]], case["expected"])
        close([test.statistic, test.df], [case["chisq"], case["df"]])
        close(test.asymptotic_p_value, case["p"])


def test_pairs_match_lifelines():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=90)
    time, event = np.ceil(rng.exponential(5 + 4 * group)), rng.random(90) < 0.7
    pairs = pairwise_log_rank(time, event, group)
    close(pairs["p_value"], pairwise_logrank_test(time, group, event).p_value)
    scaled = np.sort(pairs["p_value"]) * 3 / [1, 2, 3]
    close(np.sort(pairs["q_value"]), [scaled[k:].min() for k in range(3)])


def test_survival_past_the_follow_up_is_unknown_unless_everyone_died():
    open_ended, ended = kaplan_meier([1, 2], [1, 0]), kaplan_meier([1, 2], [0, 1])
    close(open_ended.at([0, 2, 3])["survival"], [1, 0.5, np.nan])
    assert open_ended.at(3, extend=True)["survival"].item() == 0.5
    assert np.isnan(open_ended.restricted_mean(3).estimate)
    assert ended.at(3)["survival"].item() == 0
    assert ended.restricted_mean(3).estimate == 2


@given(st.lists(st.integers(0, 6), min_size=1, max_size=20))
def test_without_censoring_the_curve_is_the_share_alive(times):
    curve = kaplan_meier(times, np.ones(len(times)))
    close(curve.at(range(8))["survival"], [np.mean(np.array(times) > t) for t in range(8)])
    close(
        [curve.median.estimate, curve.restricted_mean(9).estimate],
        [np.median(times), np.mean(times)],
    )


@pytest.mark.parametrize(("event", "groups"), [([0, 0, 0], "aab"), ([1, 1, 0], "aaa")])
def test_nothing_to_compare_is_no_evidence(event, groups):
    test = log_rank([0, 1, 2], event, list(groups))
    assert (test.statistic, test.df, test.p_value) == (0, 0, 1)


def test_a_missing_group_names_the_patient():
    with pytest.raises(InputError, match="group is missing for 'P2'"):
        log_rank([1, 2], [1, 1], pd.Series(["a", None], ["P1", "P2"]))


def test_the_plot_counts_those_at_risk_under_each_tick():
    time = np.arange(60.0)
    figure = survival_curves({"_all": kaplan_meier(time, time % 2)})
    axes, table = figure.axes
    counts = {text.get_position()[0]: int(text.get_text()) for text in table.texts}
    assert counts == {tick: 60 - tick for tick in axes.get_xticks()}
    assert [text.get_text() for text in figure.legends[0].texts] == ["_all: 30 events"]
