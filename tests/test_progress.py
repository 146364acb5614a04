"""Whatever a progress callback raises, and whenever, cancels the work and reaches the caller."""

import io
from itertools import count

import pytest

from ledger import Ledger
from tests.support.upkeep import column

OPERATIONS = {
    "checkpoint": lambda ledger, repo: ledger.checkpoint(repo),
    "check": lambda ledger, repo: ledger.check_claims(repo, "latest", "new.txt", rehash=True),
    "verify": lambda ledger, _: ledger.verify(),
    "backup": lambda ledger, _: ledger.backup("copy"),
    "export": lambda ledger, _: ledger.export_report("all", "bundle", io.BytesIO()),
    "query": lambda ledger, _: ledger.query_ledger("SELECT 1"),
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("kind", [TimeoutError, ValueError])
def test_it_cancels_at_every_step(ledger, repo, name, kind):
    ledger.checkpoint(repo.write({"kept.txt": "kept"}))
    repo.write({"new.txt": "new"})
    error, raised_at = kind("enough"), None

    def progress(*_):
        nonlocal raised_at
        if next(calls) == step:
            raised_at = step
            raise error

    for step in count():
        calls, caught = count(), None
        try:
            OPERATIONS[name](Ledger(progress=progress), repo)
        except kind as escaped:
            caught = escaped
        if raised_at != step:
            break
        assert caught is error
        assert column(ledger, "SELECT 1 FROM audits UNION SELECT 1 FROM exports") == []
        assert len(column(ledger, "SELECT 1 FROM checkpoints WHERE kind = 'requested'")) == 1
    assert step > 0
    assert column(ledger, "SELECT path FROM file_versions WHERE unseen <> 'ignored'") == []
