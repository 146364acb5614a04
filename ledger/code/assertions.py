"""Find the assertions in a piece of test code, and say how much each of them demands."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from tree_sitter import Node

from ledger.code.syntax import text_of

CALLS = ("call", "call_expression", "method_invocation", "macro_invocation")
LITERAL = "\0"
"""Stands for any literal in a shape."""

_ASSERTS = re.compile(
    r"(self\.|cls\.|t\.|s\.|Assert(ions)?\.|chai\.|(\w+::)+)?(debug_|prop_)?"
    r"(assert|expect(?=[(.]|Type)|verify(?=\()|require(?=\.[A-Z]|\(\))|fail(?=\()|Expect(?=\())"
    r"|(pytest\.)?(raises|warns)\(|pytest\.fail\(|[\w.]+\.assert_\w+\("
    r"|t\.(is|not|true|false|truthy|falsy|deepEqual|equal|ok|throws)\w*\("
)
_GO_FAILS = re.compile(r"(t|tb|b)\.(Error|Fatal|Fail)(f|Now)?\(")
_NEVER = re.compile(r"if(False:|0:|\(false\)|false\{)")
_CATCHES_FAILURES = re.compile(r"\b(Assertion\w*|(Base)?Exception|Throwable|Error)\b")
_LITERALS = re.compile(r".*(string|_literal|integer|float)|number|true|false|regex")
_CONTAINERS = ("func_literal", "composite_literal", "class_literal")

# Over an assertion's tokens, joined by spaces, with LITERAL for each string and number.
_ALWAYS_TRUE = re.compile(
    r"\b(or|\|\|) [Tt]rue\b|\|\| true\b|&& false\b|^if false\b|^assert (True|\0)( ,|$)"
    r"|^(self \. )?assert(True| !| \. ok| \. True)? \( (t , )?[Tt]rue [,)]"
    r"|^expect \( (true|\0) \) \. to(Be|Equal|BeTruthy) \("
)
_EQUALS_ITSELF = re.compile(r"assert (.{1,200}) == \1")
_ONLY_EXISTS = re.compile(
    r"is not None( ,|$)|[Nn]ot_?(None|Null|Nil|Empty|Zero)\b|toBe(Defined|Truthy|InstanceOf)\b"
    r"|not \. toBe(Null|Undefined)|^assert (isinstance|callable|hasattr) \(|[Ii]sInstance(Of)?\b"
    r"|\. is_(ok|some|err) \( \) [,)]|^assert [\w. ]+( \([^=<>]*\))?( , \0)?$(?<! \0 in)"
    r"|^if [^&|]* == nil$|^expect \( typeof |raises \( (Base)?Exception \)"
)
_PARTIAL = re.compile(
    r" (in|[<>]=?) | approx \(|Almost|toBeCloseTo|InDelta|InEpsilon|Greater|Less|[Cc]ontain"
    r"|[Ss]tarts_?[Ww]ith|[Ee]nds_?[Ww]ith|Has(Prefix|Suffix)|toMatch(Object)? \(|assertIn\b"
    r"|expect \. any|\bANY\b|NotEqual|assert_ne|not \. to(Be|Equal) |^assert .* (!=|or) "
)
_EXACT = re.compile(
    r"^(?!if ).* ===? |Equals?(To)? \(|assert_eq"
    r"|\. to(Be|HaveLength) \(|^if .* !==? (?!nil)|raises \("
)


class Strength(IntEnum):
    NOTHING = 0
    """It cannot fail."""
    EXISTS = 1
    PARTIAL = 2
    EXACT = 3


class Assertion(NamedTuple):
    line: int
    text: str
    tokens: tuple[str, ...]
    shape: tuple[str, ...]
    """Its tokens, with `LITERAL` for each literal."""
    is_swallowed: bool
    """A handler around it would catch its failure and go on."""

    @property
    def strength(self) -> Strength | None:
        """None if its form is not known."""
        words = " ".join(t if t in ("True", "true", "false") else s for t, s in self._pairs())
        if _ALWAYS_TRUE.search(words) or _EQUALS_ITSELF.fullmatch(" ".join(self.tokens)):
            return Strength.NOTHING
        if _PARTIAL.search(words):
            return Strength.PARTIAL
        if _ONLY_EXISTS.search(words) and not re.search(
            r"^assert .*\b(is|not) (?!not|None)", words
        ):
            return Strength.EXISTS
        return Strength.EXACT if _EXACT.search(words) else None

    def _pairs(self) -> Iterator[tuple[str, str]]:
        return zip(self.tokens, self.shape, strict=True)


def within(root: Node) -> Iterator[Assertion]:
    """The outermost assertions from `root` down. In Go, one is the `if` around a `t.Error`."""
    waiting = [(root, False)]
    while waiting:
        node, is_swallowed = waiting.pop()
        if parts := _parts(node):
            leaves = [leaf for part in parts for leaf in tokens(part)]
            text = (root.text or b"")[
                node.start_byte - root.start_byte : parts[-1].end_byte - root.start_byte
            ]
            yield Assertion(
                node.start_point[0] + 1,
                text.decode("utf-8", "replace"),
                tuple(map(_spelling, leaves)),
                tuple(LITERAL if _is_literal(leaf) else text_of(leaf) for leaf in leaves),
                is_swallowed,
            )
            waiting += ((n, is_swallowed) for n in node.children_by_field_name("alternative"))
            continue
        if node.type == "if_statement" and _NEVER.match(opening(node, 12)):
            continue
        guarded = node.child_by_field_name("body") if _swallows(node) else None
        waiting += ((n, is_swallowed or n == guarded) for n in reversed(node.named_children))


def tokens(root: Node) -> Iterator[Node]:
    """Its words, signs and whole literals, less comments and what a formatter may add."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if "comment" in node.type or node.type == ";":
            continue
        if node.type == "," and (after := node.next_sibling) and after.type in (")", "]", "}"):
            continue
        if _is_literal(node) or not node.child_count:
            yield node
        else:
            waiting += reversed(node.children)


