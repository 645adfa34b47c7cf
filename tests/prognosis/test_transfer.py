"""Models on another platform, and on shared features."""

import numpy as np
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


def test_a_few_patients_far_from_training_are_named(caplog):
    tables = hospital(100, 0)
    narrow = mt.fit(cohort_of(tables | {"rna": tables["rna"].iloc[:, :20]}), analytes="rna")
    table = hospital(20, 1)["rna"]
    table.loc["P003"] += 6
    narrow.predict(rna(table))
    assert "'P003' are unlike any in training" in caplog.text


@pytest.mark.parametrize("trained_on_logs", [True, False])
def test_a_mistyped_reference_gene_hardly_moves_a_risk(model, trained_on_logs):
    if not trained_on_logs:
        tables = hospital(80, 0)
        model = mt.fit(cohort_of(tables | {"rna": np.exp2(tables["rna"])}), analytes="rna")
    table, gene = hospital(40, 1)["rna"], model.inputs["rna"].reference[-1]
    right = model.predict(rna(table))["risk"]
    wrong = model.predict(rna(table.assign(**{gene: 100 * table[gene]})))["risk"]
    assert (wrong - right).abs().mean() < 0.15 * right.std()


def test_logarithms_are_told_from_the_amounts_of_scarce_genes():
    tables = hospital(80, 0)
    amounts = np.exp2(0.5 * tables["rna"] + 0.8) - 1
    assert 50 < amounts.median().max() < 200
    model = mt.fit(cohort_of(tables | {"rna": amounts}), analytes="rna")
    risks = [model.predict(rna(table))["risk"] for table in (amounts, np.log2(amounts + 1))]
    np.testing.assert_allclose(*risks, atol=1e-4)
    with pytest.raises(mt.InputError, match="too large for the logarithms declared"):
        model.predict(rna(mt.Analyte(100 * amounts, "rna", scale="log")))


@pytest.fixture(scope="module")
def proteome():
    tables = hospital(80, 0, shift=16.0)
    return mt.fit(mt.Cohort(tables["clinical"], {"protein": tables["rna"]}), analytes="protein")


def protein_risks(model, table):
    return model.predict(mt.Cohort(None, {"protein": table}), impute_absent=True)["risk"]


def test_absent_proteins_do_not_pull_on_the_alignment(proteome):
    table = hospital(20, 1, shift=16.0)["rna"].iloc[:, :-7]
    risks = [protein_risks(proteome, table - shift) for shift in (0, 8)]
    np.testing.assert_allclose(*risks, atol=1e-3)


def test_a_zero_for_an_undetected_protein_leaves_the_others_alone(proteome):
    table, protein = hospital(20, 1, shift=16.0)["rna"], proteome.inputs["protein"].reference[-1]
    gap, zero = (
        proteome.features(mt.Cohort(None, {"protein": table.assign(**{protein: value})}))[0]
        for value in (np.nan, 0.0)
    )
    assert (gap != zero).any(axis=1).sum() == 1


def test_normal_samples_without_the_reference_features_are_still_compared():
    tables = hospital(40, 0)
    normal = (tables["rna"].iloc[:20, :8] - 3).rename(index="N{}".format)
    cohort = mt.Cohort(tables["clinical"], {"protein": tables["rna"], "protein_normal": normal})
    model = mt.fit(cohort, analytes="protein", normal_test="mann-whitney")
    assert model.inputs["protein"].columns == list(normal.columns)


def test_validation_names_absent_reference_features():
    model = mt.fit(cohort_of(hospital(80, 0)), analytes="rna", model="l1_svm", endpoint="status")
    other = hospital(60, 1)
    other["rna"] = other["rna"][model.inputs["rna"].columns[:9]]
    with pytest.raises(mt.InputError, match="of the 35 reference features"):
        mt.validate(model, cohort_of(other))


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
