import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import moltwin as mt
from benchmarks.staging import categories, fit, resected
from moltwin.report.staging_verdict import staging_verdict
from moltwin.staging.derivation import Patients, derive
from moltwin.staging.features import Feature
from moltwin.staging.merging import merge_cells
from moltwin.staging.screening import stepwise
from moltwin.stats.censoring import horizon_labels, horizon_weights
from tests.conftest import write_folder


@pytest.fixture(scope="module")
def table():
    return resected(900, 0, lvi=0.7, grade=0.5)


@pytest.fixture(scope="module")
def result(table):
    return fit(table)


def test_planted_morphology_is_found_and_beats_tnm(result):
    assert result.model.features == ["lvi", "grade"]
    assert result.model.adds
    assert result.gain().low > 0
    assert result.cut_point.p_value < 1e-6
    assert staging_verdict(result)[0].startswith("Morphology adds to TNM")
    medians = [curve.median.estimate for curve in result.curves["fitted"].values()]
    assert medians == sorted(medians, reverse=True)
    assert result.migration.to_numpy().sum() == 900
    assert result.log_rank.groupby("system").size().to_dict() == {"ajcc8": 10, "fitted": 10}


def test_noise_adds_nothing_even_when_it_is_forced_in():
    for seed in range(6):
        found = fit(resected(300, seed), keep="lvi,pni" if seed % 2 else None, cv="5x1")
        assert staging_verdict(found)[0].startswith("Morphology adds nothing")


def test_weights_are_the_softmax_of_statsmodels_logistic_fit(table, result):
    import statsmodels.api as sm

    follow_up = table["os_months"].to_numpy(), table["os_event"].to_numpy(bool), result.horizon
    weights = horizon_weights(*follow_up)
    terms = sm.add_constant(np.column_stack([table["lvi"], (table["grade"] - 1) / 2]))
    labels = np.nan_to_num(horizon_labels(*follow_up))
    coef = sm.GLM(labels, terms, sm.families.Binomial(), freq_weights=weights).fit().params
    assert result.model.mor.weights == pytest.approx(softmax(coef[1:]))


def test_held_out_concordance_is_that_of_separately_fitted_models(table):
    from lifelines.utils.concordance import _concordance_summary_statistics as pairs

    half = pd.Series(np.arange(len(table)) % 2, table.index)
    counts = 0
    for k in (0, 1):
        test = table[half == k]
        stages = fit(table[half != k], cv="2").model.predict(mt.Cohort(test))["stage"]
        arrays = test["os_months"], -stages.astype(float), test["os_event"]
        counts += np.array(pairs(*(part.to_numpy() for part in arrays)))
    assert fit(table, cv=half).score().estimate == pytest.approx(counts @ [1, 0.5, 0] / counts[2])


def test_held_out_outcomes_and_values_change_nothing(table):
    values, follow_up = table[["lvi", "grade"]].to_numpy(float), table.iloc[:, -2:].to_numpy().T
    features = [Feature(name, "finding", []) for name in ("lvi", "grade")]
    cells, kept, later = np.stack(categories(table)), np.zeros(2, bool), np.arange(900) >= 600
    one = Patients(features, values, kept, cells, follow_up[0], follow_up[1] == 1, 5)
    other = replace(one, event=one.event ^ later, values=values + 5 * later[:, None])
    first, second = (derive(patients, np.arange(600)) for patients in (one, other))
    assert (first.tables == second.tables).all()
    assert first.fit.mor.cut == second.fit.mor.cut


def test_stepwise_drops_a_stand_in_once_its_parts_are_in():
    rng = np.random.default_rng(1)
    a, b, noise = rng.normal(size=(3, 600))
    time, everyone = rng.exponential(size=600) / np.exp(a + b), np.ones(3, bool)
    values = np.stack([a + b + 0.5 * noise, a, b])
    assert stepwise(values, time, time > 0, everyone, ~everyone) == [1, 2]


@given(st.integers(0, 10_000), st.integers(20, 300), st.integers(2, 7))
def test_stages_never_fall_and_none_is_tiny(seed, n, most):
    rng = np.random.default_rng(seed)
    place = rng.choice(24, n, p=rng.dirichlet(np.full(24, 0.3)))
    time = rng.exponential(size=n) * rng.lognormal(size=24)[place]
    cells = np.stack(np.unravel_index(place, (4, 3, 2)))
    stages = merge_cells(cells, time, rng.random(n) < 0.7, most, mor=True)
    assert all((np.diff(stages, axis=axis) >= 0).all() for axis in range(3))
    assert stages.max() < most
    assert np.bincount(stages.ravel()[place], minlength=stages.max() + 1).min() >= 10


def test_merging_recovers_planted_stages():
    rng = np.random.default_rng(0)
    truth = np.indices((4, 3, 2)).sum(axis=0) // 2
    cells = np.stack([rng.integers(k, size=8000) for k in (4, 3, 2)])
    time = rng.exponential(size=8000) / np.exp(0.7 * truth[tuple(cells)])
    assert (merge_cells(cells, time, time > 0, 4, mor=True) == truth).all()


