import pytest

from tests.support.runs import Bench, Desk


@pytest.fixture(autouse=True)
def _no_hidden_options(monkeypatch):
    for name in ("PYTEST_ADDOPTS", "GOFLAGS", "GOENV", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def bench(store, folder):
    return Bench(store, folder)


@pytest.fixture
def desk(folder):
    return Desk(folder)
