"""Each page of the web view with 10,000 turns and 5,000 sources, against a tenth of both.

`python -m tests.benchmarks.web [TURNS]` runs just this.
"""

import random
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from ledger import Ledger, Settings, clock
from ledger.store.connection import open_store
from tests.benchmarks.measure import HEADER, in_turn, ratio
from tests.support.web_view import FAILED, PASSED, turn, viewing
from tests.support.workspace import Workspace

_CLIENTS = ("claude-code", "codex", "gemini")
_WORDS = [f"w{rank}x" for rank in range(5000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def _history(folder, turns):
    """Conversations of 20 turns in five workspaces, over 28 days. A tenth need a look.

    Every fifth turn runs tests, and every second archives a source. A tenth of those are quoted.
    """
    ledger, rng = Ledger(settings=Settings(root=folder / "ledger")), random.Random(0)
    files = {f"src/part{number}.py": "" for number in range(4)}
    workspaces = [Workspace(folder / f"project{number}").write(files) for number in range(5)]
    start, audits, sources = datetime.now(UTC) - timedelta(days=29), [], []
    # While one connection stays open, no operation pays for closing the WAL.
    with open_store(ledger.settings.root), mock.patch.object(clock, "now") as now:
        for number in range(turns):
            now.return_value = clock.timestamp(start + timedelta(days=28 * number / turns))
            talk, path = number // 20, f"src/part{number % 4}.py"
            output = {0: PASSED, 5: FAILED}.get(number % 10)
            said = f"I updated `{path}`." + " The tests pass." * bool(output)
            edit, agent = {path: f"x = {number}\n"}, (_CLIENTS[talk % 3], f"talk{talk}")
            audits.append(
                turn(ledger, workspaces[talk % 5], edit, said, output=output, agent=agent)
            )
            if number % 2:
                words = rng.choices(_WORDS, cum_weights=_WEIGHTS, k=300)
                (folder / "page.txt").write_text(" ".join(words))
                url = f"https://example.org/{number // 4}"
                sources.append(ledger.archive_file(folder / "page.txt", url)["evidence_id"])
                if number % 20 == 19:
                    quotes = ledger.check_quotes(url, " ".join(words[5:15]))["auditId"]
            now.reset_mock()
    root, last = workspaces[0], ledger.claims_audit(audits[-5])
    return ledger, {
        "Needs a look": "",
        "Audits, filtered": f"?verdict=all&client=codex&root={root}",
        "Audits, none matching": "?verdict=notes&client=codex",
        "A recent audit": f"audits/{audits[-5]}",
        "The oldest audit": f"audits/{audits[0]}",
        "An audit of quotes": f"audits/{quotes}",
        "A checkpoint": f"checkpoints/{last['checkpointId']}",
        "Conversations": "conversations",
        "A conversation": "conversation?id=talk0",
        "Runs": "runs",
        "A run": f"runs/{last['contradicted'][0]['evidence']}",
        "Files": "files",
        "A file's history": f"file?root={root}&path=src/part0.py",
        "Sources": "sources",
        "A search for a word in a tenth of the sources": "sources?q=w300x",
        "A search for a word in every source": "sources?q=w0x",
        "A source": f"sources/{sources[-1]}",
        "Two versions compared": f"compare?before={sources[-2]}&after={sources[-1]}",
        "SQL": "sql",
    }


def compare(large, small, rounds):
    """Each is a ledger with the addresses of its pages."""
    with viewing(large[0]) as many, viewing(small[0]) as few:
        for name in large[1]:
            contenders = [
                lambda view=view, address=addresses[name]: view.get(address).raise_for_status()
                for view, (_, addresses) in ((many, large), (few, small))
            ]
            ours, theirs = in_turn(contenders, rounds)
            yield ratio(f"Web: {name}", ours, "a tenth", theirs, 2)


def pages(bench, turns=10_000):
    large, small = (_history(bench.scratch / f"web{n}", n) for n in (turns, turns // 10))
    yield from compare(large, small, bench.rounds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ledger-benchmark-") as scratch:
        print(HEADER)
        options = SimpleNamespace(scratch=Path(scratch).resolve(), rounds=11)
        for figure in pages(options, *map(int, sys.argv[1:])):
            print(figure.row(), flush=True)
