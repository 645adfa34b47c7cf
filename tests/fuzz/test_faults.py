"""One input for each kind of fault that fuzzing found, with the right answer."""

import gzip
import io
import json
import struct
import tracemalloc
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from moltwin.benefit.default.parts import Blend, Screened
from moltwin.benefit.lasso import Linear
from moltwin.benefit.measure import is_welcome
from moltwin.cohort import cells
from moltwin.cohort.lipid_names import parse_lipid
from moltwin.cohort.roles import is_outcome_name
from moltwin.errors import LONGEST_MESSAGE
from moltwin.prognosis.patient_keys import distinctive
from moltwin.readers.formats import fusions, geo, vcf
from moltwin.report.model_card import card_facts
from moltwin.report.subtypes import describe_subtype_model
from moltwin.report.verdict import describe_model
from moltwin.slides.annotations import read_regions
from moltwin.storage import archive
from moltwin.storage.tables import to_csv
from moltwin.twins.typed import pairs_of
from tests.fuzz import corpus, models
from tests.fuzz.corpus import FORMATS, ODS, XLSX, Target
from tests.fuzz.harness import write
from tests.fuzz.mutations import tarred, unzipped, zipped

VAST = 300_000  # characters, on which quadratic work would take many minutes


def swapped(files, old, new):
    assert any(old in text for text in files.values())
    return {name: text.replace(old, new) for name, text in files.items()}


def source(setting, name="a.csv", text=corpus.SURVIVAL):
    return {"study.toml": f'[[source]]\npath = "{name}"\n{setting}', name: text}


