import pytest

from tests.support.helper import allowing


@pytest.fixture
def helper(monkeypatch):
    with allowing(monkeypatch) as allowed:
        yield allowed
