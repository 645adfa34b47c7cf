import numpy as np
import pytest

import moltwin as mt
from moltwin.benefit.propensity import standardised_differences
from tests.benefit.two_arms import analysed, two_arms

COLUMNS = ["treatment", "marker", "age", "smoking", "score"]


def no_effect_is_found(result):
    assert result.evaluation.average.low < 0 < result.evaluation.average.high
    assert result.patients["recommendation"].isna().all()


def test_gaps_in_a_confounder_make_no_benefit():
    table, _ = two_arms(900, slope=0, confounding=1.2)
    table.loc[table.index[::3], "age"] = np.nan
    table.loc[table.index[1::3], "marker"] = np.nan
    result = analysed(table, outcome="score")
    no_effect_is_found(result)
    assert len(result.patients) == 600
    assert "300 patients lack 'age'" in result.notes[0]

    other, _ = two_arms(900, 1, slope=0, confounding=1.2)
    other.loc[other.index[::3], "age"] = np.nan
    found = mt.validate(result.model, mt.Cohort(other), runner=mt.Runner(1))
    no_effect_is_found(found)
    assert len(found.patients) == 600


def test_a_gap_that_goes_with_the_arm_makes_no_benefit():
    table, _ = two_arms(900, slope=0)
    frail = np.random.default_rng(1).random(900) < np.where(table["treatment"], 0.1, 0.4)
    table = table.assign(score=table["score"] - 3 * frail, marker=table["marker"].mask(frail))
    result = analysed(table, outcome="score")
    no_effect_is_found(result)
    assert len(result.patients) == (~frail).sum()


def test_most_of_an_arm_and_randomised_patients_are_never_left_out():
    table, _ = two_arms(600, confounding=1.5)
    table["age"] = table["age"].where(np.arange(600) % 3 == 0)
    result = analysed(table, outcome="score")
    assert len(result.patients) == 600
    assert "adjustment is therefore partial" in result.notes[0]
    table["age"] = two_arms(600)[0]["age"].where(np.arange(600) % 5 > 0)
    assert len(analysed(table, outcome="score", randomised=True).patients) == 600


def test_a_column_that_randomised_treatment_changed_is_no_covariate():
    table = two_arms(500, average=2, slope=0)[0][COLUMNS]
    table["ldh"] = table["score"] - (table["age"] - 60) / 5 + np.sin(np.arange(500))
    result = analysed(table, outcome="score", randomised=True, covariates=None)
    assert "later measurement" in result.excluded["ldh"]
    assert result.evaluation.average.estimate == pytest.approx(2, abs=0.25)


def in_two_settings(column, values, seed=0, **effect):
    """Patients do worse by 2 in the first setting, which seldom gave arm 1."""
    table, gain = two_arms(600, seed, **effect)
    poor = np.random.default_rng(seed + 1).random(600) < np.where(table["treatment"], 0.2, 0.8)
    own = {"score": table["score"] - 2 * poor, column: np.where(poor, *values)}
    return table[COLUMNS].assign(**own), gain


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("hospital", ("A", "B")),
        ("Site ID", (7, 3)),
        ("year", (2009, 2018)),
        ("Date of diagnosis", ("03/04/2009", "12 May 2018")),
    ],
)
def test_a_site_or_year_that_went_with_the_arm_is_adjusted_for_and_not_read(column, values):
    result = analysed(in_two_settings(column, values, slope=0)[0], outcome="score", covariates=None)
    no_effect_is_found(result)
    assert result.evaluation.crude.low > 0.5
    assert (result.table["low"] * result.table["high"])[1:].max() < 0
    assert result.patients["benefit"].abs().max() < 0.4
    assert column in result.excluded
    assert column not in result.model.needs["clinical"]


def test_a_rule_from_two_hospitals_is_saved_and_validated_in_two_others(tmp_path):
    table, _ = in_two_settings("hospital", ("A", "B"))
    analysed(table, outcome="score", covariates=None).model.save(tmp_path / "model.mtw")
    model, (new, gain) = mt.load(tmp_path / "model.mtw"), in_two_settings("centre", ("C", "D"), 5)
    assert (model.predict(mt.Cohort(new))["benefit"] - gain).abs().mean() < 0.3
    found = mt.validate(model, mt.Cohort(new))
    assert found.interaction_p < 1e-4
    assert found.evaluation.average.low < gain.mean() < found.evaluation.average.high


def test_the_setting_is_left_alone_if_excluded_or_later_and_refused_if_it_is_the_arm():
    options = {"outcome": "score", "covariates": None}
    table, _ = in_two_settings("hospital", ("A", "B"), slope=0)
    assert analysed(table, **options, exclude="hospital").evaluation.average.low > 0.5
    later, _ = in_two_settings("infusion_end_year", (2009, 2018), slope=0)
    assert analysed(later, **options).evaluation.average.low > 0.5
    with pytest.raises(mt.InputError, match=r"no overlap.*'hospital'"):
        analysed(table.assign(hospital=np.where(table["treatment"], "A", "B")), **options)


def test_a_missing_modifier_widens_the_interval_and_is_absent_in_validation():
    model = analysed(two_arms(800, average=1)[0], outcome="score", randomised=True).model
    new, gain = two_arms(400, 1, average=1)
    lacking = mt.Cohort(new.assign(marker=np.nan))
    found = model.predict(lacking)
    assert gain.between(found["benefit_low"], found["benefit_high"]).mean() > 0.9
    assert found["basis"].str.endswith("includes zero").all()
    with pytest.raises(mt.InputError, match="lacks 'marker'"):
        mt.validate(model, lacking, randomised=True)


def test_other_endpoints_take_the_stated_unit_and_count_those_compared(data):
    cohort = mt.read(data / "treatment" / "rotterdam")
    result = mt.treatment(cohort, arm="treatment", time_unit="days", runner=mt.Runner(1))
    endpoints = result.evaluation.endpoints
    assert endpoints["unit"].tolist() == ["months", "months"]
    assert endpoints["patients"].tolist() == [result.evaluation.design.inside.sum()] * 2


def test_a_model_that_gives_all_one_arm_is_validated_without_a_covariate(data):
    options = {"randomised": True, "runner": mt.Runner(1)}
    oak, poplar = (mt.read(data / "treatment" / name) for name in ("oak", "poplar"))
    found = mt.validate(mt.treatment(oak, arm="treatment", **options).model, poplar, **options)
    assert "poplar lacks 'pdl1_any', 'pdl1_high'" in found.notes[0]


def test_a_mutation_seen_in_one_arm_is_no_gross_imbalance():
    carriers = np.r_[np.zeros(90), np.full(10, 0.02), np.ones(4), np.zeros(96)]
    (difference,) = standardised_differences(carriers[:, None], np.arange(200) < 100)
    assert difference == pytest.approx(-0.038 / carriers.std())
