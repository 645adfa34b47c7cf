import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.report.treatment_verdict import treatment_verdict
from moltwin.stats.kaplan_meier import kaplan_meier
from tests.benefit.two_arms import analysed, two_arms


@pytest.fixture(scope="module")
def planted():
    table, gain = two_arms(confounding=1.0)
    table.loc[table.index[::15], "marker"] = np.nan
    table["treatment"] = table["treatment"].map({1: "<b>Drug</b>", 0: "Placebo"})
    return table, gain, analysed(table, outcome="score")


def test_a_planted_modifier_is_found_despite_confounding(planted):
    _, gain, result = planted
    assert result.interaction_p < 1e-6
    assert result.evaluation.modifiers[0] == result.explanation.importance.index[0] == "marker"
    assert result.evaluation.crude.low > 1
    assert result.evaluation.average.low < gain.mean() < result.evaluation.average.high
    assert np.corrcoef(result.patients["held_out_benefit"], gain)[0, 1] > 0.85
    assert result.model.evidence.over_treating_all.low > 0
    assert result.evaluation.design.balance.loc["age"].abs().tolist() == pytest.approx(
        [0.9, 0, 0], abs=0.25
    )
    clear = result.patients[result.patients["in_overlap"] & (gain > 1)]
    assert (clear["recommendation"] == "<b>Drug</b>").mean() > 0.9


@pytest.mark.parametrize(
    ("options", "sign"),
    [
        ({"outcome": "score", "better": "low"}, -1),
        ({"outcome": "progressed"}, 1),
        ({"outcome": "progressed", "better": "high"}, -1),
        ({"endpoint": "status"}, 1),
        ({}, 1),
        ({"better": "low"}, -1),
        ({"endpoint": "24m", "better": "high"}, -1),
        ({"outcome": "score", "treated": "0"}, -1),
    ],
)
def test_benefit_is_positive_when_arm_1_is_better(options, sign):
    table, _ = two_arms(300, average=3.0, slope=0.0)
    result = analysed(table, randomised=True, **options)
    assert (sign * result.patients["benefit"] > 0).mean() > 0.95
    assert (sign * result.table[["low", "high"]] > 0).all(axis=None)
    assert result.evaluation.following.reduction.low > 0


def test_a_horizon_gives_the_difference_of_the_kaplan_meier_curves():
    table, _ = two_arms(average=2.0, slope=0.0)
    curves = [kaplan_meier(t["os_months"], t["os_event"]) for _, t in table.groupby("treatment")]
    zero, one = (curve.at(40)["survival"].item() for curve in curves)
    result = analysed(table, endpoint="40m", randomised=True)
    assert result.evaluation.crude.estimate == pytest.approx(one - zero, abs=1e-5)
    assert result.patients["benefit"].mean() == pytest.approx(one - zero, abs=0.08)


@pytest.mark.parametrize(("average", "advice"), [(1.5, "1"), (-1.5, "0"), (0.0, None)])
def test_a_constant_effect_gives_everyone_the_better_arm_if_there_is_one(average, advice):
    table, _ = two_arms(300, 1, average=average, slope=0.0)
    result = analysed(table, outcome="score", randomised=True)
    assert treatment_verdict(result)[0].startswith("There is no evidence that the effect")
    assert set(result.patients["recommendation"]) == {advice}


def test_a_modifier_is_found_in_a_wide_assay_whatever_its_variance():
    table, gain = two_arms(300, confounding=1.0)
    noise = np.random.default_rng(1).normal(0, 2, (300, 400))
    rna = pd.DataFrame(noise, table.index).add_prefix("G").assign(ERBB2=table.pop("marker"))
    cohort = mt.Cohort(table, {"rna": rna})
    result = mt.treatment(cohort, arm="treatment", outcome="score", runner=mt.Runner(1))
    assert result.evaluation.modifiers[0] == result.explanation.importance.index[0] == "rna:ERBB2"
    assert np.corrcoef(result.patients["benefit"], gain)[0, 1] > 0.9
    assert result.patients["in_overlap"].mean() > 0.9
    explained = result.explanation.benefit
    assert explained.tolist() == pytest.approx(
        result.patients["benefit"][explained.index].tolist(), abs=1e-4
    )
    assert result.model.covariates.shares[[0, -1]] == pytest.approx([1, 0.5], abs=0.01)


