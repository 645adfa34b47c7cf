import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moltwin as mt
from moltwin.twins import database
from moltwin.twins.samples import packed, unpacked
from tests.conftest import cohort_of, planted_tables


def connected(store):
    return closing(sqlite3.connect(store.workspace / "twins.sqlite", isolation_level=None))


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.workspace.iterdir())


@given(
    st.lists(st.floats(-1e30, 1e30) | st.just(np.nan) | st.integers(-40_000, 40_000), min_size=1),
    st.sampled_from([None, 0, 3]),
)
def test_packing_loses_nothing(values, decimals):
    row = np.array(values, dtype=float)
    row = row if decimals is None else row.round(decimals)
    np.testing.assert_array_equal(unpacked(next(packed(row[None]))), row)


def test_wide_rows_take_little_room_and_come_back_whole(store):
    values = np.random.default_rng(0).uniform(0, 18, (30, 20_000)).round(3)
    table = pd.DataFrame(values, [f"W{k}" for k in range(30)]).add_prefix("G")
    store.import_cohort(mt.Cohort(None, {"rna": table}))
    assert len(on_disk(store)) < 3 * values.size
    assert store.export("w7")["entries"][0]["values"] == table.loc["W7"].to_dict()


def test_a_repeated_import_adds_nothing_and_undoes_no_correction(filled, everyone):
    filled.add("P003", "age=99", date="baseline")
    assert filled.import_cohort(everyone).entries == 0
    assert filled.show("P003").clinical["age"] == 99
    assert filled.add("P003", "age=99", date="baseline").entries == 0


def test_an_updated_file_keeps_corrections_unless_it_changes_that_value(store):
    table = pd.DataFrame({"age": [5, 6], "weight": [70, 80]}, ["A", "B"])
    store.import_cohort(table)
    store.add("A", "age=50", date="2024-01-01", time_zero="2024-01-01")
    store.add("B", "age=50", date="baseline")
    updated = table.assign(age=[5, 66], weight=[71, 81])
    assert "'A'" in store.import_cohort(updated, same_patients=True).notes[0]
    assert store.show("A").clinical == {"age": 50, "weight": 71}
    assert store.show("B").clinical == {"age": 66, "weight": 81}


def test_another_cohort_with_the_same_ids_is_joined_only_if_asked(filled, everyone):
    other, before = cohort_of(planted_tables(30, seed=1)), filled.export("P003")
    with pytest.raises(mt.InputError, match=r"'P000'.*--same-patients"):
        filled.import_cohort(other)
    assert filled.export("P003") == before
    table = everyone.clinical.copy()
    table.loc["P003", "age"] = 33
    assert filled.import_cohort(table).patients == 1
    assert filled.import_cohort(other, same_patients=True).patients == 30


def test_a_result_from_time_zero_has_that_date(store):
    store.add("A", "ca19_9=900", date="2024-02-20", time_zero="2024-03-12")
    store.add("A", "age=76", date="2024-03-12")
    store.add("A", ["age=67", "ca19_9=40"], date="baseline")
    assert store.show("A").clinical == {"ca19_9": 40, "age": 67}
    assert store.show("A", "2024-03-01").clinical == {"ca19_9": 900}
    store.add("A", "age=76", date="2024-03-12")
    assert store.show("A").clinical["age"] == 76


def test_a_models_name_has_no_case_and_only_the_one_in_use_is_unloaded(filled, training):
    assert filled.load_model(mt.fit(training, analytes="clinical"), "OS")["version"] == 2
    with pytest.raises(mt.InputError, match="not in use"):
        filled.unload_model("os@1")
    assert [own.version for own in filled.predict("P015", models="Os").predictions] == [2]


def test_others_write_while_a_model_is_indexed(store, everyone, model, monkeypatch):
    store.import_cohort(everyone)
    shelve = store._database.writing

    def after_others():
        other = mt.TwinStore(store.workspace)
        other.erase("P139")
        other.add("New", "age=1")  # which takes the erased patient's row number
        other.add("P020", time_zero="2010-01-01", died="2020-01-01")
        return shelve()

    monkeypatch.setattr(store._database, "writing", after_others)
    store.load_model(model, "during")
    mt.TwinStore(store.workspace).load_model(model, "after")
    for month in (0, 100):
        during, after = store.show("P015", month=month).risks
        assert during.similar == after.similar
    assert store.show("P015", month=0).risks[0].similar.among == 138


