import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.benefit.arms import Arms
from moltwin.benefit.comparison import in_any_unit, in_two_arms
from moltwin.benefit.eligibility import is_later, with_covariates
from moltwin.benefit.measure import is_welcome
from moltwin.cohort import define_study
from tests.benefit.two_arms import analysed, two_arms


@pytest.mark.parametrize(
    ("values", "arm_1"),
    [
        ([1.0, 0.0], "1"),
        ([10, 2], "10"),
        (["Yes", "No", "yes "], "Yes"),
        ([True, False], "True"),
        (["Aspirin", "Placebo"], "Aspirin"),
        (["chemo + ICI", "ICI alone"], "chemo + ICI"),
        (["B", "A"], "B"),
        ([" drug x", "Placebo", "Drug X", None, "Drug X "], "Drug X"),
        (["Nivolumab monotherapy", "Placebo"], "Nivolumab monotherapy"),
        (["Immunotherapy alone", "Standard chemo"], "Immunotherapy alone"),
        (["Afatinib", "BSC"], "Afatinib"),
        (["Drug", "PBO"], "Drug"),
        (["Experimental", "Gemcitabine"], "Experimental"),
        (["Active surveillance", "Surgery"], "Surgery"),
    ],
)
def test_arm_1_is_the_one_that_is_no_control(values, arm_1):
    assert Arms.of(pd.Series(values, name="arm"), None, None, "").treated == [arm_1]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"treatment": 1}, {}, "only one arm"),
        ({"treatment": lambda t: (np.arange(len(t)) < 4) * 1}, {}, "one arm is too small"),
        ({"treatment": lambda t: np.arange(len(t)) % 3}, {}, "3 arms.*--treated A --control B"),
        ({}, {"treated": "2"}, "no patient has '2'"),
        ({"treatment": lambda t: (t["age"] > 60) * 1}, {}, "no overlap.*'age'"),
        ({"treatment": lambda t: (t["age"] > 60) * 1}, {"randomised": True}, "no overlap"),
        ({"treatment": lambda t: (t["age"] + 10 * t["marker"] > 60) * 1}, {}, "no overlap"),
        ({"stage": lambda t: t["treatment"] + 2}, {"covariates": None}, "no overlap.*'stage'"),
        ({}, {"covariates": "age,progressed"}, "'progressed' cannot be a covariate"),
        ({"crp_week4": 1.0}, {"covariates": "crp_week4"}, "after the start of treatment"),
        ({}, {"covariates": "treatment"}, "the arm of this analysis"),
        ({}, {"covariates": "agee"}, "Did you mean 'age'"),
        ({"flat": 1}, {"covariates": "flat"}, "nearly constant"),
        ({"os_event": 0}, {}, "too few to compare"),
        ({}, {"horizon": 500}, "still followed"),
        ({}, {"arm": "os_event"}, "both the arm and the outcome"),
        ({"PFS6": lambda t: t["progressed"]}, {"outcome": "PFS6"}, "Pass --better"),
        ({"score": 2.5}, {"outcome": "score"}, "unclear what marks"),
    ],
)
def test_what_cannot_be_compared_is_refused(change, options, message):
    with pytest.raises(mt.InputError, match=message):
        analysed(two_arms(200)[0].assign(**change), **options)


def test_a_third_arm_is_left_out_when_two_are_named():
    table, _ = two_arms(150)
    table["treatment"] = np.resize(["a", "b", "c"], 150)
    result = analysed(table, treated="a", control="c", outcome="score", randomised=True)
    assert result.patients["arm"].tolist() == [1, 0] * 50
    assert "50 patients are in neither arm" in result.notes[0]


@pytest.mark.parametrize(
    ("folder", "question", "barred"),
    [
        ("oak", {}, "pfs_months pfs_event progression_3m best_response"),
        ("colon", {}, "arm recurrence_time recurrence_event"),
        ("actg175", {}, "arm cd4_week20 drugs"),
        ("panitumumab_kras", {}, "left_days right_days censoring site"),
        ("panitumumab_kras", {"endpoint": "status"}, "left_days right_days censoring site"),
        ("ist", {"outcome": "dead_14d", "where": "age < 50"}, "dead_or_dependent_6m"),
    ],
)
def test_only_baseline_columns_are_covariates(data, folder, question, barred):
    cohort = mt.read(data / "treatment" / folder)
    study, _ = in_any_unit(lambda asked: define_study(cohort, asked), question)
    study, arm = in_two_arms(study, Arms("treatment", ["0"], ["1"]))
    excluded = with_covariates(study, "treatment", arm, [], randomised=False).predictors.excluded
    assert excluded.keys() - {"treatment", *study.outcome.columns} == set(barred.split())


def test_later_columns_and_tables_are_left_out_unless_included():
    table, _ = two_arms(100)
    table = table.assign(mg=table["age"].where(table["treatment"] == 1), loss_6m=table["age"] % 3)
    labs = pd.DataFrame({"ldh": table["age"] % 7, "ldh_day30": table["age"] % 5})
    result = mt.treatment(
        mt.Cohort(table, {"labs": labs, "labs_cycle2": labs + 1}),
        arm="treatment",
        outcome="score",
        include="loss_6m",
    )
    assert result.model.needs == {
        "clinical": ["marker", "age", "loss_6m", "smoking"],
        "labs": ["ldh"],
    }
    assert {"mg", "labs_cycle2", "labs:ldh_day30"} < result.excluded.keys()


def test_names_that_tell_when():
    later = ["CD4 week 20", "psa_3m", "ldh_change_from_baseline", "postTreatment_size", "nadir"]
    later += ["ldh_w6", "ldh_C2D1", "ctdna_clearance", "tumor_shrinkage"]
    before = ["cd4_baseline", "post_menopausal", "prior_12m_therapy", "day1_ldh", "adhere", "x_12"]
    before += ["creatinine_clearance", "ldh_c1d1", "vitamin_d3"]
    assert all(map(is_later, later))
    assert not any(map(is_later, before))


def test_names_that_tell_what_is_good():
    good = ["response = 1", "alive_1y = yes", "progression_free = 1", "time_to_progression"]
    good += ["relapse = no", "status = DiseaseFree", "psa_doubling_time"]
    good += ["disease_control = 1", "pain_relief = 1", "psa_decline", "tumour_size_reduction"]
    bad = ["dead_14d = 1", "response = PD", "non_responder = 1", "survival_status = 1"]
    bad += ["disease_free_status = 1:Recurred", "days_to_recovery", "response = no"]
    bad += ["response = NR", "outcome = poor", "tumor_size_week12", "CA19-9", "psa_change"]
    assert [is_welcome(name) for name in good + bad] == [True] * len(good) + [False] * len(bad)
    assert is_welcome("cd4_week20") is None
