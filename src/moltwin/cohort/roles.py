"""What each clinical column is, and so whether it may predict."""

import re
from collections.abc import Iterable
from enum import StrEnum

import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.names import plain


class Role(StrEnum):
    PREDICTOR = "predictor"
    MOLECULAR = "molecular"  # a predictor, but not part of the clinical baseline
    OUTCOME = "outcome"
    TREATMENT = "treatment"
    SITE = "site"
    CALENDAR = "calendar"
    IDENTIFIER = "identifier"
    EMPTY = "empty"


REASONS = {
    Role.OUTCOME: "an outcome, or a fact known only after follow-up began",
    Role.TREATMENT: "treatment given after time zero (immortal time); --landmark admits it",
    Role.SITE: "a recruiting site, study, batch or curation flag",
    Role.CALENDAR: "a calendar date or year, which sets the length of follow-up",
    Role.IDENTIFIER: "an identifier or free text",
    Role.EMPTY: "no values",
}


_NARROW_TABLE = 30


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({alternatives})(_|$)")


_UNIT = r"time|event|status|ind|cens\w*|months?|mo|days?|weeks?|years?"
_ENDPOINT = r"os|[a-z]{1,3}fs|pfi|dfi|dss|css|bcss|tt[edfpr]"
# Safe even in a table of genes or pathways, where TTR, EFS and CELL_DEATH are no outcomes.
_CERTAIN_OUTCOME = re.compile(
    rf"({_ENDPOINT}|(overall_)?surv(ival)?|follow_?up|fu|death)(_({_UNIT}|\d+[my]))+"
    rf"|time(_({_UNIT}))?|os|[pdr]fs|[pd]fi|dss|(vital|last|current|final)_?status|futime|fustat"
    r"|days_to_(?!birth).*|(death|last_\w+)_days_to|(overall_)?survival|outcome|event|status|label"
    r"|death|dead|died|deceased|censor(ed)?|respon(se|der)|recurrence|relapse|progression"
)
_LIFE_OR_DEATH = _words(
    rf"({_ENDPOINT})({_UNIT}|\d+[my])?(?!_1$)|surviv\w*|surv|deaths?|dead|died|deceased|alive"
    r"|mortality|dod|cod|censor\w*|cens|last_(contact|known|seen|visit)|^living$"
)
_LATER_FACT = _words(
    r"outcomes?|endpoint|events?|follow_?up|fu|fup|observ(ed|ation)|recur\w*|relapse\w*"
    r"|progress(ion|ed)\w*|respon(se|der|ded)s?|recist|bor|orr|^pcr|(disease|event)_free"
    r"|tumou?r_free(?!_margin)|(tumou?r|cancer|disease|patient)_status|new_tumou?r|time_to"
    r"|readmi\w*|complications?|length_of_stay|toxicity|adverse"
    r"|^(duration|months|days|target)$|^duration_(months|days|years)$"
)
_OF_A_RELATIVE = _words(r"family|mother|father|sibling")
_BEFORE_TIME_ZERO = _words(
    r"prior|previous|past|history|hx|(?<!from_)(?<!since_)(?<!post_)baseline|neo_?adjuvant"
    r"|pre|pre_?(op\w*|treatment|surg\w*)|at_(diagnosis|screening|entry|enrol+ment)"
)
_TREATMENT = _words(
    r"adjuvant|post_?(op\w*|treatment|surg\w*)|chemo\w*|radiation|\w*therapy|therapies|treat\w*"
    r"|trt|tx|rx|rt|crt|adj|regimen|drugs?|cycles?|dose|received|actual_arm|subsequent|(second|third)_line"
    r"|gemcitabine|folfirinox|folfox|paclitaxel|capecitabine|\w+platin|tamoxifen|\w+(mab|tinib)"
)
_SITE = _words(
    r"cent(re|er)|hospital|institut\w*|country|clinic|tss|batch|plate|curated|qc|dataset|cohort"
    r"|(source|recruit\w*|study|trial|enrol+\w*|collection)_site|^site(_(id|code|name|number))?$"
    r"|^(study|project|trial)(_(id|code|name))?$"
)
_CALENDAR = _words(r"dates?|dob|year|yr|era")
_COUNT_OF_YEARS = _words(r"age|per_year|pack\w*")
_IDENTIFIER = _words(r"ids?|uuid|barcode|mrn|accession|(first|last|patient|full)_name|^name$")
_MOLECULAR = _words(
    r"\w*subtype\w*|pam50|cms|cluster|signature|mutat\w*|mutant|vaf|tmb|msi|mmr|hrd|cin|cnv|cna"
    r"|ploidy|aneuploidy|\w*purity|methylat\w*|expression|genome|genotype|\w*codel\w*|phenotype"
    r"|(immune|stromal|estimate)_?score|[khn]ras|tp53|p53|cdkn2a|smad4|brca[12]?|braf|egfr|alk"
    r"|idh[12]?|mgmt|pik3ca|pten|apc|atm|stk11|keap1|myc|tert|gata6|arid1a|ctnnb1|vhl|bap1|erbb2"
)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([ t].*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}( .*)?"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9}\.? \d\d?,? \d{4}"
)


