import io
import json
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

import moltwin as mt
from moltwin.explanations import shapley
from moltwin.explanations.walks import AVERAGE, Walk, walk_of
from moltwin.models import MODELS
from tests.conftest import cohort_of, planted_tables, write_folder

SERIAL = mt.Runner(1)


def small_tables():
    tables = planted_tables()
    tables["clinical"]["site_of_tumour"] = np.resize(["head", "body", "tail"], 60)
    return tables | {"rna": tables["rna"].iloc[:, :14], "protein": tables["protein"].iloc[:, :4]}


@pytest.fixture(scope="module")
def small():
    return cohort_of(small_tables())


@pytest.fixture(scope="module")
def fitted(small):
    models = {}

    def fit(name):
        if name not in models:
            models[name] = mt.fit(small, model=name, runner=SERIAL)
        return models[name]

    return fit


@pytest.mark.parametrize("name", list(MODELS))
def test_contributions_add_up_to_the_prediction_whoever_else_is_there(name, small, fitted):
    model, ids = fitted(name), ["P003", "P020", "P041"]  # the first lacks protein
    result = mt.explain(model, small, patients=ids, runner=SERIAL)
    risk = model.predict(small).loc[ids, "risk"]
    expected = logit(risk) if MODELS[name].outcome == "binary" else risk
    assert np.allclose(result.base + result.analytes.sum(axis=1), expected, atol=1e-7)
    assert np.allclose(result.patients["risk"], risk)
    for patient in ids[:2]:
        table = result.of(patient)
        assert result.base + table["contribution"].sum() == pytest.approx(
            expected[patient], abs=1e-7
        )
        alone = mt.explain(model, small.take([patient]), runner=SERIAL)
        assert alone.base == result.base
        pd.testing.assert_frame_equal(alone.of(patient), table, atol=1e-12, rtol=0)


def brute_force(rule, patient, owners):
    """The definition: the mean step over every order."""
    orders = list(permutations(np.unique(owners)))
    values = np.zeros(owners.max() + 1)
    for order in orders:
        joined = np.array([np.isin(owners, order[:k]) for k in range(len(order) + 1)]).T
        mixed = np.ascontiguousarray(np.where(joined, patient[:, None], AVERAGE))
        values[list(order)] += np.diff(rule.score(mixed, np.arange(len(order) + 1))) / len(orders)
    return values


@pytest.mark.parametrize(
    "name",
    ["random_forest", "l1_mlp", "survival_forest", "cox_nnet", "two_stage_cox_nnet", "deepprog"],
)
def test_shapley_values_match_brute_force(name, small, fitted, monkeypatch):
    model = fitted(name)
    values = model.features(small)[0]
    walk, owners = walk_of(model.rule), np.arange(len(values)) * 5 // len(values)
    patient = values[:, 20].copy()
    expected = brute_force(model.rule, patient, owners)
    assert np.allclose(shapley.shapley_values(walk, patient, owners), expected, atol=1e-8)
    monkeypatch.setattr(shapley, "MOST_EXACT", 0)
    error = shapley.shapley_values(walk, patient, owners) - expected
    assert np.abs(error).max() < 0.05 * np.abs(expected).sum()


@pytest.mark.parametrize(
    "name", ["random_forest", "survival_forest", "two_stage_cox_nnet", "deepprog"]
)
@pytest.mark.parametrize("row", [3, 20])
def test_short_cuts_walk_as_the_rule_scores(name, row, small, fitted):
    model = fitted(name)
    values, present = model.features(small)
    players = np.arange(len(values))
    if not present["protein"][row]:
        absent = np.flatnonzero(values[:, row] == 0)
        players[absent] = absent[0]
    players = np.unique(players, return_inverse=True)[1]
    turns, patient = shapley._turns(players.max() + 1, 2, 0), values[:, row].copy()
    quick = walk_of(model.rule).scores(patient, players, turns)
    assert np.allclose(quick, Walk(model.rule).scores(patient, players, turns), atol=1e-7)


@dataclass(frozen=True)
class Pairs:
    """A user's own rule, with effects of pairs."""

    columns: np.ndarray
    weights: np.ndarray

    def score(self, values, rows):
        return np.einsum("ip,ij,jp->p", values[:, rows], self.weights, values[:, rows], dtype=float)


@given(st.integers(0, 1000), st.integers(1, 40))
def test_sampling_is_exact_for_effects_of_pairs(seed, width):
    rng = np.random.default_rng(seed)
    weights, patient = rng.normal(size=(width, width)), rng.normal(size=width).astype(np.float32)
    columns = np.arange(width)
    found = shapley.shapley_values(walk_of(Pairs(columns, weights)), patient, columns)
    assert np.allclose(found, patient * ((weights + weights.T) @ patient) / 2)


