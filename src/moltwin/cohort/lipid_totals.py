"""Totals and composition of lipid classes and fatty acids, as the Lipidyzer reports them."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.cohort.analyte import Analyte, Scale, Totals
from moltwin.cohort.lipid_names import parse_lipid
from moltwin.cohort.scales import BEYOND_ANY_LOG
from moltwin.errors import InputError, some

# Species' concentrations span orders of magnitude; their logarithms do not.
_NARROW, _ENOUGH_SPECIES = 10, 30
_NEGATIVE_SHARE = 0.1


def lipid_scale(values: Floats) -> Scale:
    """`linear` or `log`. Concentrations are often as small as logarithms, but far more spread."""
    known = values[np.isfinite(values)]
    if (known < 0).sum() > _NEGATIVE_SHARE * len(known):
        return "log"
    if not (known > 0).any() or known.max() > BEYOND_ANY_LOG or values.shape[1] < _ENOUGH_SPECIES:
        return "linear"
    low, high = np.percentile(known[known > 0], [5, 95])
    return "log" if high < _NARROW * low else "linear"


def with_lipid_totals(analyte: Analyte) -> tuple[Analyte, list[str]]:
    """A lipid analyte with its scale settled, and totals and percentages added; and notes."""
    table, totals = analyte.table, analyte.totals
    species = [name for name in table.columns if parse_lipid(name)]
    if totals.species or not species:
        return analyte, []
    if not totals.log_base > 1:
        raise InputError(f"log_base is {totals.log_base}. Give the logarithms' base, such as 2.")
    amounts = table[species]
    telling = amounts if len(species) >= _ENOUGH_SPECIES else table
    scale = analyte.scale or lipid_scale(telling.to_numpy())
    is_log, base = scale == "log", float(totals.log_base)
    totals = Totals(totals.wanted, base, is_log, species, scale_judged=analyte.scale is None)
    analyte = replace(analyte, scale=scale, totals=totals)
    if not totals.wanted or scale == "discrete":
        return analyte, []
    if is_log and len(table) > 1 and (amounts.mean().abs() < amounts.std() / 2).mean() > 0.9:
        return analyte, ["the lipids are centred, so they cannot be summed; no totals were added."]
    sums = _sums(table, totals)
    # The file's own totals stand, unless they are just ours again, as in an exported table.
    added = [
        n for n in sums.columns if n not in table or np.allclose(table[n], sums[n], equal_nan=True)
    ]
    totals = replace(totals, added=added)
    notes = [
        f"totals and percentages of classes and fatty acids were added for {len(species)} lipid "
        "species" + (f", taken for logarithms to base {base:g}." if is_log else ".")
    ]
    if len(unknown := table.columns.difference([*species, *sums], sort=False)):
        notes.append(
            f"{len(unknown)} names were not understood as lipid species, and stay as plain "
            f"features: {some(unknown)}."
        )
    normal = None if analyte.normal is None else summed(analyte.normal, totals)
    return replace(analyte, table=summed(table, totals), normal=normal, totals=totals), notes


def summed(table: pd.DataFrame, totals: Totals) -> pd.DataFrame:
    """The table with the `added` columns computed anew, each sample's from that sample alone."""
    given = table.drop(columns=totals.added, errors="ignore")
    return pd.concat([given, _sums(table, totals)[totals.added]], axis="columns")


def derived_names(species: list[str]) -> set[str]:
    return set(_derived(np.empty((0, len(species))), species))


def _sums(table: pd.DataFrame, totals: Totals) -> pd.DataFrame:
    """Logarithms are undone for summing, and the sums are then logarithms too."""
    values, base = table.reindex(columns=totals.species).to_numpy(dtype=float), totals.log_base
    amounts = base**values if totals.logarithms else values
    sums = pd.DataFrame(_derived(amounts, totals.species), index=table.index)
    return pd.DataFrame(np.log(sums.where(sums > 0)) / np.log(base)) if totals.logarithms else sums


def _derived(values: Floats, names: list[str]) -> dict[str, Floats]:
    weights: dict[str, dict[int, float]] = defaultdict(dict)
    acids_of: dict[str, dict[str, None]] = defaultdict(dict)
    for position, name in enumerate(names):
        if lipid := parse_lipid(name):
            weights[lipid.lipid_class][position] = lipid.share
            acids_of[lipid.lipid_class].update(dict.fromkeys(lipid.acids))
            for acid, times in Counter(lipid.acids).items():
                weights[f"{lipid.lipid_class}(FA{acid})"][position] = times
                weights[f"FA{acid}"][position] = times

    def total(parts: Floats) -> Floats:
        return np.where(np.isnan(parts).all(axis=1), np.nan, np.nansum(parts, axis=1))

    def percentages(parts: dict[str, Floats]) -> dict[str, Floats]:
        whole = total(np.column_stack(list(parts.values()))) if parts else np.empty(0)
        whole = np.where(whole > 0, whole, np.nan)
        return {f"{name} percent": 100 * part / whole for name, part in parts.items()}

    totals = {name: total(values[:, list(w)] * list(w.values())) for name, w in weights.items()}
    derived = {f"{name} total": amounts for name, amounts in totals.items()}
    derived |= percentages({name: totals[name] for name in acids_of})
    for name, acids in acids_of.items():
        derived |= percentages({names[position]: values[:, position] for position in weights[name]})
        derived |= percentages({f"{name}(FA{a})": totals[f"{name}(FA{a})"] for a in acids})
    return derived
