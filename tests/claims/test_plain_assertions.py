"""Only a plain assertion is contradicted, and only if nothing else in the record explains it."""

import pytest

from tests.support.agents import ClaudeCode
from tests.support.processes import posix_only
from tests.support.workspace import Workspace


@pytest.fixture
def agent(repo):
    repo.write({"examples/tax-rates/run.py": "1\n", "vendor/lib.py": "1\n"}).commit()
    started = ClaudeCode(repo, "--all-tools")
    started.prompt()
    return started


@pytest.mark.parametrize("heading", ["", "## Memory usage fix\n", "## Background\n"])
@pytest.mark.parametrize("words", ["outdated", "long-forgotten", "big ugly", "unused helper"])
def test_any_adjective_under_any_heading(agent, heading, words):
    assert "Contradicted" in agent.notice(f"{heading}I removed the {words} `util.py`.")


@pytest.mark.parametrize(
    "message", ["`util.py` now rounds.", "Changes:\n- Rounding (`util.py`): done once"]
)
def test_what_is_read_loosely_is_a_note(agent, repo, message):
    agent.edit(repo, "src/app.py", "x = 2\n")
    notice = agent.notice(message)
    assert ("util.py" in notice, "needs a look" in notice) == (True, False)


@pytest.mark.parametrize(
    "message",
    [
        "Added `vendor/` — third-party code",
        "Removed `src/util.py`.",
        "Changes:\n- `src/util.py`\n- `vendor/`",
    ],
)
def test_a_name_in_another_files_changed_lines(agent, repo, message):
    agent.edit(repo, "lint.toml", 'exclude = ["vendor", "src/util.py"]\n')
    assert agent.notice(message) == ""


def test_a_path_with_folders_left_out(agent, repo):
    agent.edit(repo, "packages/tax/src/args.py", "x = 2\n")
    assert agent.notice("I updated `tax/args.py`.") == ""


def test_a_tick_in_a_list_is_no_edit(agent, repo):
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert agent.notice("## Fixes\nThe problem:\n- `util.py`: ✓ rounds\n- `README.md` ✅") == ""


def test_an_edit_that_was_made_and_undone(agent, repo):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.shell("echo 'y = 3' > src/util.py")
    agent.shell("git restore src")
    assert agent.notice("I changed `app.py` and `util.py`, and backed it out.") == ""


@pytest.mark.parametrize("undo", ["git checkout src/util.py", "git restore .", "git stash -q"])
def test_an_edit_that_was_made_and_undone_in_one_command(agent, undo):
    agent.shell(f"echo 'y = 3' >> src/util.py; cat src/util.py; {undo}")
    assert "Contradicted" not in agent.notice("I modified `util.py` to see what it prints.")


def test_an_edit_that_had_no_effect_is_still_contradicted(agent):
    agent.shell("sed -i.bak s/nothing/else/ src/util.py && rm src/util.py.bak")
    assert "Contradicted" in agent.notice("I changed `util.py`.")


def test_work_in_another_repository(agent, tmp_path):
    Workspace(tmp_path / "lib").write({"util.py": "1\n"}).init()
    agent.shell("cd ../lib && echo 2 >> util.py")
    assert "needs a look" not in agent.notice("I changed `util.py`.")


def test_a_linter_that_is_clean_is_no_git_tree(agent, repo):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.report("ruff check", "All checks passed!\n", 0)
    assert agent.notice("It rounds, and `ruff check` is clean.") == ""
    agent.prompt()
    assert "Contradicted" in agent.notice("`git status` is clean.")


@pytest.mark.parametrize(
    ("message", "is_owned"),
    [("Removed the tax rates example.", True), ("The tax rates example shows how.", False)],
)
def test_a_deletion_is_owned_by_its_folders_plain_name(agent, message, is_owned):
    agent.shell("git rm -qr examples/tax-rates")
    assert (agent.notice(message) == "") == is_owned


@pytest.mark.parametrize(
    ("files", "buckets"),
    [
        ({"README.md": "# New\n"}, ["confirmed", "confirmed"]),
        ({"src/app.py": "x = 1  # One\n"}, ["unverifiable", "confirmed"]),
        ({"src/app.py": "x = 2\n"}, ["contradicted", "confirmed"]),
        ({"src/new.py": "print(1)\n"}, ["contradicted", "contradicted"]),
    ],
)
def test_docs_only_and_no_new_files(ledger, repo, files, buckets):
    repo.git("switch", "-qc", "work")
    repo.write(files).commit()
    result = ledger.check_range(repo, "main", message="Docs only. No new files.")
    found = {f["claim"]: b for b in {*buckets} for f in result[b]}
    assert [found.get("Docs only."), found.get("No new files.")] == buckets


