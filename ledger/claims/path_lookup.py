"""Read a claimed path as agents type it, and find the place in the record that it means."""

import codecs
import os
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import unquote

from ledger import memo
from ledger.claims.span import Span
from ledger.escaping import some, storable
from ledger.workspace import names
from ledger.workspace.names import fold
from ledger.workspace.results import WHY_UNSEEN
from ledger.workspace.scope import DEFAULT_IGNORES

_WRAPPERS = (
    ("``", "``"),
    ("`", "`"),
    ("**", "**"),
    ("__", "__"),
    ("*", "*"),
    ("<", ">"),
    *((pair[0], pair[1]) for pair in ('""', "''", "“”", "‘’", "()", "[]")),
)
_KIND_WORDS = {
    "added": "added|new|created|new file|untracked|(?-i:A)",
    "deleted": "deleted|removed|(?-i:D)",
    "modified": "modified|edited|updated|changed|(?-i:M)",
    "unchanged": "unchanged|untouched|not (?:changed|modified|touched)|no changes?|read.only",
}
_ANY_KIND = "|".join(_KIND_WORDS.values())
# Each rule peels one decoration off, leaving group "path". Group "note" may name a kind of change.
_PEELS = (
    r"(?:[-+•]|\*|\d+[.)])\s+(?P<path>.+)",
    r"\[[^\]]*\]\(<?(?P<path>file:.+?|(?![a-z][a-z0-9+.-]+://).+?)>?\)",
    r"\[(?P<path>[^\]]+)\]\(\S+\)",
    r"(?P<path>.*[^./\\])[.,;:!]",
    r"(?P<path>.+?)\s+[(\[](?P<note>[^()\[\]]*)[)\]]",
    r"(?P<path>.+?)(?::L?\d+(?:(?:[-–:/]|, ?)L?\d+)*|#L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?)",
    rf"(?P<note>(?i:{_ANY_KIND})|\?\?):?\s+(?P<path>.+)",
    r"(?P<path>\S+?)(?:::\S+|(?::|\s+[-–—])\s+.*)",
    r"@(?P<path>.+)",
    r"[\"'](?P<path>.+)",
    r"(?P<path>.+)[\"']",
)
# Git prints each byte of a name beyond ASCII in octal, and always two or more for a character.
_GIT_QUOTED = r"(?:[ -\[\]-~]|\\3[0-7]{2}(?:\\2[0-7]{2})+)+"
_MAX_SPELLINGS = 16
_MAX_LENGTH = 8192
_MAX_BRACES = 64


class Spelling(NamedTuple):
    text: str
    kind: str | None = None
    """What a note such as "(deleted)" says happened to it."""


def spellings(claim: str) -> Iterator[Spelling]:
    """The claim as it stands, then with one more decoration gone each time."""
    spelling: Spelling | None = Spelling(claim)
    for _ in range(_MAX_SPELLINGS):
        if spelling is None:
            return
        yield spelling
        spelling = _peel(spelling) if len(claim) <= _MAX_LENGTH else None


@memo.shared
def _peel(spelling: Spelling) -> Spelling | None:
    text = spelling.text
    if text != text.strip():
        return spelling._replace(text=text.strip())
    for opening, closing in _WRAPPERS:
        inner = text[len(opening) : -len(closing)]
        is_glob = opening[0] == "*" and (
            inner[:1] in "/." or inner[-1:] in "/." or "." not in inner
        )
        if text == opening + inner + closing and inner and closing not in inner and not is_glob:
            return spelling._replace(text=inner)
    for rule in _PEELS:
        if match := re.fullmatch(rule, text, re.DOTALL):
            return Spelling(match["path"], spelling.kind or _kind(match.groupdict().get("note")))
    if match := re.fullmatch(r"file:(?://(?:localhost)?)?(/.*)", text, re.IGNORECASE | re.DOTALL):
        return spelling._replace(text=re.sub(r"^/(?=[A-Za-z]:)", "", match[1]))
    if (decoded := unquote(text, errors="surrogateescape")) != text:
        return spelling._replace(text=decoded)
    if re.fullmatch(_GIT_QUOTED, text) and "\\" in text:
        raw = codecs.decode(text, "unicode_escape").encode("latin-1")
        return spelling._replace(text=raw.decode("utf-8", "surrogateescape"))
    if "\\" in text:
        # A backslash before punctuation is Markdown's or a shell's; otherwise it is Windows'.
        unescaped = re.sub(r"\\([ _\[\]()])", r"\1", text) if "/" in text else text
        return spelling._replace(text=unescaped.replace("\\", "/"))
    return None


