"""Clinical columns that differ between the arms, and the patients who lack them."""

import numpy as np
import pandas as pd

from moltwin.arrays import Mask
from moltwin.benefit.comparison import FEWEST_PER_ARM, Comparison, require_enough
from moltwin.benefit.propensity import imbalance_p
from moltwin.cohort import cells
from moltwin.errors import some

BY_CHANCE = 0.001

_FEWEST_PER_LEVEL = 10


def common_levels(texts: pd.Series) -> pd.Index:
    return texts[texts != ""].value_counts().loc[lambda n: n >= _FEWEST_PER_LEVEL].index


def differs(column: pd.Series, arm: Mask, level: float = BY_CHANCE) -> bool:
    """Whether the values that are known differ between the arms."""
    texts = cells.categories(column)
    known = (texts != "").to_numpy()
    if len(np.unique(arm[known])) < 2:
        return False
    if cells.is_numeric(column):
        x = np.asarray(column[known].rank(), dtype=np.float64)[:, None]
    else:
        x = (texts[known].to_numpy()[:, None] == common_levels(texts).to_numpy()).astype(float)
    return bool((imbalance_p(x, arm[known]) * x.shape[1] < level).any())


def with_known_confounders(comparison: Comparison, columns: list[str]) -> Comparison:
    """Of the patients who have each of the `columns` whose values or gaps differ between the arms.

    A value that is filled in adjusts for nothing. Among those who lack a confounder the arms would
    stay unlike, which shows as a benefit, and as one that varies.
    """
    if comparison.randomised:
        return comparison
    arm, clinical = comparison.arm, comparison.study.cohort.clinical
    kept, lacked, unadjusted = np.ones(len(arm), dtype=bool), list[str](), list[str]()
    gaps = {name: cells.categories(clinical[name]) == "" for name in columns if name in clinical}
    least = np.maximum(np.bincount(arm) / 2, FEWEST_PER_ARM)
    for name, gap in sorted(gaps.items(), key=lambda pair: pair[1].sum()):
        if gap.any() and (differs(clinical[name], arm) or differs(gap.astype(float), arm)):
            rest = kept & ~gap.to_numpy()
            enough = (np.bincount(arm[rest], minlength=2) >= least).all()
            (lacked if enough else unadjusted).append(name)
            kept = rest if enough else kept
    if unadjusted:
        comparison.study.notes.append(
            f"The arms differ in {some(unadjusted)}, which too many patients lack to leave them "
            "out. The adjustment is therefore partial, and a benefit may be due to that difference."
        )
    if not lacked:
        return comparison
    comparison.study.notes.append(
        f"{(~kept).sum():,} patients lack {some(lacked)}, in which the arms differ. They cannot be "
        "adjusted for that, and are left out."
    )
    comparison = comparison.narrowed(kept, "have the covariates in which the arms differ")
    require_enough(comparison.study, comparison.arm, comparison.arms)
    return comparison
