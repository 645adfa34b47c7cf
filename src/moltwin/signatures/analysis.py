"""`derive_signature` and `score_signature`."""

from typing import Unpack

from moltwin.cohort import Cohort, Question
from moltwin.enrichment.gene_lists import GeneList
from moltwin.errors import InputError
from moltwin.models.registry import kinds_named
from moltwin.signatures.deriving import derive
from moltwin.signatures.genes import Genes, study_of
from moltwin.signatures.result import Signature, SignatureScores
from moltwin.signatures.scoring import score, without_seen
from moltwin.signatures.sets import Given, read_signatures
from moltwin.tasks import Runner

MOST_DRAWS = 100_000
FEWEST_DRAWS = 20  # with fewer, no signature could beat them at 5%


def derive_signature(
    cohort: Cohort,
    *,
    analyte: str | None = None,
    max_size: int = 40,
    model: str | None = None,
    paper: bool = False,
    seed: int = 0,
    **question: Unpack[Question],
) -> Signature:
    """Choose the genes linked to the outcome, and split them into poor and good prognosis.

    A gene needs p <= 0.05, and Pearson and Spearman correlations of one sign. Nothing here says how
    well the signature predicts: score it in another cohort.

    Parameters
    ----------
    analyte
        The table of genes; by default the only one of RNA.
    max_size
        The largest size of each set. The smallest p-values are kept.
    model
        Choose only among the genes that this model uses.
    paper
        As Osipov et al. (Nat Cancer, 2024): status, and the genes of `l1_forest`.
    """
    if max_size < 1:
        raise InputError(
            f"--max-size is {max_size}. Give the largest size of each set, such as 40."
        )
    question = cohort.asked(question)
    if paper and not (question.get("endpoint") or question.get("outcome")):
        question["endpoint"] = "status"
    model = model or ("l1_forest" if paper else None)
    question["analytes"] = analyte or question.get("analytes")
    study = study_of(cohort, question, binary="binary" in kinds_named(model))
    return derive(Genes.of(study), max_size, model, paper, seed)


def score_signature(
    signature: Given,
    cohort: Cohort,
    *,
    down: GeneList | None = None,
    analyte: str | None = None,
    random: int = 1000,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> SignatureScores:
    """Test signatures against the outcome, the clinical baseline and random signatures.

    Patients that the signature is known to come from are left out. If too few remain, everyone is
    scored, and the result says that it is no validation.

    Parameters
    ----------
    signature
        A `Signature`, a GMT file, a file or list of genes, or sets by name. Sets that end in `UP`
        and `DN`, or `POOR` and `GOOD`, are also scored as one.
    down
        With one list of genes, those that count against the score.
    analyte
        The table of genes; by default the table of RNA that has most of them.
    random
        How many random signatures of the same size to draw.
    """
    if not FEWEST_DRAWS <= random <= MOST_DRAWS:
        raise InputError(f"--random is {random}. Give from {FEWEST_DRAWS} to {MOST_DRAWS:,}.")
    signatures, origins = read_signatures(signature, down)
    named = {gene for own in signatures.values() for gene in (*own.up, *own.down)}
    if not named:
        raise InputError("Every gene is both up and down, so there is nothing to score.")
    question["analytes"] = analyte or question.get("analytes")
    study, patients_are = without_seen(study_of(cohort, question, named), origins)
    return score(Genes.of(study), signatures, patients_are, random, seed, runner or Runner())
