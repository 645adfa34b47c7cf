"""What `staging fit` found, in plain words."""

from moltwin.report.words import counted, in_words
from moltwin.staging.model import NOT_SHOWN, StagingModel
from moltwin.staging.result import StagingFit


def staging_verdict(result: StagingFit) -> list[str]:
    model, gain, of_mor = result.model, result.gain(), result.gain("without_mor")
    if model.adds:
        first = "Morphology adds to TNM: the fitted stages rank new patients better than AJCC 8."
    else:
        first = "Morphology adds nothing to TNM that these patients can show."
    sentences = [
        first,
        f"In held-out patients the C-index is {result.score():.2f} for the fitted stages and "
        f"{result.score('ajcc8'):.2f} for AJCC 8, a difference of {gain:+.3f}.",
    ]
    if gain.high < 0:
        sentences[-1] += " The fitted stages do worse, so keep to AJCC 8."
    if result.features["share_of_folds"].any():
        sentences.append(f"Against T and N merged the same way without Mor, it is {of_mor:+.3f}.")
    stages = counted(model.n_stages, "stage")
    if model.mor:
        sentences.append(
            f"The system has {stages}, and its Mor is made of {in_words(model.features)}."
        )
    else:
        fault = "The Mor score has no cut with a tenth of the patients on each side"
        if not result.features["fate"].str.startswith("chosen").any():
            fault = "No feature passed the screen"
        sentences.append(f"{fault}, so the system has no Mor, and {stages} from T and N alone.")
    counts = result.left_out.value_counts()
    reasons = "; ".join(f"{reason}, {count}" for reason, count in counts.items())
    sentences.append(
        f"It is from {len(result.patients):,} patients with {result.patients['event'].sum():,} "
        "events." + f" Left out: {reasons}." * bool(reasons)
    )
    return sentences


def describe_staging_model(model: StagingModel) -> str:
    parts = in_words(["T", "N", *model.features])
    return (
        f"Stages 1 to {model.n_stages}, from {parts}. They are this model's own, not the paper's "
        "TNMor stages, and a higher one is worse."
        + f" {NOT_SHOWN}"
        * (bool(model.mor) > model.adds)
    )