def test_subgroups_are_no_finding_unless_the_effect_varies(planted):
    result = planted[2]
    evidence = replace(result.evaluation.evidence, interaction_p=0.2)
    unproven = replace(result, evaluation=replace(result.evaluation, evidence=evidence))
    assert unproven.summary()["modifiers"] == []
    assert unproven.summary()["subgroup_leads"][0] == "marker"
    assert "benefit differs" in " ".join(treatment_verdict(result))
    assert "benefit differs" not in " ".join(treatment_verdict(unproven))


def test_the_average_allows_for_confounding_that_the_models_miss():
    def width(result):
        return result.evaluation.average.high - result.evaluation.average.low

    table, _ = two_arms(600, slope=0.0, confounding=0.7)
    known = analysed(two_arms(600, slope=0.0)[0], outcome="score", randomised=True)
    assert width(known) == pytest.approx(2 * 1.96 * 2 / 600**0.5, rel=0.12)
    adjusted = analysed(table, outcome="score")
    assert 1.35 < width(adjusted) / width(known) < 1.9
    assert adjusted.evaluation.evidence.better_arm is None


def test_a_heavy_tailed_confounder_is_adjusted_for_in_every_comparison():
    table, _ = two_arms(1500, slope=0.0, confounding=1.0)
    table["age"] = np.exp((table["age"] - 60) / 5)
    result = analysed(table, outcome="score")
    assert result.evaluation.crude.low > 1.3
    assert result.table["benefit"][1:].abs().max() < 0.3
    assert result.patients["benefit"].abs().max() < 0.5
    levels = result.evaluation.subgroups.query("covariate == 'smoking'")["level"]
    assert set(levels) == set(table["smoking"])


def test_a_confounder_that_acts_through_a_curve_is_adjusted_for_in_every_comparison():
    table, _ = two_arms(1500, slope=0.0)
    rng, frailty = np.random.default_rng(1), np.minimum(table["marker"] ** 2, 4) - 1
    table["treatment"] = (rng.logistic(size=len(table)) < 0.8 * frailty).astype(int)
    table["score"] = rng.normal(size=len(table)) - 1.5 * frailty
    effects = analysed(table, outcome="score").table
    assert effects.loc["crude", "high"] < -0.8
    assert effects["benefit"][1:].abs().max() < 0.25


def test_held_out_advice_ignores_the_patients_own_outcome(planted):
    table, _, result = planted
    changed = table.copy()
    changed.iloc[1, changed.columns.get_loc("score")] += 50
    before, after = (
        r.patients["held_out_benefit"] for r in (result, analysed(changed, outcome="score"))
    )
    assert after.iloc[1] == pytest.approx(before.iloc[1])
    assert not np.allclose(after, before)


def test_a_saved_model_predicts_each_patient_alone_and_holds_no_ids(planted, tmp_path):
    table, _, result = planted
    result.model.save(tmp_path / "model.mtw")
    model = mt.load(tmp_path / "model.mtw")
    assert model.needs == {"clinical": ["marker", "age", "smoking"]}
    assert model.evidence == result.model.evidence
    new = table[model.needs["clinical"]].copy()
    together = model.predict(mt.Cohort(new))
    pd.testing.assert_frame_equal(together.iloc[:, :5], result.patients.iloc[:, :5])
    for row in (0, 7):
        pd.testing.assert_frame_equal(
            model.predict(mt.Cohort(new.iloc[[row]])), together.iloc[[row]]
        )
    assert b"S0-" not in zipfile.ZipFile(tmp_path / "model.mtw").read("manifest.json")

    new.iloc[0], new.iloc[1, 1] = None, 130.0
    odd = model.predict(mt.Cohort(new.iloc[:2]))
    assert odd["basis"].tolist() == ["no covariate is known", "outside the overlap"]
    assert odd["recommendation"].isna().all()
    shares = model.explain(mt.Cohort(table), patients=list(table.index[:5]))
    assert shares.benefit.tolist() == pytest.approx(together["benefit"][:5].tolist(), abs=1e-5)


