"""The command that fetches public data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import moltwin as mt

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
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to fill; ./ID by default.")
    ] = None,
    supplementary: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also fetch this file of a GEO series, or all. Repeatable."),
    ] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Ask the service again, although the cache has a copy.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files at --out that differ.")
    ] = False,
) -> None:
    """Fetch a public study, gene sets or the HGNC table of gene names, and print its folder."""
    from moltwin import downloads

    result = downloads.download(
        name,
        out,
        supplementary=supplementary or (),
        refresh=refresh,
        overwrite=overwrite,
        progress=mt.TerminalProgress(),
    )
    count, size = len(result.files), sum(file.stat().st_size for file in result.files)
    lines = [f"{count} file{'' if count == 1 else 's'}, {size / 1e6:,.1f} MB."]
    echo("\n".join([*lines, *(f"Note: {note}" for note in result.notes)]), err=True)
    echo(result.folder)
