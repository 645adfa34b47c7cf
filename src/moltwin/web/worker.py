"""The process that performs one job. It is given the job's folder, and a step on standard input.

It ends when the server does, however that ends, and the next server resumes the job.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from moltwin.errors import InputError
from moltwin.files import write_text
from moltwin.web.errors import described

RESULTS, PROGRESS, OUTCOME, LOCK = "results", "progress.json", "outcome.json", "worker.lock"

_NICENESS = 5
_SECONDS_BETWEEN_REPORTS = 0.5


@dataclass(frozen=True)
class FileProgress:
    path: Path

    @contextmanager
    def stage(self, label: str, total: float) -> Iterator[Callable[[float], None]]:
        began = reported = time.monotonic()
        done = 0.0

        def advance(more: float) -> None:
            nonlocal done, reported
            done += more
            if done and time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                reported, share = time.monotonic(), min(done / total, 1)
                self._write(label, share=share, seconds_left=(reported - began) * (1 / share - 1))

        self._write(label)
        yield advance
        self._write("Putting the results together")

    def _write(self, stage: str, **more: float) -> None:
        write_text(self.path, json.dumps({"stage": stage, **more}))


def _performed(step: dict[str, Any], folder: Path) -> dict[str, Any]:
    try:
        from moltwin.tasks import Runner
        from moltwin.workflow import Step, perform

        with Runner(progress=FileProgress(folder / PROGRESS)) as runner:
            # Only a cohort corrected since the job was stopped has anything to overwrite.
            done = perform(Step(**step), folder / RESULTS, runner=runner, overwrite=True)
    except InputError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "The computer ran out of memory. Use fewer analytes, or a larger one."}
    except Exception as error:
        failure = f"moltwin itself is at fault ({type(error).__name__}: {error})."
        return {"error": failure, "log": described(error)}
    return {"verdict": list(done.verdict), "notes": list(done.notes)}


def _exit_with_server() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(1)


def main(folder: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    step = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_server, daemon=True).start()
    with FileLock(folder / LOCK):  # a killed server's worker may have a moment left
        if not (folder / OUTCOME).exists():
            write_text(folder / OUTCOME, json.dumps(_performed(step, folder)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
