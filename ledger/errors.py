"""The one exception that Evidence Ledger raises on purpose."""

from ledger.masking import CONTEXT, mask


class LedgerError(Exception):
    """A refusal or failure, with a stable `code` and a `message` that ends in the next step.

    The message may repeat the caller's own argument. It never holds a secret, a path of the
    ledger's or another exception's text: that exception is the `__cause__`, meant for stderr.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def quoted(argument: str) -> str:
    """A caller's argument as an error repeats it: masked, short, on one line, and in quotes."""
    argument = mask(argument[:CONTEXT])
    return repr(argument if len(argument) <= 200 else argument[:200] + "…")


def require_at_most(name: str, size: int, limit: int, unit: str) -> None:
    """Refuse an argument that is past one of the stated limits."""
    if size > limit:
        raise LedgerError(
            "INVALID_ARGUMENT",
            f"{name} has {size:,} {unit}, and the limit is {limit:,}. Shorten or split it.",
        )