REFUSED = {
    "far fewer than 30,001 cells": {
        "clinical.csv": "id" + "".join(f",c{k}" for k in range(30_000)) + "\n" * 30_000 + "P1"
    },
    "cells in a sheet": {"a.ods": zipped(swapped(ODS, 'ed="1"', 'ed="999999999"'))},
    "cannot be read as a workbook": {"a.xlsx": zipped(swapped(XLSX, " Id=", " id="))},
    "must begin with #1.2": swapped(FORMATS["gct"], "2\t2", "2\t" + "9" * 5000),
    "is not a CLS file": swapped(FORMATS["gct"], "2 2 1", "9" * 5000 + " 2 1"),
    "position in the second": swapped(FORMATS["vcf"], "\t100\t", "\t" + "9" * 400 + "\t"),
    "does not start with the genes' ids": swapped(
        FORMATS["gdc counts"], "gene_id\tgene_name\t", ""
    ),
    "repeats a name": {"a.seg": corpus.tsv("ID  x  start  to  x", "S1  1  1  900  0.5")},
    "no file can be called": swapped(FORMATS["cbioportal"], "data_cna", "a" * 300),
    "header_row counts from 1": source("header_row = " + "9" * 30),
    "not valid TOML": {"study.toml": "version = " + "9" * 5000},
    "100 parts in a dotted key": {"study.toml": "a." * VAST + "a = 1"},
    "no regular expression": {"study.toml": '[samples]\npattern = "a{99999999999}"'},
    "there is no .*~no_one": {"study.toml": '[[source]]\npath = "~no_one/a.csv"'},
    "genes.hgnc: no file": {"study.toml": '[genes]\nhgnc = "a\\u0000"'},
    "'a.maf': no file": source('panel = "a\\u0000"', "a.maf", corpus.MAF),
    "no encoding": source('encoding = "a\\u0000"'),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(tmp_path, message):
    write(Target(REFUSED[message]).files, tmp_path)
    with pytest.raises(mt.InputError, match=message):
        mt.read(tmp_path)


def test_empty_rows_to_the_end_of_a_sheet_count_for_nothing(tmp_path):
    empty = (
        '<table:table-row table:number-rows-repeated="1048000"><table:table-cell '
        'table:number-columns-repeated="16384"/></table:table-row></table:table>'
    )
    (tmp_path / "clinical.ods").write_bytes(zipped(swapped(ODS, "</table:table>", empty)))
    assert mt.read(tmp_path).clinical["age"].tolist() == [61]


def test_a_message_that_quotes_a_vast_cell_keeps_its_place_and_remedy():
    with pytest.raises(mt.InputError, match=r"^grade cannot be 'x+ \.\.\. x+'\. Give a") as raised:
        mt.stage("T1", "N0", grade="x" * VAST)
    assert len(str(raised.value)) <= LONGEST_MESSAGE


def test_patterns_end_on_vast_text():
    digits = "1" * VAST + "x"
    assert cells.number(digits) is None
    assert to_csv(pd.DataFrame({"a": ["-" + digits]})).startswith("a\n'-1")
    assert parse_lipid(f"PC 16:1({digits})") is None
    assert parse_lipid("PC 16:0/18:2(9Z,12Z)").acids == ("16:0", "18:2")
    assert not is_outcome_name("cens_" * 60 + "x_ray")
    assert is_outcome_name("death" + "_censor" * 60)
    assert fusions._nearest(digits) == digits
    for cell in ("a" * VAST, "a" + " " * VAST + "b"):
        assert geo._pairs(cell) == [("characteristics", cell)]
    assert vcf._trimmed(5, "C" * 3 * VAST + "AG", "C" * 3 * VAST + "G") == (5 + 3 * VAST, "A", "")
    report = mt.extract_reports({"P1": "embol" * (VAST // 5) + "\nPathologic stage: pT2 N1"})
    assert report.table.loc["P1", "t_reported"] == "T2"


def _vast(file, name):
    del file[name]
    file.create_dataset(name, (10**10,), float, chunks=True)


def _misspelt(file, name):
    stored = json.loads(file[name][()])
    file[name][()] = json.dumps(stored | {"totals": {"lipid": {"added": ["PC total"]}}})


@pytest.mark.parametrize(
    ("target", "spoil", "cause"),
    [
        ("h5ad", lambda f: f["X/indices"].write_direct(np.full(7, 10**9)), "indices"),
        ("h5ad", lambda f: f["X"].attrs.create("shape", [4, 9]), "but its names are"),
        ("h5ad", lambda f: f["X"].attrs.create("encoding-type", "x"), "No read method"),
        ("h5ad", lambda f: _vast(f, "X/data"), "declares more values"),
        ("h5mu", lambda f: _vast(f, "mod/rna/X"), "declares more values"),
        ("h5mu", lambda f: _misspelt(f, "uns/moltwin"), "lipid totals"),
    ],
)
def test_hdf5_files_are_not_believed(tmp_path, target, spoil, cause):
    write(corpus.TARGETS[target]().files, tmp_path)
    (path,) = tmp_path.iterdir()
    with h5py.File(path, "r+") as file:
        spoil(file)
    with pytest.raises(mt.InputError, match=f"is truncated or not .*{cause}"):
        mt.read(path)


def test_damaged_notes_in_parquet(tmp_path):
    ((name, content),) = corpus.TARGETS["parquet"]().files.items()
    (tmp_path / name).write_bytes(
        content.replace(b'"name"', b'"nome"').replace(b"ARROW:", b"ARROX:")
    )
    with pytest.raises(mt.InputError, match="is damaged or not Parquet"):
        mt.read(tmp_path)


def test_diann_with_a_repeated_label_or_with_text_for_numbers(tmp_path):
    matrix = corpus.tsv("Protein.Group  Genes  Genes  S1.raw", "P1  A  B  1")
    (path := tmp_path / "a.pg_matrix.tsv").write_text(matrix)
    assert mt.read(path).table().to_dict() == {"A": {"S1": 1}}
    report = pd.read_csv(io.StringIO(FORMATS["diann"]["report.tsv"]), sep="\t", dtype=str)
    report.to_parquet(path := tmp_path / "report.parquet")
    with pytest.raises(mt.InputError, match="has text for numbers"):
        mt.read(path)


def test_a_ring_of_rings(tmp_path):
    (path := tmp_path / "a.json").write_text(
        json.dumps({"type": "Polygon", "coordinates": [[corpus.RING]]})
    )
    with pytest.raises(mt.InputError, match="not a place on a slide"):
        read_regions(path)


@pytest.mark.parametrize("names", [["."], ["a" * 300], ["a", "a/b"]])
def test_archives_that_could_not_be_unpacked(tmp_path, names):
    target = corpus.TARGETS["download"]()
    write({"a.tar.gz": gzip.compress(tarred(dict.fromkeys(names, b"1")))}, tmp_path)
    with pytest.raises(mt.InputError, match=r"no file can be called|both a file and a folder"):
        target.parse(tmp_path)


@pytest.fixture(scope="module")
def model():
    return unzipped(models.TARGETS["model, fusion"]().files["a.mtw"])


def _forms(fields):
    return fields["inputs"]["mapping"]["clinical"]["fields"]["forms"]["fields"]


def _repeat(names):
    names[1] = names[0]


def _rna(fields):
    return fields["inputs"]["mapping"]["rna"]["fields"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: f["details"]["mapping"].update(landmark="x"), "details"),
        (lambda f: f["rule"]["fields"].update(usual_doubt=float("nan")), "number"),
        (lambda f: f["totals"]["mapping"]["lipid"]["fields"].update(species=[]), "lipid totals"),
        (lambda f: _forms(f)["stages"].extend(_forms(f)["texts"]), "column forms"),
        (lambda f: _repeat(f["scales"]["mapping"]["rna"]["fields"]["columns"]), "columns"),
        (lambda f: _rna(f).update(derivation=_rna(f)["forms"]), "type of derivation"),
        (
            lambda f: _rna(f)["conversion"]["fields"]["effects"]["fields"]["batches"].append("a"),
            "batches",
        ),
    ],
)
def test_models_that_could_not_predict_do_not_load(model, tmp_path, spoil, cause):
    manifest = json.loads(model["manifest.json"])
    spoil(manifest["content"]["fields"])
    (tmp_path / "a.mtw").write_bytes(zipped(model | {"manifest.json": json.dumps(manifest)}))
    with pytest.raises(mt.InputError, match=f"inconsistent {cause}"):
        mt.load(tmp_path / "a.mtw")


def _damaged(details):
    """Each way to lose one entry, or to put another kind of value in its place."""
    entries = details.items() if isinstance(details, dict) else enumerate(details)
    for key, value in entries:
        inner = _damaged(value) if isinstance(value, dict | list) else ()
        for other in (None, "x", [], *inner):
            changed = details.copy()
            changed[key] = other
            yield changed
        changed = details.copy()
        del changed[key]
        yield changed


def _card(model):
    facts = card_facts(model, [])
    parts = ("verdict", "flow", "candidates", "missing", "building", "software", "limits")
    return [describe_model(model), *(getattr(facts, part) for part in parts)]


@pytest.mark.parametrize(
    ("name", "describe"), [("fusion", _card), ("subtypes", describe_subtype_model)]
)
def test_a_model_with_damaged_details_is_refused_or_can_be_described(name, describe):
    model, refused = models.MODELS[name](), 0
    model.check()
    for details in _damaged(model.details):
        damaged = replace(model, details=details)
        try:
            damaged.check()
        except (ValueError, KeyError, TypeError):  # which the loader words
            refused += 1
        else:
            assert describe(damaged)
    assert refused >= 2 * len(model.details)


def test_vast_ids_values_and_names_do_not_stall_their_patterns():
    assert distinctive(["1" * 300_000 + "a", "12a3bc45d6", "12a3b4"]).tolist() == [
        False,
        True,
        False,
    ]
    assert is_welcome("free_" * 50_000 + "time") is True
    assert is_welcome("disease_free_survival_status") is False
    for filler in ", ":
        with pytest.raises(mt.InputError, match="not one name=value"):
            pairs_of([f"note={filler * 300_000}<x age=61"])


@pytest.mark.parametrize("columns", [[[0], [1]], [0, 99]])
def test_a_treatment_model_is_tried_whole(tmp_path, columns):
    model = models.MODELS["treatment"]()
    learners, unused = model.rule.learners, Screened(Linear(0.0, np.ones(2)), np.array(columns))
    blend = Blend([*learners.parts, unused], np.append(learners.weights, 0))
    rule = replace(model.rule, learners=blend, centres=np.append(model.rule.centres, 0))
    replace(model, rule=rule).save(tmp_path / "a.mtw")
    with pytest.raises(mt.InputError, match="damaged"):
        mt.load(tmp_path / "a.mtw")


@pytest.mark.parametrize("shape", [b"((((", b"(" + b"9" * 30 + b","])
def test_impossible_arrays(model, tmp_path, shape):
    array = model["arrays/0.npy"].replace(b"'shape': (", b"'shape': " + shape)
    (tmp_path / "a.mtw").write_bytes(zipped(model | {"arrays/0.npy": array}))
    with pytest.raises(mt.InputError, match="damaged"):
        mt.load(tmp_path / "a.mtw")


def test_a_member_is_unpacked_no_further_than_it_declares(tmp_path, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("manifest.json", bytes(size := 20_000_000))
    (path := tmp_path / "a.mtw").write_bytes(buffer.getvalue())
    monkeypatch.setattr(archive, "MAX_MANIFEST_BYTES", 2**20)
    with pytest.raises(mt.InputError, match="manifest is over 1 MiB"):
        mt.load(path)
    path.write_bytes(buffer.getvalue().replace(struct.pack("<I", size), struct.pack("<I", 10)))
    tracemalloc.start()
    with pytest.raises(mt.InputError, match="damaged"):
        mt.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 10
