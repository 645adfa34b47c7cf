import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort import cells
from moltwin.cohort.simulation import PAPER_FEATURES
from tests.conftest import cohort_of


def test_patients_may_lack_analytes_and_ids_may_be_a_column(tables):
    tables["rna"].iloc[:3] = np.nan
    cohort = cohort_of({name: table.reset_index() for name, table in tables.items()})
    overview = mt.inspect(cohort)
    assert overview.patients == 60
    assert overview.events == tables["clinical"]["os_event"].sum()
    shapes = {name: (a.patients, a.features) for name, a in overview.analytes.items()}
    assert shapes == {"clinical": (60, 3), "protein": (50, 12), "rna": (57, 70)}


def test_the_callers_tables_are_left_alone(tables):
    before = {name: table.copy() for name, table in tables.items()}
    mt.fit(cohort_of(tables))
    for name, table in tables.items():
        pd.testing.assert_frame_equal(table, before[name])


def test_normal_samples_attach_to_their_analyte(tables):
    normal = tables["rna"].head(4).rename(index="N-{}".format)
    cohort = cohort_of({**tables, "rna_normal": normal})
    assert (len(cohort), list(cohort.analytes)) == (60, ["protein", "rna"])
    pd.testing.assert_frame_equal(cohort.table("rna_normal"), normal)


def test_outcomes_inside_an_analyte_are_never_features_but_genes_are(tables):
    clinical = tables["clinical"]
    tables["rna"] = tables["rna"].assign(
        OS_EVENT=clinical["os_event"], pfs_months=1.0, TTR=0.5, EFS=2.0, OS9=1.0
    )
    cohort = cohort_of(tables)
    assert list(cohort.table("rna").columns[70:]) == ["TTR", "EFS", "OS9"]
    assert "pfs_months" in mt.inspect(cohort).excluded_columns


def test_ids_match_across_letter_case(tables):
    tables["rna"].index = tables["rna"].index.str.lower()
    assert list(cohort_of(tables).table("rna").index) == list(tables["clinical"].index)


@pytest.mark.parametrize(
    "ladder",
    [
        ["Stage 0", "Stage I", "Stage IA", "stage ib", "IIA", "Stage IIB", "III", "Stage 4"],
        ["pTis", "pT1a", "pT1c", " T2", "ypT3", "T4b"],
        ["R0:  No residual tumor", "R1", "r2"],
        ["well", "Moderately differentiated", "G3", "undifferentiated"],
    ],
)
def test_stages_are_ordered(ladder):
    column = pd.Series(ladder)
    assert cells.form_of(column) == "stage"
    assert (np.diff(cells.as_numbers(column, "stage", "here")) > 0).all()


def test_numbers_as_people_type_them():
    column = pd.Series(["61", " 70.5", ">89", "20;30;NA", "[Not Available]", "Unknown value"])
    assert cells.form_of(column) == "number"
    np.testing.assert_array_equal(
        cells.as_numbers(column, "number", ""), [61, 70.5, 89, 25, np.nan, np.nan]
    )


def test_a_typing_error_does_not_turn_ages_into_categories(tables):
    tables["clinical"] = tables["clinical"].astype({"age": str})
    tables["clinical"].loc["P007", "age"] = "6O"
    with pytest.raises(mt.InputError, match="column 'age' has '6O' for patient 'P007'"):
        mt.fit(cohort_of(tables))


def test_the_simulator_has_the_papers_shape_and_its_planted_truth():
    overview = mt.inspect(mt.simulate().cohort)
    assert (overview.patients, len(overview.analytes)) == (74, 10)
    assert sum(a.features for a in overview.analytes.values()) == PAPER_FEATURES == 6363
    assert overview.analytes["tissue_protein"].patients == 58

    big = mt.simulate(2000, features=600, signal={"rna": 1.0}, missing=False)
    clinical = big.cohort.clinical
    assert 0.2 < 1 - clinical["os_event"].mean() < 0.5
    assert big.log_hazard.corr(clinical["os_months"]) < -0.4
    tied = big.cohort.table("rna").corrwith(big.log_hazard)
    assert set(tied.index[tied > 0.15]) == set(big.markers["rna"])


@pytest.mark.parametrize("levels", [("<=37", ">37"), ("-", "+"), ("No", "Yes"), (False, True)])
def test_a_two_level_marker_predicts_however_it_is_written(tables, levels):
    clinical = tables["clinical"][["os_event"]]
    marker = clinical["os_event"].mask(np.arange(60) % 7 == 0, 1 - clinical["os_event"])

    def risks(column):
        cohort = mt.Cohort(clinical.assign(marker=column))
        return mt.fit(cohort).predict(cohort)["risk"]

    np.testing.assert_allclose(risks(marker.map(dict(enumerate(levels)))), risks(marker))


def test_outcomes_spread_over_analytes_are_joined_unless_they_disagree(tables):
    table = tables["rna"].join(tables["clinical"]["os_event"])
    cohort = mt.Cohort(None, {"a": table[:40], "b": table[20:]})
    assert list(cohort.column("os_event")) == list(table["os_event"])
    with pytest.raises(mt.InputError, match="'os_event' differs"):
        mt.Cohort(None, {"a": table[:40], "b": table[20:].assign(os_event=1)})


def test_a_leading_id_column_is_used_under_any_name(tables):
    frames = {name: t.rename_axis("record_id").reset_index() for name, t in tables.items()}
    frames["rna"] = frames["rna"][::-1].reset_index(drop=True)
    assert cohort_of(frames).table("rna").loc["P000"].equals(tables["rna"].loc["P000"])


def test_labels_take_their_commonest_spelling_whatever_the_order_of_rows():
    column = pd.Series(["BASAL ", "Basal", 2.0, "n/a", "Basal", "2", None])
    expected = {0: "Basal", 1: "Basal", 2: "2", 4: "Basal", 5: "2"}
    assert cells.labels(column).to_dict() == cells.labels(column[::-1]).to_dict() == expected
    assert cells.labels(column[[3, 6]]).empty
