"""One assay's measurements."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import pandas as pd

from moltwin.cohort.names import plain
from moltwin.errors import unknown_name

# The first pattern found in a table's name gives its kind.
_KIND_PATTERNS = {
    "clinical": r"^clinical$",
    "fusion": r"fusion",
    "indel": r"indel",
    "snv": r"snv|mutation|variant|(^|_)(mut|snp|maf)(_|$)",
    "cnv": r"cnv|copy_?number|gistic|(^|_)s?cna(_|$)",
    "methylation": r"methyl",
    "protein": r"prote|rppa|olink",
    "lipid": r"lipid",
    "rna": r"rna(_|$|\d|seq)|expression|transcript",
    "pathology": r"patholog|histolog|nucle(i|ar)|slide",
    "other": r"",
}
KINDS = tuple(_KIND_PATTERNS)

# Reads or variants counted; positive amounts; logarithms, log ratios or z-scores; shares from
# 0 to 1; and a few whole-number levels, such as 0/1 or -2 to 2.
Scale = Literal["counts", "linear", "log", "fraction", "discrete"]


def kind_from_name(name: str) -> str:
    return next(kind for kind, words in _KIND_PATTERNS.items() if re.search(words, plain(name)))


@dataclass(frozen=True)
class Totals:
    """How lipid species are summed. `Cohort` fills in all but `wanted` and `log_base`."""

    wanted: bool = True
    log_base: float = 2.0
    logarithms: bool = False
    species: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    scale_judged: bool = False  # from the whole table, so it says nothing sure of one patient

    def check(self) -> None:
        """Of totals that a file held."""
        from moltwin.cohort.lipid_totals import derived_names  # which imports this module

        made = derived_names(self.species)
        if len(made.intersection(self.added)) < len(self.added) or (made and self.log_base <= 1):
            raise ValueError("inconsistent lipid totals")

    def unsummed(self) -> Self:
        """The settings alone, for a table with other species."""
        return type(self)(self.wanted, self.log_base)


@dataclass(frozen=True, eq=False)
class Analyte:
    """A patients x features table, holding only the patients who had the assay.

    Parameters
    ----------
    table
        Indexed by patient id. Numbers only, except in the clinical analyte.
    kind
        One of `KINDS`; it chooses the preparation recipe.
    normal
        Samples of normal tissue, which need not come from the cohort's patients.
    source
        Where the table came from, for messages and reports.
    moved
        Columns that `Cohort` moved to the clinical table. A saved model may still read them.
    scale
        How it was measured. If not given, each fit judges it from its training patients.
    absent_is_zero
        Whether it was made from a list of calls over all genes, such as a MAF file. A gene
        without a column then had no call, and a saved model reads it as zero.
    absent_is_missing
        Whether it has columns only for what was detected, as from a SEG file or a mass
        spectrometer. A saved model reads a feature without a column as a gap.
    totals
        For lipids, the sums and percentages that are added to the species.
    """

    table: pd.DataFrame
    kind: str = "other"
    normal: pd.DataFrame | None = None
    source: str = ""
    moved: tuple[str, ...] = ()
    scale: Scale | None = None
    absent_is_zero: bool = False
    absent_is_missing: bool = False
    totals: Totals = field(default_factory=Totals)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown_name("analyte kind", self.kind, KINDS)

    def of_patients(self, patients: pd.Index) -> Self:
        """Only the rows of these patients. The others' normal samples leave with them."""
        inside, normal = self.table.index.isin(patients), self.normal
        if inside.all():
            return self
        if normal is not None:
            leaving = {str(id_).casefold() for id_ in self.table.index[~inside]}
            normal = normal.loc[[str(id_).casefold() not in leaving for id_ in normal.index]]
        return replace(self, table=self.table[inside], normal=normal)
