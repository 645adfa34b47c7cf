"""The command that describes a folder in a study.toml."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import moltwin as mt

commands = Typer()


@commands.command()
def init(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder of a cohort's files.")],
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the folder's study.toml.")
    ] = False,
) -> None:
    """Write a commented study.toml with what the folder holds, for you to edit."""
    from moltwin.readers.init import MARK

    draft = mt.init(folder, overwrite=overwrite)
    if draft.cohort:
        analytes = ", ".join(draft.cohort.analytes) or "none"
        echo(f"{len(draft.cohort)} patients; analytes: {analytes}.", err=True)
    for fault in draft.unsettled:
        echo(f"{MARK}: {fault}", err=True)
    echo(draft.path)
