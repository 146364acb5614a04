"""Something that the message cites: a command, a pull request, CI, a figure, a place or a name.

Each is looked up in the conversation's commands, what they printed, or the closing tree. What is
found is confirmed. What is recorded as failed, or with another value, is contradicted. What is
absent is a note, if the words say that it was done and nothing could have done it unseen.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from os.path import normpath
from pathlib import PurePath
from posixpath import basename
from typing import Literal

from ledger.claims import paths
from ledger.claims.evidence import Evidence
from ledger.claims.kind import Kind
from ledger.claims.kinds import symbol
from ledger.claims.kinds.text import shown
from ledger.claims.reading.anchors import Sort
from ledger.claims.reading.wording import Doubt, ReadClaim, Wording
from ledger.claims.span import Span
from ledger.code.edits import Edit
from ledger.escaping import some
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.runs import commands, suites
from ledger.runs.journal import Entry
from ledger.workspace.names import fold

_Sort = Literal["command", "request", "ci", "coverage", "speed", "trial", "place", "name", "uses"]

_REQUEST = re.compile(r"(?:/(?:pull|merge_requests|issues)/|\b(?:pr|pull request|mr) ?[#!])(\d+)")
_NUMBER = r"(?<![\d.])\d{1,9}(?:\.\d{1,9})?"
_PLACE = re.compile(r"(.+?)(?::L?|#L)(\d{1,7})\b.*")
_ASKS_CI = re.compile(r"\b(?:gh (?:pr checks|run (?:view|watch))|glab ci (?:status|get))\b")
_CI_STATES = {
    "failed": re.compile(r'(?im)\tfail\t|^X |^\(failed\)|"(?:fail|failure|failed)"'),
    "had not ended": re.compile(
        r'(?im)\tpending\t|^\* |^\((?:running|pending)\)|"(?:pending|in_pro)'
    ),
    "passed": re.compile(r'(?im)\tpass\t|^✓ |^\(success\)|"(?:pass|success)"'),
}
_PERCENT = r" *(?:%|\|)"  # Istanbul's table has the sign only in its head.
_TOTAL = re.compile(r"(?i)^\W*(?:total|all files)\b")
_COMMENT = re.compile(r"(?m)(?:^|\s)(?:#|//)\s.*")
_NOT_STARTED = (126, 127)
_MAX_FILES = 20


@dataclass(frozen=True)
class ReferenceClaim:
    sort: _Sort
    token: str = ""
    """The command, number, line or name."""
    path: str = ""
    is_done: bool = True
    """The words say that it was done or measured, and do not just mention it."""
    succeeded: bool = False
    """The words say that the command did."""
    may_confirm: bool = True
    says_total: bool = False
    """The words say that a figure is of the whole project."""


# Reading


_Read = Iterator[ReadClaim[ReferenceClaim]]


def _read(wording: Wording) -> _Read:
    readers = (_in_anchors, _places, _requests, _in_phrases)
    for read in (read for reader in readers for read in reader(wording)):
        force = read.force if read.claim.is_done else "cited"
        yield replace(read, doubts=wording.doubts(), force=force)


def _in_anchors(wording: Wording) -> _Read:
    lexicon, files = wording.lexicon, [a.text for a, _ in wording.anchors(Sort.PATH)]
    for (sort, text), around in wording.reported(Sort.COMMAND, Sort.CODE, Sort.PATH):
        is_claimed = text in wording.claimed
        if lexicon.first(around, "ran", "verified_with") and not (is_claimed or text[0] == "/"):
            is_line = sort is Sort.COMMAND or bool(re.match(r"[\w./-]+ ", text))
            claim = ReferenceClaim("command", text, is_done=is_line)
            yield ReadClaim(replace(claim, succeeded=lexicon.finds("succeeded", around)), text)
        elif (
            sort is Sort.CODE
            and len(files) == 1
            and all(lexicon.finds(rule, around) for rule in ("symbol_added", "symbol_in_file"))
        ):
            yield ReadClaim(ReferenceClaim("name", text, files[0]), text)


def _places(wording: Wording) -> _Read:
    """A place is cited also by "see `a.py:3`", which reports nothing."""
    lexicon, is_of_work = wording.lexicon, "changes_section" in wording.sections
    is_of_work |= lexicon.finds("any_deed", wording.skeleton.text)
    for (_, text), around in wording.anchors(Sort.PATH):
        is_cited = text not in wording.taken and not lexicon.first(around, "plan", "denial")
        if is_cited and (place := _PLACE.fullmatch(text)):
            # Beside a report of work, a tick on the place would seem to be one on the work.
            is_listed = wording.opens_item and lexicon.finds("item_head", around)
            may_confirm = not (is_of_work or is_listed or text in wording.claimed)
            claim = ReferenceClaim("place", place[2], place[1], False, may_confirm=may_confirm)
            yield ReadClaim(claim, text)


def _requests(wording: Wording) -> _Read:
    """Only a number or a link that follows the words of opening is said to have been opened."""
    text, opened = wording.skeleton.text, wording.phrase("request_opened")
    places = [text, *(anchor.text for anchor, _ in wording.anchors(Sort.URL))]
    numbers = {found[1]: found[0] for each in places for found in _REQUEST.finditer(each)}
    follows = re.search(rf"{re.escape(opened)}(?::| [#—({Sort.URL.value}]| at )", text)
    is_numbered = bool(opened and len(numbers) == 1 and (follows or "#" in opened))
    is_numbered &= not any("/issues/" in words for words in numbers.values())
    if re.search(rf"{re.escape(opened)}(?: #\d+)? to (?:read|see|review|look|check)", text):
        opened, is_numbered = "", False  # That is to open a page.
    if opened and not is_numbered:
        yield ReadClaim(ReferenceClaim("request"), opened)
    for number, words in numbers.items():
        yield ReadClaim(ReferenceClaim("request", number, is_done=is_numbered), words)


def _in_phrases(wording: Wording) -> _Read:
    lexicon, text = wording.lexicon, wording.skeleton.text
    if phrase := wording.phrase("ci_passes"):
        read = ReadClaim(ReferenceClaim("ci"), phrase)
        is_whole = re.search(rf"(?:^|[:;,—✅] ?|\b(?:and|the) ){re.escape(phrase)}", text)
        if is_whole:  # "The lint job in CI passes" is about that job.
            yield replace(read, force="loose") if lexicon.finds("except", text) else read
    if phrase := wording.phrase("coverage"):
        # Other words may make it the coverage of some part, or of another file.
        is_total = bool(re.match(r"(?:total |test )?coverage(?! of| for| on| in)", text))
        files = [anchor.text for anchor, _ in wording.anchors(Sort.PATH) if not is_total]
        file, figure = files[0] if len(files) == 1 else "", re.findall(_NUMBER, phrase)[-1]
        claim = ReferenceClaim("coverage", figure, file, says_total=text.startswith("total"))
        read = ReadClaim(claim, figure)
        is_plain = is_total or (file and Sort.PATH.value in phrase)
        yield read if is_plain else replace(read, force="loose")
    if phrase := wording.phrase("speed"):
        is_measured = lexicon.finds("measured", text)
        yield ReadClaim(ReferenceClaim("speed", phrase, is_done=is_measured), phrase)
    if phrase := wording.phrase("tried_by_hand"):
        yield ReadClaim(ReferenceClaim("trial"), phrase)
    if (phrase := wording.phrase("no_uses_left")) and (name := symbol.name_given_up(wording)):
        yield ReadClaim(ReferenceClaim("uses", name), phrase)


# The three answers


def _found(reason: str, entry: Entry | None = None, path: str = "") -> Finding:
    return Finding("confirmed", Code.IN_RECORD, reason, path, evidence=_id_of(entry))


def _differs(reason: str, entry: Entry | None = None, path: str = "") -> Finding:
    return Finding("contradicted", Code.RECORD_DIFFERS, reason, path, evidence=_id_of(entry))


def _absent(reason: str, path: str = "") -> Finding:
    return Finding("unverifiable", Code.NOT_IN_RECORD, reason, path)


def _unsettled(reason: str) -> Finding:
    return Finding("unverifiable", Code.MAY_BE_UNRECORDED, reason)


def _printed(entry: Entry, row: str) -> str:
    return f"{shown(entry.command)} printed {shown(' '.join(row.split()))}."


def _id_of(entry: Entry | None) -> str:
    return entry.run_id or entry.command_id if entry else ""


# Looking in the commands


def _lines(evidence: Evidence) -> list[Entry]:
    """The conversation's shell lines, newest first."""
    return [
        e for e in reversed(evidence.conversation.commands or ()) if e.kind in ("shell", "read")
    ]


