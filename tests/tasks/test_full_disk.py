import errno
import fcntl
import itertools
import os
import resource
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import moltwin as mt
from benchmarks.scaling import results_in
from moltwin.files import DiskFull, write_text
from moltwin.report import search as search_report
from moltwin.storage.folder import ResultFolder

OUTPUTS = ("report.html", "summary.json", "a.csv", "figures/a.svg", "old.csv", "new.csv")


def publish(out, run, overwrite=False):
    with ResultFolder(out, OUTPUTS, overwrite).writing(run):
        for name in (*OUTPUTS[:4], f"{run}.csv"):
            write_text(out / name, run)
        write_text(out / "notes.md", "The user's words, which are no output to remove.")


def leftovers(out):
    return [path for path in out.rglob(".*") if path.is_file()]


@contextmanager
def before_step(number, act):
    """Call `act` before that one of the calls which take room on a disk, or move a file."""
    steps = itertools.count()

    def watched(function):
        def call(*arguments, **options):
            if next(steps) == number:
                act()
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in [(Path, "write_text"), (Path, "replace"), (os, "fsync")]:
            patch.setattr(owner, name, watched(getattr(owner, name)))
        yield steps


def no_room():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_no_room_at_any_step_leaves_the_old_results_or_the_new(tmp_path):
    publish(tmp_path / "new", "new")
    new = results_in(tmp_path / "new")
    for number in range(36):
        publish(out := tmp_path / str(number), "old")
        old = results_in(out)
        try:
            with before_step(number, no_room) as steps:
                publish(out, "new", overwrite=True)
        except DiskFull:
            assert results_in(out) == old
            assert not leftovers(out)
            publish(out, "new", overwrite=True)
        assert results_in(out) == new
    assert 20 < next(steps) <= number


def test_a_kill_at_any_step_never_mixes_runs_or_looks_finished(tmp_path):
    for number in range(2, 32):  # from when the folder is claimed
        publish(out := tmp_path / str(number), "old")
        left = tmp_path / f"{number} as a kill would leave it"
        with before_step(number, lambda: shutil.copytree(out, left)):  # noqa: B023
            publish(out, "new", overwrite=True)
        files = results_in(left)
        assert files.pop("notes.md")
        assert len(set(files.values())) <= 1
        assert "report.html" not in files or len(files) == 5
        publish(left, "new")
        assert results_in(left) == results_in(out)
        assert not leftovers(left)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_search_that_runs_out_of_room_keeps_the_old_report(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(search_report, "as_svg", lambda *_: "<svg/>")  # slow to draw
    first, second = (mt.search(cohort, cv="3x1", seed=seed) for seed in (0, 1))
    mt.write_report(first, tmp_path)
    old = results_in(tmp_path)
    for size in sorted({0, *(len(content) // 2 for content in old.values())}):
        with pytest.raises(DiskFull, match="no room to write"), files_limited_to(size):
            mt.write_report(second, tmp_path, overwrite=True)
        assert results_in(tmp_path) == old
        assert not leftovers(tmp_path)


def test_no_room_for_a_checkpoint_stops_the_run_and_skips_no_site(tables, tmp_path):
    tables["clinical"]["site"] = ["north", "south"] * 30
    cohort = mt.Cohort(tables["clinical"])
    mt.fit(cohort)  # compiles
    with pytest.raises(DiskFull), files_limited_to(100):
        mt.validate_by_site(cohort, "site", runner=mt.Runner(1, checkpoints=tmp_path))
    assert not [*tmp_path.iterdir()]


def test_a_folder_of_other_files_is_refused_untouched(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with suppress(mt.InputError):
        publish(tmp_path, "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def refusing(code):
    def call(*_, **__):
        raise OSError(code, os.strerror(code))

    return call


def test_a_network_disk_without_locks_takes_results(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", refusing(errno.ENOLCK))
    publish(tmp_path, "new")
    assert (tmp_path / "report.html").read_text() == "new"


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "mkdir", refusing(errno.EROFS))
    with pytest.raises(mt.InputError, match=r"out cannot be written\. Choose another --out"):
        publish(tmp_path / "out", "new")
