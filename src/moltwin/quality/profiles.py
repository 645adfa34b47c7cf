"""One analyte in brief: its gaps, the spread of its values, and a matrix to compare patients by."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices
from moltwin.cohort.analyte import Analyte, Scale
from moltwin.cohort.scales import CALLS, judge_scale

MOST_FEATURES = 2_000
CLIP_SDS = 5
QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}

_CELLS_AT_ONCE = 2_000_000
_SD_PER_MEAN_DEVIATION = np.sqrt(np.pi / 2)


@dataclass(frozen=True, eq=False)
class Profile:
    """One analyte in brief.

    Attributes
    ----------
    unit
        What `patients`' quantiles measure.
    levels
        For calls and other discrete values, the share of the cells at each.
    patients
        `missing_share`, the quantiles of the patient's values, and the measures that apply of
        `distance`, `shift`, `reads` and `alterations`.
    features
        `missing_share`, and whether the feature is `constant`.
    """

    kind: str
    scale: Scale
    scale_stated: bool
    unit: str
    lowest: float
    highest: float
    zero_share: float
    normal_samples: int
    levels: pd.Series | None
    patients: pd.DataFrame
    features: pd.DataFrame

    @property
    def missing_share(self) -> float:
        return float(self.features["missing_share"].mean())


def profile(analyte: Analyte) -> tuple[Profile, Floats]:
    """The profile, and the most variable features, standardised, with zero for a gap."""
    table, values = analyte.table, analyte.table.to_numpy(dtype=float)
    scale = analyte.scale or judge_scale(values, analyte.kind)
    discrete = scale == "discrete" or (scale == "counts" and analyte.kind in CALLS)
    (n, width), step = values.shape, max(_CELLS_AT_ONCE // len(values), 1)
    blocks = [slice(start, start + step) for start in range(0, width, step)]
    patient_gaps, feature_gaps, totals, zeros = np.zeros(n), np.zeros(width), np.zeros(n), 0
    for block in blocks:
        gaps = np.isnan(values[:, block])
        patient_gaps += gaps.sum(axis=1)
        feature_gaps[block] = gaps.sum(axis=0)
        totals += values[:, block].sum(axis=1, where=~gaps)
        zeros += int(np.count_nonzero(values[:, block] == 0))
    lows, highs = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    usable = np.flatnonzero((lows < highs) & (feature_gaps <= n / 2))
    spaced = _evenly(usable if len(usable) else np.arange(width), MOST_FEATURES)
    sample = values[:, spaced]
    unit, convert = _conversion(scale, discrete, totals, sample)
    chosen = usable
    if len(usable) > MOST_FEATURES:
        parts = (usable[start : start + step] for start in range(0, len(usable), step))
        spreads = np.concatenate([np.nanvar(convert(values[:, part]), axis=0) for part in parts])
        chosen = usable[np.argsort(-spreads, kind="stable")[:MOST_FEATURES]]
    matrix, measures = _compared(convert(values[:, chosen]), discrete)
    if scale == "counts" and not discrete:
        measures["reads"] = totals
    quantiles = _row_quantiles(sample if discrete else convert(sample), list(QUANTILES.values()))
    columns = {
        "missing_share": patient_gaps / width,
        **dict(zip(QUANTILES, quantiles, strict=True)),
    }
    features = {"missing_share": feature_gaps / n, "constant": lows == highs}
    summary = Profile(
        kind=analyte.kind,
        scale=scale,
        scale_stated=analyte.scale is not None,
        unit=unit,
        lowest=float(np.fmin.reduce(lows)),
        highest=float(np.fmax.reduce(highs)),
        zero_share=float(zeros / max(values.size - feature_gaps.sum(), 1)),
        normal_samples=0 if analyte.normal is None else len(analyte.normal),
        levels=_levels(values[:, _evenly(np.arange(width), MOST_FEATURES)]) if discrete else None,
        patients=pd.DataFrame(columns | measures, table.index),
        features=pd.DataFrame(features, table.columns.rename("feature")),
    )
    return summary, matrix


def _evenly(positions: Indices, most: int) -> Indices:
    return positions[:: -(-len(positions) // most)]


def _levels(values: Floats) -> pd.Series:
    return pd.Series(values.ravel()).value_counts(normalize=True).sort_index()


def _conversion(
    scale: Scale, discrete: bool, totals: Floats, sample: Floats
) -> tuple[str, Callable[[Floats], Floats]]:
    """How to put patients x features on a scale where differences mean the same throughout."""
    if discrete and scale == "counts":
        return "As read", lambda values: np.minimum(values, 1)
    if scale == "counts":
        depths = np.maximum(totals, 1)[:, None]
        factors = np.median(depths) / depths
        return "Log2 counts at equal depth", lambda v: np.log2(np.maximum(v, 0) * factors + 1)
    if scale == "linear" and (sample > 0).any():
        floor = np.quantile(sample[sample > 0], 0.05)
        return "Log2 of amounts", lambda values: np.log2(np.maximum(values, 0) + floor)
    return "As read", lambda values: values


def _row_quantiles(values: Floats, shares: list[float]) -> Floats:
    """Quantiles x rows, and NaN for a row with no value."""
    quantiles = np.full((len(shares), len(values)), np.nan)
    if (known := ~np.isnan(values).all(axis=1)).any():
        quantiles[:, known] = np.nanquantile(values[known], shares, axis=1)
    return quantiles


def _compared(values: Floats, discrete: bool) -> tuple[Floats, dict[str, Floats]]:
    """The matrix, and how far each patient lies from the typical one."""
    if not values.shape[1]:
        return values, {}
    deviations = values - np.nanmedian(values, axis=0)
    if discrete:
        # Standardised, a rare mutation would outweigh a common one.
        centred = np.nan_to_num(values - np.nanmean(values, axis=0))
        return centred, {"alterations": (np.abs(deviations) >= 1).sum(axis=1).astype(float)}
    # One wild value inflates the mean deviation far less than the SD, and it is never zero.
    spread = _SD_PER_MEAN_DEVIATION * np.nanmean(np.abs(deviations), axis=0)
    scores = np.clip(deviations / np.where(spread > 0, spread, 1), -CLIP_SDS, CLIP_SDS)
    measures = {
        "distance": np.sqrt(pd.DataFrame(scores**2).mean(axis=1).to_numpy()),
        "shift": _row_quantiles(scores, [0.5])[0],
    }
    return np.nan_to_num(scores - np.nanmean(scores, axis=0)), measures
