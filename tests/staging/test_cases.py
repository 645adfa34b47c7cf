"""Reading T, N and morphology from columns as people write them."""

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.staging.cases import NO_CATEGORY, read_cases
from moltwin.staging.columns import Columns


def columns_of(table, **named):
    table = pd.DataFrame(table)
    return Columns(mt.Cohort(table.set_axis([f"P{k}" for k in table.index])), named)


def cases(table, edition=None, **named):
    return read_cases(columns_of(table, **named), edition, {})


@pytest.mark.parametrize(
    "table",
    [
        {"size_mm": [20, 21, 41], "nodes_positive": [0, 3, 4]},
        {"Tumour size (cm)": [2, 2.1, 4.1], "Positive lymph nodes": ["0/12", "3/9", "4 of 20"]},
        {"tumorSize": ["2 cm", "15 x 21 mm", "4,1cm"], "LN positive": [0, 1, 9]},
        {"pT": ["pT1c", "t2", "T3"], "pN": ["N0", "pN1", "2"]},
        {"AJCC_TUMOR_PATHOLOGIC_PT": [1, 2, 3], "AJCC_NODES_PATHOLOGIC_PN": [0, 1, 2]},
        {"pTNM": ["pT1cN0M0", "pT2 pN1 (2/14)", "T3N2Mx"]},
        {"T stage": ["T3"] * 3, "max_diameter_mm": [5, 40, None], "N stage": ["N0", "N1", "N2"]},
    ],
)
def test_spellings_give_the_same_categories(table):
    found = cases(table)
    assert list(found["t"] + found["n"]) == ["T1N0", "T2N1", "T3N2"]
    assert list(found["ajcc8"]) == ["IA", "IIB", "III"]


@pytest.mark.parametrize(
    ("name", "inside", "outside", "reason"),
    [
        ("pathologic_M", "MX", "pM1", "M1"),
        ("stage", "Stage IIB", "Stage IV", "M1"),
        ("Residual tumor", "R1: Microscopic", "R2: Macroscopic", "R2"),
        ("neoadjuvant_therapy", "None given", "FOLFIRINOX", "before surgery"),
        ("pT", "pT2", "ypT2", "before surgery"),
        ("histological_type", "Adenosquamous carcinoma", "PanNET G2", "neuroendocrine"),
        ("organ", "pancreas", "other", "not a pancreatic"),
    ],
)
def test_cases_outside_tnmor_are_left_out(name, inside, outside, reason):
    found = cases({"size_mm": 30, "nodes_positive": 1, name: [inside, outside]})["left_out"]
    assert found.iloc[0] is None
    assert reason in found.iloc[1]


def test_ways_of_saying_no_earlier_treatment_leave_nobody_out():
    said = ["absent", "Nil", "negative", "treatment-naive", "Surgery first", "primary resection"]
    found = cases({"size_mm": 30, "nodes_positive": 1, "neoadjuvant": [*said, "FOLFIRINOX"]})
    assert found["left_out"].notna().tolist() == [False] * len(said) + [True]


def test_later_metastasis_and_margins_in_millimetres_leave_nobody_out():
    table = {"size_mm": 30, "nodes_positive": 1, "metastasis": ["yes", "no"], "margin": "2 mm"}
    assert cases(table)["left_out"].isna().all()


def test_an_earlier_edition_is_not_taken_for_the_eighth():
    table = {"tnm": ["T3N1"] * 20 + ["T1N0"]}
    assert list(cases(table)["left_out"]) == [NO_CATEGORY] * 20 + [None]
    assert cases(table, edition=8)["left_out"].isna().all()
    by_size = cases({"t": "T3", "n": "N0", "size_mm": [25] * 12 + [None]})
    assert list(by_size["t"]) == ["T2"] * 12 + [None]


def test_units_are_worked_out_or_refused():
    assert set(cases({"size": np.linspace(2.1, 4, 12), "n": "N0"})["t"]) == {"T2"}
    assert set(cases({"dim": np.linspace(21, 40, 12), "n": "N0"}, size="dim")["t"]) == {"T2"}
    with pytest.raises(mt.InputError, match="mm or cm"):
        cases({"size": [3], "n": "N0"})
    with pytest.raises(mt.InputError, match="over 400 mm for 'P1'"):
        cases({"size_cm": [3, 45], "n": "N0"})


def test_one_new_patient_is_read_as_the_training_cohort_was():
    judged = {}
    read_cases(columns_of({"size": np.linspace(2, 4, 20), "t": "T3", "n": "N1"}), None, judged)

    def alone(size):
        return read_cases(columns_of({"size": [size], "t": "T3", "n": "N0"}), None, judged)["t"]

    assert (alone(9).item(), alone(3).item(), alone(None).item()) == ("T3", "T2", None)
    with pytest.raises(mt.InputError, match="mm or cm"):
        alone(30)


def test_morphology_in_words():
    columns = columns_of({
        "Lymph-vascular invasion": ["Present", "Not identified", "Indeterminate"],
        "Perineural invasion": ["+", "-", None],
        "Differentiation": ["G3: poorly differentiated", "Well differentiated", "GX"],
        "PNI": [45.2, 51.0, 38.5],  # the prognostic nutritional index
    })  # fmt: skip
    for name, values in {"lvi": [1, 0], "pni": [1, 0], "grade": [3, 1]}.items():
        np.testing.assert_array_equal(columns.values(name), [*values, np.nan])
    with pytest.raises(mt.InputError, match="'presnt' for patient 'P2'"):
        columns_of({"lvi": ["yes", "no", "presnt"]}).values("lvi")
