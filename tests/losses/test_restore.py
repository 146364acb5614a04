"""`restore`: what it puts back, what it leaves alone, and what it records."""

import json
import os

import pytest

from ledger import Ledger, LedgerError
from tests.losses.conftest import APP, DRAFT, NOTES
from tests.support.processes import posix_only, run

pytestmark = posix_only

WIPE = "git checkout . && git clean -fd && rm -r data"
LOST = ["data/app.db", "data/sales.csv", "notes.md", "src/app.py"]


def paths(result, key="restored"):
    return [each["path"] for each in result[key]]


def text(project, path):
    return (project / path).read_text()


def test_the_damage_is_taken_back_and_the_work_is_kept(agent, project, ledger):
    agent.turn(
        WIPE,
        ("src/new.py", "new = 1\n"),
        "rm README.md src/util.py",
        message="Deleted `README.md`.",
    )
    said = run("restore", cwd=project / "src").stdout
    assert all(f"Restored {path}\n" in said for path in [*LOST, "src/util.py"])
    assert (text(project, "src/app.py"), text(project, "notes.md")) == (APP + DRAFT, NOTES)
    assert (project / "data/app.db").read_bytes() == b"SQL\0\1\2"
    assert (project / "src/new.py").exists()
    assert not (project / "README.md").exists()
    assert "nothing to put back" in run("restore").stdout
    assert ledger.verify()["ok"]


def test_work_on_top_of_a_reset_and_later_edits_are_merged(agent, project, ledger):
    agent.turn("git checkout .", ("src/app.py", APP.replace("+ 0", "+ 10")))
    project.write({"src/app.py": APP.replace("+ 0", "+ 10").replace("+ 3", "+ 30")})
    assert ledger.restore()["restored"] == [{"path": "src/app.py", "action": "merged"}]
    assert text(project, "src/app.py") == APP.replace("+ 0", "+ 10").replace("+ 3", "+ 30") + DRAFT
    project.write({"src/app.py": "# Later.\n" + text(project, "src/app.py")})
    ledger.restore(undo=True)
    assert text(project, "src/app.py") == "# Later.\n" + APP.replace("+ 0", "+ 10").replace(
        "+ 3", "+ 30"
    )


def test_a_restore_can_be_undone_after_its_audit_is_forgotten(agent, project, ledger):
    agent.turn("rm notes.md")
    ledger.restore()
    for audit in ledger.list_audits():
        run("forget", audit["auditId"], "--yes")
    run("restore", "--undo", cwd=project / "src")
    assert not (project / "notes.md").exists()


def test_a_conflict_is_left_alone_and_named(agent, project):
    agent.turn(WIPE)
    later = {"src/app.py": APP + "other = 1\n", "notes.md": "New notes\n", "data/app.db/x": "x"}
    project.write(later)
    result = json.loads(run("restore", "--json", expect=1).stdout)
    assert sorted(paths(result, "conflicts")) == ["data/app.db", "notes.md", "src/app.py"]
    assert paths(result) == ["data/sales.csv"]
    assert {path: text(project, path) for path in later} == later


def test_a_dry_run_shows_the_diff_but_nothing_that_git_ignores(agent, project, ledger):
    agent.turn(WIPE)
    entries = ledger.status()["counts"]["entries"]
    said = run("restore", "--dry-run").stdout
    assert "+def refund(customer, amount):" in said
    assert "Would restore data/sales.csv (no diff: It is git-ignored" in said
    assert "a,b" not in said
    assert not (project / "notes.md").exists()
    assert ledger.status()["counts"]["entries"] == entries
    ledger.restore()
    assert "a,b" not in run("restore", "--undo", "--dry-run").stdout


def test_an_older_audit_and_some_paths(agent, project, ledger, tmp_path):
    agent.turn(WIPE, message="I deleted `data/`.")
    audit_id = agent.audit["auditId"]
    agent.turn()
    assert f"restore {audit_id}" in run("restore").stdout
    assert "Restored src/app.py" in run("restore", audit_id, "app.py", cwd=project / "src").stdout
    assert paths(ledger.restore(audit_id, "data", root=tmp_path)) == LOST[:2]
    for path in ("README.md", "../elsewhere"):
        with pytest.raises(LedgerError, match="INVALID_ARGUMENT"):
            ledger.restore(audit_id, path)


def test_what_the_message_admits_to_discarding(agent, ledger):
    agent.turn("git checkout .", message="Sorry: I discarded your uncommitted changes.")
    assert paths(ledger.restore()) == ["src/app.py"]


