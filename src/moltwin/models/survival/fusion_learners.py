"""What late fusion learns from one analyte alone: a broad score and a sparse one.

Training patients get scores from fits that left them out, so that the learners can be weighed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.linear import combine_features, gather
from moltwin.kernels.quantiles import combine_squares, rank_by_knots
from moltwin.models.design import Design, Matrix
from moltwin.models.survival.cox_boost import Boosting
from moltwin.models.survival.ridge import ridge_with_held_out
from moltwin.models.survival.tuning import inner_folds
from moltwin.storage.objects import require, storable
from moltwin.tasks.strips import by_row, by_strip, spread

# Prior variances of the log hazard: for each clinical term, and for a whole analyte.
_ORDERED, _INDICATOR, _SQUARE, _CLINICAL = 0.1, 0.02, 0.01, 0.6
_MOLECULAR, _FULL_WIDTH = 2.0, 1600  # a narrower analyte gets less, or it would overfit

WIDE_CLINICAL = "wide clinical"
_MOST_CLINICAL_TERMS = 30  # beyond this, the few that matter must be looked for

_BAGS, _STEP_SIZE, _MOLECULAR_STEPS, _CLINICAL_STEPS = 5, 0.1, 25, 50
_KNOTS = 17
_LINEAR = 0.5  # ranks alone are blind to a feature that a platform moves out of the training range
_REACH = 5  # standard deviations, for values that no preparation has clipped
_SHORTEST = 0.05  # a squared length, relative to the mean, below which it is not divided out
_PATIENTS_AT_ONCE = 64
_MOST_FOR_EXACT, _SUMS = 1024, 256


@storable("clinical_learner")
@dataclass(frozen=True, eq=False)
class ClinicalLearner:
    """A Cox model in each term and its square, and for a wide table a `sparse` one as well."""

    linear: Floats
    square: Floats
    limits: Floats  # low and high x terms; a square does not grow beyond them
    sparse: Floats

    def check(self) -> None:
        require(self.linear.ndim == 1 and self.linear.shape == self.square.shape, "terms")
        require(self.sparse.shape == self.linear.shape, "terms")
        require(self.limits.shape == (2, len(self.linear)), "limits")

    @property
    def importance(self) -> Floats:
        sizes: Floats = np.hypot(self.linear + self.sparse, np.sqrt(2) * self.square)
        return sizes

    def weighted(self, weights: Floats) -> Self:
        broad, sparse = weights
        return type(self)(
            broad * self.linear, broad * self.square, self.limits, sparse * self.sparse
        )

    def _broad(self, terms: Floats) -> Floats:
        squares = np.clip(terms, *self.limits[:, :, None]) ** 2 - 1
        parts: Floats = self.linear[:, None] * terms + self.square[:, None] * squares
        return parts

    def scores(self, values: Singles, columns: Indices) -> Floats:
        parts = self._broad(gather(values, columns))
        broad = parts.cumsum(axis=0)[-1]  # unlike a sum, in the same order for any batch
        return np.stack([broad, combine_features(values, columns, self.sparse)])

    def terms(self, values: Singles, columns: Indices) -> Floats:
        """Columns x patients, which add up to the two scores together."""
        terms = gather(values, columns)
        return self._broad(terms) + self.sparse[:, None] * terms


@storable("ranking")
@dataclass(frozen=True, eq=False)
class Ranking:
    """Each feature's standardised rank in training, mixed with a `linear` share of itself."""

    knots: Singles
    mean: Singles
    scale: Singles
    linear: float = 0.0

    def check(self) -> None:
        require(self.knots.ndim == 2, "knots")
        require(self.mean.shape == self.scale.shape == self.knots.shape[:1], "ranks")

    @classmethod
    def of(cls, training: Singles, quantiles: Floats | None = None) -> Self:
        """Ranks rise by equal steps from each of the `quantiles`, which by default are even."""
        last = training.shape[1] - 1
        places = np.linspace(0, last, _KNOTS) if quantiles is None else last * quantiles
        knots = np.sort(training, axis=1).take(places.round().astype(int), axis=1)
        ranks = rank_by_knots(training, np.arange(len(training)), knots)
        sd = ranks.std(axis=1)
        scale = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
        return cls(knots, ranks.mean(axis=1), scale)

    def apply(self, values: Singles, columns: Indices) -> Singles:
        ranks = rank_by_knots(values, columns, self.knots)
        ranks -= self.mean[:, None]
        ranks *= self.scale[:, None] * np.float32(1 - self.linear)
        if self.linear:
            ranks += np.float32(self.linear) * values[columns].clip(-_REACH, _REACH)
        return ranks


