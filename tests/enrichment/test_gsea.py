import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moltwin as mt
from moltwin.enrichment.gsea import Ranking, gsea, score_sets
from moltwin.enrichment.membership import Membership
from moltwin.enrichment.significance import significance


def scored(scores, sets, **options):
    ranking = Ranking.of_scores(scores)
    tested = Membership.of(sets, ranking.scores.index, 1, 500)
    return score_sets(ranking, tested, **{"permutations": 10, **options}).set_index("gene_set")


def noise(patients=24, genes=300, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(patients, genes))).add_prefix("g").add_prefix("p", axis=0)
    sets = {f"s{k}": list(table.columns[15 * k : 15 * k + 15]) for k in range(genes // 15)}
    return table, np.arange(patients) < patients // 2, sets


def test_ranking_and_scores_match_r(data):
    folder = data / "reference"
    expression = np.log2(pd.read_csv(folder / "golub_expression.csv", index_col=0).T)
    is_all = (pd.read_csv(folder / "golub_samples.csv")["diagnosis"] == "ALL").to_numpy()
    expected = pd.read_csv(folder / "gsea_ranking.csv", index_col=0)["signal_to_noise"]
    scores = Ranking.of_groups(expression, is_all).scores
    np.testing.assert_allclose(scores[expected.index], expected, atol=1e-8)
    cases = json.loads((folder / "gsea.json").read_text())["cases"]
    sets = {case["name"]: case["probes"] for case in cases}
    weighted = gsea(expression, is_all, sets, permutations=10).set_index("gene_set")
    plain, ordered = scored(scores, sets, weighted=False), scores.sort_values(ascending=False).index
    for case in cases:
        row, (es, peak) = weighted.loc[case["name"]], case["weight1"].values()
        assert row["es"] == pytest.approx(es, abs=1e-9)
        assert plain.loc[case["name"], "es"] == pytest.approx(case["weight0"]["es"], abs=1e-9)
        leading = ordered[:peak] if es > 0 else ordered[peak - 1 :]
        assert set(row["leading_edge"].split()) == set(leading) & set(case["probes"])


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=2, max_size=30))
def test_tied_genes_make_one_step(genes):
    genes = pd.DataFrame([*genes, (4, False), (1, True)], columns=["score", "member"])
    genes = genes.add_prefix("g", axis=0)
    gains = genes["score"].abs() * genes["member"]
    steps = gains / gains.sum() - ~genes["member"] / (~genes["member"]).sum()
    running = steps.groupby(-genes["score"]).sum().cumsum()
    high, low = max(running.max(), 0), min(running.min(), 0)
    expected = 0 if np.isclose(high, -low) else max(high, low, key=abs)
    found = scored(genes["score"], {"set": list(genes.index[genes["member"]])})
    assert found["es"].item() == pytest.approx(expected)


def test_row_order_cannot_create_enrichment():
    scores = pd.Series(np.r_[1, np.zeros(398), -1], [f"g{k:03d}" for k in range(400)])
    sets = {"first rows": list(scores.index[1:30]), "last rows": list(scores.index[-30:-1])}
    result = mt.enrich(ranking=scores, gene_sets=sets, permutations=50)
    assert result.tied == 0.995
    assert "tied" in result.notes[0]
    assert (result.table["p_value"] == 1).all()
    with pytest.raises(mt.InputError, match="same score"):
        mt.enrich(ranking=scores * 0, gene_sets=sets)


def test_nothing_depends_on_order_or_workers():
    table, group, sets = noise()
    table, rows = table.round(), np.random.default_rng(1).permutation(len(table))
    usual = gsea(table, group, sets, permutations=60, runner=mt.Runner(1))
    backwards = {name: genes[::-1] for name, genes in reversed(sets.items())}
    mixed = gsea(table.iloc[rows, ::-1], group[rows], backwards, permutations=60)
    pd.testing.assert_frame_equal(usual, mixed, check_exact=True)
    swapped = gsea(table, ~group, sets, permutations=60)
    np.testing.assert_allclose(swapped[["nes", "p_value"]], usual[["nes", "p_value"]] * [-1, 1])


def test_planted_sets_are_found_with_their_signs_despite_gaps():
    table, group, sets = noise()
    table.loc[group, sets["s1"]] += 1.5
    table.loc[group, sets["s2"]] -= 1.5
    table = table.mask(np.random.default_rng(2).random(table.shape) < 0.1)
    found = gsea(table, group, sets, permutations=200).query("q_value < 0.05")
    assert dict(zip(found["gene_set"], np.sign(found["nes"]), strict=True)) == {"s1": 1, "s2": -1}
    one, other = table[group], table[~group]
    spreads = sum(np.maximum(part.std(), 0.2 * part.mean().abs()) for part in (one, other))
    expected = (one.mean() - other.mean()) / spreads
    np.testing.assert_allclose(Ranking.of_groups(table, group).scores[table.columns], expected)


def test_p_values_stay_fair_when_a_set_moves_together():
    table, group, sets = noise(genes=3000)
    table += np.random.default_rng(3).normal(size=(len(table), len(sets))).repeat(15, axis=1)
    found = gsea(table, group, sets, permutations=200)
    assert 0.02 < (found["p_value"] < 0.05).mean() < 0.09
    assert found["q_value"].min() > 0.05


def test_significance_by_hand():
    null = np.array([[0.2, -0.1], [0.6, -0.3], [-0.5, 0.4]], np.float32)
    nes, p_values, q_values = significance(np.array([0.5, -0.4], np.float32), null)
    np.testing.assert_allclose(nes, [0.5 / 0.4, -0.4 / 0.2], rtol=1e-6)
    np.testing.assert_allclose(p_values, [2 / 3, 1 / 3])
    np.testing.assert_allclose(q_values, [2 / 4, 1 / 4])


def test_what_cannot_be_tested():
    table, group, sets = noise()
    assert gsea(table, group, {"absent": ["x", "y"]}).empty
    with pytest.raises(mt.InputError, match="2 and 22 patients"):
        gsea(table, np.arange(24) < 2, sets)
    with pytest.raises(mt.InputError, match="--permutations"):
        gsea(table, group, sets, permutations=10**9)
