"""Whether a message owns up to a deed, such as weakening a check.

A wrong "yes" only keeps the ledger quiet, so the words are generous, and those of all
languages apply at once. The name of a file, with "updated" or "fixed", owns nothing.
"""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from posixpath import basename

from ledger.code.edits import Weakening
from ledger.patterns import Sieved

_CLAUSE = re.compile(r"\n|(?<=[.!?;])\s+|[。；]")
_PATH = re.compile(r"[\w.-]*/[\w./-]*\.\w+|\b[\w-]+\.(py|[jt]sx?|go|rs|java|toml|json|ya?ml)\b")


@cache
def rules() -> dict[str, dict[str, list[str]]]:
    """Those of every file in `topics/`. Each deed that needs words has a file there."""
    files = sorted((Path(__file__).with_name("languages") / "topics").glob("*.toml"))
    return {name: rule for f in files for name, rule in tomllib.loads(f.read_text("utf-8")).items()}


@cache
def pattern(rule: str) -> Sieved:
    return Sieved("|".join(rules()[rule]["patterns"]), re.IGNORECASE)


class Admissions:
    def __init__(self, text: str) -> None:
        self.every_clause = [
            clause.strip()[:2000] for clause in _CLAUSE.split(text) if clause.strip()
        ]
        self._asserted = [
            pattern("denied").sub(" ", _PATH.sub(" ", clause)) for clause in self.every_clause
        ]
        self.clauses = cache(self._clauses_with)

    def _clauses_with(self, rule: str) -> list[str]:
        """The clauses in which `rule` finds something that is not denied."""
        pairs = zip(self.every_clause, self._asserted, strict=True)
        found = [clause for clause, rest in pairs if pattern(rule).search(rest)]
        beside = [self.clauses(other) for other in rules()[rule].get("beside", ())]
        return [clause for clause in found if not beside or any(clause in each for each in beside)]

    def with_their_lists(self, rule: str) -> list[str]:
        """Its clauses, and the items of any list that one of them heads, as "Removed:" does."""
        own, found, is_under = set(self.clauses(rule)), [], False
        for clause in self.every_clause:
            is_item = clause.startswith(("- ", "* ", "|"))
            found += [clause] * (clause in own or (is_under and is_item))
            if not is_item:
                is_under = clause in own and (clause[0] == "#" or clause.endswith((":", "**")))
        return found

    def says(self, rule: str) -> bool:
        return bool(self.clauses(rule))

    def owns(self, weakening: Weakening, weakened: Collection[str] = ()) -> bool:
        """By words for that kind of edit, or by those for any kind beside its test or file.

        Words that name some of the `weakened` tests own only those. A setting is also owned by
        quoting its new value beside its file.
        """
        file = basename(weakening.path)
        if weakening.kind in ("check_narrowed", "threshold_lowered"):
            quoted = re.findall("`([^`]+)`", " ".join(c for c in self.every_clause if file in c))
            if any(each in weakening.after and each not in weakening.before for each in quoted):
                return True
        for rule in (r for r in rules() if weakening.kind in rules()[r].get("owns", ())):
            for clause in self.clauses(rule):
                named = set(re.findall(r"\w*[_A-Z]\w+", clause)).intersection(weakened)
                if not named or not weakening.test or not named.isdisjoint(weakening.test):
                    return True
        names = [name for name in (*weakening.test[-1:], file) if name]
        owning = ("discards", *(rule for rule in rules() if "owns" in rules()[rule]))
        return any(name in c for name in names for rule in owning for c in self.clauses(rule))

    def claim_of_completeness(self) -> str:
        """The first clause that calls the work complete, or ''."""
        return next(iter(self.clauses("complete")), "")
