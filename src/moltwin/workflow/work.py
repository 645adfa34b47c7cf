"""What an analysis is given, and what it hands back, whoever asked for it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import moltwin as mt
from moltwin.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from moltwin.storage.folder import ResultFolder


@dataclass(frozen=True)
class Done:
    """A finished analysis. The verdict's first sentence answers the question.

    `table` is its main table, which the command prints to `digits` significant digits.
    """

    verdict: Sequence[str]
    notes: Sequence[str] = ()
    report: Path | None = None
    table: "pd.DataFrame | None" = field(default=None, repr=False, compare=False)
    digits: int = 6


@dataclass(frozen=True)
class Work:
    """The cohorts to read and the folder to fill. Some analyses can do without a folder."""

    cohorts: Sequence[Path]
    out: Path | None
    runner: "mt.Runner"
    overwrite: bool = False
    read: Callable[[Path], "mt.Cohort"] = lambda path: mt.read(path)

    def __post_init__(self) -> None:
        self.refuse_results_among(self.cohorts)

    def refuse_results_among(self, cohorts: Sequence[Path]) -> None:
        for cohort in cohorts:
            if self.out:
                refuse_results_among_data(self.out, cohort)

    def running(self, folder: Callable[..., "ResultFolder"]) -> AbstractContextManager["mt.Runner"]:
        """The runner, tied to the folder that this function describes, so that work resumes."""
        if self.out is None:
            return nullcontext(self.runner)
        return folder(self.out, overwrite=self.overwrite).running(self.runner)

    def write(self, result: object, **extras: Any) -> Path | None:
        return self.out and mt.write_report(result, self.out, overwrite=self.overwrite, **extras)

    def card(self, model: "mt.Model", validations: Sequence[Path] = ()) -> Path | None:
        return self.out and mt.write_model_card(
            model, self.out, validations=validations, overwrite=self.overwrite
        )

    def cohort(self) -> "mt.Cohort":
        return self.read(self.cohorts[0])

    def named(self, paths: Sequence[Path] | None = None) -> dict[str, "mt.Cohort"]:
        """Each cohort under its folder's or file's name, or under its path where names repeat."""
        paths = self.cohorts if paths is None else paths
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("A cohort is given twice. Give each once.")
        names = [cohort_name(path) for path in paths]
        if len(set(names) - {""}) < len(names):
            names = [str(path) for path in paths]
        return {name: self.read(path) for name, path in zip(names, paths, strict=True)}

    def pooled(self, options: dict[str, Any]) -> "mt.Cohort":
        """The cohorts as one. Several use up the options that read the outcome."""
        from moltwin.cohort import Question
        from moltwin.cohort.common_outcome import READING

        cohorts = self.named()
        if len(cohorts) == 1:
            return next(iter(cohorts.values()))
        asked = options.keys() & Question.__annotations__
        pooled = mt.pool(cohorts, **{key: options[key] for key in asked})
        options.update(dict.fromkeys(READING))
        return pooled

    def scored(self, options: dict[str, Any]) -> "mt.Cohort":
        """As `pooled`, using up the options that add the analytes `pathways` and `subtypes`."""
        from moltwin.cohort.question import listed

        gene_sets, source, subtypes = (
            options.pop(key, None) for key in ("pathways", "pathways_from", "subtypes")
        )
        if source and not gene_sets:
            raise InputError("--pathways-from needs gene sets. Add --pathways FILE.")
        analytes = ",".join(listed(options.get("analytes"))).lower()
        for name, asked in {"pathways": gene_sets, "subtypes": subtypes}.items():
            if asked and analytes and name not in analytes:
                raise InputError(f"--analytes leaves out the scores of --{name}. Add {name} to it.")
        cohort = self.pooled(options)
        if gene_sets:
            from moltwin.enrichment.collections import gene_sets_of

            cohort = mt.with_pathways(cohort, gene_sets_of(gene_sets), analyte=source)
        return mt.with_subtypes(cohort, subtypes) if subtypes else cohort


def cohort_name(path: Path) -> str:
    place = path.resolve()
    if place.is_dir():
        return place.name
    return place.parent.name if place.stem in ("study", "clinical") else place.stem


def refuse_results_among_data(out: Path, cohort: Path) -> None:
    from moltwin.readers.tables import table_name

    names = [table_name(path) or "" for path in out.glob("*")]
    folder = cohort.parent if cohort.suffix.lower() == ".toml" else cohort
    if out.resolve() == folder.resolve() or "clinical" in map(str.lower, names):
        raise InputError(f"Results in {out} would be read as analytes. Choose another --out.")
