import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import moltwin as mt
from benchmarks import reports as benchmark
from moltwin.pathology.entities import Entity
from moltwin.pathology.sources import MAX_CHARACTERS, Report

REPORT = """Clinical history: 5 cm mass on CT.
FINAL DIAGNOSIS:
A. Lymph node, portal, excision: one lymph node, positive for carcinoma (1/1).
B. Pancreas, Whipple resection: ductal adenocarcinoma, moderately
differentiated.
Tumour size: 2,5 x 2 cm
Three of 14 lymph nodes are positive.
No lymphovascular invasion. Perineural invasion is present.
All margins are negative.
pT3 pN1 (7th edition)
"""
EXPECTED = {
    "size_mm": 25, "t_reported": "T3", "n_reported": "N1", "nodes_positive": 4,
    "nodes_examined": 15, "grade": 2, "lvi": "absent", "pni": "present", "margin": "R0",
    "t_ajcc8": "T2", "n_ajcc8": "N2", "stage_ajcc8": "III", "stage_tnmor": "IIIA",
}  # fmt: skip


def row(table, patient="P1"):
    return table.loc[patient, [*EXPECTED]].to_dict()


def one(text, **options):
    return mt.extract_reports({"P1": text}, **options).table.loc["P1"]


def write_pdf(path, *pages):
    with PdfPages(path) as document:
        for text in pages:
            figure = Figure(figsize=(12, 6))
            for k, line in enumerate(text.splitlines()):
                figure.text(0.02, 0.95 - 0.05 * k, line)
            document.savefig(figure)


def test_every_format_gives_the_same_row(command, tmp_path):
    (tmp_path / "P1.txt").write_bytes(b"\xef\xbb\xbf" + REPORT.replace("\n", "\r\n").encode())
    write_pdf(tmp_path / "P2.PDF", REPORT, "")
    (tmp_path / "a.jsonl").write_text(json.dumps({"patient_id": "P3", "text": REPORT}) + "\n\n")
    (tmp_path / "b.csv").write_text(f'Our export\n\nPatient ID;Report\n;\nP4;"{REPORT}"\nP5\n')
    ran = command("reports", "extract", tmp_path)
    assert ran.code == 0
    assert "pages '2' have no text" in ran.err
    assert [row(ran.table, f"P{k}") for k in (1, 2, 3, 4)] == [EXPECTED] * 4


@pytest.mark.parametrize(
    "respell",
    [str.upper, str.lower, lambda t: t.replace("\n", ". "), lambda t: t.replace(" ", " \xa0 ")],
)
def test_case_and_layout_do_not_matter(respell):
    assert row(mt.extract_reports({"P1": respell(REPORT)}).table) == EXPECTED


def test_evidence_quotes_the_original_text():
    text = "\u0130 \ufb01 [ ] Unticked\n\n   " + REPORT
    evidence = mt.extract_reports({"P1": text}).evidence
    assert all(text[e.start : e.end] == e.words for e in evidence.itertuples())
    words = evidence.groupby("field")["words"].agg(" | ".join)
    assert words["lvi"] == "No lymphovascular invasion"
    assert words["size_mm"] == "Tumour size: 2,5 x 2 cm"
    assert words["grade"] == "moderately\ndifferentiated"
    assert re.fullmatch(r"Three of 14 lymph nodes \| one lymph node.*1/1", words["nodes_examined"])


def test_conflicts_and_doubt_are_flagged():
    found = one(REPORT + "Comment: pT2. Foci are suspicious for lymphovascular invasion.")
    assert "t_reported: conflict: the report also says T2" in found["flags"]
    assert (found["t_reported"], found["lvi"]) == ("T3", None)
    assert "lvi: the report is uncertain" in found["flags"]
    assert one(REPORT)["flags"] is None


@pytest.mark.parametrize(
    ("text", "ajcc8", "words"),
    [
        (REPORT.replace("ductal adenocarcinoma", "neuroendocrine tumour"), None, "neuroendocrine"),
        (REPORT + "C. Liver, biopsy: metastatic adenocarcinoma.", "IV", "metastatic"),
        (REPORT.replace("pT3 pN1", "pT3 pN1 R2"), "III", "R2"),
        (REPORT.replace("pT3", "ypT3"), "III", "before surgery"),
        (REPORT.replace("Pancreas, Whipple resection: ductal", "Colon:"), None, "not a report of"),
        ("Whipple: pancreatitis, a 3 cm mass. 0/9 lymph nodes.", None, "names no cancer"),
        ("Pancreas: ductal adenocarcinoma, pT3 pN0.", None, "Too little"),
    ],
)
def test_no_stage_is_invented(text, ajcc8, words):
    found = one(text)
    assert (found["stage_ajcc8"], found["stage_tnmor"]) == (ajcc8, None)
    assert words in found["notes"]


