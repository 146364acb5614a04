"""Every name that a program can rely on. Run as a module, it prints them, one to a line."""

import inspect
import typing

import anyio
import click

import ledger
from ledger.cli.main import cli
from ledger.server import app


def names():
    return sorted({*_python(), *_commands(), *_tools()})


def _python():
    for name in ledger.__all__:
        yield f"export {name}"
        if hasattr(exported := getattr(ledger, name), "__required_keys__"):
            yield from _keys(name, exported)
    yield from (f"setting {at} {name}" for at, name in enumerate(ledger.Settings._fields))
    for name in ("__init__", *(name for name in dir(ledger.Ledger) if not name.startswith("_"))):
        parameters = inspect.signature(getattr(ledger.Ledger, name)).parameters.values()
        for at, each in enumerate(parameters):
            yield f"method {name} {'*' if each.kind is each.KEYWORD_ONLY else at} {each.name}"


def _keys(name, result):
    for key, hint in typing.get_type_hints(result).items():
        yield f"key {name}.{key}"
        for inner in (hint, *typing.get_args(hint)):
            if hasattr(inner, "__required_keys__"):
                yield from _keys(f"{name}.{key}", inner)


def _commands():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        yield f"command {name}"
        for parameter in cli.get_command(context, name).params:
            yield from (f"command {name} {flag}" for flag in parameter.opts if flag[0] == "-")


def _tools():
    for tool in anyio.run(app.build(ledger.Settings.load()).list_tools):
        yield from (f"tool {tool.name} {name}" for name in tool.input_schema["properties"])


if __name__ == "__main__":
    print(*names(), sep="\n")  # noqa: T201
