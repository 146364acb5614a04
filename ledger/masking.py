"""Find secrets in text, by their shape or by the name that they are given, and hide them.

Every rule looks a bounded distance around a cue, so the time is linear in the text. Masking adds
and removes no line, and masking twice changes nothing more. A secret with no known shape and no
telling name is not found, unless it is passed to `Masker` as a known value.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple, Self, TypeVar, cast
from urllib.parse import unquote

from ledger import memo
from ledger.patterns import Sieved

T = TypeVar("T")

MASK = "***"
MIN_KNOWN_LENGTH = 6
"""A shorter known value is a placeholder, and hiding it everywhere would garble ordinary words."""
MAX_KNOWN_VALUES = 200
_STOCK = {"changeme", "example", "mariadb", "password", "postgres", "secret", "testing"}
"""What examples and test databases use for a password. Elsewhere these are ordinary words."""
CONTEXT = 16_384
"""No rule needs more characters than this on either side of a secret to recognise it."""


class Masked(NamedTuple):
    text: str
    secrets: int
    """How many secrets were hidden."""


class Span(NamedTuple):
    start: int
    end: int
    counts: bool = True
    """False for the second and later lines of a private key."""


class Masker:
    """Hides secrets behind `mark`: those that the rules find, and each of the `known` values."""

    def __init__(self, known: Iterable[str] = (), *, mark: str = MASK) -> None:
        # A terminal changes line ends, so each line of a long value is a secret of its own.
        lines = dict.fromkeys(line.strip() for value in known for line in value.splitlines())
        telling = (line for line in lines if len(line) >= MIN_KNOWN_LENGTH and line not in _STOCK)
        self._known = list(telling)[:MAX_KNOWN_VALUES]
        self.mark = mark

    @classmethod
    def for_command(
        cls, command: str, environment: Mapping[str, str], known: Iterable[str] = ()
    ) -> Self:
        """A masker that also knows a command's own secrets, in case it prints them bare."""
        values = list(known)
        for name, value in environment.items():
            if _strength(name) == "strong" and not _PLACEHOLDER.fullmatch(value):
                values.append(value)
        # The line of `sh -c` is quoted once more than its shell will see it.
        for text in (*environment.values(), command.replace("'\"'\"'", "'")):
            for span in _find(text):
                value = text[span.start : span.end]
                values += [value, unquote(value)]
        return cls(values)

    def __call__(self, text: str) -> str:
        return self.counted(text).text

    def counted(self, text: str) -> Masked:
        """The masked text, and how many secrets it held."""
        return self._replace(text, self.spans(text))

    def url(self, url: str) -> Masked:
        """Like `counted`, for a string that is one URL, even if it holds spaces or quotes."""
        return self._replace(url, _merged([*self.spans(url), *_in_url(url, 0, len(url))]))

    def words(self, words: Sequence[str]) -> list[str]:
        """A command's arguments, each masked in the light of those before it."""
        masked = []
        for index, word in enumerate(words):
            before = " ".join(earlier[-80:] for earlier in words[max(index - 8, 0) : index]) + " "
            spans = self._spans_after(before, word)
            # An argument that is a secret, or assigns one, is a secret to its end.
            for first in spans[:1] + self._spans_after(before, re.sub(r"\s", "_", word))[:1]:
                if _BEFORE_WHOLE_VALUE.fullmatch(word, 0, first.start):
                    spans = [Span(first.start, len(word))]
            masked.append(self._replace(word, spans).text)
        return masked

    def stream(self) -> "MaskingStream":
        return MaskingStream(self)

    def spans(self, text: str) -> list[Span]:
        """Where the secrets of `text` are, in order."""
        spans = list(_find(text))
        for value in self._known:
            start = text.find(value)
            while start >= 0:
                end = start + len(value)
                if not (value.isalpha() and value.islower() and _is_in_a_name(text, start, end)):
                    spans.append(Span(start, end))
                start = text.find(value, end)
        return _merged(spans)

    def _spans_after(self, context: str, text: str) -> list[Span]:
        offset = len(context)
        found = (span for span in self.spans(context + text) if span.end > offset)
        return [Span(max(span.start - offset, 0), span.end - offset) for span in found]

    def _replace(self, text: str, spans: Iterable[Span]) -> Masked:
        pieces, done, count = [], 0, 0
        for span in spans:
            pieces += [text[done : span.start], self.mark]
            done, count = span.end, count + span.counts
        return Masked("".join(pieces) + text[done:], count)


