"""The command that fetches public data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import option

commands = Typer()


@commands.command()
def download(
    name: Annotated[
        str,
        Argument(
            metavar="ID",
            help="A cBioPortal study such as paad_tcga, a GEO series such as GSE71729, gene "
            "sets such as hallmark, or hgnc.",
        ),
    ],
    out: Annotated[Path | None, option("DIR", "The folder to fill; ./ID by default.")] = None,
    supplementary: Annotated[
        list[str] | None,
        option("NAME", "Also fetch this file of a GEO series, or all. May be repeated."),
    ] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Ask the service again, although the cache has a copy.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files at --out that differ.")
    ] = False,
) -> None:
    """Fetch a public study, gene sets or the HGNC table of gene names, and print its folder."""
    result = mt.download(
        name,
        out,
        supplementary=supplementary or (),
        refresh=refresh,
        overwrite=overwrite,
        progress=mt.TerminalProgress(),
    )
    count, size = len(result.files), sum(file.stat().st_size for file in result.files)
    tell([f"{count} file{'s' * (count != 1)}, {size / 1e6:,.1f} MB."], result.notes)
    echo(result.folder)
