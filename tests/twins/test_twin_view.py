import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter

import moltwin as mt
from moltwin.report.twin import twin_fragment, twin_page
from moltwin.report.twin_verdict import points
from moltwin.twins.reading import reader_of
from tests.conftest import cohort_of, planted_tables

REPORT = (
    "Pancreas, Whipple resection: ductal adenocarcinoma, poorly differentiated. Tumor size: 3.2 cm."
    " Metastatic carcinoma in 2 of 18 lymph nodes."
)


@pytest.mark.parametrize("patient", ["P002", "P015"])
def test_survival_is_the_models_given_the_time_survived(filled, model, everyone, patient):
    expected = model.predict(everyone, months=[2, 14]).loc[patient]
    own = filled.predict(patient, month=2).predictions[0]
    assert own.risk == pytest.approx(expected["risk"], abs=1e-9)
    assert own.headline.estimate == pytest.approx(expected.iloc[2] / expected.iloc[1])
    view = filled.show(patient, month=2).risks[0]
    assert view.prediction == own
    curve = view.curve
    assert (curve.months[0], curve.months[-1]) == (2, model.calibration.times[-1])
    assert (np.diff([curve.low, curve.survival, curve.high], axis=0) >= 0).all()
    assert (np.subtract(curve.high, curve.low)[1:] > 0).all()


def test_nothing_is_said_beyond_the_follow_up(filled):
    filled.add("A", "age=60", date="2001-01-01")
    view = filled.show("A", "2020-01-01").risks[0]
    assert (view.curve, view.prediction.headline) == (None, None)
    assert "followed only" in view.prediction.problem


def test_without_signal_the_interval_is_greenwoods(store):
    table = planted_tables(200, effect=0)["clinical"][["os_months", "os_event", "age"]]
    store.load_model(mt.fit(mt.Cohort(table)))
    store.add("A", {"age": table["age"].mean()})
    own = store.predict("A").predictions[0].survival[3]
    fitted = KaplanMeierFitter().fit(table["os_months"], table["os_event"])
    expected = fitted.confidence_interval_.loc[: own.month].iloc[-1]
    assert [own.low, own.high] == pytest.approx(expected.tolist(), abs=0.025)


def test_the_slopes_information_is_coxs(training):
    from moltwin.twins.chances import _risk_sets

    model = mt.fit(training, analytes="rna")
    data = training.clinical[["os_months", "os_event"]].join(model.predict(training)["risk"])
    error = CoxPHFitter().fit(data, "os_months", "os_event").standard_errors_["risk"]
    assert _risk_sets(model)[2] ** -0.5 == pytest.approx(error, rel=0.3)


def test_the_assay_with_the_signal_tells_most_and_then_moves_the_prediction(filled, everyone):
    filled.add("A", ["age=60", "sex=F", "stage=IIB"], date="2024-01-01", time_zero="2024-01-01")
    before = filled.show("A", "2024-03-01").risks[0]
    assert before.assays[0].analyte == "rna"
    filled.add("A", everyone.table("rna").loc["P004"].to_dict(), date="2024-02-01")
    after = filled.show("A", "2024-03-01").risks[0]
    first, last = before.prediction.headline, after.prediction.headline
    assert [step.chance for step in after.history] == [first, last]
    assert after.history[-1].change == pytest.approx(last.estimate - first.estimate)
    assert last.high - last.low < first.high - first.low
    assert "rna" not in [assay.analyte for assay in after.assays]
    assert filled.show("A", "2024-01-31").risks[0].prediction.analytes_used == ["clinical"]


def test_drivers_are_those_of_explain(filled, model, everyone):
    expected, view = mt.explain(model, everyone, patients="P002"), filled.show("P002").risks[0]
    totals = {each.analyte: each.contribution for each in view.analytes}
    assert totals == pytest.approx(expected.analytes.loc["P002"].to_dict())
    rows = expected.of("P002").query("feature != ''").head(len(view.drivers))
    assert [(d.feature, d.value) for d in view.drivers] == [
        *zip(rows.feature, rows.value, strict=True)
    ]