@storable("molecular_learners")
@dataclass(frozen=True, eq=False)
class MolecularLearners:
    """Two linear scores of the ranks: a `broad` one for faint, shared signal, and a `sparse` one.

    The broad score is divided by the length of the patient's profile, so that an unusual sample
    gets no extreme score for being unusual. `emphasis` weighs the features in that length.
    """

    ranking: Ranking
    emphasis: Floats
    broad: Floats
    sparse: Floats

    def check(self) -> None:
        shapes = {part.shape for part in (self.emphasis, self.broad, self.sparse)}
        require(shapes == {self.ranking.mean.shape} and (self.emphasis >= 0).all(), "learners")

    @property
    def importance(self) -> Floats:
        return np.abs(self.broad + self.sparse)

    def weighted(self, weights: Floats) -> Self:
        broad, sparse = weights[0] * self.broad, weights[1] * self.sparse
        return type(self)(self.ranking, self.emphasis, broad, sparse)

    def scores(self, values: Singles, columns: Indices) -> Floats:
        each = np.arange(len(columns))

        def of(patients: slice) -> Floats:
            ranks = self.ranking.apply(np.ascontiguousarray(values[columns, patients]), each)
            broad = combine_features(ranks, each, self.broad) / _lengths(ranks, self.emphasis)
            return np.stack([broad, combine_features(ranks, each, self.sparse)])

        return np.hstack(by_strip(of, (values.shape[1], len(columns)), _PATIENTS_AT_ONCE))

    def terms(self, values: Singles, columns: Indices) -> Floats:
        """Columns x patients, which add up to the two scores together."""
        ranks = self.ranking.apply(values, columns)
        return ranks * (self.broad[:, None] / _lengths(ranks, self.emphasis) + self.sparse[:, None])


Learners = ClinicalLearner | MolecularLearners


@dataclass(frozen=True, eq=False)
class Learned:
    """`scores` is learners x all the matrix's patients, and is zero where not `present`."""

    learners: Learners
    scores: Floats
    present: Mask
    kind: str


def learn(design: Design, block: int) -> Learned:
    """From the design of that block alone, which holds only patients who have it."""
    matrix, width = design.matrix, len(design.columns)
    present, kind = matrix.present(block), matrix.kinds[block]
    learners: Learners
    if kind == "clinical":
        kind = WIDE_CLINICAL if width > _MOST_CLINICAL_TERMS else kind
        learners, held_out = _clinical(design, kind == WIDE_CLINICAL)
    else:
        with matrix.scratch(block, design.rows) as values:
            learners, held_out = _molecular(design, values)
    scores, others = np.zeros((2, len(present))), np.setdiff1d(np.flatnonzero(present), design.rows)
    scores[:, design.rows] = held_out

    def score(part: slice) -> None:
        own = matrix.values[np.ix_(design.columns, others[part])]
        scores[:, others[part]] = learners.scores(own, np.arange(width))

    by_strip(score, (len(others), width), _PATIENTS_AT_ONCE)
    return Learned(learners, scores, present, kind)


def _clinical(design: Design, wide: bool) -> tuple[ClinicalLearner, Floats]:
    terms = design.features()
    limits = np.stack([terms.min(axis=1), terms.max(axis=1)])
    ordered = np.asarray(((terms > limits[0, :, None]) & (terms < limits[1, :, None])).any(axis=1))
    variances = np.where(ordered, _ORDERED, _INDICATOR)
    share = min(1.0, _CLINICAL / variances.sum())
    roots = np.sqrt(share * np.append(variances, np.full(ordered.sum(), _SQUARE)))
    features = np.concatenate([terms, terms[ordered] ** 2 - 1]) * roots[:, None]
    coef, held_out = ridge_with_held_out(features, design.time, design.labels)
    linear, square = np.split(coef * roots, [len(terms)])
    squares = np.zeros(len(terms))
    squares[ordered] = square
    sparse, sparse_held_out = np.zeros(len(terms)), np.zeros(len(held_out))
    if wide:
        sparse, sparse_held_out = _bagged_boosting(
            design, terms.astype(np.float32), _CLINICAL_STEPS
        )
    return ClinicalLearner(linear, squares, limits, sparse), np.stack([held_out, sparse_held_out])


