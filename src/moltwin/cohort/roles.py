"""What each clinical column is, and so whether it may predict."""

import re
from enum import StrEnum

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.dates import MONTHS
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

_JUDGED_CHARACTERS = 500  # of a name; the patterns below take more than linear time


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({alternatives})(_|$)")


_UNIT = r"time|event|status|ind|cens[^\W_]*|months?|mo|days?|weeks?|years?"
_ENDPOINT = r"os|[a-z]{1,3}fs|pfi|dfi|dss|css|bcss|tt[edfpr]"
_OUTCOME_WORD = (
    r"surviv(al|ed|ors?)|surv|deaths?|dead|died|deceased|alive|mortality|outcome"
    r"|follow_?up|censor(ed)?|respon(se|der)|recur(rence|red)|relapsed?|progress(ion|ed)"
)
_QUALIFIER = (
    rf"{_UNIT}|\d+[my]?|[xy]|one|two|three|five|ten|yrs?|long|short|term|overall|best|cause|of|to"
    r"|at|is|in|free|disease|patient|vital|living|last|current|final|group|class|label|flag|binary"
)
# Safe even in a table of genes or pathways, where TTR, EFS and CELL_DEATH are no outcomes.
_CERTAIN_OUTCOME = re.compile(
    rf"(({_QUALIFIER})_)*({_OUTCOME_WORD}|event|status)"
    rf"(_({_OUTCOME_WORD}|{_QUALIFIER}|cens\w*)(?=_|$))*+"
    rf"|({_ENDPOINT}|surv|fu)(_({_UNIT}|\d+[my]|group|class)|time|event|status|months|days)"
    rf"(_({_QUALIFIER}))*"
    rf"|time(_({_UNIT}))?|os|[pdr]fs|[pd]fi|dss|vitalstatus|fustat|label|class|target"
    r"|days_to_(?!birth).*|(death|last_\w+)_days_to"
)
# Phrases of biology and imaging that only sound like a fate, a treatment or a hospital.
_SOUNDS_CLINICAL = _words(
    r"^(hallmark|kegg|reactome|go(bp|cc|mf)|biocarta)_.*|(cell|tca|urea|krebs|citrate)_cycle"
    r"|cell_death|death_(receptor|ligand|domain)|drug_metabolism|germinal_cent(re|er)"
    r"|(damage|inflammatory|interferon(_[a-z]+)?|stress|protein|estrogen|androgen)_response"
    r"|cent(re|er)_of_mass"
)
_RUN_TOGETHER = re.compile(
    r"(days|months|years|time)to(death|prog|recur|relapse|event|last|met)|ofdeath|timeonstudy"
    r"|last(fu$|follow|contact)|metasta[a-z]+(months|days|time|free)|^(os|[pdr]fs)\d\d?$"
)
_LIFE_OR_DEATH = _words(
    rf"({_ENDPOINT})({_UNIT}|\d+[my])?(?!_1$)|surviv\w*|surv|deaths?|dead|died|deceased|alive"
    r"|mortality|dod|cod|censor\w*|cens|last_(contact|known|seen|visit)|^living$"
)
_LATER_FACT = _words(
    r"outcomes?|endpoint|events?|follow_?up|fu|fup|observ(ed|ation)|recur\w*|relapse\w*"
    r"|progress(ion|ed)\w*|respon(se|der|ded)s?|recist|bor|orr|^pcr|(disease|event)_free"
    r"|tumou?r_free(?!_margin)|(tumou?r|cancer|disease|patient)_status|new_tumou?r"
    r"|readmi\w*|complications?|length_of_stay|toxicity|adverse|hospice|autopsy|ned|ltfu|lost_to"
    r"|progressive_disease|(on|off|end_of)_study|platinum_(status|free|sensitiv\w*|resist\w*)"
    r"|^(duration|years|months|days|target|vital)$|^duration_(months|days|years)$"
    r"|(?<!birth_)(time|days|weeks|months|years)_(from_\w+_)?(to|until)(?!_birth)"
    r"|(at|by|after)_\d+_?(days?|weeks?|months?|years?)|mets_(free|time|days|months)"
    # As in cBioPortal's sequencing cohorts, which gather these over the whole illness.
    r"|clinical_benefit|dcb|current_age|age_current|age_at_(seq\w*|evidence\w*)|int_contact|dmets"
    r"|met(_site)?_count|sample_count|(dx|diagnosis)_to_\w+"
)
_OF_A_RELATIVE = _words(r"family|mother|father|sibling")
_BEFORE_TIME_ZERO = _words(
    r"prior|previous|past|history|hx|(?<!from_)(?<!since_)(?<!post_)baseline|neo_?adjuvant"
    r"|pre|pre_?(op\w*|treatment|surg\w*)|at_(diagnosis|screening|entry|enrol+ment)"
)
_TREATMENT = _words(
    r"adjuvant|post_?(op\w*|treatment|surg\w*)|chemo(?!kine|tax|attract)\w*|radiation|\w*therapy|therapies|treat\w*"
    r"|trt|tx|rx|rt|crt|adj|regimen|drugs?|cycles?|dose|received|actual_arm|subsequent|(second|third)_line"
    r"|gemcitabine|folfirinox|folfox|paclitaxel|capecitabine|\w+platin|tamoxifen|\w{3,}(mab|tinib)"
)
_SITE = _words(
    r"cent(re|er)|hospital|institut\w*|country|clinic|tss|batch|plate|curated|qc|dataset|cohort"
    r"|(source|recruit\w*|study|trial|enrol+\w*|collection)_site|^site(_(id|code|name|number))?$"
    r"|^(study|project|trial)(_(id|code|name|state))?$"
    r"|consent(ed)?|freeze|(pro|retro)spective|oct_embedded|vial|is_ffpe|(run|injection|acquisition)_order|(ffpe_?)?block_age|storage_(time|days|months|years)|obfuscated|gene_panel"
    r"|sample_(class|coverage)|somatic_status"
)
_CALENDAR = _words(r"dates?|datetime|dob|year|yr|era|edition")
_COUNT_OF_YEARS = _words(r"age|per_year|pack\w*")
_IDENTIFIER = _words(r"ids?|uuid|barcode|mrn|accession|(first|last|patient|full|file)_name|^name$")
_MOLECULAR = _words(
    r"\w*subtype\w*|pam50|cms|cluster|signature|mutat\w*|mutant|vaf|tmb|msi|mmr|hrd|cin|cnv|cna"
    r"|ploidy|aneuploidy|\w*purity|methylat\w*|expression|genome|genotype|\w*codel\w*|phenotype"
    r"|(immune|stromal|estimate|hypoxia|tbl)_?score|[khn]ras|tp53|p53|cdkn2a|smad4|brca[12]?|braf|egfr|alk"
    r"|idh[12]?|mgmt|pik3ca|pten|apc|atm|stk11|keap1|myc|tert|gata6|arid1a|ctnnb1|vhl|bap1|erbb2"
    r"|\w{3,}_?mut|\w*classif"
)
_MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([ t].*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}( .*)?"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9}\.? \d\d?,? \d{4}"
    rf"|(19|20)\d\d([-/]\d+|[- ]?q[1-4]|[- ]{_MONTH})|\d\d?[-/](19|20)\d\d"
    rf"|(\d\d?)?{_MONTH}[- /]?\d{{2,4}}"
)


