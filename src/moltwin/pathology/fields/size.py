"""The tumour's greatest dimension, among all the other things that a report measures."""

import re
from collections.abc import Iterator

from moltwin.pathology.mentions import Finding, Mention, current
from moltwin.pathology.page import FINAL, Page
from moltwin.pathology.sections import Kind
from moltwin.staging.findings import MAX_SIZE_MM

_NUMBER = r"(?:\d{1,3}(?:[.,]\d{1,16})?|\.\d{1,2})"
_UNIT = r"(?:c[.,]?m|mm|centimet[a-z]{2,4}|millimet[a-z]{2,4})"
_MEASURE = re.compile(
    rf"(?=[\d.])(?<![\d.a-df-z])(?<!\d,){_NUMBER}"
    rf"(?: ?{_UNIT}? ?(?:\([a-z -]{{2,24}}\) ?|in (?:length|width) )?"
    rf"(?:x|by|\*|-|to) ?(?:up to )?{_NUMBER}){{0,2}}"
    rf"(?:[ -]?| ?\((?=[cm]m\))| ?\([a-z -]{{2,24}}\) ?){_UNIT}(?![a-hj-rt-z2])"
)
_UNIT_ALONE = re.compile(
    r"[cm](?:[.,]?m|(?<=c)entimet|(?<=m)illimet)(?<![a-wyz]..)|(?:centi|milli)met"
)
_DIMENSION = re.compile(
    rf"({_NUMBER})(?: ?\([a-z -]{{3,24}}\)| \((?![cm]m)..\))?[ (-]{{0,2}}({_UNIT})?"
)
_UNIT_FIRST = re.compile(
    rf"(?:size|dimension|diameter)[a-z ]{{0,24}}[(\[,] ?(?:in )?([cm]m)[)\]]?[ :=\n]{{0,3}}"
    rf"({_NUMBER}(?: ?x ?{_NUMBER}){{0,2}})(?![\d\t])"
)
_TUMOUR = r"tumou?r(?! bed)|mass(?:\b|(?=with|is|in\b|meas))|carcinoma|neoplasm|lesion|cancer|pdac"
_EXTENT = r"(?:size|dimensions?|diameter|measurements?)"
_LABEL = re.compile(
    rf"(?:(?:{_TUMOUR})(?: [a-z]{{1,9}})? ?{_EXTENT}|{_EXTENT} of (?:the )?(?:[a-z]{{4,9}} )?"
    rf"(?:{_TUMOUR}|invasi)[a-z]*|(?P<bare>(?:^|\n|\t|\b\w\) )\W{{0,2}}(?:the |its )?"
    rf"(?:size|(?:greatest|maxim[a-z]{{2}}"
    r"|largest) "
    rf"{_EXTENT})))(?: ?\([^()]{{1,60}}\))?"
    rf"(?:\W{{0,4}}(?:greatest|largest|maxim[a-z]{{2}}|{_EXTENT}|approx[a-z]*|about|at least"
    r"|up to|is"
    r"|of|the|tumou?r|measur[a-z]+|estimated|gross(?:ly)?|microscopic|ca|invasive|component|length))"
    r"{0,6}[^\w<>]{0,5}$"
)
_THING = re.compile(
    rf"(?P<tumour>{_TUMOUR})|(?P<vague>nodule|induration|(?:firm|fibrotic|indurated|sclerotic"
    rf"|ill.defined)[a-z, -]{{0,30}}area)"
    r"|node|margin|cyst\b|cystic (?:space|struct|duct|lesion)|specimen|fragment|piece|"
    r"stent|stone|polyp|\bbed\b|ipmn|intraductal|mucinous (?:cystic )?neoplasm|metasta|focus"
    r"|deposit|"
    r"distance|depth|thick|length|circumference|clearance|ulcer\b|defect|lipoma|adenoma|"
    r"(?P<organ>portion|segment|pancreas|pancreatic head|spleen|gallbladder|stomach|duoden"
    r"|duct\b|omentum|ampulla"
    r"|bowel|tissue|kidney|liver|lobe|breast|skin|gland\b)"
)
_PLACING = re.compile(
    r"\b(?:in|of|within|into|at|involv[a-z]+|invad[a-z]+|to|and|from)\b[a-z /,-]{0,32}$"
)
_AROUND = re.compile(r"(?:surround|around|encircl|abut|encas|obstruct)[a-z /-]{0,32}$")
_BOUND_OR_DISTANCE = re.compile(
    r"(?:[<>]=?|than|within|exceed[a-z]*|\bby|\bfor|(?:located|lies|situated)(?: at)?|equal to"
    r"|(?:extends|comes|invades) (?:up )?to|\bover)(?: approx[a-z]*)? ?$|[ ,]\d $"
)
_DISTANCE = re.compile(
    r" ?\)?(?:from(?! [a-z]{4,9} to )|away|to (?:the|[a-z]+ margin)|of the"
    r"|(?:proxim|dist)al to|beyond|deep|below"
    r"|above"
    r"|in (?:thick|depth|circum)|thick|or (?:less|more|smaller|greater)|clear|"
    r"(?:[a-z]+ )?margin)"
)
_LENGTH = re.compile(r" ?\)?(?:in (?:length|width)|long\b)")
_TUMOUR_IS = re.compile(rf"(?:^|the |a )(?:{_TUMOUR}) (?:is|measur[a-z]+) $|size\W+$")
_STILL_THE_TUMOUR = re.compile(
    r"margins?(?:,? and (?:it )?|, )measur|(?:defined|irregular|ive|ing) margins"
)
_UNDETERMINED = re.compile(r"tumou?r size\W{1,3}can ?not be determined")
_LOCATION = re.compile(r"(?:location|site):.*")
_SECOND_TUMOUR = re.compile(
    r"stromal|gist\b|incidental|microadenoma|separate|second|satellite|polypoid|mucosal"
    r"|over an area"
)
_DESCRIPTION_ENDS = re.compile(
    r"[;:()]| (?:in(?! (?:great|maxim|diam|size|larg))|with|containing|showing|that|which"
    r"|of|is|from|inside|within|and (?:is|has|contains|shows|reveals|[\d.]+ ?[cm]m)) "
)


