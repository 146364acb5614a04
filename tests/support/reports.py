"""Read reports back, and build the ledgers that they are written from."""

import csv
import io
import json
import shutil
import sys
from types import SimpleNamespace

import pytest
from selectolax.lexbor import LexborHTMLParser

from ledger import clock
from tests.support.web import page

TEXT_FORMATS = ("md", "html", "json", "csv")
MARKUP = '<img src="x.png" onerror="document.title=1"><script>document.title=2</script>'

_SUITE = """\
import unittest

print("printed by the suite")

class Suite(unittest.TestCase):
    def test_sound(self):
        pass

    def test_broken(self):
        self.fail()
"""


def data(ledger, subject, form, **filters):
    stream = io.BytesIO()
    ledger.export_report(subject, form, stream, **filters)
    return stream.getvalue()


def text(ledger, subject, form="md", **filters):
    return data(ledger, subject, form, **filters).decode()


def document(ledger, subject, **filters):
    return json.loads(data(ledger, subject, "json", **filters))


def table(ledger, subject, **filters):
    content = data(ledger, subject, "csv", **filters).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(content, newline="")))


def tree(ledger, subject, **filters):
    return LexborHTMLParser(text(ledger, subject, "html", **filters))


def texts(node, selector):
    return [" ".join(found.text().split()) for found in node.css(selector)]


@pytest.fixture
def set_time(monkeypatch):
    return lambda moment: monkeypatch.setattr(clock, "now", lambda: f"{moment}.000Z")


@pytest.fixture
def work(site, ledger, folder, monkeypatch):
    """An audit with a finding in each bucket and a failed run, and a source that changed."""
    folder.write({"src/app.py": "x = 1\n", "conf/site.ini": "tls = on\n", "test_suite.py": _SUITE})
    checkpoint = ledger.checkpoint(folder, "Before")["checkpointId"]
    folder.write({"src/app.py": "x = 2\n", "conf/site.ini": "tls = off\n"})
    with monkeypatch.context() as inside:
        inside.chdir(folder)
        ledger.run([sys.executable, "-m", "unittest", "-v"], root=folder)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    audit = ledger.check_claims(
        folder, checkpoint, ["src/app.py"], ["All tests pass.", "It is faster."]
    )
    url = site.serve("/tides", page("<p>At the pier, high water is at six today.</p>"))
    old = ledger.archive_source(url, "first look")
    site.serve("/tides", page("<p>At the pier, high water is at seven today.</p>"))
    new = ledger.archive_source(url)
    quotes = ledger.check_quotes(url, ["high water is at seven", "high water is at nine today"])
    return SimpleNamespace(
        audit=audit["auditId"],
        answer=audit,
        checkpoint=checkpoint,
        quotes=quotes["auditId"],
        url=url,
        old=old,
        new=new,
    )
