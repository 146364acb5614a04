"""Split a shell command line into steps, without running or expanding anything.

Only lists, pipelines, subshells and redirections are understood. A step that uses anything else
is `opaque`. Hooks call this on every shell event, so it imports next to nothing.
"""

import re
import shlex

from ledger import regex

_TOKEN = regex.deferred(
    r"""
      (?P<blank> [ \t\r]+ | \\\n | \#[^\n]* )
    | (?P<here> <<-?\ *["'\\]?(?P<marker>\w+)["']? [^\n]* \n (?:.*?\n)?? \t*(?P=marker)\b )
    | (?P<duplicate> \d*[<>]&[\d-]+ )
    | (?P<redirect> &>>? | \d*>[>|]? | \d*<(?![<(]) )
    | (?P<operator> && | \|\| | \|&? | [;\n&()] )
    | (?P<word> (?: \$\([^()]*\) | [^\s'"\\;&|<>()] | \\. | '[^']*' | "(?:[^"\\]|\\.)*+" )++ )
    | (?P<other> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_MAX_NESTING = 20

UNKNOWN = "$(if)"
"""Stands in a command line for text that could not be worked out. It makes its step opaque."""


class Step:
    """A simple command, or with a `body` a subshell."""

    def __init__(self, joiner: str) -> None:
        self.joiner = joiner
        """The operator before it: `;`, `&&`, `||` or `|`."""
        self.words: list[str] = []
        self.writes: list[str] = []
        """The files that its output is redirected to."""
        self.body: list[Step] = []
        self.opaque = False


def parse(line: str) -> list[Step]:
    """The steps of `line`, in order. No text is an error."""
    levels = [[Step(";")]]
    redirect = ""
    for token in _TOKEN.finditer(line.replace("\0", "")):
        step, text = levels[-1][-1], token[0]
        if token.lastgroup == "word":
            _add_word(step, text, redirect)
            redirect = ""
        elif token.lastgroup == "redirect":
            redirect = text
        elif token.lastgroup == "operator":
            _apply_operator(levels, text)
        elif token.lastgroup in ("here", "other"):
            step.opaque = True
    levels[0][-1].opaque |= len(levels) > 1
    return _filled(levels[0])


def pipelines(steps: list[Step]) -> list[list[Step]]:
    grouped: list[list[Step]] = []
    for step in steps:
        if step.joiner != "|" or not grouped:
            grouped.append([])
        grouped[-1].append(step)
    return grouped


def _add_word(step: Step, text: str, redirect: str) -> None:
    step.opaque |= "$(" in text or "`" in text
    try:
        is_plain = not re.search(r"""['"\\]""", text)
        word = text if is_plain else " ".join(shlex.split(text.replace("\\\n", "")))
    except ValueError:
        word, step.opaque = text, True
    if not redirect:
        step.words.append(word)
    elif ">" in redirect:
        step.writes.append(word)


def _apply_operator(levels: list[list[Step]], operator: str) -> None:
    step = levels[-1][-1]
    if operator == "(" and not step.words and len(levels) < _MAX_NESTING:
        levels.append([Step(";")])
    elif operator == ")" and len(levels) > 1:
        body = _filled(levels.pop())
        levels[-1][-1].body = body
    elif operator in "()&":
        step.opaque = True
        levels[-1].append(Step(";"))
    elif operator != "\n" or _filled([step]):
        levels[-1].append(Step({"\n": ";", "|&": "|"}.get(operator, operator)))


def _filled(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.words or step.body or step.writes or step.opaque]
