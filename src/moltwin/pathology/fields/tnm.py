"""T, N and M as written, and the codes that European reports put beside them."""

import re
from collections import defaultdict

from moltwin.pathology.mentions import Mention, current, without_legends
from moltwin.pathology.page import Page
from moltwin.pathology.sections import Kind

# OCR reads 0 as O, and 1 as I or l.
_DIGITS = str.maketrans("oil!x", "0111X")
_T = re.compile(
    r"t(?: ?\)? ?[:=-] ?| )?(is|[0-4x]|[il!o](?![a-mo-z]{2}))(?:[a-d][12]?|mi|m(?=,| \(| p))?"
    r"(?![\da-km-z]|\.\d|%)|t ?([0-4il])[a-d]?(?=p?[nm] ?[\dxoil])"
)
_T_PREFIX = re.compile(r"(?:(?<![a-z])(?:[yrma]{1,2} ?)?\(?p ?|yp|(?<![a-z\d])y?|ajcc ?p?)$")
_RUN_ON = re.compile(r"p(?=T\d)")  # as in `stagepT3`
_N_OR_M = re.compile(
    r"p(?<![a-xz]p) ?([nm]|h(?=[01oil] ?:))(?: ?\)? ?[:=] ?| |-)?([0-3xoil!])(?:[a-c]|mi)?"
    r"(?![\da-ln-oq-z]|\.\d)"
)
_BARE = re.compile(r"([nm])(?<![a-z\d].)([0-3x]|(?<=\b[nm] [nm])o)[a-c]?(?![\da-z]|\.\d)")
_NEXT_CODE = re.compile(
    r"(?: [a-d](?:/[b-d])?\b|, ?nos\b)?(?: ?\([^()\n]{1,14}\)){0,2}[ ,;:/\n-]{0,3}(?:y?p ?|c)?"
    r"(pn|[nmlvrg]|(?<=p)h)(?: ?[:=](?= ?[\dx] ?(?:[\n,;]|[mn] ?[:=])))? ?([0-4xoil!])"
    r"(?:[a-c]|mi)?(?:i[+-])?"
    r"(?=[^a-z\d]|$|p?[nmlvrg][\dxoil]|m ?n/a)"
)
# The label names the category, so OCR may have garbled its letter.
_LABELLED = re.compile(
    r"(?:\(p([tn])\)|\b([tn])[ -](?:stage|category|status))[ :;=\n]{1,3}"
    r"(p?(?:[tn]|'1)?([0-4x]|(?<=n)[oil])[a-c]?)(?= ?[\n:,;])"
)
_DESCRIBES_T = re.compile(r"^\W*(?:primary tumou?r|extent of|tumou?r extent).*\($")
_STAGING = re.compile(
    r"(?:stag(?:e|ed|ing)|pathologic(?:al)? [tnm]\b|tnm|ajcc|uicc|classif|categor"
    r"|primary tumou?r|extent|\(p?[tnm]\)|nodes?\b"
    r"|metastas[ie]s\b)[^\n]{0,24}\n?\W{0,3}$"
)
_CODES = re.compile(r"(pn|[lvr])(?<![a-z\d][lvr])(?<![a-z\d]pn) ?([0-2])(?![\da-z]|[./-]\d)")
_BESIDE_CODES = re.compile(r"invasion|margin|resect|residual|stag|tnm|status|classif|\b[lv][012]\b")
_EIGHTH = re.compile(r"8(?<!\d8)(?:th| ?ed|(?<=ajcc 8)|(?<=tnm 8)|(?<=tnm8)|(?<=ajcc8))")
_FIELDS = {"l": "lvi", "v": "lvi", "pn": "pni", "r": "margin", "g": "grade"}


def read_codes(page: Page, kinds: tuple[Kind, ...]) -> dict[str, list[Mention]]:
    """By field. Rank 0 is a string such as `pT3 N1`, 1 a lone `pT3`, and 2 a `T3` with a label."""
    found: dict[str, list[Mention]] = defaultdict(list)
    taken: set[int] = set()
    for match in page.find(_T, kinds):
        _read_string(page, match, found, taken)
    for match in page.find(_N_OR_M, kinds):
        is_perineural = page.cased.startswith("Pn", match.start()) and match[2].isdigit()
        if match.start(2) not in taken and not (is_perineural and found["n_reported"]):
            is_label = match.start(2) - match.end(1) > 1  # as in `pN: 2 of 12 nodes`
            if is_label and not re.match(
                r" ?(?:[\n,;(]|$)", page.text[match.end() : match.end() + 2]
            ):
                continue
            if match[0] == "pni" and page.cased[match.start()] == "P":  # perineural invasion
                continue
            taken.add(match.start(2))
            letter = match[1].replace("h", "n")
            _add(found, letter, match[2], match.span(), 1)
            _read_rest(page, match.end(), {letter}, found, taken)
    for match in (
        page.find(_LABELLED, kinds) if not (found["t_reported"] and found["n_reported"]) else ()
    ):
        letter = match[1] or match[2]
        if not found[f"{letter}_reported"] and page.cased[match.start(3) : match.end()] not in (
            "No",
            "no",
        ):
            taken.add(match.start(4))
            _add(found, letter, match[4], match.span(), 2)
    if "gross" not in kinds:  # there, N1 and R2 name blocks
        for match in page.find(_BARE, kinds):
            if match.start(2) not in taken and _STAGING.search(page.behind(match.start(), 45)):
                _add(found, match[1], match[2], match.span(), 2)
        for match in page.find(_CODES, kinds):
            words = page.before(match.start(), 50) + " " + page.after(match.end(), 20)
            if match.start(2) not in taken and _BESIDE_CODES.search(words):
                _add(found, match[1], match[2], match.span(), 1)
    return {
        field: without_legends(current(page, sorted(mentions, key=lambda m: m.span)))
        for field, mentions in found.items()
    }


