import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from lifelines.statistics import logrank_test
from scipy.stats import pearsonr, spearmanr

import moltwin as mt
from moltwin.report.signature_verdict import signature_verdict
from moltwin.signatures.chance import standard_scores
from tests.conftest import cohort_of, planted_tables, write_folder

POOR, GOOD = [f"gene{k}" for k in range(3)], ["gene3", "gene4"]
PAIR = "PROGNOSIS_POOR minus PROGNOSIS_GOOD"


def planted(seed=0, n=120, effect=1.2):
    tables = planted_tables(n, seed, effect)
    tables["rna"][GOOD] *= -1
    tables["clinical"] = tables["clinical"].drop(columns=["sex", "stage"])
    return tables


@pytest.fixture(scope="module")
def signature():
    return mt.derive_signature(cohort_of(planted()))


def test_planted_genes_fall_on_their_sides(signature):
    assert set(signature.sets["PROGNOSIS_POOR"][:3]) == set(POOR)
    assert set(signature.sets["PROGNOSIS_GOOD"][:2]) == set(GOOD)
    assert (signature.table["p_value"] <= 0.05).all()
    assert len(mt.derive_signature(cohort_of(planted()), max_size=1).table) == 2


def test_the_papers_way_uses_the_models_genes_and_both_correlations():
    tables = planted()
    found = mt.derive_signature(cohort_of(tables), paper=True).table.set_index("gene")
    everything = mt.derive_signature(cohort_of(tables), endpoint="status").table
    assert set() < set(found.index) < set(everything["gene"])
    values, died = tables["rna"][found.index[0]], tables["clinical"]["os_event"]
    assert found["pearson"].iloc[0] == pytest.approx(pearsonr(values, died)[0], abs=1e-4)
    assert found["spearman"].iloc[0] == pytest.approx(spearmanr(values, died)[0], abs=1e-4)


def test_noise_is_called_chance():
    result = mt.derive_signature(cohort_of(planted(effect=0)))
    assert "could all be chance" in signature_verdict(result)[0]


def test_survival_statistics_match_lifelines():
    tables = planted(1)
    tables["rna"] = tables["rna"].clip(-2, 2)  # so that nothing is an outlier
    result = mt.score_signature(POOR, cohort_of(tables), down=GOOD, random=200)
    row, rna = result.table.iloc[0], tables["rna"]
    standard = (rna - rna.mean()) / rna.std()
    score = standard[POOR].sum(axis=1) - standard[GOOD].sum(axis=1)
    data = tables["clinical"].assign(score=score / score.std())
    assert np.allclose(result.scores["signature"], data["score"], atol=1e-5)
    for prefix, terms in (("", "score"), ("adjusted_", "score + age")):
        fit = CoxPHFitter().fit(data, "os_months", "os_event", formula=terms).summary.loc["score"]
        assert row[f"{prefix}hazard_ratio"] == pytest.approx(fit["exp(coef)"], rel=1e-3)
        assert row[f"{prefix}low"] == pytest.approx(fit["exp(coef) lower 95%"], rel=1e-3)
    high, low = data[score > score.median()], data[score <= score.median()]
    test = logrank_test(high["os_months"], low["os_months"], high["os_event"], low["os_event"])
    assert row["log_rank_p"] == pytest.approx(test.p_value)
    assert row["random_as_strong"] == pytest.approx(1 / 201)


@pytest.mark.parametrize("endpoint", ["status", "18m"])
def test_odds_ratios_match_statsmodels(endpoint):
    cohort = cohort_of(planted(1))
    result = mt.score_signature(POOR, cohort, endpoint=endpoint, random=50)
    outcome = mt.cohort.define_study(cohort, {"endpoint": endpoint}).outcome
    known, row = outcome.weights > 0, result.table.iloc[0]
    terms = sm.add_constant(result.scores.join(cohort.clinical["age"]))[known]
    labels, options = outcome.labels[known], {"var_weights": outcome.weights[known]}
    model = sm.GLM(labels, terms, sm.families.Binomial(), **options)
    fit = model.fit(cov_type="HC0" if endpoint == "18m" else "nonrobust")
    limits = np.exp([fit.params["signature"], *fit.conf_int().loc["signature"]])
    assert np.allclose(
        row[["adjusted_odds_ratio", "adjusted_low", "adjusted_high"]].tolist(), limits
    )
    assert np.log(row["adjusted_p_value"]) == pytest.approx(np.log(fit.pvalues["signature"]), 0.5)
    if endpoint == "status":
        null = sm.GLM(labels, terms[["const"]], sm.families.Binomial()).fit()
        expected = null.score_test(exog_extra=terms[["signature"]].to_numpy())
        assert row["p_value"] == pytest.approx(np.ravel(expected[1])[0], rel=1e-4)


def test_genes_that_all_follow_the_outcome_do_not_beat_random_ones():
    tables = planted(2)
    tables["rna"] = tables["rna"].iloc[:, 5:].add(tables["rna"]["gene0"], axis=0)
    sets = {f"set{k}": list(tables["rna"].columns[5 * k : 5 * k + 5]) for k in range(13)}
    result = mt.score_signature(sets, cohort_of(tables), random=200)
    assert result.linked.all()
    assert (result.table["random_significant"] > 0.95).all()
    assert 0.3 < result.table["random_as_strong"].mean() < 0.7


