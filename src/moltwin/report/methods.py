"""The methods paragraph, written from what was actually run."""

from moltwin.cohort.resampling import LEAVE_ONE_OUT
from moltwin.prognosis.result import SearchResult
from moltwin.report.verdict import model_label
from moltwin.report.words import counted, joined
from moltwin.stats.metrics import METRIC_NAMES

_FUSION = (
    "Late fusion added to a clinical Cox model, with linear and quadratic terms, a ridge Cox score "
    "and a boosted Cox score of each analyte's ranks, with non-negative weights estimated from "
    "their held-out scores within the training set."
)


def resampling(name: str) -> str:
    if name == LEAVE_ONE_OUT:
        return "leave-one-out cross-validation"
    folds, _, repeats = name.partition("x")
    if not repeats:
        return "cross-validation over the folds given"
    repeated = f" repeated {repeats} times" if repeats != "1" else ""
    return f"stratified {folds}-fold cross-validation{repeated}"


def _preparation(result: SearchResult) -> str:
    alike: dict[str, list[str]] = {}
    for analyte, steps in result.model.details["preparation"].items():
        alike.setdefault(steps, []).append(analyte)
    source = ", following Osipov et al. (Nature Cancer, 2024)" * result.settings.paper
    sentences = [f"Features of {', '.join(names)} were {steps}." for steps, names in alike.items()]
    held_out = " A held-out patient's normal sample was not used."
    normals = any("normal samples" in steps for steps in alike)
    return f"Preparation was learned within each training set{source}. " + (
        " ".join(sentences) + held_out * normals
    )


def methods(result: SearchResult) -> str:
    settings, timed = result.settings, result.kind == "survival"
    combinations = result.results["analytes"].nunique()
    sentences = [
        f"We predicted {result.predicts} in {result.patients} patients ({result.events} events) "
        f"with moltwin {result.versions['moltwin']} (seed {settings.seed}).",
        result.weighted
        and "Patients were weighted by the inverse Kaplan-Meier probability of remaining "
        "uncensored, estimated for each fit from its training patients.",
        f"The search covered {counted(combinations, 'combination')} of analytes "
        f"({', '.join(result.analytes['analyte'])})"
        f"{', chosen by greedy forward selection,' * result.greedy} with "
        f"{', '.join(map(model_label, settings.models))}, and ranked them by "
        f"{METRIC_NAMES[settings.metric]} in {resampling(settings.cv)}.",
        "Each combination used only the patients who had all of its analytes."
        if settings.complete_cases
        else "Every combination used all patients, an absent analyte adding no information.",
        "fusion" in settings.models and _FUSION,
        _preparation(result),
        f"Performance was estimated by {resampling(settings.nested_cv)}, repeating the whole "
        f"selection and the {'Cox' if timed else 'logistic'} calibration of its winner inside each "
        f"training set. The {'C-index' if timed else 'AUC'} was computed within folds, and 95% "
        "intervals allow for the overlap of training sets (Nadeau and Bengio's correction)."
        if settings.nested_cv
        else "The selection was not cross-validated, so all scores are apparent and optimistic.",
        "The C-index is Harrell's. Uno's C, the AUC and the Brier scores weight patients by the "
        "inverse Kaplan-Meier probability of remaining uncensored."
        if timed
        else "Accuracy, PPV, sensitivity and specificity use a risk threshold of 0.5.",
        "clinical" in result.performance.baselines
        and f"The clinical baseline was ridge {'Cox' if timed else 'logistic'} regression, "
        "compared on the same patients and folds.",
        result.permutation
        and f"The p-value compares the winner's score with those of the same search on "
        f"{settings.permutations:,} permutations of the outcome.",
    ]
    return joined(sentences)
