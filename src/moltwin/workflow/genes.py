"""Analyses of genes and gene sets."""

from pathlib import Path
from typing import Any

import moltwin as mt
from moltwin.workflow.work import Done, Work


def signature_derive(work: Work, **options: Any) -> Done:
    return _signed(work, mt.derive_signature(work.cohort(), **options))


def signature_score(work: Work, genes: Path, **options: Any) -> Done:
    from moltwin.report.signatures import scores_folder

    with work.running(scores_folder) as runner:
        return _signed(work, mt.score_signature(genes, work.cohort(), runner=runner, **options))


def _signed(work: Work, result: Any) -> Done:
    from moltwin.report.signature_verdict import signature_verdict

    return Done(signature_verdict(result), result.notes, work.write(result), result.table)


def enrich(work: Work, model: Path | None = None, **options: Any) -> Done:
    from moltwin.report.enrichment import enrichment_folder, enrichment_verdict
    from moltwin.saved import load_risk_model

    cohort = work.cohort() if work.cohorts else None
    loaded = load_risk_model(model) if model else None
    with work.running(enrichment_folder) as runner:
        result = mt.enrich(cohort, model=loaded, runner=runner, **options)
        return Done(enrichment_verdict(result), result.notes, work.write(result), result.table)


def correlate(work: Work, model: Path | None = None, **options: Any) -> Done:
    from moltwin.report.correlation import correlation_folder, correlation_verdict
    from moltwin.saved import load_risk_model

    loaded = load_risk_model(model) if model else None
    with work.running(correlation_folder) as runner:
        result = mt.correlate(work.cohort(), model=loaded, runner=runner, **options)
        return Done(correlation_verdict(result), result.notes, work.write(result), result.pairs)


def pathways(work: Work, gene_sets: str, **options: Any) -> Done:
    from moltwin.enrichment.collections import gene_sets_of
    from moltwin.report.pathways import DIGITS, pathway_folder, pathway_verdict

    sets = gene_sets_of(gene_sets)
    with work.running(pathway_folder) as runner:
        result = mt.pathway_scores(work.cohort(), sets, runner=runner, **options)
        report = work.write(result)
    verdict = [*pathway_verdict(result), f"Values were {result.preparation}."]
    if not report and result.scores.shape[1] < len(sets):
        verdict.append("Add --out DIR to list the sets that were not scored, with the reasons.")
    return Done(verdict, result.notes, report, result.scores, DIGITS)
