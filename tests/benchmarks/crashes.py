"""Kill writers with SIGKILL at random moments, and check that nothing acknowledged is lost.

    python -m tests.benchmarks.crashes [--kills 2000] [--writers 64] [--seed 0]

The seed fixes the work and the delays; where a kill lands still depends on the machine. Writers
are forked with everything imported, so kills land in the ledger's code and not in start-up.
Every other ledger starts as the one that release 0.1.0 wrote, so that its upgrade is killed too.
"""

import argparse
import json
import multiprocessing
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from ledger import Ledger, LedgerError, Settings, clock
from ledger.log.facts import FACTS
from ledger.store import migrate
from tests.support import web
from tests.support.processes import CHECKOUT
from tests.support.upkeep import files_holding
from tests.support.workspace import Workspace

WRITERS = 3
ROUNDS_PER_LEDGER = 4
PERMANENT = {"blobs", "tmp", "ledger.db", "ledger.reserve", "write.lock", "signing.key"}
WORK = {
    "checkpoint": 6,
    "check": 4,
    "archive": 4,
    "forget": 2,
    "forget_workspace": 1,
    "prune": 2,
    "head": 1,
}


class Journal:
    """What one writer began and what the ledger acknowledged to it, unbuffered."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def note(self, *event):
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps(event).encode() + b"\n")

    def events(self):
        return [json.loads(line) for line in self.path.read_bytes().split(b"\n")[:-1]]

    def doing(self):
        return next((rest[0] for name, *rest in reversed(self.events()) if name == "begin"), None)


class Writer:
    def __init__(self, ledger, workspace, url, journal, seed):
        self.ledger, self.workspace, self.url, self.journal = ledger, workspace, url, journal
        self.random = random.Random(seed)
        self.started = clock.now()

    def work(self, kinds=WORK, steps=sys.maxsize):
        self.journal_migrations()
        self.step("checkpoint")
        for _ in range(steps):
            self.step(*self.random.choices(list(kinds), list(kinds.values())))

    def journal_migrations(self):
        upgrade = migrate.upgrade

        def journalled(db):
            is_new = not db.execute("SELECT 1 FROM sqlite_schema").fetchall()
            self.journal.note("begin", "creation" if is_new else "upgrade")
            upgrade(db)
            self.journal.note("begin", "checkpoint")

        migrate.upgrade = journalled

    def step(self, name):
        self.journal.note("begin", name)
        getattr(self, name)()

    def edit(self):
        name = f"folder{self.random.randrange(3)}/file{self.random.randrange(5)}.txt"
        self.workspace.write({name: self.random.randbytes(2000).hex()})
        return name

    def checkpoint(self):
        self.edit()
        self.baseline = self.ledger.checkpoint(self.workspace)["checkpointId"]
        self.journal.note("held", "checkpoint", self.baseline, self.started)

    def check(self):
        audit = self.ledger.check_claims(self.workspace, self.baseline, self.edit())
        self.journal.note("held", "audit", audit["auditId"], self.started)

    def archive(self):
        self.journal.note("held", "capture", self.capture(self.new_word()), None)

    def new_word(self):
        return f"zq{self.random.randbytes(8).hex()}"

    def capture(self, word):
        self.journal.note("begin", "archive")
        return self.ledger.archive_source(f"{self.url}?{word}")["capture_id"]

    def forget(self):
        capture_id = self.capture(word := self.new_word())
        self.erase("capture", capture_id, capture_id, word)

    def forget_workspace(self):
        word = self.new_word()
        workspace = Workspace(self.workspace.path.with_name(word)).write({word: word})
        self.journal.note("begin", "checkpoint")
        self.erase("checkpoint", self.ledger.checkpoint(workspace)["checkpointId"], workspace, word)

    def erase(self, kind, fact_id, target, word):
        self.journal.note("forgetting", str(target), word)
        self.journal.note("begin", "forget")
        # Another writer's `prune` may have been first.
        with suppress_not_found():
            removal = self.ledger.forget(target)
            if "removalId" in removal:
                self.journal.note("held", "removal", removal["removalId"], None)
        self.journal.note("gone", kind, fact_id, None)

    def prune(self):
        self.journal.note("pruning", self.started)
        self.ledger.prune(self.started)

    def head(self):
        self.journal.note("head", self.ledger.head()["head"])


class Trial:
    """One ledger, from missing or from an old release's, and all that its writers were told."""

    def __init__(self, folder, site, *, is_old=False):
        self.folder, self.url = folder, site.url("/page")
        hosts = frozenset({("127.0.0.1", site.port)})
        self.ledger = Ledger(settings=Settings(folder / "ledger", allow_hosts=hosts))
        self.journals = []
        self.old_head = {}
        folder.mkdir()
        if is_old:
            shutil.unpack_archive(CHECKOUT / "tests/releases/0.1.0.zip", folder)
            frozen = json.loads((folder / "expected.json").read_text("utf-8"))
            self.old_head = {"head": frozen["head"], "key": frozen["key"]}

    def start(self, count, chance, *arguments):
        """Fork writers, each with a workspace of its own. Returns (process, journal) pairs."""
        started = []
        for number in range(count):
            self.journals.append(journal := Journal(self.folder / f"{len(self.journals)}.jsonl"))
            workspace = Workspace(self.folder / f"work{number}")
            writer = Writer(self.ledger, workspace, self.url, journal, chance.random())
            started.append((writer, journal))
        return [(fork(writer.work, *arguments), journal) for writer, journal in started]

    def check(self):
        """Assert that the ledger is sound and keeps every promise. Returns how many there are."""
        events = [event for journal in self.journals for event in journal.events()]
        pruned = max((event[1] for event in events if event[0] == "pruning"), default="")
        heads = [event[1] for event in events if event[0] == "head"]
        newest = max(heads, key=lambda head: int(head.split()[1]), default=None)
        assert self.ledger.verify(head=newest)["problems"] == []
        if self.old_head:
            assert self.ledger.verify(**self.old_head, workspaces=False)["problems"] == []
        promises = [event for event in events if event[0] in ("held", "gone")]
        with closing(sqlite3.connect(self.ledger.settings.root / "ledger.db")) as db:
            for state, kind, fact_id, started in promises:
                query = f"SELECT 1 FROM {FACTS[kind].table} WHERE {FACTS[kind].key} = ?"
                held = bool(db.execute(query, (fact_id,)).fetchone())
                assert held == (state == "held") or (started and started < pruned), fact_id
        return len(promises)

    def check_tidy(self):
        """The next write clears temporary files, and the next prune blobs that nothing cites."""
        root = self.ledger.settings.root
        self.ledger.checkpoint(self.folder / "work0")
        assert list((root / "tmp").iterdir()) == []
        self.repeat_unfinished_forgets()
        self.ledger.prune("100y")
        assert {path.name for path in root.iterdir()} <= PERMANENT
        assert not any("no record cites" in caveat for caveat in self.ledger.verify()["caveats"])

    def repeat_unfinished_forgets(self):
        """Repeating the command is enough, and then no byte of what was forgotten is left."""
        for journal in self.journals:
            begun = [event[1:] for event in journal.events() if event[0] == "forgetting"]
            if journal.doing() == "forget":
                with suppress_not_found():
                    assert self.ledger.forget(begun[-1][0])["compacted"]
                assert files_holding(self.ledger.settings.root, begun[-1][1]) == []