def _rank_in_place(training: Singles) -> Ranking:
    def rank(part: slice) -> Ranking:
        own = replace(Ranking.of(training[part]), linear=_LINEAR)
        training[part] = own.apply(training[part], np.arange(len(own.mean)))
        return own

    parts = [(own.knots, own.mean, own.scale) for own in by_strip(rank, training.shape)]
    knots, mean, scale = map(np.concatenate, zip(*parts, strict=True))
    return Ranking(knots, mean, scale, _LINEAR)


def _molecular(design: Design, ranks: Singles) -> tuple[MolecularLearners, Floats]:
    """`ranks` arrive as the design's values, and are used up."""
    ranking = _rank_in_place(ranks)
    sparse, sparse_held_out = _bagged_boosting(design, ranks, _MOLECULAR_STEPS)

    emphasis = _emphasis(ranks)
    share = min(1.0, len(ranks) / _FULL_WIDTH) ** 0.75
    roots = np.sqrt(share * _MOLECULAR * emphasis)
    ranks /= _lengths(ranks, emphasis).astype(np.float32)
    ranks *= roots.astype(np.float32)[:, None]
    coef, held_out = ridge_with_held_out(ranks, design.time, _stress_early(design))
    gain = share**-0.4  # undoes the shrinkage in size, so that one prior suits every weight
    learners = MolecularLearners(ranking, emphasis, gain * coef * roots, sparse)
    return learners, np.stack([gain * held_out, sparse_held_out])


def _bagged_boosting(design: Design, features: Singles, steps: int) -> tuple[Floats, Floats]:
    """The mean coefficients of fits that each leave out a fold, and their scores for that fold."""
    n, folds = len(design.rows), inner_folds(design, _BAGS)
    own = Design.of_blocks(
        Matrix(features, n), (0,), np.arange(n), design.labels, design.weights, 0, design.time
    )
    free, held_out = np.zeros(len(features), dtype=bool), np.empty(n)

    def bag(fold: int) -> Floats:
        fit = Boosting(own, free, np.flatnonzero(folds != fold), _STEP_SIZE).advance(steps)
        held_out[folds == fold] = fit.all_scores()[folds == fold]
        return fit.coef

    return np.mean(spread(bag, range(folds.max() + 1)), axis=0), held_out


def _emphasis(ranks: Singles) -> Floats:
    """Each feature's share of the prior: more for one that moves with others, as biology does.

    Its company is the sum of its squared products with all features. In a large table, random
    sums of the features stand in for them, which moves a share by a few percent.
    """
    p, n = ranks.shape
    if min(p, n) > _MOST_FOR_EXACT:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (p, _SUMS))
        bands = by_strip(lambda patients: ranks[:, patients].T @ signs, (n, p), _SUMS)
        others = np.concatenate(bands)
        company = by_row(lambda rows: ((rows @ others) ** 2).sum(axis=1), ranks)
    elif p < n:
        company = ((ranks @ ranks.T) ** 2).sum(axis=1)
    else:
        gram = ranks.T @ ranks
        company = by_row(lambda rows: np.einsum("ji,ji->j", rows @ gram, rows), ranks)
    roots = np.sqrt(np.maximum(company, 0), dtype=float)
    shares: Floats = roots / (roots.sum() or 1.0)
    return shares


def _lengths(ranks: Singles, emphasis: Floats) -> Floats:
    lengths: Floats = np.sqrt(combine_squares(ranks, emphasis).clip(min=_SHORTEST))
    return lengths


def _stress_early(design: Design) -> Floats:
    """Events weighted by the root of the number at risk, as in Tarone and Ware's test."""
    at_risk = len(design.time) - np.searchsorted(design.time, design.time)
    weights: Floats = design.labels * np.sqrt(at_risk)
    return weights * float(design.labels.sum() / weights.sum())
