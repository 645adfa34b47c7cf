"""The web app over loopback: kills during writes, twenty clients at once, and a twin's cost.

Times are wall-clock medians, of calls that take turns.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import show
from moltwin.web.server import serve

WRITERS, CLIENTS, CALLS, PAGES, MONTH = 4, 20, 150, 30, 6


class ForkedServer:
    """A process of its own, forked so that fifty starts do not import moltwin fifty times."""

    def __init__(self, workspace):
        self.workspace = workspace

    def start(self):
        read, write = os.pipe()

        def run():
            sys.stdout = os.fdopen(write, "w")
            serve(self.workspace, port=0)

        self.process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
        self.process.start()
        os.close(write)
        self._printed = os.fdopen(read)
        found = (re.search(r"(http://\S+)/\?token=(\S+)", line) for line in self._printed)
        url, token = next(filter(None, found)).groups()
        self.client = connect(url, {"Authorization": f"Bearer {token}"})
        return self

    def stop(self, how=signal.SIGINT):
        self.client.close()
        os.kill(self.process.pid, how)
        self.process.join()
        self._printed.close()


def connect(url, headers):
    # Plain HTTP, so there is no need to load certificates.
    return httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)


def add(client, patient, values):
    answer = client.post(
        "/api/patients/entries", params={"patient": patient}, json={"values": values}
    )
    return answer.status_code


def write_until_killed(client, patient, writing):
    """How many of the values 0, 1, 2... were acknowledged."""
    with client, suppress(httpx2.TransportError):
        for count in itertools.count():
            assert add(client, patient, {"count": count}) == 200
            writing.set()
    return count


def killed_while_writing(server, kills, seed):
    """The measurements acknowledged, and those of them that are gone after the last restart."""
    rng, acknowledged = random.Random(seed), {}
    for kill in range(kills):
        writing, patients = threading.Event(), [f"K{kill}/{k}" for k in range(WRITERS)]
        clients = [connect(server.client.base_url, server.client.headers) for _ in patients]
        with ThreadPoolExecutor(WRITERS) as writers:
            counts = writers.map(write_until_killed, clients, patients, [writing] * WRITERS)
            writing.wait(60)
            time.sleep(rng.uniform(0, 0.3))
            server.stop(signal.SIGKILL)
            acknowledged |= dict(zip(patients, counts, strict=True))
        server.start()
    lost = 0
    for patient, count in acknowledged.items():
        answer = server.client.get("/api/patients/entries", params={"patient": patient})
        entries = answer.json() if answer.is_success else []
        lost += len(set(range(count)) - {entry["values"]["count"] for entry in entries})
    return sum(acknowledged.values()), lost


def crowd(server, cohort, patients, rounds):
    """The statuses that twenty clients get, and the state of their search when they are done."""
    search = {"analysis": "search", "cohort": cohort, "models": "all"}
    job = server.client.post("/api/jobs", json=search).json()["id"]

    def state():
        return server.client.get(f"/api/jobs/{job}").json()["state"]

    def visit(k):
        own, statuses = {"patient": patients[k]}, []
        with connect(server.client.base_url, server.client.headers) as client:
            for turn in range(rounds):
                statuses.append(add(client, patients[k], {"age": 50 + turn}))
                for path in ("/patients/twin", "/api/patients/prediction", "/patients/record"):
                    statuses.append(client.get(path, params=own).status_code)
                for path in ("/patients", f"/jobs/{job}"):
                    statuses.append(client.get(path).status_code)
        return statuses

    while state() == "queued":
        time.sleep(0.05)
    with ThreadPoolExecutor(CLIENTS) as clients:
        statuses = Counter(itertools.chain(*clients.map(visit, range(CLIENTS))))
    at_the_end = state()
    server.client.delete(f"/api/jobs/{job}")
    return statuses, at_the_end


def median_ms(calls, patients):
    def timed(call, patient):
        start = time.perf_counter()
        call(patient)
        return 1000 * (time.perf_counter() - start)

    times = [[timed(call, patient) for call in calls.values()] for patient in patients]
    return pd.Series(np.median(times, axis=0), list(calls), name="ms")


def getter(server, path):
    def get(patient):
        server.client.get(path, params={"patient": patient, "month": MONTH}).raise_for_status()

    return get


def speed(few, many, sizes, patients):
    store = mt.TwinStore(few.workspace)
    calls = {
        "library call": lambda patient: store.predict(patient, month=MONTH),
        "empty request": lambda _: few.client.get("/api/status").raise_for_status(),
        "prediction through the API": getter(few, "/api/patients/prediction"),
    }
    pages = {
        f"twin page, {size:,} patients": getter(server, "/patients/twin")
        for size, server in zip(sizes, (few, many), strict=True)
    }
    one, page = median_ms(calls, patients[:CALLS]), median_ms(pages, patients[:PAGES])
    show("One patient", pd.concat([one, page]).round(1).to_frame().rename_axis("what"))
    library, empty, api = one
    print(
        f"\nA prediction through the API costs {api / (library + empty):.2f} times the library "
        "call plus an empty request (target: 2 or less)\n"
        f"The twin page takes {page.iloc[1] / page.iloc[0]:.2f} times as long with "
        f"{sizes[1]:,} patients as with {sizes[0]:,} (target: 2 or less)"
    )


def fill(folder, sizes, seed):
    """A workspace of each size, in which everyone is a reference patient. Returns some ids."""
    cohort = mt.simulate(max(sizes), features=300, seed=seed).cohort
    model = mt.fit(cohort.take(cohort.patients[:200]), runner=mt.Runner(jobs=1))
    for size in sizes:
        store = mt.TwinStore(folder / str(size))
        store.import_cohort(cohort.take(cohort.patients[:size]))
        store.load_model(model)
    return list(cohort.patients[200 : min(sizes)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--patients", type=int, default=50_000)
    options = parser.parse_args()
    sizes = (500, options.patients)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server = ForkedServer(folder / "killed").start()
        acknowledged, lost = killed_while_writing(server, options.kills, options.seed)
        server.stop()
        print(
            f"Over {options.kills} kills, {lost} of {acknowledged:,} acknowledged measurements "
            "were lost (target: 0)",
            flush=True,
        )
        patients = fill(folder, sizes, options.seed)
        few, many = (ForkedServer(folder / str(size)).start() for size in sizes)
        speed(few, many, sizes, patients)
        many.stop()
        statuses, state = crowd(few, few.client.post("/api/demo").json()[0]["id"], patients, 5)
        few.stop()
        print(
            f"{CLIENTS} clients got {statuses.total() - statuses[200]} errors in "
            f"{statuses.total():,} requests (target: 0); their search was still {state}"
        )


if __name__ == "__main__":
    main()