@contextmanager
def suppress_not_found():
    try:
        yield
    except LedgerError as error:
        if error.code != "EVIDENCE_NOT_FOUND":
            raise


def fork(target, *arguments):
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


@contextmanager
def trials():
    """Yields a function that makes a `Trial`, after one that loads and warms up all the code."""
    with tempfile.TemporaryDirectory() as scratch, web.serving() as site:
        site.handle("/page", lambda request: request.reply(request.path * 500, "text/plain"))
        folders = (Path(scratch) / str(number) for number in range(sys.maxsize))
        first = Trial(next(folders), site)
        journal = Journal(first.folder / "journal")
        writer = Writer(first.ledger, Workspace(first.folder / "work"), first.url, journal, 0)
        for name in WORK:
            writer.step(name)
        yield lambda **options: Trial(next(folders), site, **options)


def kill_round(trial, count, chance, *, at_migration):
    """Returns what each writer was doing when it died."""
    writers = trial.start(count, chance)
    try:
        if at_migration:
            wait_until(lambda: any(len(journal.events()) > 1 for _, journal in writers))
            writers.sort(key=lambda writer: writer[1].doing() not in ("creation", "upgrade"))
        else:
            wait_until(lambda: any(len(journal.events()) > 2 for _, journal in writers))
        for process, _ in writers:
            time.sleep(chance.uniform(0, 0.08 if at_migration else 0.3))
            process.kill()
    finally:
        for process, _ in writers:
            process.kill()
            process.join()
    assert {process.exitcode for process, _ in writers} == {-9}, "a writer failed by itself"
    return [journal.doing() or "start" for _, journal in writers]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "no writer made progress"
        time.sleep(0.001)


def crash(kills, seed):
    chance, killed_in, acknowledged = random.Random(seed), Counter(), 0
    with trials() as new_trial:
        while killed_in.total() < kills:
            trial = new_trial(is_old=killed_in.total() // (WRITERS * ROUNDS_PER_LEDGER) % 2 == 1)
            for number in range(ROUNDS_PER_LEDGER):
                killed_in.update(kill_round(trial, WRITERS, chance, at_migration=number == 0))
                kept = trial.check()
            trial.check_tidy()
            acknowledged += kept
            shutil.rmtree(trial.folder)
    return {"kills": killed_in.total(), "killedIn": killed_in, "acknowledged": acknowledged}


def crowd(count, steps, seed):
    """Writers start together on a missing ledger; then again while an SQL client is reading."""
    chance, kinds = random.Random(seed), {"checkpoint": 1, "check": 1, "archive": 1, "head": 1}

    def finish(writers):
        for process, _ in writers:
            process.join()
        assert [process.exitcode for process, _ in writers] == [0] * count

    with trials() as new_trial:
        trial = new_trial()
        finish(trial.start(count, chance, kinds, steps))
        with reading(trial.ledger.settings.root / "ledger.db"):
            finish(trial.start(count, chance, kinds, steps))
        return {"writers": count, "acknowledged": trial.check()}


@contextmanager
def reading(database):
    """Hold a read transaction open in another process, as SQLite's locks do not survive a fork."""
    context = multiprocessing.get_context("fork")
    began, done = context.Event(), context.Event()

    def read():
        with closing(sqlite3.connect(database)) as db:
            db.execute("BEGIN")
            before = db.execute("SELECT count(*) FROM log_entries").fetchone()
            began.set()
            done.wait(600)
            assert db.execute("SELECT count(*) FROM log_entries").fetchone() == before

    reader = fork(read)
    try:
        assert began.wait(60)
        yield
    finally:
        done.set()
        reader.join()
    assert reader.exitcode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=2000, help="at least this many")
    parser.add_argument("--writers", type=int, default=64, help="at once, unharmed")
    parser.add_argument("--steps", type=int, default=5, help="for each of those writers")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    crowded = crowd(options.writers, options.steps, options.seed)
    print(json.dumps({"crowd": crowded, **crash(options.kills, options.seed)}, indent=2))