def test_validation_judges_the_unchanged_rule_on_new_patients(planted):
    seen, _, result = planted
    table, _ = two_arms(300, 2)
    with pytest.raises(mt.InputError, match="--treated and --control"):
        mt.validate(result.model, mt.Cohort(table))
    with pytest.raises(mt.InputError, match="seen in training"):
        mt.validate(result.model, mt.Cohort(seen))
    with pytest.raises(mt.InputError, match=r"lacks 'marker'.*--exclude"):
        mt.validate(result.model, mt.Cohort(table.drop(columns="marker")), treated="1")
    held = mt.validate(result.model, mt.Cohort(table), treated="1", randomised=True)
    assert held.interaction_p < 1e-4
    assert held.patients["benefit"].equals(result.model.predict(mt.Cohort(table))["benefit"])
    opposite = mt.validate(result.model, mt.Cohort(two_arms(300, 2, slope=-1.5)[0]), treated="1")
    assert opposite.interaction_p == 1
    assert opposite.evaluation.area.high < 0


def test_the_commands(planted, command, tmp_path):
    table, out = planted[0], tmp_path / "out"
    table.to_csv(file := tmp_path / "trial.csv")
    ran = command("treatment", file, "--arm", "Treatment", "--exclude", "score", "--out", out)
    assert ran.code == 0, ran.err
    assert json.loads((out / "summary.json").read_text())["interaction_p"] < 0.05
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;Drug" in page
    assert "<b>Drug" not in page
    model = out / "model.mtw"
    benefit = command("predict", model, file).table["benefit"]
    shares = command(
        "explain", model, file, "--patient", "s0-0003", "--out", tmp_path / "why"
    ).table
    assert shares.drop(columns="benefit").sum(axis=1).item() == pytest.approx(benefit.iloc[3], 1e-4)
    assert "treatment benefit" in command("card", model, "--out", tmp_path / "card").err
    assert command("validate", model, file, "--out", out).code == 2
    assert model.exists()


def test_the_papers_fusion_is_nested_and_saved(tmp_path, monkeypatch):
    from moltwin.benefit import paper

    learn = paper.learn
    monkeypatch.setattr(paper, "learn", lambda *a, **k: learn(*a, **k, folds=2, repeats=1))
    table, gain = two_arms(200, slope=3.0)
    result = analysed(table, outcome="progressed", method="h-step", covariates="marker,age")
    assert (result.patients["held_out_advice"] == (gain > 0)).mean() > 0.7
    result.model.save(tmp_path / "model.mtw")
    again = mt.load(tmp_path / "model.mtw").predict(mt.Cohort(table))
    assert again["benefit"].equals(result.patients["benefit"])


@pytest.mark.parametrize("outcome", [None, "progression_3m"])
def test_oak_progression_and_survival_disagree(data, outcome):
    oak = mt.read(data / "treatment" / "oak")
    result = mt.treatment(
        oak, arm="treatment", randomised=True, outcome=outcome, covariates="age,pdl1_high,TP53"
    )
    assert result.model.evidence.conflict == [["early progression (progression_3m)"], ["survival"]]
    assert "favour different arms" in " ".join(treatment_verdict(result))
    assert result.model.needs == {"clinical": ["age", "pdl1_high"], "mutations": ["TP53"]}
    if outcome is None:
        rows = result.evaluation.subgroups.query("covariate == 'pdl1_high'")
        assert rows["hazard_ratio"].tolist() == pytest.approx([0.82, 0.41], abs=0.005)


def test_early_progression_is_worked_out_from_its_time(data):
    table = pd.read_csv(data / "treatment" / "oak" / "patients.csv").drop(columns="progression_3m")
    result = analysed(table, randomised=True, covariates="age")
    (early,), late = result.model.evidence.conflict
    assert early.startswith("early progression")
    assert late == ["survival"]


def test_adjustment_turns_rotterdams_harm_into_benefit(data):
    cohort = mt.read(data / "treatment" / "rotterdam")
    assert mt.treatment(cohort, arm="treatment").table["benefit"][1:].min() > 0
    result = mt.treatment(cohort, arm="treatment", exclude="year")  # as R's reference does
    ratios = result.table["hazard_ratio"]
    assert ratios["crude"] == pytest.approx(1.51, abs=0.005)
    assert ratios[["weighted", "matched"]].between(0.62, 0.88).all()
    assert result.evaluation.average.low > 0
    advice = result.model.predict(cohort)["recommendation"]
    assert advice[cohort.column("nodes") == 0].isna().all()
    assert advice[cohort.column("nodes") > 0].notna().mean() > 0.9
