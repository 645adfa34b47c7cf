import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.treatment_paper import lung_like, scorer_agreement
from moltwin.benefit import paper
from moltwin.benefit.paper.fusion import benefits_by, fit_weights
from moltwin.benefit.paper.sample import Sample, sample_of
from moltwin.benefit.trial import Trial
from moltwin.errors import InputError
from moltwin.storage.objects import decode, encode
from moltwin.tasks import Runner

ALONE = Runner(jobs=1)
HORIZON = 18.0


def planted(kind, n=6000):
    """A confounded cohort whose first covariate decides which arm is better, with the truth."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(n) < 0.5, rng.normal(size=n)])
    arm, good = rng.random(n) < 1 / (1 + np.exp(-x[:, 1] / 2)), 2 * x[:, 0] - 1
    gain = np.where(arm, good, -good)
    if kind == "binary":
        y = rng.random(n) < 0.4 + 0.2 * gain + 0.1 * np.tanh(x[:, 1])
        return Trial(x, arm, 1.0 * y, kind, True, False), 0.4 * good
    if kind == "continuous":
        return Trial(
            x, arm, 500 + 30 * gain + 20 * x[:, 1] + rng.normal(0, 30, n), kind, True, False
        ), 60 * good
    death, contact = rng.exponential(12 * np.exp(0.5 * gain)), rng.uniform(3, 40, n)
    long, short = (mean * (1 - np.exp(-HORIZON / mean)) for mean in 12 * np.exp([0.5, -0.5]))
    trial = Trial(x, arm, np.minimum(death, contact), kind, True, False, death < contact, HORIZON)
    return trial, (long - short) * good


@pytest.fixture(scope="module")
def lung():
    return lung_like(1200, 0, randomised=False, genes=4)[0]


@pytest.fixture(scope="module")
def rule(lung):
    return paper.learn(lung, repeats=3, runner=ALONE)


def test_scorers_agree_with_personalized(data):
    errors, correlations = scorer_agreement()
    assert (len(errors), len(correlations)) == (8, 3)
    assert max(errors.values()) < 1e-5
    assert min(correlations.values()) > 0.95


def test_subgroup_effects_are_personalizeds_times_the_groups_share(data):
    patients = pd.read_csv(data / "reference" / "personalized_input.csv")
    scores = pd.read_csv(data / "reference" / "personalized_scores.csv")["sq_loss_lasso_0.02"]
    cases = json.loads((data / "reference" / "personalized.json").read_text())["cases"]
    sign, advised = 2.0 * patients.treatment.to_numpy() - 1, scores.to_numpy() < 0
    weights = 1 / np.where(sign > 0, patients.propensity, 1 - patients.propensity)
    sample = Sample(
        np.empty((600, 0)),
        sign,
        patients.progression.to_numpy(),
        weights,
        np.arange(600),
        1.0,
        True,
    )
    share = np.average(advised, weights=weights)
    expected = cases["sq_loss_lasso_0.02"]["subgroup_effects"]
    assert sample.effects(advised) / [1 - share, share] == pytest.approx(expected)
    assert np.isnan(sample.effects(np.ones(600, bool))[0])


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
def test_every_scorer_gives_the_benefit_in_outcome_units_either_way_round(kind):
    trial, truth = planted(kind)
    for name in [name for name in paper.LOSSES if name != "cox_lasso" or kind == "survival"]:
        for side in (1, -1):
            scorer = paper.learn_scorer(name, replace(trial, higher_is_better=side > 0))
            benefit = scorer.benefit(trial.x)
            assert np.mean(benefit / truth) == pytest.approx(side, abs=0.2), name
            assert np.mean(scorer.recommends(trial.x) == (side * truth > 0)) > 0.97, name


def test_the_protocol_finds_the_modifiers_and_advises_new_patients(rule):
    new, truth = lung_like(3000, 1, genes=4)
    assert set(np.argsort(rule.shares.mean(axis=0))[-2:]) == {4, 6}
    for scorer, shares in zip(rule.scorers, rule.shares, strict=True):
        assert scorer.columns.tolist() == np.flatnonzero(shares >= 0.5).tolist()
    assert np.mean(rule.recommends(new.x) == (truth > 0)) > 0.9
    low, high = rule.interval(new.x)
    assert np.mean((low < truth) & (truth < high)) > 0.85
    assert np.mean(high - low) < 0.7


def test_the_interval_allows_for_a_modifier_that_changes_no_advice():
    rng = np.random.default_rng(0)
    x, arm = rng.integers(0, 2, (1000, 3)).astype(float), rng.random(1000) < 0.5
    truth = 2 + 2 * x[:, 0]
    trial = Trial(x, arm, arm * truth + rng.normal(size=1000), "continuous", True, True)
    low, high = paper.learn(trial, repeats=2, runner=ALONE).interval(x)
    assert ((low > 0) & (low < truth) & (truth < high)).all()


def test_hard_fusion_needs_four_votes_and_soft_fusion_is_the_mean(lung):
    noise = replace(lung, y=lung.y[::-1], randomised=True).take(np.arange(200))
    hard = paper.learn(noise, fusion="h-step", repeats=1, runner=ALONE)
    each = benefits_by(hard.scorers, lung.x)
    assert (each > 0).sum(axis=0).tolist().count(3)
    assert (hard.recommends(lung.x) == ((each > 0).sum(axis=0) >= 4)).all()
    assert (replace(hard, fusion="s-step").recommends(lung.x) == (each.mean(axis=0) > 0)).all()


def test_fusion_weights_go_to_the_scorer_that_is_right():
    trial, truth = planted("binary", 1000)
    benefits = np.random.default_rng(0).normal(size=(5, 1000))
    benefits[3] = truth
    weights = fit_weights(benefits, sample_of(trial, "weighting"))
    assert weights[3] >= 0.7
    assert weights.sum() == pytest.approx(1)


def test_a_replica_never_sees_the_outcomes_of_the_patients_it_scores(lung):
    trial = lung.take(np.arange(200))
    first = paper.learn(trial, repeats=1, runner=ALONE)
    rows = np.flatnonzero((trial.x[:, None] == sample_of(trial, "matching").x[0]).all(axis=2))
    flipped = replace(trial, y=np.where(np.arange(200) == rows[0], 1 - trial.y, trial.y))
    second = paper.learn(flipped, repeats=1, runner=ALONE)
    unmoved = [
        (benefits_by(a, trial.x) == benefits_by(b, trial.x)).all()
        for a, b in zip(first.replicas, second.replicas, strict=True)
    ]
    assert sum(unmoved) == 1


def test_pairs_share_a_fold(lung):
    sample = sample_of(lung, "matching")
    assert (sample.sign.reshape(-1, 2) == [1, -1]).all()
    assert (np.diff(sample.folds(5, 0).reshape(-1, 2)) == 0).all()


def test_workers_and_checkpoints_change_nothing(lung, tmp_path):
    runner = Runner(jobs=2, checkpoints=tmp_path)
    for rows in (np.arange(100), np.arange(100, 200), np.arange(100)):
        ours, plain = (paper.learn(lung.take(rows), repeats=1, runner=r) for r in (runner, ALONE))
        assert (ours.benefit(lung.x) == plain.benefit(lung.x)).all()
    assert len(list(tmp_path.iterdir())) == 2 * 12  # six selections and six refits each


def test_a_rule_is_stored_whole(rule, lung):
    arrays = []
    restored = decode(json.loads(json.dumps(encode(rule, arrays))), arrays.__getitem__)
    assert np.array_equal(restored.interval(lung.x), rule.interval(lung.x))
    assert restored.benefit(lung.x[:1]) == pytest.approx(rule.benefit(lung.x)[:1])


@pytest.mark.parametrize(
    "change",
    [
        lambda t: replace(t, x=np.ones((len(t), 2))),
        lambda t: replace(t, x=t.x[:, :0]),
        lambda t: replace(t, x=np.column_stack([t.x, t.x, np.exp(9 * t.x[:, 1])])),
        lambda t: replace(t, y=0 * t.y),
        lambda t: replace(t, y=1.0 * (t.arm == (t.x[:, 1] > 0))),
        lambda t: replace(t, kind="continuous", y=0 * t.y + 7),
        lambda t: replace(t, kind="survival", y=1 + t.y, event=t.y > 1, horizon=1.0),
    ],
    ids=["constant", "none", "repeated", "all well", "separated", "one value", "no events"],
)
def test_awkward_cohorts_give_finite_ordered_answers(change):
    trial = change(planted("binary", 50)[0])
    rule = paper.learn(trial, repeats=1, adjustment="weighting", runner=ALONE)
    low, high = rule.interval(trial.x)
    assert ((low <= rule.benefit(trial.x) + 1e-9) & (rule.benefit(trial.x) <= high + 1e-9)).all()
    assert np.abs([low, high]).max() <= 1


def test_what_cannot_be_learned_is_refused(lung):
    with pytest.raises(InputError, match="10 patients in each arm"):
        paper.learn(replace(lung, arm=np.ones(len(lung), bool)))
    with pytest.raises(InputError, match="matched in each arm"):
        paper.learn(replace(lung, arm=lung.x[:, 1] > 0))
    with pytest.raises(InputError, match="Did you mean 'a-step'"):
        paper.learn(lung, fusion="astep")
    with pytest.raises(InputError, match="0 repeats"):
        paper.learn(lung, repeats=0)
    with pytest.raises(InputError, match="needs times"):
        paper.learn_scorer("cox_lasso", lung)
