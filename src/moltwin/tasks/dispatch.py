"""Handing tasks to workers as they come free, and again if a worker dies."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from moltwin.tasks.pools import Cancelled, Function, Lost, Pool, WorkerError

_LONGEST_QUEUE = 4
_MOST_LOSSES = 4


class Dispatch:
    """One call of `Runner.each`. Tasks are positions in `arguments`, and start in that order."""

    def __init__(self, pool: Pool, function: Function, shared: Any, arguments: Sequence[Any]):
        self._pool, self._function, self._shared = pool, function, shared
        self._arguments, self._waiting = arguments, deque(range(len(arguments)))
        self._running: dict[Hashable, dict[int, Any]] = {}
        self._finished: SimpleQueue[tuple[Hashable, int, Any]] = SimpleQueue()
        self._losses: Counter[int] = Counter()

    def run(self, on_result: Callable[[int, Any], None], cancel: threading.Event) -> None:
        try:
            while self._waiting or any(self._running.values()):
                if cancel.is_set():
                    raise Cancelled
                self._hand_out(self._pool.slots())
                self._collect(on_result)
        except BaseException:
            self._pool.abandon([f for own in self._running.values() for f in own.values()])
            raise

    def _hand_out(self, slots: Mapping[Hashable, int]) -> None:
        for worker in self._running.keys() - slots.keys():
            orphans = self._running.pop(worker)
            self._pool.abandon([*orphans.values()])
            for task in orphans:
                self._again(task)
        # A queue at each worker hides the round trip, but near the end it would leave others idle.
        for depth in range(_LONGEST_QUEUE):
            spared = depth**2 * sum(slots.values())
            for worker, count in slots.items():
                own = self._running.setdefault(worker, {})
                while len(own) < (depth + 1) * count and len(self._waiting) > spared:
                    self._start(worker, self._waiting.popleft())

    def _start(self, worker: Hashable, task: int) -> None:
        future = self._pool.submit(worker, self._function, self._shared, self._arguments[task])
        self._running[worker][task] = future
        finished = self._finished
        future.add_done_callback(lambda done: finished.put((worker, task, done)))

    def _collect(self, on_result: Callable[[int, Any], None]) -> None:
        try:
            worker, task, future = self._finished.get(timeout=0.2)
        except Empty:
            return
        if self._running.get(worker, {}).get(task) is not future:
            return  # it was abandoned
        del self._running[worker][task]
        try:
            result = self._pool.result(worker, future)
        except Lost:
            self._again(task)
        else:
            on_result(task, result)

    def _again(self, task: int) -> None:
        self._losses[task] += 1
        if self._losses[task] == _MOST_LOSSES:
            raise WorkerError(
                f"Workers died {_MOST_LOSSES} times on one task, perhaps for lack of memory. "
                "Use fewer workers or give each more memory, and run it again."
            )
        self._waiting.appendleft(task)
