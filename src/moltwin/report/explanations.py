"""The report of `explain`, and the files beside it."""

import math
from pathlib import Path

import pandas as pd

from moltwin.explanations.result import LOG_ODDS, NOT_MEASURED, Explanation
from moltwin.plots.explanations import by_analyte, by_feature, reading, waterfall
from moltwin.plots.style import as_svg
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.verdict import describe_model

_MOST_WATERFALLS = 12
_DIGITS = 8
_TABLES = ("patients", "features", "contributions")
_FIGURES = ("analytes", "features", *(f"waterfall_{k + 1}" for k in range(_MOST_WATERFALLS)))

explanation_folder = report_folder(_TABLES, _FIGURES)


def explanation_verdict(result: Explanation) -> list[str]:
    if len(result.total) == 1:
        sentences = _one_patient(result, result.total.index[0])
    elif not result.analyte_sizes.any():
        sentences = ["No measured feature moves the risks of these patients."]
    else:
        top = result.features[result.features["mean_absolute"] > 0].head(3)
        names = ", ".join(top["feature"] + " (" + top["analyte"] + ")")
        sentences = [
            f"In these {len(result.total):,} patients, {result.analyte_sizes.index[0]} moves the "
            "model's risk most.",
            f"The features that move it most are {names}.",
        ]
    caution = "Contributions show what the model does with a value, not what causes the outcome."
    return [*sentences, describe_model(result.model), caution]


def _one_patient(result: Explanation, patient: str) -> list[str]:
    total, table = result.total[patient], result.of(patient)
    if result.scale == LOG_ODDS:
        risk, base = result.as_risk(total), result.as_risk(result.base)
        sentences = [f"The model gives {patient} a risk of {risk:.0%}, from a base of {base:.0%}."]
    else:
        ratio = math.exp(min(total, 700))
        sentences = [f"The model gives {patient} {ratio:.2f} times an average patient's hazard."]
    absent = table["status"] == NOT_MEASURED
    if len(shares := result.analytes.loc[patient].to_dict()) > 1:
        each = (
            f"{name} {shares[name]:+.2f}" for name in sorted(shares, key=lambda n: -abs(shares[n]))
        )
        sentences.append(f"By analyte, in {result.scale}: {', '.join(each)}.")
    for verb, sign in (("raise", 1), ("lower", -1)):
        if rows := table[~absent & (sign * table["contribution"] > 0)].head(3).to_dict("records"):
            sentences.append(
                f"The features that {verb} it most are {'; '.join(map(reading, rows))}."
            )
    if absent.any():
        sentences.append(
            f"Not measured, so only assumed: {', '.join(table.loc[absent, 'analyte'])}."
        )
    return sentences


def _shown(result: Explanation) -> dict[str, str]:
    """The patients who get a waterfall, and why."""
    if len(result.total) <= _MOST_WATERFALLS:
        return dict.fromkeys(result.total.index, "")
    ranked = result.total.sort_values(kind="stable").index
    places = {-1: "highest", len(ranked) // 2: "median", 0: "lowest"}
    return {ranked[at]: f"The {word} risk. " for at, word in places.items()}


def _wide(result: Explanation) -> pd.DataFrame:
    names = list(map(".".join, result.contributions.columns))
    lacking = result.unmeasured.dropna(axis=1, how="all").add_suffix(" (not measured)")
    return pd.concat([result.contributions.set_axis(names, axis=1), lacking], axis=1)


def write_explanation_report(
    result: Explanation, out: str | Path, *, overwrite: bool = False
) -> Path:
    out = Path(out)
    with explanation_folder(out, overwrite=overwrite).writing(result.fingerprint):
        tables = dict(zip(_TABLES, (result.patients, result.features, _wide(result)), strict=True))
        write_numbers(out, tables, result.summary(), _DIGITS)
        shown = _shown(result)
        figures = {"analytes": as_svg(by_analyte, result), "features": as_svg(by_feature, result)}
        figures |= {
            f"waterfall_{k}": as_svg(waterfall, (result, id_)) for k, id_ in enumerate(shown, 1)
        }
        return write_page(
            out,
            "explanations.html",
            figures,
            result=result,
            verdict=explanation_verdict(result),
            shown=shown,
        )
