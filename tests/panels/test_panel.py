import json

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort import define_study
from moltwin.panels import nesting, training
from moltwin.panels.guide import ROUTES
from moltwin.panels.restrictions import catalogue_of, preset
from moltwin.stats.discrimination import concordance
from tests.conftest import cohort_of, planted_tables, write_folder
from tests.panels.planted import sparse_tables

QUICK = {"cv": "3x1"}


def needed(model):
    return {(name, column) for name, columns in model.needs.items() for column in columns}


def listed(table):
    return set(zip(table["analyte"], table["feature"], strict=True))


@pytest.mark.parametrize("endpoint", ["survival", "status", "18m"])
def test_planted_markers_are_found_and_the_estimate_holds(endpoint):
    tables, markers = sparse_tables(1300, 150, hazard_ratio=2.5, seed=1)
    known = cohort_of({name: table[:300] for name, table in tables.items()})
    result = mt.panel(known, endpoint=endpoint, cv="6x1")
    assert result.found
    assert result.beats_baselines
    assert len(result.panel) <= 15
    assert set(result.panel["feature"][:4]) == set(markers)
    assert listed(result.panel) == needed(result.model)
    assert result.full.difference[result.metric].estimate > 0
    if endpoint == "survival":
        fresh = {name: table[300:] for name, table in tables.items()}
        risk = result.model.predict(cohort_of(fresh))["risk"]
        score = concordance(risk, fresh["clinical"]["os_months"], fresh["clinical"]["os_event"])
        assert result.corrected.low < score.estimate < result.corrected.high
        assert (result.panel["frequency"][:4] == 1).all()
        rises = fresh["rna"][markers].corrwith(-fresh["clinical"]["os_months"]) > 0
        assert (result.panel.set_index("feature")["higher_risk"][markers] == "high").equals(rises)


def test_noise_gives_no_panel(command, tmp_path):
    folder = write_folder(sparse_tables(100, markers=0)[0], tmp_path / "noise")
    ran = command("panel", folder, "--out", tmp_path / "out", "--cv", "4x1")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert ran.code == 0
    assert "There is no panel" in ran.err
    assert not summary["found"]
    assert summary["corrected"]["low"] < 0.5
    assert pd.read_csv(tmp_path / "out/panel.csv").empty
    assert len(pd.read_csv(tmp_path / "out/unproven.csv"))
    assert "unproven panel" in command("predict", tmp_path / "out/model.mtw", folder).err


def test_a_panels_columns_are_enough_and_the_command_resumes(command, tmp_path, monkeypatch):
    tables, out = planted_tables(90), tmp_path / "out"
    tables["rna"] = tables["rna"].rename(columns={"gene0": "<b>=gene0"})
    arguments = ["panel", write_folder(tables, tmp_path / "all"), "--out", out, "--cv", "3x1"]
    arguments += ["--force", "SEX,protein:prot3", "--max-size", "8", "--cost", "rna=9,protein=2"]
    assert command(*arguments).code == 0
    panel = pd.read_csv(out / "panel.csv")
    assert len(panel) <= 8
    assert {*panel.query("role == 'forced'")["feature"]} == {"sex", "prot3"}
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;=gene0" in page
    assert "<b>=gene0" not in page

    narrow = {name: tables[name][list(own["feature"])] for name, own in panel.groupby("analyte")}
    whole = command("predict", out / "model.mtw", tmp_path / "all")
    few = command("predict", out / "model.mtw", write_folder(narrow, tmp_path / "few"))
    assert few.out == whole.out
    assert whole.table["risk"].std() > 0.5

    assert "of the whole selection (nested)" in (out / "model_card.html").read_text()

    sheet = pd.concat(narrow.values(), axis=1)
    sheet.to_csv(tmp_path / "sheet.csv")
    assert command("predict", out / "model.mtw", tmp_path / "sheet.csv").out == whole.out

    before = (out / "summary.json").read_text()
    monkeypatch.setattr(training, "_score_split", None)
    assert command(*arguments).code == 0
    assert (out / "summary.json").read_text() == before
    assert "--overwrite" in command(*arguments, "--seed", "1").err


def expression_tables():
    """Log expression with a real profile, which takes reference genes."""
    tables = planted_tables(90)
    tables["rna"] = tables["rna"] + np.linspace(6, 16, 70)
    return tables


