"""The rule extractor against the cancer registry, and its speed against a spaCy pipeline.

Every third pancreatic tissue source site, and every second of the other cancers' sites, in
alphabetical order from the second, was held back while the rules were written. The pancreatic ones
were then read for general faults, so their figure is optimistic. The other cancers' are unread.
"""

import re
from functools import partial

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import DATA, cpu_seconds, seeded_parser, show
from moltwin.pathology.sources import Report

SCORED = ["t_reported", "n_reported", "grade", "nodes_positive", "nodes_examined", "size_mm"]
HELD_BACK_EVERY = {"tcga_paad": 3, "tcga_other": 2}
REPEATED = {
    "digits": "1",
    "spaces": " " * 9999 + "a",
    "counts": "nodes 1/2, ",
    "key words": "no perineural ",
}
UNITS = (
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
TENS = (
    "twenty", "thirty", "forty", "fifty", "sixty",
)  # fmt: skip
SPELT = dict(zip(UNITS, range(1, 20), strict=True)) | dict(
    zip(TENS, range(20, 70, 10), strict=True)
)
SPELT |= {ten + unit: SPELT[ten] + SPELT[unit] for ten in TENS for unit in UNITS[:9]}
GRADE_WORDS = {
    1: r"1|\b[il]\b|well|low",
    2: r"2|\bii\b|mod|interm",
    3: "3|iii|poor|high",
    4: "4|iv|undiff",
}


def registry(name):
    """The registry's values under the extractor's names, and whether each site was held back."""
    labels = pd.read_csv(DATA / "reports" / name / "labels.csv", index_col="patient_id", dtype=str)
    site = labels.index.str.split("-").str[1]

    def any_yes(*names):
        answers = labels.reindex(columns=names)
        said = answers.isin(["YES", "NO"]).any(axis=1)
        return answers.eq("YES").any(axis=1).map({True: "present", False: "absent"}).where(said)

    grade = labels["neoplasm_histologic_grade"].str.extract(r"^G(\d)")[0]
    return pd.DataFrame(
        {
            "t_reported": labels["pathologic_T"].str[:2],
            "n_reported": labels["pathologic_N"].str[:2],
            "grade": grade.astype(float),
            "nodes_positive": labels["number_of_lymphnodes_positive_by_he"].astype(float),
            "nodes_examined": labels["lymph_node_examined_count"].astype(float),
            "size_mm": pd.to_numeric(labels.get("maximum_tumor_dimension", np.nan)) * 10,
            "lvi": any_yes(
                "lymphovascular_invasion_present", "lymphatic_invasion", "venous_invasion"
            ),
            "pni": any_yes("perineural_invasion_present"),
            "held_back": site.isin(sorted(set(site))[1 :: HELD_BACK_EVERY[name]]),
        }
    )


def agreement(table, truth, field, *, where_given=False):
    """The share that agrees, that of the best constant answer, and the number of patients."""
    given, true = table[field].reindex(truth.index), truth[field]
    true = true[true.notna() & (given.notna() | (not where_given))]

    def share(answers):
        if field == "size_mm":
            return ((answers - true).abs() <= 2 + 1e-9).mean()
        return (true.astype(object) == answers).mean()

    given = given[true.index].astype(object).where(given.notna(), np.nan)
    given = given.astype(float) if field == "size_mm" else given
    return share(given), max(map(share, true.unique())), len(true)


def scores(table, truth, fields, **how):
    columns = {}
    for name, part in (("development", ~truth["held_back"]), ("held back", truth["held_back"])):
        rows = {field: agreement(table, truth[part], field, **how) for field in fields}
        frame = pd.DataFrame(rows, index=[name, f"majority, {name}", f"patients, {name}"]).T
        frame.loc["mean"] = frame.mean()
        columns |= frame.round(3).to_dict()
    return pd.DataFrame(columns).rename_axis("field")


def is_supported(field, value, passages):
    """Whether the quoted words give the value, judged without the extractor's own rules."""
    passages = [passage.lower() for passage in passages]
    words = " ".join(passages)
    if field in ("t_reported", "n_reported"):
        digit = {"0": "[0o]", "1": "[1il!]"}.get(value[1:], value[1:].lower())
        return bool(re.search(rf"[{value[0].lower()}h]\W{{0,4}}{digit}", words))
    if field == "grade":
        return bool(re.search(GRADE_WORDS[int(value)], words))
    if field == "size_mm":
        numbers = re.findall(r"\d*\.?\d+", re.sub(r"(?<=\d) ?[.,] ?(?=\d)", ".", words))
        return any(np.isclose(float(value), [float(n), float(n) * 10]).any() for n in numbers)
    totals = {0}  # one count from each passage must add up to it
    for passage in passages:
        joined = re.sub(r"(?<=ty)\W+(?=[a-z])", "", passage)
        counts = [int(n) for n in re.findall(r"\d+", passage)]
        counts += [SPELT[w] for w in re.findall("[a-z]+", f"{passage} {joined}") if w in SPELT]
        own = {*counts, sum(counts), *[1] * bool(re.search(r"single|node\b", passage))}
        totals = {
            a + b for a in totals for b in own | ({0} if field == "nodes_positive" else set())
        }
    return int(value) in totals


def unsupported(result):
    evidence = result.evidence.query("role == 'supports' and field in @SCORED").dropna(
        subset="value"
    )
    supported = sum(
        is_supported(field, value, rows["words"])
        for (_, field, value), rows in evidence.groupby(["patient_id", "field", "value"])
    )
    return 1 - supported / result.table[SCORED].count().sum()


def read(reports):
    return mt.extract_reports(reports).table


def both_times(reports, peer):
    """The least of three runs each."""
    sides = partial(read, reports), partial(peer.read, [report.text for report in reports])
    return [min(cpu_seconds(side) for _ in range(3)) for side in sides]


def race(_):
    from benchmarks.peers_reports import SpacyRules

    reports = mt.read_reports(DATA / "reports" / "tcga_paad" / "reports.jsonl")
    return both_times(reports, SpacyRules())


def main():
    from benchmarks.peers_reports import SpacyRules

    rng = np.random.default_rng(seeded_parser(__doc__).parse_args().seed)
    pancreas, others = (
        mt.read_reports(DATA / "reports" / n / "reports.jsonl") for n in HELD_BACK_EVERY
    )
    result, other, peer = mt.extract_reports(pancreas), mt.extract_reports(others), SpacyRules()
    truth = registry("tcga_paad")
    table = scores(result.table, truth, SCORED)
    by_peer = pd.DataFrame(peer.read([r.text for r in pancreas]), [r.patient_id for r in pancreas])
    table["spaCy, held back"] = scores(by_peer, truth, SCORED)["held back"]
    show("Agreement with the registry, an empty answer being wrong (target: mean 0.85)", table)
    counted = result.table["n_ajcc8"].replace("N2", "N1")  # as the registry's editions have it
    filled = result.table.assign(n_reported=result.table["n_reported"].fillna(counted))
    readings = {
        "N as stated": result.table,
        "N as stated, or else from the positive nodes": filled,
    }
    both = {
        title: {field: agreement(values, truth, field)[0] for field in SCORED}
        for title, values in readings.items()
    }
    both["majority"] = {field: agreement(filled, truth, field)[1] for field in SCORED}
    both = pd.DataFrame(both).rename_axis("field")
    both.loc["mean"] = both.mean()
    show(f"All {len(truth)} pancreatic reports (target: mean 0.85)", both.round(3))
    unsized = SCORED[:-1]  # the registry has no size for other cancers
    for title, given in (("an empty answer being wrong", False), ("where a value is given", True)):
        breadth = scores(other.table, registry("tcga_other"), unsized, where_given=given)
        show(f"Other cancers, {title}", breadth)
    invasion = scores(other.table, registry("tcga_other"), ["lvi", "pni"], where_given=True)
    show("Other cancers, where a value is given (target: 0.90 each)", invasion.drop("mean"))
    print(
        f"\nValues without support in their quoted words: {unsupported(result):.1%} for the "
        f"pancreas, and {unsupported(other):.1%} for other cancers (target: 2%)"
    )
    staged = other.table["stage_ajcc8"].count()
    print(f"Other cancers given a stage: {staged} of {len(others)} (target: 0)")

    rates = {}
    drawn = [others[k] for k in rng.choice(len(others), 200, replace=False)]
    for name, reports in (("pancreas", pancreas), ("other cancers", drawn)):
        ours, theirs = both_times(reports, peer)
        rates[name] = {
            "moltwin": len(reports) / ours,
            "spaCy": len(reports) / theirs,
            "ratio": theirs / ours,
        }
    show(
        "Reports per CPU second (target: ratio 2)",
        pd.DataFrame(rates).T.round(1).rename_axis("reports"),
    )
    growth = {}
    for name, piece in {"reports": "\n".join(r.text for r in pancreas), **REPEATED}.items():
        whole = piece * (300_000 // len(piece) + 1)
        growth[name] = {
            f"{length:,} characters": cpu_seconds(read, [Report("P", whole[:length])])
            / length
            * 1e6
            for length in (30_000, 300_000)
        }
    growth = pd.DataFrame(growth).T.round(2).rename_axis("text")
    show("CPU microseconds per character (target: level)", growth)


if __name__ == "__main__":
    main()
