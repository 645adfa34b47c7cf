"""How every long command gets its runner."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from typer import echo

import moltwin as mt

if TYPE_CHECKING:
    from moltwin.storage.folder import ResultFolder


@contextmanager
def running(
    jobs: int | None, scheduler: str | None, folder: "ResultFolder | None" = None
) -> Iterator["mt.Runner"]:
    """Do the analysis and write its report in this block. With a folder, the run can resume."""
    with (
        mt.Runner(jobs, mt.TerminalProgress(), scheduler=scheduler) as runner,
        folder.running(runner) if folder else nullcontext(runner) as tied,
    ):
        try:
            yield tied
        except KeyboardInterrupt:
            if folder:
                echo("Stopped. Run the same command again to resume.", err=True)
            raise
