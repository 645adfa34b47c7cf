"""One run of each clustering method, at every rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.spatial.distance import squareform

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.nmf import Factorisation, Reals, in_strips
from moltwin.subtyping.profiles import side_by_side
from moltwin.subtyping.reading import Reading
from moltwin.subtyping.structure import components
from moltwin.tasks import derive_seed, stop_if_cancelled

ABSENT = -1  # the label of a patient who was not drawn

MOST_STEPS, CALM_STEPS, RESAMPLED = 1000, 100, 0.8
_STEPS_PER_CHECK = 10
_RESTLESS = 0.005  # the share of patients who may change cluster in a calm spell
_MOST_COMPONENTS = 20
_NEIGHBOURS, _WIDTH, _FUSION_ROUNDS = 20, 0.5, 20


class Method(Protocol):
    @property
    def nbytes(self) -> int: ...

    def cost(self, ranks: Sequence[int]) -> float:
        """Of one run, in rough milliseconds."""

    def run(self, ranks: Sequence[int], seed: int) -> Indices:
        """Ranks x patients labels."""


@dataclass(frozen=True, eq=False)
class Nmf:
    """KL-NMF of a non-negative matrix, from a random start."""

    strips: Reals
    features: int

    @classmethod
    def of(cls, matrix: Singles) -> "Nmf":
        return cls(in_strips(matrix / matrix.mean()), len(matrix))

    @property
    def nbytes(self) -> int:
        return self.strips.nbytes

    def cost(self, ranks: Sequence[int]) -> float:
        return 5e-5 * self.strips.size * sum(1 + rank / 2 for rank in ranks)

    def run(self, ranks: Sequence[int], seed: int) -> Indices:
        return np.array([self.factorise(rank, seed).clusters() for rank in ranks])

    def factorise(self, rank: int, seed: int) -> Factorisation:
        """Update until the clusters have settled."""
        rng, n = np.random.default_rng(derive_seed(seed, rank)), self.strips.shape[1]
        w, h = rng.random((self.features, rank), np.float32), rng.random((rank, n), np.float32)
        fit, settled, since = Factorisation(self.strips, w, h), np.full(n, ABSENT), 0
        for done in range(_STEPS_PER_CHECK, MOST_STEPS + 1, _STEPS_PER_CHECK):
            stop_if_cancelled()
            fit.advance(_STEPS_PER_CHECK)
            if np.count_nonzero((clusters := fit.clusters()) != settled) > _RESTLESS * n:
                settled, since = clusters, done
            elif done - since >= CALM_STEPS:
                break
        return fit


def _squared_distances(points: Floats) -> Floats:
    products = points @ points.T
    lengths = products.diagonal()
    return np.asarray((lengths[:, None] + lengths - 2 * products).clip(0))


def means_of(points: Floats, labels: Indices, count: int) -> Floats:
    members = labels == np.arange(count)[:, None]
    return np.asarray(members @ points / np.maximum(members.sum(axis=1), 1)[:, None])


def k_means(points: Floats, ranks: Sequence[int]) -> Indices:
    """Lloyd's algorithm from Ward's tree, which finds small clusters that random starts miss."""
    tree = linkage(np.sqrt(squareform(_squared_distances(points), checks=False)), "ward")
    found = []
    for rank in ranks:
        labels = fcluster(tree, rank, "maxclust").astype(np.intp) - 1
        for _ in range(100):
            centres = means_of(points, labels, rank)
            nearest = np.argmax(points @ centres.T - np.square(centres).sum(axis=1) / 2, axis=1)
            if np.array_equal(nearest, labels):
                break
            labels = nearest
        found.append(labels)
    return np.array(found)


def _draw(n: int, ranks: Sequence[int], seed: int) -> tuple[Indices, Indices]:
    """Some of the patients, and labels for all that are still to be filled in."""
    drawn = np.random.default_rng(seed).permutation(n)[: round(RESAMPLED * n)]
    return drawn, np.full((len(ranks), n), ABSENT)


@dataclass(frozen=True, eq=False)
class Resampling:
    """k-means on a random share of the patients (Monti et al., Mach Learn 2003)."""

    points: Floats

    @property
    def nbytes(self) -> int:
        return self.points.nbytes

    def cost(self, ranks: Sequence[int]) -> float:
        return len(ranks) + 2e-5 * len(self.points) ** 2

    def run(self, ranks: Sequence[int], seed: int) -> Indices:
        drawn, labels = _draw(len(self.points), ranks, seed)
        labels[:, drawn] = k_means(self.points[drawn], ranks)
        return labels


def _transitions(weights: Singles) -> Singles:
    """Half of each patient's weight on themselves, and half spread over the others."""
    others = weights.copy()
    np.fill_diagonal(others, 0)
    others /= 2 * others.sum(axis=1, keepdims=True)
    np.fill_diagonal(others, 0.5)
    return (others + others.T) / 2


