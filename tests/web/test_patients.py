import html
import re
import sqlite3
from contextlib import closing

import h5py
import pytest

import moltwin as mt
from moltwin.storage.tables import to_json
from moltwin.twins import database
from tests.conftest import cohort_of, planted_tables
from tests.web.conftest import MARKUP, ODD_ID, as_files, finished, stock, upload

OWN = {"patient": "P020"}


@pytest.fixture
def store(app, client, cohort_id, model_file):
    stock(client, cohort_id, model_file)
    return app.state.workspace.store


def risk(client, **asked):
    answer = client.get("/api/patients/prediction", params=OWN | asked)
    return answer.json()["predictions"][0]["risk"]


def link(answer, words):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{words}', answer.text)[1])


def test_the_api_gives_what_the_library_does(client, store, cohort, model_file):
    assert risk(client) == pytest.approx(mt.load(model_file).predict(cohort)["risk"]["P020"])
    asked = OWN | {"month": 3, "what_if": ["gene0=3", "gene1=3"]}
    twin = client.get("/api/patients/twin", params=asked).json()
    assert twin == store.show(**asked).summary()
    assert twin["risks"][0]["what_if"]["risk"] > risk(client)
    assert client.get("/api/patients/export", params=OWN).json() == store.export("P020")
    for path in ("prediction", "twin", "twin.html", "entries", "export"):
        assert client.get(f"/api/patients/{path}", params={"patient": "Q"}).status_code == 404
    assert client.get("/api/patients/twin", params=OWN | {"dat": "today"}).status_code == 422


def test_patients_are_found_a_page_at_a_time(client, store):
    second = client.get(link(client.get("/patients?search=p0"), "Next"))
    assert re.findall(r">(P\d+)<", second.text) == [f"P{k:03d}" for k in range(25, 50)]
    found = client.get("/api/patients", params={"search": "p02", "offset": 8}).json()
    assert (found["total"], [p["patient"] for p in found["patients"]]) == (10, ["P028", "P029"])


def test_a_form_corrects_and_withdraws_and_the_past_stays(client, store):
    before = risk(client)
    client.post("/patients/add", params=OWN, data={"lines": "gene0=9\ngene1=2", "baseline": "true"})
    wrong, entry = risk(client), store.entries("P020")[-1]
    where = OWN | {"entry": entry["id"]}
    assert 'value="9"' in client.get("/patients/entry", params=where).text
    client.post("/patients/entry", params=where, data={"value/gene0": "-9", "value/gene1": "2"})
    correction = store.entries("P020")[-1]
    assert (correction["values"], correction["date"]) == ({"gene0": -9}, None)
    assert 'value="-9"' in client.get("/patients/entry", params=where).text
    assert risk(client) < wrong == risk(client, as_of=entry["revision"])
    client.post("/patients/entry", params=where, data={"withdraw": "true"})
    client.post("/api/patients/withdrawals", params=OWN, json={"entry": correction["id"]})
    assert risk(client) == before


def test_a_refused_form_keeps_what_was_typed_and_a_doubtful_one_says_so(client, store):
    refused = client.post("/patients/add", params=OWN, data={"lines": "gene0 is 3", "note": "Lab"})
    assert refused.status_code == 422
    assert "gene0 is 3</textarea>" in refused.text
    saved = client.post("/patients/add", params=OWN, data={"lines": "rna.gen0=3"})
    assert "Did you mean" in saved.text
    assert "Did you mean" not in client.get(saved.url).text
    again = client.post("/patients/new", data={"patient": "p020", "lines": "age=3"})
    assert again.status_code == 409
    supposed = client.get("/patients/twin", params=OWN | {"feature": "nothing", "value": "1"})
    assert (supposed.status_code, "t-lead" in supposed.text) == (422, True)


@pytest.mark.parametrize("patient", [ODD_ID, ".."])
def test_users_text_stays_text_on_every_page(client, store, patient):
    own = {"patient": patient}
    given = {"values": {MARKUP: MARKUP}, "report": f"pT2 pN1 {MARKUP}", "note": MARKUP}
    assert client.post("/api/patients/entries", params=own, json=given).json()["new_patients"] == 1
    twin = client.get(link(client.get("/patients"), re.escape(html.escape(patient))))
    assert f"<h1>{html.escape(patient)}</h1>" in twin.text
    pages = [twin, client.get(link(twin, "Printable page")), client.get(link(twin, "Record"))]
    pages += [
        client.get("/patients/entry", params=own | {"entry": e["id"]})
        for e in store.entries(patient)
    ]
    assert all(html.escape(MARKUP) in page.text for page in pages)
    pages += [client.get(f"/patients/{path}", params=own) for path in ("add", "erase", "new")]
    pages.append(client.get("/patients", params={"search": MARKUP}))
    assert all(page.status_code == 200 and "<img" not in page.text for page in pages)


