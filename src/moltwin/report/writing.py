"""The one way to write a result's report."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from moltwin.errors import InputError

# By the result's class. Each writer's module is slow to import, and so waits until it is needed.
WRITERS = {
    "Correlation": "correlation:write_correlation_report",
    "Enrichment": "enrichment:write_enrichment_report",
    "Evaluation": "pgmrc:write_evaluation_report",
    "Explanation": "explanations:write_explanation_report",
    "Extraction": "pathology:write_extraction_report",
    "GroupsResult": "groups:write_groups_report",
    "Marker": "markers:write_marker_report",
    "MarkerScreen": "markers:write_marker_report",
    "PanelResult": "panels:write_panel_report",
    "PathwayResult": "pathways:write_pathway_report",
    "Quality": "quality:write_quality_report",
    "SearchResult": "search:write_search_report",
    "Signature": "signatures:write_signature_report",
    "SignatureScores": "signatures:write_signature_report",
    "SlideFeatures": "slides:write_slide_report",
    "Stage": "stage:write_stage_report",
    "StagingFit": "staging:write_staging_report",
    "SubtypesResult": "subtypes:write_subtype_report",
    "TreatmentResult": "treatment:write_treatment_report",
    "Twin": "twin:write_twin_report",
    "Validation": "validation:write_validation_report",
}


def write_report(
    result: object, out: str | Path, *, overwrite: bool = False, **extras: Any
) -> Path:
    """Write what the result's command would into the folder `out`, and return the page.

    That is report.html, summary.json, the tables, the figures and any model.

    Parameters
    ----------
    result
        What an analysis returned. A twin's page can also go to one `.html` file.
    overwrite
        Replace results from other data or settings.
    **extras
        For a search, `biology` from `interpret` adds a section. For slides, `table` names a CSV
        file for the features.
    """
    if (kind := type(result).__name__) not in WRITERS:
        raise InputError(
            f"A {kind} has no report. Give what an analysis returned; a model has write_model_card."
        )
    page: Path = resolve_name(f"moltwin.report.{WRITERS[kind]}")(
        result, out, overwrite=overwrite, **extras
    )
    return page
