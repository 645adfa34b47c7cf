"""What the user lets into a panel, and insists on."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from moltwin.arrays import Indices
from moltwin.cohort import CLINICAL, Analyte, Cohort, Question, Study
from moltwin.cohort.names import plain, resolve
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some, unknown_name
from moltwin.panels.terms import Catalogue, Column
from moltwin.prepare.leeway import prepare_with_leeway
from moltwin.prepare.preparation import Preparation
from moltwin.prognosis.problem import Problem

MOST_REFERENCES = 10
_FEWEST_REFERENCES = 3  # through two, any sample fits a line
PRESETS = ("blood", "before-surgery")

# Only what a name makes sure of is let in: a stage or a size may come from the resected tumour.
_BLOOD = re.compile(r"(^|_)(plasma(?!_cell)|serum|blood(?!_vessel)|pbmcs?|c[tf]_?dna)(_|$)")
_BEFORE_SURGERY = re.compile(
    r"(^|_)(age|sex|gender|race|ethnicity|bmi|height|(?<!tumor_)(?<!tumour_)(?<!specimen_)weight"
    r"|smok\w*|tobacco|alcohol|diabetes|jaundice|ecog|karnofsky|charlson|comorbid\w*|family"
    r"|ca_?19_?9|cea|bilirubin|albumin|crp|clinical_stag\w*|pre_?(op\w*|surg\w*))(_|$)"
)
_AFTERWARDS = re.compile(r"(^|_)(post\w*|after|pod\d*|discharge|resected|relapse|recurrence)(_|$)")


def preset(cohort: Cohort, question: Question, only: str) -> Question:
    """The question narrowed to blood assays, or to those and clinical data known before surgery."""
    with_clinical = resolve("--only choice", only, PRESETS) != "blood"

    def fits(pattern: re.Pattern[str], name: str) -> bool:
        return bool(pattern.search(plain(name))) and not _AFTERWARDS.search(plain(name))

    names = [name for name in cohort.analytes if fits(_BLOOD, name)]
    if with_clinical:
        known = [name for name in cohort.roles if fits(_BEFORE_SURGERY, name)]
        known += [str(cohort.column(name).name) for name in listed(question.get("include"))]
        others = [name for name in cohort.roles if name not in known]
        question = question | {"exclude": [*listed(question.get("exclude")), *others]}
        names += [CLINICAL] * bool(known)
    if asked := listed(question.get("analytes")):
        every = [CLINICAL, *cohort.analytes, *cohort.derived]
        names = [name for name in names if name in {resolve("analyte", a, every) for a in asked}]
    if not names:
        raise InputError(
            f"--only {only} leaves nothing: no analyte has plasma, serum or blood in its name. "
            "Choose the analytes with --analytes, and clinical columns with --exclude."
        )
    return question | {"analytes": names}


def measurable(study: Study) -> Study:
    """Without derived analytes, each of whose features needs many columns measured."""
    derived = [name for name, own in study.analytes.items() if not isinstance(own, Analyte)]
    if not derived:
        return study
    why = f"A panel cannot use {some(derived)}, whose features are computed from many columns."
    analytes = {name: own for name, own in study.analytes.items() if name not in derived}
    if not analytes:
        raise InputError(f"{why} Name the measured analytes in --analytes.")
    return replace(study, analytes=analytes, notes=[*study.notes, why])


def _tables(study: Study) -> dict[str, Analyte]:
    return {name: own for name, own in study.analytes.items() if isinstance(own, Analyte)}


def _forced_columns(study: Study, force: str | Sequence[str] | None) -> list[Column]:
    """Each name is a feature, or `analyte:feature` where several analytes have it."""
    tables, forced = _tables(study), []
    every = [(name, column) for name, own in tables.items() for column in own.table.columns]
    for text in listed(force):
        prefix, _, rest = text.partition(":")
        found = (
            [pair for pair in every if text in (pair[1], ":".join(pair))]
            or [pair for pair in every if plain(pair[1]) == plain(text)]
            or [pair for pair in every if [*map(plain, pair)] == [plain(prefix), plain(rest)]]
        )
        if len(found) > 1:
            raise InputError(f"--force {text!r} is ambiguous. Write {some(map(':'.join, found))}.")
        if not found:
            excluded = {plain(name): why for name, why in study.predictors.excluded.items()}
            if why := excluded.get(plain(rest or text)):
                raise InputError(f"--force {text!r} may not predict: {why}. See --include.")
            raise unknown_name("usable feature", text, [pair[1] for pair in every], "--force")
        forced += found
    return list(dict.fromkeys(forced))


def _forced_first(study: Study, forced: list[Column]) -> Study:
    """Of two features that are nearly the same, preparation keeps the earlier."""
    analytes = dict(study.analytes)
    for name, own in _tables(study).items():
        if first := [column for analyte, column in forced if analyte == name]:
            order = [*first, *own.table.columns.drop(first)]
            analytes[name] = replace(own, table=own.table[order])
    return replace(study, analytes=analytes)


class _FewReferences(Problem):
    def prepare(self, name: str, train: Indices, seed: int) -> Preparation:
        return prepare_with_leeway(self.readings[name], train, self.recipes[name])


def _references(max_size: int, forced: int) -> int:
    """How many reference features an analyte may have. Half of the panel is kept for markers."""
    room = min(MOST_REFERENCES, max_size // 2, max_size - forced)
    return room if room >= _FEWEST_REFERENCES else 0


def catalogue_of(
    study: Study, force: str | Sequence[str] | None, max_size: int, seed: int
) -> Catalogue:
    """Totals of lipids are barred, since each needs all the species measured."""
    tables, forced = _tables(study), _forced_columns(study, force)
    columns = [(name, column) for name, own in tables.items() for column in own.table.columns]
    totals = {(name, column) for name, own in tables.items() for column in own.totals.added}
    if summed := [column for name, column in forced if (name, column) in totals]:
        raise InputError(f"--force {some(summed)} is a total of many lipids. Force single species.")
    problem = _FewReferences.of(
        _forced_first(study, forced),
        paper=False,
        complete_cases=False,
        seed=seed,
        most_references=_references(max_size, len(forced)),
    )
    masks = (np.array([column in own for column in columns]) for own in ({*forced}, totals))
    return Catalogue(problem, tuple(tables), columns, *masks)
