"""Clients send a list in several forms."""

import pytest

from ledger.server.core import normalised

SCHEMA = {
    "properties": {
        "claims": {"type": "array", "items": {"type": "object"}},
        "quotes": {"type": "array", "items": {"type": "string"}},
    }
}


@pytest.mark.parametrize("given", [{"type": "clean"}, '{"type": "clean"}', '[{"type": "clean"}]'])
def test_one_object_or_its_json_is_a_list_of_objects(given):
    assert normalised({"claims": given}, SCHEMA) == {"claims": [{"type": "clean"}]}


@pytest.mark.parametrize("given", ['{"a": 1}', '[{"a": 1}]'])
def test_a_quotation_that_is_json_stays_text(given):
    assert normalised({"quotes": given}, SCHEMA) == {"quotes": [given]}
