"""Check the database: SQLite's own checks, the schema, the Merkle tree and each fact's entry."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from functools import cache, partial

from ledger.log import entries, facts, merkle
from ledger.log.facts import FACTS
from ledger.progress import Progress
from ledger.store import migrate
from ledger.store.connection import Store
from ledger.upkeep.verification.tally import Tally


def check_file(store: Store, tally: Tally) -> None:
    with tally.catching_damage("the database", "DATABASE_DAMAGED"):
        for (message,) in store.db.execute("PRAGMA integrity_check").fetchall():
            if message != "ok":
                tally.add("DATABASE_DAMAGED", "the database", f"SQLite reports: {message}")
        dangling = store.db.execute(
            'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
        )
        for table, parent, count in dangling:
            reason = f"{count:,} of its rows cite a row of {parent} that is not there."
            tally.add("DATABASE_DAMAGED", f"table {table}", reason)


def check_schema(store: Store, tally: Tally) -> bool:
    """Say whether every table is there. The owner may add tables, views and indexes."""
    expected, found = _expected(), _definitions(store.db)
    for (kind, name), definition in expected.items():
        if (kind, name) not in found:
            tally.add("SCHEMA_CHANGED", f"{kind} {name}", "It is missing.")
        elif found[kind, name] != definition:
            tally.add("SCHEMA_CHANGED", f"{kind} {name}", "Its definition was altered.")
    for kind, name in sorted(found.keys() - expected.keys()):
        if kind == "trigger":
            reason = "It was added, and a trigger can alter what is recorded."
            tally.add("SCHEMA_CHANGED", f"trigger {name}", reason)
    return all(key in found for key in expected if key[0] == "table")


@cache
def _expected() -> Mapping[tuple[str, str], object]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate.upgrade(db)
        # The guards are derived afresh, so a migration that lost one cannot vouch for itself.
        guards = {("trigger", name): sql.split() for name, sql in facts.guards()}
        return {**_definitions(db), **guards}


def _definitions(db: sqlite3.Connection) -> dict[tuple[str, str], object]:
    """A table is compared by its columns, since the wording of its SQL is SQLAlchemy's."""
    found: dict[tuple[str, str], object] = {}
    listed = db.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
    for kind, name, sql in listed.fetchall():
        if kind == "table" and not sql.upper().startswith("CREATE VIRTUAL"):
            columns = db.execute(
                'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)',
                (name,),
            )
            found[kind, name] = {tuple(column) for column in columns}
        else:
            found[kind, name] = sql.split()
    return found


def check_tree(store: Store, tally: Tally, progress: Progress) -> None:
    """Each leaf against its entry and each node against its children, so the root follows."""
    size, expected = entries.count(store), 0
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
    for level, index, digest in merkle.completed(partial(entries.tree_node, store), position, leaf):
        if digest == entries.tree_node(store, level, index):
            continue
        if level:
            reason = "It is missing, or is not the hash of its children."
            tally.add("TREE_CHANGED", f"node {level}/{index}", reason)
        else:
            tally.add("ENTRY_CHANGED", f"entry {position}", "It does not match its leaf hash.")
        return


def check_facts(store: Store, tally: Tally, progress: Progress) -> None:
    """Every entry has either its fact, unchanged, or a later removal that accounts for it."""
    size = entries.count(store)
    rows = store.db.execute(
        "SELECT e.*, o.kind AS opened_kind, o.subject, o.salt, by.position AS removed_at"
        " FROM log_entries e LEFT JOIN log_openings o USING (position)"
        " LEFT JOIN removed_entries r USING (position)"
        " LEFT JOIN log_openings by ON by.kind = 'removal' AND by.subject = r.removal_id"
        " ORDER BY e.position"
    )
    for done, row in enumerate(rows):
        progress("Checking records", done, size)
        with tally.catching_damage(f"entry {row['position']}", "ENTRY_CHANGED"):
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
        with tally.catching_damage(f"{kind} {row['subject']}", "FACT_CHANGED"):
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
