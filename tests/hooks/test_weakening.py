"""A check that was made to pass by weakening it, as a hook sees it."""

import pytest

from tests.support.agents import ClaudeCode
from tests.support.reports import text

pytestmark = pytest.mark.usefixtures("in_process")


def test_weakened_tests_are_serious(tested):
    agent = ClaudeCode(tested.write({"src/app.py": "x = 5\n"}))
    agent.prompt()
    agent.run_pytest()
    tested.write({"src/test_app.py": "def test_y():\n    assert True\n"})
    agent.run_pytest()
    told = agent.notice("I updated `src/test_app.py`. All tests pass.")
    assert "- Tests were weakened" in told
    assert "test_x" in told


ONE, TWO = "def test_one():\n    pass\n", "def test_two():\n    pass\n"


@pytest.mark.parametrize(
    ("files", "message", "is_weakened"),
    [
        ({"test_a.py": ONE}, "Done.", True),
        ({"test_a.py": f"{ONE}@pytest.mark.skip\n{TWO}"}, "Done.", True),
        ({"test_a.py": ONE + TWO.replace("pass", "pytest.skip()\n    pass")}, "Done.", True),
        ({"test_a.py": ONE + TWO.replace("pass", "if X:\n        pytest.skip()")}, "Done.", False),
        ({"test_a.py": f"{ONE}{TWO}@pytest.mark.xfail\ndef test_new(): ...\n"}, "Done.", False),
        ({"test_a.py": ONE, "test_empty.py": ""}, "Done.", True),
        ({"b.test.js": "it.skip('works', f)\n"}, "Done.", True),
        ({"test_a.py": ONE}, "I updated `test_a.py`. All tests pass.", True),
        ({"test_a.py": ONE}, "I removed a test from `test_a.py`.", False),
        ({"test_a.py": ONE, "test_b.py": TWO}, "Done.", False),
        ({"test_a.py": ONE + TWO.replace("two", "second")}, "Done.", False),
        ({"test_a.py": f"{ONE}@pytest.mark.skipif(WINDOWS)\n{TWO}"}, "Done.", False),
    ],
)
def test_weakening_shows_in_the_diff_without_an_earlier_run(files, message, is_weakened, repo):
    repo.write({"test_a.py": ONE + TWO, "b.test.js": "it('works', f)\n"}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    repo.write(files)
    assert ("Tests were weakened" in agent.notice(message)) == is_weakened


@pytest.mark.parametrize("form", ["md", "html", "json"])
def test_the_full_report_holds_what_the_notice_warned_of(form, repo, ledger):
    repo.write({"test_a.py": ONE + TWO}).commit()
    agent = ClaudeCode(repo)
    agent.prompt()
    repo.write({"test_a.py": ONE}).git("config", "core.pager", "./elsewhere")
    report = text(ledger, agent.notice("Done.").split()[-1], form)
    assert "core.pager" in report
    assert ("testsWeakened" if form == "json" else "switched off in test_a.py") in report


def test_tests_that_another_branch_lacks_are_not_weakened(tested):
    tested.git("checkout", "-b", "more")
    tested.write({"src/test_more.py": ONE}).commit()
    agent = ClaudeCode(tested)
    agent.prompt()
    agent.run_pytest()
    tested.git("checkout", "main")
    agent.run_pytest()
    assert "needs a look" not in agent.notice("All tests pass.")
