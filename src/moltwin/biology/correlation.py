"""`correlate`: which features of two analytes move together, and in which gene sets?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices
from moltwin.biology.pairs import (
    MAX_KEPT,
    MIN_PATIENTS,
    Side,
    Tally,
    correlations,
    tally_pairs,
    tested,
)
from moltwin.biology.result import Correlation
from moltwin.cohort import Cohort
from moltwin.cohort.names import resolve
from moltwin.cohort.question import listed
from moltwin.cohort.study import table_digest
from moltwin.enrichment.collections import gene_sets_of, label_of
from moltwin.enrichment.levels import levels
from moltwin.enrichment.membership import MAX_SIZE, Membership
from moltwin.enrichment.model_genes import importances, leading
from moltwin.enrichment.overlap import MIN_SIZE, Draw, overlaps
from moltwin.errors import InputError, some
from moltwin.pathways.gene_sets import GeneSets, locate_genes
from moltwin.prognosis.model import Model
from moltwin.prognosis.result import SearchResult
from moltwin.stats.inference import q_values
from moltwin.tasks import Runner, digest, fingerprint_of

MAX_PAIRS = 10**10

_AT_LEAST_LISTED, _AT_LEAST_DRAWN = 100, 20
_IN_HEATMAP = 30, 45
_ENRICHED_FEATURES = 10
_LOOSE = 0.05


def correlate(
    cohort: Cohort,
    first: str,
    second: str,
    *,
    features: str | Sequence[str] | None = None,
    model: Model | SearchResult | None = None,
    top: int | None = None,
    gene_sets: GeneSets | None = None,
    fdr: float = 0.05,
    where: str | None = None,
    runner: Runner | None = None,
) -> Correlation:
    """Spearman's correlation of each feature of one analyte with each of another.

    Parameters
    ----------
    features, model, top
        Only these features of `first`, or only a model's `top` ones there.
    gene_sets
        A GMT file, a mapping or a collection's name, to test among the correlated genes.
    fdr
        The false discovery rate, over all pairs.
    """
    if not 0 < fdr < 1:
        raise InputError(f"--fdr is {fdr:g}. Give a rate between 0 and 1, such as 0.05.")
    where = cohort.asked({"where": where}).get("where")
    tables, notes = _tables(cohort.where(where), first, second)
    first, second = tables
    tables[first] = tables[first][_chosen(tables[first].columns, first, features, model, top)]
    names = [table.columns for table in tables.values()]
    if (n_pairs := len(names[0]) * len(names[1])) > MAX_PAIRS:
        raise InputError(f"{n_pairs:,} pairs are past the limit of {MAX_PAIRS:,}. Use --features.")
    settings = {"first": first, "second": second, "fdr": fdr, "where": where}
    hashes = {name: table_digest(table.astype(float)) for name, table in tables.items()}
    if gene_sets is not None:
        sets = gene_sets_of(gene_sets)
        genes = set[str]().union(*sets.values())
        of_genes = max((1, 0), key=lambda side: len(locate_genes(genes, names[side])))
        members = Membership.required(sets, names[of_genes], MIN_SIZE, MAX_SIZE)
        settings["gene_sets"], hashes["gene_sets"] = label_of(gene_sets), digest(sets)
    runner = (runner or Runner()).for_run(fingerprint_of("correlate", settings, hashes))

    sides = [Side.of(table) for table in tables.values()]
    limit = 1.0 if n_pairs <= MAX_KEPT else max(fdr, _LOOSE)
    everything = tally_pairs(sides[0], sides[1], limit, runner, "Correlating")
    if not everything.n_tested:
        raise InputError(f"No two features of {first} and {second} share {MIN_PATIENTS} patients.")
    adjusted, cut = everything.adjusted(fdr)
    if len(adjusted) == MAX_KEPT and adjusted[-1] < fdr:
        passing = tally_pairs(sides[0], sides[1], cut, runner, "Counting")
    else:
        passing = Tally.empty(*sides)
        passing.add(everything.strongest[adjusted < fdr], 0)
    n_discoveries = int(passing.partners[0].sum())
    if n_discoveries > MAX_KEPT:
        notes.append(f"Only the strongest {MAX_KEPT:,} pairs are listed; all are counted.")
    pairs = everything.strongest[: max(n_discoveries, _AT_LEAST_LISTED)]
    enriched: dict[str, Any] = {}
    if gene_sets is not None and n_discoveries:
        enriched = _enrichment(members, of_genes, sides, names, passing.partners, cut)
        enriched["genes_of"] = (first, second)[of_genes]
    return Correlation(
        first=first,
        second=second,
        patients=len(tables[first]),
        n_tested=everything.n_tested,
        n_discoveries=n_discoveries,
        pairs=_pair_table(pairs, names, adjusted),
        features=_feature_table(tables, passing.partners),
        **_heatmap(pairs[: max(n_discoveries, _AT_LEAST_DRAWN)], sides, names, cut),
        **enriched,
        notes=[*cohort.notes, *notes],
        simulated=cohort.simulated,
        settings=settings,
        input_hashes=hashes,
        fingerprint=runner.fingerprint,
    )


def _pair_table(pairs: np.ndarray, names: list[pd.Index], adjusted: Floats) -> pd.DataFrame:
    columns = {
        "first": names[0][pairs["first"]],
        "second": names[1][pairs["second"]],
        "patients": pairs["n"],
        "rho": pairs["rho"].astype(float).round(6),
        "p_value": pairs["p"],
        "q_value": adjusted[: len(pairs)],
    }
    return pd.DataFrame(columns)


def _feature_table(tables: dict[str, pd.DataFrame], partners: Sequence[Indices]) -> pd.DataFrame:
    parts = (
        pd.DataFrame({"analyte": name, "feature": table.columns, "partners": counts})
        for (name, table), counts in zip(tables.items(), partners, strict=True)
    )
    ordered = (part.sort_values("partners", ascending=False, kind="stable") for part in parts)
    return pd.concat(ordered, ignore_index=True)


def _tables(cohort: Cohort, first: str, second: str) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Both analytes, in the patients who have both."""
    names = [resolve("analyte", name, cohort.analytes) for name in (first, second)]
    if names[0] == names[1]:
        raise InputError(f"Name two different analytes, from {some(cohort.analytes, 20)}.")
    shared = cohort.analytes[names[0]].table.index.intersection(
        cohort.analytes[names[1]].table.index
    )
    if len(shared) < MIN_PATIENTS:
        raise InputError(
            f"{len(shared)} patients have both {names[0]} and {names[1]}, and a correlation needs "
            f"{MIN_PATIENTS}."
        )
    tables, notes = {}, []
    for name in names:
        tables[name], own = levels(cohort.analytes[name].of_patients(shared))
        notes += [f"In {name}, {note}" for note in own]
        if tables[name].columns.empty:
            raise InputError(f"No feature of {name} varies among the {len(shared)} patients.")
    return tables, notes


