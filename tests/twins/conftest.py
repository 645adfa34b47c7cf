import pytest

import moltwin as mt
from tests.conftest import cohort_of, planted_tables


@pytest.fixture(scope="session")
def everyone():
    return cohort_of(planted_tables(140))


@pytest.fixture(scope="session")
def training(everyone):
    return everyone.take(everyone.patients[20:])


@pytest.fixture(scope="session")
def model(training):
    return mt.fit(training)


@pytest.fixture
def store(tmp_path):
    return mt.TwinStore(tmp_path / "workspace")


@pytest.fixture
def filled(store, everyone, model):
    """P000 to P019 are new to the model, and the first ten lack protein."""
    store.load_model(model, "os")
    store.import_cohort(everyone)
    return store
