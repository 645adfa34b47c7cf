"""Running independent tasks on all cores.

A task is a module-level function of (shared data, argument), so it can run in another process.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeVar

from numpy.typing import NDArray

from moltwin.errors import InputError
from moltwin.tasks import pools
from moltwin.tasks.checkpoints import Checkpoints
from moltwin.tasks.progress import Progress, Silent

Shared = TypeVar("Shared")
Argument = TypeVar("Argument")
Result = TypeVar("Result")

_MIN_MILLISECONDS_FOR_PROCESSES = 10_000
# Past this, copying costs more, and kernel calls are long enough for threads to scale.
_MAX_BYTES_FOR_PROCESSES = 64 << 20


@dataclass(frozen=True)
class Task(Generic[Argument]):
    """`name` says all that sets the task apart within a run; `cost` is in rough milliseconds."""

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
    scheduler
        The address of a Dask scheduler, or a Dask client, whose workers then do the tasks.
    """

    jobs: int | None = None
    progress: Progress = field(default_factory=Silent)
    checkpoints: Path | None = None
    on_start: Callable[[str], None] = lambda _: None
    cancel: threading.Event = field(default_factory=threading.Event)
    fingerprint: str = ""
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 or more, or omit it to use all cores.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Let the workers go."""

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
        total = sum(task.cost for task in tasks)
        count = min(self.jobs or pools.available_cores(), len(tasks))
        worth_processes = (
            count > 1
            and total > _MIN_MILLISECONDS_FOR_PROCESSES
            and getattr(shared, "nbytes", 0) < _MAX_BYTES_FOR_PROCESSES
        )
        pool = pools.processes(count) if worth_processes else pools.threads(count, self.cancel)
        with self.progress.stage(label, total) as advance, pool as submit:
            futures = {submit(function, shared, task.argument): task for task in tasks}
            finished: SimpleQueue[Future[Result]] = SimpleQueue()
            for future in futures:
                future.add_done_callback(finished.put)
            for _ in tasks:
                future = self._next(finished)
                on_result(futures[future], future.result())
                advance(futures[future].cost)
        return [future.result() for future in futures]

    def _next(self, finished: SimpleQueue[Future[Result]]) -> Future[Result]:
        while not self.cancel.is_set():
            with suppress(Empty):
                return finished.get(timeout=0.2)
        raise pools.Cancelled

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
