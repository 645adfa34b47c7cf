"""Ways in which a study could keep an outdated result, or lose a good one."""

import shutil
from contextlib import suppress

import pytest

import moltwin as mt
from benchmarks.scaling import results_in
from tests.tasks.test_full_disk import before_step, leftovers, no_room
from tests.workflow.test_run import calls, edit, file, redone  # noqa: F401

# ruff: noqa: F811

STEP = "results/marker"


@pytest.fixture
def changed(file, calls, monkeypatch):
    """A study of one step, whose setting has changed since its results."""
    monkeypatch.setattr("moltwin.files._flush", lambda _: None)
    file.write_text('[steps.marker]\nfeature = "age"')
    mt.run(file)
    edit(file, "age", "sex")
    return file


def test_a_full_disk_leaves_a_steps_old_results_or_its_new(changed, tmp_path):
    old = results_in(changed.parent / STEP)
    for number in range(7, 42, 2):
        study = shutil.copytree(changed.parent, tmp_path / str(number))
        with before_step(number, no_room), suppress(OSError):
            mt.run(study)
        left = results_in(study / STEP)
        assert mt.run(study).complete
        assert left in (old, results_in(study / STEP))


def test_a_kill_leaves_no_mixed_or_unfinished_report_and_the_step_resumes(changed, tmp_path):
    for number in range(8, 45, 2):
        study = shutil.copytree(changed.parent, tmp_path / str(number))
        killed = tmp_path / f"{number} as a kill would leave it"
        with before_step(number, lambda: shutil.copytree(study, killed)):  # noqa: B023
            mt.run(study)
        if killed.exists():
            left = results_in(killed / STEP)
            assert len({b"sex" in content for content in left.values()}) <= 1
            assert "report.html" not in left or len(left) == 4
            assert mt.run(killed).complete
            assert results_in(killed / STEP) == results_in(study / STEP)
            assert not leftovers(killed)
    assert not killed.exists()  # every step has been tried


@pytest.mark.parametrize(
    "step", ['[steps.enrich]\ngene_sets = "sets.gmt"', '[steps.groups]\nby = "groups.csv"']
)
def test_a_file_is_never_taken_unwatched_from_the_working_folder(
    file, calls, step, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / step.split('"')[1]).write_text("one")
    file.write_text(step)
    with pytest.raises(mt.InputError, match=r"there is no .* from the study's folder"):
        mt.run(file)
    edit(file, mine.name, f"../{mine.name}")
    mt.run(file)
    mine.write_text("two")
    assert mine.name in "".join(redone(file).values())


def test_names_of_columns_and_collections_are_no_files(file, calls):
    file.write_text('[steps.groups]\nby = "pT.stage"\ngene_sets = "GO:BP"')
    assert mt.run(file).complete
    edit(file, "GO:BP", "hallmrak")
    with pytest.raises(mt.InputError, match="hallmrak"):
        mt.run(file)


def test_a_path_into_the_results_follows_out(file, calls, tmp_path):
    enrich = '[steps.enrich]\ngene_sets = "hallmark"\nranking = "results/marker/table.csv"'
    file.write_text(f"{enrich}\n[steps.marker]")
    mt.run(file)
    assert list(mt.run(file, out=tmp_path / "again", seed=1).steps) == ["marker", "enrich"]
    assert calls["enrich"]["ranking"] == tmp_path / "again" / "marker" / "table.csv"


def test_a_step_cannot_write_into_a_cohort_of_its_name(file, calls, tmp_path):
    edit(file, "[steps.new]", "[steps.other]")
    with pytest.raises(mt.InputError, match="read as analytes"):
        mt.run(file, out=tmp_path)


def test_deleting_a_removed_steps_folder_deletes_its_hidden_work(file, calls):
    out = file.parent / "results"
    mt.run(file)
    edit(file, "[steps.marker]", '[steps.age]\nanalysis = "marker"')
    mt.run(file)
    assert (out / "marker" / "table.csv").exists()
    assert (hidden := out / ".moltwin" / "steps" / "marker").exists()
    shutil.rmtree(out / "marker")
    assert redone(file) == {}
    assert not hidden.exists()
