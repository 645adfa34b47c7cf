import io
import json

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort.outcomes import Survival
from moltwin.enrichment.levels import outcome_scores
from moltwin.report.enrichment import enrichment_verdict
from moltwin.stats.log_rank import log_rank
from tests.conftest import cohort_of

SETS = {f"<b>{k}": [f"gene{5 * k + i}" for i in range(5)] for k in range(14)}
PLANTED = "<b>0"


@pytest.fixture
def gmt(tmp_path):
    lines = ("\t".join([name, "", *genes]) for name, genes in SETS.items())
    (tmp_path / "sets.gmt").write_text("\n".join(lines))
    return tmp_path / "sets.gmt"


@pytest.mark.parametrize(
    ("question", "sign"),
    [
        ({}, 1),
        ({"endpoint": "18m"}, 1),
        ({"outcome": "size"}, -1),
        ({"outcome": "kind", "positive": "small", "where": "kind != 'middle'"}, 1),
    ],
)
def test_every_kind_of_outcome_finds_the_planted_set(tables, question, sign):
    size = -tables["rna"].iloc[:, :5].mean(axis=1)
    kind = pd.qcut(size, 3, ["small", "middle", "large"]).astype(str)
    tables["clinical"] = tables["clinical"].assign(size=size, kind=kind)
    result = mt.enrich(cohort_of(tables), gene_sets=SETS, min_size=5, permutations=200, **question)
    best = result.table.set_index("gene_set").loc[PLANTED]
    assert best["es"] == pytest.approx(sign)
    assert best["p_value"] < 0.05
    for (name, curve), row in zip(result.curves.items(), result.table.itertuples(), strict=False):
        assert (name, max(curve["running_sum"], key=abs)) == (row.gene_set, pytest.approx(row.es))
    assert result.patients == (40 if "where" in question else 60)
    sure = (result.table["q_value"] < 0.05).sum()
    assert (f"{sure} remain" if sure else "None remains") in enrichment_verdict(result)[1]


def test_outcome_scores_are_those_of_the_log_rank_test(tables):
    data = tables["clinical"].iloc[:, :2].round().set_axis(["time", "event"], axis="columns")
    outcome, group = Survival("survival", "", (), data), np.arange(60) % 2
    test = log_rank(outcome.time, outcome.event, group)
    assert outcome_scores(outcome) @ group == pytest.approx((test.observed - test.expected)[1])


def test_depth_is_not_taken_for_expression():
    rng = np.random.default_rng(0)
    deep, ids = np.arange(20) < 10, [f"P{i}" for i in range(20)]
    counts = rng.poisson(np.outer(1 + 3 * deep, np.r_[np.full(200, 300), np.full(30, 0.1)]))
    analytes = {"rna": pd.DataFrame(counts, ids).add_prefix("gene")}
    cohort = mt.Cohort(pd.DataFrame({"deep": 1 * deep}, ids), analytes)
    result = mt.enrich(cohort, gene_sets=SETS, outcome="deep", min_size=5, permutations=20)
    assert len(result.genes) == 200
    assert abs(result.genes["score"].mean()) < 0.005


def test_a_sparse_model_is_judged_against_all_that_was_measured(cohort):
    model = mt.fit(cohort, model="l1_svm", analytes="rna", endpoint="status")
    assert len(model.inputs["rna"].columns) < 40
    result = mt.enrich(cohort, model=model, gene_sets=SETS, top=4)
    assert (len(result.genes), result.genes["listed"].sum()) == (70, 4)
    np.testing.assert_allclose(result.table["expected"], 5 * 4 / 70)
    same = mt.enrich(model=model, background=cohort.table("rna").columns, gene_sets=SETS, top=4)
    pd.testing.assert_frame_equal(same.table, result.table)
    with pytest.raises(mt.InputError, match="training cohort"):
        mt.enrich(model=model, gene_sets=SETS)


def test_the_command_on_a_list_and_a_ranking(command, folder, gmt, tmp_path):
    (genes := tmp_path / "genes.txt").write_text("GENE0, gene1, gene2, gene3, XIST")
    out = tmp_path / "out"
    ran = command("enrich", folder, "--genes", genes, "--gene-sets", gmt, "--out", out)
    assert pd.read_csv(io.StringIO(ran.out)).loc[0, "genes"] == "gene0 gene1 gene2 gene3"
    assert "'XIST'" in ran.err
    assert json.loads((out / "summary.json").read_text())["discoveries"] == [PLANTED]
    (ranks := tmp_path / "a.rnk").write_text("".join(f"gene{k}\t{35 - k}\n" for k in range(70)))
    ranked = ("enrich", "--ranking", ranks, "--gene-sets", gmt, "--min-size", 5, "--out", out)
    assert "--overwrite" in command(*ranked).err
    assert command(*ranked, "--overwrite").code == 0
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;13" in page
    assert "<b>13" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cohort": None}, "Give a cohort"),
        ({"cohort": None, "genes": ["gene1"]}, "--background"),
        ({"genes": ["gene1"], "outcome": "sex"}, "--outcome does not go with --genes"),
        ({"genes": ["ENSG1"]}, "same kind of identifier"),
        ({}, "the largest has 5"),
        ({"where": "os_event == 0"}, "event"),
        ({"where": "patient_id == 'P001'"}, "1 patients"),
        ({"gene_sets": "hallmark.gmt"}, "no such file"),
    ],
)
def test_refusals(cohort, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.enrich(**{"cohort": cohort, "gene_sets": SETS, **options})


def test_liver_biopsies_show_liver_metabolism(data):
    result = mt.enrich(
        mt.read(data / "cohorts" / "pdac_prince"),
        gene_sets=data / "genesets" / "h.all.v7.0.symbols.gmt",
        outcome="biopsy_site",
        positive="liver",
        permutations=100,
    )
    higher = set(result.discoveries.query("nes > 0")["gene_set"])
    assert {"HALLMARK_BILE_ACID_METABOLISM", "HALLMARK_XENOBIOTIC_METABOLISM"} <= higher
