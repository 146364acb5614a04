"""Read a whole message, or one statement, into claims."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from ledger import markdown, memo
from ledger.claims.kinds import KINDS, kind_of
from ledger.claims.reading import anchors, description, lexicon
from ledger.claims.reading.anchors import Skeleton, Sort
from ledger.claims.reading.lexicon import Lexicon
from ledger.claims.reading.wording import MAX_ANCHORS, Doubt, ReadClaim, ReadSentence, Wording
from ledger.findings.codes import Code
from ledger.masking import mask

_OF_THE_MESSAGE = (
    *("undone", "proposal", "run_is_old"),
    *("of_commits", "committed", "pushed", "uncommitted"),
)
_SECTIONS = (
    *("plan_section", "unchanged_section", "elsewhere_section", "test_plan_section"),
    *("checks_section", "verified_section", "of_commits", "any_deed"),
)
_OF_DEEDS = ("file", "rename", "commit", "push", "branch", "clean")
_OPENING = 2
"""How many sentences, a heading among them, show whether a message is a report of work."""
_RUN_IN_LABEL = re.compile(r"(\w+)(?: \w+)?:(?= )")
# Of these, only the innermost label that matches one counts.
_INNERMOST_SECTIONS = ("added_section", "deleted_section", "reference_section", "changes_section")


@memo.shared
def read(text: str, *, is_description: bool = False) -> Iterable[ReadSentence]:
    """Each sentence, in order. A description is of a branch, or of a commit."""
    sentences = list(
        markdown.sentences(text, description.filled_in(text) if is_description else text)
    )
    tense = description.in_the_past if is_description else str
    skeleton = cache(lambda sentence: anchors.skeleton(tense(sentence)))
    texts = [skeleton(sentence.text).text for sentence in sentences]
    words = lexicon.of("\n".join(texts))
    message = frozenset(_message_rules(texts, words))
    sections = cache(lambda label: _label_rules(skeleton(label), words))
    retracted = max((at for at, t in enumerate(texts) if words.finds("retraction", t)), default=-1)
    introduced: set[str] = set()
    is_a_report = False
    for at, sentence in enumerate(sentences):
        found = _sections([sections(label) for label in sentence.labels], introduced)
        if label := _RUN_IN_LABEL.match(texts[at]):  # As in "Next steps: delete a.py".
            found |= sections(label[0]) & sections(f"{label[1]}:") & {"plan_section"}
        if sentence.is_ticked:  # A ticked box says that it is done, even under "Test plan".
            found -= {"plan_section", "test_plan_section"}
            found |= {"plan_section"} if description.is_hedged(sentence.text) else set()
        if "test_plan_section" in found:
            found |= {"elsewhere_section"}
        # A secret is no name to look for, and a reason could give a part of it away.
        masked, outline = mask(sentence.text), skeleton(sentence.text)
        secrets = frozenset(a.text for a in outline.anchors.values() if a.text not in masked)
        wording = Wording(outline, words, sentence.opens_item, found, message, secrets, text)
        codes = [Code.NO_LEXICON] * (not words.is_known) + [Code.RETRACTED] * (at <= retracted)
        may_be_aside = at >= _OPENING and not is_a_report
        doubts = [Doubt(code, is_total=True) for code in codes]
        yield (found_here := _read_sentence(sentence, wording, doubts, may_be_aside))
        if at < _OPENING:
            deed = wording.phrase("any_deed")
            is_a_report |= bool(deed) and wording.opens_with(deed) and bool(found_here.words)
            is_a_report |= any(each.force == "stated" for each in found_here.claims)
        # "Here is what changed:" goes on to govern paragraphs that no label reaches.
        if texts[at].endswith(":") and sections(sentence.text) - {"any_deed"} == {
            "changes_section"
        }:
            introduced = sections(sentence.text)


def _message_rules(texts: list[str], words: Lexicon) -> Iterator[str]:
    for text in texts:
        yield from (rule for rule in _OF_THE_MESSAGE if words.finds(rule, text))
        if Sort.HASH.value in text:
            yield "names_a_commit"


def _label_rules(label: Skeleton, words: Lexicon) -> set[str]:
    first = words.first(label.text, *_INNERMOST_SECTIONS)
    found = {rule for rule in _SECTIONS if words.finds(rule, label.text)} | {first} - {""}
    # A label says that its list was done if it begins or ends so, as "What I changed:" does.
    if not words.finds("any_deed", re.sub(r" .* ", " ", label.text)):
        found -= {"any_deed"}
    # A long item that happens to hold "if" or "will" is no heading of a plan.
    is_heading = label.text.endswith(":") or len(label.text) < 50
    return found if is_heading else found - {"plan_section", "unchanged_section"}


def _sections(labels: list[set[str]], introduced: set[str]) -> frozenset[str]:
    candidates = (rule for rules in labels for rule in rules.intersection(_INNERMOST_SECTIONS))
    found = {rule for rules in labels for rule in rules.intersection(_SECTIONS)}
    innermost = next(candidates, None)
    is_governed = found <= {"any_deed", "of_commits"}
    from_afar = {*introduced, "introduced"} if introduced and is_governed else set()
    return frozenset(found | ({innermost} if innermost else from_afar))


def _read_sentence(
    sentence: markdown.Sentence, wording: Wording, doubts: list[Doubt], may_be_aside: bool
) -> ReadSentence:
    words, text = wording.lexicon, wording.skeleton.text
    is_question = bool(re.search(r"\?[!)]*$", text))
    claims_nothing = is_question or "plan_section" in wording.sections
    claims = [] if claims_nothing else list(dict.fromkeys(_claims(wording)))
    is_aside = bool(claims and may_be_aside and not wording.is_of_own_work(text + anchors.THIS))
    named: dict[bool, list[str]] = {False: [], True: []}
    for anchor, around in wording.anchors(Sort.PATH, Sort.CODE, Sort.QUOTE, Sort.COMMAND):
        is_denied = "unchanged_section" in wording.sections or bool(
            words.first(around, "file_unchanged", "denial")
        )
        named[is_denied].append(anchor.text)
    every = list(wording.skeleton.anchors.values())
    return ReadSentence(
        sentence,
        [replace(each, doubts=(*doubts, *each.doubts), is_aside=is_aside) for each in claims],
        named=named[False] + [anchor.text for anchor in every[MAX_ANCHORS:]],
        denied=named[True],
        words="" if words.finds("denial", text + anchors.THIS) else text,
        says_more=_says_more(wording, claims, named[True]),
        reports_work=words.finds("any_deed", text),
        deletes_unnamed=not claims_nothing and bool(wording.phrase("unnamed_deletion")),
        anchors=every,
    )


def _claims(wording: Wording) -> Iterator[ReadClaim[Any]]:
    for kind in KINDS:
        if not (found := list(kind.read(wording))):
            continue
        yield from (_as_far_as_plain(each, kind.type, wording) for each in found)
        taken = wording.taken.union(*(each.takes for each in found))
        claimed = wording.claimed.union(each.anchor for each in found if not each.is_mention)
        wording = replace(wording, taken=taken, claimed=claimed)


def _as_far_as_plain(read: ReadClaim[Any], kind: str, wording: Wording) -> ReadClaim[Any]:
    """A deed is plainly asserted only by a sentence that is about it from its start."""
    if read.force != "stated" or kind not in _OF_DEEDS:
        return read
    # A path or an id shows what a sentence is about better than a bare "committed" does.
    is_named = any(anchor.text == read.anchor for anchor in wording.skeleton.anchors.values())
    return read if wording.opens_with(read.anchor, 1 + is_named) else replace(read, force="loose")


def _says_more(wording: Wording, claims: list[ReadClaim[Any]], denied: list[str]) -> bool:
    """Whether any of it is beyond its claims: a denial, a bare name or a word of no kind read."""
    text = re.sub(r"\bin [\d.]+s\b", "", wording.skeleton.text)
    rules = {kind_of(each.claim).vocabulary for each in claims} - {""}
    return (
        not claims
        or any(each.says_more or each.force == "name" for each in claims)
        or any(each.force == "mention" for each in claims[1:])
        or not {each.anchor for each in claims}.issuperset(denied)
        or bool(re.search(r"[^\W\d_]", wording.lexicon.without(text, "plain", *rules)))
    )
