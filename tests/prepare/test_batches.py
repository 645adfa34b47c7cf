import numpy as np
import pytest

import moltwin as mt
from moltwin.prepare.batches import fit_batches
from moltwin.report.methods import methods
from tests.conftest import cohort_of, planted_tables
from tests.prepare.planted import framed, prepared


def distorted(n=90, features=200, seed=0):
    """True values, what three batches measured, and the batches. All are patients x features."""
    rng = np.random.default_rng(seed)
    truth, codes = rng.normal(size=(n, features)), np.arange(n) % 3
    factor = np.array([[0.6], [1], [1.6]]) * rng.lognormal(0, 0.1, (3, features))
    measured = 8 + truth * factor[codes] + rng.normal(0, 1.5, (3, features))[codes]
    return truth, measured, np.array(list("abc"))[codes]


def test_it_is_the_papers_estimator_written_out_for_each_feature():
    _, values, labels = distorted(24, 12)
    within = values - np.array([values[labels == label].mean(axis=0) for label in labels])
    centre, spread = values.mean(axis=0), np.sqrt((within**2).mean(axis=0))
    expected = (values - centre) / spread
    for label in "abc":
        z = expected[labels == label]
        means, variances, n = z.mean(axis=0), z.var(axis=0, ddof=1), len(z)
        m, s2, t2 = variances.mean(), variances.var(ddof=1), means.var(ddof=1)
        a, b = (2 * s2 + m**2) / s2, (m * s2 + m**3) / s2
        for j, d in enumerate(variances):
            for _ in range(50):
                g = (n * t2 * means[j] + d * means.mean()) / (n * t2 + d)
                d = (b + ((z[:, j] - g) ** 2).sum() / 2) / (n / 2 + a - 1)
            expected[labels == label, j] = (z[:, j] - g) / np.sqrt(d)
    ours = fit_batches(values.T, labels).apply(values.T, labels).T
    np.testing.assert_allclose(ours, expected * spread + centre, atol=1e-4)


def test_new_patients_of_known_batches_regain_their_true_values():
    truth, values, labels = distorted(180)
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    adjusted = fit_batches(values[:90].T, labels[:90]).apply(values[90:].T, labels[90:]).T
    assert framed(values[90:]).corrwith(framed(truth[90:])).mean() < 0.75
    assert framed(adjusted).corrwith(framed(truth[90:])).mean() > 0.97


def test_small_unseen_and_unknown_batches_are_left_alone_and_teach_nothing():
    _, values, labels = distorted()
    labels = np.r_[labels[:82], ["tiny"] * 4, [""] * 4]
    effects = fit_batches(values.T, labels)
    np.testing.assert_array_equal(effects.shift, fit_batches(values[:82].T, labels[:82]).shift)
    np.testing.assert_array_equal(effects.apply(values.T, labels)[:, 82:], values[82:].T)
    assert fit_batches(values.T, np.full(90, "a")) is None


def test_one_wild_value_does_not_move_its_batch_and_calls_are_not_adjusted():
    truth, values, labels = distorted()
    values[0] = 36_890
    adjusted = prepared(framed(values), "rna", scale="log", batches=labels)[1]
    assert adjusted.iloc[1:].corrwith(framed(truth)).mean() > 0.9
    calls = framed((truth > 1).astype(float))
    assert prepared(calls, "snv", batches=labels)[1].equals(prepared(calls, "snv")[1])


@pytest.fixture
def batched():
    tables = planted_tables(120)
    codes = np.arange(120) % 4
    tables["rna"] += 8 * np.random.default_rng(0).normal(size=(4, 70))[codes]
    tables["clinical"]["plate"] = codes + 1
    return tables


def test_adjusting_restores_the_signal_and_is_reported(batched):
    plain, adjusted = (
        mt.search(cohort_of(batched), analytes="rna", cv="4x1", batch=batch)
        for batch in (None, "Plate")
    )
    assert adjusted.corrected.estimate > plain.corrected.estimate + 0.02
    assert "adjusted for plate by ComBat" in methods(adjusted)
    assert "ComBat" not in methods(plain)
    assert not any("plate" in note for note in adjusted.notes)


def test_a_saved_model_carries_the_adjustment(batched, tmp_path, caplog):
    cohort = cohort_of(batched).with_derived("pcs", mt.PrincipalComponents("rna", 3))
    mt.fit(cohort, analytes="rna,pcs", batch="plate").save(tmp_path / "m.mtw")
    model = mt.load(tmp_path / "m.mtw")
    risk = model.predict(cohort)["risk"]
    assert model.predict(cohort.take(["P007"]))["risk"].item() == risk["P007"]
    assert risk.groupby(cohort.clinical["plate"]).mean().std() < 0.1 * risk.std()

    without = cohort_of({"rna": batched["rna"]})
    with pytest.raises(mt.InputError, match="adjusts for the batches in 'plate'"):
        model.predict(without)
    batched["clinical"]["plate"] = 9
    assert model.predict(cohort_of(batched)).equals(model.predict(without, impute_absent=True))
    assert "120 patients are of no batch known from training" in caplog.text


@pytest.mark.parametrize("endpoint", ["survival", "status", "18m"])
def test_a_batch_tied_to_the_outcome_and_a_small_one_are_noted(tables, endpoint):
    clinical = tables["clinical"]
    clinical["plate"] = np.where(clinical["os_months"] < 15, "early", "late")
    clinical.loc[["P000", "P001"], "plate"] = "spare"
    notes = " ".join(mt.fit(cohort_of(tables), batch="plate", endpoint=endpoint).details["notes"])
    assert "The outcome differs by plate" in notes
    assert "2 patients were not adjusted for plate" in notes
