"""Several cohorts as one."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort import define_study
from tests.conftest import cohort_of, planted_tables, write_folder
from tests.prognosis.test_transfer import c_index, hospital


def made(seed, change=lambda clinical: clinical, roles=None, **question):
    tables = planted_tables(seed=seed)
    analytes = {"rna": tables["rna"]}
    return mt.Cohort(change(tables["clinical"]), analytes, roles=roles, question=question)


def study_of(first, second, **question):
    return define_study(mt.pool({"a": first, "b": second}, **question), {})


def renaming(**names):
    return lambda clinical: clinical.rename(columns=names)


def test_pooling_reads_each_follow_up_and_keeps_namesakes_apart():
    first, second = hospital(40, 0), hospital(30, 1)
    months = second["clinical"].pop("os_months")
    second["clinical"] = second["clinical"].assign(os_days=months * 30.4375).drop(columns="age")
    second["rna"] = np.exp2(second["rna"].iloc[:, 1:]) - 1
    del second["protein"]
    pooled = mt.pool({"a": cohort_of(first), "b": cohort_of(second)})
    assert pooled.column("cohort").value_counts().to_dict() == {"a": 40, "b": 30}
    np.testing.assert_allclose(pooled.column("os_months").iloc[40:], months)
    np.testing.assert_allclose(pooled.table("rna").iloc[40:], hospital(30, 1)["rna"].iloc[:, 1:])
    assert len(pooled.table("protein")) == 30
    assert mt.fit(pooled).needs["clinical"] == ["stage", "sex"]


def test_a_patient_in_two_cohorts_is_pooled_once(cohort):
    pooled = mt.pool(
        {"a": cohort.take(cohort.patients[:40]), "b": cohort.take(cohort.patients[30:])}
    )
    assert list(pooled.patients) == list(cohort.patients)
    pd.testing.assert_frame_equal(pooled.table("rna"), cohort.table("rna"))


def test_z_scores_are_not_pooled_with_levels(cohort):
    with pytest.raises(mt.InputError, match="z-scores or ratios in 'a'"):
        mt.pool({"a": cohort, "b": cohort_of(hospital(30, 1))})


def test_fit_pools_the_cohorts_that_it_is_given(tmp_path, command):
    folders = [write_folder(hospital(40, s, shift=2.0 * s), tmp_path / f"h{s}") for s in (0, 1)]
    assert command("fit", *folders, "--analytes", "rna", "--out", tmp_path / "m.mtw").code == 0
    pooled = mt.load(tmp_path / "m.mtw")
    assert pooled.details["patients"] == 80
    assert c_index(pooled, hospital(200, 5, 1.4, -1.0)) > 0.7


def test_namesakes_who_are_mostly_censored_on_one_day_all_stay():
    def closed(clinical):
        early = clinical["os_event"] * (clinical["os_months"] < 6)
        return clinical.assign(os_event=early, os_months=clinical["os_months"].clip(upper=6))

    assert len(study_of(made(0, closed), made(1, closed)).cohort) == 120


def test_repeated_patients_are_found_without_times_or_under_other_ids(tables):
    untimed = made(0, lambda clinical: clinical.drop(columns="os_months"))
    assert len(mt.pool({"a": untimed, "b": untimed})) == 60
    renamed = cohort_of({name: table.rename(index="x{}".format) for name, table in tables.items()})
    assert len(mt.pool({"a": made(1), "b": made(0), "c": renamed})) == 120


@pytest.mark.parametrize("barring", [{"exclude": ["Later"]}, {"roles": {"later": "outcome"}}])
def test_a_column_that_one_cohort_bars_never_predicts(barring):
    def later(clinical):
        return clinical.assign(later=clinical["os_months"] + clinical["age"] / 5)

    study = study_of(made(0, later), made(1, later, **barring))
    assert study.predictors.used == ["age", "sex", "stage"]


@pytest.mark.parametrize(
    ("recoded", "used"),
    [
        ({"sex": lambda c: (c["sex"] == "male") * 1}, ["age", "stage"]),
        ({"sex": lambda c: c["sex"].str[0].str.upper()}, ["age", "sex", "stage"]),
        ({"age": lambda c: c["age"] * 365}, ["sex", "stage"]),
        ({"age": lambda c: np.where(c["age"] > 60, "old", "young")}, ["sex", "stage"]),
        ({"stage": lambda c: c["stage"].str.count("I")}, ["age", "sex", "stage"]),
    ],
)
def test_columns_that_are_coded_differently_are_left_out(recoded, used):
    assert study_of(made(0), made(1, lambda c: c.assign(**recoded))).predictors.used == used


@pytest.mark.parametrize(
    ("change", "question"),
    [
        (renaming(os_event="status"), {}),
        (renaming(os_event="d", os_months="t"), {"event": "d", "time": "t", "time_unit": "months"}),
        (lambda c: c.assign(os_event=2 - c["os_event"]), {"positive": "1"}),
    ],
)
def test_overall_survival_is_pooled_under_any_name(change, question):
    plain, other = (study_of(made(0), b) for b in (made(1), made(1, change, **question)))
    pd.testing.assert_frame_equal(other.outcome.data, plain.outcome.data)


def test_different_outcomes_are_refused():
    relapse = renaming(os_event="dfs_event", os_months="dfs_months")
    for other in (made(1, relapse, event="dfs_event"), made(1, landmark=6)):
        with pytest.raises(mt.InputError, match="differ"):
            study_of(made(0), other)
    both = study_of(*(made(seed, relapse, event="dfs_event") for seed in (0, 1)))
    assert both.outcome.columns == ("dfs_event", "dfs_months")


def test_each_cohorts_own_yes_or_no_outcome_is_read():
    first = made(0, outcome="sex", positive="male")
    second = made(1, lambda c: c.assign(man=c["sex"] == "male"), outcome="man")
    men = [cohort.column("sex") == "male" for cohort in (first, second)]
    outcome = study_of(first, second).outcome
    assert (len(outcome.data), outcome.labels.sum()) == (120, pd.concat(men).sum())


def test_one_cohorts_placeholder_times_make_status_the_endpoint():
    def placeholders(clinical):
        return clinical.assign(os_months=clinical["os_months"].where(clinical["os_event"] == 1, 72))

    for change in (placeholders, lambda clinical: clinical.drop(columns="os_months")):
        outcome = study_of(made(0), made(1, change)).outcome
        assert (outcome.name, len(outcome.data)) == ("status", 120)


def test_a_table_that_cannot_be_pooled_matters_only_if_it_is_asked_for(cohort):
    pooled = mt.pool({"a": cohort, "b": cohort_of(hospital(30, 1))}, analytes="protein")
    assert list(pooled.analytes) == ["protein"]


def test_copy_number_levels_are_not_pooled_with_ratios(tables):
    levels = mt.Cohort(made(1).clinical, {"cnv": tables["rna"].round()})
    with pytest.raises(mt.InputError, match="whole-number levels in 'b'"):
        study_of(mt.Cohort(tables["clinical"], {"cnv": tables["rna"]}), levels)


def test_options_read_each_cohort_once_and_no_id_reaches_the_model(tmp_path, command):
    folders, months = [], []
    for seed, name in enumerate(("os_days", "os_time")):
        tables = {k: t.rename(index=f"Zq{seed}{{}}".format) for k, t in hospital(40, seed).items()}
        months.append(tables["clinical"].pop("os_months"))
        tables["clinical"][name] = months[-1] * 30.4375
        tables["clinical"].iloc[0, -1] = np.nan  # which a note reports, by id
        folders.append(write_folder(tables, tmp_path / name))
    options = "--time-unit", "days", "--where", "patient_id != 'Zq0P001'"
    assert command("fit", *folders, *options, "--out", tmp_path / "m.mtw").code == 0
    model = mt.load(tmp_path / "m.mtw")
    assert model.details["patients"] == 77
    assert model.training.median_months == pytest.approx(pd.concat(months).median(), abs=2)
    with zipfile.ZipFile(tmp_path / "m.mtw") as archive:
        assert not any(b"zq0p" in archive.read(name).lower() for name in archive.namelist())


def test_labels_that_differ_by_cohort_still_serve_as_batches():
    first, second = (made(s, lambda c, s=s: c.assign(kit=c["sex"] + str(s))) for s in (0, 1))
    model = mt.fit(mt.pool({"a": first, "b": second}), analytes="rna", batch="kit")
    assert len(model.inputs["rna"].conversion.effects.batches) == 4
