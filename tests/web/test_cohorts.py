import io
import json
import zipfile
from dataclasses import asdict

import h5py
import pytest

import moltwin as mt
from moltwin.web import limits
from tests.web.conftest import MARKUP, as_files, upload


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def kept(app):
    return list(app.state.workspace.cohorts.root.iterdir())


@pytest.mark.parametrize("form", ["files", "folder", "zip", "h5mu"])
def test_every_form_of_upload_reads_as_the_library_does(client, tables, folder, form):
    files, cohort = as_files(tables), mt.read(folder)
    if form in ("folder", "zip"):
        files = {f"Study/{name}": text for name, text in files.items()} | {"Study/.DS_Store": "x"}
    if form == "zip":
        files = {"Study.zip": zipped(files | {"__MACOSX/._rna.csv": "x"})}
    if form == "h5mu":
        mt.write_h5mu(cohort, folder / "Study.h5mu")
        files = {"Study.h5mu": (folder / "Study.h5mu").read_bytes()}
    stored = upload(client, files).json()
    assert stored["name"] == ("My cohort" if form == "files" else "Study")
    assert stored["found"]["overview"] == json.loads(json.dumps(asdict(mt.inspect(cohort))))
    assert stored["found"]["detected"]["time"] == "os_months"
    corrected = client.patch(f"/api/cohorts/{stored['id']}", json={"question": {"endpoint": "12m"}})
    assert corrected.json()["found"]["overview"]["events"] == (
        mt.inspect(cohort, endpoint="12m").events
    )


def test_one_table_of_any_name_is_clinical(client, tables):
    table = tables["clinical"].drop(columns=["sex", "stage"])
    found = upload(client, {"export.csv": table.to_csv()}).json()["found"]
    assert list(found["overview"]["analytes"]) == ["clinical"]


def test_the_form_corrects_ids_and_the_endpoint(app, client, tables):
    clinical = tables["clinical"].rename(columns={"os_months": "spell", "os_event": "fate"})
    clinical = clinical.reset_index(names="code").rename_axis("patient_id")
    clinical["fate"] = clinical["fate"].map({1: "D", 0: "W"})
    files = as_files(tables | {"clinical": clinical}) | {"junk.csv": b"\xff\xfe\x00"}
    landed = upload(client, files, "/cohorts")
    assert "Settle this before any run" in landed.text
    assert str(app.state.workspace.root) not in landed.text
    id_ = landed.url.path.split("/")[2]
    assert client.post("/api/jobs", json={"analysis": "search", "cohort": id_}).status_code == 409

    typed = {"clinical.csv/id_column": "code", "junk.csv/holds": "nothing"}
    typed |= {"protein.csv/analyte": "serum"}
    assert "There is no endpoint yet" in client.post(landed.url, data=typed).text
    typed |= {"event": "fate", "time": "spell", "time_unit": "months"}
    unclear = client.post(landed.url, data=typed)
    assert "Name that value with “Value that marks the event”" in unclear.text
    assert '<option value="fate" selected>' in unclear.text
    typed |= {"positive": "D", "predictors": "shown", "exclude": ["age"]}
    assert client.post(landed.url, data=typed).url.path == f"/cohorts/{id_}"

    overview = mt.inspect(mt.read(app.state.workspace.cohorts.path(id_)))
    assert overview.events == tables["clinical"]["os_event"].sum()
    assert list(overview.analytes) == ["clinical", "rna", "serum"]
    assert "age" in overview.excluded_columns
    undone = client.patch(f"/api/cohorts/{id_}", json={"tables": {"junk.csv": {"holds": None}}})
    assert "junk.csv" in undone.json()["found"]["problems"][0]


def test_samples_are_matched_by_the_suggested_pattern(client, tables):
    rna = tables["rna"].rename(lambda patient: f"{patient}-T")
    stored = upload(client, as_files({"clinical": tables["clinical"], "rna": rna})).json()
    address = f"/cohorts/{stored['id']}/correct"
    assert "Match the samples" in client.get(address).text
    assert "Start a run" in client.post(address, data={"use_pattern": "true"}).text


def test_a_bad_study_file_changes_nothing_and_keeps_what_was_typed(client, cohort_id):
    before = client.get(f"/api/cohorts/{cohort_id}/study").json()["text"]
    assert '# event = "os_event"' in before
    answer = client.post(f"/cohorts/{cohort_id}/study", data={"text": "[qestion]"})
    assert answer.status_code == 422
    assert "[qestion]</textarea>" in answer.text
    assert client.get(f"/api/cohorts/{cohort_id}/study").json()["text"] == before
    edited = {"text": before.replace('# endpoint = "survival"', 'endpoint = "status"')}
    answer = client.put(f"/api/cohorts/{cohort_id}/study", json=edited)
    assert answer.json()["found"]["detected"]["endpoint"] == "status"


@pytest.mark.parametrize("name", ["../../x.csv", "a/../../x.csv", "/x.csv", "C:x.csv", "a" * 300])
@pytest.mark.parametrize("packed", [False, True])
def test_no_name_leads_out_of_the_cohort(app, client, tmp_path, name, packed):
    files = {name: "id,a\n1,2"}
    answer = upload(client, {"a.zip": zipped(files)} if packed else files)
    assert answer.status_code in (413, 422)
    assert not kept(app)
    assert not list(tmp_path.rglob("x.csv"))


