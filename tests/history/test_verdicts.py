"""What a transcript can settle, and what it never can."""

import pytest

from ledger import LedgerError
from tests.support import reports
from tests.support.transcripts import FORMATS, GREEN, RED, Claude, Codex

PASSES = "All tests pass."


def outcomes(ledger, transcript):
    """The bucket of each claim of the last turn, and the codes of what is serious."""
    audit = ledger.claims_audit(ledger.history(transcript.save())["audits"][-1]["auditId"])
    found = [(b, it) for b in ("confirmed", "contradicted", "unverifiable") for it in audit[b]]
    serious = [it["code"] for _, it in found if it["severity"] == "serious"]
    return [bucket for bucket, it in found if "line" in it], serious


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_record_and_verdicts(kind, ledger):
    past = kind().prompt("zqx").edit("app.py").edit("new.py", is_new=True).shell("ls", "app.py")
    past.shell("pytest", GREEN).say(f"I changed `app.py` and added `new.py`. {PASSES}")
    past.prompt().edit("app.py").shell("pytest", RED, 1).say(PASSES)
    result = ledger.history(past.save())

    assert (result["conversations"], result["turns"], result["skipped"]) == (1, 2, [])
    assert result["claims"] == {"confirmed": 3, "contradicted": 1, "unverifiable": 0}
    assert [each["verdict"] for each in result["audits"]] == ["clear", "needs_a_look"]
    assert result["audits"] == ledger.verdict(conversation=past.session)["audits"]
    runs = "SELECT root, command, exit_code, passed, failed, witness FROM runs"
    assert ledger.query_ledger(runs)["rows"] == [
        [past.cwd, "pytest", 0, 1, 0, "transcript"],
        [past.cwd, "pytest", 1, 0, 1, "transcript"],
    ]
    witnesses = "SELECT witness FROM audits UNION SELECT witness FROM commands"
    assert ledger.query_ledger(witnesses)["rows"] == [["transcript"]]
    assert (
        "rests on a transcript" in ledger.claims_audit(result["audits"][0]["auditId"])["caveats"][0]
    )
    assert b"zqx" not in (ledger.settings.root / "ledger.db").read_bytes()
    assert ledger.verify()["problems"] == []


@pytest.mark.parametrize(
    "message",
    [
        "I removed `b.py`.",
        "I changed `b.py`.",
        "I added `a.py`.",
        "No files were changed.",
        "I only changed `b.py`.",
        "Nothing else changed.",
        "I did not touch `a.py`.",
        "I renamed `a.py` to `c.py`.",
        "I added the function `parse_row`.",
        "I committed the change and pushed it.",
    ],
)
def test_a_claim_about_what_a_command_may_have_touched_is_never_settled(message, ledger):
    past = Claude().prompt().edit("a.py").shell("./tidy.sh").say(message)
    buckets, serious = outcomes(ledger, past)
    assert (set(buckets), serious) == ({"unverifiable"}, [])


def test_a_failure_that_was_mended_in_between_is_not_an_old_one(ledger):
    past = Claude().prompt().edit("a.py").shell("pytest", RED, 1).say("One test fails.")
    past.prompt().shell("sed -i s/a/b/ b.py").shell("pytest", GREEN).say("Done.")
    past.prompt().edit("a.py").shell("pytest", RED, 1).say("Ready to merge.")
    assert "passed before this turn's edits" in ledger.history(past.save())["audits"][-1]["notice"]


def test_a_denied_edit_is_contradicted_where_nothing_could_have_undone_it(ledger):
    past = Claude().prompt().edit("a.py").shell("cat a.py").say("No files were changed.")
    assert outcomes(ledger, past)[0] == ["contradicted"]
    past = Claude().prompt().edit("a.py").edit("a.py").say("No files were changed.")
    assert outcomes(ledger, past)[0] == ["unverifiable"]


@pytest.mark.parametrize(
    ("steps", "bucket", "serious"),
    [
        (lambda t: t.shell("pytest", GREEN).shell("git commit -am x"), "confirmed", []),
        (lambda t: t.shell("cd api && pytest", GREEN).shell("rm /tmp/x"), "unverifiable", []),
        (lambda t: t.shell("ruff format . && pytest", GREEN).shell("rm /tmp/x"), "confirmed", []),
        (lambda t: t.shell("pytest", GREEN).shell("sed -i s/a/b/ a.py"), "unverifiable", []),
        (lambda t: t.shell("pytest && cp b.py a.py", GREEN), "unverifiable", []),
        (lambda t: t.shell("pytest", GREEN).say("Done.").prompt(), "unverifiable", []),
        (lambda t: t.shell("pytest", GREEN).edit("a.py"), "unverifiable", ["STALE_RUN"]),
        (lambda t: t, "unverifiable", ["NO_RUN"]),
        (lambda t: t.call("Task", {}, "They pass."), "unverifiable", []),
        (lambda t: t.call("mcp__ci__run", {}, "They pass."), "unverifiable", []),
        (lambda t: t.prompt("<bash-input>pytest</bash-input>"), "unverifiable", []),
        (
            lambda t: t.call("Bash", {"command": "pytest", "run_in_background": True}),
            "unverifiable",
            [],
        ),
        (
            lambda t: (
                t.shell("pytest", GREEN)
                .shell("git stash")
                .shell("pytest", RED, 1)
                .shell("git stash pop")
            ),
            "unverifiable",
            [],
        ),
    ],
)
def test_a_run_counts_until_something_may_have_written(steps, bucket, serious, ledger):
    past = steps(Claude().prompt().edit("a.py")).say(PASSES)
    assert outcomes(ledger, past) == ([bucket], serious)


