"""What the writer and the verifier of a bundle agree on. docs/formats.md specifies it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ledger.workspace.git.state import LISTINGS

REPORT = "report.html"
HEAD = "head"
KEY = "key"
SUMS = "SHA256SUMS"
SEAL = "seal"


def entry_name(position: int) -> str:
    return f"entries/{position}/entry.json"


def rows_name(position: int, table: str) -> str:
    return f"entries/{position}/{table}.jsonl"


def seal_line(sums_sha256: str) -> str:
    """The extension line by which the seal's signature covers every member."""
    return f"bundle v1 {sums_sha256}"


def cited_listings(checkpoint: Mapping[str, Any]) -> Iterator[str]:
    """The hashes of the git listings that a row of `checkpoints` commits to."""
    git = json.loads(checkpoint["git"])
    return (git[name] for name in LISTINGS if name in git)