def is_outcome_name(name: str) -> bool:
    """Whether it can only be an outcome's, even among genes."""
    return bool(_CERTAIN_OUTCOME.fullmatch(plain(name[:_JUDGED_CHARACTERS])))


def role_by_name(words: str) -> Role | None:
    """The role that bars a column of this plain name from predicting, if any."""
    words = _SOUNDS_CLINICAL.sub("_biology_", words[:_JUDGED_CHARACTERS]).strip("_")
    earlier = _BEFORE_TIME_ZERO.search(words)
    if _OF_A_RELATIVE.search(words):
        return None
    if _CERTAIN_OUTCOME.fullmatch(words) or _LIFE_OR_DEATH.search(words):
        return Role.OUTCOME
    if (_LATER_FACT.search(words) or _RUN_TOGETHER.search(words.replace("_", ""))) and not earlier:
        return Role.OUTCOME
    if _SITE.search(words):
        return Role.SITE
    if _CALENDAR.search(words) and not _COUNT_OF_YEARS.search(words):
        return Role.CALENDAR
    return Role.TREATMENT if _TREATMENT.search(words) and not earlier else None


def role_of(name: str, column: pd.Series) -> Role:
    """Judge a column by its name and the look of its values, never by the outcome."""
    words = plain(name[:_JUDGED_CHARACTERS])
    known = column.dropna()
    if not cells.is_numeric(known):
        known = cells.categories(known).loc[lambda texts: texts != ""]
    named = role_by_name(words)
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
    numbers = np.asarray(pd.to_numeric(known.to_numpy(), errors="coerce"), dtype=float)
    if not np.isfinite(numbers).all():
        return sum(bool(_DATE.fullmatch(text)) for text in known) > len(known) / 2
    has_day = (numbers > 1e7) & (numbers % 10_000 <= 1231) & (numbers % 100 <= 31)
    years = np.where(has_day, numbers // 10_000, numbers)  # as in 20150301
    return bool(((years >= 1950) & (years <= 2100) & (numbers % 1 == 0)).all())


def _is_free_text(known: pd.Series) -> bool:
    distinct = known.nunique()
    return distinct > max(10, len(known) / 2) and cells.form_of(known) == "text"
