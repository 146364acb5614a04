"""Read a statement or a message, each sentence under its headings and lead-ins."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from ledger.audit.statements import markdown, read_files, read_sentence
from ledger.audit.statements.clauses import HEDGES
from ledger.audit.statements.company import FRAMES
from ledger.audit.statements.read_sentence import DENIES, Reading, Setting
from ledger.audit.statements.tokens import FindPath, tokenize, vocabulary

MAX_SENTENCE_LENGTH = 4000

_PLANS = vocabulary(
    """next steps remaining future follow-up follow-ups recommendations suggestions options criteria
    usage before left outstanding pending definition checklist requirements goals instructions"""
)
_ELSEWHERE = vocabulary(
    "upstream previous prior history log pr commit commits branch ci sandbox dry-run"
)


def read(text: str, find_path: FindPath) -> Iterator[Reading]:
    """Each sentence by itself. Pass them all to `context.reconcile` before judging any."""
    setting_of = cache(lambda lead: _setting(lead, find_path))
    for block in markdown.blocks(text):
        setting = _within([setting_of(lead) for lead in block.leads])
        for index, sentence in enumerate(markdown.sentences(block.text)):
            tokens = tokenize(sentence, find_path)
            if block.quoted or len(sentence) > MAX_SENTENCE_LENGTH:
                yield Reading(sentence, [], mentions=tokens.paths(tokens.text))
            else:
                yield read_sentence.read(
                    sentence, tokens, setting._replace(kind=None) if index else setting
                )


def _setting(lead: str, find_path: FindPath) -> Setting:
    last = list(markdown.sentences(lead[-MAX_SENTENCE_LENGTH:]))[-1:]
    tokens = tokenize("".join(last), find_path)
    words = tokens.text.split()
    is_plan = not _PLANS.isdisjoint(words) or words[:1] in (["to"], ["how"]) or lead.endswith("?")
    is_framed = "PATH" in tokens.text or not FRAMES.isdisjoint(words[:1])
    listing = re.sub(r"\( \d+.*\)|\b\d+\b|here (?:is|are)|what|summary of", "", tokens.text)
    return Setting(
        asserted=not is_plan and HEDGES.isdisjoint(words),
        framed=is_framed or not _ELSEWHERE.isdisjoint(words),
        kind=read_files.kind_noted(listing),
        denies=bool(DENIES.search(tokens.text)) and len(words) <= 6,
    )


def _within(above: Sequence[Setting]) -> Setting:
    nearest = above[-1] if above else Setting()
    return nearest._replace(
        asserted=all(setting.asserted for setting in above),
        framed=any(setting.framed for setting in above),
    )