def test_a_name_that_no_model_reads_is_pointed_out(store, model, everyone):
    store.add("A", ["agee=60", "sex=F"])
    store.load_model(model)
    assert "No model reads 'agee'. If it means 'age'" in store.show("A").notes[-1]
    genes = everyone.table("rna").loc[["P001"]].set_axis(["A"])
    assert not store.add("A", table=genes, analyte="rna").notes
    assert "stored as expr" in store.add("A", table=genes, analyte="expr").notes[0]
    assert "stored as rna" in store.add("A", table=genes.add_prefix("x"), analyte="rna").notes[0]


def test_a_tables_own_date_stands(store):
    table = pd.DataFrame({"Sample date": ["5 May 2024"], "ca19_9": [40]}, ["A"])
    store.add("A", table=table, analyte="labs")
    store.import_cohort(table.set_axis(["B"]), analyte="labs")
    for patient in "AB":
        own = store.entries(patient)[0]
        assert (own["name"], own["date"], own["values"]) == ("labs", "2024-05-05", {"ca19_9": 40})


def test_corrections_append_and_the_past_is_reproduced(filled, training):
    filled.add("N", ["age=50", "stage=IA"], date="2024-01-10", time_zero="2024-01-01")
    before = filled.show("N", "2024-06-01")
    filled.add("N", "age=80", date="10 Jan 2024", note="typing error")
    filled.add("P030", died="2020-01-01", time_zero="2019-12-01")
    filled.load_model(mt.fit(training, analytes="clinical"), "os")
    now = filled.show("N", "2024-06-01")
    assert (now.clinical, now.models[0]["version"]) == ({"age": 80, "stage": "IA"}, 2)
    assert now.risks[0].history[-1].correction
    filled.unload_model("os")
    assert not filled.show("N").models
    for as_of in (before.revision, before.recorded):
        assert filled.show("N", "2024-06-01", as_of=as_of).summary() == before.summary()


def test_a_withdrawn_entry_no_longer_counts_but_stays_on_record(store):
    store.add("A", "age=50", date="2024-01-01")
    wrong = store.add("A", "age=5", date="2024-02-01")
    store.withdraw("A", store.entries("A")[-1]["id"])
    assert store.show("A").clinical == {"age": 50}
    assert store.show("A", as_of=wrong.revision).clinical == {"age": 5}
    assert [entry["withdrawn"] for entry in store.export("A")["entries"]] == [False, True, False]
    store.add("B", "age=1")
    with pytest.raises(mt.InputError, match="no entry"):
        store.withdraw("B", store.entries("A")[0]["id"])


def test_erasure_leaves_no_bytes_even_with_the_log_open(filled, everyone):
    secret, number = "Zq-Secret-77", 61.123456789012
    own = everyone.take(["P015"])
    tables = {name: a.table.set_axis([secret]) + 0.3 for name, a in own.analytes.items()}
    with connected(filled) as other:
        other.execute("SELECT count(*) FROM entries").fetchall()  # keeps the log alive
        filled.import_cohort(mt.Cohort(own.clinical.set_axis([secret]), tables))
        joined = filled.add(
            secret, {"rare_marker": number}, report="Mrs Quux " * 2000, note="xyzzy"
        )
        assert filled.show("P015", month=0).risks[0].similar.nearest[0].patient == secret
        sketch = other.execute("SELECT content FROM sketches ORDER BY id DESC").fetchone()[0]
        sketch = sketch.split(b"\x93NUMPY")[2][-80:]
        traces = [secret.encode(), secret.lower().encode(), b"Quux", b"xyzzy", b"rare_marker"]
        traces += [np.float64(number).tobytes(), sketch]
        assert all(trace in on_disk(filled) for trace in traces)
        filled.erase(secret)
        assert not any(trace in on_disk(filled) for trace in traces)
    similar = filled.show("P015", month=0, as_of=joined.revision).risks[0].similar
    assert similar.among == 139
    with pytest.raises(mt.InputError, match="no patient"):
        filled.export(secret)


def test_files_are_private(store):
    with connected(store) as other:
        other.execute("SELECT * FROM entries").fetchall()
        store.add("A", "age=1")
        paths = [store.workspace, *store.workspace.iterdir()]
        assert [path.stat().st_mode & 0o077 for path in paths] == [0] * 4


WRITER = """
import sys, itertools
from pathlib import Path
from moltwin.twins.database import Database
from moltwin.twins.journal import Draft, Journal
database = Database(Path(sys.argv[1], "twins.sqlite"))
for k in itertools.count():
    with database.writing() as session:
        Journal(session).append([Draft("K", "report", text=str(k))], once=True)
    print(k, flush=True)
"""


