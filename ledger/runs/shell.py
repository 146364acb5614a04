"""Split a shell command line into steps, without running or expanding anything.

Lists, pipelines, groups and redirections are understood. Of a loop or a conditional, only the
commands inside are. PowerShell's simple lines read the same way.
"""

import re
from bisect import bisect_right
from functools import lru_cache
from typing import Literal

MAX_CHARACTERS = 20_000
"""Of a line without its here-documents. A longer one is not split."""
MAX_STEPS = 300
UNKNOWN = "$(unknown)"
"""Stands in a command line for text that could not be worked out."""

_MAX_NESTING = 20
_SUBSTITUTION = r"(?: [$<]\( (?: [^()]++ | \( (?: [^()]++ | \([^()]*+\) )*+ \) )*+ \) | `[^`]*+` )"
_QUOTED = rf"""(?: '[^']*+' | "(?: {_SUBSTITUTION} | [^"\\] | \\. )*+" )"""
_TOKEN = re.compile(
    rf"""
      (?P<blank> [ \t\r]+ | [\\`]\r?\n | \#[^\n]* )
    | (?P<duplicate> [\d*]?[<>]&[\d-] )
    | (?P<redirect> [&*\d]?>[>|]? | \d?<(?:<[<-]?)?(?!\() )
    | (?P<operator> && | \|\| | \|&? | [;\n&()] )
    | (?P<word> (?: {_SUBSTITUTION} | {_QUOTED} | [^\s'"\\;&|<>()] | \\. )++ )
    | (?P<other> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_PART = re.compile(rf"{_SUBSTITUTION} | {_QUOTED} | \\.", re.VERBOSE | re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?["'\\]?([A-Za-z_]\w*)""")
_OPENS = ("if", "for", "while", "until", "case")
_CLOSES = ("}", "fi", "done", "esac")
_CONTINUES = ("then", "else", "elif", "do")


class Step:
    """A simple command or, with a `body`, a group of them."""

    def __init__(self, joiner: str = ";") -> None:
        self.joiner = joiner
        """The operator before it: `;`, `&&`, `||` or `|`."""
        self.words: list[str] = []
        self.body: list[Step] = []
        self.opener = ""
        """What began its body: `(`, `{`, or a keyword such as `for`."""
        self.writes: list[str] = []
        """The files that its output is redirected to."""
        self.appends = False
        self.errors: Literal["apart", "merged", "hidden"] = "apart"
        """Where its standard error goes: to the terminal, with its output, or away."""
        self.background = False
        self.substitutions: list[str] = []
        """The command lines that stand in its words, as in `$(date)`."""


@lru_cache(maxsize=16)  # Several questions are asked of one line. No caller changes its steps.
def parse(line: str) -> list[Step]:
    """The steps of `line`, in order. No text is an error: what cannot be split is `UNKNOWN`."""
    line = _without_here_documents(line.replace("\0", ""))
    parser = _Parser()
    if len(line) <= MAX_CHARACTERS and all(map(parser.take, _TOKEN.finditer(line))):
        return parser.finish()
    unknown = Step()
    unknown.words = [UNKNOWN]
    return [unknown]


def words(line: str) -> list[re.Match[str]]:
    """Each word of a line as it was typed, with its place."""
    return [token for token in _TOKEN.finditer(line) if token.lastgroup == "word"]


def pipelines(steps: list[Step]) -> list[list[Step]]:
    grouped: list[list[Step]] = []
    for step in steps:
        if step.joiner != "|" or not grouped:
            grouped.append([])
        grouped[-1].append(step)
    return grouped


def _without_here_documents(text: str) -> str:
    if "<<" not in text:
        return text
    lines = text.split("\n")
    places: dict[str, list[int]] = {}
    for number, line in enumerate(lines):
        places.setdefault(line.strip(), []).append(number)
    kept, number = [], 0
    while number < len(lines):
        kept.append(lines[number])
        for marker in _HERE_DOCUMENT.findall(lines[number]):
            ends = places.get(marker, [])
            if (index := bisect_right(ends, number)) < len(ends):
                number = ends[index]
        number += 1
    return "\n".join(kept)


