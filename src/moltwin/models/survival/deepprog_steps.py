"""DeepProg's steps: reading an analyte, finding risk groups, and learning to recognise them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2
from scipy.stats import rankdata
from sklearn.metrics import silhouette_score

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.models.design import Design
from moltwin.models.survival.deepprog_rule import Member, View
from moltwin.models.survival.small_cox import fit_small_cox
from moltwin.tasks import derive_seed

FEWEST_PATIENTS = 3  # in a group, or with an analyte

_MOST_VARIABLE = 100
_FEWEST_TO_RANK = 20
_MOST_REFERENCES = 200  # correlations over 100 features span no more than 100 dimensions
_CLASSIFIER_FEATURES = 50
_CLASSIFIER_RIDGE = 1.0  # per feature, on standardised features
_RISK_VARIANCE = 0.5  # the prior variance of the log hazard that one autoencoder's nodes explain


@dataclass(frozen=True, eq=False)
class Omic:
    """One analyte over a design's rows. No outcome has been read."""

    columns: Indices
    view: View
    present: Mask
    features: Floats  # rows x features, as the view gives them
    ranks: Floats  # of each feature among the patients who have it, in (0, 1]
    inputs: Singles  # the autoencoder's

    @classmethod
    def of(cls, design: Design, columns: Indices, kind: str) -> Self | None:
        """None if too few patients have it, or nothing in it varies."""
        matrix = design.matrix
        values = matrix.values[columns][:, design.rows]
        assayed = values[:, values.any(axis=0)]
        if assayed.shape[1] < FEWEST_PATIENTS:
            return None
        low, high = assayed.min(axis=1, keepdims=True), assayed.max(axis=1, keepdims=True)
        spread = assayed.std(axis=1, dtype=float) * matrix.spread[columns] * (low < high)[:, 0]
        chosen = np.sort(np.argsort(-spread, kind="stable")[:_MOST_VARIABLE])
        chosen = chosen[spread[chosen] > 0]
        if len(chosen) == 0:
            return None
        # Ranks within a patient need many graded features on one scale.
        binary = ((assayed == low) | (assayed == high))[chosen].all()
        ranked = kind != "clinical" and len(chosen) >= _FEWEST_TO_RANK and not binary
        view = View(matrix.centre[columns[chosen]], matrix.spread[columns[chosen]], bool(ranked))
        features, present = view.features(values[chosen]), values[chosen].any(axis=0)
        ranks = np.full(features.shape, 0.5)
        ranks[present] = rankdata(features[present], axis=0) / present.sum()
        inputs = _likeness(features, present, design.seed) if ranked else ranks
        return cls(columns[chosen], view, present, features, ranks, inputs.astype(np.float32))


def _likeness(features: Floats, present: Mask, seed: int) -> Floats:
    """Each patient's correlations with some of the training patients, ranked."""
    centred = features - features.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    rng = np.random.default_rng(derive_seed(seed, "references"))
    references = rng.permutation(np.flatnonzero(present))[:_MOST_REFERENCES]
    correlations = np.round(unit @ unit[references].T, 10) * present[:, None]
    return rankdata(correlations, axis=1) / len(references)


def _standardised(features: Floats) -> tuple[Floats, Floats]:
    """Patients x features, and the factors that scaled them; zero for a constant feature."""
    spread = features.std(axis=0)
    factors = 1 / np.where(spread > 1e-9, spread, np.inf)
    return (features - features.mean(axis=0)) * factors, factors


def node_risk(sets: list[tuple[Singles, Mask]], time: Floats, event: Floats) -> Floats:
    """Ridge Cox scores from sets of nodes, each given for just the patients in its mask."""
    parts = []
    for nodes, present in sets:
        standard = _standardised(nodes.astype(float))[0]
        parts.append(np.zeros((nodes.shape[1], len(time))))
        parts[-1][:, present] = standard.T * np.sqrt(_RISK_VARIANCE / nodes.shape[1])
    features = np.concatenate(parts)
    p, offset = len(features), np.zeros(len(time))
    coef = fit_small_cox(features, time, event, offset, np.zeros(p), np.eye(p), np.full(p, -np.inf))
    return coef @ features


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: Indices
    levels: Floats  # each group's mean risk, rising
    silhouette: float


def groupings(risk: Floats, counts: range) -> dict[int, Grouping]:
    """k-means on the risk, for each count that leaves no group too small."""
    found, distinct = {}, np.unique(risk.round(9))
    distances = np.abs(risk[:, None] - risk)
    for count in range(counts.start, min(counts.stop, len(distinct) + 1)):
        start = np.quantile(distinct, (np.arange(count) + 0.5) / count)
        try:
            levels, groups = kmeans2(risk, start, iter=20, minit="matrix", missing="raise")
        except ClusterError:  # a group emptied
            continue
        if np.bincount(groups).min() >= FEWEST_PATIENTS:
            width = silhouette_score(distances, groups, metric="precomputed")
            found[count] = Grouping(groups.astype(np.intp), levels, float(width))
    return found


def _most_different(ranks: Floats, groups: Indices) -> Indices:
    """The features with the largest Kruskal-Wallis statistics."""
    indicators = groups == np.unique(groups)[:, None]
    between = (1 / indicators.sum(axis=1)) @ (indicators @ _standardised(ranks)[0]) ** 2
    return np.argsort(-between, kind="stable")[:_CLASSIFIER_FEATURES]


def classifier(omics: list[Omic], kept: Indices, grouping: Grouping) -> Member:
    """For each analyte, a ridge regression on the groups' levels gives the discriminant's score.

    How well each score tells the groups apart is judged from its leave-one-out values.
    """
    coefs = [np.zeros(len(omic.columns)) for omic in omics]
    offsets, slopes = np.zeros((2, len(omics)))
    residuals = np.zeros((len(omics), len(kept)))
    for i, omic in enumerate(omics):
        has = omic.present[kept]
        rows, groups = kept[has], grouping.groups[has]
        if len(rows) < FEWEST_PATIENTS or groups.min() == groups.max():
            continue
        chosen = _most_different(omic.ranks[rows], groups)
        features, level = omic.features[rows][:, chosen], grouping.levels[groups]
        (standard, factors), target = _standardised(features), level - level.mean()
        ridge = _CLASSIFIER_RIDGE * len(chosen) * np.eye(len(chosen))
        solver = np.linalg.solve(standard.T @ standard + ridge, standard.T)
        coef, leverage = solver @ target, (standard * solver.T).sum(axis=1)
        left_out = (standard @ coef - leverage * target) / (1 - leverage)
        coefs[i][chosen] = coef * factors
        slopes[i] = max(left_out @ target / (target @ target), 0.0)
        offsets[i] = features.mean(axis=0) @ coefs[i][chosen] - slopes[i] * level.mean()
        residuals[i, has] = (left_out - slopes[i] * target) / np.sqrt(len(rows))
    # The floor keeps a marker that defines the groups from giving certainty.
    floor = 0.01 * grouping.levels[grouping.groups].var() * np.eye(len(omics))
    shares = np.bincount(grouping.groups) / len(kept)
    return Member(coefs, offsets, slopes, residuals @ residuals.T + floor, grouping.levels, shares)
