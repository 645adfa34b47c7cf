import json
import logging
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import moltwin as mt
from benchmarks import planted_subtypes as made
from moltwin.subtyping import analyte as derived
from moltwin.subtyping import discovery
from moltwin.subtyping.analyte import with_subtypes
from tests.conftest import write_folder

QUICK = {"ranks": "2-4", "runs": 8}


def clinical_of(truth, seed=0):
    """The second subtype dies soonest."""
    rng = np.random.default_rng(seed)
    months = rng.exponential(np.where(truth == 2, 6, 30))
    contact = rng.uniform(20, 60, len(truth))
    columns = {"os_months": months.clip(max=contact), "os_event": 1 * (months < contact)}
    return pd.DataFrame(columns | {"subtype_known": "<b>type " + truth.astype(str)})


@pytest.fixture(scope="module")
def first():
    return made.planted(genes=300)


@pytest.fixture(scope="module")
def new():
    return made.planted(genes=300, draw=1)


@pytest.fixture(scope="module")
def result(first):
    return mt.subtypes(mt.Cohort(None, {"rna": first[0]}), **QUICK)


def predicted(model, table, **options):
    return model.predict(mt.Cohort(None, {"rna": table}), **options)


def test_subtypes_need_no_outcome_and_count_from_the_largest(result, first):
    assert result.subtypes["subtype"].tolist() == first[1].tolist()
    assert (result.survey["dispersion"] > result.survey["permuted_dispersion"]).all()
    top = result.description.markers.groupby("group").head(5)
    assert (top["feature"].str[1:].astype(int) // 30 + 1 == top["group"].astype(int)).all()


def test_workers_and_the_order_of_the_table_change_nothing(result, first):
    turned = mt.Cohort(None, {"rna": first[0].iloc[::-1, ::-1]})
    other = mt.subtypes(turned, runner=mt.Runner(1), **QUICK)
    pd.testing.assert_frame_equal(other.survey, result.survey, rtol=1e-4)
    pd.testing.assert_frame_equal(other.subtypes.sort_index(), result.subtypes)


def test_a_second_run_resumes(first, tmp_path, monkeypatch):
    cohort, runner = mt.Cohort(None, {"rna": first[0]}), mt.Runner(1, checkpoints=tmp_path)
    before = mt.subtypes(cohort, method="consensus", runner=runner, **QUICK)
    monkeypatch.setattr(discovery, "_run", None)
    assert mt.subtypes(cohort, method="consensus", runner=runner, **QUICK).survey.equals(
        before.survey
    )


@pytest.mark.parametrize(
    "form",
    [
        lambda logs: logs,
        made.as_counts,
        made.on_another_platform,
        lambda t: (t - t.mean()) / t.std(),
    ],
)
def test_new_patients_are_assigned_on_any_platform(result, new, form):
    assert (predicted(result.model, form(new[0]))["subtype"] == new[1]).mean() >= 0.95


def test_a_patient_gets_the_same_answer_alone_and_from_the_file(result, new, tmp_path):
    result.model.save(tmp_path / "model.mtw")
    table = made.on_another_platform(new[0]).mask(new[0] > 12)
    alone = predicted(
        mt.load(tmp_path / "model.mtw"), table.iloc[[97], ::-1].rename(columns=str.lower)
    )
    pd.testing.assert_frame_equal(alone, predicted(result.model, table).iloc[[97]], rtol=1e-9)
    with zipfile.ZipFile(tmp_path / "model.mtw") as archive:
        assert b"P0-" not in archive.read("manifest.json")
        shapes = [np.load(archive.open(name)).shape for name in archive.namelist()[1:]]
    assert set(shapes) == {(300,), (3, 300)}


def test_a_patient_between_two_subtypes_has_less_confidence(result, new):
    logs, truth = new
    means = logs.groupby(truth).mean()
    table = pd.DataFrame({"typical": logs.iloc[0], "between": (means.loc[1] + means.loc[2]) / 2}).T
    confidence = predicted(result.model, table)["confidence"]
    assert confidence["typical"] > 0.95 > 0.8 > confidence["between"]


def test_a_few_absent_genes_are_left_out_and_many_are_refused(result, new, caplog):
    logs, truth = new
    with caplog.at_level(logging.WARNING):
        assert predicted(result.model, logs.iloc[:, 10:])["subtype"].tolist() == truth.tolist()
    assert "lacks 10 of the 300" in caplog.text
    with pytest.raises(mt.InputError, match=r"lacks 150 of the 300.*--impute-absent"):
        predicted(result.model, logs.iloc[:, ::2])
    half = predicted(result.model, logs.iloc[:, ::2], impute_absent=True)
    assert (half["subtype"] == truth).mean() > 0.9
    sparse = logs.iloc[:2].copy()
    sparse.iloc[0, 5:] = np.nan
    assert predicted(result.model, sparse)["subtype"].isna().tolist() == [True, False]


@pytest.mark.parametrize("name", ["rna", "assay"])
def test_a_model_of_z_scores_takes_a_shift_and_refuses_logarithms(first, new, name):
    logs = first[0]
    z = mt.Cohort(None, {name: (logs - logs.mean()) / logs.std()})
    model = mt.subtypes(z, method="consensus", **QUICK).model
    shifted = 1.5 * (new[0] - logs.mean()) / logs.std() + 2
    assert (model.predict(mt.Cohort(None, {name: shifted}))["subtype"] == new[1]).all()
    with pytest.raises(mt.InputError, match="far above zero"):
        model.predict(mt.Cohort(None, {name: new[0]}))


def test_a_damaged_model_is_refused(result, tmp_path):
    own = result.model.inputs["rna"]
    replace(result.model, inputs={"rna": replace(own, columns=["G0"])}).save(tmp_path / "m.mtw")
    with pytest.raises(mt.InputError, match="damaged"):
        mt.load(tmp_path / "m.mtw")


def test_unusable_features_are_named_and_partial_patients_are_placed(first):
    logs, truth = first
    rna = made.as_counts(logs).assign(silent=0.0, lost=np.nan, flat=70.0)
    protein = made.planted(genes=100, seed=3)[0].iloc[10:]
    cohort = mt.Cohort(None, {"rna": rna, "protein": protein})
    found = mt.subtypes(cohort, "rna,protein", method="snf", **QUICK)
    notes = " ".join(found.notes)
    assert "zero in every patient: 'silent'" in notes
    assert "missing in most patients: 'lost'" in notes
    assert (found.subtypes["placed_by"] == "model").sum() == 10
    assert adjusted_rand_score(found.subtypes["subtype"], truth[found.subtypes.index]) == 1


def test_the_command_finds_describes_and_replicates(command, first, new, tmp_path):
    logs, truth = first
    write_folder({"clinical": clinical_of(truth), "rna": logs}, tmp_path / "first")
    same = {"clinical": clinical_of(new[1], 1), "rna": made.on_another_platform(new[0])}
    write_folder(same, tmp_path / "same")
    write_folder({"rna": made.planted((1,), genes=300, draw=2)[0]}, tmp_path / "plain")
    write_folder({"protein": logs}, tmp_path / "wrong")
    others = [word for n in ("same", "plain", "wrong") for word in ("--replicate", tmp_path / n)]
    out = tmp_path / "out"
    options = "--analyte", "RNA", "--ranks", "2-4", "--runs", "8", "--labels", "subtype_known"
    ran = command("subtypes", tmp_path / "first", "--out", out, *options, *others)
    assert ran.code == 0, ran.err
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["k"], summary["known_labels"]["matched"]) == (3, 100)
    assert {n: own["replicates"] for n, own in summary["replication"].items()} == {
        "same": True,
        "plain": False,
    }
    assert summary["replication"]["same"]["survival"]["log_rank_p"] < 0.001
    assert "wrong could not be used" in ran.err
    assert pd.read_csv(out / "subtypes.csv", index_col="patient_id")["subtype"].equals(truth)
    assert "<b>type" not in (out / "report.html").read_text()
    assigned = command("predict", out / "model.mtw", tmp_path / "same").table
    assert (assigned["subtype"] == new[1]).mean() >= 0.95
    assert command("subtypes", tmp_path / "first", "--out", out, "--k", "2").code == 2


