"""Expression tables with known subtypes, for the benchmark and the tests."""

import numpy as np
import pandas as pd


def planted(
    shares=(0.47, 0.45, 0.08), *, patients=100, genes=600, markers=30, shift=2.0, seed=0, draw=0
):
    """Log2 values and the true labels. Each subtype moves its own `markers` by `shift` SDs.

    Another `draw` gives new patients with the same genes.
    """
    of_genes, rng = np.random.default_rng(seed), np.random.default_rng([seed, draw + 1])
    labels = np.repeat(np.arange(len(shares)), np.round(np.multiply(shares, patients)).astype(int))
    values = rng.normal(size=(len(labels), genes))
    for label in range(len(shares) if len(shares) > 1 else 0):
        values[labels == label, label * markers : (label + 1) * markers] += shift
    values = values * of_genes.uniform(0.6, 1.3, genes) + of_genes.normal(8, 2, genes)
    ids = pd.Index([f"P{draw}-{i:04d}" for i in range(len(labels))], name="patient_id")
    return pd.DataFrame(values, ids).add_prefix("G"), pd.Series(labels + 1, ids, name="truth")


def as_counts(logs, seed=0):
    """Overdispersed reads, at depths that differ tenfold."""
    rng = np.random.default_rng(seed)
    means = 2 ** (logs - 3) * rng.uniform(0.3, 3, (len(logs), 1))
    return 0 * logs + rng.poisson(means * rng.gamma(20, 1 / 20, logs.shape))


def on_another_platform(logs, seed=0):
    """Each gene gets its own offset and gain, and the whole is stretched."""
    rng, genes = np.random.default_rng(seed), logs.shape[1]
    gained = logs.mean() + (logs - logs.mean()) * rng.uniform(0.7, 1.3, genes)
    return 1.4 * (gained + rng.normal(0, 1, genes)) - 2


def with_gradient(logs, strength=0.5, seed=0):
    rng = np.random.default_rng(seed)
    return logs + strength * np.outer(rng.normal(size=len(logs)), rng.normal(size=logs.shape[1]))


def erratic(logs, seed=0):
    """Long tails, and genes that differ widely in spread."""
    rng = np.random.default_rng(seed)
    noisy = logs - logs.mean() + 0.5 * rng.standard_t(3, logs.shape)
    return logs.mean() + noisy * rng.lognormal(0, 0.4, logs.shape[1])


def with_outliers(logs, seed=0):
    """Three noisy samples, and three that resemble each other."""
    rng, spoilt = np.random.default_rng(seed), logs.copy()
    spoilt.iloc[:3] += rng.normal(0, 2, (3, logs.shape[1]))
    spoilt.iloc[3:6] += rng.normal(size=logs.shape[1])
    return spoilt
