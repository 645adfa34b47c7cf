"""Pathifier as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from moltwin.cohort.tables import all_numbers
from moltwin.errors import InputError, some
from moltwin.pathways.fitting import Settings, fit_whole
from moltwin.pathways.gene_sets import GeneSets, as_sets, respelt
from moltwin.pathways.scaling import MIN_NORMALS


class Pathifier(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Score each pathway from 0 to 1 by where a patient falls along its principal curve.

    Takes and returns DataFrames with patients in rows. Each patient is scored alone, on the frozen
    curves. The method is that of Drier, Sheffer and Domany (PNAS, 2013).

    Parameters
    ----------
    gene_sets
        A GMT file, or genes by set name.
    normals
        Normal samples x genes. Scores then rise away from them, and otherwise with the genes'
        mean level. They are used in every fit, so cross-validate paired ones by `PathwayScores`.
    scale
        `linear` takes logarithms; `log2` has the original's floors; `other` clips outliers
        instead. `auto` judges by the training values.
    floor, min_sd
        The least log value and the least SD, in place of those that the scale implies.
    refits
        Resampled fits that measure instability and prune components. They need `normals`.

    Attributes
    ----------
    pathways_
        For each set: its `genes`, how many were `found` and `used`, its `components`, how many
        more were `pruned`, its `instability`, and the reason if it was `skipped`.
    """

    def __init__(
        self,
        gene_sets: GeneSets,
        *,
        normals: pd.DataFrame | None = None,
        scale: str = "auto",
        floor: float | None = None,
        min_sd: float | None = None,
        refits: int = 100,
        random_state: int = 0,
    ) -> None:
        self.gene_sets, self.normals, self.scale = gene_sets, normals, scale
        self.floor, self.min_sd = floor, min_sd
        self.refits, self.random_state = refits, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Learn the scaling and each pathway's curve. No outcome is read."""
        settings = Settings(self.scale, self.floor, self.min_sd, self.refits)
        normals = None if self.normals is None else _by_gene(self.normals, "normals")
        sets = as_sets(self.gene_sets)
        fit = fit_whole(_by_gene(X, "X"), normals, sets, settings, self.random_state, "X")
        if normals is not None and fit.normals is None:
            raise InputError(
                f"Fewer than {MIN_NORMALS} rows of normals have any of the sets' genes. "
                "Add samples, name the columns as in X, or leave normals out."
            )
        self.curves_, self.pathways_ = fit.curves, fit.pathways
        self.n_features_in_, self.feature_names_in_ = X.shape[1], X.columns.to_numpy(dtype=object)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Patients x the pathways that could be scored."""
        check_is_fitted(self)
        genes = self.curves_.scaling.columns
        table = respelt(_by_gene(X, "X"), genes)
        if absent := [gene for gene in genes if gene not in table.columns]:
            raise InputError(
                f"X lacks {len(absent)} of the {len(genes)} genes that the scores read: "
                f"{some(absent)}. Add them, as empty columns if training medians will do."
            )
        return self.curves_.score(table)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(self.curves_.names, dtype=object)


def _by_gene(table: object, place: str) -> pd.DataFrame:
    """The table as numbers, with columns of the same name averaged."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{place} must be a DataFrame whose columns are named after genes.")
    numbers = all_numbers(table.set_axis(table.columns.astype(str), axis="columns"), place)
    if numbers.columns.has_duplicates:
        return numbers.T.groupby(level=0, sort=False).mean().T
    return numbers
