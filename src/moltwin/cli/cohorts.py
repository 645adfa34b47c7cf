"""Commands that look at a cohort."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import print_table
from moltwin.cli.options import QUESTION, AsJson, CohortPath, Overwrite, asks, option
from moltwin.cli.performing import performed

commands = Typer()


@commands.command()
@asks(*QUESTION, "seed", "overwrite")
def inspect(
    cohort: CohortPath,
    json: AsJson = False,
    out: Annotated[
        Path | None, option("DIR", "Also write a quality report to this folder.")
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="In the report, list what the paper's recipes would drop.")
    ] = False,
    **shared: Any,
) -> None:
    """Show the patients, analytes and clinical columns as they are read.

    The quality report has coverage, missing values, scales, outliers, batch effects, baseline
    characteristics and all that is left out. It tests the site and batch columns, and --batch.
    """
    from moltwin.report.overview import describe_cohort
    from moltwin.storage.tables import to_json
    from moltwin.workflow.work import refuse_results_among_data

    question = {name: shared[name] for name in QUESTION}
    if out:
        refuse_results_among_data(out, cohort)
    elif paper:
        raise mt.InputError("--paper changes only the quality report. Add --out DIR.")
    data = mt.read(cohort)
    overview = mt.inspect(data, **question)
    echo(to_json(asdict(overview)) if json else describe_cohort(overview), nl=False)
    if out:
        done = performed("inspect", locals(), read=lambda _: data)
        echo("\n".join(["", *done.verdict, f"Report: {done.report}"]), err=True)


@commands.command()
@asks("where")
def export(
    cohort: CohortPath,
    analyte: Annotated[
        str | None, option("NAME", "Print this analyte as CSV; clinical is one.")
    ] = None,
    out: Annotated[Path | None, option("FILE", "Save the whole cohort as an .h5mu file.")] = None,
    overwrite: Overwrite = False,
    **shared: Any,
) -> None:
    """Print one analyte as it was read, or save the cohort as one file."""

    if out and (analyte is not None or out.suffix.lower() != ".h5mu"):
        raise mt.InputError("Give either --analyte NAME or --out FILE.h5mu.")
    chosen = mt.read(cohort).where(shared["where"])
    if out:
        mt.write_h5mu(chosen, out, overwrite=overwrite)
    else:
        print_table(chosen.table(analyte))
