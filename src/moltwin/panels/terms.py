"""What a panel is chosen from: the columns that can be measured, and a fold's terms in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.cohort import CLINICAL
from moltwin.models.design import Matrix, has
from moltwin.models.survival.fusion import FusionRule
from moltwin.models.survival.fusion_learners import (
    ClinicalLearner,
    Learners,
    MolecularLearners,
    Ranking,
)
from moltwin.prepare.readings import Levels
from moltwin.prognosis.problem import Combination, Fold, Problem

Column = tuple[str, str]  # an analyte, and a column of its table

_MOST_PLAIN = 30
_SQUARE_SCALE = 0.5**0.5  # gives a normal feature's square a variance of one
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The study's `columns`, which tasks name by their place here."""

    problem: Problem
    analytes: Combination
    columns: list[Column]
    forced: Mask
    barred: Mask

    @property
    def nbytes(self) -> int:
        return self.problem.nbytes

    @cached_property
    def places(self) -> dict[Column, int]:
        return {column: place for place, column in enumerate(self.columns)}

    @cached_property
    def _numeric(self) -> dict[str, list[int]]:
        readings = self.problem.readings
        return {a: [self.places[a, name] for name in readings[a].names] for a in self.analytes}

    def places_of(self, analyte: str, levels: Levels) -> Indices:
        """The column behind each row of an analyte's expanded readings."""
        indicators = [self.places[analyte, name] for name, own in levels.items() for _ in own]
        return np.array(self._numeric[analyte] + indicators, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Terms:
    """A fold's features as a panel reads them, for all its patients: zero if the analyte is absent.

    Assays give ranks. Clinical features are as they are, and those of a short table, which
    are `plain`, may have a second term for their square. Each term has its `row` in the fold's
    matrix, and its `column` in the catalogue. A `block` that is used needs its `references` too.
    """

    fold: Fold
    values: Singles
    row: Indices
    column: Indices
    block: Indices
    plain: Mask
    references: list[Indices]
    rankings: dict[int, Ranking]

    @classmethod
    def of(cls, catalogue: Catalogue, fold: Fold, quantiles: Floats) -> Self:
        matrix = fold.matrix
        parts = np.split(matrix.values, np.cumsum([len(rows) for rows in matrix.blocks])[:-1])
        rankings, references = {}, []
        column, plain = np.zeros(len(matrix.values), np.intp), np.zeros(len(matrix.values), bool)
        for (name, preparation), rows in zip(fold.preparations.items(), matrix.blocks, strict=True):
            references.append(rows[:0])
            if name not in catalogue.analytes or not len(rows):
                continue
            block, present = fold.blocks[name], matrix.present(fold.blocks[name])
            places = catalogue.places_of(name, preparation.levels)
            column[rows] = places[preparation.scaling.kept]
            references[block] = places[preparation.conversion.reference]
            if matrix.kinds[block] == CLINICAL:
                plain[rows] = len(rows) <= _MOST_PLAIN
            else:
                assayed = np.flatnonzero(present[: matrix.n_train])
                rankings[block] = Ranking.of(parts[block].take(assayed, axis=1), quantiles)
                parts[block] = rankings[block].apply(matrix.values, rows)
                parts[block][:, ~present] = 0
        block_of = np.repeat(np.arange(len(matrix.blocks)), [len(rows) for rows in matrix.blocks])
        values, curved = matrix.values, np.flatnonzero(plain)
        curved = curved[[len(np.unique(values[row, : matrix.n_train])) > 3 for row in curved]]
        squares = np.clip(values[curved], *_limits(matrix, curved)[:, :, None]) ** 2 - 1
        for square, own in zip(squares, block_of[curved], strict=True):
            square *= _SQUARE_SCALE * matrix.present(own)
        values = np.concatenate([*parts, squares.astype(np.float32)])
        row = np.concatenate([np.arange(len(column)), curved])
        return cls(fold, values, row, column[row], block_of[row], plain[row], references, rankings)

    @cached_property
    def overhead(self) -> Indices:
        return np.array([len(columns) for columns in self.references], dtype=np.intp)

    def sizes(self, order: Indices) -> Indices:
        """The columns to measure for the first term of `order`, the first two, and so on."""
        added = np.zeros(len(order), dtype=np.intp)
        added[np.unique(self.column[order], return_index=True)[1]] = 1
        blocks, first = np.unique(self.block[order], return_index=True)
        added[first] += self.overhead[blocks]
        return added.cumsum()

    def measured(self, used: Indices) -> Indices:
        """Every column that these terms need."""
        references = [self.references[block] for block in np.unique(self.block[used])]
        return np.unique(np.concatenate([self.column[used], *references]))

    def rule(self, used: Indices, coef: Floats) -> FusionRule:
        """The weighted sum of these terms, as a rule on the fold's matrix."""
        matrix, learners, variances, usual_doubt = self.fold.matrix, [], [], 0.0
        for block in np.unique(self.block[used]):
            own = self.block[used] == block
            learners.append(self._learners(block, used[own], coef[own]))
            present = has(matrix.values, self.row[used[own]])
            part = (coef[own] @ self.values[used[own]])[present]
            variances.append(max(float(part @ part) / len(part), _LEAST_VARIANCE))
            usual_doubt += variances[-1] * float(1 - present.mean())
        # With no covariance between the parts, an absent analyte adds nothing, as in training.
        return FusionRule(np.unique(self.row[used]), learners, np.diag(variances), usual_doubt)

    def _learners(self, block: int, used: Indices, coef: Floats) -> Learners:
        matrix = self.fold.matrix
        rows, places = np.unique(self.row[used], return_inverse=True)
        squared, zeros = used >= len(matrix.values), np.zeros(len(rows))
        linear, square = both = np.zeros((2, len(rows)))
        both[squared.astype(int), places] = coef
        if block not in self.rankings:
            return ClinicalLearner(linear, _SQUARE_SCALE * square, _limits(matrix, rows), zeros)
        whole, own = self.rankings[block], rows - matrix.blocks[block][0]
        ranking = Ranking(whole.knots[own], whole.mean[own], whole.scale[own])
        return MolecularLearners(ranking, zeros, zeros, linear)


def _limits(matrix: Matrix, rows: Indices) -> Floats:
    training = matrix.values[rows, : matrix.n_train].astype(float)
    return np.stack([training.min(axis=1), training.max(axis=1)])
