"""Read what a clause says was done to files."""

import re

from ledger.claims.statements.clauses import HEDGES
from ledger.claims.statements.parts import (
    Changed,
    Kind,
    NothingElse,
    Only,
    Part,
    Renamed,
    Untouched,
)
from ledger.claims.statements.tokens import Tokens, vocabulary

_KINDS: dict[Kind, str] = {
    "added": "added created",
    "deleted": "deleted removed dropped",
    "modified": "edited modified updated wrote written rewrote rewritten tweaked adjusted",
    "changed": "changed touched",
}
KIND_OF: dict[str, Kind] = {verb: kind for kind, verbs in _KINDS.items() for verb in verbs.split()}
_MOVES = vocabulary("renamed moved relocated")
# These cannot be done to a file without changing it, but say more than that it changed.
_REWORKS = vocabulary(
    """refactored reworked simplified cleaned tidied extended expanded restructured reorganized
    reorganised revised patched trimmed shortened inserted appended bumped reworded"""
)
# These are often done to a file by changing another, or leave it as it was.
_REPAIRS = vocabulary("fixed corrected repaired resolved implemented")
_VAGUE = vocabulary(
    """replaced switched converted migrated ported split extracted introduced generated regenerated
    formatted reformatted improved documented wired made set put built pinned upgraded saved
    handled hardened tightened addressed configured enabled disabled merged exported exposed"""
)
DEEDS = frozenset(KIND_OF) | _MOVES | _REWORKS | _REPAIRS | _VAGUE

_PATHS = r"PATH\d+(?:\+PATH\d+)*"
_EDITED = "(?:changed|modified|edited|touched|updated|altered)"
_EDIT = "(?:change|modify|edit|touch|update|alter|changed|modified|edited|touched|updated|altered)"
_BEEN = "(?:was |were |is |are |has been |have been |has |have |got )?"
_AT_ALL = "(?: at all| yet| so far| here| this turn| in (?:the|this|your) (?:repo|workspace))?"

_NEUTRAL = vocabulary("the a an new old both file files folder directory called named at two three")
_DESCRIPTIVE = _NEUTRAL | vocabulary(
    """module script helper test tests config migration component page small separate dedicated
    empty unused obsolete legacy stale dead deprecated redundant duplicate existing now-unused
    regression unit utility"""
)
_SURFACE = vocabulary(
    "typo typos spelling wording comment comments docstring docstrings indentation"
)
# "A link to a.py" is not put into a.py; "the error in a.py" may have its cause elsewhere.
_REFERRING = vocabulary(
    """link links reference references path paths pointer import imports call calls redirect symlink
    alias access route dependency changes change similar equivalent identical next"""
)
_SYMPTOMS = vocabulary("test tests failure failures error errors warning warnings crash failing")
_ATTACHING = vocabulary(
    """for of about that which what where like as than on with by to from in so because is are was
    were found used defined seen described mentioned"""
)
_EXPLAINING = vocabulary("with which that containing covering for so because since accordingly")
_PURPOSES = vocabulary(
    """hold handle cover test keep store provide support document contain centralize share avoid
    make run check verify wrap expose define implement house reproduce exercise"""
)


def read(text: str, tokens: Tokens) -> list[Part]:
    """The claims of one clause; none if it is not about files."""
    if parts := _limit(text, tokens) or _denial(text, tokens):
        return parts
    if "PATH" not in text:
        return []
    verb, _, rest = _active(text).partition(" ")
    if verb not in DEEDS:
        return []
    if verb in _MOVES and (renamed := _rename(rest, tokens)):
        return renamed
    before, paths, after = re.split(f"({_PATHS})", rest, maxsplit=1)
    lead, tail = before.split(), after.split()
    if _DESCRIPTIVE.issuperset(lead) and verb not in _MOVES:
        parts = _own_objects(verb, tokens.paths(paths), lead, tail)
    else:
        parts = _places(verb, tokens.paths(paths), lead, tail)
    others = tokens.paths(after) if verb in _MOVES or "in" in tail or "to" in tail else ()
    return parts + [Part(Changed(path, "changed"), False, False) for path in others]