def _kind(note: str | None) -> str | None:
    for kind, words in _KIND_WORDS.items():
        if note and re.fullmatch(rf"\s*(?:{words})\s*", note, re.IGNORECASE):
            return kind
    return None


def rename_sides(text: str) -> tuple[str, str] | None:
    """`old -> new`, or git's `src/{old => new}/file`."""
    if match := re.fullmatch(r"([^{}]*)\{([^{}]*?) ?=> ?([^{}]*)\}([^{}]*)", text):
        return match[1] + match[2] + match[4], match[1] + match[3] + match[4]
    sides = re.split(r"-+>|=>|→", re.sub(r"^(?i:R|renamed:?|moved:?)\s+", "", text))
    return (sides[0], sides[1]) if len(sides) == 2 and all(map(str.strip, sides)) else None


def brace_expansion(text: str) -> list[str]:
    """`src/{a,b}.py` as its two paths. Anything else, or too many, comes back alone."""
    expanded = list(islice(_expand(text), _MAX_BRACES + 1)) if text.count("{") < 8 else []
    return expanded if 0 < len(expanded) <= _MAX_BRACES else [text]


def _expand(text: str) -> Iterator[str]:
    match = re.search(r"\{([^{},]*,[^{}]*)\}", text)
    if not match:
        yield text
        return
    for option in match[1].split(","):
        yield from _expand(text[: match.start()] + option.strip() + text[match.end() :])


class Target(NamedTuple):
    """`entry` and `folder` were recorded; `absent` is known to be at neither end."""

    sort: Literal["entry", "folder", "glob", "absent", "unverifiable"]
    path: str = ""
    reason: str = ""
    """Why it is unverifiable; for a glob, why it would be if nothing that it matches changed."""
    kind: str | None = None
    """What the claim's own note, such as "(deleted)", says happened."""


class _Place(NamedTuple):
    path: str | None
    """From the root; None if it lies outside."""
    anchored: bool
    """It was absolute or began with `./` or `../`, so it cannot mean a path in a subfolder."""


_EVERYTHING = "A claim of the whole workspace accounts for nothing. Name the files or folders."
_NO_PATH = ("none", "n/a", "nothing", "null")
# The time to match a glob grows exponentially with its wildcards.
_MAX_WILDCARDS = 6
# Looking at each folder above a path takes time and memory in the square of their number.
_MAX_DEPTH = 64


def resolve(claim: str, span: Span) -> Target:
    """An exact name always wins, then the only other spelling or the only file of that name."""
    places = [
        (spelling, _place(spelling.text, span))
        for spelling in spellings(claim)
        if "\0" not in spelling.text
    ]
    if not places:
        return Target("unverifiable", reason="This is not a path.")
    for spelling, place in places:
        if place.path and (span.entry(place.path) or span.is_folder(place.path)):
            return _recorded(place.path, span)._replace(kind=spelling.kind)
    for spelling, place in places:
        if place.path and (found := _other_spelling(place.path, place.anchored, span)):
            return found._replace(kind=spelling.kind)
    spelling, place = places[-1]
    return _unrecorded(spelling.text, place, span)._replace(kind=spelling.kind)


def _place(text: str, span: Span) -> _Place:
    # Python spells the bytes of an argument that are not UTF-8 as lone surrogates.
    text = storable(re.sub("[\udc80-\udcff]", lambda m: f"\\x{ord(m[0]) & 0xFF:x}", text))
    if text.startswith(("~/", "~\\")) or text == "~":
        text = names.from_system(os.path.expanduser("~")) + text[1:]
    root = span.slashed_root
    if not os.path.isabs(text) and not text.startswith("/"):
        if re.match(r"[A-Za-z]:[/\\]|[a-z][a-z0-9+.-]+://", text):
            return _Place(None, True)
        anchored = text.startswith(("./", "../"))
        return _Place(_inside(posixpath.normpath(f"{root}/{text}"), root), anchored)
    path = posixpath.normpath(re.sub("^/+", "/", text.replace(os.sep, "/")))
    if (inside := _inside(path, root)) is not None:
        return _Place(inside, True)
    # It may lead in through a link. Only the part outside the root is resolved.
    top = "/".join(path.split("/")[:_MAX_DEPTH])
    for outer in reversed([top, *names.parents(top)][:-1]):
        # Without the slash, Windows would take `C:` for the current folder on that drive.
        real = names.from_system(span.real_path(names.to_system(outer + "/")))
        if (inside := _inside(real.replace(os.sep, "/"), root)) is not None:
            return _Place(names.join(inside, path[len(outer) + 1 :]), True)
    return _Place(None, True)


