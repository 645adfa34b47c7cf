import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter, KaplanMeierFitter
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score
from sksurv.metrics import brier_score, concordance_index_censored, cumulative_dynamic_auc
from sksurv.util import Surv

import moltwin as mt
from moltwin.report.validation_verdict import validation_verdict
from tests.conftest import cohort_of, planted_tables


def harrell(clinical, risk):
    return concordance_index_censored(clinical["os_event"] == 1, clinical["os_months"], risk)[0]


def test_survival_figures_match_the_peers(model, fresh):
    result = mt.validate(model, cohort_of(fresh), horizon=24, by="sex")
    own = {name: value.estimate for name, value in result.overall.items()}
    table = model.predict(cohort_of(fresh)).join(fresh["clinical"])
    outcome = Surv.from_arrays(table["os_event"], table["os_months"])
    assert own["c_index"] == pytest.approx(harrell(table, table["risk"]))
    auc = cumulative_dynamic_auc(outcome, outcome, table["risk"], [24])[0][0]
    assert own["auc_24m"] == pytest.approx(auc, abs=1e-3)
    brier = brier_score(outcome, outcome, table["survival_24m"], [24])[1][0]
    assert own["brier"] == pytest.approx(brier, abs=1e-3)
    died = 1 - KaplanMeierFitter().fit(table["os_months"], table["os_event"]).predict(24)
    assert own["observed_expected"] == pytest.approx(died / (1 - table["survival_24m"].mean()))
    assert own["null_brier"] == pytest.approx(died * (1 - died))

    def cox(*terms):
        return CoxPHFitter().fit(table[[*terms, "os_months", "os_event"]], "os_months", "os_event")

    assert own["calibration_slope"] == pytest.approx(cox("risk").params_.item(), rel=0.01)
    low, high = model.training.cuts
    table = table.assign(middle=table["risk"].between(low, high), high=table["risk"] > high)
    ratios = cox("middle", "high").hazard_ratios_
    np.testing.assert_allclose(result.risk_groups["ratio"][1:], ratios, rtol=1e-3)
    men = table[table["sex"] == "male"]
    by_sex = result.subgroups.set_index("level")["estimate"]
    assert by_sex["male"] == pytest.approx(harrell(men, men["risk"]))
    assert "better than clinical data alone" in validation_verdict(result)[0]


def test_a_yes_or_no_model_is_judged_on_its_own_column_and_value(tables, fresh):
    for each in (tables, fresh):
        each["clinical"]["course"] = np.where(
            each["rna"]["gene0"] + each["rna"]["gene9"] > 0, "A", "B"
        )
    model = mt.fit(cohort_of(tables), outcome="course", positive="a")
    result, risk = mt.validate(model, cohort_of(fresh)), model.predict(cohort_of(fresh))["risk"]
    labels = fresh["clinical"]["course"] == "A"
    assert result.summary()["auc"]["estimate"] == pytest.approx(roc_auc_score(labels, risk))
    assert result.overall["brier"].estimate == pytest.approx(brier_score_loss(labels, risk))
    slope = sm.Logit(labels, sm.add_constant(logit(risk))).fit(disp=False).params["risk"]
    assert result.overall["calibration_slope"].estimate == pytest.approx(slope)
    del fresh["clinical"]["course"]
    with pytest.raises(mt.InputError, match="no column 'course'"):
        mt.validate(model, cohort_of(fresh))


@pytest.mark.parametrize(
    "question", [{"endpoint": "status"}, {"endpoint": "2y"}, {"landmark": 6}], ids=str
)
def test_the_endpoint_is_the_models_own_whatever_the_columns_are_called(tables, fresh, question):
    model = mt.fit(cohort_of(tables), analytes="rna", **question)
    result = mt.validate(model, cohort_of(fresh))
    assert model.predicts.startswith(result.outcome)
    assert "observed_expected" in result.overall
    assert (
        len(result.predictions)
        == (fresh["clinical"]["os_months"] > question.get("landmark", -1)).sum()
    )
    clinical = fresh["clinical"]
    clinical["survival_days"] = clinical.pop("os_months") * 30.4375
    clinical["vital_status"] = clinical.pop("os_event").map({0: "Alive", 1: "Dead"})
    assert mt.validate(model, cohort_of(fresh)).score.estimate == pytest.approx(
        result.score.estimate
    )