def kind_noted(text: str) -> Kind | None:
    """The kind of change that a note, a table's cell or a list's heading gives, and no more."""
    words = set(text.split()) - {"file", "files", "the", "following", "these", "were", "i", ":"}
    if words == {"new"}:
        return "added"
    kinds = {KIND_OF.get(word) for word in words - {"and", "or"}}
    if not kinds or None in kinds:
        return None
    return kinds.pop() if len(kinds) == 1 else "changed"


def is_paths(text: str) -> bool:
    return bool(re.fullmatch(_PATHS, text))


def _active(text: str) -> str:
    """ "a was edited" as "edited a", and likewise for other ways to say it."""
    if match := re.fullmatch(rf"(?:the )?(?:files? )?({_PATHS}) {_BEEN}(?:also )?(\w+)(.*)", text):
        paths, verb, tail = match.groups()
        is_event = not re.search(r" (?:is|are) ", text) or not tail
        if verb in DEEDS and is_event and (not tail or tail.startswith((" to ", " accordingly"))):
            return f"{verb} {paths}{tail}"
    if re.fullmatch(r"PATH\d+ → PATH\d+", text):
        return f"renamed {text}"
    text = re.sub(r"^made (?:some |the )?(?:changes|edits|a change) (?:to|in) ", "changed ", text)
    text = re.sub(r"^(\w+) (?:the |some )?files (?:in|under) ", r"\1 ", text)
    text = re.sub(r"^(?:cleaned|tidied) up ", "cleaned ", text)
    return re.sub(r"^new files? (?=PATH)", "added ", text)


def _own_objects(verb: str, paths: tuple[str, ...], lead: list[str], tail: list[str]) -> list[Part]:
    if tail[:1] in (["file"], ["files"], ["folder"], ["directory"], ["module"], ["script"]):
        tail = tail[1:]
    if tail in (["✓"], ["too"], ["as", "well"], ["entirely"]):
        tail = []
    kind = KIND_OF.get(verb) or ("fixed" if verb in _REPAIRS else "changed")
    whole = verb in KIND_OF and not tail and _NEUTRAL.issuperset(lead)
    firm = verb not in _VAGUE and _keeps_its_object(verb, tail)
    if kind == "fixed":
        firm &= not any("test" in path or "spec" in path for path in paths)
    return [Part(Changed(path, kind), whole, firm) for path in paths]


def _keeps_its_object(verb: str, tail: list[str]) -> bool:
    """Not in "removed a.py from the list", "added a.py to git" or "updated a.py references"."""
    if not tail or tail[0] in _EXPLAINING:
        return True
    second = tail[1] if tail[1:] else ""
    if tail[0] == "to":
        return second in _PURPOSES or (KIND_OF.get(verb) != "added" and second.islower())
    if tail[0] == "as":
        return verb == "created" or second in ("it", "they")
    return tail[0] == "by" and second.endswith("ing") and verb not in _REPAIRS


def _places(verb: str, paths: tuple[str, ...], lead: list[str], tail: list[str]) -> list[Part]:
    """Something was done in a file, as in "added a retry to a.py"."""
    while lead and lead[-1] in _NEUTRAL:
        lead = lead[:-1]
    *thing, preposition = lead or [""]
    inward = {"added": "to", "appended": "to", "inserted": "into"}.get(verb)
    outward = "from" if KIND_OF.get(verb) == "deleted" else None
    if preposition not in ("in", "inside", "under", "into", "to", "from", "of", "across"):
        return []
    firm = (
        preposition in ("in", "inside", "under", inward, outward)
        and verb not in _VAGUE
        and _ATTACHING.isdisjoint(thing)
        and HEDGES.isdisjoint(thing)
        and (preposition == "in" or "unused" in thing or _REFERRING.isdisjoint(thing))
        and (not tail or tail[0] in _EXPLAINING or tail[0] == "to")
    )
    kind: Kind = "changed"
    if verb in _REPAIRS and verb != "implemented" and _SURFACE.isdisjoint(thing):
        kind, firm = "fixed", firm and _SYMPTOMS.isdisjoint(thing)
    return [Part(Changed(path, kind), False, firm) for path in paths]


