"""What a comparison of groups found, in sentences."""

import math

from moltwin.enrichment.result import GSEA_FDR
from moltwin.groups.result import GroupsResult
from moltwin.plots.style import p_text
from moltwin.report.words import in_words
from moltwin.stats.inference import LEVEL

_MOST_NAMES = 6


def groups_verdict(result: GroupsResult) -> list[str]:
    """The finding on the outcome first, if there is one to test."""
    sizes = [f"{name} ({size})" for name, size in result.sizes.items()]
    who = f"The {len(result.labels)} patients fall into {len(sizes)} groups"
    who += f" by {result.name}" * (result.name.casefold() != "group")
    outcome = outcome_sentences(result)
    opening = [*outcome[:1], f"{who}: {in_words(sizes)}."] if outcome else [f"{who}."]
    return [*opening, *outcome[1:], *_differences(result)]


def outcome_sentences(result: GroupsResult) -> list[str]:
    p_value = result.outcome_p_value
    if math.isnan(p_value):
        return []
    if not result.outcome_valid:
        unknown = f"These patients cannot show whether the groups differ in {result.outcome}."
        return [unknown, result.cautions["outcome"]]
    test = "log-rank " * bool(result.survival)
    finding = "differ" if p_value < LEVEL else "show no clear difference"
    sentences = [f"The groups {finding} in {result.outcome} ({test}{p_text(p_value)})."]
    for own in result.survival[1:]:
        p_value = own.log_rank.p_value
        finding = "they differ" if p_value < LEVEL else "there is no clear difference"
        sentences.append(f"Where {own.where}, {finding} ({p_text(p_value)}).")
    return sentences


def _differences(result: GroupsResult) -> list[str]:
    """Claims from valid tests, and then what cannot be claimed."""
    claims, found = [], result.contrasts
    for table, names, some, none in (
        (
            result.characteristics,
            result.differing_columns,
            "the groups differ in",
            "clinical column",
        ),
        (result.mutations, result.differing_genes, "mutations differ in", "gene's mutation rate"),
    ):
        if table.loc[table["valid"].astype(bool), "q_value"].notna().any():
            claims.append(f"{some} {_few(names)}" if names else f"no {none} differs clearly")
    if found and found.valid:
        count = result.markers["feature"].nunique()
        share = f"{count:,} of {found.features:,} features" if count else "no feature"
        claims.append(f"{share} of {found.analyte} mark{'s' * (count < 2)} a group")
    sentences = [f"At a false discovery rate of {LEVEL:.0%}, {'; '.join(claims)}."] * bool(claims)
    if found and found.valid and result.enriched is not None:
        count = result.enriched["gene_set"].nunique()
        rate = f"At GSEA's lenient {GSEA_FDR:.0%} for each group"
        leads = ", which gives leads and no proof" * bool(count)
        sets = f"{count:,} gene sets are" if count > 1 else f"{count or 'no'} gene set is"
        sentences.append(f"{rate}, {sets} enriched{leads}.")
    return [*sentences, *(text for part, text in result.cautions.items() if part != "outcome")]


def _few(names: list[str]) -> str:
    more = [f"{len(names) - _MOST_NAMES} more"] * (len(names) > _MOST_NAMES)
    return in_words([*names[:_MOST_NAMES], *more])
