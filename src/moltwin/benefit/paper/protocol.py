"""The paper's protocol from end to end: match, select, refit and fuse."""

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.benefit.paper.fusion import FUSIONS, Fusion, PaperRule, benefits_by, fit_weights
from moltwin.benefit.paper.sample import Adjustment, Sample, sample_of
from moltwin.benefit.paper.scorers import SCORERS, Fitter, Scorer
from moltwin.benefit.paper.selection import MOST_CANDIDATES, Repeat, select
from moltwin.benefit.trial import Trial
from moltwin.cohort.resampling import MAX_REPEATS
from moltwin.errors import InputError, unknown_name
from moltwin.tasks import Runner, Task, derive_seed

_REPLICAS = 5
_REPEATS_PER_REPLICA_REPEAT = 10
_MOST_FOLDS = 10
_MILLISECONDS = 0.004  # for a patient and candidate in one fold


def learn(
    trial: Trial,
    seed: int = 0,
    *,
    fusion: Fusion = "a-step",
    folds: int = 5,
    repeats: int = 30,
    adjustment: Adjustment = "matching",
    runner: Runner | None = None,
) -> PaperRule:
    """Learn who gains from arm 1, as Saad et al. (Nat Commun, 2025) do.

    Each scorer keeps the covariates that half of `repeats` x `folds` forward passes choose. Five
    replicas do the same without a fifth of the patients, in a tenth of the repeats. So A-STEP's
    weights are fitted on scores whose selection and fit never saw the patient's outcome.
    """
    if fusion not in FUSIONS:
        raise unknown_name("fusion", fusion, FUSIONS)
    if not (2 <= folds <= _MOST_FOLDS and 1 <= repeats <= MAX_REPEATS):
        raise InputError(
            f"Selection cannot use {folds} folds and {repeats} repeats. "
            f"Give 2 to {_MOST_FOLDS} folds and 1 to {MAX_REPEATS} repeats."
        )
    runner, sample = runner or Runner(), sample_of(trial, adjustment)
    held = sample.folds(_REPLICAS, derive_seed(seed, "replicas"))
    scopes = [held != fold for fold in range(-1, _REPLICAS)]  # everyone, and then the replicas
    counts = [repeats] + [max(1, repeats // _REPEATS_PER_REPLICA_REPEAT)] * _REPLICAS
    # One run may learn from several sets of patients, whose checkpoints must stay apart.
    runner = runner.within(sample, seed, folds, repeats)
    cost = _MILLISECONDS * folds * len(sample) * min(sample.x.shape[1], MOST_CANDIDATES)
    tasks = [
        Task(
            f"selection/{k}/{turn}", Repeat(rows, folds, derive_seed(seed, "select", k, turn)), cost
        )
        for k, rows in enumerate(scopes)
        for turn in range(counts[k])
    ]
    tallies = np.stack(runner.map_resumable(select, sample, tasks, "Selecting covariates"))
    shares = [own[..., :-1].mean(axis=0) for own in np.split(tallies, np.cumsum(counts[:-1]))]
    refits = [
        Task(f"refit/{k}", (rows, shares[k], derive_seed(seed, "refit", k)))
        for k, rows in enumerate(scopes)
    ]
    scorers, *replicas = runner.map_resumable(_refit, sample, refits, "Fitting the scorers")

    weights = np.full(len(SCORERS), 1 / len(SCORERS))
    if fusion == "a-step":
        out_of_fold = np.empty((len(SCORERS), len(sample)))
        for fold, replica in enumerate(replicas):
            out_of_fold[:, held == fold] = benefits_by(replica, sample.x[held == fold])
        weights = fit_weights(out_of_fold, sample)
    n_fits = tallies[..., -1].sum(axis=0).astype(np.intp) + len(scopes)
    error = _standard_error(sample)
    unselected = runner.one(_without_selection, sample, seed, "Fitting every covariate")
    missed = float(np.sqrt(np.mean((weights @ benefits_by(scorers, sample.x) - unselected) ** 2)))
    return PaperRule(
        fusion, scorers, weights, shares[0], replicas, error, missed, len(sample), n_fits
    )


def _without_selection(sample: Sample, seed: int) -> Floats:
    fitter = Fitter(sample, derive_seed(seed, "unselected"))
    return fitter.fit("squared_lasso", sample.strongest())[0].benefit(sample.x)


def _refit(sample: Sample, job: tuple[Mask, Floats, int]) -> list[Scorer]:
    rows, shares, seed = job
    fitter = Fitter(sample.take(rows), seed)
    kept = shares >= 0.5 - 1e-9
    return [fitter.fit(name, np.flatnonzero(kept[k]))[0] for k, name in enumerate(SCORERS)]


def _standard_error(sample: Sample) -> float:
    variance = 0.0
    for own in (sample.sign > 0, sample.sign < 0):
        y, shares = sample.y[own], sample.weights[own] / sample.weights[own].sum()
        variance += shares**2 @ (y - shares @ y) ** 2
    return sample.unit * float(np.sqrt(variance))
