"""Keep the search index in step with the captures and extractions that it is made from."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from ledger.sources.scripts import UNSPACED, plain_letters
from ledger.store.connection import Store

SEPARATOR = "\u200b"

# Korean has spaces, but joins particles to its words.
_ONE_TOKEN_EACH = f"[{UNSPACED}\uac00-\ud7a3]+"
# Hebrew points and Arabic vowel signs, which people leave out when they type.
_OPTIONAL_SIGNS = "[\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]"


def searchable(text: str) -> str:
    """Text as it is indexed and as it is asked for.

    FTS5 takes an unspaced sentence for one word. With each character a token, any word in it is
    a phrase. The separator is invisible, so that a snippet can lose it again.
    """
    text = re.sub("[-\xad]\n(?<=[a-z].\n)(?=[a-z])", "", text)  # A word broken at a line's end.
    if text.isascii():
        return text
    text = re.sub(_OPTIONAL_SIGNS, "", plain_letters(text))
    return re.sub(_ONE_TOKEN_EACH, lambda run: SEPARATOR.join(["", *run[0], ""]), text)


def refresh(store: Store, sha256: str) -> None:
    """Inside a write: index an artifact afresh, or drop it if it has no capture left."""
    db = store.db
    captures = db.execute(
        "SELECT url, final_url, note FROM captures WHERE sha256 = ? ORDER BY seq", (sha256,)
    ).fetchall()
    db.execute("INSERT OR IGNORE INTO indexed_artifacts (sha256) VALUES (?)", (sha256,))
    (document,) = db.execute(
        "SELECT document FROM indexed_artifacts WHERE sha256 = ?", (sha256,)
    ).fetchone()
    db.execute("DELETE FROM source_index WHERE rowid = ?", (document,))
    if not captures:
        db.execute("DELETE FROM indexed_artifacts WHERE document = ?", (document,))
        return
    title, text = db.execute(
        "SELECT ifnull(title, ''), text FROM extractions WHERE sha256 = ?"
        " ORDER BY status = 'failed', seq DESC LIMIT 1",
        (sha256,),
    ).fetchone() or ("", "")
    urls = _distinct(unquote(row[key] or "") for row in captures for key in ("url", "final_url"))
    notes = _distinct(row["note"] for row in captures)
    db.execute(
        "INSERT INTO source_index (rowid, title, text, urls, notes) VALUES (?, ?, ?, ?, ?)",
        (document, *map(searchable, (title, text, urls, notes))),
    )


def erase(store: Store, sha256: str) -> None:
    """Inside the write that removed an artifact's captures: leave no word of them in the index."""
    refresh(store, sha256)
    # FTS5 keeps deleted words in its old segments until they are merged.
    store.db.execute("INSERT INTO source_index (source_index) VALUES ('optimize')")


def _distinct(lines: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, lines)))
