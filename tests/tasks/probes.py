"""Tasks that tell on their workers, which import this module."""

import gc
import os
import signal
import time
from pathlib import Path

from threadpoolctl import threadpool_info

from moltwin.errors import InputError
from moltwin.tasks import Task, stop_if_cancelled

LONG_TASKS = [Task(f"task {i}", i, cost=1e4) for i in range(12)]


class Watched:
    """Shared data that leaves a file in its folder each time a process unpacks it."""

    def __init__(self, folder):
        self.folder = folder

    def __setstate__(self, state):
        self.folder = state["folder"]
        (self.folder / f"unpacked {os.getpid()} {time.time_ns()}").touch()

    def unpackers(self):
        return sorted(int(path.name.split()[1]) for path in self.folder.glob("unpacked *"))


def where(_, __):
    return os.getpid()


def frozen_objects(_, __):
    return gc.get_freeze_count()


def blas_threads(_, __):
    return max(library["num_threads"] for library in threadpool_info())


def square_or_die_once(folder: Path, i):
    if i == 5 and not (folder / "died").exists():
        (folder / "died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return i * i


def refuse(_, i):
    raise InputError(f"patient {i} is odd")


def spin(folder: Path, i):
    (folder / f"started {i}").touch()
    while True:
        stop_if_cancelled()
        time.sleep(0.01)