def test_reference_features_count_and_one_table_of_them_predicts(command, tmp_path):
    tables = expression_tables()
    options = {"analytes": "rna", "max_size": 20, "feature_cost": {"rna": 2}, **QUICK}
    result = mt.panel(cohort_of(tables), **options)
    assert (result.panel["role"] == "reference").sum() == 10
    assert len(result.panel) <= 20
    assert listed(result.panel) == needed(result.model)
    assert result.cost == 2 * len(result.panel)
    result.model.save(tmp_path / "model.mtw")
    tables["rna"][result.panel["feature"]].to_csv(tmp_path / "patients.csv")
    risk = command("predict", tmp_path / "model.mtw", tmp_path / "patients.csv").table["risk"]
    assert risk.to_numpy() == pytest.approx(result.model.predict(cohort_of(tables))["risk"])
    assert "reference features in place of" not in " ".join(result.notes)


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize(("cap", "references", "note"), [(10, 5, "has 5"), (4, 0, "has no")])
def test_a_small_cap_keeps_room_for_markers(cap, references, note, counts, tmp_path):
    tables = planted_tables(120, effect=3.0)
    noise = np.random.default_rng(0).normal(size=(120, 60))
    rna = tables["rna"].join(pd.DataFrame(noise, tables["rna"].index).add_prefix("more"))
    rna += np.linspace(6, 16, 130)
    tables["rna"] = (2**rna).round() if counts else rna
    result = mt.panel(cohort_of(tables), analytes="rna", max_size=cap, cv="6x1")
    assert result.corrected.estimate > 0.7
    assert len(result.panel) <= cap
    assert (result.panel["role"] == "reference").sum() == references
    assert f"{note} reference features" in " ".join(result.notes)
    result.model.save(tmp_path / "model.mtw")
    measured = cohort_of({"rna": tables["rna"][result.panel["feature"]]})
    risk = mt.load(tmp_path / "model.mtw").predict(measured)["risk"]
    assert risk.to_numpy() == pytest.approx(result.model.predict(cohort_of(tables))["risk"])


def test_one_sheet_cannot_serve_two_analytes_that_share_a_name(tables, command, tmp_path):
    tables["protein"] = tables["protein"].rename(columns={"prot3": "gene3"})
    options = {"force": "rna:gene3,protein:gene3,age", "max_size": 3, **QUICK}
    mt.panel(cohort_of(tables), **options).model.save(tmp_path / "model.mtw")
    tables["clinical"][["age"]].join(tables["rna"]["gene3"]).to_csv(tmp_path / "sheet.csv")
    ran = command("predict", tmp_path / "model.mtw", tmp_path / "sheet.csv")
    assert ran.code == 2
    assert "Save them as" in ran.err


@pytest.mark.parametrize("offsets", [0.0, 2.0])
def test_references_align_the_samples_that_need_it_and_blur_no_others(offsets, tmp_path, caplog):
    tables, markers = sparse_tables(200, 100, 3, seed=2)
    truth, rng = tables["rna"][markers], np.random.default_rng(0)
    tables["rna"] += np.linspace(5, 12, 100) + offsets * rng.normal(size=(200, 1))
    result = mt.panel(cohort_of(tables), analytes="rna", force=markers, max_size=20, **QUICK)
    result.model.save(tmp_path / "model.mtw")
    model = mt.load(tmp_path / "model.mtw")

    def read(rna):
        values = model.features(cohort_of(tables | {"rna": rna}))[0]
        return pd.DataFrame(values.T, rna.index, model.inputs["rna"].columns)

    assert read(tables["rna"]).corrwith(truth).min() > (0.8 if offsets else 0.99)
    assert "off the training scale" not in caplog.text
    elsewhere = read(1.5 * tables["rna"] + 4)
    assert elsewhere.corrwith(truth).min() > 0.8
    assert elsewhere.mean().abs().max() < 0.3
    assert ("off the training scale" in caplog.text) == (not offsets)
    card = mt.write_model_card(model, tmp_path / "card").read_text()
    assert ("aligned in each sample on 10 " in card) == bool(offsets)
    assert ("only in samples plainly off the training scale" in card) == (not offsets)


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_held_out_outcomes_change_nothing_and_the_rule_is_what_was_scored(route, tables):
    def trainer():
        catalogue = catalogue_of(define_study(cohort_of(tables), {}), None, 50, 0)
        return training.Trainer(catalogue, plan, plan.splits[0])

    plan = catalogue_of(define_study(cohort_of(tables), {}), None, 50, 0).problem.plan("3x1")
    first, test = trainer(), plan.test(plan.splits[0])
    fits = first.fits(route, first.catalogue.analytes, (3, 20, 85))
    scores = first.scores(route, fits)
    for fit, own in zip(fits, scores, strict=True):
        rule = first.terms(route).rule(fit.used, fit.coef)
        assert rule.score(first.fold.matrix.values, np.arange(40, 60)) == pytest.approx(
            own, abs=1e-5
        )
    tables["clinical"].iloc[test, :2] = tables["clinical"].iloc[test[::-1], :2].to_numpy()
    second = trainer()
    again = second.scores(route, second.fits(route, second.catalogue.analytes, (3, 20, 85)))
    assert np.array_equal(scores, again)


