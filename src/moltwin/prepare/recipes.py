"""What is done to each kind of analyte, on each scale."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from moltwin.cohort.analyte import Scale
from moltwin.cohort.scales import AMOUNTS, CALLS, judge_scale

NORMAL_TESTS = ("deseq2", "mann-whitney", "none")
ABUNDANCES = ("rna", "protein", "lipid")
SPECTRA = ("protein", "lipid")  # the kinds in which a gap may mean too little to detect
MOST_REFERENCES = 500

_PROFILES = ("rna", "protein")
_SEQUENCED = 500  # features, from which whole numbers of no known kind are taken for reads


@dataclass(frozen=True)
class Contrast:
    """How features are chosen against normal tissue.

    Parameters
    ----------
    test
        One of `NORMAL_TESTS`.
    alpha
        Keep the features with a smaller p-value; if None, the `most` with the smallest.
    paired
        Whether the signed-rank test takes over where the normal samples are the patients' own.
    most
        Without normal samples, keep this many features, by variance.
    """

    test: str
    alpha: float | None = None
    paired: bool = False
    most: int = 2000


@dataclass(frozen=True)
class Recipe:
    """The steps, in the order in which they apply. The defaults use values as they come.

    Parameters
    ----------
    min_reads, min_counted
        Drop genes that reach `min_reads` in a smaller share of the samples than `min_counted`.
    least
        Take smaller amounts as zero, before a logarithm.
    depth
        Divide by the sample's depth, before a logarithm.
    log_base, offset
        Take logarithms of `offset` plus the value. With no `offset`, each feature gets half its
        least positive value.
    align
        Shift and stretch each sample to the training scale, if there are features to tell it by.
    most_references
        At most this many features tell a sample's depth and alignment.
    max_missing
        Drop features missing in a larger share of the patients who had the assay.
    min_variance
        Drop features whose variance is smaller.
    min_varying
        Drop features in which fewer patients differ from the median.
    contrast
        Keep only the features that differ from normal tissue.
    batches
        Whether batch effects are removed, where batches are given.
    fill_share
        Fill gaps with this multiple of the median.
    fill_low
        Fill them with a low value instead, if the scarcer features are missing more often.
    clip
        Clip values this many robust standard deviations from the median.
    max_correlation
        Drop features whose absolute Spearman correlation with an earlier one is higher.
    """

    min_reads: float = 0.0
    min_counted: float = 0.0
    least: float = 0.0
    depth: bool = False
    log_base: float | None = None
    offset: float | None = 1.0
    align: bool = False
    most_references: int = MOST_REFERENCES
    max_missing: float = 0.5
    min_variance: float = 0.0
    min_varying: int = 2
    contrast: Contrast | None = None
    batches: bool = False
    fill_share: float = 1.0
    fill_low: bool = False
    clip: float | None = 4.0
    max_correlation: float | None = 0.95


_COUNTS = Recipe(min_reads=10.0, min_counted=0.1, depth=True, log_base=2.0)
_TRANSCRIPTS = Recipe(depth=True, log_base=2.0)
_INTENSITIES = Recipe(log_base=2.0, offset=None)

_PAPER_OTHER = Recipe(min_varying=1, clip=None, max_correlation=None)
_PAPER_DNA = replace(_PAPER_OTHER, min_variance=0.05, max_correlation=0.95)
_PAPER_PROTEIN = replace(_PAPER_OTHER, max_missing=0.25, min_variance=0.1, fill_share=0.5)
_PAPER_COUNTS = replace(
    _PAPER_OTHER, min_reads=2.0, min_counted=0.25, least=2.0, depth=True, log_base=10.0
)
_PAPER = {
    "snv": _PAPER_DNA,
    "indel": _PAPER_DNA,
    "cnv": _PAPER_DNA,
    "protein": _PAPER_PROTEIN,
    "lipid": replace(_PAPER_PROTEIN, max_correlation=0.95),
}


def recipe_for(
    kind: str, *, paper: bool = False, scale: Scale = "log", normal_test: str | None = None
) -> Recipe:
    """With `paper`, the steps of Osipov et al. (Nat Cancer, 2024), taken literally."""
    if not paper:
        align = kind in _PROFILES and scale in ("log", *AMOUNTS)
        recipe = replace(_default(kind, scale), fill_low=kind in SPECTRA, align=align)
    elif kind == "rna" and scale in AMOUNTS:
        recipe = _PAPER_COUNTS
    else:
        recipe = _PAPER.get(kind, _PAPER_OTHER)
    # Shifting a call or a level by its batch would give values that no patient can have.
    graded = kind not in ("clinical", *CALLS) and scale != "discrete"
    return replace(recipe, contrast=_contrast(kind, scale, paper, normal_test), batches=graded)


def _default(kind: str, scale: Scale) -> Recipe:
    if scale == "counts" and kind in ("rna", "other"):
        return _COUNTS
    # Other tables often mix units and signs, so a few large columns say nothing of the rest.
    if scale not in AMOUNTS or kind not in ABUNDANCES:
        return Recipe()
    return _TRANSCRIPTS if kind == "rna" else _INTENSITIES


def _contrast(kind: str, scale: Scale, paper: bool, test: str | None) -> Contrast | None:
    asked = test not in (None, "none") and kind in ABUNDANCES
    if not (asked or (paper and kind in ("rna", "protein"))):
        return None
    if kind != "rna":
        return Contrast("none" if test == "none" else "mann-whitney", alpha=0.05, paired=True)
    test = test or ("deseq2" if scale == "counts" else "mann-whitney")
    return Contrast("mann-whitney" if test == "deseq2" and scale not in AMOUNTS else test)


@dataclass(frozen=True)
class Adaptive:
    """The recipe for an analyte whose `scale`, unless declared, each training set judges."""

    kind: str
    scale: Scale | None = None
    paper: bool = False
    normal_test: str | None = None
    most_references: int = MOST_REFERENCES

    def recipe(self, training: ArrayLike) -> Recipe:
        """For these features x patients."""
        scale = self.scale or judge_scale(training, self.kind)
        if self.kind == "other" and scale == "counts" and np.shape(training)[0] < _SEQUENCED:
            scale = "linear"
        recipe = recipe_for(self.kind, paper=self.paper, scale=scale, normal_test=self.normal_test)
        return replace(recipe, most_references=self.most_references)
