"""One patient's AJCC 8 and TNMor stage, from as much as is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

from moltwin.errors import InputError
from moltwin.staging import ajcc, tnmor
from moltwin.staging.findings import DUCTAL_TYPES, OTHER_CARCINOMAS, checked


class MorModel(Protocol):
    """A system from `fit_staging`."""

    def mor_of(self, findings: Mapping[str, Any]) -> tuple[str | None, list[str]]: ...

    def describe(self, t: str | None, n: str | None, mor: str | None) -> list[str]: ...


OWN_MOR = (
    "The Mor class is from your own model, not from the paper's unpublished weights, so the "
    "paper's survival figures do not strictly apply."
)


@dataclass(frozen=True)
class Stage:
    """
    Attributes
    ----------
    t, n, m
        8th-edition categories; None where the findings do not settle them.
    ajcc8
        None unless every category that is still possible gives the same group.
    tnmor_candidates
        One stage, or those for low and for high Mor. Empty if T or N is lacking, or if the case
        is outside TNMor; `outside_tnmor` then has the reasons.
    findings
        What was given, in its standard spelling.
    mor_from_model
        Whether `mor` is from a fitted model, whose classes need not match the paper's.
    """

    t: str | None
    n: str | None
    m: str | None
    mor: str | None
    ajcc8: str | None
    tnmor_candidates: tuple[str, ...]
    outside_tnmor: tuple[str, ...]
    notes: tuple[str, ...]
    findings: dict[str, Any]
    mor_from_model: bool = False

    @property
    def tnmor(self) -> str | None:
        """Such as `IIIB`, or `II or IIIA` if it depends on an unknown Mor."""
        return " or ".join(self.tnmor_candidates) or None

    @property
    def survival(self) -> dict[str, dict[str, float]]:
        """The published figures for each candidate; they describe the paper's patients."""
        return {
            name: {"median_months": tnmor.MEDIAN_MONTHS[name], **tnmor.SURVIVAL_RATES.get(name, {})}
            for name in self.tnmor_candidates
        }

    @property
    def ajcc8_median_months(self) -> float | None:
        return None if self.outside_tnmor else tnmor.AJCC_MEDIAN_MONTHS.get(self.ajcc8 or "")

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        names = (
            "ajcc8", "tnmor", "tnmor_candidates", "outside_tnmor", "t", "n", "m", "mor",
            "mor_from_model", "survival", "ajcc8_median_months", "findings", "notes",
        )  # fmt: skip
        return {name: getattr(self, name) for name in names}


def stage(
    t: str | None = None,
    n: str | None = None,
    m: str | None = None,
    *,
    mor: str | None = None,
    edition: int = 8,
    size_mm: float | str | None = None,
    nodes_positive: int | None = None,
    nodes_examined: int | None = None,
    arterial: str | bool | None = None,
    histology: str | None = None,
    margin: str | None = None,
    pretreated: str | bool | None = None,
    grade: int | str | None = None,
    lvi: str | bool | None = None,
    pni: str | bool | None = None,
    appearance: str | None = None,
    mor_model: MorModel | None = None,
    other_findings: Mapping[str, Any] | None = None,
) -> Stage:
    """Stage a pancreatic cancer. Size and node counts overrule a reported category.

    Parameters
    ----------
    t, n, m
        Categories such as `pT3`, of the AJCC `edition` given. The prefix `y` means `pretreated`.
    mor
        `low` or `high`. The paper's weights are unpublished, so `grade`, `lvi`, `pni` and
        `appearance` only fill the structured report, unless there is a `mor_model`.
    mor_model, other_findings
        A model from `fit_staging` to take Mor from, and the values of any further features in it.
    arterial
        Whether the tumour involves the coeliac axis, superior mesenteric or common hepatic artery.
    """
    ajcc.require_edition(edition)
    if mor_model and mor:
        raise InputError("Give either --mor or --mor-model, not both.")
    treated = any(str(given).strip().lower().startswith("y") for given in (t, n, m))
    given = {
        "histology": histology, "size_mm": size_mm, "arterial": arterial,
        "nodes_positive": nodes_positive, "nodes_examined": nodes_examined, "margin": margin,
        "pretreated": treated or pretreated, "grade": grade, "lvi": lvi, "pni": pni,
        "appearance": appearance,
    }  # fmt: skip
    findings = {name: checked(name, value) for name, value in given.items()}
    t, n, m, mor = *map(ajcc.category, "TNM", (t, n, m)), checked("mor", mor)
    findings |= {"t_reported": t, "n_reported": n, "edition": edition}
    notes: list[str] = []
    ts, ns = _possible_t(t, findings, notes), _possible_n(n, findings, notes)
    outside = _outside_tnmor(ts, m, findings)

    groups = {ajcc.stage_group(*cell, m or "M0") for cell in product(ts, ns)}
    ajcc8 = groups.pop() if len(groups) == 1 else None
    if findings["histology"] not in (None, *DUCTAL_TYPES, *OTHER_CARCINOMAS) and ts != ("Tis",):
        ajcc8, ts, ns = None, (), ()
        notes = [
            f"AJCC 8 for the exocrine pancreas does not stage {findings['histology']} tumours."
        ]
    elif ajcc8 and m is None:
        notes.append("No distant metastasis is stated, so M0 is assumed.")

    if mor_model and not outside:
        stated = {name: value for name, value in findings.items() if value is not None}
        mor, missing = mor_model.mor_of({**(other_findings or {}), **stated})
        if mor is None:
            notes.append(f"Mor is not settled without {' and '.join(missing)}.")

    candidates: tuple[str, ...] = ()
    if not outside:
        by_cell = {
            tuple(tnmor.tnmor_stage(*cell, each) for each in ([mor] if mor else tnmor.MOR_CLASSES))
            for cell in product(ts, ns)
        }
        candidates = tuple(dict.fromkeys(by_cell.pop())) if len(by_cell) == 1 else ()
    t, n = (found[0] if len(found) == 1 else None for found in (ts, ns))
    if mor_model and not outside:
        notes += mor_model.describe(t, n, mor)
    if t == "T1" and findings["size_mm"]:
        t = ajcc.t1_subcategory(findings["size_mm"])
    modelled = bool(mor_model and mor)
    return Stage(t, n, m, mor, ajcc8, candidates, outside, tuple(notes), findings, modelled)


