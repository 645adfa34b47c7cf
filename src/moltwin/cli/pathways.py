"""The command that scores pathways."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

import moltwin as mt
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    Overwrite,
    Scheduler,
    Seed,
    asks,
    read_pooled,
    refuse_results_among_data,
)
from moltwin.cli.running import running

commands = Typer()

Pathways = Annotated[
    Path | None,
    Option(metavar="FILE", help="A GMT file, whose Pathifier scores become the analyte pathways."),
]
PathwaysFrom = Annotated[
    str | None,
    Option(metavar="NAME", help="The analyte to score; by default the one with most of the genes."),
]
SubtypesOf = Annotated[
    str | None,
    Option(metavar="A,B", help="Add the analyte subtypes, found in these analytes in each fold."),
]


def read_scored(
    paths: list[Path],
    gene_sets: Path | None,
    source: str | None,
    question: dict[str, Any],
    subtypes: str | None = None,
) -> "mt.Cohort":
    """The cohorts as one, with the analytes `pathways` and `subtypes` if they are asked for."""
    if source and not gene_sets:
        raise mt.InputError("--pathways-from needs gene sets. Add --pathways FILE.")
    analytes = question["analytes"]
    for name, asked in {"pathways": gene_sets, "subtypes": subtypes}.items():
        if asked and analytes and name not in analytes.lower():
            raise mt.InputError(f"--analytes leaves out the scores of --{name}. Add {name} to it.")
    cohort = read_pooled(paths, question)
    cohort = mt.with_pathways(cohort, gene_sets, source) if gene_sets else cohort
    return mt.with_subtypes(cohort, subtypes) if subtypes else cohort


@commands.command()
@asks("where")
def pathways(
    cohort: CohortPath,
    gmt: Annotated[Path, Option(metavar="FILE", help="The gene sets, as a GMT file.")],
    analyte: Annotated[
        str | None,
        Option(metavar="NAME", help="By default, the one with most of the genes, DNA aside."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for a report, tables and the heatmap.")
    ] = None,
    scale: Annotated[
        str, Option(metavar="NAME", help="The values' scale: auto, linear, log2 or other.")
    ] = "auto",
    refits: Annotated[
        int, Option(metavar="N", help="Refits to check stability, if there are normal samples.")
    ] = 100,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print each patient's Pathifier score for each pathway as CSV.

    The scores are fitted on all the patients. To predict from them, use search --pathways FILE.
    """
    from moltwin.pathways import pathway_scores, read_gmt
    from moltwin.report.pathways import (
        DIGITS,
        pathway_folder,
        pathway_verdict,
        write_pathway_report,
    )
    from moltwin.storage.tables import to_csv

    if out:
        refuse_results_among_data(out, cohort)
    sets = read_gmt(gmt)
    folder = pathway_folder(out, overwrite=overwrite) if out else None
    with running(jobs, scheduler, folder) as runner:
        result = pathway_scores(
            mt.read(cohort),
            sets,
            analyte,
            where=question["where"],
            scale=scale,
            refits=refits,
            seed=seed,
            runner=runner,
        )
        report = write_pathway_report(result, out, overwrite=overwrite) if out else None
    lines = [" ".join(pathway_verdict(result)), f"Values were {result.preparation}."]
    lines += [f"Note: {note}" for note in result.notes]
    if report:
        lines.append(f"Report: {report}")
    elif result.scores.shape[1] < len(sets):
        lines.append("Add --out DIR to list the sets that were not scored, with the reasons.")
    echo("\n".join(lines), err=True)
    echo(to_csv(result.scores, digits=DIGITS), nl=False)
