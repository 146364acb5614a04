"""The model-labelled table: no wrong verdict, and nine in ten settled of those that can be.

`pytest tests/statements/test_table.py -s` prints the score.
"""

from tests.support import statement_histories, statement_table
from tests.support.workspace import Workspace


def test_the_table_has_no_wrong_verdict_and_is_mostly_settled(store, tmp_path):
    cases = list(statement_table.cases())
    settled, missed, wrong = [], [], []
    for number, history in enumerate(dict.fromkeys(case.history for case in cases)):
        agent = statement_histories.begin(store, Workspace(tmp_path / f"{number}/work"), history)
        for score in statement_table.score([c for c in cases if c.history == history], agent):
            settled += score.settled
            missed += score.missed
            wrong += score.wrong

    messages = sum(not case.label for case in cases)
    print(  # noqa: T201
        f"{len(cases) - messages} statements and {messages} messages: {len(wrong)} wrong, "
        f"{len(settled)} of {len(settled) + len(missed)} claims settled. Unsettled: {missed}"
    )
    assert len(cases) >= 200
    assert wrong == []
    assert len(settled) >= 0.9 * (len(settled) + len(missed))
