"""What all kinds of worker share, and the simplest kind: threads."""

import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

Function = Callable[[Any, Any], Any]
Signals = tuple[Callable[[], bool], ...]

# A run may go back and forth between a few sets of shared data, and workers keep so many.
MOST_KEPT = 4

_stop_signals: ContextVar[Signals] = ContextVar("stop_signals", default=())


class Cancelled(Exception):
    """The run was cancelled. Finished tasks are in its checkpoints."""


class WorkerError(OSError):
    """The workers cannot do the work. It is no `InputError`, so no analysis carries on past it."""


class Lost(Exception):
    """A task's worker died, so the task must run again."""


class Pool(Protocol):
    def slots(self) -> Mapping[Hashable, int]:
        """The workers that there are now, and how many tasks each takes at once."""

    def submit(self, worker: Any, function: Function, shared: Any, argument: Any) -> Any:
        """Start a task, and return something with `add_done_callback`."""

    def result(self, worker: Any, future: Any) -> Any:
        """What the finished task returned. It raises what the task raised, or `Lost`."""

    def abandon(self, futures: list[Any]) -> None:
        """Stop these tasks, whose results nobody wants."""


def stop_if_cancelled() -> None:
    """Call between the steps of a long task."""
    if any(is_set() for is_set in _stop_signals.get()):
        raise Cancelled


def available_cores() -> int:
    # A batch scheduler may grant fewer cores than the machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


def one_blas_thread() -> Any:
    """It is faster, and makes sums independent of the core count. `with` undoes it afterwards."""
    return _libraries(len(sys.modules)).limit(limits=1)


def perform(function: Function, shared: Any, argument: Any, signals: Signals) -> Any:
    token = _stop_signals.set(signals)
    try:
        stop_if_cancelled()
        return function(shared, argument)
    finally:
        _stop_signals.reset(token)


class _Threads:
    def __init__(self, executor: ThreadPoolExecutor, cancel: threading.Event) -> None:
        self._executor, self._left = executor, threading.Event()
        self._signals = (*_stop_signals.get(), cancel.is_set, self._left.is_set)

    def slots(self) -> Mapping[Hashable, int]:
        return {"all": sys.maxsize}  # they take their tasks from one queue

    def submit(self, worker: Any, function: Function, shared: Any, argument: Any) -> Future[Any]:
        return self._executor.submit(perform, function, shared, argument, self._signals)

    def result(self, worker: Any, future: Future[Any]) -> Any:
        return future.result()

    def abandon(self, futures: list[Any]) -> None:
        self._left.set()


@contextmanager
def threads(count: int, cancel: threading.Event) -> Iterator[Pool]:
    """They share the data and start at once, but short kernel calls queue for the GIL."""
    with one_blas_thread(), ThreadPoolExecutor(count) as executor:
        yield _Threads(executor, cancel)
