"""How much of what a model reads a cohort has, and how far its values lie from training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask, Singles
from moltwin.cohort import CLINICAL, Analyte, Cohort, cells
from moltwin.cohort.names import plain, respelling
from moltwin.errors import InputError, some
from moltwin.prepare.amounts import enough_to_tell
from moltwin.prognosis.model import Model
from moltwin.prognosis.new_patients import columns_needed, source_tables

MOST_ABSENT, MOST_IMPUTED = 0.1, 0.5  # of the model's weight
SHIFTED = 1.0  # training standard deviations


def feature_weights(model: Model) -> dict[str, Floats]:
    """Each feature's share of the rule's importance, by analyte."""
    importance = model.rule.importance
    importance = importance if importance.sum() > 0 else np.ones(len(importance))
    edges = np.cumsum([len(analyte.columns) for analyte in model.inputs.values()])
    return dict(zip(model.inputs, np.split(importance / importance.sum(), edges), strict=False))


def _column_weights(model: Model) -> dict[str, pd.Series]:
    """By table. A derived analyte's weight is spread evenly over the columns that it reads."""
    weights = {source: pd.Series(0.0, columns) for source, columns in model.needs.items()}
    for name, own in feature_weights(model).items():
        analyte = model.inputs[name]
        needs = columns_needed(name, analyte)
        for source, columns in needs.items():
            if analyte.derivation:
                shares = pd.Series(own.sum() / sum(map(len, needs.values())), columns)
            else:
                shares = pd.Series(own, analyte.columns)
            shares = shares.groupby(level=0).sum()
            known = shares.reindex(weights[source].index, fill_value=0.0)
            # What is left lies on totals of lipids, which come from all the species.
            weights[source] += known + max(shares.sum() - known.sum(), 0.0) / len(known)
    return weights


def _usable(analyte: Analyte, columns: pd.Index, levels: Mapping[str, list[str]]) -> Mask:
    """A column that is empty, or holds nothing that training could read, is as good as absent."""
    if analyte.absent_is_zero:
        return np.ones(len(columns), dtype=bool)
    table = analyte.table.rename(columns=respelling(analyte.table.columns, columns))
    found = table.filter(columns)
    filled = found.notna().any()
    for name, dtype in found.dtypes.items():
        if name in levels or dtype.kind == "O":
            known = set(cells.categories(found[name])) - {""}
            if name in levels:
                known &= set(levels[str(name)])
            elif cells.form_of(found[name]) == "text":
                known = {t for t in known if {cells.number(t), cells.stage(t)} != {None}}
            filled[str(name)] = bool(known)
    return filled.reindex(columns, fill_value=False).to_numpy(dtype=bool)


def _require_reference(reference: list[str], found: pd.Index, place: str) -> None:
    """They may carry no weight, but no sample can be read without them."""
    known = pd.Index(reference).isin(found)
    if not enough_to_tell(np.where(known, 0.0, np.nan)[None]).all():
        raise InputError(
            f"{place} has only {known.sum()} of the {len(known)} reference features that put a "
            f"sample on the model's scale. Add them ({some(pd.Index(reference)[~known])}), or make "
            "a new model with `fit --shared-with`."
        )


@dataclass(frozen=True, eq=False)
class Coverage:
    """A row for each column that the model reads: `analyte`, `column`, `weight` and `found`."""

    columns: pd.DataFrame

    @classmethod
    def of(cls, model: Model, cohort: Cohort, analytes: list[str]) -> Self:
        """If `analytes` are named, the cohort's others count as absent."""
        tables, parts = source_tables(cohort, model.needs, analytes), []
        for source, weights in _column_weights(model).items():
            direct = model.inputs.get(source)
            levels = direct.levels | direct.forms.orders if direct else {}
            found = source in tables and _usable(tables[source], weights.index, levels)
            if direct and np.any(found):
                _require_reference(direct.reference, weights.index[found], tables[source].source)
            own = {"column": weights.index, "weight": weights.to_numpy(), "found": found}
            parts.append(pd.DataFrame({"analyte": source, **own}))
        if not parts:
            raise InputError("The model gives everyone the same risk, so it cannot be validated.")
        return cls(pd.concat(parts, ignore_index=True))

    @property
    def absent(self) -> pd.DataFrame:
        """The weightiest first."""
        return self.columns[~self.columns["found"]].sort_values("weight", ascending=False)

    @property
    def weight_absent(self) -> float:
        return float(self.absent["weight"].sum())

    @property
    def analytes(self) -> list[str]:
        """Those of which something was found."""
        return list(self.columns.loc[self.columns["found"], "analyte"].unique())

    @property
    def by_analyte(self) -> pd.DataFrame:
        columns = self.columns
        sums = {
            "columns": 1,
            "found": columns["found"].astype(int),
            "absent": (~columns["found"]).astype(int),
            "weight": columns["weight"],
            "weight_absent": columns["weight"].mask(columns["found"], 0.0),
        }
        return pd.DataFrame(sums).groupby(columns["analyte"], sort=False).sum()

    def readable(self, clinical: pd.DataFrame) -> pd.DataFrame:
        """The table without the columns that are coded in another way."""
        keys = set(self.absent.loc[self.absent["analyte"] == CLINICAL, "column"].map(plain))
        return clinical.drop(columns=[name for name in clinical if plain(str(name)) in keys])

    def require(self, place: str, *, impute: bool) -> None:
        share = self.weight_absent
        if share <= (MOST_IMPUTED if impute else MOST_ABSENT) + 1e-9:
            return
        lacks = [
            f"{len(own)} columns of {name!s} ({some(own['column'])})"
            if name in self.analytes
            else f"all of {name!s}"
            for name, own in self.absent.groupby("analyte", sort=False)
        ]
        more = "" if share > MOST_IMPUTED else ", or pass --impute-absent to do without them"
        raise InputError(
            f"{place} shares too little with the model. It lacks {'; '.join(lacks)}, which carry "
            f"{share:.0%} of the model's weight. Name and code the columns as in training, or make "
            f"a new model on the shared features with `fit --shared-with`{more}."
        )


def shift(
    model: Model, coverage: Coverage, values: Singles, present: Mapping[str, Mask]
) -> pd.DataFrame:
    """Each found feature's mean and SD among those assayed. In training they were 0 and 1."""
    absent = set(zip(coverage.absent["analyte"], coverage.absent["column"], strict=True))
    parts, start = [], 0
    for name, weights in feature_weights(model).items():
        analyte = model.inputs[name]
        own = values[start : start + len(weights), present[name]].astype(float)
        start += len(weights)
        if own.size:
            figures = {"weight": weights, "shift": own.mean(axis=1), "spread": own.std(axis=1)}
            table = pd.DataFrame({"analyte": name, "feature": analyte.names, **figures})
            parts.append(table.loc[[(name, column) not in absent for column in analyte.columns]])
    return pd.concat(parts, ignore_index=True)


def shift_by_analyte(features: pd.DataFrame) -> pd.DataFrame:
    size, analyte = features["shift"].abs(), features["analyte"]
    return pd.DataFrame(
        {
            "median_shift": size.groupby(analyte).median(),
            "share_shifted": (size > SHIFTED).groupby(analyte).mean(),
            "median_spread": features["spread"].groupby(analyte).median(),
        }
    )
