import json

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test

import moltwin as mt
from moltwin import write_report
from moltwin.cohort.omissions import Omission
from moltwin.cohort.outcomes import Survival
from moltwin.quality.analysis import check_quality
from moltwin.quality.batches import components, outcome_p_value
from moltwin.report.quality_findings import concerns
from tests.conftest import cohort_of, planted_tables


def table_of(values):
    ids = pd.Index([f"P{i:03d}" for i in range(len(values))], name="patient_id")
    return pd.DataFrame(values, ids, dtype=float).add_prefix("g")


def flagged(values, name="rna"):
    rows = check_quality(mt.Cohort(None, {name: table_of(values)})).outliers
    return {(int(row.patient_id[1:]), row.measure) for row in rows.itertuples()}


def test_planted_outliers_are_found_and_nobody_else():
    values = np.random.default_rng(0).normal(size=(60, 300))
    values[1] += 2
    values[2] *= 3
    values[3, :150] = np.nan
    values[4] = values[5] + 0.01 * values[6]
    expected = {(1, "shift"), (1, "distance"), (2, "distance"), (3, "missing_share")}
    assert flagged(values) == expected | {(4, "repeat"), (5, "repeat")}


def test_depth_alone_makes_no_outlier_but_a_failed_library_does():
    rng = np.random.default_rng(1)
    depths = np.append(0.002, rng.uniform(0.5, 2, 39))
    found = flagged(rng.poisson(np.outer(depths, rng.lognormal(6, 1, 400))))
    assert (0, "reads") in found
    assert {patient for patient, _ in found} == {0}


def test_a_hypermutated_tumour_is_flagged_and_quiet_ones_are_not_repeats():
    calls = np.random.default_rng(2).random((50, 200)) < 0.003
    calls[7, :80] = True
    assert flagged(calls, "mutation") == {(7, "alterations")}


@pytest.mark.parametrize("n", [10, 100])
@pytest.mark.parametrize("width", [5, 200])
def test_clean_data_are_seldom_flagged(n, width):
    draws = (np.random.default_rng(seed).lognormal(5, 1, (n, width)) for seed in range(10))
    assert sum(len(flagged(values, "protein")) for values in draws) <= 0.03 * 10 * n


def test_components_are_those_of_an_exact_decomposition():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 300)) + rng.normal(size=(80, 300))
    matrix -= matrix.mean(axis=0)
    found = components(matrix, pd.RangeIndex(80), 0)
    left, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(abs(found.scores), abs(left * sizes)[:, :5], atol=1e-5)
    np.testing.assert_allclose(found.shares, sizes[:5] ** 2 / (sizes**2).sum())


def test_a_planted_batch_is_found_in_its_analyte_alone(tables):
    clinical = tables["clinical"]
    clinical["run"] = np.resize(["A", "b", "a ", "B"], 60)
    clinical["hospital"] = np.repeat(["x", "y", "z"], 20)
    tables["rna"].iloc[::2, 10:50] += 1.5
    tables["rna"] = tables["rna"].sample(frac=1, random_state=0)
    assert set(check_quality(cohort_of(tables)).batch_effects["column"]) == {"hospital"}
    result = check_quality(cohort_of(tables), batch="RUN")
    (found,) = result.batch_effects.query("q_value < 0.05").itertuples()
    assert (found.analyte, found.column, found.batches, found.component) == ("rna", "run", 2, "PC1")
    assert found.variance_share == pytest.approx(40 / 70 * 0.5625 / 1.5625, abs=0.04)
    assert "'rna' differ by run" in concerns(result)[0]


def test_the_batch_test_holds_its_level():
    clinical = table_of(np.arange(40) % 4).set_axis(["batch"], axis=1)
    rng = np.random.default_rng(0)
    noise = {f"rna{k}": table_of(rng.normal(size=(40, 30))) for k in range(100)}
    assert (check_quality(mt.Cohort(clinical, noise)).batch_effects["p_value"] < 0.05).sum() <= 9


def test_follow_up_and_a_site_tied_to_it_agree_with_lifelines(tables):
    clinical = tables["clinical"]
    clinical["site"] = np.where(tables["rna"]["gene0"] > 0, "referral", "local")
    time, event = clinical["os_months"], clinical["os_event"]
    result = check_quality(cohort_of(tables))
    expected = KaplanMeierFitter().fit(time, 1 - event).median_survival_time_
    assert result.follow_up.median_follow_up.estimate == pytest.approx(expected)
    link = result.outcome_links.set_index("name").loc["site", "p_value"]
    assert link == pytest.approx(multivariate_logrank_test(time, clinical["site"], event).p_value)
    assert "outcome differs" in concerns(result)[0]