def _inside(path: str, root: str) -> str | None:
    return path[len(root) + 1 :] if names.is_within(path, root) else None


def _recorded(path: str, span: Span) -> Target:
    if path in span.changes:
        return Target("entry", path)
    ends = [end for end in (span.before.get(path), span.after.get(path)) if end]
    if span.is_folder(path) and not any(end.unseen == "ignored" for end in ends):
        return Target("folder", path)
    if why := next((end.unseen for end in ends if end.unseen), None):
        return _unseen(path, path, why)
    if len(ends) == 1 or path in span.pair.unknown:
        return _in_hidden_place(path, span) or Target(
            "unverifiable", path, "The checkpoint's format did not record it."
        )
    return Target("entry", path)


def _unseen(path: str, place: str, why: str) -> Target:
    subject = "It" if place == path else f"It is in {place or '.'}/, which"
    return Target("unverifiable", path, f"{subject} was not looked at: {WHY_UNSEEN[why]}.")


def _in_hidden_place(path: str, span: Span) -> Target | None:
    """An unverifiable target, if the path or a folder above it was ignored or not seen."""
    for folder in reversed(list(names.parents(path))):
        for end in (span.before.get(folder), span.after.get(folder)):
            if end and end.unseen and end.type in ("directory", "unknown"):
                return _unseen(path, folder, end.unseen)
        if folder and span.ignores(folder, True):
            return _unseen(path, folder, "ignored")
    if span.ignores(path, False) or span.ignores(path, True):
        return _unseen(path, path, "ignored")
    return None


def _other_spelling(path: str, anchored: bool, span: Span) -> Target | None:
    """A recorded path in another case or Unicode form, from git's top, or by its bare name."""
    prefix = span.pair.after.git.prefix
    wanted = {fold(path)}
    if prefix and not anchored and names.is_within(path, prefix):
        from_root = path[len(prefix) + 1 :]
        if not from_root:
            return Target("unverifiable", reason=_EVERYTHING)
        if span.entry(from_root):
            return _recorded(from_root, span)
        wanted.add(fold(from_root))
    name = path.rpartition("/")[2]
    namesakes = sorted(span.named(fold(name)))
    matches = [other for other in namesakes if fold(other) in wanted]
    if not anchored and name == path:
        files = [other for other in namesakes if not other.startswith(".git/")]
        matches = [other for other in files if other.endswith("/" + name)] or files
        if len(matches) == 1 and (doubt := _may_be_elsewhere(path, matches[0], span)):
            return doubt
    if len(matches) > 1:
        reason = f"It could be any of {some(matches)}. Give the whole path."
        return Target("unverifiable", reason=reason)
    return _recorded(matches[0], span) if matches else None


def _may_be_elsewhere(name: str, match: str, span: Span) -> Target | None:
    """A bare name is not contradicted while the file meant may be one that was not seen."""
    if match in span.changes:
        return None
    return _in_any_hidden_folder(span) or _at_the_top(name, span)


def _in_any_hidden_folder(span: Span) -> Target | None:
    """Any folder that was not seen might hold a bare name, bar those that are always ignored."""
    for folder in span.hidden_folders:
        if folder.path.rpartition("/")[2] not in DEFAULT_IGNORES:
            reason = f"It may be in {folder.path or '.'}/, which was not looked at."
            return Target("unverifiable", reason=f"{reason} Give the whole path.")
    return None


