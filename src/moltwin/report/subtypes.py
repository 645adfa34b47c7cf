"""The report on subtypes, and the files beside it."""

from functools import partial
from pathlib import Path

import pandas as pd

from moltwin.plots.style import as_svg
from moltwin.plots.subtypes import consensus_maps, rank_survey, transferred_curves
from moltwin.report.groups import GROUP_OUTPUTS, group_figures, group_tables
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.subtype_verdict import replication_sentence, subtype_verdict
from moltwin.report.words import in_words
from moltwin.subtyping import ranks
from moltwin.subtyping.analysis import MOST_COHORTS
from moltwin.subtyping.model import SubtypeModel
from moltwin.subtyping.replication import MARKERS_EACH
from moltwin.subtyping.result import SubtypesResult
from moltwin.subtyping.settings import METHODS
from moltwin.subtyping.structure import MOST_AXES

_REPLICATION_FIGURES = [
    f"replication_{place + 1}_{name}"
    for place in range(MOST_COHORTS)
    for name in ("survival", "consensus")
]
_DIGITS = 6

subtype_folder = report_folder(
    ["subtypes", "ranks", "agreement", "replication"],
    ["consensus", "ranks", *_REPLICATION_FIGURES],
    ["model.mtw", *GROUP_OUTPUTS],
)


def describe_subtype_model(model: SubtypeModel) -> str:
    patients = f"{sum(model.sizes):,} patients"
    if model.k == 1:
        return f"No subtypes were found in the model's {patients}, so everyone is given subtype 1."
    reads = [
        f"{len(own.columns):,} features of {name} "
        + ("as ranks within the patient" if own.ranked else "on the training scale")
        + " (give z-scores or ratios, as in training)" * bool(own.ranked and own.expected)
        for name, own in model.inputs.items()
    ]
    return (
        f"The model assigns one of {model.k} subtypes, found in {patients} by "
        f"{METHODS[model.details['method']]}. It reads {in_words(reads)}. In cross-validation, it "
        f"gave {model.details['held_out_accuracy']:.0%} of them their cluster."
    )


def write_subtype_report(
    result: SubtypesResult, out: str | Path, *, overwrite: bool = False
) -> Path:
    out, k = Path(out), result.k
    with subtype_folder(out, overwrite=overwrite).writing(result.fingerprint):
        result.model.save(out / "model.mtw", overwrite=True)
        elsewhere = [own.assignments.assign(cohort=own.name) for own in result.replications]
        tables = {
            "subtypes": result.subtypes,
            "ranks": result.survey,
            "agreement": result.known.counts if result.known else None,
            "replication": pd.concat(elsewhere) if elsewhere else None,
        }
        maps = partial(consensus_maps, k)
        figures = {
            "consensus": as_svg(maps, result.discovery),
            "ranks": as_svg(partial(rank_survey, k), result.discovery),
        }
        if result.description:
            tables |= group_tables(result.description)
            figures |= group_figures(result.description)
        for place, own in enumerate(result.replications, 1):
            figures[f"replication_{place}_survival"] = as_svg(partial(transferred_curves, k), own)
            figures[f"replication_{place}_consensus"] = (
                as_svg(maps, own.again.discovery) if own.again else None
            )
        write_numbers(out, tables, result.summary(), _DIGITS)
        return write_page(
            out,
            "subtypes.html",
            figures,
            result=result,
            verdict=subtype_verdict(result),
            method=METHODS[result.settings["method"]],
            model=describe_subtype_model(result.model),
            replication_sentence=replication_sentence,
            limits=ranks,
            most_axes=MOST_AXES,
            markers_each=MARKERS_EACH,
        )
