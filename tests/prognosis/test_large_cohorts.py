"""What only large cohorts meet, on small ones with the thresholds lowered."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort import define_study
from moltwin.cohort.resampling import default_cv
from moltwin.models.survival import fusion_learners, ridge
from moltwin.prognosis import workers
from moltwin.prognosis.grid import Assessment, Grid
from moltwin.prognosis.importance import train
from moltwin.prognosis.problem import Fold, Problem
from moltwin.prognosis.selection import Candidate, Space
from moltwin.tasks import strips


def problem_of(cohort, **options):
    study = define_study(cohort, {})
    return Problem.of(study, paper=False, complete_cases=False, seed=0, **options)


@pytest.fixture
def narrow_strips(monkeypatch):
    def narrow():
        monkeypatch.setattr(strips, "CELLS", 4000)
        monkeypatch.setattr(strips, "LARGE", 4000)
        monkeypatch.setattr(ridge, "_BAND", 16)
        monkeypatch.setattr(fusion_learners, "_PATIENTS_AT_ONCE", 16)
        monkeypatch.setattr(workers, "_BYTES_FOR_FOLDS", 1)

    return narrow


def test_strips_change_only_rounding_and_cores_change_nothing(narrow_strips):
    drawn = mt.simulate(70, features=1500, analytes="clinical,rna,plasma_protein").cohort
    counts = np.exp2(drawn.table("rna")).round()
    cohort = mt.Cohort(drawn.clinical, {**drawn.analytes, "mirna": counts})
    whole = mt.fit(cohort).predict(cohort)
    narrow_strips()
    one, two = (mt.fit(cohort, runner=mt.Runner(jobs)).predict(cohort) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    pd.testing.assert_frame_equal(one, whole, atol=1e-3)


@pytest.mark.parametrize("held_out", [0, 100])
@pytest.mark.parametrize("counts", [False, True])
def test_a_fold_never_holds_two_copies_of_its_table(narrow_strips, counts, held_out):
    drawn = mt.simulate(500, features=12_000, analytes="rna", missing=False).cohort
    rna = np.exp2(drawn.table("rna")).round() if counts else drawn.table("rna")
    problem = problem_of(mt.Cohort(drawn.clinical, {"rna": rna}), most_references=20)
    candidate, (test, rows) = Candidate(("rna",), "fusion"), np.split(np.arange(500), [held_out])

    def fit():
        fold = Fold(problem, ["rna"], rows, test, "")
        return train(fold, candidate)[0].importance, fold.matrix.values

    whole = fit()
    narrow_strips()
    tracemalloc.start()
    importance, values = fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.7 * problem.nbytes
    np.testing.assert_allclose(values, whole[1], atol=1e-4)
    np.testing.assert_allclose(importance, whole[0], atol=0.02 * whole[0].max())


def test_large_cohorts_with_many_events_have_no_repeats():
    assert [default_cv(*size) for size in [(5000, 900), (5000, 90), (900, 800)]] == [
        "5x1", "5x3", "5x3",
    ]  # fmt: skip


def test_single_precision_hardly_moves_the_held_out_scores():
    rng = np.random.default_rng(0)
    time, event = np.arange(1500.0), (rng.random(1500) < 0.6).astype(float)
    for width in (300, 1600):
        features = rng.normal(size=(width, 1500)) + 3 * rng.normal(size=1500) - time / 500
        features *= (0.2 / width) ** 0.5
        single, double = (
            ridge.ridge_with_held_out(features.astype(kind), time, event)[1]
            for kind in (np.float32, float)
        )
        np.testing.assert_allclose(single, double, atol=5e-3)


def test_the_largest_cohort_has_one_fold_at_a_time_and_prepares_it_once(monkeypatch):
    problem = problem_of(mt.simulate(30, features=100).cohort)
    plan = Assessment.of(problem, problem.plan()).plan
    assert Grid(problem, mt.Runner(16)).runner.jobs == 16
    monkeypatch.setattr(Problem, "__len__", lambda _: 5000)
    monkeypatch.setattr(Problem, "width", lambda *_: 6000)
    grid = Grid(problem, mt.Runner(16))
    assert (grid.runner.jobs, grid.problem.cores) == (1, 8)
    combinations = set(Space(tuple(problem.kinds)[:10], (), "").first_round())
    assert len(grid._tasks(plan, plan.splits[0], combinations, ("fusion",))) == 1


def test_random_sums_give_nearly_the_exact_emphasis(monkeypatch):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(20, 300))[rng.integers(20, size=900)] * rng.random((900, 1))
    ranks = (shared + rng.normal(size=shared.shape)).astype(np.float32)
    exact = np.sqrt(((ranks @ ranks.T) ** 2).sum(axis=1))
    monkeypatch.setattr(fusion_learners, "_MOST_FOR_EXACT", 100)
    errors = fusion_learners._emphasis(ranks) / (exact / exact.sum()) - 1
    assert errors.std() < 0.06