def test_another_endpoint_is_judged_only_as_far_as_the_model_speaks(rna_model, fresh):
    assert "brier" in mt.validate(rna_model, cohort_of(fresh), endpoint="24m").overall
    result = mt.validate(rna_model, cohort_of(fresh), endpoint="status")
    assert (result.metric, result.calibration) == ("auc", None)
    assert any("only its ranking" in note for note in result.notes)


def test_overall_survival_never_stands_in_for_another_event_nor_months_for_days(tables, fresh):
    tables["clinical"] = tables["clinical"].assign(
        relapse=lambda t: t["os_event"], relapse_time=lambda t: 30 * t["os_months"]
    )
    model = mt.fit(cohort_of(tables), event="relapse", time="relapse_time", time_unit="days")
    with pytest.raises(mt.InputError, match="no column 'relapse'"):
        mt.validate(model, cohort_of(fresh))
    fresh["clinical"] = fresh["clinical"].rename(
        columns={"os_event": "relapse", "os_months": "relapse_time"}
    )
    with pytest.raises(mt.InputError, match="--time-unit"):
        mt.validate(model, cohort_of(fresh))
    assert mt.validate(model, cohort_of(fresh), time_unit="months").score.low > 0.6


def test_a_model_that_fails_is_never_flipped(rna_model, fresh):
    fresh["rna"].iloc[:, :5] *= -1
    result = mt.validate(rna_model, cohort_of(fresh))
    assert result.score.high < 0.4
    assert "fails" in validation_verdict(result)[0]
    noise = mt.validate(rna_model, cohort_of(planted_tables(200, seed=2, effect=0)))
    assert validation_verdict(noise)[0].startswith("Nothing beats the baseline")


def test_the_marker_keeps_its_stated_direction(rna_model, fresh):
    marker = fresh["clinical"]["CA19-9"] = np.exp(-fresh["rna"]["gene0"]).iloc[20:]
    expected = harrell(fresh["clinical"].iloc[20:], marker)
    result = mt.validate(rna_model, cohort_of(fresh), marker="ca19_9")
    assert result.overall["marker"].estimate == pytest.approx(expected)
    assert expected < 0.4
    turned = mt.validate(rna_model, cohort_of(fresh), marker="ca19_9", lower_is_worse=True)
    risk = turned.predictions["score"][20:]
    gain = harrell(fresh["clinical"].iloc[20:], risk) - (1 - expected)
    assert turned.overall["over_marker"].estimate == pytest.approx(gain)
    useless = mt.validate(rna_model, cohort_of(fresh), marker="age").added_value
    assert useless.loc["model", "p_value"] < 1e-6 < 0.01 < useless.loc["marker", "p_value"]
    with pytest.raises(mt.InputError, match="no order"):
        mt.validate(rna_model, cohort_of(fresh), marker="sex")


def test_absent_columns_are_judged_by_their_weight(rna_model, fresh):
    weights = pd.Series(rna_model.rule.importance, rna_model.inputs["rna"].columns)
    shares = weights.sort_values() / weights.sum()

    def without(share, **options):
        absent = shares.index[shares.cumsum() < share]
        return mt.validate(
            rna_model, cohort_of(fresh | {"rna": fresh["rna"].drop(columns=absent)}), **options
        )

    result = without(0.09)
    assert result.cohorts["weight_absent"].item() == pytest.approx(
        shares[shares.cumsum() < 0.09].sum()
    )
    assert "did without" in " ".join(validation_verdict(result))
    with pytest.raises(mt.InputError, match=r"'gene\d+'.*--shared-with.*--impute-absent"):
        without(0.3)
    assert without(0.3, impute_absent=True).score.low > 0.7
    with pytest.raises(mt.InputError, match=r"--shared-with`\.$"):
        without(0.8, impute_absent=True)


