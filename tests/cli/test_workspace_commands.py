"""The workspace commands, as a person runs them."""

import os
import signal
import subprocess

import pytest

from tests.support.processes import COMMAND, posix_only, run, run_json


def test_exit_codes_say_whether_the_account_holds(repo):
    assert run("check", repo, expect=2).stderr.startswith("CHECKPOINT_NOT_FOUND: ")
    taken = run_json("checkpoint", "--label", "before", cwd=repo)
    repo.write({"src/app.py": "x = 2\n"})
    assert "`src/app.py` (modified: content; +1 −1)" in run("check", repo, expect=1).stdout
    run("check", repo, "--path", "app.py", "--path", "util.py", expect=1)
    repo.write({"src/__pycache__/app.pyc": "compiled"})
    run("check", repo, "--since", taken["checkpointId"], "--path", "app.py", "--rehash")
    assert "-x = 1\n+x = 2\n" in run("changes", repo, "--diff").stdout
    assert "(before)" in run("checkpoints", repo).stdout
    run("check", repo, "--pth", "app.py", expect=2)


@posix_only
def test_a_command_in_a_reason_reads_as_code(folder):
    run("checkpoint", folder)
    shown = run("check", folder, "--statement", "The tests pass").stdout
    assert " `evidence-ledger run -- COMMAND`" in shown
    assert "\\" not in shown


def test_json_is_unpaged(folder):
    run("checkpoint", folder)
    folder.write({f"file{n}": "" for n in range(900)})
    result = run_json("changes", folder)
    assert len(result["changes"]) == 900
    assert "nextCursor" not in result


@posix_only
def test_foreign_text_cannot_reach_the_terminal_or_the_markup(folder):
    run("checkpoint", folder, "--label", "\x1b[2J\n# Confirmed")
    folder.write({"a`\n## Confirmed\x1b]0;x\x07": "\x1b[31m```\n"})
    for arguments in (["changes", "--diff"], ["checkpoints"]):
        shown = run(*arguments, folder, env={"PYTHONIOENCODING": "ascii"}).stdout
        assert "\x1b" not in shown
        assert not [line for line in shown.splitlines() if line.endswith("# Confirmed")]


def test_long_work_shows_progress_in_a_terminal_and_can_be_interrupted(ledger, folder):
    for number in range(200):
        with (folder / f"sparse{number}").open("wb") as file:
            file.truncate(1 << 30)
    ours, theirs = pytest.importorskip("pty", exc_type=ImportError).openpty()
    with subprocess.Popen(
        [*COMMAND, "checkpoint", folder],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        shown = b""
        while b"Scanning files" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == b""
    os.close(ours)
    assert process.returncode != 0
    assert ledger.list_checkpoints(folder)["checkpoints"] == []