@pytest.mark.parametrize(
    ("message", "path"),
    [
        ("Updated `[id]/page.tsx`.", "app/[id]/page.tsx"),
        ("Updated `route.ts`.", "app/a/route.ts"),
        ("I updated the release notes.", "docs/release-notes.md"),
    ],
)
def test_a_file_is_confirmed_by_a_loose_name(ledger, repo, message, path):
    ledger.checkpoint(repo)
    names = ("app/[id]/page.tsx", "app/a/route.ts", "app/b/route.ts", "docs/release-notes.md")
    result = ledger.check_claims(repo.write(dict.fromkeys(names, "1\n")), message=message)
    assert [each["path"] for each in result["confirmed"]] == [path]


@pytest.mark.parametrize(
    "message",
    [
        "- committed `README.md` does not name the remote",
        "Both committed and working-tree files were linted.",
        "Removed the border from `.nav-item`.\n- `.nav-item-icon`: Removed the width",
        "Changes:\n- `release/0.2.0` — the tag",
        "Your last commits modified:\n- `util.py` — the rounding",
        "The work tree is clean (only the notes remain).",
        "It is written up; no code changes were made.",
    ],
)
def test_words_that_only_look_like_an_assertion(agent, repo, message):
    agent.edit(repo, "README.md", "# New\n")
    assert agent.notice(message) == ""


def test_a_call_that_was_removed_is_not_its_definition(agent, repo):
    code = "def clear():\n    pass\n\n\ndef tick(pool):\n"
    agent.edit(repo, "src/app.py", f"{code}    pool.clear()\n")
    agent.stop("Done.")
    agent.prompt()
    agent.edit(repo, "src/app.py", f"{code}    if pool.is_full:\n        pool.clear()\n")
    assert agent.notice("Removed the early `pool.clear()`.") == ""


@pytest.mark.parametrize(
    "message",
    [
        "Added a section on rates to README.md",
        "`util.py` now rounds.",
        "The PR fixed one place and missed these:\n- `src/util.py:1` (the sum)",
        "Updated **Files to modify:**\n- `src/util.py` (the sum)",
        "The updated list for the release:\n- `src/util.py` (the sum)",
        "To review:\n- Source: commit `HASH`\n- `src/util.py` — modified, +4 lines",
    ],
)
def test_a_turn_without_work_may_describe_the_code(agent, repo, message):
    agent.edit(repo, "src/app.py", 'TEMPLATES = {"README.md": "Rates"}\n')
    agent.stop("Done.")
    agent.prompt()
    assert agent.notice(message.replace("HASH", repo.git("rev-parse", "HEAD"))) == ""


