"""The command that serves the web app."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import moltwin as mt
from moltwin.cli.options import option
from moltwin.cli.twin import WORKSPACE

commands = Typer()


@commands.command()
def serve(
    port: Annotated[
        int | None, option("N", "8765 by default, or any free one if that is taken.")
    ] = None,
    workspace: Annotated[
        Path,
        Option(
            metavar="DIR", envvar="MOLTWIN_WORKSPACE", help="It keeps cohorts, runs and patients."
        ),
    ] = WORKSPACE,
) -> None:
    """Serve the web app to this computer, at the address that it prints.

    The address holds an access token, which is new each time unless MOLTWIN_TOKEN sets it.
    """
    mt.serve(workspace, port=port)
