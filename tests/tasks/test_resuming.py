import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import moltwin as mt
from benchmarks.long_analyses import analyses, content, planted
from benchmarks.scaling import results_in
from benchmarks.staging import resected
from moltwin.cohort import define_study
from moltwin.tasks import Runner, digest
from moltwin.tasks.checkpoints import Checkpoints


@dataclass(frozen=True)
class Counting(Runner):
    ran: list = field(default_factory=list)

    def each(self, function, shared, tasks, label, on_result):
        self.ran.extend([label] * len(tasks))
        super().each(function, shared, tasks, label, on_result)


# These are quick, and are done again.
AROUND_THE_WORK = {
    "Training", "Ranking features", "Preparing", "Finding stand-ins",
    "Finding axes", "Finding tissue", "Summarising",
}  # fmt: skip
NAMES = (
    "search", "fit", "panel", "subtypes", "slides", "pathways", "groups", "enrich", "signature",
    "marker", "correlate", "staging fit", "cross-validate", "validate", "explain",
    "treatment",
)  # fmt: skip


@pytest.mark.parametrize("name", NAMES)
def test_each_analysis_resumes_from_its_own_checkpoints_alone(name, tmp_path):
    run, kept, claims = analyses(0, tmp_path)[name], tmp_path / "kept", []
    plain = content(run(Runner(1)))
    first, again = (Counting(1, checkpoints=kept, on_start=claims.append) for _ in range(2))
    assert content(run(first)) == content(run(again)) == plain
    assert set(again.ran) <= AROUND_THE_WORK
    assert len(again.ran) < len(first.ran)
    assert claims == claims[:1] * 2

    def refuse(fingerprint):
        raise mt.InputError(fingerprint)

    with pytest.raises(mt.InputError, match=r"^[0-9a-f]{64}$") as other:
        analyses(1, tmp_path)[name](Runner(1, on_start=refuse))
    assert str(other.value) != claims[0]


def test_fits_of_other_data_or_settings_share_no_checkpoints(tmp_path):
    runner = Runner(1, checkpoints=tmp_path)
    mt.fit(planted(0), runner=runner)
    for cohort, options in [(planted(1), {}), (planted(0), {"exclude": "age"})]:
        assert content(mt.fit(cohort, runner=runner, **options)) == content(
            mt.fit(cohort, **options)
        )


@pytest.fixture
def _ctrl_c():
    """A shell's background job ignores Ctrl-C, and so would its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_ctrl_c")
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_search_resumes_and_refuses_other_settings(stop, command, folder, tmp_path):
    out, whole = tmp_path / "out", tmp_path / "whole"
    options = ["search", folder, "--jobs", "1", "--analytes", "rna,clinical", "--out"]
    call = [sys.executable, "-m", "moltwin", *options, out]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as process:
        while not any(out.rglob("[!.]*.npz")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        busy = command(*options, out, "--overwrite")
        process.send_signal(stop)
        process.send_signal(signal.SIGCONT)
        said = process.communicate()[1]
    assert "Another run is using" in busy.err
    assert ("Run the same command again" in said) == (stop == signal.SIGINT)
    assert not results_in(out)
    assert "an unfinished run from other data" in command(*options, out, "--seed", "1").err
    if stop == signal.SIGKILL:
        kept = {path: path.stat().st_mtime_ns for path in out.rglob("[!.]*.npz")}
        assert command(*options, out).code == command(*options, whole).code == 0
        assert results_in(out) == results_in(whole)
        assert all(path.stat().st_mtime_ns == written for path, written in kept.items())


@pytest.mark.usefixtures("_ctrl_c")
def test_a_stopped_fit_resumes_and_leaves_nothing_behind(command, folder, tmp_path, monkeypatch):
    @contextmanager
    def interrupted(*_):
        yield lambda _: signal.raise_signal(signal.SIGINT)

    out = tmp_path / "models" / "m.mtw"
    with monkeypatch.context() as patch:
        patch.setattr(mt.TerminalProgress, "stage", interrupted)
        assert "again to resume" in command("fit", folder, "--out", out).err
    assert "an unfinished run" in command("fit", folder, "--out", out, "--seed", "1").err
    assert command("fit", folder, "--out", out).code == 0
    assert [*out.parent.iterdir()] == [out]


def test_a_checkpoint_holds_no_pickle_and_shows_damage(tmp_path):
    store = Checkpoints(tmp_path, "run")
    result = {1: (np.arange(500.0), None), "b": [np.float32(2), 1.5, "x", True]}
    store.save("task", result)
    assert digest(store.load("task")) == digest(result)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes().replace(np.float64(250).tobytes(), bytes(8)))
    assert store.load("task") is None
    for alien in (np.array([print]), tmp_path, Counting):
        with pytest.raises(TypeError, match="cannot hold"):
            store.save("task", alien)


def test_a_digest_sees_what_repr_leaves_out():
    table = pd.DataFrame(np.zeros((2000, 50)))
    changed = table.copy()
    changed.iloc[1000, 25] = 1e-300
    parts = [table, changed, table.add_prefix("a"), table.to_numpy(), changed.to_numpy()]
    parts += [["ab"], ["a", "b"], [[1], 2], [[1, 2]], "1", 1]
    assert len({*map(digest, parts)}) == len(parts)
    assert digest(table, {"a", "b"}) == digest(table.copy(), {"b", "a"})


@pytest.mark.parametrize("name", ["marker", "staging", "treatment", "groups", "subtypes"])
def test_another_role_for_a_column_makes_another_run(name):
    def refuse(fingerprint):
        raise mt.InputError(fingerprint)

    clinical = resected(90, 0, lvi=0.7).assign(arm=np.arange(90) % 2)
    rna = {"rna": planted(0).table("rna").set_axis(mt.Cohort(clinical).patients)}
    analysis = {
        "marker": mt.marker,
        "staging": mt.fit_staging,
        "treatment": partial(mt.treatment, arm="arm", randomised=True),
        "groups": partial(mt.describe_groups, by="arm"),
        "subtypes": partial(mt.subtypes, analyte="rna"),
    }[name]
    found = set()
    for roles in ({}, {"lvi": "outcome"}):
        with pytest.raises(mt.InputError, match=r"^[0-9a-f]{64}$") as claimed:
            analysis(mt.Cohort(clinical, rna, roles=roles), runner=Runner(1, on_start=refuse))
        found.add(str(claimed.value))
    assert len(found) == 2


def test_all_that_is_stated_of_an_analyte_makes_another_run():
    cohort, found = planted(0), []
    for stated in ({}, {"absent_is_zero": True}, {"scale": "counts"}):
        own = mt.Cohort(cohort.clinical, {"rna": replace(cohort.analytes["rna"], **stated)})
        study = define_study(mt.with_subtypes(own, "rna"), {})
        found += [study.hashes["rna"], study.hashes["subtypes"]]
    assert len(set(found)) == len(found)