def test_small_sites_are_not_tied_to_the_outcome_by_chance():
    rng, sites = np.random.default_rng(0), pd.Series(np.minimum(np.arange(120) // 3, 12))
    draws = (
        {"time": rng.exponential(size=120), "event": rng.random(120) < 0.6} for _ in range(200)
    )
    found = [outcome_p_value(Survival("", "", (), pd.DataFrame(d)), sites, 0) for d in draws]
    assert np.mean(np.array(found) < 0.05) < 0.12  # the usual statistic gives about a quarter


def test_everything_dropped_has_its_reason(tables):
    clinical = tables["clinical"]
    clinical.loc["P000", "os_event"] = np.nan
    clinical.loc[["P001", "P002"], "os_months"] = np.nan, -1
    clinical.loc["P003", "age"] = 5
    tables["rna"]["flat"] = 1.0
    cohort = cohort_of(tables)
    cohort.omissions = (Omission("sample", "rna", ("P009-02",), "a second sample"),)
    dropped = check_quality(cohort, where="age > 18").dropped
    reasons = dict(zip(dropped["name"], dropped["reason"], strict=True))
    assert [reasons[f"P00{k}"] for k in range(4)] == [
        "no value in os_event",
        "no value in os_months",
        "a negative or unusable value in os_months",
        "outside the subgroup age > 18",
    ]
    assert (dropped["what"] == "patient").sum() == 4
    assert {"P009-02", "os_event", "flat"} <= reasons.keys()
    overview = mt.inspect(cohort)
    assert [o.names for o in overview.omissions] == [("P009-02",), ("P000",), ("P001",), ("P002",)]


def test_missing_values_are_counted_both_ways(cohort):
    profile, gaps = check_quality(cohort).profiles["protein"], cohort.table("protein").isna()
    np.testing.assert_allclose(profile.patients["missing_share"], gaps.mean(axis=1))
    np.testing.assert_allclose(profile.features["missing_share"], gaps.mean())


AWKWARD = {
    "ten patients, no outcome": lambda: mt.Cohort(None, {"rna": planted_tables(10)["rna"]}),
    "one patient": lambda: cohort_of(planted_tables(20)).take(["P015"]),
    "clinical only": lambda: mt.Cohort(planted_tables()["clinical"]),
    "outcome only": lambda: mt.Cohort(planted_tables()["clinical"].iloc[:, :2]),
    "unclear outcome": lambda: mt.Cohort(planted_tables()["clinical"].replace({0: 2})),
    "constant": lambda: mt.Cohort(None, {"x": table_of(np.ones((9, 30)))}),
    "one feature": lambda: mt.Cohort(None, {"x": table_of(np.arange(9) / 2)}),
    "nearly empty": lambda: mt.Cohort(None, {"x": table_of(np.where(np.eye(30), 1.5, np.nan))}),
    "wide": lambda: mt.Cohort(
        None, {"rna": table_of(np.random.default_rng(0).poisson(80, (10, 60_000)))}
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_cohorts_get_a_report(case, tmp_path):
    cohort = AWKWARD[case]()
    write_report(check_quality(cohort), tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["patients"], summary["outliers"]) == (len(cohort), [])
    assert summary["analytes"].keys() == cohort.analytes.keys()


def test_users_text_stays_text(tables, tmp_path):
    text = "=1&<b>$x^$</b>"
    tables["clinical"][text] = np.resize([text, "_other"], 60)
    tables["rna"].iloc[0] += 9
    tables = {n: t.rename(index={"P000": text}) for n, t in tables.items()}
    tables[f"../{text}"] = tables.pop("rna")
    result = check_quality(cohort_of(tables), batch=text)
    page = write_report(result, tmp_path / "out").read_text()
    assert "<b>$" not in page
    assert "&lt;b&gt;$" in page
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for path in (tmp_path / "out").glob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack()
        assert not cells.str.startswith("=").any()


def test_the_command_replaces_another_report_only_when_asked(command, folder, tmp_path):
    out = tmp_path / "quality"
    ran = command("inspect", folder, "--json", "--out", out)
    assert (ran.code, json.loads(ran.out)["patients"]) == (0, 60)
    assert "Report:" in ran.err
    narrower = ("inspect", folder, "--analytes", "rna", "--out", out)
    assert command(*narrower).code == 2
    assert command(*narrower, "--overwrite").code == 0
    assert [path.name for path in out.glob("figures/analyte*")] == ["analyte-1-rna.svg"]
    assert command("inspect", folder, "--out", folder).code == 2


def test_the_known_hypermutated_tumour_of_tcga_paad(data):
    result = check_quality(mt.read(data / "cohorts/tcga_paad"), analytes="mutation")
    assert list(result.outliers["patient_id"]) == ["TCGA-IB-7651"]
