"""The report of `validate` and `cross-validate`, and the files beside it."""

from pathlib import Path

from moltwin.plots import validation as plots
from moltwin.plots.style import as_svg
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.validation_verdict import holds, validation_verdict
from moltwin.stats.metrics import METRIC_NAMES
from moltwin.validation.result import Validation

_TABLES = (
    "cohorts", "predictions", "coverage", "absent", "shift", "risk_groups", "calibration",
    "decisions", "subgroups", "added_value",
)  # fmt: skip
_FIGURES = (
    plots.forest, plots.risk_groups, plots.calibration, plots.decisions, plots.subgroups,
    plots.shift,
)  # fmt: skip
_DIGITS = 10

validation_folder = report_folder(["measures", *_TABLES], [draw.__name__ for draw in _FIGURES])


def write_validation_report(
    result: Validation, out: str | Path, *, overwrite: bool = False
) -> Path:
    out = Path(out)
    tables = {"measures": result.table} | {name: getattr(result, name) for name in _TABLES}
    with validation_folder(out, overwrite=overwrite).writing(result.fingerprint):
        write_numbers(out, tables, result.summary(), _DIGITS)
        return write_page(
            out,
            "validation.html",
            {draw.__name__: as_svg(draw, result) for draw in _FIGURES},
            result=result,
            verdict=validation_verdict(result),
            holds=holds(result),
            metric=METRIC_NAMES[result.metric],
            names=_measure_names(result),
            several=len(result.measures) > 1,
        )


def _measure_names(result: Validation) -> dict[str, str]:
    """In the order shown."""
    at = f" at {result.horizon:.3g} months" if result.horizon else ""
    metric = METRIC_NAMES[result.metric]
    timed = sorted((n for n in result.pooled if n.startswith("auc_")), key=lambda n: float(n[4:-1]))
    names = {
        result.metric: metric,
        "clinical": f"{metric} of clinical data alone",
        "over_clinical": "The model minus clinical data",
        "marker": f"{metric} of {result.marker} alone",
        "over_marker": f"The model minus {result.marker}",
        "uno_c": METRIC_NAMES["uno_c"],
        **{name: f"AUC at {name[4:-1]} months" for name in timed},
        "calibration_slope": "Calibration slope (1 is ideal)",
        "observed_expected": f"Observed over expected events{at} (1 is ideal)",
        "brier": f"Brier score{at} (lower is better)",
        "null_brier": "Brier score of giving everyone the cohort's own risk",
        "brier_gain": "Fall in the Brier score from that",
    }
    return {key: name for key, name in names.items() if key in result.pooled}