def test_no_outer_fold_is_trained_on_or_scored_in_its_own_inner_loop(cohort):
    problem = catalogue_of(define_study(cohort, {}), None, 50, 0).problem
    for plan in map(problem.plan, ("4x2", "13x1", "20x1")):
        for split, inner in zip(plan.splits, nesting._inner(problem, plan), strict=True):
            seen = np.concatenate([inner.held_out.patients, *map(inner.plan.train, inner.fits)])
            assert not np.isin(plan.test(split), seen).any()


def test_many_folds_and_workers_give_one_result():
    cohort = cohort_of(sparse_tables(48, 8, 2)[0])
    one, two = (mt.panel(cohort, cv="12x1", runner=mt.Runner(jobs)) for jobs in (1, 2))
    assert one.summary() == two.summary()
    assert len(one.fold_sizes) == 12


def test_a_near_copy_stands_in_and_can_be_forced():
    tables, (marker, *_) = sparse_tables(features=60)
    tables["rna"]["twin"] = -tables["rna"][marker] + 0.1 * tables["rna"]["g59"]
    stand_ins = mt.panel(cohort_of(tables), **QUICK).stand_ins
    assert stand_ins[["feature", "stand_in"]].to_numpy().tolist() == [[marker, "twin"]]
    expected = tables["rna"][marker].corr(tables["rna"]["twin"], method="spearman")
    assert stand_ins["correlation"][0] == pytest.approx(expected, abs=1e-3)
    forced = mt.panel(cohort_of(tables), force="twin", **QUICK).panel.set_index("feature")
    assert forced.at["twin", "effect_per_sd"] > 0.4
    assert marker not in forced.index


@pytest.mark.parametrize("useless", [1, 3])
def test_the_cheaper_of_two_equal_assays_is_ordered_first(useless):
    tables, markers = sparse_tables(features=20)
    rng, rna = np.random.default_rng(0), tables["rna"]
    tables["plasma"] = (rna[markers] + 0.2 * rng.normal(size=(200, 4))).add_prefix("p")
    junk = {f"junk{i}": rna * 0 + rng.normal(size=rna.shape) for i in range(useless)}
    cost = {"rna": 500, "plasma": 40, **dict.fromkeys(junk, 30)}
    result = mt.panel(cohort_of(tables | junk), cost=cost, **QUICK)
    first, *later = result.next_assay.query("best_value").to_dict("records")
    assert (first["assay"], first["added_cost"]) == ("plasma", 40)
    assert first["low"] > 0.1
    assert len(later) == useless + 1
    assert all(row["gain"] < 0.04 for row in later)
    front = result.front.query("on_front")
    assert "clinical+plasma" in set(front["analytes"])
    assert front["cost"].iloc[0] == 0
    assert (front[["cost", "c_index"]].diff().iloc[1:] > 0).all(axis=None)


def test_presets_let_in_only_what_a_name_makes_sure_of(tables):
    tables["clinical"] = tables["clinical"].assign(
        **{"CA 19-9": 1.0, "postop_ca19_9": 1.0, "tumour_weight": 1.0}
    )
    cohort = cohort_of(tables | {"Serum protein": tables["protein"]})
    assert [*define_study(cohort, preset(cohort, {}, "blood")).analytes] == ["Serum protein"]
    study = define_study(cohort, preset(cohort, {}, "Before surgery"))
    assert [*study.analytes] == ["clinical", "Serum protein"]
    assert study.predictors.used == ["age", "sex", "CA 19-9"]


def test_derived_analytes_are_left_out(cohort, tmp_path):
    (tmp_path / "sets.gmt").write_text("first\t\t" + "\t".join(f"gene{i}" for i in range(9)))
    result = mt.panel(mt.with_pathways(cohort, tmp_path / "sets.gmt", "rna"), **QUICK)
    assert "pathways" not in result.features
    assert "cannot use 'pathways'" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-size 0", "whole number"),
        ("--rule elbow", "no rule"),
        ("--force gene99x", "Did you mean"),
        ("--force os_months", "may not predict"),
        ("--force gene1,gene2 --max-size 1", "needs 2 columns"),
        ("--force flat", "constant"),
        ("--force both", "'rna:both'"),
        ("--cost rna=5", "no price for 'protein'"),
        ("--cost rna=-5,protein=1", "zero or more"),
        ("--cost rna=1,200,protein=1", "thousands"),
        ("--cost rna=1,RNA=2,protein=1", "two prices"),
        ("--only blood", "leaves nothing"),
        ("--cv loo", "three folds"),
        ("--outcome age", "continuous"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message, tables, command, tmp_path):
    tables["rna"] = tables["rna"].assign(flat=1.0, both=tables["rna"]["gene1"])
    tables["protein"]["both"] = 2.0
    folder = write_folder(tables, tmp_path / "cohort")
    ran = command("panel", folder, "--out", tmp_path / "out", *options.split())
    assert ran.code == 2
    assert message in ran.err
    assert not (tmp_path / "out").exists()
