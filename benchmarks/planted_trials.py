"""Simulated two-arm cohorts whose true benefits are known."""

import numpy as np
from scipy.special import expit

from moltwin.benefit.trial import Trial

KINDS = ("continuous", "binary", "survival")
SHAPES = ("linear", "curved", "steps", "products", "index", "dense")
HORIZON = 24.0
_MONTHS = np.linspace(0, HORIZON, 97)


def covariates(rng, n, p):
    """Correlated; in turn normal, yes or no (the later ones rare), and skewed."""
    x = 0.9 * rng.normal(size=(n, p)) + 0.44 * rng.normal(size=(n, 3))[:, np.arange(p) // 2 % 3]
    x[:, 1::3] = x[:, 1::3] > np.linspace(0, 1.6, x[:, 1::3].shape[1])
    x[:, 2::3] = np.exp(0.6 * x[:, 2::3])
    return x


def surface(rng, x, shape):
    """A random function of the first few covariates, with mean 0 and standard deviation 1."""
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    a, b, c, d = z[:, rng.permutation(6)[:4]].T
    if shape == "linear":
        f = a + 0.6 * b - 0.4 * c
    elif shape == "curved":
        f = np.sin(1.5 * a) + 0.5 * np.minimum(b**2, 6) + np.abs(c) + 0.4 * d
    elif shape == "steps":
        f = 1.0 * (a > 0.3) + (b > -0.2) * (c < 0.5) + 0.7 * (d > 0.6) * (a < 0)
    elif shape == "products":
        f = np.clip(a * b, -4, 4) + 0.7 * c + 0.7 * d * (a > 0)
    elif shape == "marker":
        f = x[:, 1]
    else:
        f = z[:, :25] @ rng.choice([0, 0, 0, 1, -1, 2, 0.5], min(25, z.shape[1])) + 1.5 * a
        f = np.exp(0.6 * np.clip(f / f.std(), -3, 3)) if shape == "index" else f
    return (f - f.mean()) / f.std()


def planted(
    seed, kind, n, p=12, *, prognosis="curved", modifier=None, varying=0.4, effect=0.4,
    strength=1.0, confounding=0.0, share=0.5, scale="ratio",
):  # fmt: skip
    """A trial, and each patient's true benefit.

    `effect` and `varying` are the mean and standard deviation of the effect: in noise standard
    deviations, log odds or log hazard. With `scale` "difference", the effect is added to the risk
    or the time lived instead. Arms and censoring follow the prognosis when `confounding`.
    """
    rng = np.random.default_rng(seed)
    x = covariates(rng, n, p)
    outlook = surface(rng, x, prognosis)
    gain = effect + (varying * surface(rng, x, modifier) if modifier else np.zeros(n))
    leaning = 0.8 * np.clip(outlook, -3, 3) + 0.6 * surface(rng, x, "linear")
    arm = rng.random(n) < expit(np.log(share / (1 - share)) - confounding * leaning)
    score = strength * outlook + np.outer([0, 1], gain)
    randomised, given = confounding == 0, (arm.astype(int), np.arange(n))
    if kind == "continuous":
        return Trial(x, arm, score[given] + rng.normal(size=n), kind, True, randomised), gain
    if kind == "binary":
        risk = expit(-0.4 - score)
        if scale == "difference":
            risk = 0.2 + 0.7 * risk[0] - np.outer([0, 1], gain / 5)
        y = 1.0 * (rng.random(n) < risk[given])
        return Trial(x, arm, y, kind, False, randomised), risk[0] - risk[1]
    rate = np.exp(-0.7 * score) / 16**1.2
    lived = np.trapezoid(np.exp(-rate[..., None] * _MONTHS**1.2), _MONTHS)
    time, benefit = (rng.exponential(size=n) / rate[given]) ** (1 / 1.2), lived[1] - lived[0]
    if scale == "difference":
        early = (rng.exponential(size=n) / rate[0]) ** (1 / 1.2)
        time, benefit = 2 + 17 * np.tanh(early / 17) + 4 * gain * arm, 4 * gain
    end = np.minimum(rng.exponential(45 * np.exp(0.4 * confounding * outlook)), 40)
    y = np.minimum(time, end)
    return Trial(x, arm, y, kind, True, randomised, time <= end, HORIZON), benefit
