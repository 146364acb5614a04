"""Take arguments as clients really send them, and refuse by name what is not understood."""

import difflib
import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from ledger.errors import LedgerError, quoted

Omitted = SkipJsonSchema[None]
"""`str | Omitted` publishes a plain string, since several clients mishandle `anyOf`."""


def optional(description: str) -> Any:
    """The field of an `Omitted` argument. A default of null would not match its plain type."""

    def without_default(schema: dict[str, Any]) -> None:
        del schema["default"]

    return Field(description=description, json_schema_extra=without_default)


Cursor = Annotated[str, Field(description="The `nextCursor` of the previous page, for the next.")]


def normalised(
    tool: str, given: Mapping[str, Any], schemas: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    """Accept camelCase and snake_case, null for "not given", and a string for a list.

    The SDK drops unknown arguments silently, so a misspelt claim list would pass as no claims.
    """
    if tool not in schemas:
        raise LedgerError("UNKNOWN_TOOL", f"The tools are {', '.join(schemas)}. Call one of them.")
    properties = schemas[tool].get("properties", {})
    known = {_plain(name): name for name in properties}
    accepted = {}
    for key, value in given.items():
        name = known.get(_plain(key))
        if name is None:
            raise _unknown(key, list(properties))
        if value is None:
            continue
        if name in accepted:
            raise LedgerError("INVALID_ARGUMENT", f"{name} is given twice. Pass it once.")
        is_list = properties[name].get("type") == "array"
        accepted[name] = _as_list(value) if is_list and isinstance(value, str) else value
    return accepted


def refusal(error: ValidationError) -> LedgerError:
    problems = {
        str(item["loc"][0]): item["msg"] for item in reversed(error.errors()) if item["loc"]
    }
    listed = "; ".join(f"{name}: {problem}" for name, problem in reversed(problems.items()))
    return LedgerError("INVALID_ARGUMENT", f"{listed}. Correct it and call again.")


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _unknown(key: str, names: list[str]) -> LedgerError:
    near = difflib.get_close_matches(key, names, 1)
    step = f"Did you mean {near[0]}?" if near else f"Use only: {', '.join(names) or 'none'}."
    return LedgerError("INVALID_ARGUMENT", f"There is no argument {quoted(key)}. {step}")


def _as_list(text: str) -> object:
    try:
        decoded = json.loads(text)
    except (ValueError, RecursionError):
        decoded = None
    if isinstance(decoded, list) and all(isinstance(item, str) for item in decoded):
        return decoded
    return [text] if text.strip() else []
