"""Commands that look at a cohort."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

import moltwin as mt
from moltwin.cli.options import CohortPath, Overwrite, asks


@asks()
def inspect(
    cohort: CohortPath,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **question: Any,
) -> None:
    """Show the patients, analytes and clinical columns as they are read."""
    from moltwin.report.overview import describe_cohort
    from moltwin.storage.tables import to_json

    del question["seed"], question["jobs"]
    overview = mt.inspect(mt.read(cohort), **question)
    echo(to_json(asdict(overview)) if json else describe_cohort(overview), nl=False)


@asks("where")
def export(
    cohort: CohortPath,
    analyte: Annotated[
        str | None, Option(metavar="NAME", help="Print this analyte as CSV; clinical is one.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the whole cohort as an .h5mu file.")
    ] = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print one analyte as it was read, or save the cohort as one file."""
    from moltwin.storage.tables import to_csv

    if (analyte is None) == (out is None) or (out and out.suffix.lower() != ".h5mu"):
        raise mt.InputError("Give either --analyte NAME or --out FILE.h5mu.")
    chosen = mt.read(cohort).where(question["where"])
    if out:
        mt.write_h5mu(chosen, out, overwrite=overwrite)
    elif analyte is not None:
        echo(to_csv(chosen.table(analyte)), nl=False)
