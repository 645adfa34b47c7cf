"""How often patients cluster together over many runs, and what that says of one rank."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import cophenet, cut_tree, leaves_list, linkage
from scipy.spatial.distance import squareform

from moltwin.arrays import Floats, Indices, Singles
from moltwin.subtyping.partitions import ABSENT


def together(runs: Indices) -> Singles:
    """From runs x patients labels, the share of the runs with both in which two patients meet."""
    members = np.concatenate([runs == label for label in range(runs.max() + 1)]).astype(np.float32)
    drawn = (runs != ABSENT).astype(np.float32)
    shares = members.T @ members / np.maximum(drawn.T @ drawn, 1)
    np.fill_diagonal(shares, 1)
    return np.asarray(shares)


def by_size(labels: Indices) -> Indices:
    """Numbered from the largest cluster."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


@dataclass(frozen=True, eq=False)
class Consensus:
    """One rank. `labels` cut the average-linkage tree, whose `leaves` are in drawing order."""

    matrix: Singles | Floats
    labels: Indices
    leaves: Indices
    cophenetic: float

    @classmethod
    def of(cls, matrix: Singles | Floats, rank: int) -> Self:
        distances = 1 - squareform(matrix, checks=False).astype(float)
        tree = linkage(distances, "average")
        heights, cut = cophenet(tree), cut_tree(tree, [rank]).ravel()
        cophenetic = np.corrcoef(distances, heights)[0, 1] if np.ptp(heights) > 0 else 0.0
        return cls(matrix, by_size(cut), leaves_list(tree).astype(np.intp), float(cophenetic))

    @property
    def order(self) -> Indices:
        """Of the patients, cluster by cluster."""
        return self.leaves[np.argsort(self.labels[self.leaves], kind="stable")]

    @property
    def silhouettes(self) -> Floats:
        """Each patient's, with one minus the consensus as the distance."""
        members = self.labels[:, None] == np.arange(self.labels.max() + 1)
        sizes = members.sum(axis=0)
        apart = (1 - self.matrix) @ members.astype(np.float32) / np.maximum(sizes - members, 1)
        own, other = apart[members], np.where(members, np.inf, apart).min(axis=1)
        widths = (other - own) / np.maximum(np.maximum(own, other), 1e-12)
        return np.where(sizes[self.labels] > 1, widths, 0.0)

    def measures(self) -> dict[str, float]:
        return {
            "cophenetic": self.cophenetic,
            "dispersion": float(4 * np.square(self.matrix - 0.5).mean(dtype=float)),
            "silhouette": float(self.silhouettes.mean()),
        }
