"""What is done to each kind of analyte."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """The steps, in the order in which they apply. The defaults do not depend on the scale.

    Parameters
    ----------
    max_missing
        Drop features missing in a larger share of the patients who had the assay.
    min_variance
        Drop features whose raw variance is smaller.
    min_varying
        Drop features in which fewer patients differ from the median.
    fill_share
        Fill gaps with this multiple of the median.
    clip
        Clip values this many robust standard deviations from the median.
    max_correlation
        Drop features whose absolute Spearman correlation with an earlier one is higher.
    """

    max_missing: float = 0.5
    min_variance: float = 0.0
    min_varying: int = 2
    fill_share: float = 1.0
    clip: float | None = 4.0
    max_correlation: float | None = 0.95


_PAPER_OTHER = Recipe(min_varying=1, clip=None, max_correlation=None)
_PAPER_DNA = replace(_PAPER_OTHER, min_variance=0.05, max_correlation=0.95)
_PAPER_PROTEIN = replace(_PAPER_OTHER, max_missing=0.25, min_variance=0.1, fill_share=0.5)
_PAPER = {
    "snv": _PAPER_DNA,
    "indel": _PAPER_DNA,
    "cnv": _PAPER_DNA,
    "protein": _PAPER_PROTEIN,
    "lipid": replace(_PAPER_PROTEIN, max_correlation=0.95),
}


def recipe_for(kind: str, *, paper: bool) -> Recipe:
    """With `paper`, the thresholds of Osipov et al. (Nat Cancer, 2024), taken literally."""
    return _PAPER.get(kind, _PAPER_OTHER) if paper else Recipe()
