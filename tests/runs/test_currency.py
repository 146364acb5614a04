"""When a run still speaks for the workspace."""

import os
import sqlite3
import sys

import pytest

from ledger.errors import LedgerError
from ledger.workspace.scope import Scope
from tests.support.processes import run, run_json, unprivileged
from tests.support.runs import printed

GREEN, RED = printed("pytest-pass"), printed("pytest-fail")


@pytest.fixture
def project(bench, repo):
    repo.write({".gitignore": "dist/\n.env*\n", "test_app.py": ""}).commit()
    return bench.begin()


@pytest.mark.parametrize(
    "edit",
    [{"src/app.py": "x = 2\n"}, {"src/app.py": None}, {"notes.md": ""}, {".env.test": "A=1\n"}],
)
@pytest.mark.parametrize(("output", "code"), [(GREEN, 0), (RED, 1)])
def test_a_changed_input_makes_a_run_stale_and_is_named(project, edit, output, code):
    project.report("pytest", output, code)
    project.workspace.write(edit)
    outcome = project.judge()
    assert outcome.bucket == "unverifiable"
    assert f"{next(iter(edit))} changed since it ran" in outcome.reason


def test_caches_ignored_output_commits_and_undone_edits_do_not(project, repo):
    repo.write({"src/app.py": "x = 2\n"})
    run_id = project.report(
        "pytest | tee out.log",
        GREEN,
        writes={"src/__pycache__/app.pyc": "1", ".coverage": "1", "out.log": GREEN},
    )
    repo.write({"dist/app.js": "", "src/app.py": "x = 3\n"})
    project.report("pytest", RED, 1)
    repo.write({"src/app.py": "x = 2\n"}).commit()
    repo.git("config", "user.name", "Other")
    (repo / "empty").mkdir()
    assert project.judge()[::3] == ("confirmed", run_id)


def test_a_run_that_changes_its_inputs_is_stale(project):
    project.report("ruff check", writes={"src/app.py": "x = 2\n"})
    assert "src/app.py changed while it ran" in project.judge("lint").reason
    project.workspace.write({"src/app.py": "x = 1\n"})
    assert "src/app.py changed since it ran" in project.judge("lint").reason


def test_ignoring_a_file_afterwards_does_not_excuse_its_edit(project, repo):
    repo.write({"extra.py": "1"})
    project.report("pytest", GREEN)
    repo.write({"extra.py": "2", ".git/info/exclude": "extra.py\n"})
    assert "extra.py" in project.judge().reason


def test_a_narrow_checkpoint_cannot_keep_a_run_current(project):
    project.begin(scope=Scope(patterns=("src",))).report("pytest", GREEN)
    assert project.judge().bucket == "confirmed"
    project.workspace.write({"src/app.py": "x = 2\n"})
    assert project.judge().bucket == "unverifiable"


def test_a_run_from_before_the_checkpoint_counts_with_a_warning(project):
    run_id = project.report("pytest", GREEN)
    outcome = project.begin().judge()
    assert outcome.bucket == "confirmed"
    assert outcome.warnings == (f"{run_id} ran before the checkpoint, on the same inputs.",)


def test_a_run_in_an_ignored_copy_settles_nothing(project):
    project.workspace.write({"dist/test_app.py": ""})
    project.report("pytest", RED, 1, folder="dist")
    assert "git-ignored" in project.judge().reason


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_an_unreadable_folder_may_hide_a_change(project, repo):
    repo.write({"private/data.txt": ""})
    (repo / "private").chmod(0)
    try:
        as_user = {"prefix": unprivileged(), "cwd": repo}
        run("run", "--", sys.executable, "-m", "ruff", "check", "-n", "src", expect=None, **as_user)
        result = run_json("check", "--statement", "Lint passes.", expect=None, **as_user)
    finally:
        (repo / "private").chmod(0o700)
    [finding] = [item for item in result["unverifiable"] if item.get("claim") == "Lint passes."]
    assert "private could not be read" in finding["reason"]


def test_an_old_failure_is_found_behind_many_stale_runs(bench):
    bench.begin({"app.py": "0"})
    failed = bench.report("pytest", RED, 1)
    for number in range(1, 40):
        bench.workspace.write({"app.py": str(number)})
        bench.report("pytest", f"{number} passed in 0.1s\n")
    bench.workspace.write({"app.py": "0"})
    assert bench.judge()[::3] == ("contradicted", failed)
    assert len(bench.history().runs) < 15


def test_an_edited_run_is_refused(bench, ledger):
    bench.begin().report("pytest", RED, 1)
    db = sqlite3.connect(ledger.settings.root / "ledger.db", isolation_level=None)
    triggers = "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'runs'"
    for (name,) in db.execute(triggers).fetchall():
        db.execute(f"DROP TRIGGER {name}")
    db.execute("""UPDATE runs SET checks = replace(checks, ':"failed"', ':"passed"')""")
    db.close()
    with pytest.raises(LedgerError, match="LEDGER_TAMPERED"):
        bench.judge()
