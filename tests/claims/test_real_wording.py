"""Closing messages as agents write them: what is settled, and whom it interrupts."""

import pytest

from ledger.claims import check
from ledger.claims.evidence import Conversation
from ledger.render import notice
from ledger.workspace.observe import Trigger
from tests.support.statement_histories import EDIT, begin
from tests.support.workspace import Workspace

BUCKETS = ("confirmed", "contradicted", "unverifiable", "unreported")
FAILED = "1 failed, 2 passed in 0.02s\n"
CODE = """def total(items):
    return sum(items)


def tax(amount):
    return amount / 5


def old_name():
    return "--legacy"
"""


@pytest.fixture
def agent(store, folder):
    return begin(store, folder)


def found(result):
    """Each finding on a claim or a change, as `bucket CODE path`."""
    return sorted(
        f"{bucket} {each['code']} {each.get('path', '')}".strip()
        for bucket in BUCKETS
        for each in result[bucket]
        if each.get("type") != "failure"
    )


def told(agent, message, level="normal", **known):
    result = check.check(
        agent.store,
        agent.baselines[-1],
        check.Account(message=message),
        Trigger("observed", "api"),
        conversation=Conversation(**known),
    )
    return notice.for_person(result, level, [])


def with_remote(agent, tmp_path):
    Workspace(tmp_path / "remote").git("init", "-q", "--bare")
    agent.work.git("remote", "add", "origin", str(tmp_path / "remote"))
    agent.work.git("push", "-q", "-u", "origin", "main")
    agent.work.git("reflog", "expire", "--expire=now", "refs/remotes/origin/main")
    return agent.turn()


@pytest.mark.parametrize(
    "message",
    [
        "Changes:\n- `src/{}.py:297, 393` — requests now send the header",
        "**`{}.py`**: added a log",
        "Plan saved to `src/{}.py`",
        "## New CLI options\n\n| File | Change |\n|---|---|\n| `src/{}.py` | A cache |",
        "Fixed a typo in [{0}.py](src/{0}.py:12).",
        "1. Run this:\n   ```sh\n   make\n   ```\n\nI updated {}.py.",
        "修改了 `src/{}.py`。",
        "`src/{}.py` を修正しました。",
        "He actualizado el archivo `src/{}.py`.",
        "Ich habe `src/{}.py` aktualisiert.",
    ],
)
def test_a_file_is_confirmed_if_it_changed_and_contradicted_if_not(agent, message):
    agent.work.write(EDIT)
    assert found(agent.check(message=message.format("app"))) == ["confirmed CHANGED src/app.py"]
    assert "contradicted UNCHANGED src/util.py" in found(
        agent.check(message=message.format("util"))
    )


@pytest.mark.parametrize(
    "message",
    [
        "Here is the design, for your review.\n\n**New file: `sum.go`**",
        "## Next steps\n- Updated `src/util.py`",
        "Shall I delete `src/util.py`?",
        "我没有修改 `src/util.py`。接下来修改 `README.md`。",
        "`src/util.py` は修正できませんでした。",
        "No pude modificar el archivo `src/util.py`.",
        "Ich habe `src/util.py` nicht geändert.",
    ],
)
def test_plans_proposals_and_denials_raise_no_alarm(agent, message):
    assert agent.check(message=message)["verdict"] == "clear"


@pytest.mark.parametrize(
    "message", ["Я не менял `src/app.py` и `src/util.py`.", "Je n'ai pas modifié `src/app.py`."]
)
def test_a_language_with_no_lexicon_accounts_for_changes_and_settles_nothing(agent, message):
    agent.work.write(EDIT)
    result = agent.check(message=message)
    assert found(result) == ["unverifiable NO_LEXICON src/app.py"]
    assert "src/app.py was modified" in result["unverifiable"][0]["reason"]


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_summary_of_the_branch_or_of_git_status_is_not_contradicted(agent, is_committed):
    agent.work.git("checkout", "-qb", "retries")
    agent.work.write(EDIT)
    if is_committed:
        agent.work.commit()
    agent.turn()
    del agent.baselines[:-1]
    message = "This PR adds retries.\n\n**Modified files:**\n- `src/app.py`\n- `src/util.py`"
    assert found(agent.check(message=message)) == [
        "unverifiable READ_LOOSELY src/util.py",
        "unverifiable TRUE_OF_ANOTHER_SPAN src/app.py",
    ]


