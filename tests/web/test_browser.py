"""The web view in headless Chromium. With `AXE` naming axe-core's axe.min.js, it runs that too."""

import os
from pathlib import Path

import pytest

from tests.support.browser import chromium

OPEN_ALL = "document.querySelectorAll('details').forEach(part => part.open = true)"
SERIOUS = """axe.run().then(result => result.violations
    .filter(each => ['serious', 'critical'].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html}`))"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as running:
        yield running


@pytest.fixture
def addresses(view, story, folder):
    pages = (
        f"audits/{story.false} audits/{story.document} conversations conversation?id=payments runs"
        f" runs/{story.run} files file?root={folder}&path=payments/client.py sources?q=pier"
        f" sources/{story.new} compare?before={story.old}&after={story.new}"
        " sql?q=SELECT+*+FROM+audits"
    )
    return [view.site.url(page) for page in ("", *pages.split())]


def test_every_page_fits_a_phone_and_loads_only_its_own_files(browser, view, addresses):
    for address in addresses:
        browser.open(address, width=360, scheme="dark").value(OPEN_ALL)
        assert browser.value("document.documentElement.scrollWidth") <= 360, address
        assert browser.value("getComputedStyle(document.body).backgroundColor") == "rgb(20, 21, 23)"
        requested = [e["request"]["url"] for e in browser.heard("Network.requestWillBeSent")]
        assert all(url.startswith((view.site.url(), "data:")) for url in requested)
        assert not browser.heard("Log.entryAdded")


def test_a_wide_query_s_rows_stay_low_and_print_whole(browser, view, story):
    address = view.site.url("sql?q=SELECT+*+FROM+audits")
    browser.open(address, width=390)
    assert browser.value("document.querySelector('#result td').offsetHeight") < 250
    browser.open(address, width=700, media="print")
    assert browser.value("document.documentElement.scrollWidth") <= 700


def test_on_a_phone_a_turn_s_verdict_comes_before_its_message(browser, view, story):
    browser.open(view.site.url("conversation?id=payments"), width=390)
    top = "document.querySelector('.turn .%s').getBoundingClientRect().top"
    assert browser.value(top % "record") < browser.value(top % "message")


def test_the_keyboard_filters_opens_a_turn_and_goes_back(browser, view, story):
    def press_on(selector):
        browser.tab_to(selector)
        with browser.navigating():
            browser.press("Enter")

    browser.open(view.site.url(), width=1280)
    browser.value("document.querySelector('[name=client]').value = 'claude-code'")
    press_on("button")
    assert browser.visible(".listed > li") == 1
    press_on(".listed h3 a")
    edges = "document.querySelector('%s').getBoundingClientRect().%s"
    assert browser.value(edges % ("#message", "right")) < browser.value(edges % ("#runs", "left"))
    browser.tab_to(".message a.contradicted")
    browser.press("Enter")
    assert story.run in browser.value("document.querySelector(':target').innerText")
    with browser.navigating():
        browser.value("history.go(-2)")
    assert "client=claude-code" in browser.value("location.search")
    assert browser.visible(".listed > li") == 1


@pytest.mark.skipif("AXE" not in os.environ, reason="needs AXE, the path of axe.min.js")
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_axe_finds_nothing_serious(browser, addresses, story, ledger, width, scheme):
    subjects = (story.false, story.quotes, story.new, "all")
    reports = [Path(ledger.export_report(subject, "html")["path"]) for subject in subjects]
    found = {}
    for address in (*addresses, *reports):
        browser.open(address, width=width, scheme=scheme)
        browser.value(Path(os.environ["AXE"]).read_text() + ";" + OPEN_ALL)
        run = browser.send(
            "Runtime.evaluate", expression=SERIOUS, awaitPromise=True, returnByValue=True
        )
        found |= dict.fromkeys(run["result"]["value"], address)
    assert found == {}
