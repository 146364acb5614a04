import pytest


@pytest.fixture
def team(tmp_path):
    """Its name would read as a glob and as a partition, if either reached DuckDB."""
    return tmp_path / "owner=it's [all] ours"
