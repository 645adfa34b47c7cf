"""A search and a risk model in plain words."""

from moltwin.models.registry import MODELS
from moltwin.models.survival.curves import Curves
from moltwin.prognosis.model import Model
from moltwin.prognosis.result import SearchResult
from moltwin.prognosis.selection import RANKING
from moltwin.report.words import with_limits
from moltwin.stats.intervals import Interval
from moltwin.stats.metrics import LOWER_IS_BETTER, METRIC_NAMES


def model_label(name: str) -> str:
    return MODELS[name].label if name in MODELS else name


def search_verdict(result: SearchResult) -> list[str]:
    """Sentences, of which the first answers the question."""
    metric, baselines = METRIC_NAMES[result.metric], result.performance.baselines
    tried = int(result.results[result.metric].notna().sum())
    winner = f"{model_label(result.best.model)} on {' + '.join(result.best.analytes)}"
    sentences = [_answer(result)]
    if result.corrected:
        compared = [f"{baselines['majority'].metrics[result.metric].estimate:.2f} for guessing"]
        if "clinical" in baselines:
            clinical = baselines["clinical"].metrics[result.metric].estimate
            compared.insert(0, f"{clinical:.2f} for clinical data alone")
        sentences.append(
            f"On new patients like these, the expected {metric} is "
            f"{with_limits(result.corrected)}, against {' and '.join(compared)}."
        )
    if tried > 1:
        sentences.append(
            f"The best of {tried:,} candidates was {winner}; its own {metric} of "
            f"{result.apparent:.2f} includes the luck of winning and is not its performance."
        )
    else:
        sentences.append(f"The one candidate was {winner}, with {metric} {result.apparent:.2f}.")
    if (everything := result.unselected) and result.corrected:
        gain = round(result.corrected.estimate, 2) - round(everything.estimate, 2)
        futile = gain >= 0 if result.metric in LOWER_IS_BETTER else gain <= 0
        advice = (
            ", so choosing among them gains no accuracy. This run saves the winner, and the fit "
            "command saves the model of all"
        )
        sentences.append(f"Using all analytes gives {everything.estimate:.2f}{advice * futile}.")
    if test := result.permutation:
        shuffled = f"{len(test.null_scores):,} searches on shuffled outcomes"
        sentences.append(f"Against {shuffled}, p = {test.p_value:.2g}.")
    return sentences


def _answer(result: SearchResult) -> str:
    baselines, metric = result.performance.baselines, result.metric
    beaten = {name for name, baseline in baselines.items() if baseline.is_beaten(metric)}
    subject = f"predicts {result.predicts}"
    if not result.corrected:
        if beaten != set(baselines):
            return (
                f"Nothing beats the baseline: even by its own optimistic score, the winner does "
                f"not predict {result.predicts} reliably better."
            )
        return f"This run cannot say how well any model {subject}: it was run without nesting."
    if "majority" not in beaten:
        return (
            f"Nothing beats the baseline: the search does not predict {result.predicts} reliably "
            "better than guessing."
        )
    if "clinical" not in baselines:
        return f"The search {subject} better than guessing; there are no clinical data to compare."
    if "clinical" not in beaten:
        return (
            f"Nothing beats the clinical baseline: the search {subject} better than guessing, "
            "but not reliably better than clinical data alone."
        )
    return f"The search {subject} better than clinical data alone."


def describe_model(model: Model) -> str:
    details = model.details
    patients = f"{details['patients']} {'simulated ' * details['simulated']}patients"
    timed = isinstance(model.calibration, Curves)
    meaning = (
        f"the log hazard ratio, against an average patient, for {model.predicts}"
        if timed
        else f"the chance of {model.predicts}"
    )
    text = (
        f"Risk is {meaning}, from {model_label(model.name)} on "
        f"{' + '.join(model.inputs) or 'no features'}, trained on {patients}."
    )
    metric = RANKING["survival" if timed else "binary"]
    if score := details["performance"].get(metric):
        text += f" Its cross-validated {METRIC_NAMES[metric]} is {Interval(**score)}."
    for step in details.get("recalibrations", []):
        text += f" Its risks were recalibrated on {step['patients']} other patients."
    return text