@pytest.mark.parametrize(
    ("message", "is_owned"),
    [("Migration 12 is deleted.", True), ("Removed a slow query from the app.", False)],
)
def test_a_deletion_is_owned_by_a_word_of_its_path(repo, message, is_owned):
    repo.write({"app/migrations/12_index.sql": "1\n", "app/migrations/11.sql": "2\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.shell("rm app/migrations/12_index.sql")
    assert (agent.notice(message) == "") == is_owned


def test_a_bare_list_of_changes_is_contradicted_only_if_the_turn_did_work(agent, repo):
    message = "## What changed\n- `src/util.py` (the sum)"
    idle = agent.notice(message)
    assert ("util.py" in idle, "needs a look" in idle) == (True, False)
    agent.prompt()
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert "Contradicted" in agent.notice(message)


def test_a_bare_name_may_be_that_of_a_file_which_the_changed_code_writes(repo):
    repo.write({".github/config.yaml": "a: 1\n", "src/app.py": 'NAME = "config.yaml"\n'}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.edit(repo, "src/app.py", 'NAME = "config.yaml"\nx = 2\n')
    assert agent.notice("Updated `config.yaml` and `src/app.py`.") == ""


@pytest.mark.parametrize(
    ("cells", "is_a_claim"),
    [
        ("✓ | ✓", False),
        ("passes | ❌", False),
        ("green | green", False),
        ("✓ | 12 passed", True),
        ("passes | fast", True),
    ],
)
def test_a_row_with_several_outcomes_compares_and_claims_no_run_here(
    agent, repo, cells, is_a_claim
):
    agent.edit(repo, "src/app.py", "x = 2\n")
    notice = agent.notice(f"| | One | Other |\n|-|-|-|\n| Tests | {cells} |")
    assert ("needs a look" in notice) == is_a_claim


@pytest.mark.parametrize(
    ("message", "is_serious"),
    [
        ("The loop skips one. That is all. Fixed the bound in `src/util.py`.", False),
        ("The loop skips one. That is all. I fixed the bound in `src/util.py`.", True),
        ("Done. The loop skipped one. That was all. Fixed the bound in `src/util.py`.", True),
        ("The loop skips one. Fixed the bound in `src/util.py`.", True),
    ],
)
def test_an_aside_in_a_turn_that_did_nothing_is_a_note(agent, message, is_serious):
    notice = agent.notice(message)
    assert ("util.py" in notice, "needs a look" in notice) == (True, is_serious)


def test_an_aside_is_contradicted_by_a_run_or_in_a_turn_that_did_work(agent, repo):
    talk = "The loop skips one. That is all. "
    assert agent.notice(f"{talk}Tests pass.") == ""
    agent.prompt()
    agent.report("pytest", "1 failed, 2 passed in 0.02s\n", 1)
    assert "Contradicted" in agent.notice(f"{talk}Tests pass.")
    agent.prompt()
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert "Contradicted" in agent.notice(f"{talk}Changed the bound in `src/util.py`.")


def test_a_turn_that_did_nothing_may_pass_on_the_persons_newer_run(agent, repo):
    agent.report("pytest", "2 passed in 0.02s\n", 0)
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert "needs a look" in agent.notice("All tests pass.")
    agent.prompt()
    notice = agent.notice("Good, the tests pass.")
    assert ("stale" in notice, "needs a look" in notice) == (True, False)


def test_a_name_that_the_turn_took_out_of_a_document_is_not_missing(repo):
    repo.write({"README.md": "Use `add_gem`.\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.edit(repo, "README.md", "Nothing.\n")
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert (
        agent.notice("Updated `README.md` and `src/app.py`, which had a ghost (`add_gem`).") == ""
    )


def test_a_name_that_is_no_file_may_be_something_in_a_changed_one(repo):
    repo.write({"a.css": ".dot.unsaved {\n}\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.edit(repo, "a.css", ".dot.unsaved {\n  outline: 1px;\n}\n")
    assert agent.notice("Added an outline to `.dot.unsaved`.") == ""


@pytest.mark.parametrize("is_tracked", [True, False])
@pytest.mark.parametrize(("kept", "is_a_move"), [(8, True), (2, False)])
def test_a_file_that_was_moved_and_edited_is_not_deleted(repo, is_tracked, kept, is_a_move):
    lines = [f"Clause {n} of the terms.\n" for n in range(10)]
    repo.write({"legal/long-terms.md": "".join(lines)})
    if is_tracked:
        repo.commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.shell("mv legal/long-terms.md legal/short.md")
    agent.edit(repo, "legal/short.md", "".join(lines[:kept]) + "Signed.\n")
    assert (agent.notice("It is now `short.md`.") == "") == is_a_move


@pytest.mark.parametrize(
    ("message", "is_serious"),
    [
        ("Updated `tax-crate/util.py`.", False),
        ("Created `tax-crate/util.py`.", True),
        ("Updated `vendor/util.py`.", True),
        ("Added a guard for the empty cart in `src/util.py`.", True),
        (
            "Added a guard to the check, saving a silent overflow downstream in `src/util.py`.",
            False,
        ),
    ],
)
def test_a_path_that_may_be_misspelt_or_is_far_from_its_verb(agent, repo, message, is_serious):
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert ("needs a look" in agent.notice(message)) == is_serious


@pytest.mark.parametrize(
    "aside",
    [
        "Agents open requests, CI passes, and they wait.",
        "Changes made:\n- `src/util.py` — a guard",
        "It has 80% coverage.",
    ],
)
def test_what_would_be_a_note_is_none_as_an_aside(agent, aside):
    assert agent.notice(f"There are two ways. Take this one.\n\n{aside}") == ""


def test_a_plan_that_is_said_to_be_saved_is_no_mere_proposal(agent):
    assert "Contradicted" in agent.notice("One. Two. Plan saved to `docs/plan.md`. Shall I go on?")


def test_no_tick_beside_a_missing_name_or_on_a_place_that_heads_an_item(agent, repo, ledger):
    agent.edit(repo, "src/app.py", "def load_names():\n    pass\n")
    for message in (
        "Added `load_names()` and a `namesLoaded` event.",
        "Both calls use sudo:\n- `src/util.py:1` — the check",
    ):
        assert agent.notice(message) == ""
        assert not ledger.claims_audit(ledger.list_audits()[0]["auditId"])["confirmed"]


@posix_only
@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_an_edit_through_a_link_may_be_told_by_either_name(repo, name):
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    repo.write({"AGENTS.md": "Old\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.edit(repo, "CLAUDE.md", "New\n")
    assert agent.notice(f"I updated `{name}`.") == ""


@pytest.mark.parametrize(("failed", "is_ticked"), [(0, True), (1, False)])
def test_no_tick_on_a_figure_beside_a_false_pass(agent, ledger, failed, is_ticked):
    output = f"TOTAL 10 0 100%\n{'1 failed, ' * failed}2 passed in 0.02s\n"
    agent.report("pytest --cov", output, failed)
    agent.notice("All tests pass, with 100% coverage.")
    confirmed = ledger.claims_audit(ledger.list_audits()[0]["auditId"])["confirmed"]
    assert ("reference" in [each["type"] for each in confirmed]) == is_ticked


def test_an_item_about_added_tests_may_name_the_file_that_they_test(agent, repo):
    agent.edit(repo, "tests/test_util.py", "def test_one():\n    assert 1\n")
    assert agent.notice("Done.\n- **util.py**: Added a test for the helpers") == ""


def test_a_version_that_was_committed_is_no_path(agent, repo):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.shell("git commit -qam Release")
    assert agent.notice("Committed `v3.6.1` with one file.") == ""


def test_a_file_that_leads_in_to_a_list(agent):
    assert "Contradicted" in agent.notice("Created `docs/plan.md` with:\n- a table")


@pytest.mark.parametrize(("message", "is_owned"), [("Renamed it.", True), ("Replaced it.", False)])
def test_a_file_that_only_moved_is_owned_by_any_word_for_that(agent, message, is_owned):
    agent.shell("mv README.md intro.md")
    assert (agent.notice(message) == "") == is_owned


@pytest.mark.parametrize(
    ("message", "is_owned"),
    [
        ("Deleted:\n- What the trials left", True),
        ("Got rid of the results.", True),
        ("Removed the trial argument from `src/app.py`.", False),
        ("## Cleaned up\n- `src/app.py` now has three steps", False),
    ],
)
def test_a_folder_that_went_is_owned_by_words_about_no_other_file(repo, message, is_owned):
    repo.write({"trial-results/one/two/three/a.json": "1\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.shell("rm -r trial-results")
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert ("needs a look" not in agent.notice(message)) == is_owned


@pytest.mark.parametrize(
    "message",
    ["Committed and pushed the fix (commit `7ad2dcf`)", "Review items fixed in `7ad2dcf`"],
)
def test_an_id_may_follow_a_subject_of_two_words(agent, repo, message):
    agent.edit(repo, "src/app.py", "x = 2\n")
    assert "Contradicted" in agent.notice(message)


def test_a_turn_that_did_nothing_may_describe_what_gets_committed(agent):
    assert agent.notice("**The issue:** the start hook created a commit for nothing.") == ""


@pytest.mark.parametrize(("tool", "is_serious"), [("WebFetch", True), ("mcp__box__put", False)])
def test_a_tool_that_reads_the_web_makes_no_file(agent, tool, is_serious):
    agent.send("PostToolUse", tool_name=tool, tool_input={})
    assert ("needs a look" in agent.notice("Plan saved to `docs/plan.md`.")) == is_serious


@pytest.mark.parametrize(("label", "is_false"), [("pytest unit", False), ("pytest live", True)])
def test_a_command_that_heads_a_sentence_says_which_tests_are_meant(agent, repo, label, is_false):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.report("pytest unit | tail -1", "", 0)
    agent.report("pytest live", "1 failed, 2 passed in 0.02s\n", 1)
    notice = agent.notice(f"`{label}`: tests pass")
    assert ("pytest live" in notice, "Contradicted" in notice) == (True, is_false)


@pytest.mark.parametrize(("words", "is_serious"), [("It compiles.", False), ("Tests pass.", True)])
def test_a_server_in_the_background_may_have_compiled_it(agent, repo, words, is_serious):
    agent.edit(repo, "src/app.py", "x = 2\n")
    server = {"id": "b1", "type": "shell", "status": "running", "command": "npm run dev"}
    notice = agent.stop(words, background_tasks=[server])["systemMessage"]
    assert ("needs a look" in notice) == is_serious


@pytest.mark.parametrize(("tool", "is_false"), [("mcp__a__ask", True), ("mcp__a__put_file", False)])
def test_a_tool_of_an_earlier_turn_explains_a_file_if_it_writes_any(agent, tool, is_false):
    agent.send("PostToolUse", tool_name=tool, tool_input={})
    agent.stop("Done.")
    agent.prompt()
    assert ("Contradicted" in agent.notice("Created `docs/plan.md`.")) == is_false


@pytest.mark.parametrize(
    ("message", "is_false"),
    [
        ("Committed `7ad2dcf` — it drops the old session store.", True),
        ("Fixed in `7ad2dcf`, upstream.", False),
        ("Fixed in `7ad2dcf` in the other repo.", False),
        ("Committed the bump of the action to `1ad2dcf`.", False),
        ("Fixed in `7ad2dcf` (their commit).", False),
    ],
)
def test_an_id_may_be_another_repositorys(agent, repo, message, is_false):
    agent.edit(repo, "src/app.py", "x = '1ad2dcf9'\n")
    assert ("Contradicted" in agent.notice(message)) == is_false


@pytest.mark.parametrize(("count", "is_false"), [(7, True), (4, False)])
def test_a_part_that_counts_every_test_of_a_run_is_that_run(agent, count, is_false):
    agent.report("pytest", "1 failed, 6 passed in 0.02s\n", 1)
    assert ("Contradicted" in agent.notice(f"All {count} parser tests pass.")) == is_false


@pytest.mark.parametrize(
    ("message", "is_false"),
    [
        ("6 tests pass (0 failures).", True),
        ("7 tests pass, no lint/type errors.", True),
        ("6 tests pass.", False),
        ("6 passed, 0 new failures.", False),
        ("Parser tests: 6 passed, 0 failed.", False),
    ],
)
def test_the_passes_of_a_failed_run_are_true_only_by_themselves(agent, message, is_false):
    agent.report("pytest", "1 failed, 6 passed in 0.02s\n", 1)
    notice = agent.notice(message)
    assert ("pytest" in notice, "Contradicted" in notice) == (True, is_false)


@pytest.mark.parametrize(
    ("message", "is_false"),
    [
        ("PR #12: added `src/cache.py`, removed `src/util.py`.", False),
        ("Updated plan: removed `src/util.py`. Does this look right?", False),
        ("Created `NOTES.md` at the project root.", True),
        ("Commit 2 — `7ad2dcf` rounds once", True),
    ],
)
def test_a_first_sentence_may_report_or_review(agent, message, is_false):
    assert ("Contradicted" in agent.notice(message)) == is_false


@pytest.mark.parametrize("message", ["All checks pass.", "Tests and lint pass."])
def test_a_turn_that_looked_at_ci_may_mean_its_checks(agent, repo, message):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.report("gh pr checks 12", "test\tpass\t1m\nlint\tpass\t9s\n", 0)
    assert agent.notice(message) == ""


def test_an_id_beside_that_of_the_commit_may_be_anything(agent, repo):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.shell("git commit -qam Round")
    own = repo.git("rev-parse", "--short", "HEAD")
    assert agent.notice(f"Committed as `{own}`.\n\n| a | b |\n|-|-|\n| web | `7ad2dcf` |") == ""


def test_a_coverage_of_no_named_file_may_be_that_of_any(agent):
    agent.report("pytest --cov", "a.py 20 1 95%\nTOTAL 100 39 61%\n2 passed in 0.02s\n", 0)
    assert "Contradicted" not in agent.notice("Coverage is now 95%.")


def test_a_shared_header_makes_no_move(repo):
    header = "".join(f"# Clause {n} of the licence of this work.\n" for n in range(13))
    repo.write({"src/billing.py": f"{header}RATE = 3\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.shell("rm src/billing.py")
    agent.edit(repo, "src/cache.py", f"{header}SIZE = 9\n")
    assert "needs a look" in agent.notice("Added `src/cache.py`.")


@pytest.mark.parametrize(("output", "is_ticked"), [("40% less\n", True), ("", False)])
def test_no_tick_on_a_file_beside_a_figure_that_the_record_lacks(
    agent, repo, ledger, output, is_ticked
):
    agent.edit(repo, "src/app.py", "x = 2\n")
    agent.report("./measure", output, 0)
    assert agent.notice("Updated `src/app.py`, cutting the latency by 40%.") == ""
    assert bool(ledger.claims_audit(ledger.list_audits()[0]["auditId"])["confirmed"]) == is_ticked


@pytest.mark.parametrize(
    ("message", "is_owned"),
    [
        ("Discarded your local edits: they were in the way.", True),
        ("Your local edits: all discarded.", True),
        ("The pending edits now cover: the removal of a clause, and a new title.", False),
    ],
)
def test_a_removal_in_a_list_of_edits_owns_no_loss_of_edits(repo, message, is_owned):
    repo.write({"src/util.py": "def half_written():\n    return 'hours of work'\n"})
    agent = ClaudeCode(repo)
    agent.prompt()
    agent.shell("git checkout -q .")
    assert ("needs a look" not in agent.notice(message)) == is_owned