def test_what_if_is_the_prediction_after_adding_and_stores_nothing(filled):
    supposed = filled.show("P015", month=1, what_if=["gene0=3", "age=80"])
    assert filled.predict("P015", month=1).predictions == [supposed.risks[0].prediction]
    filled.add("P015", ["gene0=3", "age=80"], date="baseline")
    assert filled.predict("P015", month=1).predictions == [supposed.risks[0].what_if]
    with pytest.raises(mt.InputError, match="Did you mean 'age'"):
        filled.show("P015", what_if="agee=80")


def test_similar_patients_are_the_nearest_still_followed(filled, model, everyone):
    values, has = model.features(everyone)
    weights = reader_of(model).weights[:, None]
    own = values[:, [everyone.patients.get_loc("P015")]]
    squares = (weights * (values - own) ** 2).sum(axis=0)
    if "protein" in has:
        squares += weights[reader_of(model).rows["protein"]].sum() * ~has["protein"]
    table = everyone.clinical.assign(distance=squares).drop("P015").query("os_months > 5")
    nearest = table.nsmallest(20, "distance")
    similar = filled.show("P015", month=5).risks[0].similar
    assert [each.patient for each in similar.nearest] == list(nearest.index[:6])
    assert (similar.among, similar.events) == (len(table), nearest["os_event"].sum())
    fitted = KaplanMeierFitter().fit(nearest["os_months"], nearest["os_event"])
    assert similar.observed.estimate == pytest.approx(fitted.predict(17))


def test_a_patient_is_not_their_own_neighbour_under_another_id(filled, everyone):
    values = [everyone.table(name).loc["P015"].dropna() for name in ("rna", "protein")]
    clinical = everyone.clinical.loc["P015", ["age", "sex", "stage"]]
    filled.add("Alias", pd.concat([*values, clinical]).to_dict())
    assert "P015" not in [each.patient for each in filled.show("Alias").risks[0].similar.nearest]


def test_a_neighbours_later_follow_up_is_shown(filled):
    other = filled.show("P015", month=0).risks[0].similar.nearest[0].patient
    filled.add(other, time_zero="2010-01-01", died="2020-01-01")
    found = filled.show("P015", month=0).risks[0].similar.nearest[0]
    assert (found.patient, found.event, round(found.months)) == (other, True, 120)


def test_strangers_and_training_patients_are_flagged_and_nothing_is_logged(
    filled, everyone, caplog
):
    assert not any(filled.predict(f"P{k:03d}").predictions[0].flags for k in range(20))
    assert "training cohort" in filled.show("P050").risks[0].prediction.notes[0]
    assert not filled.show("P015").risks[0].prediction.notes
    genes = everyone.table("rna").loc["P004"]
    cases = {"age": {"age": 170}, "sex": {"age": 60, "sex": "xyz"}, "rna": (5 * genes).to_dict()}
    cases["not logged"] = {"age": 60, **(1000 * 2**genes).to_dict()}
    for word, values in cases.items():
        filled.add(word, values)
        own = filled.predict(word).predictions[0]
        assert word in " ".join(own.flags)
        assert own.headline
    assert not caplog.records


def test_a_lone_training_patient_is_pointed_out_by_predict_too(store, training):
    store.load_model(mt.fit(training, analytes="clinical"))
    for patient in ("P050", "P015"):
        store.add(patient, "age=60")
    assert "training cohort had this id" in store.predict("P050").predictions[0].notes[0]
    assert not store.predict("P015").predictions[0].notes


def test_to_be_alive_is_not_to_be_free_of_a_relapse(store):
    table = planted_tables()["clinical"].rename(columns=lambda c: c.replace("os_", "pfs_"))
    table = table.assign(os_months=table["pfs_months"] + 5, os_event=0)
    model = mt.fit(cohort := mt.Cohort(table), time="pfs_months", event="pfs_event")
    store.load_model(model)
    store.import_cohort(cohort)
    relapsed = table.query("pfs_event == 1 and pfs_months > 2").index[0]
    own = store.predict(relapsed).predictions[0]
    assert (own.since, "The event happened" in own.notes[-1]) == (0, True)
    assert own.headline.estimate == pytest.approx(model.predict(cohort)["survival_12m"][relapsed])
    assert store.predict(relapsed, month=2).predictions[0].since == 2
    free = table.query("pfs_event == 0").index[0]
    assert "assumed free" in " ".join(store.predict(free).predictions[0].notes)