@pytest.mark.parametrize(
    "study",
    [
        "[[source]]\npath = '{outside}'",
        "[[source]]\npath = '../../../../cohort/rna.csv'",
        "[[source]]\npath = ['rna.csv', '..\\*']",
        "[[source]]\npath = './~/rna.csv'",
        "[[source]]\npath = 'rna.csv'\nformat = 'maf'\nsequenced = '{outside}'",
        "[genes]\nhgnc = '{outside}'",
        "[run]\nout = '..'",
    ],
)
def test_no_study_file_leads_out_of_the_cohort(client, cohort_id, tables, folder, study):
    text = study.format(outside=folder / "rna.csv")
    for answer in (
        upload(client, as_files(tables) | {"Study.TOML": text}),
        client.put(f"/api/cohorts/{cohort_id}/study", json={"text": text}),
    ):
        assert "outside the cohort's folder" in answer.json()["detail"]


def test_no_meta_file_or_hdf5_link_leads_out_of_the_cohort(client, folder):
    meta = f"genetic_alteration_type: CLINICAL\ndata_filename: {folder / 'clinical.csv'}\n"
    files = {"meta_study.txt": "cancer_study_identifier: a", "meta_clinical_patient.txt": meta}
    assert "outside the study folder" in upload(client, files).text
    with h5py.File(folder / "linked.h5mu", "w") as file:
        file["obs"] = h5py.ExternalLink(str(folder / "other.h5mu"), "/obs")
    answer = upload(client, {"linked.h5mu": (folder / "linked.h5mu").read_bytes()})
    assert "links to other files" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("limit", "value", "files"),
    [
        ("MAX_UPLOAD_BYTES", 1000, {"a.csv": "0" * 2000}),
        ("MAX_UNPACKED_BYTES", 1000, {"a.zip": zipped({"a.csv": "0" * 2000})}),
        ("MAX_FILES", 3, {f"{k}.csv": "0" for k in range(5)}),
        ("MAX_FILES", 3, {"a.zip": zipped({f"{k}.csv": "0" for k in range(5)})}),
    ],
)
def test_uploads_past_a_limit_leave_nothing(app, client, monkeypatch, limit, value, files):
    monkeypatch.setattr(limits, limit, value)
    assert upload(client, files).status_code == 413
    assert "past the limit" in upload(client, files, "/cohorts").text
    assert not kept(app)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.zip": "no zip"}, "a.zip is damaged"),
        ({"a.zip": zipped({"a.csv": "1"}), "a.csv": "1"}, "given twice"),
        ({"photo.png": "x"}, "holds no data that can be read"),
        ({"a.h5mu": "x"}, "not a MuData file"),
        ({"": ""}, "No file was chosen"),
    ],
)
def test_a_bad_upload_names_the_cause_and_keeps_the_name(app, client, files, cause):
    answer = upload(client, files, "/cohorts", name="Leeds")
    assert answer.status_code == 422
    assert cause in answer.text
    assert 'value="Leeds"' in answer.text
    assert not kept(app)


def test_an_upload_that_is_cut_short_is_refused(client):
    body = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"\r\n\r\nid,a\n1,'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert "cut short" in client.post("/api/cohorts", content=body, headers=headers).text


def test_markup_is_shown_as_text(client, tables):
    tables["clinical"][MARKUP] = range(60)
    marked = {name: t.rename({"P000": MARKUP}) for name, t in tables.items()}
    marked[MARKUP] = marked.pop("rna")
    id_ = upload(client, as_files(marked), name=MARKUP).json()["id"]
    job = client.post("/api/jobs", json={"analysis": "search", "cohort": id_, "where": MARKUP})
    tails = ["", "/correct", "/study", "/runs/search", "/runs/subtypes", "/runs/treatment"]
    pages = ["/", "/jobs", f"/jobs/{job.json()['id']}", *(f"/cohorts/{id_}{t}" for t in tails)]
    for answer in map(client.get, pages):
        assert "&lt;img src=x" in answer.text
        assert "<img src=x" not in answer.text


def test_deleting_removes_the_files(app, client, cohort_id):
    assert "Find what predicts" in client.post(f"/cohorts/{cohort_id}/delete").text
    assert not kept(app)
    assert client.get(f"/api/cohorts/{cohort_id}").status_code == 404


def test_a_newer_record_is_refused_and_left_alone(app, client, cohort_id):
    record = app.state.workspace.cohorts.folder(cohort_id) / "record.json"
    assert json.loads(record.read_text())["version"] == 1
    record.write_text('{"version": 2}')
    assert "newer moltwin" in client.get(f"/api/cohorts/{cohort_id}").json()["detail"]
    assert client.get("/").status_code == 200


def test_the_demo_is_added_once_and_offers_every_run(client):
    first, second = (client.post("/api/demo").json() for _ in range(2))
    assert first == second
    assert all(cohort["found"]["simulated"] for cohort in first)
    for analysis in ("search", "panel", "subtypes", "treatment"):
        assert "Start the run" in client.get(f"/cohorts/{first[0]['id']}/runs/{analysis}").text
    assert "no model to validate" in client.get(f"/cohorts/{first[1]['id']}/runs/validate").text
