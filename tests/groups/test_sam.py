import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import moltwin as mt
from moltwin.groups.markers import kruskal_wallis
from moltwin.groups.sam import multiclass_d, sam


@pytest.fixture(scope="module")
def golub(data):
    folder = data / "reference"
    values = np.log2(pd.read_csv(folder / "golub_expression.csv", index_col=0).T)
    samples = pd.read_csv(folder / "golub_samples.csv", index_col=0).loc[values.index]
    theirs = pd.read_csv(folder / "samr_statistics.csv", index_col=0)
    return values, samples, theirs, json.loads((folder / "samr.json").read_text())


def test_statistics_and_false_discovery_rates_match_r(golub):
    values, samples, theirs, reference = golub
    deltas = pd.DataFrame(reference["delta_table"])
    found = sam(values, samples["diagnosis"] == "AML", deltas=deltas["delta"])
    assert found.s0 == pytest.approx(reference["s0"], rel=1e-9)
    assert_allclose(found.table[["d", "se"]], theirs[["d", "se"]], rtol=1e-7, atol=1e-9)
    assert_allclose(2 ** found.table["difference"], theirs["fold_change"], rtol=1e-6)
    # R drew 100 other permutations.
    assert found.pi0 == pytest.approx(reference["pi0"], abs=0.03)
    assert_allclose(found.deltas["called"], deltas["called"], rtol=0.1)
    assert_allclose(found.deltas["median_fdr"], deltas["median_fdr"], rtol=0.25)


def test_the_statistic_for_all_groups_matches_r(golub):
    values, samples, theirs, reference = golub
    theirs = theirs["d_multiclass"].dropna()
    d, s0 = multiclass_d(values[theirs.index], samples["cell"].fillna("AML"))
    assert s0 == pytest.approx(reference["s0_multiclass"], rel=1e-9)
    assert_allclose(d, theirs, rtol=1e-7)


@given(st.integers(0, 1000))
def test_with_gaps_the_statistics_are_those_of_the_known_values(seed):
    rng = np.random.default_rng(seed)
    values, codes = rng.normal(1e4, size=(18, 3)).round(1), np.arange(18) % 3
    values[rng.integers(18, size=3), rng.integers(3, size=3)] = np.nan
    table = sam(pd.DataFrame(values), codes == 0, permutations=1, runner=mt.Runner(1)).table
    t = stats.ttest_ind(values[codes == 0], values[codes != 0], nan_policy="omit").statistic
    assert_allclose(table["difference"] / table["se"], t, atol=1e-8)
    kruskal = stats.kruskal(*(values[codes == k] for k in range(3)), nan_policy="omit")
    assert_allclose(kruskal_wallis(values, codes), kruskal.pvalue)


@pytest.mark.parametrize("size", [3, 15])
def test_noise_with_long_tails_seldom_has_a_marker(size):
    rng = np.random.default_rng(size)
    tables = (pd.DataFrame(rng.lognormal(size=(30, 200))) for _ in range(30))
    least = [sam(t, np.arange(30) < size, permutations=200).table["q_value"].min() for t in tables]
    assert np.mean(np.array(least) < 0.05) <= 0.15


def test_planted_features_are_found_whatever_the_workers():
    values = np.random.default_rng(0).normal(size=(40, 500))
    values[:15, :20] += 2.5
    one, two = (sam(pd.DataFrame(values), np.arange(40) < 15, runner=mt.Runner(n)) for n in (1, 2))
    pd.testing.assert_frame_equal(one.table, two.table)
    called = one.table["q_value"] < 0.05
    assert called[:20].all()
    assert called[20:].sum() <= 3


def test_constant_features_are_no_evidence():
    table = sam(pd.DataFrame(np.full((6, 2), 0.1)), np.arange(6) < 3).table
    assert (table["d"] == 0).all()
    assert (table[["p_value", "q_value", "sam_q_value"]] == 1).all(axis=None)
