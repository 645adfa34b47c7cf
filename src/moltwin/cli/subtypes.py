"""The command that finds molecular subtypes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Typer

import moltwin as mt
from moltwin.cli.groups import DESCRIBING, GeneList, GseaSets, SurvivalWhere, option
from moltwin.cli.messages import tell
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    Seed,
    asks,
    refuse_results_among_data,
)
from moltwin.cli.running import running

commands = Typer()


def _named(paths: list[Path]) -> dict[str, Path]:
    """By the names of their files or folders, or by their whole paths if two of those clash."""
    paths = list(dict.fromkeys(paths))
    names = [path.resolve().name for path in paths]
    return dict(
        zip(names if len(set(names)) == len(names) else map(str, paths), paths, strict=True)
    )


@commands.command()
@asks(*DESCRIBING)
def subtypes(
    cohort: CohortPath,
    out: OutFolder,
    analyte: Annotated[
        list[str] | None, option("NAME", "What to cluster; give several as A,B.")
    ] = None,
    method: Annotated[
        str, option("NAME", "nmf, consensus (resampled k-means) or snf (network fusion).")
    ] = "nmf",
    ranks: Annotated[str, option("A-B", "The numbers of subtypes to try.")] = "2-6",
    k: Annotated[int | None, option("N", "Use this many, whatever the evidence.")] = None,
    runs: Annotated[
        int | None, option("N", "Runs at each rank; 30 for nmf, 100 for consensus, 50 for snf.")
    ] = None,
    features: Annotated[
        int, option("N", "How many of each analyte's most variable features to use.")
    ] = 1500,
    labels: Annotated[str | None, option("COLUMN", "Known subtypes to compare with.")] = None,
    replicate: Annotated[
        list[Path] | None,
        option("COHORT", "Assign this cohort's patients, and cluster them again; repeatable."),
    ] = None,
    gene_sets: GseaSets = None,
    gene_list: GeneList = None,
    survival_where: SurvivalWhere = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Find molecular subtypes, describe them, and save a model that assigns new patients.

    No outcome is needed. Run again with the same data and options, it resumes.
    """
    from moltwin.report.subtype_verdict import subtype_verdict
    from moltwin.report.subtypes import subtype_folder

    for source in [cohort, *(replicate or [])]:
        refuse_results_among_data(out, source)
    with running(jobs, scheduler, subtype_folder(out, overwrite=overwrite)) as runner:
        result = mt.subtypes(
            mt.read(cohort),
            ",".join(analyte or []),
            method=method,
            ranks=ranks,
            k=k,
            runs=runs,
            features=features,
            labels=labels,
            replicate={name: mt.read(path) for name, path in _named(replicate or []).items()},
            gene_sets=gene_sets,
            gene_list=gene_list,
            survival_where=survival_where,
            seed=seed,
            runner=runner,
            **question,
        )
        report = mt.write_subtype_report(result, out, overwrite=overwrite)
    tell(subtype_verdict(result), result.notes, report)
