"""Splitting a rule's scores among its features."""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.explanations.shapley import MOST_EXACT, shapley_values
from moltwin.explanations.walks import Walk, walk_of
from moltwin.models.rules import DetachedRule, LinearRule
from moltwin.models.survival.fusion import FusionRule
from moltwin.tasks import Runner, Task, stop_if_cancelled

_PATIENTS_PER_TASK = 8
_MILLISECONDS_EACH = 20.0


def split_scores(
    rule: DetachedRule, values: Singles, owners: Indices, runner: Runner, seed: int = 0
) -> tuple[float, Floats, str]:
    """The base, patients x owners that add up to each score less the base, and the method.

    `owners` is patients x columns, and numbers the columns that count as one for that patient.
    """
    width = int(owners.max(initial=-1)) + 1
    if type(rule) is LinearRule or type(rule) is FusionRule:
        pairs = zip(owners, rule.terms(values).T, strict=True)
        terms = np.array([np.bincount(own, weights, width) for own, weights in pairs], float)
        return getattr(rule, "intercept", 0.0), terms, "terms"
    walk = walk_of(rule)
    base = float(rule.score(walk.average[:, None], np.arange(1))[0])
    if not width:
        return base, np.zeros((len(owners), 0)), "shapley"
    tasks = []
    for at in range(0, len(owners), _PATIENTS_PER_TASK):
        rows = slice(at, at + _PATIENTS_PER_TASK)
        cost = _MILLISECONDS_EACH * len(owners[rows])
        tasks.append(Task(str(at), (values.T[rows], owners[rows]), cost))
    found = np.concatenate(
        runner.map_resumable(_some_patients, (walk, width, seed), tasks, "Explaining")
    )
    few = all(len(np.unique(own)) <= MOST_EXACT for own in owners)
    return base, found, "shapley" if few else "sampled shapley"


def _some_patients(shared: tuple[Walk, int, int], some: tuple[Singles, Indices]) -> Floats:
    walk, width, seed = shared
    found = np.zeros((len(some[0]), width))
    for row, patient, owners in zip(found, *some, strict=True):
        stop_if_cancelled()
        own = shapley_values(walk, np.ascontiguousarray(patient), owners, seed)
        row[: len(own)] = own
    return found


def owners_of(features: Indices, analytes: Indices, present: Mask) -> Indices:
    """Patients x columns: each column's feature or, if absent, its analyte after the features.

    `features` and `analytes` number each column's, and `present` is patients x analytes.
    """
    return np.where(present[:, analytes], features, features.max(initial=-1) + 1 + analytes)
