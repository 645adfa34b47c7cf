"""Telling the user how far long work has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Protocol

from rich import progress as bars
from rich.console import Console

Advance = Callable[[float], None]

_LOG_EVERY_SECONDS = 15


class Progress(Protocol):
    def stage(self, label: str, total: float) -> AbstractContextManager[Advance]:
        """Open a stage of `total` units of work; the value yielded reports units done."""


class Silent:
    @contextmanager
    def stage(self, label: str, total: float) -> Iterator[Advance]:
        yield lambda _: None


class TerminalProgress:
    """A bar with the time left on standard error, or an occasional line if that is a file."""

    @contextmanager
    def stage(self, label: str, total: float) -> Iterator[Advance]:
        console = Console(stderr=True)
        bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
            console=console,
            speed_estimate_period=600,
            redirect_stdout=False,
            transient=True,
            disable=not console.is_terminal,
        )
        task = bar.add_task(label, total=total)
        logged = time.monotonic()

        def advance(done: float) -> None:
            nonlocal logged
            bar.advance(task, done)
            state = bar.tasks[0]
            due = time.monotonic() - logged > _LOG_EVERY_SECONDS
            if due and not console.is_terminal and state.time_remaining:
                left = timedelta(seconds=state.time_remaining)
                console.out(f"{label}: {state.percentage:.0f}%, about {left} left")
                logged = time.monotonic()

        with bar:
            yield advance
