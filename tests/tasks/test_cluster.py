import socket
import threading
import time

import psutil
import pytest

import moltwin as mt
from benchmarks.local_cluster import loopback_cluster
from benchmarks.long_analyses import agree, analyses
from benchmarks.scaling import KillMidway, results_in
from moltwin import errors
from moltwin.tasks import Cancelled, Runner, WorkerError
from moltwin.tasks import cluster as remote
from tests.tasks import probes
from tests.tasks.probes import LONG_TASKS


@pytest.fixture(scope="module")
def started():
    with loopback_cluster(2) as running:
        yield running


@pytest.fixture
def cluster(started):
    started.fill(2)
    return started


def becomes_idle(cluster):
    """Nothing is running or held, on the workers or on the scheduler."""
    for _ in range(200):
        held = cluster.client.run(lambda dask_worker: len(dask_worker.state.tasks))
        known = cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        if not known and not any(held.values()):
            return True
        time.sleep(0.05)
    return False


def test_each_worker_gets_the_data_once_and_gives_it_up(cluster, tmp_path):
    data = probes.Watched(tmp_path)
    with Runner(scheduler=cluster.client) as runner:
        used = {pid for _ in range(3) for pid in runner.map(probes.where, data, LONG_TASKS, "x")}
        assert set(runner.map(probes.blas_threads, data, LONG_TASKS[:2], "x")) == {1}
    assert data.unpackers() == sorted(used) == sorted(worker.pid for worker in cluster.workers)
    assert becomes_idle(cluster)
    assert cluster.client.status == "running"


def test_no_port_is_opened(cluster):
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = listening()
    with Runner(scheduler=cluster.address):
        assert listening() <= before


@pytest.mark.parametrize("name", ["panel", "subtypes", "slides"])
def test_results_equal_the_local_ones(cluster, name, tmp_path):
    run = analyses(0, tmp_path)[name]
    assert agree(run(Runner(scheduler=cluster.address)), run(Runner(1)))


def test_a_result_that_is_slow_to_fetch_arrives(cluster, monkeypatch):
    monkeypatch.setattr(remote, "_ROLL_CALL_SECONDS", 1e-4)
    with Runner(scheduler=cluster.client) as runner:
        assert len(runner.map(probes.where, None, LONG_TASKS[:2], "x")) == 2


def test_a_tasks_error_comes_back_as_it_was(cluster):
    with pytest.raises(mt.InputError, match="is odd"), Runner(scheduler=cluster.client) as runner:
        runner.map(probes.refuse, None, LONG_TASKS, "x")


def test_cancelling_stops_running_tasks_and_frees_the_cluster(cluster, tmp_path):
    cancel = threading.Event()

    def cancel_once_busy():
        while len([*tmp_path.iterdir()]) < 2:
            time.sleep(0.01)
        cancel.set()

    threading.Thread(target=cancel_once_busy, daemon=True).start()
    with pytest.raises(Cancelled), Runner(cancel=cancel, scheduler=cluster.address) as runner:
        runner.map(probes.spin, tmp_path, LONG_TASKS, "x")
    assert becomes_idle(cluster)
    assert len([*tmp_path.iterdir()]) == 2


def test_the_command_gives_the_same_files(cluster, command, folder, tmp_path):
    there, here = tmp_path / "there", tmp_path / "here"
    assert command("marker", folder, "--out", there, "--scheduler", cluster.address).code == 0
    command("marker", folder, "--out", here)
    assert results_in(there) == results_in(here)


def test_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("moltwin.version.__version__", "9.9")
    with pytest.raises(WorkerError, match=r"has moltwin 0\..*this machine has 9\.9"):
        Runner(scheduler=cluster.address).__enter__()


def test_a_killed_worker_loses_nothing_and_no_workers_is_an_error(cluster, tmp_path, monkeypatch):
    run, killer = analyses(0, tmp_path)["search"], KillMidway(cluster)
    hurt = run(Runner(progress=killer, scheduler=cluster.address))
    assert killer.killed
    assert agree(hurt, run(Runner(1)))

    cluster.kill_worker()
    while cluster.client.nthreads():
        time.sleep(0.01)
    monkeypatch.setattr(remote, "FIRST_WORKER_SECONDS", 0)
    with pytest.raises(WorkerError, match=f"no workers.*dask worker {cluster.address}"):
        run(Runner(scheduler=cluster.address))


def test_an_unreachable_scheduler_is_a_clear_error(command, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        ran = command("search", folder, "--out", tmp_path / "out", "--scheduler", address)
    assert ran.code == 2
    assert f"No Dask scheduler answers at '{address}'" in ran.err
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(mt.InputError, match=r"pip install .*\[cluster\]"):
        Runner(scheduler="tcp://node:8786")
