from dataclasses import replace

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import restricted_mean_survival_time
from scipy.special import expit

from benchmarks.planted_trials import HORIZON, KINDS, planted
from moltwin.benefit.default import analyse, learn
from moltwin.benefit.default.additive import fit_additive
from moltwin.benefit.default.censoring import time_lived
from moltwin.benefit.default.heterogeneity import _simes
from moltwin.benefit.default.nuisance import cross_fit
from moltwin.benefit.default.smooth import fit_smooth_arms
from moltwin.benefit.trial import Trial
from moltwin.errors import InputError
from moltwin.storage.archive import read_archive, write_archive
from moltwin.storage.objects import encode
from moltwin.tasks import Runner

ALONE = Runner(jobs=1)


def overlap(nuisance):
    return np.abs(nuisance.propensity - 0.5) <= 0.5 - nuisance.least_propensity


def error(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_modifier_is_found_despite_confounding(kind):
    trial, truth = planted(1, kind, 2500, modifier="marker", varying=1.0, confounding=1.0)
    found = analyse(trial.take(np.arange(1500)), 0, ALONE)
    x, truth = trial.x[1500:], truth[1500:]
    low, high = found.rule.interval(x)
    assert found.heterogeneity.p_value < 0.001
    assert found.heterogeneity.by_covariate.argmin() == 1
    assert error(found.rule.benefit(x), truth) < 0.5 * truth.std()
    assert np.mean(found.rule.recommends(x) == (truth > 0)) > 0.9
    assert np.mean((low <= truth) & (truth <= high)) > 0.9
    assert np.mean(high - low) < 2.5 * truth.std()


@pytest.mark.parametrize("kind", KINDS)
def test_adjustment_turns_crude_harm_into_the_true_benefit(kind):
    trial, truth = planted(2, kind, 3000, 6, prognosis="linear", confounding=1.2)
    nuisance = cross_fit(trial, 0, ALONE)
    crude = trial.y[trial.arm].mean() - trial.y[~trial.arm].mean()
    scores, truth = nuisance.benefit_scores[overlap(nuisance)], truth[overlap(nuisance)]
    assert nuisance.sign * crude < 0 < scores.mean()
    assert scores.mean() == pytest.approx(truth.mean(), abs=3 * scores.std() / len(scores) ** 0.5)


def test_constant_effects_are_rarely_called_varying_and_are_learned_as_constant():
    claims, spreads = 0, []
    for seed in range(18):
        scale = ("ratio", "difference")[seed // 9]
        trial, _ = planted(seed, KINDS[seed % 3], 250, 6, confounding=seed % 2, scale=scale)
        found = analyse(trial, seed, ALONE)
        claims += found.heterogeneity.p_value < 0.05
        spreads.append(found.rule.spread / found.rule.error)
    assert claims <= 2
    assert np.median(spreads) < 0.3


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_a_constant_ratio_is_no_varying_effect(kind):
    trial, _ = planted(3, kind, 5000, 6, prognosis="linear", strength=2.0, effect=2.0)
    test = analyse(trial, 0, ALONE).heterogeneity
    assert test.p_difference < 1e-4
    assert test.p_value == test.p_ratio > 0.05


def test_weighted_simes_has_its_level():
    rng = np.random.default_rng(0)
    shares = np.r_[0.6, np.full(12, 0.4 / 12)]
    combined = np.array([_simes(each, shares) for each in rng.random((4000, 13))])
    assert np.mean(combined < 0.2) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_out_of_fold_benefits_owe_nothing_to_their_own_folds_outcomes(kind):
    trial, _ = planted(4, kind, 200, 6, modifier="marker", varying=1.0, confounding=1.0)
    first = analyse(trial, 0, ALONE)
    own = first.nuisance.folds == 2
    second = analyse(replace(trial, y=np.where(own, 1 - trial.y, trial.y)), 0, ALONE)
    np.testing.assert_array_equal(first.benefit[own], second.benefit[own])
    assert (first.benefit[~own] != second.benefit[~own]).all()


def test_workers_units_and_direction_change_nothing():
    trial, _ = planted(5, "continuous", 300, 6, modifier="linear", varying=1.0)
    benefit = analyse(trial, 0, Runner(jobs=2)).rule.benefit(trial.x)
    np.testing.assert_array_equal(learn(trial, 0, ALONE).benefit(trial.x), benefit)
    other = replace(trial, x=1e4 * trial.x + 1e7, y=1e6 - 1e-3 * trial.y, higher_is_better=False)
    assert error(1e3 * learn(other, 0, ALONE).benefit(other.x), benefit) < 0.05


def test_the_rule_is_stored_whole_and_holds_no_column_of_patients(tmp_path):
    trial, _ = planted(6, "survival", 257, 6, modifier="steps", varying=1.0)
    rule, arrays = learn(trial, 0, ALONE), []
    write_archive(rule, tmp_path / "rule.mtw", overwrite=False)
    loaded = read_archive(tmp_path / "rule.mtw")
    np.testing.assert_array_equal(loaded.interval(trial.x), rule.interval(trial.x))
    assert loaded.benefit(trial.x[:1]) == pytest.approx(rule.benefit(trial.x)[0], rel=1e-9)
    encode(rule, arrays)
    assert all(len(trial) not in array.shape for array in arrays)
    assert np.abs(rule.interval(np.full((1, 6), 1e12))).max() <= HORIZON


def test_filled_times_average_to_the_area_under_kaplan_meier():
    trial, _ = planted(7, "survival", 600)
    trial = replace(trial, y=np.ceil(trial.y))
    lived = time_lived(trial, np.ones((2, len(trial))))
    for arm in (trial.arm, ~trial.arm):
        curve = KaplanMeierFitter().fit(trial.y[arm], trial.event[arm])
        assert lived[arm].mean() == pytest.approx(restricted_mean_survival_time(curve, HORIZON))


@pytest.mark.parametrize("known", [0, 1])
def test_filled_times_need_only_one_hazard_to_be_right(known):
    rng = np.random.default_rng(0)
    frailty = np.where(rng.random(40_000) < 0.5, 4.0, 0.5)
    death, loss = rng.exponential([[20.0], [40.0]] / frailty)
    arm, hazards = rng.random(len(death)) < 0.5, np.ones((2, len(death)))
    y, event = np.minimum(death, loss), death <= loss
    trial = Trial(frailty[:, None], arm, y, "survival", True, True, event, HORIZON)
    truth = np.minimum(death, HORIZON).mean()
    assert time_lived(trial, hazards).mean() > truth + 0.5
    hazards[known] = frailty
    assert time_lived(trial, hazards).mean() == pytest.approx(truth, abs=0.12)


def test_extreme_hazards_give_no_patient_a_runaway_time():
    rng = np.random.default_rng(0)
    burden, arm = rng.normal(size=400), rng.random(400) < 0.5
    death, loss = rng.exponential([[30.0], [120.0]] * np.exp(-1.5 * burden))
    x = np.column_stack([np.exp(2 * burden), rng.standard_cauchy(400)])
    trial = Trial(x, arm, np.minimum(death, loss), "survival", True, True, death < loss, HORIZON)
    lived = cross_fit(trial, 0, ALONE).y
    assert np.abs(lived - HORIZON / 2).max() < HORIZON
    assert lived.mean() == pytest.approx(np.minimum(death, HORIZON).mean(), abs=0.5)


@pytest.mark.parametrize("link", ["identity", "logit", "log"])
def test_the_additive_model_recovers_a_step_a_line_and_a_product(link):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (4000, 15))
    score = 1.0 * (x[:, 0] > 0) - x[:, 1] + 1.5 * x[:, 2] * x[:, 3]
    mean = {"identity": score, "logit": expit(score), "log": np.exp(score)}[link]
    draw = {"identity": rng.normal, "logit": lambda p: rng.binomial(1, p), "log": rng.poisson}[link]
    model = fit_additive(x, 1.0 * draw(mean), np.ones(len(x)), link)
    assert error(model.predict(x), mean) < 0.2 * mean.std()


def test_the_smooth_model_follows_a_curved_sum_of_covariates():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(1200, 15)), np.arange(1200) % 2 == 0
    control = np.exp(0.25 * x[:, :6].sum(axis=1))
    y = np.where(arm, x[:, 0], control) + 0.1 * rng.normal(size=1200)
    models = fit_smooth_arms(x[:600], arm[:600], y[:600], 0)
    assert error(models[0].predict(x[600:]), control[600:]) < 0.25 * control.std()
    assert error(models[1].predict(x[600:]), x[600:, 0]) < 0.1