def test_predict_and_groups_take_a_subtype_model(command, result, new, tmp_path):
    result.model.save(model := tmp_path / "m.mtw")
    folder = write_folder({"clinical": clinical_of(new[1]), "rna": new[0]}, tmp_path / "new")
    new[0].iloc[[-1]].to_csv(tmp_path / "one.csv")
    assert command("predict", model, tmp_path / "one.csv").table["subtype"].tolist() == [3]
    refused = command("predict", model, folder, "--months", "12")
    assert (refused.code, "Leave out --months" in refused.err) == (2, True)

    ran = command("groups", folder, "--by", model, "--out", tmp_path / "out")
    assert ran.code == 0, ran.err
    assert pd.read_csv(tmp_path / "out" / "groups.csv").iloc[:, 1].tolist() == new[1].tolist()
    assert list(json.loads((tmp_path / "out" / "summary.json").read_text())["not_valid"]) == [
        "markers"
    ]


def test_search_and_fit_take_subtypes(command, first, new, tmp_path):
    folder = write_folder({"clinical": clinical_of(first[1]), "rna": first[0]}, tmp_path / "first")
    counts = write_folder({"rna": made.as_counts(new[0])}, tmp_path / "new")
    asked = folder, "--subtypes", "rna", "--analytes", "subtypes", "--out"
    ran = command("search", *asked, tmp_path / "out", "--cv", "3x1", "--no-nested")
    assert ran.code == 0, ran.err
    assert command("fit", *asked, tmp_path / "m.mtw").code == 0
    for model in (tmp_path / "out" / "model.mtw", tmp_path / "m.mtw"):
        risk = command("predict", model, counts).table["risk"]
        assert risk[new[1] == 2].min() > risk[new[1] == 1].max()
    refused = command(
        "fit", folder, "--subtypes", "rna", "--analytes", "rna", "--out", folder / "m"
    )
    assert (refused.code, "Add subtypes" in refused.err) == (2, True)