def test_an_n_category_against_the_count_gives_no_stage():
    found = one(REPORT.replace("pN1", "pN0"))
    assert (found["n_reported"], found["nodes_positive"], found["stage_ajcc8"]) == ("N0", 4, None)
    assert "n_reported: conflict: 4 nodes are positive" in found["flags"]
    text = "Pancreas: 3 cm carcinoma, pN0 (0/9).\nAddendum: carcinoma in 1 of 9 lymph nodes."
    assert one(text)["stage_ajcc8"] == "IIB"


def test_a_reported_category_counts_only_in_the_eighth_edition():
    assert one("Pancreas: ductal adenocarcinoma, pT3 pN0 (AJCC 8th ed.)")["stage_ajcc8"] == "IIA"


def test_bad_files_are_named_and_lose_nothing(command, tmp_path):
    (tmp_path / "P1.txt").write_text(REPORT)
    (tmp_path / "empty.txt").write_text(" \n")
    (tmp_path / "wide.txt").write_text(REPORT, encoding="utf-16")
    (tmp_path / "long.txt").write_text("x" * (MAX_CHARACTERS + 1))
    (tmp_path / "broken.pdf").write_text("nothing")
    (tmp_path / "rows.jsonl").write_text('{"text": "a"}\n[oops\n{"patient_id": 7, "text": null}')
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    write_pdf(tmp_path / "scan.pdf", "")
    ran = command("reports", "extract", tmp_path)
    assert (ran.code, row(ran.table)) == (0, EXPECTED)
    assert ran.table.drop("P1").drop(columns="notes").isna().all(axis=None)
    causes = ["is empty", "UTF-8", "limit", "no PDF", "no patient_id", "line 2", "header", "OCR"]
    assert [cause for cause in causes if cause not in ran.err] == []
    for name in ("empty.txt", "scan.pdf", "other.csv", "absent.txt"):
        alone = command("reports", "extract", tmp_path / name)
        assert (alone.code, alone.out, name in alone.err) == (2, "", True)


def test_files_of_one_name_in_two_folders_are_two_patients(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "report.txt").write_text(REPORT)
    assert [*mt.extract_reports(tmp_path).table.index] == ["a/report", "b/report"]


def test_several_reports_of_one_patient():
    texts = [
        "Pancreas, core biopsy: poorly differentiated adenocarcinoma, tumour size 9 mm.",
        "Colectomy: adenocarcinoma, pT4 pN2 pM1, 9 of 20 lymph nodes.",
        REPORT,
        REPORT + " ",
    ]
    reports = [Report("P1" if k else "p1", text) for k, text in enumerate(texts)]
    table = mt.extract_reports(reports).table
    assert row(table, "p1") == EXPECTED
    assert table["m_reported"].isna().all()
    amended = mt.extract_reports([Report("P1", "Addendum: tumour size 4.5 cm."), reports[2]]).table
    assert amended.loc["P1", ["size_mm", "stage_tnmor"]].tolist() == [45, "IIIB"]
    assert "another report says 25" in amended.loc["P1", "flags"]


def test_corrections_change_values_and_stage(tmp_path):
    file = tmp_path / "corrections.csv"
    file.write_text("Patient ID;Field;Value\np1;nodes_positive;2\nP1;LVI;\nP1;mor;High\n")
    found = one(REPORT, corrections=file)
    assert found[["nodes_positive", "lvi", "stage_ajcc8", "stage_tnmor"]].tolist() == [
        2, None, "IIB", "IIIA",
    ]  # fmt: skip
    for line in ("P9,grade,2", "P1,grad,2", "P1,grade,7", "P1,lvi,maybe", "P1,pni,no"):
        file.write_text(f"patient_id,field,value\nP1,pni,yes\n{line}\n")
        with pytest.raises(mt.InputError, match="row 3"):
            one(REPORT, corrections=file)


