"""Read what a sentence says of how tests, a linter, a type checker or a build came out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from ledger.claims.kinds.check import admitted
from ledger.claims.kinds.check.claim import CheckClaim, kind_of_command
from ledger.claims.reading.anchors import THIS, Anchor, Skeleton, Sort
from ledger.claims.reading.wording import MAX_ANCHORS, Doubt, ReadClaim, Wording, number_in
from ledger.findings.codes import Code
from ledger.runs import suites, tools

_Kind = Literal["tests", "lint", "typecheck", "build", "checks"]
_KINDS: tuple[_Kind, ...] = ("typecheck", "lint", "tests", "build", "checks")
_WORD = re.compile(r"[^\W\d_][^\W_]*|[\ue000-\ue005]")
_TOOL = re.compile(rf"\b({tools.names_pattern()})\b")


class _Subject(NamedTuple):
    kind: _Kind
    words: str
    command: str | None = None
    paths: tuple[str, ...] = ()
    part: tuple[str, ...] = ()
    """The words that say which is meant, as in "the parser tests" or "the web build"."""


def read(wording: Wording) -> Iterator[ReadClaim[CheckClaim]]:
    skeleton, subjects = _with_subjects(wording)
    found = [
        statement
        for place, subject in islice(subjects.items(), MAX_ANCHORS)
        if (statement := _statement(wording, subject, skeleton.around(place)))
    ]
    # In "Tests: all 5 unit tests pass" the label says no more than the words after it.
    is_labelled = skeleton.text.startswith(f"{Sort.CHECK.value}:")
    if is_labelled and (label := subjects[0].command):
        found = [
            each if each.claim.command else replace(each, claim=replace(each.claim, label=label))
            for each in found
        ]
    elif is_labelled and [each.claim.kind for each in found[:2]] == [subjects[0].kind] * 2:
        found = found if found[0].claim.has_counts or found[0].claim.paths else found[1:]
    # In "all green: lint and tests" the first words sum up the others, and say nothing more.
    sums = [s for s in found if _is_a_sum(s.claim)]
    if sums and len(sums) == len(found):
        found += _listed_after(wording, skeleton, subjects, sums[0])
    yield from [each for each in found if each not in sums] or sums
    text = wording.skeleton.text
    if phrase := wording.phrase("no_faults"):
        kind: _Kind = "typecheck" if "type" in phrase else "tests" if "test" in phrase else "lint"
        claim = CheckClaim(kind, of_layout="format" in phrase)
        yield _with_doubts(wording, ReadClaim(claim, phrase), THIS)
    elif not found and (count := wording.phrase("count_passed")) and "pass" in text:
        claim = _counted(wording, CheckClaim("tests"), "", text)
        counted = ReadClaim(
            claim, count, force="mention" if _says_more(wording, text) else "stated"
        )
        if not (claim.failed or claim.skipped):
            counted = _as_part_of_the_suite(wording, counted, "")
        yield _with_doubts(wording, counted, THIS + text)


def _is_a_sum(claim: CheckClaim) -> bool:
    return claim.kind == "checks" and not claim.command


def _listed_after(
    wording: Wording,
    skeleton: Skeleton,
    subjects: dict[int, _Subject],
    summary: ReadClaim[CheckClaim],
) -> Iterator[ReadClaim[CheckClaim]]:
    start = re.compile(f"{Sort.CHECK.value}[\\w ]{{1,20}}(?::| —| \\()").search(skeleton.text)
    for place, subject in subjects.items():
        around = skeleton.around(place)
        is_listed = start and place >= start.end() and subject.kind != "checks"
        if is_listed and wording.reports(around) and not wording.lexicon.finds("failed", around):
            yield _stated(wording, subject, around, passed=True, is_mention=summary.is_mention)


def _with_subjects(wording: Wording) -> tuple[Skeleton, dict[int, _Subject]]:
    """The skeleton with one mark in place of each check's name, and those checks by place."""
    text, anchors = wording.skeleton
    named = sorted(
        (found.start(), rank, found.end(), found.groupdict().get("part") or "")
        for rank, kind in enumerate(_KINDS)
        for found in wording.lexicon.pattern(kind).finditer(text)
    )
    spans: dict[int, tuple[int, _Subject]] = {}
    for start, rank, end, which in named:
        words, tool = text[start:end], _TOOL.search(text, start, end)
        paths = tuple(a.text for at, a in anchors.items() if start <= at < end and is_test(a))
        part = _WORD.findall(wording.lexicon.without(which, "no_share"))
        part += [Sort.PATH.value] * (Sort.PATH.value in words)
        named_here = _Subject(_KINDS[rank], words, tool and tool[0], paths, tuple(part))
        spans.setdefault(start, (end, named_here))
    for place, anchor in anchors.items():
        if subject := _anchored(anchor, wording):
            spans.setdefault(place, (place + 1, subject))
    marked, subjects, done = "", {}, 0
    for start, (end, subject) in sorted(spans.items()):
        if start >= done:
            marked += text[done:start]
            subjects[len(marked)] = subject
            marked, done = marked + Sort.CHECK.value, end
    return Skeleton(marked + text[done:], {}), subjects


