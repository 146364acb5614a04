"""One self-contained page. It has no script, and its own policy forbids every request."""

import re
from functools import cache
from itertools import islice
from typing import BinaryIO

import jinja2
from markupsafe import Markup

from ledger.audit.audits import BUCKETS
from ledger.audit.changes import is_noise
from ledger.escaping import printable_block, printable_line, split_code
from ledger.reports import answers, chart, highlights, wording
from ledger.reports.change_list import ChangeList
from ledger.reports.report import Report
from ledger.version import __version__


def write(report: Report, file: BinaryIO) -> None:
    name = {"audit": "audit", "checkpoint": "checkpoint"}.get(report.subject.kind, "overview")
    name = "document" if report.is_of_a_document else name
    page = _environment().get_template(f"{name}.html").stream(report=report)
    page.enable_buffering(500)
    file.writelines(chunk.encode() for chunk in page)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ledger.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "BUCKETS": BUCKETS,
        "SENSITIVE": answers.SENSITIVE,
        "VERSION": __version__,
        "ChangeList": ChangeList,
        "chart_of": chart.of_findings,
        "highlights": highlights,
        "islice": islice,
        "wording": wording,
    }
    environment.filters |= {
        "line": printable_line,
        "moment": wording.moment,
        "number": "{:,}".format,
        "plural": answers.plural,
        "size": wording.size,
        "split_code": split_code,
        "uncoloured": _uncoloured,
    }
    environment.tests |= {
        "noise": lambda item: "gitIgnored" in item and is_noise(item),
        "web_url": wording.is_web_url,
    }
    return environment


def _inert(value: object) -> object:
    """Escaping stops markup. This stops the controls that would hide or reorder text."""
    is_foreign = isinstance(value, str) and not isinstance(value, Markup)
    return printable_block(str(value).replace("\r\n", "\n")) if is_foreign else value


def _uncoloured(output: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", output)