def test_a_file_gives_only_this_patients_row_and_is_not_kept(app, client, store, tables):
    address, before = "/api/patients/files?patient=P020", risk(client)
    assert upload(client, as_files({"rna": tables["rna"] + 1}), address).json()["entries"] == 1
    assert risk(client) > before == risk(client, as_of=2)
    upload(
        client,
        {"note.txt": "Pancreas: 3 cm adenocarcinoma, in 2 of 17 lymph nodes."},
        address,
        holds="report",
    )
    assert store.show("P020").stage["ajcc8"] == "IIB"
    refused = upload(client, {"rna.csv": "patient_id,gene0\n"}, address).json()["detail"]
    assert "rna.csv" in refused
    assert str(store.workspace) not in refused
    assert len(list(app.state.workspace.cohorts.root.iterdir())) == 1


def test_no_request_names_a_file_to_read(client, store, folder, tmp_path):
    address, count = "/api/patients/files?patient=P020", len(store.entries("P020"))
    with h5py.File(tmp_path / "link.h5mu", "w") as file:
        file["mod"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "/")
    for name, content, cause in (
        ("study.toml", f'[[source]]\npath = "{folder}/rna.csv"', "study file"),
        ("link.h5mu", (tmp_path / "link.h5mu").read_bytes(), "links to other files"),
    ):
        assert cause in upload(client, {name: content}, address).json()["detail"]
    given = {"table": str(folder / "rna.csv")}
    assert client.post("/api/patients/entries", params=OWN, json=given).status_code == 422
    assert len(store.entries("P020")) == count
    client.post("/api/patients/entries", params=OWN, json={"report": given["table"]})
    assert store.entries("P020")[-1]["text"] == given["table"]


def test_one_click_uses_a_model_with_its_validations_and_cohort(app, client, cohort_id, model_file):
    job = finished(app, cohort_id, {"model.mtw": model_file.read_bytes()})
    assert 'value="Planted search"' in client.get(f"/jobs/{job}").text
    assert "of 60 patients" in client.post("/models", data={"job": job, "name": "mine"}).text
    others = {n: t.rename(lambda p: f"Q{p}") for n, t in planted_tables(seed=1).items()}
    summary = to_json(mt.validate(mt.load(model_file), cohort_of(others)).summary()).encode()
    validation = finished(app, cohort_id, {"summary.json": summary}, "validate", model=job)
    model = client.post("/api/models", json={"job": validation}).json()
    assert (model["name"], model["version"]) == ("mine", 1)
    assert [own["patients"] for own in model["performance"]["validations"]] == [60]
    twin = client.get("/api/patients/twin", params=OWN).json()
    assert twin["risks"][0]["similar"]["count"] > 0

    assert client.post("/patients/erase", params=OWN, data={}).status_code == 422
    assert "Planted</a>" in client.get("/patients/erase", params=OWN).text
    assert (
        "of 59 patients" in client.post("/patients/erase", params=OWN, data={"confirmed": 1}).text
    )
    assert "No model is in use" in client.post("/models/unload?name=mine").text
    assert "of 59 patients" in client.post("/models", data={"job": job}).text
    assert client.post("/patients/add", params=OWN, data={"lines": "age=3"}).status_code == 404


def test_two_cohorts_with_the_same_ids_are_not_mixed_unasked(app, client, store, model_file):
    other = upload(client, as_files(planted_tables(seed=1)), name="imported").json()["id"]
    before, job = risk(client), finished(app, other, {"model.mtw": model_file.read_bytes()})
    assert client.post("/api/patients/import", json={"cohort": other}).status_code == 409
    assert "was not imported" in client.post("/api/models", json={"job": job}).json()["notes"][0]
    assert risk(client) == before
    client.post("/api/patients/import", json={"cohort": other, "same_patients": True})
    assert risk(client) != before


def test_a_form_keeps_what_was_typed_if_the_store_stays_busy(client, store, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 1.0)
    with closing(sqlite3.connect(store.workspace / "twins.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = client.post("/patients/add", params=OWN, data={"lines": "gene0=9.25"})
    assert answer.status_code == 409
    assert "Nothing was changed" in answer.text
    assert "gene0=9.25" in answer.text
