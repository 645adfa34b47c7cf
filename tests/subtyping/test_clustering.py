import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import kl_div
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import moltwin as mt
from benchmarks import planted_subtypes as made
from moltwin.kernels.nmf import Factorisation, in_strips
from moltwin.subtyping.agreement import Agreement
from moltwin.subtyping.consensus import Consensus, together
from moltwin.subtyping.discovery import discover
from moltwin.subtyping.profiles import Profiles
from moltwin.subtyping.ranks import separation
from moltwin.subtyping.settings import Settings


@pytest.fixture(scope="module")
def golub(data):
    return pd.read_csv(data / "reference" / "golub_expression.csv", index_col=0)


def found_in(tables, method="nmf", ranks="2-4", most=1500):
    """The choice, and the labels by patient."""
    patients = next(iter(tables.values())).index
    analytes = mt.Cohort(None, tables).analytes
    profiles = {name: Profiles.of(name, own, patients, most) for name, own in analytes.items()}
    found = discover(
        profiles, Settings.of(method, ranks, None, 10, most), 0, mt.Runner(1), brief=True
    )
    return found, pd.Series(found.labels(found.choice.k), patients[found.clustered])


def rand(labels, truth):
    return adjusted_rand_score(truth[labels.index], labels)


@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-4)])
def test_updates_match_r(data, golub, precision, tolerance):
    r = json.loads((data / "reference" / "nmf_brunet.json").read_text())
    values = golub.to_numpy(float)[:200]
    fit = Factorisation(in_strips(values.astype(precision)), np.array(r["W0"]), np.array(r["H0"]))
    for steps, divergence in zip(np.diff([0, *r["iterations"]]), r["divergence"], strict=True):
        fit.advance(int(steps))
        assert kl_div(values, fit.w @ fit.h).sum() == pytest.approx(divergence, rel=tolerance)
    np.testing.assert_allclose(fit.h, r["H"], rtol=tolerance)
    np.testing.assert_allclose(fit.w, r["W"], rtol=tolerance, atol=tolerance)


@given(st.integers(1, 100), st.integers(1, 9), st.integers(0, 99))
def test_a_step_is_the_textbook_one_for_any_shape_and_with_zeros(features, patients, seed):
    rng = np.random.default_rng(seed)
    values = rng.poisson(1, (features, patients)).astype(float)
    values[0] += 1
    w, h = rng.uniform(0.1, 1, (features, 3)), rng.uniform(0.1, 1, (3, patients))
    fit = Factorisation(in_strips(values), w, h)
    fit.advance(1)
    h = h * (w.T @ (values / (w @ h))) / w.sum(axis=0)[:, None]
    w = w * ((values / (w @ h)) @ h.T) / h.sum(axis=1)
    np.testing.assert_allclose(fit.w @ fit.h, w @ h, atol=1e-9)


def test_consensus_measures_match_r_and_scikit_learn(data):
    for case in json.loads((data / "reference" / "nmf_consensus.json").read_text())["cases"]:
        matrix = np.array(case["together_counts"]) / case["runs"]
        ours = Consensus.of(matrix, case["rank"])
        assert ours.cophenetic == pytest.approx(case["cophenetic"], rel=1e-9)
        assert ours.measures()["dispersion"] == pytest.approx(case["dispersion"], rel=1e-9)
        assert adjusted_rand_score(ours.labels, case["cluster"]) == 1
        widths = silhouette_samples(1 - matrix, ours.labels, metric="precomputed")
        np.testing.assert_allclose(ours.silhouettes, widths, atol=1e-9)


def test_a_pair_counts_only_the_runs_that_drew_both():
    assert together(np.array([[0, 0, -1], [0, 1, 1], [-1, 0, 0], [1, 1, 0]]))[0].tolist() == (
        pytest.approx([1, 2 / 3, 0])
    )


def test_separation_is_the_gap_in_sds_whatever_the_other_axes():
    rng, labels = np.random.default_rng(0), np.arange(4000) % 2
    axes = rng.normal(size=(4000, 2)) * [1, 20] + np.outer(labels, [5, 5])
    assert separation(axes, labels) == pytest.approx(5, rel=0.05)
    assert separation(axes[:, 1:], (axes[:, 1] > 2.5).astype(int)) == pytest.approx(2.65, rel=0.05)


