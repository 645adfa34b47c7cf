import pytest

from tests.web.conftest import MARKUP

REPORT = "Whipple resection. Ductal adenocarcinoma of the pancreas, 4.5 cm. 5 of 20 nodes positive."


@pytest.mark.parametrize(
    ("given", "ajcc8", "tnmor"),
    [
        ({"t": "T3", "n": "N2", "mor": "high"}, "III", "IIIB"),
        ({"size_mm": "25,0", "nodes_positive": 2}, "IIB", "II or IIIA"),
        ({"t": "T1", "n": "N0", "pretreated": "true"}, "IA", None),
    ],
)
def test_the_calculator_gives_the_published_stage(client, given, ajcc8, tnmor):
    answer = client.post("/api/stage", json=given).json()
    assert (answer["ajcc8"], answer["tnmor"]) == (ajcc8, tnmor)
    assert answer["verdict"][0] in client.post("/stage", data=given | {"m": ""}).text


def test_the_calculator_keeps_what_was_typed(client):
    answer = client.post("/stage", data={"nodes_positive": 9, "nodes_examined": 3, "t": "T2"})
    assert answer.status_code == 422
    assert "9 nodes cannot be positive" in answer.text
    assert 'value="9"' in answer.text
    assert '<option value="T2" selected>' in answer.text
    assert "nothing to stage" in client.post("/stage", data={"t": ""}).text


def test_evidence_points_into_the_text(client):
    answer = client.post("/api/pathology", json={"text": REPORT}).json()
    assert (answer["findings"]["size_mm"], answer["stage"]["tnmor"]) == (45, "IIIB")
    assert {"size_mm", "nodes_positive"} <= {each["field"] for each in answer["evidence"]}
    assert all(REPORT[e["start"] : e["end"]] == e["words"] for e in answer["evidence"])


def test_markup_in_a_report_is_shown_as_text(client):
    page = client.post("/pathology", data={"text": f"</textarea>{MARKUP}\r\n{REPORT}"}).text
    assert "TNMor stage IIIB" in page
    assert "<mark title=" in page
    assert page.count("&lt;/textarea&gt;&lt;img src=x") == 2
    assert "<img src=x" not in page


def test_a_report_without_a_stage_says_why(client):
    assert "The report is empty" in client.post("/pathology", data={"text": " "}).text
    assert "not a report of a pancreatic" in client.post("/pathology", data={"text": "Hi"}).text
