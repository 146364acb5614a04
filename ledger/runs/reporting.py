"""Tell a plan where its JUnit report will be, and ask pytest for one."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from ledger.runs import commands, implied, scripts
from ledger.runs.checks import Check
from ledger.runs.exits import Node
from ledger.runs.plan import Plan, Planned
from ledger.workspace import names

_NO_RUNNER = (
    "true false : echo printf cat cp mv ln tee touch install sed awk curl wget git env sleep"
)


def ask_pytest(
    plan: Plan, report: str, command: Sequence[str], environment: Mapping[str, str]
) -> tuple[Sequence[str], Mapping[str, str]]:
    """The command and the environment with which the line's one pytest also writes `report`.

    An argument is preferred, since a variable also reaches any pytest that a test starts.
    """
    extra, option = environment.get("PYTEST_ADDOPTS", ""), f"--junitxml={report}"
    if not _expect_of_pytest(plan, report, extra):
        return command, environment
    tool, arguments = commands.identify(commands.unwrap(list(command))[0])
    if tool == "pytest" and "--" not in arguments:
        return [*command, option], environment
    return command, {**environment, "PYTEST_ADDOPTS": f"{extra} {shlex.quote(option)}".lstrip()}


def _expect_of_pytest(plan: Plan, report: str, extra: str) -> bool:
    """Note in `plan` where pytest will report, and say whether it must be asked for `report`.

    It is not asked if the project sets up a report of its own, or switches reports off.
    """
    found = [
        i
        for i, planned in enumerate(plan.checks)
        if planned.check.tool == "pytest" and not planned.check.why
    ]
    if len(found) != 1:
        return False
    planned = plan.checks[found[0]]
    places = {*planned.check.targets, planned.check.folder}
    settings = [
        scripts.text_of(os.path.join(plan.root, names.to_system(folder), name))
        for folder in places.union(*map(names.parents, places))
        for name in implied.PYTEST_SETTINGS
    ]
    said = " ".join([extra, *planned.check.spellings, *settings])
    if planned.report or "no:junitxml" in said:
        return False
    if own := re.search(r"""--junit-?xml[\s=,"']+([^\s"']+)""", said):
        folder = os.path.join(plan.root, names.to_system(planned.check.folder))
        plan.checks[found[0]] = planned._replace(report=os.path.join(folder, own[1]))
        return False
    plan.checks[found[0]] = planned._replace(report=report)
    return True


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
