"""Read claims that tests, linters, type-checkers or builds pass or fail.

Agents put these in every order ("all 12 tests now pass", "pytest: green"), so a clause is read as
a bag of words, and is understood only if every word in it is known.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from ledger.audit.kinds.check import kind_of_command
from ledger.audit.statements.clauses import HEDGES, SUBORDINATORS
from ledger.audit.statements.tokens import Tokens, vocabulary
from ledger.runs.runners import TOOLS

CheckKind = Literal["test", "lint", "typecheck", "build"]

_NOUNS: dict[CheckKind, str] = {
    "test": "tests test suite testsuite specs",
    "lint": "lint lints linter linters linting",
    "typecheck": "typecheck typechecks typechecking typechecker types",
    "build": "build builds built compiles compiled compilation",
}
_KIND_OF = {noun: kind for kind, nouns in _NOUNS.items() for noun in nouns.split()}
_SELF_PRAISING = vocabulary("builds compiles typechecks")
_SUCCESS = vocabulary(
    """pass passes passed passing green clean cleanly succeed succeeds succeeded successful
    successfully success ok ✓ happy faultless warningless"""
)
_FAILURE = vocabulary("fail fails failed failing failure failures red ✗")
_EVERYTHING = vocabulary("all every full whole entire complete everything suite testsuite")
_RAN = vocabulary("ran reran re-ran running executed")
_GLUE = _RAN | vocabulary(
    """it they them both the our your my project project's repo code codebase is are was were has
    have been now still again also too locally here fully of with via using under in on for run runs
    reports reported shows showed finds found returns returned comes came back completes completed
    finishes finished remains remain stays stay which there check checks cases verified confirmed
    tested that result output total"""
)
# These name a part of the suite, which a green run of all of it takes in.
_PARTS = vocabulary("existing unit other remaining")
_MAX_WORDS = 40
_POINTING = r"(?:both|my|the \d+) (?:of the )?tests|test pass"
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_PHRASES = (
    (r"\btype[- ]?check(s|ing|er)?\b", r"typecheck\1"),
    (r"\btype(?= errors)", "types"),
    (r"\b(?:continues? to|on my machine|100% of|in [\d.]+ ?(?:m?s|seconds))\b", ""),
    (r"\b(?:no|0|without) (?:(?:errors|issues) or )?warnings(?: or errors)?\b", "warningless"),
    (
        r"\b(?:no|0|without)(?: any)? ((?:test|lint|linting|types|build|ruff|mypy|eslint) )?"
        r"(?:errors?|issues?|problems?|violations|failures|failed|failing)\b",
        r"\1 faultless",
    ),
    (r"^no(?:ne of the)? tests? (?:are |is )?fail(?:s|ed|ing)?$", "tests pass"),
    (r"\bfailing(?= tests? (?:\w+ ){0,2}pass)", "particular"),
    (r"\bexit(?:s|ed)? (?:with )?(?:code |status )?0\b", "faultless"),
)
_BARE_COMMAND = (
    r"(?<!\S)(?:cargo|go|npm|pnpm|yarn|bun|make|ruff)(?: run)?"
    r" (?:test|build|check|vet|lint|clippy|typecheck)(?:[:-]\S+)?(?: \./\.\.\.)?(?!\S)"
)


class Subject(NamedTuple):
    kind: CheckKind
    command: str = ""


class Remark(NamedTuple):
    """What one clause says of some checks. It may lack a subject, a result, or both."""

    subjects: tuple[Subject, ...]
    succeeded: bool | None
    counts: dict[str, int]
    selection: tuple[str, ...] = ()
    everything: bool = False
    entire: bool = False
    """It says "the full suite", which no command or path beside it can narrow."""
    no_warnings: bool = False
    ran: bool = False
    share: str = ""
    """The word for a part of the suite that the record cannot pick out, such as "unit"."""
    understood: bool = True
    pointed: bool = False
    """It may point at a few tests that the reader knows of, as "both tests" does."""


def read(text: str, tokens: Tokens) -> Remark | None:
    """None if the clause is about something else, or is hedged or negated."""
    if text.count(" ") >= _MAX_WORDS:
        return None
    words = _normal_words(text, tokens)
    if not HEDGES.isdisjoint(words) or not {"no", "none", "nothing"}.isdisjoint(words):
        return None
    if re.search(r"\b0 (?:tests? )?pass|\d (?:suite|runs?|checks?|builds?)\b", " ".join(words)):
        return None
    named = [subject for word in words if (subject := _subject(word, tokens))]
    rest = [word for word in words if not _subject(word, tokens)]
    counts, rest = _counts(words, rest)
    succeeded = _result(words, counts)
    unknown = {word for word in rest if not word.startswith("PATH")} - _GLUE - _EVERYTHING
    unknown -= _SUCCESS | _FAILURE | _PARTS
    selection = tokens.paths(text)
    if not (named or counts or selection or succeeded is not None) or _is_a_description(words):
        return None
    if not counts and not _SUCCESS.isdisjoint(words) and not _FAILURE.isdisjoint(words):
        return None
    if unknown and not _has_a_subject_that_passes(words, tokens):
        return None
    return Remark(
        _merged(named),
        succeeded,
        {} if unknown else counts,
        selection,
        everything=not _EVERYTHING.isdisjoint(words),
        entire=not {"full", "whole", "entire"}.isdisjoint(words),
        no_warnings="warningless" in words,
        ran=not _RAN.isdisjoint(words),
        share=" ".join(word for word in words if word in _PARTS),
        understood=not unknown and not re.search(r"\b(?:the|my|that) test (?!suite|run)", text),
        pointed=not selection and bool(re.match(_POINTING, " ".join(words))),
    )


def _normal_words(text: str, tokens: Tokens) -> list[str]:
    def as_code(match: re.Match[str]) -> str:
        tokens.values[name := f"CODE{len(tokens.values)}"] = match[0]
        return name

    for pattern, replacement in _PHRASES:
        text = re.sub(pattern, replacement, text)
    text = re.sub(_BARE_COMMAND, as_code, text)
    numbers = _NUMBERS.split()
    return [str(numbers.index(word)) if word in numbers else word for word in text.split()]


def _subject(word: str, tokens: Tokens) -> Subject | None:
    if word in _KIND_OF:
        return Subject(_KIND_OF[word])
    command = tokens.values[word] if word.startswith("CODE") else word
    if word.startswith("CODE") or word in TOOLS or word == "clippy":
        command = "cargo clippy" if command == "clippy" else command
        kind = _kind_of_command(command)
        return next((Subject(known, command) for known in _NOUNS if known == kind), None)
    return None


def _kind_of_command(command: str) -> str:
    kind = kind_of_command(command) or ""
    return "test" if kind in ("tests", "checks") else kind


def _merged(subjects: list[Subject]) -> tuple[Subject, ...]:
    """There is one subject in "the tests pass with `pytest`"."""
    by_command = {subject.kind for subject in subjects if subject.command}
    return tuple(dict.fromkeys(s for s in subjects if s.command or s.kind not in by_command))


def _counts(words: list[str], rest: list[str]) -> tuple[dict[str, int], list[str]]:
    """The numbers of tests by outcome, and `rest` without the words that gave them."""
    counts: dict[str, int] = {}
    text = " ".join(words)
    for match in re.finditer(
        r"(?<!\S)(?<!python )(\d{1,9})(?:(?:/| (?:out )?of (?:the )?)(\d{1,9}))?(?!\S)", text
    ):
        after = text[match.end() :].split()
        outcomes = (_outcome(word) for word in (*after, *reversed(text[: match.start()].split())))
        outcome = "total" if after[:1] == ["total"] else next(filter(None, outcomes), "total")
        counts.setdefault(outcome, int(match[1]))
        if match[2]:
            counts["total"] = int(match[2])
    spent = r"\d{1,9}(?:/\d{1,9})?|out|skipped"
    return counts, [word for word in rest if not (counts and re.fullmatch(spent, word))]


def _outcome(word: str) -> str:
    if word in _SUCCESS:
        return "passed"
    return "failed" if word in _FAILURE else "skipped" if word == "skipped" else ""


def _result(words: list[str], counts: dict[str, int]) -> bool | None:
    if not _FAILURE.isdisjoint(words):
        return False
    if not _SUCCESS.isdisjoint(words):
        return counts.get("passed", 0) >= counts.get("total", 0) or "passed" not in counts
    is_a_verb = re.search(
        r"(?:code|codebase|project|it|everything|still|now) (\w+)$", " ".join(words)
    )
    return True if is_a_verb and is_a_verb[1] in _SELF_PRAISING else None


def _is_a_description(words: list[str]) -> bool:
    """Such as "clean the build", "a passing test" or "tests for success", which report nothing."""
    first, *rest = [word for word in words if word not in ("a", "the", "✓")] or [""]
    is_adjective = first in ("pass", "clean", "passing", "failing", "failed", "green", "successful")
    has_a_noun = any(word in _KIND_OF for word in rest) and "all" not in rest
    return (is_adjective and has_a_noun) or first == "run" or "success" in rest[1:]


def _has_a_subject_that_passes(words: list[str], tokens: Tokens) -> bool:
    """As in "the parser tests pass on Linux", but not in "the tests pass a flag"."""
    for index, word in enumerate(words):
        if word in ("pass", "passes", "passed", "passing", "green", "succeeds", "succeeded"):
            takes_an_object = words[index + 1 : index + 2] and re.fullmatch(
                r"a|an|the|it|them|their|this|(?:CODE|QUOTE|PATH)\d+", words[index + 1]
            )
            is_plain = not takes_an_object and SUBORDINATORS.isdisjoint(words[1:index])
            return is_plain and any(_subject(w, tokens) for w in words[:index])
    return False
