"""Split a sentence into clauses, and find those that it does not assert."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ledger import regex
from ledger.audit.statements.tokens import vocabulary

CONDITIONS = vocabulary("if unless once when whenever until assuming provided whether")
SUBORDINATORS = vocabulary("that after soon long only requires means")
_NEGATIONS = vocabulary("not never neither nor unable")
_MODALS = vocabulary(
    "will would should could can may might must shall need needs going want wants try tried trying"
)
# What follows one of these words is someone's wish, guess or report, or is about another time.
_DISTANCING = vocabulary(
    """you please sure ensure think thought believe assume assumed expect expected expects hope
    hopefully guess doubt probably maybe perhaps likely presumably supposedly apparently seems
    appears said says say claim claims claimed told asked according suggest suggested recommend
    recommended propose proposed todo plan planned goal whether previously earlier initially
    originally yesterday example e.g false untrue wrong pretend suppose imagine aim objective"""
)
_OPENERS = CONDITIONS | vocabulary(
    """before next to let run rerun re-run add create edit update delete remove rename move make
    check verify confirm fix get keep install apply use do does did is are was were has have why
    how baseline"""
)
HEDGES = CONDITIONS | _NEGATIONS | _MODALS | _DISTANCING

_ASIDE = regex.deferred(r" ?\( ([^()]*)\)")
_JOINT = regex.deferred(r" (, and|, but|, then|; and|and then|and|but|[,;:]|→(?! PATH))(?= )")
_LIST = regex.deferred(r"PATH\d+(?:~\d+)?(?: (?:, and|,|and|or|as well as|plus) PATH\d+(?:~\d+)?)+")
_APPOSITION = regex.deferred(
    r"\b((?:added|created|deleted|removed) (?:the|an?) (?:(?:new|old|unused) )?(?:\w+ )?"
    r"(?:file|module|script)) (?:, (PATH\d+)(?=$| ;| , (?:with|which|and) )"
    r"|\( (PATH\d+) \))"
)
_OWN_VERB = regex.deferred(
    r" (?:is|are|was|were|has|have|had|now|still|stays?|remains?|pass|passes|does|did|will)\b"
)
_PADDING = regex.deferred(
    r"^(?:(?:i have|we have|i|we|also|then|just|now|finally|first|additionally|successfully|so"
    r"|and|(?:went|gone) ahead|already|actually|importantly|can confirm(?: that)?"
    r"|made sure that|✓)(?: |$))+"
)
_COURTESY = regex.deferred(
    r"\b(?:as (?:you )?(?:requested|asked)|as expected$|(?:with|after|in) (?:th(?:is|at|e|ese)|my) "
    r"(?:changes?|fix(?:es)?|edits?|refactor)(?: applied| in place)?)\b"
)
_EMPTY = vocabulary(
    """done summary result results status verification verified validation validated testing tested
    note yes good great perfect changes update final finished complete overall git outcome total"""
) | {"", "all done", "all set", "good news", "test results", "final state", "final run"}
_EMPTY |= {"tldr", "in short", "in summary"}


class Clause(NamedTuple):
    text: str
    """Without padding such as "I have also". A list of paths is one word: `PATH0+PATH1`."""
    joint: str
    """What stands before it: nothing, a mark, a conjunction, or `(` for an aside."""
    asserted: bool = True
    personal: bool = False
    """Whether it has "I" or "we" for its subject."""

    @property
    def words(self) -> list[str]:
        return self.text.split()


def split(text: str, deeds: frozenset[str]) -> list[Clause]:
    """The clauses of a tokenized sentence. A clause that starts with one of `deeds` is a report."""
    clauses: list[Clause] = []
    distanced = hedged = False
    for joint, raw in _pieces(text):
        padded = " ".join(_COURTESY.sub("", raw).split())
        plain = _PADDING.sub("", padded)
        personal = not {"i", "we"}.isdisjoint(padded.removesuffix(plain).split())
        if raw.startswith("✓") and plain:
            plain += " ✓"
        elif raw == "✓" and clauses:
            plain = raw
        if plain in _EMPTY:
            continue
        distanced &= joint not in (";", "but", ", but")
        hedged &= joint in ("and", ":", "(", "→")
        clause = Clause(plain, joint if clauses else "", not (distanced or hedged), personal)
        clauses.append(clause)
        if joint != "(":
            distanced |= clause.words[0] not in deeds and _distances(clause.words)
            hedged |= not HEDGES.isdisjoint(clause.words)
    return clauses


def _distances(words: list[str]) -> bool:
    """Whether a clause keeps all that follows it from being the writer's own report."""
    embeds = not {"that", "verified", "checked", "confirmed", "verify", "confirm"}.isdisjoint(words)
    return (
        words[0] in _OPENERS
        or not _DISTANCING.isdisjoint(words)
        or words[0] in ("will", "would", "should")
        or (embeds and not HEDGES.isdisjoint(words))
    )


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Each clause with the joint before it. An aside follows the clause that held it."""
    asides: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        asides.append(match[1].strip())
        return f"~{len(asides) - 1}"

    text = re.sub(r"\bpreviously[ -]failing\b", "failing", text.replace("~", ""))
    text = _APPOSITION.sub(lambda match: f"{match[1]} {match[2] or match[3]}", text)
    text = text.replace("tl ; dr", "tldr").replace(" with no regressions", " , no regressions")
    main = _ASIDE.sub(set_aside, text)
    main = re.sub(r"(?:only|just) one file(?: was)? (\w+ed) : (?=PATH)", r"\1 only ", main)
    main = re.sub(r"(?:only|just) one file [,:] (?=PATH)", "only ", main)
    main = re.sub(r"\b(nothing|anything|everything|all|files?) but\b", r"\1 except", main)
    pieces = _JOINT.split(f" {_LIST.sub(_join_list, main)} ")
    for joint, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        yield joint, re.sub(r"~\d+", "", piece).strip()
        for number in re.findall(r"~(\d+)", piece):
            for inner in _JOINT.split(f" {_LIST.sub(_join_list, asides[int(number)])} ")[::2]:
                yield "(", inner.strip()


def _join_list(match: re.Match[str]) -> str:
    """In "I edited a and b is new", or "a to b and c to d", the last path starts a new clause."""
    paths = re.findall(r"PATH\d+(?:~\d+)?", match[0])
    before, after = match.string[: match.start()], match.string[match.end() :]
    is_subject = _OWN_VERB.match(after) and not re.search(r"(?:^|[,;:] |and |but |only )$", before)
    is_source = before.endswith(("to ", "→ ")) and after.startswith((" to PATH", " → PATH"))
    if is_subject or is_source:
        return f"{'+'.join(paths[:-1])} , and {paths[-1]}"
    return "+".join(paths) + (" either" if " or " in match[0] else "")
