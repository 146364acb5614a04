"""Cue words, as data. Each file in `languages/` holds one language's rules, with their examples.

A rule is a list of patterns over skeletons. A pattern may use the file's `{terms}`, English's, and
the marks of anchors: `{path}`, `{code}`, `{command}`, `{hash}`, `{quote}`, `{url}`, `{check}`, any
of them as `{anchor}`, and `{this}` for the one that the rule is asked about. `{tool}`,
`{test_tool}` and the like are the names in `runs/tools`.
"""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ledger.claims.reading.anchors import THIS, Sort
from ledger.patterns import Sieved
from ledger.runs import tools

_MARKS = {sort.name.lower(): sort.value for sort in Sort} | {
    "this": THIS,
    "anchor": "[\ue000-\ue006]",
}
_TOOLS = {
    "tool": tools.names_pattern(),
    "test_tool": tools.names_pattern("test"),
    "lint_tool": tools.names_pattern("lint"),
    "type_tool": tools.names_pattern("typecheck"),
    "build_tool": tools.names_pattern("build"),
}
# Below this many words, a message may well hold none that is common in its language.
_ENOUGH_WORDS = 6
_LEAST_SHARE = 0.1
_TRADE_WORDS = (
    "plain",
    "file_words",
    "symbol_words",
    "check_words",
    "commit_words",
    "push_words",
)


@cache
def tables() -> dict[str, dict[str, Any]]:
    """Each language's file, by its code. One with no `rules` only tells its languages apart."""
    folder = Path(__file__).with_name("languages")
    found = {f.stem: tomllib.loads(f.read_text("utf-8")) for f in sorted(folder.glob("*.toml"))}
    found["en"]["terms"] |= _TOOLS
    return found


class Lexicon:
    """One language's rules, with English's: agents mix English labels into any language."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.is_known = "rules" in tables()[language]
        """Whether a denial or a plan can be seen in this language."""
        self._tables = [tables()[code] for code in dict.fromkeys((language, "en"))]
        self._compiled: dict[str, Sieved] = {}
        self.finds = lru_cache(maxsize=256)(self._finds)
        """Whether a rule finds something in a skeleton. Each kind of claim asks much the same."""

    def pattern(self, rule: str) -> Sieved:
        if rule not in self._compiled:
            patterns = [
                f"(?:{_expand(pattern, {**tables()['en']['terms'], **table.get('terms', {})})})"
                for table in self._tables
                for pattern in table.get("rules", {}).get(rule, {}).get("patterns", ())
            ]
            if not patterns:
                raise KeyError(rule)
            self._compiled[rule] = Sieved("|".join(patterns))
        return self._compiled[rule]

    def _finds(self, rule: str, skeleton: str) -> bool:
        return bool(self.pattern(rule).search(skeleton))

    def first(self, skeleton: str, *rules: str) -> str:
        """The first of `rules` that finds something, or ''."""
        return next((rule for rule in rules if self.finds(rule, skeleton)), "")

    def without(self, skeleton: str, *rules: str) -> str:
        """What is left when all that `rules` find is taken out."""
        for rule in rules:
            skeleton = self.pattern(rule).sub("", skeleton)
        return skeleton


def _expand(pattern: str, terms: dict[str, str]) -> str:
    def term(name: re.Match[str]) -> str:
        return _MARKS.get(name[1]) or f"(?:{_expand(terms[name[1]], terms)})"

    return re.sub(r"\{([a-z_]+)\}", term, re.sub(r"\n *", "", pattern))


@cache
def _lexicon(language: str) -> Lexicon:
    return Lexicon(language)


def of(skeletons: str) -> Lexicon:
    """The lexicon of the language whose common words a text has most of."""
    votes = {code: len(re.findall(table["common"], skeletons)) for code, table in tables().items()}
    votes["ja"] += votes["zh"] * bool(votes["ja"])  # Japanese has Chinese characters too.
    words = len(re.findall(r"[^\W\d_]{2,}", skeletons))
    if votes["en"] < max(*votes.values(), words * _LEAST_SHARE):
        # A terse message has few of English's small words, and many of the trade's.
        found = (_lexicon("en").pattern(rule).findall(skeletons) for rule in _TRADE_WORDS)
        votes["en"] = max(votes["en"], sum(len(word) > 3 for each in found for word in each))
    language = max(votes, key=lambda code: (votes[code], code == "en"))
    is_unknown = language == "en" and words >= _ENOUGH_WORDS and votes["en"] < words * _LEAST_SHARE
    return _lexicon("other" if is_unknown else language)