def _network(distances: Singles, neighbours: int) -> tuple[Singles, sparse.csr_array]:
    """All the patients' similarities, and those to each one's nearest neighbours."""
    nearest = np.argpartition(distances, neighbours, axis=1)[:, : neighbours + 1]
    reach = np.take_along_axis(distances, nearest, axis=1).sum(axis=1) / neighbours
    scale = _WIDTH * (reach[:, None] + reach + distances) / 3 + 1e-12
    similar = np.exp(-np.square(distances / scale) / 2) / (scale / scale.mean() + 1e-3)
    weights = np.take_along_axis(similar, nearest, axis=1)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, weights.size + 1, neighbours + 1)
    local = sparse.csr_array((weights.ravel(), nearest.ravel(), starts), shape=similar.shape)
    return _transitions(similar), local


def fuse(distances: Sequence[Singles]) -> Singles:
    """Each analyte's network takes in the others', along its own nearest neighbours."""
    neighbours = int(np.clip(len(distances[0]) // 10, 3, _NEIGHBOURS))
    networks, local = zip(*(_network(d, neighbours) for d in distances), strict=True)
    if len(networks) == 1:  # nothing to fuse with, but one round still clears weak links
        return _transitions(local[0] @ (local[0] @ networks[0]).T)
    for _ in range(_FUSION_ROUNDS):
        total = sum(networks)
        others = [(total - own) / (len(networks) - 1) for own in networks]
        networks = tuple(_transitions(s @ (s @ o).T) for s, o in zip(local, others, strict=True))
    return np.asarray(np.mean(networks, axis=0))


@dataclass(frozen=True, eq=False)
class Fusion:
    """Spectral clusters of a random share's fused network (Wang et al., Nat Methods 2014)."""

    distances: list[Singles]

    @property
    def nbytes(self) -> int:
        return sum(distances.nbytes for distances in self.distances)

    def cost(self, ranks: Sequence[int]) -> float:
        return 2 * len(ranks) + 5e-5 * self.nbytes

    def run(self, ranks: Sequence[int], seed: int) -> Indices:
        drawn, labels = _draw(len(self.distances[0]), ranks, seed)
        network = fuse([distances[np.ix_(drawn, drawn)] for distances in self.distances])
        np.fill_diagonal(network, 0)
        roots, n = np.sqrt(network.sum(axis=1)), len(drawn)
        _, vectors = eigh(network / np.outer(roots, roots), subset_by_index=(n - max(ranks), n - 1))
        for row, rank in enumerate(ranks):
            points = vectors[:, -rank:].astype(float)
            points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
            labels[row, drawn] = k_means(points, [rank])[0]
        return labels


def method_for(name: str, blocks: list[Singles], reading: Reading) -> Method:
    """`blocks` are centred features x patients, one for each analyte."""
    if name == "nmf":
        return Nmf.of(reading.non_negative(blocks))
    if name == "consensus":
        return Resampling(components(side_by_side(blocks), _MOST_COMPONENTS))
    # As in the authors' code, the kernel reads squared distances.
    squares = [_squared_distances(side_by_side([block]).T.astype(float)) for block in blocks]
    return Fusion([square.astype(np.float32) for square in squares])
