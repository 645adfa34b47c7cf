"""What models train on: views of one fold's matrix, which share its costly by-products."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Codes, Floats, Indices, Mask, Singles
from moltwin.kernels.linear import gather, submatrix
from moltwin.kernels.ranks import rank_codes
from moltwin.tasks import strips
from moltwin.tasks.strips import by_strip

T = TypeVar("T")

_CHUNK = 4096  # features handled at a time, which bounds temporary memory
_RECENT_FITS = 48
_LEAST_LEFT = 0.1


class Memo(dict[Hashable, Any]):
    """Values computed on first use. Unlike `cached_property`, it takes no lock across threads."""

    def recall(self, key: Hashable, compute: Callable[[], T], limit: int | None = None) -> T:
        if key not in self:
            if limit is not None and len(self) >= limit:
                del self[next(iter(self))]
            self[key] = compute()
        value: T = self[key]
        return value


def has(values: Singles, columns: Indices) -> Mask:
    """Who has the analyte in these columns: a patient who lacks it is zero in all of them."""
    shape = len(columns), values.shape[1]
    parts = by_strip(lambda part: values[columns[part]].any(axis=0), shape)
    return np.asarray(np.any(parts, axis=0))


class Matrix:
    """Features x patients, training patients first, with the features in one block per analyte.

    `kinds` are the blocks' analyte kinds. `values * spread + centre` is the scale as measured.
    `fill` writes a block's values into the array given.
    """

    def __init__(
        self,
        values: Singles,
        n_train: int,
        widths: Sequence[int] | None = None,
        kinds: Sequence[str] | None = None,
        centre: Floats | None = None,
        spread: Floats | None = None,
        fill: Callable[[int, Singles], object] | None = None,
    ) -> None:
        self.values, self.n_train = values, n_train
        edges = accumulate([len(values)] if widths is None else widths, initial=0)
        self.blocks = [np.arange(start, stop) for start, stop in pairwise(edges)]
        self.kinds = list(kinds or ["other"] * len(self.blocks))
        self.centre = np.zeros(len(values)) if centre is None else centre
        self.spread = np.ones(len(values)) if spread is None else spread
        self._fill, self._memo, self._recent = fill, Memo(), Memo()
        if fill:
            for block in range(len(self.blocks)):
                fill(block, self._values_of(block))

    def _values_of(self, block: int) -> Singles:
        return self.values[self.blocks[block][:1].sum() :][: len(self.blocks[block])]

    @contextmanager
    def scratch(self, block: int, patients: Indices) -> Iterator[Singles]:
        """A block's values for these patients, which may be changed.

        A large block gives up its own memory, so it must not be read until it is filled again.
        """
        own = self._values_of(block)
        refill = self._fill if own.size >= strips.LARGE else None
        try:
            yield strips.taken(own, patients, in_place=bool(refill))
        finally:
            if refill:
                refill(block, own)

    def columns_of_kind(self, kind: str) -> Indices:
        alike = [block for block, own in zip(self.blocks, self.kinds, strict=True) if own == kind]
        return np.concatenate([np.empty(0, dtype=np.intp), *alike])

    def present(self, block: int) -> Mask:
        """Who has this analyte."""
        return self._memo.recall(("present", block), lambda: has(self.values, self.blocks[block]))

    def gram_of(self, columns: Indices, *, rough: bool = False) -> Floats:
        """The dot products of all patients over these features; if `rough`, to six digits."""

        def products(start: int) -> NDArray[Any]:
            own = columns[start : start + _CHUNK]
            chunk = self.values[own] if rough else gather(self.values, own)
            return np.asarray(chunk.T @ chunk)

        total: Floats = reduce(np.add, map(products, range(0, max(1, len(columns)), _CHUNK)))
        return total.astype(float, copy=False)

    def block_gram(self, block: int) -> Floats:
        return self._memo.recall(block, lambda: self.gram_of(self.blocks[block]))

    def codes(self) -> tuple[Codes, Codes]:
        """Each training value's rank within its feature, and each feature's highest rank."""
        return self._memo.recall("codes", self._rank)

    def _rank(self) -> tuple[Codes, Codes]:
        codes = np.empty((len(self.values), self.n_train), dtype=np.uint8)
        top = np.empty(len(self.values), dtype=np.uint8)

        def rank(part: slice) -> None:
            order = np.argsort(self.values[part, : self.n_train], axis=1)
            rank_codes(self.values[part], order, codes[part], top[part])

        by_strip(rank, codes.shape)
        return codes, top

    def reuse_fit(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self._recent.recall(key, compute, _RECENT_FITS)


@dataclass(eq=False, slots=True)
class Design:
    """Some of a matrix's training patients and features, with their 0/1 labels and weights.

    For time to event, the labels mark the events, and the rows are in order of rising `time`.
    """

    matrix: Matrix
    rows: Indices
    labels: Floats
    weights: Floats  # with a mean of one
    columns: Indices
    blocks: tuple[int, ...] | None  # set where `columns` are exactly these blocks
    seed: int
    time: Floats
    memo: Memo = field(default_factory=Memo)

    @classmethod
    def of_blocks(
        cls,
        matrix: Matrix,
        blocks: tuple[int, ...],
        rows: Indices,
        labels: Floats,
        weights: Floats,
        seed: int,
        time: Floats | None = None,
    ) -> Self:
        columns = np.concatenate([matrix.blocks[block] for block in blocks])
        weights = weights * (len(rows) / weights.sum())
        time = np.zeros(len(rows)) if time is None else time
        return cls(matrix, rows, labels, weights, columns, blocks, seed, time)

    @property
    def signs(self) -> Floats:
        return 2 * self.labels - 1

    @property
    def is_wide(self) -> bool:
        """Whether working with patients' dot products is cheaper than with the features."""
        return 2 * len(self.columns) >= len(self.rows)

    def gram(self) -> Floats:
        """The dot products of all the matrix's patients. Over whole blocks they simply add."""

        def compute() -> Floats:
            if "wider" in self.memo:
                wider, dropped = self.memo.pop("wider")
                rest: Floats = wider - self.matrix.gram_of(dropped, rough=True)
                # Dropping far larger features would leave little but their rounding.
                if (rest.diagonal() >= _LEAST_LEFT * wider.diagonal()).all():
                    return rest
            if self.blocks is None:
                return self.matrix.gram_of(self.columns)
            total: Floats = reduce(np.add, map(self.matrix.block_gram, self.blocks))
            return total

        return self.memo.recall("gram", compute)

    def among_rows(self, gram: Floats) -> Floats:
        return submatrix(gram, self.rows, self.rows)

    def basis(self) -> Floats:
        """These patients' Gram matrix if the design is wide, and otherwise their features."""
        return self.memo.recall(
            "basis", lambda: self.among_rows(self.gram()) if self.is_wide else self.features()
        )

    def features(self) -> Floats:
        return gather(self.matrix.values, self.columns).take(self.rows, axis=1)

    def take_patients(self, positions: Indices, seed: int) -> Self:
        weights = self.weights[positions]
        return replace(
            self,
            rows=self.rows[positions],
            labels=self.labels[positions],
            weights=weights * (len(weights) / weights.sum()),
            seed=seed,
            time=self.time[positions],
            memo=Memo({"gram": self.memo["gram"]} if "gram" in self.memo else {}),
        )

    def with_blocks(self, blocks: tuple[int, ...]) -> Self:
        columns = np.concatenate([self.matrix.blocks[block] for block in blocks])
        return replace(self, columns=columns, blocks=blocks, memo=Memo())

    def with_columns(self, columns: Indices) -> Self:
        # Elimination calls this so often that `replace` would be felt.
        patients = self.rows, self.labels, self.weights
        return type(self)(self.matrix, *patients, columns, None, self.seed, self.time)

    def keeping(self, kept: Mask) -> Self:
        """Drop some columns. If they are few, the Gram matrix is found by subtraction."""
        narrower = self.with_columns(self.columns.compress(kept))
        if "gram" in self.memo and 2 * len(narrower.columns) > len(self.columns):
            narrower.memo["wider"] = self.memo["gram"], self.columns.compress(~kept)
        return narrower