def test_noise_in_a_lone_table_is_reported_as_one_group(command, tmp_path):
    made.planted((1,), patients=40, genes=120)[0].to_csv(tmp_path / "table.csv")
    out = tmp_path / "out"
    ran = command("subtypes", tmp_path / "table.csv", "--out", out, "--ranks", "2,3", "--runs", "5")
    assert "There are no subtypes" in ran.err
    assert json.loads((out / "summary.json").read_text())["k"] == 1
    assigned = mt.load(out / "model.mtw").predict(mt.read(tmp_path / "table.csv"))
    assert assigned["subtype"].tolist() == [1] * 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranks": "1-3"}, "--ranks"),
        ({"method": "concensus"}, "Did you mean 'consensus'"),
        ({"runs": 10**6}, "--runs"),
        ({"analyte": None}, "Name what to cluster"),
        ({"labels": "age"}, "--labels"),
        ({"where": "age < 43"}, "need 12"),
        ({"survival_where": "nothing == 1"}, "no column"),
    ],
)
def test_bad_options_are_refused(cohort, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.subtypes(cohort, **{"analyte": "rna"} | options)


def test_each_fold_finds_subtypes_in_its_own_training_patients(first, new, monkeypatch, tmp_path):
    seen = []

    def spy(profiles, *arguments, **options):
        seen.append(profiles["rna"].centred.shape[1])
        return discovery.discover(profiles, *arguments, **options)

    monkeypatch.setattr(derived, "discover", spy)
    cohort = with_subtypes(mt.Cohort(clinical_of(first[1]), {"rna": first[0]}), "rna")
    options = {"analytes": "subtypes", "cv": "3x1", "nested": False, "runner": mt.Runner(1)}
    found = mt.search(cohort, models="ridge_cox", **options)
    assert set(seen) == {66, 67, 100}
    found.model.save(tmp_path / "risk.mtw")
    for table in (new[0], made.as_counts(new[0]), made.on_another_platform(new[0]) + 9):
        risk = predicted(mt.load(tmp_path / "risk.mtw"), table)["risk"]
        assert risk[new[1] == 2].min() > risk[new[1] == 1].max()


def test_a_fold_without_subtypes_has_no_features(first):
    noise = mt.Analyte(made.planted((1,), genes=300)[0], "rna")
    fitted = mt.Subtypes("rna").fit({"rna": noise}, None, 0)
    assert fitted.transform({"rna": first[0]}).shape == (100, 0)