def misplaced_names(names: Iterable[str], *, is_assay: bool) -> list[str]:
    """The columns of an analyte table that belong in the clinical table, and may not predict.

    A table that holds an outcome, or is narrow and named after no assay, may be a second clinical
    table. There, any name that is not a bare symbol is judged as a clinical column's would be.
    """
    words = {name: plain(name) for name in names}
    certain = {name for name in words if _CERTAIN_OUTCOME.fullmatch(words[name])}
    if not certain and (is_assay or len(words) > _NARROW_TABLE):
        return []
    judged = len(words) <= _NARROW_TABLE
    return [
        name
        for name in words
        if name in certain
        or ((name.islower() or (judged and "_" in words[name])) and _role_by_name(words[name]))
    ]


def _role_by_name(words: str) -> Role | None:
    """The role that bars a column of this name from predicting, if any."""
    earlier = _BEFORE_TIME_ZERO.search(words)
    if _OF_A_RELATIVE.search(words):
        return None
    if _CERTAIN_OUTCOME.fullmatch(words) or _LIFE_OR_DEATH.search(words):
        return Role.OUTCOME
    if _LATER_FACT.search(words) and not earlier:
        return Role.OUTCOME
    if _SITE.search(words):
        return Role.SITE
    if _CALENDAR.search(words) and not _COUNT_OF_YEARS.search(words):
        return Role.CALENDAR
    return Role.TREATMENT if _TREATMENT.search(words) and not earlier else None


def role_of(name: str, column: pd.Series) -> Role:
    """Judge a column by its name and the look of its values, never by the outcome."""
    words = plain(name)
    known = column.dropna()
    if not cells.is_numeric(known):
        known = cells.categories(known).loc[lambda texts: texts != ""]
    named = _role_by_name(words)
    if named and named != Role.TREATMENT:
        return named
    if known.empty:
        return Role.EMPTY
    if _holds_dates(known):
        return Role.CALENDAR
    if _IDENTIFIER.search(words) or _is_free_text(known):
        return Role.IDENTIFIER
    return named or (Role.MOLECULAR if _MOLECULAR.search(words) else Role.PREDICTOR)


def _holds_dates(known: pd.Series) -> bool:
    if cells.is_numeric(known):
        return bool(known.between(1950, 2100).all() and (known % 1 == 0).all())
    return sum(bool(_DATE.fullmatch(text)) for text in known) > len(known) / 2


def _is_free_text(known: pd.Series) -> bool:
    distinct = known.nunique()
    return distinct > max(10, len(known) / 2) and cells.form_of(known) == "text"