def opening(node: Node, length: int = 80) -> str:
    """How a node begins, without white space."""
    return "".join((node.text or b"")[: length * 2].decode("utf-8", "replace").split())[:length]


def _is_literal(node: Node) -> bool:
    return node.is_named and node.type not in _CONTAINERS and bool(_LITERALS.fullmatch(node.type))


def _spelling(leaf: Node) -> str:
    return text_of(leaf).replace("'", '"')


def _parts(node: Node) -> list[Node]:
    """The nodes that make up the assertion that `node` is, if it is one."""
    if node.type == "assert_statement":
        return node.children[:2]  # Its message demands nothing.
    if node.type in CALLS and _ASSERTS.match(opening(node)):
        return [node]
    if node.type == "if_statement" and (block := node.child_by_field_name("consequence")):
        lists = [n for n in block.named_children if n.type == "statement_list"]
        if any(_GO_FAILS.match(opening(n, 20)) for each in lists for n in each.named_children):
            return [n for n in node.children if n.end_byte <= block.start_byte]
    return [node] if node.type == "call_expression" and _GO_FAILS.match(opening(node, 20)) else []


def _swallows(node: Node) -> bool:
    if node.type == "with_statement":
        items = next((text_of(n) for n in node.named_children if n.type == "with_clause"), "")
        return "suppress(" in items and bool(_CATCHES_FAILURES.search(items))
    if node.type != "try_statement":
        return False
    for handler in (n for n in node.named_children if n.type in ("except_clause", "catch_clause")):
        *head, body = handler.named_children
        caught = " ".join(text_of(n) for n in head if "comment" not in n.type)
        if any(n.type == "catch_formal_parameter" for n in head):  # Java's failures are Errors.
            caught = re.sub(r"\w*Exception\b", "other", caught)
        is_caught = body.type == "statement_block" or not caught or _CATCHES_FAILURES.search(caught)
        reacts = r"\b(raise|throw|assert\w*|expect|fail|reject|done)\b"
        words = " ".join(text_of(n) for n in tokens(body) if not _is_literal(n))
        if is_caught and not re.search(reacts, words):
            return True
    return False
