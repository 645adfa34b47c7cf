"""From reports to a fitted system, and from that system back to the reports' stages."""

import pytest

import moltwin as mt
from benchmarks.staging import fit, resected


def report(row, more=""):
    return (
        f"Pancreas, Whipple resection: ductal adenocarcinoma, grade {row.grade}. Tumor size: "
        f"{row.size_mm:g} mm. Lymphovascular invasion: {'present' if row.lvi else 'absent'}. "
        f"{row.nodes_positive} of 40 lymph nodes positive. {more}"
    )


@pytest.fixture(scope="module")
def table():
    return resected(150, 0, lvi=1.2)


def test_the_analyte_and_the_joined_table_give_the_same_system(table):
    texts = {r.Index: report(r, "pM1" * (r.Index < "P00005")) for r in table.itertuples()}
    read, follow_up = mt.extract_reports(texts), table[["os_months", "os_event"]]
    truth = fit(table.iloc[5:], features="lvi,grade")
    for cohort in (
        mt.Cohort(follow_up, {"pathology": read.analyte}),
        mt.Cohort(follow_up.join(read.table)),
    ):
        found = mt.fit_staging(cohort)
        assert len(found.left_out) == 5
        assert found.comparison.equals(truth.comparison)


def test_extract_takes_mor_from_a_model(table, command, tmp_path):
    result, file = fit(table, cv="2"), tmp_path / "model.mtw"
    result.model.save(file)
    for row in table.head(8).itertuples():
        (tmp_path / f"{row.Index}.txt").write_text(report(row))
    ran = command("reports", "extract", *sorted(tmp_path.glob("*.txt")), "--mor-model", file)
    assert list(ran.table["mor"]) == list(result.patients["mor"][:8])
    assert not ran.table["stage_tnmor"].str.contains(" or ").any()
    assert "do not strictly apply" in ran.err
