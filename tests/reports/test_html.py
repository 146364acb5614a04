"""What the HTML report says."""

import pytest

from ledger import LedgerError
from ledger.reports import change_list, chart, highlights
from tests.support.reports import texts, tree
from tests.support.web import page


def test_an_audit_shows_its_verdict_changes_and_tests(work, ledger):
    report = tree(ledger, work.audit)
    assert texts(report, "h1") == ["1 claim contradicted, 1 change unreported"]
    assert texts(report, ".tally b") == ["1", "1", "1", "1"]
    assert texts(report, "#unreported .add mark") == ["off"]
    assert texts(report, ".folder > summary b") == ["conf/", "src/"]
    assert texts(report, ".file .end") == ["+1 −1 unreported", "+1 −1 confirmed"]
    assert "test_broken" in texts(report, ".run .rows li")[0]
    links = [link.attributes["href"] for link in report.css("a[href^='#']")]
    assert len(links) > 5
    assert all(report.css_first(link) for link in links)


def test_git_is_shown(ledger, repo):
    ledger.checkpoint(repo)
    repo.git("commit", "--amend", "-m", "Tidy <b>up</b>")
    report = tree(ledger, ledger.check_claims(repo)["auditId"])
    assert "history was rewritten" in texts(report, "main > .warning")[0]
    assert "Tidy <b>up</b>" in texts(report, "#compared")[0]


def test_ignored_files_are_folded_away_unless_they_are_sensitive(ledger, repo):
    ledger.checkpoint(repo.write({".gitignore": "cache\n.env\n"}))
    repo.write({"cache/a": "1", "cache/b": "2", ".env": "A=1", "src/app.py": "x = 2\n"})
    report = tree(ledger, ledger.check_claims(repo)["auditId"])
    assert texts(report, "#unreported .card > ul .path") == [".env", "src/app.py"]
    assert texts(report, "#unreported summary") == ["2 more, git-ignored"]


def test_quotes_are_shown_in_context(work, ledger):
    report = tree(ledger, work.quotes)
    assert texts(report, "#confirmed blockquote mark") == ["high water is at seven"]
    assert "At the pier" in texts(report, "#confirmed blockquote")[0]
    assert texts(report, "#contradicted mark") == ["nine", "seven"]


def test_a_timeline_joins_repeats_and_sees_a_change_across_a_failure(site, ledger):
    url = site.serve("/", page("one"))
    (first,) = {ledger.archive_source(url)["evidence_id"] for _ in range(3)}
    site.serve("/", "", status=503)
    with pytest.raises(LedgerError):
        ledger.archive_source(url)
    ledger.archive_source(site.serve("/", page("two")), "about the second")
    whole, of_first = tree(ledger, "sources"), tree(ledger, first)
    assert "and 2 more times" in texts(whole, ".timeline li")[0]
    assert texts(whole, ".timeline .chip") == ["failed", "changed"]
    assert texts(whole, ".note") == ["about the second"]
    assert (len(of_first.css(".elsewhen")), texts(of_first, ".note")) == (2, [])


def test_diffs_stop_and_say_so_while_every_change_is_listed(ledger, folder, monkeypatch):
    monkeypatch.setattr(change_list, "_MAX_PAGE_LINES", 4500)
    ledger.checkpoint(folder)
    folder.write({f"{i}.txt": f"{i}\n" * 1500 for i in range(7)})
    report = tree(ledger, ledger.check_claims(folder, "latest", "*.txt")["auditId"])
    notes = [note.split(".")[0] for note in texts(report, ".file > p")]
    assert notes == ["The diff is cut here"] * 5 + ["This page has no room for more diffs"] * 2


def test_diff_lines_are_numbered_from_their_hunks():
    diff = "--- a/x\n+++ b/x\n@@ -7,2 +9,3 @@\n same\n--- old\n+++ new\n+more\n\\ No newline\n"
    assert [line[:3] for line in highlights.diff_lines(diff)] == [
        ("hunk", None, None),
        ("same", 7, 9),
        ("del", 8, None),
        ("add", None, 10),
        ("add", None, 11),
        ("hunk", None, None),
    ]


def test_a_word_that_repeats_is_not_marked_by_guesswork():
    pieces = highlights.marking("5 of 15, or 5 of 20", ["5", "20"])
    assert [piece.text for piece in pieces if piece.is_marked] == ["20"]


def test_the_whole_ledger_has_a_chart(ledger, folder, set_time):
    ledger.checkpoint(folder)
    for day, claims in (("01", ["a"]), ("10", ["a", "b", "c"])):
        set_time(f"2026-03-{day}T10:00:00")
        ledger.check_claims(folder, "latest", claims)
    report = tree(ledger, "all")
    assert texts(report, "rect title") == [
        "2026-03-01: 1 contradicted",
        "2026-03-10: 3 contradicted",
    ]
    assert [bar.attributes["height"] for bar in report.css("rect")] == ["25.0%", "75.0%"]


@pytest.mark.parametrize(
    ("last", "period", "columns"),
    [
        ("2026-01-31T09", "hour", 8),
        ("2026-02-19T00", "day", 20),
        ("2026-06-01T00", "week", 19),
        ("2027-12-31T23", "month", 24),
        ("2040-01-01T00", "year", 15),
    ],
)
def test_the_chart_keeps_a_column_for_every_period(last, period, columns):
    found = chart.of_findings([("2026-01-31T09", "confirmed", 2), (last, "unreported", 3)])
    assert (found.period, len(found.columns)) == (period, columns)
    assert sum(column.counts.total() for column in found.columns) == 5
