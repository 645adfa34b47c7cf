"""The one runner for long work: seeds, workers, progress, cancelling and checkpoints."""

from moltwin.tasks.fingerprints import digest, fingerprint_of
from moltwin.tasks.pools import Cancelled, WorkerError, stop_if_cancelled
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
    "WorkerError",
    "derive_seed",
    "digest",
    "fingerprint_of",
    "stop_if_cancelled",
]
