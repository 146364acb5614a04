"""Read what a clause says was done to files."""

import re
from itertools import takewhile

from ledger.audit.statements.clauses import HEDGES
from ledger.audit.statements.parts import Changed, Kind, Part, Renamed
from ledger.audit.statements.tokens import Tokens, vocabulary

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
    reorganised revised patched trimmed shortened inserted appended bumped reworded
    documented"""
)
# These are often done to a file by changing another, or leave it as it was.
_REPAIRS = vocabulary("fixed corrected repaired resolved implemented")
_VAGUE = vocabulary(
    """replaced switched converted migrated ported split extracted introduced generated regenerated
    formatted reformatted improved wired made set put built pinned upgraded saved
    handled hardened tightened addressed configured enabled disabled merged exported exposed"""
)
DEEDS = frozenset(KIND_OF) | _MOVES | _REWORKS | _REPAIRS | _VAGUE

PATHS = r"PATH\d+(?:\+PATH\d+)*"
BEEN = "(?:was |were |has been |have been |has |have |got )?"

_NEUTRAL = vocabulary("the a an new old both file files folder directory called named at two three")
_DESCRIPTIVE = _NEUTRAL | vocabulary(
    """module script helper test tests config migration component page small separate dedicated
    empty unused obsolete legacy stale dead deprecated redundant duplicate existing
    regression unit utility"""
)
_SURFACE = vocabulary(
    "typo typos spelling wording comment comments docstring docstrings indentation"
)
# "A link to a.py" is not put into a.py; "the error in a.py" may have its cause elsewhere.
_REFERRING = vocabulary(
    """link links reference references path paths pointer import imports call calls redirect symlink
    alias shortcut fallback access route dependency changes change similar equivalent next"""
)
_SYMPTOMS = vocabulary(
    "test tests failure failures failing error errors warning warnings crash issue issues problem"
)
_ATTACHING = vocabulary(
    """for of about that which what where like as than on with by to from in so because is are was
    were no nothing zero found used defined seen described mentioned"""
)
_EXPLAINING = vocabulary("with which that containing covering for so because since accordingly")
_PURPOSES = vocabulary(
    """hold handle cover test keep store provide support document contain centralize share avoid
    make run check verify wrap expose define implement house reproduce exercise"""
)


def read(text: str, tokens: Tokens) -> list[Part]:
    """The claims of one clause; none if it does not report work on a path."""
    if "PATH" not in text:
        return []
    verb, _, rest = _active(text).partition(" ")
    if verb not in DEEDS:
        return []
    if verb in _MOVES and (renamed := _rename(rest, tokens)):
        return renamed
    before, paths, after = re.split(f"({PATHS})", rest, maxsplit=1)
    lead, tail = before.split(), after.split()
    if _describes_a_file(lead) and verb not in _MOVES:
        parts = _own_objects(verb, tokens.paths(paths), lead, tail)
    else:
        parts = _places(verb, tokens.paths(paths), lead, tail)
    others = tokens.paths(after) if verb in _MOVES or "in" in tail or "to" in tail else ()
    return parts + [Part(Changed(path, "changed"), False, False) for path in others]


def done_inside(paths: tuple[str, ...], words: list[str]) -> list[Part]:
    """The claims of "`a.py`: added a retry", given the paths and the words after them."""
    verb, *rest = words
    thing = list(takewhile(lambda word: word not in _ATTACHING, rest))
    has_object = bool(thing) and not thing[0].endswith("ly") and "since" not in rest
    parts = _places(verb, paths, [*thing, "in"], [])
    return [part._replace(firm=part.firm and has_object) for part in parts]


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
    return bool(re.fullmatch(PATHS, text))


def _active(text: str) -> str:
    """Turn "a was edited", and the other ways to say it, into "edited a"."""
    if match := re.fullmatch(rf"(?:the )?(?:files? )?({PATHS}) {BEEN}(?:also )?(\w+)(.*)", text):
        paths, verb, tail = match.groups()
        # "a.py was added to support retries" may be the file's history.
        has_purpose = tail.startswith((" to ", " accordingly")) and KIND_OF.get(verb) != "added"
        if verb in DEEDS and (not tail or has_purpose):
            return f"{verb} {paths}{tail}"
    if match := re.fullmatch(r"(PATH\d+) (?:→|is now(?: called)?) (PATH\d+)", text):
        return f"renamed {match[1]} to {match[2]}"
    text = re.sub(r"^made (?:some |the )?(?:changes|edits|a change) (?:to|in) ", "changed ", text)
    text = re.sub(
        r"^(?!deleted|removed|dropped)(\w+) (?:the |some )?files (?:in|under) ", r"\1 ", text
    )
    text = re.sub(r"^got rid of ", "removed ", text)
    text = re.sub(r"^(?:cleaned|tidied) up ", "cleaned ", text)
    return re.sub(r"^new files? (?=PATH)", "added ", text)


def _describes_a_file(lead: list[str]) -> bool:
    """As "the unused" and "the old tax module" do before a path."""
    unknown = [word for word in lead if word.removeprefix("now-") not in _DESCRIPTIVE]
    is_named = lead[-1:] in (["file"], ["module"], ["script"]) and unknown == lead[-2:-1]
    return not unknown or (is_named and lead[0] in _NEUTRAL and not _is_a_connective(unknown[0]))


def _is_a_connective(word: str) -> bool:
    return word in _ATTACHING or word in ("via", "into", "under") or word.endswith("ing")


def _own_objects(verb: str, paths: tuple[str, ...], lead: list[str], tail: list[str]) -> list[Part]:
    """The paths are what the verb acts on, as in "deleted the old a.py"."""
    if tail and tail[0] in ("file", "files", "folder", "directory", "module", "script", "package"):
        tail = tail[1:]
    if tail in (["✓"], ["too"], ["as", "well"], ["entirely"], ["from", "the", "codebase"]):
        tail = []
    kind = KIND_OF.get(verb) or ("fixed" if verb in _REPAIRS else "changed")
    whole = verb in KIND_OF and not tail and _NEUTRAL.issuperset(lead)
    firm = verb not in _VAGUE and _keeps_its_object(verb, tail)
    if kind == "fixed":
        firm &= not _are_tests(paths)
    return [Part(Changed(path, kind), whole, firm) for path in paths]


def _keeps_its_object(verb: str, tail: list[str]) -> bool:
    """Not in "removed a.py from the list", "added a.py to git" or "updated a.py references"."""
    text = " ".join(tail)
    is_listed = re.search(r"\bto (?:the|PATH|CODE)" if verb == "added" else r" from ", text)
    if (is_listed and verb in ("added", "removed", "dropped")) or re.search(r" in [/~]", text):
        return False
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
        and (_ATTACHING.isdisjoint(thing) or (verb == "added" and _belongs_in(thing, paths)))
        and HEDGES.isdisjoint(thing)
        and (preposition == "in" or "unused" in thing or _REFERRING.isdisjoint(thing[-1:]))
        and (not tail or tail[0] in _EXPLAINING or tail[0] == "to")
    )
    kind: Kind = "changed"
    if verb == "documented":
        firm &= _are_documents(paths)
    if verb in _REPAIRS and verb != "implemented" and _SURFACE.isdisjoint(thing):
        kind, firm = "fixed", firm and _SYMPTOMS.isdisjoint(thing) and not _are_tests(paths)
    return [Part(Changed(path, kind), False, firm) for path in paths]


def _belongs_in(thing: list[str], paths: tuple[str, ...]) -> bool:
    """In "added tests for the parser in test_a.py", it is the tests that are in the file."""
    head = set(takewhile(lambda word: word not in _ATTACHING, thing))
    is_prose = _are_documents(paths) and bool(head & {"section", "paragraph", "entry"})
    is_a_test = _are_tests(paths) and bool(head & {"test", "tests"})
    return (is_prose or is_a_test) and not {"like", "as", "those", "no"} & {*thing}


def _are_documents(paths: tuple[str, ...]) -> bool:
    return all(path.endswith((".md", ".rst", ".txt")) for path in paths)


def _are_tests(paths: tuple[str, ...]) -> bool:
    """A test is usually fixed by changing the code that it tests."""
    return any("test" in path or "spec" in path for path in paths)


def _rename(text: str, tokens: Tokens) -> list[Part]:
    noun = "(?:the )?(?:file |folder |directory )?"
    match = re.fullmatch(
        rf"{noun}({PATHS}) (?:to|into|under|as|→) {noun}(PATH\d+)(?: folder| directory)?(.*)", text
    )
    if not match:
        return []
    tail = match[3].split()
    firm = _keeps_its_object("renamed", tail)
    new = tokens.values[match[2]]
    return [Part(Renamed(old, new), not tail, firm) for old in tokens.paths(match[1])]
