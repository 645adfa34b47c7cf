import json

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test
from scipy import stats
from scipy.special import expit

import moltwin as mt
from moltwin.report.group_verdict import groups_verdict
from moltwin.report.groups import GROUP_OUTPUTS

N = 90
IDS = pd.Index([f"P{i:02d}" for i in range(N)], name="patient_id")
CODES = np.arange(N) % 3
KIND = pd.Series([f"C{code}" for code in CODES], IDS, name="kind")
PLANTED = {f"C{k}": [f"G{j}" for j in range(20 * k, 20 * k + 20)] for k in range(3)}


@pytest.fixture
def parts():
    """Each kind has 20 genes of its own. C0 dies early, is older and has KRAS mutations."""
    rng = np.random.default_rng(0)
    rna = rng.normal(8, size=(N, 300)) + 2 * (np.arange(300) // 20 == CODES[:, None])
    calls = rng.random((N, 4)) < 0.3
    calls[:, 0] = rng.random(N) < np.where(CODES == 0, 0.9, 0.1)
    clinical = {
        "os_months": rng.exponential(np.where(CODES == 0, 6, 30)),
        "os_event": (rng.random(N) < 0.8).astype(int),
        "age": rng.normal(60, 5, N) + 10 * (CODES == 0),
        "margin": rng.choice(["R0", "R1"], N, p=[0.7, 0.3]),
        "kind": KIND,
    }
    genes = ["KRAS", "TP53", "SMAD4", "TTN"]
    return pd.DataFrame(clinical, IDS), {
        "rna": pd.DataFrame(rna, IDS).add_prefix("G"),
        "mutation": pd.DataFrame(calls, IDS, genes, dtype=float).iloc[15:],
    }


def top(result):
    return {g: set(own.head(20)) for g, own in result.markers.groupby("group")["feature"]}


def test_everything_planted_is_found(parts):
    clinical, analytes = parts
    options = {"gene_sets": PLANTED, "gene_list": PLANTED["C1"][:8]}
    result = mt.describe_groups(
        mt.Cohort(*parts), "Kind", survival_where="margin == 'R0'", **options
    )
    assert top(result) == {group: set(genes) for group, genes in PLANTED.items()}
    assert result.markers["fold_change"].median() == pytest.approx(4, rel=0.15)
    assert (result.differing_columns, result.differing_genes) == (["age"], ["KRAS"])
    for own, rows in zip(
        result.survival, (clinical, clinical.query("margin == 'R0'")), strict=True
    ):
        theirs = multivariate_logrank_test(rows["os_months"], rows["kind"], rows["os_event"])
        assert own.log_rank.statistic == pytest.approx(theirs.test_statistic)
    kras = result.mutations.query("gene == 'KRAS'").set_index("group")
    assert kras["share"].to_dict() == analytes["mutation"]["KRAS"].groupby(KIND).mean().to_dict()
    best = result.enrichment.loc[result.enrichment.groupby("group")["nes"].idxmax()]
    assert (best["group"] == best["gene_set"]).all()
    row = result.overlap.set_index("group").loc["C1"]
    assert row["p_value"] == pytest.approx(stats.hypergeom.sf(7, 300, 8, row["markers"]))
    assert not result.cautions


@pytest.mark.parametrize("form", ["counts", "tails", "gaps"])
def test_markers_survive_other_forms_of_data(parts, form):
    rna, rng = parts[1]["rna"], np.random.default_rng(1)
    rna = {
        "counts": (2**rna).mul(rng.lognormal(size=N), axis=0).round(),
        "tails": (rna - rna.mean()).mask(rng.random(rna.shape) < 0.01, 30_000),
        "gaps": rna.mask(rng.random(rna.shape) < 0.2),
    }[form]
    result = mt.describe_groups(mt.Cohort(None, {"rna": rna}), KIND)
    assert all(len(top(result)[group] & set(genes)) >= 19 for group, genes in PLANTED.items())
    assert result.outcome is None


def test_tests_of_what_made_the_groups_are_marked(parts):
    clinical, analytes = parts
    cohort = mt.Cohort(clinical, {**analytes, "rna_panel": analytes["rna"].iloc[:, :30]})
    result = mt.describe_groups(cohort, KIND, analyte="rna_panel", clustered_on="rna,outcome")
    assert set(result.cautions) == {"markers", "outcome"}
    assert not result.markers["valid"].any()
    assert result.mutations["valid"].all()
    assert "cannot show" in groups_verdict(result)[0]
    assert not mt.describe_groups(cohort, "os_event").outcome_valid


def test_a_mutation_is_not_the_expression_of_its_gene(parts):
    clinical, analytes = parts
    cohort = mt.Cohort(
        clinical, {**analytes, "rna": analytes["rna"].rename(columns={"G0": "KRAS"})}
    )
    result = mt.describe_groups(cohort, KIND, clustered_on="rna", analytes="mutation")
    assert result.differing_genes == ["KRAS"]


@pytest.mark.parametrize("name", ["ridge_cox", "deepprog"])
def test_a_models_groups_are_tested_on_new_patients_only(parts, name):
    cohort = mt.Cohort(parts[0].drop(columns="kind"), parts[1])
    model = mt.fit(cohort.take(IDS[:54]), model=name, analytes="rna")
    result, new = (mt.describe_groups(own, model) for own in (cohort, cohort.take(IDS[54:])))
    assert len(result.sizes) == (2 if name == "deepprog" else 3)
    assert "54 of these patients" in result.cautions["outcome"]
    assert set(new.cautions) == {"markers"}
    assert new.labels.to_dict() == result.labels[54:].to_dict()
    assert (
        model.predict(cohort)["risk"]
        .groupby(result.labels, observed=True)
        .mean()
        .is_monotonic_increasing
    )


def test_a_classifiers_groups_are_cut_on_the_scale_of_its_risks(parts):
    cohort = mt.Cohort(parts[0].drop(columns="kind"), parts[1])
    model = mt.fit(cohort, model="pca_logistic", analytes="rna", endpoint="12m")
    result = mt.describe_groups(cohort, model)
    risks, cuts = model.predict(cohort)["risk"], model.training.cuts
    assert (result.labels == result.sizes.index[-1]).tolist() == (risks > expit(cuts[-1])).tolist()


def test_spellings_merge_and_groups_come_in_natural_order(parts):
    labels = pd.Series(["C10", "C10", "c10 ", "C2", "C2", "NA"] * 15, IDS.str.lower())
    result = mt.describe_groups(mt.Cohort(parts[0]), labels)
    assert list(result.sizes.items()) == [("C2", 30), ("C10", 45)]
    grades = mt.describe_groups(mt.Cohort(parts[0]), pd.Series(["G3", "GX", "g1"] * 30, IDS))
    assert list(grades.sizes.index) == ["g1", "G3"]
    assert mt.describe_groups(mt.Cohort(parts[0]), KIND, compare="c0,C2").sizes.sum() == 60


def test_the_command_reports_tiny_groups_and_keeps_markup_as_text(parts, command, tmp_path):
    (folder := tmp_path / "cohort").mkdir()
    for name, table in {"clinical": parts[0], **parts[1]}.items():
        table.to_csv(folder / f"{name}.csv")
    labels = KIND.replace({"C1": "<b>$x$</b>", "C2": "=1+1"}).mask(IDS == "P00", "alone")
    labels.to_frame("Cluster").assign(confidence=1).to_csv(tmp_path / "by.csv", sep=";")
    out = tmp_path / "out"
    ran = command("groups", folder, "--by", tmp_path / "by.csv", "--out", out)
    assert ran.code == 0
    assert "No markers are sought for 'alone'" in ran.err
    assert "<b>$x$" not in (out / "report.html").read_text(encoding="utf-8")
    assert "'=1+1" in (out / "markers.csv").read_text(encoding="utf-8")
    assert json.loads((out / "summary.json").read_bytes())["survival"][0]["by_permutation"]
    written = {path.relative_to(out).as_posix() for path in out.rglob("*.[cs][sv][vg]")}
    assert written <= {"groups.csv", *GROUP_OUTPUTS}
    assert "--overwrite" in command("groups", folder, "--by", "kind", "--out", out).err


@pytest.mark.parametrize("case", ["status", "no events", "constant", "two patients"])
def test_a_report_is_written_from_what_there_is(parts, tmp_path, case):
    clinical, flat = parts[0][["os_months", "os_event"]], {"rna": 0 * parts[1]["rna"]}
    cohort = {
        "status": mt.Cohort(clinical[["os_event"]]),
        "no events": mt.Cohort(clinical.assign(os_event=0)),
        "constant": mt.Cohort(None, flat),
        "two patients": mt.Cohort(clinical, flat).take(IDS[:2]),
    }[case]
    result = mt.describe_groups(cohort, KIND)
    assert result.markers.empty
    assert not result.outcome_p_value < 0.05
    assert "groups by kind" in mt.write_report(result, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("age", {}, "90 groups"),
        ("kind", {"where": "kind == 'C0'"}, "1 group "),
        ("knid", {}, "Did you mean 'kind'"),
        ("absent.csv", {}, "no such file"),
        (KIND.reset_index(drop=True), {}, "no patient of the cohort"),
        ("kind", {"compare": "C0,C9"}, "no group 'C9'"),
        ("kind", {"analyte": "clinical"}, "molecular analyte"),
        ("kind", {"clustered_on": "rnaa"}, "Did you mean 'rna'"),
        ("kind", {"endpoint": "status", "survival_where": "age > 1"}, "time to an event"),
    ],
)
def test_bad_input_names_the_cause(parts, by, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.describe_groups(mt.Cohort(*parts), by, **options)