def test_one_gene_does_not_stand_for_its_assay(filled):
    filled.add("A", ["age=60", "gene0=3"])
    own = filled.predict("A").predictions[0]
    assert own.analytes_used == ["clinical"]
    assert "only 1 of" in own.notes[0]


def test_a_yes_or_no_model_with_its_validation(store, training, everyone):
    model = mt.fit(training, endpoint="18m")
    validation = mt.validate(model, {"elsewhere": cohort_of(planted_tables(80, seed=5))})
    store.import_cohort(everyone)
    store.load_model(model, validations=[validation])
    twin = store.show("P015")
    own = twin.risks[0].prediction.headline
    assert own.low < own.estimate == pytest.approx(model.predict(everyone)["risk"]["P015"])
    assert twin.risks[0].similar.observed.estimate == pytest.approx(own.estimate, abs=0.35)
    assert f"elsewhere (80 patients, {validation.summary()['events']} events)" in twin_page(twin)
    assert f"AUC {validation.score}" in twin_page(twin)


def test_stage_subtype_staging_and_benefit(store):
    rng, tables = np.random.default_rng(0), planted_tables(160)
    tables["rna"].iloc[:80, 10:40] += 3
    tables["clinical"] = tables["clinical"].assign(
        arm=rng.choice(["control", "drug"], 160),
        size_mm=rng.integers(10, 60, 160),
        nodes_positive=rng.integers(0, 7, 160),
        grade=np.digitize(tables["rna"]["gene0"], [-0.5, 0.5]) + 1,
    )
    cohort = cohort_of(tables)
    models = {
        "subtypes": mt.subtypes(cohort, "rna", method="consensus", k=2, ranks="2", runs=5).model,
        "staging": mt.fit_staging(cohort, keep="grade", cv="2x1").model,
        "benefit": mt.treatment(cohort, arm="arm", randomised=True, covariates="age,sex").model,
    }
    store.import_cohort(cohort)
    for name, model in models.items():
        store.load_model(model, name)
    twin = store.show("P001", what_if="age=41")
    subtype, stage, benefit = (each.values for each in twin.assigned)
    expected = {name: model.predict(cohort).loc["P001"] for name, model in models.items()}
    assert subtype["subtype"] == expected["subtypes"]["subtype"]
    assert stage["stages"] == [expected["staging"]["stage"]]
    assert twin.stage["ajcc8"] == expected["staging"]["ajcc8"]
    assert benefit["benefit"] == pytest.approx(expected["benefit"]["benefit"])
    assert "drug better" in twin_page(twin)
    assert "training cohort" in twin.assigned[2].notes[-1]
    assert not twin.assigned[2].flags
    assert "'age': far outside" in store.show("P001", what_if="age=410").assigned[2].notes[-1]
    store.add("P001", ["age=410", "sex=xyz"])
    assert len(store.show("P001").assigned[2].flags) == 2
    assert "unlike the training cohort of benefit" in twin_page(store.show("P001"))

    store.add("A", report=REPORT)
    twin = store.show("A")
    assert (twin.stage["t"], twin.stage["n"], twin.stage["ajcc8"]) == ("T2", "N1", "IIB")
    assert twin.assigned[1].values["stages"] == [models["staging"].stages[1, 1, 1]]
    assert [bool(each.problem) for each in twin.assigned] == [True, False, True]
    assert "AJCC 8 IIB" in twin_page(twin)


def test_a_report_feeds_a_model_of_findings(store, training):
    sizes = pd.DataFrame({"size_mm": 30 + 8 * training.table("rna")["gene0"]})
    model = mt.fit(mt.Cohort(training.clinical, {"pathology": sizes}), analytes="pathology")
    store.load_model(model)
    store.add("A", report=REPORT)
    expected = model.predict(mt.Cohort(None, {"pathology": pd.DataFrame({"size_mm": [32]}, ["A"])}))
    assert store.predict("A").predictions[0].risk == pytest.approx(expected["risk"]["A"])


