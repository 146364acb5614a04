"""Regular expressions that pass over a text which lacks the words that any match would hold.

Most rules find nothing in most texts, and looking for their words is several times quicker than
trying them at every place. The words are worked out from the pattern, so no result changes.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_Parts = Iterable[tuple[Any, Any]]
_Words = frozenset[str]

_ANY_TEXT = frozenset({""})
_MAX_WORDS = 16
"""Of the spellings of one stretch, such as `gh[ops]_`."""
WORTH_SIEVING = 20_000
"""Characters. To search fewer takes less time than to work out a pattern's words."""


class Sieved:
    """Stands in for a compiled pattern."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._compiled, self._searched = re.compile(pattern, flags), 0
        self._ignores_case = bool(flags & re.IGNORECASE or re.search(r"\(\?\w*i", pattern))

    def __getattr__(self, name: str) -> Any:
        """Whatever else a pattern does, such as `split`, it does unsieved."""
        return getattr(self._compiled, name)

    @cached_property
    def _words(self) -> list[str]:
        words = _needed(_parser.parse(self._compiled.pattern, self._compiled.flags))
        words = frozenset(map(folded, words)) if self._ignores_case else words
        return [word for word in words if not any(other in word for other in words - {word})]

    def may_match(self, text: str) -> bool:
        if self._searched < WORTH_SIEVING:
            self._searched += len(text)
            return True
        text = folded(text) if self._ignores_case else text
        for word in self._words:  # noqa: SIM110 - `any` takes a third longer
            if word in text:
                return True
        return False

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text) if self.may_match(text) else None

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self._compiled.finditer(text) if self.may_match(text) else iter(())

    def findall(self, text: str) -> list[Any]:
        return self._compiled.findall(text) if self.may_match(text) else []

    def sub(self, replacement: str, text: str) -> str:
        return self._compiled.sub(replacement, text) if self.may_match(text) else text


def folded(text: str) -> str:
    """Equal for any two texts that `re.IGNORECASE` does not tell apart."""
    return text.replace("İ", "i").lower().upper()


def _needed(sequence: _Parts, lead: _Words = _ANY_TEXT) -> _Words:
    """Words of which a text must hold one to match, after one of `lead`: the least likely set.

    A part that is not named here, such as a negation, asks for no word.
    """
    choices = []
    for operator, value in sequence:
        if (letters := _letters(operator.name, value)) and len(letters) * len(lead) <= _MAX_WORDS:
            lead = frozenset([word + letter for word in lead for letter in letters])
            continue
        if operator.name == "BRANCH":
            choices.append(frozenset().union(*(_needed(option, lead) for option in value[1])))
        elif operator.name in ("SUBPATTERN", "ASSERT") or ("REPEAT" in operator.name and value[0]):
            choices.append(_needed(value[-1]))
        choices.append(lead)
        lead = _ANY_TEXT
    return min([*choices, lead], key=lambda words: sum([0.2 ** len(word) for word in words]))


def _letters(operator: str, value: Any) -> list[str]:
    """The characters that one part can match, if it lists them."""
    if operator == "LITERAL":
        return [chr(value)]
    is_listed = operator == "IN" and all(member.name == "LITERAL" for member, _ in value)
    return [chr(code) for _, code in value] if is_listed else []