def test_a_rule_of_the_users_own_is_explained(small, fitted):
    model = fitted("ridge_cox")
    width = len(model.rule.columns)
    model = replace(model, rule=Pairs(model.rule.columns, np.eye(width)))
    result = mt.explain(model, small, patients="P020")
    slope = model.calibration.scale.slope
    assert np.allclose(result.contributions["rna"], slope * result.standardised["rna"] ** 2)


def test_linear_contributions_are_the_change_in_prediction(small, fitted):
    model, tables = fitted("ridge_cox"), small_tables()
    tables["clinical"].loc["P020", "age"] += 7
    changed = cohort_of(tables)
    step = (model.predict(changed)["risk"] - model.predict(small)["risk"])["P020"]
    before, after = (mt.explain(model, c).contributions.loc["P020"] for c in (small, changed))
    moved = (after - before)[after != before]
    assert moved.to_dict() == {("clinical", "age"): pytest.approx(step)}


def test_an_absent_analyte_is_one_row_and_not_a_measurement(small, fitted):
    result = mt.explain(fitted("fusion"), small)
    rows = result.of("P003").query("analyte == 'protein'")
    assert rows[["feature", "status"]].to_numpy().tolist() == [["", "not measured"]]
    assert rows["contribution"].item() != 0  # fusion expects it from the others
    assert result.contributions.loc["P003", "protein"].isna().all()
    assert result.features.groupby("analyte")["patients"].max()["protein"] == 50
    assert result.patients.loc["P003", "missing_analytes"] == "protein"
    assert result.features["feature"].head(3).isin([f"gene{k}" for k in range(5)]).all()
    assert mt.explain(fitted("ridge_cox"), small).unmeasured.loc["P003", "protein"] == 0


def test_values_are_the_patients_own_and_a_category_is_one_feature(fitted):
    tables = small_tables()
    tables["rna"].loc["P020", "gene1"] = np.nan
    value = tables["rna"].loc["P020", "gene0"]
    tables["rna"].columns = tables["rna"].columns.str.upper()
    table = mt.explain(fitted("fusion"), cohort_of(tables), patients="p020").of("P020")
    table = table.set_index("feature")
    assert table.index.is_unique
    assert table.loc["site_of_tumour", "value"] == "tail"
    assert table.loc["stage", "value"] == tables["clinical"].loc["P020", "stage"]
    assert table.loc["gene0", "value"] == value
    assert table.loc["gene1", "status"] == "filled in"
    tables["clinical"].loc["P020", "site_of_tumour"] = "unheard of"
    table = mt.explain(fitted("fusion"), cohort_of(tables)).of("P020").set_index("feature")
    assert table.loc["site_of_tumour", "status"] == "filled in"


def test_derived_features_are_not_shown_as_measured(small):
    extended = small.with_derived("parts", mt.PrincipalComponents("rna", n_components=2))
    model = mt.fit(extended, analytes="parts", runner=SERIAL)
    assert set(mt.explain(model, small).of("P020")["status"]) == {"derived"}


def test_a_model_of_no_features(small, fitted, tmp_path):
    from moltwin.models.rules import no_effect

    model = replace(fitted("ridge_cox"), inputs={}, rule=no_effect(0.3), scales={})
    result = mt.explain(model, small)
    assert np.allclose(result.total, result.base)
    assert "No measured feature" in mt.write_report(result, tmp_path).read_text()


def test_command(fitted, command, tmp_path):
    tables = {k: t.rename(index={"P020": "<b>x</b>"}) for k, t in small_tables().items()}
    folder, file, out = write_folder(tables, tmp_path / "c"), tmp_path / "m.mtw", tmp_path / "out"
    fitted("block_ridge").save(file)
    table = command("explain", file, folder).table
    assert np.allclose(table["base"] + table.filter(like="from_").sum(axis=1), logit(table["risk"]))

    ran = command("explain", file, folder, "--patient", "<b>x</b>,P003", "--out", out)
    sums = pd.read_csv(io.StringIO(ran.out)).groupby("patient_id")["contribution"].sum()
    base = json.loads((out / "summary.json").read_text())["base"]
    assert np.allclose(base + sums, table.loc[sums.index, "total"])
    wide = pd.read_csv(out / "contributions.csv", index_col=0)
    assert np.allclose(wide.sum(axis=1)[sums.index], sums)
    assert "<b>x" not in (out / "report.html").read_text()
    assert (out / "figures" / "waterfall_2.svg").is_file()
    assert "--overwrite" in command("explain", file, folder, "--out", out).err
    unknown = command("explain", file, folder, "--patient", "P0033")
    assert (unknown.code, "Did you mean" in unknown.err) == (2, True)
