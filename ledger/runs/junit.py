"""Read the test cases of JUnit XML. There is no schema, so totals in attributes are not used."""

from __future__ import annotations

import glob
import os
import re
from typing import TYPE_CHECKING

from ledger import saved_text
from ledger.runs.checks import Case
from ledger.system.folders import CTIME_IS_CHANGE_TIME

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_BYTES = 64 << 20
UNNAMED = "(unnamed)"
_BY_CHILD = {"error": "error", "failure": "failed", "skipped": "skipped"}
_BY_STATUS = {
    **dict.fromkeys(("failed", "fail", "failure"), "failed"),
    **dict.fromkeys(("errored", "error"), "error"),
    **dict.fromkeys(("disabled", "skipped", "notrun", "ignored"), "skipped"),
}


def written_since(path: str, moment: float) -> list[str]:
    """The file at `path`, or the XML files in that folder, if written after `moment`."""
    paths = [path]
    if os.path.isdir(path):
        paths = sorted(
            glob.glob(os.path.join(glob.escape(path), "**", "*.[xX][mM][lL]"), recursive=True)
        )
    return [file for file in paths if os.path.isfile(file) and _written_at(file) >= moment]


def _written_at(file: str) -> float:
    status = os.stat(file)
    # A modification time can be set to the future, and the time of that change cannot.
    return min(status.st_mtime, status.st_ctime) if CTIME_IS_CHANGE_TIME else status.st_mtime


def read(path: str) -> list[Case] | None:
    """A report's cases, or None if it is unreadable, corrupt or not JUnit XML."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError:
        return None
    return parse(data) if len(data) <= MAX_BYTES else None


def parse(data: bytes) -> list[Case] | None:
    from defusedxml import ElementTree

    # Shells re-encode what they redirect, and leave the declaration saying otherwise.
    text = data.decode(saved_text.encoding_of(data), "replace").strip("\ufeff\x1a \t\r\n")
    try:
        root = ElementTree.fromstring(re.sub(r"^<\?xml[^>]*>", "", text), forbid_dtd=True)
    except (ElementTree.ParseError, ValueError):
        return None
    if _tag(root) not in ("testsuites", "testsuite"):
        return None
    cases = [_case(element) for element in root.iter() if _tag(element) == "testcase"]
    if not any(case.is_failure for case in cases):
        broken = filter(_admits_failure, root.iter())
        cases += [Case(suite.get("name") or "(suite)", "error") for suite in broken][-1:]
    return cases


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _case(element: Element) -> Case:
    children = set(map(_tag, element))
    outcome = next((outcome for tag, outcome in _BY_CHILD.items() if tag in children), None)
    name = "::".join(filter(None, (element.get("classname"), element.get("name"))))
    return Case(
        name or UNNAMED, outcome or _BY_STATUS.get(element.get("status", "").lower(), "passed")
    )


def _admits_failure(element: Element) -> bool:
    """Whether a suite says that something failed, as when its set-up did."""
    if _tag(element) not in ("testsuites", "testsuite"):
        return False
    counted = any(element.get(name, "").strip("0 ") for name in ("failures", "errors"))
    return counted or not {"error", "failure"}.isdisjoint(map(_tag, element))
