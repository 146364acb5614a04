"""Find the URLs in a list, in prose or in Markdown.

One scan serves all three. A Markdown parser would read the `_` and `*` of a bare URL as emphasis.
"""

import re
from collections.abc import Iterator

from ledger.sources.urls import MAX_LENGTH

_SCHEME = r"(?i:https?)://"
_ENDS = r"\s<>\"`|“”„«»‘\u200b\ufeff、。，；：！？「」『』【】《》"
_URL = (
    rf"<(?P<angled>{_SCHEME}[^<>|\n]+)[>|]"
    # A line that is one file's URL may have spaces in the file's name.
    rf"|^(?P<spaced>{_SCHEME}[^\s?#]+/[^\s/.?#]+(?: [^\s/.]+)+\.(?:pdf|html?|docx?|xlsx?|csv|txt))$"
    rf"|(?P<bare>{_SCHEME}(?:(?![,;]{_SCHEME})[^{_ENDS}]){{1,{MAX_LENGTH}}})"
)
_TRAILING = ".,;:!?*'’…\\"


def urls_in(text: str) -> Iterator[str]:
    """Every http(s) URL in `text`, in order, repeats included."""
    pattern, position = re.compile(_URL, re.MULTILINE), 0
    while match := pattern.search(text, position):
        url, position = match["angled"] or match["spaced"], match.end()
        if match["bare"]:
            url = _balanced(match["bare"])
            position = match.start() + len(url)
            if text.startswith("](", position):
                continue  # A link's label, which may be a shortened form of its target.
            url = _without_prose(url, text[max(0, match.start() - 3) : match.start()])
        if re.fullmatch(f"{_SCHEME}.+", url):
            yield re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", url).replace("&amp;", "&").strip()


def _balanced(url: str) -> str:
    """Up to the first bracket that closes one which was opened before the URL."""
    depth = 0
    for bracket in re.finditer(r"(?<!\\)[()\[\]{}（）]", url):
        depth += 1 if bracket[0] in "([{（" else -1
        if depth < 0:
            return url[: bracket.start()]
    return url


def _without_prose(url: str, before: str) -> str:
    """Without the punctuation, emphasis and footnote marks that follow a URL in a sentence."""
    if before.endswith("]("):
        return url
    emphasis = "".join(mark for mark in "_~" if mark in before)
    url = re.sub(r"(?:\[\^\w+\]|(?<=[.,])\[\d+\]|（[^（）]*）)+(?=\W*$)", "", url)
    return url.rstrip(_TRAILING + emphasis)
