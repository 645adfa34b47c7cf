import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moltwin as mt

COHORT = mt.Cohort(
    pd.DataFrame(
        {
            "age": [50, 60, 70, None],
            "margin": ["R0", "r1", "R0: no residual tumor", None],
            "stage": ["Stage IA", "Stage IIA", "Stage IIB", "Stage III"],
            "Tumour site": ["Head and neck", "tail", "head", "HEAD"],
            "limit": [55, 55, 75, 75],
        },
        index=list("abcd"),
    ),
    {"rna": pd.DataFrame({"NKX2-1": [-1.0, 3.0]}, index=list("ab"))},
)


@pytest.mark.parametrize(
    ("condition", "patients"),
    [
        ("margin == 'R0'", "ac"),
        ("margin != 'R0'", "b"),
        ("not margin == 'R0'", "b"),
        ("Margin = 'r0' AND age < 70", "a"),
        ("50 < age <= 70", "bc"),
        ("age > 65 or stage == 'III'", "cd"),
        ("stage <= 'II'", "abc"),
        ("stage >= 'IIB'", "cd"),
        ("stage not in ['I', 'III']", "bc"),
        ("`Tumour site` in ('head', 'Head and neck')", "acd"),
        ("age is missing", "d"),
        ("age < limit", "ac"),
        ("rna.`NKX2-1` > -0.5", "b"),
        ("patient_id != 'a'", "bcd"),
    ],
)
def test_conditions(condition, patients):
    assert "".join(COHORT.where(condition).patients) == patients


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("agee > 3", "Did you mean 'age'"),
        ("margin == R0", "put it in quotes"),
        ("tumour_site == 'body'", "no patient has"),
        ("tumour_site > 'body'", "no order"),
        ("age > 200", "No patient meets"),
        ("age >", "cannot be read"),
        ("age + 1 > 3", "other than comparisons"),
        ("not " * 40 + "age > 3", "nested more than"),
        ("age > 3 and " * 1000 + "age > 3", "longer than"),
    ],
)
def test_refusals(condition, message):
    with pytest.raises(mt.InputError, match=message):
        COHORT.where(condition)


def test_code_is_never_run(tmp_path):
    target = tmp_path / "made"
    with pytest.raises(mt.InputError):
        COHORT.where(f"age > open('{target}', 'w').write('x')")
    assert not target.exists()


TOKENS = "age stage rna . 'II' 60 - == < in is not and ( ) [ ] , ` missing None"


@given(st.lists(st.sampled_from(TOKENS.split()), max_size=7).map(" ".join) | st.text(max_size=20))
def test_any_text_gives_a_subgroup_or_a_message(condition):
    try:
        chosen = COHORT.where(condition)
    except mt.InputError:
        chosen = COHORT
    assert 1 <= len(chosen) <= 4