def test_the_review_page_keeps_text_as_text(tmp_path):
    markup = '<script>alert("x")</script>'
    result = mt.extract_reports({markup: REPORT.replace("Three", f"{markup} Three"), "=A1": REPORT})
    page = mt.write_report(result, tmp_path).read_text(encoding="utf-8")
    assert "<script" not in page
    assert '<mark title="Lymphovascular invasion">No lymphovascular invasion</mark>' in page
    assert set(re.findall('href="#(.+?)"', page)) <= set(re.findall('id="(.+?)"', page))
    assert "\n'=A1," in (tmp_path / "reports.csv").read_text(encoding="utf-8")
    with pytest.raises(mt.InputError, match="overwrite"):
        mt.write_report(mt.extract_reports({"P1": REPORT}), tmp_path)


def test_the_analyte_joins_a_cohort(folder, tables, tmp_path):
    ids = tables["clinical"].index
    texts = {p: REPORT.replace("Three", str(k % 9)) for k, p in enumerate(ids)}
    result = mt.extract_reports(texts)
    mt.write_report(result, tmp_path / "out")
    (tmp_path / "out" / "pathology.csv").rename(folder / "pathology.csv")
    analyte = mt.read(folder).analytes["pathology"]
    assert analyte.kind == "pathology"
    pd.testing.assert_frame_equal(
        analyte.table, result.analyte.table, rtol=1e-5, check_names=False, check_like=True,
        check_index_type=False, check_column_type=False,
    )  # fmt: skip
    assert analyte.table["nodes_positive"].tolist() == [1 + k % 9 for k in range(len(ids))]


class Marker:
    """Stands in for a model: it marks the given words."""

    def __init__(self, **words):
        self.words, self.types = words, tuple(words)

    def find(self, texts):
        def spans(text, pieces):
            return tuple((text.index(p), text.index(p) + len(p)) for p in pieces.split("|"))

        return [[Entity(k, spans(t, w)) for k, w in self.words.items() if w] for t in texts]


def test_a_model_chooses_the_words_and_the_rules_read_them():
    text = REPORT + "Der Herd misst etwa 4,4 cm. Befallen 7, untersucht 31."
    model = Marker(
        size_mm="4,4|cm. Bef", lvi="lymphovascular invasion", pni="", margin="Der Herd",
        nodes_positive="7,", nodes_examined="31",
    )  # fmt: skip
    found = one(text, model=model)
    names = ["size_mm", "lvi", "pni", "margin", "nodes_positive", "nodes_examined", "grade"]
    assert found[names].tolist() == [44, "absent", None, None, 7, 31, 2]
    assert "margin: the model marked words that give no value" in found["flags"]
    with pytest.raises(mt.InputError, match="none is a field"):
        one(text, model=Marker(UBERON="Herd"))


def test_annotations_read_back_as_the_same_values():
    (document,) = mt.extract_reports({"P1": REPORT}).annotations()
    entities = [Entity(e["type"], tuple(map(tuple, e["spans"]))) for e in document["entities"]]
    model = Marker(**dict.fromkeys({entity.type for entity in entities}))
    model.find = lambda texts: [entities]
    assert row(mt.extract_reports({"P1": document["text"]}, model=model).table) == EXPECTED


PIECES = [
    *re.findall(r"\S+|\s", REPORT),
    *re.findall("[^ ]+", "[x] [] ___ Addendum: / ( ) 0 of . \t \u00df pN x -"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=80))
def test_any_text_gives_values_with_evidence(pieces):
    text = "".join(pieces) + "."
    for patient in mt.extract_reports({"P1": text}).patients:
        for _, found in patient.findings.values():
            assert found.value is None or found.spans
            assert all(0 <= start < end <= len(text) for start, end in found.spans)


def test_real_reports_agree_with_the_registry(data):
    result = mt.extract_reports(data / "reports" / "tcga_paad" / "reports.jsonl")
    truth = benchmark.registry("tcga_paad")
    shares = [benchmark.agreement(result.table, truth, field)[0] for field in benchmark.SCORED]
    assert sum(shares) / len(shares) >= 0.85
    assert benchmark.unsupported(result) <= 0.02
    assert result.table.loc["TCGA-2L-AAQM", ["histology", "stage_tnmor"]].tolist() == [
        "neuroendocrine", None,
    ]  # fmt: skip
