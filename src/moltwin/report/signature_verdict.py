"""Signatures in plain words."""

from typing import Any

from moltwin.signatures.result import GOOD, POOR, SAME, UNKNOWN, Signature, SignatureScores
from moltwin.signatures.scoring import MOST_DETAILS
from moltwin.stats.inference import LEVEL
from moltwin.stats.intervals import Interval


def signature_verdict(result: Signature | SignatureScores) -> list[str]:
    return _derived(result) if isinstance(result, Signature) else _scored(result)


def holds(result: Signature | SignatureScores) -> bool:
    """Whether the verdict is good news."""
    if isinstance(result, Signature):
        return bool(result.discoveries and result.sets)
    row = _first(result)
    beats = row["q_value"] < LEVEL and row["random_as_strong"] < LEVEL
    return result.patients_are != SAME and beats and not _reversed(row, result.ratio)


def _derived(result: Signature) -> list[str]:
    poor, good = ((result.table["prognosis"] == side).sum() for side in (POOR, GOOD))
    sets = f"{poor} of poor prognosis and {good} of good"
    counts = (
        f"Of {result.genes_usable:,} genes in {result.analyte}, {result.passed:,} have "
        f"p ≤ {LEVEL}, where chance would give about {result.expected:,.0f}, and "
        f"{result.discoveries:,} pass a {LEVEL:.0%} false discovery rate."
    )
    if not result.sets:
        return [f"There is no signature: no gene was chosen for {result.outcome}.", counts]
    doubt = "" if result.discoveries else ", but they could all be chance"
    untested = "The signature is untested until it is scored in another cohort."
    return [f"Genes were chosen for {result.outcome}, {sets}{doubt}.", counts, untested]


def _first(result: SignatureScores) -> dict[Any, Any]:
    return result.table.reset_index().iloc[0].to_dict()


def _reversed(row: dict[Any, Any], ratio: str) -> bool:
    return bool(row[ratio] < 1 if row["claim"] == POOR else row[ratio] > 1 and row["claim"] == GOOD)


def _answer(result: SignatureScores, row: dict[Any, Any]) -> str:
    count, outcome = len(result.table), result.outcome
    if result.patients_are == SAME:
        return (
            "This is not a validation: the signature was derived from these patients, so it is "
            "bound to look good."
        )
    if count > MOST_DETAILS:
        beating = (result.linked & (result.table["random_as_strong"] < LEVEL)).sum()
        return (
            f"Of {count} signatures, {result.linked.sum()} are linked to {outcome} at a "
            f"{LEVEL:.0%} false discovery rate, and {beating} of those beat random genes."
        )
    if not row["p_value"] >= 0:
        return "The signature cannot be tested: its genes cancel, and every patient scores alike."
    if not row["q_value"] < LEVEL:
        allowing = f", allowing for the {count} tested" * (row["p_value"] < LEVEL)
        return f"The signature is not reliably linked to {outcome} in this cohort{allowing}."
    if _reversed(row, result.ratio):
        return f"The signature fails: it is linked to {outcome}, but the wrong way round."
    if not row["random_as_strong"] < LEVEL:
        return f"The signature is linked to {outcome}, but not reliably more than random genes are."
    if not result.adjusted_for:
        return f"The signature is linked to {outcome} more strongly than random genes are."
    turns = (row[result.ratio] - 1) * (row[f"adjusted_{result.ratio}"] - 1) < 0
    beyond = "and" if row["adjusted_p_value"] < LEVEL and not turns else "but not reliably"
    return (
        f"The signature is linked to {outcome} more strongly than random genes are, {beyond} "
        "beyond the clinical baseline."
    )


def _scored(result: SignatureScores) -> list[str]:
    row = _first(result)

    def effect(prefix: str) -> str:
        interval = Interval(*(row[prefix + name] for name in (result.ratio, "low", "high")))
        p_value = row[prefix + "p_value"]
        return f"{interval}" + f", p = {p_value:.2g}" * bool(p_value >= 0)

    name = ("The strongest, " if len(result.table) > MOST_DETAILS else "") + row["signature"]
    adjusted = f"; adjusted for the baseline, {effect('adjusted_')}" * bool(result.adjusted_for)
    sentences = [
        _answer(result, row),
        f"{name}: with {row['genes_used']} of its {row['genes']} genes in {result.analyte}, the "
        f"{result.ratio.replace('_', ' ')} per SD is {effect('')}{adjusted}.",
    ]
    if row["p_value"] >= 0:
        sentences.append(
            f"Of {result.settings['random']:,} random signatures of that size, "
            f"{row['random_significant']:.0%} have p < {LEVEL}, and the chance that one is as "
            f"strong is {row['random_as_strong']:.2g}."
        )
    if result.patients_are == UNKNOWN:
        sentences.append(
            "It is a validation only if these patients had no part in choosing the genes."
        )
    return sentences
