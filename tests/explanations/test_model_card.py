import html
import re

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import moltwin as mt
from tests.conftest import cohort_of, planted_tables


@pytest.fixture(scope="module")
def model():
    tables = planted_tables()
    tables["<b>prot_*"] = tables.pop("protein")
    return mt.fit(cohort_of(tables), model="ridge_cox", where="patient_id != 'P059'")


@pytest.fixture(scope="module")
def elsewhere():
    return cohort_of(planted_tables(80, seed=1))


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.read_text())).split())


def answer(file, number, text):
    before, heading, rest = file.read_text().partition(f"### Item {number}.")
    file.write_text(before + heading + rest.replace("answer:**", f"answer:** {text}", 1))


def test_the_card_states_the_run(model, tmp_path):
    page = mt.write_model_card(model, tmp_path)
    text, clinical = words(page), planted_tables()["clinical"].iloc[:59]
    follow_up = KaplanMeierFitter().fit(clinical["os_months"], 1 - clinical["os_event"])
    assert f"59 patients with {clinical['os_event'].sum()} events" in text
    assert f"Median follow-up was {follow_up.median_survival_time_:.0f} months" in text
    assert f"C-index is {model.details['performance']['c_index']['estimate']:.2f}" in text
    gaps = planted_tables()["protein"].iloc[:49].isna().mean(axis=None)
    assert f"<b>prot_*, 49 patients with {gaps:.1%} of cells empty" in text
    assert "no external validation" in text
    assert "nested" not in text
    checklist = (tmp_path / "tripod_ai.md").read_text()
    assert "P059" not in text + checklist + repr(model.details)
    assert "<b>prot" not in page.read_text() + checklist
    numbers = re.findall(r"### Item (\d+)", checklist)
    assert (len(numbers), set(map(int, numbers))) == (52, set(range(1, 28)))


def test_listed_coefficients_give_the_risk(model, elsewhere, tmp_path):
    mt.write_model_card(model, tmp_path)
    listed = pd.read_csv(tmp_path / "model_inputs.csv", index_col=["analyte", "feature"])
    order = [(name, feature) for name, own in model.inputs.items() for feature in own.names]
    cohort = mt.Cohort(elsewhere.clinical, {"rna": elsewhere.table("rna")})
    offsets = (
        listed.loc[order, "coefficient"] @ model.features(cohort)[0] - model.predict(cohort)["risk"]
    )
    assert np.ptp(offsets) < 1e-6


@pytest.mark.parametrize("nested", [True, False])
def test_a_search_gives_its_kind_of_estimate(nested, cohort, tmp_path):
    result = mt.search(cohort, endpoint="status", models="block_ridge", cv="3x1", nested=nested)
    text = words(mt.write_report(result, tmp_path).with_name("model_card.html"))
    assert "best of 7 candidates" in text
    if nested:
        clinical = result.performance.baselines["clinical"].metrics["auc"].estimate
        assert f"(nested), its AUC is {result.corrected}, against {clinical:.2f}" in text
    else:
        assert "no internal estimate" in text
        assert "its AUC is" not in text


def test_answers_are_kept(model, cohort, tmp_path):
    mt.write_model_card(model, tmp_path)
    file, typed = tmp_path / "tripod_ai.md", "Approved by <i>board</i> 7.\n\n## Consent\nWritten."
    answer(file, 17, typed)
    model.save(tmp_path / "m.mtw")
    assert "Approved by <i>board</i> 7." in words(
        mt.write_model_card(mt.load(tmp_path / "m.mtw"), tmp_path)
    )
    other = mt.fit(cohort, analytes="clinical")
    with pytest.raises(mt.InputError, match="another model"):
        mt.write_model_card(other, tmp_path)
    mt.write_model_card(other, tmp_path, overwrite=True)
    assert typed in file.read_text()
    file.write_text(damaged := file.read_text().replace("### Item 18a", "Funding"))
    mt.write_model_card(other, tmp_path)
    assert file.read_text() == damaged


def test_validations_of_this_model_alone(model, cohort, elsewhere, command, tmp_path):
    own, file = mt.fit(cohort, analytes="rna"), tmp_path / "m.mtw"
    own.save(file)
    result = mt.validate(own, {"north": elsewhere, "south": cohort_of(planted_tables(70, seed=2))})
    mt.write_report(result, folder := tmp_path / "v")
    options = ("--validation", folder, "--seed", "1", "--jobs", "1")
    assert command("card", file, "--out", tmp_path / "c", *options).code == 0
    text = words(tmp_path / "c" / "model_card.html")
    assert "In north, south (150 patients" in text
    assert f"pooled C-index is {result.score}" in text
    alone = mt.write_model_card(own, tmp_path / "b", validations=[mt.validate(own, elsewhere)])
    assert "ranked patients better than chance in external validation" in words(alone)
    assert words(mt.write_model_card(own, tmp_path / "d", validations=result)) == text

    updated = mt.recalibrate(own, elsewhere)
    text = words(mt.write_model_card(updated, tmp_path / "e", validations=[folder]))
    assert "before recalibration" in text
    assert "recalibrated on 80 patients" in text
    with pytest.raises(mt.InputError, match="of another model"):
        mt.write_model_card(model, tmp_path / "f", validations=[folder])
    (folder / "summary.json").write_text("[1]")
    ran = command("card", file, "--out", tmp_path / "c", "--validation", folder)
    assert (ran.code, "not a summary" in ran.err) == (2, True)


def test_the_first_sentence_says_when_clinical_data_did_as_well(model, tmp_path):
    other = planted_tables(150, seed=1)
    other["clinical"]["ecog"] = other["rna"].iloc[:, :5].mean(axis=1)
    result = mt.validate(model, cohort_of(other), analytes="clinical,rna")
    text = words(mt.write_model_card(model, tmp_path, validations=result))
    assert "external validation, but not reliably better than clinical data alone." in text