@given(st.integers(0, 1000), st.integers(0, 4))
def test_swapping_up_and_down_negates_the_score(seed, n_up):
    rng = np.random.default_rng(seed)
    values, members = rng.normal(size=(9, 12)).astype(np.float32), rng.permutation(9)[None, :4]
    swapped = standard_scores(values, members[:, ::-1], 4 - n_up)
    assert np.allclose(standard_scores(values, members, n_up), -swapped, atol=1e-5)


def test_order_case_and_workers_do_not_matter():
    tables = planted(1)
    first = mt.score_signature(POOR, cohort_of(tables), runner=mt.Runner(1), random=600)
    tables["rna"] = tables["rna"].iloc[::-1, ::-1].rename(columns=str.upper)
    tables["mutation"] = (tables["rna"] > 1).astype(int)
    again = mt.score_signature(POOR, cohort_of(tables), runner=mt.Runner(2), random=600)
    pd.testing.assert_frame_equal(first.table, again.table, rtol=1e-5)


def test_coverage_names_what_was_not_used():
    tables = planted(1)
    tables["rna"]["gene1"] = 3.0
    result = mt.score_signature({"a": [*POOR, "X", "Y"], "b": ["Z"]}, cohort_of(tables), random=20)
    statuses = ["used", "too sparse or constant", "used", "absent", "absent", "absent"]
    assert result.coverage["status"].tolist() == statuses
    assert result.table[["genes", "genes_used"]].to_numpy().tolist() == [[5, 2]]
    assert "Not scored" in result.notes[0]
    assert "under half" in result.notes[1]


def test_its_own_patients_are_no_validation(signature, tmp_path):
    signature.save(file := tmp_path / "s.gmt")
    assert mt.read_gmt(file) == signature.sets
    assert "P001" not in file.read_text()
    own, other = planted(), planted(1)
    renamed = {name: table.rename(index="x{}".format) for name, table in own.items()}
    for tables in (own, renamed):
        result = mt.score_signature(file, cohort_of(tables), random=20, endpoint="status")
        assert result.summary()["is_validation"] is False
        assert signature_verdict(result)[0].startswith("This is not a validation")

    fresh = mt.score_signature(file, cohort_of(other), random=100)  # the same ids, other people
    assert (fresh.patients_are, len(fresh.scores)) == ("new", 120)
    assert fresh.table.loc[PAIR, "low"] > 1 > fresh.table.loc["PROGNOSIS_GOOD", "high"]
    mixed = {
        name: pd.concat([other[name], renamed[name].iloc[:40]]) for name in ("clinical", "rna")
    }
    result = mt.score_signature(file, cohort_of(mixed), random=100)
    pd.testing.assert_frame_equal(result.table, fresh.table)


def test_a_signature_that_points_the_wrong_way_fails():
    result = mt.score_signature({"x_poor": GOOD, "x_good": POOR}, cohort_of(planted()), random=20)
    assert "wrong way round" in signature_verdict(result)[0]


@pytest.mark.parametrize(
    ("genes", "options", "message"),
    [
        (["ENSG1"], {}, "No gene of the signature"),
        (POOR, {"down": POOR}, "both up and down"),
        ([], {}, "empty"),
        (POOR, {"random": 0}, "--random"),
        (POOR, {"where": "os_event == 0"}, "event"),
        (POOR, {"outcome": "age"}, "continuous"),
        ({f"s{k}": POOR for k in range(501)}, {}, "at most 500"),
    ],
)
def test_bad_input_is_refused(genes, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.score_signature(genes, cohort_of(planted()), **options)


def test_commands(command, tmp_path):
    tables = [planted(seed) for seed in (0, 1)]
    for own in tables:
        own["rna"] = own["rna"].rename(columns={"gene0": "<i>g</i>"})
    first, second = (write_folder(own, tmp_path / f"c{k}") for k, own in enumerate(tables))
    derived, scored = tmp_path / "derived", tmp_path / "scored"
    assert "untested" in command("signature", "derive", first, "--out", derived).err
    assert "&lt;i&gt;g" in (derived / "report.html").read_text()
    gmt = derived / "signature.gmt"
    ran = command("signature", "score", gmt, second, "--out", scored, "--random", "100")
    assert "more strongly than random genes are, and beyond" in ran.err
    summary = json.loads((scored / "summary.json").read_text())
    assert summary["is_validation"]
    assert summary["signatures"][PAIR]["hazard_ratio"]["low"] > 1
    assert pd.read_csv(scored / "scores.csv", index_col="patient_id").shape == (120, 3)

    (listed := tmp_path / "list.txt").write_text("GENE1\nGENE2\n")
    ran = command(
        "signature", "score", listed, second, "--endpoint=status", "--out", tmp_path / "b"
    )
    assert "odds_ratio" in ran.out
    assert "validation only if" in ran.err
    gmt.write_text(gmt.read_text().replace("origin-1:", "origin-1:AAAA"))
    assert "damaged" in command("signature", "score", gmt, second).err
