"""Running independent tasks on all cores.

Workers are threads: kernels release the GIL, and the data is shared rather than copied. A task is
a module-level function of (shared data, argument), so it could as well be sent to another machine.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from moltwin.errors import InputError
from moltwin.tasks.checkpoints import Checkpoints
from moltwin.tasks.progress import Progress, Silent

Shared = TypeVar("Shared")
Argument = TypeVar("Argument")
Result = TypeVar("Result")

_stop_signals: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signals", default=())


class Cancelled(Exception):
    """The run was cancelled. Finished tasks are in its checkpoints."""


def stop_if_cancelled() -> None:
    """Call between the steps of a long task."""
    if any(signal.is_set() for signal in _stop_signals.get()):
        raise Cancelled


@dataclass(frozen=True)
class Task(Generic[Argument]):
    """`name` says everything that sets this task apart within a run; `cost` weighs its progress."""

    name: str
    argument: Argument
    cost: float = 1.0


@dataclass(frozen=True)
class Runner:
    """Where and how long work runs. It never changes a result.

    Parameters
    ----------
    jobs
        Number of workers; all cores by default.
    progress
        Receives progress, for example `TerminalProgress()`.
    checkpoints
        A folder for finished tasks. The same analysis run again skips them.
    on_start
        Called with a digest of the inputs and settings before any work. It may raise, to refuse.
    cancel
        Set it from another thread to make the analysis raise `Cancelled`.
    """

    jobs: int | None = None
    progress: Progress = field(default_factory=Silent)
    checkpoints: Path | None = None
    on_start: Callable[[str], None] = lambda _: None
    cancel: threading.Event = field(default_factory=threading.Event)
    fingerprint: str = ""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 or more, or omit it to use all cores.")

    def for_run(self, fingerprint: str) -> Self:
        """Tie checkpoints to a digest of the inputs and settings, hiding other runs' from it."""
        self.on_start(fingerprint)
        return replace(self, fingerprint=fingerprint)

    def map(
        self,
        function: Callable[[Shared, Argument], Result],
        shared: Shared,
        tasks: Sequence[Task[Argument]],
        label: str,
        on_result: Callable[[Task[Argument], Result], None] = lambda _task, _result: None,
    ) -> list[Result]:
        """Run every task and return the results in order. The first failure stops the rest."""
        if not tasks:
            return []
        failed = threading.Event()

        def run(task: Task[Argument]) -> Result:
            _stop_signals.set((self.cancel, failed))
            stop_if_cancelled()
            result = function(shared, task.argument)
            on_result(task, result)
            return result

        # One BLAS thread per worker is faster, and makes sums independent of the core count.
        with (
            threadpool_limits(1),
            self.progress.stage(label, sum(task.cost for task in tasks)) as advance,
            ThreadPoolExecutor(self.jobs or _available_cores()) as pool,
        ):
            try:
                futures = {pool.submit(run, task): task for task in tasks}
                for future in as_completed(futures):
                    future.result()
                    advance(futures[future].cost)
            except BaseException:
                failed.set()
                raise
        return [future.result() for future in futures]

    def one(
        self,
        function: Callable[[Shared, Argument], Result],
        shared: Shared,
        argument: Argument,
        label: str,
    ) -> Result:
        """Run a single task under the same conditions as any other."""
        return self.map(function, shared, [Task(label, argument)], label)[0]

    def map_resumable(
        self,
        function: Callable[[Shared, Argument], NDArray[Any]],
        shared: Shared,
        tasks: Sequence[Task[Argument]],
        label: str,
    ) -> list[NDArray[Any]]:
        """As `map`, for array results, which are checkpointed."""
        if self.checkpoints is None:
            return self.map(function, shared, tasks, label)
        store = Checkpoints(Path(self.checkpoints), self.fingerprint)
        stored = [store.load(task.name) for task in tasks]
        pending = [task for task, result in zip(tasks, stored, strict=True) if result is None]
        fresh = iter(
            self.map(function, shared, pending, label, lambda t, result: store.save(t.name, result))
        )
        return [next(fresh) if result is None else result for result in stored]


def _available_cores() -> int:
    # A batch scheduler may grant fewer cores than the machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
