"""Find the citations in a document's blocks, and the URLs that each one leads to."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ledger.audit.citations.blocks import Block, Link
from ledger.sources import urls

_DOI = r"(?i)(?<![\w/.=])(?:doi: ?|(?:dx\.)?doi\.org/)?(10\.\d{4,9}/[^\s\"“”<>\[\]]+)"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "0123456789")
_MARK = (
    r"\[\^(?P<note>[^\]\s]{1,40})\]|[\[【](?P<numbers>\d{1,3}(?: ?[,;–-] ?\d{1,3})*)[\]】]"
    rf"|(?<!\d)(?<!\bm)(?<!km)(?P<raised>[{_RAISED}]{{1,3}}(?:,[{_RAISED}]{{1,3}})*)"
)
_BRACKETED = r"\[\^?([^\]\s]{1,40})\]:?"
_ENTRY = rf"(?m)^ ?(?:{_BRACKETED}|(\d{{1,3}})[.)]?(?= \D)|([{_RAISED}]{{1,3}}))"
_LIST_HEADING = (
    r"(?i)\W*(?:\w+ )?(?:references?|sources?|bibliography|(?:foot|end)?notes|citations|works cited"
    r"|links|quellen|literatur|références|fuentes|referencias|参考文献|参考资料|источники)\W*"
)
_NOT_A_PAGE = (
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|ico|avif|xsd|dtd)(?:[?#]|$)|[{}]"
    r"|//(?:www\.w3\.org/(?:19|20)\d\d/[^.]*$|schemas?\.|purl\.org/(?:dc|rss)/|xmlns\.com|ns\.adobe)"
)


class Citation(NamedTuple):
    start: int
    end: int
    urls: tuple[str, ...]
    """Empty if it leads to a book, or nowhere."""
    is_worded: bool
    """Whether it is a link on words of the sentence, and not a mark or a bare URL."""


class _Entry(NamedTuple):
    block: int
    urls: tuple[str, ...]


class References:
    """`cited[i]` are block i's citations, and `prose[i]` is how much of it precedes any entry of
    a list of references. `bibliography` has the entries under a heading like "Sources"."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self.links = [sorted(_web_links(block)) for block in blocks]
        self.prose = [len(block.text) for block in blocks]
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self._read_entries()
        self.bibliography: set[int] = set()
        is_under = False
        for index, block in enumerate(blocks):
            is_title = bool(re.fullmatch(_LIST_HEADING, block.text))
            is_under = is_title or (is_under and block.kind != "heading")
            if is_under and block.kind in ("item", "paragraph"):
                self.bibliography.add(index)
        self.cited = [self._citations(index) for index in range(len(blocks))]

    def _read_entries(self) -> None:
        blocks = self._blocks
        targets = {link.target for b in blocks for link in b.links if _is_mark(b, link)}
        labels = {
            label
            for b in blocks
            for m in re.finditer(_MARK, b.text)
            if m.start()
            for label in _labels(m)
        }
        listed = _reference_lists(blocks, self.links) if labels else set()
        for index, block in enumerate(blocks):
            names = [f"#{name}" for name in block.ids if f"#{name}" in targets]
            # A note's link back to its mark does not make the marked paragraph a note.
            if names and any(_is_mark(block, link) and link.start for link in block.links):
                names = []
            names += [str(block.number)] * (index in listed)
            for name in names:
                self._add(name, index, 0, len(block.text))
            entry = _BRACKETED if re.match(rf"{_LIST_HEADING}: \[", block.text) else _ENTRY
            starts = list(re.finditer(entry, block.text)) if block.kind != "code" else []
            starts = [each for each in starts if _label(each) in labels]
            for start, following in zip(starts, [*starts[1:], None], strict=False):
                end = following.start() if following else len(block.text)
                has_link = self._urls(index, start.end(), end)
                if has_link or start[0].endswith(":") or (start[1] and not starts[0].start()):
                    self._add(_label(start), index, start.start(), end)

    def _urls(self, index: int, start: int, end: int) -> tuple[str, ...]:
        links = self.links[index]
        first, last = (bisect_left(links, at, key=lambda link: link.start) for at in (start, end))
        return tuple(dict.fromkeys(link.target for link in links[first:last]))

    def _add(self, label: str, index: int, start: int, end: int) -> None:
        # A book's entry links to its publisher or to a shop, and not to its text.
        is_book = "ISBN" in self._blocks[index].text[start:end]
        self._entries[label].append(_Entry(index, () if is_book else self._urls(index, start, end)))
        self.prose[index] = min(self.prose[index], start)

    def _resolve(self, label: str, index: int) -> tuple[str, ...]:
        """Where each section numbers its own notes, a mark means the next one of its number."""
        entries = self._entries.get(label) or [_Entry(0, ())]
        following = bisect_left(entries, index, key=lambda entry: entry.block)
        return entries[min(following, len(entries) - 1)].urls

    def _citations(self, index: int) -> list[Citation]:
        block, found = self._blocks[index], []
        for link in self.links[index]:
            label = block.text[link.start : link.end]
            is_worded = not (_is_mark(block, link) or re.match(r"(?i)https?:|doi|10\.|$", label))
            found.append(Citation(link.start, link.end, (link.target,), is_worded))
        for link in block.links:
            if link.target in self._entries:
                found.append(Citation(*link[:2], self._resolve(link.target, index), False))
        taken = _positions(*block.code, *(each[:2] for each in found))
        for mark in re.finditer(_MARK, block.text):
            is_known = mark["note"] or any(label in self._entries for label in _labels(mark))
            if is_known and _is_free(mark.span(), taken):
                leads_to = (url for label in _labels(mark) for url in self._resolve(label, index))
                found.append(Citation(*mark.span(), tuple(leads_to), False))
        return sorted(each for each in found if each.start < self.prose[index])


