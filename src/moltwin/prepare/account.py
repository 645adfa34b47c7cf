"""What the preparation does to a study's analytes, in words, for its methods and its notes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from moltwin.cohort import Survival
from moltwin.cohort.outcomes import EventOutcome
from moltwin.errors import some
from moltwin.prepare.batches import MIN_BATCH, large_batches
from moltwin.prepare.conversion import Conversion, Training, fit_conversion
from moltwin.prepare.normals import MIN_NORMALS
from moltwin.prepare.preparation import training_of
from moltwin.prepare.readings import Readings
from moltwin.prepare.recipes import Adaptive, Recipe
from moltwin.prepare.scaling import missing_when_low, screen
from moltwin.prepare.sieve import Sieve
from moltwin.prepare.sources import Options
from moltwin.stats.log_rank import log_rank

_TESTS = {
    "deseq2": "DESeq2's Wald test",
    "mann-whitney": "the Mann-Whitney test",
    "signed-rank": "Wilcoxon's signed-rank test",
}
_TIED = 0.05
_IN_EACH = "aligned in each sample"


@dataclass
class Account:
    """`steps` completes "its features were ..." for each analyte, as judged from all patients."""

    steps: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        readings: Mapping[str, Readings],
        recipes: Mapping[str, Adaptive],
        options: Options,
        outcome: EventOutcome,
    ) -> Self:
        account = cls(notes=_batch_notes(options, outcome))
        for name, adaptive in recipes.items():
            if name in readings:
                training = training_of(readings[name], np.arange(len(options.patients)))[0]
            else:  # a derived analyte has values only within a fold
                nothing = np.empty((0, 0), dtype=np.float32)
                training = Training(nothing, np.arange(0), None, options.batches)
            account._add(name, training, adaptive.recipe(training.values), options)
        return account

    def _add(self, name: str, training: Training, recipe: Recipe, options: Options) -> None:
        batched = training.batches is not None and large_batches(training.batches)
        conversion = fit_conversion(training.values, recipe)
        steps = [
            *_amount_steps(conversion, recipe),
            conversion.alignment
            and f"{_IN_EACH} on {len(conversion.reference)} stable reference features",
            f"dropped if missing in over {recipe.max_missing:.0%} of patients or "
            + (
                f"of variance below {recipe.min_variance:g}"
                if recipe.min_variance
                else "nearly " * (recipe.min_varying > 1) + "constant"
            ),
            self._selection(name, training, recipe, options),
            recipe.batches and batched and f"adjusted for {options.batch} by ComBat",
            f"imputed with {_fill(training, conversion, recipe)}",
            recipe.clip and f"clipped at {recipe.clip:g} robust standard deviations",
            recipe.max_correlation
            and f"pruned at a Spearman correlation of {recipe.max_correlation:g}",
        ]
        self.steps[name] = f"{', '.join(str(step) for step in steps if step)} and standardised"
        if recipe.fill_share != 1 and (training.values < 0).any():
            self.notes.append(
                f"{name} has negative values, so it is not on the linear scale that the paper's "
                "variance floor and half-median imputation assume. They were applied all the same."
            )

    def _selection(self, name: str, training: Training, recipe: Recipe, options: Options) -> str:
        contrast, test = recipe.contrast, training.test_for(recipe)
        if contrast is None:
            return ""
        if test is None or training.normals is None:
            wide = len(training.values) > contrast.most
            cut = f"cut to at most {contrast.most:,} by variance" * wide
            if contrast.test != "none":
                self.notes.append(
                    f"{name} has fewer than {MIN_NORMALS} normal samples, so its features were "
                    f"{cut or 'filtered on variance alone'}, not chosen against normal tissue. "
                    f"Add them as {name}_normal."
                )
            return cut
        if options.normal_test == "deseq2" != test:
            self.notes.append(f"DESeq2 needs RNA counts, so {name} had {_TESTS[test]} instead.")
        samples = f"up to {len(training.normals.owners)} normal samples by {_TESTS[test]}"
        if contrast.alpha is None:
            return f"cut to the {contrast.most:,} that differed most from {samples}"
        how = "higher than in" if test == "signed-rank" else "different from"
        return f"kept if {how} {samples} (two-sided p < {contrast.alpha:g})"


def with_leeway(steps: str) -> str:
    """The steps of an analyte whose alignment spares the samples that need none."""
    return steps.replace(_IN_EACH, "aligned, only in samples plainly off the training scale,")


def _amount_steps(conversion: Conversion, recipe: Recipe) -> list[str]:
    if conversion.logarithm is None:
        return []
    deep = len(conversion.logarithm.levels) > 0
    offset = f"{recipe.offset:g}" if recipe.offset else "half the least positive value"
    scarce = f"counted {recipe.min_reads:g} times or more in {recipe.min_counted:.0%} of samples"
    return [
        f"kept if {scarce}" * bool(recipe.min_reads),
        "divided by the sample's depth (median of ratios)" * deep,
        f"taken as log{recipe.log_base:g}(x + {offset})",
    ]


def _fill(training: Training, conversion: Conversion, recipe: Recipe) -> str:
    if recipe.fill_share != 1:
        return "half the median"
    if recipe.fill_low:
        values = conversion.apply(training.values, np.arange(len(training.values)))
        if missing_when_low(screen(values, recipe, Sieve(len(values)))):
            return "the lowest training value (scarcer features had more gaps)"
    return "the median"


def _batch_notes(options: Options, outcome: EventOutcome) -> list[str]:
    labels, column = options.batches, options.batch
    if labels is None:
        return []
    large = large_batches(labels)
    if not large:
        return [
            f"Nothing was adjusted for {column}: it has no two batches of {MIN_BATCH} patients."
        ]
    notes, inside = [], np.isin(labels, large)
    if not inside.all():
        names = some(label or "unknown" for label in np.unique(labels[~inside]))
        notes.append(
            f"{(~inside).sum()} patients were not adjusted for {column}, since their batch is "
            f"unknown or has fewer than {MIN_BATCH} patients: {names}."
        )
    if (p := _link(outcome.take(np.flatnonzero(inside)), labels[inside])) < _TIED:
        notes.append(
            f"The outcome differs by {column} (p = {p:.2g}). Adjusting for it also removes real "
            "differences between its patients, and not adjusting lets a model learn the batch."
        )
    return notes


def _link(outcome: EventOutcome, labels: np.ndarray) -> float:
    if isinstance(outcome, Survival):
        return log_rank(outcome.time, outcome.event, labels).p_value if outcome.event.any() else 1
    table = pd.crosstab(labels, outcome.labels).to_numpy()
    return float(chi2_contingency(table).pvalue) if table.size else 1
