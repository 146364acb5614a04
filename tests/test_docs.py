"""The manual's examples run, and its reference keeps step with the code."""

import os
import re
import subprocess
import sysconfig

import click
import pytest

from ledger import Ledger, Settings
from ledger.cli.main import cli
from ledger.server import app
from ledger.settings import VARIABLES
from tests.support.processes import CHECKOUT
from tests.support.web import site  # noqa: F401

README = (CHECKOUT / "README.md").read_text(encoding="utf-8")
PAGES = {path.name: path.read_text(encoding="utf-8") for path in (CHECKOUT / "docs").glob("*.md")}
MANUAL = "\n".join(PAGES.values())


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_walk_through_prints_what_it_shows(site, tmp_path, monkeypatch):  # noqa: F811
    url = site.serve("/rfc9162.txt", "Certificate Transparency Version 2.0", "text/plain")
    session = re.sub(r"https://\S+", url, "".join(blocks("console")))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    for step in session.split("$ ")[1:]:
        command, *shown = step.splitlines()
        done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
        assert done.returncode == int(" check " in command), done.stderr
        # An example shows some of the lines, in order, with … for what varies.
        expected = ".*".join(re.escape(line).replace("…", ".*") for line in shown)
        assert re.search(expected, done.stdout, re.DOTALL), done.stdout
        if "cd demo" in command:
            monkeypatch.chdir(tmp_path / "demo")
    [program] = blocks("python")
    exec(program, {})


def test_the_first_screen_leads_to_working_hooks(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    _installer, *commands = blocks("sh")[0].splitlines()
    done = subprocess.run(["sh", "-ec", "\n".join(commands)], capture_output=True, text=True)
    assert (done.returncode, "caught its false claim" in done.stdout) == (0, True), done.stdout


def test_an_agent_of_ones_own_is_audited_as_the_manual_shows(repo):
    [program] = re.findall(r"```python\n(.*?)```", PAGES["hooks.md"], re.DOTALL)
    exec(program.replace('"/path/to/project"', repr(str(repo))), {})


def test_ci_runs_the_readme_s_test_command():
    [command] = [block for block in blocks("sh") if "pytest" in block]
    assert command.strip() in (CHECKOUT / ".ci/run").read_text()


def test_every_command_and_option_is_documented():
    context = click.Context(cli)
    commands = {name: cli.get_command(context, name) for name in cli.list_commands(context)}
    assert [name for name in commands if f"`{name}" not in MANUAL] == []
    options = {max(p.opts, key=len) for command in commands.values() for p in command.params}
    assert [o for o in options if o.startswith("--") and not re.search(rf"{o}\b", MANUAL)] == []


@pytest.mark.anyio
async def test_every_tool_argument_and_method_is_documented():
    tools = await app.build(Settings.load()).list_tools()
    names = {name for tool in tools for name in (tool.name, *tool.input_schema["properties"])}
    names |= {name for name in dir(Ledger) if not name.startswith("_")}
    assert [name for name in names if not re.search(rf"\b{name}\b", MANUAL)] == []


def test_every_setting_and_code_is_documented():
    assert [name for name in VARIABLES if f"`{name}`" not in PAGES["settings.md"]] == []
    source = "".join(path.read_text("utf-8") for path in (CHECKOUT / "ledger").rglob("*.py"))
    codes = set(re.findall(r'(?:Error|_refuse)\(\s*"([A-Z]+_[A-Z_]+)', source))
    assert len(codes) > 20
    assert [code for code in codes if f"`{code}`" not in MANUAL] == []


def test_links_lead_somewhere():
    for folder, text in [
        (CHECKOUT, README),
        *((CHECKOUT / "docs", page) for page in PAGES.values()),
    ]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (folder / path).read_bytes().decode(errors="replace") if path else text
            headings = re.findall(r"^#+ (.*)", target.lower(), re.MULTILINE)
            assert anchor in ["", *(heading.replace(" ", "-") for heading in headings)], path
