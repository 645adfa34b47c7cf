import pytest

import moltwin as mt
from tests.conftest import cohort_of, planted_tables


@pytest.fixture(scope="package")
def model():
    return mt.fit(cohort_of(planted_tables(120)))


@pytest.fixture(scope="package")
def rna_model():
    return mt.fit(cohort_of(planted_tables(120)), analytes="rna")


@pytest.fixture
def fresh():
    """Other patients, whose ids are those of the training patients."""
    return planted_tables(200, seed=1)
