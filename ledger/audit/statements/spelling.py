"""Tell the words that are paths from those that only look like it: `os.path`, and/or, Node.js."""

import re

from ledger import regex
from ledger.audit.record import Record, fold
from ledger.audit.statements.tokens import vocabulary
from ledger.runs.inputs import is_cache

_EXTENSIONS = vocabulary(
    """adoc astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv cts cxx dart ex exs go
    gradle graphql h hpp hs htm html ini ipynb java jl jpeg jpg js json jsonc jsonl jsx kt kts less
    lock lua md mdx mjs mod mts php pl png prisma properties proto ps1 py pyi rb rs rst sass scala
    scss sh sql sum svelte svg swift tex tf toml ts tsv tsx txt vue xml yaml yml zig"""
)
# Before one of those endings, these are far likelier to be objects than files.
_RECEIVERS = vocabulary("res resp response req request r self this cls ctx obj math np numpy")
_DOCUMENTS = vocabulary("readme changelog license licence contributing")
_WELL_KNOWN = vocabulary(
    "Dockerfile Makefile .gitignore .gitattributes .dockerignore .editorconfig .env.example"
)
_LOCATION = regex.deferred(r"(?::L?\d+(?:[-–:,]L?\d+)*|#L\d[\dLC-]*|::\S+)$")
_MAX_LENGTH = 1000


def path_in(record: Record, text: str, is_code: bool) -> str | None:
    """The path that a word or a code span spells, if it is one."""
    if not text or len(text) > _MAX_LENGTH:
        return None
    if text.isalpha() and text.islower() and not is_code:
        return _document(text, record)
    for mark in "*_":
        if text[0] == text[-1] == mark and "." in text[1:-2]:
            text = text[1:-1]
    text = _LOCATION.sub("", text)
    if re.match(r"(?!file:)[a-z]+://|-|@[\w-]+/[\w-]+$", text) or not re.search(r"[^\W\d]", text):
        return None
    name = re.split(r"[/\\]", text.rstrip("/"))[-1]
    if is_code and name in _WELL_KNOWN and " " not in text:
        return text
    if not re.search(r"[./\\]", text):
        return _plain_name(text, is_code, record)
    if " " in text:
        return text if _is_recorded(text.removeprefix("./"), record) else None
    if _has_a_files_shape(text, name) or record.entry(text.removeprefix("./")):
        return text
    return text if fold(name) in record.by_name and ("." in name or text.count("/") > 1) else None


def _is_recorded(text: str, record: Record) -> bool:
    """With a space in it, anything else is a command or a phrase."""
    inside = text.removeprefix(record.slashed_root + "/")
    return bool(record.entry(inside)) or fold(text) in record.by_name


def _has_a_files_shape(text: str, name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    if re.search(r"[=(){}<>$]", re.sub(r"/\(\w+\)|\{[^{}]*,[^{}]*\}", "", text)):
        return False
    if text.endswith(("/", "/*", "/**")):
        return not text.startswith("/") or text.count("/") > 3
    if name != text:
        return bool(stem) and extension in _EXTENSIONS
    is_product = extension == "js" and stem.istitle()
    is_member = stem.partition(".")[0] in _RECEIVERS
    return bool(stem) and extension in _EXTENSIONS and not is_product and not is_member


def _plain_name(name: str, is_code: bool, record: Record) -> str | None:
    """Without a dot or a slash, only a recorded file such as Makefile is a path."""
    if is_code or (name.isupper() and len(name) > 1) or name.endswith("file"):
        found = filter(None, map(record.entry, record.by_name.get(fold(name), ())))
        if any(entry.type == "file" and entry.path.endswith(name) for entry in found):
            return name
    return _document(name, record)


def _document(word: str, record: Record) -> str | None:
    """Which file "the README" means, where there is only one."""
    if (stem := word.lower()) not in _DOCUMENTS:
        return None
    spellings = (stem + extension for extension in ("", ".md", ".rst", ".txt"))
    found = [path for name in spellings for path in record.by_name.get(name, ())]
    changed = [path for path in found if path in record.changes and not is_cache(path)]
    candidates = changed or [path for path in found if "/" not in path]
    return candidates[0] if len(candidates) == 1 else None
