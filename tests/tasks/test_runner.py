import os
import threading
import time

import numpy as np
import psutil
import pytest

from moltwin.tasks import (
    Cancelled,
    Runner,
    Task,
    TerminalProgress,
    WorkerError,
    derive_seed,
    stop_if_cancelled,
)
from tests.tasks import probes
from tests.tasks.probes import LONG_TASKS

TASKS = [Task(f"task {i}", i) for i in range(8)]


def record(calls, i):
    calls.append(i)
    return np.array([i * i])


def test_results_come_back_in_order():
    def slower_first(_, i):
        time.sleep(0.002 * (8 - i))
        return i

    assert Runner(4, TerminalProgress()).map(slower_first, None, TASKS, "x") == list(range(8))


def test_only_unfinished_or_damaged_tasks_run_again(tmp_path):
    runner, calls = Runner(1, checkpoints=tmp_path).for_run("a"), []
    runner.map_resumable(record, [], TASKS[:1], "x")
    next(tmp_path.iterdir()).write_bytes(b"\x93NUM")
    runner.map_resumable(record, [], TASKS[1:5], "x")
    results = runner.map_resumable(record, calls, TASKS, "x")
    assert calls == [0, 5, 6, 7]
    assert [int(r[0]) for r in results] == [i * i for i in range(8)]


def test_another_run_does_not_see_the_checkpoints(tmp_path):
    runner, calls = Runner(1, checkpoints=tmp_path), []
    runner.for_run("a").map_resumable(record, [], TASKS, "x")
    runner.for_run("b").map_resumable(record, calls, TASKS, "x")
    assert len(calls) == 8


def test_a_failure_shows_its_own_cause_and_stops_running_tasks():
    def fail_or_spin(_, i):
        while i != 1:
            stop_if_cancelled()
            time.sleep(0.001)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Runner(2).map(fail_or_spin, None, TASKS, "x")


def test_cancelling_skips_the_rest():
    cancel, calls = threading.Event(), []

    def cancel_at_two(_, i):
        calls.append(i)
        if i == 2:
            cancel.set()

    with pytest.raises(Cancelled):
        Runner(1, cancel=cancel).map(cancel_at_two, None, TASKS, "x")
    assert calls == [0, 1, 2]


def test_seeds_depend_on_the_seed_and_every_name():
    seeds = {derive_seed(seed, name, i) for seed in (0, -1) for name in "ab" for i in range(3)}
    assert len(seeds) == 12


def test_long_work_goes_to_processes_unless_the_data_is_large():
    assert os.getpid() not in Runner(2).map(probes.where, None, LONG_TASKS, "x")
    assert set(Runner(2).map(probes.where, np.zeros(10**7), LONG_TASKS, "x")) == {os.getpid()}


def test_cancelling_does_not_wait_for_busy_processes():
    cancel = threading.Event()
    threading.Timer(0.5, cancel.set).start()
    with pytest.raises(Cancelled):
        Runner(2, cancel=cancel).map(lambda *_: time.sleep(3600), None, LONG_TASKS, "x")


def test_processes_get_the_data_once_and_survive_a_death(tmp_path):
    data = probes.Watched(tmp_path)
    with Runner(2) as runner:
        used = {pid for _ in range(3) for pid in runner.map(probes.where, data, LONG_TASKS, "x")}
        assert data.unpackers() == sorted(used)
        assert set(runner.map(probes.blas_threads, data, LONG_TASKS, "x")) == {1}
        assert all(runner.map(probes.frozen_objects, data, LONG_TASKS, "x"))
        squares = runner.map(probes.square_or_die_once, tmp_path, LONG_TASKS, "x")
    assert (tmp_path / "died").exists()
    assert squares == [i * i for i in range(12)]
    assert not any(map(psutil.pid_exists, used))


def test_a_task_that_always_kills_its_worker_is_given_up():
    with pytest.raises(WorkerError, match="memory"):
        Runner(2).map(lambda _, i: i or os._exit(1), None, LONG_TASKS[:2], "x")
