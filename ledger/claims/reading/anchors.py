"""Find the tokens that are the same in every language: paths, code, commands and commit ids.

What is left of a sentence is its skeleton: lower-case words, with one mark for each anchor. The
lexicons' rules are patterns over skeletons.
"""

import re
import unicodedata
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from ledger.runs import tasks, tools


class Sort(Enum):
    """The value is the anchor's mark, a character of Unicode's private area."""

    PATH = "\ue000"
    CODE = "\ue001"
    COMMAND = "\ue002"
    HASH = "\ue003"
    QUOTE = "\ue004"
    URL = "\ue005"
    CHECK = "\ue006"
    """Words that name tests, lint, types or a build. The reading of checks adds these."""


THIS = "\ue00f"
"""Takes the place of the one anchor that a rule is asked about."""

_MARK = re.compile("[\ue000-\ue00f]")
_ENDINGS = """py pyi ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro go mod sum rs java kt kts
scala gradle c h cc cpp cxx hpp cs csproj sln rb erb rake php swift sh bash zsh ps1 bat lua dart ex
exs zig sql proto graphql prisma tf hcl nix pkl md mdx mdc rst txt adoc tex html htm css scss less
json jsonc jsonl yaml yml toml ini cfg conf env xml csv tsv lock log snap svg png jpg jpeg gif pdf
plist properties example sample bak tmp patch diff in mk cmake j2 jinja tmpl"""
FILE_NAME = re.compile(
    rf"[^/\\]*[^/\\. ]\.(?:{'|'.join(_ENDINGS.split())}|\{{[a-z,]+\}})|\.[a-z][\w.-]+"
    r"|(?:Make|Docker|Just|just|Gem|Rake|Proc|Jenkins)file(?:\.\w+)?|README|LICEN[CS]E|CHANGELOG|CODEOWNERS"
)
_PLACE = r"(?::L?\d[\d,:/ L–-]*|#L\d[\dLC-]*|::\S+)?"
_PATH = re.compile(
    rf"(?:\S*[/\\])?(?:{FILE_NAME.pattern}){_PLACE}|[\w.@~*{{}}\[\],+-]*(?:/[^\s/]*)+"
)
_GENERAL = r"git|gh|cd|curl|pip|python[\d.]*|py|node|go|cargo|docker|uv|npx|bash|sh"
# `next` or `timeout` is a command only with an argument. Alone, it is more likely a name in code.
_COMMAND = re.compile(
    rf"(?:\w+=\S* +)*(?:\S*/)?(?:{_GENERAL}|{tools.names_pattern()}|{'|'.join(tasks.RUNNERS)}"
    rf"|(?:{_GENERAL}|{'|'.join(map(re.escape, tasks.PROGRAMS))}) (?![=:]).*)"
    r"|(?:\w+=\S* +)*\./[\w./-]+ .*"
    r"|[a-z][\w-]* +(?:run|test|check|lint|build|verify|-{1,2}[a-z]).*"
)
_HASH = re.compile(r"(?=[a-f]*\d|[a-f]{7}$)[0-9a-f]{7,40}")
_LETTER = r"A-Za-z0-9_À-ɏ"
_TOKEN = re.compile(
    r"``(?P<double>.{1,500}?)``|`(?P<code>[^`]{1,500})`"
    r"|!?\[(?P<title>(?:[^\[\]]|\[[^\[\]]{0,60}\]){0,300})\]"
    r"\(<?(?P<target>(?:[^()]|\([^()]{0,60}\)){1,500}?)>?\)"
    r"|(?P<url>https?://[!-(+-~]+(?<![.,;:]))"
    r"|[\"“「](?P<quote>[^\"“”「」]{1,300})[\"”」]"
    rf"|(?<![{_LETTER}.\\/-])(?P<word>(?:(?<!\*)\*(?=\.[a-z]))?[{_LETTER}./~@]"
    rf"(?:[{_LETTER}./\\@+-]|::|(?<=/)[*\[]|\](?=[/.]))*+(?:\(\))?(?::\d[\d–-]*)?)"
)
_CJK = "\u3000-\u30ff\u4e00-\u9fff"
_SPELLINGS = (
    (r"[’‘]", "'"),
    (r"\*+|(?<!\w)_+|_+(?!\w)|\ufe0f", ""),
    (r"[✅✓✔☑🟢]", " ✅ "),
    (r"[❌✗✘🔴]", " ❌ "),
    (r"-{1,2}>|=>|→", " → "),
    (r"—|\s[–-]{1,2}\s", " — "),
    (r"[\U0001f300-\U0001f6ff\U0001f900-\U0001faff\u2728]", ""),
    (r"、", ","),
    (r"\s+", " "),
    (rf" (?=[{_CJK}:,;)])|(?<=[{_CJK}(]) ", ""),
    (r"^ ?(?:\d{1,2}[.)] )?|[ .!。]+$", ""),
)


