"""Which columns were known when the treatment was chosen, and so may be covariates."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from moltwin.arrays import Mask
from moltwin.benefit.imbalance import BY_CHANCE, differs
from moltwin.cohort import CLINICAL, Analyte, Derivation, Study, cells
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.predictors import Predictors
from moltwin.cohort.question import listed
from moltwin.cohort.roles import REASONS, Role
from moltwin.cohort.study import choose_analytes
from moltwin.errors import InputError, some, unknown_name

AFTER = "its name places it after the start of treatment"

_ARM = "the arm of this analysis"
_ALIAS = "it restates the arm"
_ONE_ARM = "it is recorded in one arm only"
_FOLLOWS = "it follows the length of follow-up"
_AFFECTED = "it differs between randomised arms, as only a later measurement can"
_OTHER_TREATMENT = "another treatment, perhaps given later; --covariates or --include admits it"
_NOT_NAMED = "not named in --covariates"

_LATER = re.compile(
    r"(^|_)((weeks?|wk|months?|mo|cycle|visit|day(?!_?1(_|$))|year)_?0*[1-9]\d{0,2}"
    r"|[1-9]\d*_?(d|w|wks?|m|mo|y|days?|weeks?|months?)|after|post(?!_?(meno|code))|postop\w*"
    r"|post(treat|therapy|rand|dose)\w*|on_(treatment|therapy|drug)|end_of_\w+|eot|final|change"
    r"|delta|nadir|discharge\w*|adherence|compliance|cross_?over|discontinu\w*|withdr[ae]w\w*"
    r"|dropout|off_?(trt|treatment)|completed|ae|sae|irae|(?<=_)w0*[1-9]\d?|shrinkage"
    r"|c(?!1_?d1(_|$))\d\d?_?d\d\d?|(ctdna|mrd)_clear\w+)(_|$)"
)
_EARLIER = re.compile(
    r"(^|_)(?<!from_)(?<!since_)(?<!post_)(?<!after_)(baseline|prior|previous|past|history|pre"
    r"|before|screening|age)(_|$)"
)
_A_TIME = re.compile(r"(^|_)(time|days?|weeks?|months?|years?)(_|$)")
_AN_ARM = re.compile(r"arm|group|alloc|assign|random|intervention|exposure|placebo|control")
_CLOSE_RANKS = 0.8
_FEW_VALUES = 10
_EACH_ARM = 5


def is_later(name: str) -> bool:
    words = plain(name)
    return bool(_LATER.search(words) and not _EARLIER.search(words))


def with_covariates(
    study: Study, column: str, arm: Mask, named: Sequence[str], *, randomised: bool
) -> Study:
    """The study with only its covariates as predictors, and the reason for each other column."""
    cohort, question = study.cohort, study.question
    forced, dropped = (
        {str(cohort.column(name).name) for name in listed(names)}
        for names in (question.get("include"), question.get("exclude"))
    )
    wanted = _located(study, named)
    asked = wanted.get(CLINICAL) or []
    everything = not named or wanted.get(CLINICAL, []) is None

    def reason(name: str) -> str | None:
        usual, role = study.predictors.excluded.get(name), cohort.roles[name]
        if name == column:
            return _ARM
        if name in forced or name in dropped or name in study.outcome.columns:
            return usual
        if role == Role.OUTCOME or usual not in (None, *REASONS.values()):
            return usual
        if later := _seen_later(study, name, arm, randomised=randomised):
            return later
        if name in asked:
            return None
        if usual:
            return _OTHER_TREATMENT if role == Role.TREATMENT else usual
        if not everything:
            return _NOT_NAMED
        suspect = randomised and not _EARLIER.search(plain(name))
        level = BY_CHANCE / len(cohort.roles)
        return _AFFECTED if suspect and differs(cohort.clinical[name], arm, level) else None

    reasons = {name: reason(name) for name in cohort.roles}
    for name in asked:
        if reasons[name] and name not in dropped:
            own = name == column or name in study.outcome.columns
            raise _refusal(name, str(reasons[name]), remedy=not own)
    if affected := [name for name, why in reasons.items() if why == _AFFECTED]:
        study.notes.append(
            f"The arms differ in {some(affected)} by more than randomisation explains, so that is "
            "taken as measured after treatment, and left out. If it was known before, the arms "
            "were not randomised: leave out --randomised."
        )
    used = [name for name, why in reasons.items() if why is None]
    excluded = {name: why for name, why in reasons.items() if why}
    predictors = Predictors(used, [], excluded, study.predictors.barred)
    analytes = {}
    for name, analyte in choose_analytes(cohort, predictors, question).items():
        if name == CLINICAL:
            analytes[name] = analyte
        elif name in wanted or not named:
            if kept := _at_baseline(name, analyte, wanted.get(name), excluded):
                analytes[name] = kept
            elif named:
                raise _refusal(name, AFTER, remedy=False)
    if not analytes:
        raise InputError(
            f"{cohort.source}: no covariate is left, so nothing could tell who gains more. Add "
            "columns that were measured before treatment, or name them with --covariates."
        )
    return replace(study, predictors=predictors, analytes=analytes)


def _refusal(name: str, why: str, *, remedy: bool) -> InputError:
    return InputError(
        f"{name!r} cannot be a covariate: {why}. A covariate must be measured before treatment "
        "starts, since one measured after it can carry the treatment's own effect. Remove it from "
        "--covariates" + (", or, if it was known before, name it in --include." if remedy else ".")
    )


def _located(study: Study, named: Sequence[str]) -> dict[str, list[str] | None]:
    """The columns asked for in each table, or None for all. A clinical column comes first."""
    cohort = study.cohort
    tables = {CLINICAL: cohort.clinical, **{n: a.table for n, a in cohort.analytes.items()}}
    wanted: dict[str, list[str] | None] = {}
    for name in named:
        clinical = name if name in cohort.roles else first_named(cohort.roles, [plain(name)])
        if not clinical and (whole := first_named([*tables, *cohort.derived], [plain(name)])):
            wanted[whole] = None
            continue
        places = {CLINICAL: clinical} if clinical else {}
        owner, _, feature = name.partition(":") if ":" in name else name.partition(".")
        for key, table in ({} if places else tables).items():
            sought = feature if plain(owner) == plain(key) else name
            found = sought if sought in table else first_named(table.columns, [plain(sought)])
            places |= {key: found} if found else {}
        if not places:
            known = [*tables, *(column for table in tables.values() for column in table.columns)]
            raise unknown_name("covariate", name, known, cohort.source)
        if len(places) > 1:
            raise InputError(f"{name!r} is in {some(places)}. Name it as ANALYTE:{name}.")
        ((key, found),) = places.items()
        if (columns := wanted.setdefault(key, [])) is not None:
            columns.append(found)
    return wanted


def _at_baseline(
    name: str, analyte: Analyte | Derivation, only: list[str] | None, excluded: dict[str, str]
) -> Analyte | Derivation | None:
    """Without what was measured later, which is added to `excluded`."""
    if is_later(name):
        excluded[name] = AFTER
        return None
    if not isinstance(analyte, Analyte):
        return analyte
    columns = only or list(analyte.table.columns)
    # Genes, lipids and image features have names that only sound like a time.
    later = [column for column in columns if analyte.kind == "other" and is_later(column)]
    if later and only:
        raise _refusal(later[0], AFTER, remedy=False)
    excluded |= {f"{name}:{column}": AFTER for column in later}
    table = analyte.table[columns].drop(columns=later) if only or later else analyte.table
    return None if table.columns.empty else replace(analyte, table=table)


def _seen_later(study: Study, name: str, arm: Mask, *, randomised: bool) -> str | None:
    """Why a column can only have been filled in once the arm was known, if it can."""
    cohort, words = study.cohort, plain(name)
    texts = cells.categories(cohort.clinical[name])
    known = (texts != "").to_numpy()
    counts = sorted(int((known & rows).sum()) for rows in (arm, ~arm))
    if counts[0] == 0 and counts[1] >= max(_EACH_ARM, 0.25 * len(arm) * min(arm.mean(), 0.5)):
        return _ONE_ARM
    if counts[0] >= _EACH_ARM and set(texts[known & arm]).isdisjoint(texts[known & ~arm]):
        # A confounder that decides the arm is no alias: it leaves nobody to compare.
        named = _AN_ARM.search(words.replace("age_group", ""))
        few = texts.nunique() <= _FEW_VALUES
        if few and (randomised or named or cohort.roles[name] == Role.TREATMENT):
            return _ALIAS
    if is_later(name):
        return AFTER
    column = cohort.clinical[name]
    if _A_TIME.search(words) and cells.is_numeric(column) and column.nunique() > _FEW_VALUES:
        for other, role in cohort.roles.items():
            times = cohort.clinical[other]
            if role == Role.OUTCOME and cells.is_numeric(times) and _A_TIME.search(plain(other)):
                pair = pd.concat([column, times], axis=1)
                if np.abs(pair.corr("spearman", 2 * _FEW_VALUES).to_numpy()[0, 1]) > _CLOSE_RANKS:
                    return _FOLLOWS
    return None
