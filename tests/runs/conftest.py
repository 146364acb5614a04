import pytest

from tests.support.runs import Bench


@pytest.fixture
def bench(store, folder, monkeypatch):
    for name in ("PYTEST_ADDOPTS", "GOFLAGS", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    return Bench(store, folder)
