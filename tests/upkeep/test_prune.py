import random
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from ledger import LedgerError, clock
from ledger.upkeep.prune import cutoff
from ledger.workspace import observe
from ledger.workspace.git.state import GitState
from ledger.workspace.manifest import Entry
from ledger.workspace.scan import Scan
from ledger.workspace.scope import Scope
from tests.support.processes import run, run_json
from tests.support.upkeep import column, files_holding

FILES = "SELECT checkpoint_id || path || ifnull(sha256, '') FROM checkpoint_entries"


def moment():
    """A time after all that was recorded so far, and before all that follows."""
    time.sleep(0.002)
    return clock.now()


def test_everything_old_goes_but_sources(full):
    head = full.head()["head"]
    preview = full.prune("0d", dry_run=True)
    result = full.prune(preview["before"])
    assert result == preview | {"removalId": result["removalId"], "compacted": True}
    for table in ("checkpoints", "audits", "runs", "file_versions", "git_listings", "chains"):
        assert column(full, f"SELECT count(*) FROM {table}") == [0]
    blobs = [path.name for path in full.settings.root.glob("blobs/*/*")]
    assert blobs == column(full, "SELECT sha256 FROM artifacts") != []
    assert files_holding(full.settings.root, "test_tides") == []
    assert full.verify(head=head)["problems"] == []


def test_the_disk_is_given_back(ledger, folder):
    database = ledger.settings.root / "ledger.db"
    ledger.checkpoint(folder.write({f"{number:0200}": "" for number in range(1000)}))
    size = database.stat().st_size
    ledger.prune(moment())
    assert database.stat().st_size < size / 2


def test_latest_does_not_fall_back_to_an_earlier_checkpoint_that_an_audit_keeps(ledger, folder):
    first = ledger.checkpoint(folder)["checkpointId"]
    ledger.checkpoint(folder.write({"a.txt": "Draft"}))
    ledger.checkpoint(folder.write({"a.txt": "Earlier work"}))
    before = moment()
    ledger.check_claims(folder, first, "a.txt")
    assert ledger.prune(before)["facts"]
    assert ledger.check_claims(folder, "latest", "a.txt")["counts"]["contradicted"] == 1


def test_nothing_to_erase_logs_nothing(full):
    head = full.head()
    assert "removalId" not in full.prune("1d")
    assert full.head() == head


@pytest.mark.parametrize("seed", range(3))
def test_what_remains_reads_as_it_did(ledger, folder, seed):
    chance, taken, audits, moments = random.Random(seed), [], [], []
    for _ in range(10):
        name = f"d{chance.randrange(2)}/f{chance.randrange(3)}"
        delete = (folder / name).exists() and chance.random() < 0.4
        folder.write({name: None if delete else str(chance.randrange(3))})
        taken.append(ledger.checkpoint(folder)["checkpointId"])
        if chance.random() < 0.4:
            audits.append(ledger.check_claims(folder, chance.choice(taken), name))
        moments.append(moment())
    files = column(ledger, FILES)
    for before in (moments[3], moments[7]):
        assert ledger.prune(before)["facts"]
        left = tuple(column(ledger, "SELECT checkpoint_id FROM checkpoints"))
        assert sorted(column(ledger, FILES)) == sorted(f for f in files if f.startswith(left))
        for audit in (audit for audit in audits if audit["to"] >= before):
            assert ledger.claims_audit(audit["auditId"]) == audit
        assert ledger.verify()["problems"] == []
    assert ledger.evidence_since(folder, taken[-1])["changes"] == []


def test_old_text_stays_while_a_remaining_checkpoint_needs_it(ledger, repo):
    ledger.checkpoint(repo.write({"stays.txt": "still wanted\n", "goes.txt": "superseded\n"}))
    before = moment()
    baseline = ledger.checkpoint(repo.write({"goes.txt": None}))["checkpointId"]
    assert ledger.prune(before)["blobs"] == 1
    assert files_holding(ledger.settings.root, "superseded") == []
    repo.write({"stays.txt": "edited\n"})
    assert "-still wanted" in ledger.file_diff(repo, baseline, "stays.txt")["diff"]


