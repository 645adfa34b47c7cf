"""Tumours against normal tissue, checked against SciPy and PyDESeq2."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import moltwin as mt
from moltwin.prepare.deseq import wald
from moltwin.prepare.rank_tests import mann_whitney, signed_rank
from moltwin.report.methods import methods
from tests.conftest import cohort_of
from tests.prepare.planted import count_tables, draw_counts, framed, prepared


def two_sided(z):
    return 2 * stats.norm.sf(np.abs(z))


@given(st.integers(0, 999), st.integers(20, 50))
def test_rank_tests_equal_scipys_with_ties_and_gaps(seed, n):
    rng = np.random.default_rng(seed)
    first, second = (4 * rng.normal([[[0.4]], [[0]]], 1, (2, 4, n))).round().astype(np.float32)
    first[rng.random(first.shape) < 0.1] = second[rng.random(first.shape) < 0.1] = np.nan
    options = {"axis": 1, "nan_policy": "omit", "method": "asymptotic"}
    unpaired = stats.mannwhitneyu(first.astype(float), second[:, 5:].astype(float), **options)
    assert two_sided(mann_whitney(first, second[:, 5:])) == pytest.approx(unpaired.pvalue)
    paired = stats.wilcoxon((first - second).astype(float), alternative="greater", **options)
    assert stats.norm.sf(signed_rank(first, second)) == pytest.approx(paired.pvalue)


def pydeseq2_z(counts, n_tumours):
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    counts = framed(counts).astype(int)
    groups = pd.DataFrame(
        {"g": np.where(np.arange(len(counts)) < n_tumours, "t", "n")}, counts.index
    )
    with warnings.catch_warnings(action="ignore"):
        data = DeseqDataSet(counts=counts, metadata=groups, design="~g", quiet=True, n_cpus=1)
        data.deseq2()
        test = DeseqStats(data, ["g", "t", "n"], quiet=True, n_cpus=1)
        test.summary()
    return test.results_df["stat"].where(test.results_df["pvalue"].notna()).to_numpy()


@pytest.mark.parametrize(("tumours", "normals"), [(30, 12), (6, 5)])
def test_the_wald_statistic_is_pydeseq2s_outliers_included(tumours, normals):
    rng, n = np.random.default_rng(0), tumours + normals
    means = np.tile(np.exp(rng.uniform(1.5, 8, 150)), (n, 1))
    means[:tumours] *= rng.lognormal(0, 0.5, 150)
    counts = draw_counts(rng, means, rng.lognormal(0, 0.4, n))
    counts[1, :2] = 200 * counts[:, :2].mean(axis=0).round()
    ours = wald(counts.T, tumours, np.ones(n))
    np.testing.assert_allclose(ours, pydeseq2_z(counts, tumours), rtol=0.02, atol=0.02)


def test_the_papers_rna_recipe_step_by_step():
    rng = np.random.default_rng(0)
    levels = np.exp(rng.uniform(3, 8, 2600))
    change = np.r_[np.ones(600), np.exp(1.5 * rng.choice([-1, 1], 2000))]
    tumours = framed(draw_counts(rng, levels * change, rng.lognormal(0, 0.3, 40)))
    normals = framed(draw_counts(rng, levels, rng.lognormal(1, 0.3, 30)), "GTEX")
    tumours.iloc[9:, -1], normals.iloc[7:, -2] = 1, 1  # counted in under a quarter
    for test in ("deseq2", "mann-whitney"):
        saved, values = prepared(tumours, "rna", normals, paper=True, normal_test=test)
        assert len(saved.columns) == 2000
        assert tumours.columns[600:-2].isin(saved.columns).mean() > 0.98
        assert not tumours.columns[-2:].isin(saved.columns).any()
    reference = tumours[saved.reference]
    depth = (reference / stats.gmean(reference.where(reference > 0), nan_policy="omit")).median(
        axis=1
    )
    logs = np.log10(1 + tumours[saved.columns].where(tumours >= 2, 0).div(depth, axis=0))
    np.testing.assert_allclose(values * saved.scaling.sd + saved.scaling.mean, logs, atol=1e-4)

    by_variance = prepared(tumours, "rna", paper=True)[0]
    logs = np.log10(1 + tumours.iloc[:, :-1].where(tumours >= 2, 0).div(depth, axis=0))
    assert set(by_variance.columns) == set(logs.var().nlargest(2000).index)


def test_real_pairs_keep_the_proteins_that_scipy_finds_higher_in_tumours(data):
    protein = mt.read(data / "cohorts" / "cptac_coad_pairs").analytes["protein"]
    tumours, normals = (t.iloc[:, :500].astype(np.float32) for t in (protein.table, protein.normal))
    usable = tumours.loc[:, (tumours.isna().mean() <= 0.25) & (tumours.var(ddof=0) >= 0.1)]
    options = {"nan_policy": "omit", "method": "asymptotic"}

    differences = (usable - normals[usable.columns]).astype(float)
    higher = stats.wilcoxon(differences, alternative="greater", **options).pvalue < 0.025
    assert prepared(tumours, "protein", normals, paper=True)[0].columns == [*usable.columns[higher]]

    strangers = normals.add_prefix("donor", axis=0)
    differ = stats.mannwhitneyu(usable, normals[usable.columns], **options).pvalue < 0.05
    assert prepared(tumours, "protein", strangers, paper=True)[0].columns == [
        *usable.columns[differ]
    ]
    assert 20 < higher.sum() < differ.sum() < usable.shape[1]


@pytest.mark.parametrize(
    ("normals", "options", "method", "note"),
    [
        (60, {"paper": True}, "60 normal samples by DESeq2", None),
        (60, {"normal_test": "Mann Whitney"}, "by the Mann-Whitney test", None),
        (60, {"paper": True, "normal_test": "none"}, "2,000 by variance", None),
        (4, {"paper": True}, "2,000 by variance", "rna has fewer than 5 normal samples"),
        (60, {}, "depth (median of ratios), taken as log2(x + 1), aligned", None),
    ],
)
def test_the_result_says_what_was_done(normals, options, method, note):
    tables = count_tables(genes=2100)
    tables["rna_normal"] = tables["rna_normal"].head(normals)
    quick = {"models": "svm", "cv": "3x1", "nested": False, "analytes": "rna"}
    result = mt.search(cohort_of(tables), **quick, **options)
    assert method in methods(result)
    assert [n[: len(note or "")] for n in result.notes if "normal" in n] == [note] * bool(note)


def test_deseq2_is_not_run_on_logarithms_and_an_unknown_test_is_refused(tables):
    cohort = cohort_of(tables | {"rna_normal": tables["rna"].iloc[::-1] * 0.9})
    notes = mt.fit(cohort, normal_test="deseq2").details["notes"]
    assert "DESeq2 needs RNA counts, so rna had the Mann-Whitney test instead." in notes
    with pytest.raises(mt.InputError, match="Did you mean 'deseq2'"):
        mt.fit(cohort, normal_test="deseq")
