"""How well two label images agree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moltwin.errors import InputError


@dataclass(frozen=True)
class Scores:
    """Each runs from 0 to 1, and is 1 where both images are empty."""

    aji: float
    """The aggregated Jaccard index (Kumar et al., 2017), pairing each true nucleus by IoU."""
    dice: float
    """Of nucleus against background pixels."""
    pq: float
    """Panoptic quality (Kirillov et al., 2019): `f1` times the mean IoU of the matches."""
    f1: float
    """Of detection, where a match has an IoU above one half."""


def score(truth: NDArray[np.integer[Any]], found: NDArray[np.integer[Any]]) -> Scores:
    """Labels may be any positive numbers, with 0 for background."""
    if truth.shape != found.shape:
        raise InputError(f"Labels of shapes {truth.shape} and {found.shape} cannot be compared.")
    true_ids, true_areas = np.unique(truth[truth > 0], return_counts=True)
    found_ids, found_areas = np.unique(found[found > 0], return_counts=True)
    if not (len(true_ids) and len(found_ids)):
        return Scores(*[float(len(true_ids) == len(found_ids))] * 4)
    both = (truth > 0) & (found > 0)
    codes = true_ids.searchsorted(truth[both]) * len(found_ids)
    pairs, shared = np.unique(codes + found_ids.searchsorted(found[both]), return_counts=True)
    of_true, of_found = np.divmod(pairs, len(found_ids))
    unions = true_areas[of_true] + found_areas[of_found] - shared
    ious = shared / unions

    order = np.argsort(-ious, kind="stable")
    best = order[np.unique(of_true[order], return_index=True)[1]]
    missed = np.delete(true_areas, of_true).sum() + np.delete(found_areas, of_found[best]).sum()
    matches, mean_count = ious[ious > 0.5], (len(true_ids) + len(found_ids)) / 2
    return Scores(
        aji=float(shared[best].sum() / (unions[best].sum() + missed)),
        dice=float(2 * shared.sum() / (true_areas.sum() + found_areas.sum())),
        pq=float(matches.sum() / mean_count),
        f1=len(matches) / mean_count,
    )
