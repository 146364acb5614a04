"""The tree against the entries, and the entries against the facts."""

import json
import sqlite3
from functools import partial

from ledger.log import entries, facts, merkle, tree
from ledger.log.facts import FACTS
from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.upkeep.verification.tally import Tally


def check_tree(store: Store, tally: Tally, progress: Progress) -> None:
    """Each leaf against its entry and each node against its children, so the root follows."""
    size, expected = tree.size(store), 0
    rows = store.db.execute("SELECT position, CAST(leaf AS BLOB) FROM log_entries ORDER BY 1")
    for position, leaf in rows:
        progress("Checking the tree", tally.checked["entries"], size)
        tally.checked["entries"] += 1
        if position < 0:
            tally.add("ENTRY_CHANGED", f"entry {position}", "The log has no such position.")
            continue
        if position > expected:
            _note_gap(tally, expected, position - 1)
        expected = position + 1
        _check_nodes(store, tally, position, leaf or b"")
    extra = store.db.execute(
        "SELECT level, position FROM log_nodes"
        " WHERE NOT (level >= 0 AND position >= 0 AND position < ? >> level)",
        (size,),
    )
    for level, position in extra:
        reason = "It covers entries that the log does not have."
        tally.add("TREE_CHANGED", f"node {level}/{position}", reason)


def _note_gap(tally: Tally, first: int, last: int) -> None:
    subject = f"entry {first}" if first == last else f"entries {first} to {last}"
    tally.add("ENTRY_MISSING", subject, "The log has a gap here.")


def _check_nodes(store: Store, tally: Tally, position: int, leaf: bytes) -> None:
    for level, index, digest in merkle.completed(partial(tree.node, store), position, leaf):
        if digest == tree.node(store, level, index):
            continue
        if level:
            reason = "It is missing, or is not the hash of its children."
            tally.add("TREE_CHANGED", f"node {level}/{index}", reason)
        else:
            tally.add("ENTRY_CHANGED", f"entry {position}", "It does not match its leaf hash.")
        return


def check_facts(store: Store, tally: Tally, progress: Progress) -> None:
    """Every entry has either its fact, unchanged, or a later removal that accounts for it."""
    size = tree.size(store)
    rows = store.db.execute(
        "SELECT e.*, o.kind AS opened_kind, o.subject, o.salt, by.position AS removed_at"
        " FROM log_entries e LEFT JOIN log_openings o USING (position)"
        " LEFT JOIN removed_entries r USING (position)"
        " LEFT JOIN log_openings by ON by.kind = 'removal' AND by.subject = r.removal_id"
        " ORDER BY e.position"
    )
    for done, row in enumerate(rows):
        progress("Checking records", done, size)
        with tally.surviving(f"entry {row['position']}", "ENTRY_CHANGED"):
            _check_entry(store, tally, row)


def _check_entry(store: Store, tally: Tally, row: sqlite3.Row) -> None:
    position, kind = row["position"], row["kind"]
    committed = json.loads(row["leaf"])["commitments"]
    if row["leaf"] != entries.leaf_of(kind, row["recorded_at"], committed) or kind not in FACTS:
        tally.add("ENTRY_CHANGED", f"entry {position}", "Its kind or time is not its leaf's.")
    elif row["subject"] is None:
        if kind == "removal" or (row["removed_at"] or 0) <= position:
            reason = f"Its {kind} is gone or cut loose from it, and no removal accounts for that."
            tally.add("FACT_MISSING", f"entry {position}", reason)
    elif row["removed_at"] is not None:
        tally.add("FACT_UNLOGGED", f"{kind} {row['subject']}", "It was removed, and is back.")
    elif row["opened_kind"] != kind:
        tally.add(
            "FACT_CHANGED", f"{kind} {row['subject']}", "It is tied to another kind of entry."
        )
    else:
        with tally.surviving(f"{kind} {row['subject']}", "FACT_CHANGED"):
            _check_rows(store, tally, kind, row["subject"], row["salt"], committed)


def _check_rows(
    store: Store,
    tally: Tally,
    kind: facts.Kind,
    subject: str,
    salt: bytes,
    committed: dict[str, str],
) -> None:
    found = facts.commitments(store.db, kind, subject, salt)
    if found == committed:
        return
    if not any(facts.lines(store.db, kind, FACTS[kind].table, subject)):
        tally.add("FACT_MISSING", f"{kind} {subject}", "It is gone, and no removal is logged.")
        return
    tables = ", ".join(sorted({table for table, _ in found.items() ^ committed.items()}))
    reason = f"Its rows in {tables} were changed, removed or added to."
    tally.add("FACT_CHANGED", f"{kind} {subject}", reason)


def check_unlogged(store: Store, tally: Tally) -> None:
    for kind, fact in FACTS.items():
        for table in fact.tables:
            rows = store.db.execute(
                f"SELECT DISTINCT {fact.key} FROM {table} t WHERE NOT EXISTS ("
                " SELECT 1 FROM log_openings o JOIN log_entries USING (position)"
                f" WHERE o.kind = ? AND o.subject = t.{fact.key})",
                (kind,),
            )
            for (subject,) in rows:
                reason = f"It has rows in {table} that no log entry covers."
                tally.add("FACT_UNLOGGED", f"{kind} {subject}", reason)