def _is_in_a_name(text: str, start: int, end: int) -> bool:
    """Whether a word is only a part of a longer name. An escape such as `\\n` is no part of one."""
    before = re.sub(
        r"\x1b\[[\d;:]*[mK]|\\[nrt]|%[0-9A-F]{2}|(?<!\S)-\w$", " ", text[max(start - 64, 0) : start]
    )
    return bool(re.search(r"[A-Za-z_]", before[-1:] + text[end : end + 1]))


class MaskingStream:
    """Masks text that arrives in pieces, wherever they were cut, in bounded memory.

    Join what `feed` and `finish` return. Text is held back until enough follows to judge it.
    """

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._context = ""
        self._held: list[str] = []
        self._size = 0
        self._in_secret = False
        self.secrets = 0

    def feed(self, text: str) -> str:
        self._held.append(text)
        self._size += len(text)
        return self._release(CONTEXT) if self._size >= 8 * CONTEXT else ""

    def finish(self) -> str:
        return self._release(0)

    def _release(self, keep: int) -> str:
        text = self._context + "".join(self._held)
        start, cut = len(self._context), len(text) - keep
        found = [s for s in self._masker.spans(text) if s.end > start and s.start < cut]
        spans = [Span(max(s.start - start, 0), min(s.end, cut) - start, s.counts) for s in found]
        is_continued = self._in_secret and bool(found) and found[0].start < start
        if is_continued:
            spans[0] = spans[0]._replace(counts=False)
        masked = self._masker._replace(text[start:cut], spans)
        self._in_secret = bool(found) and found[-1].end > cut
        self._context = text[max(cut - CONTEXT, 0) : cut]
        if self._in_secret and cut - found[-1].start > CONTEXT // 2:
            # Of a very long secret, remember how it began, so that its rest is still recognised.
            began = found[-1].start
            self._context = text[max(began - CONTEXT // 2, 0) : began + CONTEXT // 4]
        self._held, self._size = [text[cut:]], keep
        self.secrets += masked.secrets
        return masked.text.removeprefix(self._masker.mark) if is_continued else masked.text


_PLAIN = Masker()

EXACT_KEYS = frozenset({"path", "root", "text", "nextCursor"})
"""Where masking would break the next call: names to pass back, and a source's quotable text."""


class RecordMasker:
    """Masks every string in results and records, and counts the distinct secrets among them."""

    def __init__(self, exact_keys: Collection[str] = EXACT_KEYS) -> None:
        self._exact_keys = exact_keys
        self._seen: set[int] = set()

    @property
    def secrets(self) -> int:
        return len(self._seen)

    def __call__(self, value: T) -> T:
        """A masked copy. An iterator stays one, and is masked as it is read."""
        return cast("T", self._copy(value))

    def _copy(self, value: Any) -> Any:
        match value:
            case str():
                spans = _find(value)
                self._seen.update(hash(value[s.start : s.end]) for s in spans if s.counts)
                return _PLAIN._replace(value, spans).text if spans else value
            case dict():
                return {k: self._entry(k, item) for k, item in value.items()}
            case list():
                return list(map(self._copy, value))
            case tuple():
                return getattr(value, "_make", tuple)(map(self._copy, value))
            case Iterator():
                return map(self._copy, value)
        return value

    def _entry(self, key: str, value: Any) -> Any:
        if key in self._exact_keys and isinstance(value, str):
            return value
        if key.lower().endswith("headers") and isinstance(value, list):
            lines = (self._copy(f"{name}: {field}") for name, field in value)
            return [line.split(": ", 1) for line in lines]
        return self._copy(value)


def mask_record(value: T) -> T:
    """A copy of a result with `MASK` in place of each secret, apart from those at `EXACT_KEYS`."""
    return RecordMasker()(value)


def mask(text: str) -> str:
    """`text` with `MASK` in place of each secret."""
    return _PLAIN(text)


def mask_counted(text: str) -> Masked:
    """Like `mask`, and says how many secrets there were."""
    return _PLAIN.counted(text)


_HASH_OR_TIME = re.compile(r"[0-9a-f]*+|[\d:.TZ-]*+")
_COLOURS = re.compile(r"((?:\x1b\[[\d;:]{0,60}+[mK])++)")


@memo.shared
def _find(text: str) -> Sequence[Span]:
    if _HASH_OR_TIME.fullmatch(text):  # Most of a ledger's cells.
        return []
    # The rules read what a terminal shows: colours often stand between a name and its value.
    pieces = _COLOURS.split(text)
    shown = "".join(pieces[::2])
    rules = (_by_shape, _by_name, _in_urls, _in_options, _private_keys)
    spans = _merged([span for rule in rules for span in rule(shown)])
    if len(pieces) == 1:
        return spans
    ends = list(accumulate(map(len, pieces[::2])))
    skipped = list(accumulate(map(len, pieces[1::2]), initial=0))

    def place(index: int) -> int:
        return index + skipped[bisect_right(ends, index)]

    return [Span(place(span.start), place(span.end - 1) + 1, span.counts) for span in spans]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


# Secrets that announce themselves, whatever they are called.

_SHAPE = Sieved(
    r"""(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%[23][0-9A-F])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)
        |(?<=^-))(?:
      eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+                                   # JSON web token
    | (?:gh[pousr]_|npm_|hf_|gsk_|r8_|whsec_|shp(?:at|ss|ca|pa)_|do[opr]_v1_|lin_api_|ntn_|sbp_
        |xai-|pplx-|[sr]k_(?:live|test)_)[A-Za-z0-9]{16,}+\w*+
    | (?:github_pat_|gl(?:pat|rt|dt|ptt)-|xox[a-z]-|xapp-\d|AIza|GOCSPX-|ya29\.|pypi-AgE|dckr_pat_
        |hv[sb]\.|sntry[su]_|sb_secret_|AGE-SECRET-KEY-1|sk-(?:ant|proj|svcacct|or)-)[\w-]{16,}+
    | sk-[A-Za-z0-9]{20,}+ | A[KS]IA[A-Z0-9]{16}\b | SG\.[\w-]{16,64}\.[\w-]{16,}+
    | \d{8,10}:AA[\w-]{33}                                              # Telegram bot
    | (?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)
        /(?P<webhook>[\w/-]{16,}+)
    | Bearer[ ](?P<bearer>(?=[\w.~+/-]{0,40}\d|[\w.~+/-]{24})[\w.~+/=-]{8,}+)
    )""",
    re.VERBOSE | re.ASCII | re.MULTILINE,
)


def _by_shape(text: str) -> Iterator[Span]:
    for found in _SHAPE.finditer(text):
        yield Span(*found.span(found.lastgroup or 0))


_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"(.*?)(?:\r?\n|\\n|(?=-----(?:END|BEGIN) )|\Z)")
_KEY_DATA = re.compile(r"[\w+/=][\w+/=-]*+", re.ASCII)
_KEY_HEADER = re.compile(r"Proc-Type:|DEK-Info:|Version:|Comment:")


def _private_keys(text: str) -> Iterator[Span]:
    """The lines of each key, even where a diff, a log or a string has put marks around them."""
    for begins in _KEY_BEGINS.finditer(text):
        is_first = True
        for line in _KEY_LINE.finditer(text, begins.end(), begins.end() + CONTEXT // 2):
            found = _KEY_DATA.finditer(text, *line.span(1))
            runs = [run for run in found if run[0].strip("+/=-_")]
            if runs and not _KEY_HEADER.search(line[1]):
                data = [r for r in runs if len(runs) == 1 or len(r[0]) >= 32 or r[0][-1] == "="]
                if not data:
                    break
                has_diff_sign = data[0].start() == line.start() and data[0][0][0] == "+"
                yield Span(data[0].start() + has_diff_sign, data[-1].end(), is_first)
                is_first = False
            if text.startswith(("-----END ", "-----BEGIN "), line.end()):
                break


# Secrets that are known by their names.

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_ENDING = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|passcode|credentials?|authori[sz]ation|cookie"
    r"|(?:api|access|account|app|auth|client|deploy|encryption|licen[sc]e|master|private|secret"
    r"|service|session|shared|signing|ssh|subscription)key(?:base|data)?|(?:ssh|db|store|key)pass"
    r"|(?:secret|password)(?:string|binary|value|text))$"
)
_WEAK_WORDS = frozenset({"key", "pass", "pwd", "pw", "auth", "pat", "dsn", "webhook"})
# A name that begins or ends with one of these is about a secret, and does not hold one.
_HARMLESS_FIRST = re.compile(
    "no|is|has|use|with|skip|max|min|num|primary|foreign|public|cache|sort|partition|show|ask"
)
_HARMLESS_LAST = re.compile(
    "file|path|dir|sock|url|uri|endpoint|host|port|name|user(name)?|id|type|kind|mode|method|len"
    "|length|size|count|limit|ttl|timeout|expiry|seconds|days|enabled|required|header|prefix"
    "|field|env|var|re|regex|pattern|helper|provider|domain|secure|error"
)


@lru_cache(maxsize=4096)
def _strength(name: str) -> Literal["strong", "weak"] | None:
    """Whether a name says that it holds a secret, or only that it may, as `key` does."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or _HARMLESS_FIRST.fullmatch(words[0]) or _HARMLESS_LAST.fullmatch(words[-1]):
        return None
    if _SECRET_ENDING.search("".join(words)):
        return "strong"
    if name.isupper() and len(words) > 1:  # an environment variable, such as TOKEN_FOR_CI
        starts = ("".join(words[:end]) for end in range(1, len(words)))
        if words[-1] in _WEAK_WORDS or any(map(_SECRET_ENDING.search, starts)):
            return "strong"
    return "weak" if words[-1] in _WEAK_WORDS else None


_CUE = re.compile(rb"token|secret|pass|pw|credential|auth|cookie|key|_pat\b|dsn|webhook")
_NAME_BACKWARDS = re.compile(r"[\w-]*", re.ASCII)
_NAME_REST = re.compile(r"[\w-]{0,60}+(?![\w-])", re.ASCII)
_QUOTE = r"""(?:'"'"'|\\{0,3}["'])"""
_NEXT_LINE = r"[ \t]{0,8}\r?\n[ \t+-]{0,80}"
_OTHER_FIELD = rf"""(?:"[Tt]ype":[ ]?"\w{{1,20}}",(?:{_NEXT_LINE}|[ ]?))"""
_SEPARATOR = re.compile(
    rf"""(?P<tight>=(?![=>~ \t]))
    | (?:{_QUOTE}\]?)?(?:\:[ ]?(?:str|string|String|&str)(?=[ ]=))?
        [ \t]{{0,40}}(?P<spaced>:=|=>|=(?![=~])|:(?!:))[ \t]{{0,40}}(?:[bfr](?=["']))?
    | (?P<element>>)(?=[^<>\n]{{1,200}}</)
    | {_QUOTE}?,?(?:{_NEXT_LINE}|[ ]?){_OTHER_FIELD}?(?:{_QUOTE}|--)?
        (?P<pair>(?:Parameter)?[Vv]alue){_QUOTE}?(?:[ ]?[:=][ ]?|(?<=--value)[ ])
    | (?P<argument>{_QUOTE},(?:{_NEXT_LINE}|[ ]?)(?={_QUOTE})|{_NEXT_LINE}-[ ]|[ \t]{{1,8}})
    """,
    re.VERBOSE,
)
# A value that ends a line, a cell or a call: after Markdown, in a table, in SQL, in XML and so on.
_NEARBY = re.compile(
    rf"""(?: ["'`*]{{0,3}}+(?:[ ]?(?:[:：|]|\?=)\**+|[ ]value=)[ \t]{{0,40}}+["'`]?
      | ["'`*]{{0,3}}+(?:,|[ ]is)?[ ]["'`] | :(?:[ ][|>]-?)?{_NEXT_LINE} | (?P<bare>[ \t]{{1,40}}+)
    )(?P<value>[^\s"'`*|:;,(){{}}\[\]<>=\\]{{8,200}}+={{0,2}}+)["'`]?[ \t]{{0,40}}+
    (?:[\r\n|);]|/?>|\.?\Z|\.\s)""",
    re.VERBOSE,
)
# A value that a sentence gives: "the password for admin is now `…`", "set the token to …".
_TOLD = re.compile(
    r"""[`*]{0,2}+(?:(?:[ ](?:for|of)(?:[ ][\w`@.-]{1,40}+){1,3}?)?
        [ ](?:is|was|to|(?:is[ ]|was[ ])?(?:set|reset|changed)[ ]to)(?:[ ](?:now|still))?:?
        | :\*\* | :?(?=[ ]["'`]))
    [ ](?:\*\*)?+(?P<quote>["'`])?+
    (?P<value>(?(quote)[^\s"'`]{6,200}+|[^\s"'`*]{5,200}[^\s"'`*.,;:)]))
    (?(quote)(?P=quote)|(?=[*.,;:)]{0,4}+(?:\s|\Z)))""",
    re.VERBOSE,
)
_ABOUT_A_SECRET = re.compile(
    r"(?i)(?:sha|base|argon|pbkdf|utf|aes|md)-?\d[\w-]*|\d+-[a-z-]+"
    r"|[\w.]+[(\[].*|[\w./-]+\.[a-z]{1,4}(?::\d+)?"
)
_IDENTIFIER = re.compile(r"[^a-z]*$|.*\.|.*[a-z]{3}[/_-]|.*(?:[A-Z][a-z]{2,}+\d*+){2}")
_TAKES_ARGUMENT = re.compile(r"(?:\b(?:set|setx|setenv) (?:-\w+ )?\S*|\blogin \S+ )$")
_SCHEME = re.compile(r"(?:Basic|Bearer|Digest|Negotiate|Token|ApiKey|Bot) +(?=\S)", re.I)
_OPENING_QUOTE = re.compile(_QUOTE)
_BARE = re.compile(
    r"""(?:[^\s"'`\\;&,<\x1b]|["'`](?=\w)|\\(?![nrt"'\\])|[;&,<]++(?=[^\s"'`/])
    (?![\w ]{1,40}=))++""",
    re.VERBOSE,
)
_TO_LINE_END = re.compile(r"""(?:[^\r\n"'\\]|(?<==)"[^"\s]*+")++""")
_ENDS_LINE = re.compile(r"""[ \t]{0,80}(?:[\r\n#"'`\x1b]|\\[nr"]|\Z)""")
_PLACEHOLDER = re.compile(
    r"""\W*|\*\*\*.*|REDACTED\W*|\[(?:REDACTED|FILTERED|MASKED)\]|\d{1,5}\W*|\$[A-Z_][A-Z0-9_]*\W*
    | \$[a-z_]+\W* | \$[{(].* | \{.* | <.*> | %\w+% | %s | (?:~|\.\.?|/[a-z]{2,12})/[\w./-]*
    | (?i:true|false|null|none|nil|undefined|yes|no|on|off|str|string|bytes|int|bool|boolean|any
        |number|text|required|optional|include|omit|same-origin|inherit|read|write|ok|pass(?:ed)?
        |fail(?:ed)?|skipped|error|missing|invalid|expired|unset|await|new|lambda|bearer|basic
        |option|flag|argument|and|or|is|was|to|for|from|in|the|an?|now|with|when|if|must)\W*""",
    re.VERBOSE,
)
_CODE = re.compile(
    r"[(\[!&*`]|[A-Za-z_][\w.:?]*[(\[<]|[A-Za-z_]+(?:(?:\??\.|::|->|/)[A-Za-z_]\w*)+\W*$"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{6,}")
_BEFORE_WHOLE_VALUE = re.compile(r"(?:[\w.-]+=)?")
_JUDGED = 200
"""A value is judged by this many characters, so that refusing one takes bounded time."""


def _by_name(text: str) -> Iterator[Span]:
    # A byte for each character. To search these is much quicker than to ignore letter case.
    position, lowered = 0, text.encode("ascii", "replace").lower()
    while cue := _CUE.search(lowered, position):
        position = cue.end()
        rest = _NAME_REST.match(text, position)
        if not rest:
            continue
        position = rest.end()
        separator, nearby = _SEPARATOR.match(text, position), _NEARBY.match(text, position)
        told = _TOLD.match(text, position)
        if not (separator or nearby or told):
            continue
        before = _NAME_BACKWARDS.match(text[max(cue.start() - 60, 0) : cue.start()][::-1])
        start = cue.start() - (before.end() if before else 0)
        span = _named_value(text, start, separator) if separator else None
        if not span and nearby and _is_secret_nearby(text[start:position], nearby):
            span = Span(*nearby.span("value"))
        if not span and told and _is_secret_told(text[max(start - 12, 0) : position], told):
            span = Span(*told.span("value"))
        if span:
            position = span.end
            yield span


def _is_secret_nearby(name: str, found: re.Match[str]) -> bool:
    """Where nothing plainly assigns it, a value must itself look like a secret."""
    value = found["value"]
    if _strength(name) != "strong" or name.startswith(("test", "Test")):
        return False
    if found["bare"] and not name.isupper():
        return False
    return bool(_RANDOM.fullmatch(value)) and not (
        _PLACEHOLDER.fullmatch(value) or _IDENTIFIER.match(value) or _HASH_OR_TIME.fullmatch(value)
    )


def _is_secret_told(words: str, found: re.Match[str]) -> bool:
    """People choose passwords that look like names, so only what is plainly none is let be."""
    name = re.findall(r"(?i)(?:\w+ (?=key$))?[\w-]+$", words)[0]  # As in "API key".
    value, is_chosen = found["value"], re.search(r"(?i)pass(?:word|phrase|code)$", name)
    return bool(
        _strength(name) == "strong"
        and not name.lower().startswith("test")
        and _RANDOM.fullmatch(value)
        and not (_PLACEHOLDER.fullmatch(value) or _ABOUT_A_SECRET.fullmatch(value))
        and (is_chosen or (len(value) >= 12 and not _IDENTIFIER.match(value)))
    )


def _named_value(text: str, name_start: int, separator: re.Match[str]) -> Span | None:
    """The secret that the name at `name_start` introduces, if it does."""
    name, form, start = text[name_start : separator.start()], separator.lastgroup, separator.end()
    strength = _strength(name)
    if not strength:
        return None
    if form == "argument":
        # An option, or a header as JSON pairs it with its value.
        is_option = name.startswith("-") or (
            text.endswith('["', 0, name_start) and "," in separator[0] and _is_header(name)
        )
        if not is_option and not _TAKES_ARGUMENT.search(text, max(name_start - 80, 0), name_start):
            return None
        if text.startswith("-", start):
            return None
    quote = _OPENING_QUOTE.match(text, start)
    start = quote.end() if quote else start
    if scheme := _SCHEME.match(text, start, start + 40):
        start, form = scheme.end(), "tight"
    if quote:
        value = _quoted(quote[0])
    elif form == "element":
        value = re.compile("[^<]+")
    elif name.lower().endswith("cookie") and "=" in text[start : start + 80].partition(" ")[0]:
        value, form = _TO_LINE_END, "element"
    else:
        value = _BARE
    sample = value.match(text, start, start + _JUDGED)
    if not sample or not _is_secret_value(name, "quoted" if quote else form, sample):
        return None
    return Span(*(value.match(text, start) or sample).span())


def _is_header(name: str) -> bool:
    return "-" in name or name.lower() == "authorization"


def _quoted(quote: str) -> re.Pattern[str]:
    """What stands before the closing `quote`, or before the end of the line."""
    return re.compile(rf"(?:(?!{re.escape(quote)})(?:\\[^\r\n]|[^\r\n]))++")


def _is_secret_value(name: str, form: str | None, found: re.Match[str]) -> bool:
    """Tell a secret from what else follows such names: code, types, prose and test results."""
    value, text = found[0], found.string
    is_json = form == "quoted" and value.startswith(('{"', '{\\"'))
    if _PLACEHOLDER.fullmatch(value) and not (is_json and name.lower().endswith("string")):
        return False
    is_random = bool(_RANDOM.fullmatch(value))
    if _strength(name) == "weak":
        if not name.lower().endswith(("pass", "pwd", "pw", "auth")) or name in ("PASS", "PWD"):
            is_long = len(value) >= 16 and form != "spaced"
            return is_long and is_random and not re.search(r"[.(\[]|[a-z]{3}[/_-][a-z]{3}", value)
        if form == "spaced" and not is_random:
            return False
    if form in ("quoted", "element", "argument", "pair"):
        return True
    if form == "tight" and (name.isupper() or name.startswith("-")):
        return True
    if _CODE.match(value) or (value.lower() == name.lower().lstrip("_") and not name.isupper()):
        return False
    if form == "tight":  # but not a keyword argument, as in `login(password=given)`
        return is_random or not (value.endswith(")") or text.startswith(",", found.end()))
    if name.lower().startswith("test") and not name.isupper():
        return False
    return is_random or (bool(_ENDS_LINE.match(text, found.end())) and value[-1] not in ".:)")


# Options and clauses whose names do not say what they take.
_WORDS = r"(?:[^\s|;&]{1,80}[ ]){0,12}?"
_READS_A_SECRET = r"(?:--password-stdin|--with-token|secrets?[ ](?:set|create|put)\b)"
_OPTION = Sieved(
    rf"""(?:(?<!\S)(?:-[uU][ ]?|--(?:proxy-)?user[ =])["']?[\w.@+-]{{0,80}}:(?!//)
      | {_READS_A_SECRET}[ ]{_WORDS}<<<[ ]?+
      | "[Vv]alue":[ ]?(?="[^"\n]{{1,200}}+",\s{{0,80}}+"[Nn]ame":[ ]?
          "\w{{0,60}}(?:_KEY|TOKEN|SECRET|PASSWORD)")
      | \b(?:
          (?:echo(?:[ ]-n)?+|printf(?:[ ]["']?%s["']?)?+)[ ]
            (?=[^|&;\n]{{1,200}}+\|[ ]?{_WORDS}{_READS_A_SECRET})
        | (?:mysql\w{{0,8}}|mariadb|7z[az]?)[ ]{_WORDS}-p
        | (?:sshpass|login|mongo\w{{0,8}})[ ]{_WORDS}-p[ ]
        | redis-cli[ ]{_WORDS}-a[ ]
        | (?:sqlcmd|[io]sql|bcp|(?:un)?zip)(?:\.exe)?[ ]{_WORDS}-P[ ]?+
        | (?:ldap[a-z]{{3,6}}|add-(?:generic|internet)-password)[ ]{_WORDS}-w[ ]
        | secrets?[ ](?:set|create|put|update|generic)[ ]{_WORDS}
            (?:--(?:body|value)[ =]|-b[ =]?+|--from-literal[ =][\w.-]{{1,80}}=)
        | IDENTIFIED[ ](?:WITH[ ]\w{{1,40}}[ ])?BY[ ](?:PASSWORD[ ])?+
        | (?i:(?:create|alter|grant)[ ]{_WORDS}
            (?:identified[ ](?:with[ ]\w{{1,40}}[ ])?by|password(?:[ ]?=)?))[ ]?N?(?=')
      )
    )(?:'"'"'([^'\n]{{1,200}})|'([^'\n]{{1,200}})'|\\?"([^"\n]{{1,200}}?)\\?"|([^\s"'`]++))""",
    re.VERBOSE,
)


def _in_options(text: str) -> Iterator[Span]:
    for found in _OPTION.finditer(text):
        if found.lastindex and not _PLACEHOLDER.fullmatch(found[found.lastindex][:_JUDGED]):
            yield Span(*found.span(found.lastindex))


# URLs, where shorter and vaguer names than elsewhere hold secrets.

_URL = re.compile(r"""(?:://|\?(?=[\w%.\[\]-]{1,60}=))(?:[^\s"'`<>\\]|'(?=\w))*+""")
_USER = re.compile(r"://([^/?#:\s]{0,300}?)(?::([^/\s]{1,2000}))?@(?![^/?#\s]{0,300}@)")
# A slash ends a URL's host, yet programs take one in a password. It is not a port, nor `/@name`.
_USER_WITH_SLASH = re.compile(
    r"://(?:[\w.%+-]{2,300}+)?:(?!\d{1,5}/|[$<{])([^@\s]{1,200}+)(?<!/)"
    r"@(?=[A-Za-z\[]|\d+(?:\.\d+){3})(?!sha\d)"
)
_PARAMETER = re.compile(r"[?&;#]([^?&;#=]{1,100})=")
_PARAMETER_VALUE = re.compile(r"[^&#]*")
_ENCODED_VALUE = re.compile(r"=([^&#]++)")
_SECRET_PARAMETER = re.compile(
    r"token|secret|signature|passw|passphrase|passcode|credential|authori[sz]ation|assertion"
    r"|sess(ion)?_?id|hmac|samlresponse|(key|sig|auth|pwd|jwt)\d*$|^(access.?)?code$"
)
_SECRET_PARAMETER_WORD = re.compile(
    r"auth|bearer|hdnea|hdnts|jwt|keys?|otp|pass|pwd?|sas|session|sid|sign?|ticket", re.I
)
# These names also pick a parliament's session, a country's code or a ticket in a tracker.
_LABEL = re.compile(
    r"(?i:code|key|session(?:_?id)?|sid|ticket)="
    r"(?:(?:19|20)\d\d(?:[-_/]\d{1,4}|[-_]?[A-Za-z]{1,3}\d?)?|\d{1,5}(?:st|nd|rd|th)?|[A-Z]{2,3}"
    r"|[A-Z]{2,10}-\d{1,5})"
)
_ALREADY_HIDDEN = re.compile(r"(?:\*\*\*|REDACTED|\$?\{[^{}]*\}|\$[A-Z_]+)\W*")


def _in_urls(text: str) -> Iterator[Span]:
    for url in _URL.finditer(text):
        yield from _in_url(text, url.start(), url.start() + len(url[0].rstrip(".,;:)]")))


def _in_url(text: str, start: int, end: int) -> Iterator[Span]:
    yield from _in_plain_url(text, start, end)
    # A value can be a whole URL, percent-encoded once or more, with secrets of its own.
    for value in _ENCODED_VALUE.finditer(text, start, end):
        if "%" in value[1]:
            inner = "?" + unquote(unquote(unquote(value[1])))
            is_new = not any(_in_plain_url("?" + value[1], 0, len(value[0])))
            if is_new and (any(_in_plain_url(inner, 0, len(inner))) or any(_by_shape(inner))):
                yield Span(*value.span(1))


def _in_plain_url(text: str, start: int, end: int) -> Iterator[Span]:
    for user in _USER.finditer(text, start, end):
        if len(user[1]) >= 16 and _RANDOM.fullmatch(user[1]):  # a token in place of a name
            yield Span(*user.span(1))
        if user[2] and not _ALREADY_HIDDEN.fullmatch(user[2]):
            yield Span(*user.span(2))
    for user in _USER_WITH_SLASH.finditer(text, start, end):
        if "/" in user[1]:
            yield Span(*user.span(1))
    while name := _PARAMETER.search(text, start, end):
        start = name.end()
        if _is_secret_parameter(name[1]) and (value := _PARAMETER_VALUE.match(text, start, end)):
            start = value.end()
            is_label = _LABEL.fullmatch(text, name.start(1), start)
            if value[0] and not _ALREADY_HIDDEN.fullmatch(value[0]) and not is_label:
                yield Span(*value.span())


@lru_cache(maxsize=4096)
def _is_secret_parameter(name: str) -> bool:
    name = unquote(name)
    has_secret_word = any(map(_SECRET_PARAMETER_WORD.fullmatch, _WORD.findall(name)))
    return has_secret_word or bool(_SECRET_PARAMETER.search(name.lower()))