def test_named_features_protective_ones_and_separation(table):
    early = (table["os_event"] == 1) & (table["os_months"] < 8)
    more = table.assign(budding=early * 1, stroma=np.where(table["lvi"], "loose", "scarred"))
    found = fit(more, features="stroma,budding", include="budding", cv="2")
    assert found.features.loc["stroma", ["best", "worst"]].tolist() == [1, 0]
    assert np.isfinite(found.model.mor.weights).all()
    assert np.isnan(found.features.loc["budding", "hazard_ratio"])
    assert any("'budding' separates" in note for note in found.notes)
    turned = fit(table.assign(lvi=1 - table["lvi"]), cv="2")
    assert turned.features.loc["lvi", "fate"] == "runs against its known direction"


def test_treatment_subgroups_are_judged_from_a_landmark(table):
    treated = (table["os_months"] > 3) & (np.arange(len(table)) % 2 == 0)
    found = fit(table.assign(adjuvant_chemo=np.where(treated, "Yes", "No")), cv="5x1").subgroups
    assert found.groupby("subgroup")["patients"].max().sum() == (table["os_months"] > 3).sum()
    assert set(found["metric"]) == {"c_index", "auc_12m", "auc_24m", "auc_36m"}


def test_the_saved_model_stages_each_patient_alone(table, result, tmp_path):
    result.model.save(tmp_path / "m.mtw")
    model = mt.load(tmp_path / "m.mtw")
    assert b"P00" not in zipfile.ZipFile(tmp_path / "m.mtw").read("manifest.json")
    everyone = model.predict(mt.Cohort(table.iloc[:, :-2]))
    assert list(everyone["stage"]) == list(result.patients["stage"])
    assert model.predict(mt.Cohort(table.iloc[[7]])).equals(everyone.iloc[[7]])

    new = pd.DataFrame(
        {"T": "T2", "N": "N1", "M": ["M0", "M0", "M1"], "LVI": ["yes", None, "no"]}, [*"abc"]
    )
    with pytest.raises(mt.InputError, match="lacks 'grade'"):
        model.predict(mt.Cohort(new))
    found = model.predict(mt.Cohort(new.assign(grade=["G3", None, "G1"])))
    assert found["stage"].isna().tolist() == [False, True, True]
    assert found["stage_if_low"]["b"] < found["stage_if_high"]["b"] == found["stage"]["a"]
    assert found["left_out"]["c"] == "metastatic (M1)"
    assert model.predict(mt.Cohort(new), impute_absent=True)["stage"].count() == 2


def test_workers_and_row_order_change_nothing(table, result):
    other = mt.fit_staging(mt.Cohort(table[::-1]), runner=mt.Runner(2))
    assert other.comparison.equals(result.comparison)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.head(30), {}, "too few to derive"),
        (lambda t: t.assign(os_event=0), {}, "0 events"),
        (lambda t: t.drop(columns="size_mm"), {}, "--column size=NAME"),
        (lambda t: t.drop(columns=["lvi", "pni", "grade", "appearance"]), {}, "--features"),
        (lambda t: t, {"features": "os_event"}, "cannot be part of Mor"),
        (lambda t: t, {"by": "os_months"}, "an outcome"),
        (lambda t: t, {"columns": {"sise": "size_mm"}}, "Did you mean 'size'"),
        (lambda t: t, {"stages": 1}, "--stages"),
        (lambda t: t, {"endpoint": "24m"}, "time to an event"),
    ],
)
def test_bad_input(table, change, options, message):
    with pytest.raises(mt.InputError, match=message):
        fit(change(table), **options)


def test_the_commands(table, command, tmp_path):
    clinical = table.rename(columns={"lvi": "<b>x"}).assign(unit=["<i>"] * 5 + ["b"] * 895)
    folder, out = write_folder({"clinical": clinical}, tmp_path / "cohort"), tmp_path / "out"
    ran = command("staging", "fit", folder, "--out", out, "--column", "lvi=<b>x", "--by", "unit")
    assert (ran.code, ran.err[:22]) == (0, "Morphology adds to TNM")
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x" in page
    assert "<i>" not in page
    assert json.loads((out / "summary.json").read_text())["mor"]["corrected_p"] < 0.001
    assert set(command("predict", out / "model.mtw", folder).table["stage"]) == {1, 2, 3, 4, 5}

    asked = ("stage", "--t", "T2", "--n", "N1", "--mor-model", out / "model.mtw")
    ran = command(*asked, "--lvi", "yes", "--grade", "3")
    assert "TNMor stage IIIA." in ran.out
    assert "do not strictly apply" in ran.out
    assert "II or IIIA" in command(*asked).out
    assert command(*asked, "--mor", "low").code == 2


def test_cptac_with_defaults(data):
    found = mt.fit_staging(mt.read(data / "cohorts" / "cptac_pdac"))
    clinical = pd.read_csv(data / "cohorts" / "cptac_pdac" / "clinical.csv", index_col=0)
    spread = clinical.filter(like="distant").isin(["pM1", "cM1"]).any(axis=1)
    outside = spread | clinical["residual_tumor"].str.startswith("R2")
    assert set(clinical.index[outside]) <= set(found.left_out.index)
    assert len(found.patients) + len(found.left_out) == 135
    assert len(found.patients) > 115
    assert set(found.features.index) == {"lvi", "pni", "necrosis"}
