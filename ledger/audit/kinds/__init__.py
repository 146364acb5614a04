"""The registry of claims. Each type is one module, which holds its value and its judge.

A member of `Claim` that `judge` does not handle is a type error.
"""

from typing import NamedTuple, assert_never

from ledger.audit.evidence import Evidence
from ledger.audit.kinds import (
    branch,
    check,
    clean,
    commit,
    count,
    file,
    new_tests,
    only,
    push,
    rename,
    symbol,
    text,
)
from ledger.audit.kinds.branch import BranchClaim
from ledger.audit.kinds.check import CheckClaim
from ledger.audit.kinds.clean import CleanClaim
from ledger.audit.kinds.commit import CommitClaim
from ledger.audit.kinds.count import CountClaim
from ledger.audit.kinds.file import FileClaim
from ledger.audit.kinds.new_tests import NewTestsClaim
from ledger.audit.kinds.only import OnlyClaim
from ledger.audit.kinds.push import PushClaim
from ledger.audit.kinds.rename import RenameClaim
from ledger.audit.kinds.symbol import SymbolClaim
from ledger.audit.kinds.text import TextClaim
from ledger.audit.span import Span, Verdict
from ledger.models.audits import Finding

__all__ = [
    "BranchClaim",
    "CheckClaim",
    "Claim",
    "CleanClaim",
    "CommitClaim",
    "CountClaim",
    "FileClaim",
    "NewTestsClaim",
    "OnlyClaim",
    "PushClaim",
    "RenameClaim",
    "SymbolClaim",
    "TextClaim",
    "judge",
    "kind_of",
]

Claim = (
    FileClaim
    | RenameClaim
    | OnlyClaim
    | CountClaim
    | SymbolClaim
    | TextClaim
    | NewTestsClaim
    | CheckClaim
    | CommitClaim
    | PushClaim
    | BranchClaim
    | CleanClaim
)


class Kind(NamedTuple):
    type: str
    about: str
    spans: tuple[str, ...]
    """The sorts of span, beside the turn, that words which make this claim can be about."""


_WORK = ("conversation", "git", "earlier turn")
_DENIAL = ("conversation",)


def kind_of(claim: Claim) -> Kind:  # noqa: C901 - a table
    match claim:
        case FileClaim():
            return Kind("file", "files", _DENIAL if claim.change == "unchanged" else _WORK)
        case RenameClaim():
            return Kind("rename", "files", _WORK)
        case OnlyClaim():
            return Kind("only", "files", _DENIAL)
        case CountClaim():
            return Kind("count", "files", ())
        case SymbolClaim():
            return Kind("symbol", "code", ("conversation",))
        case TextClaim():
            return Kind("text", "code", ("conversation",))
        case NewTestsClaim():
            return Kind("new_tests", "code", ("conversation", "git"))
        case CheckClaim():
            return Kind("check", claim.kind, ())
        case CommitClaim():
            return Kind("commit", "git", _WORK)
        case PushClaim():
            return Kind("push", "git", ("conversation",))
        case BranchClaim():
            return Kind("branch", "git", ("conversation",))
        case CleanClaim():
            return Kind("clean", "git", ())
    assert_never(claim)


def judge(claim: Claim, span: Span, evidence: Evidence) -> list[Verdict]:  # noqa: C901 - a table
    """Hold a claim against one span. There are several verdicts if it names several things."""
    match claim:
        case FileClaim():
            return file.judge(claim, span, evidence)
        case RenameClaim():
            return [rename.judge(claim, span, evidence)]
        case OnlyClaim():
            return [only.judge(claim, span)]
        case CountClaim():
            return [count.judge(claim, span, evidence)]
        case SymbolClaim():
            return [symbol.judge(claim, span, evidence)]
        case TextClaim():
            return [text.judge(claim, span, evidence)]
        case NewTestsClaim():
            return [new_tests.judge(claim, span, evidence)]
        case CheckClaim():
            return [_of_a_check(claim, check.judge(claim, evidence.runs()))]
        case CommitClaim():
            return commit.judge(claim, span, evidence)
        case PushClaim():
            return [push.judge(claim, span, evidence)]
        case BranchClaim():
            return [branch.judge(claim, span, evidence)]
        case CleanClaim():
            return [clean.judge(claim, span)]
    assert_never(claim)


def _of_a_check(claim: CheckClaim, outcome: check.Outcome) -> Verdict:
    details: Finding = {"evidence": outcome.evidence} if outcome.evidence else {}
    if outcome.warnings:
        details["warnings"] = list(outcome.warnings)
    path = next(iter(claim.paths), "")
    return Verdict(outcome.bucket, outcome.code, outcome.reason, path, details)
