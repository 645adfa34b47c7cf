"""A real `moltwin serve` on the loopback address, and a client of its API."""

import json
import subprocess
import time
from functools import partial
from urllib.parse import parse_qs, urlsplit

import requests

from benchmarks.table.inputs import SEARCHED
from benchmarks.watching import MOLTWIN

_SECONDS_BETWEEN_POLLS = 0.1


class Site:
    def __init__(self, inputs, workspace):
        self.inputs, self._cohorts, self._search = inputs, {}, None
        words = [*MOLTWIN, "serve", "--port", "0", "--workspace", workspace]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self._client = requests.Session()
        self._client.trust_env = False  # no proxy

    def connect(self):
        address = next((line for line in self.process.stdout if "http://" in line), None)
        if address is None:
            raise RuntimeError("The server ended before it gave its address.")
        parts = urlsplit(address.strip())
        self._api = f"http://{parts.netloc}/api"
        self._client.headers["Authorization"] = f"Bearer {parse_qs(parts.query)['token'][0]}"
        self.call("GET", "/status")

    def close(self):
        self._client.close()
        self.process.terminate()
        self.process.communicate()

    def call(self, method, path, **options):
        answer = self._client.request(method, self._api + path, **options)
        if not answer.ok:
            raise RuntimeError(f"{method} {path}: {answer.status_code} {answer.text}")
        return answer

    def send(self, path, files, **fields):
        parts = [("files", (file.name, file.read_bytes())) for file in files]
        return self.call("POST", path, files=parts, data=fields).json()

    def upload(self, name):
        self._cohorts[name] = self.send("/cohorts", sorted(self.inputs(name).iterdir()))["id"]

    def cohort(self, name):
        if name not in self._cohorts:
            self.upload(name)
        return self._cohorts[name]

    def run(self, asked):
        job = self.call("POST", "/jobs", json=asked).json()
        while job["state"] in ("queued", "running"):
            time.sleep(_SECONDS_BETWEEN_POLLS)
            job = self.call("GET", f"/jobs/{job['id']}").json()
        if job["state"] != "done":
            raise RuntimeError(job["error"])
        if asked["analysis"] == "search":
            self._search = job["id"]

    def job(self, analysis, cohort, options):
        """Upload what a job needs, and give the call that runs it. Its model is a search's."""
        asked = {"analysis": analysis, "cohort": self.cohort(cohort), **options}
        if "analytes" in asked:
            asked["analytes"] = asked["analytes"].split(",")
        if "model" in asked:
            if not self._search:
                self.job("search", "cohort", {"analytes": SEARCHED})()
            asked["model"] = self._search
        return partial(self.run, asked)

    def read_reports(self, name):
        for line in self.inputs(name).read_text().splitlines():
            self.call("POST", "/pathology", json={"text": json.loads(line)["text"]})