class Anchor(NamedTuple):
    sort: Sort
    text: str


class Skeleton(NamedTuple):
    text: str
    anchors: dict[int, Anchor]
    """By the place of their marks in `text`."""

    def around(self, place: int) -> str:
        """The words near one anchor, which is marked `THIS`. The window bounds a rule's time."""
        before, after = self.text[:place], self.text[place + 1 :]
        before = before if len(before) <= 200 else f"… … {before[-200:]}"
        return f"{before}{THIS}{after if len(after) <= 160 else after[:160] + ' …'}"


def skeleton(sentence: str) -> Skeleton:
    found: list[Anchor] = []

    def mark(token: re.Match[str]) -> str:
        if token["title"] is not None and not _is_path(token["target"]):
            inner = _TOKEN.sub(mark, token["title"].replace("[", "").replace("]", ""))
            found.append(Anchor(Sort.URL, token["target"]))
            return f"{inner} {Sort.URL.value}"
        if not (anchor := _anchor(token)):
            return token[0]
        found.append(anchor)
        return anchor.sort.value + ("." if (token["word"] or "").endswith(".") else "")

    text = unicodedata.normalize("NFKC", _TOKEN.sub(mark, _MARK.sub(" ", sentence))).lower()
    for spelling, plain in _SPELLINGS:
        text = re.sub(spelling, plain, text)
    places = (each.start() for each in _MARK.finditer(text))
    return Skeleton(text, dict(zip(places, found, strict=True)))


def _anchor(token: re.Match[str]) -> Anchor | None:
    if token["url"]:
        return Anchor(Sort.URL, token["url"])
    if token["target"]:
        return Anchor(Sort.PATH, token["target"])
    if quote := token["quote"]:
        return Anchor(Sort.PATH if " " not in quote and _is_path(quote) else Sort.QUOTE, quote)
    if word := (token["word"] or "").rstrip("."):
        return _bare(word)
    if not (code := (token["code"] or token["double"] or "").strip()):
        return None
    # A commit is often quoted with its subject.
    if _HASH.fullmatch(first := code.split()[0]) and (first == code or not first.isdigit()):
        return Anchor(Sort.HASH, first)
    if _COMMAND.fullmatch(code.removeprefix("$ ")):
        return Anchor(Sort.COMMAND, code.removeprefix("$ "))
    return Anchor(Sort.PATH if _is_path(code) else Sort.CODE, code)


@lru_cache(maxsize=4096)
def _bare(word: str) -> Anchor | None:
    """Outside backticks, "and/or", "Node.js" and a long number are only words."""
    if _HASH.fullmatch(word) and not word.isdigit():
        return Anchor(Sort.HASH, word)
    if re.fullmatch(r"[\w.:]+\(\)|test_\w+|Test[A-Z]\w+", word):
        return Anchor(Sort.CODE, word)
    is_prose = re.fullmatch(r"[A-Z][a-z]+\.js|[\d./]+|[^\W_]+(?:/[^\W_]+)+|\.(?!env)\w{1,3}", word)
    return Anchor(Sort.PATH, word) if _is_path(word) and not is_prose else None


def _is_path(text: str) -> bool:
    is_code = re.search(
        r"^[\"'-]|://(?!/)|^mailto:|[=<>|;]|^\$|\$[({A-Z]|\)$|\w\(| [^ ]* [^ ]* [^\d]", text
    )
    return not is_code and bool(_PATH.fullmatch(text)) and bool(re.search(r"\w", text))
