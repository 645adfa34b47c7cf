import json
import os
import re
import shutil
from dataclasses import replace
from urllib.parse import unquote

import pytest

import moltwin as mt
from moltwin.workflow import ANALYSES, Done, shelf, study
from tests.conftest import planted_tables, write_folder

STUDY = """
[steps.new]
analysis = "validate"
model = "fit"
cohort = "../other"

[steps.fit]

[steps.marker]
feature = "age"
"""


@pytest.fixture
def file(folder, tmp_path):
    write_folder(planted_tables(seed=1), tmp_path / "other")
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture
def calls(monkeypatch):
    """Put a quick stand-in for each analysis, whose files follow from all that it is given."""
    made = {}

    def stand_in(work, **options):
        made[work.out.name] = options
        if options.get("feature") == "interrupt":
            raise KeyboardInterrupt
        if options.get("feature") == "bug":
            raise ZeroDivisionError
        for path in work.cohorts:
            work.read(path).where(options.get("where"))
        data = [work.read(path).table("rna").sum().sum() for path in work.cohorts]
        for name in ("report.html", "summary.json", "model.mtw", "table.csv"):
            (work.out / name).write_text(f"<main>{data} {options}")
        return Done([f"<b>{work.out.name}</b> found it."], (), work.out / "report.html")

    for name, analysis in ANALYSES.items():
        monkeypatch.setitem(ANALYSES, name, replace(analysis, function=stand_in))
    return made


@pytest.fixture
def reads(monkeypatch):
    paths, read = [], shelf.read_fed
    monkeypatch.setattr(shelf, "read_fed", lambda path, fed: paths.append(path) or read(path, fed))
    return paths


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def redone(file, **options):
    steps = mt.run(file, **options).steps
    return {name: "; ".join(s.reasons) for name, s in steps.items() if s.status != "current"}


def test_a_steps_page_links_back_once(file, calls):
    mt.run(file)
    page = mt.run(file, seed=1).steps["fit"].report
    (link,) = re.findall('href="(.*?)"', page.read_text())
    assert (page.parent / link).samefile(file.parent / "results" / "report.html")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_steps_follow_what_they_read_and_each_cohort_is_read_once(file, calls, reads):
    assert mt.run(file).complete
    assert list(calls) == ["fit", "new", "marker"]
    assert calls["new"]["model"] == file.parent / "results" / "fit" / "model.mtw"
    assert len(reads) == 2

    before = contents(file.parent)
    assert redone(file) == {}
    assert len(reads) == 2
    assert contents(file.parent) == before