def test_threads_and_a_killed_process_lose_no_acknowledged_write(store):
    def write(k):
        return mt.TwinStore(store.workspace).add("T", {f"v{k}": k}).revision

    command = [sys.executable, "-c", WRITER, store.workspace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            acknowledged = [child.stdout.readline() for _ in range(20)]
            with ThreadPoolExecutor(8) as pool:
                revisions = pool.map(write, range(24))
                acknowledged += [child.stdout.readline() for _ in range(20)]
                child.kill()
        finally:
            child.kill()
        acknowledged += child.stdout
    assert {line.strip() for line in acknowledged} <= {e["text"] for e in store.entries("K")}
    assert len(set(revisions)) == 24
    assert store.show("T").clinical == {f"v{k}": k for k in range(24)}


@pytest.fixture
def version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "twins.sqlite")) as sql:
        sql.executescript(Path(__file__).with_name("version_1.sql").read_text(encoding="utf-8"))
    return tmp_path


def test_version_1_opens_whole(version_1):
    store = mt.TwinStore(version_1)
    twin = store.show("Ann", "2024-07-01")
    assert twin.clinical == {"age": 71, "stage": "IIB"}
    assert (twin.follow_up.time_zero, twin.stage["ajcc8"]) == ("2024-01-01", "IIB")
    assert store.export("Ann")["entries"][2]["values"] == {"KRAS": 7.25, "TP53": None}
    assert store.show("Ann", as_of=3).clinical["age"] == 17
    assert twin.risks[0].prediction.risk == pytest.approx(-0.436851, abs=1e-5)
    assert twin.risks[0].similar.nearest[0].patient == "P001"
    assert store.add("Ann", "age=72").entries == 1


def test_migrations_run_once_and_whole_and_newer_stores_are_refused(version_1, monkeypatch):
    steps = database.MIGRATIONS
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", [*steps, "CREATE TABLE more (a); NONSENSE"])
        with pytest.raises(OSError, match="NONSENSE"):
            mt.TwinStore(version_1)
        patch.setattr(database, "MIGRATIONS", [*steps, "CREATE TABLE more (a)"])
        assert [mt.TwinStore(version_1).patients("ann")["total"] for _ in range(2)] == [1, 1]
    with pytest.raises(mt.InputError, match="Upgrade moltwin"):
        mt.TwinStore(version_1)


def test_another_file_is_left_alone(tmp_path):
    (path := tmp_path / "twins.sqlite").write_text("not a database " * 20)
    with pytest.raises(mt.InputError, match="not a twin store"):
        mt.TwinStore(tmp_path)
    assert path.read_text() == "not a database " * 20


def test_search_is_paged_and_literal(filled, everyone):
    page = filled.patients("p01", offset=8, limit=5)
    assert (page["total"], [row["patient"] for row in page["patients"]]) == (10, ["P018", "P019"])
    assert page["patients"][0]["months"] == everyone.clinical["os_months"]["P018"]
    assert filled.patients("%")["total"] == 0
    json.dumps(page, allow_nan=False)


@pytest.mark.parametrize(
    "day", ["2024-03-25", "25/03/2024", "3/25/24", "25 March 2024", "20240325"]
)
def test_dates_in_any_spelling(store, day):
    store.add("A", "age=1", date=day)
    assert store.entries("A")[0]["date"] == "2024-03-25"


def test_names_find_their_analyte(filled):
    typed = ["AGE = 61", "Gene1=2", "protein.prot3=4", "ca19.9=30", "sex=", "lipid.PC 34:1=2"]
    assert "'ca19.9'" in " ".join(filled.add("A", typed).notes)
    assert {entry["name"]: entry["values"] for entry in filled.entries("A")} == {
        "clinical": {"age": 61, "ca19.9": 30, "sex": None},
        "rna": {"gene1": 2},
        "protein": {"prot3": 4},
        "lipid": {"PC 34:1": 2},
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": "age 61"}, "name=value"),
        ({"values": "age=61 sex=F"}, "name=value"),
        ({"values": ["age=1", "age=2"]}, "twice"),
        ({"values": ["age=1", "Age=2"]}, "twice"),
        ({"values": ["gene1=1", "rna.gene1=2"]}, "twice"),
        ({"values": "age=1,200"}, "plain number"),
        ({"values": "died=2024-05-01"}, "as --died"),
        ({"values": "Time zero=2024-05-01"}, "as --time-zero"),
        ({"values": ["date=2024-05-01", "age=1"]}, "as --date"),
        ({"values": "age=sixty"}, "plain number"),
        ({"values": "age=inf"}, "infinite"),
        ({"values": "rna.gene1=high"}, "plain number"),
        ({"values": "age=1", "date": "01/02/2024"}, "day or its month"),
        ({"values": "age=1", "date": "2999-01-01"}, "future"),
        ({"values": "age=1", "date": "31 Feb 2024"}, "not a date"),
        ({"values": "age=1", "time_zero": "2024-02-01", "died": "2024-01-01"}, "before time zero"),
        ({"table": pd.DataFrame({"age": [1]}, ["B"])}, "no patient 'A'"),
        ({"report": " "}, "characters"),
        ({}, "nothing to add"),
    ],
)
def test_bad_input_stores_nothing(store, model, options, message):
    store.load_model(model)
    with pytest.raises(mt.InputError, match=message):
        store.add("A", **options)
    assert store.patients()["total"] == 0


