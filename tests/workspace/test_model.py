"""The ledger agrees with a naive model that rehashes everything, whatever is done to a tree."""

from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from ledger.workspace import observe
from tests.support.helper import allowing, needs_watcher
from tests.support.tree_model import Tree, WatchedTree


def test_the_ledger_agrees_with_rehashing_everything(tmp_path):
    run_state_machine_as_test(
        lambda: Tree(tmp_path), settings=settings(max_examples=30, stateful_step_count=30)
    )


@needs_watcher
def test_so_it_does_with_the_helper(tmp_path, monkeypatch, ledger):
    with allowing(monkeypatch) as helper:
        run_state_machine_as_test(
            lambda: WatchedTree(tmp_path, helper),
            settings=settings(max_examples=15, stateful_step_count=40),
        )
    query = "SELECT avg(observed_by = 'watcher') FROM checkpoints"
    assert ledger.query_ledger(query)["rows"][0][0] > 0.25


def test_a_chain_that_appears_just_before_a_scan_begins_is_continued(ledger, folder, monkeypatch):
    ledger.checkpoint(folder.write({"a": "1"}))
    with monkeypatch.context() as patch:
        # As if the first checkpoint had been recorded just after this one looked for its chain.
        answers = [lambda *_: None]
        find_chain = observe.find_chain
        patch.setattr(
            observe, "find_chain", lambda *a: (answers.pop() if answers else find_chain)(*a)
        )
        ledger.checkpoint(folder)
    assert ledger.verify()["problems"] == []
