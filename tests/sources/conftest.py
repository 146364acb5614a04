import pytest

from ledger import Ledger
from tests.support.web import site

__all__ = ["site"]


@pytest.fixture
def ledger(site):
    return Ledger()


@pytest.fixture
def rows(store):
    """The rows of a query, as tuples."""
    return lambda sql: [tuple(row) for row in store.db.execute(sql)]
