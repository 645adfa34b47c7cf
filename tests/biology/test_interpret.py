import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances

import moltwin as mt
from moltwin.biology.patient_map import distances
from tests.conftest import cohort_of, planted_tables

SETS = {f"<u>{k}": [f"gene{5 * k + i}" for i in range(5)] for k in range(14)}
KINDS = np.arange(60) % 3


def searched(cohort, **options):
    return mt.search(cohort, cv="4x1", nested=False, **options)


@pytest.fixture(scope="module")
def found():
    """Five genes carry the risk, and sixty others make three kinds of patient."""
    tables = planted_tables()
    tables["rna"].iloc[:, 10:] += 3 * (KINDS[:, None] == np.arange(60) % 3)
    cohort = cohort_of(tables)
    result = searched(cohort, analytes="rna")
    return cohort, result, mt.interpret(result, cohort, SETS)


def test_the_planted_set_and_clusters_are_found(found):
    cohort, _, biology = found
    assert biology.enriched == ["<u>0"]
    planted = biology.network.query("gene_set == '<u>0'")
    assert (planted["correlation"] > 0.4).all()
    assert (planted["frequency"] == 1).all()
    clusters = biology.patient_map.patients["cluster"]
    assert adjusted_rand_score(KINDS, clusters) == 1
    tests = biology.patient_map.comparisons.query("variable == 'age (clinical)'")
    ages = [cohort.clinical["age"][clusters == k] for k in (1, 2, 3)]
    assert tests["test"].tolist() == ["ANOVA", *["Tukey-Kramer"] * 3, *["t"] * 3]
    assert tests["p_value"].iloc[0] == pytest.approx(stats.f_oneway(*ages).pvalue)


def test_the_map_is_seeded_and_reads_no_outcome(found):
    cohort, _, biology = found
    clinical = cohort.clinical.iloc[::-1].set_axis(cohort.patients)
    other = mt.Cohort(clinical, cohort.analytes)
    again = mt.interpret(searched(other, analytes="rna", endpoint="status"), other, SETS)
    maps = [each.patient_map.patients.drop(columns="outcome") for each in (biology, again)]
    pd.testing.assert_frame_equal(*maps)
    best = again.features.iloc[0]
    expected = stats.spearmanr(again.values.iloc[:, 0], clinical["os_event"])
    assert best["correlation"] == pytest.approx(expected.statistic)


def test_distances_use_only_shared_analytes():
    rng = np.random.default_rng(0)
    rna, protein, has = rng.normal(size=(5, 4)), rng.normal(size=(3, 4)), np.arange(4) > 0
    apart = distances([(rna, np.ones(4, bool)), (protein * has, has)])
    np.testing.assert_allclose(apart[0], cosine_distances(rna.T)[0])
    np.testing.assert_allclose(apart[1, 1:], cosine_distances(np.r_[rna, protein].T)[1, 1:])


def test_the_report(found, tmp_path):
    cohort, result, biology = found
    page = mt.write_report(result, tmp_path, biology=biology).read_text(encoding="utf-8")
    assert "picked on\nthe outcome" in page
    assert "distinct in the features" in page
    assert "<u>" not in page
    assert len([*(tmp_path / "biology").glob("*.svg")]) == 4
    other = mt.interpret(result, cohort, {"one": SETS["<u>1"]})
    with pytest.raises(mt.InputError, match="--overwrite"):
        mt.write_report(result, tmp_path, biology=other)
    with pytest.raises(mt.InputError, match="other data"):
        mt.interpret(result, cohort.take(cohort.patients[1:]), SETS)


def test_the_search_command_takes_gene_sets(command, folder, tmp_path):
    gmt, out = tmp_path / "sets.gmt", tmp_path / "out"
    asked = "search", folder, "--analytes", "rna", "--cv", "4x1", "--no-nested", "--out", out
    refused = command(*asked, "--gene-sets", gmt)
    assert (refused.code, "no such file" in refused.err, out.exists()) == (2, True, False)
    gmt.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    ran = command(*asked, "--gene-sets", gmt)
    assert ran.code == 0, ran.err
    assert pd.read_csv(out / "biology" / "gene_sets.csv")["gene_set"][0] == "<u>0"
    assert "The biology behind the winner" in (out / "report.html").read_text(encoding="utf-8")


def test_a_winner_without_genes(cohort, tmp_path):
    result = searched(cohort, analytes="protein,clinical", endpoint="18m")
    biology = mt.interpret(result, cohort, SETS)
    assert biology.notes == ["10 patients are not on the map: they have none of its analytes."]
    page = mt.write_report(result, tmp_path, biology=biology).read_text(encoding="utf-8")
    assert "there is no network" in page
    assert "not evidence of subtypes" in page
