"""A real Dask scheduler and worker processes on this machine's loopback address."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_PRIVATE = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class LoopbackCluster:
    def __init__(self, folder):
        self.folder, self.processes, self.workers = folder, [], []

    def start(self, *arguments):
        # Workers can import the benchmarks and tests, whose tasks they are sent.
        env = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
        }
        with (self.folder / f"{len(self.processes)}.log").open("wb") as log:
            command = [sys.executable, "-m", "dask", *arguments, *_PRIVATE]
            process = subprocess.Popen(command, stdout=log, stderr=log, env=env, cwd=self.folder)
        self.processes.append(process)
        return process

    def start_scheduler(self):
        from distributed import Client

        file = self.folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            if self.scheduler.poll() is not None:
                raise RuntimeError((self.folder / "0.log").read_text())
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def fill(self, count):
        """Start workers until this many are alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self.start("worker", self.address, "--nthreads=1", "--no-nanny"))
        self.client.wait_for_workers(count, timeout=120)

    def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()


@contextmanager
def loopback_cluster(workers):
    with TemporaryDirectory() as folder:
        cluster = LoopbackCluster(Path(folder))
        try:
            cluster.start_scheduler()
            with cluster.client:
                if workers:
                    cluster.fill(workers)
                yield cluster
        finally:
            for process in cluster.processes:
                process.kill()
                process.wait()
