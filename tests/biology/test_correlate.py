import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import moltwin as mt
from moltwin.biology import correlation, pairs
from tests.conftest import write_folder

SETS = {f"s{k}": [f"g{10 * k + i}" for i in range(10)] for k in range(6)}


def assays(patients=50, images=12, genes=60, effect=2.0):
    """The first image feature rises with set 0 and falls with set 1."""
    rng = np.random.default_rng(0)
    image, rna = rng.normal(size=(patients, images)), rng.normal(size=(patients, genes))
    rna[:, :20] += effect * np.outer(image[:, 0], np.repeat([1, -1], 10))
    ids = pd.Index([f"P{i}" for i in range(patients)], name="patient_id")
    return {
        "pathology": pd.DataFrame(image, ids).add_prefix("<i>"),
        "rna": pd.DataFrame(rna, ids).add_prefix("g"),
    }


def correlated(tables, **options):
    return mt.correlate(mt.Cohort(None, tables), *tables, **options)


def test_it_matches_scipy_and_finds_the_planted_sets():
    tables = assays()
    tables["rna"] = tables["rna"].round(1)
    result = correlated(tables, gene_sets=SETS)
    for row in result.pairs.itertuples():
        expected = stats.spearmanr(tables["pathology"][row.first], tables["rna"][row.second])
        assert row.rho == pytest.approx(expected.statistic, abs=2e-6)
        assert expected.pvalue < 1e-3 or row.p_value == pytest.approx(expected.pvalue, rel=0.2)
    assert result.pairs["q_value"][0] <= 720 * result.pairs["p_value"][0]
    assert result.features.iloc[0].tolist() == ["pathology", "<i>0", 20]
    assert result.passes.loc["<i>0"].sum() == 20
    assert set(result.enriched) == {"s0", "s1"}
    each = result.enrichment_by_feature.head(2)
    assert set(each["direction"] + each["gene_set"]) == {"positives0", "negatives1"}


def test_q_values_are_benjamini_and_hochbergs():
    found = correlated(assays(images=4, genes=25)).pairs
    np.testing.assert_allclose(found["q_value"], stats.false_discovery_control(found["p_value"]))


@pytest.mark.parametrize("kept", [8, 150])
def test_tiles_and_the_cap_on_pairs_change_nothing(monkeypatch, kept):
    whole = correlated(assays())
    monkeypatch.setattr(pairs, "_TILE", 7)
    for module in (pairs, correlation):
        monkeypatch.setattr(module, "MAX_KEPT", kept)
    tiled = correlated({name: table.iloc[::-1, ::-1] for name, table in assays().items()})
    pd.testing.assert_frame_equal(tiled.features, whole.features)
    pd.testing.assert_frame_equal(tiled.pairs[:8], whole.pairs[:8], rtol=1e-3, atol=0)


def test_gaps_leave_out_those_patients():
    tables = assays(images=3, genes=20)
    tables["rna"].iloc[:20, 0] = np.nan
    row = correlated(tables).pairs.set_index(["first", "second"]).loc["<i>0", "g0"]
    expected = tables["pathology"]["<i>0"].rank().corr(tables["rna"]["g0"].rank())
    assert (row["patients"], row["rho"]) == (30, pytest.approx(expected, abs=1e-5))


@pytest.mark.parametrize("patients", [10, 20, 80])
def test_the_far_tail_is_not_overrated(patients):
    sides = [pairs.Side.of(table) for table in assays(patients, 1500, 2000, 0).values()]
    found, n_tested = pairs.tested(*sides, 1e-4)
    assert (0.8 if patients == 80 else 0) < len(found) / (1e-4 * n_tested) < 1.15


def test_rare_mutations_that_coincide_are_no_finding():
    tables = {name: 1 * (table > 2) for name, table in assays(60, 200, 200, 0).items()}
    result = correlated(tables)
    assert result.n_discoveries == 0
    best = result.pairs.iloc[0]
    counts = pd.crosstab(tables["pathology"][best["first"]], tables["rna"][best["second"]])
    assert best["p_value"] == pytest.approx(2 * stats.fisher_exact(counts, "greater").pvalue)


def test_the_command(command, tmp_path):
    folder, out = write_folder(assays(), tmp_path / "cohort"), tmp_path / "out"
    (gmt := tmp_path / "sets.gmt").write_text("\t".join(["s0", "", *SETS["s0"]]))
    options = ("--features", "<i>0,<i>1", "--gene-sets", gmt, "--out", out)
    ran = command("correlate", folder, "pathology", "rna", *options)
    assert pd.read_csv(io.StringIO(ran.out))["first"][0] == "<i>0"
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["pairs_tested"], summary["enriched"]) == (120, ["s0"])
    assert "<i>" not in (out / "report.html").read_text(encoding="utf-8")


def test_a_models_top_features(cohort):
    model = mt.fit(cohort, analytes="rna")
    result = mt.correlate(cohort, "rna", "protein", model=model, top=3)
    assert set(result.pairs["first"]) < {f"gene{k}" for k in range(5)}


def test_refusals():
    with pytest.raises(mt.InputError, match="9 patients have both"):
        correlated(assays(9))
    with pytest.raises(mt.InputError, match="No feature of rna varies"):
        correlated(assays() | {"rna": assays()["rna"] * 0})
    with pytest.raises(mt.InputError, match="--fdr"):
        correlated(assays(), fdr=5)