def test_one_modifier_is_found_among_a_thousand_covariates():
    trial, truth = planted(8, "continuous", 200, 1000, modifier="marker", varying=1.5)
    found = analyse(trial, 0, ALONE)
    assert found.heterogeneity.p_value < 0.001
    assert np.corrcoef(found.departure, truth)[0, 1] > 0.8


def test_patients_with_no_chance_of_one_arm_do_not_upset_the_rest():
    trial, _ = planted(9, "continuous", 1500, 6, effect=0.0)
    never = trial.x[:, 0] > 0.5
    arm = trial.arm & ~never
    found = analyse(replace(trial, arm=arm, y=trial.y + arm, randomised=False), 0, ALONE)
    assert np.mean(overlap(found.nuisance) == ~never) > 0.93
    assert found.nuisance.benefit_scores[~never].mean() == pytest.approx(1, abs=0.2)
    assert np.abs(found.rule.benefit(trial.x) - 1).max() < 0.3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("oddity", ["tiny", "flat outcome", "flat covariates", "one covariate"])
def test_degenerate_trials_give_finite_answers_and_no_claim(kind, oddity):
    trial, _ = planted(10, kind, 300, 6, confounding=1.0)
    trial = trial.take(np.arange(60))
    trial = {
        "tiny": replace(trial.take(np.arange(10)), arm=np.arange(10) < 5),
        "flat outcome": replace(trial, y=np.full(60, 30.0 * (kind == "survival"))),
        "flat covariates": replace(trial, x=np.full((60, 2), 0.1)),
        "one covariate": replace(trial, x=trial.x[:, 1:2]),
    }[oddity]
    found = analyse(trial, 0, ALONE)
    assert np.isfinite([found.benefit, *found.rule.interval(trial.x), *found.nuisance.scores]).all()
    assert found.heterogeneity.p_value > 0.05
    if oddity == "flat outcome":
        assert np.abs(found.rule.benefit(trial.x)).max() < 1e-3


def test_an_arm_too_small_for_the_folds_is_refused():
    trial, _ = planted(0, "binary", 40)
    with pytest.raises(InputError, match="One arm has 4 patients"):
        learn(replace(trial, arm=np.arange(40) < 4), 0)
