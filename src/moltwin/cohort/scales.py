"""Telling from a table's values how it was measured."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moltwin.arrays import Mask
from moltwin.cohort.analyte import Scale
from moltwin.tasks.strips import by_strip

BEYOND_ANY_LOG = 50.0
AMOUNTS: tuple[Scale, ...] = ("counts", "linear")
CALLS = ("snv", "indel", "fusion")  # the kinds that count events

_MIN_LARGE, _LARGE_SHARE = 3, 0.002  # so that a mistyped cell decides nothing
_NEGATIVE_SHARE = 0.1  # subtracting a background leaves a few; z-scores have far more
_MOST_LEVELS = 10


def judge_scale(values: ArrayLike, kind: str) -> Scale:
    """The scale of an analyte of this `kind`, from numbers in any arrangement, with NaN for gaps.

    Amounts are known by values that no logarithm reaches. Small ones therefore pass for `log`,
    which stands for all that is used as it comes.
    """
    cells = np.asarray(values)
    cells = cells if cells.dtype.kind == "f" else cells.astype(float)
    low = np.fmin.reduce(cells, axis=None, initial=np.inf)
    high = np.fmax.reduce(cells, axis=None, initial=-np.inf)
    if low > high:
        return "log"
    flat = cells.ravel(order="K")

    def count(test: Callable[[NDArray[Any]], Mask]) -> int:
        return sum(by_strip(lambda part: int(np.count_nonzero(test(flat[part]))), (len(flat), 1)))

    whole = low.is_integer() and high.is_integer() and not count(lambda x: np.floor(x) < x)
    if whole and kind in CALLS and low >= 0 and high > 1:
        return "counts"
    if whole and (kind == "cnv" or high - low <= _MOST_LEVELS):
        return "discrete"
    if low >= 0 and high <= 1:
        return "fraction"
    if high <= BEYOND_ANY_LOG:
        return "log"
    known = count(lambda x: x == x)
    large, negative = count(lambda x: x > BEYOND_ANY_LOG), count(lambda x: x < 0)
    if large < max(_MIN_LARGE, _LARGE_SHARE * known) or negative >= _NEGATIVE_SHARE * known:
        return "log"
    # Mass spectrometers report intensities as whole numbers too.
    return "counts" if whole and low >= 0 and kind in ("rna", "other") else "linear"
