import pytest

from ledger.helper.channel import IS_SUPPORTED
from tests.support.helper import allowing

collect_ignore_glob = [] if IS_SUPPORTED else ["test_*.py"]  # They cannot even be imported there.


@pytest.fixture
def helper(monkeypatch):
    with allowing(monkeypatch) as allowed:
        yield allowed
