"""The command that stages one patient."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

from moltwin.cli.options import Overwrite
from moltwin.errors import InputError

commands = Typer()


def _finding(name: str, metavar: str, description: str) -> Any:
    return Option(name, metavar=metavar, help=description)


@commands.command()
def stage(
    t: Annotated[str | None, _finding("--t", "T", "Such as T3, or ypT2 if pre-treated.")] = None,
    n: Annotated[str | None, _finding("--n", "N", "N0, N1 or N2.")] = None,
    m: Annotated[str | None, _finding("--m", "M", "M0 (assumed) or M1.")] = None,
    mor: Annotated[str | None, _finding("--mor", "CLASS", "low or high.")] = None,
    edition: Annotated[int, Option(metavar="N", help="The AJCC edition of --t and --n.")] = 8,
    size_mm: Annotated[str | None, _finding("--size-mm", "MM", "The greatest dimension.")] = None,
    nodes_positive: Annotated[int | None, Option(metavar="N", help="Regional nodes.")] = None,
    nodes_examined: Annotated[int | None, Option(metavar="N", help="Regional nodes.")] = None,
    arterial: Annotated[
        str | None,
        _finding("--arterial", "YES|NO", "Coeliac, superior mesenteric or common hepatic artery."),
    ] = None,
    histology: Annotated[
        str | None, _finding("--histology", "TYPE", "Such as ductal (assumed) or neuroendocrine.")
    ] = None,
    margin: Annotated[str | None, _finding("--margin", "R", "R0, R1 or R2.")] = None,
    pretreated: Annotated[bool, Option("--pretreated", help="Treated before surgery.")] = False,
    grade: Annotated[str | None, _finding("--grade", "N", "1 to 4.")] = None,
    lvi: Annotated[str | None, _finding("--lvi", "YES|NO", "Lymphovascular invasion.")] = None,
    pni: Annotated[str | None, _finding("--pni", "YES|NO", "Perineural invasion.")] = None,
    appearance: Annotated[str | None, _finding("--appearance", "TYPE", "I, II or III.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON in place of words.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the structured report.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the AJCC 8 and TNMor stage of one pancreatic cancer.

    Size and node counts overrule --t and --n. Without --mor, both candidates are given where the
    TNMor stage depends on it.
    """
    from moltwin.report.stage import stage_verdict, write_stage_report
    from moltwin.staging.stage import stage as derive
    from moltwin.storage.tables import to_json

    if not (t or n or m or size_mm or arterial) and nodes_positive is None:
        raise InputError(
            "There is nothing to stage. Give --t or --size-mm, and --n or --nodes-positive."
        )
    result = derive(
        t, n, m, mor=mor, edition=edition, size_mm=size_mm, nodes_positive=nodes_positive,
        nodes_examined=nodes_examined, arterial=arterial, histology=histology, margin=margin,
        pretreated=pretreated or None, grade=grade, lvi=lvi, pni=pni, appearance=appearance,
    )  # fmt: skip
    if out:
        echo(f"Report: {write_stage_report(result, out, overwrite=overwrite)}", err=True)
    if json:
        echo(to_json(result.summary()), nl=False)
    else:
        echo("\n".join([*stage_verdict(result), *(f"Note: {note}" for note in result.notes)]))
