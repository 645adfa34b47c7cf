import io
import json

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import moltwin as mt
from moltwin.cli.pathways import pathways
from moltwin.pathways import pathway_scores
from tests.conftest import write_folder

SETS = {
    "=<script>_risk": [f"gene{j}" for j in range(10)],
    "noise": [f"gene{j}" for j in range(10, 30)],
    "unmeasured": ["TP53", "KRAS", "gene1"],
}


@pytest.fixture
def run(tmp_path):
    gmt = tmp_path / "sets.gmt"
    gmt.write_text("".join("\t".join([name, "na", *genes]) + "\n" for name, genes in SETS.items()))
    app = typer.Typer()
    app.command()(pathways)
    return lambda *arguments: CliRunner().invoke(
        app, [*map(str, arguments), "--gene-sets", str(gmt)], catch_exceptions=False
    )


def test_prints_scores_for_a_subgroup(run, folder, tables):
    ran = run(folder, "--where", "sex == 'male'")
    scores = pd.read_csv(io.StringIO(ran.stdout), index_col="patient_id")
    assert list(scores.columns) == ["'=<script>_risk", "noise"]
    assert list(scores.index) == list(tables["clinical"].query("sex == 'male'").index)
    assert scores.iloc[:, 0].corr(tables["rna"].iloc[:, :5].mean(axis=1)) > 0.9
    assert "Scored 2 of 3 gene sets" in ran.stderr
    assert "fitted on all the patients" in ran.stderr


def test_report_with_normal_samples(run, tables, tmp_path):
    normals = (tables["rna"].head(12) / 2 - 1).rename(index=lambda id_: f"N{id_}")
    folder, out = write_folder(tables | {"rna_normal": normals}, tmp_path / "c"), tmp_path / "out"
    ran = run(folder, "--out", out, "--refits", 10)
    assert (out / "scores.csv").read_text() == ran.stdout
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["scored"], summary["normal_samples"]) == (2, 12)
    assert list(summary["skipped"]) == ["unmeasured"]
    assert pd.read_csv(out / "pathways.csv")["instability"].count() == 2
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    with pytest.raises(mt.InputError, match="--overwrite"):
        run(folder, "--out", out, "--refits", 0)
    with pytest.raises(mt.InputError, match="read as analytes"):
        run(folder, "--out", folder)


def test_workers_and_row_order_do_not_change_the_result(tables):
    rna = tables["rna"]

    def result(step, jobs):
        cohort = mt.Cohort(None, {"rna": rna[10:][::step], "rna_normal": rna[:10][::step]})
        return pathway_scores(cohort, SETS, refits=10, runner=mt.Runner(jobs))

    one, other = result(1, 1), result(-1, 2)
    pd.testing.assert_frame_equal(one.scores, other.scores.sort_index())
    pd.testing.assert_frame_equal(one.pathways, other.pathways)


def test_too_few_normal_samples_are_noted(tables):
    cohort = mt.Cohort(None, {"rna": tables["rna"], "rna_normal": tables["rna"].head(2)})
    result = pathway_scores(cohort, SETS)
    assert result.normal_scores is None
    assert "Normal samples were not used" in result.notes[0]
