"""Choosing workers for each piece of work, and keeping them for the next."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from moltwin.tasks.pools import Pool, threads

if TYPE_CHECKING:
    from moltwin.tasks.cluster import Cluster
    from moltwin.tasks.processes import Processes

_MIN_MILLISECONDS_TO_START_PROCESSES = 10_000
_MIN_MILLISECONDS_FOR_STARTED_PROCESSES = 1_000
# Past this, copies cost too much memory, and kernel calls are long enough for threads to scale.
_MAX_BYTES_FOR_PROCESSES = 64 << 20


class Workers:
    """A runner and its copies share one. It lets its workers go when closed or forgotten."""

    def __init__(self) -> None:
        self._processes: Processes | None = None
        self._clusters: dict[Any, Cluster] = {}
        self._turn, self._closing = threading.RLock(), ExitStack()
        weakref.finalize(self, self._closing.close)

    def close(self) -> None:
        self._processes, self._clusters = None, {}
        self._closing.close()

    def cluster(self, scheduler: Any) -> Pool:
        from moltwin.tasks.cluster import Cluster

        with self._turn:
            if scheduler not in self._clusters:
                self._clusters[scheduler] = Cluster(scheduler)
                self._closing.callback(self._clusters[scheduler].close)
            return self._clusters[scheduler]

    @contextmanager
    def pool(
        self, scheduler: Any, count: int, cost: float, nbytes: int, cancel: threading.Event
    ) -> Iterator[Pool]:
        """The cluster if one is named, or `count` local workers for this many milliseconds."""
        least = (
            _MIN_MILLISECONDS_FOR_STARTED_PROCESSES
            if self._processes
            else _MIN_MILLISECONDS_TO_START_PROCESSES
        )
        if scheduler is not None:
            with self._turn:
                yield self.cluster(scheduler)
        elif count > 1 and cost > least and nbytes < _MAX_BYTES_FOR_PROCESSES:
            with self._turn:
                yield self._local(count)
        else:
            with threads(count, cancel) as pool:
                yield pool

    def _local(self, count: int) -> Pool:
        from moltwin.tasks.processes import Processes

        if self._processes is None:
            self._processes = Processes()
            self._closing.callback(self._processes.close)
        self._processes.count = count
        return self._processes
