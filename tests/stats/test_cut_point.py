import numpy as np
import pytest

from moltwin.stats.cut_point import best_cut, log_rank_scores
from tests.stats.reference import cases, close


def test_cuts_and_corrected_p_values_match_maxstat(data):
    for case, table in cases(data, "maxstat.json"):
        time, event = table["time"].to_numpy(float), table["event"].to_numpy(bool)
        found = best_cut(table[case["marker"]], time, event)
        close(log_rank_scores(time, event)[:10], case["logrank_scores_first10"])
        close(found.cuts, case["cuts"])
        close(found.statistics, case["statistics"])
        close([found.cut, found.statistic], [case["cutpoint"], case["statistic"]])
        theirs = [case["p"]["Lau92"], case["p"]["Lau94"]]
        assert [found.lausen_1992, found.lausen_1994] == pytest.approx(theirs, rel=1e-4, abs=0)
        assert found.permutation_p_value() == pytest.approx(case["p"]["condMC"], abs=0.02)


def test_the_correction_holds_on_noise_where_the_minimum_does_not():
    rng = np.random.default_rng(0)
    draws = rng.random((400, 3, 120))
    cuts = [best_cut(marker, time, chance < 0.7) for marker, time, chance in draws]
    assert np.mean([found.p_value < 0.05 for found in cuts]) < 0.07
    assert np.mean([found.uncorrected_p_value < 0.05 for found in cuts]) > 0.25


def test_one_cut_needs_no_correction_and_some_markers_have_none():
    time, event = np.arange(1.0, 41), np.ones(40)
    found = best_cut(time > 15, time, event)
    assert found.p_value == found.uncorrected_p_value
    assert best_cut(time > 38, time, event) is None
    assert best_cut(event, time, event) is None
    assert best_cut(time, time, 0 * event) is None