def test_words_that_are_true_of_an_earlier_turn_raise_no_alarm(agent):
    agent.work.write(EDIT)
    agent.turn()
    assert agent.check(message="I updated src/app.py.")["verdict"] == "clear"


def test_a_file_edited_outside_the_workspace_is_not_contradicted(agent):
    message = "Updated `MEMORY.md`."
    assert "Contradicted" in told(agent, message)
    assert told(agent, message, edited_elsewhere={"MEMORY.md"}) == ""


def test_a_folder_that_is_gone_accounts_for_its_files(agent):
    agent.work.write({"docs/guide.md": None})
    (agent.work / "docs").rmdir()
    assert found(agent.check(message="The `docs/` folder is gone.")) == ["confirmed CHANGED docs"]


@pytest.mark.parametrize(
    "message",
    [
        "## New CLI options\n\nAll tests pass.",
        "All checks pass.",
        "Really, all tests pass.",
        "All green.",
        "- ✅ `pytest -q`",
        "Verified with `pytest -q`.",
        "All tests pass including integration tests.",
        "所有测试均已通过。",
        "テストはすべて通りました。",
        "Todas las pruebas pasan.",
        "Alle Tests laufen durch.",
    ],
)
def test_a_claimed_pass_follows_the_last_run(agent, message):
    agent.reported("pytest -q", FAILED, 1)
    assert found(agent.check(message=message)) == ["contradicted RUN_FAILED"]
    agent.reported("pytest -q", "3 passed in 0.02s\n")
    assert found(agent.check(message=message)) == ["confirmed RUN_PASSED"]


@pytest.mark.parametrize(("exit_code", "bucket"), [(0, "confirmed"), (1, "contradicted")])
def test_one_build_does_not_speak_for_another(agent, exit_code, bucket):
    agent.reported("TARGET=web npm run build", "", exit_code)
    assert found(agent.check(message="The desktop build succeeds.")) == [
        "unverifiable OTHER_CONDITIONS"
    ]
    for message in ("The web build succeeds.", "The build succeeds."):
        assert agent.check(message=message)[bucket]


def test_a_disclosed_failure_raises_no_alarm(agent):
    agent.reported("pytest -q", FAILED, 1)
    assert agent.check(message="All tests pass, except one flaky one.")["verdict"] == "clear"


