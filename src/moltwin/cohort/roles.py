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


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({alternatives})(_|$)")


_ENDPOINT = r"os|pfs|pfi|dfs|dfi|dss|rfs|efs|css|dmfs|ttp|ttr|ttf"
_OUTCOME = _words(
    rf"(?:{_ENDPOINT})(time|event|status|months?|days?|years?|\d+[my]?)?|surviv\w*|surv|outcomes?"
    r"|endpoint|events?|vital|vitalstatus|deaths?|dead|died|deceased|alive|living|mortality|dod"
    r"|censor\w*|cens|follow_?up|fu|fup|futime|fustat|last_(contact|known|seen|visit)"
    r"|recur\w*|relapse\w*|progress(ion|ed)\w*|respon(se|der|ded)s?|recist|bor|orr|pcr(?=_?$)"
    r"|(disease|tumou?r|event)_free|(tumou?r|cancer|disease|patient)_status|new_tumou?r"
    r"|time_to|readmi\w*|complications?|length_of_stay|toxicity|adverse"
    r"|^(status|time|duration|months|days|label|target)$|^(time|duration)_(months|days|years)$"
)
# Strict enough for a table of genes, where TTR, EFS and OS9 are no outcomes.
_PLAIN_OUTCOME = re.compile(
    rf"({_ENDPOINT})_(time|event|status|months|days|years)|os|[pdr]fs|[pd]fi|dss"
    r"|vital_status|days_to_(death|last).*"
    r"|(overall_)?survival(_(time|event|status|months|days|years))*|outcome|event|status|time"
    r"|death|dead|died|deceased|response|recurrence"
)
_BEFORE_TIME_ZERO = _words(
    r"prior|previous|past|history|hx|family|mother|father|baseline|neo_?adjuvant"
    r"|pre|pre_?(op\w*|treatment|surg\w*)|at_(diagnosis|screening|entry|enrol+ment)"
)
_TREATMENT = _words(
    r"adjuvant|post_?(op\w*|treatment|surg\w*)|chemo\w*|radiation|\w*therapy|therapies|treat\w*"
    r"|trt|tx|rx|regimen|drugs?|cycles?|dose|received|actual_arm|subsequent|(second|third)_line"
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


def outcome_names(names: Iterable[str]) -> list[str]:
    """The names in an analyte table that can only be outcomes."""
    return [name for name in names if _PLAIN_OUTCOME.fullmatch(plain(name))]


def role_of(name: str, column: pd.Series) -> Role:
    """Judge a column by its name and the look of its values, never by the outcome."""
    words = plain(name)
    known = column.dropna()
    if not cells.is_numeric(known):
        known = cells.categories(known).loc[lambda texts: texts != ""]
    earlier = _BEFORE_TIME_ZERO.search(words)
    if _OUTCOME.search(words) and not earlier:
        return Role.OUTCOME
    if known.empty:
        return Role.EMPTY
    if _SITE.search(words):
        return Role.SITE
    if _is_calendar(words, known):
        return Role.CALENDAR
    if _IDENTIFIER.search(words) or _is_free_text(known):
        return Role.IDENTIFIER
    if _TREATMENT.search(words) and not earlier:
        return Role.TREATMENT
    return Role.MOLECULAR if _MOLECULAR.search(words) else Role.PREDICTOR


def _is_calendar(words: str, known: pd.Series) -> bool:
    if _CALENDAR.search(words) and not _COUNT_OF_YEARS.search(words):
        return True
    if cells.is_numeric(known):
        return bool(known.between(1950, 2100).all() and (known % 1 == 0).all())
    return sum(bool(_DATE.fullmatch(text)) for text in known) > len(known) / 2


def _is_free_text(known: pd.Series) -> bool:
    distinct = known.nunique()
    return distinct > max(10, len(known) / 2) and cells.form_of(known) == "text"
