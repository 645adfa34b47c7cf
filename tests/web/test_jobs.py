import io
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import moltwin as mt
from moltwin.web import limits
from moltwin.web.runs import RUNS
from moltwin.workflow import ANALYSES
from tests.conftest import planted_tables
from tests.web.conftest import TOKEN, as_files, ended, finished, until, upload


def start(client, cohort, analysis="search", **options):
    return client.post("/api/jobs", json={"analysis": analysis, "cohort": cohort, **options})


@pytest.mark.parametrize("name", RUNS)
def test_every_option_is_one_of_the_analysis(name):
    assert RUNS[name].model_fields.keys() - {"analysis", "cohort"} <= ANALYSES[name].options.keys()


def test_the_queue_is_in_order_and_limited(client, cohort_id, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_JOBS", 2)
    first, second = (start(client, cohort_id).json() for _ in range(2))
    assert (first["ahead"], second["ahead"]) == (0, 1)
    assert start(client, cohort_id).status_code == 429
    assert client.post(f"/api/jobs/{first['id']}/cancel").json()["state"] == "cancelled"
    assert client.post(f"/api/jobs/{first['id']}/cancel").status_code == 409
    assert client.post(f"/api/jobs/{first['id']}/resume").json()["ahead"] == 1
    assert client.get(f"/api/jobs/{first['id']}/results.zip").status_code == 409


def test_a_cohort_in_use_cannot_change(client, cohort_id):
    job = start(client, cohort_id).json()["id"]
    assert client.delete(f"/api/cohorts/{cohort_id}").status_code == 409
    assert client.patch(f"/api/cohorts/{cohort_id}", json={}).status_code == 409
    assert client.delete(f"/api/jobs/{job}").status_code == 204
    assert client.delete(f"/api/cohorts/{cohort_id}").status_code == 204


def test_a_form_gives_the_options_and_keeps_them_when_refused(client, cohort_id):
    address, typed = f"/cohorts/{cohort_id}/runs/panel", {"analytes": ["rna"], "where": "age > 50"}
    refused = client.post(address, data=typed | {"max_size": "0"})
    assert refused.status_code == 422
    assert "Most features:" in refused.text
    assert 'value="age &gt; 50"' in refused.text
    assert 'value="protein" checked' not in refused.text
    assert "Tick at least one" in client.post(address, data={"max_size": "5"}).text
    client.post(address, data=typed | {"max_size": "5", "only": "", "seed": ""})
    (job,) = client.get("/api/jobs").json()
    assert (typed | {"max_size": 5, "only": None, "seed": 0}).items() <= job["run"].items()


def test_a_run_survives_cancelling_and_the_death_of_the_server(server, tables, cohort):
    client = server.client
    id_ = upload(client, as_files(tables)).json()["id"]
    job = start(client, id_, seed=3).json()["id"]

    def worker():
        return until(psutil.Process(server.process.pid).children)[0]

    first = worker()
    assert client.post(f"/api/jobs/{job}/cancel").json()["state"] == "cancelled"
    assert not first.is_running()
    client.post(f"/api/jobs/{job}/resume")
    second, folder = worker(), server.workspace / "jobs" / job
    until(lambda: any(folder.rglob("checkpoints/[!.]*")))
    assert second.nice() > psutil.Process().nice()
    assert TOKEN not in second.environ().values()
    saved = {path: path.stat().st_mtime_ns for path in folder.rglob("checkpoints/[!.]*")}
    server.stop(signal.SIGKILL)
    until(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE, 30)
    assert not (folder / "outcome.json").exists()

    client = server.start().client
    pages = ["/", "/jobs", f"/jobs/{job}", f"/api/jobs/{job}", f"/cohorts/{id_}"] * 20
    with ThreadPoolExecutor(20) as clients:
        assert {answer.status_code for answer in clients.map(client.get, pages)} == {200}
    done = ended(client, job)
    assert done["state"] == "done"
    assert all(path.stat().st_mtime_ns == at for path, at in saved.items() if path.exists())
    summary = client.get(f"/api/jobs/{job}/files/summary.json").json()
    assert summary["corrected"] == pytest.approx(mt.search(cohort, seed=3).summary()["corrected"])

    with zipfile.ZipFile(io.BytesIO(client.get(f"/api/jobs/{job}/results.zip").content)) as all_:
        assert all_.namelist() == done["files"]
        assert all_.testzip() is None
    for name in ("..%2Frecord.json", ".moltwin/run.json", "%2Fabsent"):
        assert client.get(f"/api/jobs/{job}/files/{name}").status_code == 404

    others = {n: t.rename(lambda p: f"Q{p}") for n, t in planted_tables(seed=1).items()}
    elsewhere = upload(client, as_files(others), name="Elsewhere").json()["id"]
    file = client.get(f"/api/jobs/{job}/files/model.mtw").content
    client.delete(f"/api/jobs/{job}")
    assert upload(client, {"model.mtw": file}, "/api/models/files").json()["name"] == "risk"
    assert "In use: risk" in client.get(f"/cohorts/{elsewhere}/runs/validate").text
    validation = start(client, elsewhere, "validate", model="risk").json()["id"]
    assert ended(client, validation)["state"] == "done"
    summary = client.get(f"/api/jobs/{validation}/files/summary.json").json()
    assert summary["c_index"]["low"] > 0.6
    (shown,) = client.get("/api/models").json()[0]["performance"]["validations"]
    assert shown["score"] == summary["c_index"]

    failed = ended(client, start(client, id_, where="patient_id == 'Ada-Patient'").json()["id"])
    assert "no patient has patient_id" in failed["error"]
    assert "Change the options" in client.get(f"/jobs/{failed['id']}").text
    assert server.stop() == 0
    assert not server.log.read_text()


@pytest.mark.parametrize("state", ["queued", "running", "cancelled", "failed", "done"])
def test_a_validation_has_a_page_in_every_state(app, client, cohort_id, model_file, state):
    maker = finished(app, cohort_id, {"model.mtw": model_file.read_bytes()})
    jobs = app.state.workspace.jobs
    job = jobs.get(finished(app, cohort_id, {}, "validate", model=maker))
    jobs.save(job.model_copy(update={"state": state}))
    assert client.get(f"/jobs/{job.id}").status_code == 200
    client.delete(f"/api/jobs/{maker}")
    assert client.get(f"/jobs/{job.id}").status_code == 200
