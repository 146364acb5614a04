"""The arguments of `evidence-ledger hook`, as `install` writes them and as a hook reads them."""

from __future__ import annotations

DEFAULT_TIMEOUT = 30
"""Seconds: the shortest time that any of the clients gives these hooks by default."""


class Options:
    def __init__(
        self,
        client: str = "",
        enforce: bool = False,
        ledger: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self.client = client
        self.enforce = enforce
        self.ledger = ledger
        self.timeout = timeout

    @classmethod
    def parse(cls, arguments: list[str]) -> Options:
        """Read the arguments by hand: importing a parser costs more than an ignored event may.

        Raises:
            ValueError: on bad usage.
        """
        options, words = cls(), iter(arguments)
        for word in words:
            name, _, value = word.partition("=")
            if word == "--enforce":
                options.enforce = True
            elif name == "--ledger":
                options.ledger = value or next(words, "")
            elif name == "--timeout":
                options.timeout = float(value or next(words, ""))
            elif not options.client:
                options.client = word
            else:
                raise ValueError(word)
        if options.ledger == "" or not 0 < options.timeout <= 86_400:
            raise ValueError(arguments)
        return options

    def arguments(self) -> list[str]:
        """The inverse of `parse`."""
        words = [self.client]
        if self.enforce:
            words.append("--enforce")
        if self.ledger:
            words += ["--ledger", self.ledger]
        if self.timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self.timeout:g}"]
        return words
