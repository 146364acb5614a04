import pytest

from tests.support.reports import set_time
from tests.support.web import site
from tests.support.web_view import fill, viewing

__all__ = ["set_time", "site"]


@pytest.fixture
def view(site, ledger):
    with viewing(ledger) as reader:
        yield reader


@pytest.fixture
def story(site, ledger, folder):
    return fill(ledger, folder, site)