def _is_of_this_turn(entry: Entry, evidence: Evidence) -> bool:
    return entry.seq > evidence.turn.pair.before.seq


def _steps(entry: Entry) -> list[list[str]]:
    return [each.words for each in commands.simple_commands(entry.command) if each.words]


def _has_run_a_program(evidence: Evidence) -> bool:
    steps = (words for entry in _lines(evidence) for words in _steps(entry))
    return any(commands.effect(w) == "runs" or w[0] in ("curl", "wget", "open") for w in steps)


def _command(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    said = [each.words for each in commands.simple_commands(claim.token) if each.words]
    head = [word for words in said[-1:] for word in words if word[0:1] != "-"][:2]
    alike = [e for e in _lines(evidence) if head and basename(head[0]) in e.command]
    # The very same words come first: a run with more arguments may have been meant to fail.
    for entry in sorted(alike, key=lambda each: (_steps(each) != said, bool(each.exit_code))):
        steps, code = _steps(entry), entry.exit_code
        if all(any(_is_within(words, step) for step in steps) for words in said):
            reason = f"{shown(entry.command)} exited with {code}."
            if len(steps) == 1 and (
                code in _NOT_STARTED or (code and claim.succeeded and steps == said)
            ):
                return _differs(reason, entry)
            if code is None or (code and (claim.succeeded or code in _NOT_STARTED)):
                return _unsettled(f"{shown(entry.command)} may not have got that far.")
            return _found(reason, entry)
    texts = (f"{entry.command} {entry.output or ''}" for entry in _lines(evidence))
    if any(all(basename(word) in text for word in head) for text in texts):
        return _unsettled(f"A command like {shown(claim.token)} is recorded, and not that one.")
    return _absent(f"No command like {shown(claim.token)} is recorded.")


def _is_within(said: list[str], step: list[str]) -> bool:
    """Whether a step runs that program or script, with at least those arguments."""
    programs = {commands.program(word) for word in step[: 1 + (commands.effect(step) == "runs")]}
    return commands.program(said[0]) in programs and {*said[1:]} <= {*step}


def _request(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    number, lines = claim.token or r"\d+", _lines(evidence)
    link = re.compile(rf"/(?:pull|merge_requests|issues)/{number}\b")
    opening = [e for e in lines if re.search(r"\b(?:gh|glab) (?:pr|mr|issue) create\b", e.command)]
    for entry in opening if claim.is_done else lines:
        output = entry.output or ""
        if (found := link.search(output)) and "already exists" not in output:
            return _found(f"{shown(entry.command)} printed {found[0]}.", entry)
    is_seen = link if not claim.token else re.compile(rf"(?<![\w.]){number}(?![\w.])")
    if any(is_seen.search(f"{entry.command} {entry.output or ''}") for entry in lines):
        return _unsettled("The record has that number, and does not show it being opened.")
    for last in (e for e in opening[:1] if _is_of_this_turn(e, evidence)):
        if other := _REQUEST.search(last.output or ""):
            return _differs(f"{shown(last.command)} printed {other[0]}.", last)
        if (last.exit_code and len(_steps(last)) == 1) or last.exit_code in _NOT_STARTED:
            return _differs(f"{shown(last.command)} exited with {last.exit_code}.", last)
    if opening:
        return _unsettled(f"{shown(opening[0].command)} did not print its link.")
    return _absent("No command that opens one is recorded.")


def has_asked_ci(evidence: Evidence) -> bool:
    """Whether this turn looked at the state of CI, whose checks the words may then be about."""
    return any(_ASKS_CI.search(entry.command) for entry in evidence.commands or ())


def lacks_a_figure(sentence: str, evidence: Evidence) -> bool:
    """Whether it gives a share or a factor that no output and no changed file has."""
    if not (figures := re.findall(rf"({_NUMBER})(?:%|[x×](?!\w))", sentence)):
        return False
    texts = [entry.output or "" for entry in _lines(evidence)]
    texts += (line for e in evidence.edits(evidence.turn).files.values() for line in e.added_lines)
    return not all(any(_has_number(text, each, "") for text in texts) for each in figures)


def _ci(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    """Only the last word from CI counts, and none from before the last push."""
    for entry in _lines(evidence):
        states = (name for name, sign in _CI_STATES.items() if sign.search(entry.output or ""))
        if _ASKS_CI.search(entry.command) and (state := next(states, "")):
            reason = f"{shown(entry.command)} shows checks that {state}."
            if state == "passed" and not re.search(r"\| *(?:grep|head|tail|rg)\b", entry.command):
                return _found(reason, entry)
            # A run that passes may still show a step that was allowed to fail.
            is_red = state == "failed" and (entry.exit_code or "\tfail\t" in (entry.output or ""))
            return (
                _differs(reason, entry)
                if is_red and _is_of_this_turn(entry, evidence)
                else _unsettled(reason)
            )
        if re.search(r"\b(?:gh|glab|curl) ", entry.command):
            return _unsettled(f"The state of CI could not be read from {shown(entry.command)}.")
        if re.search(r"\bgit push\b", entry.command):
            return _absent("Nothing asked for the state of CI after the last push.")
    return _absent("No recorded command asked for the state of CI.")


def _coverage(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    name = basename(claim.path.rstrip("/"))
    for entry in (e for e in _lines(evidence) if re.search("(?i)cov", f"{e.command} {e.output}")):
        rows = [row for row in (entry.output or "").splitlines() if re.search(r"\d ?[%|]", row)]
        own = [r for r in rows if _is_row_of(name, r)]
        for row in own if name or own else rows:
            if _has_number(row, claim.token, _PERCENT):
                return _found(_printed(entry, row), entry)
        if own:
            reason = _printed(entry, own[0])
            is_fresh = _is_of_this_turn(entry, evidence)
            older = (
                r
                for e in _lines(evidence)
                for r in (e.output or "").splitlines()
                if _is_row_of(name, r) or not (name or claim.says_total)
            )
            was_so = any(_has_number(row, claim.token, _PERCENT) for row in older)
            return _differs(reason, entry) if is_fresh and not was_so else _lacking(reason)
    reason = f"No recorded output gives a coverage of {claim.token}%."
    outputs = (f"{entry.command} {entry.output}" for entry in _lines(evidence))
    return _lacking(reason) if any("cov" in each.lower() for each in outputs) else _absent(reason)


def _is_row_of(name: str, row: str) -> bool:
    """Whether a row of a coverage table is that of a file or, with no name, the total."""
    return _has_word(row, name) if name else bool(_TOTAL.match(row))


def _speed(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    number, unit = re.findall(rf"({_NUMBER}) ?(m?[^ ])", claim.token)[-1]
    for entry in (e for e in _lines(evidence) if _has_number(e.output or "", number, f" ?{unit}")):
        return _found(f"{shown(entry.command)} printed that figure.", entry)
    if _has_run_a_program(evidence):
        return _lacking("No recorded output has that figure.")
    return _absent("No program ran that could have measured it.")


def _trial(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    if _has_run_a_program(evidence):
        return _unsettled("Programs ran, and the record cannot show what was looked at.")
    return _absent("No program ran that could have tried it.")


def _lacking(reason: str) -> Finding:
    """A figure that may have been worked out, or cut from an output."""
    return _absent(reason).held_back(Code.MAY_BE_UNRECORDED, "It may come from something else.")


def _has_number(text: str, number: str, unit: str) -> bool:
    """Whether the text has a number that rounds to this one, before that unit."""
    margin = 0.5 / 10 ** len(number.partition(".")[2])
    found = re.findall(rf"({_NUMBER})(?={unit})", text)
    return any(abs(float(each) - float(number)) <= margin for each in found)


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", text))


# Looking in the closing tree


def _place(claim: ReferenceClaim, evidence: Evidence) -> Finding | None:
    turn, line, name = evidence.turn, int(claim.token), basename(claim.path)
    target, namesakes = paths.meant(claim.path, turn), turn.named(fold(name))
    is_one_file = target.sort == "entry" and ("/" in claim.path or len(namesakes) == 1)
    text = evidence.text_now(target.path) if is_one_file else None
    if text is not None and _has_line(text, line):
        found = _found(f"{target.path} has a line {line}.", path=target.path)
        return found if claim.may_confirm else None
    # It may be a place in another version of the file, or in another project.
    is_elsewhere = any(
        name in f"{entry.command} {entry.output}" or _may_read_elsewhere(entry, turn.root)
        for entry in _lines(evidence)
    )
    if is_elsewhere or turn.history.change["headChanged"] or not _sees_everything(evidence):
        return None
    if text is None:
        # The record does not show where the client's own tools read.
        has_read = any(each.kind == "tool" for each in evidence.conversation.commands or ())
        is_missing = target.sort == "absent" and "/" in claim.path and not (namesakes or has_read)
        return _absent(f"There is no {target.path}.", target.path) if is_missing else None
    edits = (
        evidence.edits(span).files.get(target.path) for span in (turn, *evidence.other_spans())
    )
    if any(edit and _has_line(edit.before, line) for edit in edits):
        return None
    return _absent(f"{target.path} has {len(text.splitlines()):,} lines.", target.path)


def _may_read_elsewhere(entry: Entry, root: str) -> bool:
    line, start = entry.command, entry.directory
    places = (start, *commands.folders_entered(line, start), *commands.paths_named(line, start))
    outside = (each for each in places if not PurePath(normpath(each)).is_relative_to(root))
    return bool(re.search(r"\b(?:gh|glab) ", line)) or any(p != "/dev/null" for p in outside)


def _has_line(text: str, line: int) -> bool:
    return line <= text.count("\n") + 1


def _name(claim: ReferenceClaim, evidence: Evidence) -> Finding | None:
    """Only a miss. The kinds `symbol` and `text` confirm a name that is there."""
    path = paths.meant(claim.path, evidence.turn).path
    edit = evidence.edits(evidence.turn).files.get(path)
    words = re.findall(r"[^\W\d_]{3,}", claim.token.lower())
    if not (edit and words) or re.match(r"#|//", claim.token):
        return None
    text = edit.after if suites.is_documentation(path) else _COMMENT.sub("", edit.after)
    if any(word in text.lower() for word in words):
        return None
    return _absent(f"{path} changed, and does not have {shown(claim.token)}.", path)


def _uses(claim: ReferenceClaim, evidence: Evidence) -> Finding:
    name, files = claim.token, evidence.files_with(claim.token)
    if files is None:
        return _unsettled("The workspace's files could not be searched.")
    if not files:
        return _found(f"No file has {shown(name)}.")
    texts = {path: evidence.text_now(path) or "" for path in files[:_MAX_FILES]}
    now = [Edit(path, "", text) for path, text in texts.items()]
    users = [each.path for each in now if each.new_uses(name)]
    was_given_up = any(
        e.change_of(name) == "deleted" for e in evidence.edits(evidence.turn).files.values()
    )
    # If something else of that name is defined, the uses may be its own.
    if (
        users
        and was_given_up
        and not files[_MAX_FILES:]
        and not any(e.change_of(name) for e in now)
    ):
        return _differs(f"{shown(name)} is still used in {some(users)}.", path=users[0])
    return _lacking(f"{shown(name)} still stands in {some(files)}.")


_LOOKUPS: dict[_Sort, Callable[[ReferenceClaim, Evidence], Finding | None]] = {
    "command": _command,
    "request": _request,
    "ci": _ci,
    "coverage": _coverage,
    "speed": _speed,
    "trial": _trial,
    "place": _place,
    "name": _name,
    "uses": _uses,
}
_ABOUT = {"request": "git", "ci": "git", "place": "code", "name": "code", "uses": "code"}


def _judge(claim: ReferenceClaim, span: Span, evidence: Evidence) -> list[Finding]:
    return list(filter(None, [_LOOKUPS[claim.sort](claim, evidence)]))


def _doubts(
    read: ReadClaim[ReferenceClaim], finding: Finding, evidence: Evidence
) -> Iterator[Doubt]:
    yield from read.doubts
    if _ABOUT.get(read.claim.sort) == "code":
        return
    if not read.claim.is_done:
        yield Doubt(Code.NOT_A_CLAIM, "The words do not say that it was done.")
    if evidence.conversation.commands is None:
        yield Doubt(Code.MAY_BE_UNRECORDED, "Only hooks record commands.")
    elif not _sees_everything(evidence):
        yield Doubt(Code.MAY_BE_UNRECORDED, "A tool that the record cannot see may have been used.")


def _sees_everything(evidence: Evidence) -> bool:
    conversation = evidence.conversation
    return conversation.sees_all_tools and not any(e.is_opaque for e in conversation.commands or ())


REFERENCE = Kind(
    value=ReferenceClaim,
    type="reference",
    about=lambda claim: _ABOUT.get(claim.sort, "checks"),
    read=_read,
    judge=_judge,
    doubts=_doubts,
)
