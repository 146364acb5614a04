import pytest


@pytest.fixture
def quick_creation():
    """Off, since these tests are about how a ledger is made."""
