"""The default extractor: every field of one report, by rule."""

from collections.abc import Callable
from dataclasses import replace

from moltwin.pathology.fields import course, organ, specimen
from moltwin.pathology.fields.grade import read_grade
from moltwin.pathology.fields.invasion import any_present, read_arterial, read_invasion
from moltwin.pathology.fields.margins import margin_status, read_margins
from moltwin.pathology.fields.node_counts import read_counts
from moltwin.pathology.fields.node_totals import total_nodes
from moltwin.pathology.fields.size import read_size, undetermined_size
from moltwin.pathology.fields.tnm import read_codes
from moltwin.pathology.fields.tumour import histological_type, read_appearance, read_histology
from moltwin.pathology.mentions import Finding, Mention, choose
from moltwin.pathology.page import FINAL, GROSS, Page
from moltwin.pathology.sections import Kind

Reader = Callable[[Page, tuple[Kind, ...]], list[Mention]]

# Each reader, and where it looks if the diagnosis is silent.
_READERS: dict[str, tuple[Reader, tuple[Kind, ...]]] = {
    "procedure": (specimen.read_procedure, (*GROSS, "history")),
    "site": (specimen.read_site, GROSS),
    "histology": (read_histology, GROSS),
    "size_mm": (read_size, GROSS),
    "grade": (read_grade, GROSS),
    "margin": (read_margins, ()),
    "arterial": (read_arterial, ()),
    "appearance": (read_appearance, ()),
    "metastasis": (course.read_metastasis, ()),
    "pretreated": (course.read_pretreatment, ("history",)),
}
# The weakest rank at which another value is worth a reviewer's time.
_RIVALS = {"size_mm": 0, "grade": 3, "site": 0, "procedure": 1, "appearance": 0}


def find_mentions(page: Page) -> dict[str, list[Mention]]:
    """For every field but the node counts."""
    found = read_codes(page, FINAL)
    if not found.get("t_reported"):  # OCR may have lost the heading that ends the gross part
        found = read_codes(page, GROSS) | {name: said for name, said in found.items() if said}
    invasion = read_invasion(page, FINAL)
    for name, mentions in (
        invasion if any(invasion.values()) else read_invasion(page, GROSS)
    ).items():
        found[name] = [*found.get(name, ()), *mentions]
    for name, (read, fallback) in _READERS.items():
        found[name] = [*found.get(name, ()), *read(page, FINAL)] or read(page, fallback)
    if all(mention.rank > 1 for mention in found["size_mm"]):
        found["size_mm"] = read_size(page, (*FINAL, *GROSS))
    return found


def settle(page: Page, name: str, mentions: list[Mention]) -> Finding | None:
    if name in ("lvi", "pni", "arterial"):
        return any_present(page, mentions)
    if name == "margin":
        return margin_status(page, mentions)
    if name == "size_mm":
        is_gross = all(page.section(m.span[0]).kind == "gross" for m in mentions)
        if is_gross and (undetermined := undetermined_size(page)):
            return undetermined
        if len({m.value for m in mentions}) > 1 and min(m.rank for m in mentions) > 1:
            spans = tuple(m.span for m in mentions)
            return Finding(None, spans, "several sizes may be the tumour's")
    if name == "histology":
        return histological_type(mentions)
    return choose(page, mentions, rivals=_RIVALS.get(name, 9))


def read_by_rule(page: Page) -> dict[str, Finding]:
    """Spans are in the page's text."""
    found = {name: settle(page, name, said) for name, said in find_mentions(page).items()}
    counts = read_counts(page, FINAL)
    if all(count.form == "implied" for count in counts):  # OCR may have lost a heading
        gross = [c for c in read_counts(page, GROSS) if c.positive is not None or c.form == "label"]
        counts = gross or counts
    found |= total_nodes(page, counts)
    category = found.get("n_reported")
    if category and category.value == "N0" and "nodes_examined" in found:
        found.setdefault("nodes_positive", Finding(0, category.spans[:1]))
    found["procedure"] = found["procedure"] or specimen.read_biopsy(page)
    found["organ"] = organ.read_organ(page, found["procedure"])
    if found["organ"] and found["organ"].value == organ.ELSEWHERE:
        # These are defined for the pancreas: a neck or a liver means something else here.
        found |= dict.fromkeys(("site", "appearance", "metastasis"))
    return {name: finding for name, finding in found.items() if finding}


def in_original(page: Page, finding: Finding) -> Finding:
    spans, against = (
        tuple(dict.fromkeys(map(page.original, s))) for s in (finding.spans, finding.against)
    )
    return replace(finding, spans=spans, against=against)
