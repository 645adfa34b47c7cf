"""The numerical steps, against direct computation and planted truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from moltwin.kernels.panels import eliminate_singly, likelihood_of, sample_markers
from moltwin.panels.choice import choose
from moltwin.panels.elimination import panel_sizes
from moltwin.stats.metrics import HeldOut


def eliminated(features, target, forced=(), column=None, block=None, overhead=(0,)):
    m = features.shape[1]
    inverse = np.linalg.inv(features.T @ features + np.eye(m))
    column = np.arange(m) if column is None else np.array(column)
    block = np.zeros(m, dtype=int) if block is None else np.array(block)
    coef, kept = inverse @ features.T @ target, np.isin(np.arange(m), forced)
    return eliminate_singly(inverse, coef, kept, column, block, np.array(overhead))


@given(st.integers(0, 1000))
def test_each_step_drops_the_term_that_refitting_would(seed):
    rng = np.random.default_rng(seed)
    features, target = rng.normal(size=(30, 5)) @ rng.normal(size=(5, 5)), rng.normal(size=30)
    order, fits = eliminated(features, target)

    def refit(terms):
        coef = Ridge(1.0, fit_intercept=False).fit(features[:, terms], target).coef_
        return coef, ((target - features[:, terms] @ coef) ** 2).sum() + coef @ coef

    assert fits[2, order[:3]] == pytest.approx(refit(order[:3])[0])
    assert np.argmin([refit(np.delete(order[:3], j))[1] for j in range(3)]) == 2


def test_forced_terms_stay_and_a_lone_term_pays_for_its_references():
    features = np.random.default_rng(0).normal(size=(500, 3))
    target = features @ [1.0, 0.8, 0.01]
    assert eliminated(features, target)[0].tolist() == [0, 1, 2]
    assert eliminated(features, target, forced=[2])[0].tolist() == [2, 0, 1]
    assert eliminated(features, target, block=[1, 0, 0], overhead=[0, 10])[0].tolist() == [1, 0, 2]


def test_the_sampler_gives_the_posterior_mean_found_by_quadrature():
    rng = np.random.default_rng(1)
    feature = rng.normal(size=(1, 80)).astype(np.float32)
    labels = (rng.random(80) < 1 / (1 + np.exp(-0.5 * feature[0]))).astype(float)
    outcome, effects = (np.zeros(80), labels, np.ones(80), False), np.linspace(-2, 2, 801)
    scores = effects[:, None] * feature
    logs = np.array([likelihood_of(row, *outcome, np.empty((4, 80))) for row in scores])
    assert logs[500] == pytest.approx(-80 * log_loss(labels, 1 / (1 + np.exp(-scores[500]))))
    slab = np.exp(-0.5 * ((abs(effects) - 0.5) / 0.2) ** 2)
    mass = np.exp(-2.0 + logs - logs[400]) * slab / slab.sum()
    prior, state = (-2.0, 0.5, 0.2**2), (np.zeros(80), np.zeros(1))
    (mean,) = sample_markers(feature, outcome, 18.0, prior, 20_000, rng, *state)
    assert mean == pytest.approx(mass @ effects / (1 + mass.sum()), abs=0.015)


@given(st.integers(1, 30), st.integers(0, 300), st.integers(0, 9000))
def test_sizes_rise_through_the_cap(least, room, more):
    sizes = panel_sizes(least, least + room, least + room + more)
    assert (sizes[0], sizes[-1]) == (least, least + room + more)
    assert least + room in sizes
    assert (np.diff(sizes) > 0).all()


def test_the_sparse_route_needs_no_margin_once_it_beats_the_full_model_too():
    truth = np.arange(400.0)
    held_out = HeldOut.sample(400 - truth, truth >= 0)
    noise = np.random.default_rng(0).normal(size=400)
    broad, sparse, better = (truth + spread * noise for spread in (150, 146, 100))
    routes = np.stack([[broad] * 3, [sparse] * 3])
    picked = [
        choose(routes, full, (1, 2, 3), held_out, "c_index").route for full in (broad, better)
    ]
    assert picked == [1, 0]


def test_a_curve_that_clearly_falls_is_cut_at_its_peak():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(30, 2000))
    time = rng.exponential(size=2000) * np.exp(-parts[:4].sum(axis=0))
    routes, held_out = np.stack([parts.cumsum(axis=0)] * 2), HeldOut.sample(time, time > 0)
    assert choose(routes, parts[0], range(1, 31), held_out, "c_index").steps["plateau"] in (3, 4)


def test_rules_find_where_the_signal_ends():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(12, 3000)) * np.array([1.0] * 4 + [0.02] * 8)[:, None]
    time = rng.exponential(size=3000) * np.exp(-parts[:4].sum(axis=0))
    routes = np.stack([rng.normal(size=parts.shape), parts.cumsum(axis=0)])
    choice = choose(routes, routes[0, 0], range(1, 13), HeldOut.sample(time, time > 0), "c_index")
    assert choice.route == 1
    assert choice.steps.pop("best") >= 3
    assert choice.steps == {"plateau": 3, "knee": 3, "one-se": 3}
