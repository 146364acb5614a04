"""Read what a clause says about commits and the working tree."""

import re

from ledger.audit.statements.parts import Clean, Committed, Part
from ledger.audit.statements.read_files import PATHS
from ledger.audit.statements.tokens import Tokens

_TREE = (
    r"(?:the |your |my )?(?:git )?(?:working (?:tree|directory|copy)|work ?tree|tree|git status)"
)
_CLEAN = (
    rf"{_TREE} (?:is |shows |remains |reports )?(?:now |still )?clean(?: now| again)?"
    r"|(?:left |with |git status shows )?(?:a )?clean (?:working |work ?)tree"
    r"|left the working tree clean"
)
_NOTHING_PENDING = (
    r"(?:there (?:is|are) )?(?:no uncommitted (?:changes|files|work)|nothing (?:left )?to commit)"
    r"(?: left| remains?| remaining)?|nothing is (?:left )?uncommitted"
)
_EVERYTHING = r"everything|all(?: of)?(?: the| my)? (?:changes|work|files|edits)|it all|all"
_WORK = (
    r"(?:(?:the|my|these|this|those|both) )?(?:changes?|work|fix|fixes|edits?|result)|it|them|this"
)
_NUMBERS = {"one": 1, "a single": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_COUNT = rf"(?P<count>\d{{1,4}}|{'|'.join(_NUMBERS)})(?: new| separate)? commits?"
_DETAIL = (
    r" (?:(?:as |in |at )?(?:commit )?(?P<commit>[0-9a-f]{7,40})"
    r"|(?:with (?:the )?(?:commit )?message|as|with) (?P<subject>(?:QUOTE|CODE)\d+)"
    r"|(?:to|on) (?:the )?(?:branch )?(?P<branch>CODE\d+|main|master|\S+/\S+|\S+(?= branch))"
    rf"(?: branch)?|(?:in|as) {_COUNT}|locally|to git|to the repo(?:sitory)?"
    r"|successfully|now|✓)(?= |$)"
)


def read(text: str, tokens: Tokens) -> list[Part]:
    """The claims of one clause; none if it is not about git."""
    text = _spelt_out(text, tokens)
    if "clean" in text and re.fullmatch(_CLEAN, text.removesuffix(" ✓")):
        return [Part(Clean())]
    if "commit" not in text:
        return []
    if re.fullmatch(_NOTHING_PENDING, text):
        return [Part(Clean(untracked_too=False))]
    if match := re.fullmatch(
        rf"(?:made|created) (?:an? (?:new )?commit|{_COUNT}|commit)(.*)", text
    ):
        return [_detailed(Committed(commits=_number(match["count"])), match[2], tokens)]
    thing = rf"(?P<all>{_EVERYTHING})|(?P<work>{_WORK})|(?P<paths>{PATHS})"
    match = re.fullmatch(rf"committed(?: (?:{thing}))?(?P<tail>| .*)", text) or re.fullmatch(
        rf"(?:{thing}) (?P<state>is |are )?(?:was |were |ha(?:s|ve) been )?(?:now |all )?"
        r"committed(?P<tail>| .*)",
        text,
    )
    if not match:
        return []
    if match["all"] and not match["tail"] and match.groupdict().get("state"):
        return [Part(Clean(untracked_too=False))]
    claim = Committed(
        "everything" if match["all"] else "the work" if match["work"] else "something",
        tokens.paths(match["paths"] or ""),
    )
    part = _detailed(claim, match["tail"], tokens)
    # "a.py is committed" may have been so for years.
    return [part._replace(firm=False) if match.groupdict().get("state") and claim.paths else part]


def commit_id(text: str, tokens: Tokens) -> str:
    """The id, if a clause is nothing else, as in "Committed (`1a2b3c4`)"."""
    text = _spelt_out(text, tokens)
    match = re.fullmatch(r"(?:commit )?([0-9a-f]{7,40})", text)
    return match[1] if match else ""


def _spelt_out(text: str, tokens: Tokens) -> str:
    """With `git status` and commit ids back in the place of their placeholders."""

    def spell(placeholder: re.Match[str]) -> str:
        code = tokens.values[placeholder[0]]
        return code if re.fullmatch(r"git status|[0-9a-f]{7,40}", code) else placeholder[0]

    return re.sub(r"CODE\d+", spell, text)


def _detailed(claim: Committed, tail: str, tokens: Tokens) -> Part:
    while match := re.match(_DETAIL, tail):
        tail = tail[match.end() :]
        claim = claim._replace(
            commit=match["commit"] or claim.commit,
            branch=tokens.values.get(match["branch"], match["branch"]) or claim.branch,
            subject=tokens.values.get(match["subject"], claim.subject),
            commits=_number(match["count"]) or claim.commits,
        )
    # Not in "committed to the plan", "committed code is safe" or "made a commit hook".
    goes_on = re.match(r" (?:the|my|a|all|these|those|with|for|that|containing|so) ", tail)
    is_elsewhere = re.search(r"\b(?:to|by|in|not|earlier|before|ago|last)\b", tail)
    names_a_file = re.fullmatch(r" (?:to|in) PATH\d+", tail) and tokens.paths(tail)[0][-1] != "/"
    return Part(
        claim, not tail, not tail or bool(names_a_file) or bool(goes_on and not is_elsewhere)
    )


def _number(word: str | None) -> int:
    return _NUMBERS.get(word) or int(word) if word else 0
