"""Dividing patients into training and held-out sets."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices
from moltwin.errors import InputError, some
from moltwin.tasks import derive_seed

LEAVE_ONE_OUT = "loo"
MAX_REPEATS = 100
_MIN_FOLD_TO_RANK = 2
_SMALL_COHORT, _LARGE_COHORT, _MANY_EVENTS = 150, 2000, 200


@dataclass(frozen=True, order=True)
class Split:
    """The folds that one repeat of a plan holds out: one, or two for an inner loop."""

    plan: str
    repeat: int
    folds: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.plan}/{self.repeat}/{self.folds}"


@dataclass(frozen=True, eq=False)
class Plan:
    """Each patient's fold in each repeat."""

    name: str
    assignment: Indices  # repeats x patients

    @property
    def n_folds(self) -> int:
        return int(self.assignment.max()) + 1

    @property
    def ranks_within_folds(self) -> bool:
        """Whether folds are large enough to compare patients inside them."""
        return len(self.assignment[0]) >= _MIN_FOLD_TO_RANK * self.n_folds

    @property
    def splits(self) -> list[Split]:
        places = product(range(len(self.assignment)), range(self.n_folds))
        return [Split(self.name, repeat, (fold,)) for repeat, fold in places]

    def inner(self, outer: Split) -> list[tuple[Split, Split]]:
        """Cross-validation within `outer`'s training set, as (what is fitted, what is scored).

        The inner folds are the other outer folds. The fit that leaves out folds a and b then
        serves twice: scored on b for outer fold a, and on a for outer fold b.
        """
        (own,) = outer.folds
        return [
            (
                Split(self.name, outer.repeat, (min(own, fold), max(own, fold))),
                Split(self.name, outer.repeat, (fold,)),
            )
            for fold in range(self.n_folds)
            if fold != own
        ]

    def test(self, split: Split) -> Indices:
        return np.flatnonzero(np.isin(self.assignment[split.repeat], split.folds))

    def train(self, split: Split) -> Indices:
        return np.flatnonzero(~np.isin(self.assignment[split.repeat], split.folds))


def stratified_folds(strata: Floats, n_folds: int, rng: np.random.Generator) -> Indices:
    """Deal shuffled patients into folds one stratum after another; NaN is a stratum too."""
    shuffled = rng.permutation(len(strata))
    folds = np.empty(len(strata), dtype=np.intp)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % n_folds
    return folds


def default_cv(patients: int, scarce: int) -> str:
    """Eight folds in small cohorts, where holding out a fifth would understate the model.

    `scarce` counts the events or the rarer class, of which each fold should have two. In large
    cohorts one deal of the folds scores like another, so there are no repeats.
    """
    if patients >= _LARGE_COHORT and scarce >= _MANY_EVENTS:
        return "5x1"
    return "8x2" if patients < _SMALL_COHORT and scarce >= 2 * 8 else "5x3"


def make_plan(cv: str | pd.Series, patients: pd.Index, strata: Floats, seed: int) -> Plan:
    """`cv` is `loo`, `FOLDSxREPEATS`, or each patient's fold label."""
    if isinstance(cv, pd.Series):
        labels = cv.rename(index=str).reindex(patients)
        if labels.isna().any():
            raise InputError(f"cv has no fold for {some(patients[labels.isna()])}. Give each one.")
        if labels.nunique() < 2:
            raise InputError("cv puts every patient in one fold. Give at least two.")
        return Plan("given", pd.factorize(labels, sort=True)[0][None])
    if str(cv).strip().lower() == LEAVE_ONE_OUT:
        return Plan(LEAVE_ONE_OUT, np.arange(len(patients))[None])
    match = re.fullmatch(r"(\d{1,6})(?:x(\d{1,6}))?", str(cv).strip().lower())
    n_folds, repeats = (int(match[1]), int(match[2] or 1)) if match else (0, 0)
    if n_folds < 2 or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(
            f"--cv {cv!r} is not known. Use loo, or folds x repeats such as 5x3, "
            f"with at least 2 folds and at most {MAX_REPEATS} repeats."
        )
    if n_folds > len(patients):
        raise InputError(f"--cv {cv!r} has more folds than the {len(patients)} patients. Use loo.")
    rngs = [np.random.default_rng(derive_seed(seed, "folds", repeat)) for repeat in range(repeats)]
    assignment = np.stack([stratified_folds(strata, n_folds, rng) for rng in rngs])
    return Plan(f"{n_folds}x{repeats}", assignment)
