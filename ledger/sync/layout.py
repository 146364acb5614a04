"""The files of the index repository: where each goes and what it says, with secrets masked."""

import hashlib
import json
import re
import sqlite3
from datetime import datetime
from urllib.parse import unquote

from ledger import saved_text

# Anything shorter is a placeholder, and masking it would only garble ordinary words.
_SHORTEST_TOKEN = 8

README = """\
# Evidence index

Written by Evidence Ledger. It holds metadata, never the archived bytes. No file is ever changed.

- `records/`: one file per distinct content, named by its evidence id.
- `captures/`: one file per retrieval.
- `heads/`: each ledger's signed tree heads, for `evidence-ledger verify --remote`.
"""


def record_path(capture: sqlite3.Row) -> str:
    return f"records/{capture['evidence_id']}.json"


def capture_path(capture: sqlite3.Row) -> str:
    """One of 4,096 evenly filled folders, so that none nears 1,000 files before 3 million."""
    shard = hashlib.sha256(capture["capture_id"].encode()).hexdigest()
    return f"captures/{shard[:2]}/{shard[2]}/{capture['capture_id']}.json"


def heads_folder(origin: str) -> str:
    return f"heads/{origin.rpartition('/')[2]}"


def head_path(origin: str, size: int) -> str:
    """Name order is size order at each level, and no folder can pass 1,000 entries."""
    digits = f"{size:09}"
    return f"{heads_folder(origin)}/{digits[:-6]}/{digits[-6:-3]}/{digits}.txt"


def metadata(capture: sqlite3.Row, token: str) -> dict[str, str | int]:
    """The ten keys of evidence-mcp's record, in its order, with secrets masked."""

    def text(column: str) -> str:
        value: str = capture[column] or ""
        return value.replace(token, MASK) if len(token) >= _SHORTEST_TOKEN else value

    retrieved_at = datetime.fromisoformat(capture["retrieved_at"])
    return {
        "evidence_id": capture["evidence_id"],
        "original_url": mask_url(text("url")),
        "final_url": mask_url(text("final_url")),
        "retrieved_at": retrieved_at.isoformat(timespec="seconds"),
        "sha256": capture["sha256"],
        "filename": mask_text(text("filename")),
        "original_filename": mask_text(text("original_filename")),
        "content_type": text("content_type"),
        "size_bytes": capture["size_bytes"],
        "note": mask_text(text("note")),
    }


def files(capture: sqlite3.Row, token: str) -> dict[str, str]:
    """A capture's two files by path: its artifact's record, and its own."""
    record = metadata(capture, token)
    own = {"version": 1, "capture_id": capture["capture_id"], **record}
    own["retrieved_at"] = capture["retrieved_at"]
    return {record_path(capture): _json(record), capture_path(capture): _json(own) + "\n"}


def stated_sha256(content: bytes) -> str | None:
    """The hash that a remote file vouches for, whoever wrote it; None if it names none."""
    try:
        record = json.loads(content.decode(saved_text.encoding_of(content), "replace"))
        return str(record["sha256"]).lower()
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


MASK = "REDACTED"

_NAME = re.compile(r"[?&;#]([^?&;#=]+)=")
_VALUE = re.compile(r"[^&#]*")
_ASSIGNED = re.compile(r"(?<==)[^&#]+")
_USERINFO = re.compile(r"(?<=://)[^/?#]*(?=@)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_PART = re.compile(
    r"token|secret|signature|passw|passphrase|passcode|credential|authori[sz]ation|assertion"
    r"|sess(ion)?_?id|hmac|samlresponse|(key|sig|auth|pwd|jwt)\d*$|^(access.?)?code$"
)
_SECRET_WORD = re.compile(
    r"auth|bearer|hdnea|hdnts|jwt|keys?|otp|pass|pwd?|sas|session|sid|sign?|ticket", re.I
)
# Secrets that announce themselves, whatever they are called: JWTs, and GitHub, GitLab, AWS,
# Google, Slack and Stripe credentials.
_SECRET_SHAPE = re.compile(
    r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza"
    r"|[sr]k_(live|test)_)[\w-]{16,}|A[KS]IA[A-Z0-9]{16})",
    re.ASCII,
)


def mask_url(url: str) -> str:
    """`url` with `MASK` for each secret in its query, fragment, path parameters or user part."""
    return _ASSIGNED.sub(_mask_if_nested, _mask_plain(url))


def mask_text(text: str) -> str:
    """Free text, such as a note, with every URL in it masked."""
    return re.sub(r"\S+", lambda word: mask_url(word[0]), text)


def _mask_plain(url: str) -> str:
    pieces, done = [], 0
    for name in _NAME.finditer(url):
        value = _VALUE.match(url, name.end())
        if name.start() >= done and value and value[0] and _is_secret(name[1]):
            pieces += [url[done : value.start()], MASK]
            done = value.end()
    return _SECRET_SHAPE.sub(MASK, _USERINFO.sub(MASK, "".join(pieces) + url[done:]))


def _mask_if_nested(value: re.Match[str]) -> str:
    """A value can be a whole URL, percent-encoded once or more, with secrets of its own."""
    inner = "?" + unquote(unquote(unquote(value[0])))
    return value[0] if _mask_plain(inner) == inner else MASK


def _is_secret(name: str) -> bool:
    name = unquote(name)
    return bool(
        any(map(_SECRET_WORD.fullmatch, _WORD.findall(name))) or _SECRET_PART.search(name.lower())
    )