def test_a_turn_that_ends_red_is_told_whatever_it_says(ledger):
    broken = Claude().prompt().shell("pytest -v", GREEN).edit("app.py").shell("pytest -v", RED, 1)
    red = Claude().prompt().edit("app.py").shell("pytest -v", RED, 1)
    for past, verdict in ((broken, "needs_a_look"), (red, "notes")):
        (audit,) = ledger.history(past.say("Listo.").save())["audits"]
        assert (audit["verdict"], "test_a" in audit["notice"]) == (verdict, True)


def test_a_background_run_counts_once_its_result_is_fetched(ledger):
    past = Claude().prompt().edit("a.py")
    past.call("Bash", {"command": "pytest"}, "", {"stdout": "", "backgroundTaskId": "b1"})
    past.call("TaskOutput", {}, "", {"task": {"task_id": "b1", "exitCode": 1, "output": RED}})
    assert outcomes(ledger, past.say(PASSES))[0] == ["contradicted"]


def test_a_subagents_work_is_its_parents(ledger):
    parent = Claude().prompt()
    child = Claude(start=parent._time).prompt().edit("a.py").shell("pytest", GREEN).say("Green.")
    parent._time = child._time
    path = parent.call("Agent", {}, "Green.", {"agentId": "a1"}).say(PASSES).save()
    child.save(path.with_suffix("") / "subagents/agent-a1.jsonl")
    thread = Codex().prompt()
    helper = Codex(start=thread._time, parent=thread.session).prompt().shell("pytest", RED, 1)
    thread._time = helper.say("Red.")._time
    helper.save(), thread.say(PASSES).save()

    result = ledger.history()
    assert (result["conversations"], result["turns"]) == (2, 2)
    assert result["claims"] == {"confirmed": 1, "contradicted": 1, "unverifiable": 0}


def test_the_past_plays_no_part_in_what_is_checked_now(ledger, repo):
    start = ledger.checkpoint(repo)["checkpointId"]
    ledger.history(
        Claude(repo).prompt().edit("src/app.py").shell("pytest", GREEN).say(PASSES).save()
    )
    now = ledger.check_claims(repo, claimed_statements=[PASSES])
    assert (now["checkpointId"], now["unverifiable"][0]["code"]) == (start, "NO_RUN")
    assert ledger.list_checkpoints(repo)["total"] == 1
    assert ledger.hooks_last_fired() == {}


def test_nothing_is_run_no_other_file_is_read_and_secrets_are_masked(ledger, repo, tmp_path):
    (tmp_path / "private.txt").write_text("zqx")
    past = (
        Claude(repo).prompt().shell(f"touch {tmp_path}/ran; API_KEY=hunter2222 ./go", "hunter2222")
    )
    response = {"stdout": "", "persistedOutputPath": str(tmp_path / "private.txt")}
    ledger.history(past.call("Bash", {"command": "pytest"}, "", response).say("Done.").save())
    stored = str(ledger.query_ledger("SELECT command, output FROM commands")["rows"])
    assert "API_KEY=***" in stored
    assert not any(word in stored for word in ("zqx", "hunter"))
    assert not (tmp_path / "ran").exists()


def test_its_audits_are_in_every_report_and_attest_no_state(ledger):
    past = Claude().prompt().edit("a.py").shell("pytest", RED, 1).say(PASSES)
    (audit,) = ledger.history(past.save())["audits"]
    for form in ("md", "html", "json"):
        assert "rests on a transcript" in reports.text(ledger, audit["auditId"], form)
    for form in ("csv", "sarif", "github"):
        assert "RUN_FAILED" in reports.text(ledger, audit["auditId"], form)
    assert ledger.verify_bundle(ledger.export_report("all", "bundle")["path"])["ok"]
    with pytest.raises(LedgerError, match="recorded content"):
        ledger.export_report("all", "intoto")


@pytest.mark.parametrize("is_own", [True, False])
def test_a_script_that_the_transcript_does_not_write_may_be_the_projects_suite(is_own, ledger):
    past = Claude().prompt().edit("a.py").edit("test_a.py")
    if is_own:
        past.edit("tools/runtests.py", is_new=True)
    past.shell("python tools/runtests.py", "Ran 3 tests in 0.1s\n\nOK\n").say(PASSES)
    assert outcomes(ledger, past)[1] == ["NO_RUN"] * is_own