def test_only_what_changed_is_redone(file, calls, tmp_path, monkeypatch):
    folder, other = file.parent, tmp_path / "other"
    mt.run(file)

    (folder / "README.txt").write_text("About these data")
    (folder / "rna.csv").write_text((folder / "rna.csv").read_text().replace(",", ";"))
    edit(file, "[steps.fit]", "# A comment\n[steps.fit]")
    assert redone(file) == {}

    edit(file, '"age"', '"sex"')
    assert redone(file) == {"marker": "its setting feature changed"}

    was = (other / "clinical.csv").stat()
    edit(other / "clinical.csv", "Stage IIB", "Stage III")
    os.utime(other / "clinical.csv", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert redone(file) == {"new": "the cohort '../other' changed"}

    edit(file, "[steps.fit]", "[steps.fit]\nseed = 4")
    assert redone(file) == {"fit": "its setting seed changed", "new": "model 'fit' changed"}

    (folder / "results" / "fit" / "model.mtw").unlink()
    assert redone(file) == {"fit": "it lacks 'model.mtw'"}  # it comes out the same

    edit(file, "[steps.new]", '[question]\nwhere = "age > 45"\n[steps.new]')
    assert redone(file) == {"fit": "the cohort changed", "marker": "the cohort changed"}

    monkeypatch.setattr(study, "__version__", "99")
    assert set(redone(file).values()) == {f"it was made by moltwin {mt.__version__}"}


def test_a_study_that_is_moved_or_run_from_elsewhere_is_up_to_date(file, calls, monkeypatch):
    mt.run(file)
    moved = shutil.copytree(file.parent, file.parent.with_name("moved"))
    monkeypatch.chdir(moved)
    assert redone("study.toml") == {}


def test_shared_settings_reach_the_steps_that_take_them(file, calls):
    more = '[steps.search]\ncohort = "../other"\nseed = 1\n[steps.explain]\nmodel = "fit"'
    file.write_text(f'[run]\nseed = 7\n[question]\nendpoint = "12m"\n{STUDY}{more}')
    mt.run(file)
    assert calls["fit"] == {"seed": 7}  # the cohort carries its own question
    assert calls["search"] == {"seed": 1, "endpoint": "12m"}
    assert "endpoint" not in calls["new"]
    assert "seed" not in calls["explain"]
    assert mt.read(file).question == {"endpoint": "12m"}
    assert not mt.read(file).notes


def test_a_dry_run_says_why_and_writes_nothing(file, calls, command):
    assert command("run", file, "--dry-run").out.count("it has no results yet") == 3
    assert not (file.parent / "results").exists()
    mt.run(file)
    edit(file, "[steps.fit]", "[steps.fit]\nseed = 4")
    before = contents(file.parent)
    assert command("run", file.parent, "--dry-run").out.splitlines() == [
        "fit: would run, as its setting seed changed.",
        "new: would run, as it reads fit, which may change.",
        "marker: up to date.",
    ]
    assert contents(file.parent) == before


def test_a_failing_step_loses_neither_the_others_nor_its_old_results(file, calls, command):
    out = file.parent / "results"
    mt.run(file)
    old = contents(out / "fit")
    edit(file, "[steps.fit]", '[steps.fit]\nwhere = "agee > 1"')
    edit(file, '"age"', '"sex"')
    ran = command("run", file)
    assert ran.code == 2
    assert "Did you mean 'age'" in ran.err
    assert "Traceback" not in ran.err
    steps = json.loads((out / "summary.json").read_text())["steps"]
    assert [step["status"] for step in steps.values()] == ["failed", "blocked", "done"]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;marker&lt;/b&gt; found it" in page
    assert "fit&lt;/b&gt; found it" not in page
    assert "Failed" in page
    assert contents(out / "fit") == old

    edit(file, 'where = "agee > 1"', "")
    edit(file, '"sex"', '"bug"')
    ran = command("run", file)
    assert ran.code == 1
    assert "fit: up to date" in ran.err
    assert "ZeroDivisionError" in ran.err


def test_an_interrupted_run_keeps_its_finished_steps(file, calls):
    edit(file, '"age"', '"interrupt"')
    with pytest.raises(KeyboardInterrupt):
        mt.run(file)
    assert "Not finished" in (file.parent / "results" / "report.html").read_text()
    edit(file, '"interrupt"', '"age"')
    assert list(redone(file)) == ["marker"]


@pytest.mark.parametrize("name", ["summary.json", "table.csv"])
def test_files_that_are_not_the_studys_are_kept(file, calls, name):
    theirs = file.parent / "results" / "marker" / name
    theirs.parent.mkdir(parents=True)
    (notes := theirs.with_name("notes.txt")).write_text("mine")
    for _ in ("there before the study", "edited since"):
        theirs.write_text("mine")
        edit(file, 'feature = "', 'feature = "x')
        result = mt.run(file)
        assert result.named("failed") == ["marker"]
        assert "--overwrite" in result.steps["marker"].reasons[0]
        assert theirs.read_text() == "mine"
        assert mt.run(file, overwrite=True).complete
        assert theirs.read_text() != "mine"
    assert notes.read_text() == "mine"


def test_a_folder_of_results_belongs_to_one_study(file, calls, tmp_path):
    (taken := tmp_path / "taken").mkdir()
    (taken / "report.html").write_text("mine")
    with pytest.raises(mt.InputError, match="not from this study"):
        mt.run(file, out=taken)
    assert [path.name for path in taken.iterdir()] == ["report.html"]
    with pytest.raises(mt.InputError, match="read as analytes"):
        mt.run(file, out=tmp_path / "other")
    mt.run(file)
    with pytest.raises(mt.InputError, match="another study file"):
        mt.run(shutil.copy(file, file.with_name("second.toml")))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('model = "fit"', 'model = "fitt"', "step new: model: .* Did you mean 'fit'"),
        ('model = "fit"', 'model = "marker"', "cannot come from marker"),
        ("../other", "../absent", "there is no cohort"),
        ("feature", "featur", "step marker: .* Did you mean 'feature'"),
        ("[steps.marker]", "[steps.age]", 'add a line such as analysis = "search"'),
        ("[steps.marker]", '[steps."../marker"]', "will name a folder"),
        ("[steps.marker]", "[steps.Fit]", "only in letter case"),
        ("[steps.marker]", "[step.marker]", "Did you mean 'steps'"),
        ("[steps.fit]", '[steps.fit]\npathways = "results/new/x.gmt"', "their own results"),
        ("[steps.fit]", '[steps.fit]\nmodel = "ridgecocks"', "Did you mean 'ridge_cox'"),
        (STUDY, "", "declares no analysis"),
    ],
)
def test_a_fault_in_the_study_is_found_before_any_work(file, calls, old, new, message):
    edit(file, old, new)
    with pytest.raises(mt.InputError, match=message):
        mt.run(file)
    assert not calls
    assert not (file.parent / "results").exists()


