"""Models on another platform, on shared features, and from several cohorts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moltwin as mt
from moltwin.stats.discrimination import concordance
from tests.conftest import cohort_of, planted_tables, write_folder

LEVELS = np.random.default_rng(0).uniform(4, 13, 70)


def hospital(n, seed, stretch=1.0, shift=0.0, bias=0.0):
    """The planted cohort as log2 expression, with the distortions of a platform."""
    tables = planted_tables(n, seed)
    offsets = bias * np.random.default_rng(99 + seed).normal(size=70)
    tables["rna"] = stretch * (0.6 * tables["rna"] + LEVELS + offsets) + shift
    return tables


def rna(table):
    return mt.Cohort(None, {"rna": table})


def c_index(model, tables):
    clinical, risk = tables["clinical"], model.predict(cohort_of(tables))["risk"]
    return concordance(risk, clinical["os_months"], clinical["os_event"]).estimate


@pytest.fixture(scope="module")
def model():
    return mt.fit(cohort_of(hospital(150, 0)), analytes="rna")


@given(st.floats(0.4, 2), st.floats(0, 6), st.integers(0, 9))
def test_a_samples_own_shift_and_stretch_change_nothing(model, stretch, shift, patient):
    table = hospital(10, 1)["rna"]
    moved = model.predict(rna(table.iloc[[patient]] * stretch + shift))["risk"].item()
    assert moved == pytest.approx(model.predict(rna(table))["risk"].iloc[patient], abs=1e-3)


def test_another_platform_keeps_nearly_all_the_discrimination(model):
    home, away = (c_index(model, hospital(300, 2, *p)) for p in ((), (0.6, 5.0, 0.4)))
    assert away > home - 0.03 > 0.7


def test_a_table_too_narrow_to_align_refuses_another_platform():
    tables = hospital(100, 0)
    narrow = mt.fit(cohort_of(tables | {"rna": tables["rna"].iloc[:, :20]}), analytes="rna")
    assert not narrow.inputs["rna"].reference
    assert narrow.predict(rna(hospital(50, 1)["rna"]))["risk"].notna().all()
    for patients in (1, 50):
        with pytest.raises(mt.InputError, match="another platform"):
            narrow.predict(rna(hospital(patients, 1, shift=4.0)["rna"]))


def test_z_scores_need_no_reference_features(cohort):
    assert not mt.fit(cohort, analytes="rna").inputs["rna"].reference


def test_shared_with_keeps_common_features_and_reads_no_outcome(tables, tmp_path, command):
    other = planted_tables(30, 1)
    other["rna"] = other["rna"].iloc[:, 2:].rename(columns=str.upper)
    other["clinical"] = other["clinical"].drop(columns="age").assign(sex="x")
    del other["protein"]
    training, files = write_folder(tables, tmp_path / "a"), []
    for clinical in (other["clinical"], other["clinical"].drop(columns=["os_months", "os_event"])):
        folder = write_folder(other | {"clinical": clinical}, tmp_path / "b")
        files.append(tmp_path / f"{len(files)}.mtw")
        assert command("fit", training, "--shared-with", folder, "--out", files[-1]).code == 0
    assert files[0].read_bytes() == files[1].read_bytes()
    needs = mt.load(files[0]).needs
    assert needs == {"clinical": ["stage"], "rna": list(tables["rna"].columns[2:])}
    with pytest.raises(mt.InputError, match="No feature of 'protein'"):
        mt.fit(cohort_of(tables), analytes="protein", shared_with=cohort_of(other))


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