class _Parser:
    def __init__(self) -> None:
        self._levels = [[Step()]]
        self._redirect = ""
        self._steps = 0

    def take(self, token: re.Match[str]) -> bool:
        """Add a token, and say whether the line can still be understood."""
        step, text = self._levels[-1][-1], token[0]
        if token.lastgroup == "word":
            self._word(step, text)
        elif token.lastgroup == "redirect":
            self._redirect = text
        elif token.lastgroup == "operator":
            self._operator(step, text)
        elif text in ("2>&1", "*>&1") and step.errors == "apart":
            step.errors = "merged"
        elif text == "2>&-":
            step.errors = "hidden"
        is_small = self._steps <= MAX_STEPS and len(self._levels) <= _MAX_NESTING
        return is_small and token.lastgroup != "other"

    def finish(self) -> list[Step]:
        while len(self._levels) > 1:
            self._close()
        return _filled(self._levels[0])

    def _word(self, step: Step, text: str) -> None:
        word = _PART.sub(lambda part: _unquoted(part[0], step), text)
        redirect, self._redirect = self._redirect, ""
        if redirect:
            _redirect(step, redirect, word)
        elif text == "}" and self._levels[1:] and self._levels[-2][-1].opener == "{":
            self._close()  # PowerShell needs no `;` before it.
        elif step.words or text not in ("{", *_OPENS, *_CLOSES, *_CONTINUES):
            step.words.append(word)
        elif text in _CLOSES:
            self._close()
        elif text not in _CONTINUES:
            self._open(step, text)
            # The head of `for name in …` is no command.
            self._levels[-1][-1].words = [":"] if text in ("for", "case") else []

    def _operator(self, step: Step, operator: str) -> None:
        self._steps += 1
        is_empty = not _filled([step])
        if operator == "(" and is_empty:
            self._open(step, operator)
        elif operator == ")" and self._levels[1:] and self._levels[-2][-1].opener == "(":
            self._close()
        elif operator in ("&&", "||", "|", "|&") or not is_empty:
            step.background = operator == "&"
            step.errors = "merged" if operator == "|&" else step.errors
            joiner = {"&&": "&&", "||": "||", "|": "|", "|&": "|"}.get(operator, ";")
            self._levels[-1].append(Step(joiner))

    def _open(self, step: Step, opener: str) -> None:
        step.opener = opener
        self._levels.append([Step()])

    def _close(self) -> None:
        if len(self._levels) > 1:
            body = _filled(self._levels.pop())
            self._levels[-1][-1].body = body


def _unquoted(part: str, step: Step) -> str:
    if part[0] == "'":
        return part[1:-1]
    if part[0] == "\\":
        # Before a letter, it is a Windows path's separator: no one escapes a letter.
        return "/" + part[1] if re.match(r"\w|\.", part[1]) else part[1].strip("\n")
    for found in re.finditer(rf"\\. | {_SUBSTITUTION}", part, re.VERBOSE | re.DOTALL):
        if found[0][0] != "\\":
            step.substitutions.append(found[0][1 if found[0][0] == "`" else 2 : -1])
    return re.sub(r'\\(["\\$`])|\\\n', r"\1", part[1:-1]) if part[0] == '"' else part


def _redirect(step: Step, operator: str, file: str) -> None:
    if "<" in operator:
        return
    if operator[0] == "2":
        step.errors = "hidden"
    else:
        step.writes.append("/dev/null" if file.lower() in ("nul", "$null") else file)
        step.appends |= ">>" in operator
        step.errors = "merged" if operator[0] in "&*" else step.errors


def _filled(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.words or step.body or step.writes]