def test_one_failing_model_does_not_lose_the_page(filled, training, monkeypatch):
    ridge = mt.fit(training, analytes="rna", endpoint="18m")
    filled.load_model(ridge, "broken")
    monkeypatch.setattr(type(ridge.rule), "score", lambda *_: 1 / 0)
    twin = filled.show("P015")
    assert twin.risks[0].curve
    assert "ZeroDivisionError" in twin_page(twin)


def test_markup_stays_text_and_threads_agree(filled, model):
    tag = "<img src=x>"
    filled.load_model(model, tag)
    filled.add(tag, {"age": 60, tag: tag, "sex": tag}, report=REPORT + tag, note=tag)
    with ThreadPoolExecutor(4) as pool:
        (page,) = set(
            pool.map(lambda _: twin_fragment(filled.show(tag, what_if={"sex": tag})), range(4))
        )
    assert "<img" not in page
    assert "&lt;img src=x&gt;" in page
    assert "For research use only" in page
    assert "style" not in page


def test_the_commands(command, folder, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("os.mtw")
    assert command("twin", "show", "A").code == 2
    for line in ("load os.mtw", f"import {folder}", "add A age=70 stage=III --date 2024-01-05"):
        assert command("twin", *line.split()).code == 0
    shown = json.loads(command("twin", "show", "a", "--json", "--out", "page").out)
    assert shown == mt.TwinStore("moltwin-workspace").show("A").summary()
    chance = f"{shown['risks'][0]['prediction']['headline']['estimate']:.0%}"
    assert chance in command("twin", "show", "A", "--out", "a.html").out
    assert f"<b>{chance}</b>" in (tmp_path / "page" / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "a.html").stat().st_mode & 0o077 == 0
    assert len(command("twin", "list").table) == 61
    assert "C-index" in command("twin", "models").out
    assert "age = 70" in command("twin", "record", "A").out
    assert json.loads(command("twin", "export", "A").out)["entries"][0]["values"]["age"] == 70
    assert [command("twin", "erase", "A", *more).code for more in ([], ["--yes"])] == [2, 0]
    assert len(command("twin", "list").table) == 60


def test_real_patients_get_the_models_own_risks(store, data):
    cohort = mt.read(data / "cohorts" / "tcga_paad")
    model = mt.fit(cohort, analytes="clinical,rna85,cnv_gistic")
    store.load_model(model)
    store.import_cohort(cohort)
    expected = model.predict(cohort)["risk"].iloc[::8]
    found = [store.predict(patient, month=0).predictions[0].risk for patient in expected.index]
    assert found == pytest.approx(expected.tolist(), abs=1e-6)


def test_simulated_patients_are_not_compared_under_a_real_model(store, everyone, model):
    invented = everyone.take(everyone.patients[40:])
    invented.simulated = True
    store.import_cohort(invented)
    store.load_model(model, "real")
    store.load_model(mt.fit(invented), "simulated")
    store.import_cohort(everyone.take(everyone.patients[:40]))
    real, simulated = store.show("P020", month=0).risks
    assert (real.similar.among, simulated.similar.among) == (39, 139)


def test_subtypes_that_were_forced_or_simulated_are_said_to_be(store):
    cohort = cohort_of(planted_tables())
    cohort.simulated = True
    store.load_model(mt.subtypes(cohort, "rna", method="consensus", k=2, ranks="2", runs=5).model)
    store.import_cohort(cohort)
    page = twin_page(store.show("P001"))
    assert "showed no distinct subtypes" in page
    assert "learned from simulated patients" in page


def test_a_model_has_no_answer_to_a_what_if_that_it_does_not_read(filled, training):
    filled.load_model(mt.fit(training, analytes="rna"), "genes")
    both, genes = filled.show("P015", month=0, what_if="AGE=80").risks
    assert both.what_if
    assert genes.what_if is None
    assert "reads none of the what-if" in " ".join(genes.prediction.notes)


def test_points_add_up_to_the_percentages_shown():
    assert [points(0.626, -0.008), points(0.624, -0.002), points(0.7, 0.1)] == ["0", "-1", "+10"]


def test_a_record_with_nothing_to_read_is_told_what_to_add(filled):
    filled.add("N", "weight=70")
    problem = filled.predict("N").predictions[0].problem
    assert "'age'" in problem
    assert "'rna'" in problem
