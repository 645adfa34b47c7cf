"""Filling a grid from delimited text, block by block."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moltwin.arrays import Floats, Indices, Mask
from moltwin.cohort.cells import MISSING
from moltwin.kernels.scanning import DOUBTFUL, LINE, STRAY_QUOTE, SURE, scan
from moltwin.readers.grid import Grid, check_size, misaligned

_BLOCK = 2**20  # characters; small enough to stay in the processor's cache
_LONGEST_QUOTE = 2**23
# A written cell takes a byte at least. Short lines below a vast header would fill the memory.
_FREE_CELLS, _CELLS_PER_BYTE = 2**25, 16


def read_grid(
    stream: TextIO,
    place: Path | str,
    *,
    skip: int,
    separator: str,
    verbatim: Mask,
    wanted: Mask | None = None,
    mark: str = ".",
    limit: int | None = None,
    coded: bool = False,
) -> Grid:
    """Read the `wanted` columns of the rows after `skip` lines, up to `limit` rows.

    A `verbatim` column is all text. In the others, `NA` and the like count as empty. If `coded`,
    verbatim texts are not listed: their codes stand in the matrix, for `Grid.coded_column`,
    which is much quicker for a long table of text.
    """
    wanted = np.ones(len(verbatim), bool) if wanted is None else wanted
    scanner = _Scanner(place, separator, mark, verbatim, wanted, coded, skip + 1)
    rest, fault = b"", 0
    with ThreadPoolExecutor(1) as reader:
        for block in _blocks(stream, skip, reader):
            rest, fault = scanner.add(rest + block, limit)
            if scanner.n_rows == limit or fault == STRAY_QUOTE or len(rest) > _LONGEST_QUOTE:
                break
    if fault:
        raise misaligned(place, f"a quote in line {scanner.line} is not closed")
    return scanner.grid()


class _Scanner:
    """The rows read so far, and the kernel's working memory."""

    def __init__(
        self,
        place: Path | str,
        separator: str,
        mark: str,
        verbatim: Mask,
        wanted: Mask,
        coded: bool,
        line: int,
    ) -> None:
        self.place, self.mark, self.coded, self.line = place, mark, coded, line
        slots = np.where(wanted, np.cumsum(wanted) - 1, -1)
        self.dialect = ord(separator), ord(mark), slots, verbatim
        self.is_verbatim, self.width = verbatim[wanted], int(wanted.sum())
        self.numbers, self.facts = np.empty((0, self.width)), [np.empty((0, 3), int)]
        self.pool, self.offsets = np.empty(0, np.uint8), np.empty((2, 0), int)
        self.places: list[Indices] = []
        self.codes: list[Indices] = []
        self.words: list[Any] = []
        self.examples: dict[int, list[tuple[int, str]]] = {SURE: [], DOUBTFUL: []}
        self.n_rows = self.n_words = self.n_bytes = 0

    def add(self, block: bytes, limit: int | None) -> tuple[bytes, int]:
        """Returns what is left of the block, and the kernel's fault."""
        data = np.frombuffer(block, np.uint8)
        room = int(np.count_nonzero(data == ord("\n")))
        cells = self._room(room if limit is None else min(room, limit - self.n_rows), len(data))
        facts, seen = np.empty((len(cells), 3), int), np.full(DOUBTFUL + 1, -1)
        ends, places = self.offsets
        done, lines, rows, n_texts, fault = scan(
            data, *self.dialect, cells, facts, self.pool, ends, places, seen
        )
        buffers = pa.py_buffer(ends), pa.py_buffer(self.pool)
        texts = pa.LargeStringArray.from_buffers(n_texts, *buffers)
        self._add_texts(texts.dictionary_encode(), places[:n_texts], cells)
        for kind, example in self.examples.items():
            if not example and seen[kind] >= 0:
                value = cells.flat[seen[kind]]
                spelt = f"{value:.3f}" if kind == DOUBTFUL else str(value)
                example.append((int(seen[kind] % self.width), spelt.replace(".", self.mark)))
        facts[:, LINE] += self.line
        self.facts.append(facts[:rows])
        self.n_rows, self.line = self.n_rows + rows, self.line + lines
        self.n_bytes += done
        return block[done:], fault

    def _room(self, rows: int, n_bytes: int) -> Floats:
        total = self.n_rows + rows
        check_size(self.line + rows, 0, self.place)
        check_size(total, self.width, self.place)
        if total * self.width > _FREE_CELLS + _CELLS_PER_BYTE * (self.n_bytes + n_bytes):
            raise misaligned(self.place, f"most lines have far fewer than {self.width:,} cells")
        self.numbers.resize((total, self.width), refcheck=False)  # in place, with no copy
        if n_bytes > len(self.pool):  # a text takes two bytes at least
            self.pool = np.empty(2 * n_bytes, np.uint8)
            self.offsets = np.zeros((2, n_bytes + 2), int)
        return self.numbers[self.n_rows : total]

    def _add_texts(self, texts: Any, places: Indices, cells: Floats) -> None:
        own, is_verbatim = texts.indices.to_numpy(), np.tile(self.is_verbatim, len(cells))[places]
        listed = ~is_verbatim
        if listed.any():
            absent = pc.is_in(
                pc.ascii_lower(texts.dictionary), pa.array(MISSING, pa.large_string())
            )
            listed &= ~absent.to_numpy(zero_copy_only=False)[own]
        if self.coded:
            cells.ravel()[places] = np.where(is_verbatim, own + self.n_words, np.nan)
        else:
            listed |= is_verbatim
        self.places.append(places[listed] + self.n_rows * self.width)
        self.codes.append(own[listed] + self.n_words)
        self.words.append(texts.dictionary)
        self.n_words += len(texts.dictionary)

    def grid(self) -> Grid:
        return Grid.of(
            self.numbers[: self.n_rows], self.places, self.words, self.codes,
            facts=np.concatenate(self.facts), sure=self.examples[SURE],
            doubtful=self.examples[DOUBTFUL],
        )  # fmt: skip


def _blocks(stream: TextIO, skip: int, reader: Executor) -> Iterator[bytes]:
    """Whole lines, each with its newline. One block is unpacked while the last is scanned."""

    def read() -> bytes:
        text, last = stream.read(_BLOCK), stream.readline()
        return (text + last + ("" if last.endswith("\n") or not text else "\n")).encode()

    for _ in range(skip):
        stream.readline()
    coming = reader.submit(read)
    while block := coming.result():
        coming = reader.submit(read)
        yield block
