"""Parquet files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from moltwin.arrays import Mask
from moltwin.errors import InputError
from moltwin.readers.grid import Grid, check_size, too_large
from moltwin.readers.layout import Layout
from moltwin.readers.raw_table import TOP_LINES, RawTable, cell_text
from moltwin.readers.text import MAX_BYTES

_TOP_CELLS = 200_000
# Beside Arrow's own errors, those from following the notes that pandas leaves in the file.
_DAMAGE = (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError)


def open_parquet(path: Path) -> RawTable:
    table = read_parquet(path)
    header = [cell_text(name).strip() for name in table.columns]
    if not any(header):
        raise InputError(f"{path} has no named columns. Add them, or remove it.")
    top = table.head(min(TOP_LINES, 2 + _TOP_CELLS // len(header))).to_numpy(dtype=object)

    def load(verbatim: Mask, _mark: str) -> Grid:
        numeric = np.array([dtype.kind in "fiu" for dtype in table.dtypes]) & ~verbatim
        numbers = np.full(table.shape[::-1], np.nan).T
        places, texts = [], []
        for position, (_, column) in enumerate(table.items()):
            if numeric[position]:
                numbers[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
            else:
                cells = np.array([cell_text(value).strip() for value in column], dtype=object)
                rows = np.flatnonzero(cells != "")
                places.append(rows * len(header) + position)
                texts.append(pa.array(cells[rows], pa.large_string()))
        return Grid.of(numbers, places, texts, [np.arange(sum(map(len, texts)))])

    return RawTable(str(path), Layout(",", header, [[*map(cell_text, row)] for row in top]), load)


def read_parquet(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            facts = file.metadata
            check_size(facts.num_rows, len(columns or ()) or facts.num_columns, path)
            groups = map(facts.row_group, range(facts.num_row_groups))
            if sum(group.total_byte_size for group in groups) > MAX_BYTES:
                raise too_large(path, f"{MAX_BYTES >> 30} GB, unpacked")
            cells = file.read(columns)
        # Arrow's own pool would keep gigabytes that it no longer uses, for the whole analysis.
        pa.default_memory_pool().release_unused()
        table: pd.DataFrame = cells.to_pandas(pa.system_memory_pool(), self_destruct=True)
        del cells
        pa.default_memory_pool().release_unused()
    except InputError:
        raise
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged or not Parquet ({cause}). Copy it again.") from error
    if table.index.names == [None] and table.index.dtype.kind == "i":
        return table  # row numbers
    names = [name or "" for name in table.index.names]
    return table.reset_index(names=names, allow_duplicates=True)
