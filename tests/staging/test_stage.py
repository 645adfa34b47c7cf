import json
from itertools import product

import pytest

import moltwin as mt

# Table 2 as the paper lays it out: by stage, with rows of T, N and Mor.
TABLE_2 = {
    "IA": ["1 0 12", "2 0 1"],
    "IB": ["2 0 2", "3 0 12", "1 1 1"],
    "II": ["1 1 2", "1 2 1", "23 1 1", "4 0 1"],
    "IIIA": ["1 2 2", "23 1 2", "2 2 12", "4 0 2"],
    "IIIB": ["3 2 12", "4 12 12"],
}
CELLS = {
    cell: stage for stage, rows in TABLE_2.items() for row in rows for cell in product(*row.split())
}
AJCC = {"IA": ["1 0"], "IB": ["2 0"], "IIA": ["3 0"], "IIB": ["123 1"], "III": ["123 2", "4 012"]}


@pytest.mark.parametrize(("t", "n", "mor"), [*product("1234", "012", "12")])
def test_each_tnmor_cell(t, n, mor):
    found = mt.stage(f"T{t}", f"N{n}", mor={"1": "low", "2": "high"}[mor])
    assert found.tnmor == CELLS[t, n, mor]


@pytest.mark.parametrize(("t", "n"), [*product("1234", "012")])
def test_each_ajcc_group_and_the_candidates_without_mor(t, n):
    found, low, high = mt.stage(f"pT{t}", f"pN{n}"), CELLS[t, n, "1"], CELLS[t, n, "2"]
    assert any((t, n) in product(*row.split()) for row in AJCC[found.ajcc8])
    assert found.tnmor == (low if low == high else f"{low} or {high}")
    assert mt.stage(t, n, "M1").ajcc8 == "IV"


@pytest.mark.parametrize(
    ("size", "t"),
    [
        (5, "T1a"), (5.1, "T1b"), (9.9, "T1b"), (10, "T1c"), (20, "T1c"), (20.1, "T2"), (40, "T2"),
        (40.1, "T3"),
    ],
)  # fmt: skip
def test_size_boundaries(size, t):
    assert mt.stage(size_mm=size).t == t
    assert mt.stage(size_mm=size, arterial=True).t == "T4"


@pytest.mark.parametrize(("positive", "n"), [(0, "N0"), (1, "N1"), (3, "N1"), (4, "N2")])
def test_node_boundaries(positive, n):
    assert mt.stage(nodes_positive=positive, nodes_examined=4).n == n


def test_an_earlier_edition_is_not_taken_for_the_eighth():
    derived = mt.stage("pT3", "pN1", edition=7, size_mm=25, nodes_positive=5)
    assert (derived.t, derived.n, derived.ajcc8, derived.tnmor) == ("T2", "N2", "III", "IIIA")
    unsettled = mt.stage("pT3", "pN0", edition=7)
    assert (unsettled.t, unsettled.ajcc8, unsettled.tnmor) == (None, None, None)
    assert mt.stage("pT3", edition=7, nodes_positive=2).ajcc8 == "IIB"
    assert mt.stage("T4", size_mm=15, nodes_positive=0).ajcc8 == "III"


def test_unknowns_give_a_stage_only_where_they_do_not_matter():
    assert mt.stage("T2", "NX").ajcc8 is None
    assert mt.stage(size_mm=30, nodes_positive=0, nodes_examined=0).ajcc8 is None
    assert (mt.stage("TX", "N2").ajcc8, mt.stage("TX", "N2").tnmor) == ("III", None)
    assert (mt.stage("Tis", "N0").ajcc8, mt.stage("ypT0", "N0").ajcc8) == ("0", None)


@pytest.mark.parametrize(
    ("more", "ajcc8", "reason"),
    [
        ({"histology": "Neuroendocrine tumor"}, None, "neuroendocrine"),
        ({"histology": "acinar cell carcinoma"}, "IIB", "acinar"),
        ({"m": "pM1"}, "IV", "metastatic"),
        ({"margin": "r2"}, "IIB", "R2"),
        ({"pretreated": True}, "IIB", "before surgery"),
        ({"t": "ypT2"}, "IIB", "before surgery"),
    ],
)
def test_cases_outside_tnmor(more, ajcc8, reason):
    found = mt.stage(**{"t": "T2", "n": "N1", "mor": "low"} | more)
    assert (found.ajcc8, found.tnmor, found.survival) == (ajcc8, None, {})
    assert found.ajcc8_median_months is None
    assert reason in found.outside_tnmor[0]


def test_the_papers_example_through_the_command(command, tmp_path):
    options = "--t T3 --n N2 --mor high --json --seed 1 --jobs 1"
    ran = command("stage", *options.split(), "--out", tmp_path)
    found = json.loads(ran.out)
    assert (found["ajcc8"], found["tnmor"]) == ("III", "IIIB")
    assert [*found["survival"]["IIIB"].values()] == [15.0, 0.61, 0.268, 0.12]
    assert "TNMor stage IIIB" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert mt.stage("T2", "N1").survival == {
        "II": {"median_months": 20.9},
        "IIIA": {"median_months": 15.3},
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--t T5 --n N0", "no T category"),
        ("--t T1 --n N3", "no N category"),
        ("--t T1 --n N0 --mor middle", "mor"),
        ("--size-mm -3", "millimetres"),
        ("--size-mm nan", "millimetres"),
        ("--nodes-positive 5 --nodes-examined 3", "among 3"),
        ("--t T1 --edition 5", "edition"),
        ("--json", "nothing to stage"),
    ],
)
def test_bad_input(command, arguments, words):
    ran = command("stage", *arguments.split())
    assert (ran.code, ran.out) == (2, "")
    assert words in ran.err
