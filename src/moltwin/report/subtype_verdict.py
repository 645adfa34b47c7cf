"""What a search for subtypes found, in sentences."""

from moltwin.plots.style import p_text
from moltwin.report.group_verdict import outcome_sentences
from moltwin.report.words import in_words
from moltwin.stats.inference import LEVEL
from moltwin.subtyping.agreement import Agreement
from moltwin.subtyping.ranks import DISTINCT
from moltwin.subtyping.replication import Replication
from moltwin.subtyping.result import SubtypesResult

_WHY_NONE = {
    "noise": "The patients vary together no more than in permuted data.",
    "gradient": "The patients vary by degrees, with no gap between groups. Any clusters would be "
    "cuts through that gradient, however steady they look.",
    "unstable": "The patients do vary together, but no rank gives steady, sizeable clusters.",
}


def subtype_verdict(result: SubtypesResult) -> list[str]:
    where, choice = in_words(result.analytes), result.discovery.choice
    if result.k == 1:
        sentences = [f"There are no subtypes to be seen in {where}.", _WHY_NONE[choice.finding]]
        return [*sentences, f"All {len(result.subtypes):,} patients are given subtype 1."]
    row, sizes = result.survey.loc[result.k], in_words([f"{n:,}" for n in result.sizes.values()])
    if result.k == choice.k:
        sentences = [
            f"There are {result.k} {choice.finding} subtypes in {where}, of {sizes} patients."
        ]
    else:
        favoured = (
            f"favours {choice.k}." if choice.k > 1 else f"is for none. {_WHY_NONE[choice.finding]}"
        )
        sentences = [
            f"As asked, {where} was cut into {result.k} subtypes, of {sizes} patients.",
            f"The evidence {favoured}",
        ]
    steadiness = (
        f"Their cophenetic correlation is {row['cophenetic']:.3f} and their dispersion "
        f"{row['dispersion']:.2f}, against {row['permuted_cophenetic']:.3f} and "
        f"{row['permuted_dispersion']:.2f} in permuted data."
    )
    if row["separation"] < DISTINCT:
        steadiness += (
            " No clear gap parts the closest two, so read them as regions of continuous "
            "variation: a patient near a border could belong to either."
        )
    sentences.append(steadiness)
    if result.description and (outcome := outcome_sentences(result.description)):
        sentences.append(" ".join(outcome).replace("The groups", "The subtypes"))
    if result.known:
        sentences.append(f"Against {result.known.name}, {_agreement(result.known)}.")
    return [*sentences, *map(replication_sentence, result.replications)]


def _agreement(own: Agreement) -> str:
    return (
        f"{own.matched:,} of {own.patients:,} patients match (adjusted Rand index "
        f"{own.adjusted_rand:.2f})"
    )


def replication_sentence(own: Replication) -> str:
    text = f"In {own.name}, the model assigned {len(own.assignments):,} patients"
    if own.again:
        finding = "recovers" if own.replicates else "does not clearly recover"
        text += f", and clustering again {finding} the subtypes: {_agreement(own.again.agreement)}"
    if own.survival:
        p_value = own.survival.log_rank.p_value
        finding = "They differ" if p_value < LEVEL else "They show no clear difference"
        text += f". {finding} in survival there (log-rank {p_text(p_value)})"
    return f"{text}."
