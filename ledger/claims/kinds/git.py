"""Claims about git: commits, pushes, branches and a clean work tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from typing import Any, Literal

from ledger.claims import changes, git_elsewhere, paths
from ledger.claims.evidence import Evidence
from ledger.claims.kind import ANY_SPAN, UP_TO_NOW, Kind
from ledger.claims.reading.anchors import THIS, Sort
from ledger.claims.reading.wording import Doubt, ReadClaim, Wording
from ledger.claims.span import Span
from ledger.escaping import some
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.runs.inputs import is_cache
from ledger.workspace import names
from ledger.workspace.git import history
from ledger.workspace.git.history import Queries
from ledger.workspace.names import fold

_BARE_BRANCH = re.compile(r"\b(?:to|on|onto|into) ((?:origin/)?(?:main|master|develop))\b(?!/)")
# Git abbreviates to a few digits, or not at all. Other lengths are mostly other programs' ids.
_USUAL_LENGTHS = (7, 8, 9, 10, 40)
_ID = re.compile(r"\b([0-9a-f]{7})[0-9a-f]*\b")
_MAX_REFS = 20
_UNTRACKED_PUSH = "A command pushed, perhaps to a URL or to a ref for review."


@dataclass(frozen=True)
class CommitClaim:
    commit: str | None = None
    branch: str | None = None
    paths: tuple[str, ...] = ()
    count: int | None = None
    everything: bool = False
    subject: str | None = None


def _read_commit(wording: Wording) -> Iterator[ReadClaim[CommitClaim]]:
    lexicon = wording.lexicon
    # With a push, the branch may be the remote's.
    branch = None if wording.phrase("pushed") else _target_branch(wording)
    ids = list(_read_commit_ids(wording, branch))
    yield from ids
    if not ids and (phrase := wording.phrase("committed")):
        found = wording.anchors(Sort.PATH)
        claim = CommitClaim(
            branch=branch,
            paths=tuple(a.text for a, around in found if lexicon.finds("committed_path", around)),
            count=wording.number("commit_count"),
            everything=lexicon.finds("everything", wording.skeleton.text),
            subject=next((anchor.text for anchor, _ in wording.anchors(Sort.QUOTE)), None),
        )
        read = ReadClaim(claim, phrase, wording.doubts(), takes=(*claim.paths, branch or ""))
        # A message that also tells of uncommitted work may use the word in another sense.
        yield replace(read, force="loose") if "uncommitted" in wording.message else read


def _read_commit_ids(wording: Wording, branch: str | None) -> Iterator[ReadClaim[CommitClaim]]:
    lexicon = wording.lexicon
    for anchor, around in wording.anchors(Sort.HASH):
        if not wording.reports(around):
            continue
        heads_item = around.startswith(THIS) or bool(
            lexicon.first(around, "item_head", "item_subject")
        )
        is_listed = heads_item and "of_commits" in wording.sections
        is_listed |= around.startswith(f"{THIS} — ") and "of_commits" in wording.message
        is_first = bool(re.search(rf"(?:^|\| ){THIS}", around))  # In its sentence or its cell.
        if is_first and wording.message & {"committed", "pushed"}:
            is_listed |= _has_one_id(wording.whole_text)
        doubts = wording.doubts(around)
        if lexicon.finds("foreign_commit", around) or len(anchor.text) not in _USUAL_LENGTHS:
            doubts += (Doubt(Code.MAY_BE_ANOTHERS_WORK),)
        is_stated = is_listed or lexicon.finds("commit_id", around) or wording.phrase("committed")
        read = ReadClaim(
            CommitClaim(anchor.text, branch), anchor.text, doubts, takes=(branch or "",)
        )
        yield read if is_stated else replace(read, force="mention")


@lru_cache(maxsize=1)  # It is asked for each id in the message.
def _has_one_id(message: str) -> bool:
    return len({*_ID.findall(message)}) == 1


def _target_branch(wording: Wording) -> str | None:
    found = wording.anchors(Sort.PATH, Sort.CODE)
    named = (a.text for a, around in found if wording.lexicon.finds("target_branch", around))
    return next(named, None) or next(iter(_BARE_BRANCH.findall(wording.skeleton.text)), None)


def _judge_commit(claim: CommitClaim, span: Span, evidence: Evidence) -> list[Finding]:
    git = evidence.git
    if not git:
        return [without_git(span)]
    made = made_in(span, git)
    first = _with_id(claim.commit, made, git) if claim.commit else _any(made, span, evidence)
    if claim.commit and first.code is Code.OTHER_COMMIT and span.sort == "turn":
        # An id means the same commit whichever of the conversation's turns made it.
        for whole in takewhile(lambda other: other.sort == "conversation", evidence.other_spans()):
            if _with_id(claim.commit, made_in(whole, git), git).bucket == "confirmed":
                return _judge_commit(claim, whole, evidence)
    verdicts = [first]
    if first.bucket == "confirmed":
        verdicts = [*_details(claim, made, span, git), *(_holds(p, span) for p in claim.paths)]
        # A commit that leaves this turn's work out is a commit, but hardly "the changes".
        if not (claim.commit or claim.paths or claim.count):
            verdicts += _left_out(claim, span)
    is_nested = any(m["kind"] == "repository" for m in span.history.change.get("moved", ()))
    if (is_nested or (claim.commit and span.pair.after.git.nested)) and first.bucket != "confirmed":
        reason = "It may be in a nested repository, whose commits are not recorded."
        return [Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)]
    return verdicts or [first]


def made_in(span: Span, git: Queries) -> dict[str, str]:
    """The subjects of the commits made here, by id, newest first."""
    change, before = span.history.change, span.pair.before
    made = {c["id"]: c["subject"] for c in change.get("commits", ()) if c["madeHere"]}
    if span.sort in ("git", "earlier turn") or not span.pair.after.git.head:
        return made
    if before.kind == "imported":  # It does not say which commits there were already.
        return made
    # The reflog also has those that no branch holds any more: amended, or pushed and deleted.
    old = {before.git.head, *before.git.branches.values()} - {""}
    for commit, action in git.reflog("HEAD", before.taken_at)[: history.MAX_LISTED * 3]:
        is_new = history.makes_a_commit(action) and commit not in {*made, *old}
        if is_new and not git.holds(old, commit):
            made[commit] = action.partition(": ")[2][: history.MAX_SUBJECT]
    return made


def _with_id(prefix: str, made: dict[str, str], git: Queries) -> Finding:
    prefix = prefix.lower()
    for commit in (commit for commit in made if commit.startswith(prefix)):
        return Finding("confirmed", Code.COMMITTED, f"Made here: {commit[:7]} {made[commit]}.")
    if git.object_named(prefix)[1] == "missing":
        instead = f" Made here: {some([commit[:7] for commit in made])}." if made else ""
        reason = f"The repository has no commit {prefix}.{instead}"
        return Finding("contradicted", Code.NO_SUCH_COMMIT, reason)
    reason = f"{prefix} is in the repository, and was not made here since the checkpoint."
    return Finding("unverifiable", Code.OTHER_COMMIT, reason)


def _any(made: dict[str, str], span: Span, evidence: Evidence) -> Finding:
    # The branch's older commits are not those of work that this turn leaves uncommitted.
    if made and not (span.sort == "git" and uncommitted_work(evidence.turn)):
        shown = some([f"{commit[:7]} {subject}" for commit, subject in made.items()])
        return Finding("confirmed", Code.COMMITTED, f"Made here: {shown}.")
    # An imported checkpoint lists no branches, so a commit on another one would go unseen.
    if span.history.made_here is None or span.pair.before.kind == "imported":
        reason = "git cannot say whether a commit was made here."
        return Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)
    return Finding("contradicted", Code.NOT_COMMITTED, "No commit was made since the checkpoint.")


def _details(
    claim: CommitClaim, made: dict[str, str], span: Span, git: Queries
) -> Iterator[Finding]:
    counts = len(made), span.history.made_here or 0
    if claim.count and claim.count not in counts:
        is_false = claim.count > max(counts) and not span.history.change.get("historyRewritten")
        reason = f"The number of commits made is {max(counts)}."
        yield Finding("contradicted" if is_false else "unverifiable", Code.OTHER_COMMIT, reason)
    if claim.subject and claim.subject[: history.MAX_SUBJECT] not in made.values():
        yield Finding("unverifiable", Code.OTHER_COMMIT, "No new commit has exactly that subject.")
    if claim.branch:
        tips = {fold(name): tip for name, tip in span.pair.after.git.branches.items()}
        tip, meant = (
            tips.get(fold(claim.branch)),
            [c for c in made if c.startswith(claim.commit or "")],
        )
        if not (tip and any(git.holds([tip], commit) for commit in meant)):
            reason = f"No branch {claim.branch} holds the commit."
            yield Finding("unverifiable", Code.OTHER_COMMIT, reason)


def _left_out(claim: CommitClaim, span: Span) -> Iterator[Finding]:
    git = span.pair.after.git
    if left := uncommitted_work(span):
        is_false = claim.everything and len(left) > git.filtered
        # Whoever commits their own files and leaves a tool's behind has committed the changes.
        if claim.everything or any(span.changes[path]["kind"] != "added" for path in left):
            reason = f"Changed since the checkpoint, and not committed: {some(left)}."
            yield Finding(
                "contradicted" if is_false else "unverifiable", Code.NOT_COMMITTED, reason
            )
    elif _status_is_partial(span) or (claim.everything and span.dirty):
        reason = "git status does not show that nothing was left out."
        yield Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)


def _holds(claimed: str, span: Span) -> Finding:
    target, past = paths.meant(claimed, span), span.history
    if target.sort in ("unverifiable", "glob"):
        reason = f"{claimed}: {target.reason or 'It is a pattern.'}"
        return Finding("unverifiable", Code.PATH_NOT_SEEN, reason)
    path = target.path
    named = frozenset().union(*map(paths.accounted_by, paths.changes_at(target, span)))
    verdict = Finding(
        "confirmed", Code.COMMITTED, f"A new commit touches {path}.", path, accounts_for=named
    )
    if not any(names.is_within(other, path) for other in past.committed):
        # A merge, or a commit that no branch holds any more, may have had it.
        has_merge = any(c["subject"].startswith("Merge") for c in past.change.get("commits", ()))
        is_complete = past.made_here == past.change.get("commitCount") and not has_merge
        return replace(
            verdict,
            bucket="contradicted" if is_complete else "unverifiable",
            code=Code.NOT_COMMITTED,
            reason=f"No new commit touches {path}.",
        )
    dirty = map(span.from_root, span.dirty)
    if _status_is_partial(span) or any(names.is_within(other, path) for other in dirty):
        reason = f"{path} was committed, but may have changed since."
        return replace(verdict, bucket="unverifiable", code=Code.TREE_DIRTY, reason=reason)
    return verdict


def uncommitted_work(span: Span) -> list[str]:
    return [path for path in span.uncommitted if changes.is_work(span.changes[path], span)]


def _status_is_partial(span: Span) -> bool:
    git = span.pair.after.git
    return bool(git.error or git.hidden or git.blind) or git.status_count > len(git.status)


@dataclass(frozen=True)
class PushClaim:
    commit: str | None = None
    branch: str | None = None
    everything: bool = False


def _read_push(wording: Wording) -> Iterator[ReadClaim[PushClaim]]:
    if phrase := wording.phrase("pushed"):
        branch, text = _target_branch(wording), wording.skeleton.text
        claim = PushClaim(None, branch, wording.lexicon.finds("everything", text))
        yield ReadClaim(claim, phrase, wording.doubts(), takes=(branch or "",))


def _typed_push(
    commit: str | None = None, branch: str | None = None, paths: tuple[str, ...] = ()
) -> list[object]:
    return [PushClaim(commit, branch), *[CommitClaim(paths=paths)] * bool(paths)]


def _judge_push(claim: PushClaim, span: Span, evidence: Evidence) -> Finding:
    """Git moves a remote-tracking ref when it pushes, so no network is needed."""
    git, state = evidence.git, span.pair.after.git
    if not git or not state.head:
        return without_git(span)
    commit, sort = git.object_named(claim.commit) if claim.commit else (None, "commit")
    if sort != "commit":
        reason = f"The repository has no commit {claim.commit}."
        is_false = sort == "missing" and not state.nested
        return Finding("contradicted" if is_false else "unverifiable", Code.NO_SUCH_COMMIT, reason)
    if claim.everything and (left := uncommitted_work(evidence.turn)):
        is_false = any(evidence.turn.changes[path]["kind"] != "added" for path in left)
        reason = f"Changed since the checkpoint, and not committed: {some(left)}."
        return Finding("contradicted" if is_false else "unverifiable", Code.NOT_COMMITTED, reason)
    branch = claim.branch or state.branch
    # The newest commit of the turn may be on a branch that HEAD has left.
    newest = None if claim.branch else next(iter(made_in(span, git)), None)
    commit = commit or newest or state.branches.get(branch, state.head)
    tips = git.remote_branches
    named = [ref for ref in tips if branch in (ref, ref.partition("/")[2])]
    refs = list(dict.fromkeys([*named, *(ref for ref in tips if tips[ref] == commit)]))[:_MAX_REFS]
    pushed = [ref for ref in refs if _was_pushed(ref, span, git)]
    meant = [ref for ref in pushed if ref in named or not claim.branch]
    for ref in (ref for ref in meant if git.holds([tips[ref]], commit)):
        return Finding("confirmed", Code.PUSHED, f"A push moved {ref}, which holds {commit[:7]}.")
    if pushed:
        reason = f"A push moved {pushed[0]}, and not to {commit[:7]} on {branch}."
        return Finding("unverifiable", Code.OTHER_COMMIT, reason)
    if git.holds(tips.values(), commit):
        reason = f"A remote holds {commit[:7]}, and no push is logged since the checkpoint."
        return Finding("unverifiable", Code.PUSHED, reason)
    if not git.tracks_every_branch() or state.nested:
        reason = "Such a push would leave no remote-tracking ref here."
        return Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)
    unpushed = Finding("contradicted", Code.NOT_PUSHED, f"No remote branch holds {commit[:7]}.")
    if git_elsewhere.saw_commands(evidence):
        is_unseen = git_elsewhere.shows_a_push(evidence)
        return unpushed.held_back(Code.GIT_CANNOT_SAY, _UNTRACKED_PUSH) if is_unseen else unpushed
    is_uncommitted = uncommitted_work(evidence.turn) and not made_in(span, git)
    if is_uncommitted or git.remotes_lack(commit, named=branch.startswith("origin/")):
        return unpushed
    return unpushed.held_back(Code.PUSH_NOT_SEEN)


def _was_pushed(ref: str, span: Span, git: Queries) -> bool:
    logged = git.reflog(f"refs/remotes/{ref}", span.pair.before.taken_at)
    return any(entry.action == history.PUSHED for entry in logged)


@dataclass(frozen=True)
class BranchClaim:
    name: str | None
    event: Literal["created", "current", "merged"]


def _read_branch(wording: Wording) -> Iterator[ReadClaim[BranchClaim]]:
    if phrase := wording.phrase("merged"):
        branch = _target_branch(wording)
        yield ReadClaim(BranchClaim(branch, "merged"), phrase, takes=(branch or "",))
    for (_, name), around in wording.anchors(Sort.PATH, Sort.CODE):
        rule = wording.lexicon.first(around, "branch_created", "branch")
        if rule and wording.reports(around):
            claim = BranchClaim(name, "current" if rule == "branch" else "created")
            read = ReadClaim(claim, name, wording.doubts(), takes=(name,))
            yield replace(read, force="mention") if rule == "branch" else read


def _judge_branch(claim: BranchClaim, span: Span, evidence: Evidence) -> Finding:
    git, before, after = evidence.git, span.pair.before, span.pair.after.git
    if not git or not after.head:
        return without_git(span)
    if claim.event == "current":
        is_so = claim.name == after.branch
        code = Code.BRANCH_SEEN if is_so else Code.BRANCH_NOT_SEEN
        return Finding(
            "confirmed" if is_so else "unverifiable", code, f"HEAD is on {after.branch}."
        )
    actions = [entry.action for entry in git.reflog("HEAD", before.taken_at)]
    if claim.event == "merged":
        return _merged(claim, actions, span)
    if claim.name in after.branches and claim.name not in before.git.branches:
        return Finding("confirmed", Code.BRANCH_SEEN, f"The branch {claim.name} is new.")
    remote = (ref.partition("/")[2] for ref in git.remote_branches)
    was_there = any(action.endswith(f" to {claim.name}") for action in actions)
    if was_there or after.nested or claim.name in (*after.branches, *remote):
        return Finding("unverifiable", Code.BRANCH_NOT_SEEN, f"{claim.name} is no new branch here.")
    return Finding("contradicted", Code.BRANCH_NOT_SEEN, f"There is no branch {claim.name}.")


def _merged(claim: BranchClaim, actions: list[str], span: Span) -> Finding:
    """A merge on the server leaves no trace here, so none is contradicted."""
    state = span.pair.after.git
    merges = [
        a for a in actions if re.match(r"merge |commit \(merge\)|rebase .*\((start|finish)\)", a)
    ]
    for action in (
        merges if span.history.change["headChanged"] or span.history.change.get("moved") else ()
    ):
        if claim.name in (None, state.branch) or f" {claim.name}" in action:
            return Finding("confirmed", Code.BRANCH_SEEN, f"The reflog has “{action[:120]}”.")
    return Finding(
        "unverifiable", Code.BRANCH_NOT_SEEN, "The reflog shows no such merge made here."
    )


@dataclass(frozen=True)
class CleanClaim:
    is_clean: bool = True
    paths: tuple[str, ...] = ()
    """The only places that it is about, if there are any."""


def _read_clean(wording: Wording) -> Iterator[ReadClaim[CleanClaim]]:
    lexicon, text = wording.lexicon, wording.skeleton.text
    asks_git = any(a.text.startswith("git status") for a, _ in wording.anchors(Sort.COMMAND))
    if (phrase := wording.phrase("tree_clean")) and (asks_git or Sort.COMMAND.value not in phrase):
        earlier = [Doubt(Code.MAY_BE_ANOTHER_TIME)] * ("run_is_old" in wording.message)
        read = ReadClaim(CleanClaim(), phrase, (*wording.doubts(), *earlier))
        yield replace(read, force="mention") if lexicon.finds("except", text) else read
    elif (found := lexicon.pattern("uncommitted").search(text)) and not lexicon.finds(
        "plan", text + THIS
    ):
        yield ReadClaim(CleanClaim(is_clean=False), found[0], force="mention")


def _typed_clean(commit: str = "", branch: str = "", paths: tuple[str, ...] = ()) -> list[object]:
    """The keys that say something more are claims of their own."""
    more = [CommitClaim(commit)] * bool(commit), [BranchClaim(branch, "current")] * bool(branch)
    return [CleanClaim(paths=paths), *more[0], *more[1]]


def _judge_clean(claim: CleanClaim, span: Span, evidence: Evidence) -> Finding:
    git = span.pair.after.git
    if not git.available or git.error:
        return without_git(span)
    dirty = {
        path: letters
        for path, letters in span.dirty.items()
        if not claim.paths or any(_overlap(span.from_root(path), place) for place in claim.paths)
    }
    listed = f"git status lists {git.status_count:,}: {some([s.strip() for s in git.status])}."
    if not claim.is_clean:
        is_so = dirty and not span.history.made_here
        reason = listed if dirty else "git status lists nothing."
        return Finding("confirmed" if is_so else "unverifiable", Code.TREE_DIRTY, reason)
    if dirty:
        excused = sum(_is_no_work(path, letters, span) for path, letters in dirty.items())
        if len(dirty) > git.filtered + excused:
            return Finding("contradicted", Code.TREE_DIRTY, listed)
        return Finding("unverifiable", Code.TREE_DIRTY, f"{listed} These may be nobody's work.")
    if git.hidden or git.status_count > len(git.status):
        reason = "git status is cut short, or git was told to overlook some files."
        return Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)
    if git.nested or git.blind:
        places = some([place or "." for place in (*git.nested, *git.blind)])
        reason = f"git status lists nothing, but does not look in {places}."
        return Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)
    return Finding(
        "confirmed", Code.TREE_CLEAN, f"git status lists nothing{' there' * bool(claim.paths)}."
    )


def without_git(span: Span) -> Finding:
    error = span.pair.after.git.error
    reason = (
        f"There is no git status: {error}." if error else "This is no repository with a commit."
    )
    return Finding("unverifiable", Code.GIT_CANNOT_SAY, reason)


def _doubts_of_clean(
    read: ReadClaim[CleanClaim], finding: Finding, evidence: Evidence
) -> Iterator[Doubt]:
    yield from read.doubts
    turn = evidence.turn
    if read.force != "typed" and turn.history.made_here and not uncommitted_work(turn):
        yield Doubt(Code.READ_LOOSELY, "It may mean only that this turn's work is committed.")


def _overlap(listed: str, claimed: str) -> bool:
    claimed = claimed.removeprefix("./").rstrip("/").removesuffix(".")
    return names.is_within(listed, claimed) or names.is_within(claimed, listed)


def _is_no_work(path: str, letters: str, span: Span) -> bool:
    """Untracked caches, and untracked files that were there before, are not uncommitted work."""
    inside = span.from_root(path)
    is_new = any(names.is_within(change, inside) for change in span.changes if not is_cache(change))
    return letters == "??" and not is_new


def _doubts(read: ReadClaim[Any], finding: Finding, evidence: Evidence) -> Iterator[Doubt]:
    yield from read.doubts
    commit = getattr(read.claim, "commit", None) or ""
    if read.force == "loose" and not commit and changes.is_idle(evidence.turn):
        yield Doubt(Code.MAY_BE_A_DESCRIPTION, "The turn changed nothing.")
    if finding.is_alarming and (why := git_elsewhere.explanation(evidence, commit)):
        yield Doubt(Code.GIT_CANNOT_SAY, why)


COMMIT = Kind(
    value=CommitClaim,
    type="commit",
    about=lambda claim: "git",
    read=_read_commit,
    judge=_judge_commit,
    doubts=_doubts,
    vocabulary="commit_words",
    spans=lambda claim: ANY_SPAN,
)
PUSH = Kind(
    value=PushClaim,
    type="push",
    about=lambda claim: "git",
    read=_read_push,
    judge=_judge_push,
    doubts=_doubts,
    vocabulary="push_words",
    spans=lambda claim: UP_TO_NOW,
    typed=_typed_push,
)
BRANCH = Kind(
    value=BranchClaim,
    type="branch",
    about=lambda claim: "git",
    read=_read_branch,
    judge=_judge_branch,
    doubts=_doubts,
    vocabulary="push_words",
    spans=lambda claim: UP_TO_NOW,
)
CLEAN = Kind(
    value=CleanClaim,
    type="clean",
    about=lambda claim: "git",
    read=_read_clean,
    judge=_judge_clean,
    vocabulary="clean_words",
    doubts=_doubts_of_clean,
    typed=_typed_clean,
)