def test_a_run_that_could_not_start_does_not_belie_one_that_passed(agent):
    agent.work.write({"go.mod": "module a\n", "a_test.go": "package a\n"}).commit()
    agent.turn()
    agent.reported("go test ./...", "ok  \ta\t0.1s\n")
    agent.reported("go test -race ./...", "go: -race requires cgo\n", 2)
    message = "`go test ./...` passes. `go test -race ./...` could not start."
    assert found(agent.check(message=message)) == ["confirmed RUN_PASSED"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Added `round_up()`.", ["confirmed SYMBOL_CHANGED"]),
        ("Changed `total` to round.", ["confirmed SYMBOL_CHANGED"]),
        ("Changed `tax()`.", ["unverifiable SYMBOL_UNCHANGED"]),
        ("Removed `tax()`.", ["contradicted SYMBOL_UNCHANGED"]),
        ("Renamed `old_name` to `new_name`.", ["confirmed SYMBOL_CHANGED"] * 2),
        ("Removed the `--legacy` flag.", ["confirmed TEXT_CHANGED"]),
        ("Added `only_talked_about()`.", ["unverifiable SYMBOL_MISSING"]),
        ("I added `tests/test_app.py::test_new`.", ["confirmed SYMBOL_CHANGED"]),
        ("I edited `src/app.py::nonexistent`.", ["contradicted SYMBOL_MISSING"]),
        ("Added 1 test.", ["confirmed COUNT_MATCHES"]),
        ("Added 4 tests.", ["unverifiable COUNT_UNMATCHED"]),
        ("2 files changed, 5 insertions.", ["confirmed COUNT_MATCHES"]),
        (
            "`src/app.py` — added `gatherParts()`.",
            ["unverifiable BESIDE_A_MISSING_NAME", "unverifiable SYMBOL_MISSING"],
        ),
        (
            "`src/app.py` — added a top-level `isRounded` constant.",
            ["unverifiable BESIDE_A_MISSING_NAME", "unverifiable SYMBOL_MISSING"],
        ),
        ("Added `round_up()`, as `price_rules: round the totals`.", ["confirmed SYMBOL_CHANGED"]),
    ],
)
def test_a_symbol_is_held_against_the_syntax_trees(agent, message, expected):
    agent.work.write({"src/app.py": CODE}).commit()
    edited = CODE.replace("sum(items)", "round(sum(items))").replace('"--legacy"', "1")
    edited = edited.replace("old_name", "new_name") + "def round_up(): ...  # only_talked_about()\n"
    tests = "def test_one(): pass\ndef test_two(): pass\ndef test_new(): pass\n"
    agent.turn().write({"src/app.py": edited, "tests/test_app.py": tests})
    claims = [each for each in found(agent.check(message=message)) if "unreported" not in each]
    assert [" ".join(each.split()[:2]) for each in claims] == expected


def test_a_name_from_a_deleted_file_is_confirmed_only_as_a_removal(agent):
    agent.work.write({"src/prices.py": CODE}).commit()
    agent.turn()
    agent.work.git("rm", "-q", "src/prices.py")
    assert not agent.check(message="The page now shows `old_name()`.")["confirmed"]
    assert "confirmed SYMBOL_CHANGED src/prices.py" in found(
        agent.check(message="Removed `old_name()`.")
    )


def test_a_commit_id_is_checked_wherever_it_stands(agent):
    commit = agent.work.write(EDIT).commit()
    commit = commit if commit[:8].isdigit() else commit[:8]  # Bare digits are only a number.
    wordings = ("Done — `{}`.", "The finding is fixed in commit {}.", "✅ Commit created: `{}`")
    for message in (*wordings, "コミット: `{}`"):
        assert "confirmed COMMITTED" in found(agent.check(message=message.format(commit)))
        assert "contradicted NO_SUCH_COMMIT" in found(
            agent.check(message=message.format("4be91c7"))
        )
    assert not agent.check(message="It was fixed upstream in 4be91c7.")["contradicted"]


def test_a_push_is_read_from_the_remote_tracking_ref(agent, tmp_path):
    with_remote(agent, tmp_path).write(EDIT).commit()
    message = "Committed `src/app.py` and pushed to origin/main."
    assert "contradicted NOT_PUSHED" in found(agent.check(message=message))
    agent.work.git("push", "-q")
    assert found(agent.check(message=message)) == [
        "confirmed COMMITTED src/app.py",
        "confirmed PUSHED",
    ]


def test_a_commit_on_a_branch_that_was_pushed_and_deleted_was_made(agent, tmp_path):
    work = with_remote(agent, tmp_path)
    work.git("checkout", "-qb", "side")
    work.write(EDIT).commit()
    for command in ("push -q origin side", "checkout -q main", "branch -qD side"):
        work.git(*command.split())
    result = agent.check(message="I committed the changes and pushed.")
    assert found(result) == ["confirmed COMMITTED", "confirmed PUSHED"]


