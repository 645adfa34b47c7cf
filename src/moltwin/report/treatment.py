"""The report of `treatment` and of its model's validation, and the files beside it."""

from pathlib import Path

import pandas as pd

from moltwin.benefit.explanation import BenefitExplanation
from moltwin.benefit.model import BenefitModel
from moltwin.benefit.result import TreatmentResult
from moltwin.plots import treatment as plots
from moltwin.plots.style import as_svg
from moltwin.report.output import write_numbers, write_page
from moltwin.report.treatment_verdict import (
    amount,
    describe_benefit_model,
    number_format,
    treatment_verdict,
)
from moltwin.storage.folder import ResultFolder
from moltwin.tasks import fingerprint_of

_TABLES = (
    "benefits", "effects", "following", "policies", "effect_curve", "subgroups", "endpoints",
    "balance", "contributions", "importance",
)  # fmt: skip
_MOST_WATERFALLS = 12
_WATERFALLS = tuple(f"patient_{k + 1}" for k in range(_MOST_WATERFALLS))
_FIGURES = (
    "overlap", "balance", "advised_0", "advised_1", "effect_curve", "subgroups", "contributions",
    *_WATERFALLS,
)  # fmt: skip
_DIGITS = 10


def treatment_folder(path: Path, *, overwrite: bool, model: bool = True) -> ResultFolder:
    names = [*(f"{name}.csv" for name in _TABLES), *(f"figures/{name}.svg" for name in _FIGURES)]
    return ResultFolder(
        path, ["report.html", "summary.json", *["model.mtw"] * model, *names], overwrite
    )


def write_treatment_report(
    result: TreatmentResult, out: str | Path, *, overwrite: bool = False
) -> Path:
    """Write report.html, summary.json, model.mtw, the tables and the figures; return the report.

    A validation has no model of its own to write.
    """
    out, found, measure = Path(out), result.evaluation, result.measure
    explanation = result.explanation
    tables = {
        "benefits": result.patients,
        "effects": found.effects,
        "following": found.following.groups,
        "policies": found.policies,
        "effect_curve": found.curve,
        "subgroups": found.subgroups,
        "endpoints": found.endpoints,
        "balance": found.design.balance,
        **_shap_tables(explanation),
    }
    drawn = (plots.overlap, plots.balance, plots.effect_curve, plots.subgroups)
    figures = {draw.__name__: as_svg(draw, result) for draw in drawn}
    figures |= {f"advised_{arm}": as_svg(plots.following, (result, arm)) for arm in (0, 1)}
    benefit = explanation.benefit
    extremes = [str(benefit.idxmax()), str(benefit.idxmin())]
    figures |= _shap_figures(explanation, result.model, extremes if benefit.nunique() > 1 else [])
    folder = treatment_folder(out, overwrite=overwrite, model=not result.external)
    with folder.writing(result.fingerprint):
        if not result.external:
            result.model.save(out / "model.mtw", overwrite=True)
        write_numbers(out, tables, result.summary(), _DIGITS)
        return write_page(
            out,
            "treatment.html",
            figures,
            result=result,
            found=found,
            verdict=treatment_verdict(result),
            amount=lambda interval: amount(measure, interval, found.average),
            spec=number_format(measure, found.average),
            subgroups=found.leading_subgroups(plots.MOST_SUBGROUPS).groupby("name", sort=False),
        )


def write_benefit_explanation(
    explanation: BenefitExplanation, model: BenefitModel, out: Path, *, overwrite: bool = False
) -> Path:
    """Write the SHAP values of `BenefitModel.explain` as a page, with its tables and figures."""
    patients, tables = explanation.contributions.index, _shap_tables(explanation)
    figures = _shap_figures(explanation, model, list(patients[:_MOST_WATERFALLS]))
    fingerprint = fingerprint_of("explain", tables["contributions"])
    summary = {"patients": len(patients), "base": explanation.base, "predicts": model.predicts}
    verdict = ["What the model's benefit is made of", describe_benefit_model(model)]
    with treatment_folder(out, overwrite=overwrite, model=False).writing(fingerprint):
        write_numbers(out, tables, summary, _DIGITS)
        return write_page(out, "benefit_explanation.html", figures, verdict=verdict, model=model)


def contribution_table(explanation: BenefitExplanation) -> pd.DataFrame:
    """A row for each patient: the benefit, and the base and contributions that add up to it."""
    totals = explanation.benefit.to_frame().assign(base=explanation.base)
    return pd.concat([totals, explanation.contributions], axis=1)


def _shap_tables(explanation: BenefitExplanation) -> dict[str, pd.DataFrame]:
    importance = explanation.importance.to_frame()
    return {"contributions": contribution_table(explanation), "importance": importance}


def _shap_figures(
    explanation: BenefitExplanation, model: BenefitModel, patients: list[str]
) -> dict[str, str | None]:
    figures = {"contributions": as_svg(plots.contributions, (explanation, model.measure))}
    for name, patient in zip(_WATERFALLS, patients, strict=False):
        figures[name] = as_svg(plots.one_patient, (explanation, model.measure, patient))
    return figures
