"""The one runner for long work: seeds, workers, progress, cancelling and checkpoints."""

from moltwin.tasks.pools import Cancelled, stop_if_cancelled
from moltwin.tasks.progress import Progress, Silent, TerminalProgress
from moltwin.tasks.runner import Runner, Task
from moltwin.tasks.seeds import derive_seed

__all__ = [
    "Cancelled",
    "Progress",
    "Runner",
    "Silent",
    "Task",
    "TerminalProgress",
    "derive_seed",
    "stop_if_cancelled",
]
