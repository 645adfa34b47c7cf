"""What the model is compared with, on the same patients: clinical data, and a named marker."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from moltwin.arrays import Floats, Indices
from moltwin.cohort import Study, cells
from moltwin.errors import InputError
from moltwin.markers.features import find
from moltwin.models.registry import DEFAULT_MODELS
from moltwin.prognosis.grid import Assessment, Grid, Request
from moltwin.prognosis.problem import BASELINE, MIN_PER_CLASS, Fold, Problem
from moltwin.stats.intervals import Interval, metric_interval, paired_difference
from moltwin.stats.metrics import HeldOut
from moltwin.tasks import Runner
from moltwin.validation.groups import ratios
from moltwin.validation.performance import ranking_metric
from moltwin.validation.sample import Sample


def against(name: str, sample: Sample, rival: Floats, held_out: HeldOut) -> dict[str, Interval]:
    """The rival's ranking metric, and the model's minus that, on the entries that it scored."""
    metric, own = ranking_metric(sample), sample.risks[held_out.patients]
    return {
        name: metric_interval(metric, rival, held_out),
        f"over_{name}": paired_difference(metric, own, rival, held_out),
    }


def clinical_problem(study: Study, seed: int) -> Problem | None:
    """None without clinical predictors that can be read, or the events to learn from them."""
    if study.predictors.baseline:
        with suppress(InputError):
            alone = replace(study, analytes={})
            problem = Problem.of(alone, paper=False, complete_cases=False, seed=seed)
            return problem if problem.present[BASELINE].any() else None
    return None


def against_local_clinical(sample: Sample, seed: int, runner: Runner) -> dict[str, Interval]:
    """The default model of the cohort's own clinical columns, cross-validated there."""
    if (problem := clinical_problem(sample.study, seed)) is None:
        return {}
    grid, folds = Grid(problem, runner), Assessment.of(problem, problem.plan())
    request = Request(folds, [(BASELINE,)], (DEFAULT_MODELS[problem.kind],))
    grid.compute([request], "Clinical baseline")
    return against("clinical", sample, grid.scores(request)[0], folds.held_out)


def against_trained_clinical(
    sample: Sample, problem: Problem | None, train: Indices
) -> dict[str, Interval]:
    """The same model, trained on the `train` patients of a problem that also holds the sample."""
    if problem is None:
        return {}
    test = problem.outcome.patients.get_indexer(sample.outcome.patients)
    fold = Fold(problem, [BASELINE], train, test, "clinical")
    design = fold.design((BASELINE,))
    assert design is not None  # the model was trained on these patients
    rule = problem.models[DEFAULT_MODELS[problem.kind]].build().train(design)
    scores = rule.score(fold.matrix.values, len(train) + np.arange(len(test)))
    return against("clinical", sample, scores, sample.held_out)


def marker_values(
    samples: Sequence[Sample], name: str, *, lower_is_worse: bool
) -> tuple[list[Floats], list[str]]:
    """Each sample's, turned as the user says so that higher is worse; and why any has none."""
    found, faults = [], []
    for sample in samples:
        try:
            values = _marker_in(sample, name)
        except InputError as error:
            values = np.full(len(sample), np.nan)
            faults.append(f"{sample.name} is not compared with the marker. {error}")
            if len(faults) == len(samples):
                raise
        found.append(-values if lower_is_worse else values)
    return found, faults


def _marker_in(sample: Sample, name: str) -> Floats:
    _, column = find(sample.study, name, 0)
    if (form := cells.form_of(column)) == "text":
        raise InputError(
            f"--marker {name!r} has categories with no order. Give numbers, stages, or yes and no."
        )
    values = cells.as_numbers(column, form, sample.study.cohort.source)
    known = ~np.isnan(values)
    if (sample.outcome.labels[known] == 1).sum() < MIN_PER_CLASS or np.ptp(values[known]) == 0:
        raise InputError(
            f"--marker {name!r} is constant, or known for fewer than {MIN_PER_CLASS} patients with "
            "the event. Choose another."
        )
    return values


def added_value(samples: Sequence[Sample], markers: Sequence[Floats]) -> pd.DataFrame:
    """Ratios per SD of the model's risk and of the marker, each alone and given the other.

    The marker is taken as normal scores within each cohort, so that its unit and skew do not count.
    """
    parts = []
    for sample, values in zip(samples, markers, strict=True):
        ranks = pd.Series(values).rank()
        risks = pd.Series(sample.risks).where(ranks.notna())
        scores = ndtri((ranks - 0.5) / max(ranks.count(), 1))
        parts.append(pd.DataFrame({"model": risks - risks.mean(), "marker": scores}))
    terms = pd.concat(parts, ignore_index=True)
    terms /= terms.std().replace(0, 1)
    alone = pd.concat([ratios(terms[[name]], samples) for name in terms])
    return ratios(terms, samples).join(alone.add_prefix("unadjusted_")).rename_axis("term")
