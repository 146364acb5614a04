"""Tell a plan where its JUnit report will be, and ask pytest for one."""

import os
import re
import shlex
from collections.abc import Mapping

from ledger.runs import commands, scripts
from ledger.runs.checks import Check
from ledger.runs.exits import Node
from ledger.runs.plan import Plan, Planned
from ledger.workspace import names

_PYTEST_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_NO_RUNNER = (
    "true false : echo printf cat cp mv ln tee touch install sed awk curl wget git env sleep"
)


def ask_pytest(plan: Plan, report: str, environment: Mapping[str, str]) -> Mapping[str, str]:
    """The environment in which the line's one pytest also writes `report`.

    A project that sets up its own report, or switches reports off, is left as it is.
    """
    found = [
        i
        for i, planned in enumerate(plan.checks)
        if planned.check.tool == "pytest" and not planned.check.why
    ]
    if len(found) != 1:
        return environment
    planned, options = plan.checks[found[0]], environment.get("PYTEST_ADDOPTS", "")
    places = {*planned.check.targets, planned.check.folder}
    settings = [
        scripts.text_of(os.path.join(plan.root, names.to_system(folder), name))
        for folder in places.union(*map(names.parents, places))
        for name in _PYTEST_SETTINGS
    ]
    said = " ".join([options, *planned.check.spellings, *settings])
    if planned.report or "no:junitxml" in said:
        return environment
    if own := re.search(r"""--junit-?xml[\s=,"']+([^\s"']+)""", said):
        folder = os.path.join(plan.root, names.to_system(planned.check.folder))
        plan.checks[found[0]] = planned._replace(report=os.path.join(folder, own[1]))
        return environment
    plan.checks[found[0]] = planned._replace(report=report)
    option = shlex.quote(f"--junitxml={report}")
    return {**environment, "PYTEST_ADDOPTS": f"{options} {option}".lstrip()}


def expect(plan: Plan, report: str, command: list[str], folder: str) -> None:
    """`--junit`: the line's last test runner writes `report`, or else the command as a whole."""
    runners = [i for i, planned in enumerate(plan.checks) if planned.check.kind == "test"]
    if runners:
        plan.checks[runners[-1]] = plan.checks[runners[-1]]._replace(report=report)
        return
    words = commands.unwrap(command)[0] or command
    place = plan.inside(folder)
    # Only a lone program can be taken for a runner: no file tool, and no code given inline.
    is_runner = (
        place is not None
        and not plan.checks
        and plan.strangers == [words]
        and commands.program(words[0]) not in _NO_RUNNER.split()
        and not commands.has_inline_code(words)
    )
    own = 2 if commands.program(words[0]) in ("python", "node", "ruby", *commands.SHELLS) else 1
    name = os.path.basename(report)
    check = Check(
        "test",
        " ".join(words[:own]),
        (commands.spelling(command),),
        place or "",
        (place or "",),
        tuple(w for w in words[own:] if name not in w and not re.search("junit|report|xml", w)),
        why="" if is_runner else "is not a test runner",
        caveats=(
            "The command is not a known test runner, and only its own report vouches for it.",
        ),
    )
    plan.checks.append(Planned(check, report=report))
    if is_runner:
        plan.strangers.clear()
        plan.tree = Node(check=0)