def _rename(text: str, tokens: Tokens) -> list[Part]:
    noun = "(?:the )?(?:file |folder |directory )?"
    match = re.fullmatch(
        rf"{noun}({_PATHS}) (?:to|into|under|as|→) {noun}(PATH\d+)(?: folder| directory)?(.*)", text
    )
    if not match:
        return []
    tail = match[3].split()
    firm = _keeps_its_object("renamed", tail)
    new = tokens.values[match[2]]
    return [Part(Renamed(old, new), not tail, firm) for old in tokens.paths(match[1])]


def _limit(text: str, tokens: Tokens) -> list[Part]:
    """ "I only changed a.py" says that a.py changed, and that nothing else did."""
    if not re.search(r"only|just|but|except|besides|other than|limited|confined", text):
        return []
    text = re.sub(rf"(?:the )?(?:files? )?({_PATHS})(?: files?| folder| directory)?", r"\1", text)
    text = re.sub(r"(?:files|things) (?:in|under|inside) ", "", text)
    verb = f"(?:{_EDITED}|added|created|deleted|removed)"
    shapes = (
        rf"only {verb} X|{verb} (?:only|just) X|{verb} X only|only X {_BEEN}{verb}"
        rf"|(?:X (?:is|was|are|were) )?the only files? (?:that )?(?:i |we )?{_BEEN}{_EDITED}"
        r"(?: (?:is|was|are|were) X)?"
        r"|the only (?:changes?|edits?) (?:is|was|are|were) (?:in|to) X"
        r"|(?:all |the |my )*(?:changes?|edits?|diff) (?:is|are|was|were) (?:limited|confined) to X"
        rf"|(?:{_EDITED} nothing|nothing {_BEEN}{_EDITED}|did not {_EDIT} anything)"
        r" (?:except|besides|other than) X"
    )
    paths = tokens.paths(text)
    if not paths or not re.fullmatch(shapes, re.sub(_PATHS, "X", text)):
        return []
    kind = next(
        (KIND_OF[word] for word in text.split() if KIND_OF.get(word) in ("added", "deleted")),
        "changed",
    )
    # "I only added a.py" may mean that no other file was added.
    limit = Part(Only(paths), firm=kind == "changed")
    return [*(Part(Changed(path, kind)) for path in paths), limit]


def _denial(text: str, tokens: Tokens) -> list[Part]:
    if not re.search(r"\b(?:no|not|nothing|never|unchanged|untouched|unmodified|left)\b", text):
        return []
    if "PATH" in text:
        shapes = (
            rf"(?:(?:did |have )?not|never) {_EDIT} (?:the )?X(?: either| at all)?"
            r"|X (?:is|was|are|were|remains?|stays?)? ?(?:left )?(?:unchanged|untouched|unmodified)"
            rf"|X (?:was|were|has|have|did) not (?:been )?{_EDIT}"
            r"|left (?:the )?X (?:alone|unchanged|untouched|as is|as it was)"
            r"|(?:made )?no (?:changes|edits) (?:were made )?(?:to|in) X(?: either)?"
        )
        is_denial = re.fullmatch(shapes, re.sub(_PATHS, "X", text))
        return [Part(Untouched(path)) for path in tokens.paths(text)] if is_denial else []
    if text in ("nothing else", "no other files", "no other changes"):
        return [Part(NothingElse())]
    shape = re.sub(r"\b(?:other|else|code|source) ?", "", text).strip()
    shapes = (
        rf"(?:(?:no files?|nothing) {_BEEN}{_EDITED}|{_EDITED} (?:no files|nothing)"
        rf"|(?:did |have )?not (?:{_EDIT} (?:any files?|anything)|(?:make|made) any (?:file )?"
        r"(?:changes|edits))|made no (?:file )?(?:changes|edits)|no file changes"
        rf"|no (?:file )?(?:changes|edits) {_BEEN}made)" + _AT_ALL
    )
    if not re.fullmatch(shapes, shape):
        return []
    claim = NothingElse() if re.search(r"\b(?:other|else)\b", text) else Only()
    # "No code was changed" leaves room for edits to the docs.
    return [Part(claim, firm=not re.search(r"\b(?:code|source)\b", text))]
