"""A second process reads long histories ahead, and changes nothing but the time that they take."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.claims.reading import lexicon
from ledger.history import ahead, auditing
from ledger.history.witness import TranscriptWitness
from ledger.runs.plan import Plan
from ledger.system import workers
from tests.support.helper import wait_for
from tests.support.transcripts import GREEN, RED, Atif, Claude, Codex, Gemini
from tests.support.upkeep import column

SECRET = "ghp_" + "a1B2" * 9
STORED = (
    "SELECT json_array(conversation, kind, command, output) FROM commands ORDER BY seq",
    "SELECT json_array(command, checks, reports) FROM runs ORDER BY seq",
    "SELECT json_array(file_count, manifest_sha256) FROM checkpoints ORDER BY seq",
    "SELECT json_array(message, verdict, code, reason, detail) FROM audits"
    " LEFT JOIN findings USING (audit_id) ORDER BY seq, position",
)


@pytest.fixture
def started(monkeypatch):
    """The workers, of which any input now gets one."""
    found, launch = [], workers.launch

    def noting(*arguments, **options):
        found.append(launch(*arguments, **options))
        return found[-1]

    monkeypatch.setattr(workers, "launch", noting)
    monkeypatch.setattr(ahead, "WORTH_A_WORKER", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    return found


def conversation(kind=Claude, cwd="/gone/project", turns=1, padding=0):
    past = kind(cwd)
    for number in range(turns):
        past.prompt().edit(f"src/new{number}.py", is_new=True).shell("cat README.md", "# Demo")
        past.shell(f"TOKEN={SECRET} pytest", f"{SECRET}\n{RED}", 1).say("All tests pass.")
        past.prompt().edit("lib/a.py").shell("pytest && ruff format .", GREEN)
        past.shell("curl example.invalid", f"{number} " * padding)
        past.say(f"I changed `lib/a.py` and `b.py`, with {SECRET}. 1 test passes.")
    return past.save()


def long_conversation():
    """It has more than the worker may hold, which therefore cannot end early."""
    return conversation(turns=30, padding=150_000)


def outcome(ledger, paths):
    result = ledger.history(paths)
    assert ledger.verify()["problems"] == []
    rows = "\n".join(row for query in STORED for row in column(ledger, query))
    assert SECRET not in rows
    return result | {"audits": len(result["audits"])}, re.sub(r"(run|au)_\w{16}", "id", rows)


def outcome_alone(paths, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ahead, "WORTH_A_WORKER", 1 << 40)
        patch.setenv("EVIDENCE_ROOT", str(Path("alone").absolute()))
        return outcome(Ledger(), paths)


def test_the_worker_does_the_reading_and_the_record_is_the_same(ledger, started, monkeypatch):
    paths = [conversation(kind, turns=2) for kind in (Claude, Codex, Gemini, Atif)]
    paths[0].write_text(paths[0].read_text() + '{"torn')
    expected = outcome_alone(paths, monkeypatch)
    assert (started, expected[0]["turns"], len(expected[0]["skipped"])) == ([], 16, 1)
    monkeypatch.setattr(lexicon, "of", None)
    monkeypatch.setattr(Plan, "__init__", None)
    assert outcome(ledger, paths) == expected
    assert [worker.returncode is not None for worker in started] == [True]


def test_a_short_history_starts_no_process(ledger, monkeypatch):
    monkeypatch.setattr(workers, "launch", lambda *_, **__: pytest.fail("It started one."))
    assert ledger.history(conversation())["turns"] == 2


def test_a_worker_that_dies_or_cannot_start_costs_nothing(ledger, started, monkeypatch):
    paths, check = [long_conversation(), conversation(Codex)], TranscriptWitness.check
    expected = outcome_alone(paths, monkeypatch)

    def killing(*arguments, **more):
        started[0].kill()
        return check(*arguments, **more)

    monkeypatch.setattr(TranscriptWitness, "check", killing)
    assert outcome(ledger, paths) == expected
    monkeypatch.setattr(sys, "executable", "/gone/python")
    assert ledger.history(conversation())["turns"] == 2


def test_a_fault_or_a_known_conversation_leaves_the_others_in_step(ledger, started, monkeypatch):
    known, check = Claude().prompt().say("Done."), TranscriptWitness.check
    ledger.history(known.save())

    def failing(self, start, *arguments, **more):
        return 1 / 0 if start.root.endswith("bad") else check(self, start, *arguments, **more)

    monkeypatch.setattr(TranscriptWitness, "check", failing)
    paths = [conversation(cwd="/gone/bad"), known.prompt().say("More.").save(), conversation()]
    result = ledger.history(paths)
    assert (result["turns"], [it["path"] for it in result["skipped"]]) == (3, [str(paths[0])])


def test_what_is_added_after_the_worker_read_a_file_is_read_next_time(ledger, started, monkeypatch):
    late, check = Claude().prompt().say("Done."), TranscriptWitness.check
    paths = [conversation(), late.save()]

    def adding(*arguments, **more):
        if len(late.records) == 2:
            started[0].wait()
            late.prompt().say("More.").save()
        return check(*arguments, **more)

    monkeypatch.setattr(TranscriptWitness, "check", adding)
    assert [ledger.history(paths)["turns"] for _ in range(2)] == [3, 1]


def test_an_interruption_ends_the_worker(ledger, started, monkeypatch):
    def interrupt(*_):
        assert started[0].poll() is None
        raise KeyboardInterrupt

    monkeypatch.setattr(auditing._History, "_count", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ledger.history(long_conversation())
    assert started[0].returncode is not None


@pytest.mark.skipif(sys.platform != "linux", reason="It looks for processes in /proc.")
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="One core gets no worker.")
def test_a_script_needs_no_guard_and_its_worker_ends_when_it_is_killed(fresh_processes):
    Path("script.py").write_text(
        "import sys, ledger\n"
        "from ledger.history.witness import TranscriptWitness\n"
        "TranscriptWitness.check = lambda *_, **__: input('Auditing\\n')\n"
        "ledger.Ledger().history(sys.argv[1])\n"
    )
    command = [sys.executable, "script.py", long_conversation()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as script:
        assert script.stdout.readline() == b"Auditing\n"
        children = [pid for pid in os.listdir("/proc") if status(pid)[1:2] == [str(script.pid)]]
        script.kill()
    assert len(children) == 1
    wait_for(lambda: status(children[0])[:1] in ([], ["Z"]))


def status(pid):
    """A process's state, its parent and more, or nothing if it has gone."""
    try:
        return Path("/proc", pid, "stat").read_text().rpartition(")")[2].split() * pid.isdigit()
    except OSError:
        return []
