import json

import numpy as np
import pytest

import moltwin as mt
from moltwin.validation.by_site import validate_by_site
from tests.conftest import cohort_of, planted_tables, write_folder


def sicker(seed):
    tables = planted_tables(300, seed=seed, effect=1.0)
    tables["clinical"]["os_months"] *= 0.6
    return cohort_of(tables)


@pytest.mark.parametrize("endpoint", ["survival", "12m"])
@pytest.mark.parametrize("keep_slope", [False, True])
def test_recalibration_mends_the_risks_and_keeps_ranks_and_groups(endpoint, keep_slope, tmp_path):
    old = mt.fit(cohort_of(planted_tables(150)), analytes="rna", endpoint=endpoint)
    mt.recalibrate(old, sicker(1), keep_slope=keep_slope).save(tmp_path / "new.mtw")
    new = mt.load(tmp_path / "new.mtw")
    before, after = (mt.validate(model, sicker(2)) for model in (old, new))
    assert after.score == before.score
    assert after.predictions["group"].equals(before.predictions["group"])
    assert before.overall["observed_expected"].low > 1.2
    assert after.overall["observed_expected"].estimate == pytest.approx(1, abs=0.2)
    slope = before.overall["calibration_slope"].estimate if keep_slope else 1
    assert after.overall["calibration_slope"].estimate == pytest.approx(slope, abs=0.3)
    assert "recalibrated" in new.details["notes"][-1]
    for used in (sicker(1), cohort_of(planted_tables(150))):
        with pytest.raises(mt.InputError, match="were seen in training"):
            mt.validate(new, used)


def test_recalibration_never_flips_or_changes_the_endpoint(rna_model, fresh):
    fresh["rna"].iloc[:, :5] *= -1
    new = mt.recalibrate(rna_model, cohort := cohort_of(fresh))
    assert new.predict(cohort)["risk"].corr(rna_model.predict(cohort)["risk"]) == pytest.approx(1)
    assert "did not rank" in new.details["notes"][-1]
    with pytest.raises(mt.InputError, match="only for that"):
        mt.recalibrate(rna_model, cohort, endpoint="24m")


@pytest.mark.parametrize("endpoint", ["survival", "status", "24m"])
def test_each_site_is_scored_by_a_model_of_all_the_others(endpoint):
    tables = planted_tables(150)
    tables["clinical"]["ward"] = np.repeat(
        ["North", "north ", "South", "Tiny", None], [40, 30, 70, 4, 6]
    )
    cohort = cohort_of(tables)
    result = validate_by_site(cohort, "Ward", endpoint=endpoint)
    assert result.cohorts["patients"].to_dict() == {"North": 70, "South": 70}
    assert list(result.skipped) == ["Tiny"]
    others = mt.fit(cohort.take(cohort.patients[70:]), exclude="ward", endpoint=endpoint)
    alone = mt.validate(others, cohort.take(cohort.patients[:70]))
    assert result.measures["North"][result.metric] == alone.score
    assert result.measures["North"]["clinical"].estimate == pytest.approx(0.5, abs=0.17)


def test_the_commands(command, folder, tmp_path):
    hostile = planted_tables(80, seed=1)
    hostile["clinical"]["<b>ward"] = ["<script>", "=1+1"] * 40
    one, two = (
        write_folder(hostile, tmp_path / "<i>"),
        write_folder(planted_tables(seed=2), tmp_path / "two"),
    )
    model, new, out = (tmp_path / name for name in ("m.mtw", "new.mtw", "out"))
    assert command("fit", folder, "--out", model).code == 0
    ran = command(
        "validate", model, one, two, "--out", out, "--by", "<b>ward,age", "--marker", "gene0"
    )
    assert ran.code == 0
    summary = json.loads((out / "summary.json").read_text())
    assert list(summary["cohorts"]) == ["<i>", "two"]
    assert summary["c_index"]["low"] < summary["c_index"]["estimate"] < summary["c_index"]["high"]
    page = (out / "report.html").read_text()
    assert "&lt;i&gt;" in page
    assert "<i>" not in page
    assert "'=1+1" in (out / "subgroups.csv").read_text()
    assert "--overwrite" in command("validate", model, two, "--out", out).err
    refused = command("validate", model, folder, "--out", tmp_path / "own")
    assert (refused.code, "All 60 patients" in refused.err) == (2, True)

    assert "recalibrated on 80" in command("recalibrate", model, one, "--out", new).err
    assert "recalibrated on 80" in command("predict", new, two).err

    assert command("cross-validate", folder, one, two, "--out", out, "--overwrite").code == 0
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["patients"], summary["seen"], len(summary["cohorts"])) == (200, 0, 3)
    assert not (out / "subgroups.csv").exists()
    assert "--site" in command("cross-validate", folder, "--out", tmp_path / "lone").err
