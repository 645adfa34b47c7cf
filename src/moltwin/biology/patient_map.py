"""Patients in two dimensions, and the clusters that they form there. No outcome is read."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import silhouette_score

from moltwin.arrays import Floats, Indices, Mask, Singles

MOST_CLUSTERS = 5

_NEIGHBOURS = 15
_SMALLEST, _SMALLEST_SHARE = 3, 0.05


def distances(blocks: Sequence[tuple[Singles, Mask]]) -> Floats:
    """Cosine distances, each over the analytes that both patients have.

    A block is standardised features x patients, zero for those without the analyte, and who has it.
    """
    products, lengths = np.zeros((2, len(blocks[0][1]), len(blocks[0][1])))
    for values, present in blocks:
        gram = values.T @ values
        products += gram
        lengths += np.outer(np.diag(gram), present)
    scale = np.sqrt(lengths * lengths.T)
    apart = np.clip(1 - products / np.where(scale > 0, scale, np.inf), 0, 2)
    apart = (apart + apart.T) / 2
    np.fill_diagonal(apart, 0)
    return np.asarray(apart)


def embed(apart: Floats, seed: int) -> Floats:
    """UMAP (McInnes et al., 2018). Given distances, it compiles no neighbour search."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of features that are not used here
        from umap import UMAP  # slow to import

        neighbours = min(_NEIGHBOURS, max(3, len(apart) // 4))
        mapper = UMAP(neighbours, metric="precomputed", random_state=seed, n_jobs=1)
        return np.asarray(mapper.fit_transform(apart), dtype=float)


def clusters_of(points: Floats) -> Indices:
    """Ward's, in the number with the best silhouette and no tiny cluster; 1 is the largest."""
    tree, least = linkage(points, "ward"), max(_SMALLEST, _SMALLEST_SHARE * len(points))
    cuts = [fcluster(tree, k, "maxclust").astype(np.intp) - 1 for k in range(2, MOST_CLUSTERS + 1)]
    usable = [cut for cut in cuts if cut.any() and np.bincount(cut).min() >= least] or cuts[:1]
    best = max(usable, key=lambda cut: silhouette(points, cut, "euclidean"))
    return np.asarray(np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best] + 1)


def silhouette(values: Floats, clusters: Indices, metric: str = "precomputed") -> float:
    return float(silhouette_score(values, clusters, metric=metric)) if np.ptp(clusters) else np.nan
