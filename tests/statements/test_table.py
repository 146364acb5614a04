"""Every case of the model-labelled table gets the verdict that it is labelled with."""

import pytest

from tests.support import statement_histories, statement_table

CASES = list(dict.fromkeys(statement_table.cases()))


@pytest.fixture(scope="module")
def faults():
    """By case. A history is slow to make, so the first of its cases to run audits them all."""
    return {}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.history}: {case.text[:60]}")
def test_a_case_gets_its_label(case, faults, request):
    if case not in faults:
        store, folder = map(request.getfixturevalue, ("store", "folder"))
        agent = statement_histories.begin(store, folder, case.history)
        faults.update(statement_table.audit([c for c in CASES if c.history == case.history], agent))
    assert faults[case] == []
