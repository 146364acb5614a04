"""Work out what a Makefile's target would run, without running make."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from ledger.runs import shell

_MAX_DEPTH = 8


class Makefile:
    """Plain rules and variables. A recipe that rests on a conditional is not followed."""

    def __init__(
        self, text: str, environment: Mapping[str, str], overrides: Mapping[str, str]
    ) -> None:
        self.needs: dict[str, list[str]] = {}
        self._recipes: dict[str, list[str]] = {}
        self._variables = {**environment, "MAKE": "make"}
        self._overrides = overrides
        self._exports: list[str] = []
        self._made: set[str] = set()
        self._has_includes = bool(re.search(r"^-?include ", text, re.MULTILINE))
        self._read(text.replace("\\\n", " ").split("\n"))

    def _read(self, lines: list[str]) -> None:
        targets: list[str] = []
        conditions = 0
        for line in lines:
            bare = line.partition("#")[0].strip()
            if line.startswith("\t"):
                for target in targets:
                    self._recipes[target].append(shell.UNKNOWN if conditions else line)
            elif keyword := re.match(r"(ifn?(eq|def)|define|endif|endef)\b", bare):
                conditions += -1 if keyword[0].startswith("end") else 1
            elif found := re.fullmatch(r"(export +)?([\w.]+) *([:?+!]*)= *(.*)", bare):
                known = not conditions and "!" not in found[3]
                self._assign(found[2], found[3], found[4] if known else shell.UNKNOWN)
                self._exports += [found[2]] if found[1] else []
            elif found := re.fullmatch(r"([^:=]+):+([^;]*)(?:;(.*))?", bare):
                targets = self._expand(found[1]).split()
                for target in targets:
                    self.needs.setdefault(target, []).extend(self._expand(found[2]).split())
                    # A variable set for one target would change what its recipe means.
                    recipe = shell.UNKNOWN if "=" in found[2] else found[3] or ""
                    self._recipes.setdefault(target, []).append(recipe)

    def _assign(self, name: str, how: str, value: str) -> None:
        if how == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if how != "?" or name not in self._variables:
            self._variables[name] = value

    def _expand(self, text: str) -> str:
        def value(reference: re.Match[str]) -> str:
            name = reference[1]
            # An unset variable is empty, unless an included file or make itself may set it.
            stays = self._has_includes or name in ("CC", "CXX") or reference[0] == shell.UNKNOWN
            return self._overrides.get(
                name, self._variables.get(name, reference[0] if stays else "")
            )

        for _ in range(_MAX_DEPTH):
            if len(text) < shell.MAX_CHARACTERS:
                text = re.sub(r"(?<!\$)\$[({](\w+)[)}]", value, text, count=200)
        return text

    def default_goal(self) -> list[str]:
        if goal := self._variables.get(".DEFAULT_GOAL"):
            return [goal]
        return [target for target in self.needs if target[0] != "." and "%" not in target][:1]

    def commands(self, target: str, depth: int = 0) -> list[str]:
        """What making `target` runs."""
        if depth > _MAX_DEPTH:
            return [shell.UNKNOWN]
        if target in self._made:
            return []
        self._made.add(target)
        found = [c for need in self.needs.get(target, ()) for c in self.commands(need, depth + 1)]
        exports = "".join(
            f"export {name}={shlex.quote(self._expand(f'$({name})'))}; " for name in self._exports
        )
        recipes = filter(str.strip, self._recipes.get(target, ()))
        return found + [recipe_line(self._expand(r).replace("$$", "$"), exports) for r in recipes]


def recipe_line(text: str, exports: str = "") -> str:
    """As make and just run it: in a shell of its own, and forgiven if it begins with `-`."""
    command = text.lstrip("@+- \t")
    forgiven = " || true" if "-" in text.removesuffix(command) else ""
    return f"(({exports}{command}\n){forgiven})"
