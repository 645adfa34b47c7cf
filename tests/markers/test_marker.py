import io
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.statistics import logrank_test

import moltwin as mt
from moltwin import write_report
from moltwin.markers.analysis import marker
from moltwin.report.marker_verdict import marker_verdict
from tests.conftest import cohort_of, planted_tables, write_folder


@pytest.fixture
def tables():
    return planted_tables(150, effect=1.0)


def peer(clinical, **terms):
    rows = clinical[["os_months", "os_event"]].assign(**terms).dropna()
    fit = CoxPHFitter().fit(rows, "os_months", "os_event", fit_options={"r_precision": 1e-14})
    return fit.summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]]


def ratios(table, prefix=""):
    return table[[prefix + name for name in ("hazard_ratio", "low", "high")]].to_numpy()


def test_a_gene_matches_lifelines_with_and_without_the_baseline(tables):
    clinical, gene = tables["clinical"], tables["rna"]["gene0"]
    result = marker(cohort_of(tables), "gene0")
    stage = clinical["stage"].map({"Stage IA": 1.2, "Stage IIB": 2.4, "Stage III": 3})
    baseline = {"age": clinical["age"], "male": clinical["sex"] == "male", "stage": stage}
    scaled = gene / gene.std()
    assert ratios(result.table) == pytest.approx(peer(clinical, x=scaled, **baseline)[:1], 1e-4)
    assert ratios(result.table, "unadjusted_") == pytest.approx(peer(clinical, x=scaled), 1e-4)
    assert result.p_value == pytest.approx(result.table["p_value"].item(), rel=1e-5, abs=0)
    low, high = clinical[gene <= gene.median()], clinical[gene > gene.median()]
    theirs = logrank_test(low["os_months"], high["os_months"], low["os_event"], high["os_event"])
    assert result.log_rank.statistic == pytest.approx(theirs.test_statistic)
    assert "higher values do worse" in marker_verdict(result)[1]


def test_levels_are_fitted_together_and_not_adjusted_for_themselves(tables):
    clinical = tables["clinical"]
    result = marker(cohort_of(tables), "Stage", baseline="stage,age")
    assert result.adjusted_for == ["age"]
    assert list(result.table["unit"]) == ["Stage IIB vs Stage IA", "Stage III vs Stage IA"]
    two, three = (clinical["stage"] == level for level in ("Stage IIB", "Stage III"))
    theirs = peer(clinical, two=two, three=three, age=clinical["age"])
    assert ratios(result.table) == pytest.approx(theirs[:2], 1e-4)


def test_small_substages_join_their_stage(tables):
    tables["clinical"].iloc[:3, -1] = "stage ib"
    assert list(marker(cohort_of(tables), "stage").curves) == ["Stage I", "Stage IIB", "Stage III"]


def test_the_screen_finds_the_planted_genes_and_agrees_with_single_features(tables):
    cohort = cohort_of(tables)
    screen = marker(cohort)
    assert set(screen.discoveries["feature"]) == {f"gene{k}" for k in range(5)}
    assert len(screen.table) == 70 + 12 + 4
    for name in ("gene1", "age", "sex"):
        row = screen.table[screen.table["feature"] == name]
        assert ratios(row) == pytest.approx(ratios(marker(cohort, name).table), 1e-5)


def test_a_stand_in_for_age_loses_its_link_after_adjustment(tables):
    tables["clinical"]["age"] = 60 + 10 * tables["rna"].iloc[:, :5].mean(axis=1)
    tables["rna"]["gene9"] += tables["clinical"]["age"] / 10
    assert "), but not clearly" in marker_verdict(marker(cohort_of(tables), "gene9"))[0]


def test_one_extreme_value_does_not_hide_a_marker(tables):
    before = marker(cohort_of(tables), "gene0").table["hazard_ratio"].item()
    tables["rna"].loc[tables["rna"]["gene0"].idxmax(), "gene0"] = 36_890
    result = marker(cohort_of(tables), "gene0")
    assert result.table["hazard_ratio"].item() == pytest.approx(before, rel=0.15)
    assert "(1 of 150) were clipped" in result.notes[-1]


def test_a_separating_marker_gets_no_hazard_ratio(tables, tmp_path):
    tables["rna"]["flag"] = (1 - tables["clinical"]["os_event"]) * (tables["rna"]["gene9"] > 0)
    result = marker(cohort_of(tables), "flag")
    assert np.isnan(ratios(result.table)).all()
    assert result.p_value < 0.001
    assert "hazard ratio is not estimable" in write_report(result, tmp_path).read_text("utf-8")


