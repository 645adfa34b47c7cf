"""Workers: threads, or processes where the work is long enough to repay starting them.

Threads share the data and start at once, but tasks made of many short kernel calls queue for the
GIL. Processes scale with the cores, but take seconds to start and are each sent the data.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from threadpoolctl import threadpool_limits

Submit = Callable[..., Future[Any]]

_stop_signals: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signals", default=())


class Cancelled(Exception):
    """The run was cancelled. Finished tasks are in its checkpoints."""


def stop_if_cancelled() -> None:
    """Call between the steps of a long task."""
    if any(event.is_set() for event in _stop_signals.get()):
        raise Cancelled


def available_cores() -> int:
    # A batch scheduler may grant fewer cores than the machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads(count: int, cancel: threading.Event) -> Iterator[Submit]:
    """Leaving the block stops whatever is still running."""
    left = threading.Event()
    signals = (*_stop_signals.get(), cancel, left)

    def run(function: Callable[..., Any], *arguments: Any) -> Any:
        _stop_signals.set(signals)
        stop_if_cancelled()
        return function(*arguments)

    # One BLAS thread per worker is faster, and makes sums independent of the core count.
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        try:
            yield lambda *call: pool.submit(run, *call)
        finally:
            left.set()


@contextmanager
def processes(count: int) -> Iterator[Submit]:
    """As `threads`. Unlike the standard library's pool, loky needs no `__main__` guard."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),))
    try:
        yield lambda *call: pool.submit(_on_one_thread, *call)
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all

    def exit_once_orphaned() -> None:
        while os.getppid() == parent:
            threading.Event().wait(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=exit_once_orphaned, daemon=True).start()


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    with threadpool_limits(1):
        return function(*arguments)
