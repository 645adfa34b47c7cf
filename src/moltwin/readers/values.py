"""From a grid of patients x columns to a DataFrame, each column being numbers or text."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from moltwin.arrays import Indices, Mask
from moltwin.cohort.cells import MISSING, category
from moltwin.readers.decimals import Notation, marks
from moltwin.readers.grid import Grid
from moltwin.readers.raw_table import cell_text
from moltwin.storage.tables import unguarded

_PLAIN_NUMBER = re.compile(
    r"[-+]?((?!0\d)\d++\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.I | re.A
)
_NUMERIC_SHARE = 0.7
_NARROW = 500  # a wider table stays one block of floats


class Values:
    """What the texts of a grid mean. The columns in `as_text` are never numbers."""

    def __init__(self, grid: Grid, names: list[str], as_text: Mask) -> None:
        self.grid, self.names, self.as_text = grid, names, as_text
        self.codes, used = pd.factorize(grid.codes)
        self.words = [word.strip() for word in grid.words[used]]
        is_number = np.array([bool(marks(word)) for word in self.words], dtype=bool)
        gaps = [
            not n and category(w) in ("", "-") for w, n in zip(self.words, is_number, strict=True)
        ]
        self.is_gap = np.array(gaps, dtype=bool)
        others = self._count(~is_number & ~self.is_gap)
        numbers = self._count(is_number)
        if others.any():
            numbers += len(grid.numbers) - np.isnan(grid.numbers).sum(axis=0)
        is_numeric = (numbers >= _NUMERIC_SHARE * (numbers + others)) & ~as_text
        # Only among numbers is `1,2` taken for one.
        self.number_cells = np.flatnonzero(is_numeric[grid.columns] & is_number[self.codes])

    def _count(self, of_words: Mask) -> Indices:
        return np.bincount(self.grid.columns[of_words[self.codes]], minlength=len(self.names))

    def examples(self) -> Iterator[tuple[str, str]]:
        """Each number that was left as text, with the name of a column that has it."""
        _, first = np.unique(self.codes[self.number_cells], return_index=True)
        for cell in self.number_cells[first]:
            yield self.names[self.grid.columns[cell]], self.words[self.codes[cell]]

    def frame(self, notation: Notation) -> pd.DataFrame:
        grid, codes = self.grid, self.codes.copy()
        codes[self.number_cells] += len(self.words)
        words = [*self.words, *map(notation.plain, self.words)]
        meanings = np.array([float(w) if _PLAIN_NUMBER.fullmatch(w) else np.nan for w in words])
        is_text = self.as_text.copy()
        is_text[grid.columns[(np.isnan(meanings) & ~np.tile(self.is_gap, 2))[codes]]] = True
        numbers = grid.numbers
        numbers[grid.rows, grid.columns] = meanings[codes]

        texts = numbers[:, is_text].astype(object)
        known = ~np.isnan(numbers[:, is_text])
        texts[known] = [*map(cell_text, texts[known])]
        shown = np.array(
            [np.nan if w.lower() in MISSING else unguarded(w) for w in words], dtype=object
        )
        cells = is_text[grid.columns]
        texts[grid.rows[cells], (np.cumsum(is_text) - 1)[grid.columns[cells]]] = shown[codes[cells]]

        is_whole = np.zeros_like(is_text)
        if len(self.names) <= _NARROW:
            is_whole = ((numbers == np.rint(numbers)) & (abs(numbers) < 2**53)).all(
                axis=0
            ) & ~is_text
        if not (is_text.any() or is_whole.any()):
            return pd.DataFrame(numbers, copy=False)
        is_float = ~is_text & ~is_whole
        blocks = numbers[:, is_float], numbers[:, is_whole].astype(np.int64), texts
        parts = [
            pd.DataFrame(block, columns=np.flatnonzero(columns), dtype=block.dtype)
            for block, columns in zip(blocks, (is_float, is_whole, is_text), strict=True)
        ]
        return pd.concat(parts, axis="columns").sort_index(axis="columns")
