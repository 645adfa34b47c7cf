"""Running independent tasks on all cores, or on a cluster.

A task is a module-level function of (shared data, argument), so it can run in another process.
Each worker is sent the shared data once, so it must not change between calls.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from moltwin.errors import InputError, require_extra
from moltwin.tasks.checkpoints import Checkpoints
from moltwin.tasks.dispatch import Dispatch
from moltwin.tasks.fingerprints import digest
from moltwin.tasks.pools import available_cores
from moltwin.tasks.progress import Progress, Silent
from moltwin.tasks.workers import Workers

Shared = TypeVar("Shared")
Argument = TypeVar("Argument")
Result = TypeVar("Result")

_ABSENT = object()


@dataclass(frozen=True)
class Task(Generic[Argument]):
    """`name` says all that sets the task apart within a run; `cost` is in rough milliseconds."""

    name: str
    argument: Argument
    cost: float = 1.0


def _nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Runner:
    """Where and how long work runs. It never changes a result.

    It keeps its workers, and the data that they were sent, until it is deleted or its `with`
    block ends.

    Parameters
    ----------
    jobs
        Number of workers on this machine; all cores by default.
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
    on_start: Callable[[str], None] = _nothing
    cancel: threading.Event = field(default_factory=threading.Event)
    fingerprint: str = ""
    scheduler: Any = None
    _workers: Workers = field(default_factory=Workers, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 or more, or omit it to use all cores.")
        if self.scheduler is not None:
            require_extra("cluster", "A cluster")
        if isinstance(self.scheduler, str) and not self.scheduler.strip():
            raise InputError("--scheduler is empty. Give an address, such as tcp://node:8786.")

    def __enter__(self) -> Self:
        """A cluster's faults show now, before any work."""
        if self.scheduler is not None:
            self._workers.cluster(self.scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def for_run(self, fingerprint: str) -> Self:
        """Tie checkpoints to a digest of the inputs and settings, hiding other runs' from it.

        An analysis that is part of another does not call `on_start` again.
        """
        self.on_start(fingerprint)
        return replace(self, fingerprint=fingerprint, on_start=_nothing)

    def within(self, *inputs: object) -> Self:
        """For a step that may be taken several times in a run: checkpoints tied to its inputs."""
        if self.checkpoints is None:
            return self
        return replace(self, fingerprint=digest(self.fingerprint, inputs))

    def each(
        self,
        function: Callable[[Shared, Argument], Result],
        shared: Shared,
        tasks: Sequence[Task[Argument]],
        label: str,
        on_result: Callable[[int, Result], None],
    ) -> None:
        """Hand over each task's position and result as it finishes, and keep none."""
        if not tasks:
            return
        # The longest first, so that no worker is left with one at the end.
        order = sorted(range(len(tasks)), key=lambda place: -tasks[place].cost)
        total = sum(task.cost for task in tasks)
        count = min(self.jobs or available_cores(), len(tasks))
        scheduler = self.scheduler if len(tasks) > 1 else None
        nbytes = getattr(shared, "nbytes", 0)
        with (
            self._workers.pool(scheduler, count, total, nbytes, self.cancel) as pool,
            self.progress.stage(label, total) as advance,
        ):

            def finish(turn: int, result: Result) -> None:
                on_result(order[turn], result)
                advance(tasks[order[turn]].cost)

            arguments = [tasks[place].argument for place in order]
            Dispatch(pool, function, shared, arguments).run(finish, self.cancel)

    def map(
        self,
        function: Callable[[Shared, Argument], Result],
        shared: Shared,
        tasks: Sequence[Task[Argument]],
        label: str,
        on_result: Callable[[Task[Argument], Result], None] = _nothing,
    ) -> list[Result]:
        """Run every task and return the results in order. The first failure stops the rest."""
        results: dict[int, Result] = {}

        def keep(place: int, result: Result) -> None:
            on_result(tasks[place], result)
            results[place] = result

        self.each(function, shared, tasks, label, keep)
        return [results[place] for place in range(len(tasks))]

    def one(
        self,
        function: Callable[[Shared, Argument], Result],
        shared: Shared,
        argument: Argument,
        label: str,
    ) -> Result:
        """Run a single task on this machine, under the same conditions as any other."""
        return self.map(function, shared, [Task(label, argument)], label)[0]

    def map_resumable(
        self,
        function: Callable[[Shared, Argument], Result],
        shared: Shared,
        tasks: Sequence[Task[Argument]],
        label: str,
    ) -> list[Result]:
        """As `map`, for results that `Checkpoints` can hold, which are not computed twice."""
        if self.checkpoints is None:
            return self.map(function, shared, tasks, label)
        store = Checkpoints(Path(self.checkpoints), self.fingerprint)
        stored = [store.load(task.name, _ABSENT) for task in tasks]
        pending = [task for task, result in zip(tasks, stored, strict=True) if result is _ABSENT]
        fresh = iter(
            self.map(function, shared, pending, label, lambda t, result: store.save(t.name, result))
        )
        return [next(fresh) if result is _ABSENT else result for result in stored]