def cites_eighth_edition(page: Page) -> bool:
    around = (page.behind(match.start() + 30, 70) for match in _EIGHTH.finditer(page.text))
    return any(re.search("ajcc|tnm|uicc|edition", words) for words in around)


def _read_string(
    page: Page, match: re.Match[str], found: dict[str, list[Mention]], taken: set[int]
) -> None:
    at, digit = match.start(), match[1] or match[2]
    prefix = _T_PREFIX.search(page.text, max(at - 6, 0), at)
    if not (prefix := prefix or _RUN_ON.match(page.cased, at - 1)):
        return
    has_p, is_capital = "p" in prefix[0], page.cased[at] == "T"
    is_plain = len(match[0]) == len(digit) + 1 or match[0][1] not in " :=-)"
    if not (is_plain or (is_capital and digit.isdigit())) or page.text[at - 1 : at + 1] == "'t":
        return
    if digit == "o" and not has_p:
        return
    rest: dict[str, list[Mention]] = defaultdict(list)
    places: set[int] = set()
    _read_rest(page, match.end(), set(), rest, places)
    in_string = "n_reported" in rest or "m_reported" in rest
    is_clear = (
        digit.isdigit() or (is_capital and digit != "o") or page.cased[at - 1 : at + 1] == "pT"
    )
    if not in_string and not (has_p and is_clear):
        labelled = _STAGING.search(page.behind(at, 45)) or _DESCRIBES_T.match(page.before(at))
        if not (is_plain and digit.isdigit() and labelled) or page.section(at).kind == "gross":
            return
    span = (prefix.start() + 4 * prefix[0].startswith("ajcc"), match.end())
    _add(found, "t", digit, span, 0 if in_string else 1 if has_p else 2)
    if "y" in prefix[0]:
        found["pretreated"].append(Mention("yes", span))
    taken |= places
    for field, mentions in rest.items():
        found[field] += mentions


def _read_rest(
    page: Page, end: int, seen: set[str], found: dict[str, list[Mention]], taken: set[int]
) -> None:
    """The codes that follow in one string, each at most once."""
    while code := _NEXT_CODE.match(page.text, end):
        letter = code[1].replace("h", "n")
        if letter == "n" and "n" in seen and page.text[code.start(1) - 1] == "p":
            letter = "pn"
        if letter in seen or (code[2].isalpha() and not _is_misread_digit(page, code)):
            return
        start = code.start(1) - (page.text[code.start(1) - 1] == "p")
        if start == end or page.text[start - 1] != "c":  # `T1cN1` has no clinical N
            _add(found, letter, code[2], (start, code.end()), 0)
        seen.add(letter)
        taken.add(code.start(2))
        end = code.end()


def _is_misread_digit(page: Page, code: re.Match[str]) -> bool:
    """`pT3 NO MX` has an N category, and `pT3, no vascular invasion` has none."""
    if code[2] == "x" or page.text[code.start(1) - 1] == "p":
        return True
    if code[1] + code[2] != "no":
        return page.cased[code.start(1)].isupper()
    word_follows = re.match(
        r" (?!p?m ?[01xoil]\b|[rg]\d|stage|ajcc)[a-z]", page.after(code.end(), 8)
    )
    m_follows = re.match(r" ?p?m[01xo]\b", page.after(code.end(), 8))
    return bool(m_follows) or (page.cased[code.start(1)] == "N" and not word_follows)


def _add(
    found: dict[str, list[Mention]], letter: str, digit: str, span: tuple[int, int], rank: int
) -> None:
    digit = digit if digit == "is" else digit.translate(_DIGITS)
    if letter in "tnm":
        if digit in {"t": "is01234X", "n": "0123X", "m": "01X"}[letter]:
            found[f"{letter}_reported"].append(Mention(letter.upper() + digit, span, rank))
    elif letter == "g" and digit in "1234":
        found["grade"].append(Mention(int(digit), span, rank))
    elif letter != "g" and digit in "012":
        value = f"R{digit}" if letter == "r" else "absent" if digit == "0" else "present"
        found[_FIELDS[letter]].append(Mention(value, span, rank))