def test_the_examples_from_init_are_a_study(folder, tmp_path):
    write_folder(planted_tables(seed=1), tmp_path / "another_cohort")
    file = mt.init(folder).path
    head, examples = re.split(r"(?=# e\.g\. \[run\])", file.read_text())
    file.write_text(head + examples.split("\n\n")[0].replace("# e.g. ", ""))
    assert len(mt.run(file, dry_run=True).named("due")) == 5


def write_reports(folder, size):
    (folder / "reports").mkdir(exist_ok=True)
    for k in range(40):
        text = f"Pancreas: ductal adenocarcinoma. Tumor size: {size + k / 10:.1f} cm."
        (folder / "reports" / f"P{k:03d}.txt").write_text(text)


def test_a_real_study_from_raw_files_to_one_linked_page(file, command, tmp_path):
    steps = '[steps.card]\nmodel = "fit"\nvalidation = "new"\n'
    steps += '[steps.findings]\nanalysis = "reports extract"\nfiles = "reports"\n'
    edit(file, "[steps.fit]", f'{steps}[steps.fit]\nanalytes = ["rna", "clinical"]')
    edit(file, '"age"', '"findings.size_mm"')
    write_reports(file.parent, 1.0)
    assert "has not made it yet" in mt.read(file).notes[0]

    ran, out = command("run", file), file.parent / "results"
    assert ran.code == 0, ran.err
    findings = mt.read(file).analytes["findings"]
    assert (findings.kind, findings.table.loc["P005", "size_mm"]) == ("pathology", 15)
    page = (out / "report.html").read_text()
    links = {unquote(link) for link in re.findall(r'href="([^#"]+)"', page)}
    assert {"new/report.html", "card/model_card.html", "fit/model.mtw"} <= links
    assert all((out / link).is_file() for link in links)
    alone = mt.validate(mt.fit(mt.read(file), analytes="rna,clinical"), mt.read(tmp_path / "other"))
    assert f"the C-index is {alone.score.estimate:.2f}" in page

    field = re.search(r"\*\*[^*]+\*\*\n", (checklist := out / "card" / "tripod_ai.md").read_text())
    edit(checklist, field[0], f"{field[0]}\nOur own words\n")
    assert redone(file) == {"card": "tripod_ai.md has new answers"}
    assert "Our own words" in (out / "card" / "model_card.html").read_text()
    assert redone(file) == {}

    write_reports(file.parent, 2.0)
    due = redone(file, dry_run=True)
    assert due["findings"] == "files 'reports' changed"
    assert due["marker"] == "it reads findings, which may change"
