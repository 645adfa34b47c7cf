"""The panel's markers, and the curve of performance against size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from moltwin.arrays import Floats
from moltwin.panels.choice import calibration_of
from moltwin.panels.elimination import Fit
from moltwin.panels.terms import Catalogue, Terms
from moltwin.prognosis.forecasts import Judge
from moltwin.stats.intervals import metric_intervals
from moltwin.stats.metrics import tally


def _parts(terms: Terms, fit: Fit) -> tuple[list[int], Floats]:
    """The fit's columns, and each one's part in every patient's score."""
    columns, places = np.unique(terms.column[fit.used], return_inverse=True)
    shape = len(columns), len(terms.values)
    weights = csr_array((fit.coef.astype(np.float32), (places, fit.used)), shape=shape)
    return columns.tolist(), (weights @ terms.values).astype(float)


def marker_table(
    catalogue: Catalogue, terms: Terms, fit: Fit, slope: float, frequency: Floats
) -> pd.DataFrame:
    """A row for each column to measure. `slope` turns the fit's scores into calibrated ones."""
    columns, parts = _parts(terms, fit)
    spreads, rows = parts.std(axis=1), []
    for column, part, spread in zip(columns, parts, spreads, strict=True):
        name, feature = catalogue.columns[column]
        rows.append(
            {
                "analyte": name,
                "feature": feature,
                "role": "forced" if catalogue.forced[column] else "marker",
                "higher_risk": _direction(terms, name, feature, part),
                "effect_per_sd": slope * spread,
                "share": spread / (spreads.sum() or 1.0),
                "frequency": frequency[column],
            }
        )
    rows = [rows[place] for place in np.argsort(-spreads, kind="stable")]
    for column in np.setdiff1d(terms.measured(fit.used), columns):
        name, feature = catalogue.columns[column]
        rows.append({"analyte": name, "feature": feature, "role": "reference"})
    names = ["analyte", "feature", "role", "higher_risk", "effect_per_sd", "share", "frequency"]
    return pd.DataFrame(rows, columns=names)


def _direction(terms: Terms, name: str, feature: str, part: Floats) -> str:
    """The values that the panel takes as worst: `high`, `low`, `both ends`, `middle` or a level."""
    preparation = terms.fold.preparations[name]
    if feature in preparation.readings.texts:
        texts = preparation.readings.texts[feature]
        known = np.isin(texts, preparation.levels[feature])
        return str(texts[known][part[known].argmax()])
    features = preparation.readings.features(preparation.levels)
    row = np.flatnonzero(preparation.scaling.kept == features.index((feature, "")))[0]
    values = terms.fold.matrix.values[terms.fold.matrix.blocks[terms.fold.blocks[name]][row]]
    centred = values - values.mean()
    trend = float(part @ centred) / (len(part) * (part.std() * values.std() or 1.0))
    if abs(trend) > 0.5 or not part.any():
        return "high" if trend > 0 else "low"
    return "both ends" if (part - part.mean()) @ centred**2 > 0 else "middle"


def curve_table(
    terms: Terms,
    fits: Sequence[Fit],
    sizes: Sequence[int],
    analytes: Sequence[str],
    scores: Floats,
    judge: Judge,
) -> pd.DataFrame:
    """A row for each size: its held-out `scores` judged, and the shares in `fits`, on everyone."""
    metric, held_out = ("c_index" if judge.times else "auc"), judge.held_out
    table = pd.DataFrame(
        metric_intervals(metric, scores, held_out), columns=[metric, "low", "high"]
    )
    if not judge.times:  # as in the paper, which calls a patient positive above a risk of one half
        odds = np.array([calibration_of(own, held_out).apply(own) for own in scores])
        table = table.assign(**{m: tally(m, odds, held_out).estimate for m in ("accuracy", "ppv")})
    shares = np.zeros((len(fits), len(terms.fold.blocks)))
    for fit, row in zip(fits, shares, strict=True):
        parts = _parts(terms, fit)[1]
        first = np.unique(terms.column[fit.used], return_index=True)[1]
        np.add.at(row, terms.block[fit.used[first]], parts.std(axis=1))
        row /= row.sum() or 1.0
    table.insert(0, "size", list(sizes))
    return table.assign(**{f"share_{n}": shares[:, terms.fold.blocks[n]] for n in analytes})
