"""The biology section of a search's report, whose files lie in a folder of their own."""

from pathlib import Path
from typing import Any

import pandas as pd

from moltwin.biology.result import CLEAR_SILHOUETTE, Biology
from moltwin.files import write_text
from moltwin.plots.style import as_svg
from moltwin.report.output import write_numbers
from moltwin.stats.inference import LEVEL
from moltwin.storage.folder import ResultFolder

FOLDER = "biology"

_TABLES = ("features", "gene_sets", "network", "clusters", "comparisons")
_FIGURES = ("correlation_map", "network", "umap", "clustergram")
OUTPUTS = ("summary.json", *(f"{n}.csv" for n in _TABLES), *(f"{n}.svg" for n in _FIGURES))
_SETS_LISTED, _VARIABLES_LISTED = 8, 12
_DIGITS = 6


def write_biology(biology: Biology, out: Path, *, overwrite: bool) -> dict[str, Any]:
    """Write its tables and figures, and return what biology.html shows."""
    from moltwin.plots import biology as plots  # slow to import

    out, mapped = out / FOLDER, biology.patient_map
    with ResultFolder(out, OUTPUTS, overwrite).writing(biology.fingerprint):
        tables = (
            biology.features,
            biology.pathways,
            biology.network,
            mapped.patients,
            mapped.comparisons,
        )
        write_numbers(out, dict(zip(_TABLES, tables, strict=True)), biology.summary(), _DIGITS)
        figures = {name: as_svg(getattr(plots, name), biology) for name in _FIGURES}
        for name, svg in figures.items():
            if svg:
                write_text(out / f"{name}.svg", svg)
        sets = biology.pathways
        return {
            "result": biology,
            "figures": figures,
            "sets": [] if sets is None else sets.head(_SETS_LISTED).to_dict("records"),
            "distinct": mapped.silhouette >= CLEAR_SILHOUETTE,
            "differences": _differences(mapped.comparisons),
        }


def _differences(tests: pd.DataFrame) -> list[dict[Any, Any]]:
    """For each variable: its test of all clusters, and the narrower tests that pass."""
    pairwise, overall = tests["test"] == "Tukey-Kramer", tests["clusters"] == "all"
    passing = tests[tests["q_value"].where(~pairwise, tests["p_value"]) < LEVEL]
    rows = tests[overall & ~pairwise].sort_values("p_value", kind="stable").head(_VARIABLES_LISTED)
    differences = []
    for row in rows.to_dict("records"):
        own = passing[passing["variable"] == row["variable"]]
        pairs = own[pairwise[own.index]]
        signs = zip(pairs["first"], pairs["difference"] > 0, pairs["second"], strict=True)
        row["pairs"] = [f"{a}{'>' if above else '<'}{b}" for a, above, b in signs]
        row["apart"] = [label.split()[0] for label in own["clusters"][~overall[own.index]]]
        differences.append(row)
    return differences