def read_size(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    """Rank 0 has a label, 1 is in a sentence, and 2 is of a vaguer thing. The largest is first."""
    found = [
        Mention(size, match.span(), 0)
        for match in page.find(_UNIT_FIRST, kinds)
        if (size := millimetres(f"{match[2]} {match[1]}"))
        and not _is_other(page.before(match.start(), 30) + match[0])
    ]
    for match in _measures(page, kinds):
        if (size := millimetres(match[0])) and (said := _subject(page, *match.span())):
            found.append(Mention(size, *said))
    return sorted(current(page, found), key=lambda mention: -float(mention.value))


def undetermined_size(page: Page) -> Finding | None:
    """The pathologist's word that there is no size overrules the gross impression."""
    said = next(page.find(_UNDETERMINED, FINAL), None)
    return Finding(None, (said.span(),), "the report is uncertain") if said else None


def _measures(page: Page, kinds: tuple[Kind, ...]) -> Iterator[re.Match[str]]:
    """Looking only near a unit is much quicker than trying every digit."""
    done = 0
    for unit in page.find(_UNIT_ALONE, kinds):
        if unit.start() >= done:
            near = _MEASURE.finditer(page.text, max(done, unit.start() - 40), unit.end() + 70)
            match = next((each for each in near if each.end() > unit.start()), None)
            if match and match.start() < unit.start():
                done = match.end()
                yield match


def millimetres(words: str) -> float | None:
    sizes, factor = [], 1
    for number, unit in reversed(_DIMENSION.findall(words)):
        factor = factor if not unit else 10 if unit[0] == "c" else 1
        sizes.append(round(float(number.replace(",", ".")) * factor, 1))
    return max(sizes) if sizes and 0.1 <= max(sizes) <= MAX_SIZE_MM else None


def _is_other(words: str) -> bool:
    return any(thing.lastgroup in (None, "organ") for thing in _THING.finditer(words))


def _subject(page: Page, start: int, end: int) -> tuple[tuple[int, int], int] | None:
    """The words that make it the tumour's size, and their rank."""
    before, after = page.before(start, 150), page.after(end, 90)
    if _BOUND_OR_DISTANCE.search(before[-24:]) or _DISTANCE.match(after):
        return None
    if _LENGTH.match(after) and "x" not in page.text[start:end] and not _TUMOUR_IS.search(before):
        return None
    behind = page.behind(start, 110)
    if any(word in behind for word in ("size", "dim", "diam", "measurement")) and (
        label := _LABEL.search(behind)
    ):
        lead = behind[: label.start()].rpartition("\n")[2][-30:]
        if label["bare"]:  # it belongs to whatever was named last
            above = _LOCATION.sub("", page.behind(start - len(label[0]), 70))
            things = [*_THING.finditer(above)]
            is_gross = page.section(start).kind == "gross"
            named = [thing.lastgroup for thing in things if is_gross or thing.lastgroup != "organ"]
            if named[-1:] in (["tumour"], ["vague"]) or not (named or is_gross):
                return (start - len(label[0]), end), 1
        elif (
            not re.search("metasta|node|nodal|in.situ|additional", lead) and " bed " not in label[0]
        ):
            return (start - len(label[0]), end), 0
        return None
    weaker = bool(_SECOND_TUMOUR.search(before[-70:] + after[:40]))
    described = _DESCRIPTION_ENDS.split(after, maxsplit=1)[0]
    is_adjective = not described.startswith(",") or before.endswith((" a ", " an "))
    if is_adjective and (thing := _THING.search(described)):
        if thing.lastgroup in ("tumour", "vague"):
            return (start, end + thing.end()), 1 + (weaker or thing.lastgroup == "vague")
        if not re.search(r"ing\b|ed\b|s\b", described[: thing.start()]):
            return None
    if not before.strip(" -(") and "greatest" in after and "size" in page.behind(start, 250):
        return (start, end), 2  # OCR has parted it from its label
    if not _THING.search(before):
        before = page.behind(start, len(before) + (160 if before.startswith("it ") else 90))
        weaker = weaker or not re.search(r"measur|size|diam", before[-30:] + after[:25])
    for thing in reversed([*_THING.finditer(before)]):
        earlier = before[: thing.start()]
        if thing.lastgroup in ("tumour", "vague"):
            if re.search(
                r"\b(?:metastatic|no\b|intraductal papillary|stromal|nodes? involved)[a-z ]{0,20}$",
                earlier[-45:],
            ):
                return None
            span = (start - len(before) + thing.start(), end)
            return span, 1 + (weaker or thing.lastgroup == "vague")
        if thing[0] == "margin" and _STILL_THE_TUMOUR.search(before[max(thing.start() - 16, 0) :]):
            continue
        # `A mass in the head of the pancreas, measuring ...` is still about the mass.
        is_a_lump = "x" in page.text[start:end] or after.startswith(" from")  # a duct is not
        is_placed = _PLACING.search(earlier[-45:]) or (is_a_lump and _AROUND.search(earlier[-45:]))
        if thing.lastgroup != "organ" or not is_placed:
            return None
    return None