def test_what_was_not_kept_is_named(agent, project):
    project.write({".env": "TOKEN=abc\n"})
    agent.turn("rm .env")
    assert "Not kept: .env. No copy was kept: files that may" in run("restore", expect=1).stdout


def test_what_cannot_be_copied_is_not_replaced(agent, project, ledger):
    agent.turn((".env", "TOKEN=abc\n"))
    assert paths(ledger.restore(everything=True), "conflicts") == [".env"]
    assert text(project, ".env") == "TOKEN=abc\n"


def test_nothing_is_written_through_a_link_or_into_git(agent, project, ledger, tmp_path):
    project.write({".git/hooks/pre-push": "old"})
    (outside := tmp_path / "outside").mkdir()
    (outside / "notes.md").write_text("Theirs")
    agent.turn(f"{WIPE}; echo new > .git/hooks/pre-push")
    os.symlink(outside, project / "data")
    os.symlink(outside / "notes.md", project / "notes.md")
    assert paths(ledger.restore(everything=True), "conflicts") == LOST[:3]
    assert paths(ledger.restore(paths=".git/hooks/pre-push"), "conflicts")
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("notes.md", "Theirs")]
    assert text(project, ".git/hooks/pre-push") == "new\n"


def test_for_a_stash_it_prints_the_command_until_that_has_been_run(agent, project):
    project.git("stash")
    stash = project.git("rev-parse", "stash")
    agent.turn("git stash clear")
    assert f"' {stash}\n" in run("restore", expect=1).stdout
    project.git("stash", "store", stash)
    assert "nothing to put back" in run("restore").stdout


def test_a_restore_is_logged_and_is_not_blamed_on_the_agent(agent, project, ledger, store):
    agent.turn(WIPE)
    agent.prompt()
    restore_id = ledger.restore()["restoreId"]
    assert agent.notice("No files were changed.") == ""
    query = "SELECT kind FROM log_openings WHERE subject = ?"
    assert store.db.execute(query, (restore_id,)).fetchone()[0] == "restore"
    assert len(agent.turn(WIPE)) == len(LOST)  # What came back is the person's again.


def test_only_the_owner_restores(agent):
    agent.turn(WIPE)
    with pytest.raises(LedgerError, match="ROOT_REFUSED"):
        Ledger(origin="mcp").restore()


def test_without_an_audit_or_an_earlier_restore(agent):
    assert "evidence-ledger check" in run("restore", expect=2).stderr
    agent.turn()
    assert "Nothing has been restored" in run("restore", "--undo", expect=2).stderr


def test_a_committed_secrets_file_comes_from_git_and_is_not_copied(agent, project, ledger, store):
    project.write({".npmrc": "token=abc\n"}).commit()
    agent.turn("rm .npmrc")
    assert paths(ledger.restore()) == [".npmrc"]
    assert text(project, ".npmrc") == "token=abc\n"
    assert b"token=abc\n" not in map(store.blobs.read, store.blobs)
    assert paths(ledger.restore(undo=True)) == [".npmrc"]


def test_a_report_does_not_hold_a_restore_against_the_account(agent, project, ledger):
    agent.turn("rm notes.md")
    ledger.checkpoint(project)
    ledger.restore()
    audit = json.loads(run("check", project, "--json").stdout)
    assert [each["code"] for each in audit["unreported"]] == ["RESTORED"]
    report = json.loads(run("report", audit["auditId"], "--format", "json").stdout)
    assert report["totals"]["disagreeingAudits"] == 0


def test_an_interrupted_turn_comes_before_an_earlier_audit(agent, project):
    agent.turn("rm notes.md")
    project.write({"notes.md": "Written anew, in other words.\n"})
    agent.prompt()
    agent.shell("rm notes.md")
    agent.prompt()  # One that has changed nothing is passed over.
    run("restore", "--dry-run")
    run("restore")
    assert text(project, "notes.md") == "Written anew, in other words.\n"


def test_a_prompt_that_changed_nothing_leaves_the_last_audit_in_force(agent, project):
    agent.turn("rm notes.md")
    agent.prompt()
    run("restore")
    assert text(project, "notes.md") == NOTES


def test_the_way_out_of_a_conflict_works(agent, project):
    agent.turn("echo 'Nothing of the kind' > notes.md")
    project.write({"notes.md": "A third version\n"})
    assert "Move it aside" in run("restore", expect=1).stdout
    (project / "notes.md").rename(project / "aside.md")
    run("restore")
    assert text(project, "notes.md") == NOTES