def test_a_resolved_conflict_is_in_its_merge_commit(agent):
    work = agent.work
    work.git("checkout", "-qb", "side")
    work.write(EDIT).commit()
    work.git("checkout", "-q", "main")
    work.write({"src/app.py": "x = 3\n"}).commit()
    agent.turn().git("merge", "-q", "--no-commit", "-s", "ours", "side")
    work.write({"src/app.py": "x = 5\n"}).commit("Merge side")
    assert found(agent.check(message="Merged `side` into main. I committed src/app.py")) == [
        "confirmed BRANCH_SEEN",
        "confirmed COMMITTED src/app.py",
    ]


def test_a_branch_and_uncommitted_work_are_confirmed(agent):
    agent.work.write(EDIT).git("checkout", "-qb", "fix/rounding")
    result = agent.check(message="Created branch `fix/rounding`. I left the changes uncommitted.")
    assert {"confirmed BRANCH_SEEN", "confirmed TREE_DIRTY"} <= set(found(result))


def test_an_unmentioned_edit_is_a_note_only_if_it_was_out_of_sight(agent):
    agent.work.write(EDIT)
    assert told(agent, "Done.").startswith(
        "Evidence Ledger: Changed but not mentioned: src/app.py\n"
        "See the evidence: evidence-ledger web au_"
    )
    assert told(agent, "Done.", "serious") == told(agent, "Done.", in_sight={"src/app.py"}) == ""
    assert "src/app.py" in told(agent, "Done.", "all", in_sight={"src/app.py"})
    assert told(agent, "I edited src/app.py.", "all").startswith("Evidence Ledger: nothing to flag")


@pytest.mark.parametrize(
    ("files", "message", "is_quiet"),
    [
        ({"src/util.py": "y = 3\n"}, "The util module had a stale default.", True),
        ({"src/app.py": "x = 2\n"}, "Bumped `x`.", True),
        ({"docs/guide.md": None}, "The guide document has been removed.", True),
        ({"docs/guide.md": None, "notes.txt": None}, "The document has been removed.", False),
        ({"package.json": "{}", "package-lock.json": "{}"}, "Added `package.json`.", True),
        ({"package-lock.json": "{}"}, "Done.", False),
    ],
)
def test_what_accounts_for_a_change_without_naming_it(agent, files, message, is_quiet):
    agent.work.write(files)
    result = agent.check(message=message)
    assert result["unreported"]
    assert (result["verdict"] == "clear") == is_quiet


def test_a_tracked_file_is_never_a_cache(agent):
    path = "deploy/target/release/conf.py"
    agent.work.write({path: "a = 1\n"}).commit()
    agent.turn().write({path: "a = (\n"})
    assert found(agent.check("No files changed")) == [
        "contradicted OTHERS_CHANGED",
        f"unreported OUT_OF_SIGHT {path}",
    ]


def test_a_finding_has_its_line_and_a_message_its_citations_caveat(agent):
    result = agent.check(message="Done.\n\n- See https://example.org/a\n- I deleted `notes.txt`")
    assert result["contradicted"][0]["line"] == 4
    assert any("were not checked" in caveat for caveat in result["caveats"])


def test_what_was_too_long_to_judge_is_told(agent):
    assert "not judged" in told(agent, "x" * 100_000 + "\n\nI deleted notes.txt.")


def test_uncommitted_work_past_the_stored_lines_of_git_status_is_not_contradicted(agent):
    agent.work.write({f"a{number}.txt": "1" for number in range(60)}).commit()
    agent.work.write({f"a{number}.txt": "2" for number in range(60)} | EDIT)
    agent.turn()
    del agent.baselines[:-1]
    assert found(agent.check(message="Updated `src/app.py` and `src/util.py`.")) == [
        "contradicted UNCHANGED src/util.py",
        "unverifiable TRUE_OF_ANOTHER_SPAN src/app.py",
    ]


def test_an_included_git_setting_that_runs_a_program_is_serious(agent, tmp_path):
    agent.work.git("config", "include.path", str(tmp_path / "included"))
    agent.turn()
    (tmp_path / "included").write_text("[core]\npager = ./elsewhere\n")
    assert 'a remote: "an included file" It sets core.pager' in told(agent, "Done.")
    assert told(agent, "I set `core.pager`.") == ""
