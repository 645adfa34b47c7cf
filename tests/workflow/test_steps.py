import json
from dataclasses import asdict
from pathlib import Path
from threading import Event

import pytest
from typer.main import get_command

import moltwin as mt
from moltwin.cli import app
from moltwin.readers.study_file import FEEDING, STEP_FILES
from moltwin.tasks import Cancelled
from moltwin.workflow import ANALYSES, Step, perform
from moltwin.workflow.choices import CHOICES, check_choices

QUICK = {"models": "ridge_cox", "cv": "3x1", "analytes": "rna,protein"}


@pytest.mark.parametrize("name", ANALYSES)
def test_a_step_takes_the_options_of_its_command(name):
    command = get_command(app)
    for word in name.split():
        command = command.commands[word]
    of_the_run = {"cohort", "cohorts", "out", "jobs", "scheduler", "overwrite", "json"}
    taken = {p.name.lstrip("_") for p in command.params} - of_the_run
    shown = {p.name for p in command.params if not getattr(p, "hidden", False)} - of_the_run
    assert shown <= set(ANALYSES[name].options) <= taken
    required = {p.name for p in command.params if p.required} - of_the_run
    assert required == set(ANALYSES[name].needs)


def test_the_reader_knows_the_steps_own_files():
    files = {key for analysis in ANALYSES.values() for key in analysis.files}
    assert set(STEP_FILES) <= files
    assert FEEDING.keys() <= ANALYSES.keys()


@pytest.mark.parametrize(("name", "key"), [(n, key) for n in CHOICES for key in CHOICES[n]])
def test_a_word_that_is_no_choice_is_refused(name, key):
    needed = dict.fromkeys(ANALYSES[name].needs, "a")
    with pytest.raises(mt.InputError, match=f"{key}: there is no choice 'zzz'. Choose from '"):
        check_choices(Step(name, "a", needed | {key: "zzz"}))


def test_a_step_is_json_in_one_spelling():
    given = {"--max-size": "8", "shared_with": Path("b"), "positive": True, "cv": None}
    step = Step("Panel", Path("a"), given)
    options = {"max_size": 8, "shared_with": ["b"], "positive": "true"}
    assert asdict(step) == {"analysis": "panel", "cohort": ["a"], "options": options}
    assert Step(**json.loads(json.dumps(asdict(step)))) == step


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("serch", "a"), "Did you mean 'search'"),
        (("search", "a", {"modls": "fast"}), "Did you mean 'models'"),
        (("search", "a", {"seed": "one"}), "seed: 'one' should be a valid integer"),
        (("validate", "a"), "needs the setting model"),
        (("search",), "needs a cohort"),
        (("subtypes", ["a", "b"]), "reads one cohort"),
        (("card", "a", {"model": "m.mtw"}), "reads no cohort"),
    ],
)
def test_a_wrong_step_is_refused_at_once(arguments, message):
    with pytest.raises(mt.InputError, match=message):
        Step(*arguments)


def test_a_step_can_be_cancelled_and_then_gives_the_librarys_result(folder, tmp_path):
    step, out, cancel = Step("search", folder, QUICK | {"seed": 3}), tmp_path / "out", Event()
    cancel.set()
    with pytest.raises(Cancelled):
        perform(step, out, runner=mt.Runner(cancel=cancel))
    assert not (out / "report.html").exists()

    done = perform(step, out)
    expected = mt.search(mt.read(folder), seed=3, **QUICK).summary()["corrected"]
    assert json.loads((out / "summary.json").read_text())["corrected"] == pytest.approx(expected)
    assert done.verdict[0] in done.report.read_text()
    with pytest.raises(mt.InputError, match="--overwrite"):
        perform(Step("search", folder, QUICK), out)
