import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from moltwin.groups.comparisons import compare_groups
from moltwin.stats.log_rank import log_rank


def test_numbers_match_scipy():
    groups = pd.Series([*"a" * 12, *"b" * 7, *"c" * 20, None])
    x = pd.Series(np.random.default_rng(0).normal(size=40)) + (groups == "b")
    x[0] = np.nan
    samples = [x[groups == name].dropna() for name in "abc"]
    rows = compare_groups(x.to_frame("x"), groups)
    assert rows["test"].tolist() == ["ANOVA", *["Tukey-Kramer"] * 3]
    pairs = stats.tukey_hsd(*samples).pvalue[np.triu_indices(3, 1)]
    assert_allclose(rows["p_value"], [stats.f_oneway(*samples).pvalue, *pairs])
    (row,) = compare_groups(x.to_frame("x"), groups[groups != "c"]).itertuples()
    assert row.p_value == pytest.approx(stats.ttest_ind(*samples[:2], equal_var=False).pvalue)
    assert row.difference == pytest.approx(samples[0].mean() - samples[1].mean())


def test_categories_get_fishers_test():
    groups = pd.Series([*"aaaabbbbcccc"])
    table = pd.DataFrame({"sex": [*"MMMM", *["female"] * 8], "same": 1, "empty": np.nan})
    # Of the 495 ways to place four men, three put them all in one group; of two groups, 2 in 70.
    assert compare_groups(table, groups)["p_value"].item() == pytest.approx(3 / 495, abs=0.003)
    assert compare_groups(table, groups[:8])["p_value"].item() == pytest.approx(2 / 70)


def test_one_early_death_is_as_likely_as_its_rank():
    test = log_rank(np.arange(1, 41), np.ones(40), np.arange(40) == 0)
    assert test.asymptotic_p_value < 1e-9
    assert test.p_value == pytest.approx(1 / 40, abs=0.005)


def test_a_tiny_group_does_not_hide_a_difference_between_large_ones():
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], [40, 40, 1])
    time = rng.exponential(np.where(group == 0, 1, 4))
    assert log_rank(time, np.ones(81), group, strata=np.arange(81) % 2).p_value < 0.001
