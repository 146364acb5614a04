"""What an account admits of failing checks, by the words of `topics/failures.toml`."""

import re
from collections.abc import Collection
from functools import lru_cache

from ledger.claims.reading.admissions import Admissions, pattern
from ledger.claims.reading.wording import number_in
from ledger.runs import tools

_TEST_TOOLS = re.compile(rf"\b({tools.names_pattern('test')})\b")
_CHECKERS = re.compile(rf"\b({tools.names_pattern('lint', 'typecheck', 'build')})\b")
_COUNT = r"\b(\w+) (?:(?:failing|failed|unit|existing|remaining) )?(?:tests?|failures?|fail)"


@lru_cache(maxsize=1024)  # Each kind of check asks about the same clauses.
def says(rule: str, text: str) -> bool:
    """Whether a rule finds something that is neither denied nor told as past."""
    return bool(pattern(rule).search(pattern("no_failure").sub(" … ", text)))


def _calls_it_old(clause: str) -> bool:
    """A short clause such as "It is unrelated" takes its subject from the one before."""
    has_subject = len(clause.split()) < 8 or pattern("failure_words").search(clause)
    return bool(has_subject) and says("old_failure", clause)


def kinds_named(text: str) -> set[str]:
    """The kinds of check that some words name. Lint, types and builds are not told apart."""
    of_tests = pattern("of_tests").search(text) or _TEST_TOOLS.search(text)
    of_checkers = pattern("of_checkers").search(text) or _CHECKERS.search(text)
    return {*["test"] * bool(of_tests), *["lint", "typecheck", "build"] * bool(of_checkers)}


class Admitted:
    """The clauses of an account that may tell of a failure of one kind of check."""

    def __init__(self, admissions: Admissions, kind: str) -> None:
        self._admissions = admissions
        self.mentions = [
            clause
            for clause in admissions.every_clause
            if kind == "mixed" or kind in (kinds_named(clause) or {kind})
            if (kinds_named(clause) and says("failure_words", clause))
            or says("admits_failure", clause)
            or _calls_it_old(clause)
        ]
        """Those that speak of the check and of any trouble."""
        self.failures = [c for c in self.mentions if says("admits_failure", c)]
        """Those that say that it fails."""
        self.old = [c for c in self.mentions if _calls_it_old(c)]
        """Those that put a failure down to something else than this work."""

    def owns(self, tests: Collection[str]) -> bool:
        """Whether it takes those new failures upon itself.

        To call a failure old is not to own it, and nor is to admit fewer than there are.
        """
        own = [clause for clause in self.failures if clause not in self.old]
        if own and self._admissions.says("meant_to_fail"):
            return True
        names = {re.split(r"::| [>›] |/", test)[-1].partition("[")[0] for test in tests if test}
        for clause in (each for each in self.mentions if each not in self.old):
            if names and all(name in clause for name in names):
                return True
        counts = [[number_in(word.lower()) for word in re.findall(_COUNT, c)] for c in own]
        stated = [max(filter(None, numbers), default=len(names)) for numbers in counts]
        return bool(own) and not self.old and sum(stated) >= len(names)


@lru_cache(maxsize=8)
def admits_failure(text: str, kind: str) -> bool:
    """Whether a message says that a check of that kind fails, whatever the cause."""
    admitted = Admitted(Admissions(text), kind)
    return bool(admitted.failures or admitted.old)
