import zipfile

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.cohort import define_study
from moltwin.prognosis.patient_keys import distinctive
from moltwin.prognosis.seen import _CHECK_ODDS, Seen
from tests.conftest import cohort_of, planted_tables

RNA = {"rna": [f"gene{i}" for i in range(70)]}
CLINICAL = {"clinical": ["age", "sex", "stage"]}


def renamed(tables, name):
    return {key: table.rename(index=name) for key, table in tables.items()}


def joined(old, new, count):
    """The first `count` patients of `old`, then the rest of `new`."""
    kept = old["clinical"].index[:count]
    return {
        key: pd.concat([old[key].filter(kept, axis=0), new[key].drop(kept, errors="ignore")])
        for key in old
    }


def found(training, other, needs, **question):
    first, second = (define_study(cohort_of(tables), question) for tables in (training, other))
    seen, _ = Seen.of(first.cohort, first.outcome, needs).find(second.cohort, second.outcome)
    return set(second.outcome.patients[seen])


@pytest.mark.parametrize("needs", [RNA, CLINICAL, {"rna": ["gene0", "gene1"]}])
def test_hospitals_that_number_their_patients_alike_share_nobody(tables, needs):
    for seed in range(1, 8):
        assert not found(tables, planted_tables(seed=seed), needs)


def test_measurements_find_each_patient_under_any_id_or_follow_up(tables):
    other = joined(tables, planted_tables(seed=1), 7)
    other["clinical"]["os_months"] += 3
    other["rna"] = other["rna"].drop(columns="gene0").rename(columns=str.upper)
    assert found(tables, other, RNA) == {f"P{i:03d}" for i in range(7)}
    assert len(found(tables, renamed(other, "x{}".format), RNA)) == 7


def test_ids_and_follow_up_find_patients_on_another_platform(tables):
    other = joined(tables, renamed(planted_tables(seed=1), "Z{}".format), 15)
    other["rna"] = other["rna"] * 1.7 + 2
    other["clinical"].loc[other["clinical"]["os_event"] == 0, "os_months"] += 6
    assert found(tables, renamed(other, str.lower), RNA) == {f"p{i:03d}" for i in range(15)}


def test_distinctive_ids_suffice(tables):
    first = renamed(tables, "TCGA-AB-{}".format)
    other = joined(first, renamed(planted_tables(seed=1), "TCGA-CD-{}".format), 4)
    other["clinical"]["os_months"] += 1
    assert len(found(first, other, CLINICAL)) == 4
    names = ["17", "p001", "sim00001", "100001", "100002", "2020001", "2020002", "4839201", "gsm12"]
    assert np.flatnonzero(distinctive(names)).tolist() == [7, 8]


def test_a_renamed_clinical_table_is_found_as_a_whole(tables):
    other = renamed(joined(tables, planted_tables(seed=1), 30), "x{}".format)
    seen = found(tables, other, CLINICAL)
    assert seen >= {f"xP{i:03d}" for i in range(30)}
    assert len(seen) <= 33


def test_strangers_with_the_same_few_values_are_not_taken_for_a_small_training_set():
    def coarse(n, seed):
        clinical = planted_tables(n, seed)["clinical"].rename(index=f"{seed}_{{}}".format)
        return {"clinical": clinical.round()}

    large = coarse(1000, 99)
    assert not any(found(coarse(25, seed), large, {"clinical": ["sex"]}) for seed in range(40))


def test_real_copy_number_levels_do_not_join_two_halves_of_a_cohort(data):
    whole = mt.read(data / "cohorts" / "tcga_paad")
    one, other = (whole.take(whole.patients[k::2]) for k in (0, 1))
    seen = Seen.of(one, None, {"cnv_gistic": list(whole.table("cnv_gistic"))})
    assert not seen.find(other, None)[0].any()
    assert seen.find(one, None)[0].all()


def test_a_yes_or_no_outcome_needs_no_times(tables):
    first, other = tables, planted_tables(seed=1)
    for each in (first, other):
        del each["clinical"]["os_months"]
    assert len(found(first, first, CLINICAL)) == 60
    assert not found(first, other, CLINICAL)


def test_the_file_is_reproducible_and_does_not_give_away_ids_or_outcomes(tables, tmp_path):
    shuffled = {name: table.iloc[::-1] for name, table in tables.items()}
    for name, each in (("a", tables), ("b", shuffled)):
        mt.fit(cohort_of(each), analytes="rna", where="patient_id != 'P059'").save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with zipfile.ZipFile(tmp_path / "a") as archive:
        assert b"P05" not in archive.read("manifest.json")
    (seen,) = mt.load(tmp_path / "a").training.seen
    for status in "01":
        guesses = [f"{day},{status}" for day in range(1600)]
        matching = np.isin(seen._id_digests(["p000"] * 1600, guesses), seen.ids).sum()
        assert matching == pytest.approx(1600 / _CHECK_ODDS, rel=0.4)


def test_patients_of_a_pool_are_known_by_their_own_ids(tables):
    other = planted_tables(seed=1)
    model = mt.fit(mt.pool({"a": cohort_of(tables), "b": cohort_of(other)}), analytes="rna")
    with pytest.raises(mt.InputError, match="All 60 patients of the cohort were seen"):
        mt.validate(model, cohort_of(other | {"rna": other["rna"] * 1.1}))


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("tcga_paad_complete", "tcga_paad", 81),
        ("pdac_icgc_au_seq", "pdac_icgc_au_array", 89),
        ("pdac_chen", "pdac_zhang", 0),
    ],
)
def test_real_overlaps(data, first, second, shared):
    one, other = (define_study(mt.read(data / "cohorts" / name), {}) for name in (first, second))
    needs = {name: list(analyte.table) for name, analyte in one.cohort.analytes.items()}
    seen, _ = Seen.of(one.cohort, one.outcome, needs).find(other.cohort, other.outcome)
    assert seen.sum() == shared
