import json
import re
import subprocess
import sys
from pkgutil import resolve_name
from typing import get_args, get_type_hints
from xml.etree import ElementTree

import pandas as pd
import pytest
from typer.main import get_command

import moltwin as mt
from docs.hooks.reference import commands
from moltwin.cli import app
from moltwin.cli.options import QUESTION
from moltwin.cohort import Question
from moltwin.report.writing import WRITERS
from tests.conftest import planted_tables, write_folder


def test_help_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "moltwin", "search", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--endpoint" in ran.stdout
    assert not re.search(r"\| +(numpy|pandas|numba|sklearn|matplotlib)$", ran.stderr, re.M)


def test_the_command_line_offers_the_whole_question():
    assert set(QUESTION) == set(Question.__annotations__)


def test_every_command_takes_a_seed_and_jobs_and_describes_its_options():
    for context in commands(get_command(app), "moltwin"):
        parameters = {p.opts[0]: p for p in context.command.params}
        assert {"--seed", "--jobs"} <= parameters.keys()
        assert all(p.help or p.hidden for p in parameters.values())


def test_write_report_knows_each_results_writer(cohort, tmp_path):
    for kind, writer in WRITERS.items():
        taken, *_ = get_type_hints(resolve_name(f"moltwin.report.{writer}")).values()
        assert kind in [each.__name__ for each in get_args(taken) or [taken]]
    with pytest.raises(mt.InputError, match="A Cohort has no report"):
        mt.write_report(cohort, tmp_path)


def test_every_public_name_resolves():
    assert all(getattr(mt, name) for name in mt.__all__)


def test_inspect_and_export(command, folder, tables, tmp_path):
    women = tables["clinical"].query("sex == 'female'")
    overview = json.loads(command("inspect", folder, "--json", "--where", "sex == 'female'").out)
    assert (overview["patients"], overview["events"]) == (len(women), women["os_event"].sum())
    assert overview["analytes"]["rna"]["features"] == 70
    assert set(overview["excluded_columns"]) == {"os_months", "os_event"}
    assert re.search(
        r"stage +stage +predictor +yes",
        command("inspect", folder, "--seed", "1", "--jobs", "1").out,
    )
    command("export", folder, "--out", tmp_path / "c.h5mu")
    for source in (folder, tmp_path / "c.h5mu"):
        exported = command("export", source, "--analyte", "protein").table
        pd.testing.assert_frame_equal(exported, tables["protein"], check_exact=True)


def test_search_writes_its_files_resumes_and_guards_them(command, folder, tmp_path):
    out = tmp_path / "out"
    arguments = "search", folder, "--out", out, "--endpoint", "status"
    assert (command(*arguments).code, command(*arguments, "--jobs", "1").code) == (0, 0)
    summary = json.loads((out / "summary.json").read_text())
    assert summary["corrected"] == vars(mt.search(mt.read(folder), endpoint="status").corrected)
    assert pd.read_csv(out / "results.csv")["auc"].max() == pytest.approx(
        summary["best"]["apparent"]
    )
    assert len(command("predict", out / "model.mtw", folder).table) == 60
    figures = list((out / "figures").glob("*.svg"))
    assert len(figures) == (out / "report.html").read_text().count("<img") == 11
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in figures)

    (out / "mine.txt").write_text("kept")
    refused = command(*arguments, "--no-nested")
    assert (refused.code, "--overwrite" in refused.err) == (2, True)
    assert json.loads((out / "summary.json").read_text()) == summary
    assert command(*arguments, "--no-nested", "--overwrite").code == 0
    assert json.loads((out / "summary.json").read_text())["corrected"] is None
    assert not (out / "nested_predictions.csv").exists()
    assert (out / "mine.txt").read_text() == "kept"


def test_fit_then_predict_from_a_lone_table_in_a_new_process(command, folder, tmp_path):
    model = tmp_path / "m.mtw"
    assert command("fit", folder, "--out", model, "--analytes", "rna").code == 0
    assert command("fit", folder, "--out", model).code == 2
    call = [sys.executable, "-m", "moltwin", "predict", model, folder / "rna.csv"]
    printed = subprocess.run(call, capture_output=True, text=True, check=True).stdout
    assert printed == command("predict", model, folder).out


def test_the_demo_says_that_it_is_simulated(command, tmp_path):
    ran = command("demo", "--out", tmp_path, "--analytes", "clinical,plasma_protein")
    assert "simulated" in ran.err
    assert "Simulated cohort" in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "summary.json").read_text())["simulated"]


def test_a_report_on_noise_opens_with_that_and_keeps_names_as_text(command, tmp_path):
    tables = planted_tables(effect=0)
    tables["_<i>$x^$"] = tables.pop("protein").add_prefix("=<script>$\\bad$")
    tables["clinical"]["<b>site id"] = 1
    folder = write_folder(tables, tmp_path / "cohort")
    assert command("search", folder, "--out", tmp_path, "--analytes", "_<i>$x^$").code == 0
    page = (tmp_path / "report.html").read_text()
    assert "<h1>Nothing beats the baseline" in page
    assert "&lt;b&gt;site id" in page
    assert not re.search(r"<script|<i>|https?://", page)
    assert pd.read_csv(tmp_path / "features.csv")["feature"].str.startswith("'=").all()
