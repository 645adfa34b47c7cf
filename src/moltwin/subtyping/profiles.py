"""An analyte made ready for clustering: logged, filled, clipped and centred."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Singles
from moltwin.cohort import Analyte
from moltwin.cohort.scales import AMOUNTS, judge_scale
from moltwin.errors import InputError, some
from moltwin.prepare.conversion import Conversion, Training, fit_steps
from moltwin.prepare.recipes import ABUNDANCES, Recipe, recipe_for
from moltwin.prepare.scaling import Scaling
from moltwin.prepare.sieve import Sieve
from moltwin.subtyping.structure import clear_axes, shares_on

_ONE_ASSAY = 100  # features, from which a table of no known kind is taken to have one unit
_FEWEST_FEATURES = 2
_WIDEST = 0.9  # quantile of the features' SDs
_KNOTS = (0, 0.2, 0.5, 0.8, 1)  # quantiles of abundance
_EVENED = 0.7  # of the scatter that sampling alone gives to those SDs


@dataclass(frozen=True, eq=False)
class Profiles:
    """The most variable features of one analyte, in the patients who are clustered.

    `conversion` and `scaling` turn rows of `measured` into z-scores, which times `unit` are what is
    clustered, `centred`. Both matrices are features x patients.
    """

    analyte: Analyte
    kind: str  # as it was treated
    measured: Singles
    conversion: Conversion
    scaling: Scaling
    unit: Floats
    centred: Singles
    amounts: bool  # of molecules, on any scale
    description: str
    notes: list[str]

    @classmethod
    def of(
        cls,
        name: str,
        analyte: Analyte,
        patients: pd.Index,
        most: int,
        among: Collection[str] | None = None,
    ) -> Self:
        """The `most` variable features, or those `among`.

        Z-scores vary alike, so of them it keeps those that vary most with the others.
        """
        table = analyte.table.loc[patients]
        measured = np.ascontiguousarray(table.to_numpy(np.float32).T)
        scale = analyte.scale or judge_scale(measured, analyte.kind)
        wide = len(measured) >= _ONE_ASSAY
        kind = "rna" if analyte.kind == "other" and wide else analyte.kind
        recipe = replace(recipe_for(kind, scale=scale), max_correlation=None, align=False)
        if wide and not (measured < 1).any():
            # With nothing near zero, depth is only the overall level of the logarithms.
            recipe = replace(recipe, depth=False)
        training = Training(measured, np.arange(len(patients)), None, None)
        conversion, scaling = fit_steps(training, recipe, Sieve(len(measured)))
        if (usable := len(scaling.kept)) < _FEWEST_FEATURES:
            raise InputError(
                f"{analyte.source}: subtypes need {_FEWEST_FEATURES} features that vary and are "
                f"known in half of the patients, and it has {usable}. Choose another analyte."
            )
        notes = _left_out(name, table.columns, measured, scaling)
        everyone = np.ones(len(patients), dtype=bool)
        values = conversion.scaled(scaling, measured, training.patients, everyone)
        steps = _first_steps(recipe, conversion, measured)
        amounts = kind in ABUNDANCES and scale in ("log", *AMOUNTS)
        if kind in ("other", "pathology", "clinical"):
            steps.append("standardised, as its features may differ in units")
            unit, spread = np.ones(usable), scaling.sd
        else:
            values *= scaling.sd.astype(np.float32)[:, None]
            steps.append("centred on each feature's mean")
            if amounts and usable >= _ONE_ASSAY and not _centred_already(scaling):
                values = _without_trends(values, scaling.mean)
                steps.append("freed of each patient's trend with abundance")
            elif amounts and usable >= _ONE_ASSAY:
                level = np.median(values, axis=0)
                values -= level - level.mean()
                steps.append("freed of each patient's overall level")
            unit, spread = scaling.sd, values.std(axis=1)
        how = "most variable"
        if among is None and usable > most and _evened(measured[scaling.kept]):
            spread, how = shares_on(clear_axes(values), values).astype(float), "most correlated"
        names = table.columns[scaling.kept].to_numpy(dtype=str)
        # Names break ties and give the order, so the order of columns does not matter.
        top = np.lexsort((names, -spread))
        top = top[:most] if among is None else top[np.isin(names[top], list(among))]
        top = top[np.argsort(names[top])]
        chosen = f"The {most:,} {how} of {usable:,}" if usable > most else f"All {usable:,}"
        said = f"{chosen} usable features of {name} were {', '.join(steps[:-1])} and {steps[-1]}."
        conversion, scaling = conversion.take(top), scaling.take(top)
        unit, values = unit[top], values[top]
        return cls(analyte, kind, measured, conversion, scaling, unit, values, amounts, said, notes)

    @property
    def columns(self) -> list[str]:
        return list(self.analyte.table.columns[self.scaling.kept])

    @property
    def levels(self) -> Floats | None:
        """Each feature's mean logarithm, which z-scores and ratios of amounts have lost."""
        return self.scaling.mean if self.amounts and not _centred_already(self.scaling) else None


def _centred_already(scaling: Scaling) -> bool:
    return bool(np.abs(scaling.mean).mean() < scaling.sd.mean())


def _without_trends(values: Singles, levels: Floats) -> Singles:
    """Depth and brightness move features of like abundance alike, and scarce ones the most."""
    knots = np.unique(np.quantile(levels, _KNOTS))
    basis = np.column_stack([np.interp(levels, knots, one) for one in np.eye(len(knots))])
    return np.asarray(values - basis @ (np.linalg.pinv(basis) @ values), np.float32)


def _evened(measured: Singles) -> bool:
    spread = np.nanstd(measured, axis=1)
    return bool(spread.std() < _EVENED * spread.mean() / np.sqrt(2 * measured.shape[1]))


def _first_steps(recipe: Recipe, conversion: Conversion, measured: Singles) -> list[str]:
    steps = ["divided by each sample's depth"] if len(conversion.reference) else []
    steps.append("logged (base 2)" if conversion.logarithm else "taken on the scale given")
    if np.isnan(measured).any():
        low = " (or a low value, if gaps mark scarcity)" if recipe.fill_low else ""
        steps.append(f"filled with the feature's median{low}")
    return [*steps, f"clipped at {recipe.clip:g} robust SDs"]


def _left_out(name: str, columns: pd.Index, measured: Singles, scaling: Scaling) -> list[str]:
    dropped = np.setdiff1d(np.arange(len(columns)), scaling.kept)
    gaps = np.isnan(measured[dropped])
    missing = gaps.mean(axis=1) > 0.5
    zero = ~missing & (gaps | (measured[dropped] == 0)).all(axis=1)
    reasons = {
        "zero in every patient": zero,
        "missing in most patients": missing,
        "constant, nearly so or too scarce": ~(zero | missing),
    }
    return [
        f"Left out of {name} as {reason}: {some(columns[dropped[which]])}."
        for reason, which in reasons.items()
        if which.any()
    ]


def side_by_side(blocks: list[Singles]) -> Singles:
    """The analytes as one matrix, to which each gives the same total variance.

    The widest features are narrowed to the rest, so that a few erratic ones cannot hide a subtype.
    """
    parts = []
    for block in blocks:
        spread = block.std(axis=1, keepdims=True)
        narrowed = block / np.maximum(spread / (np.quantile(spread, _WIDEST) or np.inf), 1)
        parts.append(narrowed / (np.sqrt(narrowed.var(axis=1).sum()) or 1))
    return np.concatenate(parts, dtype=np.float32)