def test_recoded_columns_and_absent_tables_count_as_absent(model, fresh):
    fresh["clinical"] = fresh["clinical"].assign(sex=1, age=np.nan, stage="localised")
    del fresh["protein"]
    fresh["rna"] = fresh["rna"].iloc[5:]
    result = mt.validate(model, cohort_of(fresh), impute_absent=True)
    assert set(result.absent["column"]) == {"sex", "age", "stage", *model.needs.get("protein", [])}
    fresh["clinical"] = fresh["clinical"][["os_months", "os_event"]]
    result = mt.validate(model, cohort_of(fresh), impute_absent=True)
    assert result.cohorts[["patients", "without_inputs"]].to_numpy().tolist() == [[195, 5]]


def test_a_shifted_feature_is_found(model, fresh):
    fresh["clinical"]["age"] += 26
    shift = mt.validate(model, cohort_of(fresh)).shift.set_index("feature")["shift"]
    assert shift.abs().idxmax() == "age"
    assert shift["age"] == pytest.approx(2, abs=0.4)


def test_several_cohorts_are_pooled_and_each_patient_counts_once(model, fresh):
    first, other = cohort_of(fresh), cohort_of(planted_tables(90, seed=2))
    cohorts = {
        "a": first.take(first.patients[:120]),
        "b": first.take(first.patients[90:]),
        "c": other,
        "training": cohort_of(planted_tables(120)),
        "tiny": other.take(other.patients[:1]),
    }
    result = mt.validate(model, cohorts)
    assert result.cohorts["patients"].to_dict() == {"a": 120, "b": 80, "c": 90}
    assert list(result.skipped) == ["training", "tiny"]
    summary = result.summary()
    assert summary["repeated"] == 30
    own = [cohort["c_index"]["estimate"] for cohort in summary["cohorts"].values()]
    assert own[2] == mt.validate(model, other).score.estimate
    assert min(own) < summary["c_index"]["estimate"] < max(own)


def test_too_few_events_and_unsupported_horizons_are_refused(rna_model, fresh):
    with pytest.raises(mt.InputError, match="--horizon is 900"):
        mt.validate(rna_model, cohort_of(fresh), horizon=900)
    tied = fresh["clinical"].assign(os_months=5.0, os_event=1)
    with pytest.raises(mt.InputError, match="not all at the last time"):
        mt.validate(rna_model, cohort_of(fresh | {"clinical": tied}))
    fresh["clinical"]["os_event"] = 0
    with pytest.raises(mt.InputError, match="too few events"):
        mt.validate(rna_model, cohort_of(fresh))


def test_a_derived_analyte_is_covered_by_its_source(cohort, fresh, tmp_path):
    model = mt.fit(cohort.with_derived("pcs", mt.PrincipalComponents("rna", 2)), analytes="pcs")
    result = mt.validate(model, cohort_of(fresh | {"rna": fresh["rna"].iloc[:, :-7]}))
    assert result.cohorts["weight_absent"].item() == pytest.approx(0.1)
    assert mt.write_report(result, tmp_path).is_file()


def test_an_array_model_validates_by_default_where_a_few_genes_are_absent(data):
    model = mt.fit(mt.read(data / "cohorts/pdac_puleo"), analytes="rna_subtype,rna_stroma")
    cohorts = [mt.read(data / "cohorts" / name) for name in ("pdac_moffitt", "cptac_pdac")]
    result = mt.validate(model, cohorts)
    assert result.cohorts["patients"].to_dict() == {"pdac_moffitt": 125, "cptac_pdac": 130}


def test_faults_of_calibration_that_cancel_between_cohorts_are_told(rna_model):
    cohorts = {}
    for seed, pace in ((1, 0.6), (2, 1.7)):
        tables = planted_tables(200, seed)
        tables["clinical"]["os_months"] *= pace
        cohorts[f"h{seed}"] = cohort_of(tables)
    cohorts["h2"] = mt.Cohort(tables["clinical"][["os_months", "os_event"]], {"rna": tables["rna"]})
    verdict = " ".join(validation_verdict(mt.validate(rna_model, cohorts)))
    assert "miscalibrated in 'h1', 'h2'" in verdict
    assert "clinical data alone (only in 'h1')" in verdict