def _web_links(block: Block) -> Iterator[Link]:
    """Its links, bare URLs and DOIs, apart from those in code, pictures and namespaces."""
    if block.kind == "code":
        return
    taken, found = _positions(*block.code, *(link[:2] for link in block.links)), list(block.links)
    for start, end, url in urls.located(block.text):
        is_namespace = re.search(
            r"xmlns[\w:]*=\W?$|!\[.*\]\($", block.text[max(0, start - 40) : start]
        )
        if _is_free((start, end), taken) and not is_namespace:
            found.append(Link(start, end, url))
        taken.update(range(start, end))
    for match in re.finditer(_DOI, block.text):
        doi = match[1].rstrip(".,;:")
        doi = doi.removesuffix(")") if doi.count(")") > doi.count("(") else doi
        if _is_free(match.span(), taken):
            found.append(Link(match.start(), match.start(1) + len(doi), f"doi:{doi}"))
    for link in found:
        target = re.sub(r"(?i)^doi:", "https://doi.org/", link.target)
        if urls.is_web(target) and not re.search(_NOT_A_PAGE, target.partition("#")[0]):
            yield link._replace(target=target)


def _reference_lists(blocks: list[Block], links: list[list[Link]]) -> set[int]:
    """The items of numbered lists under a heading like "Sources", or of a last one of links."""
    numbered = [index for index, block in enumerate(blocks) if block.number is not None]
    lists = [list(items) for _, items in groupby(numbered, lambda index: blocks[index].group)]
    titled = [
        items
        for items in lists
        if items[0] and re.fullmatch(_LIST_HEADING, blocks[items[0] - 1].text)
    ]
    last = [items for items in lists[-1:] if all(links[index] for index in items)]
    return {index for items in titled or last for index in items}


def _is_mark(block: Block, link: Link) -> bool:
    return bool(re.fullmatch(rf"\[?\^?[\d,–\s{_RAISED}*†-]+\]?", block.text[link.start : link.end]))


def _positions(*spans: tuple[int, int]) -> set[int]:
    return {position for span in spans for position in range(*span)}


def _is_free(span: tuple[int, int], taken: set[int]) -> bool:
    return taken.isdisjoint(range(*span))


def _label(entry: re.Match[str]) -> str:
    return "".join(entry.groups("")).translate(_LOWERED)


def _labels(mark: re.Match[str]) -> list[str]:
    """`[1, 3–5]` names four entries."""
    if mark["note"]:
        return [mark["note"]]
    listed = (mark["numbers"] or mark["raised"]).translate(_LOWERED)
    ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", listed)
    return [str(n) for low, high in ranges for n in range(int(low), int(high or low) + 1)[:30]]