def _anchored(anchor: Anchor, wording: Wording) -> _Subject | None:
    if anchor.sort in (Sort.COMMAND, Sort.CODE):
        # A tool's or a task's bare name, such as `tsc` or `lint`, is as good as the word.
        named = (kind for kind in _KINDS if wording.lexicon.pattern(kind).fullmatch(anchor.text))
        if kind := next(named, None):
            return _Subject(
                kind, anchor.text, anchor.text if _TOOL.fullmatch(anchor.text) else None
            )
    if anchor.sort is Sort.COMMAND:
        return _Subject(kind_of_command(anchor.text) or "checks", "", anchor.text)
    return _Subject("tests", "", None, (anchor.text,)) if is_test(anchor) else None


def is_test(anchor: Anchor) -> bool:
    if anchor.sort is Sort.CODE:
        return bool(re.fullmatch(r"test_\w+|Test[A-Z_]\w+", anchor.text))
    return anchor.sort is Sort.PATH and suites.is_test(anchor.text.partition("::")[0])


def _statement(wording: Wording, subject: _Subject, around: str) -> ReadClaim[CheckClaim] | None:
    lexicon, (before, _, after) = wording.lexicon, around.partition(THIS)
    is_quoted = bool(subject.command and not subject.words)
    is_verb = any(
        found.start() < len(before) + len(subject.words) <= found.end()
        for found in lexicon.pattern("passed_by_itself").finditer(before + subject.words + after)
    )
    is_listed = is_quoted and not before and "checks_section" in wording.sections
    passed = is_verb or lexicon.finds("passed", around)
    passed = passed or (is_quoted and lexicon.finds("verified_with", around))
    passed = passed or (is_listed and not after and "verified_section" in wording.sections)
    failed = not passed and lexicon.finds("failed", around)
    if not (passed or failed or is_listed) or not wording.reports(around):
        return None
    # A bare "all clean" may be about the work tree, and "all 7 checks" about the agent's own.
    is_vague = subject.kind == "checks" and not is_quoted
    is_vague &= bool(re.match(r"( is| are)? (clean|ok)", after) or number_in(subject.words))
    is_no_check = is_quoted and not kind_of_command(subject.command or "")
    is_mention = not passed or is_vague or is_no_check
    statement = _stated(wording, subject, around, passed=not failed, is_mention=is_mention)
    # Alone in its clause, "builds" is an outcome. Among other words, it may be what some code does.
    clause = re.split("[:;—|(]", before)[-1] + re.split("[:;—|(]", after)[0]
    is_loose = is_verb and not lexicon.finds("passed", around) and _says_more(wording, clause)
    return statement.doubted(Doubt(Code.NOT_PLAIN)) if is_loose else statement


def _says_more(wording: Wording, words: str) -> bool:
    return bool(re.search(r"[^\W\d_]", wording.lexicon.without(words, "plain", "check_words")))