@pytest.mark.parametrize("form", [lambda table: table, np.log2], ids=["as given", "logged"])
def test_golub_splits_into_its_leukaemias(data, golub, form):
    samples = pd.read_csv(data / "reference" / "golub_samples.csv", index_col=0).fillna("")
    found, _ = found_in({"rna": form(golub.T)})
    assert found.choice.k in (2, 3)
    for rank, truth in ((2, samples["diagnosis"]), (3, samples["diagnosis"] + samples["cell"])):
        assert Agreement.of(pd.Series(found.labels(rank), golub.columns), truth).matched >= 36


def test_the_ranks_tried_do_not_change_the_clusters(data, golub):
    samples = pd.read_csv(data / "reference" / "golub_samples.csv", index_col=0)
    _, labels = found_in({"rna": golub.T}, ranks="2")
    assert Agreement.of(labels, samples["diagnosis"]).matched >= 36


@pytest.mark.parametrize("shares", [(0.47, 0.45, 0.08), (1,)])
def test_of_many_z_scores_the_markers_are_kept_and_noise_stays_noise(shares):
    logs, truth = made.planted(shares, genes=1000)
    found, labels = found_in({"rna": (logs - logs.mean()) / logs.std()}, "consensus", most=200)
    assert found.choice.k == len(shares)
    assert rand(labels, truth) > 0.95


def stretched(logs):
    rng = np.random.default_rng(0)
    return logs * rng.uniform(0.8, 1.25, (len(logs), 1)) + rng.normal(size=(len(logs), 1))


def under_gradients(logs, count=3):
    rng = np.random.default_rng(0)
    return logs + 0.5 * rng.normal(size=(len(logs), count)) @ rng.normal(
        size=(count, logs.shape[1])
    )


FORMS = {
    "stretched samples": stretched,
    "stronger gradients": under_gradients,
    "log": lambda logs: logs,
    "lowered markers": lambda logs: 16 - logs,
    "log10": lambda logs: logs * np.log10(2),
    "counts": made.as_counts,
    "z-scores": lambda logs: (logs - logs.mean()) / logs.std(),
    "gaps": lambda logs: logs.mask(np.random.default_rng(0).random(logs.shape) < 0.1),
    "erratic genes": made.erratic,
    "a gradient too": lambda logs: made.with_gradient(logs, 0.2),
    "outliers": made.with_outliers,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_subtype_of_eight_percent_is_found_on_any_scale(form):
    logs, truth = made.planted(genes=400)
    found, labels = found_in({"rna": FORMS[form](logs)})
    assert (found.choice.k, found.choice.finding) == (3, "distinct")
    assert rand(labels, truth) > 0.95
    assert len(labels) == 100 - 3 * (form == "outliers")


@pytest.mark.parametrize("method", ["nmf", "consensus", "snf"])
def test_two_analytes_give_the_four_subtypes_that_neither_shows_alone(method):
    rna, first = made.planted((0.5, 0.5), genes=200)
    protein, second = made.planted((0.5, 0.5), genes=120, seed=1)
    order = np.random.default_rng(0).permutation(rna.index)
    protein, second = (part.set_axis(order).sort_index() for part in (protein, second))
    found, labels = found_in({"rna": rna, "protein": protein}, method)
    assert found.choice.k == 4
    assert rand(labels, 2 * first + second) > 0.95
    assert found_in({"rna": rna}, method)[0].choice.k == 2


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda logs: logs, "noise"),
        (made.as_counts, "noise"),
        (lambda logs: made.as_counts(logs - 3), "noise"),
        (stretched, "noise"),
        (lambda logs: under_gradients(logs, 15), "gradient"),
        (made.with_outliers, "noise"),
        (made.with_gradient, "gradient"),
        (lambda logs: made.with_gradient(made.with_gradient(logs), seed=1), "gradient"),
    ],
)
def test_data_without_subtypes_gives_one_group(change, finding):
    choice = found_in({"rna": change(made.planted((1,), genes=300, seed=7)[0])})[0].choice
    assert (choice.k, choice.finding) == (1, finding)
