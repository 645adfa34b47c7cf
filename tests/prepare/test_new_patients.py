"""What a saved model needs from new patients, and what it refuses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort import Analyte
from moltwin.prepare.expected import Expected
from tests.conftest import cohort_of
from tests.prepare.planted import count_tables

TABLES = count_tables()
COUNTS = TABLES["rna"]
LOGS = np.log2(COUNTS + 1)
FORMS = {
    "counts": COUNTS,
    "tpm": COUNTS.div(COUNTS.sum(axis=1), axis=0) * 1e6,
    "logs": LOGS,
    "z": (LOGS - LOGS.mean()) / LOGS.std(),
}


def fitted(table, name="rna", **options):
    return mt.fit(mt.Cohort(TABLES["clinical"], {name: table}), analytes=name, **options)


def risks(model, table, name="rna", **options):
    return model.predict(mt.Cohort(None, {name: table}), **options)["risk"]


def test_a_sparse_model_on_counts_reads_the_reference_genes_and_no_others(tmp_path):
    fitted(COUNTS, model="l1_svm").save(tmp_path / "m.mtw")
    model = mt.load(tmp_path / "m.mtw")
    own, reads, risk = model.inputs["rna"].columns, model.needs["rna"], risks(model, COUNTS)
    assert len(own) < 60 < 140 < len(reads) < COUNTS.shape[1]
    assert risks(model, COUNTS.loc[["P003"], reads[::-1]]).item() == risk["P003"]
    np.testing.assert_allclose(risks(model, COUNTS * 10), risk, atol=1e-5)
    with pytest.raises(mt.InputError, match="lacks"):
        risks(model, COUNTS[own])
    blind = model.predict(mt.Cohort(None, {"rna": COUNTS[own[:3]]}), impute_absent=True)
    assert set(blind["missing_analytes"]) == {"rna"}


@pytest.mark.parametrize("trained", FORMS)
def test_counts_tpm_and_logarithms_stand_for_each_other_but_not_for_z_scores(trained):
    model = fitted(FORMS[trained].iloc[:45])
    own = risks(model, FORMS[trained])
    for other in FORMS.keys() - {trained}:
        one = FORMS[other].loc[["P050"]]
        if "z" in (trained, other):
            with pytest.raises(mt.InputError, match=r"'P050'.*The model was trained on"):
                risks(model, one)
        else:
            all_ = risks(model, FORMS[other])
            assert (all_ - own).abs().max() < 0.25 * own.std()
            assert risks(model, one).item() == all_["P050"]


@pytest.mark.parametrize("width", [12, 200])
def test_a_model_of_z_scores_refuses_logarithms_of_which_some_are_negative(width):
    z = Analyte(FORMS["z"].iloc[:, :width], "rna")
    expected, one = Expected.of(z, list(z.table.columns)), LOGS.iloc[:1, :width].copy()
    one.iloc[0, : width // 6] = -3.3
    with pytest.raises(mt.InputError, match="far above zero"):
        expected.matched(Analyte(one, "rna"))
    amplified = pd.DataFrame([[6.0] * 7 + [-0.5] * 3 + [0.5] * 2], ["P"], z.table.columns[:12])
    expected.matched(Analyte(amplified, "rna"))


def test_the_unit_of_new_amounts_does_not_matter_to_a_model_of_logarithms():
    model = fitted(LOGS)
    np.testing.assert_allclose(risks(model, COUNTS / 7), risks(model, COUNTS), atol=1e-4)


def test_a_derived_analyte_and_a_declared_scale_are_checked_too():
    cohort = cohort_of(TABLES).with_derived("pcs", mt.PrincipalComponents("rna", 3))
    model = mt.fit(cohort, analytes="pcs")
    with pytest.raises(mt.InputError, match="look like logarithms"):
        risks(model, LOGS)
    with pytest.raises(mt.InputError, match="declared as 'linear'"):
        risks(model, Analyte(COUNTS, "rna", scale="linear"))
    estimated = Analyte(COUNTS * 1.01, "rna", scale="counts")
    np.testing.assert_allclose(risks(model, estimated), risks(model, COUNTS), atol=1e-4)


def test_intensities_in_another_unit_are_refused():
    model = fitted(COUNTS + 0.5, "protein")
    with pytest.raises(mt.InputError, match="over 50 times the usual size"):
        risks(model, COUNTS.head(1) * 1000, "protein")


def test_no_real_patient_is_refused_for_the_platform_alone(data):
    paths = sorted((data / "cohorts").glob("*/rna85.csv.gz"))
    analytes = [Analyte(pd.read_csv(path, index_col=0), "rna") for path in paths]
    assert len(analytes) > 8
    for training in analytes:
        expected = Expected.of(training, list(training.table.columns), aligned=True)
        for new in analytes:
            assert (
                expected.matched(new).table.sort_index(axis=1).equals(new.table.sort_index(axis=1))
            )
        narrow = Expected.of(training, list(training.table.columns[:12]))
        for patient in training.table.index[:25]:
            narrow.require(training.of_patients(pd.Index([patient])))


def test_a_gene_absent_from_a_list_of_calls_is_zero():
    calls = Analyte((LOGS.iloc[:, :8] > LOGS.iloc[:, :8].quantile(0.3)) * 1.0, "snv")
    model = fitted(calls, "snv")
    for listed in (["gene0", "gene6"], []):
        zeros = calls.table * calls.table.columns.isin(listed)
        new = replace(calls, table=calls.table[listed].assign(OTHER=1.0))
        known = risks(model, replace(new, absent_is_zero=True), "snv")
        assert known.equals(risks(model, zeros, "snv"))
        with pytest.raises(mt.InputError, match="lacks"):
            risks(model, new, "snv")


def test_an_absent_protein_is_typical_although_a_gap_is_low():
    proteins = LOGS.where(LOGS > 5)
    model = fitted(proteins, "protein")
    absent = risks(model, proteins.drop(columns="gene0"), "protein", impute_absent=True)
    typical = risks(model, proteins.assign(gene0=proteins["gene0"].median()), "protein")
    assert absent.mean() == pytest.approx(typical.mean(), abs=0.05 * typical.std())
    assert risks(model, proteins.assign(gene0=np.nan), "protein").mean() < typical.mean()