def _at_the_top(path: str, span: Span) -> Target | None:
    """With the root below the top of its repository, a claim may be about the rest of it."""
    prefix = span.pair.after.git.prefix
    if not prefix or names.is_within(path, prefix):
        return None
    top = span.root[: -len(prefix)]
    outside = {*span.history.committed_outside, *span.dirty}
    listed = any(f"/{p}".endswith(f"/{path}") for p in outside if not names.is_within(p, prefix))
    first = path.partition("/")[0]
    if listed or span.exists(names.to_system(top + (path if span.entry(first) else first))):
        return Target("unverifiable", reason="It names a file of the repository outside the root.")
    return None


def _unrecorded(text: str, place: _Place, span: Span) -> Target:
    path = place.path
    if path is None:
        return Target("unverifiable", reason=f"It is outside the workspace {span.root}.")
    if path.count("/") > _MAX_DEPTH:
        return Target("unverifiable", reason="It is too deep to look for. Name a folder above it.")
    if not place.anchored and (outside := _at_the_top(path, span)):
        return outside
    prefix = span.pair.after.git.prefix
    if prefix and not place.anchored and names.is_within(path, prefix):
        path = path if span.is_folder(prefix) else path[len(prefix) + 1 :]
    is_glob = bool(re.search(r"[*?]|\[.+\]", path))
    if not path or (is_glob and not re.search(r"\w", re.sub(r"\[.+?\]", "", path))):
        return Target("unverifiable", reason=_EVERYTHING)
    if len(re.findall(r"\*+", path)) > _MAX_WILDCARDS:
        return Target("unverifiable", reason="It has too many wildcards. Use a simpler glob.")
    other = (
        _in_hidden_place(path, span)
        or _through_link(path, span)
        or _doubt(text, path, place.anchored, span)
    )
    if is_glob:
        return Target("glob", "/" * place.anchored + path, other.reason if other else "")
    return other or Target("absent", path)


def _through_link(path: str, span: Span) -> Target | None:
    for folder in names.parents(path):
        link = span.entry(folder)
        if link and link.type == "symlink":
            behind = link_destination(folder, span)
            real = behind and names.join(behind, path[len(folder) + 1 :])
            if real and span.entry(real):
                return _recorded(real, span)
            return Target("unverifiable", path, f"It is behind the link {folder}, not followed.")
    return None


def link_destination(path: str, span: Span) -> str | None:
    """Where a recorded symlink points, if that is inside the root."""
    link = span.entry(path)
    root = span.slashed_root
    joined = posixpath.join(root, path.rpartition("/")[0], link.target or "" if link else "")
    return _inside(posixpath.normpath(joined), root)


def _doubt(text: str, path: str, anchored: bool, span: Span) -> Target | None:
    """Why a name that matches nothing may still be a true claim, imperfectly put."""
    name = path.rpartition("/")[2]
    tails = [p for p in span.named(fold(name)) if _share_a_tail(fold(p), fold(path))]
    stems = [p for p in span.changes if p.rpartition(".")[0] in (path, path.replace(".", "/"))]
    dressed = [p for p in span.changes if p in path and _is_decoration(path.replace(p, "", 1))]
    if near := stems + dressed + ([] if anchored else sorted(tails)):
        reason = f"No file has that path; it may mean {some(near)}. Give the path from the root."
        return Target("unverifiable", reason=reason)
    words = [] if anchored else re.findall(r"[^\s,;`'\"]+", text)
    is_prose = len(words) > 1 and (
        not re.search(r"\.\w+$", text) or any(span.named(fold(w.rpartition("/")[2])) for w in words)
    )
    if is_prose or fold(text) in _NO_PATH or re.search(r"^~|\.\.\.|…|[$%{<:#]", path):
        return Target("unverifiable", reason="This was not understood as one path.")
    if span.pair.before.kind == "imported" and (text.endswith("/") or "." not in name):
        reason = "It may have been an empty folder, which an imported checkpoint does not record."
        return Target("unverifiable", path, reason)
    return _in_any_hidden_folder(span) if name == path and not anchored else None


def _is_decoration(text: str) -> bool:
    """Italics, an emoji, a zero-width space: anything with no letter or digit."""
    return not any(map(str.isalnum, text))


def _share_a_tail(recorded: str, claimed: str) -> bool:
    return recorded.endswith("/" + claimed) or (
        claimed.endswith("/" + recorded)
        and claimed.count("/") == recorded.count("/") + 1
        and "/" in recorded
    )
