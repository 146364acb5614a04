"""The formats of reports. Light enough for the command line to load at start-up."""

from ledger.errors import LedgerError, quoted

EXTENSIONS = {
    "md": ".md",
    "html": ".html",
    "json": ".json",
    "csv": ".csv",
    "warc": ".warc",
    "bundle": ".zip",
}
TEXT = frozenset({"md", "html", "json", "csv"})

_ALSO = {".htm": "html", ".warc.gz": "warc"}


def require_known(name: str) -> None:
    if name not in EXTENSIONS:
        raise LedgerError(
            "INVALID_ARGUMENT",
            f"{quoted(name)} is not a format. Choose one of {', '.join(EXTENSIONS)}.",
        )


def implied_by(filename: str) -> str:
    """The format that a file's name suggests; Markdown if it suggests none."""
    by_ending = {ending: name for name, ending in EXTENSIONS.items()} | _ALSO
    return next((name for end, name in by_ending.items() if filename.lower().endswith(end)), "md")
