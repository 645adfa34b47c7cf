"""A real server, a client in this process, and a browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from fastapi.testclient import TestClient

import moltwin as mt
from moltwin.web.app import create_app
from moltwin.web.runs import RUNS
from tests.conftest import cohort_of, planted_tables

TOKEN = "the-tests-own-token"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = "<img src=x onerror=alert(1)>"
ODD_ID = f"../a/b?c=d&e#f %2F+é {MARKUP}"

_OFFLINE = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


class Server:
    """`moltwin serve` in a process of its own. It may be killed and started again."""

    def __init__(self, folder: Path):
        self.workspace, self.log = folder / "workspace", folder / "server.log"

    def start(self):
        command = ["moltwin", "serve", "--port", "0", "--workspace", self.workspace]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *command],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | {"MOLTWIN_TOKEN": TOKEN},
            )
        lines = (re.search(r"(http://\S+)/\?token=\S+", line) for line in self.process.stdout)
        printed = next(filter(None, lines), None)
        assert printed, self.log.read_text()
        self.link, self.url = printed[0], printed[1]
        self.client = httpx2.Client(
            base_url=self.url, headers=AUTHORISED, timeout=120, trust_env=False
        )
        return self

    def stop(self, how=signal.SIGINT):
        self.client.close()
        self.process.send_signal(how)
        self.process.communicate(timeout=60)
        return self.process.returncode


@pytest.fixture
def server(tmp_path):
    running = Server(tmp_path).start()
    yield running
    if running.process.poll() is None:
        running.stop()


@pytest.fixture
def app(tmp_path):
    return create_app(tmp_path / "workspace", TOKEN)


@pytest.fixture
def client(app):
    """Outside the app's lifespan, so jobs are queued but never started."""
    return TestClient(app, base_url="http://127.0.0.1:8765", headers=AUTHORISED)


def as_files(tables):
    return {f"{name}.csv": table.to_csv() for name, table in tables.items()}


def upload(client, files, address="/api/cohorts", **fields):
    return client.post(address, files=[("files", item) for item in files.items()], data=fields)


@pytest.fixture
def cohort_id(client, tables):
    return upload(client, as_files(tables), name="Planted").json()["id"]


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.mtw"
    mt.fit(cohort_of(planted_tables())).save(path)
    return path


def stock(client, cohort_id, model_file):
    """Import the cohort as patients, and put the model to use."""
    assert client.post("/api/patients/import", json={"cohort": cohort_id}).is_success
    assert upload(client, {"os.mtw": model_file.read_bytes()}, "/api/models/files").is_success


def finished(app, cohort_id, files, analysis="search", **options):
    """A job with these results, for which no worker has run."""
    workspace = app.state.workspace
    job = workspace.dispatcher.add(RUNS[analysis](analysis=analysis, cohort=cohort_id, **options))
    (results := workspace.jobs.folder(job.id) / "results").mkdir()
    for name, content in files.items():
        (results / name).write_bytes(content)
    return workspace.jobs.save(job.model_copy(update={"state": "done"})).id


def until(look, seconds=150):
    """The first true value that `look` gives. Kernels may have to be compiled meanwhile."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def ended(client, job):
    def look():
        status = client.get(f"/api/jobs/{job}").json()
        return status["state"] not in ("queued", "running") and status

    return until(look)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def page(browser, server):
    """A tab that has followed the printed link. At the end, nothing must have gone wrong in it."""
    faults = []
    with browser.new_context(base_url=server.url) as context:
        tab = context.new_page()
        tab.set_default_timeout(60_000)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        tab.on("request", lambda r: r.url.startswith((server.url, "data:")) or faults.append(r.url))
        tab.goto(server.link)
        yield tab
    assert not faults
