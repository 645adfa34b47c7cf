"""The benefit within the levels of each covariate, and whether it differs between them."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.benefit.contrasts import Estimate, columns, hazard_ratio
from moltwin.benefit.trial import Trial
from moltwin.cohort import cells
from moltwin.stats.inference import ChiSquared, q_values

FALSE_DISCOVERIES = 0.1  # the paper's rate
FEWEST_IN_ARM = 10

_MOST_LEVELS, _MOST_CATEGORIES = 4, 12
_MOST_RATIOS = 50  # covariates of a table
_HEAP = 0.05
_COLUMNS = ["analyte", "covariate", "level", "arm_0", "arm_1", "benefit", "low", "high"]


def levels_of(column: pd.Series) -> dict[str, Mask]:
    """Each value if there are few, or else thirds; a heap of zeros is a level of its own.

    The outcome plays no part, and a patient without a value is in no level.
    """
    numbers = cells.categories(column).map(cells.number) if column.dtype == object else column
    if cells.form_of(column) != "number" or column.nunique() <= _MOST_LEVELS:
        texts = cells.categories(column)
        common = texts[texts != ""].value_counts().index[:_MOST_CATEGORIES]
        order = sorted(common, key=lambda text: (cells.number(text) or 0, text))
        members = {text: (texts == text).to_numpy() for text in order}
        return {
            text if cells.number(text) is not None else str(column[own].iloc[0]).strip(): own
            for text, own in members.items()
        }
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    known = values[~np.isnan(values)]
    heaped = bool(known.min() == 0 and (known == 0).mean() >= _HEAP)
    rest, shares = (known[known > 0], [0.5]) if heaped else (known, [1 / 3, 2 / 3])
    cuts = np.unique([*[0.0] * heaped, *np.quantile(rest, shares, method="lower")])
    cuts = cuts[cuts < known.max()]
    if not len(cuts):
        cuts = known[known < known.max()].max(keepdims=True)
    names = [
        "0" if heaped else f"up to {cuts[0]:.4g}",
        *(f"over {low:.4g}, up to {high:.4g}" for low, high in pairwise(cuts)),
        f"over {cuts[-1]:.4g}",
    ]
    places = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    return {name: places == place for place, name in enumerate(names)}


def subgroup_table(
    tables: Mapping[str, pd.DataFrame], trial: Trial, effects: Floats, weights: Floats | None
) -> pd.DataFrame:
    """A row for each level. `effects` are doubly robust; `q_value` corrects within each table.

    A level with too few patients in either arm is left out. With `weights`, there are hazard
    ratios too, for each table's leading covariates.
    """
    rows = []
    for analyte, table in tables.items():
        tested = []
        for name, column in table.items():
            levels = {
                level: members
                for level, members in levels_of(column).items()
                if np.bincount(trial.arm[members], minlength=2).min() >= FEWEST_IN_ARM
            }
            if len(levels) > 1:
                means = [Estimate.mean(effects, members) for members in levels.values()]
                tested.append((name, levels, means, _differ(means)))
        tested.sort(key=lambda each: np.nan_to_num(each[-1], nan=2))
        adjusted = q_values(np.array([each[-1] for each in tested]))
        for place, (name, levels, means, p_value) in enumerate(tested):
            for (level, members), mean in zip(levels.items(), means, strict=True):
                sizes = np.bincount(trial.arm[members]).tolist()
                row = dict(zip(_COLUMNS, [analyte, name, level, *sizes], strict=False))
                row |= columns(mean.interval) | {"p_value": p_value, "q_value": adjusted[place]}
                if weights is not None and place < _MOST_RATIOS:
                    ratio = hazard_ratio(trial, trial.arm, weights * members)
                    row |= columns(ratio, "hazard_ratio")
                rows.append(row)
    table = pd.DataFrame(rows, columns=None if rows else [*_COLUMNS, "p_value", "q_value"])
    return table.sort_values(["q_value", "p_value"], kind="stable", ignore_index=True)


def _differ(means: list[Estimate]) -> float:
    """Cochran's Q."""
    values, errors = np.transpose([(mean.value, mean.error) for mean in means])
    if not (errors > 0).all():
        return np.nan
    spread = (values - np.average(values, weights=errors**-2)) / errors
    return ChiSquared(float(spread @ spread), len(means) - 1).p_value
