"""From somatic calls, whichever format held them, to SNV and indel counts for each gene."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay
from moltwin.readers.formats.categorical import each, present, tally
from moltwin.readers.formats.effects import chosen_classes, effects
from moltwin.readers.formats.lists import read_names

# A row for each call. `position` is a float, and `indel`, `germline` and `filtered` are flags; the
# others are categories.
CALL_FIELDS = (
    "sample", "gene", "effect", "position", "ref", "alt", "indel", "germline", "filtered",
)  # fmt: skip

# TCGA marks the calls of amplified DNA so; dropping them would empty whole samples.
_PASSING = {"", ".", "na", "pass", "wga", "native_wga_mix"}
_NO_GENE = {"", ".", "-", "unknown", "none", "__unknown__"}


def fails(filters: str) -> bool:
    return not _PASSING.issuperset(filters.casefold().replace(",", ";").split(";"))


@dataclass(frozen=True)
class Counting:
    """The settings that say which calls count."""

    classes: Sequence[str] | None = None
    germline: bool = False
    filtered: bool = False


@dataclass(frozen=True)
class Panels:
    """The panel of each sample that is not an exome, and the genes of the panels that are known."""

    of_sample: Mapping[str, str] = field(default_factory=dict)
    genes: Mapping[str, Collection[str]] = field(default_factory=dict)

    @classmethod
    def from_file(cls, path: Path | None, samples: Sequence[str]) -> "Panels":
        if path is None:
            return cls()
        return cls(dict.fromkeys(samples, path.name), {path.name: read_names(path)})

    def members(self, samples: Collection[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for sample in samples:
            if sample in self.of_sample:
                groups.setdefault(self.of_sample[sample], []).append(sample)
        return groups

    def applied(self, table: pd.DataFrame) -> pd.DataFrame:
        """Zeros off a sample's panel become missing. A call stands wherever it was made.

        A feature `A--B` is on the panel if either gene is.
        """
        groups = {k: v for k, v in self.members(table.index).items() if k in self.genes}
        if not groups:
            return table
        values = table.to_numpy(copy=True)
        for panel, samples in groups.items():
            genes = set(self.genes[panel])
            off = np.array([genes.isdisjoint([x, *x.split("--")]) for x in table.columns], bool)
            values[table.index.isin(samples)[:, None] & off & (values == 0)] = np.nan
        return pd.DataFrame(values, table.index, table.columns, copy=False)


def event_assay(table: pd.DataFrame, kind: str, exhaustive: bool) -> Assay:
    """Counts of calls. If `exhaustive`, a feature with no column was looked for and not found."""
    return Assay(table, kind, "counts", "sum", absent_is_zero=exhaustive)


def count_variants(
    calls: pd.DataFrame, samples: Sequence[str], counting: Counting, panels: Panels, place: str
) -> tuple[dict[str, Assay], list[str]]:
    """`snv` and `indel`, with a row for each of `samples`, and notes on what did not count."""
    counted, notes = _counted(calls, counting, place)
    groups = panels.members(samples)
    assayed = {g for panel in groups for g in panels.genes.get(panel, ()) if _is_gene(g)}
    exomes = not groups
    assays = {}
    for kind, of_kind in (("snv", ~calls["indel"]), ("indel", calls["indel"])):
        rows = np.flatnonzero(counted & of_kind.to_numpy())
        table = tally(calls["sample"].iloc[rows], calls["gene"].iloc[rows], samples)
        # With no call of this kind, the genes of the other calls give the zeros somewhere to stand.
        genes = assayed or (set() if len(rows) else set(filter(_is_gene, present(calls["gene"]))))
        if genes:
            table = table.reindex(columns=sorted(genes.union(table.columns)), fill_value=0.0)
        assays[kind] = event_assay(panels.applied(table), kind, exomes)
    return assays, notes


def _is_gene(name: str) -> bool:
    return name.casefold() not in _NO_GENE


def _counted(calls: pd.DataFrame, counting: Counting, place: str) -> tuple[np.ndarray, list[str]]:
    wanted = chosen_classes(counting.classes)
    unknown = each(calls["effect"], lambda text: effects(text) == {""}) & ("" not in wanted)
    terms = some(present(calls["effect"][unknown]))
    if unknown.sum() > len(calls) / 2:
        raise InputError(
            f"{place}: most variants have a class that is not known, such as {terms}. Use MAF or "
            'Sequence Ontology terms, or count every variant with classes = ["all"].'
        )
    reasons = {
        "failed a filter": calls["filtered"].to_numpy() & (not counting.filtered),
        "germline": calls["germline"].to_numpy() & (not counting.germline),
        f"of no known class ({terms})": unknown,
        "of a class left out": each(calls["effect"], lambda text: not wanted & effects(text)),
        "in no named gene": ~each(calls["gene"], _is_gene),
    }
    counted = np.ones(len(calls), dtype=bool)
    left_out: Counter[str] = Counter()
    for reason, applies in reasons.items():
        left_out[reason] = int((counted & applies).sum())
        counted &= ~applies
    if left_out["in no named gene"] > counted.sum() and not counting.classes:
        raise InputError(f"{place}: most non-silent variants name no gene. Annotate it again.")
    repeats = _repeats(calls, np.flatnonzero(counted & calls["position"].notna().to_numpy()))
    counted[repeats], left_out["repeated"] = False, len(repeats)
    note = f"{place}: {counted.sum():,} of {len(calls):,} calls count."
    if why := ", ".join(f"{count:,} {reason}" for reason, count in (+left_out).items()):
        note += f" Not counted: {why}."
    return counted, [note]


def _repeats(calls: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` that repeat an earlier one, as another transcript or caller does."""
    # Sorting one number finds the few rows worth comparing in full.
    key = calls["position"].to_numpy()[rows]
    key += calls["sample"].cat.codes.to_numpy()[rows] * 2.0**32
    order = np.argsort(key)
    key.sort()
    ties = np.flatnonzero(key[1:] == key[:-1])
    suspects = rows[np.union1d(order[ties], order[ties + 1])]
    repeated = calls.iloc[suspects].duplicated(["sample", "gene", "position", "ref", "alt"])
    return np.asarray(suspects[repeated.to_numpy()])
