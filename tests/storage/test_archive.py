import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moltwin as mt
from moltwin.files import replacing
from moltwin.storage import archive
from moltwin.storage.tables import to_csv
from tests.conftest import cohort_of, planted_tables

COHORT = cohort_of(planted_tables())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.mtw"
    mt.fit(COHORT, model="random_forest", where="patient_id != 'P001'").save(path)
    return path


def members(path: Path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def repack(contents, path):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in contents.items():
            file.writestr(name, content)
    return path


def test_it_is_versioned_json_and_arrays_with_no_patient_ids(saved):
    contents = members(saved)
    assert json.loads(contents["manifest.json"])["version"] == 1
    assert all(name.endswith((".json", ".npy")) for name in contents)
    assert b"P0" not in contents["manifest.json"]


@given(st.floats(0, 0.999), st.booleans())
def test_a_truncated_or_corrupted_file_is_refused_or_unharmed(saved, where, truncate):
    content = bytearray(saved.read_bytes())
    at = int(where * len(content))
    content[at] ^= 0xFF
    damaged = saved.with_name("damaged.mtw")
    damaged.write_bytes(content[:at] if truncate else content)
    try:
        outcome = mt.load(damaged).predict(COHORT).equals(mt.load(saved).predict(COHORT))
    except mt.InputError as error:
        outcome = "damaged.mtw is truncated, damaged" in str(error)
    assert outcome


@pytest.mark.parametrize("field", ["columns", "roots", "feature", "left"])
@pytest.mark.parametrize(
    "spoil", [lambda a: a + 10**6, lambda a: a.astype(float), lambda a: a.astype(object)]
)
def test_arrays_that_would_mislead_a_kernel_are_refused(saved, tmp_path, field, spoil):
    contents = members(saved)
    rule = json.loads(contents["manifest.json"])["content"]["fields"]["rule"]["fields"]
    name, buffer = f"arrays/{rule[field]['array']}.npy", io.BytesIO()
    np.save(buffer, spoil(np.load(io.BytesIO(contents[name]))))
    with pytest.raises(mt.InputError, match="damaged"):
        mt.load(repack({**contents, name: buffer.getvalue()}, tmp_path / "m.mtw"))


def test_newer_and_oversized_files_are_refused(saved, tmp_path, monkeypatch):
    contents = members(saved)
    contents["manifest.json"] = contents["manifest.json"].replace(b'"version": 1', b'"version": 2')
    with pytest.raises(mt.InputError, match="Upgrade moltwin"):
        mt.load(repack(contents, tmp_path / "m.mtw"))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(mt.InputError, match="unpacks to more than"):
        mt.load(saved)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")

    def write_half():
        with replacing(path) as temporary:
            temporary.write_text("ne")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_text_that_looks_like_a_formula_stays_text():
    table = pd.DataFrame(
        {"=x": ["@SUM(A1)", "-1.5", "+"], "n": [-1, 2, 3]}, pd.Index(["+1+1", "b", "c"], name="id")
    )
    assert to_csv(table) == "id,'=x,n\n'+1+1,'@SUM(A1),-1\nb,-1.5,2\nc,+,3\n"


@pytest.mark.parametrize("name", ["nan", 'a,"b"', "two\nlines", None])
def test_a_wide_table_is_written_as_pandas_would(name):
    values = np.random.default_rng(0).lognormal(0, 20, (4, 6))
    values[0], values[1, -1], values[2, 3] = np.nan, np.nan, -np.inf
    numbers = pd.DataFrame(values).add_prefix("x,")
    for table in (numbers, numbers.set_axis(pd.Index([name, *"bcd"], name="id")), numbers[:0]):
        index = table.index.name is not None
        expected = table.to_csv(index=index, float_format="%.4g", lineterminator="\n")
        assert to_csv(table, digits=4) == expected