def _possible_t(
    reported: str | None, findings: dict[str, Any], notes: list[str]
) -> tuple[str, ...]:
    size = findings["size_mm"]
    if findings["arterial"] == "present":
        return _derived("T4", reported, "arterial involvement", notes)
    if reported in ("T4", "Tis", "T0"):  # a size is then no guide
        return (reported,)
    if size is not None:
        return _derived(ajcc.t_from_size(size), reported, f"a size of {size:g} mm", notes)
    possible = _as_eighth(reported, findings["edition"], "the tumour's size", notes)
    return possible or ajcc.T_CATEGORIES


def _possible_n(
    reported: str | None, findings: dict[str, Any], notes: list[str]
) -> tuple[str, ...]:
    positive, examined = findings["nodes_positive"], findings["nodes_examined"]
    if None not in (positive, examined) and positive > examined:
        raise InputError(
            f"{positive} nodes cannot be positive among {examined} examined. Check both numbers."
        )
    if positive is not None and examined != 0:
        cause = f"{positive} positive node{'s' * (positive != 1)}"
        return _derived(ajcc.n_from_nodes(positive), reported, cause, notes)
    possible = _as_eighth(reported, findings["edition"], "the number of positive nodes", notes)
    return possible or ajcc.N_CATEGORIES


def _derived(category: str, reported: str | None, cause: str, notes: list[str]) -> tuple[str]:
    if reported not in (None, category):
        notes.append(
            f"In the 8th edition, {cause} makes it {category}, not the reported {reported}."
        )
    return (category,)


def _as_eighth(
    reported: str | None, edition: int, lacking: str, notes: list[str]
) -> tuple[str, ...]:
    if reported is None:
        notes.append(f"Neither {lacking} nor its category is known.")
        return ()
    if edition == 8 or reported not in ajcc.EARLIER_MEANING:
        return (reported,)
    possible = ajcc.EARLIER_MEANING[reported]
    notes.append(
        f"{reported} of an earlier edition may be {' or '.join(possible)} in the 8th; "
        f"{lacking} would settle it."
    )
    return possible


def _outside_tnmor(ts: tuple[str, ...], m: str | None, findings: dict[str, Any]) -> tuple[str, ...]:
    histology = findings["histology"]
    reasons = {
        f"not ductal adenocarcinoma ({histology})": histology not in (None, *DUCTAL_TYPES),
        "metastatic (M1)": m == "M1",
        "macroscopic residual tumour (R2)": findings["margin"] == "R2",
        "treated before surgery": findings["pretreated"] == "yes",
        f"no invasive tumour ({ts[0]})": ts[0] not in ajcc.T_CATEGORIES,
    }
    return tuple(reason for reason, holds in reasons.items() if holds)
