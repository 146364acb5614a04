"""Read what a clause says was not changed: "only a.py", "a.py is untouched", "no files"."""

import re

from ledger.audit.statements.parts import Changed, Kind, NothingElse, Only, Part, Untouched
from ledger.audit.statements.read_files import BEEN, KIND_OF, PATHS
from ledger.audit.statements.tokens import Tokens

_EDITED = "(?:changed|modified|edited|touched|updated|altered)"
_EDIT = "(?:change|modify|edit|touch|update|alter|changed|modified|edited|touched|updated|altered)"
_AT_ALL = (
    "(?: at all| yet| so far| here| this turn"
    "| (?:in|to) (?:the|this|your) (?:repo|repository|workspace))?"
)


def read(text: str, tokens: Tokens) -> list[Part]:
    """The claims of one clause; none if it sets no limit."""
    denies = re.search(
        r"\b(?:no|zero|not|nothing|never|unchanged|untouched|unmodified|left)\b", text
    )
    if "PATH" not in text:
        return _nothing(text) if denies else []
    return _only(text, tokens) or (_untouched(text, tokens) if denies else [])


def _only(text: str, tokens: Tokens) -> list[Part]:
    """To say "I only changed a.py" is to say that it changed, and that nothing else did."""
    if not re.search(r"only|just|except|besides|other than|limited|confined", text):
        return []
    text = re.sub(rf"(?:the )?(?:files? )?({PATHS})(?: files?| folder| directory)?", r"\1", text)
    text = re.sub(r"(?:files|things) (?:in|under|inside) ", "", text)
    text = re.sub(
        r"made (?:changes|edits) (?:to|in)|(?:needed|had) to (?:change|edit|touch)", "changed", text
    )
    verb = f"(?:{_EDITED}|added|created|deleted|removed)"
    shapes = (
        rf"only {verb} X|{verb} (?:only|just) X|{verb} X only|only X {BEEN}{verb}"
        rf"|(?:X (?:is|was|are|were) )?the only files? (?:that )?(?:i |we )?{BEEN}{_EDITED}"
        r"(?: (?:is|was|are|were) X)?"
        r"|the only (?:changes?|edits?) (?:is|was|are|were) (?:in|to) X"
        r"|(?:all |the |my )*(?:changes?|edits?|diff) (?:is|are|was|were) (?:limited|confined) to X"
        rf"|(?:{_EDITED} nothing|nothing {BEEN}{_EDITED}|did not {_EDIT} anything)"
        r" (?:except|besides|other than) X"
    )
    paths = tokens.paths(text)
    if not re.fullmatch(shapes, re.sub(PATHS, "X", text)):
        return []
    kind: Kind = next(
        (KIND_OF[word] for word in text.split() if KIND_OF.get(word) in ("added", "deleted")),
        "changed",
    )
    # "I only added a.py" may mean that no other file was added.
    limit = Part(Only(paths), firm=kind == "changed")
    return [*(Part(Changed(path, kind)) for path in paths), limit]


def _untouched(text: str, tokens: Tokens) -> list[Part]:
    shapes = (
        rf"(?:(?:did |have )?not(?: need to| have to)?|never) {_EDIT} (?:the )?X(?: either)?"
        r"|X (?:is|was|are|were|remains?|stays?)? ?(?:left )?(?:unchanged|untouched|unmodified)"
        rf"|X (?:was|were|has|have|did) not (?:been )?{_EDIT}"
        r"|left (?:the )?X (?:alone|unchanged|untouched|as is|as it was)"
        r"|(?:made )?no (?:changes|edits) (?:were made )?(?:to|in) X(?: either)?"
    )
    is_denial = re.fullmatch(shapes, re.sub(PATHS, "X", text))
    return [Part(Untouched(path)) for path in tokens.paths(text)] if is_denial else []


def _nothing(text: str) -> list[Part]:
    if text in ("nothing else", "no other files", "no other changes"):
        return [Part(NothingElse())]
    if not re.search(r"chang|edit|modif|touch|updat|alter", text):
        return []
    shape = re.sub(r"\b(?:other|else) ?", "", text).strip()
    shape = re.sub(r"\b(?:source code|source|code)(?: files?)?", "file", shape)
    changes = "(?:file )?(?:changes|edits)"
    shapes = (
        rf"(?:no files?|zero files|nothing) {BEEN}{_EDITED}|{_EDITED} (?:no files?|nothing)"
        rf"|(?:did |have )?not (?:{_EDIT} (?:any files?|anything)|(?:make|made) any {changes})"
        rf"|made no {changes}|no file changes|no {changes} {BEEN}made"
    )
    if not re.fullmatch(f"(?:{shapes}){_AT_ALL}", shape):
        return []
    claim = NothingElse() if re.search(r"\b(?:other|else)\b", text) else Only()
    # "No code was changed" leaves room for edits to the docs.
    return [Part(claim, firm=not re.search(r"\b(?:code|source)\b", text))]
