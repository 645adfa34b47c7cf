"""The command line. It handles arguments only, and imports the library once a command runs."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from moltwin.cli import (
    biology,
    cohorts,
    download,
    enrichment,
    explanations,
    groups,
    init,
    markers,
    panels,
    pathology,
    pathways,
    prognosis,
    run,
    serve,
    signatures,
    slides,
    staging,
    subtypes,
    treatment,
    twin,
    validation,
)
from moltwin.cli.options import accepting_seed_and_jobs
from moltwin.errors import InputError
from moltwin.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can print variables, and so patient data
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def moltwin(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find what predicts outcome in a multi-omic cohort, and how well it will hold up.

    COHORT is a folder (clinical.csv, and a table or recognised file for each analyte), a
    study.toml, a single file, or an .h5mu. To begin, try: moltwin demo --out demo-output
    """


for _module in (
    prognosis,
    download,
    init,
    cohorts,
    markers,
    panels,
    validation,
    explanations,
    signatures,
    subtypes,
    groups,
    enrichment,
    biology,
    pathways,
    pathology,
    staging,
    slides,
    treatment,
    twin,
    run,
    serve,
):
    app.add_typer(_module.commands)


def _accept_seed_and_jobs(group: typer.Typer) -> None:
    for command in group.registered_commands:
        command.callback = command.callback and accepting_seed_and_jobs(command.callback)
    for inner in group.registered_groups:
        _accept_seed_and_jobs(inner.typer_instance or typer.Typer())


_accept_seed_and_jobs(app)


def main() -> None:
    # Looking for garbage among the libraries' objects took a second, half of it on the way out.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="Note: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected table must read back anywhere
    try:
        app(prog_name="moltwin")
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