def test_a_table_gives_the_same_in_any_shape(filled, everyone, tmp_path):
    row = everyone.table("rna").loc["P001"]
    row.rename("value").rename_axis("gene").to_csv(tmp_path / "long.csv", sep=";")
    row.to_frame("b").T.rename_axis("patient_id").to_csv(tmp_path / "rna.csv")
    filled.add("A", table=tmp_path / "long.csv")
    filled.add("B", table=tmp_path / "rna.csv")
    filled.add("C", table=row.to_frame("C").T, analyte="RNA")
    for patient in "ABC":
        (entry,) = filled.export(patient)["entries"]
        assert (entry["name"], entry["values"]) == ("rna", row.to_dict())


def test_an_import_reads_time_zero_and_dates_of_measurement(store):
    columns = ["surgery_date", "last_contact_date", "death_date", "drawn", "ca19_9"]
    rows = [
        ["13/01/2020", "13/01/2021", "", "2020-02-01", 30],
        ["01/02/2020", "", "01/05/2020", "2020-03-01", 900],
    ]
    store.import_cohort(pd.DataFrame(rows, ["A", "B"], columns), date="drawn")
    alive, dead = store.show("A"), store.show("B")
    assert (alive.moment.date, round(alive.moment.months)) == ("2021-01-13", 12)
    assert (dead.follow_up.died, dead.moment.status) == ("2020-05-01", "dead")
    assert dead.moment.months == pytest.approx(29 / 30.4375)
    assert store.show("B", "2020-02-15").clinical == {}


def test_a_decimal_comma_is_a_point(filled):
    filled.add("A", ["age=67,5", "gene1=-0,25", "ca19_9=1.234,5", "codes=1,2,3"])
    values = [entry["values"] for entry in filled.entries("A")]
    assert values == [{"age": 67.5, "ca19_9": 1234.5, "codes": "1,2,3"}, {"gene1": -0.25}]
    assert filled.show("A", what_if="age=50,5").what_if == {"clinical": {"age": 50.5}}


def test_ids_that_look_alike_are_one_patient(store):
    store.add("Jos\xe9 Lee-7", "age=1")
    for spelt in ("jose\u0301  lee-7", "\u200bJOS\xc9\xa0LEE\u20137"):
        assert store.add(spelt, table=pd.DataFrame({"n": [1]}, ["Jos\xe9 Lee-7"])).new_patients == 0
        assert store.patients(spelt)["total"] == 1
    store.erase(spelt)
    with pytest.raises(mt.InputError, match="one patient's"):
        store.import_cohort(pd.DataFrame({"age": [1, 2]}, ["A-1", "A\u20131"]))
    assert store.patients()["total"] == 0


def test_a_new_patients_undated_values_are_from_their_time_zero(store):
    store.add("A", "age=60", time_zero="2024-01-01")
    assert store.show("A").moment.months == 0
    assert store.show("A", "2024-06-01").clinical == {"age": 60}
    store.add("A", "age=63", time_zero="2024-01-02")
    assert store.show("A", "2024-06-01").clinical == {"age": 60}


def test_the_date_of_a_known_death_keeps_its_months(store):
    store.import_cohort(pd.DataFrame({"os_months": [7, 9], "os_event": [1, 0]}, ["A", "B"]))
    store.add("A", died="2020-01-01")
    assert store.export("A")["follow_up"]["months"] == 7


def test_a_writer_waits_for_an_import_or_is_told_why_not(store, monkeypatch, caplog):
    monkeypatch.setattr(database, "_SPELL_SECONDS", 0.02)
    with connected(store) as other, ThreadPoolExecutor(1) as pool:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch:
            patch.setattr(database, "_WAIT_SECONDS", 0.04)
            with pytest.raises(mt.InputError, match="Nothing was changed"):
                store.add("A", "age=1")
        waiting = pool.submit(store.add, "B", "age=2")
        while "Waiting for another write" not in caplog.text and not waiting.done():
            time.sleep(0.01)
        assert store.patients()["total"] == 0
        other.execute("ROLLBACK")
        assert waiting.result().entries == 1
    assert store.stored("AB") == ["B"]
