"""Learning a rule from all patients, and all over again without each fold."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from moltwin.arrays import Floats
from moltwin.benefit import default, paper
from moltwin.benefit.covariates import Encoder
from moltwin.benefit.default.heterogeneity import varying_effect
from moltwin.benefit.default.nuisance import Nuisance, cross_fit
from moltwin.benefit.design import Compared
from moltwin.benefit.evaluation import Advice
from moltwin.benefit.explanation import BenefitRule
from moltwin.benefit.setting import InAverageSetting
from moltwin.benefit.trial import Trial
from moltwin.tasks import Runner, derive_seed

DEFAULT = "default"
METHODS = (DEFAULT, *paper.FUSIONS)


@dataclass(frozen=True, eq=False)
class Learned:
    rule: BenefitRule
    nuisance: Nuisance
    advice: Advice


def learn_and_hold_out(
    compared: Compared, encoder: Encoder, shares: Floats, method: str, seed: int, runner: Runner
) -> Learned:
    """Each fold's rule has its own filters, imputation, selection and weights.

    `shares` are the covariates' parts in the test that the effect varies.
    """
    trial, setting = compared.trial, compared.setting
    if method == DEFAULT and not encoder.learns and not len(setting):
        found = default.analyse(trial, seed, runner)  # whose folds can then share their fits
        p_value, folds = found.heterogeneity.p_value, found.nuisance.folds
        return Learned(
            found.rule, found.nuisance, Advice(found.benefit, found.benefit > 0, folds, p_value)
        )
    nuisance = cross_fit(trial, seed, runner)
    (benefit, departure), advised = np.empty((2, len(trial))), np.empty(len(trial), dtype=bool)
    for fold in np.unique(nuisance.folds).tolist():
        test = nuisance.folds == fold
        x = encoder.matrix(np.flatnonzero(~test))
        training = replace(trial, x=setting.before(x)).take(~test)
        rule = _learn(training, len(setting), method, derive_seed(seed, "fold", fold), runner)
        benefit[test], advised[test] = rule.benefit(x[test]), rule.recommends(x[test])
        departure[test] = benefit[test] - rule.benefit(x[~test]).mean()
    covariates = replace(trial, x=trial.x[:, len(setting) :])
    p_value = varying_effect(covariates, nuisance, departure, shares).p_value
    advice = Advice(benefit, advised, nuisance.folds, p_value)
    return Learned(_learn(trial, len(setting), method, seed, runner), nuisance, advice)


def _learn(trial: Trial, settings: int, method: str, seed: int, runner: Runner) -> BenefitRule:
    rule: BenefitRule
    if method == DEFAULT:
        rule = default.learn(trial, seed, runner)
    else:
        rule = paper.learn(trial, seed, fusion=cast(paper.Fusion, method), runner=runner)
    return InAverageSetting.of(rule, trial.x, settings)
