"""Checkpoints and checks, against shadow git and restic."""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial

from ledger import Ledger
from tests.benchmarks.measure import LEDGER, Figure, in_turn, peak_mib, ratio, sh, with_ledger
from tests.support.processes import CHECKOUT


def big(bench):
    tree = bench.big
    ledger, shadow, restic = tree.ledger(), tree.shadow_git(), tree.restic()
    checkpoint = partial(ledger, "checkpoint")
    ours, theirs = (
        in_turn([first], 1, tree.read_all, warm_up=0)[0] for first in (checkpoint, shadow)
    )
    yield ratio("First `checkpoint`, big", ours, "shadow git", theirs, 0.2)
    peak = peak_mib(LEDGER, "checkpoint", tree.path, env=with_ledger(tree.ledger().root))
    yield Figure("Its peak memory", "", "", peak, 150, " MiB")

    name = "`checkpoint` after ten edits, big"
    ours, theirs = in_turn([checkpoint, shadow], bench.rounds, tree.edit_ten)
    yield ratio(name, ours, "shadow git", theirs, 1.25)
    ours, theirs = in_turn([checkpoint, restic], 3, tree.edit_ten)
    yield ratio(name, ours, "restic", theirs, 0.15)

    def check():
        ledger("check", *(part for file in tree.edited for part in ("--path", file)))

    ours, theirs = in_turn([check, shadow], bench.rounds, lambda: (checkpoint(), tree.edit_ten()))
    yield ratio("`check` after ten edits, big", ours, "shadow git", theirs, 2)


def mid(bench):
    tree = bench.mid
    ledger = tree.ledger()
    contenders = [lambda: ledger("checkpoint"), tree.shadow_git()]
    ours, theirs = in_turn(contenders, bench.rounds, tree.edit_ten)
    yield ratio("`checkpoint` after ten edits, mid", ours, "shadow git", theirs, 3)


def against_release(bench):
    """With the helper off. Both run in this interpreter, with its libraries."""

    def checkpoint(tree, checkout):
        root = tempfile.mkdtemp(dir=bench.scratch)
        environment = with_ledger(root, PYTHONPATH=str(checkout.resolve()))
        command = (sys.executable, "-P", "-m", "ledger", "checkpoint")
        return lambda: sh(*command, cwd=tree.path, env=environment)

    for size in ("mid", "big") if bench.release else ():
        tree = getattr(bench, size)
        contenders = [checkpoint(tree, each) for each in (CHECKOUT, bench.release)]
        ours, theirs = in_turn(contenders, bench.rounds * 2, tree.edit_ten, warm_up=2)
        yield ratio(f"`checkpoint`, helper off, {size}", ours, "the earlier release", theirs, 1)


def history(bench):
    """What a checkpoint adds to the database, and what a long history adds to a checkpoint."""
    tree = bench.mid
    long, short = Ledger(tree.ledger().root), Ledger(tree.ledger().root)

    def grow(ledger, count):
        for _ in range(count):
            tree.edit_ten()
            ledger.checkpoint(tree.path)

    grow(long, 1)
    before = _database_bytes(long)
    grow(long, 200)
    growth = (_database_bytes(long) - before) / 200 / 1024
    yield Figure("Database growth for a ten-edit checkpoint", "", "", growth, 8, " KiB")

    for _ in range(18):
        tree.git("commit", "-qam", "Work")
        grow(long, 100)
    tree.git("commit", "-qam", "Work")
    grow(short, 20)

    def checkpoint_and_diff(ledger):
        since = [ledger.checkpoint(tree.path)["checkpointId"]]

        def step():
            since.append(ledger.checkpoint(tree.path)["checkpointId"])
            ledger.evidence_since(tree.path, *since[-2:])

        return step

    contenders = [checkpoint_and_diff(long), checkpoint_and_diff(short)]
    ours, theirs = in_turn(contenders, bench.rounds * 2, tree.edit_ten)
    yield ratio("Checkpoint and diff after 2,000 checkpoints", ours, "after 20", theirs, 1.2)


def scale(bench):
    """The same files once and ten times over, scanned in this process: no start-up hides them."""
    whole = bench.scratch / "tenfold"
    for number in range(10):
        shutil.copytree(bench.mid.path, whole / str(number), True, shutil.ignore_patterns(".git"))
    ledger = Ledger(bench.mid.ledger().root)
    scans = [lambda: ledger.checkpoint(whole), lambda: ledger.checkpoint(whole / "0")]
    ours, theirs = in_turn(scans, bench.rounds, warm_up=2)
    yield ratio("A scan of ten times the files", ours, "mid", theirs, 12)


def _database_bytes(ledger):
    with closing(sqlite3.connect(ledger.settings.root / "ledger.db")) as db:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return db.execute(query).fetchone()[0]
