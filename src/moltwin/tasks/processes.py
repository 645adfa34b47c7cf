"""Local processes, which scale with the cores but take seconds to start.

Each has an executor to itself, so that it is sent the data once and its death harms no other.
Unlike the standard library's executor, loky's needs no `__main__` guard.
"""

import gc
import os
import pickle
import signal
import threading
from collections.abc import Hashable, Mapping
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from typing import Any

from loky import ProcessPoolExecutor

from moltwin.tasks.parcels import Parcels
from moltwin.tasks.pools import Function, Lost, one_blas_thread

_held: dict[str, Any] = {}  # in a worker


class Processes:
    def __init__(self) -> None:
        self.count = 0
        self._executors: list[ProcessPoolExecutor] = []
        self._parcels = Parcels()

    def slots(self) -> Mapping[Hashable, int]:
        while len(self._executors) < self.count:
            self._executors.append(
                ProcessPoolExecutor(1, initializer=_start_worker, initargs=(os.getpid(),))
            )
        return dict.fromkeys(self._executors[: self.count], 1)

    def submit(self, worker: Any, function: Function, shared: Any, argument: Any) -> Future[Any]:
        parcel = self._parcels.of(shared)
        packed = None if worker in parcel.delivered else parcel.packed
        parcel.delivered[worker] = True
        names = [kept.name for kept in self._parcels.kept]
        future: Future[Any] = Future()
        try:
            future = worker.submit(_perform, function, argument, names, packed)
        except BrokenExecutor as error:  # it died while idle
            future.set_exception(error)
        return future

    def result(self, worker: Any, future: Future[Any]) -> Any:
        try:
            return future.result()
        except (BrokenExecutor, Lost) as error:
            self._parcels.forget(worker)
            if isinstance(error, BrokenExecutor):
                self._dismiss(worker)
            raise Lost from error

    def abandon(self, futures: list[Any]) -> None:
        if not all(future.done() for future in futures):
            self.close()

    def close(self) -> None:
        for executor in [*self._executors]:
            self._dismiss(executor)
        self._parcels = Parcels()

    def _dismiss(self, executor: ProcessPoolExecutor) -> None:
        self._executors.remove(executor)
        executor.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all

    def exit_once_orphaned() -> None:
        while os.getppid() == parent:
            threading.Event().wait(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=exit_once_orphaned, daemon=True).start()


def _perform(function: Function, argument: Any, names: list[str], packed: bytes | None) -> Any:
    """`names` are of the data to keep, this task's first."""
    for name in _held.keys() - names:
        del _held[name]
    if packed is not None:
        _held[names[0]] = pickle.loads(packed)
    if names[0] not in _held:
        raise Lost  # loky renews a worker whose memory has grown
    one_blas_thread()
    result = function(_held[names[0]], argument)
    _set_libraries_aside()
    return result


@cache
def _set_libraries_aside() -> None:
    """Without psutil, loky looks for garbage every second, and a tenth of a second goes on them."""
    gc.collect()
    gc.freeze()
