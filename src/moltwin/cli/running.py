"""How every long command gets its runner."""

from collections.abc import Iterator
from contextlib import contextmanager

from typer import echo

import moltwin as mt


@contextmanager
def running(jobs: int | None, scheduler: str | None, *, resumes: bool) -> Iterator["mt.Runner"]:
    """Do the analysis and write its report in this block."""
    with mt.Runner(jobs, mt.TerminalProgress(), scheduler=scheduler) as runner:
        try:
            yield runner
        except KeyboardInterrupt:
            if resumes:
                echo("Stopped. Run the same command again to resume.", err=True)
            raise