def test_crossing_hazards_are_pointed_out(tables):
    months = tables["clinical"]["os_months"]
    middle = months.between(*months.quantile([0.3, 0.8]))
    tables["rna"]["flag"] = (middle ^ (tables["rna"]["gene9"] > 1)).astype(float)
    assert "change with time" in marker_verdict(marker(cohort_of(tables), "flag"))[-1]


def test_a_wide_baseline_is_cut_to_the_established_factors():
    result = marker(mt.simulate().cohort, analytes="clinical,fusion")
    assert result.adjusted_for["fusion"] == ["stage", "age", "margin", "sex"]
    assert "no adjustment for 'condition_" in " ".join(result.notes)


def test_discoveries_that_rest_on_the_same_patients_are_pointed_out(tables):
    first = tables["clinical"].query("os_event == 1")["os_months"].nsmallest(10).index
    tables["mutation"] = pd.DataFrame(np.eye(150, 12), tables["rna"].index).add_prefix("m")
    tables["mutation"].loc[first] = 1
    notes = marker(cohort_of(tables), analytes="mutation").notes
    assert any("same patients" in note and first.min() in note for note in notes)


def test_cuts_leave_no_group_empty(tables):
    tables["rna"]["capped"] = tables["rna"]["gene9"].clip(upper=-1)
    cohort = cohort_of(tables)
    thirds = marker(cohort, "gene0", quantiles=[1 / 3, 2 / 3]).curves.values()
    assert [curve.n_patients for curve in thirds] == [50, 50, 50]
    *_, top = marker(cohort, "capped").curves.values()
    assert top.n_patients == (tables["rna"]["capped"] == -1).sum()


@dataclass
class Peeking:
    """A derivation that memorises the outcome."""

    sources = ("rna",)
    seen: pd.DataFrame | None = None

    def fit(self, analytes, outcome, seed):
        return Peeking(outcome.data[["time"]].add_suffix("_seen"))

    def transform(self, tables):
        return self.seen


def test_a_derived_analyte_cannot_learn_the_outcome(tables):
    assert marker(cohort_of(tables).with_derived("peek", Peeking()), "time_seen").p_value > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature": "gene00"}, "Did you mean 'gene0'"),
        ({"feature": "gene1"}, "Choose from 'protein.gene1', 'rna.gene1'"),
        ({"feature": "os_months"}, "left out: the outcome"),
        ({"feature": "sex", "where": "sex == 'male'"}, "nothing to compare"),
        ({"feature": "sex", "quantiles": "0.5"}, "cannot be cut"),
        ({"feature": "age", "quantiles": "50"}, "between 0 and 1"),
        ({"quantiles": 0.5}, "Name it with --feature"),
        ({"endpoint": "24m"}, "need the time to an event"),
        ({"where": "os_event == 0"}, "0 events are too few"),
    ],
)
def test_bad_questions_are_refused(tables, options, message):
    tables["protein"] = tables["protein"].rename(columns={"prot1": "gene1"})
    with pytest.raises(mt.InputError, match=message):
        marker(cohort_of(tables), **options)


def test_placeholder_times_are_refused_unless_confirmed(data):
    cohort = mt.read(data / "cohorts" / "mt_pilot")
    with pytest.raises(mt.InputError, match="72 months, which looks like a placeholder"):
        marker(cohort)
    assert "placeholder" in " ".join(marker(cohort, analytes="cnv", endpoint="survival").notes)


def test_the_command_writes_its_results_and_keeps_text_as_text(tables, command, tmp_path):
    name = "=<b>$x$</b>"
    tables["rna"] = tables["rna"].rename(columns={"gene0": name})
    folder, out = write_folder(tables, tmp_path / "cohort"), tmp_path / "out"
    ran = command("marker", folder, "--out", out)
    assert ran.code == 0
    assert f"'{name}" in set(pd.read_csv(io.StringIO(ran.out))["feature"][:5])
    assert json.loads((out / "summary.json").read_text("utf-8"))["discoveries"] == 5
    assert "<b>$x$" not in (out / "report.html").read_text("utf-8")

    again = ("marker", folder, "--feature", f"RNA.{name}", "--out", out)
    assert command(*again).code == 2
    assert command(*again, "--overwrite").code == 0
    assert {path.stem for path in (out / "figures").iterdir()} == {"curves", "forest"}
    assert "<h1>=&lt;b&gt;$x$&lt;/b&gt; (rna) is linked" in (out / "report.html").read_text("utf-8")