def _stated(
    wording: Wording, subject: _Subject, around: str, *, passed: bool, is_mention: bool
) -> ReadClaim[CheckClaim]:
    claim = CheckClaim(
        subject.kind,
        passed,
        subject.command,
        paths=subject.paths,
        part=() if subject.paths else subject.part,
        existing=wording.lexicon.finds("existing", subject.words),
        may_be_own=wording.lexicon.finds("own_tests", subject.words),
        of_layout=subject.words.startswith("format"),
    )
    result = around.partition(THIS)[2].partition(Sort.CHECK.value)[0]
    if subject.kind == "tests":
        claim = _counted(wording, claim, subject.words, result)
    elif wording.lexicon.finds("no_warnings", result):
        claim = replace(claim, no_warnings=True)
    statement = ReadClaim(
        claim,
        subject.command or next(iter(subject.paths), subject.words),
        force="mention" if is_mention else "stated",
        takes=subject.paths,
    )
    tool = tools.BY_NAME.get(subject.command or "")
    if tool and tool.is_plain_word and not wording.anchors(Sort.COMMAND):
        statement = statement.doubted(Doubt(Code.NAME_MAY_BE_LOOSE, "It may be just a word."))
    if _is_a_sum(claim) and "check" not in subject.words:
        statement = statement.doubted(Doubt(Code.NAME_MAY_BE_LOOSE, "It may not be of checks."))
    if subject.kind == "tests" and not subject.paths:
        statement = _as_part_of_the_suite(wording, statement, subject.words)
    return _with_doubts(wording, statement, around)


def _counted(wording: Wording, claim: CheckClaim, words: str, result: str) -> CheckClaim:
    """With the numbers in its name, as in "all 5 tests", or after it, as in "(5 passed)"."""
    named = number_in(words)
    failed, skipped = (wording.number(rule, result) for rule in ("count_failed", "count_skipped"))
    count = wording.number("count_passed", result)
    ratio = re.search(r"(\d{1,9}) ?(?:/|of) ?(\d{1,9})", f"{words} {result[:20]}")
    if not claim.passed:
        return replace(claim, failed=named)
    if ratio and ratio[1] != ratio[2]:
        return replace(claim, count=int(ratio[1]), total=int(ratio[2]), with_exceptions=True)
    everything = bool(ratio) or wording.lexicon.finds("whole_suite", words)
    return replace(
        claim, count=named or count, failed=failed, skipped=skipped, everything=everything
    )


def _as_part_of_the_suite(
    wording: Wording, statement: ReadClaim[CheckClaim], words: str
) -> ReadClaim[CheckClaim]:
    """A run of the whole suite may fail where "the parser tests" pass, and may leave some out."""
    claim, lexicon = statement.claim, wording.lexicon
    if not claim.part:
        is_all = claim.everything and not re.search("unit|existing", words)
        may_be_fewer = claim.count and not is_all and not claim.command
        return statement.doubted(Doubt(Code.MAY_COUNT_A_PART)) if may_be_fewer else statement
    is_apart = lexicon.finds("separate_suite", words) and not claim.count
    return replace(
        statement,
        # With no count to tie it to a run, only a run of every test is sure to have included them.
        claim=replace(claim, everything=not claim.count),
        doubts=(Doubt(Code.PART_OF_THE_SUITE, is_total=is_apart),),
    )


def _with_doubts(
    wording: Wording, statement: ReadClaim[CheckClaim], around: str
) -> ReadClaim[CheckClaim]:
    """With what the rest of the message says against taking it as a report of the present."""
    claim = statement.claim
    if not claim.tells_of_failure and admitted.admits_failure(wording.whole_text, claim.check_kind):
        statement = replace(statement, claim=replace(claim, with_exceptions=True))
    if claim.tells_of_failure and admitted.says("old_failure", wording.skeleton.text):
        statement = statement.doubted(Doubt(Code.PASSED_BEFORE))
    is_qualified = wording.lexicon.first(around, "qualified", "someone_else")
    if is_qualified or _compares(wording, around) or "elsewhere_section" in wording.sections:
        return replace(statement, doubts=(Doubt(Code.OTHER_CONDITIONS, is_total=True),))
    whole = {"run_is_old": Code.MAY_BE_ANOTHER_TIME, "proposal": Code.MAY_BE_A_PROPOSAL}
    doubts = [whole[rule] for rule in whole if rule in wording.message]
    doubts += [Code.NOT_PLAIN] * wording.lexicon.finds("not_plain", around)
    return statement.doubted(*map(Doubt, doubts))


def _compares(wording: Wording, around: str) -> bool:
    """Whether a table's row gives a check several outcomes, as under "Linux" and "macOS"."""
    cells = around.partition(THIS)[2].split("|")[1:] if around.startswith("|") else []
    bare = (f"{THIS} {cell.strip()}" for cell in cells if re.fullmatch(r" ?\D\S* ?", cell))
    return sum(bool(wording.lexicon.first(cell, "passed", "failed")) for cell in bare) > 1
