"""Working on long tables by their categories, which are far fewer than their rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals


def each(column: pd.Series, meaning: Callable[[str], Any], dtype: type = bool) -> NDArray[Any]:
    """The meaning of every cell of a categorical column, worked out once for each category."""
    meanings: NDArray[Any] = np.array([meaning(text) for text in column.cat.categories], dtype)
    return meanings[column.cat.codes.to_numpy()]


def renamed(column: pd.Series, rename: Callable[[str], str]) -> pd.Series:
    """A categorical column with new names for its categories, which may merge."""
    names = np.array([rename(text) for text in column.cat.categories], dtype=object)
    recoding, distinct = pd.factorize(names)
    old = column.cat.codes.to_numpy()
    codes = recoding.astype(old.dtype)[old]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct)), column.index)


def constant(text: str, rows: pd.Index) -> pd.Series:
    return pd.Series(
        pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([text])), rows
    )


def present(column: pd.Series) -> list[str]:
    """The categories in use, sorted."""
    used = np.zeros(len(column.cat.categories), dtype=bool)
    used[column.cat.codes.to_numpy()] = True
    return sorted(column.cat.categories[used])


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables with the same columns, end to end, with their categories kept."""
    filled = [table for table in tables if len(table)] or list(tables[:1])
    if len(filled) == 1:
        return filled[0]
    columns = {}
    for name, dtype in filled[0].dtypes.items():
        join: Any = union_categoricals if dtype == "category" else np.concatenate
        columns[name] = join([table[name] for table in filled])
    return pd.DataFrame(columns)


def tally(
    rows: pd.Series, columns: pd.Series, samples: Sequence[str], values: Any = 1.0
) -> pd.DataFrame:
    """Samples x the categories of `columns`, holding the sum of each pair's values, or zero."""
    index, features = (pd.Index(names, dtype=object) for names in ([*samples], present(columns)))
    at = [
        names.get_indexer(column.cat.categories).astype(np.int32)[column.cat.codes.to_numpy()]
        for names, column in ((index, rows), (features, columns))
    ]
    totals = np.zeros((len(index), len(features)))
    np.add.at(totals.reshape(-1), at[0] * np.int64(len(features)) + at[1], values)
    return pd.DataFrame(totals, index, features, copy=False)