def test_a_recent_audit_keeps_its_baseline_and_the_runs_since(ledger, folder):
    run("run", "--", sys.executable, "-c", "print('ear' + 'lier')", cwd=folder)
    baseline = ledger.checkpoint(folder)["checkpointId"]
    run("run", "--", sys.executable, "-c", "print('la' + 'ter on')", cwd=folder)
    before = moment()
    ledger.check_claims(folder, baseline)
    result = ledger.prune(before)
    assert result["facts"]["run"] == 1
    assert result["keptBecauseCited"] > 1
    assert files_holding(ledger.settings.root / "blobs", "earlier") == []
    assert files_holding(ledger.settings.root / "blobs", "later on")
    assert ledger.verify()["ok"]


def test_a_scan_is_right_after_the_head_of_its_chain_was_pruned(ledger, store, folder):
    """An import puts an old checkpoint after a newer one."""
    baseline = ledger.checkpoint(folder.write({"a": "1", "b": "2"}))["checkpointId"]
    seen = Scan.of_entries(1, [Entry("a", "file", "0" * 64, 1, 0), Entry("", "directory")])
    trigger = observe.Trigger("imported", "import")
    with store.write():
        root = str(folder.path.resolve())
        observe.record(store, "old", root, Scope(), trigger, "2001-01-01", seen, GitState())
    assert ledger.prune("1y")["facts"] == {"checkpoint": 1}
    assert ledger.evidence_since(folder, baseline)["changes"] == []
    assert ledger.verify()["problems"] == []


def test_it_clears_what_killed_processes_left(ledger, store):
    with store.staging() as stage:
        stage.add([b"published, and never cited"])
        with store.write(stage):
            pass
    (store.root / "tmp" / "ledger-stage-dead").mkdir()
    assert "no record cites: 1" in ledger.verify()["caveats"][0]
    assert ledger.prune("1y")["blobs"] == 1
    assert not [*store.blobs, *(store.root / "tmp").iterdir()]


@pytest.mark.parametrize(
    ("text", "days"), [("90d", 90), ("90", 90), (" 2 Weeks", 14), ("36h", 1.5), ("1y", 365)]
)
def test_ages_are_read(text, days):
    age = datetime.now(UTC) - datetime.fromisoformat(cutoff(text))
    assert abs(age - timedelta(days=days)) < timedelta(minutes=30)


@pytest.mark.parametrize("text", ["", "6m", "-1d", "soon", "9999-01-01", "9" * 30, "01/02/2024"])
def test_an_unclear_age_is_refused(text):
    with pytest.raises(LedgerError, match="INVALID_ARGUMENT"):
        cutoff(text)


def test_the_command_erases_nothing_unasked(ledger, folder):
    ledger.checkpoint(folder)
    assert "This would erase 1 checkpoint" in run("prune", "--older-than", "0", expect=2).stderr
    assert "removalId" not in run_json("prune", "--older-than", "0", "--dry-run", "--yes")
    assert "Erased 1 checkpoint" in run("prune", "--older-than", "0", input="y\n").stdout


def test_order_comes_from_the_log_when_the_clock_was_set_back(ledger, folder, monkeypatch):
    first = ledger.checkpoint(folder.write({"app.py": "1"}))["checkpointId"]
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: "2021-01-01T00:00:00.000Z")
        second = ledger.checkpoint(folder.write({"app.py": "2"}))["checkpointId"]
    assert [each["id"] for each in ledger.list_checkpoints(folder)["checkpoints"]] == [
        second,
        first,
    ]
    assert ledger.prune("1d")["facts"] == {}
    assert ledger.check_claims(folder, "latest", "app.py")["counts"]["contradicted"] == 1


def test_a_clock_that_once_ran_ahead_does_not_stop_pruning(ledger, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: "2999-01-01T00:00:00.000Z")
        ledger.checkpoint(folder)
    assert ledger.prune(moment())["facts"] == {}
    ledger.checkpoint(folder)
    assert ledger.prune(moment())["facts"] == {"checkpoint": 2}
