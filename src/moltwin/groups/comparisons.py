"""Comparing columns between clusters by the t, Fisher, ANOVA and Tukey-Kramer tests."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from moltwin.cohort import cells
from moltwin.stats.groups import fisher
from moltwin.stats.inference import q_values

TUKEY = "Tukey-Kramer"

_COLUMNS = ["variable", "test", "first", "second", "patients", "difference", "statistic", "p_value"]
_Row = dict[str, Any]


def compare_groups(table: pd.DataFrame, groups: pd.Series, *, seed: int = 0) -> pd.DataFrame:
    """Test each column of `table` against `groups`; both are indexed by patient.

    Numbers get Welch's t test for two groups, and otherwise ANOVA and a Tukey-Kramer row for each
    pair. Categories, and numbers with two values, get Fisher's test. Gaps are left out, and so is
    a column with nothing to compare.

    The columns are `variable`, `test`, `first` and `second` (empty for a test of all groups),
    `patients`, `difference` (first less second), `statistic`, `p_value` and `q_value`. The last is
    over the variables, and empty for Tukey-Kramer, whose p-values allow for the number of pairs.
    """
    codes, names = pd.factorize(groups.reindex(table.index), sort=True)
    rows = []
    for variable, column in table.items():
        is_number = cells.form_of(column) == "number"
        if is_number:
            values = cells.as_numbers(column, "number", "the table to compare")
        else:
            texts = cells.categories(column)
            values = np.where(texts == "", np.nan, pd.factorize(texts, sort=True)[0])
        known = ~np.isnan(values) & (codes >= 0)
        values, own = values[known], codes[known]
        levels, places = np.unique(values, return_inverse=True)
        if len(levels) < 2 or len(np.unique(own)) < 2:
            continue
        if is_number and len(levels) > 2:
            about = pd.Series(values).groupby(own).agg(["size", "mean", "var"])
            tests = list(_means(about.set_axis([str(names[code]) for code in about.index])))
        else:
            test = fisher(places, own, seed=seed)
            tests = [{"test": test.name, "p_value": test.p_value}]
        shared = {"variable": variable, "first": "", "second": "", "patients": len(values)}
        rows += [shared | row for row in tests]
    result = pd.DataFrame(rows, columns=_COLUMNS)
    overall = result["p_value"].where(result["test"] != TUKEY).to_numpy(dtype=float)
    return result.assign(q_value=q_values(overall))


def _means(about: pd.DataFrame) -> Iterator[_Row]:
    """From each group's size, mean and variance."""
    n, means, variances = about.to_numpy(dtype=float).T
    k, df = len(n), n.sum() - len(n)
    pooled = np.nansum((n - 1) * variances) / max(df, 1)
    if pooled == 0:
        yield {"test": "t" if k == 2 else "ANOVA", "p_value": np.nan}
        return
    if k > 2:
        f = n @ (means - n @ means / n.sum()) ** 2 / (k - 1) / pooled
        yield {"test": "ANOVA", "statistic": f, "p_value": stats.f.sf(f, k - 1, df)}
    for a, b in combinations(range(k), 2):
        difference = means[a] - means[b]
        if k > 2:
            statistic = abs(difference) / np.sqrt(pooled / 2 * (1 / n[a] + 1 / n[b]))
            p_value = stats.studentized_range.sf(statistic, k, df)
        else:
            # One patient has no variance of their own, so the other group's stands for both.
            first, second = zip(means, np.sqrt(np.nan_to_num(variances)), n, strict=True)
            statistic, p_value = stats.ttest_ind_from_stats(*first, *second, equal_var=n.min() < 2)
        yield {
            "test": TUKEY if k > 2 else "t",
            "first": about.index[a],
            "second": about.index[b],
            "patients": int(n[a] + n[b]),
            "difference": difference,
            "statistic": statistic,
            "p_value": p_value,
        }
