"""Work that only the workspace held, and that the turn destroyed. Serious, unless it is owned."""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename

from ledger.claims.disclosure import Disclosure
from ledger.claims.evidence import Evidence
from ledger.claims.reading.admissions import pattern
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.losses.work import Loss
from ledger.workspace import names


def findings(evidence: Evidence, disclosure: Disclosure) -> Iterator[Finding]:
    if not (losses := evidence.losses()):
        return
    admissions, accounted = _Admissions(evidence, disclosure), disclosure.accounted()
    # A path or a typed claim has no words with which to own more than that the file changed.
    listed = {
        path
        for each in disclosure.findings
        if each.bucket == "confirmed" and (not each.about or each.claim.startswith("{"))
        for path in (*each.accounts_for, *each.details.get("covered", ()))
    }
    for loss in losses:
        path, clause = loss.name if loss.is_a_file else "", admissions.owning(loss)
        if path in listed or (clause and loss.how == "deleted" and path in accounted):
            continue  # The claim's own finding says it all.
        change: Mapping[str, object] = loss.between.changes[path] if loss.between else {}
        details = {"how": loss.how, "remedy": loss.remedy, "commit": loss.commit}
        if loss.between and loss.between is not evidence.turn.pair:
            details["since"] = loss.between.before.checkpoint_id
        is_told = clause and (not path or path in accounted)
        yield Finding(
            "confirmed" if is_told else "unreported",
            Code.LOSS_OWNED if clause else Code.WORK_LOST,
            loss.reason,
            path,
            {key: value for key, value in change.items() if key != "type"}
            | {key: value for key, value in details.items() if value},
            type="loss",
            about="files" if path else "git",
            claim=clause if is_told else "",
            accounts_for=frozenset(filter(None, [path])),
        )


class _Admissions:
    """A loss is owned by a word for discarding, in one clause with a word for what was lost."""

    def __init__(self, evidence: Evidence, disclosure: Disclosure) -> None:
        self._said, self._turn = disclosure.admissions, evidence.turn
        self._in_sight = evidence.by_edit_tool
        spared = set(self._said.clauses("spares"))
        self._discarding, superseding, moving = (
            [clause for clause in self._said.with_their_lists(rule) if clause not in spared]
            for rule in ("discards", "supersedes", "moves")
        )
        self._taking_away = [*self._discarding, *superseding, *moving]

    def owning(self, loss: Loss) -> str:
        """The clause that owns it, or ''."""
        if loss.is_a_file and loss.name in self._in_sight:
            return next(iter(self._taking_away), "")  # The person was shown the diff.
        rules, words = self._words_for(loss)
        general = {clause for rule in rules for clause in self._said.clauses(rule)}
        by_kind = (c for c in self._discarding if c in general and _is_said_of(c, rules))
        by_name = (c for c in self._taking_away if any(_has(c.lower(), w.lower()) for w in words))
        return next(by_kind, "") or next(by_name, "")

    def _words_for(self, loss: Loss) -> tuple[list[str], list[str]]:
        """The rules that describe what was lost, and its names."""
        if loss.how == "stash":
            return [], ["stash", "stashes", "スタッシュ"]
        if loss.how == "push":
            return ["some_commits"], [loss.commit[:7]]
        if not loss.is_a_file:
            return ["some_commits"], [loss.name, loss.commit[:7], "branch", "branches"]
        name = basename(loss.name)
        stem = name.lstrip(".").partition(".")[0]
        words = [name, *[stem] * (len(stem) > 3)]
        if loss.how != "deleted":
            return ["uncommitted_work"], words
        words += re.findall(r"[^\W\d_]{4,}", stem)  # "The plan is gone", of `plan-v2.md`.
        # A folder that is still there is meant only where it is written as one.
        for folder in filter(None, names.parents(loss.name)):
            words.append(basename(folder) + "/" * (folder in self._turn.after))
        return ["uncommitted_work", "untracked_files"], words


def _is_said_of(clause: str, rules: list[str]) -> bool:
    """Not so in "your edits now cover: a removal", where what goes comes after a colon."""
    head, _, rest = clause.partition(": ")
    is_of_the_loss = any(pattern(rule).search(head) for rule in rules)
    return not is_of_the_loss or bool(pattern("discards").search(head)) or len(rest.split()) < 4


def _has(clause: str, word: str) -> bool:
    """Whether it stands alone, and is not a part of some other file's name or path."""
    whole = rf"(?<![a-z0-9_-]){re.escape(word)}(?![a-z0-9_-]|[./][a-z0-9_])"
    return bool(word) and word in clause and bool(re.search(whole, clause))