def _chosen(
    columns: pd.Index,
    analyte: str,
    features: str | Sequence[str] | None,
    model: Model | SearchResult | None,
    top: int | None,
) -> pd.Index:
    if model is None:
        if top is not None:
            raise InputError("--top counts a model's features. Add --model FILE.")
        place = f"{analyte}, of the features that vary"
        wanted = [resolve("feature", name, columns, place) for name in listed(features)]
        return columns[columns.isin(wanted)] if wanted else columns
    if features is not None:
        raise InputError("--features and --model each choose features. Give one.")
    used = importances(model)
    used = used[(used["analyte"] == analyte) & used["feature"].isin(columns)]
    if used.empty:
        raise InputError(f"The model uses no feature of {analyte}. Name its analyte first.")
    return columns[columns.isin(leading(used, top, len(columns))["feature"])]


def _heatmap(
    pairs: np.ndarray, sides: list[Side], names: list[pd.Index], cut: float
) -> dict[str, Any]:
    rows = pd.unique(pairs["first"])[: _IN_HEATMAP[0]]
    own = pairs[np.isin(pairs["first"], rows)]
    # Each row's best partner comes before any row's second.
    turn = pd.Series(own["first"]).groupby(own["first"]).cumcount().to_numpy()
    columns = pd.unique(own["second"][np.argsort(turn, kind="stable")])[: _IN_HEATMAP[1]]
    shown, labels = (sides[0][rows], sides[1][columns]), (names[0][rows], names[1][columns])
    passes = np.zeros((len(rows), len(columns)), dtype=bool)
    if cut >= 0:
        # The same rho in another tile may differ in its last digit.
        found = tested(*shown, min(cut * 1.001, 1.0))[0]
        passes[found["first"], found["second"]] = True
    return {
        "matrix": pd.DataFrame(correlations(*shown)[0], *labels),
        "passes": pd.DataFrame(passes, *labels),
    }


def _enrichment(
    sets: Membership,
    of_genes: int,
    sides: list[Side],
    names: list[pd.Index],
    partners: tuple[Indices, Indices],
    cut: float,
) -> dict[str, Any]:
    measured, other = np.ones(len(sets.genes), dtype=bool), 1 - of_genes
    leaders = np.argsort(-partners[other], kind="stable")[:_ENRICHED_FEATURES]
    tables = []
    for leader in leaders[partners[other][leaders] > 0]:
        found = tested(sides[other][leader : leader + 1], sides[of_genes], min(cut * 1.001, 1))[0]
        for direction, sign in (("positive", 1), ("negative", -1)):
            listed = np.zeros_like(measured)
            listed[found["second"][sign * found["rho"] > 0]] = True
            if listed.any():
                table = overlaps(sets, [Draw(listed, measured)])
                table.insert(0, "direction", direction)
                table.insert(0, "feature", names[other][leader])
                tables.append(table)
    each = pd.concat(tables).sort_values("p_value", kind="stable", ignore_index=True)
    each["q_value"] = q_values(each["p_value"].to_numpy())
    return {
        "enrichment": overlaps(sets, [Draw(partners[of_genes] > 0, measured)]),
        "enrichment_by_feature": each[each["overlap"] > 0],
    }
